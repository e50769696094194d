//! `cargo xtask bench`: times Loopwright and its peers in turns, and reports their ratios.

mod chart;
mod closures;
mod frees;
mod kernels;
mod matmul;
mod models;
mod table;
mod text;
mod timing;

use clap::Args;

use crate::project::Project;
use crate::{Result, upstream};
pub use kernels::{Kernel, all as kernels};
use table::Table;
pub use timing::Driver;

/// The parts that are not in the table.
const TEXT: &str = "opt";
const FREES: &str = "frees";
const CLOSURES: &str = "closures";
const MODELS: &str = "models";

#[derive(Args)]
pub struct Arguments {
    /// Groups ("applications", "styles", "mlir", "matmul") or kernels ("attention", "mlir/matmul"); all by default.
    /// Only by name: "opt" reads and prints a large module, "frees" places frees, "models" runs three networks,
    /// and "closures" counts references
    names: Vec<String>,
    /// Use tiny sizes, --always and no contraction, which checks the results bit for bit and measures nothing of interest
    #[arg(long)]
    pub small: bool,
    /// How often each side runs at most; the best time counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Write the networks of "models" into this folder, as MLIR
    #[arg(long, value_name = "DIR")]
    keep: Option<std::path::PathBuf>,
    /// Put the table into docs/performance.md, and the chart beside it
    #[arg(long, conflicts_with_all = ["names", "small"])]
    write_docs: bool,
}

pub fn run(project: &Project, arguments: &Arguments) -> Result {
    let mut kernels = kernels::all(arguments.small)?;
    let parts = [matmul::GROUP, TEXT, FREES, CLOSURES, MODELS];
    let selects = |name: &str, kernel: &kernels::Kernel| !parts.contains(&name) && kernel.is_called(name);
    let is_known = |name: &str| parts.contains(&name) || kernels.iter().any(|kernel| selects(name, kernel));
    if let Some(name) = arguments.names.iter().find(|name| !is_known(name)) {
        let known: Vec<_> = kernels.iter().map(|kernel| format!("{}/{}", kernel.group, kernel.name)).collect();
        return Err(
            format!("there is no benchmark '{name}'; there are {}, {}", known.join(", "), parts.join(", ")).into()
        );
    }
    let is_named = |part: &str| arguments.names.iter().any(|name| name == part);
    kernels.retain(|kernel| arguments.names.is_empty() || arguments.names.iter().any(|name| selects(name, kernel)));

    upstream::install(&["time", "libopenblas-dev"])?;
    let (driver, mut table) = (Driver::build(project, arguments.rounds, arguments.small)?, Table::default());
    for kernel in &kernels {
        table.add(kernel.measure(project, &driver).map_err(|error| format!("{}: {error}", kernel.name))?);
    }
    if arguments.names.is_empty() || is_named(matmul::GROUP) {
        matmul::measure(project, &driver, &mut table)?;
    }
    print!("{}", table.markdown());
    if arguments.write_docs {
        table.write_docs()?;
    }
    if is_named(TEXT) {
        text::report(project, arguments)?;
    }
    if is_named(MODELS) {
        models::report(project, arguments)?;
    }
    if is_named(FREES) {
        frees::report(project, arguments)?;
    }
    if is_named(CLOSURES) {
        closures::report(project, arguments)?;
    }
    Ok(())
}

/// Measures the sides in turns, so that a change in the machine's load falls on both.
fn alternate<S, T, const N: usize>(
    rounds: u32,
    mut sides: [S; N],
    measure: impl Fn(&mut S) -> Result<T>,
) -> Result<[Vec<T>; N]> {
    let mut results = [(); N].map(|()| Vec::new());
    for _ in 0..rounds {
        for (side, results) in sides.iter_mut().zip(&mut results) {
            results.push(measure(side)?);
        }
    }
    Ok(results)
}

fn least(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::INFINITY, f64::min)
}

fn geometric_mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (count, sum) = values.fold((0, 0.0), |(count, sum), value| (count + 1, sum + value.ln()));
    (count > 0).then(|| (sum / f64::from(count)).exp())
}
