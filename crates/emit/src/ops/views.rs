//! The operations that make one descriptor out of another, or read one. None touches an element of its source.

use loopwright_dialects::memref::{
    Cast, CollapseShape, Dim, ExpandShape, ExtractStridedMetadata, GetGlobal, ReinterpretCast, Reshape, SubView,
    Transpose, View,
};
use loopwright_ir::{MemRefType, OpView, Strided, Value};

use super::layout::{MemRef, product, sum};
use super::memory::{Fields, read};
use crate::NOT_ALLOCATED;
use crate::printer::{Printer, Result, index};
use crate::scalar::{INDEX, Scalar};

impl Printer<'_> {
    /// Makes `result` a memref over the buffer of `source`.
    fn lay_out(&mut self, result: Value, source: Value, offset: String, sizes: Vec<String>, strides: Vec<String>) {
        let Fields { allocated, aligned, .. } = self.fields(source);
        self.bind(result, &[vec![allocated, aligned, offset], sizes, strides].concat());
    }

    /// The strides of a dense array of type `ty`.
    pub(super) fn row_major(&mut self, ty: &MemRefType, sizes: &[String]) -> Vec<String> {
        let (known, mut strides) = (Strided::row_major(&ty.shape).strides, vec![index(1); sizes.len()]);
        for inner in (1..sizes.len()).rev() {
            let stride = known[inner - 1].map_or_else(|| product(&strides[inner], &sizes[inner]), index);
            strides[inner - 1] = self.named("int64_t", &stride);
        }
        strides
    }

    /// Makes `result` a dense array that starts at `first`.
    fn lay_out_dense(&mut self, result: Value, allocated: String, first: &str, sizes: Vec<String>) {
        let ty = self.module.ty(result).as_memref().expect("the verifier checked it");
        let (aligned, strides) =
            (format!("({} *){first}", self.declarations.stored(ty.element)), self.row_major(ty, &sizes));
        self.bind(result, &MemRef { ty, allocated, aligned, offset: index(0), sizes, strides }.into_parts());
    }

    pub(super) fn get_global(&mut self, get: GetGlobal) -> Result {
        let (address, result) = (self.global_address(get.op(), get.name(self.module))?, get.result(self.module));
        let sizes = self.module.ty(result).shape().into_iter().flatten().flatten().map(index).collect();
        self.lay_out_dense(result, format!("(void *){NOT_ALLOCATED:#x}"), &address, sizes);
        Ok(())
    }

    pub(super) fn view(&mut self, view: View) {
        let (module, source) = (self.module, self.memref(view.source(self.module)));
        let first = format!("&{}", source.element(&[self.get(view.byte_shift(module))]));
        self.lay_out_dense(view.result(module), source.allocated, &first, self.mixed(&view.sizes(module)));
    }

    /// Makes `result`, which has a static shape, a view of the dense memref `source`.
    pub(super) fn type_cast(&mut self, source: Value, result: Value) {
        let Fields { allocated, aligned, .. } = self.fields(source);
        let sizes = self.module.ty(result).shape().into_iter().flatten().flatten().map(index).collect();
        self.lay_out_dense(result, allocated, &aligned, sizes);
    }

    pub(super) fn cast(&mut self, cast: Cast) -> Result {
        let (module, source, result) = (self.module, cast.source(self.module), cast.result(self.module));
        let ranks = [source, result].map(|value| module.ty(value).as_memref().map(MemRefType::rank));
        if let [Some(rank), None] | [None, Some(rank)] = ranks {
            crate::refusals::check_rank(module, cast.op(), rank)?;
        }
        match ranks {
            [Some(rank), None] => {
                let parts = self.parts(source);
                let (head, extents) =
                    (parts[..3].join(", "), if rank == 0 { "0".into() } else { parts[3..].join(", ") });
                self.define(result, format!("(lw_unranked){{{rank}, {head}, {{{extents}}}}}"));
            }
            [None, Some(rank)] => {
                let Fields { offset, sizes: extents, .. } = self.fields(source);
                let list = |start| (start..start + rank).map(|at| format!("{extents}[{at}]")).collect();
                self.lay_out(result, source, offset, list(0), list(rank));
            }
            _ => self.forward(&[result], &[source]),
        }
        Ok(())
    }

    pub(super) fn subview(&mut self, view: SubView) {
        let (module, source, slice) = (self.module, self.memref(view.source(self.module)), view.slice(self.module));
        let strides =
            self.mixed(&slice.strides).into_iter().zip(&source.strides).map(|(step, old)| product(&step, old));
        let dimensions = self.mixed(&slice.sizes).into_iter().zip(strides).zip(view.kept_dimensions(module));
        let (sizes, strides) = dimensions.filter_map(|(dimension, is_kept)| is_kept.then_some(dimension)).unzip();
        let offset = source.wrapping_position(&self.mixed(&slice.offsets));
        self.lay_out(view.result(module), view.source(module), offset, sizes, strides);
    }

    pub(super) fn reinterpret_cast(&mut self, view: ReinterpretCast) {
        let (module, slice) = (self.module, view.slice(self.module));
        let [offset, sizes, strides] = [slice.offsets, slice.sizes, slice.strides].map(|list| self.mixed(&list));
        self.lay_out(view.result(module), view.source(module), offset.concat(), sizes, strides);
    }

    pub(super) fn transpose(&mut self, view: Transpose) {
        let (module, source) = (self.module, self.memref(view.source(self.module)));
        let dimensions =
            view.order(module).into_iter().map(|old| (source.sizes[old].clone(), source.strides[old].clone()));
        let (sizes, strides) = dimensions.unzip();
        self.lay_out(view.result(module), view.source(module), source.offset, sizes, strides);
    }

    pub(super) fn expand_shape(&mut self, view: ExpandShape) {
        let (module, source) = (self.module, self.memref(view.source(self.module)));
        let sizes = self.mixed(&view.output_shape(module));
        let mut strides = vec![index(1); sizes.len()];
        for (group, mut stride) in view.reassociation(module).into_iter().zip(source.strides) {
            for dimension in group.into_iter().rev() {
                strides[dimension] = self.named("int64_t", &stride);
                stride = product(&strides[dimension], &sizes[dimension]);
            }
        }
        self.lay_out(view.result(module), view.source(module), source.offset, sizes, strides);
    }

    /// A group's stride is that of its innermost dimension whose size is not 1: any other's may be anything.
    pub(super) fn collapse_shape(&mut self, view: CollapseShape) {
        let (module, source) = (self.module, self.memref(view.source(self.module)));
        let (mut sizes, mut strides) = (Vec::new(), Vec::new());
        for group in view.reassociation(module) {
            let mut size = index(1);
            let mut stride = group.last().map_or(index(1), |&innermost| source.strides[innermost].clone());
            for dimension in group {
                let (own_size, own_stride) = (&source.sizes[dimension], &source.strides[dimension]);
                size = self.named("int64_t", &product(&size, own_size));
                stride = self.variable("int64_t", &format!("{own_size} != 1 ? {own_stride} : {stride}"));
            }
            sizes.push(size);
            strides.push(stride);
        }
        self.lay_out(view.result(module), view.source(module), source.offset, sizes, strides);
    }

    pub(super) fn reshape(&mut self, view: Reshape) {
        let (module, result) = (self.module, view.result(self.module));
        let (source, shape) = (self.fields(view.source(module)), self.memref(view.shape(module)));
        let size = |at: String| {
            let size = read(shape.ty.element, &shape.element(&[at]));
            let Some(Scalar::Integer(integer)) = Scalar::of(shape.ty.element) else { unreachable!("it was verified") };
            INDEX.wrap(&integer.signed(&size))
        };
        if let Some(ty) = module.ty(result).as_memref() {
            let sizes = (0..ty.rank() as i64).map(|at| self.variable("int64_t", &size(index(at)))).collect();
            let first = format!("(({} *){} + {})", self.declarations.stored(ty.element), source.aligned, source.offset);
            return self.lay_out_dense(result, source.allocated, &first, sizes);
        }
        let rank = self.variable("int64_t", &format!("lw_checked_rank({}, {})", shape.sizes[0], self.place(view.op())));
        self.define(
            result,
            format!("(lw_unranked){{{rank}, {}, {}, {}, {{0}}}}", source.allocated, source.aligned, source.offset),
        );
        let extents = self.fields(result).sizes;
        emit!(self, "for (int64_t k = {rank} - 1, stride = 1; k >= 0; k--) {{");
        emit!(self, "{extents}[k] = {};", size("k".into()));
        emit!(self, "{extents}[{}] = stride;", sum(&rank, "k"));
        emit!(self, "stride = {};", product("stride", &format!("{extents}[k]")));
        self.line("}");
    }

    pub(super) fn dim(&mut self, dim: Dim) {
        let (module, source, position) = (self.module, dim.source(self.module), dim.index(self.module));
        let known = module.ty(source).as_memref().zip(module.constant_integer(position));
        let size = known.and_then(|(_, at)| self.memref(source).sizes.get(usize::try_from(at).ok()?).cloned());
        let (Fields { rank, sizes, .. }, at) = (self.fields(source), self.get(position));
        let checked = || format!("(uint64_t){at} < (uint64_t){rank} ? ({sizes})[{at}] : 0");
        self.define(dim.result(module), size.unwrap_or_else(checked));
    }

    pub(super) fn strided_metadata(&mut self, extract: ExtractStridedMetadata) {
        let (module, source) = (self.module, extract.source(self.module));
        let MemRef { offset, sizes, strides, .. } = self.memref(source);
        self.lay_out(extract.base_buffer(module), source, index(0), Vec::new(), Vec::new());
        self.define(extract.offset(module), offset);
        for (&result, number) in
            extract.sizes(module).iter().chain(extract.strides(module)).zip([sizes, strides].concat())
        {
            self.define(result, number);
        }
    }
}
