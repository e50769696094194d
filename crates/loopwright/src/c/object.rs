//! Compiles a file's rewritten text, its kernels and the run time, and merges them into one object.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

use loopwright_emit::{C_FLAGS, KERNEL_RUNTIME};

use super::command_line::Role;
use super::{Improved, Job, Setting};
use crate::failure::{Result, cannot};

/// Where the user's code and the kernels are left, beside the `object` that they were merged into.
pub fn parts(object: &Path) -> [PathBuf; 2] {
    ["own.o", "kernels.o"].map(|name| object.with_extension(name))
}

impl Job {
    /// Like [`Self::improve`] without the reports. If the cache knows the text, the optimiser does not run.
    pub fn improve_or_recall(&self, setting: &Setting, text: &[u8]) -> Result<Option<Improved>> {
        let key = setting.key.with("improved").with(text);
        // Generated C holds no NUL.
        if let Some(entry) = setting.cache.get(&key)
            && let Some(end) = entry.iter().position(|&byte| byte == 0)
        {
            return Ok(Some(Improved {
                kernels: String::from_utf8_lossy(&entry[..end]).into(),
                text: entry[end + 1..].into(),
            }));
        }
        // Most files have nothing to improve. They are quick, and would only crowd the others out.
        let (improved, _) = self.improve(setting, text)?;
        if let Some(Improved { text, kernels }) = &improved {
            setting.cache.put(&key, &[kernels.as_bytes(), b"\0", text].concat());
        }
        Ok(improved)
    }

    /// Writes `object`, and uses the names that differ from it only in their extension.
    pub fn compile_improved(&self, setting: &Setting, improved: &Improved, object: &Path) -> Result<()> {
        let ([own, kernels], runtime) = (parts(object), object.with_extension("runtime.o"));
        // clang's table of addresses that matter does not survive the merge.
        let common: &[&str] = if setting.is_clang { &["-fno-addrsig"] } else { &[] };
        thread::scope(|scope| {
            let generated = scope.spawn(|| {
                let errno = if setting.sets_errno { "-fmath-errno" } else { "-fno-math-errno" };
                self.compile_generated(setting, &improved.kernels, &[common, &["-O3", errno]].concat(), &kernels)?;
                self.compile_generated(setting, KERNEL_RUNTIME, &[common, &["-O1", "-g0"]].concat(), &runtime)
            });
            self.compile_preprocessed(setting, &improved.text, common, &own)?;
            generated.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        let merge = ["-r", "-nostdlib", "-Wl,--build-id=none"];
        self.quietly("merge the kernels into the object", |command| {
            command
                .args(self.line.words(&[Role::Toolchain]))
                .args(merge)
                .args([own, kernels, runtime])
                .arg("-o")
                .arg(object)
        })?;
        Ok(())
    }

    fn compile_preprocessed(&self, setting: &Setting, text: &[u8], extra: &[&str], object: &Path) -> Result<()> {
        let flags = self.line.words(&[Role::Toolchain, Role::Inherited, Role::Code]);
        // clang preprocesses the text again, in which a variable may be called `linux`.
        let undefine = setting.is_clang.then_some("-undef");
        let flags = flags.into_iter().chain(undefine.iter().chain(extra).map(OsString::from));
        self.compile("compile the rewritten text", text, "cpp-output", flags, object)
    }

    fn compile_generated(&self, setting: &Setting, code: &str, extra: &[&str], object: &Path) -> Result<()> {
        // Position-independent code suits every link. `LOOPWRIGHT_CC` may hold a fast mode, which is for the user's code.
        let own = [&["-fPIC", "-fno-fast-math"], C_FLAGS, extra].concat();
        let flags = setting.kernel_flags.iter().cloned().chain(own.iter().map(OsString::from));
        // Debug information names the working directory.
        let place = self.has_debug_lines().then(|| (env::current_dir().ok(), env::var_os("PWD")));
        let place = place.filter(|_| !extra.contains(&"-g0"));
        let key = setting.compiler_key.with(format!("{:?} {own:?} {place:?}", setting.kernel_flags)).with(code);
        let contents = setting.cache.get_or_make(&key, || {
            self.compile("compile the generated code", code.as_bytes(), "c", flags, object)?;
            fs::read(object).map_err(|cause| cannot("read", object, &cause))
        })?;
        fs::write(object, contents).map_err(|cause| cannot("write", object, &cause))
    }

    /// The text goes in through standard input, so that no temporary name gets into the object.
    fn compile(
        &self,
        task: &str,
        text: &[u8],
        language: &str,
        flags: impl Iterator<Item = OsString>,
        object: &Path,
    ) -> Result<()> {
        let path = object.with_extension("text");
        let file = fs::write(&path, text)
            .and_then(|()| fs::File::open(&path))
            .map_err(|cause| cannot("write", &path, &cause))?;
        self.quietly(task, |command| {
            command.args(flags).args(["-c", "-x", language, "-", "-o"]).arg(object).stdin(file)
        })?;
        Ok(())
    }
}
