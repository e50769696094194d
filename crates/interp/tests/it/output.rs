//! What the functions of mlir-runner's libraries print.

use crate::{output, prints};

/// What `printMemrefI32` prints after the address.
#[track_caller]
fn printed(shape: &str, elements: &str) -> String {
    let text = output(&format!(
        "func.func private @printMemrefI32(memref<*xi32>)
         memref.global @m : memref<{shape}i32> = dense<{elements}>
         // main
         %m = memref.get_global @m : memref<{shape}i32>
         %u = memref.cast %m : memref<{shape}i32> to memref<*xi32>
         call @printMemrefI32(%u) : (memref<*xi32>) -> ()"
    ));
    let rest = text.strip_prefix("Unranked Memref base@ = 0x").expect("it starts with the address");
    rest.trim_start_matches(|digit: char| digit.is_ascii_hexdigit()).to_owned()
}

#[test]
fn memrefs_of_each_rank() {
    assert_eq!(printed("", "7"), " rank = 0 offset = 0 sizes = [] strides = [] data = \n[7]\n");
    assert_eq!(printed("3x", "[1, -2, 3]"), " rank = 1 offset = 0 sizes = [3] strides = [1] data = \n[1,  -2,  3]\n");
    assert_eq!(
        printed("2x2x2x", "[[[1, 2], [3, 4]], [[5, 6], [7, 8]]]"),
        " rank = 3 offset = 0 sizes = [2, 2, 2] strides = [4, 2, 1] data = \n[[[1,    2], \n  [3,    4]], \n [[5,    6], \n  [7,    8]]]\n"
    );
}

#[test]
fn numbers_and_punctuation() {
    prints(
        "func.func private @printF64(f64)
         func.func private @printComma()
         func.func private @printNewline()
         func.func private @printFlops(f64)
         func.func private @pow(f64, f64) -> f64
         func.func private @erff(f32) -> f32
         // main
         %x = arith.constant 1.5e5 : f64
         %two = arith.constant 2.0 : f64
         %square = call @pow(%x, %two) : (f64, f64) -> f64
         %erf = call @erff(%one) : (f32) -> f32
         call @printF64(%square) : (f64) -> ()
         call @printComma() : () -> ()
         vector.print %erf : f32 punctuation <close>
         vector.print str \"!\"
         call @printNewline() : () -> ()
         %minus = arith.constant -1 : index
         vector.print %minus : index
         call @printFlops(%square) : (f64) -> ()",
        "2.25e+10, 0.842701 )!|18446744073709551615|22.500000 GFLOPS",
    );
}

#[test]
fn comparing_memrefs_counts_and_shows_differences() {
    prints(
        "func.func private @verifyMemRefF32(memref<*xf32>, memref<*xf32>) -> i64 attributes {llvm.emit_c_interface}
         memref.global @a : memref<2xf32> = dense<[1.0000001, 2.0]>
         memref.global @b : memref<2xf32> = dense<1.0>
         // main
         %a = memref.get_global @a : memref<2xf32>
         %b = memref.get_global @b : memref<2xf32>
         %x = memref.cast %a : memref<2xf32> to memref<*xf32>
         %y = memref.cast %b : memref<2xf32> to memref<*xf32>
         %count = call @verifyMemRefF32(%x, %y) : (memref<*xf32>, memref<*xf32>) -> i64
         vector.print %count : i64",
        "1|2 != 1 offset = 1",
    );
}
