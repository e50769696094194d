//! Operations that compute with the elements of vectors.

use loopwright_ir::definition::types::{ANY, VECTOR};
use loopwright_ir::definition::{Effects, EnumStorage, Syntax, TypeConstraint, TypeRule};
use loopwright_ir::{Builder, Module, Op, OpState, Traits, Type, Value, VectorType, enum_attribute, op};

use super::{fold, require, vector_type};
use crate::arith::{AtomicRmwKind, FastMath};
use crate::scalar::{self, Scalar, ScalarType};

const FLOAT_VECTOR: TypeConstraint =
    TypeConstraint::new("a vector of floats", |ty| ty.as_vector().is_some_and(|vector| vector.element.is_float()));
const INDEX_VECTOR: TypeConstraint = TypeConstraint::new("a 1-D vector of index", |ty| {
    ty.as_vector().is_some_and(|vector| vector.shape.len() == 1 && vector.element.is_index())
});

op! {
    /// `lhs * rhs + acc` for each element, rounded once.
    Fma = "vector.fma"
    operands { lhs: One(FLOAT_VECTOR), rhs: One(FLOAT_VECTOR), acc: One(FLOAT_VECTOR) }
    results { result: One(FLOAT_VECTOR) }
    where {
        traits: Traits::ELEMENTWISE,
        type_rules: &[TypeRule::Same(&["lhs", "rhs", "acc", "result"])],
        syntax: Syntax::Format("$lhs `,` $rhs `,` $acc attr-dict `:` type($lhs)"),
        effects: Effects::None,
        fold: Some(scalar::fold),
    }
}

enum_attribute! {
    /// How a reduction combines two elements.
    CombiningKind: EnumStorage::Bracketed("vector.kind") => {
        Add = "add" 0, Mul = "mul" 1, MinUI = "minui" 2, MinSI = "minsi" 3, MinNumF = "minnumf" 4, MaxUI = "maxui" 5,
        MaxSI = "maxsi" 6, MaxNumF = "maxnumf" 7, And = "and" 8, Or = "or" 9, Xor = "xor" 10,
        MinimumF = "minimumf" 11, MaximumF = "maximumf" 12,
    }
}

impl CombiningKind {
    /// The step that this kind takes on elements of type `element`, if it applies to them.
    pub fn for_element(self, element: Type) -> Option<AtomicRmwKind> {
        let kind = match self {
            Self::Add if element.is_float() => AtomicRmwKind::AddF,
            Self::Mul if element.is_float() => AtomicRmwKind::MulF,
            Self::Add => AtomicRmwKind::AddI,
            Self::Mul => AtomicRmwKind::MulI,
            Self::MinUI => AtomicRmwKind::MinU,
            Self::MinSI => AtomicRmwKind::MinS,
            Self::MaxUI => AtomicRmwKind::MaxU,
            Self::MaxSI => AtomicRmwKind::MaxS,
            Self::And => AtomicRmwKind::AndI,
            Self::Or => AtomicRmwKind::OrI,
            Self::Xor => AtomicRmwKind::XOrI,
            Self::MinNumF => AtomicRmwKind::MinNumF,
            Self::MaxNumF => AtomicRmwKind::MaxNumF,
            Self::MinimumF => AtomicRmwKind::MinimumF,
            Self::MaximumF => AtomicRmwKind::MaximumF,
        };
        kind.applies_to(element).then_some(kind)
    }
}

op! {
    /// Combines `acc`, if there is one, and then the elements from first to last.
    Reduction = "vector.reduction"
    operands { vector: One(VECTOR), acc: Optional(ANY) }
    results { result: One(ANY) }
    attributes { kind: One(CombiningKind), fastmath: Optional(FastMath) }
    where {
        type_rules: &[
            TypeRule::Same(&["result", "acc"]),
            TypeRule::Derived { from: "vector", to: "result", derive: Type::element },
        ],
        syntax: Syntax::Format(
            "$kind `,` $vector (`,` $acc^)? (`fastmath` `` $fastmath^)? attr-dict `:` type($vector) `into` type($result)",
        ),
        verify: Some(Reduction::verify),
        effects: Effects::None,
        fold: Some(fold::reduction),
    }
}

impl Reduction {
    pub fn build(builder: &mut Builder, kind: CombiningKind, vector: Value, acc: Option<Value>) -> Value {
        let state = OpState::new(Self::DEF).operands(&[vector]).operands(acc.as_slice());
        let element = vector_type(builder, vector).element;
        builder.create_value(state.results(&[element]).attribute("kind", kind.attribute()))
    }

    /// The step that combines two elements.
    pub fn step(self, module: &Module) -> AtomicRmwKind {
        self.kind(module).for_element(module.ty(self.result(module))).expect("the verifier checked it")
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let vector = vector_type(module, Self(op).vector(module));
        require(vector.shape.len() <= 1, "needs a vector of at most one dimension")?;
        let step = Self(op).kind(module).for_element(vector.element);
        require(step.is_some(), "needs a kind of reduction that applies to its element type")
    }
}

op! {
    /// The vector `[0, 1, 2, ...]`.
    Step = "vector.step"
    results { result: One(INDEX_VECTOR) }
    where { syntax: Syntax::Format("attr-dict `:` type($result)"), effects: Effects::None, fold: Some(fold::step) }
}

op! {
    /// The bits of the last dimension cut into elements of another type, the first element in the lowest bits.
    BitCast = "vector.bitcast"
    operands { source: One(VECTOR) }
    results { result: One(VECTOR) }
    where {
        syntax: Syntax::Format("$source attr-dict `:` type($source) `to` type($result)"),
        verify: Some(BitCast::verify),
        effects: Effects::None,
        fold: Some(fold::bitcast),
    }
}

impl BitCast {
    pub fn build(builder: &mut Builder, source: Value, ty: Type) -> Value {
        builder.create_value(OpState::new(Self::DEF).operands(&[source]).results(&[ty]))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (from, to) = (vector_type(module, Self(op).source(module)), vector_type(module, Self(op).result(module)));
        let outer = from.shape.len().saturating_sub(1);
        let same_outer = from.shape.len() == to.shape.len() && from.shape[..outer] == to.shape[..outer];
        require(same_outer, "may change only the last dimension")?;
        let bits = |vector: &VectorType| {
            Some(i128::from(vector.element.width()?) * i128::from(vector.shape.last().copied().unwrap_or(1)))
        };
        require(bits(from) == bits(to), "must keep the number of bits in the last dimension")
    }
}

/// What [`BitCast`] computes. An element is poison if any of its bits comes from one that is.
pub fn reinterpret(elements: &[Scalar], to: ScalarType) -> Vec<Scalar> {
    let Some(first) = elements.first() else { return Vec::new() };
    let (from_width, to_width) = (first.ty().width() as usize, to.width() as usize);
    let element = |number: usize| {
        let mut bits = 0;
        for place in 0..to_width {
            let bit = number * to_width + place;
            let source = elements[bit / from_width];
            if source.is_poison() {
                return Scalar::poison(to);
            }
            bits |= (source.bits() >> (bit % from_width) & 1) << place;
        }
        Scalar::from_bits(bits, to)
    };
    (0..elements.len() * from_width / to_width).map(element).collect()
}
