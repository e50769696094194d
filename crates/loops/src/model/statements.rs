//! Divides a kernel's straight code into statements that exchange values only through memory.
//!
//! A statement is a store with all that is computed for it, so one operation may be part of several. A value from
//! other straight code is computed again where that is cheap and gives the same result, and else passes through a scalar.

use loopwright_analysis::may_write;
use loopwright_dialects::memref;
use loopwright_ir::{Builder, Mapping, Module, Op, OpView, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Loop;
use super::extract::Place;
use crate::Obstacle;
use crate::rewrite::{ElementAccess, cost, is_number, is_slow, new_scalar};

/// Straight code with more stores than this is one statement, since scheduling time grows quickly with their number.
const MAX_STORES_APART: usize = 6;
/// The most work that is done again instead of kept in a scalar.
const MAX_REPEATED_COST: u32 = 8;

/// Operations of one block with no modelled loop or branch between them.
pub(super) struct Run {
    pub place: Place,
    /// Its place in the order of the text.
    pub start: usize,
    pub ops: Vec<Op>,
}

/// The statements in order: for each, the number of its run and its operations.
pub(super) fn form_statements(
    module: &mut Module,
    runs: &mut [Run],
    loops: &[Loop],
    order: &FxHashMap<Op, usize>,
    fixed: &FxHashSet<Value>,
) -> Result<Vec<(usize, Vec<Op>)>, Obstacle> {
    let writes = order.iter().filter_map(|(&op, &place)| {
        ElementAccess::of(module, op).filter(|access| access.stored.is_some()).map(|access| (access.memref, place))
    });
    let home = runs.iter().enumerate().flat_map(|(number, run)| run.ops.iter().map(move |&op| (op, number))).collect();
    let spans = loops.iter().map(|each| (each.place, each.place + module.descendants(each.op).len())).collect();
    let layout = Layout { writes: writes.collect(), home, spans, order, fixed };
    // Backwards, because a run may add stores to those before it.
    for number in (0..runs.len()).rev() {
        layout.make_self_contained(module, runs, number)?;
    }
    let groups = runs
        .iter()
        .enumerate()
        .flat_map(|(number, run)| split(module, &run.ops, fixed).into_iter().map(move |ops| (number, ops)));
    Ok(groups.collect())
}

/// Where things stand in the kernel as it was first read.
struct Layout<'a> {
    order: &'a FxHashMap<Op, usize>,
    /// The kernel computes these once, before all its statements.
    fixed: &'a FxHashSet<Value>,
    home: FxHashMap<Op, usize>,
    writes: Vec<(Value, usize)>,
    /// The places that each loop covers.
    spans: Vec<(usize, usize)>,
}

impl Layout<'_> {
    fn make_self_contained(&self, module: &mut Module, runs: &mut [Run], number: usize) -> Result<(), Obstacle> {
        let ops = runs[number].ops.clone();
        let needed = slice(module, ops.iter().copied().filter(|&op| may_write(module, op)), |op| ops.contains(&op));
        let needed: Vec<_> = ops.iter().copied().filter(|op| needed.contains(op)).collect();
        let (mut mapping, mut added) = (Mapping::default(), Vec::new());
        for value in module.captures(&needed) {
            let Some(def) =
                module.defining_op(value).filter(|_| !module.ty(value).is_memref() && !self.fixed.contains(&value))
            else {
                continue;
            };
            let mut source: Vec<_> = slice(module, [def], |op| varies(module, op, self.fixed)).into_iter().collect();
            source.sort_by_key(|op| self.order[op]);
            let local = if self.can_repeat(module, &source, &runs[number]) {
                source.retain(|&op| mapping.get(module.results(op)[0]).is_none());
                added.extend(source.into_iter().map(|op| Builder::before(module, ops[0]).copy(op, &mut mapping)));
                mapping.value(value)
            } else {
                let scalar = spill(module, value, def, &mut runs[self.home[&def]].ops)?;
                let loaded = memref::Load::build(&mut Builder::before(module, ops[0]), scalar, &[]);
                added.extend(module.defining_op(loaded));
                loaded
            };
            module
                .replace_uses_if(value, local, |module, each| module.ancestors(each.op).any(|op| needed.contains(&op)));
        }
        runs[number].ops.splice(..0, added);
        Ok(())
    }

    /// Whether `ops` are cheap, and would compute the same at the start of `run`.
    fn can_repeat(&self, module: &Module, ops: &[Op], run: &Run) -> bool {
        let all = || ops.iter().flat_map(|&op| module.descendants(op));
        let is_unchanged = |op: Op| {
            let Some(access) = ElementAccess::of(module, op) else { return true };
            let from = self.order[&op];
            // In a loop that the load is outside of, a later write comes before the next iteration.
            let entered = run.place.loops.iter().map(|&each| self.spans[each]).find(|span| span.0 > from);
            let to = entered.map_or(run.start, |span| span.1);
            access.stored.is_none()
                && !self.writes.iter().any(|&(memref, at)| memref == access.memref && (from..to).contains(&at))
        };
        all().map(|op| cost(module, op)).sum::<u32>() <= MAX_REPEATED_COST && all().all(is_unchanged)
    }
}

