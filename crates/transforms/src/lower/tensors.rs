//! Rewrites the operations that make a whole tensor as `linalg.generic` and slices, which bufferisation knows.

use loopwright_dialects::affine::MapOperands;
use loopwright_dialects::arith::{self, CastKind, CmpI, Constant, IntBinary, IntBinaryKind, IntPredicate};
use loopwright_dialects::builtin::{BuiltinOp, UnrealizedConversionCast};
use loopwright_dialects::indexing::projection;
use loopwright_dialects::linalg::{Generic, Index, LinalgOp};
use loopwright_dialects::memref::{Mixed, Slice};
use loopwright_dialects::shaped::{self, shape};
use loopwright_dialects::tensor::{self, Concat, Empty, Extract, Gather, InsertSlice, Pad, Scatter, TensorOp};
use loopwright_dialects::vector::VectorOp;
use loopwright_dialects::{KnownOp, advice, scf};
use loopwright_ir::{
    AffineExpr, AffineMap, Block, Builder, Diagnostic, Mapping, Module, Op, OpState, Traits, Type, Value,
};

use super::composites::{normalised, packed, unpacked};
use super::expand_map;
use crate::names::replace_keeping_names;

/// Each `arith` or `math` operation on ranked tensors becomes a `linalg.generic` around the same one on elements.
pub fn convert_elementwise_to_linalg(module: &mut Module, root: Op) -> Result<(), Diagnostic> {
    for op in module.descendants(root) {
        if module.operands(op).iter().any(|&operand| module.ty(operand).is_tensor()) {
            elementwise(&mut Builder::before(module, op), op);
        }
    }
    Ok(())
}

pub(crate) fn decompose_tensor_ops(module: &mut Module, root: Op) -> Result<(), Diagnostic> {
    super::globals::lower_globals(module, root);
    for op in module.descendants(root).into_iter().rev() {
        let Some(known) = KnownOp::of(module, op).filter(|_| op != root) else { continue };
        let builder = &mut Builder::before(module, op);
        let result = match known {
            KnownOp::Tensor(TensorOp::Splat(splat)) => {
                let empty = Empty::build(builder, builder.ty(splat.result(builder)), &splat.sizes(builder));
                Some(fill(builder, splat.input(builder), empty))
            }
            KnownOp::Tensor(TensorOp::Generate(generate)) => {
                let empty = Empty::build(builder, builder.ty(generate.result(builder)), &generate.sizes(builder));
                Some(tabulate(builder, empty, |builder, indices| run_body(builder, generate.body(builder), indices)))
            }
            KnownOp::Tensor(TensorOp::Pad(pad)) => Some(padded(builder, pad)),
            KnownOp::Tensor(TensorOp::Concat(concat)) => Some(joined(builder, concat)),
            KnownOp::Tensor(TensorOp::Gather(gather)) => Some(gathered(builder, gather)),
            KnownOp::Tensor(TensorOp::Scatter(scatter)) => Some(scattered(builder, scatter)),
            KnownOp::Tensor(TensorOp::Bitcast(cast)) => Some(bitcast(builder, op, cast.source(builder))?),
            KnownOp::Linalg(LinalgOp::Pack(pack)) => Some(packed(builder, pack)),
            KnownOp::Linalg(LinalgOp::Unpack(unpack)) => Some(unpacked(builder, unpack)),
            KnownOp::Linalg(LinalgOp::Softmax(softmax)) => normalised(builder, softmax)?,
            KnownOp::Linalg(LinalgOp::Winograd(step)) => Some(super::winograd::transformed(builder, step)?),
            KnownOp::Builtin(BuiltinOp::UnrealizedConversionCast(cast)) if changes_only_signs(builder, cast) => {
                Some(bitcast(builder, op, cast.inputs(builder)[0])?)
            }
            KnownOp::Scf(scf::ScfOp::Parallel(parallel))
                if builder.results(op).iter().any(|&each| builder.ty(each).is_tensor()) =>
            {
                super::make_loop_sequential(builder, parallel);
                continue;
            }
            KnownOp::Vector(VectorOp::Mask(masked)) => {
                super::vectors::unmask_accesses(builder, masked);
                continue;
            }
            KnownOp::Arith(arith::ArithOp::Select(select)) if !builder.ty(select.condition(builder)).is_tensor() => {
                continue;
            }
            _ => {
                elementwise(builder, op);
                continue;
            }
        };
        replace_keeping_names(module, op, result.as_slice());
    }
    Ok(())
}

