//! Which statement instances must stay in order, and questions about how a loop would treat them.

use std::collections::BTreeMap;
use std::rc::Rc;

use loopwright_isl::{Context, Expr, Map, Result, Set, UnionMap};

use super::notation::{FIRST, SECOND, join, number_in};
use super::{Access, ArrayId, Index, Model, StatementId};

const STENCIL_RADIUS: u32 = 4;

/// One loop of a schedule: for each statement in it, the iteration that runs an instance.
pub type Rows = BTreeMap<StatementId, Index>;

/// Where a loop puts the sink of a dependence, seen from its source.
#[derive(Clone, Copy)]
pub enum Distance {
    Negative,
    Zero,
    Positive,
}

/// Pairs of instances whose order matters. None of the relations is empty.
#[derive(Clone)]
pub struct Dependences<'a> {
    pub model: &'a Model,
    pub context: &'a Context,
    edges: Vec<Edge<'a>>,
}

#[derive(Clone)]
struct Edge<'a> {
    source: StatementId,
    sink: StatementId,
    pairs: Rc<Map<'a>>,
}

impl<'a> Dependences<'a> {
    /// Exact flow, anti and output dependences, without those that follow from others through a certain write.
    pub fn compute(model: &'a Model, context: &'a Context) -> Result<Self> {
        let accesses = |wanted: fn(&Access) -> bool| model.relation(context, wanted);
        let (reads, kills) = (accesses(|access| !access.is_write)?, accesses(is_kill)?);
        let may_writes = accesses(|access| access.is_write && !is_kill(access))?;
        let order = UnionMap::parse(context, &source_order(model))?;

        let flow = reads.sources(&kills, &may_writes, &order)?;
        let overwrites = kills.union(&may_writes)?.sources(&kills, &may_writes.union(&reads)?, &order)?;
        let mut edges = Vec::new();
        for pairs in flow.union(&overwrites)?.coalesce()?.maps()? {
            let (source, sink) = pairs.names()?;
            if !pairs.is_empty()? {
                edges.push(Edge { source: number_in(&source), sink: number_in(&sink), pairs: Rc::new(pairs) });
            }
        }
        edges.sort_by_key(|edge| (edge.source, edge.sink));
        Ok(Self { model, context, edges })
    }

    /// The same pairs in a model whose statements are parts of this one's. Analysing the parts would take much longer.
    pub fn between_parts(self, model: &'a Model) -> Result<Self> {
        if model.statements.len() == self.model.statements.len() {
            return Ok(Self { model, ..self });
        }
        let parts_of = |whole: StatementId| {
            let is_part = move |&part: &StatementId| model.statements[part].place == self.model.statements[whole].place;
            let renaming = move |part| format!("{} -> {}", self.model.instance(whole, FIRST), model.instances(part));
            model
                .all_statements()
                .into_iter()
                .filter(is_part)
                .map(move |part| Ok((part, Map::parse(self.context, &model.braces([renaming(part)]))?)))
        };
        let mut edges = Vec::new();
        for edge in &self.edges {
            let sinks = parts_of(edge.sink).collect::<Result<Vec<_>>>()?;
            for (source, renaming) in parts_of(edge.source).collect::<Result<Vec<_>>>()? {
                let from_part = edge.pairs.apply_to_sources(&renaming)?;
                for (sink, renaming) in &sinks {
                    let pairs = from_part.apply_to_sinks(renaming)?.coalesce()?;
                    if !pairs.is_empty()? {
                        edges.push(Edge { source, sink: *sink, pairs: Rc::new(pairs) });
                    }
                }
            }
        }
        Ok(Self { model, context: self.context, edges })
    }

