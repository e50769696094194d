//! Rewrites transfers, and the other vector accesses that the back ends do not print, as plain and masked ones.

use loopwright_dialects::arith::{self, CastKind, Constant, IntBinary, IntBinaryKind};
use loopwright_dialects::vector::{
    self, Broadcast, CreateMask, Extract, Insert, MaskedLoad, MaskedStore, Position, ShapeCast, Transfer, TransferRead,
    TransferWrite, TypeCast, lane_at, lane_indices,
};
use loopwright_dialects::{memref, scf, shaped, ub};
use loopwright_ir::{Builder, Module, OpView, Type, Value};

use super::vectors::{pick, shape_of};

/// A transfer as an access to a box of the last dimensions of its base.
struct Window {
    /// For each of those dimensions, the dimension of the vector that runs along it.
    along: Vec<Option<usize>>,
    shape: Vec<i64>,
    /// True where the box lies inside the base and the transfer's mask, unless it always does.
    mask: Option<Value>,
}

impl Window {
    fn of(builder: &mut Builder, transfer: &Transfer) -> Self {
        let rank = transfer.indices.len();
        let first = transfer.dimensions.iter().flatten().copied().min().unwrap_or(rank.saturating_sub(1));
        let along: Vec<_> =
            (first..rank).map(|at| transfer.dimensions.iter().position(|&each| each == Some(at))).collect();
        let shape: Vec<i64> = along.iter().map(|along| along.map_or(1, |at| transfer.vector.shape[at])).collect();
        let may_leave = |along: &Option<usize>| along.is_some_and(|at| !transfer.in_bounds[at]);
        let inside = along.iter().any(may_leave).then(|| {
            let room = |((dimension, along), &lanes): ((usize, &Option<usize>), &i64)| {
                if !may_leave(along) {
                    return Constant::index(builder, lanes);
                }
                let size = shaped::size(builder, transfer.base, dimension).materialize(builder);
                IntBinary::build(builder, IntBinaryKind::SubI, size, transfer.indices[dimension])
            };
            let room: Vec<Value> = (first..).zip(&along).zip(&shape).map(room).collect();
            CreateMask::build(builder, &room, Type::shaped_vector(&shape, Type::i1()))
        });
        let given = transfer.mask.map(|mask| ShapeCast::build(builder, mask, &shape));
        let mask = inside.into_iter().chain(given).reduce(|a, b| IntBinary::build(builder, IntBinaryKind::AndI, a, b));
        Self { along, shape, mask }
    }

    /// The lane of the box that holds the element with these indices in the vector.
    fn lane_of(&self, indices: &[i64]) -> usize {
        lane_at(&self.shape, self.along.iter().map(|along| along.map_or(0, |at| indices[at])))
    }

    /// Whether one access of a vector can do it, which takes a base of numbers that has a dimension.
    fn is_whole(&self, module: &Module, base: Value) -> bool {
        !self.shape.is_empty() && module.ty(base).element_or_self().as_vector().is_none()
    }

    /// The mask for a masked access, unless a plain one will do.
    fn needed_mask(&self, builder: &mut Builder, base: Value) -> Option<Value> {
        let strides = builder.ty(base).as_memref().and_then(|ty| ty.strided()).map(|layout| layout.strides);
        let is_dense = strides.is_some_and(|strides| strides.last() == Some(&Some(1)));
        self.mask.or_else(|| {
            (!is_dense).then(|| Constant::integer(builder, 1, Type::shaped_vector(&self.shape, Type::i1())))
        })
    }

