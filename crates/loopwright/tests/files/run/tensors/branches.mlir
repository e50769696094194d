// loopwright run
// Tensors that pass between the blocks of a function.
// Upstream differs: its bufferisation overwrites the tensor that @looks_back has sent twice.
func.func private @show(%t: tensor<4xi32>) {
  %c0 = arith.constant 0 : index
  %none = arith.constant 0 : i32
  %all = vector.transfer_read %t[%c0], %none : tensor<4xi32>, vector<4xi32>
  vector.print %all : vector<4xi32>
  return
}

// The first tensor is read after the loop, and the last but one in each iteration.
func.func @looks_back(%x: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %first = tensor.splat %x : tensor<4xi32>
  cf.br ^head(%c0, %first, %first : index, tensor<4xi32>, tensor<4xi32>)
^head(%i: index, %now: tensor<4xi32>, %before: tensor<4xi32>):
  %goes_on = arith.cmpi slt, %i, %c3 : index
  cf.cond_br %goes_on, ^body, ^exit
^body:
  %number = arith.index_cast %i : index to i32
  %changed = tensor.insert %number into %now[%i] : tensor<4xi32>
  func.call @show(%before) : (tensor<4xi32>) -> ()
  %next = arith.addi %i, %c1 : index
  cf.br ^head(%next, %changed, %now : index, tensor<4xi32>, tensor<4xi32>)
^exit:
  func.call @show(%first) : (tensor<4xi32>) -> ()
  func.call @show(%now) : (tensor<4xi32>) -> ()
  return
}

// A tensor is changed after a block has taken it as an argument, or a loop has taken it round.
func.func @given_away(%x: i32) {
  %c0 = arith.constant 0 : index
  %nine = arith.constant 9 : i32
  %true = arith.constant true
  %false = arith.constant false
  %a = tensor.splat %x : tensor<4xi32>
  %b = tensor.splat %nine : tensor<4xi32>
  cf.br ^head(%true, %a : i1, tensor<4xi32>)
^head(%goes_on: i1, %seen: tensor<4xi32>):
  %new_a = tensor.insert %nine into %a[%c0] : tensor<4xi32>
  func.call @show(%seen) : (tensor<4xi32>) -> ()
  cf.cond_br %goes_on, ^body, ^exit
^body:
  cf.br ^head(%false, %b : i1, tensor<4xi32>)
^exit:
  %new_b = tensor.insert %x into %b[%c0] : tensor<4xi32>
  cf.br ^last(%new_b : tensor<4xi32>)
^last(%kept: tensor<4xi32>):
  %refilled = linalg.fill ins(%x : i32) outs(%new_b : tensor<4xi32>) -> tensor<4xi32>
  func.call @show(%seen) : (tensor<4xi32>) -> ()
  func.call @show(%new_a) : (tensor<4xi32>) -> ()
  func.call @show(%kept) : (tensor<4xi32>) -> ()
  func.call @show(%refilled) : (tensor<4xi32>) -> ()
  return
}

// A join within a loop takes a tensor from outside, which is changed after the loop.
func.func @kept_by_a_join(%x: i32) {
  %c0 = arith.constant 0 : index
  %nine = arith.constant 9 : i32
  %true = arith.constant true
  %false = arith.constant false
  %a = tensor.splat %x : tensor<4xi32>
  %b = tensor.splat %nine : tensor<4xi32>
  cf.br ^head(%true, %b : i1, tensor<4xi32>)
^head(%goes_on: i1, %best: tensor<4xi32>):
  cf.cond_br %goes_on, ^body, ^exit
^body:
  %is_better = arith.cmpi slt, %x, %nine : i32
  cf.cond_br %is_better, ^take, ^latch(%best : tensor<4xi32>)
^take:
  func.call @show(%best) : (tensor<4xi32>) -> ()
  cf.br ^latch(%a : tensor<4xi32>)
^latch(%chosen: tensor<4xi32>):
  cf.br ^head(%false, %chosen : i1, tensor<4xi32>)
^exit:
  %new_a = tensor.insert %nine into %a[%c0] : tensor<4xi32>
  func.call @show(%best) : (tensor<4xi32>) -> ()
  func.call @show(%new_a) : (tensor<4xi32>) -> ()
  return
}

func.func @main() {
  %seven = arith.constant 7 : i32
  func.call @looks_back(%seven) : (i32) -> ()
  func.call @given_away(%seven) : (i32) -> ()
  func.call @kept_by_a_join(%seven) : (i32) -> ()
  return
}
