//! Buffers, views and transfers, and the near misses that are no fault.

use crate::prints;

/// Runs `body` with `%m`, a 3x4 buffer that holds 0 to 11.
#[track_caller]
fn with_matrix(body: &str, expected: &str) {
    let global = "memref.global @m : memref<3x4xi32> = dense<[[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]>";
    prints(&format!("{global}\n// main\n%m = memref.get_global @m : memref<3x4xi32>\n{body}"), expected);
}

#[test]
fn subviews_transposes_and_metadata() {
    with_matrix(
        "%s = memref.subview %m[%c1, 3] [2, 2] [1, -2] : memref<3x4xi32> to memref<2x2xi32, strided<[4, -2], offset: ?>>
         %t = memref.transpose %s (i, j) -> (j, i)
           : memref<2x2xi32, strided<[4, -2], offset: ?>> to memref<2x2xi32, strided<[-2, 4], offset: ?>>
         %row = memref.subview %t[1, 0] [1, 2] [1, 1]
           : memref<2x2xi32, strided<[-2, 4], offset: ?>> to memref<2xi32, strided<[4], offset: ?>>
         %x = memref.load %row[%c1] : memref<2xi32, strided<[4], offset: ?>>
         %base, %offset, %size, %stride = memref.extract_strided_metadata %row
           : memref<2xi32, strided<[4], offset: ?>> -> memref<i32>, index, index, index
         %again = memref.reinterpret_cast %base to offset: [%offset], sizes: [3], strides: [1]
           : memref<i32> to memref<3xi32, strided<[1], offset: ?>>
         %y = memref.load %again[%c2] : memref<3xi32, strided<[1], offset: ?>>
         %all = vector.from_elements %offset, %size, %stride : vector<3xindex>
         vector.print %x : i32
         vector.print %y : i32
         vector.print %all : vector<3xindex>",
        "9|7|( 5, 2, 4 )",
    );
}

#[test]
fn reshapes_and_unranked_memrefs() {
    with_matrix(
        "%flat = memref.collapse_shape %m [[0, 1]] : memref<3x4xi32> into memref<12xi32>
         %any = memref.cast %flat : memref<12xi32> to memref<?xi32>
         %wide = memref.expand_shape %any [[0, 1]] output_shape [%c2, %c6] : memref<?xi32> into memref<?x?xi32>
         %x = memref.load %wide[%c1, %c1] : memref<?x?xi32>
         %shape = memref.alloca(%c2) : memref<?xindex>
         memref.store %c6, %shape[%c0] : memref<?xindex>
         memref.store %c2, %shape[%c1] : memref<?xindex>
         %u = memref.reshape %m(%shape) : (memref<3x4xi32>, memref<?xindex>) -> memref<*xi32>
         %rank = memref.rank %u : memref<*xi32>
         %rows = memref.dim %u, %c0 : memref<*xi32>
         %tall = memref.cast %u : memref<*xi32> to memref<6x2xi32>
         %y = memref.load %tall[%c4, %c1] : memref<6x2xi32>
         vector.print %x : i32
         vector.print %rank : index
         vector.print %rows : index
         vector.print %y : i32",
        "7|2|6|9",
    );
}

#[test]
fn a_view_reinterprets_bytes_and_moves_the_address() {
    prints(
        "%bytes = memref.alloc() : memref<16xi8>
         %floats = memref.view %bytes[%c4][] : memref<16xi8> to memref<3xf32>
         %halves = memref.view %bytes[%c0][%c8] : memref<16xi8> to memref<?xi16>
         memref.store %one, %floats[%c1] : memref<3xf32>
         %high = memref.load %halves[%c5] : memref<?xi16>
         %a = memref.extract_aligned_pointer_as_index %bytes : memref<16xi8> -> index
         %b = memref.extract_aligned_pointer_as_index %floats : memref<3xf32> -> index
         %shift = arith.subi %b, %a : index
         %other = memref.alloc() {alignment = 4096} : memref<16xi8>
         %aligned = memref.assume_alignment %other, 4096 : memref<16xi8>
         %c = memref.extract_aligned_pointer_as_index %aligned : memref<16xi8> -> index
         %gap = arith.subi %c, %a : index
         %size = arith.constant 16 : index
         %apart = arith.cmpi uge, %gap, %size : index
         vector.print %high : i16
         vector.print %shift : index
         vector.print %apart : i1",
        "16256|4|1",
    );
}

#[test]
fn layouts_keep_elements_apart() {
    for (symbols, layout) in [
        ("", "affine_map<(i, j) -> (i floordiv 2, j floordiv 3, i mod 2, j mod 3)>"),
        ("[%c3]", "affine_map<(i, j)[s] -> (j * s + i + 2)>"),
        ("[%c1, %c5]", "strided<[?, 1], offset: ?>"),
        ("", "strided<[-4, 1]>"),
    ] {
        with_matrix(
            &format!(
                "%l = memref.alloc(){symbols} : memref<3x4xi32, {layout}>
                 memref.copy %m, %l : memref<3x4xi32> to memref<3x4xi32, {layout}>
                 affine.for %i = 0 to 3 {{ affine.for %j = 0 to 4 {{
                   %x = affine.load %l[%i, %j] : memref<3x4xi32, {layout}>
                   vector.print %x : i32
                 }} }}"
            ),
            "0|1|2|3|4|5|6|7|8|9|10|11",
        );
    }
}

