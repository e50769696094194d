//! Operations that give the same elements under another type or with a promise about them.

use loopwright_ir::definition::attributes::I32Attr;
use loopwright_ir::definition::types::{ANY_MEMREF, MEMREF};
use loopwright_ir::definition::{Effects, Folded, Syntax, TypeRule};
use loopwright_ir::{Attribute, Builder, MemRefType, Module, Op, OpState, Traits, Type, Value, op};

use super::constraints::{check_same_element_and_space, may_agree, shapes_may_agree};

op! {
    /// Adds or forgets what the type says of the rank, sizes, strides and offset. What it adds must be true.
    Cast = "memref.cast"
    operands { source: One(ANY_MEMREF) }
    results { result: One(ANY_MEMREF) }
    where {
        result_name: Some(super::syntax::result_name),
        traits: Traits::MAY_TRAP.union(Traits::SAME_ELEMENTS),
        syntax: Syntax::Format("$source attr-dict `:` type($source) `to` type($result)"),
        verify: Some(|module, op| Cast::check(module.ty(Cast(op).source(module)), module.ty(Cast(op).result(module)))),
        effects: Effects::None,
        fold: Some(|module, op, _| fold_round_trip(module, op)),
        view_source: Some(|module, op| Cast(op).source(module)),
    }
}

impl Cast {
    pub fn build(builder: &mut Builder, source: Value, ty: Type) -> Value {
        builder.create_value(OpState::new(Self::DEF).operands(&[source]).results(&[ty]))
    }

    /// Whether a cast between these memref types is valid.
    pub fn is_compatible(source: Type, result: Type) -> bool {
        Self::check(source, result).is_ok()
    }

    fn check(source: Type, result: Type) -> Result<(), String> {
        check_same_element_and_space(source, result)?;
        match (source.as_memref(), result.as_memref()) {
            (None, None) => Err("cannot go from one unranked memref to another".into()),
            (Some(a), Some(b)) if !shapes_may_agree(&a.shape, &b.shape) => {
                Err("cannot change the rank or a static size".into())
            }
            (Some(a), Some(b)) if !layouts_may_agree(a, b) => {
                Err("cannot change the layout; only whether a stride or the offset is static".into())
            }
            _ => Ok(()),
        }
    }
}

fn layouts_may_agree(a: &MemRefType, b: &MemRefType) -> bool {
    let (Some(first), Some(second)) = (a.strided(), b.strided()) else { return a.layout == b.layout };
    may_agree(first.offset, second.offset) && shapes_may_agree(&first.strides, &second.strides)
}

/// A cast to the source's own type, or back to the type from which a cast of the same kind came.
fn fold_round_trip(module: &Module, op: Op) -> Option<Vec<Folded>> {
    let (source, ty) = (module.operands(op)[0], module.ty(module.results(op)[0]));
    let before = module.defining_op(source).filter(|&other| module.name(other) == module.name(op));
    let mut candidates = [source].into_iter().chain(before.map(|other| module.operands(other)[0]));
    candidates.find(|&value| module.ty(value) == ty).map(|value| vec![Folded::Value(value)])
}

op! {
    /// The same memory, as seen from another memory space.
    MemorySpaceCast = "memref.memory_space_cast"
    operands { source: One(ANY_MEMREF) }
    results { result: One(ANY_MEMREF) }
    where {
        result_name: Some(super::syntax::result_name),
        syntax: Syntax::Format("$source attr-dict `:` type($source) `to` type($result)"),
        traits: Traits::SAME_ELEMENTS,
        verify: Some(MemorySpaceCast::verify),
        effects: Effects::None,
        fold: Some(|module, op, _| fold_round_trip(module, op)),
        view_source: Some(|module, op| MemorySpaceCast(op).source(module)),
    }
}

impl MemorySpaceCast {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let rest = |value| (module.ty(value).element(), module.ty(value).as_memref().map(|ty| (&ty.shape, &ty.layout)));
        if rest(Self(op).source(module)) != rest(Self(op).result(module)) {
            return Err("can change only the memory space".into());
        }
        Ok(())
    }
}

op! {
    /// Promises that the memref's base address is a multiple of `alignment` bytes.
    AssumeAlignment = "memref.assume_alignment"
    operands { memref: One(MEMREF) }
    results { result: One(MEMREF) }
    attributes { alignment: One(I32Attr) }
    where {
        result_name: Some(super::syntax::result_name),
        traits: Traits::MAY_TRAP.union(Traits::SAME_ELEMENTS),
        type_rules: &[TypeRule::Same(&["memref", "result"])],
        syntax: Syntax::Format("$memref `,` $alignment attr-dict `:` type($memref)"),
        verify: Some(|module, op| match AssumeAlignment(op).alignment(module) {
            bytes if bytes > 0 && bytes.count_ones() == 1 => Ok(()),
            _ => Err("needs an alignment that is a power of two".into()),
        }),
        effects: Effects::None,
        fold: Some(AssumeAlignment::fold),
        view_source: Some(|module, op| AssumeAlignment(op).memref(module)),
    }
}

impl AssumeAlignment {
    fn fold(module: &Module, op: Op, _: &[Option<Attribute>]) -> Option<Vec<Folded>> {
        let memref = Self(op).memref(module);
        let promised = module.defined_by::<Self>(memref)?.alignment(module);
        (promised >= Self(op).alignment(module)).then(|| vec![Folded::Value(memref)])
    }
}

op! {
    /// Gives back its operands, and promises that accesses through different results never touch the same memory.
    ///
    /// Each result is a view of its own operand, so there is no one view source.
    DistinctObjects = "memref.distinct_objects"
    operands { memrefs: Many(MEMREF) }
    results { results: Many(MEMREF) }
    where {
        syntax: super::syntax::DISTINCT_OBJECTS,
        verify: Some(DistinctObjects::verify),
        choices: Some(|module, op, result| vec![DistinctObjects(op).memrefs(module)[result]]),
        effects: Effects::None,
    }
}

impl DistinctObjects {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        if module.operands(op).is_empty() {
            return Err("needs at least one memref".into());
        }
        if module.types(module.operands(op)) != module.types(module.results(op)) {
            return Err("needs results of the same types as its operands".into());
        }
        Ok(())
    }
}
