//! The numbers and arrays that a function returns.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::{fmt, slice};

use loopwright_ir::Type;

use super::argument::gather;
use super::diagnostic::{Diagnostic, Result};
use super::element::{Element, Kind};
use super::layout::Layout;

/// One result of a call: a number, or an array in row-major order. It owns its memory.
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
        let first = match &self.storage {
            Storage::Copied(words) => words.as_ptr().cast(),
            Storage::Returned { first, .. } => first.cast(),
        };
        // SAFETY: the storage holds so many elements, aligned, and `T` stands for their type.
        Ok(unsafe { slice::from_raw_parts(first, Layout::row_major(&self.shape).count()) })
    }

    /// The elements with their shape.
    #[cfg(feature = "ndarray")]
    pub fn view<T: Element>(&self) -> Result<ndarray::ArrayViewD<'_, T>> {
        let view = ndarray::ArrayView::from_shape(&self.shape[..], self.as_slice()?);
        view.map_err(|cause| Diagnostic::plain(format!("ndarray cannot hold the shape {:?}: {cause}", self.shape)))
    }

    /// `bytes` starts with valid elements, as many as `shape` has.
    pub(super) fn copied(element: Type, shape: Vec<usize>, bytes: &[u8]) -> Self {
        let word = |chunk: &[u8]| u64::from_ne_bytes(std::array::from_fn(|at| chunk.get(at).copied().unwrap_or(0)));
        Self { element, shape, storage: Storage::Copied(bytes.chunks(8).map(word).collect()) }
    }

    /// Takes over the memory of a descriptor, which compiled code must have returned.
    pub(super) unsafe fn returned(element: Type, descriptor: &[i64]) -> Result<Self> {
        let bytes = Kind::of(element).expect("the signature was checked").bytes;
        let (layout, allocated, first) = Layout::of_descriptor(descriptor, bytes)
            .ok_or_else(|| Diagnostic::plain("the function returned a memref of a negative size".into()))?;
        let allocation = Allocation(allocated);
        if layout.count() > 0 && layout.is_row_major() && first.addr().is_multiple_of(bytes) {
            return Ok(Self {
                element,
                shape: layout.shape,
                storage: Storage::Returned { first, _allocation: allocation },
            });
        }
        // SAFETY: the descriptor says where the elements are.
        let elements = unsafe { gather(first, &layout, bytes) };
        Ok(Self::copied(element, layout.shape, &elements))
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Output({}, {:?})", self.element, self.shape)
    }
}
