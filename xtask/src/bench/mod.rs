//! `cargo xtask bench`: times Loopwright and upstream in turns, and reports their ratios.

mod c;
mod frees;
mod kernels;
mod text;

use clap::Args;

use crate::project::Project;
use crate::{Result, upstream};

/// The names of the parts that are no kernels.
const TEXT: &str = "opt";
const FREES: &str = "frees";

#[derive(Args)]
pub struct Arguments {
    /// Kernels in benchmarks/; "mlir" or "c" for all in that language; "opt" for reading and printing a large module;
    /// "frees" for placing frees. All by default
    names: Vec<String>,
    /// Use tiny sizes and --always, which checks the results and measures nothing of interest
    #[arg(long)]
    pub small: bool,
    /// How often each side runs; the best time counts
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
}

pub fn run(project: &Project, arguments: &Arguments) -> Result {
    let (mut mlir, mut c) = (kernels::all("mlir", arguments.small)?, kernels::all("c", arguments.small)?);
    let known: Vec<&str> =
        mlir.iter().chain(&c).map(|kernel| kernel.name.as_str()).chain(["mlir", "c", TEXT, FREES]).collect();
    if let Some(name) = arguments.names.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(format!("there is no benchmark '{name}'; there are {}", known.join(", ")).into());
    }
    let wanted = |name: &str| arguments.names.is_empty() || arguments.names.iter().any(|wanted| wanted == name);
    mlir.retain(|kernel| wanted("mlir") || wanted(&kernel.name));
    c.retain(|kernel| wanted("c") || wanted(&kernel.name));

    upstream::install(&["time"])?;
    let folder = project.folder()?;
    let driver = kernels::build_driver(folder.path())?;
    if !mlir.is_empty() {
        kernels::report(project, &mlir, &driver, arguments)?;
    }
    if !c.is_empty() {
        c::report(project, &c, &driver, arguments)?;
    }
    if wanted(TEXT) {
        text::report(project, arguments)?;
    }
    if wanted(FREES) {
        frees::report(project, arguments)?;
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
