//! Carries out the plan. Definitions are rewritten before their uses, so an operation finds memrefs as its operands.

use loopwright_dialects::bufferization::{ToBuffer, ToTensor};
use loopwright_dialects::func::{Func, Return};
use loopwright_dialects::memref::{self, Alloc, Mixed};
use loopwright_dialects::scf::Forall;
use loopwright_dialects::shaped;
use loopwright_ir::{
    Attribute, Builder, Diagnostic, Layout, Module, Op, OpView, Strided, SymbolTables, Traits, Type, Value,
};
use rustc_hash::FxHashMap;

use super::Boundaries;
use super::decide::Plan;
use super::functions::{Functions, Passing};
use super::layouts::{StridedValues, buffer_type};
use super::order::ordered_blocks;
use super::roles::{Role, Roles, value_of};
use crate::retype::{defined_values, replace_types, replaced};

/// As upstream aligns its buffers, which is a cache line and the widest vector.
pub(super) const ALIGNMENT: i64 = 64;

pub(super) type Rewritten<T = ()> = Result<T, Diagnostic>;

pub(super) struct Rewriter<'a> {
    pub roles: &'a Roles,
    pub functions: &'a Functions,
    pub plan: &'a Plan,
    pub strided: &'a StridedValues,
    pub symbols: SymbolTables,
    /// For each symbol table, the name of the global that holds each constant.
    pub globals: FxHashMap<(Op, Attribute), std::sync::Arc<[u8]>>,
    /// The types that the operands of the foreign operations had.
    tensor_types: FxHashMap<Op, Vec<Type>>,
    /// The allocations that stand for an empty tensor, which may turn out to have no use.
    pub placeholders: Vec<Op>,
}

pub(super) fn rewrite(
    module: &mut Module,
    root: Op,
    roles: &Roles,
    functions: &Functions,
    plan: &Plan,
    strided: &StridedValues,
) -> Rewritten {
    let (symbols, globals, placeholders) = Default::default();
    let tensor_types = roles.foreign().iter().map(|&op| (op, module.types(module.operands(op)))).collect();
    let mut rewriter = Rewriter { roles, functions, plan, strided, symbols, globals, tensor_types, placeholders };
    let all: Vec<Op> = module.descendants(root).into_iter().filter(|&op| module.has(op, Traits::FUNCTION)).collect();
    if functions.boundaries != Boundaries::Kept {
        let known: Vec<Func> = all.iter().filter_map(|&op| module.cast(op)).collect();
        known.into_iter().for_each(|function| rewriter.signature(module, function));
    }
    all.into_iter().try_for_each(|function| rewriter.regions(module, function))?;
    for op in rewriter.placeholders {
        if module.uses(module.results(op)[0]).is_empty() {
            module.erase_op(op);
        }
    }
    if functions.boundaries != Boundaries::Kept {
        let is_strided = functions.passing(module, None)[0] == Passing::Strided;
        let passed = |ty: Type| ty.is_tensor().then(|| buffer_type(ty, is_strided));
        replace_types(module, root, &|ty| ty.as_function().map(|_| replaced(ty, &passed)));
    }
    Ok(())
}

