//! The command line: the commands, and the options that they share.

use std::ffi::OsString;
use std::path::Path;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand, ValueEnum, value_parser};
use clap_complete::Shell;
use loopwright_dialects::gpu::Api;
use loopwright_loops::{Cpu, FloatingPoint, Options};

use crate::failure::{BAD_INPUT, Failure, Result, nearest};
use crate::output::Output;
use crate::{build, cc, explain, llvm, opt, run};

/// The largest size that `--tile` takes.
pub const TILE_LIMIT: i64 = 1 << 16;

#[derive(Parser)]
#[command(name = "loopwright", version, about, args_override_self = true)]
#[command(after_help = "Examples:
  loopwright run matmul.mlir --time        compile a file and run it
  loopwright explain blur.c                see what is done to each loop nest
  loopwright cc -O2 blur.c -o blur -lm     stand in for a C compiler
  loopwright help run                      the options of a command, with examples")]
struct CommandLine {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Compile a file and call one of its functions
    #[command(after_help = "Examples:
  loopwright run matmul.mlir --time                call @main, and time it
  loopwright run stencil.mlir --arg 9 --arg 1      give it two numbers
  python3 -c \"import numpy; numpy.save('matrix.npy', numpy.eye(3))\"
  loopwright run row_sums.mlir --entry row_sums --arg matrix.npy --arg 0.5 --save out
  loopwright run collatz.mlir --check              interpret it, and stop at a memory fault or a race
  loopwright run counter.c -- -fblocks -fobjc-arc  a C program, with flags for its compiler")]
    Run(run::Arguments),
    /// Compile a file to a program, a library, an object file or text
    #[command(after_help = "Examples:
  loopwright build matmul.mlir -o matmul                  a program
  loopwright build matvec.mlir -o matvec.so --cpu x86-64  a library for any x86-64 machine, and matvec.h
  loopwright build matmul.mlir -o matmul.cu               the kernels for a GPU, as CUDA C
  loopwright build blur.c -o - --emit mlir                the optimised loops of a C file")]
    Build(build::Arguments),
    /// Run passes on MLIR with the flags of mlir-opt, or optimise a .ll file with those of Polly
    #[command(after_help = "Examples:
  loopwright opt matmul.mlir --canonicalize --cse
  loopwright opt matmul.mlir --affine-loop-tile=tile-size=32 --remarks -o tiled.mlir
  loopwright opt collatz.mlir --pass-pipeline='builtin.module(func.func(cse),inline)' --verify-by-running")]
    Opt(opt::Flags),
    /// Be a C compiler that optimises loops: takes the arguments of gcc or clang, and those of --lw-help
    #[command(disable_help_flag = true)]
    Cc {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Say what the optimiser does with each loop nest or what stops it, and where each buffer is freed
    #[command(after_help = "Examples:
  loopwright explain matmul.mlir
  loopwright explain blur.c --fp fast -- -DNDEBUG
  loopwright explain stencil.mlir --html -o stencil.html")]
    Explain(explain::Arguments),
    /// Serve an editor with errors, definitions, types and remarks for MLIR files
    #[command(after_help = "Examples:
  loopwright lsp                 what an editor starts
  loopwright lsp --target cuda   with the remarks for a GPU")]
    Lsp(Compilation),
    /// Check the tools, libraries and devices that Loopwright can use
    Doctor,
    /// Print a script that lets a shell complete commands and flags
    #[command(after_help = "Examples:
  source <(loopwright completions bash)           in ~/.bashrc
  loopwright completions zsh > _loopwright        then move it to a folder of $fpath
  loopwright completions fish > loopwright.fish   then move it to ~/.config/fish/completions")]
    Completions { shell: Shell },
    #[command(skip)]
    CcWorker(Vec<OsString>),
    #[command(skip)]
    OptLlvm(llvm::opt::Flags),
}

pub fn parse(mut arguments: Vec<OsString>) -> Result<Command, Failure> {
    // Build systems that want a compiler to be one word get a link with such a name.
    let name = arguments.first().and_then(|program| Path::new(program).file_name()).unwrap_or_default();
    let skipped = if name == "cc" || name == "loopwright-cc" { 1 } else { 2 };
    if skipped == 1 || arguments.get(1).is_some_and(|command| command == "cc") {
        return Ok(Command::Cc { arguments: arguments.split_off(skipped) });
    }
    // So do editors that give a server no arguments.
    if name == "loopwright-lsp" {
        arguments.insert(1, "lsp".into());
    }
    if arguments.get(1).is_some_and(|command| command == cc::worker::COMMAND) {
        return Ok(Command::CcWorker(arguments.split_off(2)));
    }
    let is_opt = arguments.get(1).is_some_and(|command| command == "opt");
    if is_opt {
        opt::double_the_dashes(&mut arguments[2..]);
    }
    let is_llvm = is_opt && llvm::opt::is_meant(&arguments[2..]);
    let parsed = match is_llvm {
        true => llvm::opt::Flags::try_parse_from(&arguments[1..]).map(Command::OptLlvm),
        false => CommandLine::try_parse_from(arguments).map(|line| line.command),
    };
    parsed.map_err(|mut message| {
        if is_opt && message.kind() == ErrorKind::UnknownArgument {
            let tip = match is_llvm {
                true => "`loopwright opt -polly --help` lists the flags of opt and Polly that are taken",
                false
                    if message.get(ContextKind::InvalidArg).is_some_and(|flag| flag.to_string().starts_with("--O")) =>
                {
                    "for MLIR, `loopwright build --emit mlir` gives what -O3 makes"
                }
                false => {
                    "`loopwright opt --help` lists the passes and flags; a file name that starts with - goes after --"
                }
            };
            message.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
        }
        refuse(message)
    })
}

pub fn completions(shell: Shell) -> Result<(), Failure> {
    let own_options = crate::c::options::parser()
        .get_arguments()
        .filter(|each| each.get_long().is_some())
        .cloned()
        .collect::<Vec<_>>();
    let (mut command, mut script) =
        (CommandLine::command().mut_subcommand("cc", |cc| cc.args(own_options)), Vec::new());
    clap_complete::generate(shell, &mut command, "loopwright", &mut script);
    Output::standard().write(script)
}

/// Shows what clap has to say, which is an error or the help.
pub fn refuse(mut message: clap::Error) -> Failure {
    drop_far_suggestion(&mut message);
    _ = message.print();
    Failure::Exit(if message.use_stderr() { BAD_INPUT } else { 0 })
}

/// clap suggests flags that share little more than their letters with the one given.
fn drop_far_suggestion(message: &mut clap::Error) {
    if let Some(ContextValue::String(given)) = message.get(ContextKind::InvalidArg)
        && let Some(ContextValue::String(suggested)) = message.get(ContextKind::SuggestedArg)
        && !suggested.starts_with(given)
        && nearest(given, [suggested.as_str()]).is_none()
    {
        message.remove(ContextKind::SuggestedArg);
        // It names the suggested flag too.
        message.remove(ContextKind::Usage);
    }
}

// What `run`, `build` and `explain` are told about compiling.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Compilation")]
pub struct Compilation {
    /// -O0 compiles the file as it is written, and -O3 optimises it
    #[arg(short = 'O', value_name = "LEVEL", default_value = "3")]
    pub level: Level,
    /// What the code runs on
    #[arg(long, default_value = "cpu")]
    pub target: Target,
    /// The processor to compile for, as the C compiler names it
    #[arg(long, value_name = "NAME", default_value = "native")]
    pub cpu: String,
    /// How far floating-point results may differ from those of the source order
    #[arg(long, value_name = "MODE", default_value = "strict")]
    pub fp: Fp,
    /// Use one thread
    #[arg(long)]
    pub no_threads: bool,
    /// Free only what the program itself frees; under `run --check`, a leak is then a fault
    #[arg(long)]
    pub no_dealloc: bool,
    /// Print a remark on each loop nest and each buffer to standard error
    #[arg(long)]
    pub remarks: bool,
    /// Ignore the cost model and the size checks, but no legality check
    #[arg(long)]
    pub always: bool,
    /// Give every tile this size
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=TILE_LIMIT))]
    pub tile: Option<u32>,
    /// Whether each nest is to be drawn.
    #[arg(skip)]
    pub measures: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Level {
    #[value(name = "0")]
    AsWritten,
    #[value(name = "3")]
    Optimised,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Target {
    Cpu,
    /// A GPU or any other OpenCL device, and the CPU for the rest
    Opencl,
    /// An NVIDIA GPU, and the CPU for the rest
    Cuda,
}

impl Target {
    pub fn api(self) -> Option<Api> {
        match self {
            Self::Cpu => None,
            Self::Opencl => Some(Api::OpenCl),
            Self::Cuda => Some(Api::Cuda),
        }
    }
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Fp {
    /// The same bits
    Strict,
    /// A product and a sum may be fused
    Contract,
    /// Sums, products and extrema may be reordered as well
    Fast,
}

impl From<Fp> for FloatingPoint {
    fn from(mode: Fp) -> Self {
        match mode {
            Fp::Strict => Self::Strict,
            Fp::Contract => Self::Contract,
            Fp::Fast => Self::Fast,
        }
    }
}

/// What no flags give.
impl Default for Compilation {
    fn default() -> Self {
        let matches = Self::augment_args(clap::Command::new("")).get_matches_from([""]);
        Self::from_arg_matches(&matches).expect("every option has a default")
    }
}

impl Compilation {
    /// What the loop optimiser is told, or nothing if it does not run.
    pub fn optimiser_options(&self, cpu: &Cpu) -> Option<Options> {
        let Self { level, target, fp, no_threads, always, tile, measures, .. } = *self;
        let options = Options {
            cpu: cpu.clone(),
            device: target.api(),
            floating_point: fp.into(),
            threads: !no_threads,
            always,
            tile,
            rival: Default::default(),
            measures,
        };
        (level == Level::Optimised).then_some(options)
    }
}
