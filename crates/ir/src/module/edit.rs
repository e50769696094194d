//! Creating, changing and erasing parts of a module, with the use lists kept in step.

use smallvec::SmallVec;

use super::{Block, BlockData, Change, Module, Op, OpData, Region, RegionData, Use, Value, ValueData, ValueDef};
use crate::definition::OPERAND_SEGMENT_SIZES;
use crate::{Attribute, Attributes, Location, Name, OpName, Type};

/// An operation that is yet to be created.
#[derive(Clone, Debug)]
pub struct OpState {
    pub name: OpName,
    pub operands: SmallVec<[Value; 4]>,
    pub result_types: SmallVec<[Type; 2]>,
    pub attributes: Attributes,
    /// The `<{...}>` of an unknown operation.
    pub properties: Option<Attribute>,
    pub regions: SmallVec<[Region; 2]>,
    pub successors: SmallVec<[Block; 2]>,
}

impl OpState {
    pub fn new(name: impl Into<OpName>) -> Self {
        Self {
            name: name.into(),
            operands: SmallVec::new(),
            result_types: SmallVec::new(),
            attributes: Attributes::default(),
            properties: None,
            regions: SmallVec::new(),
            successors: SmallVec::new(),
        }
    }

    #[must_use]
    pub fn operands(mut self, values: &[Value]) -> Self {
        self.operands.extend_from_slice(values);
        self
    }

    /// Gives all the operands, one slice for each declared group, and records the sizes where they are ambiguous.
    #[must_use]
    pub fn operand_groups(mut self, groups: &[&[Value]]) -> Self {
        self.operands = groups.iter().flat_map(|group| group.iter().copied()).collect();
        self.set_segments(groups.iter().map(|group| group.len()));
        self
    }

    /// Records the size of each declared group of operands, where they are ambiguous.
    pub fn set_segments(&mut self, sizes: impl IntoIterator<Item = usize>) {
        if self.name.def().is_some_and(|def| def.has_operand_segments()) {
            let sizes = sizes.into_iter().map(|size| size as i64).collect();
            self.attributes.set(OPERAND_SEGMENT_SIZES, Attribute::dense_array(Type::i32(), sizes));
        }
    }

    #[must_use]
    pub fn results(mut self, types: &[Type]) -> Self {
        self.result_types.extend_from_slice(types);
        self
    }

    #[must_use]
    pub fn attribute(mut self, name: impl Into<Name>, value: Attribute) -> Self {
        self.attributes.set(name, value);
        self
    }

    #[must_use]
    pub fn region(mut self, region: Region) -> Self {
        self.regions.push(region);
        self
    }

    #[must_use]
    pub fn successors(mut self, blocks: &[Block]) -> Self {
        self.successors.extend_from_slice(blocks);
        self
    }
}

impl Module {
    /// Creates an operation that is in no block yet. It takes over the state's regions.
    pub fn create_op(&mut self, state: OpState, location: Location) -> Op {
        let op = self.ops.next_key();
        let results = (0..).zip(state.result_types).map(|(index, ty)| self.new_value(ty, ValueDef::Result(op, index)));
        let results = results.collect();
        for &region in &state.regions {
            if let Some(owner) = self.regions[region].parent.replace(op) {
                self.ops[owner].regions.retain(|other| *other != region);
            }
        }
        self.ops.push(OpData {
            name: state.name,
            location,
            operands: SmallVec::new(),
            use_positions: SmallVec::new(),
            results,
            attributes: state.attributes,
            regions: state.regions,
            successors: SmallVec::new(),
            links: Default::default(),
            order: 0,
            is_erased: false,
        });
        if let Some(properties) = state.properties {
            self.properties.insert(op, properties);
        }
        self.set_operands(op, &state.operands);
        self.set_successors(op, &state.successors);
        op
    }

    /// A description of `op` without its regions, from which a changed copy can be made.
    pub fn state_of(&self, op: Op) -> OpState {
        let data = &self.ops[op];
        OpState {
            name: data.name,
            operands: data.operands.clone(),
            result_types: data.results.iter().map(|&result| self.ty(result)).collect(),
            attributes: data.attributes.clone(),
            properties: self.properties(op).cloned(),
            regions: SmallVec::new(),
            successors: data.successors.clone(),
        }
    }

    pub fn create_region(&mut self) -> Region {
        self.regions.push(RegionData::default())
    }

    /// Creates a block that is in no region yet.
    pub fn create_block(&mut self, argument_types: &[Type]) -> Block {
        let block = self.blocks.push(BlockData::default());
        for &ty in argument_types {
            self.add_argument(block, ty);
        }
        block
    }

    /// Creates a region that holds one empty block.
    pub fn create_body(&mut self, argument_types: &[Type]) -> (Region, Block) {
        let (region, block) = (self.create_region(), self.create_block(argument_types));
        self.insert_block(block, region, None);
        (region, block)
    }

    fn new_value(&mut self, ty: Type, def: ValueDef) -> Value {
        self.values.push(ValueData { ty, def, uses: SmallVec::new() })
    }

    pub fn add_argument(&mut self, block: Block, ty: Type) -> Value {
        let value = self.new_value(ty, ValueDef::Argument(block, self.blocks[block].arguments.len() as u32));
        self.blocks[block].arguments.push(value);
        value
    }

    pub fn add_result(&mut self, op: Op, ty: Type) -> Value {
        self.record(Change::Edited(op));
        let value = self.new_value(ty, ValueDef::Result(op, self.ops[op].results.len() as u32));
        self.ops[op].results.push(value);
        value
    }

