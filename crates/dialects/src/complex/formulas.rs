//! Complex arithmetic in terms of real arithmetic. The interpreter evaluates these formulas and the lowering builds
//! them, so both give the same bits.

use loopwright_ir::Module;

use super::{BinaryKind, CompareKind, ComplexOp, PartKind, UnaryKind};
use crate::arith::BinaryKind::Int;
use crate::arith::{CastKind, FloatBinaryKind as Arithmetic, FloatPredicate, IntBinaryKind};
use crate::math::{FloatBinaryKind as MathBinary, FloatUnaryKind as Math};
use crate::scalar::{ScalarOp, ScalarType};

/// Whatever computes with the parts: numbers, or the values of a program.
pub trait Reals {
    type Real: Copy;

    /// The type of the parts.
    fn ty(&self) -> ScalarType;
    fn constant(&mut self, value: f64) -> Self::Real;
    fn apply(&mut self, operation: ScalarOp, operands: &[Self::Real]) -> Self::Real;
}

/// An operation that computes, and does not only move bits.
#[derive(Clone, Copy)]
pub enum Formula {
    Binary(BinaryKind),
    Unary(UnaryKind),
    Part(PartKind),
    Compare(CompareKind),
    PowI,
}

impl Formula {
    pub fn of(module: &Module, op: ComplexOp) -> Option<Self> {
        Some(match op {
            ComplexOp::Binary(op) => Self::Binary(op.kind(module)),
            ComplexOp::Unary(op) => Self::Unary(op.kind(module)),
            ComplexOp::Part(op) => Self::Part(op.kind(module)),
            ComplexOp::Compare(op) => Self::Compare(op.kind(module)),
            ComplexOp::PowI(_) => Self::PowI,
            ComplexOp::Bitcast(_) | ComplexOp::Constant(_) | ComplexOp::Create(_) => return None,
        })
    }

    /// A complex operand or result is two entries of its list, with the real part first.
    pub fn apply<R: Reals>(self, reals: &mut R, operands: &[R::Real]) -> Vec<R::Real> {
        let (mut on, z) = (Formulas(reals), [operands[0], operands[1]]);
        match self {
            Self::Binary(kind) => on.binary(kind, z, [operands[2], operands[3]]).to_vec(),
            Self::Unary(kind) => on.unary(kind, z).to_vec(),
            Self::Part(PartKind::Re) => vec![z[0]],
            Self::Part(PartKind::Im) => vec![z[1]],
            Self::Part(PartKind::Abs) => vec![on.abs(z)],
            Self::Part(PartKind::Angle) => vec![on.angle(z)],
            Self::Compare(kind) => {
                let (predicate, joined) = match kind {
                    CompareKind::Eq => (FloatPredicate::Oeq, IntBinaryKind::AndI),
                    CompareKind::Neq => (FloatPredicate::Une, IntBinaryKind::OrI),
                };
                let parts = [0, 1].map(|part| on.compare(predicate, z[part], operands[2 + part]));
                vec![on.0.apply(Int(joined).into(), &parts)]
            }
            Self::PowI => {
                let exponent = on.0.apply(ScalarOp::cast(CastKind::SIToFP, on.0.ty()), &operands[2..]);
                let exponent = [exponent, on.0.constant(0.0)];
                on.pow(z, exponent).to_vec()
            }
        }
    }
}

struct Formulas<'a, R>(&'a mut R);

type Complex<R> = [<R as Reals>::Real; 2];

