//! The boxes around the elements that a kernel's bounded accesses reach, and around the iterations of its loops.

use loopwright_isl::{Context, Expr, Map, Result, Set};

use super::notation::{FIRST, counters, join};
use super::{Access, ArrayId, Atom, Condition, Index, Model, Range, Rows, StatementId};

const SMALL_DIVISOR: i128 = 4;

pub struct Extent {
    /// Whether any element is accessed. If none is, `ranges` mean nothing.
    pub is_used: Expr,
    /// The least and the greatest subscript of each dimension.
    pub ranges: Vec<[Expr; 2]>,
}

impl Model {
    /// `None` if no bounded access to the array ever runs. The ranges may be too wide, but for the first if `has_exact_rows`.
    pub fn extent(&self, context: &Context, array: ArrayId, has_exact_rows: bool) -> Result<Option<Extent>> {
        self.extent_of_accesses(context, array, has_exact_rows, |_| true)
    }

    /// The same for some of the accesses.
    pub fn extent_of_accesses(
        &self,
        context: &Context,
        array: ArrayId,
        has_exact_rows: bool,
        wanted: fn(&Access) -> bool,
    ) -> Result<Option<Extent>> {
        if self.arrays[array].rank == 0 {
            return Ok(Some(Extent { is_used: Expr::Integer(1), ranges: Vec::new() }));
        }
        let reached = |dimension| {
            let is_exact = dimension == 0 && has_exact_rows || !self.is_scattered(array, dimension);
            self.subscripts(context, array, dimension, is_exact, wanted)
        };
        self.extent_of(context, &(0..self.arrays[array].rank).map(reached).collect::<Result<Vec<_>>>()?)
    }

    /// The iterations of some loops around the same statements. The ranges may be too wide.
    pub fn extent_of_rows(&self, context: &Context, loops: &[&Rows]) -> Result<Option<Extent>> {
        let reached = |rows: &&Rows| {
            let part = |(&id, row): (&StatementId, &Index)| {
                (id, Range::of_length(row.clone(), 1), &self.statements[id].domain)
            };
            self.values(context, rows.iter().map(part), false)
        };
        self.extent_of(context, &loops.iter().map(reached).collect::<Result<Vec<_>>>()?)
    }

    /// Whether the `wanted` accesses are certain to touch every element of a box, if that `is_used`.
    pub fn certainly_fills(
        &self,
        context: &Context,
        array: ArrayId,
        (is_used, ranges): (&Condition, &[Range]),
        wanted: fn(&Access) -> bool,
    ) -> Result<bool> {
        let element = format!("A{array}{}", counters(ranges.len(), 'e'));
        let side = |(at, Range { first, last }): (_, &Range)| {
            format!(" and {} <= e{at} and e{at} <= {}", first.notation(FIRST), last.notation(FIRST))
        };
        let all = format!("{element} : {}{}", is_used.notation(FIRST), join(ranges.iter().enumerate().map(side), ""));
        let mut touched = Set::parse(context, &self.braces([format!("{element} : 0 = 1")]))?;
        for (id, access) in self.accesses().filter(|(_, access)| access.array == array && wanted(access)) {
            if access.is_certain && access.subscripts.is_some() {
                touched = touched.union(&Map::parse(context, &self.braces([self.elements(id, access)]))?.sinks()?)?;
            }
        }
        Set::parse(context, &self.braces([all]))?.is_subset(&touched)
    }

    /// `sets` have the values along each dimension.
    fn extent_of(&self, context: &Context, sets: &[Set]) -> Result<Option<Extent>> {
        if sets[0].is_empty()? {
            return Ok(None);
        }
        let is_used =
            Set::parse(context, &self.braces([":".into()]))?.generate_test(&sets[0].parameters()?.coalesce()?)?;
        Ok(Some(Extent { is_used, ranges: sets.iter().map(Set::generate_extremes).collect::<Result<_>>()? }))
    }

    /// Whether a subscript is like `100 * i % 32768`, whose exact extremes have more cases than isl can go through.
    pub fn is_scattered(&self, array: ArrayId, dimension: usize) -> bool {
        let (accesses, mut found) = (self.accesses().filter(|(_, access)| access.array == array), false);
        for subscript in accesses.filter_map(|(_, access)| access.subscript(dimension)) {
            subscript.for_each_atom(&mut |atom| {
                let Atom::Floor(dividend, divisor) = atom else { return };
                found |= *divisor > SMALL_DIVISOR && dividend.terms().iter().any(|(_, by)| by.abs() > 1);
            });
        }
        found
    }

    /// Whether a subscript may be negative, or belongs to an access without bounds.
    pub fn may_be_negative(&self, context: &Context, array: ArrayId, dimension: usize) -> Result<bool> {
        let mut tried = Vec::new();
        for (id, access) in self.accesses().filter(|(_, access)| access.array == array) {
            let Some(bounds) = access.bounds(dimension).filter(|_| access.is_bounded()) else { return Ok(true) };
            let points = Condition::less(bounds.first, 0.into()).and(&access.domain);
            if !tried.contains(&points) && !self.is_impossible(self.statements[id].loops.len(), &points, context)? {
                return Ok(true);
            }
            tried.push(points);
        }
        Ok(false)
    }

    /// Whether every value that the first subscript may take is one that it certainly takes.
    pub fn certainly_reaches_rows(&self, context: &Context, array: ArrayId) -> Result<bool> {
        let certain = self.subscripts(context, array, 0, true, |access| access.is_certain)?;
        self.subscripts(context, array, 0, true, |_| true)?.is_subset(&certain)
    }

    fn subscripts<'c>(
        &self,
        context: &'c Context,
        array: ArrayId,
        dimension: usize,
        is_exact: bool,
        wanted: fn(&Access) -> bool,
    ) -> Result<Set<'c>> {
        let accesses =
            self.accesses().filter(|(_, access)| access.array == array && wanted(access) && access.is_bounded());
        self.values(
            context,
            accesses.filter_map(|(id, access)| Some((id, access.bounds(dimension)?, &access.domain))),
            is_exact,
        )
    }

    /// All that lies within a range for some instance, among those of a statement that meet a condition.
    fn values<'c, 'd>(
        &self,
        context: &'c Context,
        ranges: impl Iterator<Item = (StatementId, Range, &'d Condition)>,
        is_exact: bool,
    ) -> Result<Set<'c>> {
        let mut parts = Vec::new();
        for (id, bounds, domain) in ranges {
            let [first, last] = [bounds.first, bounds.last].map(|end| end.notation(FIRST));
            let within = if first == last { format!("e = {first}") } else { format!("{first} <= e <= {last}") };
            let names = counters(self.statements[id].loops.len(), FIRST);
            let body = format!("{within} and {}", domain.notation(FIRST));
            let part = match &names[1..names.len() - 1] {
                "" => format!("[e] : {body}"),
                names => format!("[e] : exists ({names} : {body})"),
            };
            if !parts.contains(&part) {
                parts.push(part);
            }
        }
        let nothing = Set::parse(context, &self.braces(["[e] : 0 = 1".into()]))?;
        parts.into_iter().try_fold(nothing, |union, part| {
            let part = Set::parse(context, &self.braces([part]))?;
            union.union(&if is_exact { part } else { part.relax()? })?.coalesce()
        })
    }
}
