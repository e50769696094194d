//! The text of a program, and the tensors that are in scope at its end.

use std::fmt::{self, Display};

use crate::{Random, list};

/// The types of tensor. An open one always has four elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Short,
    Open,
    Long,
    Half,
    Square,
}

impl Kind {
    pub(super) const ALL: [Self; 5] = [Self::Short, Self::Open, Self::Long, Self::Half, Self::Square];

    pub(super) fn sizes(self) -> &'static [i64] {
        match self {
            Self::Short | Self::Open => &[4],
            Self::Long => &[8],
            Self::Half => &[2, 4],
            Self::Square => &[4, 4],
        }
    }

    pub(super) fn vector(self) -> String {
        format!("vector<{}i32>", self.sizes().iter().map(|size| format!("{size}x")).collect::<String>())
    }
}

impl Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&if *self == Self::Open {
            "tensor<?xi32>".into()
        } else {
            self.vector().replace("vector", "tensor")
        })
    }
}

pub(super) struct Writer {
    pub random: Random,
    pub text: String,
    /// Whether there may be recursion and blocks.
    pub is_free: bool,
    pub tensors: Vec<(String, Kind)>,
    /// Values of type `index` from 0 to 2.
    pub indices: Vec<String>,
    /// The parameters and results of each function. All take a count first, which ends a recursion.
    pub functions: Vec<(Vec<Kind>, Vec<Kind>)>,
    pub depth: usize,
    names: usize,
}

impl Writer {
    pub(super) fn new(random: Random, is_free: bool) -> Self {
        Self {
            random,
            is_free,
            text: String::new(),
            tensors: Vec::new(),
            indices: Vec::new(),
            functions: Vec::new(),
            depth: 0,
            names: 0,
        }
    }

    pub(super) fn line(&mut self, line: impl Display) {
        self.text += &format!("{}{line}\n", "  ".repeat(self.depth));
    }

    pub(super) fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    pub(super) fn names(&mut self, count: usize) -> Vec<String> {
        (0..count).map(|_| self.name()).collect()
    }

    /// A value that later statements do not pick.
    pub(super) fn value(&mut self, operation: impl Display) -> String {
        let name = self.name();
        self.line(format!("{name} = {operation}"));
        name
    }

    pub(super) fn define(&mut self, kind: Kind, operation: impl Display) -> String {
        let name = self.value(operation);
        self.tensors.push((name.clone(), kind));
        name
    }

    pub(super) fn add_tensors(&mut self, names: &[String], kinds: &[Kind]) {
        self.tensors.extend(names.iter().cloned().zip(kinds.iter().copied()));
    }

    pub(super) fn kind(&mut self) -> Kind {
        self.random.pick(&Kind::ALL)
    }

    pub(super) fn kinds(&mut self) -> Vec<Kind> {
        let first = self.kind();
        (0..self.random.within(1..=3)).map(|_| if self.random.percent(60) { first } else { self.kind() }).collect()
    }

    /// Mostly the latest of its kind, so that chains form which can run in place.
    pub(super) fn tensor(&mut self, kind: Kind) -> String {
        let fitting: Vec<String> =
            self.tensors.iter().filter(|each| each.1 == kind).map(|each| each.0.clone()).collect();
        match fitting.len() {
            count if count == 0 || self.random.percent(5) => self.fresh(kind),
            count if self.random.percent(55) => fitting[count - 1].clone(),
            count => fitting[self.random.below(count)].clone(),
        }
    }

    pub(super) fn tensors_of(&mut self, kinds: &[Kind]) -> String {
        list(kinds.iter().map(|&kind| self.tensor(kind)))
    }

    pub(super) fn index(&mut self) -> String {
        let at = self.random.below(self.indices.len());
        self.indices[at].clone()
    }

    pub(super) fn subscripts(&mut self, kind: Kind) -> String {
        list(
            kind.sizes()
                .iter()
                .map(|&size| if size > 2 { self.index() } else { format!("%c{}", self.random.below(2)) }),
        )
    }

    pub(super) fn scalar(&mut self) -> String {
        if self.tensors.is_empty() || self.random.percent(50) {
            let number = self.random.within(-9..=9);
            return self.value(format!("arith.constant {number} : i32"));
        }
        let (tensor, kind) = self.tensors[self.random.below(self.tensors.len())].clone();
        let subscripts = self.subscripts(kind);
        self.value(format!("tensor.extract {tensor}[{subscripts}] : {kind}"))
    }

    pub(super) fn condition(&mut self) -> String {
        let scalar = self.scalar();
        self.value(format!("arith.trunci {scalar} : i32 to i1"))
    }

    pub(super) fn print(&mut self, tensor: &str, kind: Kind) {
        let origin = list(kind.sizes().iter().map(|_| "%c0"));
        let all = self.value(format!("vector.transfer_read {tensor}[{origin}], %zero : {kind}, {}", kind.vector()));
        self.line(format!("vector.print {all} : {}", kind.vector()));
    }
}
