//! Arguments, results, and what cannot be run.

use loopwright_interp::{Datum, Error, FaultKind, Options};
use loopwright_ir::Type;

use crate::{refusal, run};

fn array(shape: &[i64], elements: &[i32]) -> Datum {
    Datum::Array {
        element: Type::i32(),
        shape: shape.to_vec(),
        bytes: elements.iter().flat_map(|x| x.to_le_bytes()).collect(),
    }
}

fn scalar(value: i32) -> Datum {
    Datum::Scalar { ty: Type::i32(), bytes: value.to_le_bytes().to_vec() }
}

const EXCHANGE: &str = "func.func @main(%a: memref<2x?xi32>, %x: i32) -> (i32, memref<2xi32>) {
    %old = affine.load %a[1, 0] : memref<2x?xi32>
    affine.store %x, %a[1, 0] : memref<2x?xi32>
    %new = memref.alloc() : memref<2xi32>
    affine.store %old, %new[1] : memref<2xi32>
    return %old, %new : i32, memref<2xi32>
}";

#[test]
fn arguments_are_read_back_and_a_returned_buffer_is_no_leak() {
    let mut arguments = [array(&[2, 2], &[1, 2, 3, 4]), scalar(-9)];
    let results = run(EXCHANGE, &mut arguments, &Options { check_leaks: true, ..Options::default() }).0.unwrap();
    assert_eq!(results, [scalar(3), array(&[2], &[0, 3])]);
    assert_eq!(arguments[0], array(&[2, 2], &[1, 2, -9, 4]));
}

#[test]
fn arguments_that_do_not_fit_are_refused() {
    for first in [array(&[1, 2], &[1, 2]), array(&[2], &[1, 2]), array(&[2, 2], &[1]), scalar(1)] {
        let result = run(EXCHANGE, &mut [first, scalar(0)], &Options::default()).0;
        assert!(matches!(result, Err(Error::Unsupported(error)) if error.message.contains("does not fit")));
    }
    assert!(matches!(run(EXCHANGE, &mut [], &Options::default()).0, Err(Error::Unsupported(_))));
}

#[test]
fn an_argument_is_only_borrowed() {
    let text = "func.func @main(%a: memref<1xi32>) { memref.dealloc %a : memref<1xi32>\nreturn }";
    let result = run(text, &mut [array(&[1], &[0])], &Options::default()).0;
    assert!(matches!(result, Err(Error::Fault(fault)) if fault.kind == FaultKind::InvalidFree));
}

#[test]
fn what_cannot_be_run_says_why() {
    for (text, reason) in [
        ("%a = memref.alloc() : memref<1000000x1000000xf64>", "cannot allocate 8000000000000 bytes"),
        ("%a = memref.alloc() : memref<4000000000x4000000000xf64>", "its size overflows"),
        ("%v = vector.step : vector<[4]xindex>", "needs a fixed size"),
        ("%v = arith.constant dense<0> : vector<1000000000xi8>", "needs a fixed size"),
        ("%x = arith.constant 1.0 : f80", "constant of type `f80`"),
        ("func.func private @mystery()\n// main\ncall @mystery() : () -> ()", "does not know it"),
        ("func.func private @printF32()\n// main\ncall @printF32() : () -> ()", "has another type"),
        ("cf.br ^spin\n^spin: cf.br ^spin\n^never:", "not ended after 1000 steps"),
    ] {
        let message = refusal(text, &Options { max_steps: Some(1000), ..Options::default() });
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
fn ended_buffers_give_their_memory_back() {
    let text = crate::program(
        "affine.for %i = 0 to 100 {
           %heap = memref.alloc() : memref<1000xi8>
           %stack = memref.alloca() : memref<1000xi8>
           memref.dealloc %heap : memref<1000xi8>
         }",
    );
    assert_eq!(run(&text, &mut [], &Options { max_memory: 3000, ..Options::default() }).0.unwrap(), []);
}
