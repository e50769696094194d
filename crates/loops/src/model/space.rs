//! The points of a contraction: inequalities that each tie at most two of its variables together, with coefficients of one.
//!
//! That form is closed under projection, which is exact for integers.

use super::{Atom, Condition, Index, Range};

/// The position of a variable among a scope's counters.
pub type Variable = usize;

#[derive(Clone)]
pub struct Space {
    variables: Vec<Variable>,
    /// None of these is negative.
    margins: Vec<Index>,
}

impl Space {
    /// `None` if the condition has another form.
    pub fn new(variables: &[Variable], condition: &Condition) -> Option<Self> {
        let mut space = Self { variables: variables.to_vec(), margins: Vec::new() };
        let parts = if let Condition::All(parts) = condition { &parts[..] } else { std::slice::from_ref(condition) };
        for part in parts {
            let Condition::NonNegative(margin) = part else { return None };
            let linear = variables.iter().map(|&each| Index::counter(each) * coefficient(margin, each));
            let rest = linear.fold(margin.clone(), |rest, term| rest - term);
            let used = space.used_by(margin);
            let is_pair = used.len() == 2 && used.iter().all(|&each| coefficient(margin, each).abs() == 1);
            if !space.used_by(&rest).is_empty() || used.len() > 1 && !is_pair {
                return None;
            }
            space.add(margin.clone());
        }
        Some(space)
    }

    fn used_by(&self, margin: &Index) -> Vec<Variable> {
        self.variables.iter().copied().filter(|&each| margin.uses_counter(each)).collect()
    }

    fn add(&mut self, margin: Index) {
        let margin = match self.used_by(&margin)[..] {
            [] if margin.as_constant().is_some_and(|margin| margin >= 0) => return,
            [only] => margin.floor(coefficient(&margin, only).abs()),
            _ => margin,
        };
        if !self.margins.contains(&margin) {
            self.margins.push(margin);
        }
    }

    fn keeping(&self, is_kept: impl Fn(&[Variable]) -> bool) -> Self {
        let margins = self.margins.iter().filter(|margin| is_kept(&self.used_by(margin))).cloned().collect();
        Self { margins, ..self.clone() }
    }

    /// Just the inequalities among these variables.
    pub fn among(&self, variables: &[Variable]) -> Self {
        self.keeping(|used| used.iter().all(|each| variables.contains(each)))
    }

    /// Just the inequalities between two variables.
    pub fn ties(&self) -> Self {
        self.keeping(|used| used.len() == 2)
    }

    pub fn is_tied(&self, variable: Variable) -> bool {
        self.ties().margins.iter().any(|margin| margin.uses_counter(variable))
    }

    /// Whether higher values of `variable` leave more room for the others.
    pub fn widens_along(&self, variable: Variable) -> bool {
        self.ties().margins.iter().map(|margin| coefficient(margin, variable)).sum::<i128>() > 0
    }

    pub fn from(&self, variable: Variable, first: &Index) -> Self {
        let mut space = self.clone();
        space.add(Index::counter(variable) - first.clone());
        space
    }

    pub fn up_to(&self, variable: Variable, last: &Index) -> Self {
        let mut space = self.clone();
        space.add(last.clone() - Index::counter(variable));
        space
    }

    pub fn within(&self, variable: Variable, range: &Range) -> Self {
        self.from(variable, &range.first).up_to(variable, &range.last)
    }

    /// The points that are in the space for some value of `variable`.
    pub fn for_some(&self, variable: Variable) -> Self {
        let mut space = self.keeping(|used| !used.contains(&variable));
        let side = |sign: i128| self.margins.iter().filter(move |margin| coefficient(margin, variable) == sign);
        side(1).for_each(|lower| side(-1).for_each(|upper| space.add(lower.clone() + upper.clone())));
        space
    }

    /// The points that keep to their ties with `variable` for all its values in `range`.
    pub fn for_all(&self, variable: Variable, range: &Range) -> Self {
        let mut space = self.keeping(|used| !used.contains(&variable));
        for margin in self.ties().margins.iter().filter(|margin| margin.uses_counter(variable)) {
            space.add(at_worst(margin.clone(), variable, range));
        }
        space
    }

    /// Whether a whole box of two variables keeps to the ties between them.
    pub fn holds(&self, sides: [(Variable, &Range); 2]) -> Condition {
        let worst = |margin| sides.iter().fold(margin, |margin, &(variable, range)| at_worst(margin, variable, range));
        let margins = self.among(&sides.map(|(variable, _)| variable)).ties().margins;
        Self { margins: margins.into_iter().map(worst).collect(), ..self.clone() }.condition()
    }

    /// The values of a variable, in terms of the others.
    pub fn range(&self, variable: Variable) -> Range {
        let side = |sign: i128| self.margins.iter().filter(move |margin| coefficient(margin, variable) == sign);
        Range {
            first: Index::max_of(side(1).map(|margin| Index::counter(variable) - margin.clone())),
            last: Index::min_of(side(-1).map(|margin| Index::counter(variable) + margin.clone())),
        }
    }

    /// The values that a variable has at any point, if the space [has one](Self::has_points).
    pub fn extent(&self, variable: Variable) -> Range {
        self.projected(|each| each != variable).range(variable)
    }

    pub fn has_points(&self) -> Condition {
        self.projected(|_| true).condition()
    }

    fn projected(&self, is_dropped: impl Fn(Variable) -> bool) -> Self {
        let dropped = self.variables.iter().copied().filter(|&each| is_dropped(each));
        dropped.fold(self.clone(), |space, each| space.for_some(each))
    }

    pub fn condition(&self) -> Condition {
        Condition::all(self.margins.iter().map(|margin| Condition::at_most(0.into(), margin.clone())))
    }
}

fn at_worst(margin: Index, variable: Variable, range: &Range) -> Index {
    let by = coefficient(&margin, variable);
    margin + (if by > 0 { &range.first } else { &range.last }.clone() - Index::counter(variable)) * by
}

fn coefficient(margin: &Index, variable: Variable) -> i128 {
    margin.coefficient(&Atom::Counter(variable))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(first: i128, last: i128) -> Range {
        Range { first: first.into(), last: last.into() }
    }

    /// `0 <= y <= x <= 9` and `x + y >= 5`
    fn wedge() -> Space {
        let (x, y) = (|| Index::counter(0), || Index::counter(1));
        let sides = [(0.into(), y()), (y(), x()), (x(), 9.into()), (5.into(), x() + y())];
        Space::new(&[0, 1], &Condition::all(sides.map(|(low, high)| Condition::at_most(low, high)))).unwrap()
    }

    #[test]
    fn a_projection_rounds_to_the_integer_points() {
        assert_eq!([wedge().extent(0), wedge().extent(1)], [range(3, 9), range(0, 9)]);
        assert_eq!(wedge().up_to(0, &2.into()).has_points(), Condition::FALSE);
    }

    #[test]
    fn a_common_range_suits_both_ends() {
        assert_eq!(wedge().for_all(0, &range(4, 6)).range(1), range(1, 4));
    }

    #[test]
    fn a_tie_with_another_coefficient_is_refused() {
        assert!(Space::new(&[0, 1], &Condition::at_most(Index::counter(0) * 2, Index::counter(1))).is_none());
    }
}
