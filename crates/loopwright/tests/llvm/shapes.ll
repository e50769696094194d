; Control flow and interfaces that compilers seldom write. Each function called fast_* must get a kernel.

%pair = type <{ i8, [40 x [40 x i32]] }>

@a = internal global [1600 x double] zeroinitializer
@b = internal global [1600 x double] zeroinitializer
@packed = internal global %pair zeroinitializer
@format = private constant [11 x i8] c"%a %ld %d\0A\00"
@failing = private constant [8 x i8] c"failing\00"

; Two edges lead in, one of them twice, and blocks and values have no names.
define double @fast_entries(i32, ptr, i64) {
  switch i32 %0, label %4 [
    i32 1, label %5
    i32 2, label %5
  ]

  br label %5

  %6 = phi i64 [ 1, %3 ], [ 1, %3 ], [ 0, %4 ], [ %12, %5 ]
  %7 = getelementptr double, ptr %1, i64 %6
  %8 = trunc i64 %6 to i32
  %9 = mul i32 %8, %8
  %10 = sitofp i32 %9 to double
  %11 = call double @sqrt(double %10)
  store double %11, ptr %7
  %12 = add nsw i64 %6, 1
  %13 = icmp slt i64 %12, %2
  br i1 %13, label %5, label %14, !llvm.loop !0

  ret double %11
}

; The second loop starts where the first ended, behind a call, and both leave values of odd types.
define i64 @"fast_two \22loops\22"(ptr %x, i64 %n, i1 %flag, i24 %odd) {
"the start":
  br label %first

first:
  %i = phi i64 [ 0, %"the start" ], [ %i.next, %first ]
  %p = phi ptr [ %x, %"the start" ], [ %p.next, %first ]
  %old = load double, ptr %p
  %wide = sitofp i24 %odd to double
  %added = select i1 %flag, double %wide, double 0x3FF8000000000000
  %new = fadd double %old, %added
  store double %new, ptr %p
  %is.large = fcmp ogt double %new, 1.000000e+01
  %p.next = getelementptr i8, ptr %p, i64 8
  %i.next = add nuw i64 %i, 1
  %half = lshr i64 %n, 1
  %ends = icmp eq i64 %i.next, %half
  br i1 %ends, label %between, label %first

between:
  %unused = call i32 @fflush(ptr null)
  br label %second

second:
  %j = phi i64 [ %i.next, %between ], [ %j.next, %body ]
  %more = icmp ult i64 %j, %n
  br i1 %more, label %body, label %end

body:
  %distance = sub i64 %j, %i.next
  %q = getelementptr double, ptr %p.next, i64 %distance
  %value = load double, ptr %q
  %scaled = fmul double %value, %new
  store double %scaled, ptr %q
  %j.next = add i64 %j, 1
  br label %second

end:
  %last = phi i64 [ %j, %second ]
  %bit = zext i1 %is.large to i64
  %result = add i64 %last, %bit
  ret i64 %result
}

; A switch, a block that two branches share, a packed struct, and a check that ends the program.
define void @fast_branches(i64 %n, i64 %limit) {
entry:
  br label %rows

rows:
  %i = phi i64 [ 0, %entry ], [ %i.next, %row.end ]
  br label %columns

columns:
  %j = phi i64 [ 0, %rows ], [ %j.next, %join ]
  %sum = add nsw i64 %i, %j
  %is.outside = icmp sge i64 %sum, %limit
  br i1 %is.outside, label %fail, label %inside

inside:
  %p = getelementptr %pair, ptr @packed, i64 0, i32 1, i64 %i, i64 %j
  %old = load i32, ptr %p, align 1
  %kind = and i32 %old, 3
  switch i32 %kind, label %other [
    i32 0, label %shared
    i32 2, label %join
  ]

other:
  %is.low = icmp slt i64 %j, %i
  br i1 %is.low, label %shared, label %join

shared:
  %narrow = trunc i64 %sum to i32
  %mixed = xor i32 %narrow, -1
  br label %join

join:
  %new = phi i32 [ %mixed, %shared ], [ 7, %inside ], [ %old, %other ]
  store i32 %new, ptr %p, align 1
  %j.next = add nsw i64 %j, 1
  %low.half = trunc i64 %j.next to i32
  %count = trunc i64 %n to i32
  %goes.on = icmp ne i32 %low.half, %count
  br i1 %goes.on, label %columns, label %row.end

row.end:
  %i.next = add nsw i64 %i, 1
  %ends = icmp eq i64 %i.next, %n
  br i1 %ends, label %end, label %rows

fail:
  call void @print(double 0.0, i64 %sum)
  call void @exit(i32 0)
  unreachable

end:
  ret void
}

; What is carried is also stored, but the store to %y may change it in memory.
define void @fast_carried(ptr %x, ptr %y, i64 %n) {
entry:
  %first = load double, ptr %x
  br label %loop

loop:
  %i = phi i64 [ 1, %entry ], [ %i.next, %loop ]
  %previous = phi double [ %first, %entry ], [ %next, %loop ]
  %next = fadd double %previous, 1.0
  %p = getelementptr double, ptr %x, i64 %i
  store double %next, ptr %p
  %q = getelementptr double, ptr %y, i64 %i
  store double 0.5, ptr %q
  %i.next = add nsw i64 %i, 1
  %goes.on = icmp slt i64 %i.next, %n
  br i1 %goes.on, label %loop, label %end

end:
  ret void
}

define void @print(double %result, i64 %number) {
entry:
  br label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %sum = phi double [ %result, %entry ], [ %sum.next, %loop ]
  %hash = phi i32 [ 0, %entry ], [ %hash.next, %loop ]
  %p = getelementptr double, ptr @a, i64 %i
  %q = getelementptr i32, ptr getelementptr (i8, ptr @packed, i64 1), i64 %i
  %real = load volatile double, ptr %p
  %whole = load i32, ptr %q, align 1
  %sum.next = fadd double %sum, %real
  %spread = mul i32 %hash, 31
  %hash.next = add i32 %spread, %whole
  %i.next = add i64 %i, 1
  %ends = icmp eq i64 %i.next, 1600
  br i1 %ends, label %end, label %loop

end:
  call i32 (ptr, ...) @printf(ptr @format, double %sum.next, i64 %number, i32 %hash.next)
  call i32 @fflush(ptr null)
  ret void
}

define i32 @main() {
  %whole = call double @fast_entries(i32 0, ptr @a, i64 1600)
  %part = call double @fast_entries(i32 2, ptr @a, i64 100)
  %both = fadd double %whole, %part
  %last = call i64 @"fast_two \22loops\22"(ptr @a, i64 301, i1 true, i24 -3)
  call void @fast_branches(i64 40, i64 79)
  call void @fast_branches(i64 33, i64 1000)
  call void @print(double %both, i64 %last)
  call void @fast_carried(ptr @a, ptr @b, i64 50)
  call void @print(double 0.0, i64 0)
  call i32 @puts(ptr @failing)
  call i32 @fflush(ptr null)
  call void @fast_carried(ptr @a, ptr @a, i64 50)
  %once = call double @fast_entries(i32 1, ptr @a, i64 -5)
  call void @print(double %once, i64 0)
  call void @fast_branches(i64 40, i64 78)
  ret i32 1
}

declare double @sqrt(double)
declare i32 @printf(ptr, ...)
declare i32 @puts(ptr)
declare i32 @fflush(ptr)
declare void @exit(i32)

!0 = distinct !{!0, !41}
!41 = !{!"llvm.loop.mustprogress"}
