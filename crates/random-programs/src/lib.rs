//! Seeded random loop programs, as MLIR text together with the output that they must print.
//!
//! A program is made in four steps:
//!
//! 1. `invent` draws loops and accesses with no regard for safety.
//! 2. `layout` sizes each array to hold every access, and places the arrays in buffers that may overlap.
//! 3. `evaluate` runs the result. It drops a kernel whose numbers get out of hand, and finds which loops would race.
//! 4. `print` writes `@kernel`, and a `@main` that fills the buffers, calls it and prints checksums.
//!
//! Nothing here uses the compiler's crates, so the expected output is independent of them. [`compare`] holds the
//! `loopwright` program to that output.
//!
//! [`c`] makes random C, [`arc`] programs with blocks, and [`buffers`] programs for the placement of frees, each with a
//! generator of its own. [`templates`] makes inputs of any size.

pub mod arc;
pub mod buffers;
pub mod c;
pub mod compare;
mod evaluate;
mod index;
mod invent;
mod kernel;
mod layout;
mod number;
pub mod passes;
mod print;
mod random;
pub mod templates;
pub mod tensors;

use std::fmt::Display;

pub use random::Random;

/// A program that stays in bounds, reads no unset memory, has no race and computes no NaN.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// An MLIR module with a `@main` that takes and returns nothing.
    pub text: String,
    /// What `@main` prints: the bits of each result of `@kernel`, then a checksum of each buffer.
    pub output: String,
}

/// The program that `seed` names, on every machine.
pub fn generate(seed: u64) -> Program {
    draw(seed, false)
}

/// Like [`generate`], but with more of what the single affine passes look for.
pub fn generate_for_passes(seed: u64) -> Program {
    draw(seed, true)
}

fn draw(seed: u64, for_passes: bool) -> Program {
    let mut random = Random::new(seed);
    loop {
        let mut kernel = invent::kernel(&mut random, for_passes);
        let Some(layout) = layout::lay_out(&mut kernel, &mut random) else { continue };
        let Some(run) = evaluate::run(&kernel, &layout) else { continue };
        let text = format!("// Random program {seed}.\n{}", print::module(&kernel, &layout, &run.racing, random));
        return Program { text, output: run.output };
    }
}

/// With commas between.
fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::generate;

    #[test]
    fn a_seed_names_one_program() {
        assert_eq!(generate(7), generate(7));
        assert_ne!(generate(7).output, generate(8).output);
    }

    #[test]
    fn a_small_sample_has_every_construct() {
        let text: String = (0..400).map(|seed| generate(seed).text).collect();
        let constructs = "affine.for affine.if affine.apply affine.min affine.max affine.parallel scf.for scf.if \
            scf.parallel iter_args step mod floordiv ceildiv arith.select arith.remsi arith.remui memref.alloca \
            memref.subview memref.transpose memref.cast memref.dim strided< xf32> xf64> xi8> xi32> xi64>";
        for construct in constructs.split_whitespace() {
            assert!(text.contains(construct), "no program has {construct}");
        }
    }
}
