// loopwright run
// A hundred of these buffers are more than the stack holds.
func.func @r(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = memref.alloca() : memref<16000xindex>
  memref.store %n, %a[%n] : memref<16000xindex>
  %z = arith.cmpi eq, %n, %c0 : index
  %r = scf.if %z -> index { scf.yield %c0 : index } else {
    %m = arith.subi %n, %c1 : index
    %s = func.call @r(%m) : (index) -> index
    %l = func.call @g(%a, %n) : (memref<16000xindex>, index) -> index
    %t = arith.addi %s, %l : index
    scf.yield %t : index }
  return %r : index
}
func.func @g(%a: memref<16000xindex>, %n: index) -> index attributes {no_inline} {
  %v = memref.load %a[%n] : memref<16000xindex>
  return %v : index }
func.func @main() {
  %n = arith.constant 100 : index
  %r = call @r(%n) : (index) -> index
  vector.print %r : index
  return }
// Upstream differs: it overflows the stack.
