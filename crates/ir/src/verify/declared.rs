//! What the declarative fields of a table entry demand. An error is a phrase that follows the operation's name.

use std::mem::discriminant;

use super::type_list;
use crate::definition::types::Typed;
use crate::definition::{Arity, OPERAND_SEGMENT_SIZES, TypeRule, ValueGroup};
use crate::{Attribute, Module, Op, OpDef, SYMBOL_VISIBILITY, Traits, Type, TypeKind, Value, Visibility};

pub(super) fn check(module: &Module, op: Op, def: &OpDef) -> Result<(), String> {
    check_counts(module, op, def)?;
    for (index, group) in def.operands.iter().enumerate() {
        check_group(module, "operand", group, module.operand_group(op, index))?;
    }
    for (index, group) in def.results.iter().enumerate() {
        check_group(module, "result", group, module.result_group(op, index))?;
    }
    check_attributes(module, op, def)?;
    def.type_rules.iter().try_for_each(|rule| check_rule(module, op, def, rule))?;
    if def.traits.contains(Traits::ELEMENTWISE) {
        check_elementwise(module, op)?;
    }
    check_nesting(module, op, def)?;
    check_symbol(module, op, def)
}

fn check_counts(module: &Module, op: Op, def: &OpDef) -> Result<(), String> {
    let fits = |declared: &[(&str, Arity)], count: usize| match declared.last() {
        Some((_, Arity::Many)) => count + 1 >= declared.len(),
        Some((_, Arity::Optional)) => count + 1 == declared.len() || count == declared.len(),
        _ => count == declared.len(),
    };
    let (operands, results) = (module.operands(op).len(), module.results(op).len());
    let (regions, successors) = (module.regions(op).len(), module.successors(op).len());
    let counts = [
        ("operands", operands, def.has_operand_segments() || ValueGroup::can_share(def.operands, operands)),
        ("results", results, ValueGroup::can_share(def.results, results)),
        ("regions", regions, fits(def.regions, regions)),
        ("successors", successors, fits(def.successors, successors)),
    ];
    if let Some((what, count, _)) = counts.into_iter().find(|&(.., fits)| !fits) {
        return Err(format!("has the wrong number of {what}: {count}"));
    }
    if !def.has_operand_segments() {
        return Ok(());
    }
    let total = |sizes: &[i64]| sizes.iter().try_fold(0, |total, &size| Some(total + usize::try_from(size).ok()?));
    match module.attributes(op).get(OPERAND_SEGMENT_SIZES) {
        Some(Attribute::DenseArray(sizes))
            if sizes.element == Type::i32()
                && sizes.values.len() == def.operands.len()
                && total(&sizes.values) == Some(operands) =>
        {
            Ok(())
        }
        _ => Err(format!(
            "needs `{OPERAND_SEGMENT_SIZES}`: an array<i32> of {} sizes that add up to {operands}",
            def.operands.len()
        )),
    }
}

fn check_group(module: &Module, what: &str, group: &ValueGroup, values: &[Value]) -> Result<(), String> {
    match (group.arity, values.len()) {
        (Arity::One | Arity::Optional, 1) | (Arity::Optional, 0) | (Arity::Many, _) => {}
        (_, count) => return Err(format!("cannot have {count} values as its {what} `{}`", group.name)),
    }
    match values.iter().map(|&value| module.ty(value)).find(|&ty| !(group.constraint.accepts)(ty)) {
        Some(ty) => {
            Err(format!("needs its {what} `{}` to be {}, not `{ty}`", group.name, group.constraint.description))
        }
        None => Ok(()),
    }
}

fn check_attributes(module: &Module, op: Op, def: &OpDef) -> Result<(), String> {
    for declared in def.attributes {
        let (name, description) = (declared.name, declared.description);
        match module.attributes(op).get(name) {
            None if !declared.is_optional => {
                return Err(format!("needs the attribute `{name}`, which is {description}"));
            }
            Some(value) if !(declared.accepts)(value) => {
                return Err(format!("needs its attribute `{name}` to be {description}"));
            }
            _ => {}
        }
    }
    Ok(())
}

