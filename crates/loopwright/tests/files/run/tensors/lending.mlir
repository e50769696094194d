// loopwright run
// A memref that a tensor was made from may change while tensors are still used.
// Upstream differs: it takes `restrict` as a promise that this does not happen.
func.func @last(%any: tensor<*xi32>) -> i32 attributes {no_inline} {
  %c1 = arith.constant 1 : index
  %pair = tensor.cast %any : tensor<*xi32> to tensor<2xi32>
  %element = tensor.extract %pair[%c1] : tensor<2xi32>
  return %element : i32
}

func.func private @unranked(%m: memref<4xi32>) attributes {no_inline} {
  %even = memref.subview %m[0] [2] [2] : memref<4xi32> to memref<2xi32, strided<[2]>>
  %any = memref.cast %even : memref<2xi32, strided<[2]>> to memref<*xi32>
  %t = bufferization.to_tensor %any restrict : memref<*xi32> to tensor<*xi32>
  %element = func.call @last(%t) : (tensor<*xi32>) -> i32
  vector.print %element : i32
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %start = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
  %m = memref.alloc() : memref<4xi32>
  vector.store %start, %m[%c0] : memref<4xi32>, vector<4xi32>
  %t = bufferization.to_tensor %m restrict writable : memref<4xi32> to tensor<4xi32>
  %twice = linalg.add ins(%t, %t : tensor<4xi32>, tensor<4xi32>) outs(%t : tensor<4xi32>) -> tensor<4xi32>
  bufferization.materialize_in_destination %twice in writable %m : (tensor<4xi32>, memref<4xi32>) -> ()
  %squares = arith.muli %twice, %twice : tensor<4xi32>
  %unsigned = builtin.unrealized_conversion_cast %squares : tensor<4xi32> to tensor<4xui32>
  %signless = builtin.unrealized_conversion_cast %unsigned : tensor<4xui32> to tensor<4xi32>
  %a = vector.transfer_read %signless[%c0], %zero : tensor<4xi32>, vector<4xi32>
  vector.print %a : vector<4xi32>
  %b = vector.load %m[%c0] : memref<4xi32>, vector<4xi32>
  vector.print %b : vector<4xi32>
  func.call @unranked(%m) : (memref<4xi32>) -> ()
  return
}
