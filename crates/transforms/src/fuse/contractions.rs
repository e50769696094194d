//! Merges the loops of a product that play one role, so that it has one long loop of rows and one of columns.
//!
//! The loop optimiser blocks a product along two loops. A convolution's image has two or three, each too short to fill
//! a register tile or to pay for packing the filter. An operand in which the merged loops are not neighbouring
//! dimensions is copied into one where they are.

use loopwright_dialects::indexing::{projected_loops, projection};
use loopwright_dialects::linalg::{Generic, Structured};
use loopwright_dialects::memref::element_bytes;
use loopwright_dialects::tensor::{CollapseShape, Empty, ExpandShape};
use loopwright_ir::{AffineExpr, AffineMap, Builder, Module, Type, Value, require};

/// The fewest rows, columns and terms in a sum for which a copy of an operand pays.
const LEAST_SIDE: i64 = 16;
/// A loop of this many iterations needs no neighbour to fill its blocks.
const LONG_LOOP: i64 = 192;
const MOST_COPIED_BYTES: u64 = 64 << 20;

/// Loops that become one, outermost first.
type Group = Vec<usize>;

pub(super) fn flatten(builder: &mut Builder, nest: Structured) -> Option<()> {
    let (&[a, b], &[output]) = (nest.inputs(builder), nest.outputs(builder)) else { return None };
    require(nest.indices(builder).is_empty() && [0, 1].iter().all(|&input| nest.uses_elements(builder, input)))?;
    let (maps, sizes) =
        (nest.indexing_maps(builder), nest.static_loop_sizes(builder).into_iter().collect::<Option<Vec<i64>>>()?);
    let groups = groups(&maps, &sizes)?;
    let size = |group: &Group| group.iter().fold(1_i64, |size, &each| size.saturating_mul(sizes[each]));
    let parts =
        [0, 1].map(|input| Part::of(builder, builder.operands(nest.op())[input], &maps[input], &groups, &sizes));
    let is_side = |own: &Part, other: &Part, at: usize| {
        own.groups.contains(&at) && !other.groups.contains(&at) && size(&groups[at]) >= LEAST_SIDE
    };
    let sides =
        [(0, 1), (1, 0)].map(|(own, other)| (0..groups.len() - 1).rfind(|&at| is_side(&parts[own], &parts[other], at)));
    let is_broken = |at: usize| groups[at].iter().all(|&each| sizes[each] < size(&groups[at]).min(LONG_LOOP));
    require(size(groups.last()?) >= LEAST_SIDE && (is_broken(sides[0]?) | is_broken(sides[1]?)))?;
    for part in parts.iter().filter(|part| !part.is_in_order) {
        let count = part.groups.iter().fold(1_i64, |count, &at| count.saturating_mul(size(&groups[at])));
        require(
            element_bytes(builder.ty(part.tensor).element()?)?.saturating_mul(count.unsigned_abs())
                <= MOST_COPIED_BYTES,
        )?;
    }

    let (result, outer) = (builder.results(nest.op())[0], &groups[..groups.len() - 1]);
    require(
        [a, b, output].iter().all(|&tensor| builder.ty(tensor).shape().is_some_and(|shape| !shape.contains(&None))),
    )?;
    let inputs = [0, 1].map(|input| parts[input].merged(builder, &maps[input], &groups, &sizes));
    let dimensions = runs(outer.iter().map(Vec::len));
    let start = CollapseShape::build(builder, output, &dimensions);
    let maps = [&parts[0].groups[..], &parts[1].groups, &(0..outer.len()).collect::<Vec<_>>()]
        .map(|own| projection(groups.len(), own.iter().copied()));
    let reductions: Vec<bool> = (0..groups.len()).map(|at| at == outer.len()).collect();
    let flat = Generic::around(builder, [&inputs, &[start]], &maps, &reductions, builder.regions(nest.op())[0]);
    let expanded = ExpandShape::build(builder, builder.results(flat.op())[0], &dimensions, builder.ty(result));
    builder.replace_op(nest.op(), &[expanded]);
    Some(())
}

