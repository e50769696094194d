//! Why a run ended early.

use std::io;

use loopwright_ir::Diagnostic;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The program is wrong.
    #[error(transparent)]
    Fault(Fault),
    /// The program may be right, but cannot be run here: it needs an unknown operation or function, it passes a
    /// limit on memory or steps, or the entry or its arguments do not fit.
    #[error(transparent)]
    Unsupported(Diagnostic),
    #[error("cannot write the program's output: {0}")]
    Output(io::Error),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{diagnostic}")]
pub struct Fault {
    pub kind: FaultKind,
    /// Points at the operation that went wrong, with a note at each other place involved.
    pub diagnostic: Diagnostic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    DoubleFree,
    /// Also of a stack buffer after its scope.
    UseAfterFree,
    /// Of a buffer that is not on the heap, or that is only borrowed.
    InvalidFree,
    OutOfBounds,
    UnsetRead,
    Race,
    /// The threads of a group do not all reach a barrier.
    DivergentBarrier,
    /// The host touches a buffer of the device.
    DeviceAccess,
    Leak,
    ConstantWrite,
    Assertion,
    /// A cast, reshape, copy or promise that is untrue of the memref it is given.
    InvalidCast,
    /// Poison or an undefined value decides a branch, an address or the output.
    Poison,
    /// Division by zero, a step that is not positive, and the like.
    UndefinedBehaviour,
    /// More calls under way than [`Options::max_call_depth`](crate::Options::max_call_depth).
    StackOverflow,
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Self {
        fault.diagnostic
    }
}

/// The error is boxed so that the result of every step stays small.
pub(crate) type Outcome<T = ()> = Result<T, Box<Error>>;

impl FaultKind {
    #[cold]
    pub(crate) fn with(self, diagnostic: Diagnostic) -> Box<Error> {
        Box::new(Error::Fault(Fault { kind: self, diagnostic }))
    }
}

#[cold]
pub(crate) fn unsupported(diagnostic: Diagnostic) -> Box<Error> {
    Box::new(Error::Unsupported(diagnostic))
}
