//! The way from a source file to native code, which `run`, `build` and `explain` share.

mod lowering;
mod remarks;
mod signature;

use std::io;
use std::path::Path;

use loopwright_dialects::func::{Func, Visibility};
use loopwright_dialects::gpu::GpuModule;
use loopwright_emit::Entry;
use loopwright_ir::{Diagnostic, Module, OpView, ParseOptions};
use loopwright_loops::FloatingPoint;
use loopwright_ownership::{FreeOptions, allocate_less, expand_clones, free_buffers, make_variables, share_storage};
use loopwright_transforms::{
    CanonicalizeOptions, InlineOptions, approximate_functions, canonicalize, cse, has_tensors, inline, outline_kernels,
};

use crate::cache::Key;
use crate::cli::{Compilation, Level};
use crate::failure::{Result, error, nearest};
use crate::host::{Artifact, Host};
use crate::progress::Progress;
use crate::render::{render, say, show, wants_colour};
use crate::source::Source;
use lowering::lower_to_loops;
pub use remarks::Remark;
use remarks::SourceLoops;
pub use signature::{Signature, Slot, admits_shape};

/// A verified module, and how it is to be compiled.
pub struct Program<'a> {
    source: &'a Source,
    pub compilation: &'a Compilation,
    pub module: Module,
    has_optimised_tensors: bool,
}

/// What the passes have to say, in the order of the source.
pub struct Account {
    pub remarks: Vec<Remark>,
    pub warnings: Vec<Diagnostic>,
}

/// Attributes of other dialects do no harm, and an unknown operation is reported by whatever has to run it.
pub fn parse_options() -> ParseOptions {
    ParseOptions { allow_unregistered: true, ..ParseOptions::default() }
}

impl<'a> Program<'a> {
    pub fn parse(source: &'a Source, compilation: &'a Compilation) -> Result<Self> {
        let name = source.name.as_str();
        let module = loopwright_dialects::parse(&source.text, name, &parse_options()).map_err(|cause| {
            let may_be_other = cause.help.is_none() && Path::new(name).extension().is_some_and(|end| end != "mlir");
            let help = "it was read as MLIR: the name of C ends in .c, and that of LLVM IR in .ll, in small letters";
            if may_be_other { cause.with_help(help) } else { cause }
        })?;
        Ok(Self::new(source, compilation, module))
    }

    pub fn new(source: &'a Source, compilation: &'a Compilation, module: Module) -> Self {
        Self { source, compilation, module, has_optimised_tensors: false }
    }

    /// The function with a body that has this name in the top module.
    pub fn function(&self, name: &str) -> Result<Func> {
        let module = &self.module;
        let functions: Vec<Func> = module.children(module.root()).filter_map(|op| module.cast(op)).collect();
        if let Some(&function) = functions.iter().find(|function| function.name(module) == name.as_bytes()) {
            return match function.entry_block(module) {
                Some(_) => Ok(function),
                None => Err(module.error(function.op(), format!("@{name} has no body to run"))),
            };
        }
        let defined = functions.iter().filter(|function| !function.is_declaration(module));
        let names: Vec<_> = defined.filter_map(|function| str::from_utf8(function.name(module)).ok()).collect();
        let missing = error(format!("'{}' has no function @{name}", self.source.name));
        Err(match nearest(name, names.iter().copied()).or(names.last().copied()) {
            Some(other) => missing.with_help(format!("choose a function with --entry, as in `--entry {other}`")),
            None => missing,
        })
    }

    /// The first of the passes: those that leave only loops and memrefs. It does nothing a second time.
    pub fn lower(&mut self) -> Result<()> {
        if self.compilation.level == Level::Optimised && has_tensors(&self.module, self.module.root()) {
            lowering::optimise_tensors(&mut self.module)?;
            self.has_optimised_tensors = true;
        }
        lower_to_loops(&mut self.module)
    }

    /// Runs the passes that the options ask for. Buffers are accounted for only if `wants_remarks`.
    pub fn optimise(&mut self, host: &Host, wants_remarks: bool) -> Result<Account> {
        self.lower()?;
        self.aim_kernels()?;
        let mut remarks = self.optimise_loops(host)?;
        let (root, mut warnings) = (self.module.root(), Vec::new());
        if !self.compilation.no_dealloc {
            let options = FreeOptions { report: wants_remarks, ..FreeOptions::default() };
            let mut changes = Vec::new();
            let findings = self.module.watch(&mut changes, |module| free_buffers(module, root, &options))?;
            if self.has_optimised_tensors && self.compilation.target.api().is_none() {
                share_storage(&mut self.module, root);
            }
            if !changes.is_empty() {
                verify_after("placing the frees", &self.module)?;
            }
            remarks.extend(findings.buffers.into_iter().map(Remark::Buffer));
            warnings = findings.warnings;
        }
        remarks.sort_by_key(Remark::position);
        remarks.dedup_by(|later, kept| kept.absorbs(later));
        Ok(Account { remarks, warnings })
    }

    /// Outlines the kernels that the program has already, and gives them the target.
    fn aim_kernels(&mut self) -> Result<()> {
        let (root, module) = (self.module.root(), &mut self.module);
        outline_kernels(module, root)?;
        for holder in module.children(root).filter_map(|op| module.cast::<GpuModule>(op)).collect::<Vec<_>>() {
            holder.set_api(module, self.compilation.target.api());
        }
        Ok(())
    }

