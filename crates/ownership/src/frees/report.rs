//! Tells what becomes of each buffer, for `explain`.

use std::collections::VecDeque;
use std::ops::Range;

use cranelift_entity::SecondaryMap;
use loopwright_ir::{Diagnostic, Module, Op, Position, Severity, Type, Use};
use rustc_hash::{FxHashMap, FxHashSet};

use super::analyse::{Analyses, Analysis, Holder, Place, Role, Source, memref_uses};
use super::decide::{Flag, Plan};
use super::program::{BodyId, Program};

/// How many ends a report lists, and through how many holders it looks for them.
const MOST_ENDS: usize = 6;
const MOST_HOLDERS: usize = 256;

/// What becomes of the buffers that one operation allocates, or gets from a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BufferReport {
    pub position: Option<Position>,
    pub function: String,
    /// What the source calls the memref.
    pub name: Option<String>,
    pub ty: Type,
    pub ends: Vec<End>,
    /// Whether there may be further ends.
    pub is_cut_short: bool,
    /// For each copy of the operation, from it to its last end, in a count of the module's operations.
    pub lives: Vec<Range<u32>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct End {
    pub kind: EndKind,
    pub position: Option<Position>,
    /// Whether a flag decides it at run time.
    pub is_conditional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EndKind {
    FreedAfterUse,
    FreedOnPath,
    FreedWithTable,
    /// By a `memref.realloc`, or by the function that is called.
    HandedOver,
    FreedAsWritten,
    Returned,
    Escapes,
}

impl EndKind {
    /// One word for a program to read.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::FreedAfterUse
            | Self::FreedOnPath
            | Self::FreedWithTable
            | Self::HandedOver
            | Self::FreedAsWritten => "freed",
            Self::Returned => "returned",
            Self::Escapes => "escapes",
        }
    }

    /// What happens at the position of the end.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::FreedAfterUse => "freed after this",
            Self::FreedOnPath => "freed on a path from here that does not use it",
            Self::FreedWithTable => "freed with this table, or when it is replaced there",
            Self::HandedOver => "freed by this",
            Self::FreedAsWritten => "freed here, as written",
            Self::Returned => "returned here, for the caller to free",
            Self::Escapes => "escapes here",
        }
    }
}

impl End {
    pub fn describe(self) -> String {
        format!("{}{}", self.kind.phrase(), if self.is_conditional { ", if a flag says so" } else { "" })
    }
}

impl BufferReport {
    /// Takes on the lives of a report that says the same.
    pub fn absorbs(&mut self, other: &Self) -> bool {
        let is_same = self.remark() == other.remark();
        self.lives.extend(other.lives.iter().filter(|_| is_same).cloned());
        is_same
    }

    pub fn remark(&self) -> Diagnostic {
        let name = self.name.as_ref().map(|name| format!(" %{name}")).unwrap_or_default();
        let at = |end: &End| end.position.map(|position| format!(" at line {}", position.line)).unwrap_or_default();
        let mut parts: Vec<String> = self.ends.iter().map(|end| format!("{}{}", end.kind.keyword(), at(end))).collect();
        parts.dedup();
        parts.extend(self.is_cut_short.then(|| "or further on".into()));
        let fate = if parts.is_empty() { "no path ends its life".into() } else { parts.join(", ") };
        let remark =
            Diagnostic::new(Severity::Remark, self.position, format!("buffer{name} in @{}: {fate}", self.function));
        self.ends.iter().fold(remark, |remark, end| remark.with_note(end.position, end.describe()))
    }
}

pub fn buffer_reports(module: &Module, program: &Program, analyses: &Analyses, plan: &Plan) -> Vec<BufferReport> {
    let (ends, mut spans) = (ends(module, program, analyses, plan), Spans::default());
    count(module, module.root(), &mut spans, 0);
    let of_body = |(body, analysis): (BodyId, _)| {
        let name = module.symbol_name(program.bodies[body].op).map(|name| String::from_utf8_lossy(name));
        reports(module, analysis, &name.unwrap_or_default(), &spans, |holder| ends.get(&(body, holder)))
    };
    analyses.iter().flat_map(of_body).collect()
}

/// The numbers of each operation and of those inside it, in the order of the text.
type Spans = FxHashMap<Op, Range<u32>>;

/// Returns the next free number.
fn count(module: &Module, op: Op, spans: &mut Spans, start: u32) -> u32 {
    let end = module.children(op).fold(start + 1, |next, child| count(module, child, spans, next));
    spans.insert(op, start..end);
    end
}

