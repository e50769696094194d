//! The two questions on which every free depends: what kind of buffer a holder has, and whether two have the same.
//!
//! Each is answered from the definition of a holder, by the same question about its inputs. Of two holders the later
//! is taken apart, since the earlier already had its meaning there:
//!
//! ```text
//! %m = arith.select %c, %a, %b     same(%m, %x) = %c ? same(%a, %x) : same(%b, %x)
//! %n = memref.alloc()              same(%n, %x) = false
//! ```

use loopwright_ir::{Module, Op, Use, Value};
use rustc_hash::FxHashMap;

use super::formulas::{Formula, Formulas, Node};
use crate::frees::analyse::{Analyses, Death, Holder, Source};
use crate::frees::channels::{Sender, Slot, Target};
use crate::frees::program::{BodyId, Program};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    /// The body frees it, or returns it with that duty.
    Ours,
    /// No body that we see does so: it is freed only where the program says.
    Foreign,
    /// It was allocated on the heap since the function was called, and no memref of it has been kept.
    New,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Property {
    kind: Kind,
    /// If not, it is false of a parameter. A caller asks so of a result, and answers for its arguments itself.
    counts_parameters: bool,
}

impl Property {
    const OURS: Self = Self { kind: Kind::Ours, counts_parameters: true };
    pub const FOREIGN: Self = Self { kind: Kind::Foreign, counts_parameters: true };
    const NEW: Self = Self { kind: Kind::New, counts_parameters: false };
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Question {
    Has(Holder, Property),
    /// The later holder comes first. Two parameters count as different, and their caller answers for them.
    Same(Holder, Holder),
}

pub struct Questions<'a> {
    module: &'a Module,
    program: &'a Program,
    analyses: &'a Analyses,
    pub formulas: Formulas,
    asked: FxHashMap<(BodyId, Question), Formula>,
    open: Vec<(BodyId, Question, Formula)>,
    /// The body of each call that has a callee.
    callers: FxHashMap<Op, BodyId>,
}

impl<'a> Questions<'a> {
    pub fn new(module: &'a Module, program: &'a Program, analyses: &'a Analyses) -> Self {
        let ops = analyses.iter().flat_map(|(body, analysis)| analysis.ops.iter().map(move |&op| (op, body)));
        let callers = ops.filter(|&(op, _)| program.callee(op).is_some()).collect();
        Self {
            module,
            program,
            analyses,
            formulas: Formulas::new(),
            asked: FxHashMap::default(),
            open: Vec::new(),
            callers,
        }
    }

    pub fn answer_all(mut self) -> Formulas {
        while let Some((body, question, declared)) = self.open.pop() {
            let answer = match question {
                Question::Has(holder, property) => self.answer_has(body, holder, property),
                Question::Same(later, earlier) => self.answer_same(body, later, earlier),
            };
            self.formulas.define(declared, answer);
        }
        self.formulas
    }

    /// Whether a holder that dies frees its buffer.
    pub fn frees(&mut self, body: BodyId, death: &Death) -> Formula {
        if self.analyses[body].custody.tables.contains_key(&death.holder) {
            return Formula::TRUE;
        }
        let is_last = self.is_last_owner(body, death.holder, &death.survivors);
        let is_gone = death.handover.map_or(Formula::FALSE, |operand| self.hands_over(body, operand));
        self.formulas.unless(is_last, is_gone)
    }

    /// Whether `operand` takes over its buffer.
    pub fn hands_over(&mut self, body: BodyId, operand: Use) -> Formula {
        let Some(aliases) = self.analyses[body].lifetimes.handovers.get(&operand) else { return Formula::FALSE };
        self.is_last_owner(body, self.holder(body, self.module.operands(operand.op)[operand.index as usize]), aliases)
    }

    /// Whether the returned value in `slot` can be given away, and is the first of `returned` to be that buffer.
    ///
    /// A new buffer can. So can a parameter that the function may free, since its caller has given that one up.
    pub fn needs_no_copy(&mut self, body: BodyId, returned: &[Value], slot: usize) -> Formula {
        let holders = &self.analyses[body].holders;
        let earlier: Vec<Holder> = returned[..slot].iter().filter_map(|&value| holders.get(value)).collect();
        let mut is_free_to_give = self.has(body, holders.of(returned[slot]), Property::NEW);
        let (summary, parameters) =
            (&self.analyses[body].summary, self.program.function(body).view.arguments(self.module));
        for &index in summary.results[slot].parameters.iter().filter(|&&index| summary.parameters[index].is_freed) {
            let is_it = self.same(body, holders.of(returned[slot]), holders.of(parameters[index]));
            is_free_to_give = self.formulas.or(is_free_to_give, is_it);
        }
        self.unless_shared(is_free_to_give, body, holders.of(returned[slot]), &earlier)
    }

