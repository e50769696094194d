//! What goes into the entry function and comes out of it.

use loopwright_ir::Type;

/// An argument or a result. A number is little-endian, in its width rounded up to a power of two of bytes. A complex
/// one is its real part and then its imaginary one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Datum {
    /// An integer, an index or a float.
    Scalar { ty: Type, bytes: Vec<u8> },
    /// The elements of a memref, a tensor or a vector in row-major order. An element that was never set reads as zero.
    Array { element: Type, shape: Vec<i64>, bytes: Vec<u8> },
}
