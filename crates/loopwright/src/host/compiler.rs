//! Finds the system's C compiler, and runs it.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use crate::cache::file_stamp;
use crate::failure::{Result, cannot};

const VARIABLE: &str = "LOOPWRIGHT_CC";

pub struct Compiler {
    program: PathBuf,
    /// The words that follow the program in `LOOPWRIGHT_CC`.
    arguments: Vec<OsString>,
}

impl Compiler {
    /// `LOOPWRIGHT_CC` is the path of a file, which may hold spaces, or else a command such as `ccache gcc`.
    pub fn from_environment() -> Self {
        let value = env::var_os(VARIABLE).unwrap_or_default();
        let mut words = match value.to_str() {
            Some(command) if !Path::new(command).is_file() => command.split_whitespace().map(OsString::from).collect(),
            _ => vec![value],
        };
        let program = if words.is_empty() { "cc".into() } else { words.remove(0).into() };
        Self { program, arguments: words }
    }

    pub fn name(&self) -> impl std::fmt::Display {
        self.program.display()
    }

    /// Text that changes when the compiler does. It is found without starting one, to keep a cached run quick.
    pub fn identity(&self) -> String {
        let words = [self.program.as_os_str()].into_iter().chain(self.arguments.iter().map(OsString::as_os_str));
        words.map(|word| format!("{word:?} {:?}\n", locate(word.as_ref()).and_then(|path| file_stamp(&path)))).collect()
    }

    /// Runs the compiler with the arguments that `add_arguments` gives it. Its failure is for the caller to explain.
    pub fn run(&self, add_arguments: impl FnOnce(&mut Command) -> &mut Command) -> Result<Output> {
        let mut command = Command::new(&self.program);
        // Its messages are searched for English phrases.
        command.args(&self.arguments).env("LC_ALL", "C").stdin(Stdio::null());
        add_arguments(&mut command).output().map_err(|cause| {
            cannot("run the C compiler", &self.program, &cause)
                .with_help(format!("install gcc or clang, or name a C compiler in {VARIABLE}"))
        })
    }
}

/// The file that running `program` would start.
fn locate(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return Some(program.into());
    }
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// The start of what a failed compiler said.
pub fn complaint(output: &Output) -> String {
    let said = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<_> = said.lines().take(12).collect();
    if lines.is_empty() { format!("it ended with {}", output.status) } else { lines.join("\n") }
}
