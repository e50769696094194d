//! The way from a source file to native code, which `run`, `build` and `explain` share.

mod remarks;

use loopwright_dialects::func::{Func, Visibility};
use loopwright_emit::Entry;
use loopwright_ir::{Diagnostic, Module, OpView, ParseOptions};
use loopwright_transforms::{CanonicalizeOptions, InlineOptions, canonicalize, cse, inline};

use crate::cli::Compilation;
use crate::failure::{Result, error, nearest};
use crate::host::{Artifact, Host};
use crate::render::show;
use crate::source::Source;
pub use remarks::Remark;
use remarks::SourceLoops;

/// A verified module, and how it is to be compiled.
pub struct Program<'a> {
    source: &'a Source,
    pub compilation: &'a Compilation,
    pub module: Module,
}

impl<'a> Program<'a> {
    pub fn parse(source: &'a Source, compilation: &'a Compilation) -> Result<Self> {
        // Attributes of other dialects do no harm, and an unknown operation is reported by whatever has to run it.
        let options = ParseOptions { allow_unregistered: true, ..ParseOptions::default() };
        let module = loopwright_dialects::parse(&source.text, source.name.as_str(), &options)?;
        Ok(Self { source, compilation, module })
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

    /// Runs the passes that the options ask for, and tells what became of each loop nest.
    pub fn optimise(&mut self, host: &Host) -> Result<Vec<Remark>> {
        let module = &mut self.module;
        let mut loops = SourceLoops::of(module);
        let Some(options) = self.compilation.optimiser_options(host.cpu()) else { return Ok(loops.at_level_zero()) };
        let root = module.root();
        inline(module, root, &InlineOptions { only_in_loops: true, ..InlineOptions::default() })?;
        canonicalize(module, root, &CanonicalizeOptions::default())?;
        cse(module, root)?;
        loops.note_survivors(module);
        loopwright_ownership::make_variables(module);
        let reports = loopwright_loops::optimise(module, &options);
        loopwright_ownership::allocate_less(module);
        verify_after("-O3", module)?;
        Ok(loops.complete(reports))
    }

    /// The module that the back end prints. With `--remarks`, this shows them.
    pub fn optimised(mut self, host: &Host) -> Result<Module> {
        let remarks = self.optimise(host)?;
        if self.compilation.remarks {
            remarks.iter().for_each(|remark| show(&remark.diagnostic(), Some(self.source)));
        }
        let root = self.module.root();
        loopwright_ownership::expand_clones(&mut self.module, root)?;
        Ok(self.module)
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
        let Compilation { level, remarks, .. } = *self.compilation;
        let settings = format!("{:?} {entry:?} {artifact:?}", self.compilation.optimiser_options(host.cpu()));
        let key = host.key().with(loopwright_loops::isl_version()).with(settings);
        // The file's name is in the messages that the program can end with.
        let key = key.with(self.source.name.as_str()).with(&self.source.text);
        self.keep(&entry)?;
        let options = loopwright_emit::Options { entry };
        let finish = |module: Module| host.link(&loopwright_emit::c(&module, &options)?, &module, level, artifact);
        if remarks {
            let module = self.optimised(host)?;
            return host.cache.get_or_make(&key, || finish(module));
        }
        host.cache.get_or_make(&key, || finish(self.optimised(host)?))
    }
}

/// Verifies a module that was valid before `stage`, so that a mistake of ours never becomes wrong code.
pub fn verify_after(stage: &str, module: &Module) -> Result<()> {
    loopwright_ir::verify(module).map_err(|invalid| {
        Diagnostic { message: format!("{stage} made invalid IR: {}", invalid.message), ..invalid }
            .with_help("this is a bug in Loopwright: please report it, with the input")
    })
}
