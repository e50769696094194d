//! Inputs that are long enough to overflow the stack of a recursive pass, and to stall a quadratic one.

use loopwright_ir::{Module, Op};
use loopwright_transforms::{InlineOptions, cse, inline, symbol_dce};

use crate::{canonical, check};

const LENGTH: usize = 3_000;

fn repeat(line: impl Fn(usize, usize) -> String) -> String {
    (0..LENGTH).map(|n| line(n, n + 1) + "\n").collect()
}

#[test]
fn a_chain_of_blocks_becomes_one() {
    let blocks = repeat(|n, next| {
        format!("^b{n}(%x{n}: i32): %y{n} = arith.addi %x{n}, %one : i32  cf.br ^b{next}(%y{n} : i32)")
    });
    let input = format!(
        "func.func @f(%x: i32) -> i32 {{
            %one = arith.constant 1 : i32  cf.br ^b0(%x : i32)
            {blocks} ^b{LENGTH}(%r: i32): return %r : i32
        }}"
    );
    let expected = format!(
        "func.func @f(%x: i32) -> i32 {{ %c = arith.constant {LENGTH} : i32  %r = arith.addi %x, %c : i32  return %r : i32 }}"
    );
    check(canonical, &input, &expected);
    check(cse, &input, &input);
}

#[test]
fn a_chain_of_calls_is_inlined_and_erased() {
    let chain = repeat(|n, next| format!("func.func private @f{n}() {{ call @f{next}() : () -> ()  return }}"));
    let chain = format!("{chain} func.func private @f{LENGTH}() {{ return }}");
    check(symbol_dce, &chain, "module {}");
    check(
        |module: &mut Module, root: Op| inline(module, root, &InlineOptions::default()),
        &format!("{chain} func.func @main() {{ call @f0() : () -> ()  return }}"),
        "func.func @main() { return }",
    );
}
