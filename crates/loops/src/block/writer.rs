//! Builds loops, branches and copies of the statement from functions of a block's variables.

use loopwright_dialects::arith::Constant;
use loopwright_dialects::{lw, scf};
use loopwright_ir::{Builder, Mapping, Op, OpView, Type, Value};

use super::Block;
use crate::Obstacle;
use crate::arithmetic::{self, Scope};
use crate::generate::instantiate;
use crate::model::space::{Space, Variable};
use crate::model::{Condition, Index, Model, Range, Statement};
use crate::rewrite::vectorise;

pub type Result<T> = std::result::Result<T, Obstacle>;

/// Builds the inside of a nest, from the values that it carries to their next ones.
type Body<'b> = dyn Fn(&Writer, &mut Builder, Vec<Value>) -> Result<Vec<Value>> + 'b;

/// A place in the code of a block. A variable stands for the value that was last given to it on the way here.
#[derive(Clone)]
pub struct Writer<'a> {
    pub model: &'a Model,
    pub block: &'a Block,
    pub scope: Scope,
    /// For the kernel's arguments and arrays.
    pub mapping: &'a Mapping,
    /// The statement's counters, in terms of the scope's.
    pub counters: &'a [Index],
    pub row: Variable,
    pub column: Variable,
    pub depth: Variable,
    /// The further loops along the depth, whose ranges are the same throughout.
    pub inner: Vec<(Variable, Range)>,
}

