//! Compiles what the back end prints with the system's C compiler, and runs it.
//!
//! `CC` names another compiler, and `CFLAGS` adds flags such as `-fsanitize=address,undefined`.

mod errors;
mod libraries;
mod programs;
mod scalars;

use std::process::{Command, Output};
use std::{env, fs};

use loopwright_emit::{C_FLAGS, Entry, LINK_FLAGS, Options, RUNTIME};
use loopwright_ir::Module;
use tempfile::TempDir;

fn parse(text: &str) -> Module {
    let options = loopwright_ir::ParseOptions { allow_unregistered: true, ..Default::default() };
    loopwright_dialects::parse(text, "test.mlir", &options).unwrap_or_else(|error| panic!("{error:?}"))
}

/// A temporary folder in which the run time has been compiled to `runtime.o`.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("runtime.c", RUNTIME);
        folder.cc(&["-c", "runtime.c"]);
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    /// Prints `mlir` as `NAME.c`.
    fn emit(&self, name: &str, mlir: &str, entry: Entry) {
        let c = loopwright_emit::c(&parse(mlir), &Options { entry }).unwrap_or_else(|error| panic!("{error:?}"));
        self.write(&format!("{name}.c"), &c);
    }

    /// Returns what the compiler wrote to its standard output.
    fn cc(&self, arguments: &[&str]) -> String {
        let mut command = Command::new(env::var_os("CC").unwrap_or("cc".into()));
        command.current_dir(self.0.path()).args(C_FLAGS).args(["-fPIC", "-Wall", "-Wextra", "-Werror"]).args(arguments);
        succeeded(command.args(env::var("CFLAGS").unwrap_or_default().split_whitespace()).output().unwrap())
    }

    fn link(&self, output: &str, arguments: &[&str]) {
        self.cc(&[arguments, &["-o", output], LINK_FLAGS].concat());
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.0.path().join(program));
        command.current_dir(self.0.path());
        command
    }

    /// Builds and runs a program that starts at `@main`.
    fn run(&self, mlir: &str, flags: &[&str]) -> Output {
        self.emit("main", mlir, Entry::Main(b"main".into()));
        self.link("main", &[flags, &["main.c", "runtime.o"]].concat());
        self.command("main").output().unwrap()
    }
}

#[track_caller]
fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}: {:.3000}", output.status, String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
