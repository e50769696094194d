//! A store of compiled files, each named by a hash of all that went into it.
//!
//! An entry is written under a temporary name and renamed, and ends in a checksum. Readers take a copy. So any number
//! of processes may share the folder, be killed, or remove entries, without a lock. The cache only ever saves time:
//! when it cannot be read or written, the work is done again.

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::statvfs;
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use crate::failure::{Result, cannot};

const SIZE_LIMIT: u64 = 256 << 20;
/// What an entry is taken to occupy at least, which also bounds their number.
const SMALLEST_ENTRY: u64 = 64 << 10;
const ENTRY_SUFFIX: &str = ".lw-entry";
const TEMPORARY_PREFIX: &str = "loopwright-temporary-";
/// The age at which a temporary file is taken to be left by a process that was killed.
const ABANDONED_AFTER: Duration = Duration::from_hours(24);
/// With less room than this on its disk, the cache does not hold workspaces.
const LEAST_FREE_BYTES: u64 = 16 << 20;

/// Everything that an entry depends on.
#[derive(Clone)]
pub struct Key(Sha256);

impl Key {
    /// A key that differs between versions of Loopwright, and between builds of one version.
    pub fn for_this_build() -> Self {
        let program = env::current_exe().ok().and_then(|path| file_stamp(&path));
        Self::for_this_version().with(program.unwrap_or_default())
    }

    /// A key that is the same on every machine.
    pub fn for_this_version() -> Self {
        Self(Sha256::new()).with(env!("CARGO_PKG_VERSION"))
    }

    #[must_use]
    pub fn with(&self, part: impl AsRef<[u8]>) -> Self {
        let part = part.as_ref();
        Self(self.0.clone().chain_update(part.len().to_le_bytes()).chain_update(part))
    }

    pub fn hexadecimal(&self) -> String {
        self.hash().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    fn hash(&self) -> Vec<u8> {
        self.0.clone().finalize().to_vec()
    }
}

/// Text that changes when the file at `path` does.
pub fn file_stamp(path: &Path) -> Option<String> {
    let metadata = fs::metadata(path).ok()?;
    Some(format!("{:?} {} {:?}", fs::canonicalize(path).ok()?, metadata.len(), metadata.modified().ok()?))
}

pub struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    pub fn open() -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let user_folder = || {
            let below_home = if cfg!(target_os = "macos") { "Library/Caches" } else { ".cache" };
            let named = variable("XDG_CACHE_HOME").filter(|path| path.is_absolute());
            Some(named.or_else(|| Some(env::home_dir()?.join(below_home)))?.join("loopwright"))
        };
        let folder = variable("LOOPWRIGHT_CACHE_DIR").or_else(user_folder).and_then(|folder| {
            fs::create_dir_all(&folder).ok()?;
            fs::canonicalize(folder).ok()
        });
        Self { folder }
    }

    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_deref()
    }

    /// The entry for `key`, which `make` produces if there is no sound one.
    pub fn get_or_make(&self, key: &Key, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        self.get(key).map_or_else(|| make().inspect(|contents| self.put(key, contents)), Ok)
    }

    pub fn get(&self, key: &Key) -> Option<Vec<u8>> {
        load(&self.folder.as_ref()?.join(key.hexadecimal() + ENTRY_SUFFIX), key)
    }

    pub fn put(&self, key: &Key, contents: &[u8]) {
        if let Some(folder) = &self.folder {
            _ = store(folder, &folder.join(key.hexadecimal() + ENTRY_SUFFIX), key, contents);
            _ = trim(folder, SIZE_LIMIT);
        }
    }

    /// A folder with these files, for dependency files to name. It is never trimmed. Without a cache it is in `workspace`.
    pub fn lasting_folder(&self, files: &[(&str, &str)], workspace: &TempDir) -> Result<PathBuf> {
        let key = files.iter().fold(Key::for_this_version(), |key, (name, text)| key.with(name).with(text));
        let fill = |parent: &Path| {
            let folder = parent.join(format!("include-{}", &key.hexadecimal()[..16]));
            for (name, text) in files {
                let path = folder.join(name);
                if !fs::read(&path).is_ok_and(|found| found == text.as_bytes()) {
                    fs::create_dir_all(path.parent().unwrap_or(&folder))?;
                    let mut file = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempfile_in(parent)?;
                    file.write_all(text.as_bytes())?;
                    file.persist(path)?;
                }
            }
            io::Result::Ok(folder)
        };
        match self.folder.as_deref().map(fill) {
            Some(Ok(folder)) => Ok(folder),
            _ => fill(workspace.path()).map_err(|cause| cannot("write in", workspace.path(), &cause)),
        }
    }

    pub fn is_workspace(path: &Path) -> bool {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(TEMPORARY_PREFIX.as_bytes()))
    }

    /// A private folder for the host compiler's files and for programs to run from. It is inside the cache if it can
    /// be, where `trim` clears up after a killed process, and because `/tmp` often forbids running programs.
    pub fn workspace(&self) -> Result<TempDir> {
        let create = |parent: &Path| {
            let mut builder = tempfile::Builder::new();
            builder.prefix(TEMPORARY_PREFIX).permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            builder.tempdir_in(parent)
        };
        let has_room = |folder: &&Path| {
            statvfs(*folder).map_or(true, |disk| disk.f_bavail.saturating_mul(disk.f_frsize) >= LEAST_FREE_BYTES)
        };
        if let Some(Ok(workspace)) = self.folder.as_deref().filter(has_room).map(create) {
            return Ok(workspace);
        }
        create(&env::temp_dir()).map_err(|cause| {
            cannot("make a folder in", &env::temp_dir(), &cause)
                .with_help("set LOOPWRIGHT_CACHE_DIR or TMPDIR to a folder that can be written")
        })
    }
}

