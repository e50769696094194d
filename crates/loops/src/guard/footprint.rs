//! Where an array lies in memory, and the tests that it overlaps neither itself nor another.
//!
//! Addresses are computed in 128 bits, from sizes and strides that are checked to be small.

use loopwright_dialects::arith::IntBinaryKind::{AddI, AndI, MaxSI, MinSI, MulI, OrI, RemSI, SubI};
use loopwright_dialects::arith::{Cast, CastKind, CmpI, Constant, IntBinary, IntPredicate, Select};
use loopwright_dialects::memref;
use loopwright_ir::{Builder, Type, Value};

use crate::arithmetic::{chain, convert};
use crate::model::element_bytes;

pub struct Footprint {
    pub sizes: Vec<Value>,
    pub strides: Vec<Value>,
    /// For each dimension, how many elements lie from its first to its last, in 128 bits.
    reaches: Vec<Value>,
    /// The bytes of an element.
    bytes: Value,
    /// The address of its lowest byte, and of the one after its highest, in 128 bits.
    start: Value,
    end: Value,
}

impl Footprint {
    pub fn of_memref(builder: &mut Builder, memref: Value) -> Self {
        let metadata = memref::ExtractStridedMetadata::build(builder, memref);
        let (sizes, strides) = (metadata.sizes(builder).to_vec(), metadata.strides(builder).to_vec());
        let address = memref::ExtractAlignedPointerAsIndex::build(builder, memref);
        let (first, bytes) =
            (convert(builder, metadata.offset(builder), wide()), element_bytes(builder.ty(memref).element_or_self()));
        Self::new(builder, address, first, sizes, strides, bytes.into())
    }

    /// The bytes from an address on.
    pub fn of_bytes(builder: &mut Builder, address: Value, bytes: i64) -> Self {
        let first = Constant::integer(builder, 0, wide());
        Self::new(builder, address, first, Vec::new(), Vec::new(), bytes)
    }

    /// The element whose subscripts are zero is `first` elements from `address`. `first` has 128 bits.
    pub fn new(
        builder: &mut Builder,
        address: Value,
        first: Value,
        sizes: Vec<Value>,
        strides: Vec<Value>,
        bytes: i64,
    ) -> Self {
        let [zero, one, bytes] = [0, 1, bytes].map(|value| Constant::integer(builder, value, wide()));
        let (mut lowest, mut highest) = (first, IntBinary::build(builder, AddI, first, one));
        let mut reaches = Vec::new();
        for (&size, &stride) in sizes.iter().zip(&strides) {
            let [size, stride] = [size, stride].map(|value| convert(builder, value, wide()));
            let reach = chain(builder, size, &[(SubI, one), (MaxSI, zero), (MulI, stride)]);
            lowest = chain(builder, reach, &[(MinSI, zero), (AddI, lowest)]);
            highest = chain(builder, reach, &[(MaxSI, zero), (AddI, highest)]);
            reaches.push(reach);
        }
        let base = Cast::build(builder, CastKind::IndexCastUI, address, wide());
        let [start, end] = [lowest, highest].map(|element| chain(builder, element, &[(MulI, bytes), (AddI, base)]));
        Self { sizes, strides, reaches, bytes, start, end }
    }

    /// Makes it hold no byte unless `is_used`.
    pub fn only_if(self, builder: &mut Builder, is_used: Value) -> Self {
        let zero = Constant::integer(builder, 0, wide());
        let [start, end] = [self.start, self.end].map(|address| Select::build(builder, is_used, address, zero));
        Self { start, end, ..self }
    }

    /// Whether its addresses are the same when they are computed in 64 bits.
    pub fn does_not_wrap(&self, builder: &mut Builder) -> Value {
        let (both, largest) =
            (IntBinary::build(builder, OrI, self.start, self.end), Constant::integer(builder, i64::MAX, wide()));
        CmpI::build(builder, IntPredicate::Ule, both, largest)
    }

    pub fn is_apart_from(&self, builder: &mut Builder, other: &Self) -> Value {
        let below = CmpI::build(builder, IntPredicate::Sle, self.end, other.start);
        let above = CmpI::build(builder, IntPredicate::Sle, other.end, self.start);
        IntBinary::build(builder, OrI, below, above)
    }

    /// Whether both have one first stride, and the rows of each lie in the gaps of the other, as two blocks of one
    /// matrix do. Neither may wrap.
    pub fn interleaves_with(&self, builder: &mut Builder, other: &Self) -> Value {
        let [(period, width), (other_period, other_width)] = [self, other].map(|footprint| {
            let [period, reach] = [footprint.strides[0], footprint.reaches[0]].map(|elements| {
                let elements = absolute(builder, elements);
                IntBinary::build(builder, MulI, elements, footprint.bytes)
            });
            (period, chain(builder, footprint.end, &[(SubI, footprint.start), (SubI, reach)]))
        });
        let distance = IntBinary::build(builder, SubI, other.start, self.start);
        let [distance, period, other_period, width, other_width] =
            [distance, period, other_period, width, other_width].map(|value| convert(builder, value, Type::index()));
        let [zero, one] = [0, 1].map(|value| Constant::index(builder, value));
        let divisor = IntBinary::build(builder, MaxSI, period, one);
        let remainder = IntBinary::build(builder, RemSI, distance, divisor);
        let (is_negative, raised) = (
            CmpI::build(builder, IntPredicate::Slt, remainder, zero),
            IntBinary::build(builder, AddI, remainder, period),
        );
        let gap = Select::build(builder, is_negative, raised, remainder);
        let rest = IntBinary::build(builder, SubI, period, gap);
        let tests = [
            (IntPredicate::Eq, period, other_period),
            (IntPredicate::Sle, width, gap),
            (IntPredicate::Sle, other_width, rest),
        ];
        let [same, first, second] = tests.map(|(predicate, lhs, rhs)| CmpI::build(builder, predicate, lhs, rhs));
        chain(builder, same, &[(AndI, first), (AndI, second)])
    }

    /// A test for each dimension: it has one element, or its stride steps over all the dimensions with no larger one.
    pub fn has_distinct_elements(&self, builder: &mut Builder) -> Vec<Value> {
        let (zero, one) = (Constant::integer(builder, 0, wide()), Constant::index(builder, 1));
        let strides: Vec<_> = self.strides.iter().map(|&stride| absolute(builder, stride)).collect();
        let reaches: Vec<_> = self.reaches.iter().map(|&reach| absolute(builder, reach)).collect();
        let test = |dimension: usize| {
            let mut within = zero;
            for other in (0..strides.len()).filter(|&other| other != dimension) {
                let is_inner = CmpI::build(builder, IntPredicate::Sle, strides[other], strides[dimension]);
                let reach = Select::build(builder, is_inner, reaches[other], zero);
                within = IntBinary::build(builder, AddI, within, reach);
            }
            let steps_over = CmpI::build(builder, IntPredicate::Sgt, strides[dimension], within);
            let is_single = CmpI::build(builder, IntPredicate::Sle, self.sizes[dimension], one);
            IntBinary::build(builder, OrI, steps_over, is_single)
        };
        (0..strides.len()).map(test).collect()
    }
}

pub fn wide() -> Type {
    Type::integer(128)
}

/// In 128 bits.
pub fn absolute(builder: &mut Builder, value: Value) -> Value {
    let (zero, value) = (Constant::integer(builder, 0, wide()), convert(builder, value, wide()));
    chain(builder, zero, &[(SubI, value), (MaxSI, value)])
}
