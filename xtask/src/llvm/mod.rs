//! The reference tests of LLVM IR: those that need clang or rustc's output.

mod spir;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use random_programs::c::compare::{LLVM_FLAGS, through_llvm};
use random_programs::compare::{OPTIMISE, output, prints, same, streams};
use random_programs::generate;
use tempfile::TempDir;

use crate::project::{Project, root, write};
use crate::upstream::{self, CLANG};
use crate::verdicts::count;
use crate::{Result, random_c};
pub use spir::check_seeds as check_spir_seeds;

const CLANG_CPP: &str = "clang++-22";
const RUST: &str = "--edition=2021 -Ctarget-cpu=native -Ccodegen-units=1";
const TESTS: &str = "crates/loopwright/tests/llvm";

/// Sources, and the flags with which their compilers make IR.
const STYLES: [(&str, &str); 4] = [
    ("styles.cpp", "-O1"),
    ("styles.cpp", "-O2 -g -fno-vectorize -fno-slp-vectorize -fno-unroll-loops"),
    ("styles.rs", "-Copt-level=1 -Cllvm-args=-unroll-max-count=1"),
    ("styles.rs", "-Copt-level=3 -Cllvm-args=-unroll-max-count=1 -Cno-vectorize-loops -Cno-vectorize-slp"),
];
const EXAMPLES: [(&str, &str); 2] = [("matmul.cpp", "-O1"), ("matmul.rs", "-Copt-level=1")];
const LEAST_SPEED_UP: f64 = 4.0;

/// Returns how many checks failed.
pub fn check(project: &Project) -> Result<usize> {
    upstream::install(&["libstdc++-12-dev"])?;
    let random_mlir = |&seed: &u64| {
        let (program, folder) = (generate(seed), project.folder()?);
        Ok(prints_through_back_end(project, &write(&folder, "case.mlir", &program.text)?, &program.output).map(drop)?)
    };
    let random_c = |&turn: &usize| {
        let (first, flags) = (3 * turn as u64, LLVM_FLAGS[turn]);
        random_c::try_batch(
            project,
            first..first + 3,
            |file| through_llvm(project.loopwright(), CLANG, file, flags),
            None,
        )
        .map(drop)
    };
    // One after the other, since they are timed.
    let examples = EXAMPLES
        .iter()
        .map(|example| count("an example gains through LLVM IR", &[example], |&&each| gains(project, each)));
    Ok(examples.sum::<usize>()
        + count("nests of C++ and Rust get kernels that run", &STYLES, |&style| kernels_run(project, style))
        + count("written LLVM IR keeps its results", &["shapes.ll", "typed.ll"], |name| keeps_results(project, name))
        + count("C that is easy to get wrong keeps its results", &["-O0", "-O1", "-O3"], |level| {
            survives(project, level)
        })
        + spir::check(project)?
        + count("the back end's tests pass on LLVM IR", &["llvm", "llvm-typed"], |kind| back_end_passes(kind))
        + count("random programs agree through the LLVM back end", &Vec::from_iter(0..8), random_mlir)
        + count("batches of random C agree through LLVM IR", &Vec::from_iter(0..LLVM_FLAGS.len()), random_c))
}

fn is_rust(source: &Path) -> bool {
    source.extension().is_some_and(|extension| extension == "rs")
}

/// The language's own compiler, for this processor.
fn compiler(source: &Path, flags: &str) -> Command {
    let mut command = Command::new(if is_rust(source) { "rustc" } else { CLANG_CPP });
    command.args(if is_rust(source) { RUST } else { "-march=native" }.split(' ')).args(flags.split(' ')).arg(source);
    command
}

/// The source's LLVM IR, and what its program must be linked with.
fn translate(folder: &TempDir, source: &Path, flags: &str) -> Result<(PathBuf, Vec<String>)> {
    let ir = folder.path().join("source.ll");
    let emit: &[&str] = if is_rust(source) { &["--emit=llvm-ir"] } else { &["-S", "-emit-llvm"] };
    output(compiler(source, flags).args(emit).arg("-o").arg(&ir))?;
    if !is_rust(source) {
        return Ok((ir, vec!["-lstdc++".into()]));
    }
    let libraries = output(Command::new("rustc").args(["--print", "target-libdir"]))?;
    let standard =
        crate::project::files(libraries.trim().as_ref(), "so")?.into_iter().map(|path| path.display().to_string());
    Ok((ir, standard.chain([format!("-Wl,-rpath,{}", libraries.trim())]).collect()))
}

fn gains(project: &Project, (name, flags): (&str, &str)) -> Result {
    let (folder, source) = (project.folder()?, root().join("examples/llvm").join(name));
    let ([plain, ours], (ir, libraries)) =
        (["plain", "ours"].map(|name| folder.path().join(name)), translate(&folder, &source, flags)?);
    output(compiler(&source, if is_rust(&source) { "-Copt-level=3" } else { "-O3" }).arg("-o").arg(&plain))?;
    output(
        project
            .loopwright()
            .env("LOOPWRIGHT_CC", CLANG)
            .arg("build")
            .arg(ir)
            .arg("-o")
            .arg(&ours)
            .arg("--")
            .args(libraries),
    )?;
    let run = |program: &Path| -> Result<(String, f64)> {
        let (checksum, time) = streams(Command::new(program).arg("1000"))?;
        Ok((checksum, time.trim_start_matches("seconds:").trim().parse()?))
    };
    let ((expected, slow), (actual, fast)) = (run(&plain)?, run(&ours)?);
    same(&expected, &actual)?;
    println!("{name} is {:.1} times as fast as with its own compiler at -O3", slow / fast);
    let panics = |error: String| error.contains("index out of bounds: the len is 9999 but the index is 9999");
    if is_rust(&source) && !output(Command::new(ours).args(["100", "1"])).is_err_and(panics) {
        return Err("an index out of bounds does not panic".into());
    }
    if slow / fast >= LEAST_SPEED_UP { Ok(()) } else { Err("that is too slow".into()) }
}

