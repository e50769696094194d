//! How the generated C reaches the C compiler, and what a terminal shows meanwhile.

use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rustix::pty::{self, OpenptFlags};

use crate::harness::{Folder, Outcome};

/// `@name` returns the sum of `count` functions of its argument, each too long to be inlined.
fn program(name: &str, count: usize) -> String {
    let steps = |at: usize| (0..800).map(move |step| format!("%x{} = arith.addi %x{step}, %k{at} : i64\n", step + 1));
    let function = |at: usize| {
        format!(
            "func.func private @f{at}(%x0: i64) -> i64 attributes {{no_inline}} {{
               %k{at} = arith.muli %x0, %x0 : i64  {} return %x800 : i64 }}\n",
            steps(at).collect::<String>()
        )
    };
    let call = |at: usize| {
        format!("%y{at} = call @f{at}(%s0) : (i64) -> i64  %s{} = arith.addi %s{at}, %y{at} : i64\n", at + 1)
    };
    let (functions, calls): (String, String) = (0..count).map(|at| (function(at), call(at))).unzip();
    format!("{functions} func.func @{name}(%s0: i64) -> i64 {{ {calls} return %s{count} : i64 }}")
}

/// A command whose C compiler first runs `before` for each generated file.
fn with_compiler(folder: &Folder, line: &str, before: &str) -> Command {
    folder.write("compiler", format!("#!/bin/sh\ncase \"$*\" in *program*.c*) {before};; esac\nexec cc \"$@\"\n"));
    fs::set_permissions(folder.path("compiler"), Permissions::from_mode(0o755)).unwrap();
    let mut command = folder.command(line);
    command.env("LOOPWRIGHT_CC", folder.path("compiler"));
    command
}

#[test]
fn only_a_large_program_is_compiled_in_several_units() {
    for (count, units) in [(2, 1), (4, 3)] {
        let folder = Folder::with(&[("a.mlir", &program("sum", count))]);
        let mut run = with_compiler(&folder, "run a.mlir -O0 --entry sum --arg 2", "echo >> starts");
        assert_eq!(Outcome::of(&mut run).succeeds(), format!("{}\n", 2 + count * 3202));
        assert_eq!(folder.read("starts").lines().count(), units);
    }
}

#[test]
fn objects_of_several_units_link_together() {
    let main = "long a(long), b(long); int main(void) { return a(2) + b(1) != 12810 + 3205; }";
    let folder = Folder::with(&[("a.mlir", &program("a", 4)), ("b.mlir", &program("b", 4)), ("main.c", main)]);
    for name in ["a", "b"] {
        folder.run(&format!("build {name}.mlir -O0 --emit object -o {name}.o")).succeeds();
    }
    Outcome::of(Command::new("cc").args(["main.c", "a.o", "b.o", "-lm"]).current_dir(folder.path(""))).succeeds();
    Outcome::of(&mut Command::new(folder.path("a.out"))).succeeds();
}

#[test]
fn a_long_step_shows_on_a_terminal_and_leaves_nothing() {
    let folder = Folder::with(&[("a.mlir", "func.func @main() { return }")]);
    let terminal = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::grantpt(&terminal).and_then(|()| pty::unlockpt(&terminal)).unwrap();
    let name = pty::ptsname(&terminal, Vec::new()).unwrap();
    let mut run = with_compiler(&folder, "run a.mlir", "sleep 1.3");
    run.env("TERM", "xterm").stderr(File::options().write(true).open(name.to_str().unwrap()).unwrap());
    Outcome::of(&mut run).succeeds();
    drop(run);
    // Reading fails once all is read and the other end is closed.
    let mut shown = Vec::new();
    _ = File::from(terminal).read_to_end(&mut shown);
    let shown = String::from_utf8(shown).unwrap();
    assert!(shown.contains("\r\x1b[Kloopwright: compiling the generated C (1 s)"), "{shown:?}");
    assert!(shown.ends_with("\r\x1b[K") && !shown.contains('\n'), "{shown:?}");
}
