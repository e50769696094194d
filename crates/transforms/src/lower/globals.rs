//! An `ml_program.global` becomes a constant at each load if it never changes, and else a `memref.global`.

use loopwright_analysis::symbols_used_by;
use loopwright_dialects::arith::Constant;
use loopwright_dialects::bufferization::{MaterializeInDestination, ToTensor};
use loopwright_dialects::memref;
use loopwright_dialects::ml_program::{Global, GlobalStore};
use loopwright_ir::{Builder, Module, Op, OpView, SymbolTables};
use rustc_hash::FxHashSet;

use crate::buffer_type;

/// Leaves alone a global that has no elements to start with, lies outside `root`, or is named by anything but loads
/// and stores.
pub(super) fn lower_globals(module: &mut Module, root: Op) {
    let (ops, mut symbols) = (module.descendants(root), SymbolTables::default());
    if !ops.iter().any(|&op| module.cast::<Global>(op).is_some()) {
        return;
    }
    let mut named = FxHashSet::default();
    for &op in &ops {
        if Global::of_user(module, op, &mut symbols).is_none() {
            named.extend(symbols_used_by(module, op, &mut symbols));
        }
    }
    let is_lowered = |global: &Global| {
        global.elements(module).is_some() && module.contains(root, global.op()) && !named.contains(&global.op())
    };
    let used = |&op: &Op| Some((op, Global::of_user(module, op, &mut symbols).filter(is_lowered)?));
    let users: Vec<(Op, Global)> = ops.iter().filter_map(used).collect();
    let globals: Vec<Global> = ops.iter().filter_map(|&op| module.cast(op)).filter(is_lowered).collect();
    let parts = |module: &Module, global: Global| {
        let elements = global.elements(module).expect("it has them").clone();
        (global.is_mutable(module).map(|_| global.name(module).to_vec()), global.ty(module), elements)
    };
    for (user, global) in users {
        let ((variable, ty, elements), builder) = (parts(module, global), &mut Builder::before(module, user));
        let buffer = variable.map(|name| memref::GetGlobal::build(builder, &name, buffer_type(ty, false)));
        let loaded = match (buffer, builder.cast::<GlobalStore>(user)) {
            (None, _) => Some(Constant::build(builder, elements)),
            (Some(buffer), None) => Some(ToTensor::build(builder, buffer, ty)),
            (Some(buffer), Some(store)) => {
                MaterializeInDestination::build_into_memref(builder, store.value(builder), buffer);
                None
            }
        };
        module.replace_op(user, loaded.as_slice());
    }
    for global in globals {
        if let (Some(name), ty, elements) = parts(module, global) {
            let builder = &mut Builder::before(module, global.op());
            memref::Global::build(builder, &name, buffer_type(ty, false), elements, false, None);
        }
        module.erase_op(global.op());
    }
}
