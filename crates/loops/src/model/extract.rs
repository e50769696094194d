//! Builds the model of a prepared kernel.
//!
//! Loops and branches with affine bounds and conditions become domains. Any other control flow stays inside a
//! statement, whose accesses there may or may not happen.

use loopwright_dialects::arith::{Cast, CastKind, IntBinary, IntBinaryKind};
use loopwright_dialects::{func, lw, memref, scf};
use loopwright_ir::{Block, Module, Op, OpView, Value};
use rustc_hash::FxHashMap;

use super::raise::{Raised, Raiser};
use super::residue::half_range;
use super::statements::{Run, form_statements};
use super::{
    Access, Array, ArrayId, Assumption, Condition, Hint, Index, Loop, LoopId, Model, Range, Statement, Storage,
};
use crate::Obstacle;
use crate::carried::slice;
use crate::rewrite::{ElementAccess, cost};

const MAX_DEPTH: usize = 10;
const MAX_STATEMENTS: usize = 40;
const MAX_PARAMETERS: usize = 24;
const MAX_RANGE_PARTS: usize = 64;

/// The instances of a place in the kernel.
#[derive(Clone)]
pub(super) struct Place {
    pub loops: Vec<LoopId>,
    pub domain: Condition,
}

pub fn extract(module: &mut Module, kernel: func::Func) -> Result<Model, Obstacle> {
    let order = module.descendants(kernel.op()).into_iter().enumerate().map(|(place, op)| (op, place)).collect();
    let raiser = Raiser::new(module, kernel);
    let mut extractor = Extractor { model: Model::default(), raiser, runs: Vec::new(), order };
    let body = kernel.entry_block(module).expect("a kernel has a body");
    extractor.block(module, body, &Place { loops: Vec::new(), domain: Condition::TRUE })?;

    for op in module.descendants(kernel.op()) {
        if module.cast::<lw::Assume>(op).is_some() {
            module.erase_op(op);
        }
    }

    let mut runs = std::mem::take(&mut extractor.runs);
    let groups = form_statements(module, &mut runs, &extractor.model.loops, &extractor.order, &extractor.raiser.fixed)?;
    limit("statements", groups.len(), MAX_STATEMENTS)?;
    for (run, ops) in groups {
        extractor.statement(module, &runs[run], ops);
    }
    let Extractor { mut model, raiser, .. } = extractor;
    limit("different sizes and offsets", raiser.parameters.len(), MAX_PARAMETERS)?;
    model.parameters = raiser.parameters;
    Ok(model)
}

fn limit(what: &str, count: usize, most: usize) -> Result<(), Obstacle> {
    if count <= most {
        Ok(())
    } else {
        Err(Obstacle::new(format!("it has more than {most} {what}, which is the limit")))
    }
}

struct Extractor {
    model: Model,
    raiser: Raiser,
    runs: Vec<Run>,
    /// Each operation's place in the text.
    order: FxHashMap<Op, usize>,
}

impl Extractor {
    fn block(&mut self, module: &Module, block: Block, place: &Place) -> Result<(), Obstacle> {
        let mut ops = Vec::new();
        for op in module.ops_before_terminator(block) {
            let inner = match (module.cast::<scf::For>(op), module.cast::<scf::If>(op)) {
                (Some(for_op), _) => {
                    self.for_loop(module, for_op, place)?.map(|inner| vec![(for_op.body(module), inner)])
                }
                (_, Some(if_op)) if if_op.results(module).is_empty() => self.branches(module, if_op, place),
                _ => None,
            };
            let Some(inner) = inner else {
                self.stated_assumptions(module, op, place)?;
                ops.extend(module.cast::<lw::Assume>(op).is_none().then_some(op));
                continue;
            };
            self.end_run(place, std::mem::take(&mut ops));
            for (block, place) in inner {
                self.block(module, block, &place)?;
            }
        }
        self.end_run(place, ops);
        Ok(())
    }

    /// Takes in each `lw.assume` in `op`, which is no loop or branch of the model.
    fn stated_assumptions(&mut self, module: &Module, op: Op, place: &Place) -> Result<(), Obstacle> {
        if let Some(assume) = module.cast::<lw::Assume>(op) {
            let raised = self.raiser.condition(module, assume.condition(module)).ok_or_else(|| {
                if lw::is_check(module, op) {
                    let obstacle = Obstacle::new("it may fail a check that cannot be decided before it starts");
                    return obstacle
                        .at(module, op)
                        .advise("index one flat slice by sums of counters times fixed sizes");
                }
                let obstacle =
                    Obstacle::new("a counter or subscript might wrap around, and that cannot be tested beforehand");
                obstacle.at(module, op).advise("use a signed type for it")
            })?;
            let holds = self.rely_on(raised, place);
            self.assume(holds, place);
        } else if module.descendants(op).into_iter().any(|inner| module.cast::<lw::Assume>(inner).is_some()) {
            for (block, place) in self.blocks_within(module, op, place).0 {
                module.ops(block).try_for_each(|inner| self.stated_assumptions(module, inner, &place))?;
            }
        }
        Ok(())
    }

