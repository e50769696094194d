// loopwright run
!record = !llvm.struct<(i8, array<3 x f32>, ptr)>
!tight = !llvm.struct<"tight", packed (i8, i64)>
func.func @distance(%a: !llvm.ptr, %b: !llvm.ptr) {
  %from = llvm.ptrtoint %a : !llvm.ptr to i64
  %to = llvm.ptrtoint %b : !llvm.ptr to i64
  %bytes = arith.subi %to, %from : i64
  vector.print %bytes : i64
  return
}
func.func @main() {
  %two = arith.constant 2 : i32
  %back = arith.constant -1 : i8
  %value = arith.constant 2.5 : f32
  %records = llvm.alloca %two x !record : (i32) -> !llvm.ptr
  %last = llvm.getelementptr inbounds %records[1, 1, %two] : (!llvm.ptr, i32) -> !llvm.ptr, !record
  call @distance(%records, %last) : (!llvm.ptr, !llvm.ptr) -> ()
  %field = llvm.getelementptr %last[%back, 1] : (!llvm.ptr, i8) -> !llvm.ptr, !tight
  call @distance(%last, %field) : (!llvm.ptr, !llvm.ptr) -> ()
  %link = llvm.getelementptr %records[0, 2] : (!llvm.ptr) -> !llvm.ptr, !record
  llvm.store %last, %link : !llvm.ptr, !llvm.ptr
  llvm.store %value, %last : f32, !llvm.ptr
  %pointer = llvm.load %link : !llvm.ptr -> !llvm.ptr
  %bits = llvm.load %pointer : !llvm.ptr -> i32
  vector.print %bits : i32
  return
}
