//! The order in which statement instances run, as a tree of loops and sequences.

mod audit;
mod check;
mod compute;
mod notation;

pub use check::{can_promote, is_legal};
pub use compute::{by_isl, for_any_size, source_order};
pub use notation::{Loops, generate_loops};

use crate::model::{Estimate, Model, Rows, StatementId};

#[derive(Clone, Debug)]
pub enum Tree {
    Statement(StatementId),
    Sequence(Vec<Tree>),
    /// Nested loops, outermost first. They may be permuted and tiled freely.
    Band(Vec<Member>, Box<Tree>),
}

/// One loop.
#[derive(Clone, Debug)]
pub struct Member {
    pub rows: Rows,
    pub role: Role,
}

/// How a loop is to be run. [`is_legal`] proves what each choice needs.
#[derive(Clone, Debug, Default)]
pub struct Role {
    /// For a loop over tiles: their size along it.
    pub tile: Option<u32>,
    /// For a loop over tiles: whether it steps through their wavefronts.
    pub is_wavefront: bool,
    /// Only remarks read it.
    pub pattern: Option<Pattern>,
    /// Run on threads, when the first estimate is at least the second.
    pub threads: Option<(Estimate, Estimate)>,
    /// The same, in shares with partial results, if the generated loop is found to do nothing but accumulate.
    pub shares: Option<(Estimate, Estimate)>,
    /// Each iteration is run by other threads of a GPU.
    pub is_on_grid: bool,
    pub is_vector: bool,
    /// Run this many iterations together, inside the loops that it holds.
    pub jam: Option<u32>,
    /// Keep the elements that it writes in every iteration in registers.
    pub promotes: bool,
    /// For the loop over a contraction's rows: how to run it and all that it holds in blocks.
    pub block: Option<std::rc::Rc<crate::block::Block>>,
}

/// What a loop steps through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    Diamonds,
    Panels,
    AntiDiagonals,
}

impl Tree {
    pub fn sequence(children: impl IntoIterator<Item = Self>) -> Self {
        let flat = |child| if let Self::Sequence(inner) = child { inner } else { vec![child] };
        let mut children: Vec<_> = children.into_iter().flat_map(flat).collect();
        if children.len() == 1 { children.remove(0) } else { Self::Sequence(children) }
    }

    /// Just `child` if there are no members.
    pub fn band(members: Vec<Member>, child: Self) -> Self {
        if members.is_empty() { child } else { Self::Band(members, Box::new(child)) }
    }

    /// Puts `self` inside one loop for each member.
    pub fn inside(self, members: Vec<Member>) -> Self {
        members.into_iter().rev().fold(self, |child, member| Self::Band(vec![member], Box::new(child)))
    }

    pub fn statements(&self) -> Vec<StatementId> {
        self.paths().into_iter().map(|(statement, _)| statement).collect()
    }

    /// Each statement in order, with the loops around it.
    pub fn paths(&self) -> Vec<(StatementId, Vec<&Member>)> {
        match self {
            Self::Statement(statement) => vec![(*statement, Vec::new())],
            Self::Sequence(children) => children.iter().flat_map(Self::paths).collect(),
            Self::Band(members, child) => {
                let prefixed = |(statement, inner)| (statement, members.iter().chain(inner).collect());
                child.paths().into_iter().map(prefixed).collect()
            }
        }
    }

    /// The same loops around fewer statements, of which it has at least one.
    pub fn restricted(&self, statements: &[StatementId]) -> Self {
        let kept = |tree: &Self| tree.statements().into_iter().filter(|id| statements.contains(id)).collect::<Vec<_>>();
        match self {
            Self::Statement(_) => self.clone(),
            Self::Sequence(children) => Self::sequence(
                children.iter().filter(|child| !kept(child).is_empty()).map(|child| child.restricted(statements)),
            ),
            Self::Band(members, child) => Self::Band(
                members.iter().map(|member| member.restricted(&kept(self))).collect(),
                Box::new(child.restricted(statements)),
            ),
        }
    }

    pub fn has_loops(&self) -> bool {
        self.paths().iter().any(|(_, members)| !members.is_empty())
    }
}

impl Member {
    pub fn new(rows: Rows) -> Self {
        Self { rows, role: Role::default() }
    }

    pub fn through(mut self, pattern: Pattern) -> Self {
        self.role.pattern = Some(pattern);
        self
    }

    pub fn statements(&self) -> Vec<StatementId> {
        self.rows.keys().copied().collect()
    }

    pub fn restricted(&self, statements: &[StatementId]) -> Self {
        let rows = statements.iter().map(|statement| (*statement, self.rows[statement].clone())).collect();
        Self { rows, role: self.role.clone() }
    }

    /// The loop over the anti-diagonals of two.
    pub fn plus(&self, other: &Self) -> Self {
        Self::new(self.rows.iter().map(|(&id, row)| (id, row.clone() + other.rows[&id].clone())).collect())
    }

    /// The loop that steps through this one in strips of `size` iterations.
    pub fn strips(&self, size: u32) -> Self {
        let rows = self.rows.iter().map(|(&statement, row)| (statement, row.floor(size.into()))).collect();
        Self { rows, role: Role { tile: Some(size), ..Role::default() } }
    }

    /// Whether it is known to have so few iterations that it would be all overhead as an inner loop.
    pub fn is_short(&self, model: &Model) -> bool {
        self.extent(model).known().is_some_and(|count| count < 4)
    }

    /// What remarks call it.
    pub fn name(&self, model: &Model) -> String {
        let statement = model.deepest(&self.statements())[0];
        model.name_of_row(statement, &self.rows[&statement])
    }

    /// Roughly how many values the loop takes, over all iterations of the loops around it.
    pub fn extent(&self, model: &Model) -> Estimate {
        let statement = model.deepest(&self.statements())[0];
        Estimate::Count(self.rows[&statement].range(&model.counter_ranges(statement)).count())
    }
}
