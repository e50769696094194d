//! Compiles what the back end prints with the system's C compiler, and runs it.
//!
//! `CC` names another compiler, and `CFLAGS` adds flags such as `-fsanitize=address,undefined`. With
//! `BACK_END=llvm`, which needs clang, the same tests run on LLVM IR, and with `BACK_END=llvm-typed` on typed pointers.

mod errors;
mod libraries;
mod programs;
mod scalars;

use std::process::{Command, Output};
use std::{env, fs};

use loopwright_emit::llvm::Target;
use loopwright_emit::{C_FLAGS, Entry, LINK_FLAGS, Options, RUNTIME};
use loopwright_ir::Module;
use loopwright_transforms::{lower_affine, make_loops_sequential};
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

    /// Prints `mlir` for the compiler to take as `NAME.c`.
    fn emit(&self, name: &str, mlir: &str, entry: Entry) {
        let mut module = parse(mlir);
        let (extension, text) = match env::var("BACK_END") {
            Ok(back_end) => {
                let root = module.root();
                lower_affine(&mut module, root).and_then(|()| make_loops_sequential(&mut module, root)).unwrap();
                let target =
                    Target { typed_pointers: back_end == "llvm-typed", prefix: "lw.".into(), ..Target::default() };
                ("ll", loopwright_emit::llvm::module(&module, &entry, "", &target))
            }
            Err(_) => ("c", loopwright_emit::c(&module, &Options { entry })),
        };
        self.write(&format!("{name}.{extension}"), &text.unwrap_or_else(|error| panic!("{error:?}")));
    }

    /// Returns what the compiler wrote to its standard output.
    fn cc(&self, arguments: &[&str]) -> String {
        let as_emitted = |argument: &&str| {
            let ir = argument.strip_suffix(".c").map(|name| format!("{name}.ll"));
            match ir.filter(|ir| self.0.path().join(ir).exists()) {
                Some(ir) => vec![ir, "-Wno-override-module".into(), "-Qunused-arguments".into()],
                None => vec![argument.to_string()],
            }
        };
        let arguments = arguments.iter().flat_map(as_emitted);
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
