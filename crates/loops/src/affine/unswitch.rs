//! `--affine-loop-unswitch`: moves an `affine.if` out of the loops that do not change its condition.
//!
//! ```text
//! for i { A; if c { B } else { C } }    =>    if c { for i { A; B } } else { for i { A; C } }
//! ```

use loopwright_dialects::affine::{self, AppliedSet, If};
use loopwright_ir::{Builder, Constraint, IntegerSet, Mapping, Module, Op, OpView};
use loopwright_transforms::{canonical_map, take_branch};

use super::Run;
use crate::Obstacle;
use crate::rewrite::divides_by_symbol;

/// Each doubles the loop, so this bounds the copies of one nest.
const MAX_CONDITIONS: u32 = 6;

pub fn unswitch(run: &mut Run) {
    let mut pending: Vec<_> = run.module.children(run.root).map(|op| (op, 0)).collect();
    pending.reverse();
    while let Some((op, conditions)) = pending.pop() {
        let start = pending.len();
        match first_invariant(run.module, op) {
            Some(branch) if let Some(copy) = hoist(run, op, branch, conditions) => {
                pending.extend([op, copy].map(|each| (each, conditions + 1)));
            }
            _ => {
                pending.extend(run.module.children(op).map(|inner| (inner, conditions)));
                if run.module.cast::<If>(op).is_some()
                    && loop_around(run.module, op).is_some_and(|outer| !is_invariant(run.module, If::wrap(op), outer))
                {
                    run.decline(
                        op,
                        "unswitched",
                        Obstacle::new("its condition may change or be undefined in the loop around it"),
                    );
                }
            }
        }
        pending[start..].reverse();
    }
}

fn is_affine_loop(module: &Module, op: Op) -> bool {
    module.cast::<affine::For>(op).is_some() || module.cast::<affine::Parallel>(op).is_some()
}

fn loop_around(module: &Module, op: Op) -> Option<Op> {
    module.ancestors(op).find(|&outer| is_affine_loop(module, outer))
}

fn first_invariant(module: &Module, outer: Op) -> Option<If> {
    let inside = if is_affine_loop(module, outer) { module.descendants(outer) } else { Vec::new() };
    inside.into_iter().filter_map(|op| module.cast(op)).find(|&branch| is_invariant(module, branch, outer))
}

fn is_invariant(module: &Module, branch: If, outer: Op) -> bool {
    let condition = composed(module, branch);
    let is_isolated = |op| module.def(op).is_none() || module.has(op, loopwright_ir::Traits::ISOLATED);
    condition.operands.iter().all(|&operand| !module.is_defined_inside(operand, outer))
        && !condition.set.constraints().iter().any(|each| divides_by_symbol(&each.expression))
        && !module.ancestors(branch.op()).take_while(|&op| op != outer).any(is_isolated)
}

fn composed(module: &Module, branch: If) -> AppliedSet {
    let old = branch.condition(module);
    let new = canonical_map(module, &old.expressions());
    let constraint = |(expression, old): (&_, &Constraint)| Constraint { expression: Clone::clone(expression), ..*old };
    let constraints = new.results().iter().zip(old.set.constraints()).map(constraint).collect();
    AppliedSet::new(IntegerSet::new(new.map.dims(), new.map.symbols(), constraints), &new.operands)
}

/// Returns the copy of `outer` that runs when the condition fails.
fn hoist(run: &mut Run, outer: Op, branch: If, conditions: u32) -> Option<Op> {
    let room = match conditions < MAX_CONDITIONS {
        true => run.grow(outer, 1),
        false => Err(Obstacle::new(format!("{MAX_CONDITIONS} conditions have already left its nest"))),
    };
    run.report(branch.op(), "unswitched", room)?;
    let builder = &mut Builder::before(run.module, outer);
    builder.location = builder.location(branch.op()).clone();
    let (condition, results) = (composed(builder, branch), builder.results(outer).to_vec());
    let hoisted = If::build(builder, &condition, &builder.types(&results), true);
    for (&old, new) in results.iter().zip(hoisted.results(builder).to_vec()) {
        builder.replace_uses(old, new);
    }
    let copy = builder.clone_op(outer, &mut Mapping::default());
    let sides = [hoisted.then_block(builder), hoisted.else_block(builder).expect("it was built with one")];
    for ((each, side), holds) in [outer, copy].into_iter().zip(sides).zip([true, false]) {
        let inside = &mut builder.inside(side);
        inside.insert(each);
        let results = inside.results(each).to_vec();
        affine::Yield::build(inside, &results);
        // Other branches on the same condition are decided too.
        for op in inside.descendants(each).into_iter().rev() {
            if inside
                .cast(op)
                .is_some_and(|other| composed(inside, other) == condition && is_invariant(inside, other, each))
            {
                take_branch(inside, op, holds);
            }
        }
    }
    Some(copy)
}
