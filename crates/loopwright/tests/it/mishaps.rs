//! When the machine fails a command, it gives the right result or says what is wrong, and leaves no partial file.

use std::fs::{self, File};
use std::io::{self, Read};
use std::process::Stdio;

use crate::harness::{Folder, Outcome};

const MLIR: &str = "func.func @main() {\n  affine.for %i = 0 to 2 {\n    vector.print %i : index\n  }\n  return\n}\n";
const C: &str = "int puts(const char *);\nint main(void) { puts(\"ran\"); }\n";

const KINDS: [&str; 11] =
    ["exe", "shared", "object", "header", "c", "mlir", "llvm", "opencl", "cuda", "spir32", "spir64"];

fn folder() -> Folder {
    let folder = Folder::with(&[("a.mlir", MLIR), ("a.c", C), ("a.ll", include_str!("../llvm/typed.ll"))]);
    fs::create_dir(folder.path("out")).unwrap();
    folder.write("out/a", "old");
    folder
}

fn assert_untouched(folder: &Folder) {
    assert_eq!((folder.list("out"), folder.read("out/a")), (vec!["a".into()], "old".into()));
}

#[test]
fn a_write_that_fails_or_kills_leaves_the_old_file() {
    let builds = KINDS.map(|kind| format!("build a.mlir --emit {kind}"));
    let folder = folder();
    for command in builds.iter().map(String::as_str).chain(["opt a.mlir", "build a.ll --emit llvm"]) {
        // This fills the cache, so that only the output is left to write.
        folder.run(&format!("{command} -o whole")).ends(0, &[]);
        let run = |setup| Outcome::of(&mut folder.command_after(setup, &format!("{command} -o out/a")));
        run("trap '' XFSZ && ulimit -f 0").ends(1, &["cannot write 'out/a': File too large"]);
        assert_eq!(run("ulimit -c 0 && ulimit -f 0").status, None);
        assert_untouched(&folder);
    }
}

#[test]
fn a_command_that_is_killed_leaves_the_old_file() {
    let folder = folder();
    // It says more than a pipe holds, after it has written its first part.
    folder.write("parts.mlir", format!("{MLIR}{}", "// -----\nwrong\n".repeat(5000)));
    let mut opt = folder.command("opt parts.mlir --split-input-file -o out/a").stderr(Stdio::piped()).spawn().unwrap();
    opt.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    opt.kill().and_then(|()| opt.wait()).unwrap();
    assert_untouched(&folder);

    folder.write("cc.sh", "case $* in *-dM*) exec cc \"$@\";; esac; kill -KILL $PPID");
    let mut build = folder.command("build a.mlir -o out/a");
    assert_eq!(Outcome::of(build.env("LOOPWRIGHT_CC", "sh ./cc.sh").env("LOOPWRIGHT_CACHE_DIR", "cache")).status, None);
    assert_untouched(&folder);
}

#[test]
fn a_full_disk_is_named() {
    let folder = folder();
    for line in ["opt a.mlir", "explain a.mlir", "run a.mlir", "run --check a.mlir", "build a.mlir --emit c -o -"] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        Outcome::of(folder.command(line).stdout(full)).ends(1, &["No space left on device"]);
    }
    folder.write("cc.sh", "case $* in *-dM*) exec cc \"$@\";; esac; echo 'as: No space left on device' >&2; exit 1");
    let mut build = folder.command("build a.mlir -o out/a");
    Outcome::of(build.env("LOOPWRIGHT_CC", "sh ./cc.sh")).ends(1, &["found the disk full", "TMPDIR"]);
    assert_untouched(&folder);
}

#[test]
fn a_home_that_cannot_be_written_only_costs_time() {
    let folder = folder();
    for (line, printed) in [("run a.mlir", "0\n1\n"), ("run a.c", "ran\n"), ("cc -O2 -c a.c", "")] {
        let mut command = folder.command(line);
        // Not even root can make a folder in a file.
        command.env_remove("LOOPWRIGHT_CACHE_DIR").env_remove("XDG_CACHE_HOME").env("HOME", folder.path("a.c"));
        assert_eq!(Outcome::of(&mut command).succeeds(), printed);
    }
}

#[test]
fn a_missing_compiler_is_named() {
    let folder = folder();
    for line in ["run a.mlir", "run a.c", "explain a.ll", "build a.mlir -o out/a", "cc -O2 a.c -o out/a"] {
        let mut command = folder.command(line);
        command.env("PATH", folder.path("out")).env_remove("LOOPWRIGHT_CC");
        Outcome::of(&mut command).ends(1, &["cannot run the C compiler 'cc'", "install gcc or clang"]);
        assert_untouched(&folder);
    }
}

#[test]
fn a_closed_pipe_is_quiet() {
    let folder = folder();
    for line in
        ["opt a.mlir", "explain a.c", "run a.mlir", "run --check a.mlir", "run a.c", "build a.ll --emit llvm -o -"]
    {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        Outcome::of(folder.command(line).stdout(writer)).succeeds();
    }
}
