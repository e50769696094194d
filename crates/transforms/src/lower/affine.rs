//! `--lower-affine`: replaces every `affine` operation by operations of `scf`, `arith`, `memref` and `vector`.

use loopwright_dialects::affine::{self, Access, AffineOp, MinMaxKind};
use loopwright_dialects::arith::{AtomicRmwKind, Constant};
use loopwright_dialects::memref::{self, DmaPlace, DmaTransfer, Mixed};
use loopwright_dialects::scalar::ScalarType;
use loopwright_dialects::{KnownOp, scf, ub, vector};
use loopwright_ir::definition::types::is_signless;
use loopwright_ir::{AffineBinary, AffineExpr, Builder, Diagnostic, Module, Op, OpView, Type, Value};

use super::expressions::{expand_affine_expression, expand_condition, expand_extremum, expand_map};
use crate::regions::replace_keeping_regions;

pub fn lower_affine(module: &mut Module, root: Op) -> Result<(), Diagnostic> {
    for op in module.descendants(root) {
        if !module.is_erased(op)
            && let Some(KnownOp::Affine(view)) = KnownOp::of(module, op)
        {
            lower(&mut Builder::before(module, op), op, view)?;
        }
    }
    Ok(())
}

fn lower(builder: &mut Builder, op: Op, view: AffineOp) -> Result<(), Diagnostic> {
    let results = match view {
        AffineOp::Apply(apply) => expand_map(builder, &apply.applied(builder)),
        AffineOp::MinMax(extremum) => {
            vec![expand_extremum(builder, extremum.kind(builder), &extremum.applied(builder))]
        }
        AffineOp::DelinearizeIndex(_) | AffineOp::LinearizeIndex(_) => {
            expand_index_op(builder, op, expand_affine_expression)
        }
        AffineOp::Load(load) => {
            let (memref, indices) = expand_access(builder, &load.access(builder));
            vec![memref::Load::build(builder, memref, &indices)]
        }
        AffineOp::Store(store) => {
            let (memref, indices) = expand_access(builder, &store.access(builder));
            memref::Store::build(builder, store.value(builder), memref, &indices);
            Vec::new()
        }
        AffineOp::VectorLoad(load) => {
            let (memref, indices) = expand_access(builder, &load.access(builder));
            vec![vector::Load::build(builder, builder.ty(load.result(builder)), memref, &indices)]
        }
        AffineOp::VectorStore(store) => {
            let (memref, indices) = expand_access(builder, &store.access(builder));
            vector::Store::build(builder, store.value(builder), memref, &indices);
            Vec::new()
        }
        AffineOp::Prefetch(hint) => {
            let (memref, indices) = expand_access(builder, &hint.access(builder));
            let (is_write, is_data_cache) = (hint.is_write(builder), hint.is_data_cache(builder));
            memref::Prefetch::build(builder, memref, &indices, is_write, hint.locality(builder), is_data_cache);
            Vec::new()
        }
        AffineOp::DmaStart(start) => {
            let places = start.accesses(builder).map(|access| expand_access(builder, &access));
            let [source, target, tag] =
                places.each_ref().map(|(memref, indices)| DmaPlace { memref: *memref, indices });
            let stride = start.stride(builder).map(|each| (each.stride, each.elements_per_stride));
            let count = start.element_count(builder);
            memref::DmaStart::build(builder, DmaTransfer { source, target, count, tag, stride });
            Vec::new()
        }
        AffineOp::DmaWait(wait) => {
            let (tag, indices) = expand_access(builder, &wait.tag(builder));
            memref::DmaWait::build(builder, tag, &indices, wait.element_count(builder));
            Vec::new()
        }
        AffineOp::Yield(end) => {
            let values = end.values(builder).to_vec();
            scf::Yield::build(builder, &values);
            Vec::new()
        }
        AffineOp::For(old) => {
            let lower = expand_extremum(builder, MinMaxKind::Max, &old.lower_bound(builder));
            let upper = expand_extremum(builder, MinMaxKind::Min, &old.upper_bound(builder));
            let (step, inits) = (Constant::index(builder, old.step(builder)), old.inits(builder).to_vec());
            let new = scf::For::build(builder, lower, upper, step, &inits);
            replace_keeping_regions(builder, op, new.op());
            return Ok(());
        }
        AffineOp::If(old) => {
            let condition = expand_condition(builder, &old.condition(builder));
            let new = scf::If::build(builder, condition, &builder.types(old.results(builder)), false);
            replace_keeping_regions(builder, op, new.op());
            return Ok(());
        }
        AffineOp::Parallel(old) => return lower_parallel(builder, old),
    };
    builder.replace_op(op, &results);
    Ok(())
}

fn expand_access(builder: &mut Builder, access: &Access) -> (Value, Vec<Value>) {
    (access.memref, expand_map(builder, &access.subscripts))
}

