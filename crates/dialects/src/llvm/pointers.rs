//! Addresses, and the memory behind them.

use loopwright_ir::definition::attributes::{I32ArrayAttr, I32Attr, I64Attr, StringAttr, TypeAttr, UnitAttr};
use loopwright_ir::definition::types::{ANY, is_signless};
use loopwright_ir::definition::{EffectKind, Effects, EnumStorage, Syntax, TypeConstraint};
use loopwright_ir::{
    Attribute, Builder, Module, Op, OpState, Opaque, Traits, Type, TypeKind, Value, enum_attribute, op,
};

use super::syntax;
use super::types::{DataLayout, Parts, pointer_type};
use crate::{arith, func};

const POINTERS: TypeConstraint = TypeConstraint::new(
    "an LLVM pointer",
    |ty| matches!(ty.element_or_self().kind(), TypeKind::Opaque(Opaque(text)) if text.starts_with("llvm.ptr")),
);
const INTEGERS: TypeConstraint = TypeConstraint::new("a signless integer", |ty| is_signless(ty.element_or_self()));

const VARIABLE: &str = "lw.variable";
const TABLE: &str = "lw.table";
const FLAT: &str = "lw.flat";

/// On an argument: the promise of C's `restrict`.
pub const NO_ALIAS: &str = "llvm.noalias";
/// On an argument: it points to an object of so many bytes.
pub const DEREFERENCEABLE: &str = "llvm.dereferenceable";
/// On an argument: so many bytes behind it can be read. Unlike with [`DEREFERENCEABLE`], its object may be larger.
pub const READABLE: &str = "lw.readable";

/// Records that an argument points to one scalar of this type, which nothing else points to and which may be read and
/// written whether or not the function does so.
pub fn mark_variable(module: &mut Module, function: func::Func, position: usize, ty: Type) {
    function.set_argument_attribute(module, position, VARIABLE, Attribute::Type(ty));
}

/// The type that [`mark_variable`] recorded.
pub fn variable_type(module: &Module, function: func::Func, position: usize) -> Option<Type> {
    match function.argument_attribute(module, position, VARIABLE)? {
        Attribute::Type(ty) => Some(*ty),
        _ => None,
    }
}

/// Records that an argument points to an array which always holds these numbers, of one type.
pub fn mark_table(module: &mut Module, function: func::Func, position: usize, elements: &[Attribute]) {
    function.set_argument_attribute(module, position, TABLE, Attribute::Array(elements.into()));
}

