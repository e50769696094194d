//! Chooses the operands that get a buffer of their own, in one walk through each function.
//!
//! A parameter, or the argument of a loop's body, is *owned* if something would like to write to it. It then shares its
//! buffer with nothing, because each value that is sent to it is treated as written where it is sent.

use std::ops::Range;

use loopwright_analysis::may_repeat_regions;
use loopwright_dialects::bufferization::{MaterializeInDestination, ToBuffer, ToTensor};
use loopwright_dialects::func::{Func, Return};
use loopwright_dialects::linalg::Structured;
use loopwright_dialects::scf::Forall;
use loopwright_dialects::tensor::{Cast, Empty, ParallelInsertSlice};
use loopwright_ir::{Block, Module, Op, OpView, Traits, Use, Value, reverse_post_order};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Boundaries;
use super::conflicts::{Root, Sharing, inserted_slice};
use super::functions::{Functions, Parameter, Passing, Returned, Summary};
use super::roles::{Role, Roles, value_of};

#[derive(Default)]
pub(super) struct Plan {
    /// The operands that are replaced by a new buffer, and whether it needs their elements.
    pub copies: FxHashMap<Use, bool>,
    /// The insertions whose source already lies where it is to go.
    pub settled: FxHashSet<Op>,
}

pub(super) fn plan(module: &Module, roles: &Roles, functions: &mut Functions) -> Plan {
    let mut plan = Plan::default();
    let any_exposes = module.descendants(module.root()).into_iter().any(|op| module.cast::<ToBuffer>(op).is_some());
    for (op, is_recursive) in
        functions.order.iter().flat_map(|set| set.members.iter().map(|&op| (op, set.is_cycle))).collect::<Vec<_>>()
    {
        let function = module.cast::<Func>(op);
        if let Some(function) = function.filter(|function| function.is_declaration(module)) {
            functions.summaries.insert(function, Functions::summarise_declaration(module, function));
            continue;
        }
        let sharing = Sharing::new(module, roles, functions, places(module, op));
        let mut walk = Walk { sharing, plan: &mut plan, arguments: FxHashMap::default(), scopes: 0, any_exposes };
        walk.function(op, function.filter(|_| !is_recursive));
        if let Some(function) = function.filter(|_| !is_recursive && functions.boundaries != Boundaries::Kept) {
            let summary = walk.summary(function);
            functions.summaries.insert(function, summary);
        }
    }
    plan
}

/// The blocks of `op`, each behind those that dominate it.
pub(super) fn ordered_blocks(module: &Module, op: Op) -> Vec<Block> {
    module.regions(op).iter().flat_map(|&region| reverse_post_order(module, region)).collect()
}

fn places(module: &Module, function: Op) -> FxHashMap<Op, Range<usize>> {
    fn number(module: &Module, op: Op, next: &mut usize, places: &mut FxHashMap<Op, Range<usize>>) {
        let start = *next;
        *next += 1;
        ordered_blocks(module, op)
            .into_iter()
            .flat_map(|block| module.ops(block))
            .for_each(|inner| number(module, inner, next, places));
        places.insert(op, start..*next);
    }
    let mut places = FxHashMap::default();
    number(module, function, &mut 0, &mut places);
    places
}

struct Walk<'a> {
    sharing: Sharing<'a>,
    plan: &'a mut Plan,
    /// The root of each argument of a block, which is writable if the argument is owned.
    arguments: FxHashMap<Value, Root>,
    scopes: usize,
    any_exposes: bool,
}

