//! Writes results so that a file appears whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::failure::{Failure, Result, cannot};
use crate::source::is_standard_stream;

/// Permissions before the umask.
#[derive(Clone, Copy)]
pub enum Mode {
    Data = 0o666,
    Program = 0o777,
}

/// A destination that is being written. Dropping it leaves a file as it was.
pub struct Output {
    path: PathBuf,
    sink: Sink,
}

enum Sink {
    StandardOutput,
    /// A device or a pipe, which a rename would destroy.
    Stream(File),
    Staged {
        file: NamedTempFile,
        target: PathBuf,
    },
}

impl Output {
    pub fn create(path: &Path, mode: Mode) -> Result<Self> {
        let sink = Sink::open(path, mode).map_err(|cause| cannot("write", path, &cause))?;
        Ok(Self { path: path.into(), sink })
    }

    pub fn standard() -> Self {
        Self { path: "<stdout>".into(), sink: Sink::StandardOutput }
    }

    /// Whether `path` names an ordinary file, which other files can stand beside. It fails if that cannot be written.
    pub fn is_writable_file(path: &Path) -> Result<bool> {
        Ok(!is_standard_output(path) && !is_stream(path) && Self::create(path, Mode::Data).map(|_| true)?)
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
        let written = match &mut self.sink {
            Sink::StandardOutput => io::stdout().write_all(bytes.as_ref()).and_then(|()| io::stdout().flush()),
            Sink::Stream(file) => file.write_all(bytes.as_ref()),
            Sink::Staged { file, .. } => file.as_file_mut().write_all(bytes.as_ref()),
        };
        written.map_err(|cause| write_failure(&self.path, &cause))
    }

    pub fn commit(self) -> Result<(), Failure> {
        if let Sink::Staged { file, target } = self.sink {
            file.persist(target).map_err(|failed| cannot("write", &self.path, &failed.error))?;
        }
        Ok(())
    }
}

impl Sink {
    fn open(path: &Path, mode: Mode) -> io::Result<Self> {
        if is_standard_output(path) {
            return Ok(Self::StandardOutput);
        }
        if is_stream(path) {
            return File::options().write(true).open(path).map(Self::Stream);
        }
        // A symbolic link stays, and the file behind it is replaced.
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let file = tempfile::Builder::new()
            .prefix(".loopwright-")
            .permissions(Permissions::from_mode(mode as u32))
            .tempfile_in(target.parent().unwrap_or(&target))?;
        Ok(Self::Staged { file, target })
    }
}

fn is_standard_output(path: &Path) -> bool {
    is_standard_stream(path) || path == Path::new("/dev/stdout")
}

fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file())
}

/// A reader that has closed its pipe has all that it wants, so that ends the command quietly.
pub fn write_failure(path: &Path, cause: &io::Error) -> Failure {
    if cause.kind() == ErrorKind::BrokenPipe { Failure::Exit(0) } else { cannot("write", path, cause).into() }
}

/// Whether the two paths lead to one ordinary file.
pub fn is_same_file(first: &Path, second: &Path) -> bool {
    let identity = |path: &Path| {
        let metadata = fs::metadata(path).ok().filter(|metadata| metadata.is_file() && !is_standard_stream(path))?;
        Some((metadata.dev(), metadata.ino()))
    };
    identity(first).is_some_and(|first| Some(first) == identity(second))
}
