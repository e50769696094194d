//! Merges the loops of a product that play one role, so that it has one long loop of rows and one of columns.
//!
//! The loop optimiser blocks a product along two loops. A convolution's image has two or three, each too short to fill
//! a register tile or to pay for packing the filter. An operand in which the merged loops are not neighbouring
//! dimensions is copied into one where they are, unless `shifts` can read it as it lies.

mod portions;
mod shifts;

use loopwright_dialects::indexing::{as_loop, projected_loops, projection};
use loopwright_dialects::linalg::{Generic, Structured};
use loopwright_dialects::memref::{Mixed, element_bytes};
use loopwright_dialects::shaped;
use loopwright_dialects::tensor::{CollapseShape, Empty, ExpandShape};
use loopwright_ir::{AffineExpr, AffineMap, Builder, Dim, Mapping, Module, Value, require};

use crate::names::replace_keeping_names;
use portions::{Portion, if_at_most, in_portions, product};
use shifts::Shifts;

/// The fewest rows, columns and terms in a sum for which a copy of an operand pays.
const LEAST_SIDE: i64 = 16;
/// A loop of this many iterations needs no neighbour to fill its blocks.
const LONG_LOOP: i64 = 192;
/// With so many rows in a portion, packing the other operand again for each costs little.
const ROWS_IN_A_PORTION: i64 = 768;
const MOST_COPIED_BYTES: i64 = 64 << 20;

/// Loops that become one, outermost first.
type Group = Vec<usize>;

pub(super) fn flatten(builder: &mut Builder, nest: Structured) -> Option<()> {
    let plan = Plan::of(builder, nest)?;
    let result = match Shifts::of(builder, &plan) {
        Some(shifts) => shifts.build(builder, &plan),
        None => with_copies(builder, &plan.with_small_copies()?),
    };
    replace_keeping_names(builder, nest.op(), &[result]);
    Some(())
}

fn with_copies(builder: &mut Builder, plan: &Plan) -> Value {
    let nest = plan.nest;
    let sizes = nest.loop_sizes(builder);
    let flat = |builder: &mut Builder| plan.build(builder, &sizes);
    if plan.copied_bytes(plan.portion).is_some() {
        flat(builder)
    } else {
        let mut sizes = sizes.clone();
        sizes[plan.first_loop()] = plan.portion.map_or(sizes[plan.first_loop()], Mixed::Static);
        let bytes = |(width, loops): (i64, Group)| {
            product(builder, loops.into_iter().map(|each| sizes[each]).chain([width.into()]))
        };
        let bytes: Vec<Mixed> = plan.copies().map(bytes).collect();
        let as_written = |builder: &mut Builder| {
            let copy = builder.copy(nest.op(), &mut Mapping::default());
            builder.results(copy)[0]
        };
        let ty = builder.ty(nest.outputs(builder)[0]);
        if_at_most(builder, (&bytes, MOST_COPIED_BYTES), ty, flat, as_written)
    }
}

struct Plan {
    nest: Structured,
    maps: Vec<AffineMap>,
    sizes: Vec<Dim>,
    groups: Vec<Group>,
    /// For each input, the group that is to be its rows or columns.
    sides: [usize; 2],
    parts: [Part; 2],
    /// How many iterations of the output's first loop are taken at a time, if all may be too many to copy.
    portion: Option<i64>,
}

impl Plan {
    fn of(module: &Module, nest: Structured) -> Option<Self> {
        let (&[a, b], &[_]) = (nest.inputs(module), nest.outputs(module)) else { return None };
        require(nest.indices(module).is_empty() && [0, 1].iter().all(|&input| nest.uses_elements(module, input)))?;
        let (maps, sizes) = (nest.indexing_maps(module), nest.static_loop_sizes(module));
        let groups = groups(&maps, sizes.len())?;
        let parts = [Part::of(module, a, &maps[0], &groups, &sizes)?, Part::of(module, b, &maps[1], &groups, &sizes)?];
        // A size that is not known is taken to be neither tiny nor long.
        let is_large = |group: &Group| count(&sizes, group).is_none_or(|count| count >= LEAST_SIDE);
        let is_broken = |group: &Group| {
            let lengths = group.iter().map(|&each| sizes[each]);
            lengths.clone().flatten().all(|size| size < LONG_LOOP)
                && lengths.filter(|&size| size != Some(1)).count() > 1
        };
        let [rows, columns] = [(0, 1), (1, 0)].map(|(own, other)| {
            let is_own = |at: &usize| parts[own].groups.contains(at) && !parts[other].groups.contains(at);
            (0..groups.len() - 1).filter(is_own).rfind(|&at| is_large(&groups[at]))
        });
        let sides = [rows?, columns?];
        require(is_large(groups.last()?) && sides.iter().any(|&at| is_broken(&groups[at])))?;
        Some(Self { nest, maps, sizes, groups, sides, parts, portion: None })
    }

