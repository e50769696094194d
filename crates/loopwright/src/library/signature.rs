//! What each public function takes and returns, and whether a call's arguments fit.

use std::collections::BTreeMap;

use loopwright_analysis::{Aliases, Arguments, Usage};
use loopwright_dialects::func::Func;
use loopwright_ir::{Diagnostic, FunctionType, Module, OpView, Position, Strided, Type};

use super::argument::{Argument, Form};
use super::element::Kind;
use super::layout::Layout;
use crate::failure::{Result, error, nearest};
use crate::pipeline::{as_passed, lower_to_loops};

/// By name.
pub struct Signatures(pub BTreeMap<Vec<u8>, Result<Signature>>);

pub struct Signature {
    pub ty: &'static FunctionType,
    /// For each argument.
    may_write: Vec<bool>,
    name: String,
    position: Option<Position>,
}

impl Signatures {
    pub fn of(module: &Module) -> Result<Self> {
        // What is done to an argument shows best in plain loops, before the guards take its address.
        let mut lowered = module.clone();
        lower_to_loops(&mut lowered)?;
        let aliases = Aliases::new(&lowered, Arguments::MayOverlap);
        let usages = |function: Func| function.arguments(&lowered).iter().map(|&each| aliases.usage(each)).collect();
        let usages: BTreeMap<_, Vec<_>> = callable(&lowered).map(|each| (each.name(&lowered), usages(each))).collect();
        let signature =
            |each: Func| (each.name(module).into(), Signature::of(module, each, &usages[each.name(module)]));
        Ok(Self(callable(module).map(signature).collect()))
    }

    pub fn get(&self, name: &str) -> Result<&Signature> {
        let Some(found) = self.0.get(name.as_bytes()) else {
            let missing = error(format!("the module has no public function @{name} with a body"));
            let near = nearest(name, self.0.keys().filter_map(|name| str::from_utf8(name).ok()));
            return Err(Diagnostic { help: near.map(|near| format!("did you mean \"{near}\"?")), ..missing });
        };
        found.as_ref().map_err(Clone::clone)
    }
}

fn callable(module: &Module) -> impl Iterator<Item = Func> {
    let functions = module.children(module.root()).filter_map(|op| module.cast::<Func>(op));
    functions.filter(|function| function.is_public(module) && !function.is_declaration(module))
}

impl Signature {
    fn of(module: &Module, function: Func, usages: &[Usage]) -> Result<Self> {
        let ty = function.function_type(module);
        let may_write = |(number, (input, usage)): (usize, (&Type, &Usage))| match input.is_tensor() {
            true => function
                .argument_attribute(module, number, "bufferization.writable")
                .is_some_and(|flag| flag.as_integer() != Some(0)),
            false => usage.intersects(Usage::WRITTEN | Usage::EXPOSED),
        };
        let signature = Self {
            ty,
            may_write: ty.inputs.iter().zip(usages).enumerate().map(may_write).collect(),
            name: String::from_utf8_lossy(function.name(module)).into(),
            position: module.position(function.op()),
        };
        let types =
            |noun, types: &'static [Type]| types.iter().enumerate().map(move |(number, &ty)| (noun, number, ty));
        for (noun, number, ty) in types("argument", &ty.inputs).chain(types("result", &ty.results)) {
            let (passed, is_array) = (as_passed(ty), as_passed(ty).is_memref());
            let problem = if Kind::of(if is_array { passed.element_or_self() } else { ty }).is_none() {
                "no Rust type stands for it"
            } else if passed.as_memref().is_some_and(|memref| memref.strided().is_none()) {
                "its layout has no strides"
            } else if noun == "argument" && is_array && usages[number].contains(Usage::FREED) {
                "the function may free it"
            } else {
                continue;
            };
            let help = "call the function from another one in the module";
            return Err(signature.error(noun, number, ty, problem).with_help(help));
        }
        Ok(signature)
    }

    /// Checks the arguments, and gives each array the strides that its type has where either would do.
    pub fn fit(&self, arguments: &mut [Argument]) -> Result<()> {
        let (name, wanted, given) = (&self.name, self.ty.inputs.len(), arguments.len());
        if wanted != given {
            let plural = if wanted == 1 { "" } else { "s" };
            let message = format!("@{name} takes {wanted} argument{plural}, but the call gives {given}");
            return Err(Diagnostic::error(self.position, message));
        }
        for (number, (&ty, argument)) in self.ty.inputs.iter().zip(arguments).enumerate() {
            fit(as_passed(ty), self.may_write[number], argument)
                .map_err(|problem| self.error("argument", number, ty, &problem))?;
        }
        Ok(())
    }

    pub fn error(&self, noun: &str, number: usize, ty: Type, problem: &str) -> Diagnostic {
        Diagnostic::error(self.position, format!("{noun} {number} of @{} has type {ty}, but {problem}", self.name))
    }
}

/// The error continues "the argument has this type, but".
fn fit(ty: Type, may_write: bool, argument: &mut Argument) -> Result<(), String> {
    let (kind, is_array) = (argument.kind, matches!(argument.form, Form::Array { .. }));
    if is_array != ty.is_memref() || !kind.stands_for(ty.element_or_self()) {
        return Err(format!("the call gives {} of {}", if is_array { "an array" } else { "a number" }, kind.name));
    }
    let Form::Array { layout, is_mutable, .. } = &mut argument.form else { return Ok(()) };
    if may_write && !*is_mutable {
        return Err("the function may write it, and the call does not borrow it mutably".into());
    }
    let Layout { shape, strides } = layout.clone();
    let fits = |wanted: &[Option<i64>]| {
        wanted.len() == shape.len()
            && wanted.iter().zip(&shape).all(|(wanted, &size)| wanted.is_none_or(|wanted| wanted == size as i64))
    };
    let memref = ty.as_memref();
    if !memref.map_or(shape.len() <= loopwright_emit::MOST_DIMENSIONS, |memref| fits(&memref.shape)) {
        return Err(format!("the call gives the shape {shape:?}"));
    }
    // Code for the identity layout works its strides out from the sizes. An unranked memref may be cast to that.
    let own =
        memref.filter(|memref| memref.layout != loopwright_ir::Layout::Identity).and_then(|memref| memref.strided());
    let dense = || Layout::row_major(&shape).strides.iter().map(|&stride| Some(stride as i64)).collect();
    for (dimension, wanted) in own.map_or_else(dense, |Strided { strides, .. }| strides).into_iter().enumerate() {
        match wanted {
            Some(wanted) if layout.is_free(dimension) => layout.strides[dimension] = wanted as isize,
            Some(wanted) if wanted != strides[dimension] as i64 => {
                return Err(format!(
                    "the call gives the strides {strides:?}, where dimension {dimension} needs {wanted}"
                ));
            }
            _ => {}
        }
    }
    Ok(())
}
