//! Finds the least and the greatest value of a subscript that is not affine, by running just what computes it.
//!
//! ```text
//! for i: for k in start[i]..start[i + 1]: y[i] += x[column[k]]
//!   =>   for i: for k in start[i]..start[i + 1]: least = min(least, column[k]); greatest = ...
//! ```
//!
//! It reads only what the original reads, because every address and branch in it depends only on arrays that are
//! already known to stay unchanged.

use loopwright_analysis::may_write;
use loopwright_dialects::arith::IntBinaryKind::{self, AddI, AndI, MaxSI, MinSI, SubI};
use loopwright_dialects::arith::{Cast, CastKind, Constant, IntBinary};
use loopwright_dialects::{func, memref, scf};
use loopwright_ir::{Block, Builder, Mapping, Module, Op, Type, Value};
use rustc_hash::FxHashSet;

use crate::arithmetic::{chain, convert};
use crate::rewrite::{ElementAccess, is_hoistable, new_scalar};

/// A subscript that its type or a mask keeps below this is not inspected.
const SMALL_TABLE: i64 = 4096;

pub struct Inspection {
    pub index: Value,
    /// `index` before it was widened.
    narrow: Value,
    ops: FxHashSet<Op>,
}

/// Builds a load from a window, given its subscripts.
pub type Read<'a> = dyn Fn(&mut Builder, Value, &[Value]) -> Value + 'a;

impl Inspection {
    /// `trust` says of a window that is never written whether it is known to stay unchanged before any inspection.
    pub fn plan(module: &Module, index: Value, trust: &dyn Fn(Value) -> Option<bool>) -> Result<Self, String> {
        let widening = module.defined_by::<Cast>(index).filter(|cast| cast.kind(module) == CastKind::IndexCast);
        let narrow = widening
            .map(|cast| cast.input(module))
            .filter(|&input| module.ty(input).width() <= Some(64))
            .unwrap_or(index);
        if small_limit(module, narrow).is_some() {
            return Ok(Self { index, narrow, ops: FxHashSet::default() });
        }
        let ops = needed_operations(module, vec![narrow]);
        let root = ops
            .iter()
            .next()
            .and_then(|&op| module.ancestors(op).find(|&outer| module.cast::<func::Func>(outer).is_some()));
        let ordered: Vec<_> =
            root.into_iter().flat_map(|root| module.descendants(root)).filter(|op| ops.contains(op)).collect();
        let steering = ordered.iter().filter(|&&op| {
            !is_hoistable(module, op)
                && module.cast::<memref::Store>(op).is_none()
                && module.cast::<scf::Yield>(op).is_none()
        });
        let steering = needed_operations(module, steering.flat_map(|&op| module.operands(op)).copied().collect());
        for op in ordered {
            if module.cast::<scf::While>(op).is_some() && may_write(module, op) {
                return Err("it is computed in a loop that has no counter".into());
            }
            let Some(array) = ElementAccess::of(module, op)
                .map(|access| access.memref)
                .filter(|&memref| module.defining_op(memref).is_none())
            else {
                continue;
            };
            let name = module.spelling(array).unwrap_or("an array".into());
            match trust(array) {
                None => return Err(format!("it depends on {name}, which the loop writes")),
                Some(false) if steering.contains(&op) => {
                    return Err(format!("it is found through {name}, whose own subscript is not affine"));
                }
                Some(_) => {}
            }
        }
        Ok(Self { index, narrow, ops })
    }

    /// Whether it runs a loop.
    pub fn takes_time(&self, module: &Module) -> bool {
        self.ops.iter().any(|&op| module.cast::<scf::For>(op).is_some())
    }

    /// The two values as indices. The first is the greater if the subscript is never computed.
    pub fn build(&self, builder: &mut Builder, source: func::Func, arguments: &Mapping, read: &Read) -> [Value; 2] {
        if let Some(limit) = small_limit(builder, self.narrow) {
            return [0, limit].map(|end| Constant::index(builder, end));
        }
        let ty = builder.ty(self.narrow);
        let largest = i64::MAX >> (64 - ty.width().expect("it is an integer"));
        let ends = [(MinSI, largest), (MaxSI, !largest)].map(|(kind, start)| {
            let (variable, start) = (new_scalar(builder, ty), Constant::integer(builder, start, ty));
            memref::Store::build(builder, start, variable, &[]);
            (kind, variable)
        });
        let mut copier = Copier { inspection: self, mapping: arguments.clone(), ends, read };
        copier.block(builder, source.entry_block(builder).expect("it has a body"));
        ends.map(|(_, variable)| {
            let end = memref::Load::build(builder, variable, &[]);
            convert(builder, end, Type::index())
        })
    }
}

/// The greatest value, if the least is zero and the definition shows it to be small.
fn small_limit(module: &Module, value: Value) -> Option<i64> {
    let masked = module.defined_by::<IntBinary>(value).filter(|op| op.kind(module) == AndI);
    if let Some(mask) = masked.and_then(|op| module.constant_integer(op.rhs(module))) {
        return (0..SMALL_TABLE).contains(&mask).then_some(mask);
    }
    let cast = module
        .defined_by::<Cast>(value)
        .filter(|cast| matches!(cast.kind(module), CastKind::ExtUI | CastKind::IndexCastUI))?;
    let width =
        module.ty(cast.input(module)).width().filter(|&width| width <= 8 && Some(width) < module.ty(value).width());
    small_limit(module, cast.input(module)).or(width.map(|width| (1 << width) - 1))
}

