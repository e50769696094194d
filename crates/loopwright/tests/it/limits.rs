//! Input past a stated limit is refused, and input just within it is compiled. `cargo xtask limits` times far larger input.

use std::fs::File;

use random_programs::templates::{self, Template};

use crate::harness::{Folder, Outcome};

/// Runs a command on a template's file with 4 GB of address space.
fn run(template: &Template, command: &str) -> Outcome {
    let folder = Folder::with(&[(template.file, &template.text(template.count))]);
    let flags = if template.extension() == "m" { "-- -fblocks -fobjc-arc" } else { "" };
    Outcome::of(&mut folder.command_after("ulimit -v 4194304", &format!("{command} {} {flags}", template.file)))
}

fn check_refusals(extensions: &[&str], commands: &[&str]) {
    let templates = templates::refused().filter(|template| extensions.contains(&template.extension()));
    for (template, command) in templates.zip(commands.iter().cycle()) {
        run(&template, command).ends(1, &[&format!("{}:", template.file), template.phrase]);
    }
}

#[test]
fn mlir_past_a_limit_is_refused() {
    check_refusals(&["mlir"], &["opt --allow-unregistered-dialect", "explain", "run", "build -o out", "run --check"]);
}

#[test]
fn c_past_a_limit_is_refused() {
    check_refusals(&["c", "m"], &["run", "explain", "build -o out"]);
}

#[test]
fn llvm_past_a_limit_is_refused() {
    check_refusals(&["ll"], &["run", "explain", "build -o out.ll", "opt -S"]);
}

#[test]
fn input_within_the_limits_is_compiled() {
    for template in templates::admitted() {
        let emit = if template.extension() == "ll" { "llvm" } else { "c" };
        assert!(!run(&template, &format!("build --always --emit {emit} -o -")).succeeds().is_empty());
    }
}

#[test]
fn cc_compiles_what_is_past_a_limit_as_it_is_written() {
    let folder =
        Folder::with(&[("a.c", &format!("int main(void) {{ return {}7{}; }}", "(".repeat(300), ")".repeat(300)))]);
    folder.run("cc -O2 a.c -o a").succeeds();
    Outcome::of(&mut std::process::Command::new(folder.path("a"))).ends(7, &[]);
}

#[test]
fn a_file_past_the_limit_is_not_read() {
    let folder = Folder::with(&[]);
    for name in ["a.mlir", "a.c", "a.ll"] {
        File::create(folder.path(name)).unwrap().set_len((1 << 30) + 1).unwrap();
        folder.run(&format!("run {name}")).ends(1, &["larger than 1 GiB"]);
    }
}

#[test]
fn aliases_are_not_written_out_without_end() {
    let doubled: String = (0..20).map(|level| format!("#a{} = [#a{level}, #a{level}]\n", level + 1)).collect();
    let text = format!("#a0 = \"{}\"\n{doubled}#b = #a.b<#a20>\n// {}", "x".repeat(70), " ".repeat(1 << 20));
    Folder::with(&[("a.mlir", &text)]).run("explain a.mlir").ends(1, &["a.mlir:22:", "stand for more than 64 MiB"]);
}

#[test]
fn an_array_past_a_limit_is_refused() {
    let folder = Folder::with(&[("a.mlir", "func.func @main(%a: memref<*xf32>) { return }")]);
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': ({})}}\n", "1,".repeat(257));
    for (length, phrase) in [(header.len() as u32, "more than 256 dimensions"), (u32::MAX, "more than 64 KiB")] {
        folder.write("a.npy", [&b"\x93NUMPY\x02\0"[..], &length.to_le_bytes(), header.as_bytes(), &[0; 4]].concat());
        folder.run("run --check a.mlir --arg a.npy").ends(1, &[phrase]);
    }
}
