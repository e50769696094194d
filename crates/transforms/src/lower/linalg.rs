//! Structured `linalg` operations become `linalg.generic`, or on memrefs, loops.

use loopwright_dialects::affine::{self, AppliedMap};
use loopwright_dialects::arith::Constant;
use loopwright_dialects::indexing::as_loop;
use loopwright_dialects::linalg::{Generic, Structured};
use loopwright_dialects::memref::{self, Mixed};
use loopwright_dialects::scf;
use loopwright_ir::{AffineExpr, AffineMap, Builder, Diagnostic, Module, Op, OpView, Value};

use crate::names::replace_keeping_names;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopKind {
    Scf,
    /// A nest whose sizes are no valid symbols where it stands gets `scf.for`.
    Affine,
    /// Each run of parallel loops is one `scf.parallel`.
    Parallel,
}

/// The structured operations under `root`, inner ones first.
pub(crate) fn nests(module: &Module, root: Op) -> Vec<Structured> {
    module.descendants(root).into_iter().rev().filter_map(|op| Structured::of(module, op)).collect()
}

pub fn generalize_named_ops(module: &mut Module, root: Op) -> Result<(), Diagnostic> {
    for nest in nests(module, root) {
        if module.cast::<Generic>(nest.op()).is_none() {
            let (inputs, outputs) = (nest.inputs(module).to_vec(), nest.outputs(module).to_vec());
            let (maps, reductions, body) =
                (nest.indexing_maps(module), nest.reductions(module), module.regions(nest.op())[0]);
            let generic =
                Generic::around(&mut Builder::before(module, nest.op()), [&inputs, &outputs], &maps, &reductions, body);
            let results = module.results(generic.op()).to_vec();
            replace_keeping_names(module, nest.op(), &results);
        }
    }
    Ok(())
}

/// Operations that have a tensor are left as they are.
pub fn convert_linalg_to_loops(module: &mut Module, root: Op, kind: LoopKind) -> Result<(), Diagnostic> {
    for nest in nests(module, root) {
        if !module.operands(nest.op()).iter().any(|&operand| module.ty(operand).is_tensor()) {
            lower(&mut Builder::before(module, nest.op()), nest, kind);
        }
    }
    Ok(())
}

fn lower(builder: &mut Builder, nest: Structured, kind: LoopKind) {
    let (maps, sizes, operands) =
        (nest.indexing_maps(builder), nest.loop_sizes(builder), builder.operands(nest.op()).to_vec());
    let is_symbol = |size: &Mixed| size.as_value().is_none_or(|size| affine::is_valid_symbol(builder, size));
    let kind = if kind == LoopKind::Affine && !sizes.iter().all(is_symbol) { LoopKind::Scf } else { kind };
    let indices = open_loops(builder, &sizes, &nest.reductions(builder), kind);
    for (number, &index) in indices.iter().enumerate() {
        builder.set_value_name(index, &format!("`d{number}`"));
    }
    for index in nest.indices(builder) {
        let value = indices[index.dimension(builder) as usize];
        builder.replace_op(index.op(), &[value]);
    }
    let mut elements = operands.clone();
    for (number, map) in maps.iter().enumerate() {
        if builder.ty(operands[number]).is_memref() && nest.uses_elements(builder, number) {
            elements[number] = if kind == LoopKind::Affine {
                affine::Load::build(builder, operands[number], &AppliedMap::new(map.clone(), &indices))
            } else {
                let subscripts = subscripts(builder, map, &indices);
                memref::Load::build(builder, operands[number], &subscripts)
            };
        }
    }
    let (body, anchor) = (nest.body(builder), builder.point.before.expect("a terminator or the nest follows"));
    let yielded = builder.inline_block_before(body, &elements, anchor);
    let inputs = operands.len() - yielded.len();
    for ((element, &output), map) in yielded.into_iter().zip(&operands[inputs..]).zip(&maps[inputs..]) {
        if kind == LoopKind::Affine {
            affine::Store::build(builder, element, output, &AppliedMap::new(map.clone(), &indices));
        } else {
            let subscripts = subscripts(builder, map, &indices);
            memref::Store::build(builder, element, output, &subscripts);
        }
    }
    builder.erase_op(nest.op());
}

/// Leaves the builder in front of the innermost loop's terminator, and returns the induction variables.
fn open_loops(builder: &mut Builder, sizes: &[Mixed], reductions: &[bool], kind: LoopKind) -> Vec<Value> {
    let mut indices = Vec::new();
    if kind == LoopKind::Affine {
        for size in sizes {
            let upper =
                size.as_value().map_or_else(|| AppliedMap::constant(size.as_static().unwrap_or(0)), AppliedMap::symbol);
            let for_op = affine::For::build(builder, &AppliedMap::constant(0), &upper, 1, &[]);
            indices.push(for_op.induction_variable(builder));
            enter(builder, for_op.body(builder), |inside| affine::Yield::build(inside, &[]).op());
        }
        return indices;
    }
    let bounds: Vec<Value> = sizes.iter().map(|size| size.materialize(builder)).collect();
    let Some([zero, one]) = (!sizes.is_empty()).then(|| [0, 1].map(|number| Constant::index(builder, number))) else {
        return indices;
    };
    for run in reductions.chunk_by(|a, b| kind == LoopKind::Parallel && !a && !b) {
        let upper = &bounds[indices.len()..][..run.len()];
        if kind == LoopKind::Parallel && !run[0] {
            let parallel = scf::Parallel::build(builder, &vec![zero; run.len()], upper, &vec![one; run.len()], &[]);
            indices.extend(parallel.induction_variables(builder));
            enter(builder, parallel.body(builder), |inside| scf::Reduce::build(inside, &[]).op());
        } else {
            let for_op = scf::For::build(builder, zero, upper[0], one, &[]);
            indices.push(for_op.induction_variable(builder));
            enter(builder, for_op.body(builder), |inside| scf::Yield::build(inside, &[]).op());
        }
    }
    indices
}

fn enter(builder: &mut Builder, block: loopwright_ir::Block, terminator: impl FnOnce(&mut Builder) -> Op) {
    let before = Some(terminator(&mut builder.inside(block)));
    builder.point = loopwright_ir::InsertionPoint { block, before };
}

/// The results of `map` at `indices`.
pub(crate) fn subscripts(builder: &mut Builder, map: &AffineMap, indices: &[Value]) -> Vec<Value> {
    let subscript = |result: &AffineExpr| match (as_loop(result), result.as_constant()) {
        (Some(at), _) => indices[at],
        (_, Some(number)) => Constant::index(builder, number),
        _ => affine::Apply::build(
            builder,
            &AppliedMap::new(AffineMap::new(map.dims(), 0, vec![result.clone()]), indices),
        ),
    };
    map.results().iter().map(subscript).collect()
}
