//! The `tensor` dialect: arrays that are values, so that changing one makes another.

mod creation;
mod elements;
mod shapes;
mod slices;

pub use creation::{Concat, Empty, FromElements, Generate, Pad, Splat, Yield};
pub use elements::{Bitcast, Extract, Gather, Insert, Scatter};
pub use shapes::{Cast, CollapseShape, Dim, ExpandShape, Rank, Reshape};
pub use slices::{ExtractSlice, InsertSlice, ParallelInsertSlice, kept_dimensions};

dialect! {
    TensorOp {
        Bitcast, Cast, CollapseShape, Concat, Dim, Empty, ExpandShape, Extract, ExtractSlice, FromElements, Gather,
        Generate, Insert, InsertSlice, Pad, ParallelInsertSlice, Rank, Reshape, Scatter, Splat, Yield,
    }
}

/// Upstream names most results after their operation.
fn result_name(module: &loopwright_ir::Module, op: loopwright_ir::Op, _: usize) -> Option<String> {
    let name = match module.name(op).as_str().strip_prefix("tensor.")? {
        "collapse_shape" => "collapsed",
        "expand_shape" => "expanded",
        "extract" => "extracted",
        "extract_slice" => "extracted_slice",
        "generate" => "generated",
        "insert" => "inserted",
        "insert_slice" => "inserted_slice",
        "pad" => "padded",
        name => name,
    };
    Some(name.into())
}

fn check_same_element(module: &loopwright_ir::Module, tensors: &[loopwright_ir::Value]) -> Result<(), String> {
    let is_same = tensors.windows(2).all(|pair| module.ty(pair[0]).element() == module.ty(pair[1]).element());
    crate::shaped::require(is_same, "needs tensors of one element type")
}
