//! Loads and stores of vectors: contiguous, masked, and through a vector of indices.

use loopwright_ir::definition::attributes::{BoolAttr, I64Attr};
use loopwright_ir::definition::types::{INDEX, MEMREF, VECTOR};
use loopwright_ir::definition::{Effect, EffectKind, Effects, Syntax, TypeConstraint, TypeRule};
use loopwright_ir::{Builder, Module, Op, OpState, Traits, Type, Value, op};

use super::mask::MASK;
use super::{element_count, fold, is_fixed, require, vector_type};
use crate::shaped::{ARRAY, RANKED_TENSOR};

const INDICES: TypeConstraint = TypeConstraint::new("a vector of integers or index", |ty| {
    ty.as_vector().is_some_and(|vector| vector.element.is_integer() || vector.element.is_index())
});
const MASKED_LOAD: Syntax = Syntax::Format(
    "$base `[` $indices `]` `,` $mask `,` $pass_thru attr-dict \
     `:` type($base) `,` type($mask) `,` type($pass_thru) `into` type($result)",
);
const MASKED_STORE: Syntax = Syntax::Format(
    "$base `[` $indices `]` `,` $mask `,` $value attr-dict `:` type($base) `,` type($mask) `,` type($value)",
);

op! {
    /// Reads the elements that start at `indices`, or one element of a memref of vectors.
    Load = "vector.load"
    operands { base: One(MEMREF), indices: Many(INDEX) }
    results { result: One(VECTOR) }
    attributes { nontemporal: Optional(BoolAttr), alignment: Optional(I64Attr) }
    where {
        syntax: Syntax::Format("$base `[` $indices `]` attr-dict `:` type($base) `,` type($result)"),
        verify: Some(Load::verify),
        effects: Effects::Listed(|module, op| access(module, EffectKind::Read, Load(op).base(module))),
    }
}

impl Load {
    pub fn build(builder: &mut Builder, ty: Type, base: Value, indices: &[Value]) -> Value {
        builder.create_value(OpState::new(Self::DEF).operands(&[base]).operands(indices).results(&[ty]))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let load = Self(op);
        verify_address(module, load.base(module), load.indices(module), load.alignment(module))?;
        verify_contiguous(module, load.base(module), load.result(module))
    }
}

op! {
    /// Writes the elements that start at `indices`, or one element of a memref of vectors.
    Store = "vector.store"
    operands { value: One(VECTOR), base: One(MEMREF), indices: Many(INDEX) }
    attributes { nontemporal: Optional(BoolAttr), alignment: Optional(I64Attr) }
    where {
        syntax: Syntax::Format("$value `,` $base `[` $indices `]` attr-dict `:` type($base) `,` type($value)"),
        verify: Some(Store::verify),
        effects: Effects::Listed(|module, op| access(module, EffectKind::Write, Store(op).base(module))),
    }
}

impl Store {
    pub fn build(builder: &mut Builder, value: Value, base: Value, indices: &[Value]) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(&[value, base]).operands(indices)))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let store = Self(op);
        verify_address(module, store.base(module), store.indices(module), store.alignment(module))?;
        verify_contiguous(module, store.base(module), store.value(module))
    }
}

op! {
    /// Like [`Load`] where the mask is true, and `pass_thru` elsewhere, where memory is not touched.
    MaskedLoad = "vector.maskedload"
    operands { base: One(MEMREF), indices: Many(INDEX), mask: One(MASK), pass_thru: One(VECTOR) }
    results { result: One(VECTOR) }
    attributes { alignment: Optional(I64Attr) }
    where {
        type_rules: &[TypeRule::Same(&["pass_thru", "result"])],
        syntax: MASKED_LOAD,
        verify: Some(MaskedLoad::verify),
        effects: Effects::Listed(|module, op| access(module, EffectKind::Read, MaskedLoad(op).base(module))),
        fold: Some(|module, op, _| fold::masked_read(module, MaskedLoad(op).mask(module), MaskedLoad(op).pass_thru(module))),
    }
}

