// loopwright run
// Upstream differs: it cannot run kernels without a GPU.
// Memory of the host, overlapping views, shared and private memory, a call, an atomic update and printing.
memref.global "private" constant @weights : memref<4xi32> = dense<[1, 10, 100, 1000]>

func.func private @mirror(%at: index) -> index {
  gpu.barrier
  %last = arith.constant 3 : index
  %mirrored = arith.subi %last, %at : index
  return %mirrored : index
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %all = memref.alloc() : memref<4x4xi32>
  affine.for %i = 0 to 4 {
    affine.for %j = 0 to 4 {
      %k = affine.apply affine_map<(i, j) -> (4 * i + j)>(%i, %j)
      %n = arith.index_cast %k : index to i32
      affine.store %n, %all[%i, %j] : memref<4x4xi32>
    }
  }
  %corner = memref.subview %all[3, 3] [1, 1] [1, 1] : memref<4x4xi32> to memref<i32, strided<[], offset: 15>>
  %any = memref.cast %all : memref<4x4xi32> to memref<*xi32>
  gpu.host_register %any : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c3, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1)
             workgroup(%row: memref<4xi32, #gpu.address_space<workgroup>>)
             private(%own: memref<1xi32, #gpu.address_space<private>>) {
    %weights = memref.get_global @weights : memref<4xi32>
    %old = memref.load %all[%by, %tx] : memref<4x4xi32>
    memref.store %old, %row[%tx] : memref<4xi32, #gpu.address_space<workgroup>>
    memref.store %old, %own[%c0] : memref<1xi32, #gpu.address_space<private>>
    %other = func.call @mirror(%tx) : (index) -> index
    %theirs = memref.load %row[%other] : memref<4xi32, #gpu.address_space<workgroup>>
    %weight = memref.load %weights[%tx] : memref<4xi32>
    %new = arith.muli %theirs, %weight : i32
    memref.store %new, %all[%by, %tx] : memref<4x4xi32>
    %mine = memref.load %own[%c0] : memref<1xi32, #gpu.address_space<private>>
    %before = memref.atomic_rmw addi %mine, %corner[] : (i32, memref<i32, strided<[], offset: 15>>) -> i32
    gpu.terminator
  }
  affine.for %i = 0 to 4 {
    %row = vector.load %all[%i, %c0] : memref<4x4xi32>, vector<4xi32>
    vector.print %row : vector<4xi32>
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %total = memref.load %all[%c3, %c3] : memref<4x4xi32>
    %x = arith.constant -2.5 : f32
    gpu.printf "__builtin_fabsf 100%% [%5d] [%x] [%lu] [%.2f]\n", %total, %total, %sx, %x : i32, i32, index, f32
    gpu.terminator
  }
  return
}
