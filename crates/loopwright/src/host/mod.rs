//! Turns generated C into native code with the system's C compiler.

mod compiler;
mod macros;
mod processor;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Output;

use loopwright_dialects::func::Func;
use loopwright_emit::{C_FLAGS, DEVICE_RUNTIME, KERNEL_RUNTIME, LINK_FLAGS, RUNTIME, Units, including, uses_devices};
use loopwright_ir::{Diagnostic, Module, OpView};
use loopwright_loops::{Cpu, in_parallel};
use tempfile::TempDir;

use crate::cache::{Cache, Key};
use crate::cli::Level;
use crate::failure::{Result, cannot, error};
pub use compiler::{Compiler, complaint};
pub use macros::Macros;
pub use processor::{NATIVE, Processor, describe, with_avx2};

/// The C compiler, set up for one processor, and the cache of what it has made.
pub struct Host {
    compiler: Compiler,
    processor: Processor,
    pub cache: Cache,
}

/// What the generated code and the run time are linked into.
#[derive(Clone, Copy, Debug)]
pub enum Artifact {
    /// A program whose `main` is in the generated code.
    Executable,
    /// A program whose `main` is in this C text.
    ExecutableWith(&'static str),
    Shared,
    /// A shared library that has this C text too.
    SharedWith(&'static str),
    Object,
}

impl Host {
    pub fn new(cpu: &str) -> Result<Self> {
        let (compiler, cache) = (Compiler::from_environment(), Cache::open());
        Ok(Self { processor: Processor::resolve(cpu, &compiler, &cache)?, compiler, cache })
    }

    pub fn cpu(&self) -> &Cpu {
        &self.processor.cpu
    }

    pub fn macros(&self) -> &Macros {
        &self.processor.macros
    }

    /// A key that covers the compiler, the processor and the run time. The flags belong to this build of Loopwright.
    pub fn key(&self) -> Key {
        let Processor { flag, macros, cpu } = &self.processor;
        self.compiler_key().with(format!("{flag:?} {cpu:?}")).with(&macros.0).with(RUNTIME)
    }

    fn compiler_key(&self) -> Key {
        Key::for_this_build().with(self.compiler.identity())
    }

    /// Compiles the units that were printed from `module`, and returns the contents of the linked file.
    pub fn link(&self, units: Units, module: &Module, level: Level, artifact: Artifact) -> Result<Vec<u8>> {
        let (workspace, Units { mut texts, data }) = (self.cache.workspace()?, units);
        texts[0].insert_str(0, &including(put(&workspace, "data", data)?.as_os_str().as_encoded_bytes()));
        let level = match level {
            Level::AsWritten => "-O1",
            Level::Optimised => "-O3",
        };
        let flags: Vec<&str> = [C_FLAGS, &[level, "-fPIC"]].concat();
        let runtime = if uses_devices(module) { self.runtime()? } else { self.support_object(RUNTIME)? };
        let mut inputs = match &texts[..] {
            [only] => vec![put_source(&workspace, "program.c", only)?],
            _ => self.compile_together(&workspace, &texts, &flags)?,
        };
        inputs.push(put(&workspace, "runtime.o", runtime)?);
        if let Artifact::ExecutableWith(main) | Artifact::SharedWith(main) = artifact {
            inputs.push(put(&workspace, "main.o", self.support_object(main)?)?);
        }
        let (kind, libraries): (&[&str], &[&str]) = match artifact {
            Artifact::Executable | Artifact::ExecutableWith(_) => (&[], LINK_FLAGS),
            Artifact::Shared | Artifact::SharedWith(_) => (&["-shared"], LINK_FLAGS),
            Artifact::Object => (&["-r", "-nostdlib"], &[]),
        };
        let linked = workspace.path().join("linked");
        let output = self.compiler.run(|command| {
            command.args(&flags).args(&self.processor.flag).args(kind);
            command.args(&inputs).arg("-o").arg(&linked).args(libraries)
        })?;
        if let Some(unresolved) = unresolved_function(module, &output) {
            return Err(unresolved);
        }
        self.collect(&output, &linked)
    }

    /// Makes an object file of each text, on all processors.
    fn compile_together(&self, workspace: &TempDir, texts: &[String], flags: &[&str]) -> Result<Vec<PathBuf>> {
        let compile = |(number, text): (usize, &String)| {
            let source = put_source(workspace, &format!("program{number}.c"), text)?;
            let object = source.with_extension("o");
            let output = self.compiler.run(|command| {
                command.args(flags).args(&self.processor.flag).arg("-c").arg(source).arg("-o").arg(&object)
            })?;
            self.check(&output).map(|()| object)
        };
        in_parallel(texts.iter().enumerate().collect(), compile).into_iter().collect()
    }

    /// The whole run time as an object file.
    pub fn runtime(&self) -> Result<Vec<u8>> {
        self.support_object(&[RUNTIME, DEVICE_RUNTIME].concat())
    }

    /// The part of it that the kernels of a C or LLVM IR file need.
    pub fn kernel_runtime(&self, has_device: bool) -> Result<Vec<u8>> {
        self.support_object(&[KERNEL_RUNTIME, if has_device { DEVICE_RUNTIME } else { "" }].concat())
    }

    /// Compiles C that is the same for every program and processor, once.
    fn support_object(&self, code: &str) -> Result<Vec<u8>> {
        self.cache.get_or_make(&self.compiler_key().with("object").with(code), || {
            let workspace = self.cache.workspace()?;
            let (source, object) = (put_source(&workspace, "support.c", code)?, workspace.path().join("support.o"));
            let flags = ["-O1", "-fPIC", "-c"];
            let output =
                self.compiler.run(|command| command.args(C_FLAGS).args(flags).arg(source).arg("-o").arg(&object))?;
            self.collect(&output, &object)
        })
    }

    fn check(&self, output: &Output) -> Result<()> {
        if output.status.success() {
            return Ok(());
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let (what, help) = if said.contains("No space left on device") || said.contains("Disk quota exceeded") {
            ("found the disk full", "make room, or set TMPDIR and LOOPWRIGHT_CACHE_DIR to folders on another disk")
        } else {
            (
                "failed on the generated code",
                "`loopwright build --emit c` shows the code, which is written for gcc and clang",
            )
        };
        let failure = error(format!("the C compiler '{}' {what}", self.compiler.name()));
        Err(failure.with_note(None, complaint(output)).with_help(help))
    }

    fn collect(&self, output: &Output, made: &Path) -> Result<Vec<u8>> {
        self.check(output)?;
        fs::read(made).map_err(|cause| cannot("read the C compiler's output", made, &cause))
    }
}

/// gcc names the source beside each piece of assembly, without escapes, so the folder is kept out of that name.
fn put_source(workspace: &TempDir, name: &str, code: &str) -> Result<PathBuf> {
    put(workspace, name, format!("#line 1 \"{name}\"\n{code}"))
}

/// Writes a file into a workspace.
pub fn put(workspace: &TempDir, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
    let path = workspace.path().join(name);
    fs::write(&path, contents).map_err(|cause| cannot("write", &path, &cause))?;
    Ok(path)
}

/// If the linker missed a function that `module` declares, an error at that declaration.
fn unresolved_function(module: &Module, output: &Output) -> Option<Diagnostic> {
    // What stands before the symbol in the messages of GNU ld, gold, and lld or mold.
    const PHRASES: [&str; 3] = ["undefined reference to `", "undefined reference to '", "undefined symbol: "];
    let said = String::from_utf8_lossy(&output.stderr);
    let symbol = said.lines().find_map(|line| PHRASES.iter().find_map(|phrase| line.split_once(phrase)))?.1;
    let symbol = symbol.strip_suffix('\'').unwrap_or(symbol);
    let name = symbol.strip_prefix("_mlir_ciface_").unwrap_or(symbol);
    let mut functions = module.descendants(module.root()).into_iter().filter_map(|op| module.cast::<Func>(op));
    let declaration = functions.find(|function| function.name(module) == name.as_bytes())?;
    let message = format!("@{name} has no body, and neither the run time nor the C library defines '{symbol}'");
    let help = "give it a body, or use `loopwright build --emit object` and link that with its definition";
    Some(module.error(declaration.op(), message).with_help(help))
}
