//! The `lw` dialect: what Loopwright needs and MLIR lacks. It has only the generic form, which upstream can read.

pub mod devices;
pub mod references;

use loopwright_ir::definition::attributes::SymbolAttr;
use loopwright_ir::definition::types::{ANY, I1, INDEX, MEMREF};
use loopwright_ir::definition::{EffectKind, Effects, TypeConstraint};
use loopwright_ir::{Attribute, Builder, Layout, Module, Op, OpState, Type, Value, op};

dialect! { LwOp { AsMemRef, Assume, Enabled, Launch, Threads, TryAlloc } }

const IN_RANGE: &str = "lw.in_range";
const SHORT: &str = "lw.short";
const UNROLLED: &str = "lw.unrolled";
const MAY_SET_ERRNO: &str = "lw.may_set_errno";
const SPECULATED: &str = "lw.speculated";
const CHECK: &str = "lw.check";
const OPTIMISED: &str = "lw.optimised";

/// Records that an add, a sub, a mul or the counter of an `scf.for` is proved never to overflow as a signed number.
///
/// This says more than `overflow<nsw>`, under which an overflow is allowed and gives poison.
pub fn set_in_range(module: &mut Module, op: Op) {
    module.attributes_mut(op).set(IN_RANGE, Attribute::Unit);
}

/// Records that a loop runs too little to be worth the C compiler's vectors or unrolling.
pub fn set_short(module: &mut Module, op: Op) {
    module.attributes_mut(op).set(SHORT, Attribute::Unit);
}

pub fn is_short(module: &Module, op: Op) -> bool {
    module.attributes(op).get(SHORT).is_some()
}

pub fn forget_short(module: &mut Module, op: Op) {
    module.attributes_mut(op).remove(SHORT);
}

/// Records that a device's compiler is to write out every iteration of a loop.
pub fn set_unrolled(module: &mut Module, op: Op) {
    module.attributes_mut(op).set(UNROLLED, Attribute::Unit);
}

pub fn is_unrolled(module: &Module, op: Op) -> bool {
    module.attributes(op).get(UNROLLED).is_some()
}

pub fn forget_in_range(module: &mut Module, op: Op) {
    module.attributes_mut(op).remove(IN_RANGE);
}

pub fn is_in_range(module: &Module, op: Op) -> bool {
    module.attributes(op).get(IN_RANGE).is_some()
}

/// Records that an operation stands for a function of C's `math.h`, so that it must not run where it did not.
pub fn set_may_set_errno(module: &mut Module, op: Op) {
    module.attributes_mut(op).set(MAY_SET_ERRNO, Attribute::Unit);
}

pub fn may_set_errno(module: &Module, op: Op) -> bool {
    module.attributes(op).get(MAY_SET_ERRNO).is_some()
}

/// Records that a load runs where its source's branch may not have, so that an element that was never set gives poison;
/// or that a select stands for such a branch, and is not to become one again.
pub fn set_speculated(module: &mut Module, op: Op) {
    module.attributes_mut(op).set(SPECULATED, Attribute::Unit);
}

pub fn is_speculated(module: &Module, op: Op) -> bool {
    module.attributes(op).get(SPECULATED).is_some()
}

/// Records that an `lw.assume` stands for a test in the source, on which the operations after it may rely.
pub fn set_check(module: &mut Module, op: Op) {
    module.attributes_mut(op).set(CHECK, Attribute::Unit);
}

pub fn is_check(module: &Module, op: Op) -> bool {
    module.attributes(op).get(CHECK).is_some()
}

/// Records that a function has been through another optimiser, some of whose work hides the structure of its loops.
pub fn set_optimised(module: &mut Module, function: Op) {
    module.attributes_mut(function).set(OPTIMISED, Attribute::Unit);
}

/// Whether it had that mark, which it loses.
pub fn take_optimised(module: &mut Module, function: Op) -> bool {
    module.attributes_mut(function).remove(OPTIMISED).is_some()
}

op! {
    /// Whether guards may choose optimised code: false if the program was started with `LOOPWRIGHT_DISABLE=1`,
    /// or has enabled a floating-point trap.
    Enabled = "lw.enabled"
    results { result: One(I1) }
    where { effects: Effects::None }
}

impl Enabled {
    pub fn build(builder: &mut Builder) -> Value {
        builder.create_value(OpState::new(Self::DEF).results(&[Type::i1()]))
    }
}

