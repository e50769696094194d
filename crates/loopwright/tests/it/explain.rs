//! `explain` and `--remarks` account for every outermost loop.

use serde_json::Value;

use crate::harness::Folder;

const PROGRAM: &str = "\
func.func @main() {
  affine.for %i = 0 to 100 {
  }
  affine.for %i = 0 to 2 {
    vector.print %i : index
    func.call @count() : () -> ()
  }
  return
}
func.func private @count() {
  affine.for %j = 0 to 3 {
    vector.print %j : index
  }
  return
}
";

fn outcomes(flags: &str) -> Vec<String> {
    let printed = Folder::with(&[("a.mlir", PROGRAM)]).run(&format!("explain a.mlir --json {flags}")).succeeds();
    let nests: Vec<Value> = serde_json::from_str(&printed).unwrap();
    let line = |nest: &Value| format!("{} {} {}", nest["location"]["line"], nest["function"], nest["outcome"]);
    nests.iter().map(|nest| line(nest).replace('"', "")).collect()
}

#[test]
fn loops_that_never_reach_the_optimiser_have_remarks() {
    assert_eq!(outcomes(""), ["2 main dissolved", "4 main unchanged", "11 count dissolved"]);
    assert_eq!(outcomes("-O0"), ["2 main unchanged", "4 main unchanged", "11 count unchanged"]);
}

#[test]
fn remarks_are_shown_only_on_request_and_even_when_cached() {
    let folder = Folder::with(&[("a.mlir", PROGRAM)]);
    let explained = folder.run("explain a.mlir").succeeds();
    let phrases = ["a.mlir:2:3: remark: nest in @main removed", "inlined into the nest on line 4", "%j = 0 to 3"];
    assert!(phrases.iter().all(|phrase| explained.contains(phrase)), "{explained}");
    let printed = folder.run("run a.mlir").succeeds();
    assert_eq!(folder.run("run a.mlir --remarks").ends(0, &phrases), printed);
}
