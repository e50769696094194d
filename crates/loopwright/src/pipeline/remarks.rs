//! Accounts for every outermost loop of the source, those that never reach the optimiser too.

use std::collections::{BTreeMap, BTreeSet};

use loopwright_dialects::func::Func;
use loopwright_ir::{Diagnostic, Module, Op, Position, Severity, Walk};
use loopwright_loops::{NestReport, Obstacle, Outcome, is_loop};
use loopwright_ownership::BufferReport;

#[derive(PartialEq)]
pub enum Remark {
    Nest(NestReport),
    /// The loop was no longer an outermost one when the optimiser ran.
    Dissolved {
        position: Position,
        function: String,
        reason: String,
    },
    Buffer(BufferReport),
    /// An allocation was put on the stack, or hoisted out of a loop.
    Moved(Diagnostic),
    /// A function of C could not be read.
    Unparsed(Diagnostic),
}

impl Remark {
    pub fn position(&self) -> Option<Position> {
        match self {
            Self::Nest(report) => report.position,
            Self::Dissolved { position, .. } => Some(*position),
            Self::Buffer(report) => report.position,
            Self::Moved(remark) | Self::Unparsed(remark) => remark.position,
        }
    }

    pub fn function(&self) -> Option<&str> {
        match self {
            Self::Nest(NestReport { function, .. })
            | Self::Dissolved { function, .. }
            | Self::Buffer(BufferReport { function, .. }) => Some(function),
            Self::Moved(_) | Self::Unparsed(_) => None,
        }
    }

    /// One word for a program to read.
    pub fn outcome(&self) -> &'static str {
        match self {
            Self::Nest(NestReport { outcome: Outcome::Optimised { .. }, .. }) => "optimised",
            Self::Nest(_) => "unchanged",
            Self::Dissolved { .. } => "dissolved",
            Self::Buffer(_) => "buffer",
            Self::Moved(_) => "moved",
            Self::Unparsed(_) => "unparsed",
        }
    }

    /// Whether `self` stands for `other` too, as for the copies that inlining makes.
    pub fn absorbs(&mut self, other: &Self) -> bool {
        match (self, other) {
            (Self::Buffer(own), Self::Buffer(other)) => own.absorbs(other),
            (own, _) => own == other,
        }
    }

    pub fn diagnostic(&self) -> Diagnostic {
        match self {
            Self::Nest(report) => report.remark(),
            Self::Buffer(report) => report.remark(),
            Self::Moved(remark) | Self::Unparsed(remark) => remark.clone(),
            Self::Dissolved { position, function, reason } => {
                Diagnostic::new(Severity::Remark, Some(*position), format!("nest in @{function} {reason}"))
            }
        }
    }
}

/// Loops are known by their positions, which passes keep when they rebuild or copy one.
pub struct SourceLoops {
    /// The outermost loops as written, each with the name of its function.
    written: BTreeMap<Position, String>,
    /// The loops inside each of those.
    held: BTreeMap<Position, BTreeSet<Position>>,
    /// For each loop that the general passes left, the outermost loop that holds it.
    survivors: BTreeMap<Position, Position>,
}

impl SourceLoops {
    pub fn of(module: &Module) -> Self {
        let name = |op| {
            let function = module.ancestors(op).find_map(|op| module.cast::<Func>(op));
            String::from_utf8_lossy(function.map(|function| function.name(module)).unwrap_or_default()).into()
        };
        let nests = outermost_loops(module);
        let written = nests.iter().map(|&(op, position)| (position, name(op))).collect();
        let inside = |nest, own| loops_in(module, nest).filter(|&position| position != own).collect();
        let held = nests.iter().map(|&(op, position)| (position, inside(op, position))).collect();
        Self { written, held, survivors: BTreeMap::new() }
    }

    pub fn at_level_zero(self) -> Vec<Remark> {
        self.written.into_iter().map(|(position, function)| unchanged(position, function, "-O0 was given")).collect()
    }

    pub fn note_survivors(&mut self, module: &Module) {
        for (nest, outermost) in outermost_loops(module) {
            self.survivors.extend(loops_in(module, nest).map(|position| (position, outermost)));
        }
        // What a dissolved loop held is accounted for in its place.
        for (position, held) in self.held.iter().filter(|(position, _)| !self.survivors.contains_key(position)) {
            let is_exposed =
                |inner| self.survivors.get(inner).is_some_and(|nest| nest == inner || !held.contains(nest));
            let function = self.written[position].clone();
            self.written.extend(held.iter().filter(|&inner| is_exposed(inner)).map(|&inner| (inner, function.clone())));
        }
    }

    /// The optimiser's reports and a remark on each loop that has none.
    pub fn complete(self, reports: Vec<NestReport>) -> Vec<Remark> {
        let reported: BTreeSet<_> = reports.iter().filter_map(|report| report.position).collect();
        let is_optimised = |report: &&NestReport| matches!(report.outcome, Outcome::Optimised { .. });
        let optimised: BTreeSet<_> = reports.iter().filter(is_optimised).filter_map(|report| report.position).collect();
        // A loop that we put around the nests of one operation is stopped by what we put into it, which is no news.
        let is_ours = |report: &NestReport| {
            matches!(&report.outcome, Outcome::Unchanged(obstacle) if obstacle.position == report.position)
                && report.position.is_some_and(|position| optimised.contains(&position))
        };
        let mut remarks: Vec<_> = reports.into_iter().filter(|report| !is_ours(report)).map(Remark::Nest).collect();
        for (position, function) in self.written.into_iter().filter(|(position, _)| !reported.contains(position)) {
            let reason = match self.survivors.get(&position) {
                Some(&outermost) if outermost == position => {
                    remarks.push(unchanged(position, function, "the optimiser does not handle this kind of loop"));
                    continue;
                }
                Some(outermost) => format!("inlined into the nest on line {}", outermost.line),
                None if self.held[&position].iter().any(|inner| self.survivors.contains_key(inner)) => {
                    "dissolved: this loop runs once, and the loops that it held have their own remarks".into()
                }
                None => "removed: it runs at most once, is never reached, or computes nothing that is used".into(),
            };
            remarks.push(Remark::Dissolved { position, function, reason });
        }

        remarks
    }
}

fn unchanged(position: Position, function: String, reason: &str) -> Remark {
    let outcome = Outcome::Unchanged(Obstacle::new(reason));
    Remark::Nest(NestReport { position: Some(position), function, outcome })
}

/// The positions of `nest` and of the loops inside it.
fn loops_in(module: &Module, nest: Op) -> impl Iterator<Item = Position> {
    module.descendants(nest).into_iter().filter(|&op| is_loop(module, op)).filter_map(|op| module.position(op))
}

fn outermost_loops(module: &Module) -> Vec<(Op, Position)> {
    let mut loops = Vec::new();
    module.walk(module.root(), |op| {
        if !is_loop(module, op) {
            return Walk::Enter;
        }
        loops.extend(module.position(op).map(|position| (op, position)));
        Walk::Skip
    });
    loops
}
