//! The bodies that the named operations imply.

use loopwright_ir::definition::EnumStorage;
use loopwright_ir::{Attribute, Builder, Type, Value, enum_attribute};

use super::Index;
use crate::arith::{self, Cast, CastKind, Constant, FloatBinaryKind as Float, IntBinary, IntBinaryKind as Int};
use crate::complex::{self, BinaryKind as Complex, Part, PartKind};
use crate::math::{self, FloatUnary, FloatUnaryKind as Math};
use crate::scalar::ScalarType;
use crate::shaped::is_array;

/// What a body is given of operands of these types.
pub(super) fn argument_types(operands: &[Type]) -> Vec<Type> {
    operands.iter().map(|&ty| if is_array(ty) { ty.element_or_self() } else { ty }).collect()
}

enum_attribute! {
    /// A function of elements, which is another operation for each kind of number.
    Function: EnumStorage::Bracketed("linalg.elementwise_kind") => {
        Exp = "exp" 0, Log = "log" 1, Abs = "abs" 2, Ceil = "ceil" 3, Floor = "floor" 4, NegF = "negf" 5,
        Reciprocal = "reciprocal" 6, Round = "round" 7, Sqrt = "sqrt" 8, Rsqrt = "rsqrt" 9, Square = "square" 10,
        Tanh = "tanh" 11, Erf = "erf" 12, Add = "add" 13, Sub = "sub" 14, Mul = "mul" 15, Div = "div" 16,
        DivUnsigned = "div_unsigned" 17, Max = "max_signed" 18, Min = "min_signed" 19, MaxUnsigned = "max_unsigned" 20,
        MinUnsigned = "min_unsigned" 21, PowF = "powf" 22, Select = "select" 23,
    }
}

enum_attribute! {
    /// How integers are read when they are converted to the output's type.
    Conversion: EnumStorage::Bracketed("linalg.type_fn") => { Signed = "cast_signed" 0, Unsigned = "cast_unsigned" 1 }
}

impl Function {
    pub(super) fn arity(self) -> usize {
        1 + usize::from(self as u8 >= Self::Add as u8) + usize::from(self == Self::Select)
    }

    /// `None` if it does not apply to the operands' type.
    pub fn build(self, builder: &mut Builder, operands: &[Value]) -> Option<Value> {
        match *operands {
            [operand] => self.unary(builder, operand),
            [lhs, rhs] => self.binary(builder, lhs, rhs),
            [condition, lhs, rhs] => Some(arith::Select::build(builder, condition, lhs, rhs)),
            _ => None,
        }
    }

    fn unary(self, builder: &mut Builder, operand: Value) -> Option<Value> {
        let ty = Some(builder.ty(operand)).filter(|ty| ty.is_float())?;
        let kind = match self {
            Self::NegF => return Some(arith::NegF::build(builder, operand)),
            Self::Square => return Self::Mul.binary(builder, operand, operand),
            Self::Reciprocal => {
                let one = ScalarType::of(ty).map(|_| Constant::float(builder, 1.0, ty))?;
                return Self::Div.binary(builder, one, operand);
            }
            Self::Exp => Math::Exp,
            Self::Log => Math::Log,
            Self::Abs => Math::AbsF,
            Self::Ceil => Math::Ceil,
            Self::Floor => Math::Floor,
            Self::Round => Math::Round,
            Self::Sqrt => Math::Sqrt,
            Self::Rsqrt => Math::Rsqrt,
            Self::Tanh => Math::Tanh,
            Self::Erf => Math::Erf,
            _ => return None,
        };
        Some(FloatUnary::build(builder, kind, operand))
    }

    fn binary(self, builder: &mut Builder, lhs: Value, rhs: Value) -> Option<Value> {
        let ty = builder.ty(lhs);
        let (float, integer, boolean, complex) = match self {
            Self::Add => (Some(Float::AddF), Int::AddI, Some(Int::OrI), Some(Complex::Add)),
            Self::Sub => (Some(Float::SubF), Int::SubI, None, Some(Complex::Sub)),
            Self::Mul => (Some(Float::MulF), Int::MulI, Some(Int::AndI), Some(Complex::Mul)),
            Self::Div => (Some(Float::DivF), Int::DivSI, None, Some(Complex::Div)),
            Self::DivUnsigned => (None, Int::DivUI, None, None),
            Self::Max => (Some(Float::MaximumF), Int::MaxSI, Some(Int::MaxSI), None),
            Self::Min => (Some(Float::MinimumF), Int::MinSI, Some(Int::MinSI), None),
            Self::MaxUnsigned => (Some(Float::MaximumF), Int::MaxUI, Some(Int::MaxUI), None),
            Self::MinUnsigned => (Some(Float::MinimumF), Int::MinUI, Some(Int::MinUI), None),
            Self::PowF if ty.is_float() => {
                return Some(math::FloatBinary::build(builder, math::FloatBinaryKind::PowF, lhs, rhs));
            }
            _ => return None,
        };
        Some(match ty {
            _ if ty.complex_part().is_some() => complex::Binary::build(builder, complex?, lhs, rhs),
            _ if ty.element_or_self().is_float() => arith::FloatBinary::build(builder, float?, lhs, rhs),
            _ => IntBinary::build(builder, if ty == Type::i1() { boolean? } else { integer }, lhs, rhs),
        })
    }
}