op! {
    /// How many calls a launch from here could make at once: from 1 to [`Threads::MOST`]. No result may depend on it.
    ///
    /// It is 1 until the `work` of all that have asked, in instructions, pays for starting the process's threads.
    Threads = "lw.threads"
    operands { work: One(INDEX) }
    results { result: One(INDEX) }
    where { effects: Effects::Listed(|_, _| vec![EffectKind::Read.outside()]) }
}

impl Threads {
    pub const MOST: i64 = 4096;
    /// What it gives where there is no machine to ask.
    pub const ASSUMED: i64 = 4;

    pub fn build(builder: &mut Builder, work: Value) -> Value {
        builder.create_value(OpState::new(Self::DEF).operands(&[work]).results(&[Type::index()]))
    }
}

op! {
    /// Calls `worker(begin, end, arguments...)` for disjoint ranges that together cover `0..count`, and waits for all.
    ///
    /// If `threaded` is true the calls may run at the same time, in any order. Otherwise there is one call.
    Launch = "lw.launch"
    operands { count: One(INDEX), threaded: One(I1), arguments: Many(ANY) }
    attributes { worker: One(SymbolAttr) }
    where { traits: loopwright_ir::Traits::KEEPS_NO_MEMREF, effects: Effects::Unknown }
}

impl Launch {
    pub fn build(builder: &mut Builder, worker: &[u8], count: Value, threaded: Value, arguments: &[Value]) -> Self {
        let state = OpState::new(Self::DEF).operand_groups(&[&[count], &[threaded], arguments]);
        Self(builder.create(state.attribute("worker", Attribute::symbol(worker))))
    }
}

op! {
    /// Allocates like `memref.alloc`, aligned to a cache line, but reports failure where that ends the program.
    ///
    /// A negative size, or one whose bytes overflow, is a failure too. The memref is given to `memref.dealloc` either way.
    TryAlloc = "lw.try_alloc"
    operands { dynamic_sizes: Many(INDEX) }
    results { memref: One(MEMREF), succeeded: One(I1) }
    where {
        verify: Some(TryAlloc::verify),
        effects: Effects::Listed(|module, op| vec![EffectKind::AllocateHeap.on(TryAlloc(op).memref(module))]),
    }
}

impl TryAlloc {
    pub fn build(builder: &mut Builder, ty: Type, dynamic_sizes: &[Value]) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(dynamic_sizes).results(&[ty, Type::i1()])))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        check_dense(module, Self(op).memref(module), Self(op).dynamic_sizes(module))
    }
}

fn check_dense(module: &Module, memref: Value, dynamic_sizes: &[Value]) -> Result<(), String> {
    let ty = module.ty(memref).as_memref().expect("the constraint holds");
    if ty.layout != Layout::Identity {
        return Err("must allocate a memref with the identity layout".into());
    }
    if ty.shape.iter().filter(|size| size.is_none()).count() != dynamic_sizes.len() {
        return Err("needs one operand for each dynamic size".into());
    }
    Ok(())
}

op! {
    /// The element at an address, as a memref of rank zero. `memref.reinterpret_cast` reaches its neighbours.
    AsMemRef = "lw.as_memref"
    operands { pointer: One(POINTER) }
    results { memref: One(ONE_ELEMENT) }
    where { effects: Effects::None }
}

const POINTER: TypeConstraint = TypeConstraint::new("`!llvm.ptr`", crate::llvm::is_pointer);
const ONE_ELEMENT: TypeConstraint = TypeConstraint::new("a memref of rank zero with the identity layout", |ty| {
    ty.as_memref().is_some_and(|ty| ty.rank() == 0 && ty.layout == Layout::Identity)
});

impl AsMemRef {
    pub fn build(builder: &mut Builder, pointer: Value, element: Type) -> Value {
        let ty = Type::memref(Vec::new(), element, Layout::Identity);
        builder.create_value(OpState::new(Self::DEF).operands(&[pointer]).results(&[ty]))
    }
}

op! {
    /// Undefined behaviour unless the condition holds. The loop optimiser moves the test into a kernel's guard.
    Assume = "lw.assume"
    operands { condition: One(I1) }
    where { effects: Effects::Listed(|_, _| vec![EffectKind::Write.outside()]) }
}

impl Assume {
    pub fn build(builder: &mut Builder, condition: Value) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(&[condition])))
    }
}
