module {
  memref.global "private" constant @table : memref<2x2xi32> = dense<[[1, 2], [3, 4]]> {alignment = 16 : i64}
  memref.global @scratch : memref<4xf32> = uninitialized
  func.func private @external(f32 {a.b}, index) -> (f32 {a.c = 1 : i8})
}

// -----
module {
  func.func @scalars(%arg0: i32, %arg1: f32, %arg2: vector<4xf32>) -> (i64, f64) attributes {no_inline} {
    %c-3_i32 = arith.constant -3 : i32
    %true = arith.constant true
    %0 = arith.addi %arg0, %c-3_i32 overflow<nsw, nuw> : i32
    %low, %high = arith.mulsi_extended %0, %arg0 : i32
    %1 = arith.cmpi ult, %low, %high : i32
    %2 = math.fma %arg1, %arg1, %arg1 fastmath<nnan,contract> : f32
    %3 = arith.select %1, %arg1, %2 : f32
    %4 = arith.truncf %3 downward : f32 to f16
    %5 = arith.extf %4 : f16 to f64
    %6 = arith.extsi %high : i32 to i64
    %idx4 = index.constant 4
    %7 = index.cmp sle(%idx4, %idx4)
    %8 = ub.poison : vector<4xf32>
    %9 = vector.extract %arg2[1] : f32 from vector<4xf32>
    %10 = vector.insert %9, %8 [%idx4] : f32 into vector<4xf32>
    %11 = vector.reduction <add>, %10 : vector<4xf32> into f32
    vector.print %11 : f32
    %12 = llvm.mlir.constant(1 : i8) : i8
    %13:2 = builtin.unrealized_conversion_cast %12 : i8 to index, tuple<>
    return %6, %5 : i64, f64
  }
}

// -----
module {
  func.func @branches(%arg0: i32, %arg1: i1) -> i32 {
    cf.assert %arg1, "holds"
    cf.cond_br %arg1, ^bb1(%arg0 : i32), ^bb3
  ^bb1(%0: i32):  // 2 preds: ^bb0, ^bb1
    %f = constant @branches : (i32, i1) -> i32
    %1 = call_indirect %f(%0, %arg1) : (i32, i1) -> i32
    cf.switch %1 : i32, [
      default: ^bb3,
      1: ^bb1(%1 : i32),
      4294967294: ^bb2
    ]
  ^bb2:  // pred: ^bb1
    cf.br ^bb3
  ^bb3:  // 3 preds: ^bb0, ^bb1, ^bb2
    %2 = call @branches(%arg0, %arg1) : (i32, i1) -> i32
    return %2 : i32
  }
}

// -----
module {
  func.func @structured(%arg0: index, %arg1: f32, %arg2: i1) {
    %c1 = arith.constant 1 : index
    %0 = scf.for %arg3 = %c1 to %arg0 step %c1 iter_args(%arg4 = %arg1) -> (f32) {
      %3 = scf.if %arg2 -> (f32) {
        scf.yield %arg4 : f32
      } else {
        scf.yield %arg1 : f32
      }
      scf.yield %3 : f32
    }
    %1 = scf.while (%arg3 = %0) : (f32) -> index {
      scf.condition(%arg2) %arg0 : index
    } do {
    ^bb0(%arg3: index):
      scf.yield %arg1 : f32
    }
    %2 = scf.parallel (%arg3, %arg4) = (%c1, %c1) to (%arg0, %1) step (%c1, %c1) init (%arg1) -> f32 {
      scf.reduce(%0 : f32) {
      ^bb0(%arg5: f32, %arg6: f32):
        scf.reduce.return %arg5 : f32
      }
    }
    scf.index_switch %arg0 
    case 2 {
      %3 = scf.execute_region -> f32 {
        scf.yield %2 : f32
      }
      scf.yield
    }
    default {
    }
    scf.forall (%arg3, %arg4) in (%arg0, 4) {
    }
    return
  }
}

