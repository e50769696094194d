//! The `cf` dialect: branches between blocks, and assertions.

mod switch;

use loopwright_ir::definition::attributes::{I32ArrayAttr, StringAttr};
use loopwright_ir::definition::types::{ANY, I1};
use loopwright_ir::definition::{self, EffectKind, Effects, Syntax};
use loopwright_ir::{Block, Builder, Module, Op, OpState, Traits, Value, op};

pub use switch::{Case, Switch};

dialect! { CfOp { Assert, Br, CondBr, Switch } }

op! {
    /// Ends the program with a message unless the condition holds.
    Assert = "cf.assert"
    operands { condition: One(I1) }
    attributes { message = "msg": One(StringAttr) }
    where {
        syntax: Syntax::Format("$condition `,` $message attr-dict"),
        effects: Effects::Listed(|_, _| vec![EffectKind::Write.outside()]),
    }
}

op! {
    /// Goes to a block.
    Br = "cf.br"
    operands { arguments: Many(ANY) }
    successors { target: One }
    where {
        traits: Traits::TERMINATOR,
        syntax: Syntax::Format("$target (`(` $arguments^ `:` type($arguments) `)`)? attr-dict"),
        effects: Effects::None,
        branch: Some(definition::Branch {
            operands: |module, op, _| 0..module.operands(op).len(),
            set_operands: |module, op, _, values| module.set_operands(op, values),
        }),
    }
}

impl Br {
    pub fn build(builder: &mut Builder, target: Block, arguments: &[Value]) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(arguments).successors(&[target])))
    }
}

op! {
    /// Goes to one of two blocks.
    CondBr = "cf.cond_br"
    operands { condition: One(I1), true_arguments: Many(ANY), false_arguments: Many(ANY) }
    attributes { weights = "branch_weights": Optional(I32ArrayAttr) }
    successors { true_target: One, false_target: One }
    where {
        traits: Traits::TERMINATOR,
        syntax: Syntax::Format(
            "$condition (`weights` `(` $weights^ `)`)? `,` \
             $true_target (`(` $true_arguments^ `:` type($true_arguments) `)`)? `,` \
             $false_target (`(` $false_arguments^ `:` type($false_arguments) `)`)? attr-dict"
        ),
        verify: Some(CondBr::verify),
        effects: Effects::None,
        branch: Some(definition::Branch {
            operands: |module, op, successor| module.operand_range(op, successor + 1),
            set_operands: |module, op, successor, values| module.set_operand_group(op, successor + 1, values),
        }),
    }
}

impl CondBr {
    pub fn build(
        builder: &mut Builder,
        condition: Value,
        true_target: Block,
        true_arguments: &[Value],
        false_target: Block,
        false_arguments: &[Value],
    ) -> Self {
        let state = OpState::new(Self::DEF).operand_groups(&[&[condition], true_arguments, false_arguments]);
        Self(builder.create(state.successors(&[true_target, false_target])))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        match Self(op).weights(module) {
            None | Some([]) => Ok(()),
            Some([0, 0]) => Err("needs a weight that is not zero".into()),
            Some([_, _]) => Ok(()),
            Some(_) => Err("needs two weights, one for each successor".into()),
        }
    }
}
