// loopwright opt --split-input-file --verify-diagnostics
func.func @forms(%p: !llvm.ptr, %i: i64, %j: i32) {
  %a = llvm.alloca %i x !llvm.array<4 x f64> {alignment = 8 : i64} : (i64) -> !llvm.ptr
  %q = llvm.getelementptr inbounds|nuw %p[%i, 1, %j] : (!llvm.ptr, i64, i32) -> !llvm.ptr, !llvm.struct<(i32, array<3 x f32>)>
  %r = llvm.getelementptr nusw %p[-3] : (!llvm.ptr) -> !llvm.ptr, i8
  %v = llvm.load volatile %q {alignment = 4 : i64} : !llvm.ptr -> f32
  %w = llvm.load %q atomic syncscope("one") monotonic invariant {alignment = 4 : i64} : !llvm.ptr -> f32
  %x = llvm.load %q invariant_group : !llvm.ptr -> f32
  "llvm.store"(%v, %r) <{ordering = 0 : i64, volatile_}> : (f32, !llvm.ptr) -> ()
  return
}

// -----

func.func @no_such_field(%p: !llvm.ptr) {
  // expected-error @+1 {{the number of a field}}
  %q = llvm.getelementptr %p[0, 2] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i32, f32)>
  return
}