/// The number `value` as one of type `to`, if there is such a conversion.
pub fn convert(builder: &mut Builder, value: Value, to: Type, is_unsigned: bool) -> Option<Value> {
    let from = builder.ty(value);
    if from == to {
        return Some(value);
    }
    if let Some(part) = to.complex_part() {
        let [real, imaginary] = match from.complex_part() {
            Some(_) => [PartKind::Re, PartKind::Im].map(|kind| Part::build(builder, kind, value)),
            None => [value, Constant::build(builder, Attribute::Float(0, part))],
        };
        let [real, imaginary] = [real, imaginary].map(|each| convert(builder, each, part, is_unsigned));
        return Some(complex::Create::build(builder, real?, imaginary?));
    }
    let (source, target) = (from.element_or_self(), to.element_or_self());
    let (order, by_sign) =
        (source.width()?.cmp(&target.width()?), |signed, unsigned| if is_unsigned { unsigned } else { signed });
    let kind = match (source.is_float(), target.is_float()) {
        (false, false) if source.is_index() || target.is_index() => CastKind::IndexCast,
        _ if source.is_index() || target.is_index() => return None,
        (true, false) => by_sign(CastKind::FPToSI, CastKind::FPToUI),
        (false, true) => by_sign(CastKind::SIToFP, CastKind::UIToFP),
        _ if order.is_eq() => return None,
        (true, true) if order.is_lt() => CastKind::ExtF,
        (true, true) => CastKind::TruncF,
        (false, false) if order.is_lt() => by_sign(CastKind::ExtSI, CastKind::ExtUI),
        (false, false) => CastKind::TruncI,
    };
    Some(Cast::build(builder, kind, value, to))
}

/// What a named operation makes of its inputs' elements and its output's. All but `Apply` convert the inputs first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Body {
    Copy,
    Apply(Function),
    /// The function that the attribute `kind` names.
    ApplyKind,
    /// `output + a * b`
    MultiplyAdd,
    /// `output + (a - a_zero) * (b - b_zero)`
    Quantised,
    /// `function(output, a)`. The second input only gives the window its size.
    Pool(Function),
    /// A linear congruential hash of the indices and a seed, scaled to lie between a minimum and a maximum.
    Random,
}

impl Body {
    pub(super) fn inputs(self) -> usize {
        match self {
            Self::Copy | Self::ApplyKind => 1,
            Self::Apply(function) => function.arity(),
            Self::MultiplyAdd | Self::Pool(_) => 2,
            Self::Random => 3,
            Self::Quantised => 4,
        }
    }

    /// The element to yield, or `None` if the types do not allow it.
    pub(super) fn build(self, builder: &mut Builder, arguments: &[Value], is_unsigned: bool) -> Option<Value> {
        let (&output, inputs) = arguments.split_last()?;
        let ty = builder.ty(output);
        let product = match self {
            Self::Copy => return convert(builder, inputs[0], ty, is_unsigned),
            Self::Apply(function) => return function.build(builder, inputs),
            Self::ApplyKind => return None,
            Self::Random => return random(builder, inputs, ty),
            Self::Pool(function) => {
                let is_unsigned = matches!(function, Function::MaxUnsigned | Function::MinUnsigned);
                let element = convert(builder, inputs[0], ty, is_unsigned)?;
                return function.binary(builder, output, element);
            }
            Self::MultiplyAdd | Self::Quantised => [0, 1].map(|side| {
                let factor = convert(builder, inputs[side], ty, is_unsigned)?;
                let Some(&zero) = inputs.get(2 + side) else { return Some(factor) };
                let zero = convert(builder, zero, ty, is_unsigned)?;
                Function::Sub.binary(builder, factor, zero)
            }),
        };
        let product = Function::Mul.binary(builder, product[0]?, product[1]?)?;
        Function::Add.binary(builder, output, product)
    }
}

fn random(builder: &mut Builder, inputs: &[Value], ty: Type) -> Option<Value> {
    let &[least, most, seed] = inputs else { return None };
    let constant = |builder: &mut Builder, value, ty| {
        let wide = Constant::integer(builder, value, Type::i64());
        convert(builder, wide, ty, false)
    };
    let middle = constant(builder, i32::MAX.into(), Type::f64())?;
    let [column, row] = [1, 0].map(|dimension| {
        let index = Index::build(builder, dimension);
        Cast::build(builder, CastKind::IndexCast, index, Type::i32())
    });
    let mut state = seed;
    for index in [row, column] {
        state = Function::Add.binary(builder, index, state)?;
        for (function, number) in [(Function::Mul, 1_103_515_245), (Function::Add, 12_345)] {
            let number = constant(builder, number, Type::i32())?;
            state = function.binary(builder, state, number)?;
        }
    }
    let hash = convert(builder, state, Type::f64(), false)?;
    let (positive, range) = (Function::Add.binary(builder, middle, hash)?, Function::Sub.binary(builder, most, least)?);
    let unit = Constant::float(builder, 2.328_306_4e-10, Type::f64());
    let scale = Function::Mul.binary(builder, range, unit)?;
    let scaled = Function::Mul.binary(builder, positive, scale)?;
    let value = Function::Add.binary(builder, scaled, least)?;
    convert(builder, value, ty, false)
}
