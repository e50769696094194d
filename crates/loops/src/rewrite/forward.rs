//! Passes values from stores to loads within straight code, and drops the stores that are overwritten unread.
//!
//! The C compiler cannot do this for rows of one array, because it does not know that they are apart.

use std::collections::BTreeMap;

use loopwright_analysis::is_pure;
use loopwright_dialects::arith::{IntBinary, IntBinaryKind};
use loopwright_dialects::lw;
use loopwright_ir::{Block, Module, Value};

use super::ElementAccess;

/// How many operations of a subscript are looked through.
const MAX_DEPTH: u32 = 8;

/// Different memrefs, and different subscripts of one memref, must name different memory wherever one is written.
pub fn forward_stores(module: &mut Module, block: Block) {
    let mut earlier: Vec<Element> = Vec::new();
    for op in module.ops_before_terminator(block).collect::<Vec<_>>() {
        let Some(access) = ElementAccess::of(module, op) else {
            if !is_pure(module, op) && module.cast::<lw::Assume>(op).is_none() {
                earlier.clear();
            }
            continue;
        };
        let element = Element {
            subscripts: access.indices.iter().map(|&index| Sum::of(module, index, MAX_DEPTH)).collect(),
            access,
        };
        let is_store = element.access.stored.is_some();
        // A store is done with the one before it unless a load comes between, and a load unless another store does.
        let decides = |other: &Element| {
            element.is_same(other) || element.may_meet(other) && other.access.stored.is_some() != is_store
        };
        match earlier.iter().rposition(decides).filter(|&last| element.is_same(&earlier[last])) {
            Some(last) if !is_store => {
                let other = &earlier[last].access;
                module.replace_op(op, &[other.stored.unwrap_or_else(|| module.results(other.op)[0])]);
                continue;
            }
            Some(last) if earlier[last].access.stored.is_some() => module.erase_op(earlier.remove(last).access.op),
            _ => {}
        }
        earlier.push(element);
    }
}

struct Element {
    access: ElementAccess,
    subscripts: Vec<Sum>,
}

impl Element {
    fn is_same(&self, other: &Self) -> bool {
        self.access.memref == other.access.memref && self.subscripts == other.subscripts
    }

    fn may_meet(&self, other: &Self) -> bool {
        let are_apart = |(a, b): (&Sum, &Sum)| a.terms == b.terms && a.constant != b.constant;
        self.access.memref == other.access.memref && !self.subscripts.iter().zip(&other.subscripts).any(are_apart)
    }
}

/// An index as multiples of values, by their numbers, plus a constant. It wraps as the index does.
#[derive(Default, PartialEq, Eq)]
struct Sum {
    terms: BTreeMap<u32, i64>,
    constant: i64,
}

impl Sum {
    fn of(module: &Module, value: Value, depth: u32) -> Self {
        let mut sum = Self::default();
        sum.add(module, value, 1, depth);
        sum.terms.retain(|_, by| *by != 0);
        sum
    }

    fn add(&mut self, module: &Module, value: Value, by: i64, depth: u32) {
        if let Some(constant) = module.constant_integer(value) {
            self.constant = self.constant.wrapping_add(constant.wrapping_mul(by));
            return;
        }
        let binary = module.defined_by::<IntBinary>(value).filter(|_| depth > 0);
        match binary.map(|op| (op.kind(module), op.lhs(module), op.rhs(module))) {
            Some((kind @ (IntBinaryKind::AddI | IntBinaryKind::SubI), lhs, rhs)) => {
                self.add(module, lhs, by, depth - 1);
                self.add(module, rhs, if kind == IntBinaryKind::AddI { by } else { by.wrapping_neg() }, depth - 1);
            }
            Some((IntBinaryKind::MulI, lhs, rhs)) if let Some(factor) = module.constant_integer(rhs) => {
                self.add(module, lhs, by.wrapping_mul(factor), depth - 1);
            }
            _ => {
                let total = self.terms.entry(value.as_u32()).or_default();
                *total = total.wrapping_add(by);
            }
        }
    }
}
