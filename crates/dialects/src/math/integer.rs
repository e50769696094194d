//! Functions of integers.

use loopwright_ir::definition::{Effects, Syntax, TypeRule};
use loopwright_ir::{Builder, OpState, Traits, Value, op};

use crate::arith::constraints::INTEGER_LIKE;
use crate::scalar::fold;

op! {
    /// An absolute value, which wraps for the minimum, or a count of bits.
    IntUnary(IntUnaryKind) {
        AbsI = "math.absi" {}, Ctlz = "math.ctlz" {}, Cttz = "math.cttz" {}, CtPop = "math.ctpop" {},
    }
    operands { operand: One(INTEGER_LIKE) }
    results { result: One(INTEGER_LIKE) }
    where {
        traits: Traits::ELEMENTWISE,
        type_rules: &[TypeRule::Same(&["operand", "result"])],
        syntax: Syntax::Format("$operand attr-dict `:` type($result)"),
        effects: Effects::None,
        fold: Some(fold),
    }
}

impl IntUnary {
    pub fn build(builder: &mut Builder, kind: IntUnaryKind, operand: Value) -> Value {
        let ty = builder.ty(operand);
        builder.create_value(OpState::new(kind.def()).operands(&[operand]).results(&[ty]))
    }
}

op! {
    /// A signed integer raised to a signed power. Zero to a negative power is a division by zero.
    IPowI = "math.ipowi"
    operands { lhs: One(INTEGER_LIKE), rhs: One(INTEGER_LIKE) }
    results { result: One(INTEGER_LIKE) }
    where {
        traits: Traits::ELEMENTWISE.union(Traits::MAY_TRAP),
        type_rules: &[TypeRule::Same(&["lhs", "rhs", "result"])],
        syntax: Syntax::Format("$lhs `,` $rhs attr-dict `:` type($result)"),
        effects: Effects::None,
        fold: Some(fold),
    }
}
