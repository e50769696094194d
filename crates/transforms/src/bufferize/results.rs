//! Finds the buffers that the results of an operation or a function may lie in, once its operands are decided.

use loopwright_dialects::bufferization::ToTensor;
use loopwright_dialects::func::{Func, Return};
use loopwright_dialects::tensor::Cast;
use loopwright_ir::{Op, OpView, Use, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::conflicts::Root;
use super::decide::Walk;
use super::functions::{Parameter, Passing, Returned, Summary};
use super::roles::{Role, value_of};

/// With more tensors as results, an operation keeps all their roots, which saves comparing them.
const MOST_RESULTS: usize = 16;

impl Walk<'_> {
    pub(super) fn define_result(&mut self, op: Op, result: Value) {
        let (module, roles) = (self.sharing.module, self.sharing.roles);
        if !roles.senders(result).is_empty() {
            return self.define_received(op, result);
        }
        let operands = roles.operands(module, op);
        for &(operand, role) in operands.iter().filter(|(operand, _)| !self.plan.copies.contains_key(operand)) {
            let source = value_of(module, operand);
            match *role {
                Role::View(_) => self.sharing.define_view(result, source),
                Role::Update { result: updated, .. } if updated == result => {
                    self.sharing.define(result, self.sharing.roots(source).to_vec())
                }
                _ => continue,
            }
            if !matches!(role, Role::View(_))
                || module.cast::<Cast>(op).is_some() && module.ty(result).shape().is_some()
            {
                self.sharing.set_origin(result, source);
            }
            return;
        }
        if roles.is_foreign(op) || module.def(op).is_some_and(|def| def.call.is_some()) {
            let mut roots: Vec<Root> =
                module.captures(&[op]).into_iter().flat_map(|tensor| self.sharing.roots(tensor)).copied().collect();
            roots.push(self.sharing.new_root(false));
            return self.sharing.define(result, roots);
        }
        let is_lent = module
            .cast::<ToTensor>(op)
            .is_some_and(|to| to.restrict(module).is_some() && to.writable(module).is_none());
        self.sharing.define_new(result, module.constant(result).is_none() && !is_lent);
    }

    /// The roots of all that may reach `senders` through the arguments of the blocks of `owner`, and its origin if it
    /// has just one.
    pub(super) fn sources(&self, owner: Op, senders: &[Use]) -> (Vec<Root>, Option<Value>) {
        let (module, roles) = (self.sharing.module, self.sharing.roles);
        let received = module
            .child_blocks(owner)
            .flat_map(|block| module.arguments(block))
            .filter(|&&each| !roles.senders(each).is_empty());
        let arguments: FxHashMap<Root, Value> =
            received.map(|&argument| (self.arguments[&argument], argument)).collect();
        let (mut roots, mut pending, mut seen) = (Vec::new(), senders.to_vec(), FxHashSet::default());
        while let Some(sender) = pending.pop() {
            let sent = if self.plan.copies.contains_key(&sender) {
                &[][..]
            } else {
                self.sharing.roots(value_of(module, sender))
            };
            for &root in sent.iter().filter(|&&root| seen.insert(root)) {
                pending.extend(arguments.get(&root).map_or(&[][..], |&argument| roles.senders(argument)));
                roots.extend((!arguments.contains_key(&root) || self.sharing.facts[root].is_writable).then_some(root));
            }
        }
        let (mut origins, mut pending, mut seen) = (FxHashSet::default(), senders.to_vec(), FxHashSet::default());
        while let Some(sender) = pending.pop() {
            let origin =
                Some(self.sharing.origin(value_of(module, sender))).filter(|_| !self.plan.copies.contains_key(&sender));
            match origin.filter(|origin| self.arguments.get(origin).is_some_and(|root| arguments.contains_key(root))) {
                Some(argument) if seen.insert(argument) => pending.extend(roles.senders(argument)),
                Some(_) => {}
                None => drop(origins.insert(origin)),
            }
        }
        (roots, origins.iter().next().copied().flatten().filter(|_| origins.len() == 1))
    }

    fn define_received(&mut self, op: Op, result: Value) {
        let (mut roots, origin) = self.sources(op, self.sharing.roles.senders(result));
        if let Some(origin) = origin.filter(|&origin| !self.sharing.module.is_defined_inside(origin, op)) {
            return self.sharing.define_same(result, origin);
        }
        // The new root takes the place of those that are spent, or a chain of branches would collect them all.
        let module = self.sharing.module;
        let others = module.results(op).iter().filter(|&&other| other != result && module.ty(other).is_tensor());
        if others.clone().count() < MOST_RESULTS {
            let shared: Vec<Root> =
                others.flat_map(|&other| self.sources(op, self.sharing.roles.senders(other)).0).collect();
            roots.retain(|&root| shared.contains(&root) || !self.sharing.is_spent(root, op));
        }
        roots.push(self.sharing.new_root(true));
        self.sharing.define(result, roots);
    }

    /// `of_callee` holds the roots that stand for the callee's own at this call.
    pub(super) fn define_returned(
        &mut self,
        call: Op,
        result: Value,
        returned: &Returned,
        of_callee: &mut FxHashMap<Result<Root, usize>, Root>,
    ) {
        let module = self.sharing.module;
        let passed = |number: usize| {
            Some(module.operands(call)[number])
                .filter(|_| !self.plan.copies.contains_key(&Use { op: call, index: number as u32 }))
        };
        if let Some(argument) = returned.origin.and_then(passed) {
            return self.sharing.define_same(result, argument);
        }
        let mut roots = vec![self.sharing.new_root(true)];
        for &number in &returned.parameters {
            match passed(number) {
                Some(argument) => roots.extend(self.sharing.roots(argument)),
                None => {
                    let is_writable = !self.parameter(call, number).is_exposed;
                    roots.push(*of_callee.entry(Err(number)).or_insert_with(|| self.sharing.new_root(is_writable)));
                }
            }
        }
        for &(root, is_writable) in &returned.others {
            roots.push(*of_callee.entry(Ok(root)).or_insert_with(|| self.sharing.new_root(is_writable)));
        }
        self.sharing.define(result, roots);
    }

    pub(super) fn summary(&self, function: Func) -> Summary {
        let module = self.sharing.module;
        let exits: Vec<Op> = module.children(function.op()).filter(|&op| module.cast::<Return>(op).is_some()).collect();
        let (parameters, mut summary) = (function.arguments(module), Summary::default());
        // A copy on the way in or out would make the result another memref.
        let keeps_memrefs = !self.sharing.functions.passing(module, Some(function)).contains(&Passing::Identity);
        for (index, ty) in (0..).zip(&function.function_type(module).results) {
            let senders: Vec<Use> = exits.iter().filter(|_| ty.is_tensor()).map(|&op| Use { op, index }).collect();
            let (roots, origin) = self.sources(function.op(), &senders);
            let origin = parameters.iter().position(|&parameter| keeps_memrefs && Some(parameter) == origin);
            let mut returned = Returned { origin, ..Returned::default() };
            for root in roots {
                match parameters.iter().position(|parameter| self.arguments.get(parameter) == Some(&root)) {
                    Some(number) => returned.parameters.push(number),
                    None => returned
                        .others
                        .push((root, self.sharing.facts[root].is_writable && !self.sharing.facts[root].is_exposed)),
                }
            }
            summary.results.push(returned);
        }
        let parameter = |parameter: &Value| {
            let facts = &self.sharing.facts[*self.arguments.get(parameter)?];
            let is_read = module.uses(*parameter).iter().any(|&user| self.sharing.reads(user));
            Some(Parameter { is_read, is_owned: facts.is_writable, is_exposed: facts.is_exposed })
        };
        summary.parameters = parameters.iter().map(|each| parameter(each).unwrap_or_default()).collect();
        summary
    }
}
