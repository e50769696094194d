//! Replaces the uses of a memref by uses of another with remapped subscripts: all of them, or none.

use loopwright_dialects::KnownOp;
use loopwright_dialects::affine::{Access, AffineOp, AppliedMap, Apply};
use loopwright_dialects::memref::MemRefOp;
use loopwright_dialects::vector::VectorOp;
use loopwright_ir::{AffineExpr, AffineMap, Builder, Module, Op, OpView, Use, Value, VectorType};
use loopwright_transforms::canonical_map;
use rustc_hash::FxHashSet;

use super::AffineAccess;
use crate::Obstacle;

/// The longest vector that is taken apart.
const MOST_LANES: i64 = 1024;

/// How the subscripts of one memref become those of another.
pub struct Remapping {
    /// Its dimensions are the old subscripts and then the results of `extra`.
    pub map: AffineMap,
    /// Other indices that the new subscripts need. Its operands must be usable at every access.
    pub extra: AppliedMap,
    /// Along how many of the last dimensions a box of elements stays such a box. Other vectors are taken apart.
    pub kept_dimensions: usize,
    /// Whether elements that follow each other in memory still do, as a transfer needs.
    pub keeps_runs: bool,
}

/// Accesses of one memref that are known to be remappable.
pub struct Remappable {
    memref: Value,
    ops: Vec<Op>,
}

impl Remapping {
    /// Takes each result of `starts` from its subscript, for a buffer that holds only the box that begins there.
    pub fn shifted(starts: AppliedMap) -> Self {
        let rank = starts.results().len() as u32;
        let results = (0..rank).map(|at| AffineExpr::Dim(at) - AffineExpr::Dim(rank + at)).collect();
        Self {
            map: AffineMap::new(2 * rank as usize, 0, results),
            extra: starts,
            kept_dimensions: rank as usize,
            keeps_runs: false,
        }
    }
    /// Checks the uses of `memref` that `is_wanted` picks, and changes nothing.
    pub fn check(
        &self,
        module: &Module,
        memref: Value,
        is_wanted: impl Fn(Use) -> bool,
    ) -> Result<Remappable, Obstacle> {
        let (mut ops, mut seen) = (Vec::new(), FxHashSet::default());
        for &each in module.uses(memref).iter().filter(|&&each| is_wanted(each)) {
            let is_remappable = match KnownOp::of(module, each.op) {
                Some(KnownOp::Affine(AffineOp::Load(_) | AffineOp::Prefetch(_))) => true,
                Some(KnownOp::Affine(AffineOp::Store(store))) => store.value(module) != memref,
                Some(KnownOp::Affine(AffineOp::VectorLoad(_) | AffineOp::VectorStore(_))) => self
                    .broken_vector(module, each.op)
                    .and_then(|access| access.lanes(module))
                    .is_none_or(|lanes| lanes.fixed_lanes().is_some_and(|count| count <= MOST_LANES)),
                Some(KnownOp::Vector(view)) => vector_base(module, view).is_some_and(|(position, vector)| {
                    position == each.index as usize && vector.shape.len() <= self.kept_dimensions
                }),
                Some(KnownOp::Affine(AffineOp::DmaStart(_))) => self.keeps_runs,
                Some(KnownOp::Affine(AffineOp::DmaWait(_))) => true,
                _ => indexed_operand(module, each.op) == Some(each.index as usize),
            };
            if !is_remappable {
                let reason = format!(
                    "`{}` uses {} in a way that cannot be remapped",
                    module.name(each.op),
                    super::name(module, memref)
                );
                return Err(Obstacle::new(reason).at(module, each.op));
            }
            ops.extend(seen.insert(each.op).then_some(each.op));
        }
        Ok(Remappable { memref, ops })
    }

