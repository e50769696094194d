//! Restricts the frees that the program has to the buffers that we do not free, and removes what only served the rest.

use loopwright_analysis::{is_pure, may_repeat_regions};
use loopwright_dialects::arith::{self, IntBinaryKind};
use loopwright_dialects::{bufferization, memref};
use loopwright_ir::{Builder, Module, Op, OpView, Use, Value};
use rustc_hash::FxHashSet;

use super::free::{either, only_if};
use super::values::Values;
use crate::frees::decide::{Edits, Flag};

pub fn restrict(module: &mut Module, values: &mut Values, edits: &Edits<Flag>) {
    let mut value_at =
        |module: &mut Module, flag, op| values.get(module, flag, module.parent_block(op).expect("it is in a block"));
    let mut erased = Vec::new();
    for &(Use { op, index }, is_foreign) in edits.written.iter().filter(|&&(_, flag)| flag != Flag::TRUE).rev() {
        let condition = (is_foreign != Flag::FALSE).then(|| value_at(module, is_foreign, op));
        match (module.cast::<bufferization::Dealloc>(op), condition) {
            (Some(dealloc), _) => erased.extend(restrict_entry(module, dealloc, index as usize, condition)),
            (None, Some(condition)) => {
                only_if(&mut Builder::before(module, op), condition, |builder| _ = builder.insert(op))
            }
            (None, None) => erased.push(op),
        }
    }
    for &(realloc, may_free) in edits.reallocations.iter().filter(|&&(_, flag)| flag != Flag::TRUE) {
        let condition = (may_free != Flag::FALSE).then(|| value_at(module, may_free, realloc.op()));
        let (old, mut builder) = (realloc.result(module), Builder::before(module, realloc.op()));
        let as_written = |builder: &mut Builder| builder.create_value(builder.state_of(realloc.op()));
        let new = match condition {
            Some(condition) => {
                either(&mut builder, condition, old, as_written, |builder| resized_copy(builder, realloc))
            }
            None => resized_copy(&mut builder, realloc),
        };
        module.replace_op(realloc.op(), &[new]);
    }
    erase_with_their_conditions(module, erased);
}

/// Adds `condition` to one entry of `dealloc`, or without one drops the entry. Returns the operation instead of dropping
/// the last entry that frees.
fn restrict_entry(
    module: &mut Module,
    dealloc: bufferization::Dealloc,
    entry: usize,
    condition: Option<Value>,
) -> Option<Op> {
    let (mut memrefs, mut conditions): (Vec<_>, Vec<_>) = dealloc.entries(module).unzip();
    if let Some(condition) = condition {
        let mut builder = Builder::before(module, dealloc.op());
        conditions[entry] = arith::IntBinary::build(&mut builder, IntBinaryKind::AndI, conditions[entry], condition);
    } else {
        memrefs.remove(entry);
        conditions.remove(entry);
        if memrefs.iter().all(|memref| dealloc.retained(module).contains(memref)) {
            return Some(dealloc.op());
        }
    }
    dealloc.set_entries(module, &memrefs, &conditions);
    None
}

/// Does what `realloc` does, but leaves its source allocated.
fn resized_copy(builder: &mut Builder, realloc: memref::Realloc) -> Value {
    let (source, zero) = (realloc.source(builder), arith::Constant::index(builder, 0));
    let (old, new) = (memref::Dim::build(builder, source, zero), realloc.size(builder).materialize(builder));
    let kept = arith::IntBinary::build(builder, IntBinaryKind::MinSI, old, new);
    crate::stages::relocate(builder, realloc, kept.into(), false)
}

/// Erases `ops`, then the branches and computations that are left without a purpose, and so on.
fn erase_with_their_conditions(module: &mut Module, mut ops: Vec<Op>) {
    while !ops.is_empty() {
        let (mut served, mut seen) = (Vec::new(), FxHashSet::default());
        for op in ops {
            if !module.is_erased(op) {
                let inputs = module.captures(&[op]).into_iter().filter_map(|value| module.defining_op(value));
                served.extend(inputs.chain(module.parent_op(op)).filter(|&other| seen.insert(other)));
                module.erase_op(op);
            }
        }
        let is_idle = |&op: &Op| {
            !module.is_erased(op)
                && module.results(op).iter().all(|&result| module.uses(result).is_empty())
                && (is_pure(module, op)
                    || module.cast::<bufferization::Dealloc>(op).is_some_and(|it| it.frees_nothing(module)))
                && module.descendants(op).into_iter().all(|each| !may_repeat_regions(module, each))
                && module.next_op(op).is_some()
        };
        ops = served.into_iter().filter(is_idle).collect();
    }
}