/// Stores `value` in a new scalar right after `def`, which is one of `ops`.
fn spill(module: &mut Module, value: Value, def: Op, ops: &mut Vec<Op>) -> Result<Value, Obstacle> {
    let ty = module.ty(value);
    if !is_number(ty) {
        return Err(Obstacle::new(format!("a value of type {ty} passes from one loop to another")).at(module, def));
    }
    let builder = &mut Builder::after(module, def);
    let scalar = new_scalar(builder, ty);
    let store = memref::Store::build(builder, value, scalar, &[]);
    let position = ops.iter().position(|&op| op == def).expect("it is in its run") + 1;
    ops.insert(position, store.op());
    Ok(scalar)
}

fn varies(module: &Module, op: Op, fixed: &FxHashSet<Value>) -> bool {
    !module.results(op).iter().any(|result| fixed.contains(result))
}

/// `roots` and the operations that compute their operands, as far as `follow` allows. Memrefs are not followed.
fn slice(module: &Module, roots: impl IntoIterator<Item = Op>, follow: impl Fn(Op) -> bool) -> FxHashSet<Op> {
    let mut pending: Vec<_> = roots.into_iter().collect();
    let mut found: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(op) = pending.pop() {
        let operands = module.captures(&[op]).into_iter().filter(|&value| !module.ty(value).is_memref());
        pending.extend(
            operands.filter_map(|value| module.defining_op(value)).filter(|&def| follow(def) && found.insert(def)),
        );
    }
    found
}

/// Divides a self-contained run into as many statements as can run one after another with the same result.
fn split(module: &Module, ops: &[Op], fixed: &FxHashSet<Value>) -> Vec<Vec<Op>> {
    let stores: Vec<Op> = ops.iter().copied().filter(|&op| may_write(module, op)).collect();
    let mut groups: Vec<Vec<Op>> = Vec::new();
    for &store in &stores {
        let first_tie = match stores.len() {
            ..=MAX_STORES_APART => {
                groups.iter().position(|group| group.iter().any(|&earlier| are_tied(module, earlier, store, fixed)))
            }
            _ => Some(0),
        };
        let joined = groups.split_off(first_tie.unwrap_or(groups.len())).concat();
        groups.push([joined, vec![store]].concat());
    }
    let statement = |group: Vec<Op>| {
        let members = slice(module, group.iter().copied(), |op| varies(module, op, fixed));
        let owns = |op: Op| {
            let in_statement = |user: Op| module.ancestors(user).any(|each| members.contains(&each));
            module.cast::<memref::Alloca>(op).is_some()
                && module.uses(module.results(op)[0]).iter().all(|each| in_statement(each.op))
        };
        ops.iter().copied().filter(|&op| members.contains(&op) || owns(op)).collect()
    };
    groups.into_iter().map(statement).collect()
}

/// Whether two writing operations of a run, the earlier one first, belong in one statement.
fn are_tied(module: &Module, earlier: Op, later: Op, fixed: &FxHashSet<Value>) -> bool {
    let [before, after] = [earlier, later].map(|store| slice(module, [store], |op| varies(module, op, fixed)));
    let accesses = |op: Op| module.descendants(op).into_iter().filter_map(|each| ElementAccess::of(module, each));
    let written =
        |op: Op| accesses(op).filter(|access| access.stored.is_some()).map(|access| access.memref).collect::<Vec<_>>();
    let touches = |op: Op, memrefs: &[Value]| accesses(op).any(|access| memrefs.contains(&access.memref));
    let is_scalar = |memref: &Value| module.defined_by::<memref::Alloca>(*memref).is_some();
    let scalars = |op: Op| written(op).into_iter().filter(is_scalar).collect::<Vec<_>>();

    let overwritten = written(earlier);
    let needs_old_value = after.iter().any(|&op| module.is_before(op, earlier) && touches(op, &overwritten));
    let shares_slow_work =
        before.intersection(&after).any(|&op| module.descendants(op).iter().any(|&each| is_slow(module, each)));
    let shares_scalar =
        after.iter().any(|&op| touches(op, &scalars(earlier))) || before.iter().any(|&op| touches(op, &scalars(later)));
    let both_set_scalars = overwritten.iter().chain(&written(later)).all(is_scalar);
    after.contains(&earlier) || needs_old_value || shares_slow_work || shares_scalar || both_set_scalars
}
