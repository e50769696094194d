memref.global "private" @state : memref<i64> = dense<1>
memref.global "private" @shared : memref<4xi32> = dense<[2, 3, 5, 7]>

// A number below %count.
func.func private @draw(%count: index) -> index {
  %state = memref.get_global @state : memref<i64>
  %factor = arith.constant 6364136223846793005 : i64
  %increment = arith.constant 1442695040888963407 : i64
  %shift = arith.constant 40 : i64
  %old = memref.load %state[] : memref<i64>
  %product = arith.muli %old, %factor : i64
  %new = arith.addi %product, %increment : i64
  memref.store %new, %state[] : memref<i64>
  %high = arith.shrui %new, %shift : i64
  %number = arith.index_cast %high : i64 to index
  %result = arith.remui %number, %count : index
  return %result : index
}

func.func private @fill(%buffer: memref<?xi32, strided<[?], offset: ?>>, %first: i32) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %size = memref.dim %buffer, %zero : memref<?xi32, strided<[?], offset: ?>>
  scf.for %i = %zero to %size step %one {
    %step = arith.index_cast %i : index to i32
    %value = arith.addi %first, %step : i32
    memref.store %value, %buffer[%i] : memref<?xi32, strided<[?], offset: ?>>
  }
  return
}
