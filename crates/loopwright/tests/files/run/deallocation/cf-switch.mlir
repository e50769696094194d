// loopwright run
// A three-way cf.switch hands a different heap buffer to the join block on each edge.
func.func private @box(%v: i32) -> memref<1xi32> {
  %m = memref.alloc() : memref<1xi32>
  affine.store %v, %m[0] : memref<1xi32>
  return %m : memref<1xi32>
}

func.func @route(%key: i32) {
  %c10 = arith.constant 10 : i32
  %c20 = arith.constant 20 : i32
  %x = func.call @box(%c10) : (i32) -> memref<1xi32>
  %y = func.call @box(%c20) : (i32) -> memref<1xi32>
  cf.switch %key : i32, [
    default: ^other,
    0: ^join(%x : memref<1xi32>),
    1: ^join(%y : memref<1xi32>)
  ]
^other:
  %z = func.call @box(%key) : (i32) -> memref<1xi32>
  cf.br ^join(%z : memref<1xi32>)
^join(%m: memref<1xi32>):
  %v = affine.load %m[0] : memref<1xi32>
  vector.print %v : i32
  return
}

func.func @main() {
  %a = arith.constant 0 : i32
  %b = arith.constant 1 : i32
  %c = arith.constant 9 : i32
  func.call @route(%a) : (i32) -> ()
  func.call @route(%b) : (i32) -> ()
  func.call @route(%c) : (i32) -> ()
  return
}
