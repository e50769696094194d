//! Complex numbers become vectors of their two parts, which have the same bytes, and their operations real ones.

use loopwright_dialects::arith::{self, Constant};
use loopwright_dialects::complex::{ComplexOp, Formula, Reals};
use loopwright_dialects::func::Func;
use loopwright_dialects::memref::{GetGlobal, Global};
use loopwright_dialects::scalar::{ScalarOp, ScalarType, dense_elements};
use loopwright_dialects::vector::{self, Extract, FromElements, Position};
use loopwright_dialects::{KnownOp, math};
use loopwright_ir::{Attribute, Builder, DenseElements, Diagnostic, Layout, Module, Op, OpState, OpView, Type, Value};

use crate::retype::{mentions, replace_types};

/// There must be no tensors of complex numbers.
pub fn lower_complex(module: &mut Module, root: Op) -> Result<(), Diagnostic> {
    if mentions(module, root, |ty| ty.complex_part().is_some()).is_none() {
        return Ok(());
    }
    check(module, root)?;
    let ops = module.descendants(root);
    let is_complex =
        |&op: &Op| module.cast::<GetGlobal>(op).is_some_and(|get| as_parts(module.ty(get.result(module))).is_some());
    let globals: Vec<(Op, Type)> =
        ops.iter().copied().filter(is_complex).map(|op| (op, module.ty(module.results(op)[0]))).collect();
    replace_types(module, root, &|ty| Some(Type::vector(2, ty.complex_part()?)));
    for (op, old) in globals {
        let (result, parts) = (module.results(op)[0], as_parts(old).expect("it is complex"));
        let builder = &mut Builder::before(module, op);
        let numbers = builder.create_value(OpState { result_types: [parts][..].into(), ..builder.state_of(op) });
        let pairs = builder
            .create_value(OpState::new(vector::TypeCast::DEF).operands(&[numbers]).results(&[builder.ty(result)]));
        module.replace_op(op, &[pairs]);
    }
    for op in ops {
        match KnownOp::of(module, op).filter(|_| !module.is_erased(op)) {
            Some(KnownOp::Complex(known)) => lower(&mut Builder::before(module, op), known, op),
            Some(_) => module.cast::<Global>(op).map_or(Ok(()), |global| split_global(module, global))?,
            None => {}
        }
    }
    Ok(())
}

fn check(module: &Module, root: Op) -> Result<(), Diagnostic> {
    if let Some(op) = mentions(module, root, |ty| ty.complex_part().is_some_and(|part| ScalarType::of(part).is_none()))
    {
        return Err(module
            .error(op, "cannot compile complex numbers of this type")
            .with_help("use f16, bf16, f32 or f64 parts"));
    }
    let takes_complex = |function: &Func| {
        let ty = function.function_type(module);
        function.is_declaration(module) && ty.inputs.iter().chain(&ty.results).any(|ty| ty.complex_part().is_some())
    };
    let Some(function) =
        module.descendants(root).into_iter().filter_map(|op| module.cast::<Func>(op)).find(takes_complex)
    else {
        return Ok(());
    };
    let error = module.error(function.op(), "cannot pass a complex number to or from an external function");
    Err(error.with_help("pass its two parts, or a memref"))
}

/// The memref of parts, with one more dimension, that has the bytes of a dense memref of complex numbers.
fn as_parts(ty: Type) -> Option<Type> {
    let part = ty.element()?.complex_part()?;
    Some(Type::memref(ty.shape()?.into_iter().chain([Some(2)]).collect(), part, Layout::Identity))
}

