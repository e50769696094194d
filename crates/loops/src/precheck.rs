//! The test of sizes that a front end copies into the user's function, so that small cases pay for no call.

/// False only when the guarded function would certainly do nothing. Its parts are evaluated from left to right, and no
/// further than the answer needs: it then reads only memory that the original loops read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Precheck {
    /// True if it has no parts.
    All(Vec<Precheck>),
    /// It has at least one part.
    Any(Vec<Precheck>),
    /// The quantity is greater than the constant.
    Exceeds(Quantity, i64),
}

/// A signed integer that is an argument of the function, or is reached from one through pointers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quantity {
    pub argument: usize,
    /// For each of these in turn, that many bytes are added to the pointer so far, and the value there is read: a
    /// pointer, or at the last offset the integer. Empty if the argument is the integer.
    pub offsets: Vec<i64>,
    pub bits: u32,
}