    /// Whether the operation that defines `holder` gives it a new buffer, with the duty to free it.
    pub fn is_given_new(&mut self, body: BodyId, holder: Holder) -> Formula {
        match self.analyses[body].holders[holder].source {
            Source::Call { op, callee, result } => self.result_has(op, callee, result, Kind::Ours),
            source => Formula::constant(matches!(source, Source::Allocation(_) | Source::ExternalCall(_))),
        }
    }

    pub fn has(&mut self, body: BodyId, holder: Holder, mut property: Property) -> Formula {
        // Where the two forms of a question mean the same, they share their flags.
        let takes_any = || self.analyses[body].summary.parameters.iter().any(|each| each.takes_ownership());
        property.counts_parameters &= property.kind != Kind::Ours || takes_any();
        self.ask(body, Question::Has(holder, property))
    }

    fn is_last_owner(&mut self, body: BodyId, holder: Holder, others: &[Holder]) -> Formula {
        let is_ours = self.has(body, holder, Property::OURS);
        self.unless_shared(is_ours, body, holder, others)
    }

    fn unless_shared(&mut self, formula: Formula, body: BodyId, holder: Holder, others: &[Holder]) -> Formula {
        others.iter().fold(formula, |formula, &other| {
            let is_shared = self.same(body, holder, other);
            self.formulas.unless(formula, is_shared)
        })
    }

    /// It may be wrong about a buffer from outside, which is never ours.
    fn same(&mut self, body: BodyId, first: Holder, second: Holder) -> Formula {
        if first == second || !self.analyses[body].standings.may_share(first, second) {
            return Formula::constant(first == second);
        }
        self.ask(body, Question::Same(first.max(second), first.min(second)))
    }

    fn ask(&mut self, body: BodyId, question: Question) -> Formula {
        *self.asked.entry((body, question)).or_insert_with(|| {
            let declared = self.formulas.declare();
            self.open.push((body, question, declared));
            declared
        })
    }

    fn answer_has(&mut self, body: BodyId, holder: Holder, property: Property) -> Formula {
        let custody = &self.analyses[body].custody;
        let of_input = |this: &mut Self, input| this.has(body, input, property);
        // What a new buffer is here, if it arrives with the duty to free it.
        let of_new = Formula::constant(match property.kind {
            Kind::Ours => custody.may_own(holder),
            Kind::Foreign => custody.escape(holder).is_some(),
            Kind::New => custody.escape(holder).is_none_or(|escape| !escape.route.keeps_memref()),
        });
        match self.analyses[body].holders[holder].source {
            Source::Allocation(_) | Source::ExternalCall(_) => of_new,
            Source::Outside => Formula::constant(property.kind == Kind::Foreign),
            Source::Parameter(index) if property.counts_parameters => self.parameter_has(body, index, property.kind),
            Source::Parameter(_) => Formula::FALSE,
            Source::Select(_) | Source::Received(..) => self.through_choice(body, holder, of_input),
            Source::Call { op, callee, result } => {
                let is_given = self.is_given_new(body, holder);
                let mut answer = self.formulas.and(of_new, is_given);
                if property.kind == Kind::New {
                    let arrives_new = self.result_has(op, callee, result, Kind::New);
                    answer = self.formulas.and(of_new, arrives_new);
                } else if property.kind == Kind::Foreign {
                    let was_already = self.result_has(op, callee, result, Kind::Foreign);
                    answer = self.formulas.or(answer, was_already);
                }
                let of_argument = self.through_call(body, holder, of_input);
                self.formulas.or(answer, of_argument)
            }
        }
    }

    fn answer_same(&mut self, body: BodyId, later: Holder, earlier: Holder) -> Formula {
        let holders = &self.analyses[body].holders;
        let of_input = |this: &mut Self, input| this.same(body, input, earlier);
        match (holders[later].source, holders[earlier].source) {
            (Source::Received(first, target), Source::Received(second, beside)) if target == beside => {
                let pairs = self.sent(body, first).into_iter().zip(self.sent(body, second));
                let inputs = pairs.map(|(first, second)| self.same(body, first, second)).collect();
                self.formulas.received(first.channel, inputs, target)
            }
            (Source::Select(_) | Source::Received(..), _) => self.through_choice(body, later, of_input),
            (Source::Call { op, callee, result }, Source::Call { op: beside, result: other, .. }) if op == beside => {
                let in_callee = self.at_returns(op, callee, |this, returned| {
                    this.same(callee, this.holder(callee, returned[result]), this.holder(callee, returned[other]))
                });
                let as_arguments = self.through_call(body, later, |this, first| {
                    this.through_call(body, earlier, |this, second| this.same(body, first, second))
                });
                self.formulas.or(in_callee, as_arguments)
            }
            (Source::Call { .. }, _) => self.through_call(body, later, of_input),
            (Source::ExternalCall(op), Source::ExternalCall(beside)) if op == beside => {
                self.formulas.nodes.push(Node::SameAddress(holders[earlier].value, holders[later].value))
            }
            _ => Formula::FALSE,
        }
    }

