//! LLVM IR in and out.
//!
//! `search` makes kernels of a module's nests, each for the processor that `targets` finds for its function. They are
//! printed behind the module's own text, which gets their calls.

mod link;
pub mod opt;
mod remarks;
mod search;
mod targets;

use std::collections::BTreeMap;
use std::path::Path;

use loopwright_emit::llvm::{Addition, Spir, Target};
use loopwright_emit::{Entry, device_kernels};
use loopwright_front_llvm::{Errno, Replacement, Unit};
use loopwright_ir::{Diagnostic, Module, OpView, Severity};
use loopwright_loops::{NestReport, Outcome};
use loopwright_transforms::{lower_affine, make_loops_sequential};

use crate::cli::Compilation;
use crate::failure::Result;
use crate::host::Host;
use crate::render::{say, show, wants_colour};
use crate::search::merged;
use crate::source::Source;
use search::{Accepted, search};

/// Whether a file's name says that it is LLVM IR. Bitcode is refused when it is read.
pub fn is_named(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "ll" || extension == "bc")
}

/// An optimised module of MLIR as LLVM IR for the host.
pub fn of_mlir(mut module: Module, entry: &Entry, host: &Host) -> Result<String> {
    lower(&mut module)?;
    let target = Target { attributes: targets::host_attributes(host), prefix: "lw.".into(), ..Target::default() };
    loopwright_emit::llvm::module(&module, entry, &targets::host_triple(), &target)
}

/// The kernels of an optimised module for a device.
pub fn spir(mut module: Module, pointer_bits: u32) -> Result<String> {
    lower(&mut module)?;
    let mut kernels: Vec<_> =
        device_kernels(&module).into_iter().map(|kernel| (kernel, kernel.name(&module))).collect();
    kernels.sort_by_key(|(kernel, _)| module.position(kernel.op()));
    Spir { pointer_bits, is_pollys: false }.module(&module, &kernels)
}

/// Leaves only what the LLVM back end prints.
fn lower(module: &mut Module) -> Result<()> {
    let root = module.root();
    lower_affine(module, root)?;
    make_loops_sequential(module, root)
}

pub struct LlvmFile<'a> {
    source: &'a Source,
    unit: Unit<'a>,
    compilation: &'a Compilation,
}

impl<'a> LlvmFile<'a> {
    pub fn parse(source: &'a Source, compilation: &'a Compilation) -> Result<Self> {
        Ok(Self { source, unit: Unit::parse(&source.text, source.name)?, compilation })
    }

    /// One for each nest, in the order of the text.
    pub fn reports(&self) -> Result<Vec<NestReport>> {
        Ok(self.in_source(search(&self.unit, self.compilation)?.1))
    }

    /// This shows the remarks, if they are wanted.
    fn kernels(&self) -> Result<Vec<Accepted>> {
        let (accepted, reports) = search(&self.unit, self.compilation)?;
        let is_foreign = |report: &NestReport| matches!(&report.outcome, Outcome::Unchanged(obstacle) if obstacle.reason == targets::OTHER_PLATFORM);
        if reports.iter().any(is_foreign) {
            show(
                &Diagnostic::new(Severity::Warning, None, format!("nothing is optimised: {}", targets::OTHER_PLATFORM)),
                None,
            );
        } else if self.compilation.remarks {
            say(&self.render(&self.in_source(reports), wants_colour(&std::io::stderr())).concat());
        }
        Ok(accepted)
    }

    /// The IR of its kernels.
    pub fn module(&self) -> Result<Module> {
        merged(self.kernels()?.iter().map(|each| &each.guarded))
    }

    /// The module's text with the calls of its kernels, and then the kernels.
    pub fn optimised(&self) -> Result<String> {
        self.with_kernels(self.kernels()?)
    }

    fn with_kernels(&self, mut accepted: Vec<Accepted>) -> Result<String> {
        let (unit, mut additions) = (&self.unit, Vec::<Addition>::new());
        for (number, Accepted { lowered: (lowered, attributes), guarded, .. }) in accepted.iter_mut().enumerate() {
            // Only the size test is to be inlined into the user's function.
            guarded.entry.set_no_inline(&mut guarded.module);
            lower(&mut guarded.module)?;
            let target = Target {
                typed_pointers: unit.has_typed_pointers,
                attributes: attributes.clone(),
                sets_errno: lowered.errno != Errno::Unset,
                roots_set_errno: lowered.errno == Errno::SetByRootsToo,
                masks_lack_alignment: unit.masks_lack_alignment,
                prefix: format!("{}{number}.", unit.free_prefix),
                first_metadata: additions.last().map_or(unit.free_metadata, |last| last.next_metadata),
            };
            let names: Vec<_> =
                [guarded.entry].into_iter().chain(guarded.size_test).map(|own| own.name(&guarded.module)).collect();
            additions.push(loopwright_emit::llvm::functions(&guarded.module, &names, &target)?);
        }
        let replacements: Vec<_> = (accepted.iter().zip(&additions))
            .map(|(accepted, Addition { symbols, .. })| Replacement {
                call: &accepted.lowered.0.call,
                kernel: &symbols[0],
                test: symbols.get(1).map(String::as_str),
            })
            .collect();
        let mut text = unit.splice(&replacements);
        let declarations: BTreeMap<_, _> = additions.iter().flat_map(|each| &each.declarations).collect();
        text.extend(additions.iter().flat_map(|each| ["\n", &each.text]));
        text.extend(declarations.into_iter().filter(|(name, _)| !unit.has_symbol(name)).map(|(_, line)| &line[..]));
        Ok(text)
    }
}
