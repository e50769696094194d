//! Checks and control flow that the loops and branches of `scf` and `affine` have in common.

pub(crate) mod syntax;

use loopwright_ir::definition::{Flow, FlowPoint};
use loopwright_ir::{Block, Builder, Module, Op, OpDef, Region, Traits, Type, Value};

/// The block of a region that is known to have one.
pub(crate) fn only_block(module: &Module, region: Region) -> Block {
    module.entry_block(region).expect("the region has a block")
}

/// The operands of the terminator of `block`.
pub(crate) fn yielded(module: &Module, block: Block) -> &[Value] {
    module.operands(module.terminator(block))
}

/// A loop's region: one block whose arguments are the induction variables and then the carried values.
pub(crate) fn loop_region(builder: &mut Builder, induction_types: &[Type], carried: &[Value]) -> Region {
    let types = [induction_types, &builder.types(carried)].concat();
    builder.create_body(&types).0
}

/// The regions of a two-way branch. The second has no block unless `with_else`.
pub(crate) fn branch_regions(builder: &mut Builder, with_else: bool) -> [Region; 2] {
    [builder.create_body(&[]).0, if with_else { builder.create_body(&[]).0 } else { builder.create_region() }]
}

/// Checks that `region` is one block that takes `arguments` and ends in a `terminator`, which is returned.
pub(crate) fn check_block(
    module: &Module,
    region: Region,
    what: &str,
    arguments: &[Type],
    terminator: &'static OpDef,
) -> Result<Op, String> {
    let block = module.entry_block(region).filter(|&block| module.next_block(block).is_none());
    let block = block.ok_or_else(|| format!("needs exactly one block in its {what}"))?;
    check_types(module, module.arguments(block), arguments, &format!("the arguments of its {what}"))?;
    let last = module.last_op(block).filter(|&last| module.name(last) == terminator.into());
    last.ok_or_else(|| format!("needs its {what} to end in `{}`", terminator.name))
}

/// Checks a block as [`check_block`] does, and that its terminator yields a value for each result of `op`.
pub(crate) fn check_yielding_block(
    module: &Module,
    op: Op,
    region: Region,
    what: &str,
    arguments: &[Type],
    terminator: &'static OpDef,
) -> Result<(), String> {
    let last = check_block(module, region, what, arguments, terminator)?;
    let results = module.types(module.results(op));
    check_types(module, module.operands(last), &results, &format!("the values that its {what} yields"))
}

pub(crate) fn check_types(module: &Module, values: &[Value], expected: &[Type], what: &str) -> Result<(), String> {
    if values.iter().map(|&value| module.ty(value)).eq(expected.iter().copied()) {
        return Ok(());
    }
    let list = |types: &[Type]| types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ");
    Err(format!("needs {what} to have the types ({}), not ({})", list(expected), list(&module.types(values))))
}

/// Checks a sequential loop, whose results are the last of the values that it carries.
pub(crate) fn check_loop(
    module: &Module,
    op: Op,
    induction_type: Type,
    inits: &[Value],
    terminator: &'static OpDef,
) -> Result<(), String> {
    let results = module.types(module.results(op));
    check_types(module, inits, &results, "its initial values")?;
    let arguments = [&[induction_type], results.as_slice()].concat();
    check_yielding_block(module, op, module.regions(op)[0], "body", &arguments, terminator)
}

pub(crate) fn check_branch(module: &Module, op: Op, terminator: &'static OpDef) -> Result<(), String> {
    let (then_region, else_region) = (module.regions(op)[0], module.regions(op)[1]);
    if module.entry_block(else_region).is_some() {
        check_yielding_block(module, op, else_region, "`else` branch", &[], terminator)?;
    } else if !module.results(op).is_empty() {
        return Err("needs an `else` branch, because it has results".into());
    }
    check_yielding_block(module, op, then_region, "first branch", &[], terminator)
}

/// A flow that passes on the last operands of `sender`, as many as there are `receivers`.
pub(crate) fn flow(module: &Module, from: FlowPoint, to: FlowPoint, sender: Op, receivers: &[Value]) -> Flow {
    let end = module.operands(sender).len();
    Flow { from, to, sender, operands: end - receivers.len()..end, receivers: receivers.to_vec() }
}

/// The flows of a loop that hands `results` from one iteration to the next, and may run no times.
pub(crate) fn loop_flow(module: &Module, op: Op, results: &[Value]) -> Vec<Flow> {
    let region = module.regions(op)[0];
    let (body, inside) = (only_block(module, region), FlowPoint::Region(region));
    let arguments = module.arguments(body);
    let carried = &arguments[arguments.len() - results.len()..];
    let sources = [(FlowPoint::Outside, op), (inside, module.terminator(body))];
    let targets = [(inside, carried), (FlowPoint::Outside, results)];
    let from = |(from, sender)| targets.map(|(to, receivers)| flow(module, from, to, sender, receivers));
    sources.into_iter().flat_map(from).collect()
}

/// The flows of an operation that runs one of its regions once. A region without blocks is passed over.
pub(crate) fn choice_flow(module: &Module, op: Op) -> Vec<Flow> {
    let mut flows = Vec::new();
    for &region in module.regions(op) {
        let inside = FlowPoint::Region(region);
        let target = if module.entry_block(region).is_some() { inside } else { FlowPoint::Outside };
        flows.push(flow(module, FlowPoint::Outside, target, op, &[]));
        let exits = module.blocks(region).map(|block| module.terminator(block));
        let exits = exits.filter(|&last| module.has(last, Traits::RETURN_LIKE));
        flows.extend(exits.map(|last| flow(module, inside, FlowPoint::Outside, last, module.results(op))));
    }
    flows
}
