//! The fold of every elementwise operation: evaluation of constants, and else an identity.

use loopwright_ir::definition::Folded;
use loopwright_ir::definition::types::is_signless;
use loopwright_ir::{Attribute, Module, Op, Traits, Type};
use smallvec::SmallVec;

use super::{Scalar, ScalarOp, elements, elements_attribute, identities, libm};
use crate::{arith, math, ub};

/// A fold makes no constant with more different elements, so that it takes bounded time and memory.
const MOST_ELEMENTS: usize = 256;

pub(crate) fn fold(module: &Module, op: Op, constants: &[Option<Attribute>]) -> Option<Vec<Folded>> {
    // A choice needs no arithmetic, so it folds at every type.
    let operation = module.cast::<arith::Select>(op).map(|_| ScalarOp::Select).or_else(|| ScalarOp::of(module, op))?;
    if has_poison_results(operation, module, op, constants) {
        return Some(vec![Folded::Constant(ub::poison()); module.results(op).len()]);
    }
    evaluate(operation, module, op, constants).or_else(|| identities::apply(operation, module, op, constants))
}

fn has_poison_results(operation: ScalarOp, module: &Module, op: Op, constants: &[Option<Attribute>]) -> bool {
    let spreading = if operation == ScalarOp::Select { &constants[..1] } else { constants };
    !module.has(op, Traits::MAY_TRAP) && spreading.iter().flatten().any(ub::is_poison)
}

/// Leaves alone what is undefined or becomes poison, so that a run with checks still finds it.
fn evaluate(operation: ScalarOp, module: &Module, op: Op, constants: &[Option<Attribute>]) -> Option<Vec<Folded>> {
    let operands: Vec<_> =
        constants.iter().map(|constant| stored_elements(constant.as_ref()?)).collect::<Option<_>>()?;
    let count = operands.iter().map(Vec::len).max()?;
    let results = module.results(op).iter().enumerate().map(|(number, &result)| {
        let lane = |lane: usize| {
            let inputs: SmallVec<[_; 3]> = operands.iter().map(|operand| operand[lane % operand.len()]).collect();
            let output = operation.evaluate(number, &inputs).ok()?;
            (!output.is_poison() && is_portable(operation, &inputs, output)).then_some(output)
        };
        let ty = Some(module.ty(result)).filter(|&ty| has_constants(ty))?;
        elements_attribute(&(0..count).map(lane).collect::<Option<Vec<_>>>()?, ty).map(Folded::Constant)
    });
    results.collect()
}

/// Whether every mathematical library gives this result. The one that a program runs with may not be the compiler's.
fn is_portable(operation: ScalarOp, inputs: &[Scalar], output: Scalar) -> bool {
    let calls_library = match operation {
        ScalarOp::MathUnary(kind) => libm::unary(kind).is_some(),
        ScalarOp::MathBinary(kind) => kind != math::FloatBinaryKind::CopySign,
        _ => operation == ScalarOp::SinCos,
    };
    let is_zero_or_one = |value: &Scalar| value.to_f64() == 0.0 || value.to_f64() == 1.0;
    !calls_library || inputs.iter().all(is_zero_or_one) && is_zero_or_one(&output)
}

/// Whether `arith.constant` can have the type `ty`.
pub(crate) fn has_constants(ty: Type) -> bool {
    match ty.element() {
        Some(_) => !ty.is_memref() && ty.shape().is_some_and(|shape| shape.iter().all(Option::is_some)),
        None => is_signless(ty) || ty.is_index() || ty.is_float(),
    }
}

/// The elements of a constant, or one for a splat, if there are some and not too many.
fn stored_elements(constant: &Attribute) -> Option<Vec<Scalar>> {
    let stored: Vec<_> = elements(constant)?.take(MOST_ELEMENTS + 1).collect();
    (1..=MOST_ELEMENTS).contains(&stored.len()).then_some(stored)
}

/// The number of elements of a scalar, or of a fixed vector that is small enough to fold.
pub(crate) fn small_count(ty: Type) -> Option<usize> {
    let Some(vector) = ty.as_vector() else { return ty.width().map(|_| 1) };
    usize::try_from(vector.fixed_lanes()?).ok().filter(|&count| count <= MOST_ELEMENTS)
}

/// Every element of a constant that has a [`small_count`].
pub(crate) fn lanes(constant: &Attribute) -> Option<Vec<Scalar>> {
    let count = small_count(constant.ty()?)?;
    Some(stored_elements(constant)?.into_iter().cycle().take(count).collect())
}
