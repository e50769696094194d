//! Calls a packed entry of generated code, through `catch.c`.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use loopwright_ir::{Diagnostic, Name, Position, Type};

use super::argument::{Argument, Form};
use super::layout::Layout;
use super::output::{Allocation, Output};
use crate::failure::Result;
use crate::pipeline::Signature;

/// C that defines [`CALLER`].
pub const CATCH: &str = include_str!("catch.c");
pub const CALLER: &str = "loopwright_call";

/// As in `catch.c`.
#[repr(C)]
pub struct Failure {
    place: *const c_char,
    message: [c_char; 1024],
}

/// A pointer to each argument or each result.
type Slots = *const *mut i64;

pub struct PackedEntry {
    pub entry: unsafe extern "C" fn(Slots, Slots),
    pub caller: unsafe extern "C" fn(unsafe extern "C" fn(Slots, Slots), Slots, Slots, *mut Failure),
    pub catches_failures: bool,
}

impl PackedEntry {
    /// # Safety
    ///
    /// The entry is loaded and has this signature, the arguments fit it, and the function is defined for them.
    pub unsafe fn call(&self, signature: &Signature, arguments: &[Argument]) -> Result<Vec<Output>> {
        let mut inputs: Vec<_> = arguments.iter().zip(&signature.inputs).map(words).collect();
        let room = |ty: &Type| vec![0; Layout::descriptor_words(ty.as_memref().map_or(0, |memref| memref.rank()))];
        let mut results: Vec<_> = signature.results.iter().map(room).collect();
        let slots = |all: &mut [Vec<i64>]| all.iter_mut().map(|words| words.as_mut_ptr()).collect::<Vec<_>>();
        let mut failure = Failure { place: ptr::null(), message: [0; _] };
        let catcher = if self.catches_failures { &raw mut failure } else { ptr::null_mut() };
        // SAFETY: the slots are as the entry's type has them, and a failure's two texts end in zero.
        unsafe {
            (self.caller)(self.entry, slots(&mut inputs).as_ptr(), slots(&mut results).as_ptr(), catcher);
            if !failure.place.is_null() {
                let text = |start| CStr::from_ptr(start).to_string_lossy();
                return Err(Diagnostic::error(position(&text(failure.place)), text(failure.message.as_ptr())));
            }
            // All are taken over before one can fail.
            let outputs = results.iter().zip(&signature.results).map(|(words, &ty)| output(words, ty));
            Vec::from_iter(outputs).into_iter().collect()
        }
    }
}

/// What the slot of an argument points to.
fn words((argument, &ty): (&Argument, &Type)) -> Vec<i64> {
    let (first, layout) = match &argument.form {
        Form::Number(word) => return vec![*word],
        Form::Array { first, layout, .. } => (first, layout),
    };
    let Some(memref) = ty.as_memref() else {
        // The rank and a pointer to the descriptor, which follows them.
        let mut words = [vec![layout.shape.len() as i64, 0], layout.descriptor(*first, 0)].concat();
        words[1] = words.as_mut_ptr().wrapping_add(2).expose_provenance() as i64;
        return words;
    };
    let offset = memref.strided().and_then(|layout| layout.offset).unwrap_or(0);
    layout.descriptor(first.wrapping_offset((offset as isize).wrapping_mul(-(argument.kind.bytes as isize))), offset)
}

/// # Safety
///
/// Compiled code has put a result of this type in `words`.
unsafe fn output(words: &[i64], ty: Type) -> Result<Output> {
    if !ty.is_memref() {
        return Ok(Output::copied(ty, Vec::new(), &words[0].to_ne_bytes()));
    }
    // An unranked result is its rank and a descriptor on the heap.
    let on_heap = ty.as_memref().is_none().then(|| Allocation(ptr::with_exposed_provenance_mut(words[1] as usize)));
    let length = || Layout::descriptor_words(words[0] as usize);
    // SAFETY: the caller's.
    unsafe {
        let descriptor = on_heap.as_ref().map_or(words, |start| slice::from_raw_parts(start.0.cast(), length()));
        Output::returned(ty.element_or_self(), descriptor)
    }
}

/// `file:line:column`
fn position(place: &str) -> Option<Position> {
    let mut parts = place.rsplitn(3, ':');
    let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some(Position { file: Name::new(parts.next()?), line, column })
}
