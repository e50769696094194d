//! Input files as people save and name them, and the errors that show them.

use crate::harness::Folder;

const GOOD: &str = "// café\nfunc.func @f() {\n  return\n}\n";
const BAD: &str = "func.func @f() -> i32 {\n  return %missing : i32\n}\n";

#[test]
fn byte_order_marks_and_line_endings_change_nothing() {
    let folder = Folder::with(&[]);
    for text in [GOOD, BAD] {
        folder.write("a.mlir", text);
        let plain = folder.run("opt a.mlir");
        for ending in ["\r\n", "\r"] {
            folder.write("a.mlir", format!("\u{feff}{}", text.replace('\n', ending)));
            assert_eq!(folder.run("opt a.mlir"), plain);
        }
    }
}

#[test]
fn the_way_a_program_is_saved_changes_nothing_in_any_language() {
    let mlir = "func.func @main() {\n  affine.for %i = 0 to 2 {\n    vector.print %i : index\n  }\n  return\n}\n";
    let c = "int printf(const char *, ...);\n#define N \\\n  64\nfloat a[N];\nint main(void) {\n  \
        for (int i = 0; i < N; i++) a[i] = i;\n  printf(\"%g %d\\n\", a[9], __LINE__);\n}\n";
    let blocks = c.replace("  for", "  ^{ a[0] = 1; }();\n  for");
    let cases = [
        ("mlir", "//", mlir, &["opt", "run", "run --check", "explain --json"][..], ""),
        ("c", "//", c, &["run", "explain --json --always"], ""),
        ("m", "//", &blocks, &["run", "explain --json --always"], "-- -fblocks"),
        ("ll", ";", include_str!("../llvm/typed.ll"), &["explain --json --always"], ""),
    ];
    for (extension, comment, text, commands, flags) in cases {
        let (plain, odd) = (format!("a.{extension}"), format!("é ü.{extension}"));
        let windows = format!("\u{feff}{comment} café\n{text}").replace('\n', "\r\n").replace("\n ", "\n\t");
        let folder = Folder::with(&[(&plain, &format!("{comment}\n{text}")), (&odd, &windows)]);
        for command in commands {
            let [first, second] =
                [&plain, &odd].map(|name| folder.run(&format!("{command} '{name}' {flags}")).succeeds());
            assert!(first.len() > 3 && first == second.replace(&odd, &plain), "{first}\n{second}");
        }
    }
}

#[test]
fn other_encodings_are_named() {
    let folder = Folder::with(&[]);
    let units = || GOOD.encode_utf16();
    let cases: [(Vec<u8>, &str); 5] = [
        (b"ML\xefR\x0dMLIR22".into(), "bytecode"),
        (b"\n// caf\xe9\n".into(), "a.mlir:2:7: error: the byte 0xE9 is not valid UTF-8"),
        ([0xfeff].into_iter().chain(units()).flat_map(u16::to_le_bytes).collect(), "UTF-16"),
        (units().flat_map(u16::to_le_bytes).collect(), "UTF-16"),
        (units().flat_map(u16::to_be_bytes).collect(), "UTF-16"),
    ];
    for (bytes, cause) in cases {
        folder.write("a.mlir", bytes);
        folder.run("opt a.mlir").ends(1, &[cause, "help"]);
    }
}

#[test]
fn a_file_of_another_name_is_said_to_be_read_as_mlir() {
    let folder = Folder::with(&[("a.C", "int main(void) {}"), ("a.LL", "; ModuleID = 'a'")]);
    ["run a.C", "explain a.LL"].iter().for_each(|line| _ = folder.run(line).ends(1, &["it was read as MLIR"]));
}

#[test]
fn unreadable_files_are_refused() {
    let folder = Folder::with(&[]);
    folder.run("opt absent.mlir").ends(1, &["cannot read 'absent.mlir'"]);
    folder.run("opt .").ends(1, &["cannot read '.'"]);
}

#[test]
fn odd_names_work() {
    let folder = Folder::with(&[("-é b.mlir", GOOD), ("ü x.mlir", BAD)]);
    folder.run("opt -o '-ö ut.mlir' -- '-é b.mlir'").succeeds();
    assert!(folder.read("-ö ut.mlir").contains("func.func @f()"));
    folder.run("opt 'ü x.mlir'").ends(1, &["ü x.mlir:2:10: error: "]);
}

#[test]
fn a_long_line_is_cut_around_the_error() {
    let text = format!("func.func @f() attributes {{a = \"{0}\"}} {{ return %x : i32 }} // {0}", "é".repeat(50_000));
    let outcome = Folder::with(&[("a.mlir", &text)]).run("opt a.mlir");
    assert!(outcome.stderr.len() < 1000);
    outcome.ends(1, &["return %x : i32", "^^", "..."]);
}

#[test]
fn a_bad_command_line_is_bad_input() {
    let folder = Folder::with(&[]);
    folder.run("frobnicate").ends(1, &["frobnicate"]);
    assert!(folder.run("--version").succeeds().starts_with("loopwright "));
}