impl MaskedLoad {
    pub fn build(builder: &mut Builder, base: Value, indices: &[Value], mask: Value, pass_thru: Value) -> Value {
        let state = OpState::new(Self::DEF).operand_groups(&[&[base], indices, &[mask], &[pass_thru]]);
        let ty = builder.ty(pass_thru);
        builder.create_value(state.results(&[ty]))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let load = Self(op);
        verify_address(module, load.base(module), load.indices(module), load.alignment(module))?;
        verify_lanes(module, load.base(module), load.result(module), &[load.mask(module)])
    }
}

op! {
    /// Like [`Store`] where the mask is true. Elsewhere memory is not touched.
    MaskedStore = "vector.maskedstore"
    operands { base: One(MEMREF), indices: Many(INDEX), mask: One(MASK), value: One(VECTOR) }
    attributes { alignment: Optional(I64Attr) }
    where {
        syntax: MASKED_STORE,
        verify: Some(MaskedStore::verify),
        effects: Effects::Listed(|module, op| access(module, EffectKind::Write, MaskedStore(op).base(module))),
    }
}

impl MaskedStore {
    pub fn build(builder: &mut Builder, base: Value, indices: &[Value], mask: Value, value: Value) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operand_groups(&[&[base], indices, &[mask], &[value]])))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let store = Self(op);
        verify_address(module, store.base(module), store.indices(module), store.alignment(module))?;
        verify_lanes(module, store.base(module), store.value(module), &[store.mask(module)])
    }
}

op! {
    /// Where the mask is true, reads the element that lies `indices[lane]` elements after the one at `offsets`.
    Gather = "vector.gather"
    operands { base: One(ARRAY), offsets: Many(INDEX), indices: One(INDICES), mask: One(MASK), pass_thru: One(VECTOR) }
    results { result: One(VECTOR) }
    attributes { alignment: Optional(I64Attr) }
    where {
        traits: Traits::MAY_TRAP,
        type_rules: &[TypeRule::Same(&["pass_thru", "result"])],
        syntax: Syntax::Format(
            "$base `[` $offsets `]` `[` $indices `]` `,` $mask `,` $pass_thru attr-dict \
             `:` type($base) `,` type($indices) `,` type($mask) `,` type($pass_thru) `into` type($result)",
        ),
        verify: Some(Gather::verify),
        effects: Effects::Listed(|module, op| access(module, EffectKind::Read, Gather(op).base(module))),
        fold: Some(|module, op, _| fold::masked_read(module, Gather(op).mask(module), Gather(op).pass_thru(module))),
    }
}

impl Gather {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let gather = Self(op);
        verify_address(module, gather.base(module), gather.offsets(module), gather.alignment(module))?;
        verify_lanes(module, gather.base(module), gather.result(module), &[gather.indices(module), gather.mask(module)])
    }
}

op! {
    /// Writes the elements that [`Gather`] would read. For a tensor, the result is the changed tensor.
    Scatter = "vector.scatter"
    operands { base: One(ARRAY), offsets: Many(INDEX), indices: One(INDICES), mask: One(MASK), value: One(VECTOR) }
    results { result: Optional(RANKED_TENSOR) }
    attributes { alignment: Optional(I64Attr) }
    where {
        traits: Traits::MAY_TRAP,
        syntax: Syntax::Format(
            "$base `[` $offsets `]` `[` $indices `]` `,` $mask `,` $value attr-dict \
             `:` type($base) `,` type($indices) `,` type($mask) `,` type($value) (`->` type($result)^)?",
        ),
        verify: Some(Scatter::verify),
        effects: Effects::Listed(|module, op| access(module, EffectKind::Write, Scatter(op).base(module))),
    }
}

impl Scatter {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let scatter = Self(op);
        let base = scatter.base(module);
        verify_address(module, base, scatter.offsets(module), scatter.alignment(module))?;
        verify_lanes(module, base, scatter.value(module), &[scatter.indices(module), scatter.mask(module)])
    }
}

op! {
    /// Reads consecutive elements into the lanes where the mask is true. The others are those of `pass_thru`.
    ExpandLoad = "vector.expandload"
    operands { base: One(MEMREF), indices: Many(INDEX), mask: One(MASK), pass_thru: One(VECTOR) }
    results { result: One(VECTOR) }
    attributes { alignment: Optional(I64Attr) }
    where {
        type_rules: &[TypeRule::Same(&["pass_thru", "result"])],
        syntax: MASKED_LOAD,
        verify: Some(MaskedLoad::verify),
        effects: Effects::Listed(|module, op| access(module, EffectKind::Read, ExpandLoad(op).base(module))),
    }
}

