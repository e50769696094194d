//! Sets and relations of integer points, and data-flow analysis on them.

use crate::binding::{Id, Val, dimension};
use crate::{Error, Result};

object! {
    /// Points in one space, such as `[n] -> { S[i] : 0 <= i < n }`.
    pub Set: isl_set_free, isl_set_copy, isl_set_read_from_str
}

methods! { Set:
    pub fn is_empty(keep) -> bool = isl_set_is_empty;
    pub fn is_equal(keep, other: keep Set) -> bool = isl_set_is_equal;
    pub fn union(take, other: take Set) -> Set = isl_set_union;
    pub fn intersect(take, other: take Set) -> Set = isl_set_intersect;
    fn merged(take) -> Set = isl_set_coalesce;
    /// A superset that needs no quotients or existential variables.
    pub fn relax(take) -> Set = isl_set_remove_divs;
    pub fn apply(take, map: take Map) -> Set = isl_set_apply;
    /// The values of the parameters for which the set has a point.
    pub fn parameters(take) -> Set = isl_set_params;
}

object! {
    /// A relation between two spaces, such as `{ S[i] -> A[i + 1] }`.
    pub Map: isl_map_free, isl_map_copy, isl_map_read_from_str
}

methods! { Map:
    pub fn is_empty(keep) -> bool = isl_map_is_empty;
    pub fn intersect(take, other: take Map) -> Map = isl_map_intersect;

    fn union(take, other: take Map) -> Map = isl_map_union;
    fn merged(take) -> Map = isl_map_coalesce;
    fn is_subset(keep, other: keep Map) -> bool = isl_map_is_subset;
    pub fn apply_to_sources(take, map: take Map) -> Map = isl_map_apply_domain;
    pub fn apply_to_sinks(take, map: take Map) -> Map = isl_map_apply_range;
    fn count(keep, side: int c_int) -> c_int = isl_map_dim;
    fn unnamed(take, side: int c_int) -> Map = isl_map_reset_tuple_id;
    fn without(take, side: int c_int, first: int c_int, count: int c_int) -> Map = isl_map_project_out;
    pub fn sinks(take) -> Set = isl_map_range;
    fn distances(take) -> Set = isl_map_deltas;
    fn tuple(keep, side: int c_int) -> Id = isl_map_get_tuple_id;
    fn named(take, side: int c_int, name: take Id) -> Map = isl_map_set_tuple_id;
}

impl<'c> Map<'c> {
    /// If all the pairs lie at a few short distances, as in a stencil: every pair at one of those distances.
    pub fn as_stencil(&self, radius: u32) -> Result<Option<Self>> {
        let depth = self.count(dimension::INPUT)?;
        if depth != self.count(dimension::OUTPUT)? {
            return Ok(None);
        }
        let distances = self.distances_in(depth as usize)?;
        let sides: Vec<_> = (0..depth).map(|_| format!("-{radius}:{radius}")).collect();
        let near = Set::parse(self.context, &format!("{{ [{}] }}", sides.join(", ")))?;
        if distances.is_one_point()? || !distances.is_subset(&near)? {
            return Ok(None);
        }
        let named = |map: Self, side| map.named(side, &self.tuple(side)?);
        [dimension::INPUT, dimension::OUTPUT].into_iter().try_fold(distances.translation()?, named).map(Some)
    }

    /// The differences between the first `depth` coordinates of each sink and its source, for any parameters.
    pub fn distances_in(&self, depth: usize) -> Result<Set<'c>> {
        let cut = |map: Self, side| map.without(side, depth as _, map.count(side)? - depth as i32)?.unnamed(side);
        cut(cut(self.unnamed(dimension::INPUT)?, dimension::INPUT)?, dimension::OUTPUT)?
            .distances()?
            .for_any_parameters()
    }

    /// The names of the two spaces.
    pub fn names(&self) -> Result<(String, String)> {
        Ok((self.tuple(dimension::INPUT)?.name()?, self.tuple(dimension::OUTPUT)?.name()?))
    }
}

object! {
    /// Sets in any number of spaces.
    pub UnionSet: isl_union_set_free, isl_union_set_copy, isl_union_set_read_from_str
}

methods! { UnionSet:
    /// A superset in fewer parts, which is nearly always the same set.
    pub fn coalesce(take) -> UnionSet = isl_union_set_coalesce;
    fn set_list(keep) -> SetList = isl_union_set_get_set_list;
}

methods! { Set:
    fn name(keep) -> String = isl_set_get_tuple_name;
    fn for_any_parameters(take) -> Set = isl_set_project_out_all_params;
    pub fn is_subset(keep, other: keep Set) -> bool = isl_set_is_subset;
    fn count(keep, side: int c_int) -> c_int = isl_set_dim;
    fn without(take, side: int c_int, first: int c_int, count: int c_int) -> Set = isl_set_project_out;
    fn greatest_value(take, position: int c_int) -> Val = isl_set_dim_max_val;
    fn least_value(take, position: int c_int) -> Val = isl_set_dim_min_val;
    fn translation(take) -> Map = isl_set_translation;
    fn is_one_point(keep) -> bool = isl_set_is_singleton;
}

