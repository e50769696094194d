//! Writes results so that a file appears whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, linkat};
use tempfile::{NamedTempFile, TempPath};

use crate::failure::{Failure, Result, cannot};
use crate::source::is_standard_stream;

/// What messages call it.
pub const STANDARD_OUTPUT: &str = "<stdout>";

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
        file: File,
        /// `None` while it has no name, so that a process that is killed leaves nothing.
        name: Option<TempPath>,
        target: PathBuf,
    },
}

impl Output {
    pub fn create(path: &Path, mode: Mode) -> Result<Self> {
        let sink = Sink::open(path, mode).map_err(|cause| cannot("write", path, &cause))?;
        Ok(if matches!(sink, Sink::StandardOutput) { Self::standard() } else { Self { path: path.into(), sink } })
    }

    pub fn standard() -> Self {
        Self { path: STANDARD_OUTPUT.into(), sink: Sink::StandardOutput }
    }

    /// Whether `path` names an ordinary file, which other files can stand beside. It fails if that cannot be written.
    pub fn is_writable_file(path: &Path) -> Result<bool> {
        Ok(!is_standard_output(path) && !is_stream(path) && Self::create(path, Mode::Data).map(|_| true)?)
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> Result<(), Failure> {
        let written = match &mut self.sink {
            Sink::StandardOutput => io::stdout().write_all(bytes.as_ref()).and_then(|()| io::stdout().flush()),
            Sink::Stream(file) => file.write_all(bytes.as_ref()),
            Sink::Staged { file, .. } => file.write_all(bytes.as_ref()),
        };
        written.map_err(|cause| write_failure(&self.path, &cause))
    }

    pub fn commit(self) -> Result<(), Failure> {
        if let Sink::Staged { file, name, target } = self.sink {
            // A link cannot replace a file, so the new one gets a name beside it first.
            let link = || staging().make_in(folder_of(&target), |name| link_unnamed(&file, name));
            let name = name.map_or_else(|| link().map(NamedTempFile::into_temp_path), Ok);
            name.and_then(|name| Ok(name.persist(&target)?)).map_err(|cause| cannot("write", &self.path, &cause))?;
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
        if let Some(file) = open_unnamed(folder_of(&target), mode) {
            return Ok(Self::Staged { file, name: None, target });
        }
        let (file, name) =
            staging().permissions(Permissions::from_mode(mode as u32)).tempfile_in(folder_of(&target))?.into_parts();
        Ok(Self::Staged { file, name: Some(name), target })
    }
}

fn staging() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".loopwright-");
    builder
}

fn folder_of(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

/// Only Linux has such files, and not in every file system.
#[cfg(target_os = "linux")]
fn open_unnamed(folder: &Path, mode: Mode) -> Option<File> {
    use rustix::fs::OFlags;
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let file = rustix::fs::open(folder, flags, (mode as u32).into()).ok()?.into();
    path_of_descriptor(&file).exists().then_some(file)
}

#[cfg(not(target_os = "linux"))]
fn open_unnamed(_: &Path, _: Mode) -> Option<File> {
    None
}

fn link_unnamed(file: &File, name: &Path) -> io::Result<()> {
    Ok(linkat(CWD, path_of_descriptor(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

fn path_of_descriptor(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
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