    /// The blocks of an operation inside a statement, where each may run, and whether it does run there.
    fn blocks_within(&mut self, module: &Module, op: Op, place: &Place) -> (Vec<(Block, Place)>, bool) {
        match module.cast::<scf::If>(op).and_then(|if_op| self.branches(module, if_op, place)) {
            Some(sides) => (sides, true),
            None => (module.child_blocks(op).map(|block| (block, place.clone())).collect(), false),
        }
    }

    fn end_run(&mut self, place: &Place, ops: Vec<Op>) {
        if let Some(first) = ops.first() {
            self.runs.push(Run { place: place.clone(), start: self.order[first], ops });
        }
    }

    /// The place inside the loop, or `None` if its bounds are not affine.
    fn for_loop(&mut self, module: &Module, for_op: scf::For, place: &Place) -> Result<Option<Place>, Obstacle> {
        let depth = place.loops.len();
        let bounds = [for_op.lower_bound(module), for_op.upper_bound(module)];
        let step = module.constant_integer(for_op.step(module)).filter(|step| (1..1 << 30).contains(step));
        let raised = self
            .raiser
            .attempt(|raiser| Some((step?, raiser.integer(module, bounds[0])?, raiser.integer(module, bounds[1])?)));
        let Some((step, lower, upper)) = raised else {
            if depth > 0 {
                return Ok(None);
            }
            let reason = if step.is_some() {
                "its bounds do not fit 60 bits, or are not known before it starts"
            } else {
                "its step is not a constant below 2^30"
            };
            return Err(Obstacle::new(reason).at(module, for_op.op()));
        };
        limit("nested loops", depth + 1, MAX_DEPTH)?;
        let (step, lower, upper) = (i128::from(step), self.rely_on(lower, place), self.rely_on(upper, place));
        let variable = for_op.induction_variable(module);
        if for_op.is_unsigned(module) {
            self.assume(Condition::at_most(0.into(), Index::min_of([lower.clone(), upper.clone()])), place);
        }
        if step > 1 && module.ty(variable).width() < Some(64) {
            self.assume(Condition::at_most(upper.clone() + step, half_range(module.ty(variable)).into()), place);
        }

        let counter = Index::counter(depth);
        let (value, first, last) = match step {
            1 => (counter.clone(), lower, upper.clone() - 1),
            _ => (lower.clone() + counter.clone() * step, 0.into(), (upper.clone() - lower - 1).floor(step)),
        };
        let around: Vec<_> = place.loops.iter().map(|&outer| self.model.loops[outer].range.clone()).collect();
        let simple = |end: Index, upwards| if end.size() > MAX_RANGE_PARTS / 8 { end.loosened(upwards) } else { end };
        let range =
            Range { first: simple(first.range(&around).first, false), last: simple(last.range(&around).last, true) };
        limit("terms in the range of a counter", range.count().size(), MAX_RANGE_PARTS)?;
        let domain = Condition::all([
            place.domain.clone(),
            Condition::at_most(first, counter),
            Condition::less(value.clone(), upper),
        ]);
        self.raiser.define(module, variable, value.clone(), bounds);
        let name = crate::rewrite::Loop::wrap(for_op.op()).name(module);
        let (op, loops) = (for_op.op(), [&place.loops[..], &[self.model.loops.len()]].concat());
        let place = self.order[&op];
        self.model.loops.push(Loop {
            op,
            name,
            induction_variable: variable,
            value,
            range,
            place,
            reuses_scratch: false,
        });
        Ok(Some(Place { loops, domain }))
    }

    /// The places inside a branch, or `None` if its condition is not affine.
    fn branches(&mut self, module: &Module, if_op: scf::If, place: &Place) -> Option<Vec<(Block, Place)>> {
        let raised = self.raiser.attempt(|raiser| raiser.condition(module, if_op.condition(module)))?;
        let condition = self.rely_on(raised, place);
        let sides =
            [(Some(if_op.then_block(module)), condition.clone()), (if_op.else_block(module), condition.negated())];
        let narrowed =
            |(block, condition)| Some((block?, Place { domain: place.domain.and(&condition), ..place.clone() }));
        Some(sides.into_iter().filter_map(narrowed).collect())
    }

    fn rely_on<T>(&mut self, raised: Raised<T>, place: &Place) -> T {
        self.assume(raised.needs, place);
        raised.meaning
    }

    fn assume(&mut self, holds: Condition, place: &Place) {
        let assumption = Assumption { depth: place.loops.len(), domain: place.domain.clone(), holds };
        if assumption.holds != Condition::TRUE && !self.model.assumptions.contains(&assumption) {
            self.model.assumptions.push(assumption);
        }
    }

