//! The shape of what the lowerings make, and what they refuse. The command line's tests run their output.

use loopwright_transforms::{convert_scf_to_cf, lower_affine};

use crate::{Pass, check, parse};

fn function(body: &str) -> String {
    format!("func.func @f(%m: memref<?xf32>, %n: index, %c: i1, %x: f32) {{ {body}  return }}")
}

fn refusal(pass: impl Pass, body: &str) -> String {
    let mut module = parse(&function(body));
    let root = module.root();
    let error = pass(&mut module, root).unwrap_err();
    assert!(error.position.is_some() && error.help.is_some());
    error.message
}

#[test]
fn affine_control_becomes_scf() {
    let input = "affine.for %i = 1 to min affine_map<()[s0] -> (s0, 9)>()[%n] step 2 {
                   affine.if affine_set<(d0) : (d0 == 0)>(%i) { affine.store %x, %m[%i mod 4] : memref<?xf32> }
                 }";
    let expected = "%one = arith.constant 1 : index  %nine = arith.constant 9 : index
                    %upper = arith.minsi %n, %nine : index  %two = arith.constant 2 : index
                    scf.for %i = %one to %upper step %two {
                      %zero = arith.constant 0 : index  %holds = arith.cmpi eq, %i, %zero : index
                      scf.if %holds {
                        %mask = arith.constant 3 : index  %j = arith.andi %i, %mask : index
                        memref.store %x, %m[%j] : memref<?xf32>
                      }
                    }";
    check(lower_affine, &function(input), &function(expected));
}

#[test]
fn affine_accesses_keep_their_details() {
    let accesses = |scalar: &str, load: &str, store: &str| {
        function(&format!(
            "%v = {load} %m[%n] : memref<?xf32>, vector<4xf32>
             {store} %v, %m[%n] : memref<?xf32>, vector<4xf32>
             {scalar}.prefetch %m[%n], write, locality<2>, data : memref<?xf32>
             {scalar}.dma_wait %m[%n], %n : memref<?xf32>"
        ))
    };
    let input = accesses("affine", "affine.vector_load", "affine.vector_store");
    check(lower_affine, &input, &accesses("memref", "vector.load", "vector.store"));
}

#[test]
fn a_loop_becomes_a_test_and_a_body() {
    let input = "%one = arith.constant 1 : index
                 scf.for %i = %one to %n step %one { scf.if %c { memref.store %x, %m[%i] : memref<?xf32> } }";
    let expected = "%one = arith.constant 1 : index  cf.br ^test(%one : index)
                    ^test(%i: index): %go = arith.cmpi slt, %i, %n : index  cf.cond_br %go, ^body, ^rest
                    ^body: cf.cond_br %c, ^then, ^latch
                    ^then: memref.store %x, %m[%i] : memref<?xf32>  cf.br ^latch
                    ^latch: %next = arith.addi %i, %one : index  cf.br ^test(%next : index)
                    ^rest:";
    check(convert_scf_to_cf, &function(input), &function(expected));
}

#[test]
fn what_cannot_be_lowered_is_named() {
    assert_eq!(
        refusal(convert_scf_to_cf, "affine.for %i = 0 to 4 { scf.if %c {} }"),
        "cannot turn `scf.if` into branches inside `affine.for`, which holds only one block"
    );
    let shared = r#"%t = "any.tensor"() : () -> tensor<4xf32>
                    %r = scf.forall (%i) in (4) shared_outs(%o = %t) -> tensor<4xf32> {}"#;
    assert_eq!(refusal(convert_scf_to_cf, shared), "cannot turn an `scf.forall` that writes tensors into branches");
    let wide = r#"%w = arith.constant 1 : i256
                  %r = affine.parallel (%i) = (0) to (4) reduce ("addi") -> i256 { affine.yield %w : i256 }"#;
    assert_eq!(refusal(lower_affine, wide), "cannot lower a reduction of i256");
}