fn elementwise(builder: &mut Builder, op: Op) -> Option<()> {
    let (operands, types) = (builder.operands(op).to_vec(), builder.types(builder.results(op)));
    let like =
        *operands.iter().find(|&&operand| builder.ty(operand).is_tensor() && builder.has(op, Traits::ELEMENTWISE))?;
    let rank = builder.ty(like).shape()?.len();
    let sizes = shaped::sizes(builder, like);
    let outputs: Vec<Value> = types.iter().map(|&ty| Empty::build(builder, ty, &sizes)).collect();
    let map = |&value: &Value| projection(rank, 0..if builder.ty(value).is_tensor() { rank } else { 0 });
    let maps: Vec<AffineMap> = operands.iter().chain(&outputs).map(map).collect();
    let nest = Generic::build(builder, [&operands, &outputs], &maps, &vec![false; rank], |builder, elements| {
        let result_types = types.iter().map(|ty| ty.element_or_self()).collect();
        let scalar = builder.create(OpState {
            operands: elements[..operands.len()].into(),
            result_types,
            ..builder.state_of(op)
        });
        builder.results(scalar).to_vec()
    });
    let results = builder.results(nest.op()).to_vec();
    replace_keeping_names(builder, op, &results);
    Some(())
}

/// A nest over `output` alone, whose body is given the builder and the loops' indices.
pub(super) fn tabulate(
    builder: &mut Builder,
    output: Value,
    element: impl FnOnce(&mut Builder, &[Value]) -> Value,
) -> Value {
    let rank = shape(builder, output).len();
    let nest =
        Generic::build(builder, [&[], &[output]], &[AffineMap::identity(rank)], &vec![false; rank], |builder, _| {
            let indices: Vec<Value> = (0..rank).map(|dimension| Index::build(builder, dimension)).collect();
            let element = element(builder, &indices);
            for unused in indices
                .into_iter()
                .filter(|&index| index != element && builder.uses(index).is_empty())
                .collect::<Vec<_>>()
            {
                let op = builder.defining_op(unused).expect("it was just built");
                builder.erase_op(op);
            }
            vec![element]
        });
    builder.results(nest.op())[0]
}

pub(crate) fn fill(builder: &mut Builder, value: Value, output: Value) -> Value {
    tabulate(builder, output, |_, _| value)
}

/// Copies the operations of `body`, and gives what it yields.
pub(crate) fn copy_body(builder: &mut Builder, body: Block, arguments: &[Value]) -> Vec<Value> {
    let mut mapping = Mapping::default();
    mapping.insert_all(builder.arguments(body), arguments);
    for op in builder.ops_before_terminator(body).collect::<Vec<_>>() {
        builder.copy(op, &mut mapping);
    }
    mapping.values(builder.operands(builder.terminator(body)))
}

fn run_body(builder: &mut Builder, body: Block, arguments: &[Value]) -> Value {
    copy_body(builder, body, arguments)[0]
}

/// What `formula` makes of `terms`, as a constant if it is one.
pub(super) fn compute<const N: usize>(
    builder: &mut Builder,
    terms: [Mixed; N],
    formula: impl FnOnce([AffineExpr; N]) -> AffineExpr,
) -> Mixed {
    let mut operands = MapOperands::default();
    let result = formula(terms.map(|term| match term {
        Mixed::Static(number) => number.into(),
        Mixed::Dynamic(value) => operands.symbol(value),
    }));
    result.as_constant().map_or_else(|| expand_map(builder, &operands.finish(vec![result]))[0].into(), Mixed::Static)
}

/// The element at `indices` if the tensor has one, and else what `outside` builds.
pub(super) fn choose_within(
    builder: &mut Builder,
    tensor: Value,
    indices: &[Value],
    outside: impl FnOnce(&mut Builder) -> Value,
) -> Value {
    let mut is_inside = Constant::bool(builder, true);
    for (dimension, &index) in indices.iter().enumerate() {
        let (zero, size) = (Constant::index(builder, 0), shaped::size(builder, tensor, dimension).materialize(builder));
        for (predicate, bound) in [(IntPredicate::Sge, zero), (IntPredicate::Slt, size)] {
            let holds = CmpI::build(builder, predicate, index, bound);
            is_inside = IntBinary::build(builder, IntBinaryKind::AndI, is_inside, holds);
        }
    }
    let branch = scf::If::build(builder, is_inside, &[builder.ty(tensor).element_or_self()], true);
    let blocks =
        [Some(branch.then_block(builder)), branch.else_block(builder)].map(|block| block.expect("it has both"));
    let element = Extract::build(&mut builder.inside(blocks[0]), tensor, indices);
    let other = outside(&mut builder.inside(blocks[1]));
    for (block, value) in blocks.into_iter().zip([element, other]) {
        scf::Yield::build(&mut builder.inside(block), &[value]);
    }
    branch.results(builder)[0]
}

