//! Brings nests into the form that the later steps look for.

use loopwright_dialects::indexing::as_loop;
use loopwright_dialects::linalg::{Generic, Structured};
use loopwright_dialects::tensor::Empty;
use loopwright_ir::{AffineExpr, AffineMap, Builder, require};

use super::{elementwise_producer, empty_like};
use crate::names::replace_keeping_names;

/// How many nests that each write over the result of the last are looked through.
const LONGEST_CHAIN: usize = 64;

/// The 0 that indexes a dimension of size 1 becomes a loop of one iteration: `(n, c) -> (0, c)` is `(n, c) -> (n, c)`.
pub(super) fn name_unit_loops(builder: &mut Builder, nest: Structured) -> Option<()> {
    let (old, sizes) = (nest.indexing_maps(builder), nest.static_loop_sizes(builder));
    let name = |(map, shape): (&AffineMap, Vec<_>)| {
        let is_free =
            |&each: &usize| sizes[each] == Some(1) && map.results().iter().all(|it| as_loop(it) != Some(each));
        let mut free = (0..sizes.len()).filter(is_free);
        let subscripts = map.results().iter().zip(shape).map(|(subscript, size)| {
            let unit = (subscript.as_constant() == Some(0) && size == Some(1)).then(|| free.next()).flatten();
            unit.map_or_else(|| subscript.clone(), |each| AffineExpr::Dim(each as u32))
        });
        AffineMap::new(map.dims(), 0, subscripts.collect())
    };
    let maps: Vec<AffineMap> = old.iter().zip(nest.shapes(builder)).map(name).collect();
    require(maps != old)?;
    let (inputs, outputs) = (nest.inputs(builder).to_vec(), nest.outputs(builder).to_vec());
    let (reductions, body) = (nest.reductions(builder), builder.regions(nest.op())[0]);
    let named = Generic::around(builder, [&inputs, &outputs], &maps, &reductions, body);
    let results = builder.results(named.op()).to_vec();
    replace_keeping_names(builder, nest.op(), &results);
    Some(())
}

/// A nest that names a temporary as its output only for its shape gets an empty one. The temporary may then never be
/// made, and if it is, `destinations` can choose it again.
pub(super) fn forget_destinations(builder: &mut Builder, nest: Structured) -> Option<()> {
    elementwise_producer(builder, builder.results(nest.op())[0])?;
    let output = nest.outputs(builder)[0];
    let earlier = |&tensor: &_| {
        let maker =
            builder.defining_op(tensor).filter(|&op| builder.parent_block(op) == builder.parent_block(nest.op()));
        Structured::of(builder, maker?)?.destination_of(builder, tensor)
    };
    let first = std::iter::successors(earlier(&output), earlier).take(LONGEST_CHAIN).last()?;
    builder.defined_by::<Empty>(first)?;
    let empty = empty_like(builder, output);
    nest.set_outputs(builder, &[empty]);
    Some(())
}
