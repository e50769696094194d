//! The text form of all dialects together.

mod damage;

use loopwright_dialects::{ParseOptions, parse, registry};
use loopwright_ir::text::check_format;
use loopwright_ir::{Diagnostic, PrintOptions, print};

/// Programs as the printer writes them.
fn samples() -> impl Iterator<Item = &'static str> {
    include_str!("samples.mlir").split("\n// -----\n")
}

fn reprint(text: &str, generic: bool) -> Result<String, Diagnostic> {
    let module = parse(text, "test.mlir", &ParseOptions { allow_unregistered: true, ..ParseOptions::default() })?;
    Ok(print(&module, &PrintOptions { generic, ..PrintOptions::default() }))
}

#[test]
fn every_format_compiles() {
    for def in registry().defs() {
        assert_eq!(check_format(def), Ok(()), "{}", def.name);
    }
}

#[test]
fn samples_read_back_from_both_forms() {
    for sample in samples() {
        assert_eq!(reprint(sample, false).unwrap(), sample);
        assert_eq!(reprint(&reprint(sample, true).unwrap(), false).unwrap(), sample);
    }
}

#[test]
fn a_file_has_one_module_around_it() {
    assert_eq!(reprint("", false).unwrap(), "module {\n}\n");
    assert_eq!(reprint("module @a {}", false).unwrap(), "module @a {\n}\n");
    assert_eq!(reprint("module {} module {}", false).unwrap(), "module {\n  module {\n  }\n  module {\n  }\n}\n");
    assert!(reprint("module attributes {plain} {}", false).unwrap_err().message.contains("`my.plain`"));
}

#[test]
fn the_other_dialects_of_mlir_need_no_flag() {
    let error = |text| parse(text, "", &ParseOptions::default()).err().map(|error| error.message);
    assert_eq!(error("\"linalg.x\"() {a = #gpu.thread<x>} : () -> !llvm.ptr"), None);
    assert_eq!(error("tosa.abs : tensor<f32>").unwrap(), "unknown operation `tosa.abs`");
    assert!(error("\"arith.x\"() : () -> ()").unwrap().contains("--allow-unregistered-dialect"));
}

#[test]
fn segment_sizes_may_be_missing_or_have_their_former_name() {
    assert!(reprint("\"memref.alloc\"() : () -> memref<f32>", false).unwrap().contains("memref.alloc() : memref<f32>"));
    let former = "%n = index.constant 1 \"memref.alloc\"(%n) {operand_segment_sizes = array<i32: 1, 0>} : (index) -> memref<?xi8>";
    assert!(reprint(former, false).unwrap().contains("memref.alloc(%idx1) : memref<?xi8>"));
}

#[test]
fn empty_flags_are_written_only_where_mlir_keeps_them() {
    let text = "#none = #arith.fastmath<none> %a = ub.poison : f16
        arith.negf %a fastmath #none : f16 arith.extf %a fastmath<none> : f16 to f32";
    let printed = reprint(text, false).unwrap();
    assert!(printed.contains("arith.negf %0 : f16") && printed.contains("arith.extf %0 fastmath<none> :"), "{printed}");
}
