//! Unroll-and-jam: runs several iterations of an outer loop together inside the innermost one.
//!
//! ```text
//! for i: for j: S(i, j)    =>    for i step 2: for j: { S(i, j); S(i + 1, j) }
//!                                for the last i: for j: S(i, j)
//! ```

use loopwright_analysis::is_pure;
use loopwright_dialects::arith::{IntBinary, IntBinaryKind};
use loopwright_dialects::scf;
use loopwright_ir::{Builder, Mapping, Module, OpView, Value};

use super::steps::{Steps, constant_step, plus, split_off_groups};

/// Returns the jammed loop, which stands in front of `outer` and takes over all its whole groups of iterations. Inner
/// loops keep their attributes. Nothing changes unless the nest is perfect and its inner bounds suit all the copies.
pub fn unroll_and_jam(module: &mut Module, outer: scf::For, factor: u32) -> Option<scf::For> {
    let mut inner = Vec::new();
    while let Some(next) = only_inner_loop(module, inner.last().copied().unwrap_or(outer)) {
        inner.push(next);
    }
    let innermost = *inner.last()?;
    let mut steps = Steps::new(module, outer);
    let is_rectangular = inner.iter().all(|each| {
        [each.lower_bound(module), each.upper_bound(module)].iter().all(|&bound| steps.of(module, bound) == Some(0))
    });
    let has_no_loop = module.descendants(innermost.op())[1..].iter().all(|&op| module.cast::<scf::For>(op).is_none());
    if !has_no_loop || !is_rectangular && (inner.len() > 1 || constant_step(module, innermost) > 1) {
        return None;
    }

    let jammed = split_off_groups(module, outer, factor.into());
    let builder = &mut Builder::at_end(module, jammed.body(module), module.location(outer.op()).clone());
    let mut copies = vec![Mapping::default(); factor as usize];
    for (mapping, copy) in copies.iter_mut().zip(0..) {
        let value = plus(builder, jammed.induction_variable(builder), copy * constant_step(builder, outer));
        mapping.insert(outer.induction_variable(builder), value);
    }
    jam_body(builder, outer, &inner, &mut copies, is_rectangular);
    Some(jammed)
}

/// The loop that ends the body of `outer`, if all before it is pure.
fn only_inner_loop(module: &Module, outer: scf::For) -> Option<scf::For> {
    let last = module.previous_op(module.terminator(outer.body(module)))?;
    let mut others = module.ops_before_terminator(outer.body(module)).filter(|&op| op != last);
    module.cast(last).filter(|_| others.all(|op| is_pure(module, op)))
}

/// Fills a block with all the copies of the body of `source`, whose nested loops are `inner`.
fn jam_body(builder: &mut Builder, source: scf::For, inner: &[scf::For], copies: &mut [Mapping], is_rectangular: bool) {
    let next = inner.first().copied();
    let ops: Vec<_> =
        builder.ops_before_terminator(source.body(builder)).filter(|&op| Some(op) != next.map(OpView::op)).collect();
    for mapping in copies.iter_mut() {
        for &op in &ops {
            builder.copy(op, mapping);
        }
    }
    if let Some(next) = next {
        let bounds = |bound: Value| copies.iter().map(|mapping| mapping.value(bound)).collect::<Vec<_>>();
        let (starts, ends) = (bounds(next.lower_bound(builder)), bounds(next.upper_bound(builder)));
        let (mut start, mut end) = (starts[0], ends[0]);
        // The copies share the iterations that they all have. Each runs the few before and after by itself.
        if !is_rectangular {
            start = extreme(builder, IntBinaryKind::MaxSI, &starts);
            end = extreme(builder, IntBinaryKind::MinSI, &ends);
            end = extreme(builder, IntBinaryKind::MaxSI, &[start, end]);
            for ((mapping, &own_start), &own_end) in
                copies.iter().zip(&starts).zip(&ends).filter(|_| starts[0] != starts[1])
            {
                let stop = extreme(builder, IntBinaryKind::MinSI, &[start, own_end]);
                copy_alone(builder, next, mapping, own_start, stop);
            }
        }
        let shared = scf::For::build(builder, start, end, copies[0].value(next.step(builder)), &[]);
        *builder.attributes_mut(shared.op()) = builder.attributes(next.op()).clone();
        for mapping in copies.iter_mut() {
            mapping.insert(next.induction_variable(builder), shared.induction_variable(builder));
        }
        jam_body(&mut builder.inside(shared.body(builder)), next, &inner[1..], copies, is_rectangular);
        for (mapping, &own_end) in copies.iter().zip(&ends).filter(|_| !is_rectangular && ends[0] != ends[1]) {
            copy_alone(builder, next, mapping, end, own_end);
        }
    }
    scf::Yield::build(builder, &[]);
}

fn extreme(builder: &mut Builder, kind: IntBinaryKind, values: &[Value]) -> Value {
    values[1..]
        .iter()
        .fold(values[0], |best, &next| if next == best { best } else { IntBinary::build(builder, kind, best, next) })
}

/// Builds a plain copy of `source` with other bounds.
fn copy_alone(builder: &mut Builder, source: scf::For, mapping: &Mapping, start: Value, end: Value) {
    let copy = builder.copy(source.op(), &mut mapping.clone());
    scf::For::wrap(copy).set_bounds(builder, start, end);
    *builder.attributes_mut(copy) = Default::default();
}
