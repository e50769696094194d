memref.global "private" @grid : memref<2x5xi32> = dense<[[0, 1, 2, 3, 4], [5, 6, 7, 8, 9]]>
memref.global "private" @z : memref<2x4xf64> = dense<[[0.1, 0.1, 0.1, 0.1], [0.0, 0.0, 0.0, 0.0]]>

// gcc's vectoriser would fuse a product into the difference, and leave its rounding error.
func.func @complex_square(%in: memref<4xf64> {llvm.noalias}, %other: memref<4xf64> {llvm.noalias},
                          %out: memref<4xf64, strided<[1], offset: 4>> {llvm.noalias}) attributes {no_inline} {
  affine.for %i = 0 to 4 step 2 {
    %a = affine.load %in[%i] : memref<4xf64>
    %b = affine.load %in[%i + 1] : memref<4xf64>
    %c = affine.load %other[%i] : memref<4xf64>
    %d = affine.load %other[%i + 1] : memref<4xf64>
    %ac = arith.mulf %a, %c : f64
    %bd = arith.mulf %b, %d : f64
    %ad = arith.mulf %a, %d : f64
    %bc = arith.mulf %b, %c : f64
    %real = arith.subf %ac, %bd : f64
    %imaginary = arith.addf %ad, %bc : f64
    affine.store %real, %out[%i] : memref<4xf64, strided<[1], offset: 4>>
    affine.store %imaginary, %out[%i + 1] : memref<4xf64, strided<[1], offset: 4>>
  }
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %grid = memref.get_global @grid : memref<2x5xi32>
  %block = vector.load %grid[%c0, %c1] : memref<2x5xi32>, vector<2x3xi32>
  vector.print %block : vector<2x3xi32> // > ( ( 1, 2, 3 ), ( 6, 7, 8 ) )
  %row = vector.extract %block[%c1] : vector<3xi32> from vector<2x3xi32>
  %mixed = vector.shuffle %row, %row [2, 3, 1, 0] : vector<3xi32>, vector<3xi32>
  vector.print %mixed : vector<4xi32> // > ( 8, 6, 7, 6 )
  %rows = vector.broadcast %row : vector<3xi32> to vector<2x3xi32>
  %sum = vector.reduction <add>, %row : vector<3xi32> into i32
  %changed = vector.insert %sum, %rows[1, %c0] : i32 into vector<2x3xi32>
  vector.print %changed : vector<2x3xi32> // > ( ( 6, 7, 8 ), ( 21, 7, 8 ) )

  // Three lanes are stored, not the four that hold them.
  vector.store %row, %grid[%c0, %c0] : memref<2x5xi32>, vector<3xi32>
  %four = vector.load %grid[%c0, %c0] : memref<2x5xi32>, vector<4xi32>
  vector.print %four : vector<4xi32> // > ( 6, 7, 8, 3 )

  %less = arith.cmpi ult, %four, %mixed : vector<4xi32>
  %first = vector.create_mask %c2 : vector<4xi1>
  %both = arith.andi %less, %first : vector<4xi1>
  %halves = arith.constant dense<0.5> : vector<4xf64>
  %counted = arith.constant dense<[1.0, 2.0, 3.0, -0.0]> : vector<4xf64>
  %chosen = arith.select %both, %halves, %counted : vector<4xi1>, vector<4xf64>
  vector.print %chosen : vector<4xf64> // > ( 0.5, 2, 3, -0 )
  %bits = vector.bitcast %less : vector<4xi1> to vector<1xi4>
  vector.print %bits : vector<1xi4> // > ( -7 )

  %c3 = arith.constant 3 : index
  %end = vector.maskedload %grid[%c1, %c3], %first, %four : memref<2x5xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.print %end : vector<4xi32> // > ( 8, 9, 8, 3 )
  %gathered = vector.gather %grid[%c0, %c1][%four], %less, %end
    : memref<2x5xi32>, vector<4xi32>, vector<4xi1>, vector<4xi32> into vector<4xi32>
  vector.print %gathered : vector<4xi32> // > ( 7, 9, 8, 4 )

  %steps = vector.step : vector<100xindex>
  %squares = arith.muli %steps, %steps : vector<100xindex>
  %cell = memref.alloca() : memref<vector<100xindex>>
  memref.store %squares, %cell[] : memref<vector<100xindex>>
  %loaded = memref.load %cell[] : memref<vector<100xindex>>
  %total = vector.reduction <add>, %loaded, %c1 : vector<100xindex> into index
  vector.print %total : index // > 328351

  %z = memref.get_global @z : memref<2x4xf64>
  %in = memref.reinterpret_cast %z to offset: [0], sizes: [4], strides: [1] : memref<2x4xf64> to memref<4xf64>
  %same = memref.alloc() : memref<4xf64>
  memref.copy %in, %same : memref<4xf64> to memref<4xf64>
  %out = memref.subview %z[1, 0] [1, 4] [1, 1] : memref<2x4xf64> to memref<4xf64, strided<[1], offset: 4>>
  call @complex_square(%in, %same, %out) : (memref<4xf64>, memref<4xf64>, memref<4xf64, strided<[1], offset: 4>>) -> ()
  memref.dealloc %same : memref<4xf64>
  %squared = vector.load %z[%c1, %c0] : memref<2x4xf64>, vector<4xf64>
  vector.print %squared : vector<4xf64> // > ( 0, 0.02, 0, 0.02 )
  return
}
