// loopwright run --check
// passes: --affine-loop-tile=tile-size=3
// Each cell adds its upper-right neighbour, so rectangular tiles read that neighbour before it is updated.
memref.global "private" @grid : memref<7x8xi32> = dense<1>

func.func @sweep(%g: memref<7x8xi32>) {
  affine.for %r = 1 to 7 {
    affine.for %c = 0 to 7 {
      %up = affine.load %g[%r - 1, %c + 1] : memref<7x8xi32>
      %here = affine.load %g[%r, %c] : memref<7x8xi32>
      %s = arith.addi %up, %here : i32
      affine.store %s, %g[%r, %c] : memref<7x8xi32>
    }
  }
  return
}

func.func @main() {
  %g = memref.get_global @grid : memref<7x8xi32>
  func.call @sweep(%g) : (memref<7x8xi32>) -> ()
  affine.for %c = 0 to 8 {
    %v = affine.load %g[6, %c] : memref<7x8xi32>
    vector.print %v : i32
  }
  return
}