fn load(path: &Path, key: &Key) -> Option<Vec<u8>> {
    let mut contents = fs::read(path).ok()?;
    let checksum = contents.split_off(contents.len().checked_sub(Sha256::output_size())?);
    // The time of last use decides what `trim` keeps.
    _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
    (checksum == key.with(&contents).hash()).then_some(contents)
}

fn store(folder: &Path, path: &Path, key: &Key, contents: &[u8]) -> io::Result<()> {
    let mut file = tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempfile_in(folder)?;
    file.write_all(contents)?;
    file.write_all(&key.with(contents).hash())?;
    file.persist(path)?;
    Ok(())
}

/// Removes abandoned files, and the least recently used entries beyond `limit` bytes. The user may have named a
/// folder that holds other files too, so only our own names are touched.
fn trim(folder: &Path, limit: u64) -> io::Result<()> {
    let mut entries = Vec::new();
    for item in fs::read_dir(folder)?.flatten() {
        let Ok(metadata) = item.metadata() else { continue };
        let (name, used) = (item.file_name().to_string_lossy().into_owned(), metadata.modified()?);
        if name.ends_with(ENTRY_SUFFIX) {
            entries.push((used, metadata.len().max(SMALLEST_ENTRY), item.path()));
        } else if name.starts_with(TEMPORARY_PREFIX) && used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER) {
            _ = if metadata.is_dir() { fs::remove_dir_all(item.path()) } else { fs::remove_file(item.path()) };
        }
    }
    entries.sort();
    let mut total = 0;
    for (_, size, path) in entries.into_iter().rev() {
        total += size;
        if total > limit {
            _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trimming_keeps_recent_entries_and_the_files_of_others() {
        let folder = tempfile::tempdir().unwrap();
        let files = [
            ("a.lw-entry", 3),
            ("b.lw-entry", 1),
            ("c.lw-entry", 2),
            ("loopwright-temporary-abandoned", 1000),
            ("loopwright-temporary-in-use", 1),
            ("notes.txt", 1000),
        ];
        for (name, hours) in files {
            let file = File::create(folder.path().join(name)).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_hours(hours)).unwrap();
        }
        trim(folder.path(), 2 * SMALLEST_ENTRY).unwrap();
        let left: Vec<_> = files.iter().map(|file| file.0).filter(|name| folder.path().join(name).exists()).collect();
        assert_eq!(left, ["b.lw-entry", "c.lw-entry", "loopwright-temporary-in-use", "notes.txt"]);
    }

    #[test]
    fn the_parts_of_a_key_do_not_run_together() {
        let key = Key::for_this_build();
        assert_ne!(key.with("ab").with("c").hash(), key.with("a").with("bc").hash());
    }
}
