//! Finds and replaces types wherever they stand: in values, in the types of functions, and inside other types.

use loopwright_dialects::func::Func;
use loopwright_ir::{Module, Op, Type, Value};

/// The values that `op` and its blocks define.
pub(crate) fn defined_values(module: &Module, op: Op) -> impl Iterator<Item = Value> {
    let arguments = module.child_blocks(op).flat_map(|block| module.arguments(block));
    module.results(op).iter().chain(arguments).copied()
}

/// The first operation under `root` that defines something in whose type `is_wanted` finds a part.
pub(crate) fn mentions(module: &Module, root: Op, is_wanted: impl Fn(Type) -> bool) -> Option<Op> {
    fn holds(ty: Type, is_wanted: &impl Fn(Type) -> bool) -> bool {
        let mut parts =
            ty.as_function().into_iter().flat_map(|function| function.inputs.iter().chain(&function.results));
        is_wanted(ty)
            || ty.element().is_some_and(|element| holds(element, is_wanted))
            || parts.any(|&part| holds(part, is_wanted))
    }
    module.descendants(root).into_iter().find(|&op| {
        let signature =
            module.function_type(op).into_iter().flat_map(|ty| ty.inputs.iter().chain(&ty.results)).copied();
        defined_values(module, op).map(|value| module.ty(value)).chain(signature).any(|ty| holds(ty, &is_wanted))
    })
}

/// `ty` with each part replaced of which `replacement` gives one.
pub(crate) fn replaced(ty: Type, replacement: &impl Fn(Type) -> Option<Type>) -> Type {
    let each = |types: &[Type]| types.iter().map(|&part| replaced(part, replacement)).collect();
    match (replacement(ty), ty.as_function(), ty.element()) {
        (Some(new), ..) => new,
        (_, Some(function), _) => Type::function(each(&function.inputs), each(&function.results)),
        (.., Some(element)) => ty.with_element(replaced(element, replacement)),
        _ => ty,
    }
}

/// Applies [`replaced`] to the type of each value under `root`, and to each argument and result of a function.
pub(crate) fn replace_types(module: &mut Module, root: Op, replacement: &impl Fn(Type) -> Option<Type>) {
    for op in module.descendants(root) {
        for value in defined_values(module, op).collect::<Vec<_>>() {
            module.set_type(value, replaced(module.ty(value), replacement));
        }
        if let Some(function) = module.cast::<Func>(op) {
            let old = function.function_type(module);
            let [inputs, results] =
                [&old.inputs, &old.results].map(|types| types.iter().map(|&ty| replaced(ty, replacement)).collect());
            function.set_function_type(module, Type::function(inputs, results));
        }
    }
}
