//! Allocating and freeing, on the heap and on the stack.

use loopwright_ir::definition::types::{ANY, ANY_MEMREF, INDEX, MEMREF};
use loopwright_ir::definition::{EffectKind, Effects, Flow, FlowPoint, Syntax};
use loopwright_ir::{Attribute, Block, Builder, Layout, Module, Op, OpState, Traits, Type, TypeKind, Value, op};

use super::Mixed;
use super::constraints::{
    AlignmentAttr, RANK_ONE, check_dynamic_sizes, check_same_element_and_space, has_identity_layout, ranked,
};

/// Heap and stack allocations have one shape, but few users treat them alike, so each has its own view.
macro_rules! allocation {
    ($(#[$doc:meta])* $view:ident = $name:literal, $effect:ident) => {
        op! {
            $(#[$doc])*
            ///
            /// The symbol operands fill the symbols of a layout map, or else a dynamic offset and the dynamic strides.
            $view = $name
            operands { dynamic_sizes: Many(INDEX), symbol_operands: Many(INDEX) }
            results { memref: One(MEMREF) }
            attributes { alignment: Optional(AlignmentAttr) }
            where {
                syntax: Syntax::Format(
                    "`(` $dynamic_sizes `)` (`` `[` $symbol_operands^ `]`)? attr-dict `:` type($memref)"
                ),
                result_name: Some(super::syntax::result_name),
                verify: Some($view::verify),
                effects: Effects::Listed(|module, op| vec![EffectKind::$effect.on($view(op).memref(module))]),
            }
        }

        impl $view {
            pub fn build(builder: &mut Builder, ty: Type, dynamic_sizes: &[Value]) -> Value {
                Self::build_with(builder, ty, dynamic_sizes, &[], None)
            }

            pub fn build_with(
                builder: &mut Builder,
                ty: Type,
                dynamic_sizes: &[Value],
                symbol_operands: &[Value],
                alignment: Option<i64>,
            ) -> Value {
                let state = OpState::new(Self::DEF).operand_groups(&[dynamic_sizes, symbol_operands]).results(&[ty]);
                builder.create_value(aligned(state, alignment))
            }

            pub fn sizes(self, module: &Module) -> Vec<Mixed> {
                Mixed::sizes(&ranked(module, self.memref(module)).shape, self.dynamic_sizes(module))
            }

            fn check_operands(self, module: &Module) -> Result<(), String> {
                let ty = ranked(module, self.memref(module));
                check_dynamic_sizes(ty, self.dynamic_sizes(module))?;
                check_symbols(&ty.layout, self.symbol_operands(module).len())
            }
        }
    };
}

allocation! {
    /// A buffer on the heap, whose contents are unset.
    Alloc = "memref.alloc", AllocateHeap
}

allocation! {
    /// A buffer that lasts until the nearest allocation scope around it ends, and whose contents are unset.
    Alloca = "memref.alloca", AllocateStack
}

impl Alloc {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        Self(op).check_operands(module)
    }
}

/// Whether the stack buffers made in the loop `op` last until it ends, and not only until their iteration does.
///
/// They do if it carries a memref, since one iteration may then hand its buffer to the next.
pub fn allocas_outlive_iterations(module: &Module, op: Op) -> bool {
    module.results(op).iter().any(|&result| module.ty(result).is_memref())
}

/// What an element of this type takes in compiled code, if the type tells.
pub fn element_bytes(ty: Type) -> Option<u64> {
    match ty.kind() {
        TypeKind::Vector(vector) if vector.scalable.contains(&true) => None,
        TypeKind::Vector(vector) => {
            let lanes = vector.shape.iter().try_fold(1_u64, |lanes, &size| lanes.checked_mul(size.try_into().ok()?))?;
            lanes.checked_next_power_of_two()?.checked_mul(element_bytes(vector.element)?)
        }
        TypeKind::Complex(part) => Some(2 * element_bytes(*part)?),
        TypeKind::MemRef(memref) => Some(8 * (3 + 2 * memref.rank() as u64)),
        _ if ty.is_index() => Some(8),
        _ => ty.width().map(|width| u64::from(width.div_ceil(8)).next_power_of_two()),
    }
}

impl Alloca {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let may_be_scope = |outer| module.def(outer).is_none() || module.has(outer, Traits::ALLOCATION_SCOPE);
        if !module.ancestors(op).any(may_be_scope) {
            return Err("must stand inside a function or another allocation scope".into());
        }
        Self(op).check_operands(module)
    }
}

pub(super) fn aligned(state: OpState, alignment: Option<i64>) -> OpState {
    match alignment {
        Some(bytes) => state.attribute("alignment", Attribute::integer(bytes, Type::i64())),
        None => state,
    }
}

