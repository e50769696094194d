//! Upstream MLIR 22 and clang 22, from Debian's packages.

use std::path::{Path, PathBuf};
use std::process::Command;

use random_programs::compare::output;

use crate::Result;
use crate::project::root;

const LLVM: &str = "/usr/lib/llvm-22";
pub const CLANG: &str = "clang-22";

/// The passes that take our dialects to `llvm`, without optimising.
const LOWERING: &str = "--convert-linalg-to-loops --convert-bufferization-to-memref --expand-realloc --lower-vector-mask \
    --lower-vector-multi-reduction --convert-vector-to-scf --convert-complex-to-standard --convert-complex-to-llvm \
    --expand-strided-metadata --lower-affine \
    --convert-scf-to-cf --arith-expand --convert-vector-to-llvm --convert-math-to-llvm --convert-math-to-libm \
    --finalize-memref-to-llvm --convert-func-to-llvm --convert-arith-to-llvm --convert-index-to-llvm \
    --convert-cf-to-llvm --convert-ub-to-llvm --reconcile-unrealized-casts";

/// Makes sure of the tools here, and of the `extra` packages.
pub fn install(extra: &[&str]) -> Result {
    let mut install = Command::new(root().join(".ci/install"));
    let status = install.args(["mlir-22-tools", "libmlir-22", CLANG]).args(extra).status()?;
    if status.success() { Ok(()) } else { Err("the reference tools are missing, and could not be installed".into()) }
}

/// Where the tools have their plain names.
pub fn folder() -> PathBuf {
    Path::new(LLVM).join("bin")
}

pub fn tool(name: &str) -> Command {
    Command::new(folder().join(name))
}

/// Runs the `@main` of `file`, which returns nothing, after `passes`. The lowered module is left beside `file`.
pub fn run(passes: &[&str], file: &Path) -> Result<String> {
    let lowered = file.with_extension("lowered");
    output(tool("mlir-opt").args(passes).args(LOWERING.split_whitespace()).arg(file).arg("-o").arg(&lowered))?;
    let libraries = ["runner", "c_runner"].map(|name| format!("--shared-libs={LLVM}/lib/libmlir_{name}_utils.so.22.1"));
    Ok(output(tool("mlir-runner").args(["-O0", "--entry-point-result=void"]).args(libraries).arg(lowered))?)
}

/// Lowers `file` to LLVM IR with `_mlir_ciface_` entry points.
pub fn translate(file: &Path, translated: &Path) -> Result {
    let lowered = translated.with_extension("lowered");
    let mut lower = tool("mlir-opt");
    output(lower.arg("--llvm-request-c-wrappers").args(LOWERING.split_whitespace()).arg(file).arg("-o").arg(&lowered))?;
    output(tool("mlir-translate").arg("--mlir-to-llvmir").arg(lowered).arg("-o").arg(translated))?;
    Ok(())
}

/// What links lowered code with the library that copies strided memrefs.
pub fn run_time_flags() -> [String; 2] {
    [format!("{LLVM}/lib/libmlir_c_runner_utils.so.22.1"), format!("-Wl,-rpath,{LLVM}/lib")]
}
