//! Names and strings stay data in all that is generated, whatever they hold.

use std::fs;
use std::process::Command;

use crate::harness::{Folder, Outcome};

/// As MLIR writes them between quotes, and what they stand for.
const ODD: [(&str, &str); 4] = [(r#"a\"b"#, "a\"b"), (r"x\0Ay", "x\ny"), (r"b\\", "b\\"), (r"nul\00x", "nul\0x")];
const PLAIN: &str = "*/ /* ??/ %s%n </script> é 0 int kernel NULL get_global_id printf qsort stdin lw_launch llvm.trap";

fn names() -> impl Iterator<Item = (&'static str, &'static str)> {
    ODD.into_iter().chain(PLAIN.split(' ').map(|name| (name, name)))
}

/// Each name is that of a public function, which prints it. Only the first has a loop, which keeps the test quick.
fn program(entry: &str) -> String {
    let functions = names().enumerate().map(|(number, (name, _))| {
        let nest = format!(
            r#"affine.for %for = 0 to %NULL {{ affine.store %for, %int[%for] : memref<?xindex> }} loc("{name}":1:2)"#
        );
        format!(
            r#"func.func @"{name}"(%int: memref<?xindex>, %NULL: index, %if: i1) {{
                 {}
                 cf.assert %if, "{name}" loc("{name}":3:4)
                 vector.print str "{name}|"
                 return
               }}
            "#,
            if number == 0 { &nest } else { "" }
        )
    });
    let calls =
        names().map(|(name, _)| format!("call @\"{name}\"(%m, %n, %true) : (memref<?xindex>, index, i1) -> ()\n"));
    let start = "%n = arith.constant 9 : index %m = memref.alloc(%n) : memref<?xindex> %true = arith.constant true";
    format!("{}func.func @{entry}() {{ {start} {} return }}", functions.collect::<String>(), calls.collect::<String>())
}

fn printed() -> String {
    names().map(|(_, name)| format!("{name}|")).collect()
}

fn shell(folder: &Folder, line: &str) -> String {
    Outcome::of(Command::new("sh").args(["-c", line]).current_dir(folder.path(""))).succeeds()
}

#[test]
fn a_library_with_odd_names_prints_them() {
    let folder = Folder::with(&[
        ("a.mlir", &program("start")),
        ("main.c", "#include \"a.h\"\nint main(void) { _mlir_ciface_start(); }"),
    ]);
    assert_eq!(folder.run("run --check a.mlir --entry start").succeeds(), printed());
    folder.run("build --always a.mlir -o a.o").succeeds();
    assert_eq!(shell(&folder, "cc -std=c11 -Wall -Werror main.c a.o -lm -o a && ./a"), printed());
}

#[test]
fn odd_names_reach_no_other_text_as_code() {
    let folder = Folder::with(&[("a.mlir", &program("start"))]);
    for kind in ["opencl", "cuda", "spir64"] {
        let text = folder.run(&format!("build --always a.mlir --emit {kind} -o -")).succeeds();
        assert!(text.contains("a_b") && !text.contains("a\"b"), "{text}");
    }
    folder.run("build --always a.mlir -o a.ll").succeeds();
    assert!(!folder.read("a.ll").contains("@llvm.trap(ptr"));
    folder.run("explain -O0 a.ll").succeeds();
    let remarks: serde_json::Value = serde_json::from_str(&folder.run("explain a.mlir --json").succeeds()).unwrap();
    assert!(remarks.as_array().unwrap().iter().any(|remark| remark["function"] == "a\"b"), "{remarks}");
}

#[test]
fn no_export_captures_a_call_of_the_run_time() {
    let folder = Folder::with(&[]);
    folder.run("build --emit runtime -o runtime.o").succeeds();
    let called = shell(&folder, "nm -u -P runtime.o | cut -d' ' -f1");
    let functions = called.lines().chain(["harmless"]).map(|name| format!("func.func @{name}() {{ return }}\n"));
    folder.write("a.mlir", functions.collect::<String>());
    folder.run("build a.mlir -o a.o").succeeds();
    let defined = shell(&folder, "nm -g -P --defined-only a.o | cut -d' ' -f1");
    let exported = called.lines().chain(["harmless"]).filter(|name| defined.lines().any(|own| own == *name));
    assert_eq!(exported.collect::<Vec<_>>(), ["harmless"]);
}

#[test]
fn an_odd_path_stays_data_in_line_markers_and_commands() {
    let (folder, name) = (Folder::with(&[]), "q\"u\\o'\n$x %s ??/*/a.c");
    let text = "float a[99]; int main(void) { for (int i = 0; i < 99; i++) a[i] = i; return a[7]; }";
    fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
    folder.write(name, text);
    Outcome::of(folder.command("cc -O2 -g --lw-always -o a").arg(name)).succeeds();
    assert_eq!(shell(&folder, "nm a | grep -q loopwright_main && ./a; echo $?"), "7\n");
}
