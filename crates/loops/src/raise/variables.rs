//! Moves scalar variables out of memory, into the values that loops carry and branches return.

use loopwright_dialects::arith::{Cast, CastKind, CmpI, IntPredicate};
use loopwright_dialects::{func, llvm, scf, ub};
use loopwright_ir::{Block, Builder, Module, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::Wrapper;
use crate::carried::rebuild;

/// Returns the arguments that point to variables which the function now sets once, at its end.
pub fn promote(module: &mut Module, wrapper: &mut Wrapper) -> Vec<Value> {
    let (source, mut values) = (wrapper.source, FxHashMap::default());
    let (mut variables, mut exits) = (Vec::new(), Vec::new());
    for argument in source.arguments(module).to_vec() {
        let is_set = module.uses(argument).iter().any(|each| module.cast::<llvm::Store>(each.op).is_some());
        let Some(ty) = scalar_type(module, argument).filter(|&ty| wrapper.can_read(argument, 0, ty)) else { continue };
        values.insert(argument, wrapper.load(module, argument, ty, module.spelling(argument)));
        variables.push(argument);
        wrapper.globals.extend((!wrapper.is_private(argument)).then(|| values[&argument]));
        exits.extend(is_set.then_some(argument));
    }
    let body = source.entry_block(module).expect("it has a body");
    let last = promote_with(module, body, variables, values.clone());
    let builder = &mut Builder::before(module, module.terminator(body));
    for &exit in &exits {
        if wrapper.is_private(exit) {
            llvm::Store::build(builder, last[&exit], exit);
        } else {
            store_if_changed(builder, exit, values[&exit], last[&exit]);
            wrapper.deferred.extend(llvm::DataLayout::of(builder.ty(last[&exit])).map(|layout| (exit, layout.bytes)));
        }
    }
    exits
}

/// Another thread may use a global that the region could have set and did not.
fn store_if_changed(builder: &mut Builder, address: Value, old: Value, new: Value) {
    let [old_bits, new_bits] = [old, new].map(|value| match builder.ty(value).width() {
        None => llvm::PtrToInt::build(builder, value),
        Some(width) if builder.ty(value).is_float() => {
            Cast::build(builder, CastKind::Bitcast, value, Type::integer(width))
        }
        Some(_) => value,
    });
    let is_changed = CmpI::build(builder, IntPredicate::Ne, old_bits, new_bits);
    let branch = scf::If::build(builder, is_changed, &[], false);
    let inside = &mut builder.inside(branch.then_block(builder));
    llvm::Store::build(inside, new, address);
    scf::Yield::build(inside, &[]);
}

pub fn promote_allocas(module: &mut Module, function: func::Func) {
    promote_with(module, function.entry_block(module).expect("it has a body"), Vec::new(), FxHashMap::default());
}

/// Promotes the scalar allocas, and `variables`, which start with `values`. Returns their last values.
fn promote_with(
    module: &mut Module,
    body: Block,
    mut variables: Vec<Value>,
    values: FxHashMap<Value, Value>,
) -> FxHashMap<Value, Value> {
    let allocas =
        module.ops(body).flat_map(|op| module.descendants(op)).filter_map(|op| module.cast::<llvm::Alloca>(op));
    variables.extend(allocas.map(|alloca| alloca.result(module)).filter(|&own| scalar_type(module, own).is_some()));
    let mut promoter = Promoter { variables, values };
    promoter.block(module, body);
    promoter.values
}

/// The one type as which a pointer is loaded from and stored to, if nothing else is done with it.
fn scalar_type(module: &Module, pointer: Value) -> Option<Type> {
    let mut types = module.uses(pointer).iter().map(|each| match module.cast::<llvm::Store>(each.op) {
        Some(store) => (store.value(module) != pointer).then(|| module.ty(store.value(module))),
        None => module.cast::<llvm::Load>(each.op).map(|load| module.ty(load.result(module))),
    });
    let first = types.next()??;
    types.all(|ty| ty == Some(first)).then_some(first)
}

struct Promoter {
    variables: Vec<Value>,
    /// What each variable in scope holds at the place that has been reached.
    values: FxHashMap<Value, Value>,
}

impl Promoter {
    fn block(&mut self, module: &mut Module, block: Block) {
        for op in module.ops(block).collect::<Vec<_>>() {
            let is_known = |address: Value| self.values.contains_key(&address);
            if let Some(variable) = module.cast::<llvm::Alloca>(op).map(|alloca| alloca.result(module)) {
                let Some(ty) = scalar_type(module, variable) else { continue };
                self.values.insert(variable, ub::Poison::build(&mut Builder::before(module, op), ty));
            } else if let Some(load) = module.cast::<llvm::Load>(op).filter(|load| is_known(load.address(module))) {
                module.replace_op(op, &[self.values[&load.address(module)]]);
            } else if let Some(store) = module.cast::<llvm::Store>(op).filter(|store| is_known(store.address(module))) {
                self.values.insert(store.address(module), store.value(module));
                module.erase_op(op);
            } else if !module.regions(op).is_empty() {
                self.structured(module, op);
            }
        }
    }

    /// Passes the variables that a loop or branch sets through it.
    fn structured(&mut self, module: &mut Module, op: Op) {
        let stores = module.descendants(op).into_iter().filter_map(|inner| module.cast::<llvm::Store>(inner));
        let addresses: Vec<_> = stores.map(|store| store.address(module)).collect();
        let mut set = self.variables.clone();
        set.retain(|variable| addresses.contains(variable) && self.values.contains_key(variable));
        let inits: Vec<_> = set.iter().map(|variable| self.values[variable]).collect();
        let branch = module.cast::<scf::If>(op);
        if branch.is_some_and(|branch| branch.else_block(module).is_none()) && !set.is_empty() {
            let block = module.create_block(&[]);
            module.insert_block(block, module.regions(op)[1], None);
            scf::Yield::build(&mut Builder::before(module, op).inside(block), &[]);
        }
        for block in module.child_blocks(op).collect::<Vec<_>>() {
            for (&variable, &init) in set.iter().zip(&inits) {
                let value = if branch.is_some() { init } else { module.add_argument(block, module.ty(init)) };
                if branch.is_none() {
                    module.copy_value_name(variable, value);
                }
                self.values.insert(variable, value);
            }
            self.block(module, block);
            let end = module.terminator(block);
            let passed = module.operands(end).iter().copied().chain(set.iter().map(|variable| self.values[variable]));
            module.set_operands(end, &passed.collect::<Vec<_>>());
        }
        if !set.is_empty() {
            let operands = [module.operands(op), if branch.is_some() { &[] } else { &inits }].concat();
            let (kept, added) = (module.results(op).to_vec(), module.types(&inits));
            let new = rebuild(module, op, &operands, &kept, &added);
            self.values.extend(set.into_iter().zip(module.results(new)[kept.len()..].iter().copied()));
        }
    }
}