    fn statement(&mut self, module: &Module, run: &Run, ops: Vec<Op>) {
        let mut accesses = Vec::new();
        for &op in &ops {
            self.accesses(module, op, &run.place, true, &mut accesses);
        }
        // A variable that lives and dies within one instance is no concern of the others.
        let all: Vec<_> = ops.iter().flat_map(|&op| module.descendants(op)).collect();
        let is_own = |memref: Value| module.defining_op(memref).is_some_and(|alloca| all.contains(&alloca));
        accesses.retain(|(memref, _)| !is_own(*memref));
        let accesses = accesses
            .into_iter()
            .map(|(memref, access)| Access { array: self.array(module, memref), ..access })
            .collect();
        self.model.statements.push(Statement {
            loops: run.place.loops.clone(),
            domain: run.place.domain.clone(),
            place: (run.start, self.model.statements.len()),
            cost: all.iter().map(|&op| cost(module, op)).sum::<u32>().max(1),
            part: super::Part::Whole,
            hides_loop: all.iter().any(|&op| loopwright_analysis::may_repeat_regions(module, op)),
            ops,
            accesses,
        });
    }

    /// Finds the accesses in `op`, each with its memref.
    fn accesses(&mut self, module: &Module, op: Op, place: &Place, is_certain: bool, found: &mut Vec<(Value, Access)>) {
        if let Some(element) = ElementAccess::of(module, op) {
            let raise_all =
                |raiser: &mut Raiser| element.indices.iter().map(|&index| raiser.integer(module, index)).collect();
            let raised: Option<Vec<_>> = self.raiser.attempt(raise_all);
            let raised_all = raised.is_some();
            let subscripts = raised.map(|raised| raised.into_iter().map(|each| self.rely_on(each, place)).collect());
            let hints = if raised_all {
                Vec::new()
            } else {
                element.indices.iter().map(|&index| self.hint(module, index, place)).collect()
            };
            let (is_write, domain) = (element.stored.is_some(), place.domain.clone());
            found.push((element.memref, Access { op, array: 0, is_write, subscripts, hints, domain, is_certain }));
            return;
        }
        let (blocks, is_exact) = self.blocks_within(module, op, place);
        let is_certain = is_certain && is_exact;
        for (block, place) in blocks {
            for inner in module.ops(block) {
                self.accesses(module, inner, &place, is_certain, found);
            }
        }
    }

    fn hint(&mut self, module: &Module, index: Value, place: &Place) -> Hint {
        if let Some(raised) = self.raiser.attempt(|raiser| raiser.integer(module, index)) {
            return Hint::Affine(self.rely_on(raised, place));
        }
        let end = self.end_of_remainder(module, index, place);
        let sources = slice(module, [index]);
        let is_scalar = |&value: &Value| module.defined_by::<memref::Alloca>(value).is_some();
        let has_state = sources.iter().any(is_scalar);
        let follows =
            |&depth: &usize| has_state || sources.contains(&self.model.loops[place.loops[depth]].induction_variable);
        Hint::Follows { levels: (0..place.loops.len()).filter(follows).collect(), end }
    }

    /// The divisor, if `index` is the remainder of one affine function by another. The guard then tests their signs.
    fn end_of_remainder(&mut self, module: &Module, index: Value, place: &Place) -> Option<Index> {
        let widens = |cast: &Cast| {
            matches!(cast.kind(module), CastKind::IndexCast | CastKind::IndexCastUI | CastKind::ExtSI | CastKind::ExtUI)
        };
        let narrower = |&value: &Value| Some(module.defined_by(value).filter(widens)?.input(module));
        let remainder = module.defined_by::<IntBinary>(std::iter::successors(Some(index), narrower).last()?)?;
        matches!(remainder.kind(module), IntBinaryKind::RemSI | IntBinaryKind::RemUI).then_some(())?;
        let (dividend, divisor) = self.raiser.attempt(|raiser| {
            Some((raiser.integer(module, remainder.lhs(module))?, raiser.integer(module, remainder.rhs(module))?))
        })?;
        let (dividend, divisor) = (self.rely_on(dividend, place), self.rely_on(divisor, place));
        self.assume(Condition::at_most(0.into(), dividend).and(&Condition::less(0.into(), divisor.clone())), place);
        Some(divisor)
    }

    fn array(&mut self, module: &Module, memref: Value) -> ArrayId {
        if let Some(known) = self.model.arrays.iter().position(|array| array.memref == memref) {
            return known;
        }
        let storage = module.defined_by::<memref::Alloca>(memref).map_or(Storage::Argument, |alloca| {
            let around = self.model.loops.iter().filter(|each| module.contains(each.op, alloca.op()));
            Storage::Scalar { depth: around.count() }
        });
        let ty = module.ty(memref).as_memref().expect("only ranked memrefs are indexed");
        let unnamed = || if storage == Storage::Argument { module.ty(memref).to_string() } else { "a scalar".into() };
        let name = module.spelling(memref).unwrap_or_else(unnamed);
        self.model.arrays.push(Array {
            memref,
            base: memref,
            name,
            element: ty.element,
            rank: ty.rank(),
            storage,
            is_window: false,
            is_copies: false,
        });
        self.model.arrays.len() - 1
    }
}
