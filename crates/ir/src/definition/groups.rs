//! How an operation's flat lists of operands and results divide into the named groups of its definition.

use std::ops::Range;

use super::TypeConstraint;
use crate::{Attribute, Module, Op, OpDef, Type, Value};

/// The attribute that gives the size of each operand group, where more than one can vary.
pub const OPERAND_SEGMENT_SIZES: &str = "operandSegmentSizes";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arity {
    One,
    Optional,
    Many,
}

pub struct ValueGroup {
    pub name: &'static str,
    pub arity: Arity,
    pub constraint: &'static TypeConstraint,
}

impl ValueGroup {
    /// Whether `total` values divide among `groups` so that those that vary have the same size.
    pub(crate) fn can_share(groups: &[Self], total: usize) -> bool {
        let varying = groups.iter().filter(|group| group.arity != Arity::One).count();
        (total + varying).checked_sub(groups.len()).is_some_and(|spare| spare.is_multiple_of(varying))
    }
}

impl OpDef {
    /// Whether the generic form has the attribute `name` among the properties.
    pub fn is_inherent(&self, name: &str) -> bool {
        self.attributes.iter().any(|each| each.name == name)
            || name == OPERAND_SEGMENT_SIZES && self.has_operand_segments()
    }

    pub fn has_operand_segments(&self) -> bool {
        self.operands.iter().filter(|group| group.arity != Arity::One).count() > 1
            && !self.traits.contains(crate::Traits::EVEN_OPERAND_GROUPS)
    }
}

/// The range of group `index` among `total` items, when the groups that vary all have the same size.
pub(crate) fn even_range(groups: &[ValueGroup], index: usize, total: usize) -> Range<usize> {
    let varying = |groups: &[ValueGroup]| groups.iter().filter(|group| group.arity != Arity::One).count();
    let count = varying(groups);
    if count == 0 {
        return index..index + 1;
    }
    let size = (total + count - groups.len()) / count;
    let before = varying(&groups[..index]);
    let start = index - before + before * size;
    start..start + if groups[index].arity == Arity::One { 1 } else { size }
}

impl Module {
    /// Where the declared group number `group` lies among the operands of a known operation.
    pub fn operand_range(&self, op: Op, group: usize) -> Range<usize> {
        let def = self.def(op).expect("only a known operation has groups");
        if !def.has_operand_segments() {
            return even_range(def.operands, group, self.operands(op).len());
        }
        let Some(Attribute::DenseArray(sizes)) = self.attributes(op).get(OPERAND_SEGMENT_SIZES) else {
            panic!("`{}` was built without its operand segment sizes", def.name)
        };
        let start = sizes.values[..group].iter().sum::<i64>() as usize;
        start..start + sizes.values[group] as usize
    }

    pub fn operand_group(&self, op: Op, group: usize) -> &[Value] {
        &self.operands(op)[self.operand_range(op, group)]
    }

    pub fn result_group(&self, op: Op, group: usize) -> &[Value] {
        let def = self.def(op).expect("only a known operation has groups");
        &self.results(op)[even_range(def.results, group, self.results(op).len())]
    }

    /// Replaces one group of operands, which may change its size.
    pub fn set_operand_group(&mut self, op: Op, group: usize, values: &[Value]) {
        let mut operands = self.operands(op).to_vec();
        operands.splice(self.operand_range(op, group), values.iter().copied());
        self.set_operands(op, &operands);
        if let Some(Attribute::DenseArray(sizes)) = self.attributes(op).get(OPERAND_SEGMENT_SIZES) {
            let mut sizes = sizes.values.clone();
            sizes[group] = values.len() as i64;
            self.attributes_mut(op).set(OPERAND_SEGMENT_SIZES, Attribute::dense_array(Type::i32(), sizes));
        }
    }
}
