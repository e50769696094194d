//! The graph along which memrefs flow in each function. Origins spread forwards on it, and usage backwards.

use loopwright_ir::definition::{Callee, Effects};
use loopwright_ir::{Module, Op, SymbolTables, Traits, Value, Walk};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::origins::{Origin, Origins};
use super::usage::{allocates, direct_usage, listed_usages, only_compares};
use super::{Aliases, Usage, view_source};
use crate::Component;

/// The most operations that are followed from one value: new views, casts, or arithmetic on an address.
pub(super) const LONGEST_CHAIN: usize = 256;

/// What is known of one memref.
pub(super) struct Node {
    /// The memrefs that it may be, or be a view of. Those of a block's arguments, and those of the results that an
    /// operation takes from its regions, are listed edge by edge.
    pub sources: SmallVec<[Value; 2]>,
    /// Where it may come from other than those.
    pub own: Option<Origin>,
    /// Itself, unless it is a view.
    pub underlying: Value,
    /// The memrefs of which it is a source.
    pub receivers: SmallVec<[Value; 2]>,
    pub origins: Origins,
    pub usage: Usage,
    /// The same for all memrefs that the graph connects, whichever way.
    pub class: Value,
}

/// What a call of a function may do.
pub(super) struct Summary {
    pub arguments: Vec<Usage>,
    results: Vec<Returned>,
    /// To memory that it reaches other than through its arguments.
    pub elsewhere: Usage,
    pub touches_world: bool,
    is_external: bool,
}

/// What a result of a function may be.
#[derive(Clone, Default)]
struct Returned {
    arguments: Vec<usize>,
    is_new: bool,
    is_unknown: bool,
    is_rebased: bool,
}

impl Aliases {
    /// Callees come first. A call within a cycle has no summary yet, and so may do anything.
    pub(super) fn trace(&mut self, module: &Module, components: &[Component<Op>]) {
        let mut symbols = SymbolTables::default();
        for component in components {
            let summaries: Vec<_> =
                component.members.iter().map(|&each| (each, self.trace_function(module, each, &mut symbols))).collect();
            self.summaries.extend(summaries.into_iter().filter_map(|(each, summary)| Some((each, summary?))));
        }
        if !module.has(module.root(), Traits::FUNCTION) {
            self.trace_function(module, module.root(), &mut symbols);
        }
    }

    fn trace_function(&mut self, module: &Module, function: Op, symbols: &mut SymbolTables) -> Option<Summary> {
        let (values, passed, given, returns, elsewhere, touches_world) = Default::default();
        let mut graph = Graph {
            module,
            aliases: self,
            symbols,
            function,
            values,
            passed,
            given,
            returns,
            elsewhere,
            touches_world,
        };
        module.walk(function, |op| {
            if op != function && module.has(op, Traits::FUNCTION) {
                return Walk::Skip;
            }
            graph.add_operation(op);
            Walk::Enter
        });
        graph.solve();
        graph.summarise()
    }
}

struct Graph<'a> {
    module: &'a Module,
    aliases: &'a mut Aliases,
    symbols: &'a mut SymbolTables,
    function: Op,
    /// The function's memrefs.
    values: Vec<Value>,
    /// The operands that are edges of the graph.
    passed: FxHashSet<(Op, usize)>,
    /// What is passed to functions that have a body.
    given: Vec<Value>,
    returns: Vec<Op>,
    elsewhere: Usage,
    touches_world: bool,
}

