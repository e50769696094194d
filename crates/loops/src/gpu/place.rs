//! A place in the host's code or in a kernel, where the loops around have become parameters of the model.
//!
//! isl thus generates only the loops inside one thread, and with them the tests that keep it within each domain.

use loopwright_ir::{Builder, Value};
use loopwright_isl::Context;

use crate::Obstacle;
use crate::arithmetic::{Scope, Variable};
use crate::kernel::QUOTA;
use crate::model::notation::parameter_name;
use crate::model::{Atom, Condition, Extent, Index, Model, Parameter, Range};
use crate::schedule::Member;

#[derive(Clone)]
pub struct Place<'a> {
    pub context: &'a Context,
    /// Its statements have just the instances that run here.
    pub model: Model,
    pub scope: Scope,
    /// What remarks call each parameter.
    names: Vec<String>,
    /// The loops that are known to be within a range.
    pub known: Vec<(Member, Range)>,
}

/// A box of integer points.
#[derive(Clone)]
pub struct Area {
    /// If this is false it is empty, and `ranges` mean nothing.
    pub is_used: Condition,
    pub ranges: Vec<Range>,
}

impl<'a> Place<'a> {
    pub fn new(builder: &Builder, context: &'a Context, model: &Model, scope: Scope) -> Self {
        let name =
            |(number, each): (_, &Parameter)| builder.spelling(each.value).unwrap_or_else(|| parameter_name(number));
        let names = model.parameters.iter().enumerate().map(name).collect();
        Self { context, model: model.clone(), scope, names, known: Vec::new() }
    }

    /// The parameter that [`Self::parameter`] adds next.
    pub fn next_parameter(&self) -> Index {
        Atom::Parameter(self.names.len()).into()
    }

    /// `magnitude` bounds the absolute value.
    pub fn parameter(&mut self, name: &str, value: Value, magnitude: u128) -> Index {
        let index = self.next_parameter();
        self.scope.parameters.push(Variable { name: parameter_name(self.names.len()), value, magnitude });
        self.model.parameters.push(Parameter { value, magnitude });
        self.names.push(name.into());
        index
    }

    /// Bounds the absolute values in a range, and in the tiles of this size that cover it.
    pub fn magnitude(&self, range: &Range, tile: i64) -> Result<u128, Obstacle> {
        Ok(self.scope.magnitude(&range.first)?.max(self.scope.magnitude(&range.last)?) + 2 * tile as u128)
    }

    /// Keeps the instances for which a loop is within `range`.
    pub fn narrow(&mut self, member: &Member, range: Range) {
        for (&id, row) in &member.rows {
            let condition = match range.first == range.last {
                true => Condition::equal(row.clone(), range.first.clone()),
                false => Condition::at_most(range.first.clone(), row.clone())
                    .and(&Condition::at_most(row.clone(), range.last.clone())),
            };
            let statement = &mut self.model.statements[id];
            statement.domain = statement.domain.and(&condition);
        }
        self.known.push((member.clone(), range));
    }

    /// Goes into one iteration of a loop.
    pub fn fix(&mut self, member: &Member, value: Value, magnitude: u128) {
        let name = member.name(&self.model);
        let index = self.parameter(&if name.contains(' ') { format!("({name})") } else { name }, value, magnitude);
        self.narrow(member, Range::of_length(index, 1));
    }

    /// A box around the iterations that these loops have here. They hold the same statements.
    pub fn iterations(&self, members: &[Member]) -> Result<Area, Obstacle> {
        self.context.renew(QUOTA);
        let rows: Vec<_> = members.iter().map(|member| &member.rows).collect();
        self.area(self.model.extent_of_rows(self.context, &rows)?.as_ref(), members.len())
    }

    pub fn area(&self, extent: Option<&Extent>, rank: usize) -> Result<Area, Obstacle> {
        let Some(Extent { is_used, ranges }) = extent else {
            return Ok(Area { is_used: Condition::FALSE, ranges: vec![Range::of_length(0.into(), 0); rank] });
        };
        let range =
            |[first, last]: &[_; 2]| Ok(Range { first: self.scope.function(first)?, last: self.scope.function(last)? });
        Ok(Area {
            is_used: self.scope.test(is_used)?,
            ranges: ranges.iter().map(range).collect::<Result<_, Obstacle>>()?,
        })
    }

    pub fn value(&self, builder: &mut Builder, index: &Index) -> Result<Value, Obstacle> {
        self.scope.value(builder, index)
    }

    pub fn spell(&self, index: &Index) -> String {
        index.spell(&|atom| match atom {
            Atom::Parameter(number) => self.names[*number].clone(),
            _ => unreachable!("a place has no counters"),
        })
    }
}

impl Area {
    /// How many points it has along a dimension.
    pub fn size(&self, dimension: usize) -> Index {
        self.if_used(self.ranges[dimension].count())
    }

    /// Otherwise zero.
    pub fn if_used(&self, index: Index) -> Index {
        match &self.is_used {
            is_used if *is_used == Condition::TRUE => index,
            is_used => Atom::Select(Box::new((is_used.clone(), index, 0.into()))).into(),
        }
    }
}
