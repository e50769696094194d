//! Each kind of fault but races, with the places that it shows.

use loopwright_interp::FaultKind::{
    Assertion, ConstantWrite, DoubleFree, InvalidCast, InvalidFree, Leak, OutOfBounds, Poison, StackOverflow,
    UndefinedBehaviour, UnsetRead, UseAfterFree,
};

use crate::faults;

#[test]
fn double_free_through_an_alias() {
    faults(
        DoubleFree,
        "%a = memref.alloc() : memref<4xf32> // note
         %b = memref.cast %a : memref<4xf32> to memref<*xf32>
         memref.dealloc %a : memref<4xf32> // note
         memref.dealloc %b : memref<*xf32> // fault",
    );
}

#[test]
fn use_after_free_and_after_realloc() {
    for end in ["memref.dealloc %a : memref<4xf32>", "%b = memref.realloc %a : memref<4xf32> to memref<2xf32>"] {
        let text = format!(
            "%a = memref.alloc() : memref<4xf32> // note
             {end} // note
             memref.store %one, %a[%c0] : memref<4xf32> // fault"
        );
        faults(UseAfterFree, &text);
    }
}

#[test]
fn a_stack_buffer_ends_with_its_scope() {
    faults(
        UseAfterFree,
        "%a = memref.alloca_scope -> (memref<f32>) { // note
           %inner = memref.alloca() : memref<f32> // note
           memref.alloca_scope.return %inner : memref<f32>
         }
         memref.store %one, %a[] : memref<f32> // fault",
    );
    faults(
        UseAfterFree,
        "func.func @make() -> memref<f32> { // note
           %inner = memref.alloca() : memref<f32> // note
           return %inner : memref<f32>
         }
         // main
         %a = call @make() : () -> memref<f32>
         memref.store %one, %a[] : memref<f32> // fault",
    );
}

#[test]
fn only_the_heap_is_freed() {
    faults(InvalidFree, "%a = memref.alloca() : memref<f32> // note\nmemref.dealloc %a : memref<f32> // fault");
    faults(
        InvalidFree,
        "memref.global @g : memref<f32> = uninitialized // note
         // main
         %a = memref.get_global @g : memref<f32>
         memref.dealloc %a : memref<f32> // fault",
    );
}

#[test]
fn an_index_is_checked_against_its_own_dimension() {
    let message = faults(
        OutOfBounds,
        "%a = memref.alloc() : memref<4x4xf32> // note
         affine.store %one, %a[1, %c0 - 1] : memref<4x4xf32> // fault",
    );
    assert_eq!(message, "access out of bounds: index -1 in dimension 1, whose size is 4");
}

#[test]
fn a_view_cannot_reach_outside_its_buffer() {
    faults(
        OutOfBounds,
        "%a = memref.alloc() : memref<4xf32> // note
         %v = memref.subview %a[%c3] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1], offset: ?>> // note
         memref.store %one, %v[%c0] : memref<2xf32, strided<[1], offset: ?>>
         memref.store %one, %v[%c1] : memref<2xf32, strided<[1], offset: ?>> // fault",
    );
}

#[test]
fn every_lane_is_checked() {
    faults(
        OutOfBounds,
        "%a = memref.alloc() : memref<2x4xf32> // note
         %v = vector.broadcast %one : f32 to vector<4xf32>
         vector.store %v, %a[%c0, %c1] : memref<2x4xf32>, vector<4xf32> // fault",
    );
}

#[test]
fn a_copy_passes_on_what_is_unset() {
    faults(
        UnsetRead,
        "%a = memref.alloc() : memref<2xf32>
         %b = memref.alloc() : memref<2xf32> // note
         memref.store %one, %a[%c0] : memref<2xf32>
         memref.store %one, %b[%c1] : memref<2xf32>
         memref.copy %a, %b : memref<2xf32> to memref<2xf32>
         %x = memref.load %b[%c0] : memref<2xf32>
         %y = memref.load %b[%c1] : memref<2xf32> // fault",
    );
}

#[test]
fn one_unset_byte_is_enough() {
    faults(
        UnsetRead,
        "%a = memref.alloc() : memref<2xi8> // note
         %byte = arith.constant 1 : i8
         memref.store %byte, %a[%c0] : memref<2xi8>
         %v = memref.view %a[%c0][] : memref<2xi8> to memref<i16>
         %x = memref.load %v[] : memref<i16> // fault",
    );
}

#[test]
fn a_leak_is_what_no_global_holds() {
    let message = faults(
        Leak,
        "memref.global @g : memref<memref<f32>> = uninitialized
         // main
         %kept = memref.alloc() : memref<f32>
         %g = memref.get_global @g : memref<memref<f32>>
         memref.store %kept, %g[] : memref<memref<f32>>
         scf.for %i = %c0 to %c3 step %c1 {
           %lost = memref.alloc() : memref<2xf32> // fault
         }",
    );
    assert_eq!(message, "leak: this buffer of 8 bytes is never freed, nor are 2 more");
}

