//! `cargo xtask gpu`: the tests of kernels for devices, on a machine that needs none.

mod cuda;
mod fallbacks;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use clap::Args;
use random_programs::compare::{output, prints, same, streams};

use crate::project::{Project, files, root, write};
use crate::random::{Seeds, keep_files};
use crate::verdicts::{count, verdict};
use crate::{Result, bench, upstream};
use cuda::Cuda;

const PACKAGES: [&str; 6] =
    ["pocl-opencl-icd", "ocl-icd-libopencl1", "oclgrind", "python3-pip", "g++", "clang-tidy-22"];
const LINTED: [&str; 4] = ["-O1", "-Wall", "-Wextra", "-Werror"];

/// A program must not fall back, and says how many kernels it has launched.
const ON_DEVICE: [(&str, &str); 2] = [("LOOPWRIGHT_REQUIRE_GPU", "1"), ("LOOPWRIGHT_PROFILE", "1")];

/// Those that are among the reference tests.
const FEW_SEEDS: Range<u64> = 0..6;
const FEW_KERNELS: [&str; 4] = ["mlir/matmul", "mlir/diffusion", "mlir/matvec", "applications/n_body"];

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    pub seeds: Seeds,
    /// Only the random programs
    #[arg(long, conflicts_with = "kernels")]
    random: bool,
    /// Only the benchmark's kernels
    #[arg(long)]
    kernels: bool,
}

pub fn run(project: &Project, arguments: &Arguments) -> Result {
    upstream::install(&PACKAGES)?;
    let mut failed = 0;
    if !arguments.random {
        let cuda = Cuda::install(project)?;
        failed += check_kernels(project, &cuda, |_| true)?;
        failed += if arguments.kernels { 0 } else { check_programs(project, &cuda)? };
    }
    if !arguments.kernels {
        failed += check_seeds(project, arguments.seeds.range(500), arguments.seeds.keep.as_deref());
    }
    verdict(failed)
}

/// Some of each kind. Returns how many checks failed.
pub fn check(project: &Project) -> Result<usize> {
    upstream::install(&PACKAGES)?;
    let cuda = Cuda::install(project)?;
    let is_among_few = |kernel: &bench::Kernel| FEW_KERNELS.iter().any(|name| kernel.is_called(name));
    Ok(check_programs(project, &cuda)?
        + check_kernels(project, &cuda, is_among_few)?
        + check_seeds(project, FEW_SEEDS, None))
}

fn source(name: &str) -> PathBuf {
    root().join("xtask/src/gpu").join(name)
}

fn tests() -> PathBuf {
    root().join("crates/loopwright/tests/files/gpu")
}

fn check_programs(project: &Project, cuda: &Cuda) -> Result<usize> {
    let mut programs = [files(&tests(), "c")?, files(&tests(), "mlir")?].concat();
    programs.retain(|file| file.parent() == Some(&tests()));
    let cases: Vec<_> = programs.iter().flat_map(|file| [("opencl", file), ("cuda", file)]).collect();
    let script = |&(target, file): &(&str, &PathBuf)| {
        let (mut script, is_timed) =
            (project.with_loopwright(&root().join("benchmarks/gpu/check")), target == "cuda" && *file == programs[0]);
        let printed = output(cuda.mocked(script.args([target, if is_timed { "20" } else { "0" }]).arg(file), false)?)?;
        if printed.contains("of cuBLAS") == is_timed { Ok(()) } else { Err(printed.into()) }
    };
    let by_hand = ["launch.mlir", "launch-func.mlir"].map(|name| tests().join(name));
    Ok(count("the GPU tests pass on PoCL, and on a mock of CUDA", &cases, script)
        + count("NVRTC and ptxas take hand-written kernels", &by_hand, |file| {
            cuda.assemble(project, file, &[]).map(drop)
        })
        + count("a program says once why it keeps to the CPU", &fallbacks::CASES, |case| {
            fallbacks::check(project, cuda, case)
        })
        + count("compiled kernels are cached", &[()], |()| fallbacks::caches_kernels(project, cuda)))
}

