//! The Rust types that stand for MLIR's numbers.

use loopwright_ir::{Signedness, Type, TypeKind};

/// A number that can pass to and from a function, alone or in an array.
///
/// | MLIR | Rust |
/// |---|---|
/// | `i1` | `bool` |
/// | `i8` to `i64`, `index` | An integer of that width. `siN` takes only a signed one, and `uiN` only an unsigned one |
/// | `f32`, `f64` | `f32`, `f64` |
/// | `f16`, `bf16` | Their bits, in a `u16` |
pub trait Element: Copy + Send + Sync + 'static + Sealed {}

pub trait Sealed {
    const KIND: Kind;
}

#[derive(Clone, Copy, Debug)]
pub struct Kind {
    class: Class,
    pub(super) bytes: usize,
    pub(super) name: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
}

macro_rules! elements {
    ($($class:ident: $($ty:ty),*;)*) => {
        $($(
            impl Element for $ty {}
            impl Sealed for $ty {
                const KIND: Kind = Kind { class: Class::$class, bytes: size_of::<$ty>(), name: stringify!($ty) };
            }
        )*)*
        const KINDS: &[Kind] = &[$($(<$ty>::KIND),*),*];
    };
}

elements! {
    Bool: bool;
    Signed: i8, i16, i32, i64, isize;
    Unsigned: u8, u16, u32, u64, usize;
    Float: f32, f64;
}

impl Kind {
    /// The first that stands for `ty`.
    pub(super) fn of(ty: Type) -> Option<Self> {
        KINDS.iter().copied().find(|kind| kind.stands_for(ty))
    }

    pub(super) fn is_bool(self) -> bool {
        self.class == Class::Bool
    }

    pub(super) fn stands_for(self, ty: Type) -> bool {
        let sign = match *ty.kind() {
            TypeKind::Integer { signedness, .. } => Some(signedness),
            _ => ty.is_index().then_some(Signedness::Signless),
        };
        let is_as_wide = ty.width() == Some(8 * self.bytes as u32);
        match self.class {
            Class::Bool => ty == Type::i1(),
            Class::Float => is_as_wide && ty.is_float(),
            Class::Signed => is_as_wide && sign.is_some_and(|sign| sign != Signedness::Unsigned),
            Class::Unsigned if ty.is_float() => is_as_wide && self.bytes == 2,
            Class::Unsigned => is_as_wide && sign.is_some_and(|sign| sign != Signedness::Signed),
        }
    }
}