    /// What `ask` says of the input that a select or a channel gives to `holder`.
    fn through_choice(&mut self, body: BodyId, holder: Holder, ask: impl Fn(&mut Self, Holder) -> Formula) -> Formula {
        let module = self.module;
        match self.analyses[body].holders[holder].source {
            Source::Select(select) => {
                let condition = match module.constant_integer(select.condition(module)) {
                    Some(constant) => Formula::constant(constant != 0),
                    None => self.formulas.nodes.push(Node::Condition(select.condition(module))),
                };
                let [then, otherwise] = [select.true_value(module), select.false_value(module)]
                    .map(|value| ask(self, self.holder(body, value)));
                self.formulas.select(condition, then, otherwise)
            }
            Source::Received(slot, target) => {
                let inputs = self.sent(body, slot).into_iter().map(|input| ask(self, input)).collect();
                self.formulas.received(slot.channel, inputs, target)
            }
            _ => unreachable!("only selects and channels choose"),
        }
    }

    /// Whether the result `holder` of a call is one of its arguments, of which `ask` says true.
    fn through_call(&mut self, body: BodyId, holder: Holder, ask: impl Fn(&mut Self, Holder) -> Formula) -> Formula {
        let Source::Call { op, callee, result } = self.analyses[body].holders[holder].source else {
            return Formula::FALSE;
        };
        let parameters = self.program.function(callee).view.arguments(self.module);
        self.analyses[callee].summary.results[result].parameters.iter().fold(Formula::FALSE, |answer, &index| {
            let is_it = self.at_returns(op, callee, |this, returned| {
                this.same(callee, this.holder(callee, returned[result]), this.holder(callee, parameters[index]))
            });
            let of_argument = ask(self, self.holder(body, self.module.operands(op)[index]));
            let both = self.formulas.and(is_it, of_argument);
            self.formulas.or(answer, both)
        })
    }

    fn result_has(&mut self, call: Op, callee: BodyId, result: usize, kind: Kind) -> Formula {
        let property = Property { kind, counts_parameters: false };
        self.at_returns(call, callee, |this, returned| {
            this.has(callee, this.holder(callee, returned[result]), property)
        })
    }

    /// What `call` learns if each return of its callee tells it what `ask` says of the returned values.
    fn at_returns(&mut self, call: Op, callee: BodyId, ask: impl Fn(&mut Self, &[Value]) -> Formula) -> Formula {
        let (module, channel) = (self.module, self.program.function(callee).results);
        let inputs =
            self.program.channels[channel].senders.iter().map(|it| ask(self, module.operands(it.op))).collect();
        self.formulas.received(channel, inputs, Target::Results(call))
    }

    fn parameter_has(&mut self, body: BodyId, index: usize, kind: Kind) -> Formula {
        let (module, function) = (self.module, self.program.function(body));
        let channel = &self.program.channels[function.arguments];
        let of_call = |sender: &Sender| {
            let caller = self.callers[&sender.op];
            match kind {
                Kind::Ours => self.hands_over(caller, Use { op: sender.op, index: index as u32 }),
                _ => self.has(caller, self.holder(caller, sender.value(module, index)), Property::FOREIGN),
            }
        };
        let mut inputs: Vec<Formula> = channel.senders.iter().map(of_call).collect();
        if function.is_exposed || inputs.is_empty() {
            inputs.push(Formula::constant(kind == Kind::Foreign));
        }
        self.formulas.received(function.arguments, inputs, channel.targets[0])
    }

    fn sent(&self, body: BodyId, slot: Slot) -> Vec<Holder> {
        let senders = &self.program.channels[slot.channel].senders;
        senders.iter().map(|sender| self.holder(body, sender.value(self.module, slot.index))).collect()
    }

    fn holder(&self, body: BodyId, value: Value) -> Holder {
        self.analyses[body].holders.of(value)
    }
}
