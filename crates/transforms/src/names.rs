//! Keeps the names that the source gave its tensors, by which remarks speak of their buffers.

use loopwright_ir::{Module, Op, Value};

/// Like [`Module::replace_op`]. A buffer that holds several tensors in turn thus has the name of the last.
pub(crate) fn replace_keeping_names(module: &mut Module, op: Op, values: &[Value]) {
    for (old, &new) in module.results(op).to_vec().into_iter().zip(values) {
        pass_name(module, old, new);
    }
    module.replace_op(op, values);
}

/// The argument of a block keeps its own.
pub(crate) fn pass_name(module: &mut Module, from: Value, to: Value) {
    if module.defining_op(to).is_some() {
        module.copy_value_name(from, to);
    }
}
