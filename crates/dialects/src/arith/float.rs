//! Arithmetic on floats.

use loopwright_ir::definition::{Effects, Syntax, TypeRule};
use loopwright_ir::{Builder, OpState, Traits, Value, op};

use super::COMMUTATIVE;
use super::FastMath;
use super::constraints::FLOAT_LIKE;
use crate::scalar::fold;

op! {
    /// Two floats made into one. `maximumf` and `minimumf` pass a NaN on, where `maxnumf` and `minnumf` ignore it.
    FloatBinary(FloatBinaryKind) {
        AddF = "arith.addf" { traits: COMMUTATIVE },
        SubF = "arith.subf" {},
        MulF = "arith.mulf" { traits: COMMUTATIVE },
        DivF = "arith.divf" {},
        RemF = "arith.remf" {},
        MaximumF = "arith.maximumf" { traits: COMMUTATIVE },
        MinimumF = "arith.minimumf" { traits: COMMUTATIVE },
        MaxNumF = "arith.maxnumf" { traits: COMMUTATIVE },
        MinNumF = "arith.minnumf" { traits: COMMUTATIVE },
    }
    operands { lhs: One(FLOAT_LIKE), rhs: One(FLOAT_LIKE) }
    results { result: One(FLOAT_LIKE) }
    attributes { fastmath: Optional(FastMath) }
    where {
        traits: Traits::ELEMENTWISE,
        type_rules: &[TypeRule::Same(&["lhs", "rhs", "result"])],
        syntax: Syntax::Format("$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($result)"),
        effects: Effects::None,
        fold: Some(fold),
    }
}

impl FloatBinary {
    pub fn build(builder: &mut Builder, kind: FloatBinaryKind, lhs: Value, rhs: Value) -> Value {
        let ty = builder.ty(lhs);
        builder.create_value(OpState::new(kind.def()).operands(&[lhs, rhs]).results(&[ty]))
    }
}

op! {
    /// A float with its sign bit inverted.
    NegF = "arith.negf"
    operands { operand: One(FLOAT_LIKE) }
    results { result: One(FLOAT_LIKE) }
    attributes { fastmath: Optional(FastMath) }
    where {
        traits: Traits::ELEMENTWISE,
        type_rules: &[TypeRule::Same(&["operand", "result"])],
        syntax: Syntax::Format("$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($result)"),
        effects: Effects::None,
        fold: Some(fold),
    }
}

impl NegF {
    pub fn build(builder: &mut Builder, operand: Value) -> Value {
        let ty = builder.ty(operand);
        builder.create_value(OpState::new(Self::DEF).operands(&[operand]).results(&[ty]))
    }
}