    /// Drops the arguments whose positions `keep` refuses.
    pub fn retain_arguments(&mut self, block: Block, mut keep: impl FnMut(usize) -> bool) {
        let arguments = std::mem::take(&mut self.blocks[block].arguments);
        let kept: Vec<_> =
            arguments.into_iter().enumerate().filter(|&(index, _)| keep(index)).map(|(_, v)| v).collect();
        for (index, &argument) in (0..).zip(&kept) {
            self.values[argument].def = ValueDef::Argument(block, index);
        }
        self.blocks[block].arguments = kept;
    }

    pub fn set_type(&mut self, value: Value, ty: Type) {
        self.values[value].ty = ty;
    }

    pub fn set_value_name(&mut self, value: Value, name: &str) {
        self.names.insert(value, name.into());
    }

    /// Gives `to` the name of `from`, if that has one.
    pub fn copy_value_name(&mut self, from: Value, to: Value) {
        if let Some(name) = self.names.get(&from).cloned() {
            self.names.insert(to, name);
        }
    }

    pub fn set_argument_location(&mut self, argument: Value, location: Location) {
        self.argument_locations.insert(argument, location);
    }

    pub fn set_location(&mut self, op: Op, location: Location) {
        self.ops[op].location = location;
    }

    pub fn attributes_mut(&mut self, op: Op) -> &mut Attributes {
        self.record(Change::Edited(op));
        &mut self.ops[op].attributes
    }

    pub fn set_operand(&mut self, Use { op, index }: Use, value: Value) {
        self.remove_use(op, index as usize);
        self.ops[op].operands[index as usize] = value;
        self.ops[op].use_positions[index as usize] = self.add_use(value, Use { op, index });
    }

    pub fn set_operands(&mut self, op: Op, values: &[Value]) {
        for index in 0..self.ops[op].operands.len() {
            self.remove_use(op, index);
        }
        let positions = (0..).zip(values).map(|(index, &value)| self.add_use(value, Use { op, index })).collect();
        self.ops[op].use_positions = positions;
        self.ops[op].operands = SmallVec::from_slice(values);
    }

    fn add_use(&mut self, value: Value, new: Use) -> u32 {
        self.record(Change::Edited(new.op));
        let uses = &mut self.values[value].uses;
        uses.push(new);
        uses.len() as u32 - 1
    }

    fn remove_use(&mut self, op: Op, index: usize) {
        self.record(Change::LostUse(self.ops[op].operands[index]));
        let position = self.ops[op].use_positions[index];
        let uses = &mut self.values[self.ops[op].operands[index]].uses;
        uses.swap_remove(position as usize);
        if let Some(moved) = uses.get(position as usize) {
            self.ops[moved.op].use_positions[moved.index as usize] = position;
        }
    }

    pub fn set_successors(&mut self, op: Op, blocks: &[Block]) {
        self.record(Change::Edited(op));
        for old in std::mem::replace(&mut self.ops[op].successors, SmallVec::from_slice(blocks)) {
            self.record(Change::LostEdge(old));
            let incoming = &mut self.blocks[old].incoming;
            if let Some(position) = incoming.iter().rposition(|&other| other == op) {
                incoming.swap_remove(position);
            }
        }
        for &block in blocks {
            self.blocks[block].incoming.push(op);
        }
    }

    pub fn replace_uses(&mut self, old: Value, new: Value) {
        while old != new
            && let Some(&last) = self.uses(old).last()
        {
            self.set_operand(last, new);
        }
    }

    pub fn replace_uses_if(&mut self, old: Value, new: Value, mut wanted: impl FnMut(&Module, Use) -> bool) {
        let chosen: Vec<Use> = self.uses(old).iter().copied().filter(|&each| wanted(self, each)).collect();
        for each in chosen {
            self.set_operand(each, new);
        }
    }

    /// Redirects the uses of `op`'s results to `values`, and erases it.
    pub fn replace_op(&mut self, op: Op, values: &[Value]) {
        assert_eq!(self.results(op).len(), values.len(), "each result needs a replacement");
        for (old, &new) in self.ops[op].results.clone().into_iter().zip(values) {
            self.replace_uses(old, new);
        }
        self.erase_op(op);
    }

    /// Erases `op` and all that it holds. Whatever still uses its results must be erased too.
    pub fn erase_op(&mut self, op: Op) {
        self.detach_op(op);
        for each in self.descendants(op) {
            self.set_operands(each, &[]);
            self.set_successors(each, &[]);
            self.ops[each].attributes = Attributes::default();
            self.ops[each].is_erased = true;
        }
    }

    pub fn erase_block(&mut self, block: Block) {
        self.detach_block(block);
        while let Some(op) = self.last_op(block) {
            self.erase_op(op);
        }
    }

    /// Moves `first` and the operations after it into a new block, which follows theirs.
    pub fn split_block(&mut self, first: Op) -> Block {
        let old = self.parent_block(first).expect("the operation is in a block");
        let new = self.create_block(&[]);
        self.insert_block(new, self.parent_region(old).expect("the block is in a region"), self.next_block(old));
        let mut cursor = Some(first);
        while let Some(op) = cursor {
            cursor = self.next_op(op);
            self.insert_op(op, new, None);
        }
        new
    }

    /// Moves the operations of `source` in front of `anchor`, with `arguments` for its arguments. Its terminator is
    /// erased, and what it was given is returned.
    pub fn inline_block_before(&mut self, source: Block, arguments: &[Value], anchor: Op) -> Vec<Value> {
        for (old, &new) in self.blocks[source].arguments.clone().into_iter().zip(arguments) {
            self.replace_uses(old, new);
        }
        let terminator = self.terminator(source);
        let yielded = self.operands(terminator).to_vec();
        self.erase_op(terminator);
        while let Some(op) = self.first_op(source) {
            self.move_before(op, anchor);
        }
        yielded
    }
}
