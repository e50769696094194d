// loopwright run
// Parallel nests of every kind, with several reductions, and with no iterations or no loops.
func.func @reduce(%table: memref<4x6xi32>, %rows: index) {
  %r:3 = affine.parallel (%i, %j) = (0, max(1, symbol(%rows) - 3)) to (symbol(%rows), min(6, symbol(%rows) * 2))
      step (1, 2) reduce ("addi", "muli", "maximumf") -> (i32, i32, f32) {
    %v = affine.load %table[%i, %j] : memref<4x6xi32>
    %f = arith.sitofp %v : i32 to f32
    affine.yield %v, %v, %f : i32, i32, f32
  }
  vector.print %r#0 : i32
  vector.print %r#1 : i32
  vector.print %r#2 : f32

  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %four = arith.constant 4 : index
  %hundred = arith.constant 100 : i32
  %s:2 = scf.parallel (%i, %j, %once) = (%zero, %one, %zero) to (%rows, %four, %one) step (%one, %one, %one)
      init (%hundred, %hundred) -> (i32, i32) {
    %v = memref.load %table[%i, %j] : memref<4x6xi32>
    scf.reduce(%v, %v : i32, i32) {
    ^sum(%a: i32, %b: i32):
      %c = arith.addi %a, %b : i32
      scf.reduce.return %c : i32
    }, {
    ^least(%a: i32, %b: i32):
      %less = arith.cmpi slt, %a, %b : i32
      %c = scf.if %less -> i32 {
        scf.yield %a : i32
      } else {
        scf.yield %b : i32
      }
      scf.reduce.return %c : i32
    }
  }
  vector.print %s#0 : i32
  vector.print %s#1 : i32
  return
}

func.func @main() {
  %table = memref.alloca() : memref<4x6xi32>
  scf.forall (%i, %j) in (4, 6) {
    %n = affine.apply affine_map<(d0, d1) -> (d0 * 6 + d1 - 8)>(%i, %j)
    %v = arith.index_cast %n : index to i32
    memref.store %v, %table[%i, %j] : memref<4x6xi32>
  }
  affine.parallel () = () to () {
    %row = affine.vector_load %table[3, 2] : memref<4x6xi32>, vector<2xi32>
    affine.vector_store %row, %table[0, 0] : memref<4x6xi32>, vector<2xi32>
  }
  affine.for %rows = 0 to 5 step 2 {
    func.call @reduce(%table, %rows) : (memref<4x6xi32>, index) -> ()
  }
  return
}
// Upstream differs: it cannot lower an `affine.parallel` without loops.
