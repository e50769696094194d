//! The kernels in `benchmarks/`, each built as a shared library by Loopwright and by its peers.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use random_programs::compare::output;
use rayon::prelude::*;

use super::table::{Peer, Row};
use super::timing::{Driver, Method, timed};
use crate::Result;
use crate::project::{Project, files, root};
use crate::upstream::{self, CLANG};

const MLIR: &str = "mlir";
/// Each group, its folder in `benchmarks/`, and the extension of its files.
const GROUPS: [(&str, &str, &str); 3] =
    [("applications", "c/applications", "c"), ("styles", "c/styles", "c"), (MLIR, "", "mlir")];

/// Each peer's compiler and flags. The first gives the expected results.
const COMPILERS: [(Peer, &str, &[&str]); 3] = [
    (Peer::Gcc, "gcc", &[]),
    (Peer::Clang, CLANG, &[]),
    (Peer::Polly, CLANG, &["-mllvm", "-polly", "-mllvm", "-polly-parallel", "-lgomp"]),
];

pub struct Kernel {
    pub group: &'static str,
    pub name: String,
    pub file: PathBuf,
    /// The driver's arguments: sizes, then arrays.
    pub arguments: Vec<String>,
}

impl std::fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}/{}", self.group, self.name)
    }
}

pub fn all(small: bool) -> Result<Vec<Kernel>> {
    let mut kernels = Vec::new();
    for (group, folder, extension) in GROUPS {
        for file in files(&root().join("benchmarks").join(folder), extension)? {
            let name = file.file_stem().unwrap_or_default().display().to_string();
            let arguments =
                driver_arguments(&fs::read_to_string(&file)?, small).map_err(|error| format!("{name}: {error}"))?;
            kernels.push(Kernel { group, name, file, arguments });
        }
    }
    Ok(kernels)
}

impl Kernel {
    pub fn is_called(&self, name: &str) -> bool {
        name == self.group || name == self.name || name.split_once('/') == Some((self.group, &self.name))
    }

    pub fn measure(&self, project: &Project, driver: &Driver) -> Result<Row> {
        let (is_mlir, ours) = (self.group == MLIR, driver.file("loopwright.so"));
        // The peers of MLIR get upstream's lowering of it to LLVM IR.
        let (compile, input, peers) = if is_mlir {
            let mut build = project.loopwright();
            build.args(["build", "--emit", "shared"]).args(driver.is_small.then_some("--always"));
            let (compile, lowered) = (timed(build.arg(&self.file).arg("-o").arg(&ours))?, driver.file("lowered.ll"));
            upstream::translate(&self.file, &lowered)?;
            (compile, lowered, &COMPILERS[1..])
        } else {
            (
                timed(driver.compile(&mut driver.our_compiler(project), &self.file, &ours))?,
                self.file.clone(),
                &COMPILERS[..],
            )
        };
        let build = |(peer, compiler, flags): &(Peer, &str, &[&str])| {
            let library = driver.file(&format!("{}.so", peer.name()));
            output(driver.compile(&mut Command::new(compiler), &input, &library).args(*flags))?;
            Ok(library)
        };
        let mut libraries = peers.par_iter().map(build).collect::<Result<Vec<_>>>()?;
        libraries.push(ours);

        let method = Method { is_exact: is_mlir || driver.is_small, is_warm: false };
        let times = driver.best_times(&libraries, &self.arguments, method)?;
        let seconds = times[peers.len()];
        let speed_ups = peers.iter().zip(&times).map(|((peer, ..), time)| (*peer, time / seconds)).collect();
        Ok(Row { group: self.group, name: self.name.clone(), compile, seconds, speed_ups })
    }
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
        for (small, full) in all(true).unwrap().into_iter().zip(all(false).unwrap()) {
            assert_eq!(small.arguments.len(), full.arguments.len(), "{}", full.name);
        }
    }
}
