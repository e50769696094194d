//! Whether a function can be called from Rust, and whether a call's arguments fit it.

use loopwright_dialects::func::Func;
use loopwright_ir::{self as ir, Diagnostic, Module, Type};

use super::argument::{Argument, Form};
use super::element::Kind;
use super::layout::Layout;
use crate::failure::{Result, error, nearest};
use crate::pipeline::{Signature, Slot, admits_shape};

/// The public functions that have a body.
pub fn callable(module: &Module) -> impl Iterator<Item = Func> {
    let functions = module.children(module.root()).filter_map(|op| module.cast::<Func>(op));
    functions.filter(|function| function.is_public(module) && !function.is_declaration(module))
}

pub fn no_such_function<'a>(name: &str, names: impl Iterator<Item = &'a [u8]>) -> Diagnostic {
    let near = nearest(name, names.filter_map(|name| str::from_utf8(name).ok()));
    let missing = error(format!("the module has no public function @{name} with a body"));
    Diagnostic { help: near.map(|near| format!("did you mean \"{near}\"?")), ..missing }
}

pub fn signature(module: &Module, function: Func) -> Result<Signature> {
    Signature::of(module, function, |_, ty| {
        if Kind::of(if ty.is_memref() { ty.element_or_self() } else { ty }).is_none() {
            return Some("no Rust type stands for it");
        }
        ty.as_memref().is_some_and(|memref| memref.strided().is_none()).then_some("its layout has no strides")
    })
}

/// Checks the arguments' count, elements and shapes.
pub fn types(signature: &Signature, arguments: &[Argument]) -> Result<()> {
    signature.check_count(arguments.len(), "the call")?;
    for (number, (&ty, Argument { kind, form, .. })) in signature.inputs.iter().zip(arguments).enumerate() {
        let has_elements = kind.stands_for(ty.element_or_self());
        let given = match form {
            Form::Number(_) if ty.is_memref() || !has_elements => format!("a number of {}", kind.name),
            Form::Array { .. } if !ty.is_memref() || !has_elements => format!("an array of {}", kind.name),
            Form::Array { layout, .. } if !admits_shape(ty, layout.shape.iter().map(|&size| size as i64)) => {
                format!("the shape {:?}", layout.shape)
            }
            _ => continue,
        };
        return Err(signature.error(Slot::Argument(number), &format!("the call gives {given}")));
    }
    Ok(())
}

/// Checks an array's strides, and makes those that reach no element what the type says.
///
/// The error continues "the argument has this type, but".
pub fn strides(ty: Type, layout: &mut Layout) -> Result<(), String> {
    // Code for the identity layout works its strides out from the sizes. An unranked memref may be cast to that.
    let stated = ty.as_memref().filter(|memref| memref.layout != ir::Layout::Identity).and_then(|each| each.strided());
    for dimension in 0..layout.shape.len() {
        let stated = stated.as_ref().map(|stated| stated.strides[dimension].map(|stride| stride as isize));
        match stated.unwrap_or_else(|| Some(Layout::dense_stride(&layout.shape, dimension))) {
            Some(wanted) if layout.is_free(dimension) => layout.strides[dimension] = wanted,
            Some(wanted) if wanted != layout.strides[dimension] => {
                let given = &layout.strides;
                return Err(format!(
                    "the call gives the strides {given:?}, where dimension {dimension} needs {wanted}"
                ));
            }
            _ => {}
        }
    }
    Ok(())
}
