//! The `scf` dialect: loops and branches whose bounds and conditions are any values.

mod branches;
mod loops;
mod parallel;
mod syntax;

pub use branches::{ExecuteRegion, If, IndexSwitch};
pub use loops::{Condition, For, While};
pub use parallel::{Forall, InParallel, Parallel, Reduce, ReduceReturn};

use loopwright_ir::definition::types::ANY;
use loopwright_ir::definition::{Effects, Syntax};
use loopwright_ir::{Builder, OpDef, OpState, Traits, Value, op};

dialect! {
    ScfOp {
        Condition, ExecuteRegion, For, Forall, If, InParallel, IndexSwitch, Parallel, Reduce, ReduceReturn, While, Yield,
    }
}

op! {
    /// Ends a region, and hands values to the operation around it.
    Yield = "scf.yield"
    operands { values: Many(ANY) }
    where {
        traits: Traits::TERMINATOR.union(Traits::RETURN_LIKE),
        parents: Some(Yield::parents),
        syntax: Syntax::Format("attr-dict ($values^ `:` type($values))?"),
        effects: Effects::None,
    }
}

impl Yield {
    pub fn build(builder: &mut Builder, values: &[Value]) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(values)))
    }

    fn parents() -> &'static [&'static OpDef] {
        &[ExecuteRegion::DEF, For::DEF, If::DEF, IndexSwitch::DEF, While::DEF]
    }
}
