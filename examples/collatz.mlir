// Follows the Collatz sequence from 27, and keeps every number in a buffer that grows. Nothing here frees anything.

// Returns %list itself if it has room for %count numbers, and else a copy that is twice as large.
func.func private @with_room(%list: memref<?xi64>, %count: index) -> memref<?xi64> {
  %c0 = arith.constant 0 : index
  %size = memref.dim %list, %c0 : memref<?xi64>
  %fits = arith.cmpi ule, %count, %size : index
  %result = scf.if %fits -> memref<?xi64> {
    scf.yield %list : memref<?xi64>
  } else {
    %twice = arith.addi %size, %size : index
    %larger = memref.alloc(%twice) : memref<?xi64>
    %front = memref.subview %larger[0] [%size] [1] : memref<?xi64> to memref<?xi64, strided<[1]>>
    memref.copy %list, %front : memref<?xi64> to memref<?xi64, strided<[1]>>
    scf.yield %larger : memref<?xi64>
  }
  return %result : memref<?xi64>
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c77 = arith.constant 77 : index
  %one = arith.constant 1 : i64
  %three = arith.constant 3 : i64
  %start = arith.constant 27 : i64
  %first = memref.alloc(%c1) : memref<?xi64>
  cf.br ^record(%start, %c0, %first : i64, index, memref<?xi64>)

^record(%number: i64, %position: index, %old: memref<?xi64>):
  %count = arith.addi %position, %c1 : index
  %list = func.call @with_room(%old, %count) : (memref<?xi64>, index) -> memref<?xi64>
  memref.store %number, %list[%position] : memref<?xi64>
  %is_last = arith.cmpi eq, %number, %one : i64
  cf.cond_br %is_last, ^done, ^step

^step:
  %is_odd = arith.trunci %number : i64 to i1
  %half = arith.shrui %number, %one : i64
  %triple = arith.muli %number, %three : i64
  %up = arith.addi %triple, %one : i64
  %next = arith.select %is_odd, %up, %half : i64
  cf.br ^record(%next, %count, %list : i64, index, memref<?xi64>)

^done:
  %highest = memref.load %list[%c77] : memref<?xi64>
  vector.print %count : index
  vector.print %highest : i64
  return
}
