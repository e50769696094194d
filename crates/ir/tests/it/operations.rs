//! How operations, regions and whole files are read and written.

use loopwright_ir::definition::Syntax;
use loopwright_ir::definition::types::ANY;
use loopwright_ir::text::check_format;
use loopwright_ir::{OpDef, ParseOptions, PrintOptions, op};

use crate::{error, reprint, toy};

const PROGRAM: &str = r#"unit @outer attributes {a.b} {
  %cst = constant 1 : index
  %cst_0 = constant {note} true
  %0:2 = add %cst, %cst flags<left> exact : index
  %1:2 = add %0#0, %cst loose : index
  %2 = load %3[%cst, %1#0] if %1#1 by [1, 0] : memref<2x2xf32>
  %3 = "x.later"() <[1]> {text = "\C3\A9"} : () -> memref<2x2xf32>
  scope {
    %cst_1 = toy.constant 2 : i8
  }
  %4 = scope -> i8 {
    %cst_1 = toy.constant 3 : i8
    toy.yield %cst_1 : i8
  }
  "x.regions"() ({
  }, {
  ^bb0:
  }, {
  ^bb0(%arg0: i8):
    toy.jump ^bb2(%arg0 : i8)
  ^bb1:  // no predecessors
    "x.branch"()[^bb3, ^bb3] : () -> ()
  ^bb2(%5: i8):  // pred: ^bb0
    toy.jump ^bb3
  ^bb3:  // 3 preds: ^bb1, ^bb1, ^bb2
    "x.end"(%5) : (i8) -> ()
  }) : () -> ()
}
"#;

#[test]
fn printed_text_reads_back_unchanged() {
    assert_eq!(reprint(PROGRAM, &PrintOptions::default()), PROGRAM);
}

#[test]
fn the_encoding_of_a_file_does_not_matter() {
    let text = format!("\u{feff}// ünïcödé\n{}", PROGRAM.replace("\\C3\\A9", "é")).replace('\n', "\r\n");
    assert_eq!(reprint(&text, &PrintOptions::default()), PROGRAM);
    assert!(reprint("\"a.b\"() : () -> !a.b<\r\n>", &PrintOptions::default()).contains("!a.b<\n>"));
    assert_eq!(error("\u{feff}\r\n  é"), "2:3: expected an operation, found the character U+00E9");
}

#[test]
fn the_generic_form_has_properties_and_segments() {
    let text = "%m, %i = \"x.y\"() : () -> (memref<2xi8>, index)\nload %m[%i] by [0] {extra} : memref<2xi8>
        add %i, %i flags<right, left> loose : index";
    let expected = r#""toy.unit"() ({
  %0:2 = "x.y"() : () -> (memref<2xi8>, index)
  %1 = "toy.load"(%0#0, %0#1) <{operandSegmentSizes = array<i32: 1, 1, 0>, order = array<i64: 0>}> {extra} : (memref<2xi8>, index) -> i8
  %2:2 = "toy.add"(%0#1, %0#1) <{flags = #toy.flags<both>}> : (index, index) -> (index, i1)
}) : () -> ()
"#;
    assert_eq!(reprint(text, &PrintOptions { generic: true, ..PrintOptions::default() }), expected);
}

#[test]
fn locations_may_be_defined_further_down() {
    let text =
        "\"a.b\"() ({\n^entry(%x: i8 loc(#late)):\n}) : () -> () loc(callsite(\"f\" at \"g\"))\n#late = loc(\"f\")";
    let expected = r#"unit {
  "a.b"() ({
  ^bb0(%arg0: i8 loc(#loc)):
  }) : () -> () loc(#loc2)
} loc(#loc3)
#loc = loc("f")
#loc1 = loc("g")
#loc2 = loc(callsite(#loc at #loc1))
#loc3 = loc("test.mlir":1:1)
"#;
    assert_eq!(reprint(text, &PrintOptions { debug_info: true, ..PrintOptions::default() }), expected);
    assert_eq!(error("unit {} loc(#never)"), "1:13: the alias `#never` is never defined");
}

#[test]
fn errors_point_at_their_cause() {
    for (text, expected) in [
        ("add %a, %a loose : i8", "1:5: `%a` is not defined here"),
        ("%a = constant 1\n%a = constant 2", "2:1: `%a` is defined twice"),
        ("%a = constant 1\nadd %a, %a loose : i8", "2:5: `%a` is used as `i8`, but its type is `i64`"),
        ("add %a, %a loose : i8\n%a = constant 1", "1:5: `%a` is used as `i8`, but its type is `i64`"),
        ("%a = constant 1\nadd %a#1, %a loose : i64", "2:5: `%a` has no result number 1: its last is 0"),
        ("%a, %b = constant 1", "1:1: `toy.constant` has 1 results here, but 2 are named"),
        ("scope { %a = constant 1 }\nadd %a, %a loose : i64", "2:5: `%a` is not defined here"),
        ("%a = constant 1\nadd %a, %a loose\nunit {}", "2:17: expected `:`, found `unit`"),
        ("add %a, %a flags<up>", "1:18: expected one of none, both, left, right"),
        ("load %m[] by [] : i8", "1:6: `toy.load` cannot take the type `i8`, which gives its `element` no type"),
        ("scope { jump ^gone }", "1:14: this region has no block `^gone`"),
        ("scope {\n^a:\n^a:\n}", "3:1: `^a` is defined twice"),
        ("scope {", "1:8: expected `}`, found the end of the input"),
        ("\"a.b\"(%a) : () -> ()", "1:7: each operand needs one type, but there are 1 and 0"),
        ("\"a.b", "1:1: this string has no closing `\"` on its line"),
        ("  open.custom", "1:3: unknown operation `open.custom`"),
    ] {
        assert_eq!(error(text), expected);
    }
}

#[test]
fn only_open_dialects_are_kept_without_the_flag() {
    let read = |text| {
        let options = ParseOptions { first_line: 10, ..ParseOptions::default() };
        let result = loopwright_ir::parse(text, "", &toy::registry(), &options);
        result.err().map(|error| (error.position.unwrap().line, error.message.contains("--allow-unregistered-dialect")))
    };
    assert_eq!(read("\"open.op\"() {a = #toy.b} : () -> !open.c"), None);
    assert_eq!(read("\n\"other.op\"() : () -> ()"), Some((11, true)));
    assert_eq!(read("\"toy.op\"() : () -> ()"), Some((10, true)));
    assert_eq!(read("\"open.op\"() : () -> !other.type"), Some((10, true)));
}

op! {
    Faulty = "toy.faulty"
    operands { input: One(ANY) }
    where {}
}

#[test]
fn a_format_must_say_everything() {
    for (format, expected) in [
        ("attr-dict", "lacks `$input`"),
        ("$input type($input)", "lacks `attr-dict`"),
        ("$input attr-dict", "lacks the type of `$input`"),
        ("($input)?", "has an optional group without a `^`"),
        ("$other", "names `$other`, which is no operand, attribute, region or successor"),
    ] {
        let def = Box::leak(Box::new(OpDef { syntax: Syntax::Format(format), ..Faulty::SHARED }));
        assert_eq!(check_format(def), Err(expected.to_owned()));
    }
}
