// A plain ijk matrix product that checks itself.
//
//   loopwright run examples/matmul.mlir --remarks --time
//
// It prints the sum of C = A * B. The elements are small integers, so that the sum is exact, and the program can
// compare it with a sum that needs no product: that over k of (the sum of A's column k) * (the sum of B's row k).

func.func @matmul(%A: memref<?x?xf64>, %B: memref<?x?xf64>, %C: memref<?x?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = memref.dim %C, %c0 : memref<?x?xf64>
  %columns = memref.dim %C, %c1 : memref<?x?xf64>
  %depth = memref.dim %A, %c1 : memref<?x?xf64>
  affine.for %i = 0 to %rows {
    affine.for %j = 0 to %columns {
      affine.for %k = 0 to %depth {
        %a = affine.load %A[%i, %k] : memref<?x?xf64>
        %b = affine.load %B[%k, %j] : memref<?x?xf64>
        %c = affine.load %C[%i, %j] : memref<?x?xf64>
        %product = arith.mulf %a, %b : f64
        %sum = arith.addf %c, %product : f64
        affine.store %sum, %C[%i, %j] : memref<?x?xf64>
      }
    }
  }
  return
}

// An n by n matrix whose element [i, j] is (3 * i + j) % modulus.
func.func private @pattern(%n: index, %modulus: index) -> memref<?x?xf64> {
  %matrix = memref.alloc(%n, %n) : memref<?x?xf64>
  affine.for %i = 0 to %n {
    affine.for %j = 0 to %n {
      %place = affine.apply affine_map<(i, j) -> (3 * i + j)>(%i, %j)
      %remainder = arith.remui %place, %modulus : index
      %integer = arith.index_cast %remainder : index to i32
      %element = arith.sitofp %integer : i32 to f64
      affine.store %element, %matrix[%i, %j] : memref<?x?xf64>
    }
  }
  return %matrix : memref<?x?xf64>
}

func.func @main() {
  %n = arith.constant 600 : index
  %c1 = arith.constant 1 : index
  %c7 = arith.constant 7 : index
  %c11 = arith.constant 11 : index
  %zero = arith.constant 0.0 : f64
  %A = call @pattern(%n, %c7) : (index, index) -> memref<?x?xf64>
  %B = call @pattern(%n, %c11) : (index, index) -> memref<?x?xf64>
  %C = call @pattern(%n, %c1) : (index, index) -> memref<?x?xf64>

  call @matmul(%A, %B, %C) : (memref<?x?xf64>, memref<?x?xf64>, memref<?x?xf64>) -> ()

  %checksum, %expected = affine.for %k = 0 to %n iter_args(%found = %zero, %wanted = %zero) -> (f64, f64) {
    %sums:3 = affine.for %i = 0 to %n iter_args(%sa = %zero, %sb = %zero, %sc = %found) -> (f64, f64, f64) {
      %a = affine.load %A[%i, %k] : memref<?x?xf64>
      %b = affine.load %B[%k, %i] : memref<?x?xf64>
      %c = affine.load %C[%k, %i] : memref<?x?xf64>
      %next_a = arith.addf %sa, %a : f64
      %next_b = arith.addf %sb, %b : f64
      %next_c = arith.addf %sc, %c : f64
      affine.yield %next_a, %next_b, %next_c : f64, f64, f64
    }
    %product = arith.mulf %sums#0, %sums#1 : f64
    %next_wanted = arith.addf %wanted, %product : f64
    affine.yield %sums#2, %next_wanted : f64, f64
  }
  %is_right = arith.cmpf oeq, %checksum, %expected : f64
  cf.assert %is_right, "the product is wrong"
  %whole = arith.fptosi %checksum : f64 to i64
  vector.print str "checksum, as expected: "
  vector.print %whole : i64

  memref.dealloc %A : memref<?x?xf64>
  memref.dealloc %B : memref<?x?xf64>
  memref.dealloc %C : memref<?x?xf64>
  return
}
