//! Automatic freeing, as the commands offer it.

use std::fs;
use std::path::Path;

use random_programs::buffers::{Chain, keeps_output};
use serde_json::{Value, json};

use crate::files::inputs;
use crate::harness::{Folder, loopwright};

const ESCAPES: &str = "memref.global \"private\" @kept : memref<memref<4xf32>> = uninitialized
func.func @main() {
  %slot = memref.get_global @kept : memref<memref<4xf32>>
  %a = memref.alloc() : memref<4xf32>
  memref.store %a, %slot[] : memref<memref<4xf32>>
  return
}";

#[test]
fn the_programs_that_upstream_gets_wrong_leak_nothing() {
    for file in inputs(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files/run/deallocation")) {
        let folder = Folder::with(&[("case.mlir", &fs::read_to_string(&file).unwrap())]);
        let expected = fs::read_to_string(file.with_extension("out")).unwrap();
        assert_eq!(keeps_output(loopwright, &folder.path("case.mlir")), Ok(expected), "{}", file.display());
    }
}

#[test]
fn run_frees_unless_it_is_told_not_to() {
    let chain = Chain::Diamonds.generate(6).replace("64xi32", "4096xi32");
    let folder = Folder::with(&[("chain.mlir", &chain)]);
    for (flags, buffers) in [("-O0", 2), ("-O3", 2), ("-O0 --no-dealloc", 7)] {
        let peak = format!("peak: {} bytes", buffers * 4096 * 4);
        assert_eq!(folder.run(&format!("run chain.mlir --time {flags}")).ends(0, &[&peak]), "7\n");
    }
}

#[test]
fn every_name_and_nesting_of_the_pass_does_the_same() {
    let folder = Folder::with(&[("chain.mlir", &Chain::Selects.generate(3))]);
    let expected = folder.run("opt chain.mlir --buffer-deallocation-pipeline").succeeds();
    assert!(expected.contains("memref.dealloc"));
    for passes in [
        "--buffer-deallocation",
        "--buffer-deallocation-pipeline=private-function-dynamic-ownership",
        "--pass-pipeline='builtin.module(func.func(buffer-deallocation))'",
    ] {
        assert_eq!(folder.run(&format!("opt chain.mlir {passes}")).succeeds(), expected);
    }
}

#[test]
fn an_escape_is_warned_of_each_time() {
    let folder = Folder::with(&[("kept.mlir", ESCAPES)]);
    let warning =
        ["kept.mlir:4:8: warning: %a escapes, so no free is added for it", "kept.mlir:5:3: note: it is stored here"];
    for command in ["run kept.mlir", "run kept.mlir", "explain kept.mlir", "opt kept.mlir --buffer-deallocation"] {
        folder.run(command).ends(0, &warning);
    }
    folder.run("run kept.mlir --no-dealloc").succeeds();
}

#[test]
fn explain_says_where_each_buffer_is_freed() {
    let folder = Folder::with(&[("chain.mlir", &Chain::Selects.generate(1))]);
    let printed = folder.run("explain chain.mlir -O0").succeeds();
    assert!(printed.contains("chain.mlir:3:9: remark: buffer %m0 in @chain: freed at line 8"), "{printed}");
    let objects: Value = serde_json::from_str(&folder.run("explain chain.mlir -O0 --json").succeeds()).unwrap();
    let end = json!({
        "kind": "freed", "detail": "freed after this", "conditional": false,
        "location": { "file": "chain.mlir", "line": 8, "column": 11 },
    });
    assert_eq!((&objects[1]["name"], &objects[1]["ends"]), (&json!("n1"), &json!([end])));
}
