//! The arenas that hold a program, and questions about one operation, block, region or value.

mod clone;
mod edit;
mod journal;
mod layout;
mod walk;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use clone::Mapping;
pub use edit::OpState;
pub use journal::Change;
pub use walk::Walk;

use crate::definition::Effects;
use crate::{
    Attribute, Attributes, Diagnostic, Location, OpDef, OpName, OpView, Position, Resource, ResourceValue, Traits, Type,
};

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident $prefix:literal,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub struct $name(u32);
        entity_impl!($name, $prefix);
    )*};
}

handles! {
    /// An operation. Like every handle it belongs to one module, and is never reused there.
    Op "op",
    /// A list of operations with arguments.
    Block "block",
    /// A list of blocks inside an operation.
    Region "region",
    /// An operation's result or a block's argument.
    Value "value",
}

/// Operand number `index` of `op`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub op: Op,
    pub index: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueDef {
    Result(Op, u32),
    Argument(Block, u32),
}

/// One program. Its root operation holds all the others.
#[derive(Clone, Default)]
pub struct Module {
    root: Option<Op>,
    ops: PrimaryMap<Op, OpData>,
    blocks: PrimaryMap<Block, BlockData>,
    regions: PrimaryMap<Region, RegionData>,
    values: PrimaryMap<Value, ValueData>,
    /// The `<{...}>` of unknown operations. A known operation keeps its properties among its attributes.
    properties: FxHashMap<Op, Attribute>,
    names: FxHashMap<Value, Box<str>>,
    argument_locations: FxHashMap<Value, Location>,
    /// The entries of the file's `{-# ... #-}` sections.
    pub resources: Vec<Resource>,
    journal: Option<Vec<Change>>,
}

#[derive(Clone)]
struct OpData {
    name: OpName,
    location: Location,
    operands: SmallVec<[Value; 4]>,
    /// Where each operand's [`Use`] stands in its value's list, so that it is removed in constant time.
    use_positions: SmallVec<[u32; 4]>,
    results: SmallVec<[Value; 2]>,
    attributes: Attributes,
    regions: SmallVec<[Region; 2]>,
    successors: SmallVec<[Block; 2]>,
    links: layout::Links<Op, Block>,
    /// Increases along a block.
    order: u64,
    is_erased: bool,
}

#[derive(Clone, Default)]
struct BlockData {
    arguments: Vec<Value>,
    ops: layout::Ends<Op>,
    links: layout::Links<Block, Region>,
    /// The operations that branch here, once for each edge.
    incoming: Vec<Op>,
}

#[derive(Clone, Default)]
struct RegionData {
    parent: Option<Op>,
    blocks: layout::Ends<Block>,
}

#[derive(Clone)]
struct ValueData {
    ty: Type,
    def: ValueDef,
    uses: SmallVec<[Use; 2]>,
}

impl Module {
    pub fn root(&self) -> Op {
        self.root.expect("a module is given its root when it is made")
    }

    pub fn set_root(&mut self, root: Op) {
        self.root = Some(root);
    }

    /// The elements of `dense_resource<key>`, unless the file left them out.
    pub fn resource(&self, key: &str) -> Option<&[u8]> {
        let resource = self.resources.iter().find(|resource| resource.is_builtin() && &*resource.key == key)?;
        if let ResourceValue::Blob { data, .. } = &resource.value { Some(data) } else { None }
    }

    pub fn name(&self, op: Op) -> OpName {
        self.ops[op].name
    }

