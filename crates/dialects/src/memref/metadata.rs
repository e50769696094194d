//! Asking a memref for its rank, sizes, strides, offset and address.

use loopwright_ir::definition::types::{ANY_MEMREF, INDEX};
use loopwright_ir::definition::{Effects, Folded, Syntax, TypeConstraint};
use loopwright_ir::{Attribute, Builder, Layout, MemRefType, Module, Op, OpState, Traits, Type, TypeKind, Value, op};

use super::constraints::{STRIDED, ranked};
use super::{Alloc, Alloca, AssumeAlignment, Cast, ExpandShape, Mixed, Realloc, ReinterpretCast, SubView, View};

const WITH_DIMENSIONS: TypeConstraint = TypeConstraint::new("a memref whose rank is not 0", |ty| {
    ty.is_memref() && ty.as_memref().is_none_or(|ty| ty.rank() > 0)
});

op! {
    /// The size of one dimension.
    Dim = "memref.dim"
    operands { source: One(WITH_DIMENSIONS), index: One(INDEX) }
    results { result: One(INDEX) }
    where {
        result_name: Some(super::syntax::result_name),
        traits: Traits::MAY_TRAP.union(Traits::KEEPS_NO_MEMREF),
        syntax: Syntax::Format("attr-dict $source `,` $index `:` type($source)"),
        effects: Effects::None,
        fold: Some(Dim::fold),
    }
}

impl Dim {
    /// How many casts a fold looks through, which keeps folding along a chain of them linear.
    const CAST_DEPTH: usize = 8;

    pub fn build(builder: &mut Builder, source: Value, index: Value) -> Value {
        builder.create_value(OpState::new(Self::DEF).operands(&[source, index]).results(&[Type::index()]))
    }

    /// The size of a dimension of `memref`, if its type or the operation that made it tells.
    pub fn known_size(module: &Module, mut memref: Value, dimension: usize) -> Option<Mixed> {
        for _ in 0..Self::CAST_DEPTH {
            if let Some(ty) = module.ty(memref).as_memref()
                && let Some(size) = *ty.shape.get(dimension)?
            {
                return Some(Mixed::Static(size));
            }
            let op = module.defining_op(memref)?;
            let cast_source = module.cast::<Cast>(op).map(|cast| cast.source(module));
            match cast_source.or_else(|| Some(module.cast::<AssumeAlignment>(op)?.memref(module))) {
                Some(source) => memref = source,
                None => return given_sizes(module, op)?.get(dimension).copied(),
            }
        }
        None
    }

    fn fold(module: &Module, op: Op, constants: &[Option<Attribute>]) -> Option<Vec<Folded>> {
        let dimension = constants[1].as_ref()?.as_integer()?.try_into().ok()?;
        Some(vec![Self::known_size(module, Self(op).source(module), dimension)?.into()])
    }
}

/// The sizes of the result of an operation that is given them.
fn given_sizes(module: &Module, op: Op) -> Option<Vec<Mixed>> {
    (module.cast::<Alloc>(op).map(|alloc| alloc.sizes(module)))
        .or_else(|| Some(module.cast::<Alloca>(op)?.sizes(module)))
        .or_else(|| Some(vec![module.cast::<Realloc>(op)?.size(module)]))
        .or_else(|| Some(module.cast::<View>(op)?.sizes(module)))
        .or_else(|| Some(module.cast::<SubView>(op)?.result_sizes(module)))
        .or_else(|| Some(module.cast::<ReinterpretCast>(op)?.slice(module).sizes))
        .or_else(|| Some(module.cast::<ExpandShape>(op)?.output_shape(module)))
}

op! {
    /// The number of dimensions.
    Rank = "memref.rank"
    operands { memref: One(ANY_MEMREF) }
    results { result: One(INDEX) }
    where {
        syntax: Syntax::Format("$memref attr-dict `:` type($memref)"),
        traits: Traits::KEEPS_NO_MEMREF,
        effects: Effects::None,
        fold: Some(|module, op, _| {
            let rank = module.ty(Rank(op).memref(module)).as_memref()?.rank();
            Some(vec![Folded::Constant(Attribute::index(rank as i64))])
        }),
    }
}

impl Rank {
    pub fn build(builder: &mut Builder, memref: Value) -> Value {
        builder.create_value(OpState::new(Self::DEF).operands(&[memref]).results(&[Type::index()]))
    }
}

op! {
    /// Takes a memref apart. The offset and the strides count elements from the start of the base buffer.
    ExtractStridedMetadata = "memref.extract_strided_metadata"
    operands { source: One(STRIDED) }
    results { base_buffer: One(STRIDED), offset: One(INDEX), sizes: Many(INDEX), strides: Many(INDEX) }
    where {
        result_name: Some(super::syntax::result_name),
        syntax: Syntax::Format("$source `:` type($source) `->` type(results) attr-dict"),
        verify: Some(ExtractStridedMetadata::verify),
        effects: Effects::None,
        view_source: Some(|module, op| ExtractStridedMetadata(op).source(module)),
    }
}

impl ExtractStridedMetadata {
    pub fn build(builder: &mut Builder, source: Value) -> Self {
        let types = Self::result_types(ranked(builder, source));
        Self(builder.create(OpState::new(Self::DEF).operands(&[source]).results(&types)))
    }

    fn result_types(source: &MemRefType) -> Vec<Type> {
        let base = MemRefType { shape: Vec::new(), layout: Layout::Identity, ..source.clone() };
        let mut types = vec![Type::index(); 2 + 2 * source.rank()];
        types[0] = Type::new(TypeKind::MemRef(base));
        types
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        if module.types(module.results(op)) != Self::result_types(ranked(module, Self(op).source(module))) {
            return Err("must give a memref of rank 0, an offset, and a size and a stride for each dimension".into());
        }
        Ok(())
    }
}

op! {
    /// The address in bytes from which the memref's offset counts.
    ExtractAlignedPointerAsIndex = "memref.extract_aligned_pointer_as_index"
    operands { source: One(ANY_MEMREF) }
    results { result: One(INDEX) }
    where {
        result_name: Some(super::syntax::result_name),
        syntax: Syntax::Format("$source `:` type($source) `->` type($result) attr-dict"),
        effects: Effects::None,
    }
}

impl ExtractAlignedPointerAsIndex {
    pub fn build(builder: &mut Builder, source: Value) -> Value {
        builder.create_value(OpState::new(Self::DEF).operands(&[source]).results(&[Type::index()]))
    }
}
