//! Rewrites the vector operations that the back ends do not print as shuffles, arithmetic and masked accesses.

use loopwright_dialects::arith::{AtomicRmwKind, Constant, IntBinary, IntBinaryKind, Select};
use loopwright_dialects::scalar::ScalarType;
use loopwright_dialects::vector::{
    self, Accumulation, Broadcast, Extract, Mask, Position, Scan, ShapeCast, Shuffle, Transfer, VectorOp, picked_lanes,
};
use loopwright_dialects::{KnownOp, linalg, math};
use loopwright_ir::{Builder, Diagnostic, Module, Op, OpView, Type, Value};

use super::vector_accesses::{access_through, compress_store, expand_load, transfer_read, transfer_write};

/// The most lanes in a vector that is rewritten, as in the back ends, and the most terms in a product.
const MOST_LANES: i64 = 1 << 14;
const MOST_TERMS: i64 = 1 << 20;

/// An operation on scalable or larger vectors is left for the back end to refuse.
pub fn lower_vectors(module: &mut Module, root: Op) -> Result<(), Diagnostic> {
    let is_plain = |module: &Module, op: Op| {
        let mut vectors =
            module.operands(op).iter().chain(module.results(op)).filter_map(|&value| module.ty(value).as_vector());
        vectors.all(|vector| {
            vector.fixed_lanes().is_some_and(|lanes| lanes <= MOST_LANES) && ScalarType::of(vector.element).is_some()
        })
    };
    for op in module.descendants(root) {
        if let Some(KnownOp::Vector(known)) =
            KnownOp::of(module, op).filter(|_| !module.is_erased(op) && is_plain(module, op))
        {
            lower(&mut Builder::before(module, op), known, op)?;
        }
    }
    Ok(())
}

fn lower(builder: &mut Builder, known: VectorOp, op: Op) -> Result<(), Diagnostic> {
    let results = match known {
        VectorOp::Mask(masked) => {
            let inner = masked.masked(builder);
            let (false, Some(inner)) = (unmask_accesses(builder, masked), inner) else { return Ok(()) };
            let Some(sum) = Accumulation::of(builder, inner) else { return Ok(()) };
            let total = accumulate(builder, inner, &sum, Some(masked.mask(builder)))?;
            vec![pass_through(builder, masked, total)]
        }
        VectorOp::MultiReduction(_) | VectorOp::Contract(_) | VectorOp::OuterProduct(_) => {
            vec![accumulate(builder, op, &Accumulation::of(builder, op).expect("it is one"), None)?]
        }
        VectorOp::Scan(scan) => scanned(builder, scan),
        VectorOp::TransferRead(read) => vec![transfer_read(builder, read)],
        VectorOp::TransferWrite(write) => transfer_write(builder, write),
        VectorOp::ExpandLoad(load) => vec![expand_load(builder, load)],
        VectorOp::CompressStore(store) => compress_store(builder, store),
        VectorOp::TypeCast(cast) if !cast.keeps_addresses(builder) => {
            access_through(builder, cast);
            return Ok(());
        }
        VectorOp::ShapeCast(_) => return Ok(()),
        _ => {
            let Some(picks) = picked_lanes(builder, op) else { return Ok(()) };
            let (operands, types) = (builder.operands(op).to_vec(), builder.types(builder.results(op)));
            picks.iter().zip(types).map(|(lanes, ty)| pick(builder, &operands, lanes, Some(shape_of(ty)))).collect()
        }
    };
    builder.replace_op(op, &results);
    Ok(())
}

pub(super) fn shape_of(ty: Type) -> &'static [i64] {
    ty.as_vector().map_or(&[], |vector| &vector.shape)
}

/// The vector of this shape, or without one the scalar, made of `lanes` of one or two `sources` counted in turn.
pub(super) fn pick(builder: &mut Builder, sources: &[Value], lanes: &[usize], shape: Option<&[i64]>) -> Value {
    if builder.ty(sources[0]).as_vector().is_none() {
        let ty = shape.map(|shape| Type::shaped_vector(shape, builder.ty(sources[0])));
        return ty.map_or(sources[0], |ty| Broadcast::build(builder, sources[0], ty));
    }
    let count = |builder: &Builder, source: Value| shape_of(builder.ty(source)).iter().product::<i64>();
    if let Some(shape) = shape.filter(|_| lanes.iter().copied().eq(0..count(builder, sources[0]) as usize)) {
        return ShapeCast::build(builder, sources[0], shape);
    }
    let rows: Vec<Value> =
        sources.iter().map(|&source| ShapeCast::build(builder, source, &[count(builder, source)])).collect();
    let Some(shape) = shape else { return Extract::build(builder, rows[0], &[Position::Static(lanes[0] as i64)]) };
    let row = Shuffle::build(
        builder,
        rows[0],
        rows[rows.len() - 1],
        &lanes.iter().map(|&lane| lane as i64).collect::<Vec<_>>(),
    );
    ShapeCast::build(builder, row, shape)
}

