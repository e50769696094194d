//! Loads, stores and prefetches with affine subscripts.

use loopwright_ir::definition::attributes::{BoolAttr, I32Attr, MapAttr};
use loopwright_ir::definition::types::{ANY, INDEX, MEMREF};
use loopwright_ir::definition::{EffectKind, Effects, TypeConstraint, TypeRule};
use loopwright_ir::{AffineMap, Attribute, Builder, Module, Op, OpDef, OpState, Traits, Type, Value, op};

use super::applied::check_inputs;
use super::{AppliedMap, access_syntax, verify_roles};

/// An element of a memref.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub memref: Value,
    pub subscripts: AppliedMap,
}

/// Checks that `map` and `operands` name an element of `memref`.
pub(super) fn check_subscripts(
    module: &Module,
    memref: Value,
    map: &AffineMap,
    operands: &[Value],
) -> Result<(), String> {
    let ty = module.ty(memref);
    let rank = ty.as_memref().ok_or_else(|| format!("needs a ranked memref, not {ty}"))?.rank();
    if map.results().len() != rank {
        return Err(format!("has {} subscripts for a memref of rank {rank}", map.results().len()));
    }
    check_inputs(map, operands, "its subscripts")
}

/// Gives the views of operations that end in the operands `memref` and `indices` their common methods.
macro_rules! accesses {
    ($($view:ident),*) => {$(
        impl $view {
            pub fn subscripts(self, module: &Module) -> AppliedMap {
                AppliedMap::new(self.map(module).clone(), self.indices(module))
            }

            pub fn access(self, module: &Module) -> Access {
                Access { memref: self.memref(module), subscripts: self.subscripts(module) }
            }

            pub fn set_access(self, module: &mut Module, memref: Value, subscripts: &AppliedMap) {
                let before = &module.operands(self.0)[..Self::DEF.operands.len() - 2];
                module.set_operands(self.0, &[before, &[memref], &subscripts.operands].concat());
                module.attributes_mut(self.0).set("map", Attribute::AffineMap(subscripts.map.clone()));
            }

            fn check_access(self, module: &Module) -> Result<(), String> {
                check_subscripts(module, self.memref(module), self.map(module), self.indices(module))
            }
        }
    )*};
}

accesses!(Load, Store, VectorLoad, VectorStore, Prefetch);

fn state(def: &'static OpDef, before: &[Value], memref: Value, subscripts: &AppliedMap) -> OpState {
    let state = OpState::new(def).operands(before).operands(&[memref]).operands(&subscripts.operands);
    state.attribute("map", Attribute::AffineMap(subscripts.map.clone()))
}

op! {
    /// Reads an element.
    Load = "affine.load"
    operands { memref: One(MEMREF), indices: Many(INDEX) }
    results { result: One(ANY) }
    attributes { map: One(MapAttr) }
    where {
        type_rules: &[TypeRule::Derived { from: "memref", to: "result", derive: Type::element }],
        traits: Traits::INLINE_MAP,
        syntax: access_syntax::LOAD,
        verify_together: Some(verify_roles),
        verify: Some(|module, op| Load(op).check_access(module)),
        effects: Effects::Listed(|module, op| vec![EffectKind::Read.on(Load(op).memref(module))]),
    }
}

impl Load {
    pub fn build(builder: &mut Builder, memref: Value, subscripts: &AppliedMap) -> Value {
        let element = builder.ty(memref).element_or_self();
        builder.create_value(state(Self::DEF, &[], memref, subscripts).results(&[element]))
    }
}

op! {
    /// Writes an element.
    Store = "affine.store"
    operands { value: One(ANY), memref: One(MEMREF), indices: Many(INDEX) }
    attributes { map: One(MapAttr) }
    where {
        type_rules: &[TypeRule::Derived { from: "memref", to: "value", derive: Type::element }],
        traits: Traits::INLINE_MAP,
        syntax: access_syntax::STORE,
        verify_together: Some(verify_roles),
        verify: Some(|module, op| Store(op).check_access(module)),
        effects: Effects::Listed(|module, op| vec![EffectKind::Write.on(Store(op).memref(module))]),
    }
}

