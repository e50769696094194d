//! Writes out inner loops of a few iterations, such as those over a filter's taps or a pixel's channels.
//!
//! As loops they would be all overhead wherever a schedule put them, and would keep a longer loop from being innermost.

use loopwright_analysis::may_write;
use loopwright_dialects::arith::Constant;
use loopwright_dialects::scf;
use loopwright_ir::{Builder, Mapping, Module, Op, OpView};

use super::is_variable;
use crate::region::is_loop;
use crate::rewrite::ElementAccess;

/// The most iterations of any loop, and of one that only accumulates and so could not be a vector loop itself.
const MAX_TRIPS: i64 = 3;
const MAX_ACCUMULATING_TRIPS: i64 = 7;
const MAX_UNROLLED_OPS: usize = 600;

/// Returns the name of each loop inside `nest` that it wrote out.
pub(super) fn unroll_short_loops(module: &mut Module, nest: Op) -> Vec<String> {
    let mut names = Vec::new();
    for op in module.descendants(nest).into_iter().skip(1).rev() {
        let Some(for_op) = module.cast::<scf::For>(op) else { continue };
        if let Some(values) = short_range(module, for_op) {
            names.push(crate::model::loop_name(module, for_op));
            unroll(module, for_op, &values);
        }
    }
    names.reverse();
    names
}

/// The values of the induction variable, if the loop is short and its body is straight code.
fn short_range(module: &Module, for_op: scf::For) -> Option<Vec<i64>> {
    let [lower, upper, step] = [for_op.lower_bound(module), for_op.upper_bound(module), for_op.step(module)]
        .map(|value| module.constant_integer(value));
    let step = usize::try_from(step?).ok().filter(|&step| step > 0 && !for_op.is_unsigned(module))?;
    let values: Vec<_> = (lower?..upper?).step_by(step).take(MAX_ACCUMULATING_TRIPS as usize + 1).collect();

    let inside = &module.descendants(for_op.op())[1..];
    let is_straight = |&op: &Op| {
        !is_loop(module, op) && !is_variable(module, op) && (module.regions(op).is_empty() || !may_write(module, op))
    };
    let stores = inside.iter().filter_map(|&op| ElementAccess::of(module, op)).filter(|access| access.stored.is_some());
    let accumulates = stores.flat_map(|store| store.indices).all(|index| !module.is_defined_inside(index, for_op.op()));
    let most = if accumulates { MAX_ACCUMULATING_TRIPS } else { MAX_TRIPS };
    (values.len() as i64 <= most && values.len() * inside.len() <= MAX_UNROLLED_OPS && inside.iter().all(is_straight))
        .then_some(values)
}

fn unroll(module: &mut Module, for_op: scf::For, values: &[i64]) {
    let builder = &mut Builder::before(module, for_op.op());
    let (variable, body) = (for_op.induction_variable(builder), for_op.body(builder));
    let mut carried = for_op.inits(builder).to_vec();
    for &value in values {
        let mut mapping = Mapping::default();
        mapping.insert(variable, Constant::integer(builder, value, builder.ty(variable)));
        mapping.insert_all(for_op.iter_args(builder), &carried);
        for op in builder.ops_before_terminator(body).collect::<Vec<_>>() {
            builder.copy(op, &mut mapping);
        }
        carried = mapping.values(for_op.yielded(builder));
    }
    module.replace_op(for_op.op(), &carried);
}