    /// Calls `access` with the subscripts of each element of the box, under its lane of the mask. `otherwise` is what a
    /// lane that is off gives.
    fn each_element(
        &self,
        builder: &mut Builder,
        start: &[Value],
        otherwise: Option<Value>,
        mut access: impl FnMut(&mut Builder, usize, &[Value]) -> Option<Value>,
    ) -> Vec<Value> {
        let element = |(lane, steps): (usize, Vec<i64>)| {
            let mut subscripts = start.to_vec();
            for (subscript, step) in subscripts.iter_mut().rev().zip(steps.into_iter().rev()) {
                let step = Constant::index(builder, step);
                *subscript = IntBinary::build(builder, IntBinaryKind::AddI, *subscript, step);
            }
            let is_enabled = self.mask.map(|mask| pick(builder, &[mask], &[lane], None));
            when(builder, is_enabled, otherwise, |builder| access(builder, lane, &subscripts))
        };
        lane_indices(&self.shape).enumerate().filter_map(element).collect()
    }
}

/// What `then` builds, under `condition` if there is one.
fn when(
    builder: &mut Builder,
    condition: Option<Value>,
    otherwise: Option<Value>,
    then: impl FnOnce(&mut Builder) -> Option<Value>,
) -> Option<Value> {
    let Some(condition) = condition else { return then(builder) };
    let branch = scf::If::build(builder, condition, &builder.types(otherwise.as_slice()), otherwise.is_some());
    let blocks = [Some(branch.then_block(builder)), branch.else_block(builder)];
    let value = blocks[0].and_then(|block| then(&mut builder.inside(block)));
    for (block, value) in blocks.into_iter().flatten().zip([value, otherwise]) {
        scf::Yield::build(&mut builder.inside(block), value.as_slice());
    }
    branch.results(builder).first().copied()
}

fn positions(indices: &[i64]) -> Vec<Position> {
    indices.iter().copied().map(Position::Static).collect()
}

pub(super) fn transfer_read(builder: &mut Builder, read: TransferRead) -> Value {
    let (transfer, padding) = (Transfer::of(builder, read.op()).expect("it is one"), read.padding(builder));
    let (window, base, ty) = (Window::of(builder, &transfer), transfer.base, builder.ty(read.result(builder)));
    let outer = &transfer.vector.shape[..transfer.dimensions.len()];
    if window.is_whole(builder, base) {
        let box_type = Type::shaped_vector(&window.shape, transfer.vector.element);
        let loaded = match window.needed_mask(builder, base) {
            Some(mask) => {
                let others = Broadcast::build(builder, padding, box_type);
                MaskedLoad::build(builder, base, &transfer.indices, mask, others)
            }
            None => vector::Load::build(builder, box_type, base, &transfer.indices),
        };
        return pick(
            builder,
            &[loaded],
            &lane_indices(outer).map(|indices| window.lane_of(&indices)).collect::<Vec<_>>(),
            Some(outer),
        );
    }
    let elements = window.each_element(builder, &transfer.indices, Some(padding), |builder, _, at| {
        Some(memref::Load::build(builder, base, at))
    });
    let start = Broadcast::build(builder, elements[0], ty);
    lane_indices(outer)
        .skip(1)
        .fold(start, |whole, at| Insert::build(builder, elements[window.lane_of(&at)], whole, &positions(&at)))
}

pub(super) fn transfer_write(builder: &mut Builder, write: TransferWrite) -> Vec<Value> {
    let (transfer, value) = (Transfer::of(builder, write.op()).expect("it is one"), write.value(builder));
    let (window, base) = (Window::of(builder, &transfer), transfer.base);
    let mut places: Vec<(usize, Vec<i64>)> =
        lane_indices(&transfer.vector.shape[..transfer.dimensions.len()]).enumerate().collect();
    places.sort_by_key(|(_, indices)| window.lane_of(indices));
    if window.is_whole(builder, base) {
        let ordered =
            pick(builder, &[value], &places.iter().map(|place| place.0).collect::<Vec<_>>(), Some(&window.shape));
        match window.needed_mask(builder, base) {
            Some(mask) => MaskedStore::build(builder, base, &transfer.indices, mask, ordered).op(),
            None => vector::Store::build(builder, ordered, base, &transfer.indices).op(),
        };
    } else {
        window.each_element(builder, &transfer.indices, None, |builder, lane, at| {
            let is_all = builder.ty(base).element() == Some(builder.ty(value));
            let element = if is_all { value } else { Extract::build(builder, value, &positions(&places[lane].1)) };
            memref::Store::build(builder, element, base, at);
            None
        });
    }
    Vec::new()
}

