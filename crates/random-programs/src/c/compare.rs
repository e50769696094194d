//! Builds a program of random nests with `loopwright cc`, and compares what it prints with the C compiler's at -O0.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use crate::compare::{capture, output, streams};

/// The flags that files take turns with.
pub const FLAGS: [&str; 4] = [
    "-O2 -march=native --lw-always --lw-tile=4",
    "-O2 --lw-always --lw-tile=3",
    "-O3 -march=native --lw-always",
    "-O2 -march=native -fPIC -fwrapv --lw-always --lw-tile=8",
];

/// To be added to any of them.
pub const SANITIZERS: &str = "-g -fsanitize=address,undefined -fno-sanitize-recover=all";

#[derive(Default)]
pub struct Comparison {
    /// The seeds whose line differs, and the first whose line is missing.
    wrong: Vec<u64>,
    /// What the program said if it crashed.
    crash: Option<String>,
    /// For each seed of which a nest was optimised, the kinds of thing that were done.
    pub optimised: BTreeMap<u64, BTreeSet<String>>,
    /// The remarks that tell of a fault in Loopwright, which cost only an optimisation.
    bugs: Vec<String>,
}

impl Comparison {
    /// Itself, if nothing is amiss.
    pub fn agreed(self) -> Result<Self, String> {
        let wrong = (!self.wrong.is_empty()).then(|| format!("these seeds print something else: {:?}", self.wrong));
        let problems: Vec<_> = wrong.iter().chain(&self.crash).chain(&self.bugs).cloned().collect();
        if problems.is_empty() { Ok(self) } else { Err(problems.join("\n")) }
    }
}

/// What clang makes IR with, and then what `loopwright build` is given. Files take turns with them.
pub const LLVM_FLAGS: [(&str, &str); 4] = [
    ("-O1 -march=native", "--always --tile 4"),
    ("-O2 -fno-vectorize -fno-slp-vectorize -fno-unroll-loops -g", "--always --tile 3"),
    ("-O0 -march=native", "--always"),
    ("-O3 -march=native -fwrapv -fno-vectorize -fno-discard-value-names", "--always --tile 8"),
];

const COMMON: [&str; 4] = ["-w", "-ffp-contract=off", "-lm", "-o"];

/// The programs are left beside `file`.
pub fn with_host(mut loopwright: Command, file: &Path, flags: &str) -> Result<Comparison, String> {
    loopwright.args(["cc", "--lw-remarks"]).args(flags.split(' ')).arg(file).args(COMMON);
    compare(loopwright, file)
}

/// The same by way of clang's LLVM IR.
pub fn through_llvm(
    mut loopwright: Command,
    clang: &str,
    file: &Path,
    flags: (&str, &str),
) -> Result<Comparison, String> {
    let ir = file.with_extension("ll");
    output(Command::new(clang).args(["-S", "-emit-llvm"]).args(flags.0.split(' ')).arg(file).args(COMMON).arg(&ir))?;
    loopwright.env("LOOPWRIGHT_CC", clang).args(["build", "--remarks"]).args(flags.1.split(' ')).arg(ir).arg("-o");
    compare(loopwright, file)
}

/// `build` lacks only the name of its output.
fn compare(mut build: Command, file: &Path) -> Result<Comparison, String> {
    let [plain, ours] = ["plain", "ours"].map(|extension| file.with_extension(extension));
    output(Command::new("gcc").arg("-O0").arg(file).args(COMMON).arg(&plain))?;
    let expected = output(&mut Command::new(plain))?;
    let (_, remarks) = streams(build.arg(&ours))?;

    let mut comparison = Comparison::default();
    for remark in remarks.lines() {
        // As in "nest in nest_17 optimised: tiled, threaded".
        if let Some((function, kinds)) = remark.split_once(" optimised: ")
            && let Some(Ok(seed)) = function.rsplit_once("nest_").map(|(_, seed)| seed.parse())
        {
            comparison.optimised.entry(seed).or_default().extend(kinds.split(", ").map(String::from));
        }
        comparison.bugs.extend(remark.contains("Loopwright failed").then(|| remark.into()));
    }

    // Threads that spin would starve the other programs of a test run.
    let (status, printed, said) = capture(Command::new(ours).env("OMP_WAIT_POLICY", "passive"))
        .map_err(|error| format!("the program could not run: {error}"))?;
    if !status.is_some_and(|status| status.success()) || !said.is_empty() {
        comparison.crash = Some(format!("{status:?}\n{said}"));
    }
    let actual = printed.lines().chain([""]);
    let wrong = expected.lines().zip(actual).filter(|(expected, actual)| expected != actual);
    comparison.wrong = wrong.filter_map(|(line, _)| line.split_once(' ')?.0.parse().ok()).collect();
    Ok(comparison)
}
