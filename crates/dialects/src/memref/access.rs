//! Reading and writing elements.

use loopwright_ir::definition::attributes::{BoolAttr, I32Attr};
use loopwright_ir::definition::types::{ANY, ANY_MEMREF, INDEX, MEMREF};
use loopwright_ir::definition::{EffectKind, Effects, Syntax, TypeRule};
use loopwright_ir::{Attribute, Builder, Module, Op, OpState, Traits, Type, Value, op};

use super::constraints::{AlignmentAttr, ranked, shapes_may_agree};
use crate::shaped::check_indices;

op! {
    /// Reads one element.
    Load = "memref.load"
    operands { memref: One(MEMREF), indices: Many(INDEX) }
    results { result: One(ANY) }
    attributes { nontemporal: Optional(BoolAttr), alignment: Optional(AlignmentAttr) }
    where {
        traits: Traits::MAY_TRAP,
        type_rules: &[TypeRule::Derived { from: "memref", to: "result", derive: Type::element }],
        syntax: Syntax::Format("$memref `[` $indices `]` attr-dict `:` type($memref)"),
        verify: Some(|module, op| check_indices(module, Load(op).memref(module), Load(op).indices(module))),
        effects: Effects::Listed(|module, op| vec![EffectKind::Read.on(Load(op).memref(module))]),
    }
}

impl Load {
    pub fn build(builder: &mut Builder, memref: Value, indices: &[Value]) -> Value {
        let element = ranked(builder, memref).element;
        builder.create_value(OpState::new(Self::DEF).operand_groups(&[&[memref], indices]).results(&[element]))
    }
}

op! {
    /// Writes one element.
    Store = "memref.store"
    operands { value: One(ANY), memref: One(MEMREF), indices: Many(INDEX) }
    attributes { nontemporal: Optional(BoolAttr), alignment: Optional(AlignmentAttr) }
    where {
        traits: Traits::MAY_TRAP,
        type_rules: &[TypeRule::Derived { from: "memref", to: "value", derive: Type::element }],
        syntax: Syntax::Format("$value `,` $memref `[` $indices `]` attr-dict `:` type($memref)"),
        verify: Some(|module, op| check_indices(module, Store(op).memref(module), Store(op).indices(module))),
        effects: Effects::Listed(|module, op| vec![EffectKind::Write.on(Store(op).memref(module))]),
    }
}

impl Store {
    pub fn build(builder: &mut Builder, value: Value, memref: Value, indices: &[Value]) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operand_groups(&[&[value], &[memref], indices])))
    }
}

op! {
    /// Copies every element to a memref of the same shape, whatever the two layouts.
    Copy = "memref.copy"
    operands { source: One(ANY_MEMREF), target: One(ANY_MEMREF) }
    where {
        traits: Traits::MAY_TRAP,
        syntax: Syntax::Format("$source `,` $target attr-dict `:` type($source) `to` type($target)"),
        verify: Some(Copy::verify),
        effects: Effects::Listed(|module, op| {
            vec![EffectKind::Read.on(Copy(op).source(module)), EffectKind::Write.on(Copy(op).target(module))]
        }),
    }
}

impl Copy {
    pub fn build(builder: &mut Builder, source: Value, target: Value) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(&[source, target])))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (source, target) = (module.ty(Self(op).source(module)), module.ty(Self(op).target(module)));
        if source.element() != target.element() {
            return Err("needs a source and a target with the same element type".into());
        }
        match (source.as_memref(), target.as_memref()) {
            (Some(source), Some(target)) if !shapes_may_agree(&source.shape, &target.shape) => {
                Err("needs a source and a target of the same shape".into())
            }
            _ => Ok(()),
        }
    }
}

op! {
    /// Hints that an element, which need not exist, will be used soon.
    Prefetch = "memref.prefetch"
    operands { memref: One(MEMREF), indices: Many(INDEX) }
    attributes {
        is_write = "isWrite": One(BoolAttr),
        locality_hint = "localityHint": One(I32Attr),
        is_data_cache = "isDataCache": One(BoolAttr),
    }
    where {
        syntax: super::syntax::PREFETCH,
        verify: Some(Prefetch::verify),
        // It changes nothing, but without a write it would be removed as dead.
        effects: Effects::Listed(|module, op| vec![EffectKind::Write.on(Prefetch(op).memref(module))]),
    }
}

impl Prefetch {
    /// `locality` runs from 0, for no reuse, to 3.
    pub fn build(
        builder: &mut Builder,
        memref: Value,
        indices: &[Value],
        is_write: bool,
        locality: i64,
        is_data_cache: bool,
    ) -> Self {
        let state = OpState::new(Self::DEF)
            .operand_groups(&[&[memref], indices])
            .attribute("isWrite", Attribute::bool(is_write))
            .attribute("localityHint", Attribute::integer(locality, Type::i32()))
            .attribute("isDataCache", Attribute::bool(is_data_cache));
        Self(builder.create(state))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        if !(0..=3).contains(&Self(op).locality_hint(module)) {
            return Err("needs a locality from 0 to 3".into());
        }
        check_indices(module, Self(op).memref(module), Self(op).indices(module))
    }
}
