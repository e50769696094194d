//! Runs a check on many cases, and turns the number that fail into the result of a task.

use std::fmt::Debug;

use rayon::prelude::*;

use crate::Result;

/// Checks each case, says how many pass, and returns how many fail.
pub fn count<C: Sync + Debug>(claim: &str, cases: &[C], check: impl Fn(&C) -> Result + Sync) -> usize {
    let failed =
        cases.par_iter().filter_map(|case| check(case).err().map(|error| eprintln!("{case:?}: {error}\n"))).count();
    println!("{claim}: {} of {}", cases.len() - failed, cases.len());
    failed
}

pub fn verdict(failed: usize) -> Result {
    if failed == 0 { Ok(()) } else { Err(format!("{failed} reference checks failed").into()) }
}
