//! Decides the condition of each free, and of each other edit, as a constant or as a flag.

mod flags;
mod formulas;
mod questions;
mod solve;

use std::slice;

use loopwright_dialects::memref;
use loopwright_ir::{Module, Op, OpView, Use, Value};

use super::analyse::{Analyses, Holder, Place, Role, Table, memref_uses};
use super::program::{BodyId, Program};
pub use flags::{Flag, Flags, Term, TermId};
use formulas::Formula;
use questions::{Property, Questions};

/// The edits to make. `C` is a condition.
pub struct Edits<C> {
    pub frees: Vec<Free<C>>,
    /// The operands that the program frees, each with the condition that its buffer is not one of those that we free.
    pub written: Vec<(Use, C)>,
    /// With the condition that it may free its source.
    pub reallocations: Vec<(memref::Realloc, C)>,
    pub tables: Vec<OwningTable<C>>,
    pub boundaries: Vec<Boundary<C>>,
}

pub struct Free<C> {
    pub body: BodyId,
    pub holder: Holder,
    pub value: Value,
    pub place: Place,
    pub condition: C,
    /// The condition that the operation before has taken over the buffer instead.
    pub handed_over: Option<C>,
}

pub struct OwningTable<C> {
    pub value: Value,
    /// With the condition that the stored row becomes the table's.
    pub stores: Vec<(Op, C)>,
    pub is_overwritten: bool,
}

/// An exposed function, which must give its caller a buffer of its own for each memref result.
pub struct Boundary<C> {
    pub body: BodyId,
    pub results: Vec<ExposedResult<C>>,
}

/// A memref result, with the condition that it needs no copy.
pub struct ExposedResult<C> {
    pub slot: usize,
    pub at_returns: Vec<C>,
    /// The same, as a further result would tell it to a caller.
    pub column: C,
}

pub struct Plan {
    pub edits: Edits<Flag>,
    pub flags: Flags,
}

pub fn decide(module: &Module, program: &Program, analyses: &Analyses) -> Plan {
    let mut questions = Questions::new(module, program, analyses);
    let mut edits = Edits {
        frees: Vec::new(),
        written: Vec::new(),
        reallocations: Vec::new(),
        tables: Vec::new(),
        boundaries: Vec::new(),
    };
    for (body, analysis) in analyses {
        let holders = &analysis.holders;
        // The deaths were found backwards.
        for death in analysis.lifetimes.deaths.iter().rev() {
            let (holder, place) = (death.holder, death.place);
            let (condition, handed_over) =
                (questions.frees(body, death), death.handover.map(|operand| questions.hands_over(body, operand)));
            edits.frees.push(Free { body, holder, value: holders[holder].value, place, condition, handed_over });
        }
        for (operand, value, role) in analysis.ops.iter().flat_map(|&op| memref_uses(module, program, op)) {
            if role == Role::Freed {
                let is_foreign = questions.has(body, holders.of(value), Property::FOREIGN);
                edits.written.push((operand, is_foreign));
            } else if role == Role::Reallocated {
                let is_foreign = questions.has(body, holders.of(value), Property::FOREIGN);
                let is_given = questions.hands_over(body, operand);
                edits
                    .reallocations
                    .push((memref::Realloc::wrap(operand.op), questions.formulas.or(is_foreign, is_given)));
            }
        }
        for (holder, table) in holders.all().filter_map(|holder| Some((holder, analysis.custody.tables.get(&holder)?)))
        {
            edits.tables.push(owning_table(&mut questions, body, holders[holder].value, table));
        }
        if program.bodies[body].function.as_ref().is_some_and(|function| function.is_exposed) {
            edits.boundaries.push(boundary(module, program, &mut questions, body));
        }
    }
    let (flags, solution) = solve::solve(&program.channels, &questions.answer_all());
    Plan { edits: edits.map(|formula| solution[formula]), flags }
}

fn owning_table(questions: &mut Questions, body: BodyId, value: Value, table: &Table) -> OwningTable<Formula> {
    let mut adopts = |row: Option<Holder>| row.map_or(Formula::FALSE, |row| questions.is_given_new(body, row));
    let stores = table.stores.iter().map(|&(store, row)| (store, adopts(row))).collect();
    OwningTable { value, stores, is_overwritten: table.is_overwritten }
}

fn boundary(module: &Module, program: &Program, questions: &mut Questions, body: BodyId) -> Boundary<Formula> {
    let function = program.function(body);
    let types = &function.view.function_type(module).results;
    let result = |slot| {
        let returns = program.channels[function.results].senders.iter();
        let each: Vec<Formula> =
            returns.map(|sender| questions.needs_no_copy(body, module.operands(sender.op), slot)).collect();
        ExposedResult { slot, at_returns: each.clone(), column: questions.formulas.column(function.results, each) }
    };
    Boundary { body, results: (0..types.len()).filter(|&slot| types[slot].is_memref()).map(result).collect() }
}

impl Edits<Flag> {
    /// The flags that the edits need.
    pub fn conditions(&self, program: &Program) -> Vec<Flag> {
        let mut all: Vec<Flag> = self.frees.iter().map(|free| free.condition).collect();
        all.extend(self.written.iter().map(|&(_, flag)| flag));
        all.extend(self.reallocations.iter().map(|&(_, flag)| flag));
        all.extend(self.tables.iter().flat_map(|table| &table.stores).map(|&(_, flag)| flag));
        for boundary in &self.boundaries {
            let is_called = !program.function(boundary.body).calls.is_empty();
            all.extend(
                boundary
                    .results
                    .iter()
                    .flat_map(|it| if is_called { slice::from_ref(&it.column) } else { &it.at_returns }),
            );
        }
        all
    }
}

impl<C> Edits<C> {
    fn map<D>(self, convert: impl Fn(C) -> D + Copy) -> Edits<D> {
        fn pairs<A, C, D>(list: Vec<(A, C)>, convert: impl Fn(C) -> D) -> Vec<(A, D)> {
            list.into_iter().map(|(subject, condition)| (subject, convert(condition))).collect()
        }
        let free = |Free { body, holder, value, place, condition, handed_over }| Free {
            body,
            holder,
            value,
            place,
            condition: convert(condition),
            handed_over: handed_over.map(convert),
        };
        let table = |OwningTable { value, stores, is_overwritten }| OwningTable {
            value,
            stores: pairs(stores, convert),
            is_overwritten,
        };
        let result = |ExposedResult { slot, at_returns, column }| ExposedResult {
            slot,
            at_returns: at_returns.into_iter().map(convert).collect(),
            column: convert(column),
        };
        let boundary =
            |Boundary { body, results }| Boundary { body, results: results.into_iter().map(result).collect() };
        Edits {
            frees: self.frees.into_iter().map(free).collect(),
            written: pairs(self.written, convert),
            reallocations: pairs(self.reallocations, convert),
            tables: self.tables.into_iter().map(table).collect(),
            boundaries: self.boundaries.into_iter().map(boundary).collect(),
        }
    }
}
