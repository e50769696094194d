//! A quick sample of what `cargo xtask random` runs.

use std::ops::Range;

use random_programs::{compare, generate};

use crate::harness::{Folder, loopwright};

fn check(seeds: Range<u64>) {
    for seed in seeds {
        let program = generate(seed);
        let folder = Folder::with(&[("random.mlir", &program.text)]);
        if let Err(failure) = compare::all_ways(loopwright, &folder.path("random.mlir"), &program.output) {
            panic!("{failure}\n`cargo xtask random --show {seed}` prints the program");
        }
    }
}

// Two tests, so that they run side by side.
#[test]
fn the_first_random_programs_agree() {
    check(0..12);
}

#[test]
fn the_next_random_programs_agree() {
    check(12..24);
}
