//! Compiles a module, loads it into this process, and checks each call of it.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use loopwright_analysis::{Aliases, Arguments, Usage};
use loopwright_dialects::bufferization::WRITABLE;
use loopwright_dialects::func::Func;
use loopwright_emit::{Entry, loaded_entry};
use loopwright_ir::{self as ir, Name};

use super::argument::{Argument, Form};
use super::diagnostic::{self, Diagnostic};
use super::fit;
use super::module::Module;
use super::output::Output;
use super::packed::{CALLER, CATCH, PackedEntry};
use crate::cli::{Compilation, Level};
use crate::failure::{Result, error};
use crate::host::{Artifact, Host, put};
use crate::pipeline::{Account, Program, Remark, Signature, Slot, native};
use crate::source::Source;

/// The native code of a module, with globals of its own. It can be called from several threads at once.
pub struct Compiled {
    /// Each public function by its name, or why it cannot be called.
    functions: BTreeMap<Vec<u8>, Result<(Function, PackedEntry)>>,
    remarks: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
    source: Option<Arc<Source>>,
    _library: Library,
}

struct Function {
    signature: Signature,
    /// For each argument.
    may_write: Vec<bool>,
}

impl Compiled {
    pub(super) fn of(module: &Module, compilation: &Compilation) -> Result<Self> {
        let (source, nothing) = (module.source.as_deref(), Source::new(Name::new(""), String::new()));
        let mut program = Program::new(source.unwrap_or(&nothing), compilation, module.inner.clone());
        program.lower()?;
        let (functions, host) = (functions(&module.inner, &program.module), Host::new(&compilation.cpu)?);
        let Account { remarks, warnings } = program.optimise(&host, true)?;
        let optimised = program.into_printable()?;
        let names: Vec<_> = functions.iter().filter(|(_, each)| each.is_ok()).map(|(name, _)| name.clone()).collect();
        let library = load(&host, shared_library(&optimised, &host, Entry::Loaded(names), compilation.level)?)?;

        // The run time of a device cannot be left in the middle.
        let (catches_failures, mut numbers) = (!loopwright_emit::uses_devices(&optimised), 0..);
        let mut with_entry = |function| {
            let symbol = loaded_entry(numbers.next().expect("it is endless"));
            // SAFETY: the generated code and `catch.c` define these symbols with these types.
            let found = unsafe { library.get(symbol.as_bytes()).and_then(|entry| Ok((*entry, *library.get(CALLER)?))) };
            let (entry, caller) = found.expect("the library has them");
            (function, PackedEntry { entry, caller, catches_failures })
        };
        Ok(Self {
            functions: functions.into_iter().map(|(name, function)| (name, function.map(&mut with_entry))).collect(),
            remarks: remarks.iter().map(Remark::diagnostic).map(|each| Diagnostic::new(each, source)).collect(),
            warnings: warnings.into_iter().map(|each| Diagnostic::new(each, source)).collect(),
            source: module.source.clone(),
            _library: library,
        })
    }

    /// What was done with each loop nest and each buffer, as `loopwright explain` tells it.
    pub fn remarks(&self) -> &[Diagnostic] {
        &self.remarks
    }

    /// What may be wrong with the module, such as a buffer that cannot be freed.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Calls a public function.
    ///
    /// It is an error, and nothing runs, unless the arguments have the types, ranks, sizes and strides that the
    /// function's type gives, and each that it may write is borrowed mutably.
    ///
    /// A failed `cf.assert` or allocation is an error too, though what the call had allocated is lost. In a loop that
    /// runs on threads, or in a module with kernels for a device, it aborts the process.
    ///
    /// # Safety
    ///
    /// - The function is defined for these arguments. It makes no access out of bounds, as when two dynamic sizes that it
    ///   takes for equal are not; uses no freed or unset memory; does not divide by zero; and does not race with another
    ///   call on a global. [`Module::interpret`] finds the faults within a call, and is safe.
    /// - What it assumes of an array's strides or alignment is true. It reaches no memory of an array but its elements,
    ///   and neither frees nor keeps one.
    /// - It sets every element of its results, and stores no undefined value in an argument.
    pub unsafe fn call<'a>(
        &self,
        name: &str,
        arguments: impl IntoIterator<Item = Argument<'a>>,
    ) -> diagnostic::Result<Vec<Output>> {
        let (mut arguments, source) = (Vec::from_iter(arguments), self.source.as_deref());
        let checked = self.function(name).and_then(|found| found.0.fit(&mut arguments).map(|()| found));
        let (function, entry) = checked.map_err(|cause| Diagnostic::new(cause, source))?;
        // SAFETY: `self` keeps the entry loaded, the arguments fit, and the rest is the caller's promise.
        let outcome = unsafe { entry.call(&function.signature, &arguments) };
        let written = arguments.iter_mut().zip(&function.may_write).filter(|&(_, &may_write)| may_write);
        written.for_each(|(argument, _)| argument.make_valid());
        outcome.map_err(|cause| Diagnostic::fault(cause, source))
    }

    fn function(&self, name: &str) -> Result<&(Function, PackedEntry)> {
        let missing = || fit::no_such_function(name, self.functions.keys().map(Vec::as_slice));
        self.functions.get(name.as_bytes()).ok_or_else(missing)?.as_ref().map_err(Clone::clone)
    }
}