    /// All of them for the scheduler, which is much quicker without the bounds of a stencil's.
    pub fn relaxed(&self) -> Result<UnionMap<'a>> {
        let nothing = UnionMap::parse(self.context, &self.model.braces([]))?;
        self.edges.iter().try_fold(nothing, |union, edge| {
            union.add(edge.pairs.as_stencil(STENCIL_RADIUS)?.as_ref().unwrap_or(&edge.pairs))
        })
    }

    /// The source and sink of each relation.
    pub fn ends(&self) -> impl Iterator<Item = (StatementId, StatementId)> {
        self.edges.iter().map(|edge| (edge.source, edge.sink))
    }

    pub fn relations(&self) -> impl Iterator<Item = (StatementId, StatementId, &Map<'a>)> {
        self.edges.iter().map(|edge| (edge.source, edge.sink, &*edge.pairs))
    }

    pub fn within(&self, statements: &[StatementId]) -> Self {
        self.between(statements, statements)
    }

    pub fn between(&self, sources: &[StatementId], sinks: &[StatementId]) -> Self {
        let edges = self.edges.iter().filter(|edge| sources.contains(&edge.source) && sinks.contains(&edge.sink));
        Self { edges: edges.cloned().collect(), ..*self }
    }

    /// The pairs at this distance in a loop. Those at distance zero are left for the loops inside it to order.
    pub fn at(&self, distance: Distance, rows: &Rows) -> Result<Self> {
        let mut edges = Vec::new();
        for edge in &self.edges {
            edges.extend(self.pairs_at(edge, distance, rows)?.map(|pairs| Edge { pairs: Rc::new(pairs), ..*edge }));
        }
        Ok(Self { edges, ..*self })
    }

    pub fn any_at(&self, distance: Distance, rows: &Rows) -> Result<bool> {
        for edge in &self.edges {
            if self.pairs_at(edge, distance, rows)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the iterations of the loop may run in any order.
    pub fn is_parallel(&self, rows: &Rows) -> Result<bool> {
        Ok(!self.any_at(Distance::Positive, rows)? && !self.any_at(Distance::Negative, rows)?)
    }

    fn pairs_at(&self, edge: &Edge<'a>, distance: Distance, rows: &Rows) -> Result<Option<Map<'a>>> {
        let relation = match distance {
            Distance::Negative => ">",
            Distance::Zero => "=",
            Distance::Positive => "<",
        };
        let text = format!(
            "{} -> {} : {} {relation} {}",
            self.model.instance(edge.source, FIRST),
            self.model.instance(edge.sink, SECOND),
            rows[&edge.source].notation(FIRST),
            rows[&edge.sink].notation(SECOND),
        );
        let pairs = edge.pairs.intersect(&Map::parse(self.context, &self.model.braces([text]))?)?;
        Ok((!pairs.is_empty()?).then_some(pairs))
    }

    /// Divides `statements` into the groups that lie on a cycle, in an order that respects the dependences and
    /// otherwise follows the text.
    pub fn components(&self, statements: &[StatementId]) -> Vec<Vec<StatementId>> {
        let count = self.model.statements.len();
        let mut reaches = vec![vec![false; count]; count];
        self.within(statements).ends().for_each(|(source, sink)| reaches[source][sink] = true);
        for &through in statements {
            for &from in statements {
                for &to in statements {
                    reaches[from][to] |= reaches[from][through] && reaches[through][to];
                }
            }
        }
        let mut rest = statements.to_vec();
        rest.sort_unstable();
        let mut groups = Vec::new();
        while let Some(&next) = rest.iter().find(|&&a| rest.iter().all(|&b| !reaches[b][a] || reaches[a][b])) {
            let group;
            (group, rest) = rest.iter().partition(|&&other| other == next || reaches[other][next]);
            groups.push(group);
        }
        groups
    }
}

impl Model {
    /// The test of the parameters under which a value that the array had before the kernel may be read, if there is one.
    pub fn reads_first_values(&self, context: &Context, array: ArrayId) -> Result<Option<Expr>> {
        let reads = self.relation(context, |access| access.array == array && !access.is_write)?;
        let kills = self.relation(context, |access| access.array == array && is_kill(access))?;
        let when = reads.without_source(&kills, &UnionMap::parse(context, &source_order(self))?)?.parameters()?;
        let always = Set::parse(context, &self.braces([":".into()]))?;
        (!when.is_empty()?).then(|| always.generate_test(&when.coalesce()?)).transpose()
    }

    /// From instances to the elements of the `wanted` accesses.
    fn relation<'c>(&self, context: &'c Context, wanted: impl Fn(&Access) -> bool) -> Result<UnionMap<'c>> {
        let parts = self.accesses().filter(|(_, access)| wanted(access));
        UnionMap::parse(context, &self.braces(parts.map(|(id, access)| self.elements(id, access))))?.coalesce()
    }
}

/// Whether the access is certain to overwrite the element that the model says.
fn is_kill(access: &Access) -> bool {
    access.is_write && access.is_certain && access.subscripts.is_some()
}

/// Maps each instance to its time in the source: places in the text, alternating with counters.
fn source_order(model: &Model) -> String {
    let length = 2 * model.depth() + 2;
    model.braces(model.statements.iter().enumerate().map(|(id, statement)| {
        let loops = statement.loops.iter().enumerate();
        let mut time: Vec<_> =
            loops.flat_map(|(depth, &each)| [model.loops[each].place.to_string(), format!("{FIRST}{depth}")]).collect();
        time.extend([statement.place.0, statement.place.1].map(|place| place.to_string()));
        time.resize(length, "0".into());
        format!("{} -> [{}]", model.instance(id, FIRST), join(time, ", "))
    }))
}
