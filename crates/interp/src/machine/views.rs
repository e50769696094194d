//! The operations that make a memref from another, or ask about one. None touches the elements.

use loopwright_dialects::memref::{CollapseShape, ExpandShape, ExtractStridedMetadata, MemRefOp, Reshape, SubView};
use loopwright_ir::{Dim, Op, OpView, Type};

use super::{Machine, Purpose};
use crate::error::{Error, FaultKind, Outcome};
use crate::memory::{Access, Element, Extents, Shape, View, count, row_major};
use crate::value::Value;

impl Machine<'_> {
    pub(super) fn view_operation(&mut self, known: MemRefOp, op: Op) -> Outcome {
        let module = self.module;
        if let MemRefOp::DistinctObjects(distinct) = known {
            let pairs = distinct.results(module).iter().zip(distinct.memrefs(module));
            pairs.for_each(|(&result, &memref)| self.set(result, self.get(memref).clone()));
            return Ok(());
        }
        // Each of these operations takes its memref first.
        let operand = self.get(*module.operands(op).first().ok_or_else(|| self.meaningless(op))?).clone();
        let Value::MemRef(source) = &operand else {
            module.results(op).iter().for_each(|&result| self.set(result, operand.clone()));
            return Ok(());
        };
        let reshaped = |shape| Value::MemRef(source.reshaped(shape, op).into());
        let result = match known {
            MemRefOp::Cast(cast) => match mismatch(source, module.ty(cast.result(module))) {
                Some(reason) => return Err(self.untrue(source, format!("invalid cast: {reason}"), op)),
                None => operand.clone(),
            },
            MemRefOp::MemorySpaceCast(_) => operand.clone(),
            MemRefOp::AssumeAlignment(assume) => match assume.alignment(module) {
                bytes if source.address() % bytes == 0 => operand.clone(),
                bytes => return Err(self.untrue(source, format!("the memref is not aligned to {bytes} bytes"), op)),
            },
            MemRefOp::Rank(_) => Value::index(source.shape.sizes.len() as i64),
            MemRefOp::Dim(dim) => {
                let (index, sizes) = (self.integer(dim.index(module), Purpose::Index, op)?, &source.shape.sizes);
                let size = usize::try_from(index).ok().and_then(|index| sizes.get(index));
                Value::index(*size.ok_or_else(|| {
                    self.undefined(op, format!("dimension {index} of a memref of rank {}", sizes.len()))
                })?)
            }
            MemRefOp::ExtractAlignedPointerAsIndex(_) => Value::index(source.address()),
            MemRefOp::ExtractStridedMetadata(extract) => {
                self.set_metadata(extract, &source.shape);
                reshaped(Shape::dense(Extents::new()))
            }
            MemRefOp::SubView(subview) => reshaped(self.subview(subview, &source.shape)?),
            MemRefOp::ReinterpretCast(cast) => {
                let slice = cast.slice(module);
                let (offset, strides) = (self.sizes(&slice.offsets, op)?[0], self.sizes(&slice.strides, op)?);
                reshaped(Shape::strided(offset, self.natural(self.sizes(&slice.sizes, op)?, op)?, strides))
            }
            MemRefOp::View(view) => {
                let base = source.byte(source.shape.offset).wrapping_add(self.integer(
                    view.byte_shift(module),
                    Purpose::Size,
                    op,
                )?);
                let shape = Shape::dense(self.natural(self.sizes(&view.sizes(module), op)?, op)?);
                let element = Element::of(self.result_memref(op).element);
                Value::MemRef(View { element, base, ..source.reshaped(shape, op) }.into())
            }
            MemRefOp::Transpose(transpose) => {
                let pick = |list: &[i64]| transpose.order(module).into_iter().map(|from| list[from]).collect();
                reshaped(Shape::strided(source.shape.offset, pick(&source.shape.sizes), pick(&source.shape.strides)))
            }
            MemRefOp::Reshape(reshape) => reshaped(self.reshape(reshape, source)?),
            MemRefOp::ExpandShape(expand) => reshaped(self.expand(expand, source)?),
            MemRefOp::CollapseShape(collapse) => reshaped(self.collapse(collapse, source)?),
            _ => return Err(self.meaningless(op)),
        };
        self.give(op, result)
    }

    fn untrue(&self, source: &View, message: String, op: Op) -> Box<Error> {
        let error = self
            .module
            .error(op, message)
            .with_note(self.module.position(source.origin), "the memref got its shape here");
        FaultKind::InvalidCast.with(error)
    }

    fn natural(&self, sizes: Extents, op: Op) -> Outcome<Extents> {
        match sizes.iter().find(|&&size| size < 0) {
            Some(size) => Err(self.undefined(op, format!("view with the negative size {size}"))),
            None => Ok(sizes),
        }
    }

    fn set_metadata(&mut self, extract: ExtractStridedMetadata, shape: &Shape) {
        let module = self.module;
        self.set(extract.offset(module), Value::index(shape.offset));
        for (results, list) in [(extract.sizes(module), &shape.sizes), (extract.strides(module), &shape.strides)] {
            results.iter().zip(list).for_each(|(&result, &item)| self.set(result, Value::index(item)));
        }
    }

    fn subview(&self, subview: SubView, source: &Shape) -> Outcome<Shape> {
        let (slice, kept, op) = (subview.slice(self.module), subview.kept_dimensions(self.module), subview.op());
        let keep = |list: Extents| list.into_iter().zip(&kept).filter(|pair| *pair.1).map(|pair| pair.0).collect();
        let steps = self.sizes(&slice.strides, op)?;
        let strides = steps.iter().zip(&source.strides).map(|(&step, &stride)| step.wrapping_mul(stride)).collect();
        let sizes = self.natural(self.sizes(&slice.sizes, op)?, op)?;
        Ok(Shape::strided(source.position(&self.sizes(&slice.offsets, op)?), keep(sizes), keep(strides)))
    }

    fn reshape(&self, reshape: Reshape, source: &View) -> Outcome<Shape> {
        let op = reshape.op();
        let list = self.memref(reshape.shape(self.module), op)?;
        let size = |at| {
            let size = self.memory.load(list, list.shape.position(&[at]), Access::Read, op)?;
            Ok(self.number(&size, Purpose::Size, op)?.signed() as i64)
        };
        let sizes = self.natural((0..list.shape.sizes[0]).map(size).collect::<Outcome<_>>()?, op)?;
        if count(&sizes) != count(&source.shape.sizes) {
            let message =
                format!("reshape from {:?} to {sizes:?}, which has another number of elements", source.shape.sizes);
            return Err(self.untrue(source, message, op));
        }
        if !source.shape.is_contiguous() {
            return Err(self.untrue(source, "reshape of a memref that is not contiguous".into(), op));
        }
        let shape = Shape::strided(source.shape.offset, sizes.clone(), row_major(&sizes));
        match mismatch(&source.reshaped(shape.clone(), op), self.module.ty(reshape.result(self.module))) {
            Some(reason) => Err(self.untrue(source, format!("invalid reshape: {reason}"), op)),
            None => Ok(shape),
        }
    }

    fn expand(&self, expand: ExpandShape, source: &View) -> Outcome<Shape> {
        let op = expand.op();
        let sizes = self.natural(self.sizes(&expand.output_shape(self.module), op)?, op)?;
        let mut strides: Extents = sizes.iter().map(|_| 1).collect();
        for (dimension, group) in expand.reassociation(self.module).into_iter().enumerate() {
            let (parts, size): (Extents, _) =
                (group.iter().map(|&at| sizes[at]).collect(), source.shape.sizes[dimension]);
            if count(&parts) != Some(size) {
                return Err(self.untrue(
                    source,
                    format!("dimension {dimension} of size {size} cannot expand to {parts:?}"),
                    op,
                ));
            }
            for (at, stride) in group.into_iter().zip(row_major(&parts)) {
                strides[at] = stride.wrapping_mul(source.shape.strides[dimension]);
            }
        }
        Ok(Shape::strided(source.shape.offset, sizes, strides))
    }

    fn collapse(&self, collapse: CollapseShape, source: &View) -> Outcome<Shape> {
        let (Shape { offset, sizes, strides, .. }, op) = (&source.shape, collapse.op());
        let stated = self.result_memref(op).strided().map(|layout| layout.strides).unwrap_or_default();
        let mut shape = Shape::strided(*offset, Extents::new(), Extents::new());
        for (group, stated) in collapse.reassociation(self.module).into_iter().zip(stated) {
            let real: Vec<usize> = group.iter().copied().filter(|&at| sizes[at] != 1).collect();
            let is_contiguous =
                real.windows(2).all(|pair| strides[pair[0]] == strides[pair[1]].wrapping_mul(sizes[pair[1]]));
            let size = count(&group.iter().map(|&at| sizes[at]).collect::<Extents>())
                .filter(|_| is_contiguous || sizes.contains(&0));
            shape.sizes.push(
                size.ok_or_else(|| self.untrue(source, format!("the dimensions {group:?} are not contiguous"), op))?,
            );
            shape.strides.push(real.last().map_or(stated.unwrap_or(strides[group[0]]), |&at| strides[at]));
        }
        Ok(shape)
    }
}

