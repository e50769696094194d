// loopwright run
// A loop made of cf branches replaces its buffer on every trip, so each old one must be freed on the back edge.
func.func private @box(%v: i32) -> memref<1xi32> {
  %m = memref.alloc() : memref<1xi32>
  affine.store %v, %m[0] : memref<1xi32>
  return %m : memref<1xi32>
}

func.func @main() {
  %one = arith.constant 1 : i32
  %limit = arith.constant 100 : i32
  %first = func.call @box(%one) : (i32) -> memref<1xi32>
  cf.br ^head(%first : memref<1xi32>)
  ^head(%cur: memref<1xi32>):
  %v = affine.load %cur[0] : memref<1xi32>
  %more = arith.cmpi slt, %v, %limit : i32
  cf.cond_br %more, ^grow, ^done
  ^grow:
  %twice = arith.addi %v, %v : i32
  %next = func.call @box(%twice) : (i32) -> memref<1xi32>
  cf.br ^head(%next : memref<1xi32>)
  ^done:
  vector.print %v : i32
  return
}
