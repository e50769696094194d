//! Starts the program under test, and checks how it ends.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// The program, with a cache that all tests share and the user does not.
pub fn loopwright() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_loopwright"));
    command.env("LOOPWRIGHT_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    command.env_remove("LOOPWRIGHT_DISABLE").stdin(Stdio::null());
    command
}

/// Splits a command line as a shell does.
pub fn words(line: &str) -> Vec<String> {
    shlex::split(line).expect("the quotes are balanced")
}

/// A folder of one test's own, in which its commands run.
pub struct Folder(TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The names in a folder inside this one, sorted.
    pub fn list(&self, name: &str) -> Vec<String> {
        let items = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> = items.map(|item| item.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `loopwright` with the arguments in `line`.
    pub fn command(&self, line: &str) -> Command {
        let mut command = loopwright();
        command.args(words(line)).current_dir(self.0.path());
        command
    }

    /// The same, in a shell that does `setup` first.
    pub fn command_after(&self, setup: &str, line: &str) -> Command {
        let (inner, mut shell) = (self.command(line), Command::new("sh"));
        shell.args(["-c", &format!("{setup} && exec \"$@\""), "sh"]).arg(inner.get_program()).args(inner.get_args());
        shell.envs(inner.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.current_dir(self.0.path()).stdin(Stdio::null());
        shell
    }

    pub fn run(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(line))
    }
}

#[derive(Debug, PartialEq, Eq)]
#[must_use]
pub struct Outcome {
    /// `None` after a signal.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().expect("the program starts");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Asserts success with nothing on standard error, and returns standard output.
    #[track_caller]
    pub fn succeeds(self) -> String {
        assert!(self.status == Some(0) && self.stderr.is_empty(), "{}", self.transcript());
        self.stdout
    }

    /// Asserts the exit status, and that standard error holds each phrase. Returns standard output.
    #[track_caller]
    pub fn ends(self, status: i32, phrases: &[&str]) -> String {
        let has_phrases = phrases.iter().all(|phrase| self.stderr.contains(phrase));
        assert!(self.status == Some(status) && has_phrases, "wanted {status} and {phrases:?}:\n{}", self.transcript());
        self.stdout
    }

    /// Standard output, then standard error and the status if there is anything to say of them.
    pub fn transcript(&self) -> String {
        let mut text = self.stdout.clone();
        if !self.stderr.is_empty() {
            text += &format!("--- stderr\n{}", self.stderr);
        }
        match self.status {
            Some(0) => text,
            Some(status) => format!("{text}--- exit {status}\n"),
            None => text + "--- killed\n",
        }
    }
}
