//! The operations that make one descriptor out of another, or read one. None touches an element of its source.

use loopwright_dialects::memref::{Cast, CollapseShape, Dim, ExpandShape, MemRefOp, Reshape, SubView};
use loopwright_ir::{MemRefType, Op, OpView, Strided, Value};

use super::code::{BYTE, INDEX, Ty, Val, index};
use super::memory::MemRef;
use super::types::{EXTENTS_FIELD, Parts};
use super::writer::Writer;
use crate::NOT_ALLOCATED;
use crate::printer::Result;
use crate::refusals::check_rank;

impl Writer<'_> {
    pub fn view_op(&mut self, op: Op, memref: MemRefOp) -> Result<Parts> {
        let module = self.module;
        Ok(match memref {
            MemRefOp::AssumeAlignment(_) | MemRefOp::DistinctObjects(_) | MemRefOp::MemorySpaceCast(_) => {
                self.flatten(module.operands(op))
            }
            MemRefOp::GetGlobal(get) => {
                let (address, result) = (self.global_address(op, get.name(module))?, get.result(module));
                let sizes = module.ty(result).shape().into_iter().flatten().flatten().map(index).collect();
                self.dense(result, self.not_allocated(), address, sizes)
            }
            MemRefOp::View(view) => {
                let source = self.memref(view.source(module));
                let first = self.address(&source, &[self.get(view.byte_shift(module))]);
                self.dense(view.result(module), source.allocated, first, self.mixed(&view.sizes(module)))
            }
            MemRefOp::ReinterpretCast(view) => {
                let (head, slice) = (self.head(view.source(module)), view.slice(module));
                let lists = [slice.offsets, slice.sizes, slice.strides].map(|list| self.mixed(&list));
                [&head[..2], &lists.concat()].concat()
            }
            MemRefOp::Transpose(view) => {
                let source = self.memref(view.source(module));
                let moved = |old: usize| (source.sizes[old].clone(), source.strides[old].clone());
                let (sizes, strides) = view.order(module).into_iter().map(moved).unzip();
                MemRef { sizes, strides, ..source }.into_parts()
            }
            MemRefOp::Cast(cast) => self.memref_cast(cast)?,
            MemRefOp::CollapseShape(view) => self.collapse_shape(view),
            MemRefOp::ExpandShape(view) => self.expand_shape(view),
            MemRefOp::Reshape(view) => self.reshape(view),
            MemRefOp::SubView(view) => self.subview(view),
            MemRefOp::Dim(dim) => vec![self.dim(dim)],
            MemRefOp::Rank(rank) => vec![self.rank(rank.memref(module))],
            MemRefOp::ExtractStridedMetadata(extract) => {
                let mut parts = self.parts(extract.source(module));
                parts.insert(2, index(0));
                parts
            }
            MemRefOp::ExtractAlignedPointerAsIndex(extract) => {
                vec![self.cast("ptrtoint", &self.head(extract.source(module))[1], &INDEX)]
            }
            _ => return Err(self.unsupported(op)),
        })
    }

    pub fn not_allocated(&self) -> Val {
        self.pointer().constant(format_args!("inttoptr (i64 {NOT_ALLOCATED} to {})", self.pointer()))
    }

    /// The two pointers and the offset of a ranked or an unranked memref.
    pub fn head(&self, value: Value) -> [Val; 3] {
        match &self.parts(value)[..] {
            [whole] => [1, 2, 3].map(|at| self.field(whole, at)),
            parts => [0, 1, 2].map(|at| parts[at].clone()),
        }
    }

    pub fn rank(&self, value: Value) -> Val {
        let rank = self.module.ty(value).as_memref().map(|ty| index(ty.rank() as i64));
        rank.unwrap_or_else(|| self.field(&self.get(value), 0))
    }

    /// The address of a copy of the sizes, which the strides follow.
    pub fn extents(&self, value: Value) -> Val {
        match &self.parts(value)[..] {
            [whole] => self.offset(&self.spill(whole), &INDEX, &index(EXTENTS_FIELD)),
            parts => self.spill(&self.record(&parts[3..])),
        }
    }

    /// The strides of a dense array of type `ty`.
    pub fn row_major(&self, ty: &MemRefType, sizes: &[Val]) -> Vec<Val> {
        let (known, mut strides) = (Strided::row_major(&ty.shape).strides, vec![index(1); sizes.len()]);
        for inner in (1..sizes.len()).rev() {
            strides[inner - 1] = known[inner - 1].map_or_else(|| self.product(&strides[inner], &sizes[inner]), index);
        }
        strides
    }

    /// `result` as a dense array that starts at `aligned`.
    fn dense(&self, result: Value, allocated: Val, aligned: Val, sizes: Vec<Val>) -> Parts {
        let ty = self.module.ty(result).as_memref().expect("the verifier checked it");
        MemRef { ty, allocated, aligned, offset: index(0), strides: self.row_major(ty, &sizes), sizes }.into_parts()
    }

    /// A view, with the static shape of `result`, of the dense memref `source`.
    pub fn type_cast(&self, source: Value, result: Value) -> Parts {
        let (source, sizes) = (self.memref(source), self.module.ty(result).shape().into_iter().flatten().flatten());
        self.dense(result, source.allocated, source.aligned, sizes.map(index).collect())
    }

    /// An unranked memref, whose sizes and strides `fill` writes at the address that it is given.
    fn unranked(&self, result: Value, rank: Val, head: &[Val], fill: impl FnOnce(&Val)) -> Parts {
        let ty = self.held(self.module.ty(result));
        let slot = self.slot(&ty, None, Some(ty.zero()));
        let [allocated, aligned] = [0, 1].map(|at| self.pointing_to(&head[at], &BYTE));
        self.store(&self.record(&[rank, allocated, aligned, head[2].clone()]), &slot);
        fill(&self.offset(&slot, &INDEX, &index(EXTENTS_FIELD)));
        vec![self.load(&slot, &ty)]
    }

    fn memref_cast(&self, cast: Cast) -> Result<Parts> {
        let (module, source, result) = (self.module, cast.source(self.module), cast.result(self.module));
        let parts = self.parts(source);
        Ok(match [source, result].map(|value| module.ty(value).as_memref().map(MemRefType::rank)) {
            [Some(rank), None] => {
                check_rank(module, cast.op(), rank)?;
                self.unranked(result, self.rank(source), &parts, |extents| {
                    self.store(&self.record(&parts[3..]), extents)
                })
            }
            [None, Some(rank)] => {
                check_rank(module, cast.op(), rank)?;
                let extents = self.field(&parts[0], EXTENTS_FIELD as usize);
                self.head(source).into_iter().chain((0..2 * rank).map(|at| self.field(&extents, at))).collect()
            }
            _ => parts,
        })
    }

    fn subview(&self, view: SubView) -> Parts {
        let (module, source, slice) = (self.module, self.memref(view.source(self.module)), view.slice(self.module));
        let steps = self.mixed(&slice.strides).into_iter().zip(&source.strides);
        let dimensions = self.mixed(&slice.sizes).into_iter().zip(steps.map(|(step, old)| self.product(&step, old)));
        let kept = dimensions
            .zip(view.kept_dimensions(module))
            .filter_map(|(dimension, is_kept)| is_kept.then_some(dimension));
        let (sizes, strides) = kept.unzip();
        MemRef { offset: self.position(&source, &self.mixed(&slice.offsets), ""), sizes, strides, ..source }
            .into_parts()
    }

    fn expand_shape(&self, view: ExpandShape) -> Parts {
        let (module, source) = (self.module, self.memref(view.source(self.module)));
        let sizes = self.mixed(&view.output_shape(module));
        let mut strides = vec![index(1); sizes.len()];
        for (group, mut stride) in view.reassociation(module).into_iter().zip(source.strides.clone()) {
            for dimension in group.into_iter().rev() {
                strides[dimension] = stride;
                stride = self.product(&strides[dimension], &sizes[dimension]);
            }
        }
        MemRef { sizes, strides, ..source }.into_parts()
    }

    /// A group's stride is that of its innermost dimension whose size is not 1: any other's may be anything.
    fn collapse_shape(&self, view: CollapseShape) -> Parts {
        let source = self.memref(view.source(self.module));
        let collapse = |group: Vec<usize>| {
            let innermost = group.last().map_or(index(1), |&last| source.strides[last].clone());
            group.into_iter().fold((index(1), innermost), |(size, stride), dimension| {
                let (own_size, own_stride) = (&source.sizes[dimension], &source.strides[dimension]);
                (
                    self.product(&size, own_size),
                    self.select(&self.compare("ne", own_size, &index(1)), own_stride, &stride),
                )
            })
        };
        let (sizes, strides) = view.reassociation(self.module).into_iter().map(Vec::from_iter).map(collapse).unzip();
        MemRef { sizes, strides, ..source }.into_parts()
    }

    fn reshape(&self, view: Reshape) -> Parts {
        let (module, result) = (self.module, view.result(self.module));
        let (head, shape) = (self.head(view.source(module)), self.memref(view.shape(module)));
        let size = |at: Val| self.resize(&self.read(&self.address(&shape, &[at]), shape.ty.element)[0], 64, true);
        if let Some(ty) = module.ty(result).as_memref() {
            let first = self.offset(&head[1], &self.stored(ty.element), &head[2]);
            return self.dense(result, head[0].clone(), first, (0..ty.rank() as i64).map(index).map(size).collect());
        }
        let rank = shape.sizes[0].clone();
        self.runtime(&Ty::Void, "check_rank", &[rank.clone(), self.place(view.op())]);
        self.unranked(result, rank.clone(), &head, |extents| {
            self.repeat(&rank, &[index(1)], |done, stride| {
                let dimension = self.with("sub", &self.binary("sub", &rank, done), 1);
                let own = size(dimension.clone());
                self.store(&own, &self.offset(extents, &INDEX, &dimension));
                self.store(&stride[0], &self.offset(extents, &INDEX, &self.sum(&rank, &dimension)));
                vec![self.product(&stride[0], &own)]
            });
        })
    }

    fn dim(&self, dim: Dim) -> Val {
        let (source, at) = (dim.source(self.module), self.get(dim.index(self.module)));
        let known = self.module.ty(source).as_memref().zip(at.as_integer());
        known.and_then(|(_, at)| self.memref(source).sizes.get(usize::try_from(at).ok()?).cloned()).unwrap_or_else(
            || {
                let size = || vec![self.load(&self.offset(&self.extents(source), &INDEX, &at), &INDEX)];
                self.when(&self.compare("ult", &at, &self.rank(source)), &[index(0)], size).remove(0)
            },
        )
    }
}