fn lower_parallel(builder: &mut Builder, old: affine::Parallel) -> Result<(), Diagnostic> {
    let reductions = old.reductions(builder);
    let mut inits = Vec::new();
    for (&kind, ty) in reductions.iter().zip(builder.types(old.results(builder))) {
        inits.push(initial_value(builder, kind, ty).ok_or_else(|| {
            let help = "reduce signless integers of at most 128 bits, or f16, bf16, f32 or f64";
            builder.error(old.op(), format!("cannot lower a reduction of {ty}")).with_help(help)
        })?);
    }

    // An `scf.parallel` needs at least one loop.
    if old.induction_variables(builder).is_empty() {
        let body = old.body(builder);
        builder.add_argument(body, Type::index());
        let [lower, upper] = [0, 1].map(affine::AppliedMap::constant);
        old.set_loops(builder, &[affine::ParallelLoop { lower, upper, step: 1 }]);
    }
    let (mut lower, mut upper, mut steps) = (Vec::new(), Vec::new(), Vec::new());
    for each in old.loops(builder) {
        lower.push(expand_extremum(builder, MinMaxKind::Max, &each.lower));
        upper.push(expand_extremum(builder, MinMaxKind::Min, &each.upper));
        steps.push(Constant::index(builder, each.step));
    }
    let new = scf::Parallel::build(builder, &lower, &upper, &steps, &inits);

    let (end, yielded) = (builder.terminator(old.body(builder)), old.yielded(builder).to_vec());
    let reduce = scf::Reduce::build(&mut Builder::before(builder, end), &yielded);
    builder.erase_op(end);
    for (block, kind) in reduce.blocks(builder).zip(reductions).collect::<Vec<_>>() {
        let (so_far, value) = (builder.arguments(block)[0], builder.arguments(block)[1]);
        let inner = &mut builder.inside(block);
        let combined = kind.build(inner, so_far, value);
        scf::ReduceReturn::build(inner, combined);
    }
    replace_keeping_regions(builder, old.op(), new.op());
    Ok(())
}

fn initial_value(builder: &mut Builder, kind: AtomicRmwKind, ty: Type) -> Option<Value> {
    if kind == AtomicRmwKind::Assign {
        return Some(ub::Poison::build(builder, ty));
    }
    let scalar = ScalarType::of(ty).filter(|_| !ty.is_integer() || is_signless(ty))?;
    Some(Constant::build(builder, kind.initial_value(scalar)?.to_attribute(ty)))
}

/// Builds the value of an expression, given its dimensions and symbols.
pub type Expand = fn(&mut Builder, &AffineExpr, &[Value], &[Value]) -> Value;

/// The results of `op`, an `affine.delinearize_index` or `affine.linearize_index`, computed step by step.
pub fn expand_index_op(builder: &mut Builder, op: Op, expand: Expand) -> Vec<Value> {
    match builder.cast(op) {
        Some(split) => delinearize(builder, split, expand),
        None => vec![linearize(builder, affine::LinearizeIndex::wrap(op), expand)],
    }
}

/// Builds `value operator size`.
fn combine(builder: &mut Builder, expand: Expand, operator: AffineBinary, value: Value, size: Mixed) -> Value {
    let rhs = size.as_static().map_or(AffineExpr::Symbol(0), AffineExpr::Constant);
    let expression = AffineExpr::verbatim(operator, AffineExpr::Dim(0), rhs);
    expand(builder, &expression, &[value], size.as_value().as_slice())
}

/// Divides by one size after another, because their product may overflow.
fn delinearize(builder: &mut Builder, split: affine::DelinearizeIndex, expand: Expand) -> Vec<Value> {
    let mut rest = split.linear_index(builder);
    let mut digits = Vec::new();
    for size in split.inner_basis(builder).into_iter().rev() {
        digits.push(combine(builder, expand, AffineBinary::Mod, rest, size));
        rest = combine(builder, expand, AffineBinary::FloorDiv, rest, size);
    }
    digits.push(rest);
    digits.reverse();
    digits
}

fn linearize(builder: &mut Builder, join: affine::LinearizeIndex, expand: Expand) -> Value {
    let digits = join.multi_index(builder).to_vec();
    join.inner_basis(builder).into_iter().zip(&digits[1..]).fold(digits[0], |sum, (size, &digit)| {
        let factor = size.as_static().map_or(AffineExpr::Symbol(0), AffineExpr::Constant);
        let scaled = AffineExpr::verbatim(AffineBinary::Mul, AffineExpr::Dim(0), factor);
        let expression = AffineExpr::verbatim(AffineBinary::Add, scaled, AffineExpr::Dim(1));
        expand(builder, &expression, &[sum, digit], size.as_value().as_slice())
    })
}