op! {
    /// Writes the lanes where the mask is true to consecutive elements.
    CompressStore = "vector.compressstore"
    operands { base: One(MEMREF), indices: Many(INDEX), mask: One(MASK), value: One(VECTOR) }
    attributes { alignment: Optional(I64Attr) }
    where {
        syntax: MASKED_STORE,
        verify: Some(MaskedStore::verify),
        effects: Effects::Listed(|module, op| access(module, EffectKind::Write, CompressStore(op).base(module))),
    }
}

op! {
    /// A dense memref of static shape, seen as one whose last dimensions are vectors.
    TypeCast = "vector.type_cast"
    operands { source: One(MEMREF) }
    results { result: One(MEMREF) }
    where {
        syntax: Syntax::Format("$source attr-dict `:` type($source) `to` type($result)"),
        verify: Some(TypeCast::verify),
        effects: Effects::None,
        view_source: Some(|module, op| TypeCast(op).source(module)),
    }
}

impl TypeCast {
    /// Whether each number lies at the same byte in both views. A vector is padded to a power of two of lanes.
    pub fn keeps_addresses(self, module: &Module) -> bool {
        let is_unpadded = |value| {
            let vector = module.ty(value).element_or_self().as_vector();
            vector.is_none_or(|vector| element_count(vector).is_some_and(usize::is_power_of_two))
        };
        is_unpadded(self.source(module)) && is_unpadded(self.result(module))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let flattened = |value| {
            let memref = module.ty(value).as_memref().expect("the constraint holds");
            let is_dense = memref.strided() == Some(loopwright_ir::Strided::row_major(&memref.shape));
            let shape = [memref.shape.clone(), memref.element.shape().unwrap_or_default()].concat();
            (is_dense && !shape.contains(&None))
                .then(|| (shape, memref.element.element_or_self(), &memref.memory_space))
        };
        let (source, result) = (flattened(Self(op).source(module)), flattened(Self(op).result(module)));
        require(source.is_some() && source == result, "needs two dense memrefs of the same numbers and static shape")
    }
}

/// A tensor is a value, so using one has no effect.
pub(super) fn access(module: &Module, kind: EffectKind, base: Value) -> Vec<Effect> {
    if module.ty(base).is_memref() { vec![kind.on(base)] } else { Vec::new() }
}

fn verify_address(module: &Module, base: Value, indices: &[Value], alignment: Option<i64>) -> Result<(), String> {
    let rank = module.ty(base).shape().map(|shape| shape.len());
    require(rank == Some(indices.len()), "needs one index for each dimension of its base")?;
    require(
        alignment.is_none_or(|bytes| bytes > 0 && bytes.count_ones() == 1),
        "needs an alignment that is a power of two",
    )
}

fn verify_contiguous(module: &Module, base: Value, value: Value) -> Result<(), String> {
    let (memref, vector) = (module.ty(base).as_memref().expect("the constraint holds"), vector_type(module, value));
    let is_single = is_fixed(vector) && element_count(vector) == Some(1);
    let is_dense = memref.strided().is_some_and(|layout| layout.strides.last().is_none_or(|&stride| stride == Some(1)));
    require(is_single || is_dense, "needs a memref whose last dimension has stride 1")?;
    if memref.element.as_vector().is_some() {
        return require(memref.element == module.ty(value), "needs the vector type that its memref holds");
    }
    require(vector.shape.len() <= memref.rank(), "needs a memref with at least as many dimensions as its vector")?;
    require(memref.element == vector.element, "needs a vector of its memref's element type")
}

/// Checks that `value` has the element type of `base`, and the shape of each of `others`.
fn verify_lanes(module: &Module, base: Value, value: Value, others: &[Value]) -> Result<(), String> {
    let vector = vector_type(module, value);
    require(!vector.shape.is_empty(), "needs a vector of at least one dimension")?;
    require(module.ty(base).element() == Some(vector.element), "needs a vector of its base's element type")?;
    let same_shape = others.iter().all(|&other| vector_type(module, other).shape == vector.shape);
    require(same_shape, "needs all its vectors to have one shape")
}