impl Set<'_> {
    /// The first `kept` coordinates of its points.
    pub fn project(&self, kept: usize) -> Result<Self> {
        self.without(dimension::OUTPUT, kept as _, self.count(dimension::OUTPUT)? - kept as i32)
    }

    /// The greatest first coordinate of any point. `None` if there is no point or no limit.
    pub fn maximum(&self) -> Result<Option<i64>> {
        limit(&self.greatest_value(0)?)
    }

    /// The least and the greatest value of one coordinate, likewise.
    pub fn extremes(&self, position: usize) -> Result<[Option<i64>; 2]> {
        Ok([limit(&self.least_value(position as _)?)?, limit(&self.greatest_value(position as _)?)?])
    }
}

fn limit(value: &Val) -> Result<Option<i64>> {
    match value.to_i64() {
        Err(Error::Unrepresentable(_)) => Ok(None),
        value => value.map(Some),
    }
}

list! { SetList of Set: isl_set_list_free, isl_set_list_size, isl_set_list_get_at }

impl UnionSet<'_> {
    /// The names of the spaces, sorted.
    pub(crate) fn names(&self) -> Result<Vec<String>> {
        let mut names = self.set_list()?.items()?.iter().map(Set::name).collect::<Result<Vec<_>>>()?;
        names.sort();
        Ok(names)
    }
}

object! {
    /// Relations between any number of spaces.
    pub UnionMap: isl_union_map_free, isl_union_map_copy, isl_union_map_read_from_str
}

methods! { UnionMap:
    pub fn union(take, other: take UnionMap) -> UnionMap = isl_union_map_union;
    pub fn add(take, map: take Map) -> UnionMap = isl_union_map_add_map;
    /// The values of the parameters for which there is a pair.
    pub fn parameters(take) -> Set = isl_union_map_params;

    fn map_list(keep) -> MapList = isl_union_map_get_map_list;
    fn as_sink(take) -> AccessInfo = isl_union_access_info_from_sink;
}

list! { MapList of Map: isl_map_list_free, isl_map_list_size, isl_map_list_get_at }

object! { AccessInfo: isl_union_access_info_free, isl_union_access_info_copy }

methods! { AccessInfo:
    fn must_source(take, accesses: take UnionMap) -> AccessInfo = isl_union_access_info_set_must_source;
    fn may_source(take, accesses: take UnionMap) -> AccessInfo = isl_union_access_info_set_may_source;
    fn order(take, schedule: take UnionMap) -> AccessInfo = isl_union_access_info_set_schedule_map;
    fn compute_flow(take) -> Flow = isl_union_access_info_compute_flow;
}

object! { Flow: isl_union_flow_free }

methods! { Flow:
    fn may_dependence(keep) -> UnionMap = isl_union_flow_get_may_dependence;
    fn may_no_source(keep) -> UnionMap = isl_union_flow_get_may_no_source;
}

impl<'c> UnionMap<'c> {
    /// The relations for each pair of spaces, in no particular order.
    pub fn maps(&self) -> Result<Vec<Map<'c>>> {
        self.map_list()?.items()
    }

    /// Relates each of these accesses, as a sink, to the last of `must` that touched its element before it under
    /// `order`, and to all of `may` since then. The result maps sources to sinks.
    pub fn sources(&self, must: &Self, may: &Self, order: &Self) -> Result<Self> {
        self.as_sink()?.must_source(must)?.may_source(may)?.order(order)?.compute_flow()?.may_dependence()
    }

    /// Those of these accesses whose element none of `must` has touched before them under `order`.
    pub fn without_source(&self, must: &Self, order: &Self) -> Result<Self> {
        self.as_sink()?.must_source(must)?.order(order)?.compute_flow()?.may_no_source()
    }
}

macro_rules! checked_coalescing {
    ($($ty:ident),*) => {$(
        impl $ty<'_> {
            /// The same points, perhaps in fewer parts. isl 0.25 can add points as it merges, so its result is checked.
            pub fn coalesce(&self) -> Result<Self> {
                let merged = self.merged()?;
                if merged.is_subset(self)? { Ok(merged) } else { self.union(self) }
            }
        }
    )*};
}

checked_coalescing!(Set, Map);

impl UnionMap<'_> {
    /// isl's own function for this works in place, which would leave nothing to check against.
    pub fn coalesce(&self) -> Result<Self> {
        self.maps()?.iter().try_fold(Self::parse(self.context, "{ }")?, |union, map| union.add(&map.coalesce()?))
    }
}
