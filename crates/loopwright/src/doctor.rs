//! `loopwright doctor`: tries each tool and library that some command needs, and says how to get what is missing.

use std::env;
use std::process::{Command, Output as Ending, Stdio};

use tempfile::TempDir;

use crate::cache::Cache;
use crate::failure::{BAD_INPUT, Failure, Result, reason};
use crate::host::{Compiler, complaint, put};
use crate::output::Output;

/// A name and a text.
type File = (&'static str, &'static str);

const EMPTY_C: File = ("empty.c", "int main(void) { return 0; }\n");

const EMPTY_LLVM: File = ("empty.ll", "define i32 @main() {\n  ret i32 0\n}\n");

const EMPTY_KERNEL: &str = "func.func @main() {
  %one = arith.constant 1 : index
  gpu.launch blocks(%a, %b, %c) in (%d = %one, %e = %one, %f = %one)
             threads(%g, %h, %i) in (%j = %one, %k = %one, %l = %one) {
    gpu.printf \"\\n\"
    gpu.terminator
  }
  return
}
";

/// What was found, or else what went wrong.
type Finding = Result<String, String>;

/// Something that only some commands need.
struct Extra {
    name: &'static str,
    /// What does not work without it, and how to get it.
    advice: &'static str,
    find: fn(&TempDir) -> Finding,
}

const COMPILER_ADVICE: &str =
    "nothing can be built without it: `apt install gcc` or `dnf install gcc`, or name one in LOOPWRIGHT_CC";

const EXTRAS: [Extra; 6] = [
    Extra {
        name: "cache",
        advice: "every run compiles afresh without it: name a folder that can be written in LOOPWRIGHT_CACHE_DIR",
        find: |workspace| {
            let cache = Cache::open();
            let folder = cache.folder().filter(|folder| workspace.path().starts_with(folder));
            folder
                .map(|folder| folder.display().to_string())
                .ok_or("the folder in LOOPWRIGHT_CACHE_DIR, XDG_CACHE_HOME or ~/.cache cannot be written".into())
        },
    },
    Extra {
        name: "OpenMP",
        advice: "loops run on one thread without it: `apt install libgomp1` or `dnf install libgomp`",
        find: |folder| has_library(folder, "libgomp.so.1", "-l:libgomp.so.1"),
    },
    Extra {
        name: "libobjc",
        advice: "only Objective-C classes need it: `apt install gobjc` or `dnf install gcc-objc`",
        find: |folder| has_library(folder, "GCC's Objective-C library", "-lobjc"),
    },
    Extra {
        name: "clang",
        advice: "only programs made of LLVM IR need it: `apt install clang` or `dnf install clang`",
        find: |folder| working_compiler(&Compiler::for_llvm(), folder, EMPTY_LLVM),
    },
    Extra {
        name: "OpenCL",
        advice: "--target opencl runs on the CPU without it: install your GPU's driver, or `apt install pocl-opencl-icd`",
        find: |folder| device(folder, "opencl"),
    },
    Extra {
        name: "CUDA",
        advice: "--target cuda runs on the CPU without it: install NVIDIA's driver, and NVRTC from the CUDA toolkit",
        find: |folder| device(folder, "cuda"),
    },
];

/// Fails only if nothing can be built.
pub fn doctor() -> Result<(), Failure> {
    let (folder, mut output) = (Cache::open().workspace()?, Output::standard());
    let mut report = |name: &str, finding: &Finding, advice: &str| {
        output.write(match finding {
            Ok(found) => format!("ok       {name}: {found}\n"),
            Err(cause) => format!("missing  {name}: {}\n         {advice}\n", cause.lines().next().unwrap_or_default()),
        })
    };
    let compiler = working_compiler(&Compiler::from_environment(), &folder, EMPTY_C);
    report("C compiler", &compiler, COMPILER_ADVICE)?;
    // The program does not start without it.
    report("isl", &Ok(loopwright_loops::isl_version()), "")?;
    // The rest is tried by compiling.
    compiler.map_err(|_| Failure::Exit(BAD_INPUT))?;
    EXTRAS.iter().try_for_each(|extra| report(extra.name, &(extra.find)(&folder), extra.advice))
}

fn succeeded(ending: Ending) -> Result<Ending, String> {
    if ending.status.success() { Ok(ending) } else { Err(complaint(&ending)) }
}

fn builds(compiler: &Compiler, folder: &TempDir, (name, text): File, flags: &[&str]) -> Result<(), String> {
    let (source, program) = (put(folder, name, text).map_err(|cause| cause.message)?, folder.path().join("program"));
    let ending = compiler.run(|command| command.arg(source).arg("-o").arg(program).args(flags));
    succeeded(ending.map_err(|cause| cause.message)?).map(drop)
}

/// The name and version of a compiler that makes a program of `file`.
fn working_compiler(compiler: &Compiler, folder: &TempDir, file: File) -> Finding {
    builds(compiler, folder, file, &[])?;
    let ending = succeeded(compiler.run(|command| command.arg("--version")).map_err(|cause| cause.message)?)?;
    Ok(format!("{}, {}", compiler.name(), String::from_utf8_lossy(&ending.stdout).lines().next().unwrap_or_default()))
}

fn has_library(folder: &TempDir, name: &str, flag: &str) -> Finding {
    builds(&Compiler::from_environment(), folder, EMPTY_C, &[flag]).map(|()| name.into())
}

/// The name of the device that runs a kernel for this target.
fn device(folder: &TempDir, target: &str) -> Finding {
    let kernel = put(folder, "kernel.mlir", EMPTY_KERNEL).map_err(|cause| cause.message)?;
    let mut command = Command::new(env::current_exe().map_err(|cause| reason(&cause))?);
    command.args(["run", "--time", "--target", target]).arg(kernel).stdin(Stdio::null());
    let ending = command.env_remove("LOOPWRIGHT_REQUIRE_GPU").output().map_err(|cause| reason(&cause))?;
    let said = String::from_utf8_lossy(&ending.stderr);
    let after = |start: &str| said.lines().find_map(|line| line.strip_prefix(start)).map(String::from);
    match after("loopwright: running on the CPU, because ") {
        Some(cause) => Err(cause),
        None => after("device: ").ok_or_else(|| complaint(&ending)),
    }
}
