//! Patterns for memrefs.

use crate::{canonical, check, check_unchanged};

#[test]
fn constant_sizes_reach_the_accesses() {
    check(
        canonical,
        "func.func @f(%n: index) -> f32 {
            %four = arith.constant 4 : index
            %m = memref.alloc(%four, %n) {alignment = 64} : memref<?x?xf32>
            %x = memref.load %m[%n, %n] : memref<?x?xf32>
            memref.dealloc %m : memref<?x?xf32>
            return %x : f32
        }",
        "func.func @f(%n: index) -> f32 {
            %m = memref.alloc(%n) {alignment = 64} : memref<4x?xf32>
            %x = memref.load %m[%n, %n] : memref<4x?xf32>
            memref.dealloc %m : memref<4x?xf32>
            return %x : f32
        }",
    );
}

#[test]
fn constants_that_no_type_can_hold_stay_operands() {
    check_unchanged(
        canonical,
        "func.func @f(%m: memref<4xf32>) -> (memref<?xf32>, memref<2xf32, strided<[1], offset: ?>>) {
            %negative = arith.constant -1 : index
            %outside = arith.constant 9 : index
            %a = memref.alloc(%negative) : memref<?xf32>
            %b = memref.subview %m[%outside] [2] [1] : memref<4xf32> to memref<2xf32, strided<[1], offset: ?>>
            return %a, %b : memref<?xf32>, memref<2xf32, strided<[1], offset: ?>>
        }",
    );
}

#[test]
fn a_subview_takes_constants_and_keeps_its_rank() {
    check(
        canonical,
        "func.func @f(%m: memref<8x8xf32>, %i: index) -> f32 {
            %two = arith.constant 2 : index
            %c = memref.cast %m : memref<8x8xf32> to memref<?x?xf32>
            %s = memref.subview %c[%two, 0] [1, %two] [1, 1] : memref<?x?xf32> to memref<?xf32, strided<[1], offset: ?>>
            %x = memref.load %s[%i] : memref<?xf32, strided<[1], offset: ?>>
            return %x : f32
        }",
        "func.func @f(%m: memref<8x8xf32>, %i: index) -> f32 {
            %s = memref.subview %m[2, 0] [1, 2] [1, 1] : memref<8x8xf32> to memref<2xf32, strided<[1], offset: 16>>
            %x = memref.load %s[%i] : memref<2xf32, strided<[1], offset: 16>>
            return %x : f32
        }",
    );
}

#[test]
fn a_cast_that_states_the_stride_stays() {
    check_unchanged(
        canonical,
        "func.func @f(%m: memref<?xf32, strided<[?]>>, %i: index) -> vector<4xf32> {
            %c = memref.cast %m : memref<?xf32, strided<[?]>> to memref<?xf32>
            %x = vector.load %c[%i] : memref<?xf32>, vector<4xf32>
            return %x : vector<4xf32>
        }",
    );
}

#[test]
fn a_buffer_that_is_only_written_goes_unless_it_escapes() {
    check(
        canonical,
        "func.func @f(%x: f32, %out: memref<memref<f32>>) {
            %dead = memref.alloc() : memref<f32>
            memref.store %x, %dead[] : memref<f32>
            memref.copy %dead, %dead : memref<f32> to memref<f32>
            memref.dealloc %dead : memref<f32>
            %kept = memref.alloc() : memref<f32>
            memref.store %kept, %out[] : memref<memref<f32>>
            return
        }",
        "func.func @f(%x: f32, %out: memref<memref<f32>>) {
            %kept = memref.alloc() : memref<f32>
            memref.store %kept, %out[] : memref<memref<f32>>
            return
        }",
    );
}

#[test]
fn a_reinterpretation_is_idle_only_if_its_type_says_all() {
    let function = |ty: &str, size: &str| {
        format!(
            "func.func @f(%m: {ty}, %n: index) -> {ty} {{
                %r = memref.reinterpret_cast %m to offset: [0], sizes: [{size}], strides: [1] : {ty} to {ty}
                return %r : {ty}
            }}"
        )
    };
    let expected = "func.func @f(%m: memref<4xf32>, %n: index) -> memref<4xf32> { return %m : memref<4xf32> }";
    check(canonical, &function("memref<4xf32>", "4"), expected);
    check_unchanged(canonical, &function("memref<?xf32>", "%n"));
}