fn check_rule(module: &Module, op: Op, def: &OpDef, rule: &TypeRule) -> Result<(), String> {
    let types =
        |name| Typed::named(def, name).expect("a type rule names parts of its operation").types(module, op, def);
    match *rule {
        TypeRule::Same(names) => {
            let mut first = None;
            for &name in names {
                for ty in types(name) {
                    let (first_name, first_type) = *first.get_or_insert((name, ty));
                    if ty != first_type {
                        return Err(format!(
                            "needs one type for `{first_name}` and `{name}`, not `{first_type}` and `{ty}`"
                        ));
                    }
                }
            }
        }
        TypeRule::Derived { from, to, derive } => {
            let Some(source) = types(from).next() else { return Ok(()) };
            let wanted = derive(source);
            match (types(to).find(|&ty| Some(ty) != wanted), wanted) {
                (Some(ty), Some(wanted)) => return Err(format!("needs its `{to}` to be `{wanted}`, not `{ty}`")),
                (Some(_), None) => return Err(format!("cannot have a `{from}` of type `{source}`")),
                (None, _) => {}
            }
        }
    }
    Ok(())
}

fn check_elementwise(module: &Module, op: Op) -> Result<(), String> {
    let is_container = |ty: &Type| ty.element().is_some() && !ty.is_memref();
    let type_of = |&value: &Value| module.ty(value);
    let mut operands = module.operands(op).iter().map(type_of).filter(is_container);
    let mut results = module.results(op).iter().map(type_of);
    let is_consistent = match operands.next() {
        None => !results.any(|ty| is_container(&ty)),
        Some(first) => operands.chain(results).all(|other| is_container(&other) && may_have_one_shape(first, other)),
    };
    if is_consistent {
        Ok(())
    } else {
        Err("needs its results and its vector or tensor operands to have one shape".into())
    }
}

fn may_have_one_shape(first: Type, second: Type) -> bool {
    match (first.kind(), second.kind()) {
        (TypeKind::Vector(a), TypeKind::Vector(b)) => a.shape == b.shape && a.scalable == b.scalable,
        (TypeKind::Tensor { shape: a, .. }, TypeKind::Tensor { shape: b, .. }) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b || a.is_none() || b.is_none())
        }
        (a, b) => discriminant(a) == discriminant(b),
    }
}

fn check_nesting(module: &Module, op: Op, def: &OpDef) -> Result<(), String> {
    if let Some(parents) = def.parents.map(|parents| parents()) {
        let parent = module.parent_op(op).and_then(|parent| module.def(parent));
        if !parent.is_some_and(|parent| parents.iter().any(|&allowed| std::ptr::eq(allowed, parent))) {
            let names: Vec<_> = parents.iter().map(|parent| format!("`{}`", parent.name)).collect();
            return Err(format!("must stand directly in {}", names.join(" or ")));
        }
    }
    for entry in module.regions(op).iter().filter_map(|&region| module.entry_block(region)) {
        let is_single = def.traits.contains(Traits::SINGLE_BLOCK) || def.implicit_terminator.is_some();
        if is_single && module.next_block(entry).is_some() {
            return Err("may have only one block in each region".into());
        }
        if let Some(terminator) = def.implicit_terminator
            && module.last_op(entry).is_none_or(|last| module.name(last) != terminator.into())
        {
            return Err(format!("needs its regions to end in `{}`", terminator.name));
        }
    }
    Ok(())
}

fn check_symbol(module: &Module, op: Op, def: &OpDef) -> Result<(), String> {
    if !def.traits.intersects(Traits::SYMBOL | Traits::SYMBOL_TABLE) {
        return Ok(());
    }
    if module.symbol_name(op).is_none() {
        return if def.traits.contains(Traits::SYMBOL) { Err("needs a `sym_name`".into()) } else { Ok(()) };
    }
    if module.attributes(op).get(SYMBOL_VISIBILITY).is_some_and(|visibility| Visibility::of(visibility).is_none()) {
        return Err("needs its visibility to be \"public\", \"private\" or \"nested\"".into());
    }
    if module
        .parent_op(op)
        .is_some_and(|parent| module.def(parent).is_some() && !module.has(parent, Traits::SYMBOL_TABLE))
    {
        return Err("defines a symbol, so it must stand directly in a symbol table such as a module".into());
    }
    if def.traits.contains(Traits::FUNCTION) { check_function(module, op) } else { Ok(()) }
}

fn check_function(module: &Module, op: Op) -> Result<(), String> {
    let inputs = match module.attributes(op).get("function_type") {
        Some(Attribute::Type(ty)) if let Some(function) = ty.as_function() => &function.inputs,
        _ => return Err("needs a `function_type` that is a function type".into()),
    };
    match module.child_blocks(op).next().map(|entry| module.types(module.arguments(entry))) {
        Some(arguments) if arguments != *inputs => {
            Err(format!("takes {}, but its entry block takes {}", type_list(inputs), type_list(&arguments)))
        }
        _ => Ok(()),
    }
}