    /// `None` if a copy is known to be too large even in portions.
    fn with_small_copies(mut self) -> Option<Self> {
        if self.copied_bytes(None).is_none_or(|bytes| bytes > MOST_COPIED_BYTES) {
            self.portion = self.choose_portion();
        }
        require(self.copied_bytes(self.portion).is_none_or(|bytes| bytes <= MOST_COPIED_BYTES)).map(|()| self)
    }

    fn first_loop(&self) -> usize {
        self.groups[0][0]
    }

    /// The bytes of an element and the loops of each operand that is copied.
    fn copies(&self) -> impl Iterator<Item = (i64, Group)> {
        self.parts.iter().filter(|part| !part.is_in_order).map(|part| (part.element_bytes, part.loops(&self.groups)))
    }

    /// The size of the largest copy, if it is known.
    fn copied_bytes(&self, portion: Option<i64>) -> Option<i64> {
        let mut sizes = self.sizes.clone();
        sizes[self.first_loop()] = portion.or(sizes[self.first_loop()]);
        self.copies()
            .try_fold(0, |most: i64, (width, loops)| Some(most.max(count(&sizes, &loops)?.saturating_mul(width))))
    }

    /// `None` if the first loop cannot be cut, or that would make no copy smaller.
    fn choose_portion(&self) -> Option<i64> {
        let (first, rest) = (self.first_loop(), count(&self.sizes, &self.groups[0][1..]));
        let is_bare = |index: &AffineExpr| as_loop(index).is_some() || !uses_loop(std::slice::from_ref(index), first);
        require(self.maps.iter().flat_map(AffineMap::results).all(is_bare) && self.sizes[first] != Some(1))?;
        require(self.copies().any(|(_, loops)| loops.contains(&first)))?;
        let wanted = rest.filter(|_| self.sides.contains(&0)).map_or(1, |rest| ROWS_IN_A_PORTION / rest.max(1));
        let fitting = self.copied_bytes(Some(1)).map_or(wanted, |bytes| MOST_COPIED_BYTES / bytes.max(1));
        // Portions of one size keep the types static.
        let divides = |&portion: &i64| self.sizes[first].is_none_or(|size| size % portion == 0);
        (1..=wanted.min(fitting).max(1)).rfind(divides)
    }

    fn build(&self, builder: &mut Builder, sizes: &[Mixed]) -> Value {
        let (output, first) = (self.nest.outputs(builder)[0], self.first_loop());
        let dimensions = runs(self.groups[..self.groups.len() - 1].iter().map(Vec::len));
        let start = CollapseShape::build(builder, output, &dimensions);
        let inputs = self.parts.each_ref().map(|part| part.tensor);
        let flat = match self.portion {
            None => self.multiply(builder, inputs, start, sizes),
            Some(portion) => {
                let rest = product(builder, self.groups[0][1..].iter().map(|&each| sizes[each]));
                in_portions(builder, (sizes[first], portion), (start, rest), |builder, own: Portion, start| {
                    let mut sizes = sizes.to_vec();
                    sizes[first] = own.count;
                    let inputs = [0, 1].map(|at| {
                        own.of(builder, inputs[at], |dimension| {
                            as_loop(&self.maps[at].results()[dimension]) == Some(first)
                        })
                    });
                    self.multiply(builder, inputs, start, &sizes)
                })
            }
        };
        let whole = shaped::sizes(builder, output);
        ExpandShape::build(builder, flat, &dimensions, &whole)
    }

    /// The product with merged loops. `start` has its dimensions merged already.
    fn multiply(&self, builder: &mut Builder, inputs: [Value; 2], start: Value, sizes: &[Mixed]) -> Value {
        let inputs = [0, 1].map(|at| self.merged(builder, at, inputs[at], sizes));
        self.combine(builder, inputs, start)
    }

    /// An input with a dimension for each of its groups, and its map.
    fn merged(&self, builder: &mut Builder, input: usize, tensor: Value, sizes: &[Mixed]) -> (Value, AffineMap) {
        let (part, map) = (&self.parts[input], &self.maps[input]);
        (
            part.merged(builder, tensor, map, &self.groups, sizes),
            projection(self.groups.len(), part.groups.iter().copied()),
        )
    }

