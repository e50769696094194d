//! `cargo xtask references`: the tests that need upstream MLIR or clang.

use std::fmt;
use std::fs;
use std::ops::Range;
use std::path::Path;

use random_programs::compare::{OPTIMISE, output, prints, same};
use random_programs::generate;
use random_programs::tensors::BUFFERIZE;
use rayon::prelude::*;

use crate::project::{Project, files, root, write};
use crate::verdicts::{count, verdict};
use crate::{Result, blocks, gpu, llvm, manual, upstream};

/// The random programs that upstream runs. Those that go through every other check too are the first few of them.
const SEEDS: Range<u64> = 0..100;
const THOROUGH_SEEDS: usize = 20;
const BUFFER_SEEDS: Range<u64> = 0..40;

const PASSES: [&str; 10] = [
    "--canonicalize",
    "--cse",
    "--inline --symbol-dce",
    "--lower-affine",
    "--lower-affine --convert-scf-to-cf",
    "--inline --canonicalize --cse --symbol-dce",
    "--lower-affine --convert-scf-to-cf --inline --canonicalize --cse",
    "--affine-loop-fusion --affine-loop-tile=tile-size=5 --affine-super-vectorize=virtual-vector-size=4",
    "--affine-loop-normalize --affine-loop-unroll-jam --affine-parallelize --affine-loop-coalescing",
    "--affine-optimize=always",
];

#[derive(Clone)]
struct Case {
    name: String,
    text: String,
    /// What a plain `loopwright run` prints, if the case is meant for that and succeeds.
    output: Option<String>,
}

/// Checks a case, of which it is given a copy in a folder of its own.
type Check = fn(&Project, &Case, &Path) -> Result;

pub fn run(project: &Project) -> Result {
    upstream::install(&[])?;
    let random: Vec<Case> = SEEDS.into_par_iter().map(random_case).collect();
    let modules = [&project_cases()?, &random[..THOROUGH_SEEDS]].concat();
    let programs: Vec<Case> = modules.iter().filter(|case| case.output.is_some()).cloned().collect();
    let portable: Vec<Case> = programs.iter().filter(|case| !case.text.contains(NOT_UPSTREAM)).cloned().collect();

    // Upstream cannot lower control flow inside an `alloca_scope`.
    let buffers: Vec<Case> = BUFFER_SEEDS.map(buffer_case).filter(|case| !case.text.contains("alloca_scope")).collect();

    let checks: [(&str, &[Case], Check); 6] = [
        ("random programs print the same under upstream", &random, runs_alike),
        ("mlir-opt reads our printing as the same module", &modules, prints_alike),
        ("mlir-opt reads the optimised IR likewise", &programs, optimised_prints_alike),
        ("our passes keep results under upstream", &portable, passes_keep_results),
        ("generated C works with clang", &programs, works_with_clang),
        ("our frees work with upstream's stages and lowering", &buffers, frees_mix_with_upstream),
    ];
    let mut failed = blocks::check(project)? + llvm::check(project)? + gpu::check(project)? + manual::check(project)?;
    for (claim, cases, check) in checks {
        let attempt = |case: &Case| {
            let folder = project.folder()?;
            check(project, case, &write(&folder, "case.mlir", &case.text)?)
        };
        failed += count(claim, cases, attempt);
    }
    verdict(failed)
}

/// Opens a comment that says why upstream cannot read or run a test file, or prints something else for it.
const NOT_UPSTREAM: &str = "// Upstream differs:";

fn random_case(seed: u64) -> Case {
    let program = generate(seed);
    Case { name: format!("seed {seed}"), text: program.text, output: Some(program.output) }
}

fn buffer_case(seed: u64) -> Case {
    Case { name: format!("buffer seed {seed}"), text: random_programs::buffers::generate(seed), output: None }
}

fn project_cases() -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for folder in ["benchmarks", "crates", "examples"] {
        for file in files(&root().join(folder), "mlir")? {
            let (name, text) = (file.strip_prefix(root())?.display().to_string(), fs::read_to_string(&file)?);
            let output = ["// loopwright run\n", "// loopwright run --check\n// passes: "]
                .iter()
                .any(|start| text.starts_with(start))
                .then(|| fs::read_to_string(file.with_extension("out")));
            let output = output.transpose()?.filter(|output| !output.lines().any(|line| line.starts_with("--- ")));
            let parts: Vec<&str> = text.split("\n// -----\n").collect();
            cases.extend(parts.iter().zip(1..).map(|(part, number)| Case {
                name: if parts.len() == 1 { name.clone() } else { format!("{name}, part {number}") },
                text: part.to_string(),
                output: output.clone(),
            }));
        }
    }
    Ok(cases)
}

