//! Where pointers come from, and how far apart they are.

use loopwright_dialects::arith::IntBinaryKind::{AddI, MulI, SubI};
use loopwright_dialects::arith::{CmpI, Constant, IntBinary, IntPredicate};
use loopwright_dialects::func;
use loopwright_dialects::llvm::{self, GepIndex, GepStep};
use loopwright_ir::{Builder, Module, OpView, Type, Value};

use super::increment::Increment;

/// The pointer from which `pointer` is an offset.
pub fn root(module: &Module, mut pointer: Value) -> Value {
    while let Some(gep) = module.defined_by::<llvm::GetElementPtr>(pointer) {
        pointer = gep.base(module);
    }
    pointer
}

/// What a `getelementptr` adds to its base.
pub fn offset_of(module: &Module, gep: llvm::GetElementPtr) -> Option<Increment> {
    gep.steps(module)?.into_iter().try_fold(Increment::default(), |mut sum, step| {
        match step {
            GepStep::Field(offset) => sum.add_constant(offset),
            GepStep::Element(GepIndex::Constant(count), bytes) => sum.add_constant(bytes.wrapping_mul(count.into())),
            GepStep::Element(GepIndex::Value(count), bytes) => sum.add(module, count, bytes),
        }
        Some(sum)
    })
}

/// The root of a pointer and its distance from there in bytes, if that is a constant.
pub fn constant_offset(module: &Module, mut pointer: Value) -> Option<(Value, i64)> {
    let mut offset = 0_i64;
    while let Some(gep) = module.defined_by::<llvm::GetElementPtr>(pointer) {
        (pointer, offset) = (gep.base(module), offset.wrapping_add(offset_of(module, gep)?.as_constant()?));
    }
    Some((pointer, offset))
}

/// Writes differences and comparisons of addresses in terms of offsets, which the model can follow where it could not
/// follow the addresses. C compares only pointers into one object, whose difference does not wrap.
pub fn simplify_differences(module: &mut Module, function: func::Func) {
    for op in module.descendants(function.op()) {
        let pointer = |&value: &Value| module.defined_by::<llvm::PtrToInt>(value).map(|cast| cast.pointer(module));
        let pointers: Option<Vec<_>> = module.operands(op).iter().map(pointer).collect();
        let Some(&[a, b]) = pointers.as_deref().filter(|_| module.types(module.operands(op)) == [Type::i64(); 2])
        else {
            continue;
        };
        let predicate = module.cast::<CmpI>(op).map(|compare| compare.predicate(module));
        if predicate.is_none() && module.cast::<IntBinary>(op).is_none_or(|binary| binary.kind(module) != SubI) {
            continue;
        }
        let builder = &mut Builder::before(module, op);
        let Some(difference) = difference(builder, a, b) else { continue };
        let result = predicate.map_or(difference, |predicate| {
            use IntPredicate::{Sge, Sgt, Sle, Slt, Uge, Ugt, Ule, Ult};
            let signed = [(Ult, Slt), (Ule, Sle), (Ugt, Sgt), (Uge, Sge)].into_iter().find(|pair| pair.0 == predicate);
            let zero = Constant::integer(builder, 0, Type::i64());
            CmpI::build(builder, signed.map_or(predicate, |pair| pair.1), difference, zero)
        });
        module.replace_op(op, &[result]);
    }
}

/// `None` if both are roots, so that there is nothing simpler.
fn difference(builder: &mut Builder, a: Value, b: Value) -> Option<Value> {
    let roots = [a, b].map(|pointer| root(builder, pointer));
    if roots == [a, b] {
        return None;
    }
    let [from, to] = roots.map(|root| llvm::PtrToInt::build(builder, root));
    let zero = Constant::integer(builder, 0, Type::i64());
    let mut sum = if roots[0] == roots[1] { zero } else { IntBinary::build(builder, SubI, from, to) };
    for (mut pointer, sign) in [(a, 1), (b, -1)] {
        while let Some(gep) = builder.defined_by::<llvm::GetElementPtr>(pointer) {
            let offset = offset_of(builder, gep)?.build(builder);
            let sign = Constant::integer(builder, sign, Type::i64());
            let signed = IntBinary::build(builder, MulI, offset, sign);
            (pointer, sum) = (gep.base(builder), IntBinary::build(builder, AddI, sum, signed));
        }
    }
    Some(sum)
}
