//! What the model takes for granted about integers, and the values of the parameters for which that is false.

use loopwright_isl::{Context, Expr, Result, Set};

use super::notation::{FIRST, braces, counters, join};
use super::{Array, ArrayId, Atom, Condition, Index, Model, Storage};

/// The guard passes only parameters, sizes and strides of at most this absolute value.
pub const PARAMETER_LIMIT: u128 = 1 << 40;

/// With parameters so limited, every function in the model and in the generated loops is shown to stay below this.
/// That leaves room to add a few of them in 64 bits.
pub const SAFE_MAGNITUDE: u128 = 1 << 60;

/// `holds` is true at every point of `domain`, which is in `depth` loops.
#[derive(Clone, PartialEq, Eq)]
pub struct Assumption {
    pub depth: usize,
    pub domain: Condition,
    pub holds: Condition,
}

/// A test that is true when the kernel must not run.
pub struct Violation {
    pub test: Expr,
    /// The array and dimension whose subscripts would be out of range. The test reads that size as one more parameter.
    pub dimension: Option<(ArrayId, usize)>,
}

impl Violation {
    pub fn is_certain(&self) -> bool {
        self.test == Expr::Integer(1)
    }
}

impl Model {
    /// Tests for each way in which the model can be false of the source, apart from overlapping arrays.
    /// `shape` gives the sizes that an array's type fixes.
    pub fn violations(&self, context: &Context, shape: impl Fn(&Array) -> Vec<Option<i64>>) -> Result<Vec<Violation>> {
        let mut violations = Vec::new();
        violations.extend(self.violation(context, &self.assumptions, None)?);
        for (array, each) in
            self.arrays.iter().enumerate().filter(|(_, array)| array.storage == Storage::Argument && !array.is_window)
        {
            for (dimension, size) in shape(each).into_iter().enumerate() {
                let dynamic = Atom::Parameter(self.parameters.len()).into();
                let size = size.map_or(dynamic, |size| i128::from(size).into());
                let assumptions = self.subscripts_in_range(array, dimension, &size);
                violations.extend(self.violation(context, &assumptions, Some((array, dimension)))?);
            }
        }
        Ok(violations)
    }

    fn subscripts_in_range(&self, array: ArrayId, dimension: usize, size: &Index) -> Vec<Assumption> {
        let mut assumptions = Vec::new();
        for (id, access) in self.accesses().filter(|(_, access)| access.array == array) {
            let Some(subscripts) = &access.subscripts else { continue };
            let (statement, subscript) = (&self.statements[id], &subscripts[dimension]);
            let assumption = Assumption {
                depth: statement.loops.len(),
                domain: access.domain.clone(),
                holds: Condition::at_most(0.into(), subscript.clone())
                    .and(&Condition::less(subscript.clone(), size.clone())),
            };
            if !assumptions.contains(&assumption) {
                assumptions.push(assumption);
            }
        }
        assumptions
    }

    fn violation(
        &self,
        context: &Context,
        assumptions: &[Assumption],
        dimension: Option<(ArrayId, usize)>,
    ) -> Result<Option<Violation>> {
        let parse = |text: String| Set::parse(context, &braces(self.parameters.len() + 1, [text]));
        let mut broken = parse(": 0 = 1".into())?;
        for Assumption { depth, domain, holds } in assumptions {
            let points = join([counters(*depth, FIRST), domain.and(&holds.negated()).notation(FIRST)], " : ");
            broken = broken.union(&parse(points)?.parameters()?)?.coalesce()?;
        }
        if broken.is_empty()? {
            return Ok(None);
        }
        Ok(Some(Violation { test: parse(":".into())?.generate_test(&broken)?, dimension }))
    }
}
