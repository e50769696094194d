//! Writes out every iteration of a loop.

use loopwright_ir::{Builder, Mapping, Module, OpView};

use super::Loop;
use super::jam::copy_all;

/// `trips` is the loop's constant number of iterations.
pub fn unroll_fully(module: &mut Module, for_op: Loop, trips: u64) {
    let builder = &mut Builder::before(module, for_op.op());
    let body: Vec<_> = builder.ops_before_terminator(for_op.body(builder)).collect();
    let mut carried = for_op.inits(builder).to_vec();
    for count in 0..trips {
        let mut mapping = Mapping::default();
        mapping.insert(for_op.induction_variable(builder), for_op.counter_after(builder, count));
        mapping.insert_all(for_op.iter_args(builder), &carried);
        copy_all(builder, &body, &mut mapping);
        carried = mapping.values(for_op.yielded(builder));
    }
    module.replace_op(for_op.op(), &carried);
}