pub(crate) fn check_symbols(layout: &Layout, count: usize) -> Result<(), String> {
    let wanted = match layout {
        Layout::Identity => 0,
        Layout::Strided(strided) => strided.strides.iter().chain([&strided.offset]).filter(|dim| dim.is_none()).count(),
        Layout::Map(map) => map.symbols(),
        Layout::Other(_) => count,
    };
    if wanted == count {
        return Ok(());
    }
    Err(format!("needs one operand in square brackets for each symbol of the layout: {wanted}, not {count}"))
}

op! {
    /// Frees a heap buffer and gives one of another size that starts with the same elements.
    Realloc = "memref.realloc"
    operands { source: One(RANK_ONE), dynamic_size: Optional(INDEX) }
    results { result: One(RANK_ONE) }
    attributes { alignment: Optional(AlignmentAttr) }
    where {
        syntax: Syntax::Format("$source (`(` $dynamic_size^ `)`)? attr-dict `:` type($source) `to` type($result)"),
        verify: Some(Realloc::verify),
        effects: Effects::Listed(|module, op| {
            let (source, result) = (Realloc(op).source(module), Realloc(op).result(module));
            let (old, new) = ([EffectKind::Read, EffectKind::Free], [EffectKind::AllocateHeap, EffectKind::Write]);
            [old.map(|kind| kind.on(source)), new.map(|kind| kind.on(result))].concat()
        }),
    }
}

impl Realloc {
    pub fn size(self, module: &Module) -> Mixed {
        Mixed::sizes(&ranked(module, self.result(module)).shape, self.dynamic_size(module).as_slice())[0]
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (source, result) = (Self(op).source(module), Self(op).result(module));
        if [source, result].iter().any(|&memref| !has_identity_layout(ranked(module, memref))) {
            return Err("needs a source and a result with the identity layout".into());
        }
        check_same_element_and_space(module.ty(source), module.ty(result))?;
        check_dynamic_sizes(ranked(module, result), Self(op).dynamic_size(module).as_slice())
    }
}

op! {
    /// Frees a heap buffer.
    Dealloc = "memref.dealloc"
    operands { memref: One(ANY_MEMREF) }
    where {
        syntax: Syntax::Format("$memref attr-dict `:` type($memref)"),
        effects: Effects::Listed(|module, op| vec![EffectKind::Free.on(Dealloc(op).memref(module))]),
    }
}

impl Dealloc {
    pub fn build(builder: &mut Builder, memref: Value) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(&[memref])))
    }
}

op! {
    /// Runs its body once, and then ends the stack allocations made in it.
    AllocaScope = "memref.alloca_scope"
    results { results: Many(ANY) }
    regions { region: One }
    where {
        syntax: super::syntax::ALLOCA_SCOPE,
        traits: Traits::ALLOCATION_SCOPE.union(Traits::SINGLE_BLOCK),
        implicit_terminator: Some(AllocaScopeReturn::DEF),
        verify: Some(AllocaScope::verify),
        effects: Effects::OfRegions,
        region_flow: Some(AllocaScope::flow),
    }
}

impl AllocaScope {
    pub fn body(self, module: &Module) -> Block {
        module.entry_block(self.region(module)).expect("the verifier checked it")
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let body = module.entry_block(Self(op).region(module)).ok_or("needs a body")?;
        if !module.arguments(body).is_empty() {
            return Err("must have a body without arguments".into());
        }
        let end = module.last_op(body).and_then(|last| module.cast::<AllocaScopeReturn>(last));
        let end = end.ok_or("must end with `memref.alloca_scope.return`")?;
        if module.types(end.values(module)) != module.types(module.results(op)) {
            return Err("must return values of its result types".into());
        }
        Ok(())
    }

    fn flow(module: &Module, op: Op) -> Vec<Flow> {
        let (inside, end) = (FlowPoint::Region(Self(op).region(module)), module.terminator(Self(op).body(module)));
        let receivers = module.results(op).to_vec();
        vec![
            Flow { from: FlowPoint::Outside, to: inside, sender: op, operands: 0..0, receivers: Vec::new() },
            Flow { from: inside, to: FlowPoint::Outside, sender: end, operands: 0..receivers.len(), receivers },
        ]
    }
}

op! {
    /// Ends a `memref.alloca_scope` and gives its results.
    AllocaScopeReturn = "memref.alloca_scope.return"
    operands { values: Many(ANY) }
    where {
        traits: Traits::TERMINATOR.union(Traits::RETURN_LIKE),
        parents: Some(|| const { &[AllocaScope::DEF] }),
        syntax: Syntax::Format("attr-dict ($values^ `:` type($values))?"),
        effects: Effects::None,
    }
}