// -----
#map = affine_map<(d0) -> (d0, 1)>
#map1 = affine_map<(d0)[s0] -> (d0 + 8, s0)>
#map2 = affine_map<(d0) -> (d0 mod 8)>
#set = affine_set<(d0)[s0] : (-d0 + s0 - 2 >= 0)>
module {
  func.func @nests(%arg0: memref<?x8xf32>, %arg1: index, %arg2: memref<1xi32>) {
    affine.for %arg3 = 0 to %arg1 step 8 {
      affine.for %arg4 = max #map(%arg3) to min #map1(%arg3)[%arg1] {
        affine.if #set(%arg4)[%arg1] {
          %3 = affine.apply #map2(%arg4)
          %4 = affine.load %arg0[%arg4 floordiv 2 + symbol(%arg1), %3] : memref<?x8xf32>
          affine.store %4, %arg0[%arg3, 0] : memref<?x8xf32>
        } else {
          affine.prefetch %arg0[%arg3, 1], read, locality<3>, data : memref<?x8xf32>
          affine.dma_start %arg0[%arg3, 0], %arg0[0, 0], %arg2[0], %arg1 : memref<?x8xf32>, memref<?x8xf32>, memref<1xi32>
          affine.dma_wait %arg2[0], %arg1 : memref<1xi32>
        }
      }
    }
    %0 = affine.parallel (%arg3, %arg4) = (0, max(1, symbol(%arg1))) to (8, 9) step (2, 1) reduce ("addf") -> (f32) {
      %3 = affine.load %arg0[%arg3, %arg4] : memref<?x8xf32>
      affine.yield %3 : f32
    }
    %1:2 = affine.delinearize_index %arg1 into (%arg1, 4) : index, index
    %2 = affine.linearize_index disjoint [%1#0, %1#1] by (4) : index
    return
  }
}

// -----
module {
  func.func @buffers(%arg0: index, %arg1: f32) {
    %alloc = memref.alloc(%arg0) {alignment = 64 : i64} : memref<?x8xf32>
    %subview = memref.subview %alloc[%arg0, 1] [1, 4] [1, 2] : memref<?x8xf32> to memref<4xf32, strided<[2], offset: ?>>
    %collapse_shape = memref.collapse_shape %alloc [[0, 1]] : memref<?x8xf32> into memref<?xf32>
    %cast = memref.cast %collapse_shape : memref<?xf32> to memref<?xf32, strided<[1]>>
    %expand_shape = memref.expand_shape %cast [[0, 1]] output_shape [%arg0, 8] : memref<?xf32, strided<[1]>> into memref<?x8xf32>
    %transpose = memref.transpose %expand_shape (d0, d1) -> (d1, d0) : memref<?x8xf32> to memref<8x?xf32, strided<[1, 8]>>
    %base_buffer, %offset, %sizes, %strides = memref.extract_strided_metadata %subview : memref<4xf32, strided<[2], offset: ?>> -> memref<f32>, index, index, index
    %reinterpret_cast = memref.reinterpret_cast %base_buffer to offset: [0], sizes: [%sizes], strides: [1] : memref<f32> to memref<?xf32>
    memref.alloca_scope {
      %alloca = memref.alloca() : memref<64xi8>
      %view = memref.view %alloca[%offset][%arg0] : memref<64xi8> to memref<?xf32>
      memref.copy %reinterpret_cast, %view : memref<?xf32> to memref<?xf32>
    }
    %0 = memref.atomic_rmw addf %arg1, %collapse_shape[%offset] : (f32, memref<?xf32>) -> f32
    %1 = memref.generic_atomic_rmw %collapse_shape[%offset] : memref<?xf32> {
    ^bb0(%arg2: f32):
      memref.atomic_yield %arg2 : f32
    }
    memref.store %1, %transpose[%offset, %arg0] : memref<8x?xf32, strided<[1, 8]>>
    memref.dealloc %alloc : memref<?x8xf32>
    return
  }
}

// -----
module @outer attributes {a.b = [sparse<[[0, 1], [1, 0]], [1.500000e+00, 2.000000e+00]> : tensor<2x2xf16>, array<i8: 1, -1>, @x::@y, loc(fused["a":1:2, "b"]), dense<[(1,2), (3,4)]> : tensor<2xcomplex<i70>>, "q\22"]} {
  %0 = "other.op"(%0) <{p = #other.attribute<[1]>}> ({
  ^bb0(%arg0: vector<[2]x3xbf16>):
    "other.end"() : () -> ()
  }) : (!other.type<"a">) -> !other.type<"a">
}