/// What is done to an argument is read from the very loops that are compiled, before their guards take its address.
fn functions(written: &ir::Module, lowered: &ir::Module) -> BTreeMap<Vec<u8>, Result<Function>> {
    let aliases = Aliases::new(lowered, Arguments::MayOverlap);
    let bodies: BTreeMap<_, _> = fit::callable(lowered).map(|each| (each.name(lowered), each)).collect();
    let describe = |function: Func| {
        let (signature, types) = (fit::signature(written, function)?, &function.function_type(written).inputs);
        let may_write = |(number, &argument): (usize, &ir::Value)| {
            let usage = aliases.usage(argument);
            let is_value =
                types[number].is_tensor() && function.argument_attribute(written, number, WRITABLE).is_none();
            match usage.intersects(Usage::EXPOSED) {
                _ if !signature.inputs[number].is_memref() => Ok(false),
                // The analysis has lost it, as in recursion. Bufferisation itself writes no tensor that is only lent.
                true => Ok(!is_value),
                false if usage.contains(Usage::FREED) => {
                    Err(signature.error(Slot::Argument(number), "the function may free it"))
                }
                false => Ok(usage.contains(Usage::WRITTEN)),
            }
        };
        let arguments = bodies[function.name(written)].arguments(lowered);
        let may_write = arguments.iter().enumerate().map(may_write).collect::<Result<_>>()?;
        Ok(Function { signature, may_write })
    };
    fit::callable(written).map(|function| (function.name(written).into(), describe(function))).collect()
}

impl Function {
    fn fit(&self, arguments: &mut [Argument]) -> Result<()> {
        fit::types(&self.signature, arguments)?;
        for (number, argument) in arguments.iter_mut().enumerate() {
            let Form::Array { layout, is_mutable, .. } = &mut argument.form else { continue };
            let fitted = match self.may_write[number] && !*is_mutable {
                true => Err("the function may write it, and the call does not borrow it mutably".into()),
                false => fit::strides(self.signature.inputs[number], layout),
            };
            fitted.map_err(|problem| self.signature.error(Slot::Argument(number), &problem))?;
        }
        Ok(())
    }
}

/// The remarks need the optimiser to run, so the cache saves only the C compiler's time.
fn shared_library(module: &ir::Module, host: &Host, entry: Entry, level: Level) -> Result<Vec<u8>> {
    // They are in the messages of failures.
    let positions: Vec<_> = module.descendants(module.root()).into_iter().map(|op| module.position(op)).collect();
    let key = host.key().with(CATCH).with(format!("{entry:?} {level:?} {positions:?}"));
    let key = key.with(ir::print(module, &Default::default()));
    host.cache.get_or_make(&key, || native(module, host, &key, entry, level, Artifact::SharedWith(CATCH)))
}

/// From a file of its own, since two loads of one file would share their globals.
fn load(host: &Host, code: Vec<u8>) -> Result<Library> {
    let workspace = host.cache.workspace()?;
    let file = put(&workspace, "module.so", code)?;
    // SAFETY: generated code runs nothing of the user's when it is loaded.
    unsafe { Library::open(Some(&file), RTLD_NOW | RTLD_LOCAL) }.map_err(|cause| {
        let cause = std::error::Error::source(&cause).unwrap_or(&cause).to_string();
        error(format!("cannot load the compiled code: {}", cause.trim_start_matches(&format!("{}: ", file.display()))))
    })
}

impl fmt::Debug for Compiled {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let names: Vec<_> = self.functions.keys().map(|name| String::from_utf8_lossy(name)).collect();
        write!(formatter, "Compiled({names:?})")
    }
}
