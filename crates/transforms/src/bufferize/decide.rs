//! Chooses the operands that get a buffer of their own, in one walk through each function.
//!
//! A parameter, or the argument of a loop's body, is *owned* if something would like to write to it. It then shares its
//! buffer with nothing, because each value that is sent to it is treated as written where it is sent.

use loopwright_analysis::may_repeat_regions;
use loopwright_dialects::bufferization::{MaterializeInDestination, ToBuffer};
use loopwright_dialects::func::Func;
use loopwright_dialects::linalg::Structured;
use loopwright_dialects::scf::Forall;
use loopwright_dialects::tensor::{Empty, ParallelInsertSlice};
use loopwright_ir::{Module, Op, Traits, Use, Value, reverse_post_order};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Boundaries;
use super::conflicts::{Root, Scope, Sharing, inserted_slice};
use super::flow::Flow;
use super::functions::{Functions, Parameter};
use super::order::places;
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
            let summary = Functions::summarise_declaration(module, function);
            functions.summaries.extend((functions.boundaries != Boundaries::Kept).then_some((function, summary)));
            continue;
        }
        // A memref of a tensor could pass from block to block unseen.
        let places = places(module, op);
        let flow = function.filter(|_| !any_exposes).and_then(|_| Flow::of(module, op, &places));
        let sharing = Sharing::new(module, roles, functions, places, flow);
        let mut walk = Walk { sharing, plan: &mut plan, arguments: FxHashMap::default(), scopes: 0, any_exposes };
        walk.function(op, function.filter(|_| !is_recursive));
        if let Some(function) = function.filter(|_| !is_recursive && functions.boundaries != Boundaries::Kept) {
            let summary = walk.summary(function);
            functions.summaries.insert(function, summary);
        }
    }
    plan
}

pub(super) struct Walk<'a> {
    pub sharing: Sharing<'a>,
    pub plan: &'a mut Plan,
    /// The root of each argument of a block, which is writable if the argument is owned.
    pub arguments: FxHashMap<Value, Root>,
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
        // From the last on, so that the search for a write can stop at the next argument.
        let blocks: Vec<_> = module.child_blocks(op).collect();
        for &argument in blocks.into_iter().rev().flat_map(|block| module.arguments(block)) {
            if module.ty(argument).is_tensor() && !self.arguments.contains_key(&argument) {
                // A shared output that no iteration writes must stay as it is.
                let is_owned = match module.cast::<Forall>(op) {
                    Some(_) => module.uses(argument).iter().any(|&user| {
                        module.cast::<ParallelInsertSlice>(user.op).is_some_and(|it| it.dest_use() == user)
                    }),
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
                    Role::Sent(receivers) if receivers.iter().any(|&each| self.is_owned(each)) => return true,
                    Role::Sent(receivers) => pending.extend(receivers.iter().filter(|&&each| {
                        module.defining_op(each) != Some(owner)
                            && !self.arguments.contains_key(&each)
                            && seen.insert(each)
                    })),
                    Role::Read if inserted_slice(module, user).is_some() => return true,
                    _ => {}
                }
            }
        }
        false
    }

    pub(super) fn parameter(&self, call: Op, number: usize) -> Parameter {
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
                self.sharing.scope = match &self.sharing.flow {
                    Some(flow) if is_function => Scope::Loop(flow.header(number)),
                    _ if repeats || number > 0 => Scope::Block(self.scopes),
                    _ => outer,
                };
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
                Role::Lent => self.sharing.functions.may_write_indirectly && !self.sharing.roles.is_foreign(op),
                Role::Sent(receivers) => receivers.iter().any(|&receiver| self.is_owned(receiver)),
                _ => false,
            };
            if is_written && !self.is_in_place(operand, &operands) {
                self.copy(operand);
            }
        }
        for (operand, role) in operands {
            if !self.plan.copies.contains_key(&operand) && !self.sharing.give(operand) {
                self.copy(operand);
            }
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
                Role::Sent(_) => self.sharing.edge(other) != self.sharing.edge(operand),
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
}
