//! Which part of each array lives on the device, and which parts cross the bus.
//!
//! A buffer is the dense box around all that the region accesses. It is filled once before the first kernel, if an
//! element's first value matters, and what was written is fetched once after the last.

use loopwright_dialects::arith::Constant;
use loopwright_dialects::arith::IntBinaryKind::SubI;
use loopwright_dialects::gpu::Memcpy;
use loopwright_dialects::memref::{self, Mixed, Slice, SubView};
use loopwright_ir::{Builder, Layout, Module, Op, Type, Value};

use super::place::{Area, Place};
use crate::Obstacle;
use crate::kernel::QUOTA;
use crate::model::{Access, ArrayId, Condition, Estimate, Index, PARAMETER_LIMIT, Range, Storage};
use crate::rewrite::{ElementAccess, exact};

/// What is done with one array. All boxes are in the model's subscripts.
pub struct Transfer {
    pub array: ArrayId,
    /// The memref of the host, and the subscripts of its first element. Scratch has none.
    host: Option<(Value, Vec<Index>)>,
    pub whole: Area,
    pub inward: Option<Area>,
    pub outward: Option<Area>,
    /// Whether some of `outward` may stay unwritten.
    pub is_partial: bool,
    /// Whether `inward` may hold elements behind a pointer that the source never touches.
    pub may_overreach: bool,
}

/// An array on the device.
pub struct Buffer {
    pub transfer: Transfer,
    pub memref: Value,
    /// The subscripts of its first element.
    origin: Vec<Value>,
    pub sizes: Vec<Value>,
}

impl Transfer {
    /// For an array that only the kernels use, or that the host reads from `result` afterwards.
    pub fn of_variable(place: &Place, array: ArrayId, result: Option<Value>) -> Self {
        let sizes = if let Storage::Scratch(sizes) = &place.model.arrays[array].storage { &sizes[..] } else { &[] };
        let ranges = sizes.iter().map(|size| Range { first: 0.into(), last: size.clone() - 1 }).collect();
        let whole = Area { is_used: Condition::TRUE, ranges };
        let (host, outward) = result.map(|memref| ((memref, Vec::new()), whole.clone())).unzip();
        Self { array, host, whole, inward: None, outward, is_partial: false, may_overreach: false }
    }

    /// `first` has the subscripts of the memref's first element.
    pub fn of_argument(
        builder: &mut Builder,
        place: &mut Place,
        array: ArrayId,
        (memref, first): (Value, Vec<Index>),
    ) -> Result<Self, Obstacle> {
        let (model, context) = (&place.model, place.context);
        let (rank, is_window, is_written) = (first.len(), model.arrays[array].is_window, model.is_written(array));
        let is_known = |access: &Access| access.subscripts.is_some() || is_window && access.is_bounded();
        if !model.accesses().all(|(_, access)| access.array != array || is_known(access))
            || (0..rank).any(|dimension| model.is_scattered(array, dimension))
        {
            let whole = all_of(builder, place, array, memref, &first);
            let (inward, outward, host) =
                (Some(whole.clone()), is_written.then(|| whole.clone()), Some((memref, first)));
            return Ok(Self { array, host, whole, inward, outward, is_partial: is_written, may_overreach: is_window });
        }
        let reach = |wanted: fn(&Access) -> bool| {
            context.renew(QUOTA);
            place.area(model.extent_of_accesses(context, array, false, wanted)?.as_ref(), rank)
        };
        // Failing to find out costs only time.
        let fills = |area: &Area, wanted| {
            context.renew(QUOTA);
            model.certainly_fills(context, array, (&area.is_used, &area.ranges), wanted).unwrap_or(false)
        };
        let whole = reach(|_| true)?;
        let outward = is_written.then(|| reach(|access| access.is_write)).transpose()?;
        let is_partial = outward.as_ref().is_some_and(|area| !fills(area, |access| access.is_write));
        context.renew(QUOTA);
        let inward = match model.reads_first_values(context, array) {
            Ok(None) if !is_partial => None,
            Ok(Some(test)) if !is_partial && is_written => {
                // Whole rows, since only contiguous bytes can be copied without keeping those between them.
                let read = reach(|access| !access.is_write)?.ranges.into_iter().take(1);
                let ranges = read.chain(whole.ranges.iter().skip(1).cloned()).collect();
                Some(Area { is_used: place.scope.test(&test)?, ranges })
            }
            _ => Some(whole.clone()),
        };
        let may_overreach = is_window && inward.as_ref().is_some_and(|area| !fills(area, |_| true));
        Ok(Self { array, host: Some((memref, first)), whole, inward, outward, is_partial, may_overreach })
    }

    pub fn bytes(&self, place: &Place) -> Estimate {
        let element = Estimate::number(place.model.arrays[self.array].element_bytes());
        let of_area = |area: &Area| {
            let sides = area.ranges.iter().map(|range| Estimate::Count(range.count()));
            Estimate::Product(sides.chain([element.clone()]).collect())
        };
        Estimate::Sum(self.inward.iter().chain(&self.outward).map(of_area).collect())
    }

