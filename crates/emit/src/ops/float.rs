//! The operations on one float, bit for bit as the interpreter evaluates them.

use loopwright_dialects::arith::{FloatBinaryKind, FloatPredicate, RoundingMode, ScalingCastKind};
use loopwright_dialects::math::{self, ClassifyKind, FloatUnaryKind};
use loopwright_dialects::scalar::ScalarOp;

use super::elementwise::Lane;
use crate::printer::Printer;
use crate::scalar::{Float, Integer, Scalar};

const NEAREST: RoundingMode = RoundingMode::ToNearestEven;

impl Printer<'_> {
    /// Declares the functions of libm that [`apply`] calls. Under names of ours the C compiler does not know them, so
    /// it cannot fold or replace them with something that rounds differently.
    pub(super) fn declare_math(&mut self, operation: ScalarOp, ty: Scalar) {
        let (Scalar::Float(ty), None) = (ty, self.device()) else { return };
        let c_type = Scalar::Float(ty.computed()).c_type();
        let parameters =
            if let ScalarOp::MathBinary(_) = operation { format!("{c_type}, {c_type}") } else { c_type.into() };
        for function in library_functions(operation) {
            let symbol = format!("{function}{}", ty.suffix());
            self.declarations.once(format!("lw_libm_{symbol}"), |name| {
                format!("{c_type} {name}({parameters}) LW_SYMBOL(\"{symbol}\") __attribute__((const));")
            });
        }
    }
}

/// For each result, the function that gives it, unless IEEE 754 decides its every bit.
pub fn library_functions(operation: ScalarOp) -> &'static [&'static str] {
    use FloatUnaryKind::*;
    match operation {
        ScalarOp::SinCos => &["sin", "cos"],
        ScalarOp::MathBinary(math::FloatBinaryKind::Atan2) => &["atan2"],
        ScalarOp::MathBinary(math::FloatBinaryKind::PowF) => &["pow"],
        ScalarOp::MathUnary(kind) => match kind {
            AbsF | Ceil | Floor | Round | RoundEven | Trunc | Sqrt | Rsqrt => &[],
            Cbrt => &["cbrt"],
            Exp => &["exp"],
            Exp2 => &["exp2"],
            ExpM1 => &["expm1"],
            Log => &["log"],
            Log2 => &["log2"],
            Log10 => &["log10"],
            Log1p => &["log1p"],
            Sin => &["sin"],
            Cos => &["cos"],
            Tan => &["tan"],
            Asin => &["asin"],
            Acos => &["acos"],
            Atan => &["atan"],
            Sinh => &["sinh"],
            Cosh => &["cosh"],
            Tanh => &["tanh"],
            Asinh => &["asinh"],
            Acosh => &["acosh"],
            Atanh => &["atanh"],
            Erf => &["erf"],
            Erfc => &["erfc"],
        },
        _ => &[],
    }
}

/// Result number `number`, of type `to`, of an operation whose first operand has type `ty`.
pub fn apply(operation: ScalarOp, number: usize, ty: Float, to: Scalar, operands: &[Lane]) -> String {
    let widen = |Lane { ty, text }: &Lane| match ty {
        Scalar::Float(ty) => ty.widen(text),
        Scalar::Integer(ty) => ty.signed(text),
    };
    let wide: Vec<_> = operands.iter().map(widen).collect();
    let (x, all, suffix, computed) = (&wide[0], wide.join(", "), ty.suffix(), ty.computed().name());
    if let Some(function) = library_functions(operation).get(number) {
        return ty.round(&format!("lw_libm_{function}{suffix}({all})"));
    }
    // The sign of a 16-bit float is changed in place, which keeps a NaN's payload.
    let bits = |position: usize| &operands[position].text;
    ty.round(&match operation {
        ScalarOp::NegF if ty.is_half() => return ty.with_bits(&format!("{} ^ 0x8000", bits(0))),
        ScalarOp::MathUnary(FloatUnaryKind::AbsF) if ty.is_half() => {
            return ty.with_bits(&format!("{} & 0x7fff", bits(0)));
        }
        ScalarOp::MathBinary(_) if ty.is_half() => {
            return ty.with_bits(&format!("({} & 0x7fff) | ({} & 0x8000)", bits(0), bits(1)));
        }
        ScalarOp::CmpF(predicate) => return compare(predicate, x, &wide[1], "!"),
        ScalarOp::Classify(kind) => return classify(kind, ty, x),
        ScalarOp::ScalingCast { kind, rounding, .. } => {
            let Scalar::Float(to) = to else { unreachable!("the verifier demands a float") };
            return scale(kind, ty, x, &wide[1], to, rounding);
        }
        ScalarOp::FloatBinary(kind) => binary(kind, ty, x, &wide[1]),
        ScalarOp::NegF => format!("-{x}"),
        ScalarOp::MathUnary(FloatUnaryKind::Rsqrt) => format!("1 / __builtin_sqrt{suffix}({x})"),
        ScalarOp::MathUnary(kind) => format!("__builtin_{}{suffix}({x})", exact_function(kind)),
        ScalarOp::MathBinary(_) => format!("__builtin_copysign{suffix}({all})"),
        ScalarOp::Fma if ty.is_half() => format!("lw_odd_fma({all})"),
        ScalarOp::Fma => format!("__builtin_fma{suffix}({all})"),
        ScalarOp::ClampF => format!("lw_{computed}_maximum(lw_{computed}_minimum({x}, {}), {})", wide[2], wide[1]),
        ScalarOp::FPowI => format!("lw_{computed}_fpowi({all})"),
        _ => unreachable!("the verifier gives {operation:?} integers"),
    })
}

