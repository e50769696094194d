//! Keeps the public convention for exposed functions: their types stay, and each memref result is the caller's own.
//!
//! If the module calls such a function too, its body moves into a private one. Those calls then get flags and no copies,
//! so a write through a result still reaches the buffer that was returned.

use loopwright_dialects::bufferization;
use loopwright_dialects::func::{self, Func, Visibility};
use loopwright_dialects::llvm::C_INTERFACE;
use loopwright_ir::{Attribute, Builder, Diagnostic, Layout, Module, OpView, SYMBOL_NAME, SymbolTables, Use};

use super::free::either;
use super::values::{Needed, Values};
use crate::frees::channels::Target;
use crate::frees::decide::{Flag, Plan};
use crate::frees::program::Program;
use crate::stages::expand_clones;

/// An operand of a return to an outside caller, with the condition that it needs no copy.
pub struct Exit {
    operand: Use,
    is_own: Flag,
    /// The call that tells the condition, if that is a column.
    told_by: Option<func::Call>,
}

/// Splits the exposed functions whose own callers need something else than the public convention.
pub fn separate(module: &mut Module, program: &mut Program, plan: &Plan, needed: &Needed) -> Vec<Exit> {
    let (mut returned, mut tables) = (Vec::new(), SymbolTables::default());
    for boundary in &plan.edits.boundaries {
        let function = program.bodies[boundary.body].function.as_mut().expect("only a function is exposed");
        if function.calls.is_empty() {
            for result in &boundary.results {
                let returns = program.channels[function.results].senders.iter().zip(&result.at_returns);
                let operand = |op| Use { op, index: result.slot as u32 };
                returned.extend(returns.map(|(sender, &is_own)| Exit {
                    operand: operand(sender.op),
                    is_own,
                    told_by: None,
                }));
            }
            continue;
        }
        let has_flags =
            [function.arguments, function.results].iter().any(|&channel| !needed.columns(channel).is_empty());
        if has_flags || boundary.results.iter().any(|result| result.column != Flag::TRUE) {
            let (call, end) = wrap(module, function.view, &function.calls, &mut tables);
            function.calls.push(call);
            program.channels.add_call(call, function.arguments, function.results);
            returned.extend(boundary.results.iter().map(|result| Exit {
                operand: Use { op: end.op(), index: result.slot as u32 },
                is_own: result.column,
                told_by: Some(call),
            }));
        }
    }
    returned
}

/// Makes `inner` private under a new name, and gives its old name to a function that calls it.
fn wrap(
    module: &mut Module,
    inner: Func,
    calls: &[func::Call],
    tables: &mut SymbolTables,
) -> (func::Call, func::Return) {
    let owner = module.parent_op(inner.op()).expect("a function that is called is in a symbol table");
    let name = tables.table(module, owner).fresh_name(&[inner.name(module), b".inner"].concat());
    let ty = inner.function_type(module);
    let (region, entry) = module.create_body(&ty.inputs);
    let outer = module.state_of(inner.op()).region(region);
    let mut builder = Builder::after(module, inner.op());
    builder.create(outer);
    let arguments = builder.arguments(entry).to_vec();
    let mut inside = builder.inside(entry);
    let call = func::Call::build(&mut inside, &name, &arguments, &ty.results);
    let results = call.results(&inside).to_vec();
    let end = func::Return::build(&mut inside, &results);

    calls.iter().for_each(|call| call.set_callee(module, &name));
    inner.set_visibility(module, Visibility::Private);
    let attributes = module.attributes_mut(inner.op());
    attributes.set(SYMBOL_NAME, Attribute::String(name, None));
    attributes.remove(C_INTERFACE);
    (call, end)
}

pub fn copy_results(module: &mut Module, values: &mut Values, returned: &[Exit]) -> Result<(), Diagnostic> {
    for &Exit { operand, is_own, told_by } in returned.iter().filter(|each| each.is_own != Flag::TRUE) {
        let buffer = module.operands(operand.op)[operand.index as usize];
        let block = module.parent_block(operand.op).expect("a return is in a block");
        let condition = (is_own != Flag::FALSE).then(|| match told_by {
            Some(call) => values.received(module, is_own, Target::Results(call.op())),
            None => values.get(module, is_own, block),
        });
        let mut builder = Builder::before(module, operand.op);
        let copy = |builder: &mut Builder| bufferization::Clone::build(builder, buffer);
        let own = match condition {
            Some(condition) => either(&mut builder, condition, buffer, |_| buffer, copy),
            None => copy(&mut builder),
        };
        module.set_operand(operand, own);
        // Upstream cannot lower a clone whose layout a dense array does not have.
        if module.ty(own).as_memref().is_some_and(|ty| ty.layout != Layout::Identity) {
            expand_clones(module, module.defining_op(own).expect("it was just built"))?;
        }
    }
    Ok(())
}
