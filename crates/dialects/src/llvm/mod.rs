//! The part of the `llvm` dialect that front ends mix with loops: constants, undefined values and pointers.

mod pointers;
mod syntax;
mod types;

use loopwright_ir::definition::attributes::AnyAttr;
use loopwright_ir::definition::types::is_signless;
use loopwright_ir::definition::{Effects, Syntax, TypeConstraint};
use loopwright_ir::{Attribute, Builder, Module, Op, OpState, Signedness, Type, TypeKind, Value, op};

use crate::scalar::{Scalar, ScalarType, elements, elements_attribute};
use crate::shaped::element_count;

pub use pointers::{
    Alloca, DEREFERENCEABLE, GepIndex, GepStep, GetElementPtr, Load, NO_ALIAS, Ordering, PtrToInt, READABLE, Store,
    is_plain, mark_table, mark_variable, table_elements, variable_type,
};
pub use types::{DataLayout, Parts, array_type, is_pointer, pointer_type};

dialect! { LlvmOp { Alloca, Constant, GetElementPtr, Load, PtrToInt, Store, Undefined } }

/// On a function: it is called in the `_mlir_ciface_` form.
pub const C_INTERFACE: &str = "llvm.emit_c_interface";

const LLVM_TYPE: TypeConstraint = TypeConstraint::new("a type that LLVM has", |ty| {
    let element = ty.as_vector().filter(|vector| vector.shape.len() == 1).map_or(ty, |vector| vector.element);
    is_signless(element) || element.is_float() || matches!(element.kind(), TypeKind::Opaque(_))
});

op! {
    /// A value that may be stored, passed and computed with, but must not decide what the program does.
    Undefined(UndefinedKind) { Undef = "llvm.mlir.undef" {}, Poison = "llvm.mlir.poison" {} }
    results { result: One(LLVM_TYPE) }
    where { syntax: Syntax::Format("attr-dict `:` type($result)"), effects: Effects::None }
}

op! {
    /// A constant whose attribute may have another type than its result: `llvm.mlir.constant(1 : index) : i64`.
    ///
    /// [`Module::constant`] gives the value converted to the result's type.
    Constant = "llvm.mlir.constant"
    results { result: One(LLVM_TYPE) }
    attributes { value: One(AnyAttr) }
    where {
        syntax: Syntax::Format("`(` $value `)` attr-dict `:` type($result)"),
        verify: Some(Constant::verify),
        effects: Effects::None,
        constant: Some(|module, op| {
            let (value, ty) = (Constant(op).value(module), module.ty(Constant(op).result(module)));
            convert(value, ty).unwrap_or_else(|| value.clone())
        }),
    }
}

impl Constant {
    pub fn build(builder: &mut Builder, value: Attribute, ty: Type) -> Value {
        builder.create_value(OpState::new(Self::DEF).results(&[ty]).attribute("value", value))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (value, ty) = (Self(op).value(module), module.ty(Self(op).result(module)));
        let fits = match (value, ty.as_vector()) {
            // Arrays and structs are kept as text, so nothing is known of their parts.
            _ if matches!(ty.kind(), TypeKind::Opaque(_)) => true,
            (Attribute::Integer(_, own) | Attribute::Float(_, own) | Attribute::Wide(_, own), None) => {
                converts(*own, ty)
            }
            (Attribute::Array(items), Some(vector)) => {
                let fits = |item: &Attribute| item.ty().is_some_and(|own| converts(own, vector.element));
                items.len() as i64 == vector.shape[0] && items.iter().all(fits)
            }
            (Attribute::Dense(_) | Attribute::Sparse(_) | Attribute::DenseResource(..), Some(vector)) => {
                let own = value.ty().expect("elements have a type");
                let count = own.shape().and_then(|shape| element_count(&shape));
                count == Some(vector.shape[0]) && converts(own.element_or_self(), vector.element)
            }
            _ => false,
        };
        if fits { Ok(()) } else { Err("needs a value with the kind and number of elements that its type has".into()) }
    }
}

/// Any integer converts to any other. A float stays as it is, or gives its bits to an integer.
fn converts(from: Type, to: Type) -> bool {
    if from.is_float() {
        return from == to || to.is_integer() && from.width() == to.width();
    }
    (from.is_integer() || from.is_index()) && to.is_integer()
}

fn convert(value: &Attribute, ty: Type) -> Option<Attribute> {
    if value.ty() == Some(ty) {
        return None;
    }
    let target = ScalarType::of(ty.element_or_self())?;
    let numbers = if let Attribute::Array(items) = value { &items[..] } else { std::slice::from_ref(value) };
    let mut converted = Vec::new();
    for number in numbers {
        let own = number.ty()?.element_or_self();
        let is_unsigned = matches!(
            own.kind(),
            TypeKind::Integer { signedness: Signedness::Unsigned, .. } | TypeKind::Integer { width: 1, .. }
        );
        let bits = |scalar: Scalar| if is_unsigned { scalar.bits() } else { scalar.signed() as u128 };
        converted.extend(elements(number)?.map(|scalar| Scalar::from_bits(bits(scalar), target)));
    }
    elements_attribute(&converted, ty)
}