/// From what `LOOPWRIGHT_PROFILE` prints.
fn launches(profile: &str) -> usize {
    let counts =
        profile.lines().filter_map(|line| line.strip_suffix(" launches")?.rsplit(' ').next()?.parse::<usize>().ok());
    counts.sum()
}

fn check_kernels(project: &Project, cuda: &Cuda, is_wanted: impl Fn(&bench::Kernel) -> bool) -> Result<usize> {
    let kernels: Vec<_> = bench::kernels(true)?.into_iter().filter(is_wanted).collect();
    let (launching, assembled) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let driver = bench::Driver::build(project, 1, true)?;
    let is_clean = |kernel: &bench::Kernel| {
        let folder = project.folder()?;
        let [library, expected] = ["kernel.so", "expected"].map(|name| folder.path().join(name));
        let build = |flags: &[&str]| {
            output(project.loopwright().arg("build").args(flags).arg(&kernel.file).arg("-o").arg(&library))
        };
        let run = |command: &mut Command| {
            // A device has math functions of its own.
            let exact = (!fs::read_to_string(&kernel.file)?.contains("<math.h>")).then_some("-x");
            Result::Ok(streams(command.arg("-r").arg(&expected).args(exact).arg(&library).args(&kernel.arguments))?.1)
        };
        build(&["-O0"])?;
        run(&mut Command::new(driver.file("driver")))?;
        build(&["--target", "opencl", "--always"])?;
        let said = run(Command::new("oclgrind").arg("--data-races").arg(driver.file("driver")).envs(ON_DEVICE))?;
        launching.fetch_add((launches(&said) > 0).into(), Ordering::Relaxed);
        // It exits with 0 whatever it finds.
        let is_profile =
            |line: &str| ["device", "kernels: ", "transfers: "].iter().any(|start| line.starts_with(start));
        if said.lines().all(is_profile) { Ok(()) } else { Err(said.into()) }
    };
    let assembles = |kernel: &bench::Kernel| {
        ["strict", "fast"].into_iter().try_for_each(|mode| {
            assembled.fetch_add(cuda.assemble(project, &kernel.file, &["--fp", mode])?, Ordering::Relaxed);
            Ok(())
        })
    };
    let failed = count("benchmarks are right and free of races under Oclgrind", &kernels, is_clean)
        + count("benchmarks compile for sm_90 without spills", &kernels, assembles);
    let [launching, assembled] = [launching, assembled].map(AtomicUsize::into_inner);
    println!("  {launching} launch kernels; with --fp strict and --fp fast they have {assembled} in all");
    Ok(failed + usize::from(launching == 0 || assembled == 0))
}

fn check_seeds(project: &Project, seeds: Range<u64>, keep: Option<&Path>) -> usize {
    let launching = AtomicUsize::new(0);
    let agrees = |&seed: &u64| {
        let (program, folder) = (random_programs::generate(seed), project.folder()?);
        let file = write(&folder, &format!("{seed}.mlir"), &program.text)?;
        let launches = agree(project, &file, &program.output, seed % 2 == 0);
        if launches.is_err() {
            keep_files(&folder, keep)?;
        }
        launching.fetch_add((launches? > 0).into(), Ordering::Relaxed);
        Ok(())
    };
    let failed = count("random programs agree on PoCL and in the interpreter", &seeds.collect::<Vec<_>>(), agrees);
    println!("  {} launch kernels", launching.into_inner());
    failed
}

/// Runs a program as written, its kernels under the interpreter, and those on the device. Returns the launches there.
fn agree(project: &Project, file: &Path, expected: &str, has_small_tiles: bool) -> Result<usize> {
    let flags = ["--target", "opencl", "--always", "--tile", "3"];
    let (flags, mapped) = (&flags[..if has_small_tiles { 5 } else { 3 }], file.with_extension("mapped.mlir"));
    output(project.loopwright().arg("build").args(flags).arg(file).arg("-o").arg(&mapped))?;
    for file in [file, &mapped] {
        prints(project.loopwright().args(["run", "--check"]).arg(file), expected)?;
    }
    let (printed, profile) = streams(project.loopwright().arg("run").args(flags).arg(file).envs(ON_DEVICE))?;
    same(expected, &printed).map_err(|difference| format!("on the device it {difference}"))?;
    Ok(launches(&profile))
}
