//! States that a narrow subscript does not wrap, in conditions that are affine although the subscript is not.
//!
//! ```text
//! i * n + j < 2^32    <=    0 <= i <= 2^31 / n  and  0 <= j <= 2^31
//! ```

use loopwright_dialects::arith::IntBinaryKind::{AndI, MinUI, ShRUI, SubI};
use loopwright_dialects::arith::{CmpI, Constant, IntBinary, IntPredicate};
use loopwright_dialects::{lw, math};
use loopwright_ir::{Builder, Value};

use super::address::Fit;
use super::shape::Shape;
use super::terms::{Term, build_sum};
use crate::arithmetic::reduce;

pub fn assume_fit(builder: &mut Builder, fit: &Fit) {
    let shape = Shape::guess(&[&fit.terms], 1, false);
    let (rank, mut tests) = (shape.0.len() as i64, Vec::new());
    for (dimension, subscript) in shape.0.iter().zip(shape.subscripts(&fit.terms)) {
        let (subscript, least) =
            (build_sum(builder, &subscript), Constant::index(builder, if rank == 1 { fit.least } else { 0 }));
        let most = if dimension.factors.is_empty() {
            Constant::index(builder, fit.most / rank)
        } else {
            let stride =
                build_sum(builder, &[Term { factors: dimension.factors.clone(), ..Term::constant(dimension.size) }]);
            rough_quotient(builder, fit.most / rank, stride)
        };
        tests.push(CmpI::build(builder, IntPredicate::Sge, subscript, least));
        tests.push(CmpI::build(builder, IntPredicate::Sle, subscript, most));
    }
    let condition = reduce(builder, AndI, tests).expect("a shape has a dimension");
    lw::Assume::build(builder, condition);
}

/// At most `dividend / divisor`, and about half of that or more. It cannot trap, and is zero for a negative divisor.
pub fn rough_quotient(builder: &mut Builder, dividend: i64, divisor: Value) -> Value {
    let [dividend, width, most] = [dividend, 64, 63].map(|constant| Constant::index(builder, constant));
    let zeros = math::IntUnary::build(builder, math::IntUnaryKind::Ctlz, divisor);
    let bits = IntBinary::build(builder, SubI, width, zeros);
    let bits = IntBinary::build(builder, MinUI, bits, most);
    IntBinary::build(builder, ShRUI, dividend, bits)
}
