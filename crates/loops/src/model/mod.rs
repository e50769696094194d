//! The polyhedral model of a kernel: statements with their domains, accesses and order, and what it assumes.

mod assumptions;
mod condition;
mod dependences;
mod estimate;
mod extents;
mod extract;
mod index;
mod interior;
pub mod notation;
mod privatise;
mod raise;
mod readable;
mod residue;
pub mod space;
mod split;
mod statements;
mod strips;
mod temporaries;

use loopwright_ir::{Op, Type, Value};
use loopwright_isl::{Context, Result, Set};

pub use assumptions::{Assumption, PARAMETER_LIMIT, SAFE_MAGNITUDE, Violation};
pub use condition::Condition;
pub use dependences::{Dependences, Distance, Rows};
pub use estimate::Estimate;
pub use extents::Extent;
pub use extract::extract;
pub use index::{Atom, Index, Range};
pub use interior::separate_interior;
pub use privatise::privatise;
pub use split::split_at_pivots;
pub use temporaries::privatise_arrays;

pub type StatementId = usize;
pub type ArrayId = usize;
pub type LoopId = usize;

#[derive(Clone, Default)]
pub struct Model {
    /// The integers, fixed during the kernel, that bounds, conditions and subscripts use.
    pub parameters: Vec<Parameter>,
    pub arrays: Vec<Array>,
    pub loops: Vec<Loop>,
    /// In the order of the text.
    pub statements: Vec<Statement>,
    /// What makes the source's integers equal to the model's, which never wrap.
    pub assumptions: Vec<Assumption>,
}

#[derive(Clone)]
pub struct Parameter {
    pub value: Value,
    /// The guard checks that the absolute value is at most this, unless the type ensures it.
    pub magnitude: u128,
}

#[derive(Clone)]
pub struct Array {
    /// The memref that the source accesses.
    pub memref: Value,
    /// The pointer that it lies behind, which the fields of a struct share; or else `memref`.
    pub base: Value,
    pub name: String,
    pub element: Type,
    pub rank: usize,
    pub storage: Storage,
    /// Whether the guard makes it to fit its accesses. It then tests even the subscripts that are not affine, so that an
    /// access stays within the part that its affine ones name.
    pub is_window: bool,
    /// Whether it holds copies of a temporary array, which its first subscript numbers.
    pub is_copies: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Storage {
    Argument,
    /// A variable of the kernel. No value passes through it from one iteration of the first `depth` loops to the next.
    Scalar {
        depth: usize,
    },
    /// A scalar or temporary that was given a copy for each iteration, in an array of these sizes.
    Scratch(Vec<Index>),
    /// A scalar that was moved into the array element where its last value goes.
    Merged,
}

#[derive(Clone)]
pub struct Loop {
    pub op: Op,
    pub name: String,
    pub induction_variable: Value,
    /// The induction variable in terms of the counters, which go up in steps of one.
    pub value: Index,
    /// Holds the counter in every iteration of the loops around.
    pub range: Range,
    /// Its place in the order of the text.
    pub place: usize,
    /// Whether its iterations are to use the same elements of scratch arrays in turn.
    pub reuses_scratch: bool,
}

/// Stores, with all that is computed for them. An instance runs as a whole.
#[derive(Clone)]
pub struct Statement {
    /// Outermost first.
    pub loops: Vec<LoopId>,
    pub domain: Condition,
    /// The place in the text of the straight code that it is part of, and a rank within that. The parts of a
    /// statement that was split have the same place.
    pub place: (usize, usize),
    /// In order. They use only each other's results, the induction variables, the arrays and what is fixed during the kernel.
    pub ops: Vec<Op>,
    pub accesses: Vec<Access>,
    /// Roughly, the instructions in one instance.
    pub cost: u32,
    /// Whether it holds a loop that the model does not describe.
    pub hides_loop: bool,
    pub part: Part,
}

/// Which of the instances of a source's statement a statement has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Whole,
    /// Those before, at or after a pivot.
    BesidePivot,
    /// Those that read only other tiles of a triangle, and the rest.
    Far,
    Near,
}

#[derive(Clone)]
pub struct Access {
    pub op: Op,
    pub array: ArrayId,
    pub is_write: bool,
    /// `None` if one of them is not affine, so that any element may be touched.
    pub subscripts: Option<Vec<Index>>,
    /// What is known of each, if `subscripts` is `None`.
    pub hints: Vec<Hint>,
    /// The instances of the statement that may make the access.
    pub domain: Condition,
    /// Whether all those instances make it.
    pub is_certain: bool,
}

