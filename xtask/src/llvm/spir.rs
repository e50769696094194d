//! Runs programs for a device with the host in LLVM IR, and with their kernels in SPIR.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use random_programs::compare::{output, prints};
use random_programs::generate;
use tempfile::TempDir;

use super::TESTS;
use crate::Result;
use crate::project::{Project, root, write};
use crate::upstream::{self, CLANG};
use crate::verdicts::count;

const GPU_TESTS: [&str; 4] = ["launch.mlir", "launch-func.mlir", "points.c", "reductions.c"];

/// Returns how many checks failed.
pub fn check(project: &Project) -> Result<usize> {
    let loader = Loader::build(project)?;
    let written = |name: &&str| {
        let file = root().join("crates/loopwright/tests/files/gpu").join(name);
        loader.prints(&file, &fs::read_to_string(file.with_extension("out"))?)
    };
    let as_on_host = |name: &&str| {
        let file = root().join(TESTS).join(name);
        loader.prints(&file, &output(project.loopwright().env("LOOPWRIGHT_CC", CLANG).args(["run", "-O0"]).arg(&file))?)
    };
    Ok(count("the GPU tests pass as SPIR", &GPU_TESTS, written)
        + count("nests of LLVM IR and built-in functions run as SPIR", &["typed.ll", "builtins.mlir"], as_on_host)
        + check_seeds(project, 0..2)?)
}

pub fn check_seeds(project: &Project, seeds: Range<u64>) -> Result<usize> {
    let loader = Loader::build(project)?;
    let random = |&seed: &u64| {
        let (program, folder) = (generate(seed), project.folder()?);
        loader.prints(&write(&folder, "case.mlir", &program.text)?, &program.output)
    };
    Ok(count("random programs agree as SPIR", &Vec::from_iter(seeds), random))
}

/// The library that swaps a program's OpenCL C for SPIR.
struct Loader<'a> {
    project: &'a Project,
    library: PathBuf,
    _folder: TempDir,
}

impl<'a> Loader<'a> {
    fn build(project: &'a Project) -> Result<Self> {
        upstream::install(&["llvm-14", "pocl-opencl-icd", "ocl-icd-libopencl1"])?;
        let (folder, source) = (project.folder()?, root().join("xtask/src/llvm/load_spir.c"));
        let flags =
            ["-Wall", "-Werror", "-D_GNU_SOURCE", "-shared", "-fPIC", "-Wl,--no-as-needed", "-l:libOpenCL.so.1"];
        let library = folder.path().join("load_spir.so");
        output(Command::new("cc").arg(source).args(flags).arg("-o").arg(&library))?;
        Ok(Self { project, library, _folder: folder })
    }

    fn prints(&self, file: &Path, expected: &str) -> Result {
        let folder = self.project.folder()?;
        let [host, runtime, program, kernels, bitcode] =
            ["host.ll", "runtime.o", "program", "kernels.ll", "kernels.bc"].map(|name| folder.path().join(name));
        let build = |kind: &str, result: &Path| {
            let flags = ["build", "--always", "--target", "opencl", "--emit", kind];
            output(self.project.loopwright().args(flags).arg(file).arg("-o").arg(result))
        };
        for kind in ["spir32", "spir64"] {
            build(kind, &kernels)?;
            output(Command::new("llvm-as-14").arg(&kernels))?;
        }
        if file.extension().is_some_and(|extension| extension == "c") {
            build("exe", &program)?;
        } else {
            build("llvm", &host)?;
            self.project.build_runtime(&runtime)?;
            output(Command::new(CLANG).arg("-w").args([&host, &runtime]).args(["-lm", "-o"]).arg(&program))?;
        }
        let mut command = Command::new(program);
        command.env("LOOPWRIGHT_REQUIRE_GPU", "1").env("LD_PRELOAD", &self.library).env("SPIR", bitcode);
        Ok(prints(&mut command, expected)?)
    }
}