    /// The nest's body in a loop for each group.
    fn combine(&self, builder: &mut Builder, [a, b]: [(Value, AffineMap); 2], start: Value) -> Value {
        let (loops, body) = (self.groups.len(), self.nest.body(builder));
        let (inputs, maps) = ([a.0, b.0], [a.1, b.1, projection(loops, 0..loops - 1)]);
        let reductions: Vec<bool> = (0..loops).map(|at| at == loops - 1).collect();
        let flat = Generic::build(builder, [&inputs, &[start]], &maps, &reductions, |builder, elements| {
            crate::lower::copy_body(builder, body, elements)
        });
        builder.results(flat.op())[0]
    }
}

/// The iterations of these loops together, if they are known.
fn count(sizes: &[Dim], loops: &[usize]) -> Option<i64> {
    loops.iter().try_fold(1_i64, |count, &each| Some(count.saturating_mul(sizes[each]?)))
}

fn uses_loop(subscripts: &[AffineExpr], the_loop: usize) -> bool {
    let mut found = false;
    subscripts
        .iter()
        .for_each(|subscript| subscript.for_each_leaf(&mut |leaf| found |= *leaf == AffineExpr::Dim(the_loop as u32)));
    found
}

/// The runs of the output's dimensions that index the same inputs, and last the loops of the sum in their own order.
fn groups(maps: &[AffineMap], loops: usize) -> Option<Vec<Group>> {
    let (outer, inputs_of) =
        (projected_loops(&maps[2])?, |each: usize| [0, 1].map(|input| uses_loop(maps[input].results(), each)));
    let sum: Group = (0..loops).filter(|each| !outer.contains(each)).collect();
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
    element_bytes: i64,
    /// The groups that index it, in the order of the last of its dimensions that each does.
    groups: Vec<usize>,
    /// Whether its dimensions are just the loops of those groups, in turn.
    is_in_order: bool,
}

impl Part {
    fn of(module: &Module, tensor: Value, map: &AffineMap, groups: &[Group], sizes: &[Dim]) -> Option<Self> {
        let last = |group: &Group| {
            let dimension = |&each: &usize| {
                map.results().iter().rposition(|subscript| uses_loop(std::slice::from_ref(subscript), each))
            };
            group.iter().filter_map(dimension).max()
        };
        let mut own: Vec<usize> = (0..groups.len()).filter(|&at| last(&groups[at]).is_some()).collect();
        // Where a window and the image share a dimension, the longer loop of the two goes last.
        own.sort_by_key(|&at| (last(&groups[at]), groups[at].last().map(|&each| sizes[each].unwrap_or(i64::MAX))));
        let loops: Vec<usize> = own.iter().flat_map(|&at| groups[at].iter().copied()).collect();
        let ty = Some(module.ty(tensor)).filter(|ty| ty.is_tensor())?;
        let element_bytes = element_bytes(ty.element()?)?.try_into().ok()?;
        Some(Self { tensor, element_bytes, is_in_order: projected_loops(map) == Some(loops), groups: own })
    }

    fn loops(&self, groups: &[Group]) -> Vec<usize> {
        self.groups.iter().flat_map(|&at| groups[at].iter().copied()).collect()
    }

    fn merged(
        &self,
        builder: &mut Builder,
        mut tensor: Value,
        map: &AffineMap,
        groups: &[Group],
        sizes: &[Mixed],
    ) -> Value {
        let loops = self.loops(groups);
        if !self.is_in_order {
            let place =
                |each| loops.iter().position(|&own| own == each).map_or(0.into(), |at| AffineExpr::Dim(at as u32));
            let renamed: Vec<AffineExpr> = (0..sizes.len()).map(place).collect();
            let read = AffineMap::new(
                loops.len(),
                0,
                map.results().iter().map(|subscript| subscript.substitute(&renamed, &[])).collect(),
            );
            let own: Vec<Mixed> = loops.iter().map(|&each| sizes[each]).collect();
            let empty = Empty::with_sizes(builder, &own, builder.ty(tensor).element_or_self());
            let maps = [read, AffineMap::identity(loops.len())];
            let copy =
                Generic::build(builder, [&[tensor], &[empty]], &maps, &vec![false; loops.len()], |_, elements| {
                    vec![elements[0]]
                });
            tensor = builder.results(copy.op())[0];
        }
        CollapseShape::build(builder, tensor, &runs(self.groups.iter().map(|&at| groups[at].len())))
    }
}
