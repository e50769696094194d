//! Statements. Jumps become structure, since a statement that may jump takes what follows it into its branches:
//!
//! ```text
//! if (c) { a; continue; } b;    =>    if (c) { a; } else { b; }
//! ```
//!
//! That serves `continue`, `break` in a `switch`, and `return` in an inlined function. Where several branches go on, each
//! gets a copy of what follows. Past a few of those, a variable records the jump instead.

use loopwright_dialects::arith::IntBinaryKind;
use loopwright_ir::Value;

use super::loops::Departure;
use super::scalars::Operand;
use super::{Lowerer, Lowering};
use crate::flow::Jumps;
use crate::lex::Operator;
use crate::syntax::{Attribute, Decl, DeclKind, Expr, ExprKind, Stmt, StmtKind, Unary};
use crate::types::Qualifiers;

/// A larger static constant is not copied into the region.
const MAX_CONSTANT_BYTES: u64 = 256;

/// Copies keep conditions on counters affine, which a variable does not, but their number doubles each time.
const MAX_DOUBLINGS: usize = 2;

/// What is left to run of a body: some statements of one block, then the rest of the blocks around it.
#[derive(Clone, Copy)]
struct Rest<'r> {
    statements: &'r [Stmt],
    /// The jumps that go to the end of these statements.
    catches: Jumps,
    /// A variable, and those of the jumps that it records.
    departure: Option<(Departure, Jumps)>,
    outer: Option<&'r Rest<'r>>,
}

impl<'r> Rest<'r> {
    fn new(statements: &'r [Stmt], outer: Option<&'r Rest<'r>>) -> Self {
        Self { statements, catches: Jumps::empty(), departure: None, outer }
    }
}

/// Neighbouring labels of a `switch`, and all the statements after them.
struct Arm<'r> {
    labels: &'r [Stmt],
    statements: &'r [Stmt],
}

impl Lowerer<'_, '_> {
    /// Lowers statements that no jump may leave, except those in `catches`, which go to their end.
    pub(super) fn body(&mut self, statements: &[Stmt], catches: Jumps) -> Lowering<()> {
        self.run(Rest { statements, catches, departure: None, outer: None })
    }

    /// `ways` are the jumps that may leave the loop.
    pub(super) fn loop_body(&mut self, statements: &[Stmt], ways: Jumps, departure: Option<Departure>) -> Lowering<()> {
        self.run(Rest {
            statements,
            catches: ways | Jumps::CONTINUES,
            departure: departure.map(|departure| (departure, ways)),
            outer: None,
        })
    }

    fn run(&mut self, mut rest: Rest) -> Lowering<()> {
        loop {
            let Some((&first, statements)) = rest.statements.split_first() else {
                let Some(&outer) = rest.outer else { return Ok(()) };
                rest = outer;
                continue;
            };
            rest.statements = statements;
            let takes_rest = self.unit.flow.jumps[first].intersects(Jumps::LEAVES);
            let token = self.unit.tree.statements[first].first;
            if takes_rest {
                return self.at(token, |this| this.run_with_rest(first, &rest));
            }
            self.at(token, |this| this.run_one(first, None))?;
        }
    }

    fn run_with_rest(&mut self, statement: Stmt, rest: &Rest) -> Lowering<()> {
        let doubles = !rest.statements.is_empty() && self.ways_on(statement, 8) > 1;
        let ways = self.unit.flow.jumps[statement] & Jumps::LEAVES;
        let caught: Jumps = std::iter::successors(Some(rest), |rest| rest.outer).map(|rest| rest.catches).collect();
        if doubles && self.doublings >= MAX_DOUBLINGS && caught.contains(ways) {
            let departure = self.new_departure()?;
            let end = Rest { statements: &[], catches: ways, departure: Some((departure, ways)), outer: None };
            self.run_one(statement, Some(&end))?;
            return self.resume(departure, ways, Some(rest));
        }
        self.doublings += usize::from(doubles);
        self.run_one(statement, Some(rest))?;
        self.doublings -= usize::from(doubles);
        Ok(())
    }

