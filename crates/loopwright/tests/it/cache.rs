//! The cache saves work, and nothing that happens to it changes a result.

use std::fs;
use std::thread;

use crate::harness::{Folder, Outcome};

fn returning(number: usize) -> String {
    format!("func.func @main() -> i32 {{ %n = arith.constant {number} : i32\n return %n : i32 }}")
}

/// A folder with its own cache, and a C compiler that adds a line to `log` whenever it runs.
fn folder() -> Folder {
    Folder::with(&[("a.mlir", &returning(1)), ("log", ""), ("cc.sh", "echo >>log; exec cc \"$@\"")])
}

fn run(folder: &Folder, line: &str) -> String {
    Outcome::of(folder.command(line).env("LOOPWRIGHT_CACHE_DIR", "the cache").env("LOOPWRIGHT_CC", "sh ./cc.sh"))
        .succeeds()
}

/// How often the C compiler runs for `line`, which must print `printed`.
fn compilations(folder: &Folder, line: &str, printed: &str) -> usize {
    folder.write("log", "");
    assert_eq!(run(folder, line), printed);
    folder.read("log").len()
}

#[test]
fn only_what_has_changed_or_is_damaged_is_compiled_again() {
    let folder = folder();
    let cold = compilations(&folder, "run a.mlir", "1\n");
    let probes = compilations(&folder, "run a.mlir", "1\n");
    assert_eq!(probes, usize::from(!cfg!(target_os = "linux")));
    assert_eq!(compilations(&folder, "run a.mlir -O0", "1\n"), probes + 1);
    folder.write("a.mlir", returning(2));
    assert_eq!(compilations(&folder, "run a.mlir", "2\n"), probes + 1);

    for (number, name) in folder.list("the cache").iter().enumerate() {
        let path = folder.path("the cache").join(name);
        let mut bytes = fs::read(&path).unwrap();
        if number % 2 == 0 {
            bytes[100] ^= 1
        } else {
            bytes.truncate(10)
        }
        fs::write(path, bytes).unwrap();
    }
    assert_eq!(compilations(&folder, "run a.mlir", "2\n"), cold);
    folder.write("cc.sh", folder.read("cc.sh") + " # another compiler");
    assert_eq!(compilations(&folder, "run a.mlir", "2\n"), cold);
}

#[test]
fn many_processes_share_one_cache() {
    let folder = &folder();
    (0..2).for_each(|number| folder.write(&format!("{number}.mlir"), returning(number)));
    thread::scope(|scope| {
        for number in [0, 1, 0, 1, 0, 1] {
            scope.spawn(move || assert_eq!(run(folder, &format!("run {number}.mlir")), format!("{number}\n")));
        }
    });
    assert!(folder.list("the cache").iter().all(|name| name.ends_with(".lw-entry")));
}

#[test]
fn a_cache_that_cannot_be_made_is_done_without() {
    let folder = folder();
    folder.write("the cache", "a file");
    assert_eq!(run(&folder, "run a.mlir"), "1\n");
}
