//! Patterns that simplify branches and join blocks.

use loopwright_dialects::arith::{Constant, Select};
use loopwright_dialects::cf::{Assert, Br, CondBr, Switch};
use loopwright_ir::{Attribute, Block, Builder, Mapping, Module, Op, OpView, Pattern, Rewritten, Use, Value, require};
use rustc_hash::FxHashSet;

use super::edges::{Edge, edges, set_edges};
use super::flow_order::FlowOrder;

pub(super) fn patterns() -> Vec<Pattern> {
    vec![
        Pattern::new(erase_true_assertion),
        Pattern::new(skip_forwarding_blocks::<Br>),
        Pattern::new(decide_condition),
        Pattern::new(skip_forwarding_blocks::<CondBr>),
        Pattern::new(select_arguments),
        Pattern::new(propagate_condition),
        Pattern::new(decide_switch),
        Pattern::new(drop_needless_cases),
        Pattern::new(skip_forwarding_blocks::<Switch>),
    ]
}

fn erase_true_assertion(builder: &mut Builder, assert: Assert) -> Rewritten {
    require(builder.constant_integer(assert.condition(builder))? != 0)?;
    builder.erase_op(assert.op());
    Some(())
}

/// Moves a block that has one edge, from a `cf.br`, to the place of that branch.
///
/// Only a loop that has become unreachable has no other way in than the edge that goes back. Joining there would make
/// its values their own operands.
pub(super) fn join_blocks(module: &mut Module, op: Op, order: &FlowOrder) -> Rewritten {
    let branch: Br = module.cast(op)?;
    let (block, target) = (module.parent_block(op)?, branch.target(module));
    let follows_branch = |block| only_edge_to(module, block).and_then(|op| module.cast::<Br>(op)).is_some();
    // A chain is joined from its head, so that no operation moves twice.
    require(follows_branch(target) && !order.goes_back(block, target) && !follows_branch(block))?;
    for (argument, value) in module.arguments(target).to_vec().into_iter().zip(branch.arguments(module).to_vec()) {
        module.replace_uses(argument, value);
    }
    while let Some(op) = module.first_op(target) {
        module.insert_op(op, block, None);
    }
    module.erase_op(branch.op());
    module.erase_block(target);
    Some(())
}

/// The branch with the one edge that enters `block`, if that comes from another block.
fn only_edge_to(module: &Module, block: Block) -> Option<Op> {
    let &[branch] = module.incoming(block) else { return None };
    (module.parent_block(branch) != Some(block)).then_some(branch)
}

/// Leads each edge past the blocks that hold nothing but a `cf.br`.
fn skip_forwarding_blocks<V: OpView>(builder: &mut Builder, branch: V) -> Rewritten {
    let op = branch.op();
    let mut changed = false;
    for target in builder.successors(op).to_vec() {
        // Shortening the whole chain, from its end, saves the other edges into it the same walk.
        for link in forwarding_chain(builder, target).into_iter().rev() {
            changed |= skip_one_block(builder, link.op()).is_some();
        }
    }
    skip_one_block(builder, op).or(require(changed))
}