/// Calls `access` for each enabled lane, with the subscripts of the next element along the last dimension.
fn each_compressed(
    builder: &mut Builder,
    start: &[Value],
    [mask, lanes]: [Value; 2],
    mut access: impl FnMut(&mut Builder, Value, &[Value]) -> Option<Value>,
    gives_lanes: bool,
) -> Vec<Value> {
    let (mut subscripts, count) = (start.to_vec(), shape_of(builder.ty(mask)).iter().product::<i64>() as usize);
    let element = |lane: usize| {
        let [is_enabled, own] = [mask, lanes].map(|vector| pick(builder, &[vector], &[lane], None));
        let element =
            when(builder, Some(is_enabled), gives_lanes.then_some(own), |builder| access(builder, own, &subscripts));
        if let Some(last) = subscripts.last_mut() {
            let step = arith::Cast::build(builder, CastKind::IndexCastUI, is_enabled, Type::index());
            *last = IntBinary::build(builder, IntBinaryKind::AddI, *last, step);
        }
        element
    };
    (0..count).filter_map(element).collect()
}

pub(super) fn expand_load(builder: &mut Builder, load: vector::ExpandLoad) -> Value {
    let (base, start, vectors) =
        (load.base(builder), load.indices(builder).to_vec(), [load.mask(builder), load.pass_thru(builder)]);
    let elements =
        each_compressed(builder, &start, vectors, |builder, _, at| Some(memref::Load::build(builder, base, at)), true);
    vector::FromElements::build(builder, &elements, builder.ty(vectors[1]))
}

pub(super) fn compress_store(builder: &mut Builder, store: vector::CompressStore) -> Vec<Value> {
    let (base, start, vectors) =
        (store.base(builder), store.indices(builder).to_vec(), [store.mask(builder), store.value(builder)]);
    let access = |builder: &mut Builder, element, at: &[Value]| {
        memref::Store::build(builder, element, base, at);
        None
    };
    each_compressed(builder, &start, vectors, access, false)
}

/// Where padding keeps the two memrefs of a cast from showing the same bytes, loads and stores go to the source.
pub(super) fn access_through(builder: &mut Builder, cast: TypeCast) {
    let (source, view) = (cast.source(builder), cast.result(builder));
    let sizes: Vec<i64> = shaped::shape(builder, source).into_iter().flatten().collect();
    let Some(parts) = sizes.get(shaped::shape(builder, view).len()..).filter(|parts| !parts.is_empty()) else { return };
    for user in builder.uses(view).to_vec() {
        let (load, store) = (builder.cast::<memref::Load>(user.op), builder.cast::<memref::Store>(user.op));
        let Some(outer) =
            load.map(|load| load.indices(builder)).or(store.map(|store| store.indices(builder))).map(<[Value]>::to_vec)
        else {
            continue;
        };
        let builder = &mut Builder::before(builder, user.op);
        let mut whole = store
            .map(|store| store.value(builder))
            .unwrap_or_else(|| ub::Poison::build(builder, builder.ty(view).element_or_self()));
        for inner in lane_indices(parts) {
            let at: Vec<Value> =
                outer.iter().copied().chain(inner.iter().map(|&index| Constant::index(builder, index))).collect();
            if store.is_some() {
                let part = Extract::build(builder, whole, &positions(&inner));
                memref::Store::build(builder, part, source, &at);
            } else {
                let part = memref::Load::build(builder, source, &at);
                whole = Insert::build(builder, part, whole, &positions(&inner));
            }
        }
        builder.replace_op(user.op, load.map(|_| whole).as_slice());
    }
    if builder.uses(view).is_empty() {
        builder.erase_op(cast.op());
    }
}