impl Walk<'_> {
    /// Without `known`, the function owns none of its parameters.
    fn function(&mut self, op: Op, known: Option<Func>) {
        let (module, functions) = (self.sharing.module, self.sharing.functions);
        let parameters = module.child_blocks(op).next().map_or(&[][..], |entry| module.arguments(entry));
        for (number, &parameter) in parameters.iter().enumerate().filter(|&(_, &each)| module.ty(each).is_tensor()) {
            let is_owned = known.is_some_and(|function| functions.may_own(module, function, number))
                && self.is_written(parameter, op);
            self.arguments.insert(parameter, self.sharing.define_new(parameter, is_owned));
        }
        self.declare_arguments(op);
        self.regions(op);
        self.pass_on_exposure(op);
    }

    /// A memref of an argument of a block may be one of whatever was sent to it.
    fn pass_on_exposure(&mut self, op: Op) {
        let module = self.sharing.module;
        for &argument in module.child_blocks(op).flat_map(|block| module.arguments(block)) {
            if self.arguments.get(&argument).is_some_and(|&root| self.sharing.facts[root].is_exposed) {
                let (roots, _) = self.sources(op, self.sharing.roles.senders(argument));
                roots.into_iter().for_each(|root| self.sharing.facts[root].is_exposed = true);
            }
        }
    }

    fn declare_arguments(&mut self, op: Op) {
        let (module, roles) = (self.sharing.module, self.sharing.roles);
        for &argument in module.child_blocks(op).flat_map(|block| module.arguments(block)) {
            if module.ty(argument).is_tensor() && !self.arguments.contains_key(&argument) {
                // A shared output that no iteration writes must stay as it is.
                let is_owned = match module.cast::<Forall>(op) {
                    Some(_) => module
                        .uses(argument)
                        .iter()
                        .any(|user| module.cast::<ParallelInsertSlice>(user.op).is_some() && user.index == 1),
                    None => !roles.senders(argument).is_empty() && self.is_written(argument, op),
                };
                self.arguments.insert(argument, self.sharing.define_new(argument, is_owned));
            }
        }
    }

    /// Whether something inside `owner` would write to the buffer of `argument` if it could.
    fn is_written(&self, argument: Value, owner: Op) -> bool {
        let (module, roles) = (self.sharing.module, self.sharing.roles);
        let (mut pending, mut seen) = (vec![argument], FxHashSet::default());
        while let Some(tensor) = pending.pop() {
            for &user in module.uses(tensor) {
                match roles.of(user) {
                    Role::Update { .. } | Role::Exposed { may_write: true } => return true,
                    Role::Argument(number) if self.parameter(user.op, *number).is_owned => return true,
                    Role::Argument(_) => pending.extend(
                        module
                            .results(user.op)
                            .iter()
                            .filter(|&&result| module.ty(result).is_tensor() && seen.insert(result)),
                    ),
                    Role::View(view) => pending.push(*view),
                    Role::Sent(receivers) => pending.extend(
                        receivers.iter().filter(|&&each| module.defining_op(each) != Some(owner) && seen.insert(each)),
                    ),
                    Role::Read if inserted_slice(module, user).is_some() => return true,
                    _ => {}
                }
            }
        }
        false
    }

    fn parameter(&self, call: Op, number: usize) -> Parameter {
        let functions = self.sharing.functions;
        let summary = functions.callee(call).and_then(|callee| functions.summaries.get(&callee));
        summary.map_or(Parameter { is_read: true, is_owned: false, is_exposed: self.any_exposes }, |summary| {
            summary.parameters[number]
        })
    }

    fn regions(&mut self, op: Op) {
        let (module, outer, is_function) =
            (self.sharing.module, self.sharing.scope, self.sharing.module.has(op, Traits::FUNCTION));
        let (repeats, end) = (!is_function && may_repeat_regions(module, op), self.sharing.places[&op].end);
        for &region in module.regions(op) {
            let blocks = reverse_post_order(module, region);
            let last = blocks.last().and_then(|&block| module.last_op(block));
            self.sharing.other_branches.push(if repeats {
                0..0
            } else {
                last.map_or(end, |last| self.sharing.places[&last].end)..end
            });
            for (number, block) in blocks.into_iter().enumerate() {
                self.scopes += 1;
                self.sharing.scope = if repeats || number > 0 { self.scopes } else { outer };
                for root in module.arguments(block).iter().filter_map(|argument| self.arguments.get(argument)) {
                    self.sharing.facts[*root].scope = self.sharing.scope;
                }
                module
                    .ops(block)
                    .filter(|&inner| !module.has(inner, Traits::FUNCTION))
                    .for_each(|inner| self.operation(inner));
            }
            self.sharing.other_branches.pop();
        }
        self.sharing.scope = outer;
    }

    fn operation(&mut self, op: Op) {
        let (module, first_inner) = (self.sharing.module, self.sharing.facts.len());
        self.declare_arguments(op);
        self.operands(op);
        self.regions(op);
        self.pass_on_exposure(op);
        let scope = self.sharing.scope;
        self.sharing.facts[first_inner..].iter_mut().for_each(|facts| facts.scope = scope);
        let mut of_callee = FxHashMap::default();
        for (number, &result) in
            module.results(op).iter().enumerate().filter(|&(_, &result)| module.ty(result).is_tensor())
        {
            match self.sharing.functions.callee(op).and_then(|callee| self.sharing.functions.summaries.get(&callee)) {
                Some(summary) => self.define_returned(op, result, &summary.results[number], &mut of_callee),
                None => self.define_result(op, result),
            }
        }
    }

    fn operands(&mut self, op: Op) {
        let (module, operands) = (self.sharing.module, self.sharing.roles.operands(self.sharing.module, op));
        if let [(source, _), (dest, _)] = operands[..]
            && (inserted_slice(module, dest).is_some() || module.cast::<MaterializeInDestination>(op).is_some())
        {
            return self.insertion(source, dest);
        }
        for &(operand, role) in &operands {
            let is_written = match role {
                Role::Update { .. } | Role::Exposed { may_write: true } => true,
                Role::Argument(number) => self.parameter(op, *number).is_owned,
                Role::Sent(receivers) => receivers.iter().any(|&receiver| self.is_owned(receiver)),
                _ => false,
            };
            if is_written && !self.is_in_place(operand, &operands) {
                self.copy(operand);
            }
        }
        for (operand, role) in operands {
            let is_exposed = match role {
                Role::Exposed { .. } => true,
                Role::Argument(number) => self.parameter(op, *number).is_exposed,
                Role::Lent => self.any_exposes,
                _ => false,
            };
            if is_exposed && !self.plan.copies.contains_key(&operand) {
                self.sharing.expose(value_of(module, operand));
            }
        }
    }

    fn is_owned(&self, receiver: Value) -> bool {
        self.arguments.get(&receiver).is_some_and(|&root| self.sharing.facts[root].is_writable)
    }

    fn copy(&mut self, operand: Use) {
        let needs_elements =
            self.sharing.reads(operand) && !self.sharing.is_unset(value_of(self.sharing.module, operand));
        self.plan.copies.insert(operand, needs_elements);
    }

    fn is_in_place(&mut self, operand: Use, all: &[(Use, &Role)]) -> bool {
        let module = self.sharing.module;
        // A buffer that is made where it is first written lives no longer than it must, and orders no other write.
        if Structured::of(module, operand.op).is_some()
            && module.defined_by::<Empty>(value_of(module, operand)).is_some()
        {
            return false;
        }
        let is_disturbed = |&(other, role): &(Use, &Role)| {
            let is_harmless = match role {
                _ if other == operand || self.plan.copies.contains_key(&other) => true,
                Role::Shape => true,
                Role::Read => self.sharing.go_in_step(operand, other),
                Role::Update { keeps, .. } => !keeps && other.index > operand.index,
                _ => false,
            };
            !is_harmless && self.sharing.may_overlap(operand, other)
        };
        !all.iter().any(is_disturbed) && self.sharing.may_clobber(operand)
    }

    /// A source that lies in the destination's buffer, but not in its place, is copied out of the way.
    fn insertion(&mut self, source: Use, dest: Use) {
        let (module, op) = (self.sharing.module, dest.op);
        let [part, whole] = [source, dest].map(|operand| value_of(module, operand));
        let is_settled = match inserted_slice(module, dest) {
            Some(slice) => self.sharing.is_in_place(part, whole, &slice),
            None => self.sharing.origin(part) == self.sharing.origin(whole),
        };
        if is_settled {
            self.plan.settled.insert(op);
        } else if module.cast::<ParallelInsertSlice>(op).is_some() {
            let shared = module.arguments(module.defining_block(whole).expect("it is a shared output"));
            let is_shared = |root: &Root| shared.iter().any(|argument| self.arguments.get(argument) == Some(root));
            if self.sharing.roots(part).iter().any(is_shared) {
                self.copy(source);
            }
        } else if !self.sharing.may_clobber(dest) {
            self.copy(dest);
        } else if self.sharing.may_overlap(dest, source) {
            self.copy(source);
        }
    }

    fn define_result(&mut self, op: Op, result: Value) {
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
    fn sources(&self, owner: Op, senders: &[Use]) -> (Vec<Root>, Option<Value>) {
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
        if roots.is_empty() || origin.is_none() {
            roots.push(self.sharing.new_root(true));
        }
        self.sharing.define(result, roots);
        if let Some(origin) = origin.filter(|&origin| !self.sharing.module.is_defined_inside(origin, op)) {
            self.sharing.set_origin(result, origin);
        }
    }

    /// `of_callee` holds the roots that stand for the callee's own at this call.
    fn define_returned(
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
        if let Some(argument) = returned.origin.and_then(passed) {
            self.sharing.set_origin(result, argument);
        }
    }

    fn summary(&self, function: Func) -> Summary {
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
