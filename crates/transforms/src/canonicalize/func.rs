//! Patterns for calls.

use loopwright_dialects::func::{Call, CallIndirect, Constant};
use loopwright_ir::{Builder, OpView, Pattern, Rewritten};

pub(super) fn patterns() -> Vec<Pattern> {
    vec![Pattern::new(call_known_function)]
}

/// `call_indirect (constant @f)` becomes `call @f`.
fn call_known_function(builder: &mut Builder, indirect: CallIndirect) -> Rewritten {
    let callee = builder.defined_by::<Constant>(indirect.callee(builder))?.function(builder).to_vec();
    let (arguments, types) = (indirect.arguments(builder).to_vec(), builder.types(indirect.results(builder)));
    let call = Call::build(builder, &callee, &arguments, &types);
    let results = call.results(builder).to_vec();
    builder.replace_op(indirect.op(), &results);
    Some(())
}
