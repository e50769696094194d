//! The names of values and blocks, which may be used before they are defined.

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use super::{Named, Operand, ParseError, ParseResult, Parser};
use crate::{Block, Type, Value};

#[derive(Default)]
pub(super) struct Scopes<'a> {
    /// The values of all open regions. None hides another.
    values: FxHashMap<&'a str, Definition>,
    /// Their names, in the order of their definitions.
    defined: Vec<&'a str>,
    /// For each use of a value that is not defined yet, what stands in for it and where it was first used.
    forward: FxHashMap<(&'a str, u32), (Value, usize)>,
    /// A block outside the program, whose arguments are those stand-ins.
    stand_ins: Option<Block>,
    regions: Vec<RegionScope<'a>>,
}

/// `count` values with consecutive handles.
#[derive(Clone, Copy)]
struct Definition {
    first: Value,
    count: u32,
    offset: usize,
}

struct RegionScope<'a> {
    /// How many names were defined before it.
    outer_values: usize,
    blocks: FxHashMap<&'a str, Label>,
}

struct Label {
    block: Block,
    is_defined: bool,
    offset: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn open_scope(&mut self) {
        self.scopes.regions.push(RegionScope { outer_values: self.scopes.defined.len(), blocks: FxHashMap::default() });
    }

    pub(super) fn close_scope(&mut self) -> ParseResult<()> {
        let scope = self.scopes.regions.pop().expect("a scope is open");
        for name in self.scopes.defined.drain(scope.outer_values..) {
            self.scopes.values.remove(name);
        }
        match scope.blocks.iter().filter(|(_, label)| !label.is_defined).min_by_key(|(_, label)| label.offset) {
            Some((name, label)) => Err(self.error_at(label.offset, format!("this region has no block `^{name}`"))),
            None => Ok(()),
        }
    }

    pub(super) fn check_forward_references(&self) -> ParseResult<()> {
        match self.scopes.forward.iter().min_by_key(|(_, (_, offset))| offset) {
            Some((&(name, 0), &(_, offset))) => Err(self.error_at(offset, format!("`%{name}` is not defined here"))),
            Some((&(name, number), &(_, offset))) => {
                Err(self.error_at(offset, format!("`%{name}#{number}` is not defined here")))
            }
            None => Ok(()),
        }
    }

    pub(super) fn name_of(&self, operand: Operand) -> &'a str {
        &self.source[operand.offset + 1..operand.end]
    }

    /// The value that `operand` names, which must have the type `ty`.
    pub fn resolve(&mut self, operand: Operand, ty: Type) -> ParseResult<Value> {
        let name = self.name_of(operand);
        let (value, other_offset, other) = match self.scopes.values.get(name) {
            Some(&Definition { first, count, offset }) if operand.number < count => {
                (Value::new(first.index() + operand.number as usize), offset, "it is defined here")
            }
            Some(Definition { count, .. }) => {
                let message = format!("`%{name}` has no result number {}: its last is {}", operand.number, count - 1);
                return Err(self.error_at(operand.offset, message));
            }
            None => {
                let block = *self.scopes.stand_ins.get_or_insert_with(|| self.module.create_block(&[]));
                let entry = self.scopes.forward.entry((name, operand.number));
                let (value, offset) = *entry.or_insert_with(|| (self.module.add_argument(block, ty), operand.offset));
                (value, offset, "it is first used here")
            }
        };
        if self.module.ty(value) != ty {
            return Err(self.wrong_type(name, (operand.offset, ty), (other_offset, self.module.ty(value)), other));
        }
        let first = self.mentions.as_ref().and_then(|_| self.scopes.values.get(name)).map_or(value, |it| it.first);
        self.note(|mentions| mentions.value(operand.offset..operand.end, first, false, ty));
        Ok(value)
    }

    /// Gives the name `name` to the `count` values from `first` on.
    pub(super) fn define(&mut self, operand: Operand, first: Value, count: u32) -> ParseResult<()> {
        let (name, offset) = (self.name_of(operand), operand.offset);
        if operand.number != 0 {
            return Err(self.error_at(offset, "a name that is being defined takes no `#` number"));
        }
        if let Some(earlier) = self.scopes.values.insert(name, Definition { first, count, offset }) {
            return Err(self.defined_twice(&format!("%{name}"), offset, earlier.offset));
        }
        self.scopes.defined.push(name);
        let ty = self.module.ty(first);
        self.note(|mentions| mentions.value(offset..operand.end, first, true, ty));
        for number in 0..count {
            let value = Value::new(first.index() + number as usize);
            let ty = self.module.ty(value);
            let is_array = ty.is_memref() || ty.is_tensor();
            if count == 1 && (is_array || self.module.defining_op(value).is_none()) {
                self.module.set_value_name(value, name);
            } else if is_array {
                self.module.set_value_name(value, &format!("{name}#{number}"));
            }
            if !self.scopes.forward.is_empty()
                && let Some((stand_in, used_at)) = self.scopes.forward.remove(&(name, number))
            {
                if self.module.ty(stand_in) != ty {
                    let used = (used_at, self.module.ty(stand_in));
                    return Err(self.wrong_type(name, used, (offset, ty), "it is defined here"));
                }
                self.module.replace_uses(stand_in, value);
                self.note(|mentions| mentions.settle(stand_in, first));
            }
        }
        Ok(())
    }

    /// `^name`
    pub fn successor(&mut self) -> ParseResult<Block> {
        Ok(self.label(false)?.block)
    }

    /// `^name` at the start of its block.
    pub(super) fn block_definition(&mut self) -> ParseResult<Block> {
        let offset = self.at;
        let label = self.label(true)?;
        let (block, earlier) = (label.block, std::mem::replace(&mut label.offset, offset));
        if std::mem::replace(&mut label.is_defined, true) {
            return Err(self.defined_twice(&format!("^{}", self.name_after_sigil(offset)), offset, earlier));
        }
        Ok(block)
    }

    fn label(&mut self, is_definition: bool) -> ParseResult<&mut Label> {
        let (offset, name) = (self.at, self.sigil_name(b'^', "a block such as `^name`")?);
        let labels = &mut self.scopes.regions.last_mut().expect("a scope is open").blocks;
        let label = labels.entry(name).or_insert_with(|| Label {
            block: self.module.create_block(&[]),
            is_defined: false,
            offset,
        });
        if let Some(mentions) = &mut self.mentions {
            mentions.add(offset..self.token_end, Named::Block(label.block), is_definition, None);
        }
        Ok(label)
    }

    pub(super) fn defined_twice(&self, name: &str, offset: usize, earlier: usize) -> ParseError {
        let error = self.error_at(offset, format!("`{name}` is defined twice"));
        Box::new(error.with_note(Some(self.position_at(earlier)), "the first definition is here"))
    }

    fn wrong_type(&self, name: &str, used: (usize, Type), actual: (usize, Type), note: &str) -> ParseError {
        let error = self.error_at(used.0, format!("`%{name}` is used as `{}`, but its type is `{}`", used.1, actual.1));
        Box::new(error.with_note(Some(self.position_at(actual.0)), note))
    }
}
