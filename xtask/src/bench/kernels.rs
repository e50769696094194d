//! The kernels in `benchmarks/`, each built as a shared library by both sides and timed by `driver.c`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use random_programs::compare::output;

use super::{Arguments, alternate, least};
use crate::project::{Project, files, root};
use crate::{Result, upstream};

pub struct Kernel {
    pub name: String,
    pub file: PathBuf,
    /// The driver's arguments: sizes, then arrays.
    arguments: Vec<String>,
}

/// The kernels in the files with this extension. One is named by its path in `benchmarks/`.
pub fn all(extension: &str, small: bool) -> Result<Vec<Kernel>> {
    let folder = root().join("benchmarks");
    let read = |file: PathBuf| {
        let name = file.strip_prefix(&folder)?.with_extension("").display().to_string();
        let arguments =
            driver_arguments(&fs::read_to_string(&file)?, small).map_err(|error| format!("{name}: {error}"))?;
        Ok(Kernel { name, file, arguments })
    };
    files(&folder, extension)?.into_iter().map(read).collect()
}

/// Reads the `sizes`, `small` and `arrays` lines of a kernel's opening comment.
fn driver_arguments(text: &str, small: bool) -> Result<Vec<String>> {
    let field = |name: &str| {
        let line = text.lines().find_map(|line| line.strip_prefix(&format!("// {name}:")));
        line.map(str::split_whitespace).ok_or(format!("there is no '// {name}:' line"))
    };
    let sizes = field(if small { "small" } else { "sizes" })?.map(|size| size.split_once('='));
    let sizes: Vec<(&str, &str)> = sizes.collect::<Option<_>>().ok_or("write each size as NAME=VALUE")?;
    let arrays = field("arrays")?.map(|array| {
        sizes
            .iter()
            .fold(array.to_string(), |array, (name, value)| array.replace(&format!("[{name}]"), &format!("[{value}]")))
    });
    Ok(sizes.iter().map(|(_, value)| value.to_string()).chain(arrays).collect())
}

pub fn build_driver(folder: &Path) -> Result<PathBuf> {
    let (source, driver) = (root().join("xtask/src/bench/driver.c"), folder.join("driver"));
    output(Command::new("cc").arg("-O2").arg(source).args(["-ldl", "-o"]).arg(&driver))?;
    Ok(driver)
}

pub fn report(project: &Project, kernels: &[Kernel], driver: &Path, arguments: &Arguments) -> Result {
    println!("{:20}{:>12}{:>12}{:>12}{:>10}", "kernel", "compile (s)", "ours (s)", "peer (s)", "speed-up");
    let mut logarithms = 0.0;
    for kernel in kernels {
        let times = measure(project, kernel, driver, arguments);
        let [compile, ours, peer] = times.map_err(|error| format!("{}: {error}", kernel.name))?;
        println!("{:20}{compile:12.2}{ours:12.4}{peer:12.4}{:10.2}", kernel.name, peer / ours);
        logarithms += (peer / ours).ln();
    }
    println!("{:56}{:10.2}\n", "geometric mean", (logarithms / kernels.len() as f64).exp());
    Ok(())
}

/// Our compile time, our run time and the peer's.
fn measure(project: &Project, kernel: &Kernel, driver: &Path, arguments: &Arguments) -> Result<[f64; 3]> {
    let libraries = ["ours", "peer"].map(|side| driver.with_file_name(format!("{}-{side}.so", kernel.name)));
    let mut build = project.loopwright();
    build.args(["build", "--emit", "shared"]).args(arguments.small.then_some("--always"));
    let start = Instant::now();
    output(build.arg(&kernel.file).arg("-o").arg(&libraries[0]))?;
    let compile = start.elapsed().as_secs_f64();
    upstream::build_shared(&kernel.file, &libraries[1])?;

    let [ours, peer] = best_times(kernel, driver, libraries, arguments)?;
    Ok([compile, ours, peer])
}

/// The best time of each library. The last is a peer's, and all must give its results.
pub fn best_times<const N: usize>(
    kernel: &Kernel,
    driver: &Path,
    libraries: [PathBuf; N],
    arguments: &Arguments,
) -> Result<[f64; N]> {
    let sides = alternate(arguments.rounds, libraries, |library| {
        let printed = output(Command::new(driver).arg(library).args(&kernel.arguments))?;
        let (seconds, checksum) = printed.split_once(' ').ok_or("the driver printed no checksum")?;
        Ok((seconds.parse::<f64>()?, checksum.to_string()))
    })?;
    if sides.iter().flatten().any(|(_, checksum)| *checksum != sides[N - 1][0].1) {
        return Err("the results are not bit-identical to the peer's".into());
    }
    Ok(sides.map(|runs| least(runs.iter().map(|(seconds, _)| *seconds))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_put_into_arrays() {
        let text = "// sizes: n=900 nn=2\n// small: n=9 nn=1\n// arrays: f64[n][nn]+diagonal i8[3]\n";
        assert_eq!(driver_arguments(text, false).unwrap(), ["900", "2", "f64[900][2]+diagonal", "i8[3]"]);
        assert_eq!(driver_arguments(text, true).unwrap(), ["9", "1", "f64[9][1]+diagonal", "i8[3]"]);
    }

    #[test]
    fn every_kernel_has_as_many_small_sizes_as_full_ones() {
        let both = |small| ["mlir", "c"].into_iter().flat_map(move |extension| all(extension, small).unwrap());
        for (small, full) in both(true).zip(both(false)) {
            assert_eq!(small.arguments.len(), full.arguments.len(), "{}", full.name);
        }
    }
}
