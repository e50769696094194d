//! Plans how the types that a format leaves out follow from those that it has.

use super::Values;
use crate::definition::types::Typed;
use crate::definition::{Arity, TypeRule};
use crate::{OpDef, Type};

pub(super) struct Inference {
    pub target: Typed,
    pub name: &'static str,
    pub source: Source,
}

pub(super) enum Source {
    Fixed(fn() -> Type),
    Derived(Typed, fn(Type) -> Option<Type>),
}

pub(super) fn plan(def: &OpDef, written: &[Values]) -> Result<Vec<Inference>, String> {
    let is_written = |group, all| written.contains(&group) || written.contains(&all);
    let operands =
        def.operands.iter().enumerate().filter(|&(index, _)| !is_written(Values::Operands(index), Values::AllOperands));
    let results =
        def.results.iter().enumerate().filter(|&(index, _)| !is_written(Values::Results(index), Values::AllResults));
    let operands = operands.map(|(index, group)| (Typed::Operands(index), group));
    let mut unknown: Vec<_> = operands.chain(results.map(|(index, group)| (Typed::Results(index), group))).collect();
    let mut inferences = Vec::new();
    while let Some((_, first)) = unknown.first() {
        let known = |name| Typed::named(def, name).filter(|part| unknown.iter().all(|(other, _)| other != part));
        let next = unknown.iter().enumerate().find_map(|(position, &(target, group))| {
            // No rule says how many results there are.
            let is_countable = matches!(target, Typed::Operands(_)) || group.arity == Arity::One;
            let by_rule = || def.type_rules.iter().find_map(|rule| source_by(rule, group.name, known));
            let source = group.constraint.only.map(Source::Fixed).or_else(by_rule).filter(|_| is_countable)?;
            Some((position, Inference { target, name: group.name, source }))
        });
        let (position, inference) = next.ok_or_else(|| format!("lacks the type of `${}`", first.name))?;
        unknown.remove(position);
        inferences.push(inference);
    }
    Ok(inferences)
}

fn source_by(rule: &TypeRule, target: &str, known: impl Fn(&'static str) -> Option<Typed>) -> Option<Source> {
    match *rule {
        TypeRule::Same(names) if names.contains(&target) => {
            Some(Source::Derived(names.iter().copied().find_map(known)?, Some))
        }
        TypeRule::Derived { from, to, derive } if to == target => Some(Source::Derived(known(from)?, derive)),
        _ => None,
    }
}
