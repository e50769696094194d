//! Statements. `continue`, and `return` in an inlined function, become structure:
//!
//! ```text
//! if (c) { a; continue; } b;    =>    if (c) { a; } else { b; }
//! ```

use loopwright_dialects::{arith, scf};
use loopwright_ir::Value;

use super::places::Place;
use super::{Lowerer, Lowering};
use crate::flow::Jumps;
use crate::syntax::{Attribute, Decl, DeclKind, Loop, Stmt, StmtKind};

/// The jump that ends the innermost body.
#[derive(Clone, Copy)]
pub enum Exit {
    None,
    Continue,
    /// With the place for the result.
    Return(Option<Place>),
}

/// What is left to run of a body: some statements of one block, then the rest of the blocks around it.
#[derive(Clone, Copy)]
struct Rest<'r> {
    statements: &'r [Stmt],
    outer: Option<&'r Rest<'r>>,
}

impl Lowerer<'_, '_> {
    pub(super) fn statement(&mut self, statement: Stmt) -> Lowering<()> {
        self.body(&[statement], Exit::None)
    }

    pub(super) fn body(&mut self, statements: &[Stmt], exit: Exit) -> Lowering<()> {
        let outer = std::mem::replace(&mut self.exit, exit);
        self.run(Rest { statements, outer: None })?;
        self.exit = outer;
        Ok(())
    }

    fn run(&mut self, mut rest: Rest) -> Lowering<()> {
        loop {
            let Some((&first, statements)) = rest.statements.split_first() else {
                let Some(&outer) = rest.outer else { return Ok(()) };
                rest = outer;
                continue;
            };
            rest.statements = statements;
            // A statement that may leave takes the rest with it, into each of its branches that does not.
            let takes_rest = self.unit.flow.jumps[first].intersects(Jumps::LEAVES);
            self.at(self.unit.tree.statements[first].first, |this| this.run_one(first, takes_rest.then_some(&rest)))?;
            if takes_rest {
                return Ok(());
            }
        }
    }

    fn run_one(&mut self, statement: Stmt, outer: Option<&Rest>) -> Lowering<()> {
        match (&self.unit.tree.statements[statement].kind, self.exit) {
            (StmtKind::Block(statements), _) => return self.run(Rest { statements, outer }),
            (&StmtKind::If(condition, then, otherwise), _) => {
                return self.if_else(condition, |this, holds| {
                    this.run(Rest { statements: if holds { Some(then) } else { otherwise }.as_slice(), outer })
                });
            }
            (StmtKind::Continue, Exit::Continue) | (StmtKind::Return(None), Exit::Return(_)) => return Ok(()),
            (&StmtKind::Return(Some(value)), Exit::Return(result)) => {
                return if let Some(result) = result { self.set(result, value) } else { self.effects(value) };
            }
            (StmtKind::Empty, _) => {}
            (&StmtKind::Expression(expression), _) => self.effects(expression)?,
            (StmtKind::Declarations(declared), _) => self.declarations(statement, declared)?,
            (&StmtKind::Loop(parts), _) if self.unit.repeats(statement) => self.repeat(parts)?,
            (StmtKind::Loop(parts), _) => self.body(&[parts.body], Exit::Continue)?,
            (kind, _) => return self.refuse(kind),
        }
        self.run(Rest { statements: &[], outer })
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
            StmtKind::Switch => self.stop("it holds a `switch`", "write it with `if` and `else`"),
            StmtKind::Asm => {
                self.stop("it holds an `asm` statement, which may do anything", "move that out of the loop")
            }
            StmtKind::Function => self.stop("it defines a nested function", "make that a `static` function"),
            _ => self.stop("it jumps with `goto`", "write it with `if` or `continue`"),
        }
    }

    fn repeat(&mut self, parts: Loop) -> Lowering<()> {
        if let Some(start) = parts.start {
            self.statement(start)?;
        }
        let iterate = |this: &mut Self| {
            this.body(&[parts.body], Exit::Continue)?;
            parts.step.map_or(Ok(()), |step| this.effects(step))
        };
        let test = |this: &mut Self| {
            if parts.tests_last {
                iterate(this)?;
            }
            match parts.condition {
                Some(condition) => this.condition(condition),
                None => Ok(arith::Constant::bool(&mut this.builder(), true)),
            }
        };
        self.while_loop(test, |this| if parts.tests_last { Ok(()) } else { iterate(this) })
    }

    pub(super) fn while_loop(
        &mut self,
        test: impl FnOnce(&mut Self) -> Lowering<Value>,
        body: impl FnOnce(&mut Self) -> Lowering<()>,
    ) -> Lowering<()> {
        let op = scf::While::build(&mut self.builder(), &[], &[]);
        let outer = std::mem::replace(&mut self.block, op.before_block(&self.module));
        let goes_on = test(self)?;
        scf::Condition::build(&mut self.builder(), goes_on, &[]);
        self.block = outer;
        self.fill(op.after_block(&self.module), |this| body(this).map(|()| None))
    }

    fn declarations(&mut self, statement: Stmt, declared: &[Decl]) -> Lowering<()> {
        let mut first = self.unit.tree.statements[statement].first;
        for &variable in declared {
            let data = &self.unit.tree.declarations[variable];
            self.at(data.token, |this| {
                this.evaluate_lengths(this.unit.typing.declarations[variable], first, data.last)?;
                // A static variable is set before the program starts. If it is used, that is an obstacle.
                if matches!(data.kind, DeclKind::Typedef(_)) || !data.is_automatic() {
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
}