fn padded(builder: &mut Builder, pad: Pad) -> Value {
    let (source, low, high, body) = (pad.source(builder), pad.low(builder), pad.high(builder), pad.body(builder));
    let inner = shaped::sizes(builder, source);
    let sizes: Vec<Mixed> =
        (0..low.len()).map(|at| compute(builder, [low[at], inner[at], high[at]], |[a, b, c]| a + b + c)).collect();
    let empty = Empty::build(builder, builder.ty(pad.result(builder)), &sizes);
    let is_uniform = builder.arguments(body).iter().all(|&index| builder.uses(index).is_empty())
        && builder.ops_before_terminator(body).all(|op| loopwright_analysis::is_speculatable(builder, op));
    // A slice cannot say that a part of the source is cut off.
    let whole = builder.ty(pad.result(builder)).shape().expect("it is ranked");
    let fits = |at: usize| {
        let [before, size, after] = [low[at], inner[at], high[at]].map(|each| each.as_static().unwrap_or(0));
        before >= 0 && after >= 0 && before.checked_add(size).is_some_and(|end| whole[at].is_none_or(|own| end <= own))
    };
    if is_uniform && (0..low.len()).all(fits) {
        let value = run_body(builder, body, &[]);
        let border = fill(builder, value, empty);
        return InsertSlice::build(builder, source, border, &Slice::contiguous(low, inner));
    }
    tabulate(builder, empty, |builder, indices| {
        let shift = |(&index, &low): (&Value, &Mixed)| {
            compute(builder, [index.into(), low], |[index, low]| index - low).materialize(builder)
        };
        let shifted: Vec<Value> = indices.iter().zip(&low).map(shift).collect();
        choose_within(builder, source, &shifted, |builder| run_body(builder, body, indices))
    })
}

fn joined(builder: &mut Builder, concat: Concat) -> Value {
    let (inputs, along) = (concat.inputs(builder).to_vec(), concat.dimension(builder) as usize);
    let parts: Vec<Vec<Mixed>> = inputs.iter().map(|&input| shaped::sizes(builder, input)).collect();
    let mut ends = vec![Mixed::Static(0)];
    for (number, part) in parts.iter().enumerate() {
        ends.push(compute(builder, [ends[number], part[along]], |[a, b]| a + b));
    }
    let mut sizes = parts[0].clone();
    sizes[along] = ends[parts.len()];
    let mut whole = Empty::build(builder, builder.ty(concat.result(builder)), &sizes);
    for ((input, part), start) in inputs.into_iter().zip(parts).zip(ends) {
        let offsets = (0..part.len()).map(|at| if at == along { start } else { Mixed::Static(0) }).collect();
        whole = InsertSlice::build(builder, input, whole, &Slice::contiguous(offsets, part));
    }
    whole
}

/// The indices in a tensor of rank `rank` of the element that a gather puts at `indices`.
fn gathered_indices(
    builder: &mut Builder,
    coordinates: Value,
    dimensions: &[i64],
    rank: usize,
    indices: &[Value],
) -> Vec<Value> {
    let (outer, inner) = indices.split_at(shape(builder, coordinates).len() - 1);
    let (keeps_units, mut inner) = (inner.len() == rank, inner.iter().copied());
    let index = |dimension: usize| {
        let given = dimensions.iter().position(|&each| each == dimension as i64);
        let own = (keeps_units || given.is_none()).then(|| inner.next()).flatten();
        let Some(given) = given else { return own.expect("the verifier counted them") };
        let place = [outer, &[Constant::index(builder, given as i64)]].concat();
        let coordinate = Extract::build(builder, coordinates, &place);
        if builder.ty(coordinate).is_index() {
            coordinate
        } else {
            arith::Cast::build(builder, CastKind::IndexCast, coordinate, Type::index())
        }
    };
    (0..rank).map(index).collect()
}

