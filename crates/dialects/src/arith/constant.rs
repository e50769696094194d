//! `arith.constant`, and the choice of the operation that holds a folded value.

use loopwright_ir::definition::attributes::TypedAttr;
use loopwright_ir::definition::types::{ANY, is_signless};
use loopwright_ir::definition::{Effects, Syntax, TypeRule};
use loopwright_ir::{Attribute, Builder, Module, Op, OpState, Type, Value, op};

use crate::scalar::{Scalar, ScalarType};
use crate::{llvm, ub};

op! {
    /// A number, or a vector or tensor of numbers, known at compile time.
    Constant = "arith.constant"
    results { result: One(ANY) }
    attributes { value: One(TypedAttr) }
    where {
        type_rules: &[TypeRule::Same(&["value", "result"])],
        syntax: Syntax::Format("attr-dict $value"),
        result_name: Some(|module, op, _| Some(Constant(op).name(module))),
        verify: Some(Constant::verify),
        effects: Effects::None,
        constant: Some(|module, op| Constant(op).value(module).clone()),
    }
}

impl Constant {
    /// `value` must have a type.
    pub fn build(builder: &mut Builder, value: Attribute) -> Value {
        let ty = value.ty().expect("a constant's value has a type");
        builder.create_value(OpState::new(Self::DEF).results(&[ty]).attribute("value", value))
    }

    pub fn index(builder: &mut Builder, value: i64) -> Value {
        Self::build(builder, Attribute::index(value))
    }

    /// `value` truncated or sign-extended to `ty`, which is an integer, `index` or a vector of them.
    pub fn integer(builder: &mut Builder, value: i64, ty: Type) -> Value {
        let scalar = ScalarType::of(ty.element_or_self()).map(|element| Scalar::integer(value.into(), element));
        Self::build(builder, scalar.map_or_else(|| Attribute::integer(value, ty), |scalar| scalar.to_attribute(ty)))
    }

    pub fn bool(builder: &mut Builder, value: bool) -> Value {
        Self::build(builder, Attribute::bool(value))
    }

    /// `value` rounded to `ty`, which is `f16`, `bf16`, `f32`, `f64` or a vector of them.
    pub fn float(builder: &mut Builder, value: f64, ty: Type) -> Value {
        let element = ScalarType::of(ty.element_or_self()).expect("a float that can be computed with");
        Self::build(builder, Scalar::float(value, element).to_attribute(ty))
    }

    /// `c4` for an index, `c4_i32` for another integer, `true`, `false`, or `cst` for all else.
    fn name(self, module: &Module) -> String {
        match self.value(module) {
            Attribute::Integer(value, ty) if *ty == Type::i1() => (*value != 0).to_string(),
            Attribute::Integer(value, ty) if ty.is_index() => format!("c{value}"),
            Attribute::Integer(value, ty) => format!("c{value}_{ty}"),
            wide @ Attribute::Wide(_, ty) if ty.is_integer() => {
                Scalar::from_attribute(wide).map_or("cst".into(), |value| format!("c{}_{ty}", value.signed()))
            }
            _ => "cst".into(),
        }
    }

    /// Why `value` cannot be the value of this operation, if it cannot.
    fn check(value: &Attribute, ty: Type) -> Result<(), &'static str> {
        if ty.is_integer() && !is_signless(ty) {
            return Err("needs a signless integer type, such as i32");
        }
        let is_splat = match value {
            Attribute::Integer(..) | Attribute::Float(..) | Attribute::Wide(..) => true,
            Attribute::Dense(dense) => dense.is_splat,
            Attribute::DenseStrings(..) | Attribute::DenseResource(..) | Attribute::Sparse(_) => false,
            _ => return Err("needs an integer, a float or elements as its value"),
        };
        if !is_splat && ty.as_vector().is_some_and(|vector| vector.scalable.contains(&true)) {
            return Err("needs one value for all elements of a scalable vector");
        }
        Ok(())
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        Ok(Self::check(Self(op).value(module), module.ty(Self(op).result(module)))?)
    }
}

/// Builds the operation whose result, of type `ty`, is a constant that a fold or [`Module::constant`] gave.
pub fn materialize_constant(builder: &mut Builder, value: Attribute, ty: Type) -> Value {
    if ub::is_poison(&value) {
        ub::Poison::build(builder, ty)
    } else if value.ty() == Some(ty) && Constant::check(&value, ty).is_ok() {
        Constant::build(builder, value)
    } else {
        llvm::Constant::build(builder, value, ty)
    }
}
