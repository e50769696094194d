//! A function as the machine runs it: a flat list of instructions over the numbered slots of a frame.

use loopwright_dialects::KnownOp;
use loopwright_dialects::affine::MinMaxKind;
use loopwright_dialects::arith::AtomicRmwKind;
use loopwright_dialects::scalar::{ScalarOp, ScalarType};
use loopwright_ir::{self as ir, AffineBinary, Op};
use rustc_hash::FxHashMap;

use crate::memory::Access;
use crate::runner::External;
use crate::value::Value;

pub(crate) type Slot = u32;
pub(crate) type Slots = Box<[Slot]>;

/// A place in the code, as an index into [`Function::labels`].
#[derive(Clone, Copy)]
pub(crate) struct Label(pub u32);

#[derive(Default)]
pub(crate) struct Function {
    /// Each instruction, with the operation that a fault in it points at.
    pub code: Vec<(Instruction, Op)>,
    pub labels: Vec<usize>,
    /// A fresh frame, with the constants in place. The arguments come first.
    pub frame: Vec<Value>,
    pub slots: FxHashMap<ir::Value, Slot>,
}

pub(crate) enum Instruction {
    Compute(Computation),
    /// With `lanes`, each is chosen by its own condition.
    Select {
        condition: Slot,
        if_true: Slot,
        if_false: Slot,
        result: Slot,
        lanes: Option<usize>,
    },
    Combine {
        kind: AtomicRmwKind,
        total: Slot,
        value: Slot,
    },
    /// The least or greatest of some expressions, of which there is often one.
    Affine {
        expressions: Box<[Expression]>,
        kind: MinMaxKind,
        result: Slot,
    },
    Load {
        memref: Slot,
        subscripts: Box<[Expression]>,
        access: Access,
        result: Slot,
    },
    Store {
        memref: Slot,
        subscripts: Box<[Expression]>,
        access: Access,
        value: Slot,
    },
    /// A computation on each element of tensors.
    ComputeTensor(Computation),
    /// The size of a dimension of a tensor or a memref.
    Size {
        array: Slot,
        dimension: usize,
        result: Slot,
    },
    Extract {
        tensor: Slot,
        subscripts: Box<[Expression]>,
        result: Slot,
    },
    /// Makes the slot hold a tensor with one element changed.
    Replace {
        tensor: Slot,
        subscripts: Box<[Expression]>,
        value: Slot,
    },
    /// Reads all of `from` before it writes any of `to`.
    Move {
        from: Slots,
        to: Slots,
    },
    Jump(Label),
    JumpUnless {
        condition: Slot,
        target: Label,
    },
    /// Each expression must be zero if its flag is set, and else not negative.
    JumpUnlessWithin {
        constraints: Box<[(Expression, bool)]>,
        target: Label,
    },
    Switch {
        flag: Slot,
        cases: Box<FxHashMap<u128, Label>>,
        default: Label,
    },
    /// Sets the counter to `lower`, or leaves for `exit` if there is no iteration.
    EnterLoop {
        counter: Counter,
        lower: Slot,
        exit: Label,
    },
    /// Steps the counter, and goes back to `body` unless that was the last iteration.
    NextIteration {
        counter: Counter,
        body: Label,
    },
    BeginParallel,
    BeginIteration,
    EndIteration,
    EndParallel,
    /// Notes the height of the stack of buffers in a slot, for `EndScope`.
    BeginScope(Slot),
    EndScope(Slot),
    Call {
        callee: Callee,
        arguments: Slots,
        results: Slots,
    },
    Return(Slots),
    Barrier,
    /// An operation without regions that is rare or heavy enough to be run through its view.
    Direct(KnownOp),
    /// An operation that has no table entry.
    Unknown,
    /// Says why the program cannot go on, if it gets here.
    Unsupported(Box<str>),
}

/// One result of a scalar operation, applied to each of `lanes` if there are any.
pub(crate) struct Computation {
    pub operation: ScalarOp,
    pub operands: smallvec::SmallVec<[(Slot, ScalarType); 3]>,
    pub result_number: usize,
    pub result: Slot,
    pub lanes: Option<usize>,
}

#[derive(Clone, Copy)]
pub(crate) struct Counter {
    pub slot: Slot,
    pub upper: Slot,
    pub step: Slot,
    pub ty: ScalarType,
    pub is_unsigned: bool,
}

pub(crate) enum Callee {
    Known(Op),
    InSlot(Slot),
}

/// What calling a function does.
#[derive(Clone)]
pub(crate) enum Target {
    Defined(std::rc::Rc<Function>),
    External(External),
}

/// An affine expression over slots: a sum of a constant and of multiples.
#[derive(Default)]
pub(crate) struct Expression {
    pub constant: i128,
    pub terms: smallvec::SmallVec<[(i64, Slot); 2]>,
    /// Multiples of divisions and of products with a symbol.
    pub nonlinear: Vec<(i64, AffineBinary, [Expression; 2])>,
}
