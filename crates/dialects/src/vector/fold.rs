//! The folds of the vector operations that are not elementwise.

use loopwright_ir::definition::Folded;
use loopwright_ir::{Attribute, Module, Op, Type, Value};

use super::{
    BitCast, Broadcast, ConstantMask, Extract, FromElements, Insert, POISON_INDEX, Position, Reduction, Shuffle,
    ToElements, vector_type,
};
use crate::scalar::{Scalar, ScalarType, elements_attribute, has_constants, lanes, small_count};
use crate::ub;

type Constants<'a> = &'a [Option<Attribute>];
type Results = Option<Vec<Folded>>;

fn existing(value: Value) -> Results {
    Some(vec![Folded::Value(value)])
}

fn poison() -> Results {
    Some(vec![Folded::Constant(ub::poison())])
}

/// The only result of `op` has these elements; one stands for all.
fn constant(module: &Module, op: Op, elements: &[Scalar]) -> Results {
    let ty = Some(result_type(module, op)).filter(|&ty| has_constants(ty))?;
    Some(vec![Folded::Constant(elements_attribute(elements, ty)?)])
}

fn result_type(module: &Module, op: Op) -> Type {
    module.ty(module.results(op)[0])
}

fn is_poison(constant: &Option<Attribute>) -> bool {
    constant.as_ref().is_some_and(ub::is_poison)
}

fn splat(constant: &Option<Attribute>) -> Option<Scalar> {
    Scalar::from_attribute(constant.as_ref()?)
}

pub(super) fn broadcast(module: &Module, op: Op, constants: Constants) -> Results {
    let source = module.cast::<Broadcast>(op)?.source(module);
    if module.ty(source) == result_type(module, op) {
        return existing(source);
    }
    if is_poison(&constants[0]) { poison() } else { constant(module, op, &[splat(&constants[0])?]) }
}

/// The indices of a position, if all are constants.
fn known_indices(module: &Module, position: &[Position]) -> Option<Vec<i64>> {
    let known = |index: &Position| match *index {
        Position::Static(index) => Some(index),
        Position::Dynamic(value) => module.constant_integer(value),
    };
    position.iter().map(known).collect()
}

/// Where the part at `position` starts among the elements of a small vector, if it is known to be inside.
fn offset(module: &Module, vector: Value, position: &[Position]) -> Option<usize> {
    let mut stride = small_count(module.ty(vector))?;
    let mut offset = 0;
    for (index, &size) in known_indices(module, position)?.into_iter().zip(&vector_type(module, vector).shape) {
        stride /= size as usize;
        offset += (0..size).contains(&index).then_some(index as usize)? * stride;
    }
    Some(offset)
}

pub(super) fn extract(module: &Module, op: Op, constants: Constants) -> Results {
    let extract: Extract = module.cast(op)?;
    let (source, position, ty) = (extract.source(module), extract.position(module), result_type(module, op));
    if is_poison(&constants[0]) || position.contains(&Position::Static(POISON_INDEX)) {
        return poison();
    }
    if module.ty(source) == ty {
        return existing(source);
    }
    if let Some(element) = splat(&constants[0]) {
        return constant(module, op, &[element]);
    }
    if let Some(all) = &constants[0] {
        return constant(module, op, &lanes(all)?[offset(module, source, &position)?..][..small_count(ty)?]);
    }
    existing(stored_part(module, source, &position).filter(|&part| module.ty(part) == ty)?)
}

/// The value that was put at `position` of `vector`, looking past insertions elsewhere.
fn stored_part(module: &Module, mut vector: Value, position: &[Position]) -> Option<Value> {
    /// Keeps the extractions from a long chain of insertions from taking quadratic time.
    const MOST_INSERTIONS: usize = 64;
    for _ in 0..MOST_INSERTIONS {
        if let Some(broadcast) = module.defined_by::<Broadcast>(vector) {
            return Some(broadcast.source(module));
        }
        if let Some(list) = module.defined_by::<FromElements>(vector) {
            return Some(list.elements(module)[offset(module, vector, position)?]);
        }
        let insert: Insert = module.defined_by(vector)?;
        let written = insert.position(module);
        if written == position {
            return Some(insert.value(module));
        }
        let (written, read) = (known_indices(module, &written)?, known_indices(module, position)?);
        if written.iter().zip(&read).all(|(a, b)| a == b) {
            return (written == read).then(|| insert.value(module));
        }
        vector = insert.dest(module);
    }
    None
}

pub(super) fn insert(module: &Module, op: Op, constants: Constants) -> Results {
    let insert: Insert = module.cast(op)?;
    let (value, dest, position) = (insert.value(module), insert.dest(module), insert.position(module));
    if position.contains(&Position::Static(POISON_INDEX)) {
        return poison();
    }
    if module.ty(value) == module.ty(dest) {
        return existing(value);
    }
    let taken_from_there = |extract: Extract| extract.source(module) == dest && extract.position(module) == position;
    if module.defined_by(value).is_some_and(taken_from_there) {
        return existing(dest);
    }
    let (part, mut all) = (lanes(constants[0].as_ref()?)?, lanes(constants[1].as_ref()?)?);
    all[offset(module, dest, &position)?..][..part.len()].copy_from_slice(&part);
    constant(module, op, &all)
}

