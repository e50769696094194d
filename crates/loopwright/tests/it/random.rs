//! A quick sample of what `cargo xtask random` and `cargo xtask buffers` run.

use std::ops::Range;

use random_programs::{buffers, c, compare, generate, tensors};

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

fn check_c(seeds: Range<u64>, flags: &str) {
    let folder = Folder::with(&[("random.c", &c::program(seeds.clone()))]);
    let comparison = c::compare::with_host(loopwright(), &folder.path("random.c"), flags);
    let optimised = comparison.and_then(c::compare::Comparison::agreed).unwrap_or_else(|failure| {
        panic!("{failure}\n`cargo xtask random-c --show --seeds {seeds:?}` prints the program, which got {flags}")
    });
    assert!(3 * optimised.optimised.len() >= seeds.count(), "too few were optimised to test anything");
}

#[test]
fn random_c_nests_agree_with_gcc() {
    check_c(0..8, c::compare::FLAGS[0]);
}

#[test]
fn random_c_nests_are_clean_under_sanitizers() {
    check_c(26..29, &format!("{} {}", c::compare::FLAGS[1], c::compare::SANITIZERS));
}

#[test]
fn random_buffer_programs_keep_their_output_and_leak_nothing() {
    for seed in 0..24 {
        let folder = Folder::with(&[("random.mlir", &buffers::generate(seed))]);
        if let Err(failure) = buffers::keeps_output(loopwright, &folder.path("random.mlir")) {
            panic!("{failure}\n`cargo xtask buffers --show {seed}` prints the program");
        }
    }
}

#[test]
fn random_tensor_programs_keep_their_output_and_leak_nothing() {
    for seed in 0..24 {
        let folder = Folder::with(&[("random.mlir", &tensors::generate(seed))]);
        if let Err(failure) = tensors::keeps_output(loopwright, &folder.path("random.mlir")) {
            panic!("{failure}\n`cargo xtask tensors --show {seed}` prints the program");
        }
    }
}