    /// How many of a statement's branches go on to what follows it, up to two. It looks only `depth` levels down.
    fn ways_on(&self, statement: Stmt, depth: usize) -> usize {
        match self.unit.tree.statements[statement].kind {
            _ if !self.unit.flow.jumps[statement].intersects(Jumps::LEAVES) => 1,
            StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) => 0,
            StmtKind::If(_, then, otherwise) if depth > 0 => {
                (self.ways_on(then, depth - 1) + otherwise.map_or(1, |other| self.ways_on(other, depth - 1))).min(2)
            }
            StmtKind::Block(ref items) if depth > 0 => {
                items.iter().fold(1, |count, &item| (count * self.ways_on(item, depth - 1)).min(2))
            }
            _ => 2,
        }
    }

    /// Makes the one of the `ways` that `departure` has recorded, or else goes on with `rest`.
    fn resume(&mut self, departure: Departure, ways: Jumps, rest: Option<&Rest>) -> Lowering<()> {
        let Some(way) = ways.iter().next() else { return self.run(Rest::new(&[], rest)) };
        let has_left = self.departed(departure, way)?;
        let go_on = |this: &mut Self, holds| match holds {
            true => this.jump(&StmtKind::Return(None), way, rest),
            false => this.resume(departure, ways - way, rest),
        };
        self.branch(has_left, None, |this, holds| go_on(this, holds).map(|()| None)).map(drop)
    }

    fn run_one(&mut self, statement: Stmt, outer: Option<&Rest>) -> Lowering<()> {
        let kind = &self.unit.tree.statements[statement].kind;
        match *kind {
            StmtKind::Block(ref statements) => return self.run(Rest::new(statements, outer)),
            StmtKind::If(condition, then, otherwise) => {
                return self.if_else(condition, |this, holds| {
                    this.run(Rest::new(if holds { Some(then) } else { otherwise }.as_slice(), outer))
                });
            }
            StmtKind::Switch(selector, body) => return self.switch(selector, body, outer),
            StmtKind::Loop(parts) if !self.unit.repeats(statement) => {
                return self.run(Rest {
                    statements: &[parts.body],
                    catches: Jumps::BREAKS | Jumps::CONTINUES,
                    departure: None,
                    outer,
                });
            }
            StmtKind::Break => return self.jump(kind, Jumps::BREAKS, outer),
            StmtKind::Continue => return self.jump(kind, Jumps::CONTINUES, outer),
            StmtKind::Return(_) => return self.jump(kind, Jumps::RETURNS, outer),
            StmtKind::Empty | StmtKind::Case(_) => {}
            StmtKind::Expression(expression) => self.effects(expression)?,
            StmtKind::Declarations(ref declared) => self.declarations(statement, declared)?,
            StmtKind::Loop(parts) => {
                if let Some(departure) = self
                    .repeat(parts)?
                    .filter(|_| self.unit.flow.jumps[statement].contains(Jumps::RETURNS) && !self.callees.is_empty())
                {
                    return self.resume(departure, Jumps::RETURNS, outer);
                }
            }
            StmtKind::Label | StmtKind::Goto | StmtKind::Asm | StmtKind::Function | StmtKind::Pool(_) => {
                return self.refuse(kind);
            }
        }
        self.run(Rest::new(&[], outer))
    }

    fn jump(&mut self, kind: &StmtKind, way: Jumps, outer: Option<&Rest>) -> Lowering<()> {
        let Some(left) = std::iter::successors(outer, |rest| rest.outer).find(|rest| rest.catches.contains(way)) else {
            return self.refuse(kind);
        };
        match (kind, self.callees.last()) {
            (&StmtKind::Return(Some(value)), Some(&(_, Some(result)))) => self.set(result, value)?,
            (&StmtKind::Return(Some(value)), _) => self.effects(value)?,
            _ => {}
        }
        if let Some((departure, _)) = left.departure.filter(|(_, recorded)| recorded.contains(way)) {
            self.depart(departure, way)?;
        }
        self.run(Rest::new(&[], left.outer))
    }

    fn refuse(&self, kind: &StmtKind) -> Lowering<()> {
        let counted = "the number of iterations must be known when the loop starts: put the limit in its condition, or \
                       set a flag and let it run on";
        match kind {
            StmtKind::Break => self.stop("it may end early, with `break`", counted),
            StmtKind::Return(_) => self.stop("it may end early, with `return`", counted),
            StmtKind::Continue => {
                self.stop("a `continue` leaves a statement expression", "write it as a plain statement")
            }
            StmtKind::Asm => {
                self.stop("it holds an `asm` statement, which may do anything", "move that out of the loop")
            }
            StmtKind::Function => self.stop("it defines a nested function", "make that a `static` function"),
            _ => self.stop("it jumps with `goto`", "write it with `if` or `continue`"),
        }
    }

    fn switch(&mut self, selector: Expr, body: Stmt, outer: Option<&Rest>) -> Lowering<()> {
        let statements = &self.unit.tree.statements;
        let items =
            if let StmtKind::Block(items) = &statements[body].kind { items } else { std::slice::from_ref(&body) };
        let is_label = |item: &Stmt| matches!(statements[*item].kind, StmtKind::Case(_));
        let is_tangled = |item: &&Stmt| {
            matches!(statements[**item].kind, StmtKind::Declarations(_))
                || !is_label(item) && self.unit.flow.jumps[**item].intersects(Jumps::ENTERS)
        };
        if let Some(&item) = items.iter().find(is_tangled) {
            self.token = statements[item].first;
            return self.stop(
                "its `switch` jumps into a statement, or past a declaration",
                "put braces around the statements of each case",
            );
        }
        let (mut arms, mut passed) = (Vec::new(), 0);
        for labels in items.chunk_by(|a, b| is_label(a) && is_label(b)) {
            passed += labels.len();
            arms.extend(is_label(&labels[0]).then(|| Arm { labels, statements: &items[passed..] }));
        }
        let is_default =
            |arm: &mut Arm| arm.labels.iter().any(|&label| matches!(statements[label].kind, StmtKind::Case(None)));
        let default = arms.extract_if(.., is_default).next().map_or(&[][..], |arm| arm.statements);
        let selector = self.value(selector)?;
        let promoted = selector.scalar.common(selector.scalar);
        let selector = promoted.of(self.convert(selector, promoted)?);
        self.dispatch(selector, &arms, Rest { statements: default, catches: Jumps::BREAKS, departure: None, outer })
    }

    fn dispatch(&mut self, selector: Operand, arms: &[Arm], default: Rest) -> Lowering<()> {
        let Some((arm, others)) = arms.split_first() else { return self.run(default) };
        self.at(self.unit.tree.statements[arm.labels[0]].first, |this| {
            let mut is_chosen = this.matches(selector, arm.labels[0])?;
            for &label in &arm.labels[1..] {
                let matches = this.matches(selector, label)?;
                is_chosen = this.integer_operation(IntBinaryKind::OrI, is_chosen, matches, false);
            }
            let choose = |this: &mut Self, holds| match holds {
                true => this.run(Rest { statements: arm.statements, ..default }),
                false => this.dispatch(selector, others, default),
            };
            this.branch(is_chosen, None, |this, holds| choose(this, holds).map(|()| None)).map(drop)
        })
    }

    fn matches(&mut self, selector: Operand, label: Stmt) -> Lowering<Value> {
        let StmtKind::Case(Some((first, last))) = self.unit.tree.statements[label].kind else {
            return self.stop("its `switch` has two `default` labels", "keep one");
        };
        let mut compare = |operator, end| {
            let end = selector.scalar.of(self.value_as(end, selector.scalar)?);
            self.compare(operator, selector, end)
        };
        if first == last {
            return compare(Operator::Equal, first);
        }
        let (above, below) = (compare(Operator::AtLeast, first)?, compare(Operator::AtMost, last)?);
        Ok(self.integer_operation(IntBinaryKind::AndI, above, below, false))
    }

    fn declarations(&mut self, statement: Stmt, declared: &[Decl]) -> Lowering<()> {
        let mut first = self.unit.tree.statements[statement].first;
        for &variable in declared {
            let data = &self.unit.tree.declarations[variable];
            self.at(data.token, |this| {
                this.evaluate_lengths(this.unit.typing.declarations[variable], first, data.last)?;
                // Any other static variable is an obstacle if it is used.
                if matches!(data.kind, DeclKind::Typedef(_))
                    || !data.is_automatic() && !this.is_plain_constant(variable, statement)
                {
                    return Ok(());
                }
                if data.attributes.contains(&Attribute::Cleanup) {
                    return this
                        .stop("it declares a variable with a `cleanup` function", "declare it outside the loop");
                }
                let place = this.declare(variable)?;
                data.initialiser.as_ref().map_or(Ok(()), |initialiser| this.initialise(place, initialiser))
            })?;
            first = data.last.next();
        }
        Ok(())
    }

    /// Whether a static variable is as good as a local one: it is a small constant, and its address is never a value.
    fn is_plain_constant(&mut self, variable: Decl, statement: Stmt) -> bool {
        let (tree, types, ty) = (&self.unit.tree, &self.unit.typing.types, self.unit.typing.declarations[variable]);
        let is_small = types.size(ty).is_some_and(|size| size <= MAX_CONSTANT_BYTES);
        if ty.qualifiers != Qualifiers::CONST || tree.declarations[variable].initialiser.is_none() || !is_small {
            return false;
        }
        let Some(scope) = self.unit.flow.parents[statement] else { return false };
        // The search counts towards the region's budget, since each such constant repeats it.
        self.steps += tree.statements[scope].expressions.len() / 16;
        let is_part = |expression: Expr| {
            let outer = |&part: &Expr| match tree.expressions[part].kind {
                ExprKind::Index(whole, _) if types.as_array(self.type_of(whole)).is_some() => Some(whole),
                ExprKind::Member(whole, _) => Some(whole),
                _ => None,
            };
            std::iter::successors(Some(expression), outer).last().and_then(|whole| tree.named(whole)) == Some(variable)
        };
        // Each array that is a part of it must be indexed or measured, and nothing may have its address taken.
        let mut unindexed = 0;
        for expression in tree.expressions_in(scope) {
            let is_array_part = |part: Expr| types.as_array(self.type_of(part)).is_some() && is_part(part);
            match tree.expressions[expression].kind {
                ExprKind::Unary(Unary::Address, operand) if is_part(self.unit.typing.chosen(operand)) => return false,
                ExprKind::Index(whole, _) | ExprKind::SizeOf(whole) if is_array_part(whole) => unindexed -= 1,
                _ => {}
            }
            unindexed += i32::from(is_array_part(expression));
        }
        unindexed == 0
    }
}
