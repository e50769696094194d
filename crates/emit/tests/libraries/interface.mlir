func.func @int(%class: i32, %result: i1, %N: f64, %0: index) -> (i32, f64, i1) {
  return %class, %N, %result : i32, f64, i1
}

// These two must not capture the calls that they make.
func.func @exp(%x: f64) -> f64 {
  %e = math.exp %x : f64
  %twice = arith.addf %e, %e : f64
  return %twice : f64
}

func.func @free(%a: memref<?xf64>) {
  memref.dealloc %a : memref<?xf64>
  return
}

func.func @main() -> i32 {
  %0 = arith.constant 7 : i32
  return %0 : i32
}

func.func @a.b() -> i32 {
  %0 = arith.constant 1 : i32
  return %0 : i32
}

func.func @a_b() -> i32 {
  %0 = arith.constant 2 : i32
  return %0 : i32
}

func.func @"\22); */ é\0A"() -> i32 {
  %0 = arith.constant 3 : i32
  return %0 : i32
}

func.func @column(%matrix: memref<?x?xf64, strided<[?, ?], offset: ?>>, %j: index) -> memref<?xf64> {
  %zero = arith.constant 0 : index
  %rows = memref.dim %matrix, %zero : memref<?x?xf64, strided<[?, ?], offset: ?>>
  %view = memref.subview %matrix[0, %j] [%rows, 1] [1, 1]
    : memref<?x?xf64, strided<[?, ?], offset: ?>> to memref<?xf64, strided<[?], offset: ?>>
  %copy = memref.alloc(%rows) : memref<?xf64>
  memref.copy %view, %copy : memref<?xf64, strided<[?], offset: ?>> to memref<?xf64>
  return %copy : memref<?xf64>
}

func.func private @expanded(memref<?xf64>) -> f64
func.func private @by_pointer(memref<*xf64>) -> (i32, f64) attributes {llvm.emit_c_interface}

func.func @call_back(%a: memref<?xf64>, %f: (f64, f64) -> f64) -> f64 {
  %any = memref.cast %a : memref<?xf64> to memref<*xf64>
  %first = call @expanded(%a) : (memref<?xf64>) -> f64
  %pair:2 = call @by_pointer(%any) : (memref<*xf64>) -> (i32, f64)
  %both = call_indirect %f(%first, %pair#1) : (f64, f64) -> f64
  return %both : f64
}

func.func @packed(%small: i5, %half: bf16, %any: memref<*xf64>) -> (i32, f32, memref<*xf64>, memref<?xf64>) {
  %integer = arith.extsi %small : i5 to i32
  %float = arith.extf %half : bf16 to f32
  %ranked = memref.cast %any : memref<*xf64> to memref<?xf64>
  return %integer, %float, %any, %ranked : i32, f32, memref<*xf64>, memref<?xf64>
}
