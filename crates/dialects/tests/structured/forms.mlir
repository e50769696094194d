#map = affine_map<(d0)[s0] -> (d0, s0)>
#map1 = affine_map<()[s0] -> (0, s0)>
#map2 = affine_map<()[s0] -> (s0)>
#set = affine_set<(d0)[s0] : (d0 - s0 >= 0)>
#set1 = affine_set<() : (0 == 0)>
module {
  func.func @f(%arg0: memref<?x?xf32>, %arg1: memref<8xf32, 1>, %arg2: memref<1xi32>, %arg3: index, %arg4: index, %arg5: i1, %arg6: tensor<4xf32>, %arg7: i32) {
    %cst = arith.constant 0.000000e+00 : f32
    affine.dma_start %arg0[%arg3, 0], %arg1[symbol(%arg4)], %arg2[0], %arg3, %arg4, %arg3 : memref<?x?xf32>, memref<8xf32, 1>, memref<1xi32>
    affine.dma_wait %arg2[0], %arg3 : memref<1xi32>
    affine.prefetch %arg0[%arg3, %arg4 + 1], read, locality<3>, data {note} : memref<?x?xf32>
    %0:2 = affine.parallel (%arg8, %arg9) = (max(0, %arg3), 0) to (min(%arg3, symbol(%arg4)), 10) step (2, 1) reduce ("addf", "maximumf") -> (f32, f32) {
      affine.yield %cst, %cst : f32, f32
    } {note}
    affine.parallel () = () to () {
    }
    affine.parallel (%arg8) = (0) to (10) {
    }
    %1 = affine.for %arg8 = max #map(%arg3)[%arg4] to %arg3 step 2 iter_args(%arg9 = %cst) -> (f32) {
      affine.if #set(%arg8)[%arg3] {
      } else {
      } {note}
      %16 = affine.if #set1() -> f32 {
        affine.yield %cst : f32
      } else {
        affine.yield %cst : f32
      }
      affine.yield %arg9 : f32
    } {note}
    %2:3 = affine.delinearize_index %arg3 into (%arg4, 4) : index, index, index
    %3 = affine.linearize_index disjoint [%arg3, %arg4] by (%arg4, 4) : index
    %4 = affine.linearize_index [%arg3, %arg4] by (4) {note} : index
    %5 = affine.min #map(%arg3)[%arg4] {note}
    %6 = affine.max #map1()[%arg4]
    %7 = affine.apply #map2()[%arg4] {note}
    %8 = affine.vector_load %arg0[%arg3, %arg3] {note} : memref<?x?xf32>, vector<4xf32>
    affine.vector_store %8, %arg0[%arg3, %arg3] : memref<?x?xf32>, vector<4xf32>
    %9 = scf.forall (%arg8, %arg9) in (%arg3, 4) shared_outs(%arg10 = %arg6) -> (tensor<4xf32>) {
      scf.forall.in_parallel {
      } {note}
    } {outer}
    scf.forall (%arg8) = (1) to (%arg3) step (2) {
    }
    %10 = scf.execute_region -> f32 no_inline {
      scf.yield %cst : f32
    } {note}
    scf.execute_region {
      scf.yield
    }
    scf.for unsigned %arg8 = %arg7 to %arg7 step %arg7  : i32 {
    } {note}
    %11 = scf.for %arg8 = %arg7 to %arg7 step %arg7 iter_args(%arg9 = %cst) -> (f32)  : i32 {
      scf.yield %arg9 : f32
    }
    %12 = scf.index_switch %arg3 {note} -> f32 
    case 1 {
      scf.yield %cst : f32
    }
    case -2 {
      scf.yield %cst : f32
    }
    default {
      scf.yield %cst : f32
    }
    scf.index_switch %arg3 
    case 1 {
      scf.yield
    }
    default {
    }
    %13:2 = scf.parallel (%arg8) = (%arg3) to (%arg3) step (%arg3) init (%cst, %cst) -> (f32, f32) {
      scf.reduce(%cst, %cst : f32, f32) {
      ^bb0(%arg9: f32, %arg10: f32):
        scf.reduce.return %arg9 : f32
      }, {
      ^bb0(%arg9: f32, %arg10: f32):
        scf.reduce.return %arg9 : f32
      }
    } {note}
    scf.parallel (%arg8) = (%arg3) to (%arg3) step (%arg3) {
      scf.reduce 
    }
    %14 = scf.while (%arg8 = %cst) : (f32) -> f32 {
      scf.condition(%arg5) %arg8 : f32
    } do {
    ^bb0(%arg8: f32):
      scf.yield %arg8 : f32
    } attributes {note}
    scf.while : () -> () {
      scf.condition(%arg5)
    } do {
      scf.yield
    }
    %15 = scf.if %arg5 -> (f32) {
      scf.yield %cst : f32
    } else {
      scf.yield %cst : f32
    } {note}
    scf.if %arg5 {
    } else {
    }
    return
  }
}