#[derive(Clone)]
pub enum Hint {
    Affine(Index),
    Follows {
        /// It is computed from the counters at these depths, and from memory. That guides choices and proves nothing.
        levels: Vec<usize>,
        /// It lies in `0..end`, as a remainder does.
        end: Option<Index>,
    },
}

impl Model {
    /// Drops the statements that run for no values of the parameters, which isl's schedules leave out.
    pub fn drop_unreachable(&mut self, context: &Context) -> Result<()> {
        for statement in self.all_statements().into_iter().rev() {
            let Statement { loops, domain, .. } = &self.statements[statement];
            if self.is_impossible(loops.len(), domain, context)? {
                self.statements.remove(statement);
            }
        }
        Ok(())
    }

    /// Whether no values of the parameters and of `depth` counters meet a condition.
    pub fn is_impossible(&self, depth: usize, condition: &Condition, context: &Context) -> Result<bool> {
        let points =
            format!("{} : {}", notation::counters(depth, notation::FIRST), condition.notation(notation::FIRST));
        Set::parse(context, &self.braces([points]))?.is_empty()
    }

    /// The most loops around any statement.
    pub fn depth(&self) -> usize {
        self.statements.iter().map(|statement| statement.loops.len()).max().unwrap_or(0)
    }

    pub fn all_statements(&self) -> Vec<StatementId> {
        (0..self.statements.len()).collect()
    }

    pub fn accesses(&self) -> impl Iterator<Item = (StatementId, &Access)> {
        self.statements
            .iter()
            .enumerate()
            .flat_map(|(id, statement)| statement.accesses.iter().map(move |each| (id, each)))
    }

    pub fn is_written(&self, array: ArrayId) -> bool {
        self.accesses().any(|(_, access)| access.array == array && access.is_write)
    }

    pub fn counter_ranges(&self, statement: StatementId) -> Vec<Range> {
        self.statements[statement].loops.iter().map(|&each| self.loops[each].range.clone()).collect()
    }

    /// Those of `statements` that are in the most loops, and so do most of the work.
    pub fn deepest(&self, statements: &[StatementId]) -> Vec<StatementId> {
        let depth = |&statement: &StatementId| self.statements[statement].loops.len();
        let most = statements.iter().map(depth).max();
        statements.iter().copied().filter(|statement| Some(depth(statement)) == most).collect()
    }
}

impl Statement {
    pub fn narrowed(&self, condition: &Condition, part: Part) -> Self {
        let mut narrowed = Self { domain: self.domain.and(condition), part, ..self.clone() };
        narrowed.accesses.iter_mut().for_each(|access| access.domain = access.domain.and(condition));
        narrowed
    }

    pub fn is_near_part_of(&self, other: &Self) -> bool {
        self.part == Part::Near && self.place == other.place
    }
}

impl Access {
    /// Whether a step of this counter goes to the next element in memory.
    pub fn runs_along(&self, depth: usize) -> bool {
        let Some((last, outer)) = self.subscripts.as_ref().and_then(|all| all.split_last()) else { return false };
        !(last.clone() - Index::counter(depth)).uses_counter(depth)
            && !outer.iter().any(|each| each.uses_counter(depth))
    }

    /// One subscript, if it is affine, whether or not the others are.
    pub fn subscript(&self, dimension: usize) -> Option<&Index> {
        match (&self.subscripts, self.hints.get(dimension)) {
            (Some(subscripts), _) => Some(&subscripts[dimension]),
            (_, Some(Hint::Affine(subscript))) => Some(subscript),
            _ => None,
        }
    }

    /// The least and the greatest value that one subscript may have in an instance, if the model knows them.
    pub fn bounds(&self, dimension: usize) -> Option<Range> {
        match (self.subscript(dimension), self.hints.get(dimension)) {
            (Some(subscript), _) => Some(Range { first: subscript.clone(), last: subscript.clone() }),
            (_, Some(Hint::Follows { end: Some(end), .. })) => Some(Range { first: 0.into(), last: end.clone() - 1 }),
            _ => None,
        }
    }

    pub fn is_bounded(&self) -> bool {
        (0..self.hints.len()).all(|dimension| self.bounds(dimension).is_some())
    }

    pub fn uses_counter(&self, depth: usize) -> bool {
        self.subscripts.as_ref().is_none_or(|subscripts| subscripts.iter().any(|each| each.uses_counter(depth)))
    }
}

impl Array {
    pub fn element_bytes(&self) -> u32 {
        element_bytes(self.element)
    }
}

/// The distance between neighbouring scalars of this type in memory.
pub fn element_bytes(element: Type) -> u32 {
    element.width().expect("arrays hold numbers").div_ceil(8).next_power_of_two()
}