pub(super) fn from_elements(module: &Module, op: Op, constants: Constants) -> Results {
    let elements = module.cast::<FromElements>(op)?.elements(module);
    if let Some(split) = module.defined_by::<ToElements>(elements[0])
        && split.elements(module) == elements
        && module.ty(split.source(module)) == result_type(module, op)
    {
        return existing(split.source(module));
    }
    constant(module, op, &constants.iter().map(splat).collect::<Option<Vec<_>>>()?)
}

pub(super) fn to_elements(module: &Module, op: Op, constants: Constants) -> Results {
    let source = module.cast::<ToElements>(op)?.source(module);
    let element = vector_type(module, source).element;
    if let Some(list) = module.defined_by::<FromElements>(source) {
        return Some(list.elements(module).iter().copied().map(Folded::Value).collect());
    }
    if let Some(broadcast) = module.defined_by::<Broadcast>(source) {
        let repeated = Some(broadcast.source(module)).filter(|&value| module.ty(value) == element)?;
        return Some(vec![Folded::Value(repeated); module.results(op).len()]);
    }
    let all = lanes(constants[0].as_ref()?).filter(|_| has_constants(element))?;
    Some(all.into_iter().map(|lane| Folded::Constant(lane.to_attribute(element))).collect())
}

pub(super) fn shuffle(module: &Module, op: Op, constants: Constants) -> Results {
    let shuffle: Shuffle = module.cast(op)?;
    let (v1, v2, mask) = (shuffle.v1(module), shuffle.v2(module), shuffle.mask(module));
    let rows = |vector| vector_type(module, vector).shape.first().copied().unwrap_or(1);
    for (whole, start) in [(v1, 0), (v2, rows(v1))] {
        let in_order = mask.iter().zip(0..).all(|(&index, place)| index - place == start);
        if in_order && module.ty(whole) == result_type(module, op) {
            return existing(whole);
        }
    }
    let all = [lanes(constants[0].as_ref()?)?, lanes(constants[1].as_ref()?)?].concat();
    let row_length = small_count(result_type(module, op))? / mask.len();
    let picked = mask.iter().map(|&index| all.chunks(row_length).nth(usize::try_from(index).ok()?));
    constant(module, op, &picked.collect::<Option<Vec<_>>>()?.concat())
}

pub(super) fn bitcast(module: &Module, op: Op, constants: Constants) -> Results {
    let (source, ty) = (module.cast::<BitCast>(op)?.source(module), result_type(module, op));
    let earlier = module.defined_by::<BitCast>(source).map(|inner| inner.source(module));
    if let Some(same) = [source].into_iter().chain(earlier).find(|&value| module.ty(value) == ty) {
        return existing(same);
    }
    let (all, to) = (lanes(constants[0].as_ref()?)?, ScalarType::of(ty.element()?)?);
    constant(module, op, &super::reinterpret(&all, to))
}

pub(super) fn reduction(module: &Module, op: Op, constants: Constants) -> Results {
    let step = module.cast::<Reduction>(op)?.step(module);
    let all = constants.iter().rev().map(|constant| lanes(constant.as_ref()?)).collect::<Option<Vec<_>>>()?;
    constant(module, op, &[all.into_iter().flatten().reduce(|so_far, next| so_far.combine(step, next))?])
}

pub(super) fn step(module: &Module, op: Op, _: Constants) -> Results {
    let count = small_count(result_type(module, op))? as i64;
    constant(module, op, &(0..count).map(Scalar::index).collect::<Vec<_>>())
}

pub(super) fn create_mask(module: &Module, op: Op, constants: Constants) -> Results {
    mask(module, op, &constants.iter().map(|size| size.as_ref()?.as_integer()).collect::<Option<Vec<_>>>()?)
}

pub(super) fn constant_mask(module: &Module, op: Op, _: Constants) -> Results {
    mask(module, op, module.cast::<ConstantMask>(op)?.sizes(module))
}

fn mask(module: &Module, op: Op, sizes: &[i64]) -> Results {
    if sizes.iter().any(|&size| size <= 0) {
        return constant(module, op, &[Scalar::bool(false)]);
    }
    let ty = result_type(module, op);
    let shape = &ty.as_vector()?.shape;
    let is_inside = |mut lane: i64| {
        Scalar::bool(shape.iter().zip(sizes).rev().all(|(&extent, &size)| {
            let index = lane % extent;
            lane /= extent;
            index < size
        }))
    };
    constant(module, op, &(0..small_count(ty)? as i64).map(is_inside).collect::<Vec<_>>())
}

/// A masked read whose mask is all false gives its `pass_thru`.
pub(super) fn masked_read(module: &Module, mask: Value, pass_thru: Value) -> Results {
    (splat(&module.constant(mask))? == Scalar::bool(false)).then(|| existing(pass_thru))?
}