impl<'a> Writer<'a> {
    pub fn statement(&self) -> &'a Statement {
        &self.model.statements[self.block.statement]
    }

    pub fn value(&self, builder: &mut Builder, index: &Index) -> Result<Value> {
        self.scope.value(builder, index)
    }

    pub fn values(&self, builder: &mut Builder, indices: &[Index]) -> Result<Vec<Value>> {
        indices.iter().map(|index| self.value(builder, index)).collect()
    }

    /// A new variable for a value that is no larger than `like` can be.
    pub fn variable(&mut self, value: Value, like: &Index) -> Result<Index> {
        let magnitude = self.scope.magnitude(like)?;
        self.scope.counters.push(arithmetic::Variable { name: String::new(), value, magnitude });
        Ok(Index::counter(self.scope.counters.len() - 1))
    }

    /// Computes `index` here, so that later functions stay short.
    pub fn named(&mut self, builder: &mut Builder, index: Index) -> Result<Index> {
        if index.as_constant().is_some() {
            return Ok(index);
        }
        let value = self.value(builder, &index)?;
        self.variable(value, &index)
    }

    pub fn named_range(&mut self, builder: &mut Builder, range: Range) -> Result<Range> {
        Ok(Range { first: self.named(builder, range.first)?, last: self.named(builder, range.last)? })
    }

    pub fn at(&self, builder: &mut Builder, variable: Variable, index: &Index) -> Result<Self> {
        let mut place = self.clone();
        place.scope.counters[variable].value = self.value(builder, index)?;
        Ok(place)
    }

    /// Copies operations of the statement for the point that the variables name.
    pub fn copy(&self, builder: &mut Builder, ops: &[Op]) -> Result<Mapping> {
        instantiate(builder, self.model, &self.scope, self.mapping, self.statement(), ops, self.counters)
    }

    /// A loop that carries values. `body` gets its counter as a new variable.
    pub fn fold(
        &self,
        builder: &mut Builder,
        (range, step): (&Range, u32),
        inits: &[Value],
        body: impl FnOnce(Self, &mut Builder, Index, Vec<Value>) -> Result<Vec<Value>>,
    ) -> Result<scf::For> {
        let (start, end) = (self.value(builder, &range.first)?, self.value(builder, &(range.last.clone() + 1))?);
        let step = Constant::index(builder, step.into());
        let for_op = scf::For::build(builder, start, end, step, inits);
        let mut place = self.clone();
        let bound = Index::max_of([range.first.clone(), range.last.clone()]);
        let counter = place.variable(for_op.induction_variable(builder), &bound)?;
        let carried = for_op.iter_args(builder).to_vec();
        let inside = &mut builder.inside(for_op.body(builder));
        let results = body(place, inside, counter, carried)?;
        scf::Yield::build(inside, &results);
        Ok(for_op)
    }

    pub fn each(
        &self,
        builder: &mut Builder,
        steps: (&Range, u32),
        body: impl FnOnce(Self, &mut Builder, Index) -> Result<()>,
    ) -> Result<scf::For> {
        self.fold(builder, steps, &[], |place, builder, counter, _| body(place, builder, counter).map(|()| Vec::new()))
    }

    /// Nested loops over some of the block's variables, which carry values.
    pub fn through(
        &self,
        builder: &mut Builder,
        loops: &[(Variable, Range)],
        inits: Vec<Value>,
        body: &Body,
    ) -> Result<Vec<Value>> {
        let Some(((variable, range), rest)) = loops.split_first() else { return body(self, builder, inits) };
        let for_op = self.fold(builder, (range, 1), &inits, |place, builder, counter, carried| {
            place.at(builder, *variable, &counter)?.through(builder, rest, carried, body)
        })?;
        Ok(builder.results(for_op.op()).to_vec())
    }

    /// The loops along the depth, when the first has this range.
    pub fn depth_loops(&self, range: &Range) -> Vec<(Variable, Range)> {
        [vec![(self.depth, range.clone())], self.inner.clone()].concat()
    }

    /// Runs the statement itself at each point of `space`.
    pub fn one_by_one(&self, builder: &mut Builder, space: &Space) -> Result<()> {
        let loops = [
            vec![(self.row, space.among(&[self.row]).range(self.row))],
            self.depth_loops(&space.among(&[self.row, self.depth]).range(self.depth)),
            vec![(self.column, space.range(self.column))],
        ];
        let body =
            |place: &Writer, builder: &mut Builder, none| place.copy(builder, &self.statement().ops).map(|_| none);
        self.seldom(builder, &loops.concat(), &body)
    }

    /// Nested loops that take little of the time, and so should take little of the C compiler's.
    pub fn seldom(&self, builder: &mut Builder, loops: &[(Variable, Range)], body: &Body) -> Result<()> {
        let marked = |place: &Writer, builder: &mut Builder, none| {
            let innermost = builder.block_owner(builder.point.block).expect("it is a loop's body");
            lw::set_short(builder, innermost);
            body(place, builder, none)
        };
        self.through(builder, loops, Vec::new(), &marked).map(drop)
    }

    /// Finishes a loop over some columns of one panel. Vectors are tried if its elements follow each other.
    pub fn shorten(&self, builder: &mut Builder, columns: scf::For, is_dense: bool) {
        lw::set_short(builder, columns.op());
        if is_dense {
            vectorise(builder, columns, &self.block.cpu, false);
        }
    }

    pub fn when(
        &self,
        builder: &mut Builder,
        condition: &Condition,
        body: impl FnOnce(&mut Builder) -> Result<()>,
    ) -> Result<()> {
        let condition = self.scope.truth(builder, condition)?;
        let branch = scf::If::build(builder, condition, &[], false);
        let inside = &mut builder.inside(branch.then_block(builder));
        body(inside)?;
        scf::Yield::build(inside, &[]);
        Ok(())
    }
}

/// A branch whose sides are both built by `side`, which is told which one it is building.
pub fn either(
    builder: &mut Builder,
    condition: Value,
    types: &[Type],
    mut side: impl FnMut(&mut Builder, bool) -> Result<Vec<Value>>,
) -> Result<Vec<Value>> {
    match builder.constant_integer(condition) {
        Some(known) => side(builder, known != 0),
        None => {
            let branch = scf::If::build(builder, condition, types, true);
            for (block, holds) in builder.child_blocks(branch.op()).zip([true, false]).collect::<Vec<_>>() {
                let inside = &mut builder.inside(block);
                let results = side(inside, holds)?;
                scf::Yield::build(inside, &results);
            }
            Ok(branch.results(builder).to_vec())
        }
    }
}

/// The `count` integers from `first` on, as far as `last`.
pub fn span(first: &Index, count: impl Into<Index>, last: &Index) -> Range {
    Range { first: first.clone(), last: Index::min_of([first.clone() + count - 1, last.clone()]) }
}

pub fn below(count: impl Into<Index>) -> Range {
    Range { first: 0.into(), last: count.into() - 1 }
}
