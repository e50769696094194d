//! Finds the system's C compiler, and runs it.

use std::env;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use loopwright_ir::Diagnostic;

use crate::cache::file_stamp;
use crate::failure::{Result, cannot};
use crate::output::is_same_file;

const VARIABLE: &str = "LOOPWRIGHT_CC";
/// The compilers that were started on the way to this process, as a list like `PATH`. If it is set, the last of them
/// is a script that calls Loopwright.
const CALLERS: &str = "LOOPWRIGHT_CALLED_THROUGH";

/// The highest version that is looked for in the name of a clang.
const NEWEST_CLANG: u32 = 46;

pub struct Compiler {
    program: PathBuf,
    /// The words that follow the program in `LOOPWRIGHT_CC`.
    pub arguments: Vec<OsString>,
    callers: Vec<PathBuf>,
}

impl Compiler {
    /// `LOOPWRIGHT_CC` is the path of a file, which may hold spaces, or else a command such as `ccache gcc`. If that
    /// leads back to Loopwright, the first `cc`, `gcc` or `clang` on the path that does not is taken.
    pub fn from_environment() -> Self {
        let value = env::var_os(VARIABLE).unwrap_or_default();
        let mut arguments = match value.to_str() {
            Some(command) if !Path::new(command).is_file() => command.split_whitespace().map(OsString::from).collect(),
            _ => vec![value],
        };
        let program = if arguments.is_empty() { "cc".into() } else { PathBuf::from(arguments.remove(0)) };

        let callers: Vec<_> = env::var_os(CALLERS).iter().flat_map(env::split_paths).collect();
        let ours: Vec<_> = callers.iter().cloned().chain(env::current_exe()).collect();
        let leads_back = |path: &PathBuf| ours.iter().any(|ours| is_same_file(ours, path));
        if !locate(&program).first().is_some_and(leads_back) {
            return Self { program, arguments, callers };
        }
        let other = ["cc", "gcc", "clang"].iter().flat_map(|name| locate(name.as_ref())).find(|path| !leads_back(path));
        // No file has an empty name, so running it fails with advice.
        Self { program: other.unwrap_or_default(), arguments: Vec::new(), callers }
    }

    /// The compiler that `LOOPWRIGHT_CC` names, or else the newest clang on the path, since LLVM reads older IR.
    pub fn for_llvm() -> Self {
        let named = Self::from_environment();
        let names =
            (NEWEST_CLANG - 40..=NEWEST_CLANG).rev().map(|version| format!("clang-{version}")).chain(["clang".into()]);
        let clang = names.flat_map(|name| locate(name.as_ref())).next().filter(|_| env::var_os(VARIABLE).is_none());
        Self { program: clang.unwrap_or(named.program), ..named }
    }

    pub fn name(&self) -> impl std::fmt::Display {
        self.program.display()
    }

    /// Whether another Loopwright takes this one for its host compiler.
    pub fn is_nested(&self) -> bool {
        !self.callers.is_empty()
    }

    /// Text that changes when the compiler does. It is found without starting one, to keep a cached run quick.
    pub fn identity(&self) -> String {
        let words = [self.program.as_os_str()].into_iter().chain(self.arguments.iter().map(OsString::as_os_str));
        let stamp = |word| locate(Path::new(word)).first().and_then(|path| file_stamp(path));
        words.map(|word| format!("{word:?} {:?}\n", stamp(word))).collect()
    }

    /// The compiler, with the user's streams and environment.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        let callers = self.callers.iter().cloned().chain(locate(&self.program).into_iter().next());
        command.args(&self.arguments).envs(env::join_paths(callers).map(|callers| (CALLERS, callers)));
        command
    }

    /// Runs the compiler with the arguments that `add_arguments` gives it. Its failure is for the caller to explain.
    pub fn run(&self, add_arguments: impl FnOnce(&mut Command) -> &mut Command) -> Result<Output> {
        let mut command = self.command();
        // Its messages are searched for English phrases, and the user's dependency files are not for it to write.
        command.env("LC_ALL", "C").env_remove("DEPENDENCIES_OUTPUT").env_remove("SUNPRO_DEPENDENCIES");
        add_arguments(command.stdin(Stdio::null())).output().map_err(|cause| self.cannot_start(&cause))
    }

    pub fn cannot_start(&self, cause: &io::Error) -> Diagnostic {
        let failure = if self.program.as_os_str().is_empty() {
            crate::failure::error("every C compiler that was found is Loopwright itself")
        } else {
            cannot("run the C compiler", &self.program, cause)
        };
        failure.with_help(format!("install gcc or clang, or name a C compiler in {VARIABLE}"))
    }
}

/// The files of this name on the path. Running `program` starts the first.
fn locate(program: &Path) -> Vec<PathBuf> {
    if program.components().count() > 1 {
        return vec![program.into()];
    }
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).map(|folder| folder.join(program)).filter(|path| path.is_file()).collect()
}

/// The start of what a failed compiler said.
pub fn complaint(output: &Output) -> String {
    let said = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<_> = said.lines().take(12).collect();
    if lines.is_empty() { format!("it ended with {}", output.status) } else { lines.join("\n") }
}
