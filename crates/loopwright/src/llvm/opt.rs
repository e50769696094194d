//! `loopwright opt` on LLVM IR, with the flags that LLVM's `opt` has when Polly is loaded.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{ArgAction, Parser, ValueEnum};
use loopwright_emit::device_kernels;
use loopwright_emit::llvm::Spir;

use super::search::Accepted;
use super::{LlvmFile, lower};
use crate::cli::{Compilation, Level, Target};
use crate::failure::{Failure, Result, error};
use crate::output::{Mode, Output};
use crate::render::with_source;
use crate::source::Source;

#[derive(Parser)]
#[command(name = "loopwright opt", bin_name = "loopwright opt", args_override_self = true)]
#[command(override_usage = "loopwright opt [FLAG]... [FILE]")]
#[command(about = "Optimise the loops of LLVM IR, with the flags of opt and Polly. Each takes one dash or two")]
pub struct Flags {
    /// The .ll file, or - for standard input if a -polly flag is given
    #[arg(default_value = "-")]
    file: PathBuf,
    /// Where the result goes
    #[arg(short, value_name = "OUT", default_value = "-", allow_hyphen_values = true)]
    output: PathBuf,
    /// Optimise the loops, with threads unless a -polly flag is given
    #[arg(long = "O3", visible_aliases = ["O1", "O2"])]
    optimise: bool,
    /// Optimise the loops
    #[arg(long)]
    polly: bool,
    /// Use threads
    #[arg(long, num_args = 0..=1, require_equals = true, default_value = "false", default_missing_value = "true")]
    #[arg(action = ArgAction::Set, value_name = "BOOL")]
    polly_parallel: bool,
    /// Ignore the cost model and the size checks, but no legality check
    #[arg(long)]
    polly_process_unprofitable: bool,
    /// Where nests run
    #[arg(long, value_name = "TARGET", default_value = "cpu")]
    polly_target: Place,
    /// Optimise the loops for a GPU
    #[arg(long)]
    polly_codegen_ppcg: bool,
    /// The language of the kernels that are printed
    #[arg(long, value_name = "ARCH", default_value = "spir64")]
    polly_gpu_arch: Architecture,
    /// Print each kernel for the GPU to standard output, as a module of its own
    #[arg(long)]
    polly_acc_dump_kernel_ir: bool,
    /// Write text, as is done anyway
    #[arg(short = 'S')]
    text: bool,
    /// Write no module
    #[arg(long)]
    disable_output: bool,
    /// Ignored
    #[arg(long, value_name = "PLUGIN", alias = "load-pass-plugin")]
    load: Option<OsString>,
    /// Print a remark on each loop nest to standard error
    #[arg(long)]
    remarks: bool,
    /// Ignored, as are the others that Polly's tests get with %loadPolly
    #[arg(long, aliases = ["polly-use-llvm-names", "polly-codegen-verify"])]
    polly_remarks_minimal: bool,
    #[arg(long, hide = true)]
    polly_import_jscop_dir: Option<OsString>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Place {
    Cpu,
    /// An OpenCL device, and the CPU for the rest
    #[value(alias = "hybrid")]
    Gpu,
}

#[derive(Clone, Copy, ValueEnum)]
enum Architecture {
    Spir32 = 32,
    Spir64 = 64,
}

/// Whether the words after `opt`, each flag with two dashes, are about LLVM IR.
pub fn is_meant(words: &[OsString]) -> bool {
    let is_output = |at: usize| at > 0 && words[at - 1] == "-o";
    let is_sign = |word: &OsString| {
        let bytes = word.as_encoded_bytes();
        bytes.starts_with(b"--polly") || !bytes.starts_with(b"-") && super::is_named(Path::new(word))
    };
    (0..words.len()).any(|at| !is_output(at) && is_sign(&words[at]))
}

impl Flags {
    /// The same in the options of `loopwright build`.
    fn compilation(&self) -> Compilation {
        let is_for_gpu = self.polly_target == Place::Gpu || self.polly_codegen_ppcg;
        let is_polly = self.polly || self.polly_process_unprofitable || is_for_gpu;
        let is_optimised = self.optimise || self.polly || self.polly_codegen_ppcg;
        Compilation {
            level: if is_optimised { Level::Optimised } else { Level::AsWritten },
            target: if is_for_gpu { Target::Opencl } else { Target::Cpu },
            no_threads: is_polly && !self.polly_parallel,
            remarks: self.remarks,
            always: self.polly_process_unprofitable,
            ..Compilation::default()
        }
    }
}

/// Polly numbers the regions of each function, and the kernels of each region.
fn as_pollys_kernels(accepted: &mut [Accepted], architecture: Architecture) -> Result<String> {
    let (spir, mut text) = (Spir { pointer_bits: architecture as u32, is_pollys: true }, String::new());
    let mut earlier = Vec::new();
    for Accepted { function, guarded, .. } in accepted {
        lower(&mut guarded.module)?;
        let kernels = device_kernels(&guarded.module);
        let region = earlier.iter().filter(|&own| own == function).count();
        for (number, &kernel) in kernels.iter().enumerate() {
            let name = format!("FUNC_{function}_SCOP_{region}_KERNEL_{number}");
            text += &spir.module(&guarded.module, &[(kernel, name.as_bytes())])?;
        }
        earlier.extend(kernels.first().map(|_| function.clone()));
    }
    Ok(text)
}

fn write(path: &Path, text: String) -> Result<(), Failure> {
    let mut output = Output::create(path, Mode::Data)?;
    output.write(text)?;
    output.commit()
}

pub fn opt(flags: &Flags) -> Result<(), Failure> {
    let (source, compilation) = (Source::read(&flags.file)?, flags.compilation());
    if flags.output.extension().is_some_and(|extension| extension == "bc") && !flags.text && !flags.disable_output {
        return Err(error("Loopwright writes no bitcode")
            .with_help("write a .ll file, and give it to `llvm-as`")
            .into());
    } else if flags.polly_acc_dump_kernel_ir && compilation.target == Target::Cpu {
        return Err(error("only a GPU has kernels to print").with_help("add -polly-target=gpu").into());
    }
    with_source(&source, || {
        let file = LlvmFile::parse(&source, &compilation)?;
        let mut kernels = file.kernels()?;
        if flags.polly_acc_dump_kernel_ir {
            write("-".as_ref(), as_pollys_kernels(&mut kernels, flags.polly_gpu_arch)?)?;
        }
        let text = file.with_kernels(kernels)?;
        if flags.disable_output { Ok(()) } else { write(&flags.output, text) }
    })
}