impl fmt::Debug for Case {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.name)
    }
}

impl Case {
    fn expected(&self) -> &str {
        self.output.as_deref().expect("only programs are run")
    }

    /// Only the programs in a folder `tensors` are bufferised, since that breaks calls that return a cast memref.
    fn first_passes(&self) -> &'static [&'static str] {
        if Path::new(&self.name).parent().is_some_and(|folder| folder.ends_with("tensors")) { &BUFFERIZE } else { &[] }
    }
}

fn runs_alike(project: &Project, case: &Case, file: &Path) -> Result {
    same(case.expected(), &upstream::run(case.first_passes(), file)?)
        .map_err(|difference| format!("upstream {difference}"))?;
    Ok(prints(project.loopwright().args(["run", "--check"]).arg(file), case.expected())?)
}

/// A test of an error message passes if upstream refuses the file too.
fn prints_alike(project: &Project, case: &Case, file: &Path) -> Result {
    const UNREGISTERED: &str = "--allow-unregistered-dialect";
    const GENERIC: &str = "--mlir-print-op-generic";
    let read =
        |file| output(upstream::tool("mlir-opt").args([UNREGISTERED, GENERIC, "--mlir-print-local-scope"]).arg(file));
    let (original, printed) = (read(file), file.with_extension("printed"));
    for form in [None, Some(GENERIC)] {
        let ours =
            output(project.loopwright().args(["opt", UNREGISTERED]).args(form).arg(file).arg("-o").arg(&printed));
        if original.is_err() && (ours.is_err() || case.text.contains(NOT_UPSTREAM)) {
            return Ok(());
        }
        ours?;
        let form = if form.is_some() { "generic" } else { "custom" };
        same(&original.clone()?, &read(&printed)?).map_err(|difference| format!("our {form} form {difference}"))?;
    }
    Ok(())
}

fn optimised_prints_alike(project: &Project, case: &Case, file: &Path) -> Result {
    let optimised = file.with_extension("optimised.mlir");
    output(project.loopwright().args(["build", "--emit", "mlir"]).args(OPTIMISE).arg(file).arg("-o").arg(&optimised))?;
    output(project.loopwright().arg("opt").arg(&optimised))?;
    prints_alike(project, case, &optimised)
}

fn passes_keep_results(project: &Project, case: &Case, file: &Path) -> Result {
    let transformed = file.with_extension("transformed.mlir");
    let own = case.text.lines().nth(1).and_then(|line| line.strip_prefix("// passes: "));
    for passes in own.as_ref().map_or(&PASSES[..], std::slice::from_ref) {
        output(project.loopwright().arg("opt").args(passes.split(' ')).arg(file).arg("-o").arg(&transformed))?;
        let actual =
            upstream::run(case.first_passes(), &transformed).map_err(|error| format!("after {passes}, {error}"))?;
        same(case.expected(), &actual).map_err(|difference| format!("after {passes}, the output {difference}"))?;
    }
    Ok(())
}

fn works_with_clang(project: &Project, case: &Case, file: &Path) -> Result {
    for way in [&["-O0"][..], &OPTIMISE] {
        prints(
            project.loopwright().env("LOOPWRIGHT_CC", upstream::CLANG).arg("run").args(way).arg(file),
            case.expected(),
        )?;
    }
    Ok(())
}

fn frees_mix_with_upstream(project: &Project, _: &Case, file: &Path) -> Result {
    // Upstream may drop a clone that is written to, or a realloc with the free of its source. So both go first.
    const PLACE: [&str; 4] =
        ["opt", "--convert-bufferization-to-memref", "--expand-realloc", "--ownership-based-buffer-deallocation"];
    const LATER_STAGES: [&str; 4] = [
        "--canonicalize",
        "--buffer-deallocation-simplification",
        "--bufferization-lower-deallocations",
        "--mlir-print-op-generic",
    ];
    let expected = output(project.loopwright().args(["run", "--check"]).arg(file))?;
    let [placed, lowered] = ["placed.mlir", "lowered.mlir"].map(|extension| file.with_extension(extension));
    output(project.loopwright().args(PLACE).arg(file).arg("-o").arg(&placed))?;
    output(upstream::tool("mlir-opt").args(LATER_STAGES).arg(&placed).arg("-o").arg(&lowered))?;
    prints(project.loopwright().args(["run", "--check", "--no-dealloc"]).arg(&lowered), &expected)?;
    Ok(same(&expected, &upstream::run(&[], &lowered)?).map_err(|difference| format!("upstream {difference}"))?)
}
