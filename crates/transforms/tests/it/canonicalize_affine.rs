//! Patterns for affine maps, loops and conditions.

use crate::{canonical, check};

fn function(body: &str) -> String {
    format!(
        "func.func private @g(index)
         func.func @f(%m: memref<?xindex>, %n: index, %k: index) {{ {body}  return }}"
    )
    .replace("use(", "func.call @g(")
    .replace(");", ") : (index) -> ()")
}

#[track_caller]
fn becomes(input: &str, expected: &str) {
    check(canonical, &function(input), &function(expected));
}

#[track_caller]
fn stays(input: &str) {
    becomes(input, input);
}

#[test]
fn applies_and_constants_go_into_subscripts() {
    becomes(
        "%c = arith.constant 3 : index
         affine.for %i = 0 to %n {
           %a = affine.apply affine_map<(d0, d1) -> (d0 * 2 + d1)>(%i, %c)
           %b = affine.apply affine_map<(d0, d1, d2) -> (d0 - d1 + d2)>(%a, %i, %k)
           affine.store %n, %m[%b + %i] : memref<?xindex>
           affine.prefetch %m[%a], read, locality<1>, data : memref<?xindex>
           affine.dma_start %m[%a], %m[%k], %m[%c], %n : memref<?xindex>, memref<?xindex>, memref<?xindex>
           affine.dma_wait %m[%c], %n : memref<?xindex>
         }",
        "affine.for %i = 0 to %n {
           affine.store %n, %m[%i * 2 + symbol(%k) + 3] : memref<?xindex>
           affine.prefetch %m[%i * 2 + 3], read, locality<1>, data : memref<?xindex>
           affine.dma_start %m[%i * 2 + 3], %m[symbol(%k)], %m[3], %n : memref<?xindex>, memref<?xindex>, memref<?xindex>
           affine.dma_wait %m[3], %n : memref<?xindex>
         }",
    );
}

#[test]
fn the_range_of_a_loop_decides_divisions() {
    becomes(
        "affine.for %i = 0 to %n step 8 { affine.for %j = 0 to 8 {
           affine.store %n, %m[(%i + %j) mod 8] : memref<?xindex>
           affine.store %n, %m[(%i + %j) floordiv 8] : memref<?xindex>
         } }",
        "affine.for %i = 0 to %n step 8 { affine.for %j = 0 to 8 {
           affine.store %n, %m[%j] : memref<?xindex>
           affine.store %n, %m[%i floordiv 8] : memref<?xindex>
         } }",
    );
    stays("affine.for %j = -1 to 8 { affine.store %n, %m[%j mod 8] : memref<?xindex> }");
    stays("affine.for %j = 0 to 9 { affine.store %n, %m[%j floordiv 8] : memref<?xindex> }");
}

#[test]
fn a_symbol_that_turns_out_to_vary_stops_being_one() {
    let around = |map: &str| {
        format!(
            "affine.for %i = 0 to %n {{
               %same = scf.execute_region -> index {{ scf.yield %i : index }}
               %a = affine.apply affine_map<()[s0] -> ({map})>()[%same]  use(%a);
             }}"
        )
    };
    becomes(
        &around("s0 + 1"),
        "affine.for %i = 0 to %n { %a = affine.apply affine_map<(d0) -> (d0 + 1)>(%i)  use(%a); }",
    );
    becomes(&around("s0 * s0"), "affine.for %i = 0 to %n { %a = arith.muli %i, %i : index  use(%a); }");
}

#[test]
fn minima_merge_and_lose_what_cannot_win() {
    becomes(
        "%a = affine.min affine_map<(d0) -> (d0, 9, 4)>(%n)
         %b = affine.min affine_map<(d0, d1, d2) -> (d0, d1, d2)>(%a, %k, %n)  use(%b);",
        "%b = affine.min affine_map<()[s0, s1] -> (s0, s1, 4)>()[%k, %n]  use(%b);",
    );
    becomes(
        "affine.for %i = 0 to 4 { %a = affine.max affine_map<(d0) -> (d0 + 1, 0)>(%i)  use(%a); }",
        "affine.for %i = 0 to 4 { %a = affine.apply affine_map<(d0) -> (d0 + 1)>(%i)  use(%a); }",
    );
    stays(
        "%a = affine.max affine_map<()[s0] -> (s0, 4)>()[%n]
         %b = affine.min affine_map<()[s0] -> (s0, 9)>()[%a]  use(%b);",
    );
}

