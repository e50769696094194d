// loopwright run
// Upstream differs: it cannot run kernels without a GPU.
// Buffers on the device, tokens, and copies of views.
!column = memref<4xf64, strided<[?], offset: ?>>
module attributes {gpu.container_module} {
  gpu.module @kernels {
    gpu.func @scale(%column: !column, %by: f64) kernel {
      %at = gpu.global_id x
      %groups = gpu.grid_dim x
      %old = memref.load %column[%at] : !column
      %number, %float = func.call @sum(%at, %groups) : (index, index) -> (index, f64)
      %new = math.fma %old, %by, %float : f64
      memref.store %new, %column[%at] : !column
      gpu.return
    }

    func.func @sum(%a: index, %b: index) -> (index, f64) attributes {no_inline} {
      %number = arith.addi %a, %b : index
      %integer = arith.index_cast %number : index to i32
      %float = arith.sitofp %integer : i32 to f64
      return %number, %float : index, f64
    }
  }

  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %half = arith.constant 0.5 : f64
    %ten = arith.constant 10.0 : f64
    %start = gpu.wait async
    %matrix, %allocated = gpu.alloc async [%start] (%c3) : memref<4x?xf64>
    %filled = gpu.memset async [%allocated] %matrix, %half : memref<4x?xf64>, f64
    %first = memref.subview %matrix[0, %c0] [4, 1] [1, 1] : memref<4x?xf64> to !column
    %second = memref.subview %matrix[0, %c1] [4, 1] [1, 1] : memref<4x?xf64> to !column
    %scaled = gpu.launch_func async [%filled] @kernels::@scale blocks in (%c2, %c1, %c1) threads in (%c2, %c1, %c1)
        args(%second : !column, %ten : f64)
    gpu.wait [%scaled]
    gpu.memcpy %first, %second : !column, !column
    gpu.launch_func @kernels::@scale blocks in (%c1, %c1, %c1) threads in (%c3, %c1, %c1) args(%first : !column, %ten : f64)
    %result = gpu.alloc host_shared () : memref<4x3xf64>
    gpu.memcpy %result, %matrix : memref<4x3xf64>, memref<4x?xf64>
    affine.for %i = 0 to 4 {
      %row = vector.load %result[%i, %c0] : memref<4x3xf64>, vector<3xf64>
      vector.print %row : vector<3xf64>
    }
    gpu.dealloc %matrix : memref<4x?xf64>
    gpu.dealloc %result : memref<4x3xf64>
    return
  }
}