#[test]
fn memrefs_and_vectors_as_elements_survive_a_realloc() {
    prints(
        "%inner = memref.alloc() : memref<2xvector<3xi8>>
         %v = arith.constant dense<[1, 2, 3]> : vector<3xi8>
         memref.store %v, %inner[%c1] : memref<2xvector<3xi8>>
         %table = memref.alloc() : memref<2xmemref<2xvector<3xi8>>>
         memref.store %inner, %table[%c1] : memref<2xmemref<2xvector<3xi8>>>
         %grown = memref.realloc %table(%c5) : memref<2xmemref<2xvector<3xi8>>> to memref<?xmemref<2xvector<3xi8>>>
         %found = memref.load %grown[%c1] : memref<?xmemref<2xvector<3xi8>>>
         %w = vector.load %found[%c1] : memref<2xvector<3xi8>>, vector<3xi8>
         vector.print %w : vector<3xi8>",
        "( 1, 2, 3 )",
    );
}

#[test]
fn atomics_give_the_old_element() {
    with_matrix(
        "%ten = arith.constant 10 : i32
         %a = memref.atomic_rmw addi %ten, %m[%c0, %c2] : (i32, memref<3x4xi32>) -> i32
         %b = memref.generic_atomic_rmw %m[%c0, %c2] : memref<3x4xi32> {
         ^bb0(%old: i32):
           %new = arith.muli %old, %ten : i32
           memref.atomic_yield %new : i32
         }
         %c = memref.load %m[%c0, %c2] : memref<3x4xi32>
         %all = vector.from_elements %a, %b, %c : vector<3xi32>
         vector.print %all : vector<3xi32>",
        "( 2, 12, 120 )",
    );
}

#[test]
fn a_strided_transfer_skips_in_the_slower_memory() {
    with_matrix(
        "%fast = memref.alloc() : memref<4xi32, 1>
         %tag = memref.alloc() : memref<1xi32>
         memref.dma_start %m[%c1, %c1], %fast[%c0], %c4, %tag[%c0], %c4, %c2 : memref<3x4xi32>, memref<4xi32, 1>, memref<1xi32>
         memref.dma_wait %tag[%c0], %c4 : memref<1xi32>
         affine.dma_start %fast[0], %m[0, 0], %tag[0], %c4, %c3, %c1 : memref<4xi32, 1>, memref<3x4xi32>, memref<1xi32>
         affine.dma_wait %tag[0], %c4 : memref<1xi32>
         %all = affine.vector_load %m[0, 0] : memref<3x4xi32>, vector<3x4xi32>
         vector.print %all : vector<3x4xi32>",
        "( ( 5, 1, 2, 6 ), ( 4, 5, 9, 7 ), ( 8, 10, 10, 11 ) )",
    );
}

#[test]
fn undefined_values_may_be_stored_loaded_and_computed_with() {
    prints(
        "%cell = memref.alloca() : memref<f32>
         %undefined = llvm.mlir.undef : f32
         memref.store %undefined, %cell[] : memref<f32>
         %loaded = memref.load %cell[] : memref<f32>
         %sum = arith.addf %loaded, %one : f32
         %chosen = arith.select %true, %one, %sum : f32
         memref.store %chosen, %cell[] : memref<f32>
         %final = memref.load %cell[] : memref<f32>
         vector.print %final : f32",
        "1",
    );
}

#[test]
fn what_touches_no_element_is_no_fault() {
    prints(
        "%a = memref.alloc() : memref<4xf32>
         %b = memref.alloc(%c4) : memref<?xf32>
         memref.copy %a, %b : memref<4xf32> to memref<?xf32>
         memref.copy %a, %a : memref<4xf32> to memref<4xf32>
         memref.prefetch %a[%c8], read, locality<3>, data : memref<4xf32>
         %past = memref.subview %a[%c8] [%c0] [1] : memref<4xf32> to memref<?xf32, strided<[1], offset: ?>>
         memref.dealloc %past : memref<?xf32, strided<[1], offset: ?>>
         memref.dealloc %b : memref<?xf32>
         %size = memref.dim %b, %c0 : memref<?xf32>
         vector.print %size : index",
        "4",
    );
}

#[test]
fn a_failed_try_alloc_can_be_freed() {
    prints(
        "%huge = arith.constant 4611686018427387904 : index
         %m:2 = \"lw.try_alloc\"(%huge) : (index) -> (memref<?xf32>, i1)
         %n:2 = \"lw.try_alloc\"(%c4) : (index) -> (memref<?xf32>, i1)
         memref.dealloc %m#0 : memref<?xf32>
         vector.print %m#1 : i1
         vector.print %n#1 : i1",
        "0|1",
    );
}
