//! `build`: each kind of output, and how output files are written.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use crate::harness::{Folder, Outcome, words};

const PROGRAM: &str = "
    func.func @main() -> (f32, i8, index) {
      %a = arith.constant 1.5 : f32
      %b = arith.constant -2 : i8
      %c = arith.constant -1 : index
      vector.print %b : i8
      return %a, %b, %c : f32, i8, index
    }";
const PRINTED: &str = "-2\n1.500000e+00\n-2\n18446744073709551615\n";
const LIBRARY: &str = "func.func @twice(%x: i32) -> i32 { %y = arith.addi %x, %x : i32\n return %y : i32 }";

fn folder() -> Folder {
    Folder::with(&[("a.mlir", PROGRAM), ("lib.mlir", LIBRARY)])
}

/// Links a program from `inputs` with the C compiler, and returns what it prints.
pub fn link_and_run(folder: &Folder, inputs: &str) -> String {
    let mut compiler = Command::new("cc");
    compiler.args(["-Wall", "-Wextra", "-o", "linked"]).args(words(inputs)).arg("-lm");
    Outcome::of(compiler.current_dir(folder.path("."))).succeeds();
    Outcome::of(Command::new(folder.path("linked")).current_dir(folder.path("."))).succeeds()
}

#[test]
fn an_executable_prints_what_run_does() {
    let folder = folder();
    assert_eq!(folder.run("run a.mlir").succeeds(), PRINTED);
    folder.run("build a.mlir -o '-é out'").succeeds();
    assert_eq!(Outcome::of(&mut Command::new(folder.path("-é out"))).succeeds(), PRINTED);
    folder.run("build lib.mlir -o out").ends(1, &["no function @main", "--emit shared"]);
}

#[test]
fn c_links_with_the_run_time() {
    let folder = folder();
    folder.run("build a.mlir -o a.c").succeeds();
    folder.run("build --emit runtime -o runtime.o").succeeds();
    assert_eq!(link_and_run(&folder, "a.c runtime.o"), PRINTED);
}

#[test]
fn text_goes_to_a_file_or_to_standard_output() {
    let folder = folder();
    for (kind, name) in [("c", "out.c"), ("mlir", "out.mlir")] {
        folder.run(&format!("build lib.mlir -o {name}")).succeeds();
        assert_eq!(folder.run(&format!("build lib.mlir --emit {kind} -o -")).succeeds(), folder.read(name));
    }
    assert!(folder.run("build lib.mlir --emit header -o -").succeeds().contains("_mlir_ciface_twice"));
    folder.run("build lib.mlir -o -").ends(1, &["--emit"]);
}

#[test]
fn a_header_replaces_only_our_own() {
    let folder = folder();
    folder.run("build lib.mlir -o out.so").succeeds();
    folder.write("lib.mlir", LIBRARY.replace("twice", "doubled"));
    folder.run("build lib.mlir -o out.so").succeeds();
    assert!(folder.read("out.h").contains("doubled"));

    folder.write("mine.h", "int mine;\n");
    folder.run("build lib.mlir -o mine.o").ends(0, &["warning", "mine.h"]);
    assert_eq!(folder.read("mine.h"), "int mine;\n");
    assert_eq!(folder.list("."), ["a.mlir", "lib.mlir", "mine.h", "mine.o", "out.h", "out.so"]);
}

#[test]
fn outputs_are_ordinary_files() {
    let folder = folder();
    folder.write("real.c", "old");
    symlink("real.c", folder.path("link.c")).unwrap();
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode();
    folder.run("build lib.mlir -o link.c").succeeds();
    assert!(folder.path("link.c").is_symlink() && folder.read("real.c").contains("twice"));
    assert_eq!(mode("real.c"), mode("a.mlir"));
    folder.run("build lib.mlir --emit shared -o /dev/null").succeeds();
}

#[test]
fn a_failure_changes_no_file() {
    let folder = Folder::with(&[("a.mlir", PROGRAM), ("bad.mlir", "bad"), ("out.so", "old")]);
    folder.run("build bad.mlir -o out.so").ends(1, &["bad.mlir:1:1"]);
    folder.run("build a.mlir -o ./a.mlir").ends(1, &["is the input"]);
    folder.run("build a.mlir -o absent/out").ends(1, &["cannot write 'absent/out'"]);
    folder.run("build a.mlir -o .").ends(1, &["cannot write '.'"]);
    folder.run("build a.mlir -o out.so --cpu imaginary").ends(1, &["does not know the processor 'imaginary'"]);
    folder.run("build a.mlir -o out.so --target abacus").ends(1, &["cpu"]);
    for (compiler, phrase) in [("no-such-cc", "LOOPWRIGHT_CC"), ("false", "does not work")] {
        Outcome::of(folder.command("build a.mlir -o out.so").env("LOOPWRIGHT_CC", compiler))
            .ends(1, &[compiler, phrase]);
    }
    assert_eq!((folder.read("a.mlir"), folder.read("out.so")), (PROGRAM.into(), "old".into()));
    assert_eq!(folder.list("."), ["a.mlir", "bad.mlir", "out.so"]);
}

#[test]
fn only_arithmetic_that_is_proved_in_range_is_signed() {
    let wraps = |promise: &str| {
        let folder = Folder::with(&[("a.mlir", &LIBRARY.replace("%x, %x", &format!("%x, %x {promise}")))]);
        let code = folder.run("build a.mlir --emit c -o -").succeeds();
        !code.contains("(v1 + v1)")
    };
    assert_eq!(["", "overflow<nsw>", "{lw.in_range}"].map(wraps), [true, true, false]);
}

#[test]
fn c_has_a_private_main() {
    let folder = Folder::with(&[("a.mlir", &PROGRAM.replace("@main", "private @main"))]);
    folder.run("build a.mlir -o a.c").succeeds();
    folder.run("build --emit runtime -o runtime.o").succeeds();
    assert_eq!(link_and_run(&folder, "a.c runtime.o"), PRINTED);
}

#[test]
fn a_printed_string_may_hold_a_nul() {
    let folder = Folder::with(&[("a.mlir", r#"func.func @main() { vector.print str "a\00b" return }"#)]);
    for way in crate::files::WAYS {
        assert_eq!(folder.run(&format!("run a.mlir {way}")).succeeds(), "a\0b");
    }
}