impl Store {
    pub fn build(builder: &mut Builder, value: Value, memref: Value, subscripts: &AppliedMap) -> Self {
        Self(builder.create(state(Self::DEF, &[value], memref, subscripts)))
    }
}

const SHAPED_VECTOR: TypeConstraint = TypeConstraint::new("a vector with at least one dimension", |ty| {
    ty.as_vector().is_some_and(|vector| !vector.shape.is_empty())
});

fn check_lanes(module: &Module, memref: Value, vector: Value) -> Result<(), String> {
    let is_same = module.ty(memref).element() == module.ty(vector).element();
    if is_same { Ok(()) } else { Err("needs its memref and its vector to have the same element type".into()) }
}

op! {
    /// Reads a vector that starts at an element and runs along the last dimensions.
    VectorLoad = "affine.vector_load"
    operands { memref: One(MEMREF), indices: Many(INDEX) }
    results { result: One(SHAPED_VECTOR) }
    attributes { map: One(MapAttr) }
    where {
        traits: Traits::INLINE_MAP,
        syntax: access_syntax::VECTOR_LOAD,
        verify_together: Some(verify_roles),
        verify: Some(VectorLoad::verify),
        effects: Effects::Listed(|module, op| vec![EffectKind::Read.on(VectorLoad(op).memref(module))]),
    }
}

impl VectorLoad {
    pub fn build(builder: &mut Builder, ty: Type, memref: Value, subscripts: &AppliedMap) -> Value {
        builder.create_value(state(Self::DEF, &[], memref, subscripts).results(&[ty]))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        Self(op).check_access(module)?;
        check_lanes(module, Self(op).memref(module), Self(op).result(module))
    }
}

op! {
    /// Writes a vector that starts at an element and runs along the last dimensions.
    VectorStore = "affine.vector_store"
    operands { value: One(SHAPED_VECTOR), memref: One(MEMREF), indices: Many(INDEX) }
    attributes { map: One(MapAttr) }
    where {
        traits: Traits::INLINE_MAP,
        syntax: access_syntax::VECTOR_STORE,
        verify_together: Some(verify_roles),
        verify: Some(VectorStore::verify),
        effects: Effects::Listed(|module, op| vec![EffectKind::Write.on(VectorStore(op).memref(module))]),
    }
}

impl VectorStore {
    pub fn build(builder: &mut Builder, value: Value, memref: Value, subscripts: &AppliedMap) -> Self {
        Self(builder.create(state(Self::DEF, &[value], memref, subscripts)))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        Self(op).check_access(module)?;
        check_lanes(module, Self(op).memref(module), Self(op).value(module))
    }
}

op! {
    /// Hints that an element will be used. `locality` goes from 0, for once, to 3, for keeping it in the cache.
    Prefetch = "affine.prefetch"
    operands { memref: One(MEMREF), indices: Many(INDEX) }
    attributes {
        is_write = "isWrite": One(BoolAttr),
        locality = "localityHint": One(I32Attr),
        is_data_cache = "isDataCache": One(BoolAttr),
        map: One(MapAttr),
    }
    where {
        traits: Traits::INLINE_MAP,
        syntax: access_syntax::PREFETCH,
        verify_together: Some(verify_roles),
        verify: Some(Prefetch::verify),
        // The effect on the cache keeps it from being removed as an unused read.
        effects: Effects::Listed(|module, op| {
            vec![EffectKind::Read.on(Prefetch(op).memref(module)), EffectKind::Write.outside()]
        }),
    }
}

impl Prefetch {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        if !(0..=3).contains(&Self(op).locality(module)) {
            return Err("needs a locality from 0 to 3".into());
        }
        Self(op).check_access(module)
    }
}
