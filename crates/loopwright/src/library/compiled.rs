//! Loads a module's native code into this process, and calls it.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::sync::Arc;
use std::{fmt, ptr, slice};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};
use loopwright_emit::{Entry, loaded_entry};
use loopwright_ir::{self as ir, Name, Position, Type};

use super::argument::{Argument, Form};
use super::diagnostic::{Diagnostic, Result};
use super::layout::Layout;
use super::module::Module;
use super::output::{Allocation, Output};
use super::signature::Signatures;
use crate::cli::{Compilation, Level};
use crate::failure::error;
use crate::host::{Artifact, Host, put};
use crate::pipeline::{Account, Program, Remark, as_passed, native};
use crate::source::Source;

const CATCH: &str = include_str!("catch.c");

/// As in `catch.c`.
#[repr(C)]
struct Failure {
    place: *const c_char,
    message: [c_char; 1024],
}

/// A pointer to each argument or each result.
type Slots = *const *mut i64;
type PackedEntry = unsafe extern "C" fn(Slots, Slots);
type Caller = unsafe extern "C" fn(PackedEntry, Slots, Slots, *mut Failure);

/// The native code of a module, with globals of its own. It can be called from several threads at once.
pub struct Compiled {
    signatures: Signatures,
    /// Those of the functions that have a signature, in the order of their names.
    entries: Vec<(Vec<u8>, PackedEntry)>,
    caller: Caller,
    /// The run time of a device cannot be left in the middle.
    catches_failures: bool,
    remarks: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
    source: Option<Arc<Source>>,
    _library: Library,
}