    /// The table entry of `op`, unless it is unknown.
    pub fn def(&self, op: Op) -> Option<&'static OpDef> {
        self.ops[op].name.def()
    }

    /// Whether `op` is known to have all of `traits`.
    pub fn has(&self, op: Op, traits: Traits) -> bool {
        self.def(op).is_some_and(|def| def.traits.contains(traits))
    }

    /// What the table says of the effects of `op`. An unknown operation may do anything.
    pub fn stated_effects(&self, op: Op) -> Effects {
        self.def(op).map_or(Effects::Unknown, |def| def.effects)
    }

    /// `op` as a typed view, if it is that operation.
    pub fn cast<V: OpView>(&self, op: Op) -> Option<V> {
        V::cast(self, op)
    }

    /// The operation that defines `value`, as a typed view.
    pub fn defined_by<V: OpView>(&self, value: Value) -> Option<V> {
        self.cast(self.defining_op(value)?)
    }

    /// What `value` is, if a constant operation defines it.
    pub fn constant(&self, value: Value) -> Option<Attribute> {
        let op = self.defining_op(value)?;
        Some(self.def(op)?.constant?(self, op))
    }

    pub fn constant_integer(&self, value: Value) -> Option<i64> {
        self.constant(value)?.as_integer()
    }

    pub fn location(&self, op: Op) -> &Location {
        &self.ops[op].location
    }

    pub fn position(&self, op: Op) -> Option<Position> {
        self.ops[op].location.position
    }

    /// An error that points at `op`.
    pub fn error(&self, op: Op, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.position(op), message)
    }

    pub fn operands(&self, op: Op) -> &[Value] {
        &self.ops[op].operands
    }

    pub fn results(&self, op: Op) -> &[Value] {
        &self.ops[op].results
    }

    pub fn attributes(&self, op: Op) -> &Attributes {
        &self.ops[op].attributes
    }

    pub fn properties(&self, op: Op) -> Option<&Attribute> {
        self.properties.get(&op)
    }

    pub fn regions(&self, op: Op) -> &[Region] {
        &self.ops[op].regions
    }

    pub fn successors(&self, op: Op) -> &[Block] {
        &self.ops[op].successors
    }

    pub fn is_erased(&self, op: Op) -> bool {
        self.ops[op].is_erased
    }

    pub fn arguments(&self, block: Block) -> &[Value] {
        &self.blocks[block].arguments
    }

    /// The operations that branch to `block`, once for each edge.
    pub fn incoming(&self, block: Block) -> &[Op] {
        &self.blocks[block].incoming
    }

    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    pub fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    pub fn value_def(&self, value: Value) -> ValueDef {
        self.values[value].def
    }

    pub fn defining_op(&self, value: Value) -> Option<Op> {
        if let ValueDef::Result(op, _) = self.value_def(value) { Some(op) } else { None }
    }

    pub fn defining_block(&self, value: Value) -> Option<Block> {
        match self.value_def(value) {
            ValueDef::Result(op, _) => self.parent_block(op),
            ValueDef::Argument(block, _) => Some(block),
        }
    }

    /// The operation in one of whose blocks `value` is defined.
    pub fn enclosing_op(&self, value: Value) -> Option<Op> {
        self.block_owner(self.defining_block(value)?)
    }

    /// The operation that has `value` as a result, or as an argument of one of its blocks.
    pub fn value_owner(&self, value: Value) -> Option<Op> {
        self.defining_op(value).or_else(|| self.enclosing_op(value))
    }

    /// In no particular order, but the same on every run.
    pub fn uses(&self, value: Value) -> &[Use] {
        &self.values[value].uses
    }

    /// What the source called `value`, without the `%`. Only block arguments, memrefs and tensors keep their names, for
    /// messages.
    pub fn value_name(&self, value: Value) -> Option<&str> {
        self.names.get(&value).map(AsRef::as_ref)
    }

    /// What messages call `value`: `%name` as MLIR does, unless its name is in backticks, being no name of MLIR's.
    pub fn spelling(&self, value: Value) -> Option<String> {
        self.value_name(value).map(|name| if name.starts_with('`') { name.into() } else { format!("%{name}") })
    }

    pub fn argument_location(&self, argument: Value) -> Option<&Location> {
        self.argument_locations.get(&argument)
    }
}
