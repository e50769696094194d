//! Offsets, sizes and strides of which some are constants in an attribute and the others are operands.

use loopwright_ir::definition::Folded;
use loopwright_ir::{Attribute, DYNAMIC, Dim, Module, OpState, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mixed {
    Static(i64),
    Dynamic(Value),
}

impl Mixed {
    /// Merges a static list with the operands that fill its gaps. The pair must have passed [`Mixed::check`].
    pub fn join(statics: &[i64], values: &[Value]) -> Vec<Self> {
        let mut values = values.iter();
        let mut next = || Self::Dynamic(*values.next().expect("each gap has an operand"));
        statics.iter().map(|&item| if item == DYNAMIC { next() } else { Self::Static(item) }).collect()
    }

    /// The `array<i64>` and the operands that hold `list`.
    pub fn split(list: &[Self]) -> (Attribute, Vec<Value>) {
        let statics = list.iter().map(|item| item.as_static().unwrap_or(DYNAMIC)).collect();
        (Attribute::dense_array(Type::i64(), statics), list.iter().filter_map(|item| item.as_value()).collect())
    }

    /// Checks that the list of `what` has `length` entries, and one operand for each gap.
    pub fn check(what: &str, length: usize, statics: &[i64], values: &[Value]) -> Result<(), String> {
        let gaps = statics.iter().filter(|&&item| item == DYNAMIC).count();
        if statics.len() != length {
            return Err(format!("has {} {what}, but needs {length}", statics.len()));
        }
        if gaps != values.len() {
            return Err(format!("has {gaps} dynamic {what}, but {} operands for them", values.len()));
        }
        Ok(())
    }

    pub fn as_static(self) -> Dim {
        if let Self::Static(value) = self { Some(value) } else { None }
    }

    /// The value, which for a static entry is a new constant.
    pub fn materialize(self, builder: &mut loopwright_ir::Builder) -> Value {
        match self {
            Self::Static(number) => crate::arith::Constant::index(builder, number),
            Self::Dynamic(value) => value,
        }
    }

    pub fn as_value(self) -> Option<Value> {
        if let Self::Dynamic(value) = self { Some(value) } else { None }
    }

    /// The number, if it is static or a constant operation defines it.
    pub fn constant(self, module: &Module) -> Option<i64> {
        self.as_static().or_else(|| module.constant_integer(self.as_value()?))
    }

    /// The sizes of a memref of this shape, whose dynamic ones are `values` in order.
    pub fn sizes(shape: &[Dim], values: &[Value]) -> Vec<Self> {
        Self::join(&shape.iter().map(|size| size.unwrap_or(DYNAMIC)).collect::<Vec<_>>(), values)
    }
}

impl From<Mixed> for Folded {
    fn from(entry: Mixed) -> Self {
        match entry {
            Mixed::Static(number) => Self::Constant(Attribute::index(number)),
            Mixed::Dynamic(value) => Self::Value(value),
        }
    }
}

impl From<i64> for Mixed {
    fn from(value: i64) -> Self {
        Self::Static(value)
    }
}

impl From<Value> for Mixed {
    fn from(value: Value) -> Self {
        Self::Dynamic(value)
    }
}

/// What `memref.subview` and `memref.reinterpret_cast` take from their source.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Slice {
    pub offsets: Vec<Mixed>,
    pub sizes: Vec<Mixed>,
    pub strides: Vec<Mixed>,
}

impl Slice {
    /// The elements from `offsets` on, without gaps.
    pub fn contiguous(offsets: Vec<Mixed>, sizes: Vec<Mixed>) -> Self {
        Self { strides: vec![Mixed::Static(1); sizes.len()], offsets, sizes }
    }

    /// Whether the two are certainly the same, be their constants static or operands.
    pub fn is_same(&self, module: &Module, other: &Self) -> bool {
        let settled = |item: &Mixed| item.constant(module).map_or(*item, Mixed::Static);
        let lists = [(&self.offsets, &other.offsets), (&self.sizes, &other.sizes), (&self.strides, &other.strides)];
        lists.into_iter().all(|(a, b)| a.iter().map(settled).eq(b.iter().map(settled)))
    }

    /// Whether it is certainly all of an array of this shape.
    pub fn is_whole(&self, module: &Module, shape: &[Dim]) -> bool {
        let sizes: Option<Vec<Mixed>> = shape.iter().map(|size| size.map(Mixed::Static)).collect();
        sizes.is_some_and(|sizes| self.is_same(module, &Self::contiguous(vec![Mixed::Static(0); sizes.len()], sizes)))
    }

    /// Checks the constant parts against the `shape` that is sliced.
    pub(crate) fn check_bounds(&self, shape: &[Dim]) -> Result<(), String> {
        for (dimension, &extent) in shape.iter().enumerate() {
            let [offset, size, stride] =
                [&self.offsets, &self.sizes, &self.strides].map(|list| list[dimension].as_static().map(i128::from));
            let (Some(extent), Some(first)) = (extent, offset) else { continue };
            let last = size.zip(stride).filter(|pair| pair.0 > 0).map(|(size, stride)| first + (size - 1) * stride);
            if let Some(outside) = [first].into_iter().chain(last).find(|index| !(0..extent.into()).contains(index)) {
                return Err(format!("reaches index {outside} of dimension {dimension}, whose size is {extent}"));
            }
        }
        Ok(())
    }

    /// Gives `state` the `leading` operands, and then the operands and attributes that hold this slice.
    pub(crate) fn apply(&self, state: OpState, leading: &[Value]) -> OpState {
        let [offsets, sizes, strides] = [&self.offsets, &self.sizes, &self.strides].map(|list| Mixed::split(list));
        let groups: Vec<&[Value]> = leading.chunks(1).chain([&offsets.1[..], &sizes.1, &strides.1]).collect();
        state
            .operand_groups(&groups)
            .attribute("static_offsets", offsets.0)
            .attribute("static_sizes", sizes.0)
            .attribute("static_strides", strides.0)
    }
}