fn kernels_run(project: &Project, (name, flags): (&str, &str)) -> Result {
    let folder = project.folder()?;
    let (ir, libraries) = translate(&folder, &root().join(TESTS).join(name), flags)?;
    compare_marked(project, &folder, &ir, &libraries)
}

fn keeps_results(project: &Project, name: &str) -> Result {
    compare_marked(project, &project.folder()?, &root().join(TESTS).join(name), &[])
}

fn survives(project: &Project, level: &str) -> Result {
    let (folder, source) = (project.folder()?, root().join(TESTS).join("pitfalls.c"));
    let ir = folder.path().join("pitfalls.ll");
    output(Command::new(CLANG).args([level, "-march=native", "-S", "-emit-llvm"]).arg(source).arg("-o").arg(&ir))?;
    let run = |flag| output(project.loopwright().env("LOOPWRIGHT_CC", CLANG).arg("run").arg(&ir).arg(flag));
    Ok(same(&run("-O0")?, &run("--always")?)?)
}

/// Runs IR as it is and optimised. Every nest of a function called `fast_*` must get a kernel, and the original loops
/// must first run after the program has printed "failing".
fn compare_marked(project: &Project, folder: &TempDir, ir: &Path, libraries: &[String]) -> Result {
    const MARK: &str = "  call i64 @write(i32 1, ptr @mark, i64 1)\n";
    let [optimised, runtime, program] = ["optimised.ll", "runtime.o", "program"].map(|name| folder.path().join(name));
    project.build_runtime(&runtime)?;
    let (_, remarks) =
        streams(project.loopwright().args(["build", "--always", "--remarks"]).arg(ir).arg("-o").arg(&optimised))?;
    if let Some(refusal) = remarks.lines().find(|line| line.contains("fast_") && line.contains("left as written")) {
        return Err(refusal.into());
    }
    let (mut marked, mut is_watched) =
        ("@mark = constant i8 33\ndeclare i64 @write(i32, ptr, i64)\n".to_owned(), false);
    let text = fs::read_to_string(&optimised)?;
    for line in
        text.split_inclusive('\n').filter(|line| !line.starts_with("target ") && !line.starts_with("source_filename"))
    {
        is_watched = if line.starts_with("define") { line.contains("fast_") } else { is_watched };
        let mark = is_watched && line.ends_with(".original:\n");
        marked.extend([
            line.to_owned(),
            if mark { MARK.replace("call", &format!("%mark{} = call", marked.len())) } else { String::new() },
        ]);
    }
    let run = |ir: &Path| -> Result<String> {
        output(
            Command::new(CLANG)
                .args(["-O1", "-w"])
                .args([ir, &runtime])
                .args(libraries)
                .args(["-lm", "-o"])
                .arg(&program),
        )?;
        Ok(output(Command::new(&program).env("OMP_WAIT_POLICY", "passive"))?)
    };
    let (expected, actual) = (run(ir)?, run(&write(folder, "marked.ll", marked)?)?);
    same(&expected, &actual.replace('!', ""))?;
    match actual.split_once("failing\n") {
        Some((passing, failing)) if !passing.contains('!') && failing.contains('!') => Ok(()),
        _ => Err(format!("the original loops, marked `!`, run in the wrong places:\n{actual}").into()),
    }
}

/// One test reads the assembly that gcc is steered to.
fn back_end_passes(kind: &str) -> Result {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root()).envs([("CC", CLANG), ("BACK_END", kind)]);
    // It may have to build the tests first, so it gets no time limit.
    let ending = cargo.args("test -p loopwright-emit --test it -- --skip packed_instructions".split(' ')).output()?;
    let said = [ending.stdout, ending.stderr].concat();
    if ending.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&said).into()) }
}

/// Compiles MLIR by way of LLVM IR, plain and optimised, and runs it. Returns the optimiser's remarks.
pub fn prints_through_back_end(project: &Project, file: &Path, expected: &str) -> std::result::Result<String, String> {
    let [ir, runtime, program] = ["ll", "o", "exe"].map(|extension| file.with_extension(extension));
    project.build_runtime(&runtime)?;
    let mut remarks = String::new();
    for (way, level) in [(&["-O0"][..], "-O0"), (&OPTIMISE, "-O2")] {
        remarks = streams(project.loopwright().args(["build", "--remarks"]).args(way).arg(file).arg("-o").arg(&ir))?.1;
        output(Command::new(CLANG).args([level, "-Werror"]).args([&ir, &runtime]).args(["-lm", "-o"]).arg(&program))?;
        prints(Command::new(&program).env("OMP_WAIT_POLICY", "passive"), expected)?;
    }
    Ok(remarks)
}
