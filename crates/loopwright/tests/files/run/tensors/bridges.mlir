// loopwright run
// A tensor keeps the elements that its memref had.
// Upstream differs: it refuses `to_tensor` without `restrict`.
func.func private @twice(%a: tensor<3xi32>) -> tensor<3xi32> {
  %b = linalg.add ins(%a, %a : tensor<3xi32>, tensor<3xi32>) outs(%a : tensor<3xi32>) -> tensor<3xi32>
  return %b : tensor<3xi32>
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero_i32 = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %buffer = memref.alloc() : memref<3xi32>
  linalg.fill ins(%one : i32) outs(%buffer : memref<3xi32>)
  %before = bufferization.to_tensor %buffer : memref<3xi32> to tensor<3xi32>
  memref.store %zero_i32, %buffer[%c0] : memref<3xi32>
  %p1 = vector.transfer_read %before[%c0], %zero_i32 : tensor<3xi32>, vector<3xi32>
  vector.print %p1 : vector<3xi32>
  %weights = arith.constant dense_resource<weights> : tensor<3xi32>
  %sum = arith.addi %before, %weights : tensor<3xi32>
  %seen = bufferization.to_buffer %sum read_only : tensor<3xi32> to memref<3xi32>
  %later = linalg.fill ins(%one : i32) outs(%sum : tensor<3xi32>) -> tensor<3xi32>
  %changed = bufferization.to_buffer %later : tensor<3xi32> to memref<3xi32>
  memref.store %zero_i32, %changed[%c1] : memref<3xi32>
  %first = vector.load %seen[%c0] : memref<3xi32>, vector<3xi32>
  vector.print %first : vector<3xi32>
  %p2 = vector.transfer_read %later[%c0], %zero_i32 : tensor<3xi32>, vector<3xi32>
  vector.print %p2 : vector<3xi32>
  %copy = bufferization.alloc_tensor() copy(%weights) : tensor<3xi32>
  bufferization.materialize_in_destination %copy in writable %buffer : (tensor<3xi32>, memref<3xi32>) -> ()
  bufferization.dealloc_tensor %copy : tensor<3xi32>
  %second = vector.load %buffer[%c0] : memref<3xi32>, vector<3xi32>
  vector.print %second : vector<3xi32>
  // Once a tensor that shares the buffer has been read, the buffer may change.
  %shared = bufferization.to_tensor %buffer restrict : memref<3xi32> to tensor<3xi32>
  %squares = arith.muli %shared, %shared : tensor<3xi32>
  memref.store %one, %buffer[%c0] : memref<3xi32>
  %more = arith.addi %squares, %weights : tensor<3xi32>
  %third = vector.transfer_read %more[%c0], %zero_i32 : tensor<3xi32>, vector<3xi32>
  vector.print %third : vector<3xi32>
  %function = func.constant @twice : (tensor<3xi32>) -> tensor<3xi32>
  %doubled = func.call_indirect %function(%weights) : (tensor<3xi32>) -> tensor<3xi32>
  %p3 = vector.transfer_read %doubled[%c0], %zero_i32 : tensor<3xi32>, vector<3xi32>
  vector.print %p3 : vector<3xi32>
  return
}

{-#
  dialect_resources: { builtin: { weights: "0x040000000A000000140000001E000000" } }
#-}