/// An initial value cannot hold vectors, so the global holds parts, and its users see them as pairs.
fn split_global(module: &mut Module, global: Global) -> Result<(), Diagnostic> {
    let Some(ty) = as_parts(global.ty(module)) else { return Ok(()) };
    if let Some(initial) = global.initial_value(module).filter(|initial| **initial != Attribute::Unit) {
        let dense = dense_elements(module, initial)
            .map_err(|why| module.error(global.op(), format!("cannot compile this constant: {why}")))?;
        let count = if dense.is_splat { dense.ty.shape().into_iter().flatten().flatten().product() } else { 1 };
        let (real, imaginary) = dense.data.split_at(dense.data.len() / 2);
        let is_splat = dense.is_splat && real == imaginary;
        let data = if is_splat { real.to_vec() } else { dense.data.repeat(count as usize) };
        let parts = DenseElements { ty: Global::initial_value_type(ty).expect("it has a rank"), is_splat, data };
        module.attributes_mut(global.op()).set("initial_value", Attribute::Dense(parts.into()));
    }
    module.attributes_mut(global.op()).set("type", Attribute::Type(ty));
    Ok(())
}

fn lower(builder: &mut Builder, known: ComplexOp, op: Op) {
    let (ty, operands) = (builder.ty(builder.results(op)[0]), builder.operands(op).to_vec());
    let split = |builder: &mut Builder, value: Value| match builder.ty(value).as_vector() {
        Some(_) => [0, 1].map(|lane| Extract::build(builder, value, &[Position::Static(lane)])).to_vec(),
        None => vec![value],
    };
    let parts: Vec<Value> = operands.iter().flat_map(|&operand| split(builder, operand)).collect();
    let parts = match (known, Formula::of(builder, known)) {
        (_, Some(formula)) => formula.apply(&mut Values { ty: builder.ty(parts[0]), builder }, &parts),
        (ComplexOp::Constant(constant), _) => {
            constant.parts(builder).to_vec().into_iter().map(|part| Constant::build(builder, part)).collect()
        }
        (ComplexOp::Bitcast(_), _) => {
            let from = FromElements::build(builder, &parts, Type::vector(parts.len() as i64, builder.ty(parts[0])));
            let count = 1 + i64::from(ty.as_vector().is_some());
            let to = vector::BitCast::build(builder, from, Type::vector(count, ty.element_or_self()));
            (0..count).map(|lane| Extract::build(builder, to, &[Position::Static(lane)])).collect()
        }
        _ => parts,
    };
    let result = if let [only] = parts[..] { only } else { FromElements::build(builder, &parts, ty) };
    builder.replace_op(op, &[result]);
}

struct Values<'a, 'm> {
    builder: &'a mut Builder<'m>,
    ty: Type,
}

impl Reals for Values<'_, '_> {
    type Real = Value;

    fn ty(&self) -> ScalarType {
        ScalarType::of(self.ty).expect("it was checked")
    }

    fn constant(&mut self, value: f64) -> Value {
        Constant::float(self.builder, value, self.ty)
    }

    fn apply(&mut self, operation: ScalarOp, operands: &[Value]) -> Value {
        let builder = &mut *self.builder;
        match (operation, operands) {
            (ScalarOp::FloatBinary(kind), &[a, b]) => arith::FloatBinary::build(builder, kind, a, b),
            (ScalarOp::IntBinary { kind, .. }, &[a, b]) => arith::IntBinary::build(builder, kind, a, b),
            (ScalarOp::NegF, &[a]) => arith::NegF::build(builder, a),
            (ScalarOp::CmpF(predicate), &[a, b]) => arith::CmpF::build(builder, predicate, a, b),
            (ScalarOp::Select, &[condition, a, b]) => arith::Select::build(builder, condition, a, b),
            (ScalarOp::Cast { kind, .. }, &[a]) => arith::Cast::build(builder, kind, a, self.ty),
            (ScalarOp::MathUnary(kind), &[a]) => math::FloatUnary::build(builder, kind, a),
            (ScalarOp::MathBinary(kind), &[a, b]) => math::FloatBinary::build(builder, kind, a, b),
            _ => unreachable!("the formulas use no other operation"),
        }
    }
}
