//! Compiles a file's rewritten text, its kernels and the run time, and merges them into one object.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use loopwright_emit::{C_FLAGS, DEVICE_RUNTIME, KERNEL_RUNTIME, Version};
use rayon::prelude::*;

use super::command_line::{Role, matching};
use super::{Improved, Job, Setting};
use crate::cache::Key;
use crate::failure::{Result, cannot};

/// Position-independent code suits every link. `LOOPWRIGHT_CC` may hold a fast mode, which is for the user's code.
const GENERATED_FLAGS: [&str; 2] = ["-fPIC", "-fno-fast-math"];

/// The linker keeps one run time for all objects, so it must run wherever any of them does: of the `-m` flags it gets
/// only these, which choose no instructions.
const CONVENTIONS: &str = "-mno-* -mcmodel=* -mindirect-branch* -mfunction-return=* -mretpoline* -mharden-sls=* -mlvi-* \
    -mbranch-protection=* -mspeculative-load-hardening -mstack* -momit-leaf-frame-pointer -mtls-* -mfix-*";
/// Nor does it get these, so that one object in the cache serves most commands.
const NOTHING_TO_THE_RUNTIME: &str =
    "-m* -g* -fPIC -fpic -fPIE -fpie -fno-PIC -fno-pic -fno-PIE -fno-pie -ffile-prefix-map=* -fdebug-prefix-map=*";

/// Before version 11, gcc splits unaligned vectors of 32 bytes unless it tunes for a named processor.
const WHOLE_VECTORS: [&str; 2] = ["-mno-avx256-split-unaligned-load", "-mno-avx256-split-unaligned-store"];

/// Few processors run the version without AVX2. This compiles it in 60% of the time of -O3, and it is about as fast.
const FALLBACK_LEVEL: &[&str] = &["-O1", "-ftree-vectorize"];

/// What goes into an object.
enum Part<'a> {
    Text(&'a [u8]),
    Kernels(Version, &'a str),
    Runtime,
}

/// Where the run time is left, beside the `object` that it was merged into.
pub fn runtime_of(object: &Path) -> PathBuf {
    object.with_extension("runtime.o")
}

impl Job {
    /// Like [`Self::improve`] without the reports. If the cache knows the text, the optimiser does not run.
    pub fn improve_or_recall(&self, setting: &Setting, text: &[u8]) -> Result<Option<Improved>> {
        let key = setting.key.with("improved").with(text);
        if let Some(improved) = setting.cache.get(&key).and_then(|entry| Improved::from_bytes(&entry)) {
            return Ok(Some(improved));
        }
        // Most files have nothing to improve. They are quick, and would only crowd the others out.
        let (improved, _) = self.improve(setting, text)?;
        Ok(improved.inspect(|improved| setting.cache.put(&key, &improved.to_bytes())))
    }

    /// Writes `object`, and uses the names that differ from it only in their extension.
    pub fn compile_improved(&self, setting: &Setting, improved: &Improved, object: &Path) -> Result<()> {
        let mut parts = vec![(Part::Text(&improved.text), object.with_extension("own.o"))];
        for (number, (version, code)) in improved.units.iter().enumerate() {
            parts.push((Part::Kernels(*version, code), object.with_extension(format!("kernels{number}.o"))));
        }
        parts.push((Part::Runtime, runtime_of(object)));
        // The longest kernels start first, so that the rest fill the other cores meanwhile.
        let mut queue: Vec<_> = parts.iter().collect();
        queue.sort_by_key(|(part, _)| if let Part::Kernels(_, code) = part { code.len() } else { 0 });
        let compiled = queue.into_iter().rev().par_bridge().map(|(part, path)| self.compile_part(setting, part, path));
        compiled.collect::<Result<()>>()?;

        let merge = ["-r", "-nostdlib", "-Wl,--build-id=none"];
        self.quietly("merge the kernels into the object", |command| {
            command.args(self.line.words(&[Role::Toolchain])).args(merge);
            command.args(parts.iter().map(|(_, path)| path)).arg("-o").arg(object)
        })?;
        Ok(())
    }

    fn compile_part(&self, setting: &Setting, part: &Part, object: &Path) -> Result<()> {
        // clang's table of addresses that matter does not survive the merge.
        let common: &[&str] = if setting.is_clang { &["-fno-addrsig"] } else { &[] };
        let mut own = [&GENERATED_FLAGS, C_FLAGS, common].concat();
        let mut inherited = setting.kernel_flags.clone();
        let runtime = [KERNEL_RUNTIME, self.options.compilation.target.api().map_or("", |_| DEVICE_RUNTIME)].concat();
        let (code, key) = match *part {
            Part::Text(text) => return self.compile_preprocessed(setting, text, common, object),
            Part::Kernels(version, code) => {
                let is_fallback = version == Version::Target && setting.without_avx2.is_some();
                own.extend(if is_fallback { FALLBACK_LEVEL } else { &["-O3"] });
                own.push(if setting.sets_errno { "-fmath-errno" } else { "-fno-math-errno" });
                if version == Version::Avx2 {
                    own.push("-mavx2");
                    own.extend(WHOLE_VECTORS.iter().filter(|_| !setting.is_clang));
                }
                // Debug information names the working directory.
                let place = self.has_debug_lines().then(|| (env::current_dir().ok(), env::var_os("PWD")));
                (code, setting.compiler_key.with(format!("{place:?}")))
            }
            Part::Runtime => {
                own.extend(["-O1", "-g0"]);
                // These undo the flags in `LOOPWRIGHT_CC`.
                own.extend(if setting.is_x86 { &["-march=x86-64", "-mno-sse3"][..] } else { &["-march=armv8-a"] });
                let is_among = |flags, flag: &OsString| matching(flags, &flag.to_string_lossy()).is_some();
                inherited.retain(|flag| is_among(CONVENTIONS, flag) || !is_among(NOTHING_TO_THE_RUNTIME, flag));
                (&runtime[..], Key::for_this_build().with(self.compiler.identity()))
            }
        };
        let contents = setting.cache.get_or_make(&key.with(format!("{inherited:?} {own:?}")).with(code), || {
            let flags = inherited.iter().cloned().chain(own.iter().map(OsString::from));
            self.compile("compile the generated code", code.as_bytes(), "c", flags, object)?;
            fs::read(object).map_err(|cause| cannot("read", object, &cause))
        })?;
        fs::write(object, contents).map_err(|cause| cannot("write", object, &cause))
    }

    fn compile_preprocessed(&self, setting: &Setting, text: &[u8], extra: &[&str], object: &Path) -> Result<()> {
        let flags = self.line.words(&[Role::Toolchain, Role::Inherited, Role::Code]);
        // clang preprocesses the text again, in which a variable may be called `linux`.
        let undefine = setting.is_clang.then_some("-undef");
        // It maps the names of `__builtin_FILE` only where its driver has the source preprocessed.
        let texts = self.line.arguments.iter().map(|argument| &argument.text).filter(|_| setting.is_clang);
        let maps = texts
            .filter_map(|flag| flag.strip_prefix("-ffile-prefix-map=").or(flag.strip_prefix("-fmacro-prefix-map=")));
        let maps = maps.flat_map(|map| ["-Xclang".into(), format!("-fmacro-prefix-map={map}").into()]);
        let flags = flags.into_iter().chain(undefine.iter().chain(extra).map(OsString::from)).chain(maps);
        self.compile("compile the rewritten text", text, "cpp-output", flags, object)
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
