//! The numbers and borrowed arrays that a function is called with.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use super::diagnostic::{Diagnostic, Result};
use super::element::{Element, Kind};
use super::layout::Layout;

/// A number, or an array that is borrowed for a call.
///
/// Make one with `into()`, of an [`Element`], of a reference to a slice, an array or a `Vec` of those, of a reference to
/// an [`Output`](super::Output), or of an `ndarray` array or view.
/// An array that the function may write must be borrowed mutably.
#[derive(Debug)]
pub struct Argument<'a> {
    pub(super) kind: Kind,
    pub(super) form: Form,
    borrow: PhantomData<&'a mut [u8]>,
}

#[derive(Debug)]
pub enum Form {
    /// In the first bytes.
    Number(i64),
    Array {
        first: *mut u8,
        layout: Layout,
        is_mutable: bool,
    },
}

impl Argument<'_> {
    /// The same elements in row-major order, as an array of this shape. A slice has one dimension otherwise.
    pub fn with_shape(mut self, shape: &[usize]) -> Result<Self> {
        let count = shape.iter().try_fold(1usize, |count, &size| count.checked_mul(isize::try_from(size).ok()? as _));
        let problem = match &mut self.form {
            Form::Number(_) => "a number".into(),
            Form::Array { layout, .. } if !layout.is_row_major() => "an array with gaps or in another order".into(),
            Form::Array { layout, .. } if count != Some(layout.count()) => format!("{} elements", layout.count()),
            Form::Array { layout, .. } => {
                *layout = Layout::row_major(shape);
                return Ok(self);
            }
        };
        Err(Diagnostic::plain(format!("{problem} cannot have the shape {shape:?}")))
    }

    /// The elements must be borrowed, in that way, for the argument's life.
    pub(super) fn array<T: Element>(first: *const T, layout: Layout, is_mutable: bool) -> Self {
        Self::new(T::KIND, Form::Array { first: first.cast_mut().cast(), layout, is_mutable })
    }

    pub(super) fn new(kind: Kind, form: Form) -> Self {
        Self { kind, form, borrow: PhantomData }
    }

    /// A copy of the number, or of the elements in row-major order.
    pub(super) fn bytes(&self) -> Vec<u8> {
        match &self.form {
            Form::Number(word) => word.to_ne_bytes()[..self.kind.bytes].into(),
            // SAFETY: the array is borrowed.
            Form::Array { first, layout, .. } => unsafe { layout.gather(*first, self.kind.bytes) },
        }
    }

    /// Puts the elements back, if the array is mutable.
    pub(super) fn set_bytes(&mut self, bytes: &[u8]) {
        let Form::Array { first, layout, is_mutable: true } = &self.form else { return };
        for (offset, element) in layout.offsets().zip(bytes.chunks_exact(self.kind.bytes)) {
            // SAFETY: the array is borrowed mutably and has this element, which is made valid before the borrow ends.
            unsafe { first.offset(offset * element.len() as isize).copy_from(element.as_ptr(), element.len()) };
        }
        self.make_valid();
    }

    /// An `i1` in memory may have spare bits set, and a `bool` must not.
    pub(super) fn make_valid(&mut self) {
        if let (Form::Array { first, layout, is_mutable: true }, true) = (&self.form, self.kind.is_bool()) {
            // SAFETY: the array is borrowed mutably, and each element is one byte.
            layout.offsets().for_each(|offset| unsafe { *first.offset(offset) &= 1 });
        }
    }
}

// SAFETY: it is a reference to elements, and those are both.
unsafe impl Send for Argument<'_> {}
unsafe impl Sync for Argument<'_> {}

impl<T: Element> From<T> for Argument<'_> {
    fn from(number: T) -> Self {
        let mut word = 0i64;
        // SAFETY: no element is larger than a word, or more strictly aligned.
        unsafe { (&raw mut word).cast::<T>().write(number) };
        Self::new(T::KIND, Form::Number(word))
    }
}

macro_rules! from_slices {
    ($([$($length:tt)*] $ty:ty),*) => {$(
        impl<'a, T: Element, $($length)*> From<&'a $ty> for Argument<'a> {
            fn from(elements: &'a $ty) -> Self {
                Self::array(elements.as_ptr(), Layout::row_major(&[elements.len()]), false)
            }
        }

        impl<'a, T: Element, $($length)*> From<&'a mut $ty> for Argument<'a> {
            fn from(elements: &'a mut $ty) -> Self {
                let layout = Layout::row_major(&[elements.len()]);
                Self::array(elements.as_mut_ptr(), layout, true)
            }
        }
    )*};
}

from_slices!([] [T], [] Vec<T>, [const N: usize] [T; N]);
