//! Tells what becomes of each buffer, for `explain`.

use std::collections::VecDeque;

use cranelift_entity::SecondaryMap;
use loopwright_ir::{Diagnostic, Module, Op, Position, Severity, Use};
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
    pub ends: Vec<End>,
    /// Whether there may be further ends.
    pub is_cut_short: bool,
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
    let ends = ends(module, program, analyses, plan);
    let of_body = |(body, analysis): (BodyId, _)| {
        let name = module.symbol_name(program.bodies[body].op).map(|name| String::from_utf8_lossy(name));
        reports(module, analysis, &name.unwrap_or_default(), |holder| ends.get(&(body, holder)))
    };
    analyses.iter().flat_map(of_body).collect()
}

type Ends = FxHashMap<(BodyId, Holder), Vec<End>>;

/// What may end the life of a buffer while each holder has it.
fn ends(module: &Module, program: &Program, analyses: &Analyses, plan: &Plan) -> Ends {
    let mut ends = Ends::default();
    let mut add = |body, holder, kind, op: Op, flag: Flag| {
        let end = End { kind, position: module.position(op), is_conditional: flag != Flag::TRUE };
        ends.entry((body, holder)).or_default().extend((flag != Flag::FALSE).then_some(end));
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
    ends_of: impl Fn(Holder) -> Option<&'e Vec<End>>,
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
        ends.truncate(MOST_ENDS);
        ends.sort_by_key(|end: &End| end.position);
        ends.dedup();
        let name = module.value_name(holders[start].value).map(String::from);
        Some(BufferReport { position: module.position(op), function: function.into(), name, ends, is_cut_short })
    };
    holders.all().filter(|&holder| holders[holder].is_new).filter_map(report).collect()
}
