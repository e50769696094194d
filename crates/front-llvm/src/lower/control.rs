//! Recovers loops and branches from blocks.
//!
//! A loop becomes an `scf.while` whose first region holds all that runs before its exit is tested: the whole body, if
//! it is rotated. Any other way out must lead to a failure, and becomes a check for the guard to decide.

use loopwright_dialects::arith::IntBinaryKind::{AndI, OrI, XOrI};
use loopwright_dialects::arith::{CmpI, IntBinary, IntPredicate, Select};
use loopwright_dialects::{llvm, lw, scf};
use loopwright_ir::{OpView, Type as IrType, Value};
use rustc_hash::FxHashMap;

use super::idioms::FACT_DEPTH;
use super::{Lowerer, Lowering};
use crate::function::Instruction;
use crate::lex::Cursor;
use crate::operation::Operand;
use crate::regions::{Edge, Region};
use crate::types::Type;

/// One iteration of a loop, as a graph without cycles in which each inner loop is one node.
struct Body {
    number: usize,
    header: usize,
    exit: Edge,
    /// For each node, the first that all paths from it pass. The header stands for the end.
    joins: FxHashMap<usize, usize>,
}

/// Each may become a branch within the others.
const MAX_CASES: usize = 64;

impl<'t> Lowerer<'_, 't> {
    /// Returns the edge that leaves it.
    pub(super) fn region(&mut self, region: &Region) -> Lowering<Edge> {
        let flow = &self.function.flow;
        self.enter_region(flow.loops[region.loops[0]].header)?;
        let mut edge = self.nest(region.loops[0])?;
        while self.blocks.contains(&edge.1) {
            self.edge(edge)?;
            edge = match flow.headed_by(edge.1) {
                Some(next) => self.nest(next)?,
                None => self.statements(edge.1).map(|()| (edge.1, flow.successors[edge.1][0]))?,
            };
        }
        Ok(edge)
    }

    fn enter_region(&mut self, header: usize) -> Lowering<()> {
        let (function, flow) = (self.function, &self.function.flow);
        let entries: Vec<_> =
            flow.predecessors[header].iter().copied().filter(|from| !self.blocks.contains(from)).collect();
        if entries.iter().any(|&from| !matches!(function.terminator(from).opcode, "br" | "switch" | "invoke")) {
            return Err(self.obstacle("a computed jump leads into it"));
        }
        let dominators =
            std::iter::successors(Some(header), |&block| (block != 0).then(|| flow.dominators.parents[block]));
        for block in dominators.take(16) {
            let own = if block == header { &entries } else { &flow.predecessors[block] };
            if let &[from] = &own[..] {
                self.learn((from, block));
            }
        }
        if let [only] = entries[..] {
            return self.edge((only, header));
        }
        for (position, phi) in function.phis(header).enumerate() {
            let ((variable, ty), (spelling, _)) =
                (self.phi_variable(phi)?, function.incoming(phi).expect("it was read"));
            let first = self.initial_value(position, function.spell(spelling), ty);
            llvm::Store::build(&mut self.builder(), first, variable);
        }
        Ok(())
    }

    pub(super) fn phi_variable(&mut self, phi: &Instruction<'t>) -> Lowering<(Value, IrType)> {
        let read = phi
            .result
            .zip(self.function.incoming(phi))
            .and_then(|(name, (ty, _))| Some((name, Type::parse(&mut Cursor(ty))?)));
        let (name, ty) = read.ok_or_else(|| self.unreadable())?;
        let ty = self.ir_type(&ty)?;
        if !self.phis.contains_key(name) {
            let variable = self.new_variable(name, ty);
            self.phis.insert(name, variable);
        }
        Ok((self.phis[name], ty))
    }

    pub(super) fn incoming(&self, phi: &Instruction, from: usize) -> Option<Operand<'t>> {
        let (ty, entries) = self.function.incoming(phi)?;
        self.function.operand_of(ty, entries.iter().find(|entry| entry.block == from)?.value)
    }

    /// Sets the phis that an edge leads to.
    fn edge(&mut self, (from, to): Edge) -> Lowering<()> {
        for phi in self.function.phis(to) {
            self.offset = phi.offset;
            let (variable, _) = self.phi_variable(phi)?;
            let operand = self.incoming(phi, from).ok_or_else(|| self.unreadable())?;
            let value = self.value(&self.decided(&operand, FACT_DEPTH).unwrap_or(operand))?;
            llvm::Store::build(&mut self.builder(), value, variable);
        }
        Ok(())
    }

    /// All of a block but its terminator.
    fn statements(&mut self, block: usize) -> Lowering<()> {
        let body = self.function.body(block);
        body[..body.len() - 1].iter().try_for_each(|instruction| self.instruction(instruction))
    }

    /// Lowers a loop whose phis have their first values. Returns the edge that leaves it.
    fn nest(&mut self, number: usize) -> Lowering<Edge> {
        let body = self.survey(number)?;
        let (header, (last, after)) = (body.header, body.exit);
        let successors = &self.function.flow.successors[last];
        let (goes_on, next) = if successors[0] == after { (false, successors[1]) } else { (true, successors[0]) };
        self.offset = self.function.body(header)[0].offset;
        let ahead = self.counter_ahead(header, (last, next))?;
        let while_op = scf::While::build(&mut self.builder(), &[], &[]);
        self.within(while_op.before_block(&self.module), |lowerer| {
            if let Some((phi, counter)) = ahead {
                let (variable, _) = lowerer.phi_variable(phi)?;
                let value = lowerer.successor_of(counter)?;
                llvm::Store::build(&mut lowerer.builder(), value, variable);
            }
            if header != last {
                let next = lowerer.node(&body, header)?;
                lowerer.path(&body, next, last)?;
            }
            lowerer.statements(last)?;
            let mut condition = lowerer.decision(last)?.remove(0);
            if next == header {
                condition = lowerer.widened(condition).unwrap_or(condition);
            }
            let condition = if goes_on { condition } else { lowerer.negated(condition) };
            scf::Condition::build(&mut lowerer.builder(), condition, &[]);
            Ok(())
        })?;
        self.within(while_op.after_block(&self.module), |lowerer| lowerer.branch(&body, (last, next), header))?;
        Ok(body.exit)
    }

    fn exit(&mut self, number: usize) -> Lowering<Edge> {
        self.offset = self.function.body(self.function.flow.loops[number].header)[0].offset;
        let exit = self.function.exit(number).filter(|exit| self.function.flow.successors[exit.0].len() == 2);
        exit.ok_or_else(|| {
            let obstacle = self.obstacle("this loop does not end in exactly one place");
            obstacle.with_help("leave it only when its counter reaches a bound; a panic may stay. In Rust, loop over `a..b`, and keep rustc from unrolling with `-C llvm-args=-unroll-max-count=1`")
        })
    }

    fn survey(&mut self, number: usize) -> Lowering<Body> {
        let (flow, header) = (&self.function.flow, self.function.flow.loops[number].header);
        let mut body = Body { number, header, exit: self.exit(number)?, joins: FxHashMap::default() };
        let rank = |block: usize| if block == header { usize::MAX } else { flow.rank[block] };
        for &block in flow.loops[number].blocks.iter().rev() {
            let mut next = match flow.headed_by(block).filter(|&inner| flow.loops[inner].parent == Some(number)) {
                Some(inner) => vec![self.exit(inner)?.1],
                None if flow.loop_of[block] == Some(number) => flow.successors[block].clone(),
                None => continue,
            };
            next.retain(|&to| flow.contains(number, to));
            if next.is_empty() || next.iter().any(|&to| to != header && !body.joins.contains_key(&to)) {
                return Err(self.obstacle("a jump leads into the middle of this loop, or out of two loops at once"));
            }
            let join = next.into_iter().reduce(|mut a, mut b| {
                while a != b {
                    let earlier = if rank(a) < rank(b) { &mut a } else { &mut b };
                    *earlier = body.joins[earlier];
                }
                a
            });
            body.joins.insert(block, join.expect("it has a successor"));
        }
        let mut passed =
            std::iter::successors(Some(header), |block| Some(body.joins[block]).filter(|&next| next != header));
        match passed.any(|block| block == body.exit.0) {
            true => Ok(body),
            false => Err(self.obstacle("this loop does not test whether to end in every iteration")),
        }
    }

    /// Lowers from `block`, whose phis are set, until `end`, whose phis it sets.
    fn path(&mut self, body: &Body, mut block: usize, end: usize) -> Lowering<()> {
        while block != end {
            block = self.node(body, block)?;
        }
        Ok(())
    }

    /// Lowers a block or an inner loop, and all up to where its paths join. Returns that block.
    fn node(&mut self, body: &Body, block: usize) -> Lowering<usize> {
        let (flow, join) = (&self.function.flow, body.joins[&block]);
        if let Some(inner) = flow.headed_by(block).filter(|&inner| inner != body.number) {
            let exit = self.nest(inner)?;
            return self.edge(exit).map(|()| join);
        }
        self.statements(block)?;
        let (terminator, targets) = (self.function.terminator(block), &flow.successors[block]);
        self.offset = terminator.offset;
        let cases: Vec<_> = match (terminator.opcode, &targets[..]) {
            ("br", &[only]) => return self.edge((block, only)).map(|()| join),
            ("br", &[yes, _]) => vec![(self.decision(block)?[0], yes)],
            ("switch", [_, targets @ ..]) => self.cases(block, targets)?,
            _ => return Err(self.unknown_call(terminator)),
        };
        self.choice(body, block, &cases, targets[usize::from(terminator.opcode == "br")])?;
        Ok(join)
    }

    /// The condition under which a `switch` goes to each of its targets.
    fn cases(&mut self, block: usize, targets: &[usize]) -> Lowering<Vec<(Value, usize)>> {
        if targets.len() > MAX_CASES {
            return Err(self.obstacle(format!("it has a `switch` of more than {MAX_CASES} cases")));
        }
        let (values, mut cases) = (self.decision(block)?, Vec::<(Value, usize)>::new());
        let builder = &mut self.builder();
        for (&case, &to) in values[1..].iter().zip(targets) {
            let is_it = CmpI::build(builder, IntPredicate::Eq, values[0], case);
            match cases.iter_mut().find(|(_, own)| *own == to) {
                Some((any, _)) => *any = IntBinary::build(builder, OrI, *any, is_it),
                None => cases.push((is_it, to)),
            }
        }
        Ok(cases)
    }

    /// Goes to the target of the first case whose condition holds.
    fn choice(&mut self, body: &Body, block: usize, cases: &[(Value, usize)], default: usize) -> Lowering<()> {
        let (stays, join) = (|to: usize| self.function.flow.contains(body.number, to), body.joins[&block]);
        let (condition, to, others) = match *cases {
            [] if stays(default) => return self.edge((block, default)).and_then(|()| self.path(body, default, join)),
            [] => return Err(self.obstacle("a `switch` leaves this loop")),
            [(condition, to)] if !stays(default) => {
                self.check(condition, true);
                return self.choice(body, block, &[], to);
            }
            [(condition, to), ref others @ ..] if !stays(to) => {
                self.check(condition, false);
                return self.choice(body, block, others, default);
            }
            [(condition, to), ref others @ ..] => (condition, to, others),
        };
        self.budget = self.budget.checked_sub(1).ok_or_else(|| self.obstacle("it has too many branches"))?;
        let branch = scf::If::build(&mut self.builder(), condition, &[], true);
        self.within(branch.then_block(&self.module), |lowerer| lowerer.branch(body, (block, to), join))?;
        self.within(branch.else_block(&self.module).expect("it was built with one"), |lowerer| {
            lowerer.learn((block, default));
            lowerer.choice(body, block, others, default)?;
            scf::Yield::build(&mut lowerer.builder(), &[]);
            Ok(())
        })
    }

    /// Fills a region with the path that starts with `edge`.
    fn branch(&mut self, body: &Body, edge: Edge, end: usize) -> Lowering<()> {
        self.learn(edge);
        self.edge(edge)?;
        self.path(body, edge.1, end)?;
        scf::Yield::build(&mut self.builder(), &[]);
        Ok(())
    }

    fn decision(&mut self, block: usize) -> Lowering<Vec<Value>> {
        let terminator = self.function.terminator(block);
        self.offset = terminator.offset;
        let is_typed = |all: &Vec<Operand>| match terminator.opcode {
            "br" => all[0].ty == Type::Integer(1),
            _ => matches!(all[0].ty, Type::Integer(_)) && all.iter().all(|case| case.ty == all[0].ty),
        };
        let operands = self.function.decision(terminator).filter(is_typed).ok_or_else(|| self.unreadable())?;
        operands.iter().map(|operand| self.value(operand)).collect()
    }

    fn negated(&mut self, condition: Value) -> Value {
        let (all_ones, builder) = (self.bits(1, IrType::i1()), &mut self.builder());
        if let Some(test) = builder.defined_by::<CmpI>(condition) {
            let (predicate, lhs, rhs) = (test.predicate(builder), test.lhs(builder), test.rhs(builder));
            return CmpI::build(builder, predicate.negated(), lhs, rhs);
        }
        IntBinary::build(builder, XOrI, condition, all_ones)
    }

    /// Demands of the guard that `condition` has this value whenever the region gets here.
    pub(super) fn check(&mut self, condition: Value, wanted: bool) {
        let (mut pending, mut splits) = (vec![condition], 0..8);
        while let Some(condition) = pending.pop() {
            let module = &self.module;
            let both = module
                .defined_by::<IntBinary>(condition)
                .filter(|op| op.kind(module) == if wanted { AndI } else { OrI });
            let lazy = module.defined_by::<Select>(condition).and_then(|select| {
                let (yes, no) = (select.true_value(module), select.false_value(module));
                let (decided, other, settled) = if wanted { (no, yes, 0) } else { (yes, no, -1) };
                (module.constant_integer(decided) == Some(settled)).then(|| [other, select.condition(module)])
            });
            if let Some(parts) =
                both.map(|op| [op.rhs(module), op.lhs(module)]).or(lazy).filter(|_| splits.next().is_some())
            {
                pending.extend(parts);
                continue;
            }
            let holds = if wanted { condition } else { self.negated(condition) };
            let assume = lw::Assume::build(&mut self.builder(), holds);
            lw::set_check(&mut self.module, assume.op());
        }
    }
}
