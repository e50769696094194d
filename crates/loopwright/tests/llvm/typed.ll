; Typed pointers and top-tested loops, as LLVM wrote them before version 15 and before it rotated anything.

target datalayout = "e-m:e-i64:64-f80:128-n8:16:32:64-S128"

@a = global [64 x [64 x float]] zeroinitializer
@c = global [64 x [64 x float]] zeroinitializer
@format = private constant [4 x i8] c"%a\0A\00"
@failing = private constant [8 x i8] c"failing\00"

define void @fast_square([64 x float]* %c, [64 x float]* %a, i32 %n) #0 {
entry:
  br label %i.test

i.test:
  %i = phi i32 [ 0, %entry ], [ %i.next, %i.step ]
  %i.runs = icmp slt i32 %i, %n
  br i1 %i.runs, label %j.test, label %end

j.test:
  %j = phi i32 [ 0, %i.test ], [ %j.next, %j.step ]
  %j.runs = icmp slt i32 %j, %n
  br i1 %j.runs, label %k.test, label %i.step

k.test:
  %k = phi i32 [ 0, %j.test ], [ %k.next, %body ]
  %k.runs = icmp slt i32 %k, %n
  br i1 %k.runs, label %body, label %j.step

body:
  %p = getelementptr inbounds [64 x float], [64 x float]* %a, i32 %i, i32 %k
  %q = getelementptr inbounds [64 x float], [64 x float]* %a, i32 %k, i32 %j
  %r = getelementptr inbounds [64 x float], [64 x float]* %c, i32 %i, i32 %j
  %left = load float, float* %p, align 4
  %right = load float, float* %q, align 4
  %old = load float, float* %r, align 4
  %product = fmul float %left, %right
  %new = fadd float %old, %product
  store float %new, float* %r, align 4
  %k.next = add nsw i32 %k, 1
  br label %k.test

j.step:
  %j.next = add nsw i32 %j, 1
  br label %j.test

i.step:
  %i.next = add nsw i32 %i, 1
  br label %i.test

end:
  ret void
}

define float @fast_fill() {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %p = getelementptr float, float* bitcast ([64 x [64 x float]]* @a to float*), i64 %i
  %number = uitofp i64 %i to float
  %value = fdiv float %number, 7.000000e+03
  store float %value, float* %p
  %i.next = add nuw nsw i64 %i, 1
  %ends = icmp eq i64 %i.next, 4096
  br i1 %ends, label %end, label %loop

end:
  ret float %value
}

define void @print(float* %p) {
  %value = load float, float* %p
  %wide = fpext float %value to double
  %format = getelementptr [4 x i8], [4 x i8]* @format, i64 0, i64 0
  call i32 (i8*, ...) @printf(i8* %format, double %wide)
  call i32 @fflush(i8* null)
  ret void
}

define i32 @main() {
  %a = getelementptr [64 x [64 x float]], [64 x [64 x float]]* @a, i64 0, i64 0
  %c = getelementptr [64 x [64 x float]], [64 x [64 x float]]* @c, i64 0, i64 0
  %in.a = getelementptr [64 x float], [64 x float]* %a, i64 2, i64 1
  %in.c = getelementptr [64 x float], [64 x float]* %c, i64 60, i64 59
  %last = call float @fast_fill()
  store float %last, float* %in.c
  call void @fast_square([64 x float]* %c, [64 x float]* %a, i32 61)
  call void @print(float* %in.c)
  call i32 @puts(i8* getelementptr ([8 x i8], [8 x i8]* @failing, i64 0, i64 0))
  call i32 @fflush(i8* null)
  call void @fast_square([64 x float]* %a, [64 x float]* %a, i32 5)
  call void @print(float* %in.a)
  ret i32 0
}

declare i32 @printf(i8*, ...)
declare i32 @puts(i8*)
declare i32 @fflush(i8*)

attributes #0 = { nounwind "target-cpu"="x86-64" "target-features"="+sse2,+avx" }