impl Rewriter<'_> {
    fn signature(&self, module: &mut Module, function: Func) {
        let (old, passing) = (function.function_type(module), self.functions.passing(module, Some(function)));
        let convert = |types: &[Type], passing: Passing, needs_strides: &dyn Fn(usize) -> bool| {
            let is_strided =
                |number| passing == Passing::Strided || passing == Passing::AsNeeded && needs_strides(number);
            types
                .iter()
                .enumerate()
                .map(|(number, &ty)| if ty.is_tensor() { buffer_type(ty, is_strided(number)) } else { ty })
                .collect()
        };
        let inputs = convert(&old.inputs, passing[0], &|number| {
            self.strided.values.contains(&function.arguments(module)[number])
        });
        let results = convert(&old.results, passing[1], &|number| self.strided.results.contains(&(function, number)));
        function.set_function_type(module, Type::function(inputs, results));
    }

    /// The type of the memref of a result or an argument that is still a tensor, or has just been changed in place.
    pub(super) fn type_for(&self, module: &Module, tensor: Value) -> Type {
        buffer_type(module.ty(tensor), self.strided.values.contains(&tensor))
    }

    pub(super) fn regions(&mut self, module: &mut Module, op: Op) -> Rewritten {
        for block in ordered_blocks(module, op) {
            let location = module.location(op).clone();
            let mut builder = Builder::at_start(module, block, location);
            for argument in builder.arguments(block).to_vec() {
                self.receive(&mut builder, op, argument);
            }
        }
        for block in ordered_blocks(module, op) {
            let is_ours = |&inner: &Op| {
                !module.has(inner, Traits::FUNCTION)
                    && module.cast::<ToBuffer>(inner).is_none_or(|_| !self.roles.operands(module, inner).is_empty())
            };
            for inner in module.ops(block).filter(is_ours).collect::<Vec<_>>() {
                self.operation(module, inner)?;
            }
        }
        Ok(())
    }

    /// Makes a memref of a tensor that `owner` defines without a counterpart of its own.
    fn receive(&self, builder: &mut Builder, owner: Op, tensor: Value) {
        if !builder.ty(tensor).is_tensor() {
            return;
        }
        let new = self.type_for(builder, tensor);
        if self.roles.is_foreign(owner) && self.roles.senders(tensor).is_empty() {
            let buffer = ToBuffer::build(builder, tensor, new);
            let bridge = builder.defining_op(buffer);
            builder.replace_uses_if(tensor, buffer, |_, user| Some(user.op) != bridge);
        } else {
            builder.set_type(tensor, new);
        }
    }

    fn operation(&mut self, module: &mut Module, op: Op) -> Rewritten {
        let operands = self.roles.operands(module, op);
        if operands.is_empty() && !defined_values(module, op).any(|value| module.ty(value).is_tensor()) {
            return self.regions(module, op);
        }
        let mut builder = Builder::before(module, op);
        for &(operand, role) in &operands {
            let mut buffer = value_of(&builder, operand);
            if let Some(&needs_elements) = self.plan.copies.get(&operand) {
                // The sources of an iteration's insertions are copied before the first of them is made.
                let anchor =
                    builder.parent_op(op).filter(|&parent| builder.has(parent, Traits::TERMINATOR)).unwrap_or(op);
                buffer = duplicate(&mut Builder::before(&mut builder, anchor), op, buffer, needs_elements)?;
            }
            let buffer = match self.wanted_type(&builder, op, operand.index as usize, role, buffer) {
                _ if self.roles.is_foreign(op) && !matches!(role, Role::Sent(_)) => {
                    ToTensor::build(&mut builder, buffer, self.tensor_types[&op][operand.index as usize])
                }
                Some(ty) => conform(&mut builder, op, buffer, ty)?,
                None => buffer,
            };
            builder.set_operand(operand, buffer);
        }
        if !self.roles.is_foreign(op) && self.replace(&mut builder, op)? {
            return Ok(());
        }
        let mut builder = Builder::after(module, op);
        for result in builder.results(op).to_vec() {
            self.receive(&mut builder, op, result);
        }
        self.regions(module, op)?;
        if let Some(forall) = module.cast::<Forall>(op) {
            super::operations::drop_shared_outputs(module, forall);
        }
        Ok(())
    }

    /// The type that the other side gives the operand, if it has a say.
    fn wanted_type(&self, module: &Module, op: Op, index: usize, role: &Role, buffer: Value) -> Option<Type> {
        match role {
            Role::Sent(receivers) => Some(self.type_for(module, receivers[0])),
            Role::Argument(number) => Some(self.functions.callee(op)?.function_type(module).inputs[*number]),
            Role::Returned => {
                Some(module.function_type(module.parent_op(module.cast::<Return>(op)?.op())?)?.results[index])
            }
            Role::Lent => {
                Some(buffer_type(module.ty(buffer), self.functions.passing(module, None)[0] == Passing::Strided))
            }
            Role::Exposed { .. } => Some(module.ty(module.results(op)[0])),
            _ => None,
        }
    }
}

/// A dense buffer with the shape and the element type of `like`.
pub(super) fn allocate(builder: &mut Builder, like: Type, sizes: &[Mixed]) -> Value {
    let open = shaped::open_sizes(builder, &like.shape().unwrap_or_default(), sizes);
    Alloc::build_with(builder, buffer_type(like, false), &open, &[], Some(ALIGNMENT))
}

/// A dense buffer of the sizes of `buffer`.
pub(super) fn duplicate(builder: &mut Builder, op: Op, buffer: Value, needs_elements: bool) -> Rewritten<Value> {
    if builder.ty(buffer).as_memref().is_none() {
        if let Some(cast) = builder.defined_by::<memref::Cast>(buffer) {
            let (copy, ty) = (duplicate(builder, op, cast.source(builder), needs_elements)?, builder.ty(buffer));
            return Ok(memref::Cast::build(builder, copy, ty));
        }
        let error = builder.error(op, "this needs a copy of a tensor whose rank is not known");
        let help = "give it a rank with `tensor.cast`, or mark an external function's argument that is only read with \
            `{bufferization.access = \"read\"}`";
        return Err(error.with_help(help));
    }
    let sizes = shaped::sizes(builder, buffer);
    let copy = allocate(builder, builder.ty(buffer), &sizes);
    if needs_elements {
        memref::Copy::build(builder, buffer, copy);
    }
    Ok(copy)
}

/// `buffer` as a memref of type `ty`: a cast if its own type proves that layout, and else a copy.
pub(super) fn conform(builder: &mut Builder, op: Op, buffer: Value, ty: Type) -> Rewritten<Value> {
    let has_layout = |builder: &Builder, buffer: Value| {
        let Some((from, to)) = builder.ty(buffer).as_memref().zip(ty.as_memref()) else { return true };
        let implies = |own: Strided, wanted: Strided| {
            let mut parts = own.strides.iter().zip(&wanted.strides).chain([(&own.offset, &wanted.offset)]);
            parts.all(|(own, wanted)| {
                own == wanted && own.is_some() || wanted.is_none() && to.layout != Layout::Identity
            })
        };
        from.layout == to.layout || from.strided().zip(to.strided()).is_some_and(|(own, wanted)| implies(own, wanted))
    };
    let buffer = if has_layout(builder, buffer) { buffer } else { duplicate(builder, op, buffer, true)? };
    if builder.ty(buffer) == ty {
        return Ok(buffer);
    }
    if has_layout(builder, buffer) && memref::Cast::is_compatible(builder.ty(buffer), ty) {
        return Ok(memref::Cast::build(builder, buffer, ty));
    }
    let error = builder.error(op, format!("cannot give this tensor the layout and the memory space of `{ty}`"));
    Err(error.with_help("ask for the identity layout, and copy that memref"))
}
