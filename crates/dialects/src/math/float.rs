//! Functions of floats.

use loopwright_ir::definition::{Effects, Syntax, TypeRule};
use loopwright_ir::{Builder, OpState, Traits, Type, Value, op};

use crate::arith::constraints::{BOOL_LIKE, FLOAT_LIKE, INTEGER_LIKE, bool_like, verify_same_shape};
use crate::arith::{FastMath, declared_name};
use crate::scalar::fold;

op! {
    /// A function of one float.
    FloatUnary(FloatUnaryKind) {
        AbsF = "math.absf" {}, Ceil = "math.ceil" {}, Floor = "math.floor" {}, Round = "math.round" {},
        RoundEven = "math.roundeven" {}, Trunc = "math.trunc" {},
        Sqrt = "math.sqrt" {}, Rsqrt = "math.rsqrt" {}, Cbrt = "math.cbrt" {},
        Exp = "math.exp" {}, Exp2 = "math.exp2" {}, ExpM1 = "math.expm1" {},
        Log = "math.log" {}, Log2 = "math.log2" {}, Log10 = "math.log10" {}, Log1p = "math.log1p" {},
        Sin = "math.sin" {}, Cos = "math.cos" {}, Tan = "math.tan" {},
        Asin = "math.asin" {}, Acos = "math.acos" {}, Atan = "math.atan" {},
        Sinh = "math.sinh" {}, Cosh = "math.cosh" {}, Tanh = "math.tanh" {},
        Asinh = "math.asinh" {}, Acosh = "math.acosh" {}, Atanh = "math.atanh" {},
        Erf = "math.erf" {}, Erfc = "math.erfc" {},
    }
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

impl FloatUnary {
    pub fn build(builder: &mut Builder, kind: FloatUnaryKind, operand: Value) -> Value {
        let ty = builder.ty(operand);
        builder.create_value(OpState::new(kind.def()).operands(&[operand]).results(&[ty]))
    }
}

op! {
    /// A function of two floats.
    FloatBinary(FloatBinaryKind) { Atan2 = "math.atan2" {}, CopySign = "math.copysign" {}, PowF = "math.powf" {} }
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
    /// `a * b + c`, rounded once.
    Fma = "math.fma"
    operands { a: One(FLOAT_LIKE), b: One(FLOAT_LIKE), c: One(FLOAT_LIKE) }
    results { result: One(FLOAT_LIKE) }
    attributes { fastmath: Optional(FastMath) }
    where {
        traits: Traits::ELEMENTWISE,
        type_rules: &[TypeRule::Same(&["a", "b", "c", "result"])],
        syntax: Syntax::Format("$a `,` $b `,` $c (`fastmath` `` $fastmath^)? attr-dict `:` type($result)"),
        effects: Effects::None,
        fold: Some(fold),
    }
}

impl Fma {
    pub fn build(builder: &mut Builder, a: Value, b: Value, c: Value) -> Value {
        let ty = builder.ty(a);
        builder.create_value(OpState::new(Self::DEF).operands(&[a, b, c]).results(&[ty]))
    }
}

op! {
    /// `maximumf(minimumf(value, max), min)`.
    ClampF = "math.clampf"
    operands { value: One(FLOAT_LIKE), min: One(FLOAT_LIKE), max: One(FLOAT_LIKE) }
    results { result: One(FLOAT_LIKE) }
    attributes { fastmath: Optional(FastMath) }
    where {
        traits: Traits::ELEMENTWISE,
        type_rules: &[TypeRule::Same(&["value", "min", "max", "result"])],
        syntax: Syntax::Format("$value `to` ` ` `[` $min `,` $max `]` (`fastmath` `` $fastmath^)? attr-dict `:` type($result)"),
        effects: Effects::None,
        fold: Some(fold),
    }
}

op! {
    /// A float raised to a signed integer power, by repeated squaring.
    FPowI = "math.fpowi"
    operands { lhs: One(FLOAT_LIKE), rhs: One(INTEGER_LIKE) }
    results { result: One(FLOAT_LIKE) }
    attributes { fastmath: Optional(FastMath) }
    where {
        traits: Traits::ELEMENTWISE,
        type_rules: &[TypeRule::Same(&["lhs", "result"])],
        syntax: Syntax::Format("$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($lhs) `,` type($rhs)"),
        verify: Some(|module, op| verify_same_shape(module.ty(FPowI(op).lhs(module)), module.ty(FPowI(op).rhs(module)))),
        effects: Effects::None,
        fold: Some(fold),
    }
}

op! {
    /// The sine and the cosine of one angle.
    SinCos = "math.sincos"
    operands { operand: One(FLOAT_LIKE) }
    results { sin: One(FLOAT_LIKE), cos: One(FLOAT_LIKE) }
    attributes { fastmath: Optional(FastMath) }
    where {
        traits: Traits::ELEMENTWISE,
        type_rules: &[TypeRule::Same(&["operand", "sin", "cos"])],
        syntax: Syntax::Format("$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($operand)"),
        result_name: Some(declared_name),
        effects: Effects::None,
        fold: Some(fold),
    }
}

op! {
    /// Whether a float is of a certain class.
    Classify(ClassifyKind) {
        IsFinite = "math.isfinite" {}, IsInf = "math.isinf" {}, IsNaN = "math.isnan" {}, IsNormal = "math.isnormal" {},
    }
    operands { operand: One(FLOAT_LIKE) }
    results { result: One(BOOL_LIKE) }
    attributes { fastmath: Optional(FastMath) }
    where {
        traits: Traits::ELEMENTWISE,
        type_rules: &[TypeRule::Derived { from: "operand", to: "result", derive: bool_like }],
        syntax: Syntax::Format("$operand attr-dict `:` type($operand)"),
        effects: Effects::None,
        fold: Some(fold),
    }
}

impl Classify {
    pub fn build(builder: &mut Builder, kind: ClassifyKind, operand: Value) -> Value {
        let ty = builder.ty(operand).with_element(Type::i1());
        builder.create_value(OpState::new(kind.def()).operands(&[operand]).results(&[ty]))
    }
}
