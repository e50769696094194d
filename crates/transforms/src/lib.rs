//! Loopwright's general passes over the IR.

mod lower;
mod regions;

pub use lower::{
    convert_scf_to_cf, expand_affine_expression, expand_condition, expand_extremum, expand_map, lower_affine,
};