fn uses_loop(subscripts: &[AffineExpr], the_loop: usize) -> bool {
    let mut found = false;
    subscripts
        .iter()
        .for_each(|subscript| subscript.for_each_leaf(&mut |leaf| found |= *leaf == AffineExpr::Dim(the_loop as u32)));
    found
}

/// The runs of the output's dimensions that index the same inputs, and last the loops of the sum in their own order.
fn groups(maps: &[AffineMap], sizes: &[i64]) -> Option<Vec<Group>> {
    let (outer, inputs_of) =
        (projected_loops(&maps[2])?, |each: usize| [0, 1].map(|input| uses_loop(maps[input].results(), each)));
    let sum: Group = (0..sizes.len()).filter(|each| !outer.contains(each)).collect();
    require(sum.iter().all(|&each| inputs_of(each) == [true; 2]))?;
    let mut groups: Vec<Group> = outer.chunk_by(|&a, &b| inputs_of(a) == inputs_of(b)).map(<[usize]>::to_vec).collect();
    groups.push(sum);
    Some(groups)
}

/// `[[0, 1], [2]]` for the lengths 2 and 1.
fn runs(lengths: impl Iterator<Item = usize>) -> Vec<Vec<usize>> {
    let mut next = 0..;
    lengths.map(|length| next.by_ref().take(length).collect()).collect()
}

/// How an input is indexed by the merged loops.
struct Part {
    tensor: Value,
    /// The groups that index it, in the order of the last of its dimensions that each does.
    groups: Vec<usize>,
    /// Whether its dimensions are just the loops of those groups, in turn.
    is_in_order: bool,
}

impl Part {
    fn of(module: &Module, tensor: Value, map: &AffineMap, groups: &[Group], sizes: &[i64]) -> Self {
        let last = |group: &Group| {
            let dimension = |&each: &usize| {
                map.results().iter().rposition(|subscript| uses_loop(std::slice::from_ref(subscript), each))
            };
            group.iter().filter_map(dimension).max()
        };
        let mut own: Vec<usize> = (0..groups.len()).filter(|&at| last(&groups[at]).is_some()).collect();
        // Where a window and the image share a dimension, the longer loop of the two goes last.
        own.sort_by_key(|&at| (last(&groups[at]), groups[at].last().map(|&each| sizes[each])));
        let loops: Vec<usize> = own.iter().flat_map(|&at| groups[at].iter().copied()).collect();
        Self { tensor, is_in_order: module.ty(tensor).is_tensor() && projected_loops(map) == Some(loops), groups: own }
    }

    fn merged(&self, builder: &mut Builder, map: &AffineMap, groups: &[Group], sizes: &[i64]) -> Value {
        let loops: Vec<usize> = self.groups.iter().flat_map(|&at| groups[at].iter().copied()).collect();
        let mut tensor = self.tensor;
        if !self.is_in_order {
            let place =
                |each| loops.iter().position(|&own| own == each).map_or(0.into(), |at| AffineExpr::Dim(at as u32));
            let renamed: Vec<AffineExpr> = (0..sizes.len()).map(place).collect();
            let read = AffineMap::new(
                loops.len(),
                0,
                map.results().iter().map(|subscript| subscript.substitute(&renamed, &[])).collect(),
            );
            let ty = Type::tensor(
                loops.iter().map(|&each| Some(sizes[each])).collect(),
                builder.ty(tensor).element_or_self(),
            );
            let (empty, maps) = (Empty::build(builder, ty, &[]), [read, AffineMap::identity(loops.len())]);
            let copy =
                Generic::build(builder, [&[tensor], &[empty]], &maps, &vec![false; loops.len()], |_, elements| {
                    vec![elements[0]]
                });
            tensor = builder.results(copy.op())[0];
        }
        CollapseShape::build(builder, tensor, &runs(self.groups.iter().map(|&at| groups[at].len())))
    }
}