/// The numbers that [`mark_table`] recorded.
pub fn table_elements(module: &Module, function: func::Func, position: usize) -> Option<&[Attribute]> {
    match function.argument_attribute(module, position, TABLE)? {
        Attribute::Array(elements) => Some(elements),
        _ => None,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GepIndex {
    Constant(i32),
    /// Taken as signed.
    Value(Value),
}

/// What one index adds to an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GepStep {
    /// The index, times the bytes of an element.
    Element(GepIndex, i64),
    /// The offset of a field.
    Field(i64),
}

op! {
    /// The address of a part of an element of an array that starts at `base`.
    GetElementPtr = "llvm.getelementptr"
    operands { base: One(POINTERS), dynamic_indices: Many(INTEGERS) }
    results { result: One(POINTERS) }
    attributes {
        constant_indices = "rawConstantIndices": One(I32ArrayAttr),
        element_type = "elem_type": One(TypeAttr),
        no_wrap_flags = "noWrapFlags": Optional(I32Attr),
    }
    where { syntax: syntax::GET_ELEMENT_PTR, verify: Some(GetElementPtr::verify), effects: Effects::None }
}

impl GetElementPtr {
    /// Stands in `constant_indices` for the next of `dynamic_indices`.
    pub(super) const DYNAMIC: i64 = i32::MIN as i64;

    pub fn build(builder: &mut Builder, base: Value, element_type: Type, indices: &[GepIndex]) -> Value {
        let (mut operands, mut constants) = (vec![base], Vec::new());
        for &index in indices {
            match index {
                GepIndex::Constant(i32::MIN) => {
                    operands.push(arith::Constant::integer(builder, Self::DYNAMIC, Type::i64()))
                }
                GepIndex::Constant(_) => {}
                GepIndex::Value(value) => operands.push(value),
            }
            constants.push(if let GepIndex::Constant(constant) = index { constant.into() } else { Self::DYNAMIC });
        }
        let state = OpState::new(Self::DEF)
            .operands(&operands)
            .results(&[pointer_type()])
            .attribute("rawConstantIndices", Attribute::dense_array(Type::i32(), constants))
            .attribute("elem_type", Attribute::Type(element_type))
            .attribute("noWrapFlags", Attribute::integer(0, Type::i32()));
        builder.create_value(state)
    }

    /// Records that this offset in bytes may stand for subscripts in any dimension, and not only for a field.
    pub fn set_flat(self, module: &mut Module) {
        module.attributes_mut(self.0).set(FLAT, Attribute::Unit);
    }

    pub fn is_flat(self, module: &Module) -> bool {
        module.attributes(self.0).get(FLAT).is_some()
    }

    pub fn indices(self, module: &Module) -> Vec<GepIndex> {
        let mut dynamic = self.dynamic_indices(module).iter();
        let index = |&constant: &i64| match (constant == Self::DYNAMIC).then(|| dynamic.next()).flatten() {
            Some(&value) => GepIndex::Value(value),
            None => GepIndex::Constant(constant as i32),
        };
        self.constant_indices(module).iter().map(index).collect()
    }

    /// One for each index. `None` if the layout of the element type is not known, or an index names no part of it.
    pub fn steps(self, module: &Module) -> Option<Vec<GepStep>> {
        let whole = Parts::Elements(0, Box::new(DataLayout::of(self.element_type(module))?));
        let mut parts = &whole;
        let step = |index| {
            let (step, part) = match (parts, index) {
                (Parts::Elements(_, element), _) => (GepStep::Element(index, element.bytes), &**element),
                (Parts::Fields(fields), GepIndex::Constant(number)) => {
                    let (offset, field) = fields.get(usize::try_from(number).ok()?)?;
                    (GepStep::Field(*offset), field)
                }
                _ => return None,
            };
            parts = &part.parts;
            Some(step)
        };
        self.indices(module).into_iter().map(step).collect()
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let gep = Self(op);
        let gaps = gep.constant_indices(module).iter().filter(|&&constant| constant == Self::DYNAMIC).count();
        if gaps != gep.dynamic_indices(module).len() {
            return Err("needs one operand for each dynamic index".into());
        }
        if !(0..8).contains(&gep.no_wrap_flags(module).unwrap_or(0)) {
            return Err("needs flags from 0 to 7".into());
        }
        if DataLayout::of(gep.element_type(module)).is_some() && gep.steps(module).is_none() {
            return Err(
                "needs each index after the first to name an element of an array, or to be the number of a field"
                    .into(),
            );
        }
        Ok(())
    }
}

enum_attribute! {
    /// What other threads may see of an access.
    Ordering: EnumStorage::Integer(Type::i64) => {
        NotAtomic = "not_atomic" 0, Unordered = "unordered" 1, Monotonic = "monotonic" 2, Acquire = "acquire" 4,
        Release = "release" 5, AcquireRelease = "acq_rel" 6, SequentiallyConsistent = "seq_cst" 7,
    }
}

/// Whether a load or store is neither volatile nor atomic.
pub fn is_plain(module: &Module, access: Op) -> bool {
    let attributes = module.attributes(access);
    attributes.get("volatile_").is_none()
        && attributes.get("ordering").is_none_or(|ordering| *ordering == Ordering::NotAtomic.attribute())
}

fn effects(module: &Module, op: Op, kind: EffectKind, address: Value) -> Vec<loopwright_ir::definition::Effect> {
    if is_plain(module, op) { vec![kind.on(address)] } else { vec![kind.on(address), EffectKind::Write.outside()] }
}

op! {
    /// Reads the value at an address.
    Load = "llvm.load"
    operands { address: One(POINTERS) }
    results { result: One(ANY) }
    attributes {
        alignment: Optional(I64Attr),
        is_volatile = "volatile_": Optional(UnitAttr),
        nontemporal: Optional(UnitAttr),
        invariant: Optional(UnitAttr),
        invariant_group = "invariantGroup": Optional(UnitAttr),
        ordering: Optional(Ordering),
        syncscope: Optional(StringAttr),
    }
    where {
        traits: Traits::MAY_TRAP,
        syntax: syntax::LOAD,
        effects: Effects::Listed(|module, op| effects(module, op, EffectKind::Read, Load(op).address(module))),
    }
}

impl Load {
    pub fn build(builder: &mut Builder, address: Value, ty: Type) -> Value {
        builder.create_value(OpState::new(Self::DEF).operands(&[address]).results(&[ty]))
    }
}

op! {
    /// Writes a value at an address.
    Store = "llvm.store"
    operands { value: One(ANY), address: One(POINTERS) }
    attributes {
        alignment: Optional(I64Attr),
        is_volatile = "volatile_": Optional(UnitAttr),
        nontemporal: Optional(UnitAttr),
        invariant_group = "invariantGroup": Optional(UnitAttr),
        ordering: Optional(Ordering),
        syncscope: Optional(StringAttr),
    }
    where {
        traits: Traits::MAY_TRAP,
        syntax: syntax::STORE,
        effects: Effects::Listed(|module, op| effects(module, op, EffectKind::Write, Store(op).address(module))),
    }
}

impl Store {
    pub fn build(builder: &mut Builder, value: Value, address: Value) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(&[value, address])))
    }
}

op! {
    /// Room on the stack for `count` values.
    Alloca = "llvm.alloca"
    operands { count: One(INTEGERS) }
    results { result: One(POINTERS) }
    attributes { alignment: Optional(I64Attr), element_type = "elem_type": One(TypeAttr), inalloca: Optional(UnitAttr) }
    where {
        syntax: syntax::ALLOCA,
        effects: Effects::Listed(|module, op| vec![EffectKind::AllocateStack.on(Alloca(op).result(module))]),
    }
}

impl Alloca {
    /// Room for one value.
    pub fn build(builder: &mut Builder, ty: Type) -> Value {
        let one = arith::Constant::integer(builder, 1, Type::i64());
        let state = OpState::new(Self::DEF).operands(&[one]).results(&[pointer_type()]);
        builder.create_value(state.attribute("elem_type", Attribute::Type(ty)))
    }
}

op! {
    /// An address as a number.
    PtrToInt = "llvm.ptrtoint"
    operands { pointer: One(POINTERS) }
    results { result: One(INTEGERS) }
    where {
        syntax: Syntax::Format("$pointer attr-dict `:` type($pointer) `to` type($result)"),
        effects: Effects::None,
    }
}

impl PtrToInt {
    /// The result is an `i64`.
    pub fn build(builder: &mut Builder, pointer: Value) -> Value {
        builder.create_value(OpState::new(Self::DEF).operands(&[pointer]).results(&[Type::i64()]))
    }
}
