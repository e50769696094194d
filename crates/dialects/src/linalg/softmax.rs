//! `linalg.softmax`, which stands for several loop nests.

use loopwright_ir::definition::attributes::I64Attr;
use loopwright_ir::definition::{Effects, Syntax};
use loopwright_ir::{Module, Op, Traits, op};

use super::structured::effects;
use crate::shaped::{ARRAY, RANKED_TENSOR, may_have_same_shape, require, shape};
use crate::structured::check_types;

op! {
    /// `exp(x - max) / sum(exp(x - max))`, with the maximum and the sum along one dimension.
    Softmax = "linalg.softmax"
    operands { input: One(ARRAY), output: One(ARRAY) }
    results { results: Many(RANKED_TENSOR) }
    attributes { dimension: One(I64Attr) }
    where {
        traits: Traits::MAY_TRAP.union(Traits::KEEPS_NO_MEMREF),
        syntax: Syntax::Format(
            "attr-dict `dimension` `(` $dimension `)` `ins` `(` $input `:` type($input) `)` \
             `outs` `(` $output `:` type($output) `)` (`->` type($results)^)?",
        ),
        verify: Some(Softmax::verify),
        effects: Effects::Listed(effects),
    }
}

impl Softmax {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (input, output) = (module.ty(Self(op).input(module)), module.ty(Self(op).output(module)));
        require(may_have_same_shape(input, output), "needs an input and an output of one shape")?;
        require(input.element() == output.element() && input.element_or_self().is_float(), "needs floats of one type")?;
        let rank = shape(module, Self(op).input(module)).len() as i64;
        require((0..rank).contains(&Self(op).dimension(module)), "needs a dimension of its input")?;
        check_types(module, module.results(op), output.is_tensor().then_some(output).as_slice(), "its results")
    }
}
