//! Runs each `NAME.mlir` and `NAME.c` under `tests/files`, and compares what it prints with `NAME.out`.
//!
//! The first line gives the command, as in `// loopwright opt --cse`, and the file's name is added to it. `NAME.out`
//! holds standard output, followed by `--- stderr` and `--- exit N` if those are not empty and 0.
//!
//! `run` is done in each of the [`WAYS`], which must all agree, unless the line itself has `--check` or a level. C is
//! not interpreted. Flags for the C compiler follow `--`.
//!
//! `LOOPWRIGHT_FILES=text` runs only the files with that text in their path. `LOOPWRIGHT_BLESS=1` writes the `.out`
//! files instead of comparing with them.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, thread};

use crate::harness::{Outcome, loopwright, words};

pub const WAYS: [&str; 3] = ["--check", "-O0", "-O3 --always --tile 4"];

#[test]
fn files_give_their_expected_output() {
    let mut files = inputs(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files"));
    let filter = env::var("LOOPWRIGHT_FILES").unwrap_or_default();
    files.retain(|file| file.to_string_lossy().contains(&filter));
    assert!(!files.is_empty(), "no file matches '{filter}'");

    let (queue, failures) = (Mutex::new(files.iter()), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(file) = next() {
                    if let Err(failure) = check(file) {
                        failures.lock().unwrap().push(format!("{}: {failure}", file.display()));
                    }
                }
            });
        }
    });
    let mut failures = failures.into_inner().unwrap();
    failures.sort();
    assert!(failures.is_empty(), "{} of {} files failed\n\n{}", failures.len(), files.len(), failures.join("\n"));
}

pub fn inputs(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|item| item.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { inputs(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "mlir" || extension == "c")).collect()
}

fn check(file: &Path) -> Result<(), String> {
    let text = fs::read_to_string(file).unwrap();
    let line = text.lines().next().and_then(|line| line.strip_prefix("// loopwright "));
    let line = words(line.ok_or("the first line is not '// loopwright COMMAND FLAGS'")?);
    let is_runnable = line[0] == "run" && !line.iter().any(|word| word == "--check" || word.starts_with("-O"));
    let is_c = file.extension().is_some_and(|extension| extension == "c");
    let ways = if is_runnable { &WAYS[usize::from(is_c)..] } else { &[""] };
    let (line, c_flags) = line.split_at(line.iter().position(|word| word == "--").unwrap_or(line.len()));

    let expected_file = file.with_extension("out");
    for (index, way) in ways.iter().enumerate() {
        let mut command = loopwright();
        command
            .current_dir(file.parent().unwrap())
            .args(line)
            .args(words(way))
            .arg(file.file_name().unwrap())
            .args(c_flags);
        let actual = Outcome::of(&mut command).transcript();
        if index == 0 && env::var_os("LOOPWRIGHT_BLESS").is_some() {
            fs::write(&expected_file, &actual).unwrap();
        }
        let expected = fs::read_to_string(&expected_file).map_err(|_| "no .out file; LOOPWRIGHT_BLESS=1 makes it")?;
        if actual != expected {
            return Err(format!("{way}\n=== expected\n{expected}=== actual\n{actual}"));
        }
    }
    Ok(())
}
