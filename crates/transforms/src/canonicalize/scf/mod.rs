//! Patterns for the `scf` dialect.

mod branches;
mod loops;
mod parallel;

use loopwright_ir::Pattern;

pub(super) fn patterns() -> Vec<Pattern> {
    [branches::patterns(), loops::patterns(), parallel::patterns()].into_iter().flatten().collect()
}