fn pass_through(builder: &mut Builder, masked: Mask, value: Value) -> Value {
    let Some(other) = masked.passthru(builder) else { return value };
    let mask = masked.mask(builder);
    let mask = if builder.ty(other).as_vector().is_some() { mask } else { pick(builder, &[mask], &[0], None) };
    Select::build(builder, mask, value, other)
}

/// Gives the mask to the access that it holds, if it holds one or nothing, and returns whether it did.
pub(super) fn unmask_accesses(builder: &mut Builder, masked: Mask) -> bool {
    let (mask, inner) = (masked.mask(builder), masked.masked(builder));
    match inner.map(|inner| (inner, builder.cast::<vector::Gather>(inner))) {
        Some((inner, Some(gather))) => {
            let both = IntBinary::build(builder, IntBinaryKind::AndI, mask, gather.mask(builder));
            builder.set_operand_group(inner, 3, &[both]);
        }
        Some((inner, _)) if Transfer::of(builder, inner).is_some() => builder.set_operand_group(inner, 3, &[mask]),
        Some(_) => return false,
        None => {}
    }
    let body = masked.body(builder);
    let yielded = builder.inline_block_before(body, &[], masked.op());
    let results: Vec<Value> = yielded.into_iter().map(|value| pass_through(builder, masked, value)).collect();
    builder.replace_op(masked.op(), &results);
    true
}

fn accumulate(builder: &mut Builder, op: Op, sum: &Accumulation, mask: Option<Value>) -> Result<Value, Diagnostic> {
    let ty = builder.ty(builder.results(op)[0]);
    let (element, shape) = (ty.element_or_self(), ty.as_vector().map(|vector| &vector.shape[..]));
    let refusal =
        |builder: &Builder, why: &str| builder.error(op, format!("cannot compile `{}` {why}", builder.name(op)));
    if sum.work().is_none_or(|work| work > MOST_TERMS) {
        return Err(
            refusal(builder, &format!("with more than {MOST_TERMS} terms")).with_help("use a `linalg` operation")
        );
    }
    let neutral =
        ScalarType::of(element).and_then(|element| sum.combination.identity(element)).filter(|_| mask.is_some());
    let mut total = sum.initial.or_else(|| Some(Constant::build(builder, neutral?.to_attribute(ty))));
    let multiply = if element.is_float() { AtomicRmwKind::MulF } else { AtomicRmwKind::MulI };
    for step in sum.steps() {
        let mut factors = Vec::new();
        for ((factor, _), lanes) in sum.factors.iter().zip(&step.factor_lanes) {
            let narrow = pick(builder, &[*factor], lanes, shape);
            factors.push(
                linalg::convert(builder, narrow, ty, false)
                    .ok_or_else(|| refusal(builder, "with these element types"))?,
            );
        }
        let new = match (&factors[..], total) {
            (&[a, b], Some(total)) if sum.is_fused => math::Fma::build(builder, a, b, total),
            _ => {
                let term = factors[1..].iter().fold(factors[0], |a, &b| multiply.build(builder, a, b));
                total.map_or(term, |total| sum.combination.build(builder, total, term))
            }
        };
        total = Some(mask.zip(total).map_or(new, |(mask, old)| {
            let is_enabled = pick(builder, &[mask], &step.mask_lanes, shape);
            Select::build(builder, is_enabled, new, old)
        }));
    }
    Ok(total.expect("a vector has a lane"))
}

fn scanned(builder: &mut Builder, scan: Scan) -> Vec<Value> {
    let (source, initial, layers, is_inclusive) =
        (scan.source(builder), scan.initial(builder), scan.layers(builder), scan.inclusive(builder));
    let (whole, part) = (shape_of(builder.ty(source)), Some(shape_of(builder.ty(initial))));
    let (mut all, mut last, count) = (source, initial, layers.len() * layers[0].len());
    for (number, layer) in layers.iter().enumerate() {
        if let Some(next) =
            number.checked_sub(usize::from(!is_inclusive)).map(|at| pick(builder, &[source], &layers[at], part))
        {
            last = if number == 0 { next } else { scan.combination(builder).build(builder, last, next) };
        }
        let mut lanes: Vec<usize> = (0..count).collect();
        layer.iter().enumerate().for_each(|(at, &lane)| lanes[lane] = count + at);
        all = pick(builder, &[all, last], &lanes, Some(whole));
    }
    vec![all, last]
}
