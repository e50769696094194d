memref.global "private" constant @table : memref<2x3xi32> = dense<[[1, 2, 3], [4, 5, -6]]>
memref.global "private" @halves : memref<4000000xf32> = dense<0.5>
memref.global "private" constant @sizes : memref<2xi64> = dense<[3, 2]>
func.func private @printMemrefI32(memref<*xi32>)

func.func @views() {
  %table = memref.get_global @table : memref<2x3xi32>
  %turned = memref.transpose %table (i, j) -> (j, i) : memref<2x3xi32> to memref<3x2xi32, strided<[1, 3]>>
  %copy = memref.alloc() : memref<3x2xi32>
  memref.copy %turned, %copy : memref<3x2xi32, strided<[1, 3]>> to memref<3x2xi32>
  %flat = memref.collapse_shape %copy [[0, 1]] : memref<3x2xi32> into memref<6xi32>
  %tail = memref.subview %flat[5] [2] [-2] : memref<6xi32> to memref<2xi32, strided<[-2], offset: 5>>
  %column = memref.expand_shape %tail [[0, 1]] output_shape [2, 1]
    : memref<2xi32, strided<[-2], offset: 5>> into memref<2x1xi32, strided<[-2, -2], offset: 5>>
  %any = memref.cast %column : memref<2x1xi32, strided<[-2, -2], offset: 5>> to memref<*xi32>
  // > Unranked Memref base@ = ADDRESS rank = 2 offset = 5 sizes = [2, 1] strides = [-2, -2] data =
  // > [[-6],
  // >  [5]]
  call @printMemrefI32(%any) : (memref<*xi32>) -> ()
  memref.dealloc %copy : memref<3x2xi32>

  %sizes = memref.get_global @sizes : memref<2xi64>
  %some = memref.cast %sizes : memref<2xi64> to memref<?xi64>
  %reshaped = memref.reshape %table(%some) : (memref<2x3xi32>, memref<?xi64>) -> memref<*xi32>
  // > Unranked Memref base@ = ADDRESS rank = 2 offset = 0 sizes = [3, 2] strides = [2, 1] data =
  // > [[1,   2],
  // >  [3,   4],
  // >  [5,   -6]]
  call @printMemrefI32(%reshaped) : (memref<*xi32>) -> ()
  return
}

// Two types at one odd address.
func.func @punning() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %bytes = memref.alloca() : memref<9xi8>
  %floats = memref.view %bytes[%c1][] : memref<9xi8> to memref<2xf32>
  %integers = memref.view %bytes[%c1][] : memref<9xi8> to memref<2xi32>
  %seven = arith.constant 7 : i32
  %one = arith.constant 1.0 : f32
  memref.store %seven, %integers[%c0] : memref<2xi32>
  memref.store %one, %floats[%c0] : memref<2xf32>
  %bits = memref.load %integers[%c0] : memref<2xi32>
  vector.print %bits : i32 // > 1065353216
  return
}

// Each alloca of a `while` is a buffer of its own, and those of a `for` do not pile up on the stack.
func.func @allocas() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %large = arith.constant 4000000 : index
  %cells = memref.alloca() : memref<3xmemref<index>>
  scf.while (%i = %c0) : (index) -> index {
    %more = arith.cmpi ult, %i, %c3 : index
    scf.condition(%more) %i : index
  } do {
  ^bb0(%i: index):
    %cell = memref.alloca() : memref<index>
    memref.store %i, %cell[] : memref<index>
    memref.store %cell, %cells[%i] : memref<3xmemref<index>>
    %next = arith.addi %i, %c1 : index
    scf.yield %next : index
  }
  %second = memref.load %cells[%c1] : memref<3xmemref<index>>
  affine.for %i = 0 to 20 {
    %scratch = memref.alloca(%large) : memref<?xindex>
    memref.store %i, %scratch[%i] : memref<?xindex>
  }
  %kept = memref.load %second[] : memref<index>
  vector.print %kept : index // > 1
  return
}

#tiled = affine_map<(i, j)[s] -> (i floordiv 2, j floordiv s, i mod 2, j mod s)>

func.func @layouts() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %table = memref.get_global @table : memref<2x3xi32>
  %tiled = memref.alloc()[%c2] : memref<2x3xi32, #tiled>
  memref.copy %table, %tiled : memref<2x3xi32> to memref<2x3xi32, #tiled>
  %backwards = memref.alloc()[%c2] : memref<2x3xi32, strided<[-1, ?]>>
  memref.copy %tiled, %backwards : memref<2x3xi32, #tiled> to memref<2x3xi32, strided<[-1, ?]>>
  %corner = memref.load %backwards[%c1, %c2] : memref<2x3xi32, strided<[-1, ?]>>
  vector.print %corner : i32 // > -6
  memref.dealloc %tiled : memref<2x3xi32, #tiled>
  memref.dealloc %backwards : memref<2x3xi32, strided<[-1, ?]>>
  return
}

func.func @updates() {
  %c0 = arith.constant 0 : index
  %last = arith.constant 3999999 : index
  %halves = memref.get_global @halves : memref<4000000xf32>
  %two = arith.constant 2.0 : f32
  %first = memref.atomic_rmw addf %two, %halves[%last] : (f32, memref<4000000xf32>) -> f32
  %second = memref.generic_atomic_rmw %halves[%last] : memref<4000000xf32> {
  ^bb0(%old: f32):
    %new = arith.mulf %old, %first : f32
    memref.atomic_yield %new : f32
  }
  %small = memref.alloc() : memref<1xf32>
  %tag = memref.alloca() : memref<1xi32>
  affine.dma_start %halves[3999999], %small[0], %tag[0], %c0 : memref<4000000xf32>, memref<1xf32>, memref<1xi32>
  %c1 = arith.constant 1 : index
  memref.dma_start %halves[%last], %small[%c0], %c1, %tag[%c0] : memref<4000000xf32>, memref<1xf32>, memref<1xi32>
  memref.dma_wait %tag[%c0], %c1 : memref<1xi32>
  %grown = memref.realloc %small : memref<1xf32> to memref<100xf32>
  %kept = memref.load %grown[%c0] : memref<100xf32>
  vector.print %kept : f32 // > 1.25
  memref.dealloc %grown : memref<100xf32>

  %none, %succeeded = "lw.try_alloc"(%last, %last, %last) : (index, index, index) -> (memref<?x?x?xf64>, i1)
  vector.print %succeeded : i1 // > 0
  memref.dealloc %none : memref<?x?x?xf64>
  return
}

func.func @main() {
  call @views() : () -> ()
  call @punning() : () -> ()
  call @allocas() : () -> ()
  call @layouts() : () -> ()
  call @updates() : () -> ()
  return
}