pub fn exact_function(kind: FloatUnaryKind) -> &'static str {
    match kind {
        FloatUnaryKind::AbsF => "fabs",
        FloatUnaryKind::Ceil => "ceil",
        FloatUnaryKind::Floor => "floor",
        FloatUnaryKind::Round => "round",
        FloatUnaryKind::RoundEven => "roundeven",
        FloatUnaryKind::Trunc => "trunc",
        FloatUnaryKind::Sqrt => "sqrt",
        _ => unreachable!("{kind:?} comes from the library"),
    }
}

pub fn operator(kind: FloatBinaryKind) -> Option<&'static str> {
    Some(match kind {
        FloatBinaryKind::AddF => "+",
        FloatBinaryKind::SubF => "-",
        FloatBinaryKind::MulF => "*",
        FloatBinaryKind::DivF => "/",
        _ => return None,
    })
}

fn binary(kind: FloatBinaryKind, ty: Float, a: &str, b: &str) -> String {
    let function = match kind {
        FloatBinaryKind::MulF => return format!("LW_ROUNDED({a} * {b})"),
        FloatBinaryKind::RemF => return format!("__builtin_fmod{}({a}, {b})", ty.suffix()),
        FloatBinaryKind::MaximumF => "maximum",
        FloatBinaryKind::MinimumF => "minimum",
        FloatBinaryKind::MaxNumF => "maxnum",
        FloatBinaryKind::MinNumF => "minnum",
        _ => return format!("{a} {} {b}", operator(kind).expect("the others are operators")),
    };
    format!("lw_{}_{function}({a}, {b})", ty.computed().name())
}

/// Compares scalars or whole vectors. `not` is the operator that inverts a comparison of them.
pub fn compare(predicate: FloatPredicate, a: &str, b: &str, not: &str) -> String {
    use FloatPredicate::*;
    let test = |operator| format!("({a} {operator} {b})");
    let ordered = match predicate {
        Oeq | Une => test("=="),
        Ogt | Ule => test(">"),
        Oge | Ult => test(">="),
        Olt | Uge => test("<"),
        Ole | Ugt => test("<="),
        One | Ueq => format!("({} | {})", test("<"), test(">")),
        Ord | Uno => format!("(({a} == {a}) & ({b} == {b}))"),
        False | True => format!("({} & 0)", test("==")),
    };
    if matches!(predicate, Une | Ule | Ult | Uge | Ugt | Ueq | Uno | True) {
        format!("({not}{ordered})")
    } else {
        ordered
    }
}

fn classify(kind: ClassifyKind, ty: Float, x: &str) -> String {
    let test = match kind {
        ClassifyKind::IsFinite => "isfinite",
        ClassifyKind::IsInf => "isinf",
        ClassifyKind::IsNaN => "isnan",
        ClassifyKind::IsNormal if ty == Float::F16 => {
            return format!("(__builtin_isfinite({x}) && __builtin_fabsf({x}) >= 0x1p-14f)");
        }
        ClassifyKind::IsNormal => "isnormal",
    };
    format!("(__builtin_{test}({x}) != 0)")
}

/// Rounds a `float` or a `double` once.
pub fn convert(value: &str, to: Float, rounding: RoundingMode) -> String {
    match (to, rounding) {
        (Float::F64, _) => format!("(double){value}"),
        (Float::F32, NEAREST) => format!("LW_ROUNDED((float){value})"),
        (_, NEAREST) => to.round(value),
        _ => {
            let (exponent, fraction) = to.fields();
            to.with_bits(&format!("lw_narrow({value}, {exponent}, {fraction}, {})", rounding as u8))
        }
    }
}

fn scale(kind: ScalingCastKind, from: Float, input: &str, scale: &str, to: Float, rounding: RoundingMode) -> String {
    let factor = |ty: Float| ty.widen(&convert(&format!("lw_scale_factor({scale})"), ty, NEAREST));
    match kind {
        ScalingCastKind::ExtF => {
            to.round(&format!("LW_ROUNDED({} * {})", to.widen(&convert(input, to, rounding)), factor(to)))
        }
        ScalingCastKind::TruncF => {
            convert(&from.widen(&from.round(&format!("{input} / {}", factor(from)))), to, rounding)
        }
    }
}

pub fn from_integer(from: Integer, input: &str, is_signed: bool, to: Float) -> String {
    let value = from.extended(input, is_signed);
    match to {
        Float::F32 | Float::F64 => format!("({}){value}", Scalar::Float(to).c_type()),
        _ if from.0 <= f64::MANTISSA_DIGITS => to.round(&value),
        _ if is_signed => to.round(&format!("lw_odd_from_integer({value} < 0, {value})")),
        _ => to.round(&format!("lw_odd_from_integer(0, {value})")),
    }
}

/// What does not fit is poison in the IR but undefined in C, so it is not converted. It gives the least integer,
/// which is also right for the fractions just below that.
pub fn to_integer(from: Float, input: &str, is_signed: bool, to: Integer) -> String {
    let x = from.widen(input);
    let (bits, c_type) = if is_signed { (to.0 - 1, to.c_type()) } else { (to.0, to.unsigned_type()) };
    let limit = format!("0x1p{bits}{}", if bits < 128 { from.suffix() } else { "" });
    let least = if is_signed { format!("-{limit}") } else { "0".into() };
    to.wrap(&format!("({c_type})({x} >= {least} && {x} < {limit} ? {x} : {least})"))
}