impl Graph<'_> {
    fn node(&mut self, value: Value) -> &mut Node {
        self.aliases.nodes.entry(value).or_insert_with(|| {
            self.values.push(value);
            let (sources, receivers, origins, usage) = Default::default();
            Node { sources, own: None, underlying: value, receivers, origins, usage, class: value }
        })
    }

    fn add_edge(&mut self, source: Value, receiver: Value) {
        if self.module.ty(source).is_memref() && self.module.ty(receiver).is_memref() {
            self.node(source).usage |= Usage::PASSED;
            self.node(receiver).sources.push(source);
        }
    }

    fn pass(&mut self, sender: Op, operands: std::ops::Range<usize>, receivers: &[Value]) {
        for (index, &receiver) in operands.zip(receivers).filter(|&(_, &value)| self.module.ty(value).is_memref()) {
            self.passed.insert((sender, index));
            self.add_edge(self.module.operands(sender)[index], receiver);
        }
    }

    fn add_operation(&mut self, op: Op) {
        let (module, def) = (self.module, self.module.def(op));
        for flow in def.and_then(|def| def.region_flow).into_iter().flat_map(|flows| flows(module, op)) {
            self.pass(flow.sender, flow.operands, &flow.receivers);
        }
        for (edge, &target) in module.successors(op).iter().enumerate() {
            match def.and_then(|def| def.branch) {
                Some(branch) => self.pass(op, (branch.operands)(module, op, edge), module.arguments(target)),
                None => self.come_from(module.arguments(target), |_| Origin::Unknown),
            }
        }
        for entry in module.regions(op).iter().filter_map(|&region| module.entry_block(region)) {
            let unfed: Vec<_> = module.arguments(entry).iter().copied().filter(|&each| !self.is_fed(each)).collect();
            let is_function = module.has(op, Traits::FUNCTION);
            self.come_from(&unfed, |argument| if is_function { Origin::Argument(argument) } else { Origin::Unknown });
        }
        if !self.add_call(op) {
            self.add_results(op);
            self.add_uses(op);
        }
        self.touches_world |= op != self.function && self.aliases.touches_world(module, op);
    }

    fn is_fed(&self, value: Value) -> bool {
        self.aliases.nodes.get(&value).is_some_and(|node| !node.sources.is_empty())
    }

    fn come_from(&mut self, values: &[Value], origin: impl Fn(Value) -> Origin) {
        for &value in values.iter().filter(|&&value| self.module.ty(value).is_memref()) {
            self.node(value).own = Some(origin(value));
        }
    }

    /// Returns false unless `op` is a call with a summary.
    fn add_call(&mut self, op: Op) -> bool {
        let module = self.module;
        let call = module.def(op).and_then(|def| def.call).map(|call| call(module, op).callee);
        let Some(Callee::Symbol(name)) = call else { return false };
        let callee = self.symbols.resolve(module, op, &name);
        self.aliases.callees.extend(callee.map(|callee| (op, callee)));
        let Some((arguments, summary)) = self.aliases.summary_of_call(module, op) else { return false };
        let (usages, results) = (summary.arguments.clone(), summary.results.clone());
        self.elsewhere |= summary.elsewhere;
        if !summary.is_external {
            self.given.extend(arguments);
        }
        for (&argument, usage) in arguments.iter().zip(usages).filter(|&(&value, _)| module.ty(value).is_memref()) {
            self.node(argument).usage |= usage - Usage::RETURNED - Usage::PASSED;
        }
        // New buffers of one call share an origin, and are lost from sight if a result of unknown origin may be one too.
        let is_lost = results.iter().any(|returned| returned.is_new && returned.is_unknown);
        for (&result, returned) in module.results(op).iter().zip(results) {
            returned.arguments.iter().for_each(|&position| self.add_edge(arguments[position], result));
            if returned.is_new || returned.is_unknown {
                self.come_from(
                    &[result],
                    |_| if returned.is_unknown { Origin::Unknown } else { Origin::Allocation(op) },
                );
            }
            if returned.is_rebased {
                self.node(result).origins.is_rebased = true;
            }
            if returned.is_new && is_lost {
                self.node(result).usage |= Usage::TOUCHED | Usage::ESCAPED;
            }
        }
        true
    }

    fn add_results(&mut self, op: Op) {
        let (module, def) = (self.module, self.module.def(op));
        for (number, &result) in module.results(op).iter().enumerate().filter(|&(_, &each)| module.ty(each).is_memref())
        {
            if let Some(source) = view_source(module, result) {
                self.node(source);
                self.node(result).sources.push(source);
                self.node(result).origins.is_rebased = module.has(op, Traits::MOVES_BASE);
            } else if let Some(choices) = def.and_then(|def| def.choices) {
                choices(module, op, number).into_iter().for_each(|choice| self.add_edge(choice, result));
            } else if let Some(name) = def.and_then(|def| def.global) {
                let global = self.symbols.lookup(module, op, name(module, op));
                self.node(result).own = Some(global.map_or(Origin::Unknown, Origin::Global));
            } else if allocates(module, op, result) {
                self.node(result).own = Some(Origin::Allocation(op));
            } else if !self.is_fed(result) {
                self.node(result).own = Some(Origin::Unknown);
            }
        }
    }

    fn add_uses(&mut self, op: Op) {
        let (module, def) = (self.module, self.module.def(op));
        match module.stated_effects(op) {
            Effects::Unknown if op != self.function => self.elsewhere = Usage::TOUCHED,
            Effects::Listed(list) => {
                let on_pointers =
                    list(module, op).into_iter().filter(|it| it.on.is_some_and(|on| !module.ty(on).is_memref()));
                on_pointers.for_each(|effect| self.elsewhere |= effect.kind.into());
            }
            _ => {}
        }
        let is_return = module.has(op, Traits::RETURN_LIKE) && module.parent_op(op) == Some(self.function);
        self.returns.extend(is_return.then_some(op));
        let is_choice = def.is_some_and(|def| def.choices.is_some());
        let viewed = def.and_then(|def| def.view_source).map(|source| source(module, op));
        let lists_all = module.has(op, Traits::KEEPS_NO_MEMREF).then(|| listed_usages(module, op));
        for (index, &operand) in
            module.operands(op).iter().enumerate().filter(|&(_, &each)| module.ty(each).is_memref())
        {
            let usage = if is_return {
                Usage::RETURNED
            } else if let Some(usages) = &lists_all {
                usages.get(&operand).copied().unwrap_or_default()
            } else if is_choice || viewed == Some(operand) || self.passed.contains(&(op, index)) {
                listed_usages(module, op).remove(&operand).unwrap_or_default()
            } else {
                direct_usage(module, op, operand).unwrap_or_else(|| {
                    if only_compares(module, op) { Usage::COMPARED } else { Usage::TOUCHED | Usage::ESCAPED }
                })
            };
            self.node(operand).usage |= usage;
        }
    }

    fn solve(&mut self) {
        for value in self.values.clone() {
            self.node(value).sources.clone().into_iter().for_each(|source| self.node(source).receivers.push(value));
        }
        self.spread_usage();
        self.spread_origins();
        self.find_underlying();
        self.find_classes();
        let nodes = &self.aliases.nodes;
        let escaping = self.values.iter().filter(|value| nodes[value].usage.contains(Usage::ESCAPED));
        let is_view = |value: &&Value| {
            self.module
                .defining_op(**value)
                .is_some_and(|op| self.module.has(op, Traits::MOVES_BASE) || self.aliases.callees.contains_key(&op))
        };
        self.aliases.rebased_travel |= escaping
            .filter(is_view)
            .chain(&self.given)
            .filter_map(|value| nodes.get(value))
            .any(|node| node.origins.is_rebased);
    }

    /// The results of one call that may be the same new buffer as `value`, itself included.
    fn twins(&self, value: Value) -> SmallVec<[Value; 2]> {
        let nodes = &self.aliases.nodes;
        let Some(own @ Origin::Allocation(site)) = nodes[&value].own else { return SmallVec::new() };
        let is_twin = |other: &Value| nodes.get(other).is_some_and(|node| node.own == Some(own));
        self.module.results(site).iter().copied().filter(is_twin).collect()
    }

    fn spread_usage(&mut self) {
        let mut pending = self.values.clone();
        while let Some(value) = pending.pop() {
            let Node { usage, ref sources, .. } = self.aliases.nodes[&value];
            for source in sources.clone().into_iter().chain(self.twins(value)) {
                let known = &mut self.node(source).usage;
                if !known.contains(usage) {
                    *known |= usage;
                    pending.push(source);
                }
            }
        }
        for node in self.values.iter().map(|value| &self.aliases.nodes[value]) {
            match node.own {
                Some(Origin::Allocation(site)) if node.usage.intersects(Usage::EXPOSED) => {
                    self.aliases.exposed.insert(site);
                }
                Some(Origin::Global(_) | Origin::Unknown) => self.elsewhere |= node.usage & Usage::TOUCHED,
                _ => {}
            }
        }
    }

    fn spread_origins(&mut self) {
        let mut pending = std::collections::VecDeque::new();
        for value in self.values.clone() {
            let Some(own) = self.aliases.nodes[&value].own else { continue };
            let is_hidden = matches!(own, Origin::Allocation(site) if !self.aliases.exposed.contains(&site));
            self.node(value).origins.absorb(&Origins::one(own, !is_hidden));
            pending.push_back(value);
        }
        while let Some(value) = pending.pop_front() {
            let node = &self.aliases.nodes[&value];
            let (origins, receivers) = (node.origins.clone(), node.receivers.clone());
            pending.extend(receivers.into_iter().filter(|&receiver| self.node(receiver).origins.absorb(&origins)));
        }
    }

    fn find_underlying(&mut self) {
        let module = self.module;
        let mut pending = self.values.clone();
        pending.retain(|&value| view_source(module, value).is_none());
        while let Some(source) = pending.pop() {
            let Node { underlying, ref receivers, .. } = self.aliases.nodes[&source];
            for view in receivers.clone().into_iter().filter(|&each| view_source(module, each).is_some()) {
                self.node(view).underlying = underlying;
                pending.push(view);
            }
        }
    }

    fn find_classes(&mut self) {
        let mut seen = FxHashSet::default();
        for class in self.values.clone() {
            let mut pending = vec![class];
            while let Some(value) = pending.pop() {
                if seen.insert(value) {
                    pending.extend(self.twins(value));
                    let node = self.node(value);
                    node.class = class;
                    pending.extend(node.sources.iter().chain(&node.receivers));
                }
            }
        }
    }

    fn summarise(&self) -> Option<Summary> {
        let (module, nodes) = (self.module, &self.aliases.nodes);
        let ty = module.function_type(self.function)?;
        let Some(entry) = module.entry_block(*module.regions(self.function).first()?) else {
            return Some(Summary {
                arguments: vec![Usage::READ | Usage::WRITTEN | Usage::LENT; ty.inputs.len()],
                results: vec![Returned { is_unknown: true, ..Returned::default() }; ty.results.len()],
                elsewhere: Usage::TOUCHED,
                touches_world: true,
                is_external: true,
            });
        };
        let parameters = module.arguments(entry);
        let arguments: Vec<_> =
            parameters.iter().map(|each| nodes.get(each).map_or(Usage::empty(), |it| it.usage)).collect();
        let mut origins = vec![Origins::default(); ty.results.len()];
        for &exit in &self.returns {
            for (all, value) in origins.iter_mut().zip(module.operands(exit)) {
                nodes.get(value).into_iter().for_each(|node| _ = all.absorb(&node.origins));
            }
        }
        let returned = |origins: &Origins| {
            let may_be = |origin| origins.listed().is_none_or(|listed| listed.contains(&origin));
            let is_returned =
                |&at: &usize| arguments[at].contains(Usage::RETURNED) && may_be(Origin::Argument(parameters[at]));
            let any = |test: &dyn Fn(&Origin) -> bool| origins.listed().map(|listed| listed.iter().any(test));
            let is_outside = |origin: &Origin| match origin {
                Origin::Allocation(site) => self.aliases.exposed.contains(site),
                Origin::Argument(_) => false,
                Origin::Global(_) | Origin::Unknown => true,
            };
            Returned {
                arguments: (0..parameters.len()).filter(is_returned).collect(),
                is_new: any(&|origin| matches!(origin, Origin::Allocation(_))).unwrap_or(true),
                is_unknown: any(&is_outside).unwrap_or(origins.is_exposed),
                is_rebased: origins.is_rebased,
            }
        };
        Some(Summary {
            results: origins.iter().map(returned).collect(),
            arguments,
            elsewhere: self.elsewhere,
            touches_world: self.touches_world,
            is_external: false,
        })
    }
}
