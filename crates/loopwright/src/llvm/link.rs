//! Turns LLVM IR into native code with clang.

use std::ffi::OsString;
use std::fs;

use loopwright_emit::{LINK_FLAGS, uses_devices};

use super::LlvmFile;
use crate::cli::Level;
use crate::failure::{Result, cannot, error};
use crate::host::{Artifact, Compiler, Host, Processor, complaint, put};

impl LlvmFile<'_> {
    /// The contents of the linked file. `flags` may name libraries and further files.
    pub fn link(&self, artifact: Artifact, flags: &[OsString]) -> Result<Vec<u8>> {
        if matches!(artifact, Artifact::Executable) && flags.is_empty() && !self.unit.has_symbol("main") {
            let help = "give the file that has it after --, or use --emit llvm, shared or object";
            return Err(error(format!("{} has no `@main`", self.source.name)).with_help(help));
        }
        let (host, clang) = (Host::new(&self.compilation.cpu)?, Compiler::for_llvm());
        if !Processor::of_flags(&[], &clang, &host.cache)?.macros.has("__clang__") {
            let refusal = error(format!("only clang compiles LLVM IR, and the C compiler is '{}'", clang.name()));
            return Err(
                refusal.with_help("install clang or name it in LOOPWRIGHT_CC, or use `loopwright build --emit llvm`")
            );
        }
        let (kernels, workspace) = (self.kernels()?, host.cache.workspace()?);
        let has_device = kernels.iter().any(|each| uses_devices(&each.guarded.module));
        let runtime = (!kernels.is_empty()).then(|| put(&workspace, "runtime.o", host.kernel_runtime(has_device)?));
        let runtime = runtime.transpose()?;
        let (program, linked) =
            (put(&workspace, "program.ll", self.with_kernels(kernels)?)?, workspace.path().join("linked"));
        let (kind, libraries): (&[&str], &[&str]) = match artifact {
            Artifact::Executable | Artifact::ExecutableWith(_) => (&[], LINK_FLAGS),
            Artifact::Shared | Artifact::SharedWith(_) => (&["-shared"], LINK_FLAGS),
            Artifact::Object => (&["-r", "-nostdlib", "-fno-addrsig"], &[]),
        };
        let level = if self.compilation.level == Level::AsWritten { "-O0" } else { "-O3" };
        let output = clang.run(|command| {
            command.args([level, "-fPIC", "-Wno-override-module"]).args(kind).arg(&program).args(&runtime);
            command.arg("-o").arg(&linked).args(flags).args(libraries)
        })?;
        if !output.status.success() {
            let failure = error(format!("'{}' failed on {}", clang.name(), self.source.name));
            let help = match String::from_utf8_lossy(&output.stderr).contains("recompile with -fPIC") {
                true => "give -fPIC to the compiler that writes the IR",
                false => {
                    "clang must be as new as the LLVM that wrote it, and libraries go after --, as in `-- -lstdc++`"
                }
            };
            return Err(failure.with_note(None, complaint(&output)).with_help(help));
        }
        fs::read(&linked).map_err(|cause| cannot("read clang's output", &linked, &cause))
    }
}