type Ends = FxHashMap<(BodyId, Holder), Vec<(End, Op)>>;

/// What may end the life of a buffer while each holder has it.
fn ends(module: &Module, program: &Program, analyses: &Analyses, plan: &Plan) -> Ends {
    let mut ends = Ends::default();
    let mut add = |body, holder, kind, op: Op, flag: Flag| {
        let end = End { kind, position: module.position(op), is_conditional: flag != Flag::TRUE };
        ends.entry((body, holder)).or_default().extend((flag != Flag::FALSE).then_some((end, op)));
    };
    for free in &plan.edits.frees {
        let kind = if matches!(free.place, Place::After(_)) { EndKind::FreedAfterUse } else { EndKind::FreedOnPath };
        add(free.body, free.holder, kind, free.place.operation(module), free.condition);
        if let Some(is_given) = free.handed_over {
            add(free.body, free.holder, EndKind::HandedOver, free.place.operation(module), is_given);
        }
    }
    let kept: FxHashMap<Use, Flag> = plan.edits.written.iter().copied().collect();
    for (body, Analysis { ops, holders, custody, .. }) in analyses {
        for (operand, value, role) in ops.iter().flat_map(|&op| memref_uses(module, program, op)) {
            match role {
                Role::Freed => add(body, holders.of(value), EndKind::FreedAsWritten, operand.op, kept[&operand]),
                Role::Returned => add(body, holders.of(value), EndKind::Returned, operand.op, Flag::TRUE),
                _ => {}
            }
        }
        for holder in holders.all().filter(|&holder| holders[holder].is_new) {
            if let Some(escape) = custody.unfreed(holder) {
                add(body, holder, EndKind::Escapes, escape.op, Flag::TRUE);
            } else if let Some(table) =
                custody.rows.get(&holder).and_then(|&table| module.defining_op(holders[table].value))
            {
                add(body, holder, EndKind::FreedWithTable, table, Flag::TRUE);
            }
        }
    }
    ends
}

fn reports<'e>(
    module: &Module,
    analysis: &Analysis,
    function: &str,
    spans: &Spans,
    ends_of: impl Fn(Holder) -> Option<&'e Vec<(End, Op)>>,
) -> Vec<BufferReport> {
    let holders = &analysis.holders;
    let mut receivers = SecondaryMap::<Holder, Vec<Holder>>::new();
    for holder in holders.all() {
        holders[holder].inputs.iter().for_each(|&input| receivers[input].push(holder));
    }
    let report = |start: Holder| {
        let (Source::Allocation(op) | Source::ExternalCall(op) | Source::Call { op, .. }) = holders[start].source
        else {
            return None;
        };
        let (mut ends, mut seen, mut pending) = (Vec::new(), FxHashSet::from_iter([start]), VecDeque::from([start]));
        while ends.len() < MOST_ENDS
            && seen.len() < MOST_HOLDERS
            && let Some(holder) = pending.pop_front()
        {
            ends.extend(ends_of(holder).into_iter().flatten().take(MOST_ENDS + 1));
            pending.extend(receivers[holder].iter().take(MOST_HOLDERS).filter(|&&next| seen.insert(next)));
        }
        let is_cut_short = ends.len() > MOST_ENDS || !pending.is_empty();
        let is_freed = |&(end, _): &(End, Op)| !matches!(end.kind, EndKind::Escapes | EndKind::FreedWithTable);
        let is_open = is_cut_short || ends.is_empty() || !ends.iter().all(is_freed);
        let function_op = module.ancestors(op).find(|&outer| module.symbol_name(outer).is_some()).filter(|_| is_open);
        let last = ends.iter().map(|&(_, op)| op).chain(function_op).chain([op]).map(|op| spans[&op].end).max()?;
        let lives = std::iter::once(spans[&op].start..last).collect();
        let mut ends: Vec<_> = ends.into_iter().take(MOST_ENDS).map(|(end, _)| end).collect();
        ends.sort_by_key(|end: &End| end.position);
        ends.dedup();
        let value = holders[start].value;
        let (name, ty) = (module.value_name(value).map(String::from), module.ty(value));
        Some(BufferReport {
            position: module.position(op),
            function: function.into(),
            name,
            ty,
            ends,
            is_cut_short,
            lives,
        })
    };
    holders.all().filter(|&holder| holders[holder].is_new).filter_map(report).collect()
}