/// A real expression in prefix form, over `self`'s arithmetic: `real!(self, (+ (* a b) (Exp c)))`.
macro_rules! real {
    ($on:ident, (+ $a:tt $b:tt)) => { real!($on, @ ScalarOp::FloatBinary(Arithmetic::AddF), $a $b) };
    ($on:ident, (- $a:tt $b:tt)) => { real!($on, @ ScalarOp::FloatBinary(Arithmetic::SubF), $a $b) };
    ($on:ident, (* $a:tt $b:tt)) => { real!($on, @ ScalarOp::FloatBinary(Arithmetic::MulF), $a $b) };
    ($on:ident, (/ $a:tt $b:tt)) => { real!($on, @ ScalarOp::FloatBinary(Arithmetic::DivF), $a $b) };
    ($on:ident, (< $a:tt $b:tt)) => { real!($on, @ ScalarOp::CmpF(FloatPredicate::Olt), $a $b) };
    ($on:ident, (== $a:tt $b:tt)) => { real!($on, @ ScalarOp::CmpF(FloatPredicate::Oeq), $a $b) };
    ($on:ident, (- $a:tt)) => { real!($on, @ ScalarOp::NegF, $a) };
    ($on:ident, (if $c:tt $a:tt $b:tt)) => { real!($on, @ ScalarOp::Select, $c $a $b) };
    ($on:ident, ($function:ident $a:tt)) => { real!($on, @ ScalarOp::MathUnary(Math::$function), $a) };
    ($on:ident, ($function:ident $a:tt $b:tt)) => { real!($on, @ ScalarOp::MathBinary(MathBinary::$function), $a $b) };
    ($on:ident, $number:literal) => { $on.0.constant($number) };
    ($on:ident, $name:ident) => { $name };
    ($on:ident, @ $operation:expr, $($operand:tt)*) => {{
        let operands = [$(real!($on, $operand)),*];
        $on.0.apply($operation, &operands)
    }};
}

