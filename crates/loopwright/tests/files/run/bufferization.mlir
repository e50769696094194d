// loopwright run --no-dealloc
// Upstream differs: it cannot clone to a strided layout, and takes a `memref.view` for a buffer of its own.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %true = arith.constant true
  %false = arith.constant false
  %bytes = memref.alloc() : memref<32xi8>
  %view = memref.view %bytes[%c16][] : memref<32xi8> to memref<4xi32>
  affine.for %i = 0 to 4 {
    %value = arith.index_cast %i : index to i32
    affine.store %value, %view[%i] : memref<4xi32>
  }
  %odd = memref.subview %view[1] [2] [2] : memref<4xi32> to memref<2xi32, strided<[2], offset: 1>>
  %copy = bufferization.clone %odd : memref<2xi32, strided<[2], offset: 1>> to memref<2xi32, strided<[2], offset: 1>>
  %unranked = memref.cast %view : memref<4xi32> to memref<*xi32>
  %any = bufferization.clone %unranked : memref<*xi32> to memref<*xi32>
  %ranked = memref.cast %any : memref<*xi32> to memref<4xi32>
  %seven = arith.constant 7 : i32
  affine.store %seven, %view[3] : memref<4xi32>

  %kept:2 = bufferization.dealloc (%bytes, %bytes : memref<32xi8>, memref<32xi8>) if (%false, %true)
      retain (%view, %any : memref<4xi32>, memref<*xi32>)
  vector.print %kept#0 : i1
  vector.print %kept#1 : i1
  %a = affine.load %view[3] : memref<4xi32>
  %b = affine.load %copy[1] : memref<2xi32, strided<[2], offset: 1>>
  %c = affine.load %ranked[3] : memref<4xi32>
  vector.print %a : i32
  vector.print %b : i32
  vector.print %c : i32
  bufferization.dealloc (%bytes, %view, %copy, %any : memref<32xi8>, memref<4xi32>, memref<2xi32, strided<[2], offset: 1>>, memref<*xi32>)
      if (%kept#0, %true, %true, %true)
  return
}
