//! The project's own tasks, run as `cargo xtask`. `docs/testing.md` describes them.

mod bench;
mod blocks;
mod buffers;
mod gpu;
mod install;
mod limits;
mod llvm;
mod manual;
mod passes;
mod project;
mod python;
mod random;
mod random_arc;
mod random_c;
mod references;
mod tensors;
mod upstream;
mod verdicts;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use project::Project;
use verdicts::verdict;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Tests and measures Loopwright
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
struct CommandLine {
    #[command(subcommand)]
    task: Task,
    /// Use a release build of loopwright, as the full benchmark always does
    #[arg(long, global = true)]
    release: bool,
    /// Use this program instead of building one
    #[arg(long, global = true, value_name = "PROGRAM", conflicts_with = "release")]
    loopwright: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Task {
    /// Compare the interpreter, -O0 and the optimiser on random programs
    Random(random::Arguments),
    /// Place the frees of random programs, and check that none leaks, faults or changes its output
    Buffers(buffers::Arguments),
    /// Bufferise random tensor programs, and check that none leaks, faults or changes its output
    Tensors(tensors::Arguments),
    /// Compare `loopwright cc` with gcc -O0 on random C nests
    RandomC(random_c::Arguments),
    /// Compare `loopwright cc -fobjc-arc` with clang on random programs with blocks
    RandomArc(random_c::Arguments),
    /// Put random programs through the single affine passes, and count how often each fires
    Passes(passes::Arguments),
    /// Run kernels for devices on PoCL and Oclgrind, and compile them with NVRTC, installing those if need be
    Gpu(gpu::Arguments),
    /// Check Loopwright against upstream MLIR and clang, installing them if need be
    References {
        /// Only the tests of blocks and ARC
        #[arg(long)]
        blocks: bool,
        /// Only the tests of LLVM IR
        #[arg(long, conflicts_with = "blocks")]
        llvm: bool,
    },
    /// Run the examples in the README, the docs and the help, and try the language server in Neovim
    Manual,
    /// Install the last commit from a git URL and from packages, and try both programs
    Install,
    /// Time the refusal of absurd input, and the growth of time and memory with usual input
    Limits,
    /// Time the kernels in benchmarks/ against upstream MLIR, gcc, clang, Polly and OpenBLAS
    Bench(bench::Arguments),
}

fn main() -> ExitCode {
    let Err(error) = run(CommandLine::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run(line: CommandLine) -> Result {
    if let Some(program) = shown_program(&line.task) {
        return Ok(io::stdout().write_all(program.as_bytes())?);
    }
    let project = |release| Project::new(line.loopwright.as_deref(), release || line.release);
    match &line.task {
        Task::Passes(arguments) => passes::run(&project(false)?, arguments),
        Task::Random(arguments) => random::run(&project(false)?, arguments),
        Task::Buffers(arguments) => buffers::run(&project(false)?, arguments),
        Task::Tensors(arguments) => tensors::run(&project(false)?, arguments),
        Task::RandomC(arguments) => random_c::run(&project(false)?, arguments),
        Task::RandomArc(arguments) => random_arc::run(&project(false)?, arguments),
        Task::Gpu(arguments) => gpu::run(&project(false)?, arguments),
        Task::References { llvm: true, .. } => verdict(llvm::check(&project(false)?)?),
        Task::References { blocks: true, .. } => verdict(blocks::check(&project(false)?)?),
        Task::References { .. } => references::run(&project(false)?),
        Task::Manual => verdict(manual::check(&project(false)?)?),
        Task::Install => install::run(line.release),
        Task::Limits => limits::run(&project(true)?),
        Task::Bench(arguments) => bench::run(&project(!arguments.small)?, arguments),
    }
}

/// The program that `--show` asks for.
fn shown_program(task: &Task) -> Option<String> {
    let alone = |seed: u64| seed..seed.saturating_add(1);
    Some(match task {
        Task::Random(arguments) => random_programs::generate(arguments.seeds.show?).text,
        Task::Gpu(arguments) => random_programs::generate(arguments.seeds.show?).text,
        Task::Passes(arguments) => random_programs::generate_for_passes(arguments.seeds.show?).text,
        Task::Buffers(arguments) => random_programs::buffers::generate(arguments.seeds.show?),
        Task::Tensors(arguments) => random_programs::tensors::generate(arguments.seeds.show?),
        Task::RandomC(arguments) => random_programs::c::program(alone(arguments.seeds.show?)),
        Task::RandomArc(arguments) => random_programs::arc::program(alone(arguments.seeds.show?)),
        _ => return None,
    })
}