/// What the memref type `ty` says that is untrue of `view`. A stride that no index is ever multiplied by may be any.
pub(super) fn mismatch(view: &View, ty: Type) -> Option<String> {
    let (ty, shape) = (ty.as_memref()?, &view.shape);
    if ty.rank() != shape.sizes.len() {
        return Some(format!("the rank is {}, not {}", shape.sizes.len(), ty.rank()));
    }
    let differs = |what: &str, stated: Dim, actual: i64| {
        stated.filter(|&stated| stated != actual).map(|stated| format!("{what} is {actual}, not {stated}"))
    };
    let size = |at: usize| {
        differs("size", ty.shape[at], shape.sizes[at]).map(|reason| format!("in dimension {at} the {reason}"))
    };
    if let Some(reason) = (0..ty.rank()).find_map(size) {
        return Some(reason);
    }
    let mut layout = match (ty.strided(), shape.has_strides()) {
        (Some(layout), true) => layout,
        (None, false) => return None,
        _ => return Some("the layout is of another kind".into()),
    };
    if shape.sizes.contains(&0) {
        return None;
    }
    if ty.layout == loopwright_ir::Layout::Identity {
        layout.strides = row_major(&shape.sizes).into_iter().map(Some).collect();
    }
    let stride = |at: usize| {
        differs("stride", layout.strides[at], shape.strides[at]).map(|reason| format!("in dimension {at} the {reason}"))
    };
    differs("the offset", layout.offset, shape.offset)
        .or_else(|| (0..ty.rank()).filter(|&at| shape.sizes[at] > 1).find_map(stride))
}