/// The operations that compute `values`, with the loops and branches around them, and the stores to the scalars that
/// they read.
fn needed_operations(module: &Module, values: Vec<Value>) -> FxHashSet<Op> {
    let ends = |op: Op| module.child_blocks(op).map(|block| module.terminator(block));
    // A branch that is only around a needed operation need not compute its own results.
    let sources = |value: Value| match module.defining_op(value) {
        Some(op) => ends(op).chain([op]).collect(),
        None => Vec::from_iter(module.enclosing_op(value)),
    };
    let (mut found, mut pending) = (FxHashSet::default(), Vec::from_iter(values.into_iter().flat_map(sources)));
    while let Some(op) = pending.pop() {
        if module.cast::<func::Func>(op).is_some() || !found.insert(op) {
            continue;
        }
        pending.extend(module.operands(op).iter().flat_map(|&operand| sources(operand)).chain(module.parent_op(op)));
        if module.cast::<scf::If>(op).is_none() && !module.results(op).is_empty()
            || module.cast::<scf::While>(op).is_some()
        {
            pending.extend(ends(op));
        }
        if module.cast::<memref::Alloca>(op).is_some() {
            let users = module.uses(module.results(op)[0]).iter().map(|each| each.op);
            pending.extend(users.filter(|&user| module.cast::<memref::Store>(user).is_some()));
        }
    }
    found
}

struct Copier<'a> {
    inspection: &'a Inspection,
    mapping: Mapping,
    /// The variables for the least and the greatest value.
    ends: [(IntBinaryKind, Value); 2],
    read: &'a Read<'a>,
}

impl Copier<'_> {
    fn block(&mut self, builder: &mut Builder, block: Block) {
        if builder.arguments(block).contains(&self.inspection.narrow) {
            self.record(builder);
        }
        for op in builder.ops_before_terminator(block).filter(|op| self.inspection.ops.contains(op)).collect::<Vec<_>>()
        {
            match ElementAccess::of(builder, op).filter(|access| builder.defining_op(access.memref).is_none()) {
                Some(access) => {
                    let loaded = (self.read)(builder, access.memref, &self.mapping.values(&access.indices));
                    self.mapping.insert(builder.results(op)[0], loaded);
                }
                None => self.operation(builder, op),
            }
            if builder.results(op).contains(&self.inspection.narrow) {
                self.record(builder);
            }
        }
    }

    fn operation(&mut self, builder: &mut Builder, op: Op) {
        let mut state = builder.state_of(op);
        state.operands = self.mapping.values(builder.operands(op)).into();
        if let Some(for_op) = builder.cast(op) {
            self.shorten(builder, for_op, &mut state.operands);
        }
        let drops_results = builder
            .cast::<scf::If>(op)
            .is_some_and(|branch| !self.inspection.ops.contains(&builder.terminator(branch.then_block(builder))));
        if drops_results {
            state.result_types.clear();
        }
        for region in builder.regions(op).to_vec() {
            let Some(block) = builder.entry_block(region) else {
                state.regions.push(builder.create_region());
                continue;
            };
            let types = builder.types(builder.arguments(block));
            let (copy, body) = builder.create_body(&types);
            self.mapping.insert_all(builder.arguments(block), builder.arguments(body));
            let inside = &mut builder.inside(body);
            self.block(inside, block);
            if drops_results {
                scf::Yield::build(inside, &[]);
            } else {
                inside.copy(inside.terminator(block), &mut self.mapping);
            }
            state.regions.push(copy);
        }
        let copy = builder.create(state);
        if !drops_results {
            self.mapping.insert_all(builder.results(op), builder.results(copy));
        }
    }

    /// Keeps only the first iteration if the subscript is the same in all, and the first and last if it only counts.
    fn shorten(&self, builder: &mut Builder, for_op: scf::For, bounds: &mut [Value]) {
        let ops = &self.inspection.ops;
        let has_state = ops.iter().any(|&op| builder.cast::<memref::Alloca>(op).is_some());
        if has_state || for_op.is_unsigned(builder) || builder.constant_integer(for_op.step(builder)) != Some(1) {
            return;
        }
        let (variable, one) =
            (for_op.induction_variable(builder), Constant::integer(builder, 1, builder.ty(bounds[0])));
        let uses = builder.uses(variable).iter().filter(|each| ops.contains(&each.op)).count();
        if variable == self.inspection.narrow && uses == 0 {
            // A distance that wraps makes the step one, which is only slow.
            bounds[2] = chain(builder, bounds[1], &[(SubI, bounds[0]), (SubI, one), (MaxSI, one)]);
        } else if uses == 0 {
            bounds[1] = chain(builder, bounds[0], &[(MinSI, bounds[1]), (AddI, one), (MinSI, bounds[1])]);
        }
    }

    fn record(&self, builder: &mut Builder) {
        for (kind, variable) in self.ends {
            let old = memref::Load::build(builder, variable, &[]);
            let new = IntBinary::build(builder, kind, old, self.mapping.value(self.inspection.narrow));
            memref::Store::build(builder, new, variable, &[]);
        }
    }
}
