//! Arithmetic, shifts and bitwise operations on integers.

use loopwright_ir::definition::attributes::UnitAttr;
use loopwright_ir::definition::{AttributeDef, Effects, Syntax, TypeRule};
use loopwright_ir::{Builder, OpState, Traits, Value, op};

use super::COMMUTATIVE;
use super::constraints::{BOOL_LIKE, INTEGER_LIKE, bool_like};
use super::{Overflow, declared_name};
use crate::scalar::fold;

const DIVIDES: Traits = Traits::ELEMENTWISE.union(Traits::MAY_TRAP);

pub(super) const OVERFLOW_FLAGS: &[AttributeDef] = &[AttributeDef::new::<Overflow>("overflowFlags", "overflow", true)];
const EXACT_FLAG: &[AttributeDef] = &[AttributeDef::new::<UnitAttr>("isExact", "exact", true)];

const WITH_OVERFLOW: Syntax = Syntax::Format("$lhs `,` $rhs (`overflow` `` $overflow^)? attr-dict `:` type($result)");
const WITH_EXACT: Syntax = Syntax::Format("$lhs `,` $rhs (`exact` $exact^)? attr-dict `:` type($result)");

op! {
    /// Two integers made into one of the same type.
    IntBinary(IntBinaryKind) {
        AddI = "arith.addi" { attributes: OVERFLOW_FLAGS, syntax: WITH_OVERFLOW, traits: COMMUTATIVE },
        SubI = "arith.subi" { attributes: OVERFLOW_FLAGS, syntax: WITH_OVERFLOW },
        MulI = "arith.muli" { attributes: OVERFLOW_FLAGS, syntax: WITH_OVERFLOW, traits: COMMUTATIVE },
        DivUI = "arith.divui" { attributes: EXACT_FLAG, syntax: WITH_EXACT, traits: DIVIDES },
        DivSI = "arith.divsi" { attributes: EXACT_FLAG, syntax: WITH_EXACT, traits: DIVIDES },
        CeilDivUI = "arith.ceildivui" { attributes: &[], traits: DIVIDES },
        CeilDivSI = "arith.ceildivsi" { attributes: &[], traits: DIVIDES },
        FloorDivSI = "arith.floordivsi" { attributes: &[], traits: DIVIDES },
        RemUI = "arith.remui" { attributes: &[], traits: DIVIDES },
        RemSI = "arith.remsi" { attributes: &[], traits: DIVIDES },
        AndI = "arith.andi" { attributes: &[], traits: COMMUTATIVE },
        OrI = "arith.ori" { attributes: &[], traits: COMMUTATIVE },
        XOrI = "arith.xori" { attributes: &[], traits: COMMUTATIVE },
        ShLI = "arith.shli" { attributes: OVERFLOW_FLAGS, syntax: WITH_OVERFLOW },
        ShRUI = "arith.shrui" { attributes: EXACT_FLAG, syntax: WITH_EXACT },
        ShRSI = "arith.shrsi" { attributes: EXACT_FLAG, syntax: WITH_EXACT },
        MaxSI = "arith.maxsi" { attributes: &[], traits: COMMUTATIVE },
        MaxUI = "arith.maxui" { attributes: &[], traits: COMMUTATIVE },
        MinSI = "arith.minsi" { attributes: &[], traits: COMMUTATIVE },
        MinUI = "arith.minui" { attributes: &[], traits: COMMUTATIVE },
    }
    operands { lhs: One(INTEGER_LIKE), rhs: One(INTEGER_LIKE) }
    results { result: One(INTEGER_LIKE) }
    attributes { overflow = "overflowFlags": Optional(Overflow), exact = "isExact": Optional(UnitAttr) }
    where {
        traits: Traits::ELEMENTWISE,
        type_rules: &[TypeRule::Same(&["lhs", "rhs", "result"])],
        syntax: Syntax::Format("$lhs `,` $rhs attr-dict `:` type($result)"),
        effects: Effects::None,
        fold: Some(fold),
    }
}

impl IntBinary {
    pub fn build(builder: &mut Builder, kind: IntBinaryKind, lhs: Value, rhs: Value) -> Value {
        let ty = builder.ty(lhs);
        builder.create_value(OpState::new(kind.def()).operands(&[lhs, rhs]).results(&[ty]))
    }
}

impl IntBinaryKind {
    /// Whether it is a quotient or a remainder.
    pub fn divides(self) -> bool {
        self.def().traits.contains(Traits::MAY_TRAP)
    }
}

op! {
    /// An unsigned sum, and its carry.
    AddUIExtended = "arith.addui_extended"
    operands { lhs: One(INTEGER_LIKE), rhs: One(INTEGER_LIKE) }
    results { sum: One(INTEGER_LIKE), overflow: One(BOOL_LIKE) }
    where {
        traits: COMMUTATIVE,
        type_rules: &[
            TypeRule::Same(&["lhs", "rhs", "sum"]),
            TypeRule::Derived { from: "sum", to: "overflow", derive: bool_like },
        ],
        syntax: Syntax::Format("$lhs `,` $rhs attr-dict `:` type($sum) `,` type($overflow)"),
        result_name: Some(declared_name),
        effects: Effects::None,
        fold: Some(fold),
    }
}

op! {
    /// Both halves of a product that is twice as wide as its factors.
    MulExtended(MulExtendedKind) { Signed = "arith.mulsi_extended" {}, Unsigned = "arith.mului_extended" {} }
    operands { lhs: One(INTEGER_LIKE), rhs: One(INTEGER_LIKE) }
    results { low: One(INTEGER_LIKE), high: One(INTEGER_LIKE) }
    where {
        traits: COMMUTATIVE,
        type_rules: &[TypeRule::Same(&["lhs", "rhs", "low", "high"])],
        syntax: Syntax::Format("$lhs `,` $rhs attr-dict `:` type($lhs)"),
        result_name: Some(declared_name),
        effects: Effects::None,
        fold: Some(fold),
    }
}
