//! The one view of all operations that are a loop nest around a body, and their checks.

use loopwright_ir::definition::{Effect, EffectKind};
use loopwright_ir::text::limits::check_loop_count;
use loopwright_ir::{AffineMap, Block, Builder, Dim, Module, Op, Value};

use super::{LinalgOp, Yield};
use crate::KnownOp;
use crate::indexing::{check_maps, dimensions_of_loop, is_permutation, projection, static_loop_sizes};
use crate::memref::Mixed;
use crate::shaped::{self, is_array, require, shape};
use crate::structured::{check_block, check_types, only_block};

/// The body takes an element of each operand, and yields one for each output. An input that is no array is passed
/// whole. On tensors, the changed outputs are the results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Structured {
    op: Op,
    known: LinalgOp,
}

impl Structured {
    pub fn of(module: &Module, op: Op) -> Option<Self> {
        use LinalgOp::*;
        match KnownOp::of(module, op)? {
            KnownOp::Linalg(known @ (Generic(_) | Named(_) | Map(_) | Reduce(_) | Transpose(_) | Broadcast(_))) => {
                Some(Self { op, known })
            }
            _ => None,
        }
    }

    pub fn op(self) -> Op {
        self.op
    }

    pub fn inputs(self, module: &Module) -> &[Value] {
        module.operand_group(self.op, 0)
    }

    pub fn outputs(self, module: &Module) -> &[Value] {
        module.operand_group(self.op, 1)
    }

    pub fn set_outputs(self, module: &mut Module, outputs: &[Value]) {
        module.set_operand_group(self.op, 1, outputs);
    }

    pub fn body(self, module: &Module) -> Block {
        only_block(module, module.regions(self.op)[0])
    }

    /// What the body gives each output.
    pub fn yielded(self, module: &Module) -> &[Value] {
        module.operands(module.terminator(self.body(module)))
    }

    /// The output that `result` is a changed copy of.
    pub fn destination_of(self, module: &Module, result: Value) -> Option<Value> {
        let number = module.results(self.op).iter().position(|&each| each == result)?;
        self.outputs(module).get(number).copied()
    }

    /// Whether the body uses the elements of the operand with this number.
    pub fn uses_elements(self, module: &Module, operand: usize) -> bool {
        !module.uses(module.arguments(self.body(module))[operand]).is_empty()
    }

    /// Whether nothing is left of what the output with this operand number held: each element is written, and not read.
    pub fn overwrites(self, module: &Module, operand: usize) -> bool {
        !self.uses_elements(module, operand) && is_permutation(&self.indexing_maps(module)[operand])
    }

    pub fn indexing_maps(self, module: &Module) -> Vec<AffineMap> {
        let rank = |operand: usize| shape(module, module.operands(self.op)[operand]).len();
        let without =
            |loops: usize, removed: &[i64]| projection(loops, (0..loops).filter(|&at| !removed.contains(&(at as i64))));
        match self.known {
            LinalgOp::Generic(generic) => generic.indexing_maps(module),
            LinalgOp::Named(named) => named.maps(module),
            LinalgOp::Reduce(reduce) => {
                let (all, kept) = (AffineMap::identity(rank(0)), without(rank(0), reduce.dimensions(module)));
                [vec![all; self.inputs(module).len()], vec![kept; self.outputs(module).len()]].concat()
            }
            LinalgOp::Transpose(transpose) => {
                let order = transpose.permutation(module);
                let inverse = (0..order.len() as i64).filter_map(|from| order.iter().position(|&each| each == from));
                vec![projection(order.len(), inverse), AffineMap::identity(order.len())]
            }
            LinalgOp::Broadcast(broadcast) => {
                vec![without(rank(1), broadcast.dimensions(module)), AffineMap::identity(rank(1))]
            }
            _ => vec![AffineMap::identity(rank(self.inputs(module).len())); module.operands(self.op).len()],
        }
    }

    /// For each loop, whether it is a reduction.
    pub fn reductions(self, module: &Module) -> Vec<bool> {
        if let LinalgOp::Generic(generic) = self.known {
            return generic.iterator_types(module);
        }
        let Some(output) = self.indexing_maps(module).pop() else { return Vec::new() };
        (0..output.dims())
            .map(|each| dimensions_of_loop(std::slice::from_ref(&output), each).next().is_none())
            .collect()
    }

    /// The shape of each operand, as its map indexes it.
    pub fn shapes(self, module: &Module) -> Vec<Vec<Dim>> {
        let shape = |&operand: &Value| Some(module.ty(operand)).filter(|&ty| is_array(ty)).and_then(|ty| ty.shape());
        module.operands(self.op).iter().map(|operand| shape(operand).unwrap_or_default()).collect()
    }

    pub fn static_loop_sizes(self, module: &Module) -> Vec<Dim> {
        static_loop_sizes(&self.indexing_maps(module), &self.shapes(module), self.reductions(module).len())
    }

    /// The number of iterations of each loop.
    pub fn loop_sizes(self, builder: &mut Builder) -> Vec<Mixed> {
        let (maps, known) = (self.indexing_maps(builder), self.static_loop_sizes(builder));
        let size = |(each, known): (usize, Dim)| {
            let (operand, dimension) = dimensions_of_loop(&maps, each).next().expect("the verifier checked it");
            let array = builder.operands(self.op)[operand];
            known.map_or_else(|| shaped::size(builder, array, dimension), Mixed::Static)
        };
        known.into_iter().enumerate().map(size).collect()
    }

    /// The `linalg.index` operations that count this operation's loops.
    pub fn indices(self, module: &Module) -> Vec<super::Index> {
        let all = module.descendants(self.op).into_iter().filter_map(|op| module.cast::<super::Index>(op));
        all.filter(|index| index.nest(module) == Some(self)).collect()
    }
}

pub(super) fn effects(module: &Module, op: Op) -> Vec<Effect> {
    let (read, written) = (module.operands(op), module.operand_group(op, 1));
    let all = read
        .iter()
        .map(|&each| EffectKind::Read.on(each))
        .chain(written.iter().map(|&each| EffectKind::Write.on(each)));
    all.filter(|effect| effect.on.is_some_and(|array| module.ty(array).is_memref())).collect()
}

pub(super) fn verify(module: &Module, op: Op) -> Result<(), String> {
    let this = Structured::of(module, op).expect("it is one");
    let (types, outputs) = (module.types(module.operands(op)), module.types(this.outputs(module)));
    require(
        types.iter().all(|&ty| is_array(ty) || !(ty.is_tensor() || ty.is_memref())),
        "needs operands of known rank",
    )?;
    let changed: Vec<_> = outputs.iter().copied().filter(|ty| ty.is_tensor()).collect();
    require(changed.is_empty() || changed.len() == outputs.len(), "needs outputs that are all tensors or all memrefs")?;
    check_types(module, module.results(op), &changed, "its results")?;
    check_loop_count(this.reductions(module).len())?;
    check_maps(&this.indexing_maps(module), &this.shapes(module), this.reductions(module).len())?;
    let end = check_block(module, module.regions(op)[0], "body", &super::bodies::argument_types(&types), Yield::DEF)?;
    check_types(
        module,
        module.operands(end),
        &super::bodies::argument_types(&outputs),
        "the values that its body yields",
    )
}
