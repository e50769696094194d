//! Each assumption of the model, just kept and just broken.

use crate::harness::{CALL, Trial, always, defaults, function};
use crate::schedules::MATMUL;

const SHIFTED_COPY: &str = "
func.func @f(%n: index, %from: !view, %to: !view) {
  affine.for %j = 0 to %n { affine.for %i = 0 to %n {
    %x = affine.load %from[%i, %j] : !view
    %y = affine.load %to[%i, %j] : !view
    %z = arith.subf %x, %y : f64
    affine.store %z, %to[%i, %j] : !view
  } }
  return
}";

/// Whether the kernel runs on two 20 by 20 views of one buffer, each given by its offset and strides.
fn runs_on_views(from: [i64; 3], to: [i64; 3]) -> bool {
    let view = |name, [offset, row, column]: [i64; 3]| {
        format!(
            "%{name}0 = arith.constant {offset} : index
             %{name}1 = arith.constant {row} : index
             %{name}2 = arith.constant {column} : index
             %{name} = memref.reinterpret_cast %a to offset: [%{name}0], sizes: [%c20, %c20], strides: [%{name}1, %{name}2]
               : !m to !view\n"
        )
    };
    let call = view("from", from) + &view("to", to) + "call @f(%c20, %from, %to) : (index, !view, !view) -> ()";
    Trial::of(SHIFTED_COPY, &call, &always()).kernel_ran
}

#[test]
fn arrays_may_touch_but_not_overlap() {
    assert!(runs_on_views([0, 20, 1], [400, 20, 1]));
    assert!(!runs_on_views([0, 20, 1], [399, 20, 1]));
    assert!(runs_on_views([400, 20, 1], [0, 20, 1]));
    assert!(!runs_on_views([399, 20, 1], [0, 20, 1]));
}

#[test]
fn a_negative_stride_reaches_below_the_offset() {
    assert!(runs_on_views([0, 20, 1], [780, -20, 1]));
    assert!(!runs_on_views([0, 20, 1], [779, -20, 1]));
}

#[test]
fn only_an_array_that_is_read_may_overlap_itself() {
    assert!(runs_on_views([0, 0, 1], [400, 20, 1]));
    assert!(!runs_on_views([0, 20, 1], [400, 19, 1]));
    assert!(!runs_on_views([0, 20, 1], [400, 0, 1]));
}

#[test]
fn an_open_last_stride_must_be_one() {
    assert!(!runs_on_views([0, 20, 1], [400, 40, 2]));
}

#[test]
fn arrays_that_are_only_read_may_be_one() {
    let call = |arguments| format!("call @f(%c20, {arguments}) : (index, !m, !m, !m) -> ()");
    assert!(Trial::of(&function(MATMUL), &call("%a, %a, %c"), &always()).kernel_ran);
    assert!(!Trial::of(&function(MATMUL), &call("%a, %c, %c"), &always()).kernel_ran);
}

#[test]
fn small_and_empty_calls_run_the_original_loops() {
    for size in ["5", "0", "-3"] {
        let call = format!("%size = arith.constant {size} : index\n{}", CALL.replace("%c20", "%size"));
        assert!(!Trial::of(&function(MATMUL), &call, &defaults()).kernel_ran);
        assert!(Trial::of(&function(MATMUL), &call, &always()).kernel_ran);
    }
}

#[test]
fn a_subscript_that_could_leave_its_dimension_is_tested() {
    // The data never let the store happen, so the program is valid for any shift.
    let nest = function(
        "%never = arith.constant -1.0 : f64
         affine.for %i = 0 to 20 { affine.for %j = 0 to 20 {
           %x = affine.load %A[%i, %j] : !m
           %wanted = arith.cmpf oeq, %x, %never : f64
           scf.if %wanted { affine.store %x, %B[%i, %j + symbol(%n)] : !m }
         } }",
    );
    for (shift, is_in_range) in [(-1, false), (0, true), (20, true), (21, false)] {
        let call = format!("%shift = arith.constant {shift} : index\n{}", CALL.replace("%c20", "%shift"));
        assert_eq!(Trial::of(&nest, &call, &always()).kernel_ran, is_in_range, "shift {shift}");
    }
}

#[test]
fn a_narrow_index_must_not_wrap() {
    let nest = "
      func.func @f(%shift: i8, %A: !m) {
        %first = arith.constant 0 : i8
        %end = arith.constant 20 : i8
        %one = arith.constant 1 : i8
        scf.for %i = %first to %end step %one : i8 {
          %sum = arith.addi %i, %shift : i8
          %is_positive = arith.cmpi sgt, %sum, %first : i8
          scf.if %is_positive {
            %j = arith.index_cast %i : i8 to index
            %x = memref.load %A[%j, %j] : !m
            %y = arith.addf %x, %x : f64
            memref.store %y, %A[%j, %j] : !m
          }
        }
        return
      }";
    for (shift, fits) in [(108, true), (109, false), (-128, true)] {
        let call = format!("%shift = arith.constant {shift} : i8\ncall @f(%shift, %a) : (i8, !m) -> ()");
        assert_eq!(Trial::of(nest, &call, &always()).kernel_ran, fits, "shift {shift}");
    }
}

#[test]
fn a_huge_parameter_runs_the_original_loops() {
    let nest = function(
        "%c0 = arith.constant 0 : index
         %c1 = arith.constant 1 : index
         %c20 = arith.constant 20 : index
         %past = arith.addi %n, %c20 : index
         %end = arith.minsi %past, %c20 : index
         scf.for %i = %c0 to %end step %c1 {
           %x = memref.load %A[%c0, %i] : !m
           memref.store %x, %B[%c0, %i] : !m
         }",
    );
    for (size, is_small) in [(1 << 40, true), (i64::MAX - 9, false), (i64::MIN, false)] {
        let call = format!("%size = arith.constant {size} : index\n{}", CALL.replace("%c20", "%size"));
        assert_eq!(Trial::of(&nest, &call, &always()).kernel_ran, is_small, "size {size}");
    }
}

#[test]
fn views_of_one_buffer_are_analysed_where_they_can_be_seen() {
    let nest = function(
        "%left = memref.subview %A[0, 0] [%n, %n] [1, 1] : !m to memref<?x?xf64, strided<[?, 1]>>
         %right = memref.subview %A[1, 1] [%n, %n] [1, 1] : !m to memref<?x?xf64, strided<[?, 1], offset: ?>>
         affine.for %i = 0 to %n { affine.for %j = 0 to %n {
           %x = affine.load %left[%i, %j] : memref<?x?xf64, strided<[?, 1]>>
           %y = arith.mulf %x, %x : f64
           affine.store %y, %right[%i, %j] : memref<?x?xf64, strided<[?, 1], offset: ?>>
         } }",
    );
    assert!(Trial::of(&nest, CALL, &always()).kernel_ran);
}
