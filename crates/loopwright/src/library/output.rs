//! The numbers and arrays that a function returns.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::{fmt, slice};

use loopwright_ir::Type;

use super::argument::{Argument, Form};
use super::diagnostic::{Diagnostic, Result};
use super::element::{Element, Kind};
use super::layout::Layout;
use crate::failure::error;

/// One result of a call: a number, or an array in row-major order. It owns its memory.
///
/// With the feature `ndarray_0_17`, `ArrayView::try_from(&output)` gives the elements with their shape.
pub struct Output {
    element: Type,
    shape: Vec<usize>,
    storage: Storage,
}

enum Storage {
    /// Words, since those are aligned for every element.
    Copied(Vec<u64>),
    Returned {
        first: *const u8,
        _allocation: Allocation,
    },
}

/// What compiled code has allocated, and left for its caller to free.
pub struct Allocation(pub *mut u8);

impl Drop for Allocation {
    fn drop(&mut self) {
        unsafe extern "C" {
            fn free(memory: *mut c_void);
        }
        if self.0.addr() != loopwright_emit::NOT_ALLOCATED {
            // SAFETY: it came from `malloc`, and each result has its own.
            unsafe { free(self.0.cast()) }
        }
    }
}

// SAFETY: nothing else points to its memory, and it never changes that.
unsafe impl Send for Output {}
unsafe impl Sync for Output {}

impl Output {
    /// The size of each dimension. A number has none.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number, or the element of an array of rank 0.
    pub fn number<T: Element>(&self) -> Result<T> {
        match (self.as_slice()?, &self.shape[..]) {
            (&[number], []) => Ok(number),
            (_, shape) => Err(Diagnostic::plain(format!("the result is no number, but has the shape {shape:?}"))),
        }
    }

    /// The elements in row-major order.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        if !T::KIND.stands_for(self.element) {
            return Err(Diagnostic::plain(format!("the result holds {}, and not {}", self.element, T::KIND.name)));
        }
        // SAFETY: the storage holds so many valid elements, aligned, and `T` stands for their type.
        Ok(unsafe { slice::from_raw_parts(self.first().cast(), Layout::row_major(&self.shape).count()) })
    }

    fn first(&self) -> *const u8 {
        match &self.storage {
            Storage::Copied(words) => words.as_ptr().cast(),
            Storage::Returned { first, .. } => *first,
        }
    }

    /// `bytes` starts with as many elements as `shape` has.
    pub(super) fn copied(element: Type, shape: Vec<usize>, bytes: &[u8]) -> Self {
        let (kind, count) = (kind(element), Layout::row_major(&shape).count());
        // An `i1` in memory may have spare bits set, and a `bool` must not.
        let byte = |chunk: &[u8], at| chunk.get(at).map_or(0, |&byte| if kind.is_bool() { byte & 1 } else { byte });
        let word = |chunk| u64::from_ne_bytes(std::array::from_fn(|at| byte(chunk, at)));
        Self { element, shape, storage: Storage::Copied(bytes[..count * kind.bytes].chunks(8).map(word).collect()) }
    }

    /// Takes over the memory of a descriptor.
    ///
    /// # Safety
    ///
    /// Compiled code has returned it, with all its elements set.
    pub(super) unsafe fn returned(element: Type, descriptor: &[i64]) -> crate::failure::Result<Self> {
        let (kind, negative) = (kind(element), || error("the function returned a memref of a negative size"));
        let (layout, allocated, first) = Layout::of_descriptor(descriptor, kind.bytes).ok_or_else(negative)?;
        let allocation = Allocation(allocated);
        if layout.count() > 0 && layout.is_row_major() && first.addr().is_multiple_of(kind.bytes) && !kind.is_bool() {
            let storage = Storage::Returned { first, _allocation: allocation };
            return Ok(Self { element, shape: layout.shape, storage });
        }
        // SAFETY: the caller's.
        let elements = unsafe { layout.gather(first, kind.bytes) };
        Ok(Self::copied(element, layout.shape, &elements))
    }
}

fn kind(element: Type) -> Kind {
    Kind::of(element).expect("the signature was checked")
}

/// An array, of rank 0 for a number.
impl<'a> From<&'a Output> for Argument<'a> {
    fn from(output: &'a Output) -> Self {
        let (first, layout) = (output.first().cast_mut(), Layout::row_major(&output.shape));
        Self::new(kind(output.element), Form::Array { first, layout, is_mutable: false })
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Output({}, {:?})", self.element, self.shape)
    }
}