    /// The part of the host's memref that goes to the device.
    pub fn source(&self, builder: &mut Builder, place: &Place) -> Result<Option<Value>, Obstacle> {
        let both = self.host.as_ref().zip(self.inward.as_ref());
        both.map(|((memref, first), area)| view(builder, place, *memref, first, area)).transpose()
    }

    /// Makes the buffer with `allocate`, which is given its type and its dynamic sizes.
    pub fn into_buffer(
        self,
        builder: &mut Builder,
        place: &Place,
        allocate: impl FnOnce(&mut Builder, Type, &[Value]) -> Value,
    ) -> Result<Buffer, Obstacle> {
        let dimensions = 0..self.whole.ranges.len();
        let sizes =
            dimensions.map(|each| mixed(builder, place, &self.whole.size(each))).collect::<Result<Vec<_>, _>>()?;
        let shape = sizes.iter().map(|size| size.as_static()).collect();
        let ty = Type::memref(shape, place.model.arrays[self.array].element, Layout::Identity);
        let memref = allocate(builder, ty, &sizes.iter().filter_map(|size| size.as_value()).collect::<Vec<_>>());
        let origin =
            self.whole.ranges.iter().map(|range| place.value(builder, &range.first)).collect::<Result<_, _>>()?;
        Ok(Buffer {
            transfer: self,
            memref,
            origin,
            sizes: sizes.iter().map(|size| size.materialize(builder)).collect(),
        })
    }
}

impl Buffer {
    pub fn copy(&self, builder: &mut Builder, place: &Place, is_inward: bool) -> Result<(), Obstacle> {
        let Transfer { host, whole, inward, outward, is_partial, .. } = &self.transfer;
        let (Some((memref, first)), Some(area)) = (host, if is_inward { inward } else { outward }) else {
            return Ok(());
        };
        let own_first: Vec<_> = whole.ranges.iter().map(|range| range.first.clone()).collect();
        let near = view(builder, place, *memref, first, area)?;
        let far = view(builder, place, self.memref, &own_first, area)?;
        crate::arithmetic::only_if(builder, &place.scope, &area.is_used, |builder| {
            let copy = if is_inward { Memcpy::build(builder, far, near) } else { Memcpy::build(builder, near, far) };
            if *is_partial {
                copy.set_partial(builder);
            }
            Ok(())
        })
    }

    /// The indices of the element with these subscripts.
    pub fn indices(&self, builder: &mut Builder, subscripts: &[Value]) -> Vec<Value> {
        let index = |(&subscript, &origin)| match builder.constant_integer(origin) {
            Some(0) => subscript,
            _ => exact(builder, SubI, subscript, origin),
        };
        subscripts.iter().zip(&self.origin).map(index).collect()
    }

    /// Makes the accesses to `memref` inside `root` go here.
    pub fn take_accesses(&self, module: &mut Module, root: Op, memref: Value) {
        let users: Vec<_> =
            module.uses(memref).iter().map(|each| each.op).filter(|&op| module.contains(root, op)).collect();
        for access in users.into_iter().filter_map(|op| ElementAccess::of(module, op)).collect::<Vec<_>>() {
            let indices = self.indices(&mut Builder::before(module, access.op), &access.indices);
            access.redirect(module, self.memref, &indices);
        }
    }
}

/// Every element of a memref. The guard has found its sizes to be small.
fn all_of(builder: &mut Builder, place: &mut Place, array: ArrayId, memref: Value, first: &[Index]) -> Area {
    let shape = builder.ty(memref).shape().unwrap_or_default();
    let range = |(dimension, (first, size)): (usize, (&Index, Option<i64>))| {
        let size = size.map(|size| i128::from(size).into()).unwrap_or_else(|| {
            let (name, position) = (
                format!("dim({}, {dimension})", place.model.arrays[array].name),
                Constant::index(builder, dimension as i64),
            );
            place.parameter(&name, memref::Dim::build(builder, memref, position), 4 * PARAMETER_LIMIT)
        });
        Range { first: first.clone(), last: first.clone() + size - 1 }
    };
    Area { is_used: Condition::TRUE, ranges: first.iter().zip(shape).enumerate().map(range).collect() }
}

fn mixed(builder: &mut Builder, place: &Place, index: &Index) -> Result<Mixed, Obstacle> {
    match index.as_constant().and_then(|constant| i64::try_from(constant).ok()).filter(|&constant| constant >= 0) {
        Some(constant) => Ok(Mixed::Static(constant)),
        None => place.value(builder, index).map(Mixed::Dynamic),
    }
}

fn view(builder: &mut Builder, place: &Place, memref: Value, first: &[Index], area: &Area) -> Result<Value, Obstacle> {
    let mut slice = Slice { offsets: Vec::new(), sizes: Vec::new(), strides: vec![Mixed::Static(1); first.len()] };
    for (dimension, (range, first)) in area.ranges.iter().zip(first).enumerate() {
        // A constant that is out of range would be invalid IR, even where the guard never lets it run.
        slice.offsets.push(Mixed::Dynamic(place.value(builder, &area.if_used(range.first.clone() - first.clone()))?));
        slice.sizes.push(Mixed::Dynamic(place.value(builder, &area.size(dimension))?));
    }
    Ok(if first.is_empty() { memref } else { SubView::build(builder, memref, &slice) })
}
