//! Measures the dependences and tiles of a nest, for a picture of them.

use loopwright_ir::{Module, Position};
use loopwright_isl::{Result, Set};

use crate::kernel::QUOTA;
use crate::model::notation::{FIRST, counters};
use crate::model::{Atom, Dependences, Model, StatementId};
use crate::schedule::Tree;

/// The most planes that a nest is seen in.
const MOST_PLANES: usize = 3;

/// The iterations of a nest's deepest statements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// Outermost first.
    pub loops: Vec<String>,
    pub dependences: Vec<Dependence>,
    /// Those that have arrows or cuts, the fullest first.
    pub planes: Vec<Plane>,
}

/// The instances of one statement that must run before some of another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dependence {
    pub source: Option<Position>,
    pub sink: Option<Position>,
    pub arrays: Vec<String>,
    /// The least and the most iterations between them, where there is a limit, in the loops that both have.
    pub distances: Vec<[Option<i64>; 2]>,
}

/// The iterations of two loops, or of the only one twice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plane {
    pub axes: [usize; 2],
    /// The distances of dependences, up to [`Plane::RADIUS`].
    pub arrows: Vec<[i64; 2]>,
    pub cuts: Vec<Cut<[i64; 2]>>,
}

impl Plane {
    pub const RADIUS: i64 = 2;
}

/// A new tile begins wherever the product of `normal` and the counters passes a multiple of `size`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cut<Normal> {
    pub normal: Normal,
    pub size: i64,
}

/// For the nest at this position, and the tiles of `schedule`. Nothing if that takes isl too long.
pub fn measure(
    module: &Module,
    all: &Dependences,
    nest: Option<Position>,
    schedule: Option<&Tree>,
) -> Option<Box<Geometry>> {
    let (model, mut statements) = (all.model, all.model.all_statements());
    let outermost = |id: StatementId| model.statements[id].loops.first().map(|&each| model.loops[each].op);
    statements.retain(|&id| outermost(id).is_some_and(|op| module.position(op) == nest));
    let deepest = *model.deepest(&statements).first()?;
    let cuts = schedule.map_or(Vec::new(), |tree| cuts(tree, model, deepest));
    all.context.renew(QUOTA);
    geometry(module, &all.within(&statements), deepest, &cuts).ok().map(Box::new)
}

fn geometry(module: &Module, within: &Dependences, deepest: StatementId, cuts: &[Cut<Vec<i64>>]) -> Result<Geometry> {
    let model = within.model;
    let loops: Vec<_> = model.statements[deepest].loops.iter().map(|&each| model.loops[each].name.clone()).collect();
    let space = counters(loops.len(), FIRST);
    let points = |condition: &str| Set::parse(within.context, &format!("{{ {space} : {condition} }}"));
    let (mut dependences, mut all) = (Vec::new(), points("false")?);
    for (source, sink, pairs) in within.relations() {
        let (ours, theirs) = (&model.statements[source].loops, &model.statements[sink].loops);
        // The sweeps of a stencil are separate loops over the same points.
        let depth = match ours.len() == loops.len() && theirs.len() == loops.len() {
            true => loops.len(),
            false => ours.iter().zip(theirs).take_while(|(a, b)| a == b).count(),
        };
        let distances = pairs.distances_in(depth)?;
        let dependence = Dependence {
            source: position(module, model, source),
            sink: position(module, model, sink),
            arrays: shared_arrays(model, source, sink),
            distances: (0..depth).map(|level| distances.extremes(level)).collect::<Result<_>>()?,
        };
        dependences.extend((depth > 0 && !dependences.contains(&dependence)).then_some(dependence));
        if depth == loops.len() {
            all = all.union(&distances)?;
        }
    }

    let mut planes = Vec::new();
    let pairs = (0..loops.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
    for axes @ [first, second] in pairs.chain((loops.len() == 1).then_some([0, 0])) {
        let (mut arrows, near) = (Vec::new(), || -Plane::RADIUS..=Plane::RADIUS);
        for arrow @ [x, y] in near().flat_map(|x| near().map(move |y| [x, y])).filter(|&arrow| arrow != [0, 0]) {
            let at = points(&format!("{FIRST}{first} = {x} and {FIRST}{second} = {y}"))?;
            arrows.extend((!all.intersect(&at)?.is_empty()?).then_some(arrow));
        }
        let cuts = cuts.iter().map(|Cut { normal, size }| Cut { normal: axes.map(|axis| normal[axis]), size: *size });
        planes.push(Plane { axes, arrows, cuts: smallest(cuts.filter(|cut| cut.normal != [0, 0]).collect()) });
    }
    planes.sort_by_key(|plane| std::cmp::Reverse((plane.cuts.len().min(2) + plane.arrows.len().min(3), plane.axes)));
    let is_telling = |plane: &&Plane| !plane.arrows.is_empty() || !plane.cuts.is_empty();
    planes.truncate(planes.iter().filter(is_telling).count().min(MOST_PLANES));
    Ok(Geometry { loops, dependences, planes })
}

fn position(module: &Module, model: &Model, statement: StatementId) -> Option<Position> {
    model.statements[statement].ops.iter().rev().find_map(|&op| module.position(op))
}

/// Those that both statements access, and one writes.
fn shared_arrays(model: &Model, source: StatementId, sink: StatementId) -> Vec<String> {
    let (ours, theirs) = (&model.statements[source].accesses, &model.statements[sink].accesses);
    let shared = ours.iter().filter(|a| theirs.iter().any(|b| a.array == b.array && (a.is_write || b.is_write)));
    let mut names: Vec<_> = shared.map(|access| model.arrays[access.array].name.clone()).collect();
    names.sort();
    names.dedup();
    names
}

/// Those of all the tiles around a statement.
fn cuts(tree: &Tree, model: &Model, statement: StatementId) -> Vec<Cut<Vec<i64>>> {
    let depth = model.statements[statement].loops.len();
    let along = |axis, size: u32| Cut {
        normal: (0..depth).map(|at| i64::from(at == axis)).collect::<Vec<_>>(),
        size: size.into(),
    };
    let mut cuts = Vec::new();
    for member in tree.paths().into_iter().filter(|&(id, _)| id == statement).flat_map(|(_, members)| members) {
        if let Some(block) = member.role.block.as_ref().filter(|block| block.statement == statement) {
            cuts.extend([along(block.axes.row, block.rows), along(block.axes.column, block.columns())]);
            cuts.extend(if let [only] = block.axes.depth[..] { Some(along(only, block.depth_chunk)) } else { None });
            // The loops inside are only its stand-ins.
            break;
        }
        for (atom, _) in member.rows[&statement].terms().iter().filter(|_| member.role.tile.is_some()) {
            if let Atom::Floor(row, size) = atom {
                let normal = (0..depth).map(|level| row.coefficient(&Atom::Counter(level)) as i64).collect();
                cuts.push(Cut { normal, size: *size as i64 });
            }
        }
    }
    cuts
}

/// One for each direction. For a contraction that is the tile in registers.
fn smallest(mut cuts: Vec<Cut<[i64; 2]>>) -> Vec<Cut<[i64; 2]>> {
    cuts.sort_by_key(|&Cut { normal: [outer, inner], size }| (inner.abs(), outer, inner, size));
    cuts.dedup_by_key(|cut| cut.normal);
    cuts
}
