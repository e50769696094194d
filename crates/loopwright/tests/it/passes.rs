//! The general passes keep the output of every program under `tests/files/run`.

use std::fs;
use std::path::Path;

use crate::files::inputs;
use crate::harness::{Folder, Outcome};

/// Returns the programs as `flags` leave them.
fn keep_the_output(flags: &str) -> Vec<String> {
    let folder = Folder::with(&[]);
    let check = |file: &Path| {
        Outcome::of(folder.command(&format!("opt {flags} -o after.mlir")).arg(file)).succeeds();
        let expected = fs::read_to_string(file.with_extension("out")).unwrap();
        assert_eq!(folder.run("run --check after.mlir").transcript(), expected, "{}", file.display());
        folder.read("after.mlir")
    };
    let mut files = inputs(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files/run"));
    files.retain(|file| file.extension().is_some_and(|extension| extension == "mlir"));
    files.retain(|file| fs::read_to_string(file).unwrap().starts_with("// loopwright run\n"));
    assert!(!files.is_empty());
    files.iter().map(|file| check(file)).collect()
}

#[test]
fn simplifying() {
    keep_the_output("--canonicalize=test-convergence=true");
    keep_the_output("--inline --canonicalize --cse --symbol-dce");
}

#[test]
fn lowering_affine() {
    assert!(keep_the_output("--lower-affine").iter().all(|text| !text.contains("affine.")));
}

#[test]
fn lowering_to_branches() {
    let programs = keep_the_output("--lower-affine --convert-scf-to-cf");
    assert!(programs.iter().all(|text| !text.contains("scf.")));
}
