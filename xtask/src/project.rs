//! The checkout, the `loopwright` program under test, and a scratch folder for one task.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use random_programs::compare::output;
use serde_json::Value;
use tempfile::TempDir;

use crate::Result;

pub struct Project {
    program: PathBuf,
    scratch: TempDir,
}

impl Project {
    pub fn new(program: Option<&Path>, release: bool) -> Result<Self> {
        let program = match program {
            Some(path) => path.canonicalize().map_err(|error| format!("{}: {error}", path.display()))?,
            None => build(release)?,
        };
        Ok(Project { program, scratch: tempfile::tempdir()? })
    }

    /// The program, with a cache that starts empty and is not the user's.
    pub fn loopwright(&self) -> Command {
        self.isolated(&self.program)
    }

    /// A script, with the program as its first argument.
    pub fn with_loopwright(&self, script: &Path) -> Command {
        self.with_loopwright_after(script, &[])
    }

    pub fn with_loopwright_after(&self, script: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = self.isolated(script.as_ref());
        command.args(arguments).arg(&self.program);
        command
    }

    /// For a `PATH` on which the program is `loopwright`.
    pub fn folder_of_program(&self) -> &Path {
        self.program.parent().expect("it is a file")
    }

    /// Any program, with the caches of this task.
    pub fn isolated(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env("POCL_CACHE_DIR", self.scratch.path().join("pocl"));
        command.env("LOOPWRIGHT_CACHE_DIR", self.scratch.path().join("cache")).env_remove("LOOPWRIGHT_DISABLE");
        command
    }

    /// Builds the object that generated C and LLVM IR link with.
    pub fn build_runtime(&self, object: &Path) -> std::result::Result<(), String> {
        output(self.loopwright().args(["build", "--emit", "runtime", "-o"]).arg(object)).map(drop)
    }

    /// A new folder, which goes away when dropped.
    pub fn folder(&self) -> Result<TempDir> {
        Ok(tempfile::tempdir_in(&self.scratch)?)
    }
}

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// Every file with this extension under `folder`, in order.
pub fn files(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let mut files = all_files(folder)?;
    files.retain(|path| path.extension().is_some_and(|own| own == extension));
    Ok(files)
}

pub fn all_files(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| format!("{}: {error}", folder.display()))? {
        let path = entry?.path();
        files.extend(if path.is_dir() { all_files(&path)? } else { vec![path] });
    }
    files.sort();
    Ok(files)
}

pub fn write(folder: &TempDir, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
    let path = folder.path().join(name);
    fs::write(&path, contents)?;
    Ok(path)
}

fn build(release: bool) -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(root()).args(["build", "--bin", "loopwright", "--message-format", "json-render-diagnostics"]);
    let built = cargo.args(release.then_some("--release")).stderr(Stdio::inherit()).output()?;
    let mut messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>();
    let program = messages.find_map(|message| Some(PathBuf::from(message.ok()?["executable"].as_str()?)));
    Ok(program.filter(|_| built.status.success()).ok_or("loopwright did not build")?)
}
