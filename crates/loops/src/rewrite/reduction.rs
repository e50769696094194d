//! Recognises a value that a loop carries only to combine a term into it.

use loopwright_dialects::arith::{AtomicRmwKind, BinaryKind, Constant, FastMath, FloatBinary, IntBinary};
use loopwright_dialects::vector::{self, CombiningKind};
use loopwright_ir::{Builder, Module, Op, Value};

use super::Loop;

const KINDS: [CombiningKind; 13] = {
    use CombiningKind::*;
    [Add, Mul, MinUI, MinSI, MinNumF, MaxUI, MaxSI, MaxNumF, And, Or, Xor, MinimumF, MaximumF]
};

/// `yield step(carried, term)`, where nothing else sees the carried value or the step's result.
#[derive(Clone, Copy)]
pub struct Reduction {
    pub step: Op,
    pub term: Value,
    pub kind: AtomicRmwKind,
    /// Whether the terms may be combined in any order. Sums and products of floats need `fastmath<reassoc>`.
    pub is_reorderable: bool,
    in_vectors: CombiningKind,
}

impl Reduction {
    /// One for each value that the loop carries, unless one of those is something else.
    pub fn all_of(module: &Module, for_op: Loop) -> Option<Vec<Self>> {
        let pairs = for_op.iter_args(module).iter().zip(for_op.yielded(module));
        pairs.map(|(&carried, &yielded)| Self::of(module, carried, yielded)).collect()
    }

    fn of(module: &Module, carried: Value, yielded: Value) -> Option<Self> {
        let step = module.defining_op(yielded)?;
        let (&[only], [_]) = (module.uses(carried), module.uses(yielded)) else { return None };
        let integer = module.cast::<IntBinary>(step).map(|op| BinaryKind::Int(op.kind(module)));
        let operation = integer.or(module.cast::<FloatBinary>(step).map(|op| BinaryKind::Float(op.kind(module))))?;
        let (in_vectors, kind) = KINDS
            .into_iter()
            .filter_map(|each| Some((each, each.for_element(module.ty(carried))?)))
            .find(|(_, kind)| kind.operation() == Some(operation))?;
        let rounds = matches!(kind, AtomicRmwKind::AddF | AtomicRmwKind::MulF);
        let is_reorderable = !rounds || FastMath::of(module, step).contains(FastMath::REASSOC);
        (only.op == step).then(|| Self {
            step,
            term: module.operands(step)[1 - only.index as usize],
            kind,
            is_reorderable,
            in_vectors,
        })
    }

    /// A value that changes nothing when it is combined into a reduction that has taken in `init`.
    pub fn neutral_given(self, builder: &mut Builder, init: Value) -> Value {
        let ty = builder.ty(init);
        match self.kind {
            AtomicRmwKind::AddF => Constant::float(builder, -0.0, ty),
            AtomicRmwKind::MulF => Constant::float(builder, 1.0, ty),
            AtomicRmwKind::AddI | AtomicRmwKind::XOrI => Constant::integer(builder, 0, ty),
            AtomicRmwKind::MulI => Constant::integer(builder, 1, ty),
            _ => init,
        }
    }

    /// Combines the lanes of `terms` into `start`, from the first to the last.
    pub fn across_lanes(self, builder: &mut Builder, terms: Value, start: Value) -> Value {
        vector::Reduction::build(builder, self.in_vectors, terms, Some(start))
    }
}
