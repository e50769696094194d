//! How a thread of a kernel finds its place, and waits for the others.

use loopwright_ir::definition::attributes::IndexAttr;
use loopwright_ir::definition::types::INDEX;
use loopwright_ir::definition::{Effects, EnumStorage, Syntax};
use loopwright_ir::{Builder, OpState, Type, Value, enum_attribute, op};

enum_attribute! {
    /// An axis of a grid or of a group. Neighbouring threads differ in `x`.
    Dimension: EnumStorage::Worded("gpu", "dim") => { X = "x" 0, Y = "y" 1, Z = "z" 2 }
}

op! {
    /// Where a thread is along one axis, or how long that axis is.
    Coordinate(CoordinateKind) {
        BlockId = "gpu.block_id" {},
        ThreadId = "gpu.thread_id" {},
        GridDim = "gpu.grid_dim" {},
        BlockDim = "gpu.block_dim" {},
        GlobalId = "gpu.global_id" {},
    }
    results { result: One(INDEX) }
    attributes { dimension: One(Dimension), upper_bound: Optional(IndexAttr) }
    where {
        syntax: Syntax::Format("$dimension (`upper_bound` $upper_bound^)? attr-dict"),
        result_name: Some(|module, op, _| {
            let axis = Dimension::DEF.keywords(Coordinate(op).dimension(module) as u64);
            Some(format!("{}_{axis}", Coordinate(op).kind(module).def().name.strip_prefix("gpu.")?))
        }),
        effects: Effects::None,
    }
}

impl Coordinate {
    pub fn build(builder: &mut Builder, kind: CoordinateKind, dimension: Dimension) -> Value {
        let state = OpState::new(kind.def()).attribute("dimension", dimension.attribute());
        builder.create_value(state.results(&[Type::index()]))
    }
}

op! {
    /// Waits until every thread of the group has come here, and lets each see what the others have written.
    Barrier = "gpu.barrier"
    where { syntax: Syntax::Format("attr-dict") }
}

impl Barrier {
    pub fn build(builder: &mut Builder) -> Self {
        Self(builder.create(OpState::new(Self::DEF)))
    }
}