    /// `new` may be the old memref itself, if that gets a new type.
    pub fn apply(&self, module: &mut Module, Remappable { memref, ops }: Remappable, new: Value) {
        let split = |op| self.broken_vector(module, op).map_or_else(|| vec![op], |access| access.split(module));
        for op in ops.into_iter().flat_map(split).collect::<Vec<_>>() {
            let moved = |module: &Module, access: Access| match access.memref == memref {
                true => Access { memref: new, subscripts: self.subscripts(module, &access.subscripts) },
                false => access,
            };
            macro_rules! redirect {
                ($view:ident) => {{
                    let subscripts = moved(module, $view.access(module)).subscripts;
                    $view.set_access(module, new, &subscripts);
                }};
            }
            match KnownOp::of(module, op) {
                Some(KnownOp::Affine(AffineOp::Load(it))) => redirect!(it),
                Some(KnownOp::Affine(AffineOp::Store(it))) => redirect!(it),
                Some(KnownOp::Affine(AffineOp::VectorLoad(it))) => redirect!(it),
                Some(KnownOp::Affine(AffineOp::VectorStore(it))) => redirect!(it),
                Some(KnownOp::Affine(AffineOp::Prefetch(it))) => redirect!(it),
                Some(KnownOp::Affine(AffineOp::DmaWait(it))) => {
                    let tag = moved(module, it.tag(module));
                    it.set_tag(module, &tag);
                }
                Some(KnownOp::Affine(AffineOp::DmaStart(it))) => {
                    let accesses = it.accesses(module).map(|access| moved(module, access));
                    it.set_accesses(module, &accesses);
                }
                _ => self.redirect_indexed(&mut Builder::before(module, op), op, new),
            }
        }
    }

    fn broken_vector(&self, module: &Module, op: Op) -> Option<AffineAccess> {
        AffineAccess::of(module, op)
            .filter(|it| it.lanes(module).is_some_and(|lanes| lanes.shape.len() > self.kept_dimensions))
    }

    fn subscripts(&self, module: &Module, old: &AppliedMap) -> AppliedMap {
        canonical_map(module, &self.compose(old))
    }

    fn compose(&self, old: &AppliedMap) -> AppliedMap {
        let inputs = AppliedMap::concatenate([old, &self.extra]);
        inputs.with_results(self.map.results().iter().map(|result| result.substitute(inputs.results(), &[])).collect())
    }

    fn redirect_indexed(&self, builder: &mut Builder, op: Op, new: Value) {
        let (position, mut operands) =
            (indexed_operand(builder, op).expect("it was checked"), builder.operands(op).to_vec());
        let rank = self.map.dims() - self.extra.results().len();
        let rest = operands.split_off(position + 1 + rank);
        let subscripts = self.compose(&AppliedMap::identity(&operands[position + 1..]));
        operands.truncate(position);
        operands.push(new);
        for result in subscripts.results() {
            operands.push(match *result {
                AffineExpr::Dim(dimension) => subscripts.dims()[dimension as usize],
                _ => Apply::build(builder, &subscripts.with_results(vec![result.clone()])),
            });
        }
        builder.set_operands(op, &[operands, rest].concat());
    }
}

/// The position of the memref among the operands of an operation in which one index for each dimension follows it.
fn indexed_operand(module: &Module, op: Op) -> Option<usize> {
    let indices = match KnownOp::of(module, op)? {
        KnownOp::MemRef(MemRefOp::Load(it)) => it.indices(module),
        KnownOp::MemRef(MemRefOp::Store(it)) => it.indices(module),
        KnownOp::MemRef(MemRefOp::Prefetch(it)) => it.indices(module),
        KnownOp::MemRef(MemRefOp::AtomicRmw(it)) => it.indices(module),
        KnownOp::MemRef(MemRefOp::GenericAtomicRmw(it)) => it.indices(module),
        KnownOp::Vector(view) => return vector_base(module, view).map(|(position, _)| position),
        _ => return None,
    };
    Some(module.operands(op).len() - indices.len() - 1)
}

/// The position of the memref among the operands of a load or store of a vector, and the vector's type.
fn vector_base(module: &Module, view: VectorOp) -> Option<(usize, &'static VectorType)> {
    let (op, base, vector) = match view {
        VectorOp::Load(it) => (it.op(), it.base(module), it.result(module)),
        VectorOp::Store(it) => (it.op(), it.base(module), it.value(module)),
        VectorOp::MaskedLoad(it) => (it.op(), it.base(module), it.pass_thru(module)),
        VectorOp::MaskedStore(it) => (it.op(), it.base(module), it.value(module)),
        _ => return None,
    };
    module.operands(op).iter().position(|&operand| operand == base).zip(module.ty(vector).as_vector())
}
