//! Finds the tensors whose memrefs may have another layout than the identity.

use loopwright_dialects::bufferization::ToTensor;
use loopwright_dialects::func::{Func, Return};
use loopwright_dialects::tensor::ExtractSlice;
use loopwright_ir::{Layout, MemRefType, Module, Op, OpView, Strided, Type, TypeKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::decide::Plan;
use super::functions::{Functions, Passing};
use super::roles::{Role, Roles};
use crate::retype::defined_values;

#[derive(Default)]
pub(super) struct StridedValues {
    pub values: FxHashSet<Value>,
    /// Functions, each with the number of a result.
    pub results: FxHashSet<(Func, usize)>,
}

/// The memref for a tensor of type `ty`. If it `is_strided`, it takes any strides and any offset.
pub fn buffer_type(ty: Type, is_strided: bool) -> Type {
    let (element, memory_space) = (ty.element_or_self(), None);
    let Some(shape) = ty.shape() else { return Type::new(TypeKind::UnrankedMemRef { element, memory_space }) };
    let layout = if is_strided {
        Layout::Strided(Strided { strides: vec![None; shape.len()], offset: None })
    } else {
        Layout::Identity
    };
    Type::new(TypeKind::MemRef(MemRefType { shape, element, layout, memory_space }))
}

pub(super) fn strided_values(
    module: &Module,
    root: Op,
    roles: &Roles,
    functions: &Functions,
    plan: &Plan,
) -> StridedValues {
    let (mut pending, mut calls, mut found) =
        (Vec::new(), FxHashMap::<Func, Vec<Op>>::default(), StridedValues::default());
    for op in module.descendants(root) {
        let is_call = module.def(op).is_some_and(|def| def.call.is_some());
        if let Some(callee) = functions.callee(op) {
            calls.entry(callee).or_default().push(op);
        }
        // The type of an unranked memref promises no layout.
        if is_call || module.cast::<Func>(op).is_some() {
            pending.extend(defined_values(module, op).filter(|&value| module.ty(value).shape().is_none()));
        }
        match module.cast::<Func>(op) {
            _ if roles.is_foreign(op) && module.cast::<Func>(op).is_none() => {
                pending.extend(defined_values(module, op))
            }
            Some(function) if functions.passing(module, Some(function))[0] == Passing::Strided => {
                pending.extend(function.entry_block(module).map_or(&[][..], |entry| module.arguments(entry)));
            }
            _ if is_call && functions.passing(module, functions.callee(op))[1] == Passing::Strided => {
                pending.extend(module.results(op))
            }
            _ => {
                let has_layout = |to: ToTensor| {
                    module.ty(to.buffer(module)).as_memref().is_none_or(|ty| ty.layout != Layout::Identity)
                };
                if module.cast::<ExtractSlice>(op).is_some() || module.cast::<ToTensor>(op).is_some_and(has_layout) {
                    pending.extend(module.results(op));
                }
            }
        }
    }
    while let Some(tensor) = pending.pop() {
        if !module.ty(tensor).is_tensor() || !found.values.insert(tensor) {
            continue;
        }
        for &user in module.uses(tensor).iter().filter(|user| !plan.copies.contains_key(user)) {
            let as_needed =
                |function: &Func, part: usize| functions.passing(module, Some(*function))[part] == Passing::AsNeeded;
            match roles.of(user) {
                Role::View(result) | Role::Update { result, .. } => pending.push(*result),
                Role::Sent(receivers) => pending.extend(receivers),
                Role::Argument(number) => {
                    pending.extend(
                        functions
                            .callee(user.op)
                            .filter(|callee| as_needed(callee, 0))
                            .map(|callee| callee.arguments(module)[*number]),
                    );
                }
                Role::Returned => {
                    let function = module
                        .cast::<Return>(user.op)
                        .and_then(|exit| module.cast::<Func>(module.parent_op(exit.op())?));
                    if let Some(function) = function.filter(|function| as_needed(function, 1)) {
                        found.results.insert((function, user.index as usize));
                        pending.extend(
                            calls
                                .get(&function)
                                .into_iter()
                                .flatten()
                                .map(|&call| module.results(call)[user.index as usize]),
                        );
                    }
                }
                _ => {}
            }
        }
        // One operand has one type, so all its receivers must.
        let siblings = roles
            .senders(tensor)
            .iter()
            .filter_map(|&sender| if let Role::Sent(all) = roles.of(sender) { Some(all) } else { None });
        pending.extend(siblings.flatten());
    }
    found
}