impl<R: Reals> Formulas<'_, R> {
    fn binary(&mut self, kind: BinaryKind, z @ [a, b]: Complex<R>, w @ [c, d]: Complex<R>) -> Complex<R> {
        match kind {
            BinaryKind::Add => [real!(self, (+ a c)), real!(self, (+ b d))],
            BinaryKind::Sub => [real!(self, (- a c)), real!(self, (- b d))],
            BinaryKind::Mul => [real!(self, (- (* a c) (* b d))), real!(self, (+ (* b c) (* a d)))],
            BinaryKind::Div => self.divide(z, w),
            BinaryKind::Pow => self.pow(z, w),
            // -i log((w + iz) / sqrt(w² + z²))
            BinaryKind::Atan2 => {
                let squares = [w, z].map(|each| self.binary(BinaryKind::Mul, each, each));
                let sum = self.binary(BinaryKind::Add, squares[0], squares[1]);
                let (turned, length) = ([real!(self, (- c b)), real!(self, (+ d a))], self.unary(UnaryKind::Sqrt, sum));
                let unit = self.divide(turned, length);
                let [x, y] = self.unary(UnaryKind::Log, unit);
                [y, real!(self, (-x))]
            }
        }
    }

    fn unary(&mut self, kind: UnaryKind, z @ [a, b]: Complex<R>) -> Complex<R> {
        match kind {
            UnaryKind::Neg => [real!(self, (-a)), real!(self, (-b))],
            UnaryKind::Conj => [a, real!(self, (-b))],
            UnaryKind::Sign => {
                let half = self.half_of_abs(z);
                z.map(|part| real!(self, (if (== half 0.0) part (/ (* part 0.5) half))))
            }
            UnaryKind::Sqrt => {
                let half = self.half_of_abs(z);
                // A quarter of the sum cannot overflow.
                let root = real!(self, (if (< half 1.0) 1.0 2.0));
                let share = real!(self, (/ 1.0 (* root root)));
                let large = real!(self, (* root (Sqrt (+ (* (* (AbsF a) 0.5) share) (* half share)))));
                let small = real!(self, (if (== large 0.0) 0.0 (/ (AbsF b) (* large 2.0))));
                [real!(self, (if (< a 0.0) small large)), real!(self, (CopySign (if (< a 0.0) large small) b))]
            }
            UnaryKind::Rsqrt => {
                let (one, root) = ([real!(self, 1.0), real!(self, 0.0)], self.unary(UnaryKind::Sqrt, z));
                self.divide(one, root)
            }
            UnaryKind::Exp => {
                let length = real!(self, (Exp a));
                [real!(self, (* length (Cos b))), real!(self, (if (== b 0.0) b (* length (Sin b))))]
            }
            UnaryKind::ExpM1 => {
                let half = real!(self, (Sin (* b 0.5)));
                let imaginary = real!(self, (if (== b 0.0) b (* (Exp a) (Sin b))));
                [real!(self, (- (* (ExpM1 a) (Cos b)) (* 2.0 (* half half)))), imaginary]
            }
            UnaryKind::Log => {
                let (length, half, two) = (self.abs(z), self.half_of_abs(z), real!(self, 2.0));
                [real!(self, (if (< half two) (Log length) (+ (Log half) (Log two)))), self.angle(z)]
            }
            UnaryKind::Log1p => {
                let (shifted, length) = ([real!(self, (+ a 1.0)), b], self.abs(z));
                let [far, angle] = self.unary(UnaryKind::Log, shifted);
                [real!(self, (if (< length 0.5) (* 0.5 (Log1p (+ (* a (+ a 2.0)) (* b b)))) far)), angle]
            }
            UnaryKind::Sin => [real!(self, (* (Sin a) (Cosh b))), real!(self, (* (Cos a) (Sinh b)))],
            UnaryKind::Cos => [real!(self, (* (Cos a) (Cosh b))), real!(self, (- (* (Sin a) (Sinh b))))],
            // -i tanh(iz)
            UnaryKind::Tan => {
                let turned = [real!(self, (-b)), a];
                let [x, y] = self.unary(UnaryKind::Tanh, turned);
                [y, real!(self, (-x))]
            }
            UnaryKind::Tanh => {
                let (t, u) = (real!(self, (Tanh a)), real!(self, (Tan b)));
                let (product, cosh) = (real!(self, (* t u)), real!(self, (Cosh a)));
                let scale = real!(self, (+ 1.0 (* product product)));
                [real!(self, (/ (+ t (* product u)) scale)), real!(self, (/ (/ u (* cosh cosh)) scale))]
            }
        }
    }

    /// Smith's method, which scales by the divisor's larger part so that no square overflows.
    fn divide(&mut self, [a, b]: Complex<R>, [c, d]: Complex<R>) -> Complex<R> {
        let is_steep = real!(self, (< (AbsF c) (AbsF d)));
        let [large, small, x, y] =
            [(d, c), (c, d), (b, a), (a, b)].map(|(steep, flat)| real!(self, (if is_steep steep flat)));
        let ratio = real!(self, (if (== small 0.0) 0.0 (/ small large)));
        // The sum of two halves cannot overflow. Half of a tiny number is not exact, so others stay whole.
        let sums = real!(self, (+ (+ (AbsF x) (AbsF y)) (+ (AbsF large) (AbsF small))));
        let share = real!(self, (if (< (AbsF large) 1.0) 1.0 (if (== (- sums sums) 0.0) 1.0 0.5)));
        let [large, small, x, y] = [large, small, x, y].map(|part| real!(self, (* part share)));
        let (scale, across) = (real!(self, (+ large (* small ratio))), real!(self, (* x ratio)));
        [real!(self, (/ (+ x (* y ratio)) scale)), real!(self, (/ (if is_steep (- across y) (- y across)) scale))]
    }

    fn pow(&mut self, z: Complex<R>, w: Complex<R>) -> Complex<R> {
        let logarithm = self.unary(UnaryKind::Log, z);
        let exponent = self.binary(BinaryKind::Mul, logarithm, w);
        let ([x, y], base, size, c) = (self.unary(UnaryKind::Exp, exponent), self.abs(z), self.abs(w), w[0]);
        let vanishes = real!(self, (== (if (< 0.0 c) base 1.0) 0.0));
        [
            real!(self, (if (== size 0.0) 1.0 (if vanishes 0.0 x))),
            real!(self, (if (== size 0.0) 0.0 (if vanishes 0.0 y))),
        ]
    }

    /// Scaled by the larger part, so that no square overflows.
    fn abs(&mut self, z: Complex<R>) -> R::Real {
        let sizes = z.map(|part| real!(self, (AbsF part)));
        let [large, small] =
            [Arithmetic::MaximumF, Arithmetic::MinimumF].map(|kind| self.0.apply(ScalarOp::FloatBinary(kind), &sizes));
        let ratio = real!(self, (if (== small large) 1.0 (/ small large)));
        real!(self, (* large (Sqrt (+ (* ratio ratio) 1.0))))
    }

    /// It is finite if the parts are.
    fn half_of_abs(&mut self, z: Complex<R>) -> R::Real {
        let half = z.map(|part| real!(self, (* part 0.5)));
        self.abs(half)
    }

    fn angle(&mut self, [a, b]: Complex<R>) -> R::Real {
        real!(self, (Atan2 b a))
    }

    fn compare(&mut self, predicate: FloatPredicate, a: R::Real, b: R::Real) -> R::Real {
        self.0.apply(ScalarOp::CmpF(predicate), &[a, b])
    }
}
