//! Whole programs. In those under `tests/programs`, each comment that starts with `// >` is a line of the output.

use loopwright_emit::Entry;

use crate::{Folder, succeeded};

/// Buffers are printed with their address, which differs from run to run.
fn without_address(line: &str) -> String {
    let words: Vec<_> = line.split(' ').map(|word| if word.starts_with("0x") { "ADDRESS" } else { word }).collect();
    words.join(" ").trim_end().to_owned()
}

fn check(program: &str) {
    let wanted: Vec<_> = program.lines().filter_map(|line| Some(line.split_once("// > ")?.1)).collect();
    let folder = Folder::new();
    for flags in [&["-O0"][..], &["-O2", "-march=native"]] {
        let output = succeeded(folder.run(program, flags));
        assert_eq!(output.lines().map(without_address).collect::<Vec<_>>(), wanted, "with {flags:?}");
    }
}

#[test]
fn control_flow() {
    check(include_str!("../programs/control.mlir"));
}

#[test]
fn memory() {
    check(include_str!("../programs/memory.mlir"));
}

#[test]
fn vectors() {
    check(include_str!("../programs/vectors.mlir"));
}

#[test]
fn failures_say_where_and_keep_earlier_output() {
    let folder = Folder::new();
    for (statement, message) in [
        (r#"cf.assert %no, "100%s \"odd\" ??/""#, r#"assertion failed: 100%s "odd" ??/"#),
        ("memref.alloc(%huge) : memref<?xf64>", "cannot allocate a buffer whose size is negative or overflows 63 bits"),
        (
            "memref.alloca(%minus) : memref<?xi8>",
            "cannot allocate a buffer whose size is negative or overflows 63 bits",
        ),
    ] {
        let program = format!(
            "func.func @main() {{ %no = arith.constant false %huge = arith.constant 0x4000000000000000 : index
             %minus = arith.constant -1 : index vector.print %no : i1\n{statement}\n return }}"
        );
        let output = folder.run(&program, &[]);
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b"0\n"[..]));
        assert_eq!(String::from_utf8_lossy(&output.stderr), format!("test.mlir:3:1: error: {message}\n"));
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn a_kernel_becomes_packed_instructions() {
    let folder = Folder::new();
    folder.emit("kernel", include_str!("../programs/kernel.mlir"), Entry::Library);
    let assembly = folder.cc(&["-O2", "-mavx2", "-mfma", "-fno-sanitize=all", "-S", "-o-", "kernel.c"]);
    let has = |start: &str, end: &str| {
        let mut instructions =
            assembly.lines().filter(|line| line.contains("%ymm")).filter_map(|line| line.split_whitespace().next());
        instructions.any(|name| name.starts_with(start) && name.ends_with(end))
    };
    for (start, end) in [("vfmadd", "pd"), ("vsqrt", "pd"), ("vbroadcast", "sd"), ("vcmp", "pd"), ("vpmin", "sd")] {
        assert!(has(start, end), "no {start}{end} in\n{assembly}");
    }
    let reloads = assembly.lines().any(|line| line.contains("vfmadd") && line.contains('('));
    assert!(!reloads, "a vector is loaded for each use in\n{assembly}");
    assert!(!assembly.contains("vpack") && !assembly.contains("vpextr"), "a mask is packed to bytes in\n{assembly}");
}
