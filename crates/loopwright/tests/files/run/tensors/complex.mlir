// loopwright run
// Each function of complex numbers, and tensors of them.
func.func private @show(%z: complex<f64>) {
  %re = complex.re %z : complex<f64>
  %im = complex.im %z : complex<f64>
  %both = vector.from_elements %re, %im : vector<2xf64>
  vector.print %both : vector<2xf64>
  return
}

func.func @main() {
  %z = complex.constant [0.5, -1.25] : complex<f64>
  %w = complex.constant [-2.0, 3.0] : complex<f64>
  %add = complex.add %z, %w : complex<f64>
  func.call @show(%add) : (complex<f64>) -> ()
  %sub = complex.sub %z, %w : complex<f64>
  func.call @show(%sub) : (complex<f64>) -> ()
  %mul = complex.mul %z, %w : complex<f64>
  func.call @show(%mul) : (complex<f64>) -> ()
  %div = complex.div %z, %w : complex<f64>
  func.call @show(%div) : (complex<f64>) -> ()
  %pow = complex.pow %z, %w : complex<f64>
  func.call @show(%pow) : (complex<f64>) -> ()
  %atan2 = complex.atan2 %z, %w : complex<f64>
  func.call @show(%atan2) : (complex<f64>) -> ()
  %neg = complex.neg %z : complex<f64>
  func.call @show(%neg) : (complex<f64>) -> ()
  %conj = complex.conj %z : complex<f64>
  func.call @show(%conj) : (complex<f64>) -> ()
  %sign = complex.sign %z : complex<f64>
  func.call @show(%sign) : (complex<f64>) -> ()
  %sqrt = complex.sqrt %w : complex<f64>
  func.call @show(%sqrt) : (complex<f64>) -> ()
  %rsqrt = complex.rsqrt %w : complex<f64>
  func.call @show(%rsqrt) : (complex<f64>) -> ()
  %exp = complex.exp %z : complex<f64>
  func.call @show(%exp) : (complex<f64>) -> ()
  %expm1 = complex.expm1 %z : complex<f64>
  func.call @show(%expm1) : (complex<f64>) -> ()
  %log = complex.log %z : complex<f64>
  func.call @show(%log) : (complex<f64>) -> ()
  %log1p = complex.log1p %z : complex<f64>
  func.call @show(%log1p) : (complex<f64>) -> ()
  %sin = complex.sin %z : complex<f64>
  func.call @show(%sin) : (complex<f64>) -> ()
  %cos = complex.cos %z : complex<f64>
  func.call @show(%cos) : (complex<f64>) -> ()
  %tan = complex.tan %z : complex<f64>
  func.call @show(%tan) : (complex<f64>) -> ()
  %tanh = complex.tanh %z : complex<f64>
  func.call @show(%tanh) : (complex<f64>) -> ()
  %r0 = complex.abs %w : complex<f64>
  vector.print %r0 : f64
  %r1 = complex.angle %w : complex<f64>
  vector.print %r1 : f64
  %r2 = complex.eq %z, %z : complex<f64>
  vector.print %r2 : i1
  %r3 = complex.neq %z, %z : complex<f64>
  vector.print %r3 : i1
  %a = arith.constant dense<[(1.0, 2.0), (3.0, -1.0)]> : tensor<2xcomplex<f64>>
  %start = arith.constant dense<(0.5, 0.25)> : tensor<complex<f64>>
  %dot = linalg.dot ins(%a, %a : tensor<2xcomplex<f64>>, tensor<2xcomplex<f64>>) outs(%start : tensor<complex<f64>>) -> tensor<complex<f64>>
  %total = tensor.extract %dot[] : tensor<complex<f64>>
  func.call @show(%total) : (complex<f64>) -> ()
  return
}