fn forwarding_chain(module: &Module, mut block: Block) -> Vec<Br> {
    let (mut chain, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some(link) = forwarding_branch(module, block).filter(|_| seen.insert(block)) {
        chain.push(link);
        block = link.target(module);
    }
    chain
}

/// The branch that is all that `block` holds and the only user of its arguments, unless it is an endless loop.
fn forwarding_branch(module: &Module, block: Block) -> Option<Br> {
    let branch = module.cast::<Br>(module.first_op(block)?)?;
    let mut uses = module.arguments(block).iter().flat_map(|&argument| module.uses(argument));
    (branch.target(module) != block && uses.all(|each| each.op == branch.op())).then_some(branch)
}

fn skip_one_block(module: &mut Module, op: Op) -> Rewritten {
    require(module.successors(op).iter().any(|&target| forwarding_branch(module, target).is_some()))?;
    let mut edges = edges(module, op);
    for edge in &mut edges {
        let Some(next) = forwarding_branch(module, edge.target) else { continue };
        let mut passed = Mapping::default();
        passed.insert_all(module.arguments(edge.target), &edge.arguments);
        *edge = Edge { target: next.target(module), arguments: passed.values(next.arguments(module)) };
    }
    set_edges(module, op, &edges);
    Some(())
}

fn replace_with_branch(builder: &mut Builder, op: Op, edge: &Edge) -> Rewritten {
    Br::build(builder, edge.target, &edge.arguments);
    builder.erase_op(op);
    Some(())
}

/// Takes one edge if the condition is a constant, or was tested on the only way here.
fn decide_condition(builder: &mut Builder, branch: CondBr) -> Rewritten {
    let condition = branch.condition(builder);
    let holds = builder.constant_integer(condition).map(|value| value != 0).or_else(|| {
        let earlier = builder.cast::<CondBr>(only_edge_to(builder, builder.point.block)?)?;
        (earlier.condition(builder) == condition).then(|| earlier.true_target(builder) == builder.point.block)
    })?;
    let edges = edges(builder, branch.op());
    replace_with_branch(builder, branch.op(), &edges[usize::from(!holds)])
}

/// `cond_br %c, ^a(%x), ^a(%y)` becomes `br ^a(select %c, %x, %y)`. A select is made only if that lets blocks join.
fn select_arguments(builder: &mut Builder, branch: CondBr) -> Rewritten {
    let (target, condition) = (branch.true_target(builder), branch.condition(builder));
    require(target == branch.false_target(builder))?;
    let (if_true, if_false) = (branch.true_arguments(builder).to_vec(), branch.false_arguments(builder).to_vec());
    require(if_true == if_false || builder.incoming(target).len() == 2)?;
    let select = |(a, b): (Value, Value)| if a == b { a } else { Select::build(builder, condition, a, b) };
    let arguments = if_true.into_iter().zip(if_false).map(select).collect();
    replace_with_branch(builder, branch.op(), &Edge { target, arguments })
}

/// In a block that only one of the edges enters, the condition is a constant.
fn propagate_condition(builder: &mut Builder, branch: CondBr) -> Rewritten {
    let condition = branch.condition(builder);
    require(builder.uses(condition).len() > 1)?;
    let mut changed = false;
    for (target, holds) in [(branch.true_target(builder), true), (branch.false_target(builder), false)] {
        if only_edge_to(builder, target).is_none() {
            continue;
        }
        let operands = builder.ops(target).flat_map(|op| (0..).zip(builder.operands(op)).map(move |each| (op, each)));
        let uses = operands.filter(|&(_, (_, &value))| value == condition).map(|(op, (index, _))| Use { op, index });
        let uses: Vec<Use> = uses.collect();
        if !uses.is_empty() {
            let constant = Constant::bool(builder, holds);
            uses.into_iter().for_each(|each| builder.set_operand(each, constant));
            changed = true;
        }
    }
    require(changed)
}

/// Takes one edge if there is no other, or if the flag is a constant or was matched on the only way here.
fn decide_switch(builder: &mut Builder, switch: Switch) -> Rewritten {
    let case = if switch.case_targets(builder).is_empty() {
        None
    } else {
        let flag = switch.flag(builder);
        let value = builder.constant(flag).filter(|value| value.ty() == Some(builder.ty(flag))).or_else(|| {
            let earlier = earlier_switch(builder, switch)?;
            let case = earlier.case_targets(builder).iter().position(|&target| target == builder.point.block)?;
            Some(earlier.case_value(builder, case))
        })?;
        switch.cases(builder).iter().position(|case| case.value == value)
    };
    let edges = edges(builder, switch.op());
    replace_with_branch(builder, switch.op(), &edges[case.map_or(0, |case| case + 1)])
}

/// The switch on the same flag that is the only way to `switch`.
fn earlier_switch(module: &Module, switch: Switch) -> Option<Switch> {
    let earlier = module.cast::<Switch>(only_edge_to(module, module.parent_block(switch.op())?)?)?;
    (earlier.flag(module) == switch.flag(module)).then_some(earlier)
}

/// Drops the cases that do what the default does, and those that an earlier case has taken.
fn drop_needless_cases(builder: &mut Builder, switch: Switch) -> Rewritten {
    let (default, arguments) = (switch.default_target(builder), switch.default_arguments(builder).to_vec());
    let earlier = earlier_switch(builder, switch).filter(|it| it.default_target(builder) == builder.point.block);
    let mut taken: FxHashSet<Attribute> = earlier.iter().flat_map(|it| it.cases(builder)).map(|c| c.value).collect();
    let mut cases = switch.cases(builder);
    cases.retain(|case| taken.insert(case.value.clone()) && (case.target != default || case.arguments != arguments));
    require(cases.len() < switch.case_targets(builder).len())?;
    let flag = switch.flag(builder);
    Switch::build(builder, flag, default, &arguments, &cases);
    builder.erase_op(switch.op());
    Some(())
}