#[test]
fn a_constant_is_not_written() {
    faults(
        ConstantWrite,
        "memref.global constant @g : memref<2xf32> = dense<3.0> // note
         // main
         %g = memref.get_global @g : memref<2xf32>
         %x = memref.load %g[%c1] : memref<2xf32>
         memref.store %x, %g[%c0] : memref<2xf32> // fault",
    );
}

#[test]
fn a_failed_assertion_shows_its_message() {
    assert_eq!(faults(Assertion, "cf.assert %true, \"a\"\ncf.assert %false, \"b\" // fault"), "assertion failed: b");
}

#[test]
fn what_a_type_claims_must_be_true() {
    let any = "memref<?x?xf32, strided<[?, ?], offset: ?>>";
    for claim in [
        format!("memref.cast %v : {any} to memref<3x?xf32, strided<[?, ?], offset: ?>>"),
        format!("memref.cast %v : {any} to memref<?x?xf32>"),
        format!("memref.cast %v : {any} to memref<?x?xf32, strided<[4, 1], offset: 1>>"),
        format!("memref.collapse_shape %v [[0, 1]] : {any} into memref<?xf32, strided<[?], offset: ?>>"),
        format!(
            "memref.expand_shape %v [[0], [1, 2]] output_shape [%c2, %c2, %c2] : {any} into memref<?x?x?xf32, strided<[?, ?, ?], offset: ?>>"
        ),
    ] {
        let text = format!(
            "%a = memref.alloc() : memref<4x4xf32>
             %v = memref.subview %a[%c0, %c0] [%c2, %c2] [%c1, %c1] : memref<4x4xf32> to {any} // note
             %w = {claim} // fault"
        );
        faults(InvalidCast, &text);
    }
    faults(
        InvalidCast,
        "%a = memref.alloc(%c2) : memref<?xf32> // note
         %b = memref.alloc(%c3) : memref<?xf32> // note
         memref.copy %a, %b : memref<?xf32> to memref<?xf32> // fault",
    );
}

#[test]
fn undefined_behaviour() {
    for line in [
        "%q = arith.divsi %c1, %c0 : index",
        "%q = affine.apply affine_map<(i)[n] -> (i mod n)>(%c1)[%c0]",
        "%q:2 = affine.delinearize_index %c1 into (%c0) : index, index",
        "scf.for %i = %c0 to %c4 step %c0 {}",
        "scf.for %i = %c4 to %c0 step %minus {}",
        "%q = memref.alloc(%minus) : memref<?xf32>",
        "%q = memref.dim %a, %c1 : memref<4xf32>",
        "memref.copy %low, %high : memref<3xf32, strided<[1]>> to memref<3xf32, strided<[1], offset: 1>>",
    ] {
        let text = format!(
            "%minus = arith.subi %c0, %c1 : index
             %a = memref.alloc() : memref<4xf32>
             %low = memref.subview %a[0] [3] [1] : memref<4xf32> to memref<3xf32, strided<[1]>>
             %high = memref.subview %a[1] [3] [1] : memref<4xf32> to memref<3xf32, strided<[1], offset: 1>>
             {line} // fault"
        );
        faults(UndefinedBehaviour, &text);
    }
    faults(UndefinedBehaviour, "ub.unreachable // fault\n^never:");
}

#[test]
fn poison_shows_where_it_began() {
    for line in [
        "scf.if %bit {}",
        "vector.print %p : index",
        "memref.store %c0, %a[%p] : memref<1xindex>",
        "scf.for %i = %c0 to %p step %c1 {}",
    ] {
        let text = format!(
            "%far = arith.constant 64 : index
             %shifted = arith.shli %c1, %far : index // note
             %a = memref.alloca() : memref<1xindex>
             memref.store %shifted, %a[%c0] : memref<1xindex>
             %loaded = memref.load %a[%c0] : memref<1xindex>
             %p = arith.addi %loaded, %c1 : index
             %bit = arith.cmpi eq, %p, %c0 : index
             {line} // fault"
        );
        faults(Poison, &text);
    }
}

#[test]
fn endless_recursion_reaches_the_limit() {
    let text = "func.func @f() { // note\ncall @f() : () -> () // fault\nreturn\n}\n// main\ncall @f() : () -> ()";
    assert_eq!(faults(StackOverflow, text), "stack overflow: 100000 calls are under way");
}

#[test]
fn affine_expressions_do_not_wrap() {
    faults(
        UndefinedBehaviour,
        "%a = affine.apply affine_map<(d0) -> ((d0 * 6364136223846793005) mod 11)>(%c7) // fault",
    );
    faults(
        UndefinedBehaviour,
        "%m = memref.alloca() : memref<16xf32>
         %v = affine.vector_load %m[(%c7 * 6364136223846793005) mod 11] : memref<16xf32>, vector<2xf32> // fault",
    );
    faults(
        Poison,
        "%a = affine.apply affine_map<(d0) -> (d0 * 6364136223846793005)>(%c7) // note
         %b = affine.apply affine_map<(d0) -> (d0 mod 5)>(%a)
         vector.print %b : index // fault",
    );
}
