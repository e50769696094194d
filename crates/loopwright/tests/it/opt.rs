//! The conventions that `opt` shares with mlir-opt.

use std::fs::File;

use crate::harness::{Folder, Outcome};

const PROGRAM: &str = "\
func.func private @twice(%x: i32) -> i32 {
  %a = arith.muli %x, %x : i32
  %b = arith.muli %x, %x : i32
  %c = arith.addi %a, %b : i32
  return %c : i32
}
func.func @f(%x: i32) -> i32 {
  %y = call @twice(%x) : (i32) -> i32
  return %y : i32
}
";

fn folder() -> Folder {
    Folder::with(&[("a.mlir", PROGRAM)])
}

fn products(flags: &str) -> usize {
    folder().run(&format!("opt a.mlir {flags}")).succeeds().matches("arith.muli").count()
}

#[test]
fn input_and_output_are_files_or_standard_streams() {
    let folder = folder();
    let printed = folder.run("opt a.mlir").succeeds();
    for line in ["opt", "opt -", "opt - -o -", "opt -o /dev/stdout"] {
        assert_eq!(
            Outcome::of(folder.command(line).stdin(File::open(folder.path("a.mlir")).unwrap())).succeeds(),
            printed
        );
    }
    for (flags, name) in [("-o b", "b"), ("-o=c", "c"), ("--o d", "d"), ("-o a.mlir", "a.mlir")] {
        assert_eq!(folder.run(&format!("opt a.mlir {flags}")).succeeds(), "");
        assert_eq!(folder.read(name), printed);
    }
}

#[test]
fn a_failure_leaves_the_output_as_it_was() {
    let folder = Folder::with(&[("a.mlir", "module {}\n// -----\nbad"), ("out", "old")]);
    folder.run("opt a.mlir --split-input-file -o out").ends(1, &["a.mlir:3:1"]);
    assert_eq!(folder.read("out"), "old");
    assert_eq!(folder.list("."), ["a.mlir", "out"]);
}

#[test]
fn passes_are_flags_with_one_dash_or_two() {
    assert_eq!(products("-mlir-disable-threading --verify-each=false"), 2);
    assert_eq!(products("-cse"), 1);
    assert_eq!(products("--canonicalize='max-iterations=3 top-down=true' --cse -verify-each"), 1);
}

#[test]
fn passes_run_in_the_order_given() {
    let outcome =
        folder().run("opt a.mlir --cse --symbol-dce --cse --mlir-print-ir-after-all --mlir-print-ir-before-all");
    let dumps: Vec<_> = outcome.stderr.lines().filter_map(|line| line.strip_prefix("// -----// IR Dump ")).collect();
    let wanted = ["Before cse", "After cse", "Before symbol-dce", "After symbol-dce", "Before cse", "After cse"];
    assert_eq!(dumps, wanted.map(|dump| format!("{dump} //----- //")));
}

#[test]
fn a_pipeline_runs_passes_on_the_operations_that_it_names() {
    assert_eq!(products("--pass-pipeline='builtin.module(func.func(cse), inline{max-iterations=2})'"), 1);
    assert_eq!(products("-pass-pipeline 'any( any(cse) )'"), 1);
    assert_eq!(products("--pass-pipeline='builtin.module(builtin.module(cse))'"), 2);
    assert_eq!(products("--pass-pipeline='builtin.module()'"), 2);
}

#[test]
fn mistakes_in_passes_are_explained() {
    let folder = folder();
    for (flags, phrase) in [
        ("--canonicalise", "--canonicalize"),
        ("--frobnicate-loops", "lists the passes"),
        ("--pass-pipeline='builtin.module(canonicalise)'", "did you mean 'canonicalize'?"),
        ("--pass-pipeline='builtin.module(cse'", "missing ')'"),
        ("--pass-pipeline='func.func(cse)'", "builtin.module(func.func(cse))"),
        ("--pass-pipeline='builtin.module(func.fun(cse))'", "func.fun"),
        ("--pass-pipeline='builtin.module(func.func(symbol-dce))'", "symbol table"),
        ("--pass-pipeline='builtin.module(cse)' --cse", "together"),
        ("--canonicalize=max-iteration=3", "did you mean 'max-iterations'?"),
        ("--canonicalize=max-iterations=many", "a number"),
        ("--cse=fast", "takes no options"),
    ] {
        folder.run(&format!("opt a.mlir {flags}")).ends(1, &[phrase]);
    }
}

#[test]
fn help_lists_the_passes_and_their_options() {
    let help = folder().run("opt -help").succeeds();
    for word in ["--canonicalize", "max-iterations", "--symbol-dce", "--lower-affine", "--convert-scf-to-cf"] {
        assert!(help.contains(word), "{word}");
    }
}

#[test]
fn printing_flags_change_the_form() {
    let folder = Folder::with(&[("a.mlir", "\"my.op\"() {map = affine_map<(i) -> (i + 1)>} : () -> ()")]);
    folder.run("opt a.mlir").ends(1, &["--allow-unregistered-dialect"]);
    let print = |flag: &str| folder.run(&format!("opt a.mlir --allow-unregistered-dialect {flag}")).succeeds();
    assert!(print("").contains("#map"));
    assert!(!print("--mlir-print-local-scope").contains("#map"));
    assert!(print("--mlir-print-op-generic").contains("\"builtin.module\""));
    assert!(!print("--mlir-print-op-generic=false").contains("\"builtin.module\""));
    assert!(print("--mlir-print-debuginfo").contains("loc(\"a.mlir\":1:1)"));
}

#[test]
fn the_loop_optimiser_is_a_pass_whose_output_reads_back() {
    let folder = Folder::with(&[("a.mlir", include_str!("../../../../examples/matmul.mlir"))]);
    let line = "opt a.mlir --lw-optimize-loops='always tile=4 threads=false' -o out.mlir";
    folder.run(&format!("{line} --remarks")).ends(0, &["remark: nest in @matmul optimised"]);
    folder.run(line).succeeds();
    let printed = folder.run("opt out.mlir").succeeds();
    assert!(printed.contains("lw.enabled") && !printed.contains("lw.launch"));
    folder.run("opt a.mlir --pass-pipeline='any(func.func(lw-optimize-loops))'").ends(1, &["the top module"]);
}

#[test]
fn only_close_flags_are_suggested() {
    let said = folder().run("opt a.mlir --loop-invariant-code-motion").transcript();
    assert!(said.contains("lists the passes") && !said.contains("--mlir-"), "{said}");
}

#[test]
fn an_unknown_custom_form_is_to_be_lowered() {
    let folder = Folder::with(&[("a.mlir", "%t = emitc.literal : f32")]);
    folder.run("run a.mlir").ends(1, &["lower it with `mlir-opt`"]);
    folder.write("b.mlir", "%t = tosa.abs %x : (tensor<f32>) -> tensor<f32>");
    folder.run("run b.mlir").ends(1, &["unknown operation `tosa.abs`", "tosa-to-linalg"]);
}
