//! The targets accept good input, and the inputs that once made them fail no longer do.

use std::fs;
use std::path::Path;

use loopwright_fuzz::{WAYS, c, llvm, mlir, mutate, optimise_in};

const MODULE: &[u8] = b"func.func @main() {
  %m = memref.alloc() : memref<8xindex>
  affine.for %i = 0 to 8 {
    affine.store %i, %m[%i] : memref<8xindex>
  }
  return
}";

#[test]
fn good_input_goes_all_the_way() {
    assert!(mlir(MODULE));
    (0..WAYS).for_each(|way| assert!(optimise_in(way, MODULE), "{way}"));
    assert!(c(b"void f(int n, int *a) { for (int i = 0; i < n; i++) a[i] = i; }"));
    assert!(c(b"int f(int n) { int (^b)(void) = ^{ return n; }; return b(); }"));
    assert!(llvm(include_bytes!("../../crates/loopwright/tests/llvm/typed.ll")));
}

#[test]
fn many_mutations_get_past_the_parser() {
    let changed = (0..200).filter_map(|seed| mutate(MODULE, seed)).filter(|text| text != MODULE);
    assert!(changed.filter(|text| mlir(text)).count() >= 10);
}

#[test]
fn what_was_found_is_mended() {
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("found")).unwrap() {
        let path = entry.unwrap().path();
        let (text, name) = (fs::read(&path).unwrap(), path.file_name().unwrap().to_string_lossy());
        println!("{name}");
        let is_accepted = match path.extension().and_then(|extension| extension.to_str()) {
            Some("c") => c(&text),
            Some("ll") => llvm(&text),
            _ => mlir(&text) && (0..WAYS).filter(|&way| optimise_in(way, &text)).count() > 0,
        };
        assert_eq!(is_accepted, !name.starts_with("refused-"), "{name}");
    }
}
