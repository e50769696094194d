//! Seeded random C nests without undefined behaviour. What they must print is what the C compiler makes of them at -O0.
//!
//! 1. `invent` draws a function's loops and accesses, and `values` its expressions, whose size it keeps in bounds.
//! 2. `footprint` follows the loops for some sizes. It refuses those for which a counter or a subscript would wrap,
//!    and finds the elements that each array must have.
//! 3. `calls` writes calls with exactly that memory, in which arrays may overlap.

mod calls;
pub mod compare;
mod footprint;
mod invent;
mod nest;
mod print;
mod values;

use std::ops::Range;

use crate::random::Random;

/// One program with a function `nest_SEED` for each seed. It prints a line for each: the seed, and a checksum of all
/// memory and of the variables that are read after the loops.
pub fn program(seeds: Range<u64>) -> String {
    let cases: String = seeds.clone().map(case).collect();
    let lines: String = seeds.map(|seed| format!("  check({seed}, call_{seed});\n")).collect();
    format!("{}{cases}\nint main(void) {{\n{lines}  return 0;\n}}\n", include_str!("support.h"))
}

fn case(seed: u64) -> String {
    let mut random = Random::new(seed);
    loop {
        let nest = invent::nest(&mut random);
        if let Some(calls) = calls::choose(&nest, &mut random) {
            return print::function(&nest, &calls, seed) + &calls::print(&nest, &calls, seed, &mut random);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_small_sample_has_every_style() {
        let text = super::program(0..100);
        let styles = "for (size_t|for (unsigned|while (| <= | != |--)|-- > | += 2|restrict|volatile|s->n|s->a|].y|*row| ? |\
            } else {|table[|sqrt|blend(|at(|[][a_1]|note_integer(i)|note_real(|(-";
        for style in styles.split('|') {
            assert!(text.contains(style), "no nest has {style}");
        }
        assert_eq!(text, super::program(0..100));
    }
}
