// The host's probe sees each range, on the thread that runs it.
func.func private @probe(index, index)

func.func private @worker(%begin: index, %end: index, %out: memref<?xf64> {llvm.noalias}, %divisor: f64) attributes {no_inline} {
  call @probe(%begin, %end) : (index, index) -> ()
  affine.for %i = %begin to %end {
    %old = affine.load %out[%i] : memref<?xf64>
    %new = arith.divf %old, %divisor : f64
    affine.store %new, %out[%i] : memref<?xf64>
  }
  return
}

func.func @divide(%out: memref<?xf64>, %divisor: f64) {
  %zero = arith.constant 0 : index
  %count = memref.dim %out, %zero : memref<?xf64>
  %enabled = "lw.enabled"() : () -> i1
  "lw.launch"(%count, %enabled, %out, %divisor) <{worker = @worker}> : (index, i1, memref<?xf64>, f64) -> ()
  return
}