fn gathered(builder: &mut Builder, gather: Gather) -> Value {
    let (source, coordinates, dimensions) =
        (gather.source(builder), gather.indices(builder), gather.dimensions(builder).to_vec());
    let (mut sizes, whole, ty) =
        (shaped::sizes(builder, coordinates), shaped::sizes(builder, source), builder.ty(gather.result(builder)));
    sizes.pop();
    let keeps_units = ty.shape().is_some_and(|shape| shape.len() == sizes.len() + whole.len());
    sizes.extend(whole.iter().zip(0..).filter_map(|(&size, at)| {
        if dimensions.contains(&at) { keeps_units.then_some(Mixed::Static(1)) } else { Some(size) }
    }));
    let empty = Empty::build(builder, ty, &sizes);
    tabulate(builder, empty, |builder, indices| {
        let place = gathered_indices(builder, coordinates, &dimensions, whole.len(), indices);
        Extract::build(builder, source, &place)
    })
}

/// Loops over the source that carry the destination.
fn scattered(builder: &mut Builder, scatter: Scatter) -> Value {
    let (source, coordinates, dimensions) =
        (scatter.source(builder), scatter.indices(builder), scatter.dimensions(builder).to_vec());
    let (mut whole, [zero, one]) = (scatter.dest(builder), [0, 1].map(|number| Constant::index(builder, number)));
    let bounds: Vec<Value> = shaped::sizes(builder, source).into_iter().map(|size| size.materialize(builder)).collect();
    let (outside, mut loops) = (builder.point, Vec::new());
    for bound in bounds {
        let for_op = scf::For::build(builder, zero, bound, one, &[whole]);
        (whole, builder.point) =
            (for_op.iter_args(builder)[0], loopwright_ir::InsertionPoint { block: for_op.body(builder), before: None });
        loops.push(for_op);
    }
    let indices: Vec<Value> = loops.iter().map(|for_op| for_op.induction_variable(builder)).collect();
    let place = gathered_indices(builder, coordinates, &dimensions, shape(builder, whole).len(), &indices);
    let element = Extract::build(builder, source, &indices);
    whole = tensor::Insert::build(builder, element, whole, &place);
    for for_op in loops.into_iter().rev() {
        let body = for_op.body(builder);
        scf::Yield::build(&mut builder.inside(body), &[whole]);
        whole = for_op.results(builder)[0];
    }
    builder.point = outside;
    whole
}

/// Whether it converts between tensors of one shape, whose integers have one width.
fn changes_only_signs(module: &Module, cast: UnrealizedConversionCast) -> bool {
    let (&[from], &[to]) = (cast.inputs(module), cast.outputs(module)) else { return false };
    let form = |value| {
        let (ty, element) = (module.ty(value), module.ty(value).element_or_self());
        (ty.is_tensor() && element.is_integer()).then(|| (ty.shape(), element.width()))
    };
    form(from).is_some() && form(from) == form(to)
}

fn bitcast(builder: &mut Builder, cast: Op, source: Value) -> Result<Value, Diagnostic> {
    let ty = builder.ty(builder.results(cast)[0]);
    let rank = builder.ty(source).shape().ok_or_else(|| advice::cannot("bufferise", builder, cast))?.len();
    let (sizes, element) = (shaped::sizes(builder, source), ty.element_or_self());
    let empty = Empty::with_sizes(builder, &sizes, element);
    let nest = Generic::build(
        builder,
        [&[source], &[empty]],
        &vec![AffineMap::identity(rank); 2],
        &vec![false; rank],
        |builder, elements| {
            // `arith` takes no integer with a sign.
            let signless = |ty: Type| ty.width().filter(|_| ty.is_integer()).map_or(ty, Type::integer);
            let relabel = |builder: &mut Builder, value: Value, ty: Type| match builder.ty(value) == ty {
                true => value,
                false => UnrealizedConversionCast::build(builder, &[value], &[ty]).outputs(builder)[0],
            };
            let bits = relabel(builder, elements[0], signless(builder.ty(elements[0])));
            let bits = arith::Cast::build(builder, CastKind::Bitcast, bits, signless(element));
            vec![relabel(builder, bits, element)]
        },
    );
    Ok(tensor::Cast::build(builder, builder.results(nest.op())[0], ty))
}
