//! Joins and loops that are made of a function's blocks.

use super::control::typed;
use super::writer::{Kind, Writer};
use crate::list;

const MOST_ROOM: usize = 2;

/// What all blocks of one construct have in common.
#[derive(Clone, Copy)]
struct Style<'a> {
    kind: Kind,
    /// A tensor from before the blocks that only the arms of joins send, and that is changed afterwards.
    rare: &'a str,
    /// Whether they only pass tensors on. Their arguments then share buffers with the tensors that are sent.
    is_quiet: bool,
    /// How many more levels may lie within.
    room: usize,
}

impl Writer {
    /// Afterwards changes tensors from before the blocks, and prints what came out of them.
    pub(super) fn blocks(&mut self) {
        let (kind, outside) = (self.kind(), self.tensors.len());
        let rare = self.fresh(kind);
        self.tensors.truncate(outside);
        let common = self.fresh(kind);
        let style = Style { kind, rare: &rare, is_quiet: self.random.percent(50), room: MOST_ROOM };
        let count = self.tensors.len();
        self.construct(style);
        let after = self.tensors[count..].to_vec();
        self.update(&rare, kind);
        if self.random.percent(50) {
            self.update(&common, kind);
        }
        after.iter().rev().take(2).for_each(|(tensor, kind)| self.print(tensor, *kind));
    }

    fn construct(&mut self, style: Style) {
        if self.random.percent(if style.room == MOST_ROOM { 25 } else { 65 }) {
            self.join(style)
        } else {
            self.repeat(style)
        }
    }

    fn contents(&mut self, style: Style) {
        if !style.is_quiet {
            self.statements(2);
        }
        if style.room > 0 && self.random.percent(if style.is_quiet { 90 } else { 50 }) {
            self.construct(Style { room: style.room - 1, ..style });
        }
    }

    fn label(&mut self) -> String {
        self.name().replace('%', "^")
    }

    /// The target of a branch to a block that [`Self::open`] begins.
    fn edge(&mut self, label: &str, counter: &str, kinds: &[Kind]) -> String {
        format!("{label}({counter}, {} : index, {})", self.tensors_of(kinds), list(kinds))
    }

    /// Returns the block's counter.
    fn open(&mut self, label: &str, kinds: &[Kind]) -> String {
        let (counter, arguments) = (self.name(), self.names(kinds.len()));
        self.line(format!("{label}({counter}: index, {}):", typed(&arguments, kinds)));
        self.add_tensors(&arguments, kinds);
        counter
    }

    fn join(&mut self, style: Style) {
        let ([arm, end], kinds) = ([(); 2].map(|()| self.label()), vec![style.kind; 1 + self.random.below(2)]);
        let (condition, around, outside) = (self.condition(), self.edge(&end, "%c0", &kinds), self.tensors.len());
        self.line(format!("cf.cond_br {condition}, {arm}, {around}"));
        self.line(format!("{arm}:"));
        self.contents(style);
        if self.random.percent(70) {
            self.tensors.push((style.rare.into(), style.kind));
        }
        let through = self.edge(&end, "%c0", &kinds);
        self.line(format!("cf.br {through}"));
        self.tensors.truncate(outside);
        self.open(&end, &kinds);
    }

    /// A loop whose exit is before its body or after it, and is the first or the second target of its branch.
    fn repeat(&mut self, style: Style) {
        let ([head, body, exit], kinds) = ([(); 3].map(|()| self.label()), vec![style.kind; 1 + self.random.below(2)]);
        let entry = self.edge(&head, "%c0", &kinds);
        self.line(format!("cf.br {entry}"));
        let (counter, tests_first) = (self.open(&head, &kinds), self.random.percent(60));
        if !tests_first {
            self.contents(style);
        }
        let (predicate, targets) = self.random.pick(&[("slt", [&body, &exit]), ("sge", [&exit, &body])]);
        let (test, at_exit) =
            (self.value(format!("arith.cmpi {predicate}, {counter}, %c2 : index")), self.tensors.len());
        self.line(format!("cf.cond_br {test}, {}", list(targets)));
        self.line(format!("{body}:"));
        if tests_first {
            self.contents(style);
        }
        let next = self.value(format!("arith.addi {counter}, %c1 : index"));
        let again = self.edge(&head, &next, &kinds);
        self.line(format!("cf.br {again}"));
        self.tensors.truncate(at_exit);
        self.line(format!("{exit}:"));
    }
}
