// Operations that SPIR gets from OpenCL's library, or must spell out.
func.func @main() {
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  %c0 = arith.constant 0 : index
  %count = memref.alloc() : memref<1xi32>
  %sum = memref.alloc() : memref<1xf64>
  %z = arith.constant 0 : i32
  %zf = arith.constant 0.0 : f64
  memref.store %z, %count[%c0] : memref<1xi32>
  memref.store %zf, %sum[%c0] : memref<1xf64>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1) threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    scf.for %turn = %c0 to %c9 step %c1 {
      %b = arith.index_cast %turn : index to i32
      %k4 = arith.constant 4 : i32
      %i = arith.subi %b, %k4 : i32
      %k3 = arith.constant 3 : i32
      %j = arith.subi %k3, %b : i32
      %o = arith.constant 1 : i32
      %odd = arith.ori %i, %o : i32
      %leading = math.ctlz %i : i32
      %trailing = math.cttz %i : i32
      %ones = math.ctpop %i : i32
      %whole = math.ipowi %odd, %j : i32
      %x = arith.sitofp %odd : i32 to f64
      %power = math.fpowi %x, %j : f64, i32
      %even = math.roundeven %power : f64
      %xf = arith.truncf %x : f64 to f32
      %size = math.absf %xf : f32
      %root = math.sqrt %size : f32
      %exp = math.exp %xf : f32
      %signed = math.copysign %root, %xf : f32
      %rest = arith.remf %power, %x : f64
      %real = math.powf %size, %xf : f32
      %old = memref.atomic_rmw addi %whole, %count[%c0] : (i32, memref<1xi32>) -> i32
      %old2 = memref.atomic_rmw addf %even, %sum[%c0] : (f64, memref<1xf64>) -> f64
      gpu.printf "%d: %d %d %d %d %f %f %.3f %.3f %f %.3f\n", %b, %leading, %trailing, %ones, %whole, %power, %even, %exp, %signed, %rest, %real : i32, i32, i32, i32, i32, f64, f64, f32, f32, f64, f32
    }
    gpu.terminator
  }
  %r = memref.load %count[%c0] : memref<1xi32>
  %s = memref.load %sum[%c0] : memref<1xf64>
  vector.print %r : i32
  vector.print %s : f64
  return
}