impl Compiled {
    pub(super) fn of(module: &Module, compilation: &Compilation) -> crate::failure::Result<Self> {
        let (signatures, host) = (Signatures::of(&module.inner)?, Host::new(&compilation.cpu)?);
        let names: Vec<_> =
            signatures.0.iter().filter(|(_, each)| each.is_ok()).map(|(name, _)| name.clone()).collect();
        let nothing = Source::new(Name::new(""), String::new());
        let source = module.source.as_deref();
        let mut program = Program::new(source.unwrap_or(&nothing), compilation, module.inner.clone());
        let Account { remarks, warnings } = program.optimise(&host, true)?;
        let optimised = program.into_printable()?;
        let code = shared_library(&optimised, &host, Entry::Loaded(names.clone()), compilation.level)?;

        let workspace = host.cache.workspace()?;
        let unloadable = |cause: libloading::Error| {
            let cause = std::error::Error::source(&cause).unwrap_or(&cause).to_string();
            let cause = cause.replace(&format!("{}/", workspace.path().display()), "");
            error(format!("cannot load the compiled code: {cause}"))
        };
        // SAFETY: generated code runs nothing of the user's when it is loaded, and has these symbols with these types.
        let (library, entries, caller) = unsafe {
            let file = put(&workspace, "module.so", code)?;
            let library = Library::open(Some(&file), RTLD_NOW | RTLD_LOCAL).map_err(unloadable)?;
            let entry = |(number, name)| Ok((name, *library.get(loaded_entry(number).as_bytes()).map_err(unloadable)?));
            let entries = names.into_iter().enumerate().map(entry).collect::<crate::failure::Result<_>>()?;
            let caller = *library.get(&b"loopwright_call"[..]).map_err(unloadable)?;
            (library, entries, caller)
        };
        Ok(Self {
            signatures,
            entries,
            caller,
            catches_failures: !loopwright_emit::uses_devices(&optimised),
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
    /// It is an error, and nothing runs, unless the arguments have the types, ranks, sizes and strides that the function's
    /// type gives, and each that it may write is borrowed mutably.
    ///
    /// A failed `cf.assert` or allocation is an error too, though what the call had allocated is lost. In a loop that
    /// runs on threads, or in a module with kernels for a device, it aborts the process.
    ///
    /// # Safety
    ///
    /// The function must be defined for these arguments: no access out of bounds, as when two dynamic sizes that it
    /// takes for equal are not; no use of freed or unset memory; no division by zero; and no race, on a global, with
    /// another call. It must not keep an argument. [`Module::interpret`] finds such faults, and is safe.
    pub unsafe fn call<'a>(
        &self,
        name: &str,
        arguments: impl IntoIterator<Item = Argument<'a>>,
    ) -> Result<Vec<Output>> {
        let (mut arguments, located) =
            (Vec::from_iter(arguments), |cause| Diagnostic::new(cause, self.source.as_deref()));
        let signature = self.signatures.get(name).map_err(located)?;
        signature.fit(&mut arguments).map_err(located)?;
        let entry = self.entries[self.entries.partition_point(|(other, _)| &other[..] < name.as_bytes())].1;

        let mut inputs: Vec<_> = arguments.iter().zip(&signature.ty.inputs).map(words).collect();
        let room =
            |&ty: &Type| vec![0; Layout::descriptor_words(as_passed(ty).as_memref().map_or(0, |memref| memref.rank()))];
        let mut results: Vec<_> = signature.ty.results.iter().map(room).collect();
        let slots = |all: &mut [Vec<i64>]| all.iter_mut().map(|words| words.as_mut_ptr()).collect::<Vec<_>>();
        let mut failure = Failure { place: ptr::null(), message: [0; _] };
        let catcher = if self.catches_failures { &raw mut failure } else { ptr::null_mut() };
        // SAFETY: the slots fit the function's type, and the rest is the caller's promise.
        unsafe {
            (self.caller)(entry, slots(&mut inputs).as_ptr(), slots(&mut results).as_ptr(), catcher);
            if !failure.place.is_null() {
                let [place, message] =
                    [failure.place, failure.message.as_ptr()].map(|text| CStr::from_ptr(text).to_string_lossy());
                return Err(located(ir::Diagnostic::error(position(&place), message)));
            }
            // All are taken over before one can fail.
            let outputs: Vec<_> =
                results.iter().zip(&signature.ty.results).map(|(words, &ty)| output(words, ty)).collect();
            outputs.into_iter().collect()
        }
    }
}

/// The remarks need the optimiser to run, so the cache saves only the C compiler's time.
fn shared_library(module: &ir::Module, host: &Host, entry: Entry, level: Level) -> crate::failure::Result<Vec<u8>> {
    // They are in the messages of failures.
    let positions: Vec<_> = module.descendants(module.root()).into_iter().map(|op| module.position(op)).collect();
    let key = host.key().with(CATCH).with(format!("{entry:?} {level:?} {positions:?}"));
    let key = key.with(ir::print(module, &Default::default()));
    host.cache.get_or_make(&key, || native(module, host, entry, level, Artifact::SharedWith(CATCH)))
}

/// What the slot of an argument points to.
fn words((argument, &ty): (&Argument, &Type)) -> Vec<i64> {
    let (first, layout) = match &argument.form {
        Form::Number(word) => return vec![*word],
        Form::Array { first, layout, .. } => (first, layout),
    };
    let Some(memref) = as_passed(ty).as_memref() else {
        // The rank and a pointer to the descriptor, which follows them.
        let mut words = [vec![layout.shape.len() as i64, 0], layout.descriptor(*first, 0)].concat();
        words[1] = words.as_mut_ptr().wrapping_add(2).expose_provenance() as i64;
        return words;
    };
    let offset = memref.strided().and_then(|layout| layout.offset).unwrap_or(0);
    layout.descriptor(first.wrapping_offset((offset as isize).wrapping_mul(-(argument.kind.bytes as isize))), offset)
}

/// Compiled code must have put a result of this type in `words`.
unsafe fn output(words: &[i64], ty: Type) -> Result<Output> {
    let (ty, element) = (as_passed(ty), ty.element_or_self());
    if !ty.is_memref() {
        return Ok(Output::copied(ty, Vec::new(), &words[0].to_ne_bytes()));
    }
    // SAFETY: the caller's. An unranked result is its rank and a descriptor on the heap.
    unsafe {
        if ty.as_memref().is_some() {
            return Output::returned(element, words);
        }
        let descriptor = Allocation(ptr::with_exposed_provenance_mut(words[1] as usize));
        Output::returned(
            element,
            slice::from_raw_parts(descriptor.0.cast(), Layout::descriptor_words(words[0] as usize)),
        )
    }
}

/// `file:line:column`
fn position(place: &str) -> Option<Position> {
    let mut parts = place.rsplitn(3, ':');
    let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some(Position { file: Name::new(parts.next()?), line, column })
}

impl fmt::Debug for Compiled {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let names: Vec<_> = self.entries.iter().map(|(name, _)| String::from_utf8_lossy(name)).collect();
        write!(formatter, "Compiled({names:?})")
    }
}