#[test]
fn bounds_are_simplified() {
    becomes(
        "%c = arith.constant 5 : index
         affine.for %i = max affine_map<(d0) -> (d0, 2)>(%c) to min affine_map<(d0, d1) -> (d0, d1)>(%n, %n) { use(%i); }
         affine.parallel (%i) = (%c) to (%n + %c) { use(%i); }",
        "affine.for %i = 5 to %n { use(%i); }  affine.parallel (%i) = (5) to (symbol(%n) + 5) { use(%i); }",
    );
}

#[test]
fn short_and_empty_loops_go() {
    let sum = |range: &str| {
        format!(
            "%r = affine.for %i = {range} iter_args(%x = %n) -> index {{
               %y = arith.addi %x, %i : index  affine.yield %y : index
             }}
             use(%r);"
        )
    };
    becomes(&sum("3 to -3"), "use(%n);");
    becomes(&sum("%k to %k"), "use(%n);");
    becomes(&sum("3 to 7 step 4"), "%c = arith.constant 3 : index  %r = arith.addi %n, %c : index  use(%r);");
    stays(&sum("3 to 8 step 4"));
    stays(&sum("-9223372036854775807 to 9223372036854775807 step 4"));

    let last = |upper: &str| {
        format!("%r = affine.for %i = 0 to {upper} iter_args(%x = %n) -> index {{ affine.yield %k : index }}  use(%r);")
    };
    becomes(&last("9"), "use(%k);");
    stays(&last("%n"));
}

#[test]
fn conditions_are_decided_or_shortened() {
    let guarded = |constraints: &str| {
        format!(
            "affine.for %i = 0 to 8 {{ affine.if affine_set<(d0) : ({constraints})>(%i) {{ use(%i); }} else {{ use(%n); }} }}"
        )
    };
    becomes(&guarded("d0 >= 0, 7 - d0 >= 0"), "affine.for %i = 0 to 8 { use(%i); }");
    becomes(&guarded("d0 >= 1, d0 == 8"), "affine.for %i = 0 to 8 { use(%n); }");
    becomes(&guarded("d0 >= 0, d0 == 7, d0 - 7 == 0"), &guarded("d0 == 7"));
    stays(&guarded("d0 >= 7, d0 == 0"));
}

#[test]
fn digits_are_simplified() {
    becomes(
        "%c = arith.constant 4 : index
         %d:3 = affine.delinearize_index %n into (1, %c) : index, index, index
         %l = affine.linearize_index [%d#1, %d#2, %k] by (%c, %n) : index  use(%l);",
        "%d:2 = affine.delinearize_index %n into (4) : index, index
         %l = affine.linearize_index [%d#1, %k] by (4, %n) : index  use(%l);",
    );
    becomes(
        "%d:2 = affine.delinearize_index %n into (%k) : index, index
         %l = affine.linearize_index [%d#0, %d#1] by (%k) : index  use(%l);",
        "use(%n);",
    );
    let there_and_back = |promise: &str| {
        format!(
            "%l = affine.linearize_index {promise} [%n, %k] by (4) : index
             %d:2 = affine.delinearize_index %l into (4) : index, index  use(%d#1);"
        )
    };
    becomes(&there_and_back("disjoint"), "use(%k);");
    stays(&there_and_back(""));
}

#[test]
fn negative_constants_fold_by_rounding_down() {
    becomes(
        "%c = arith.constant -7 : index
         %d:2 = affine.delinearize_index %c into (3) : index, index
         %l = affine.linearize_index [%d#0, %d#1] by (100) : index
         %a = affine.apply affine_map<(d0) -> (d0 ceildiv 4 + (d0 mod 4) * 1000)>(%l)  use(%a);",
        "%c = arith.constant 1926 : index  use(%c);",
    );
}

#[test]
fn composing_does_not_blow_up() {
    let step = |n: usize| format!("%v{} = affine.apply affine_map<(d0) -> (d0 floordiv 3 + d0 mod 7)>(%v{n})\n", n + 1);
    let chain: String = (0..300).map(step).collect();
    let input = format!("affine.for %v0 = 0 to %n {{ {chain} affine.store %n, %m[%v300] : memref<?xindex> }}");
    assert!(crate::text(&crate::run(canonical, &function(&input))).len() < 4 * input.len());
}
