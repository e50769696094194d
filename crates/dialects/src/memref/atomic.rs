//! Updating an element in one indivisible step.

use loopwright_ir::definition::types::{ANY, INDEX, is_signless};
use loopwright_ir::definition::{Effect, EffectKind, Effects, Syntax, TypeConstraint, TypeRule};
use loopwright_ir::{Block, Module, Op, Traits, Type, Value, op};

use crate::arith::AtomicRmwKind;
use crate::shaped::check_indices;

const OF_NUMBERS: TypeConstraint = TypeConstraint::new("a ranked memref of signless integers or floats", |ty| {
    ty.as_memref().is_some_and(|ty| is_signless(ty.element) || ty.element.is_float())
});

fn read_and_write(memref: Value) -> Vec<Effect> {
    vec![EffectKind::Read.on(memref), EffectKind::Write.on(memref)]
}

op! {
    /// Combines an element with a value, and gives what the element was before.
    AtomicRmw = "memref.atomic_rmw"
    operands { value: One(ANY), memref: One(OF_NUMBERS), indices: Many(INDEX) }
    results { result: One(ANY) }
    attributes { kind: One(AtomicRmwKind) }
    where {
        traits: Traits::MAY_TRAP,
        type_rules: &[
            TypeRule::Same(&["value", "result"]),
            TypeRule::Derived { from: "memref", to: "value", derive: Type::element },
        ],
        syntax: Syntax::Format(
            "$kind $value `,` $memref `[` $indices `]` attr-dict `:` `(` type($value) `,` type($memref) `)` \
             `->` type($result)"
        ),
        verify: Some(AtomicRmw::verify),
        effects: Effects::Listed(|module, op| read_and_write(AtomicRmw(op).memref(module))),
    }
}

impl AtomicRmw {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let update = Self(op);
        check_indices(module, update.memref(module), update.indices(module))?;
        let (kind, is_float) = (update.kind(module), module.ty(update.value(module)).is_float());
        let keyword = AtomicRmwKind::DEF.keywords(kind as u64);
        if kind != AtomicRmwKind::Assign && keyword.ends_with('f') != is_float {
            return Err(format!("cannot apply `{keyword}` to {}", if is_float { "floats" } else { "integers" }));
        }
        Ok(())
    }
}

op! {
    /// Replaces an element by what the body makes of it. As in upstream's lowering, the result is the old element.
    GenericAtomicRmw = "memref.generic_atomic_rmw"
    operands { memref: One(OF_NUMBERS), indices: Many(INDEX) }
    results { result: One(ANY) }
    regions { region: One }
    where {
        syntax: super::syntax::GENERIC_ATOMIC_RMW,
        traits: Traits::SINGLE_BLOCK.union(Traits::MAY_TRAP),
        implicit_terminator: Some(AtomicYield::DEF),
        type_rules: &[TypeRule::Derived { from: "memref", to: "result", derive: Type::element }],
        verify: Some(GenericAtomicRmw::verify),
        effects: Effects::Listed(|module, op| read_and_write(GenericAtomicRmw(op).memref(module))),
    }
}

impl GenericAtomicRmw {
    pub fn body(self, module: &Module) -> Block {
        module.entry_block(self.region(module)).expect("the verifier checked it")
    }

    /// The body's argument: what the element holds now.
    pub fn current_value(self, module: &Module) -> Value {
        module.arguments(self.body(module))[0]
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let update = Self(op);
        check_indices(module, update.memref(module), update.indices(module))?;
        let element = module.types(module.results(op));
        let body = module.entry_block(update.region(module)).ok_or("needs a body")?;
        if module.types(module.arguments(body)) != element {
            return Err("needs a body with one argument, of the element type".into());
        }
        let end = module.last_op(body).filter(|&last| module.cast::<AtomicYield>(last).is_some());
        if end.is_none_or(|end| module.types(module.operands(end)) != element) {
            return Err("must end with a `memref.atomic_yield` of the element type".into());
        }
        let has_effects = |&inner: &Op| !matches!(module.stated_effects(inner), Effects::None | Effects::OfRegions);
        match module.descendants(op).into_iter().skip(1).find(has_effects) {
            Some(inner) => Err(format!("cannot hold `{}`, which has side effects", module.name(inner))),
            None => Ok(()),
        }
    }
}

op! {
    /// Ends a `memref.generic_atomic_rmw` with the element's new value.
    AtomicYield = "memref.atomic_yield"
    operands { value: One(ANY) }
    where {
        traits: Traits::TERMINATOR.union(Traits::RETURN_LIKE),
        parents: Some(|| const { &[GenericAtomicRmw::DEF] }),
        syntax: Syntax::Format("$value attr-dict `:` type($value)"),
        effects: Effects::None,
    }
}
