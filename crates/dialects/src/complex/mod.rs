//! The `complex` dialect. `formulas` says what its arithmetic computes.

mod formulas;

pub use formulas::{Formula, Reals};
use loopwright_ir::definition::attributes::ArrayAttr;
use loopwright_ir::definition::types::{ANY, I1, is_signless};
use loopwright_ir::definition::{Effects, Syntax, TypeConstraint, TypeRule};
use loopwright_ir::{Attribute, Builder, OpState, Type, TypeKind, Value, op};

use crate::arith::FastMath;
use crate::shaped::require;

dialect! { ComplexOp { Binary, Bitcast, Compare, Constant, Create, Part, PowI, Unary } }

const COMPLEX: TypeConstraint =
    TypeConstraint::new("a complex number of floats", |ty| ty.complex_part().is_some_and(Type::is_float));
const ANY_COMPLEX: TypeConstraint = TypeConstraint::new("a complex number", |ty| ty.complex_part().is_some());
const FLOAT: TypeConstraint = TypeConstraint::new("a float", Type::is_float);
const INTEGER: TypeConstraint = TypeConstraint::new("a signless integer", is_signless);

op! {
    /// Two complex numbers made into one.
    Binary(BinaryKind) {
        Add = "complex.add" {}, Sub = "complex.sub" {}, Mul = "complex.mul" {}, Div = "complex.div" {},
        Pow = "complex.pow" {}, Atan2 = "complex.atan2" {},
    }
    operands { lhs: One(COMPLEX), rhs: One(COMPLEX) }
    results { result: One(COMPLEX) }
    attributes { fastmath: Optional(FastMath) }
    where {
        type_rules: &[TypeRule::Same(&["lhs", "rhs", "result"])],
        syntax: Syntax::Format("$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($result)"),
        effects: Effects::None,
    }
}

impl Binary {
    pub fn build(builder: &mut Builder, kind: BinaryKind, lhs: Value, rhs: Value) -> Value {
        let ty = builder.ty(lhs);
        builder.create_value(OpState::new(kind.def()).operands(&[lhs, rhs]).results(&[ty]))
    }
}

const UNARY: Syntax = Syntax::Format("$operand (`fastmath` `` $fastmath^)? attr-dict `:` type($operand)");

op! {
    /// A function of a complex number.
    Unary(UnaryKind) {
        Neg = "complex.neg" {}, Conj = "complex.conj" {}, Sign = "complex.sign" {}, Sqrt = "complex.sqrt" {},
        Rsqrt = "complex.rsqrt" {}, Exp = "complex.exp" {}, ExpM1 = "complex.expm1" {}, Log = "complex.log" {},
        Log1p = "complex.log1p" {}, Sin = "complex.sin" {}, Cos = "complex.cos" {}, Tan = "complex.tan" {},
        Tanh = "complex.tanh" {},
    }
    operands { operand: One(COMPLEX) }
    results { result: One(COMPLEX) }
    attributes { fastmath: Optional(FastMath) }
    where { type_rules: &[TypeRule::Same(&["operand", "result"])], syntax: UNARY, effects: Effects::None }
}

op! {
    /// One of the Cartesian or polar coordinates of a complex number.
    Part(PartKind) { Re = "complex.re" {}, Im = "complex.im" {}, Abs = "complex.abs" {}, Angle = "complex.angle" {} }
    operands { operand: One(COMPLEX) }
    results { result: One(FLOAT) }
    attributes { fastmath: Optional(FastMath) }
    where {
        type_rules: &[TypeRule::Derived { from: "operand", to: "result", derive: Type::complex_part }],
        syntax: UNARY,
        effects: Effects::None,
    }
}

impl Part {
    pub fn build(builder: &mut Builder, kind: PartKind, operand: Value) -> Value {
        let ty = builder.ty(operand).complex_part().expect("a complex number");
        builder.create_value(OpState::new(kind.def()).operands(&[operand]).results(&[ty]))
    }
}

op! {
    /// Whether both parts are equal, or whether one is not.
    Compare(CompareKind) { Eq = "complex.eq" {}, Neq = "complex.neq" {} }
    operands { lhs: One(COMPLEX), rhs: One(COMPLEX) }
    results { result: One(I1) }
    where {
        type_rules: &[TypeRule::Same(&["lhs", "rhs"])],
        syntax: Syntax::Format("$lhs `,` $rhs attr-dict `:` type($lhs)"),
        effects: Effects::None,
    }
}

op! {
    /// A complex number to the power of a signed integer.
    PowI = "complex.powi"
    operands { lhs: One(COMPLEX), rhs: One(INTEGER) }
    results { result: One(COMPLEX) }
    attributes { fastmath: Optional(FastMath) }
    where {
        type_rules: &[TypeRule::Same(&["lhs", "result"])],
        syntax: Syntax::Format("$lhs `,` $rhs (`fastmath` `` $fastmath^)? attr-dict `:` type($result) `,` type($rhs)"),
        effects: Effects::None,
    }
}

op! {
    /// A complex number made of its parts.
    Create = "complex.create"
    operands { real: One(FLOAT), imaginary: One(FLOAT) }
    results { result: One(COMPLEX) }
    where {
        type_rules: &[
            TypeRule::Derived { from: "result", to: "real", derive: Type::complex_part },
            TypeRule::Same(&["real", "imaginary"]),
        ],
        syntax: Syntax::Format("$real `,` $imaginary attr-dict `:` type($result)"),
        effects: Effects::None,
    }
}

impl Create {
    pub fn build(builder: &mut Builder, real: Value, imaginary: Value) -> Value {
        let ty = Type::new(TypeKind::Complex(builder.ty(real)));
        builder.create_value(OpState::new(Self::DEF).operands(&[real, imaginary]).results(&[ty]))
    }
}

op! {
    /// A complex number that is known at compile time.
    Constant = "complex.constant"
    results { result: One(ANY_COMPLEX) }
    attributes { parts = "value": One(ArrayAttr) }
    where {
        result_name: Some(|_, _, _| Some("cst".into())),
        syntax: Syntax::Format("$parts attr-dict `:` type($result)"),
        verify: Some(|module, op| {
            let part = module.ty(Constant(op).result(module)).complex_part();
            let is_part =
                |number: &Attribute| number.ty() == part && number.ty().is_some_and(|ty| ty.width().is_some());
            require(
                matches!(Constant(op).parts(module), [a, b] if is_part(a) && is_part(b)),
                "needs two numbers of its type",
            )
        }),
        effects: Effects::None,
    }
}

op! {
    /// The bits of a complex number as one integer or float, with the real part in the low half, or the reverse.
    Bitcast = "complex.bitcast"
    operands { operand: One(ANY) }
    results { result: One(ANY) }
    where {
        syntax: Syntax::Format("$operand attr-dict `:` type($operand) `to` type($result)"),
        verify: Some(|module, op| {
            let (from, to) = (module.ty(Bitcast(op).operand(module)), module.ty(Bitcast(op).result(module)));
            let fits = |pair: Type, whole: Type| {
                !whole.is_index()
                    && pair.complex_part().and_then(Type::width).is_some_and(|half| whole.width() == Some(2 * half))
            };
            require(from == to || fits(from, to) || fits(to, from), "needs a complex number and a number of its width")
        }),
        effects: Effects::None,
    }
}