    fn optimise_loops(&mut self, host: &Host) -> Result<Vec<Remark>> {
        let module = &mut self.module;
        let mut loops = SourceLoops::of(module);
        let Some(options) = self.compilation.optimiser_options(host.cpu()) else { return Ok(loops.at_level_zero()) };
        let root = module.root();
        inline(module, root, &InlineOptions { only_in_loops: true, ..InlineOptions::default() })?;
        canonicalize(module, root, &CanonicalizeOptions::default())?;
        approximate_functions(module, root, options.floating_point == FloatingPoint::Fast);
        cse(module, root)?;
        loops.note_survivors(module);
        let mut moved = make_variables(module);
        let reports = loopwright_loops::optimise(module, &options);
        moved.extend(allocate_less(module));
        verify_after("-O3", module)?;
        Ok(loops.complete(reports).into_iter().chain(moved.into_iter().map(Remark::Moved)).collect())
    }

    /// The module that the back end prints. This shows the warnings, and with `--remarks` the remarks.
    pub fn optimised(self, host: &Host) -> Result<Module> {
        Ok(self.optimised_aloud(host)?.0)
    }

    /// Also gives the warnings as they were shown.
    fn optimised_aloud(mut self, host: &Host) -> Result<(Module, String)> {
        let progress = Progress::of("optimising");
        let Account { remarks, warnings } = self.optimise(host, self.compilation.remarks)?;
        drop(progress);
        let remarks = remarks.iter().filter(|_| self.compilation.remarks).map(Remark::diagnostic);
        remarks.for_each(|remark| show(&remark, Some(self.source)));
        let colour = wants_colour(&io::stderr());
        let warnings: String = warnings.iter().map(|warning| render(warning, Some(self.source), colour)).collect();
        say(&warnings);
        Ok((self.into_printable()?, warnings))
    }

    /// What the back end takes, after [`Self::optimise`].
    pub fn into_printable(mut self) -> Result<Module> {
        let root = self.module.root();
        expand_clones(&mut self.module, root).map(|()| self.module)
    }

    /// The C header, in which a tensor is the memref that it becomes.
    pub fn header(&self, name: &str) -> Result<String> {
        let mut module = self.module.clone();
        lower_to_loops(&mut module)?;
        loopwright_emit::header(&module, name)
    }

    /// Makes the entry function public, since the passes may erase a private one.
    pub fn keep(&mut self, entry: &Entry) -> Result<()> {
        if let Entry::Main(name) | Entry::Packed(name) = entry {
            self.function(&String::from_utf8_lossy(name))?.set_visibility(&mut self.module, Visibility::Public);
        }
        Ok(())
    }

    /// The contents of the linked file. If the cache has it, neither the optimiser nor the C compiler runs.
    pub fn link(mut self, host: &Host, entry: Entry, artifact: Artifact) -> Result<Vec<u8>> {
        let Compilation { level, target, remarks, no_dealloc, .. } = *self.compilation;
        let settings = format!(
            "{:?} {entry:?} {artifact:?} {no_dealloc} {target:?}",
            self.compilation.optimiser_options(host.cpu())
        );
        let key = host.key().with(loopwright_loops::isl_version()).with(settings);
        // The file's name is in the messages that the program can end with.
        let key = key.with(self.source.name.as_str()).with(&self.source.text);
        self.keep(&entry)?;
        let finish = |module: Module| {
            let _progress = Progress::of("compiling the generated C");
            native(&module, host, &key, entry, level, artifact)
        };
        // A program is kept under `key` if it has no warnings, and otherwise beside them.
        let (warned, said) = (key.with("warned"), key.with(format!("warnings {}", wants_colour(&io::stderr()))));
        let with_warnings = || {
            let (linked, warnings) = host.cache.get(&warned).zip(host.cache.get(&said))?;
            say(&String::from_utf8_lossy(&warnings));
            Some(linked)
        };
        if !remarks && let Some(linked) = host.cache.get(&key).or_else(with_warnings) {
            return Ok(linked);
        }
        let (module, warnings) = self.optimised_aloud(host)?;
        if warnings.is_empty() {
            return host.cache.get_or_make(&key, || finish(module));
        }
        host.cache.put(&said, warnings.as_bytes());
        host.cache.get_or_make(&warned, || finish(module))
    }
}

/// Prints a module that has been through the passes, and gives the contents of the linked file. `key` keeps its
/// hidden symbols apart from those of other programs.
pub fn native(
    module: &Module,
    host: &Host,
    key: &Key,
    entry: Entry,
    level: Level,
    artifact: Artifact,
) -> Result<Vec<u8>> {
    let units = loopwright_emit::c_in_units(module, &loopwright_emit::Options { entry }, &key.hexadecimal()[..16])?;
    host.link(units, module, level, artifact)
}

/// Verifies a module that was valid before `stage`, so that a mistake of ours never becomes wrong code.
pub fn verify_after(stage: &str, module: &Module) -> Result<()> {
    loopwright_ir::verify(module).map_err(|invalid| {
        Diagnostic { message: format!("{stage} made invalid IR: {}", invalid.message), ..invalid }
            .with_help("this is a bug in Loopwright: please report it, with the input")
    })
}
