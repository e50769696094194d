//! The bodies of code in a module, who calls them, and who else may.

use cranelift_entity::{PrimaryMap, entity_impl};
use loopwright_analysis::symbols_used_by;
use loopwright_dialects::func::{self, Func, Visibility};
use loopwright_ir::definition::Callee;
use loopwright_ir::{Dominance, Module, Op, OpView, SymbolTables, Traits, Type, Value, ValueDef};
use rustc_hash::FxHashMap;

use super::FreeOptions;
use super::channels::{ChannelId, Channels};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BodyId(u32);
entity_impl!(BodyId, "body");

/// A function with blocks, or the code that stands directly in a module.
pub struct Body {
    pub op: Op,
    pub function: Option<Function>,
}

pub struct Function {
    pub view: Func,
    /// The direct calls, reachable or not.
    pub calls: Vec<func::Call>,
    /// Whether it may be called in a way that we do not see, and so must keep the public convention.
    pub is_exposed: bool,
    pub arguments: ChannelId,
    pub results: ChannelId,
}

pub struct Program {
    pub bodies: PrimaryMap<BodyId, Body>,
    pub channels: Channels,
    pub dominance: Dominance,
    callees: FxHashMap<Op, BodyId>,
    address_taken: FxHashMap<Type, Vec<BodyId>>,
}

impl Program {
    pub fn new(module: &Module, root: Op, options: &FreeOptions) -> Self {
        let ops = module.descendants(root);
        let dominance = Dominance::new(module, root);
        let is_body = |&op: &Op| module.has(op, Traits::ISOLATED) && module.child_blocks(op).next().is_some();
        let mut bodies: PrimaryMap<BodyId, Body> =
            ops.iter().copied().filter(is_body).map(|op| Body { op, function: None }).collect();
        let ids: FxHashMap<Op, BodyId> = bodies.iter().map(|(id, body)| (body.op, id)).collect();

        let mut tables = SymbolTables::default();
        let (mut callees, mut calls) = (FxHashMap::default(), FxHashMap::<BodyId, Vec<func::Call>>::default());
        let mut is_named = vec![false; bodies.len()];
        for &op in &ops {
            for symbol in symbols_used_by(module, op, &mut tables) {
                let Some(&id) = ids.get(&symbol) else { continue };
                let calls_it = |call: &func::Call| tables.lookup(module, op, call.callee(module)) == Some(symbol);
                match module.cast::<func::Call>(op).filter(calls_it) {
                    Some(call) if callees.insert(op, id).is_none() => calls.entry(id).or_default().push(call),
                    _ => is_named[id.0 as usize] = true,
                }
            }
        }

        let mut channels = Channels::within_bodies(module, &ops, &dominance);
        let mut address_taken = FxHashMap::<Type, Vec<BodyId>>::default();
        for (id, body) in &mut bodies {
            let Some(view) = module.cast::<Func>(body.op) else { continue };
            let (calls, is_named) = (calls.remove(&id).unwrap_or_default(), is_named[id.0 as usize]);
            if is_named {
                let ty = view.function_type(module);
                address_taken.entry(Type::function(ty.inputs.clone(), ty.results.clone())).or_default().push(id);
            }
            let is_exposed =
                is_named || options.expose_private_functions || module.visibility(view.op()) != Visibility::Private;
            let (arguments, results) = channels.add_function(module, view, &calls, &dominance);
            body.function = Some(Function { view, calls, is_exposed, arguments, results });
        }
        Self { bodies, channels, dominance, callees, address_taken }
    }

    /// The body that `op` calls by name.
    pub fn callee(&self, op: Op) -> Option<BodyId> {
        self.callees.get(&op).copied()
    }

    /// The bodies that `op` may call through a value.
    pub fn indirect_callees(&self, module: &Module, op: Op) -> &[BodyId] {
        match module.def(op).and_then(|def| def.call).map(|call| call(module, op).callee) {
            Some(Callee::Value(value)) => self.address_taken.get(&module.ty(value)).map_or(&[], Vec::as_slice),
            _ => &[],
        }
    }

    /// The function of a body that is known to be one.
    pub fn function(&self, body: BodyId) -> &Function {
        self.bodies[body].function.as_ref().expect("only functions have parameters, results and callers")
    }

    /// Whether `value` is defined on every path to `op`. The region of an unknown operation is taken to run in order.
    pub fn reaches(&self, module: &Module, value: Value, op: Op) -> bool {
        let is_in_order = |definition: Op| {
            let beside =
                module.ancestors(op).find(|&each| module.parent_block(each) == module.parent_block(definition));
            beside.is_none_or(|beside| module.is_before(definition, beside))
        };
        self.dominance.value_dominates(module, value, op) && module.defining_op(value).is_none_or(is_in_order)
    }

    /// Whether `value` is defined at most once in each life of `other`.
    pub fn is_steady_during(&self, module: &Module, value: Value, other: Value) -> bool {
        module.defining_block(value) == module.defining_block(other) || self.precedes(module, value, other)
    }

    /// Whether `first` is defined before `second` on every path. It then keeps its meaning as long as `second` does.
    pub fn precedes(&self, module: &Module, first: Value, second: Value) -> bool {
        match module.value_def(second) {
            ValueDef::Result(op, _) => self.reaches(module, first, op),
            ValueDef::Argument(block, _) => {
                module.defining_block(first) != Some(block)
                    && module.first_op(block).is_none_or(|op| self.reaches(module, first, op))
            }
        }
    }
}
