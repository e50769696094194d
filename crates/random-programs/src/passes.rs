//! The single passes that random programs go through, and the check that a program still prints the same.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::compare::{output, prints};
use crate::random::Random;

/// Each pass as it stands in a pipeline, with options under which small programs reach its code.
pub const PASSES: &[&str] = &[
    "affine-data-copy-generate",
    "affine-data-copy-generate{fast-mem-space=0 fast-mem-capacity=1}",
    "affine-data-copy-generate{generate-dma fast-mem-capacity=1},affine-pipeline-data-transfer",
    "affine-expand-index-ops",
    "affine-expand-index-ops-as-affine",
    "affine-loop-coalescing",
    "affine-loop-fusion",
    "affine-loop-fusion{maximal}",
    "affine-loop-fusion{mode=sibling maximal}",
    "affine-loop-interchange",
    "affine-loop-interchange{permutation=1,0}",
    "affine-loop-invariant-code-motion",
    "affine-loop-normalize{promote-single-iter}",
    "affine-loop-tile{tile-size=3}",
    "affine-loop-tile{tile-sizes=4,2,5 separate}",
    "affine-loop-unroll{unroll-factor=3}",
    "affine-loop-unroll{unroll-factor=-1}",
    "affine-loop-unroll-jam{unroll-jam-factor=3}",
    "affine-loop-unswitch",
    "affine-optimize{always tile=4}",
    "affine-parallelize",
    "affine-parallelize{parallel-reductions}",
    "affine-raise-from-memref",
    "affine-scalrep",
    "affine-simplify-structures",
    "affine-super-vectorize{virtual-vector-size=4}",
    "affine-super-vectorize{virtual-vector-size=4 vectorize-reductions}",
    "normalize-memrefs",
];

/// Two to five passes, with commas between. Some are general ones, which leave other forms for the next.
pub fn sequence(seed: u64) -> String {
    let mut random = Random::new(!seed);
    let choices = [PASSES, &["canonicalize", "cse", "inline"]].concat();
    (0..random.within(2..=5)).map(|_| random.pick(&choices)).collect::<Vec<_>>().join(",")
}

/// What `opt` makes of `file`, with each map written where it is used.
pub fn transform(mut opt: Command, pipeline: &str, file: &Path) -> Result<String, String> {
    output(opt.arg("--mlir-print-local-scope").arg(format!("--pass-pipeline=builtin.module({pipeline})")).arg(file))
}

/// Checks that `text` prints `expected` under the interpreter, which also finds races. It is saved as `file`.
pub fn interprets_as(mut loopwright: Command, text: &str, file: &Path, expected: &str) -> Result<(), String> {
    fs::write(file, text).map_err(|error| format!("{}: {error}", file.display()))?;
    prints(loopwright.args(["run", "--check"]).arg(file), expected)
}
