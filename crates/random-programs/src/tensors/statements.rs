//! The statements without control flow. None leaves an element unset.

use super::writer::{Kind, Writer};
use crate::list;
use Kind::{Half, Long, Open, Short, Square};

impl Writer {
    pub(super) fn statement(&mut self) {
        let kind = self.kind();
        match self.random.below(if self.depth < 3 { 26 } else { 20 }) {
            0..=3 => drop(self.updated(kind)),
            4..=6 => self.generic(kind),
            7 | 8 => drop(self.slice()),
            9 | 10 => self.insert_slice(),
            11..=13 => self.update_slice(),
            14 => self.reshape(),
            15 => self.grow(),
            16 => self.named(),
            17 => {
                let (condition, pair) = (self.condition(), self.tensors_of(&[kind; 2]));
                self.define(kind, format!("arith.select {condition}, {pair} : {kind}"));
            }
            18 => self.call(self.functions.len()),
            19 => {
                let tensor = self.tensor(kind);
                self.print(&tensor, kind);
            }
            _ => self.control(),
        }
    }

    fn empty(&mut self, kind: Kind) -> String {
        self.value(format!("tensor.empty({}) : {kind}", if kind == Open { "%c4" } else { "" }))
    }

    pub(super) fn fresh(&mut self, kind: Kind) -> String {
        if kind != Open && self.random.percent(40) {
            let (&length, rows) = kind.sizes().split_last().expect("it has a dimension");
            let mut row = || format!("[{}]", list((0..length).map(|_| self.random.within(-9..=9))));
            let elements = rows.first().map_or_else(String::new, |&count| list((1..count).map(|_| row())));
            let elements = if rows.is_empty() { row() } else { format!("[{elements}, {}]", row()) };
            return self.define(kind, format!("arith.constant dense<{elements}> : {kind}"));
        }
        let scalar = self.scalar();
        if kind.sizes().len() == 1 && self.random.percent(50) {
            let ([index, narrow, sum], sizes) = ([(); 3].map(|()| self.name()), if kind == Open { "%c4" } else { "" });
            let body = format!(
                "{narrow} = arith.index_cast {index} : index to i32 {sum} = arith.addi {narrow}, {scalar} : i32"
            );
            return self.define(
                kind,
                format!("tensor.generate {sizes} {{ ^bb0({index}: index): {body} tensor.yield {sum} : i32 }} : {kind}"),
            );
        }
        let empty = self.empty(kind);
        self.define(kind, format!("linalg.fill ins({scalar} : i32) outs({empty} : {kind}) -> {kind}"))
    }

    fn updated(&mut self, kind: Kind) -> String {
        let old = self.tensor(kind);
        self.update(&old, kind)
    }

    /// `old` with some or all of its elements changed.
    pub(super) fn update(&mut self, old: &str, kind: Kind) -> String {
        let (scalar, subscripts) = (self.scalar(), self.subscripts(kind));
        let operation = match self.random.below(7) {
            0 | 1 => format!("tensor.insert {scalar} into {old}[{subscripts}] : {kind}"),
            2 => format!("linalg.fill ins({scalar} : i32) outs({old} : {kind}) -> {kind}"),
            3 => {
                let lanes = self.value(format!("vector.broadcast {scalar} : i32 to vector<4xi32>"));
                format!("vector.transfer_write {lanes}, {old}[{subscripts}] : vector<4xi32>, {kind}")
            }
            4 if self.random.percent(30) => {
                format!(
                    "bufferization.materialize_in_destination {} in {old} : ({kind}, {kind}) -> {kind}",
                    self.tensor(kind)
                )
            }
            4 => format!("arith.subi {old}, {} : {kind}", self.tensor(kind)),
            _ => {
                format!("linalg.add ins({old}, {} : {kind}, {kind}) outs({old} : {kind}) -> {kind}", self.tensor(kind))
            }
        };
        self.define(kind, operation)
    }

    /// A nest that may read its input in another order, its output, and another tensor from inside.
    fn generic(&mut self, kind: Kind) {
        let (loops, others): (_, &[&str]) = match kind {
            Short | Open => ("i", &["i", "i", "3 - i"]),
            Long => ("i", &["i", "i", "7 - i", "i floordiv 2"]),
            Half => ("i, j", &["i, j", "i, j", "0, j"]),
            Square => ("i, j", &["i, j", "j, i"]),
        };
        let maps = list(
            [self.random.pick(others), loops, loops].map(|results| format!("affine_map<({loops}) -> ({results})>")),
        );
        let (inputs, reads_output) = (self.tensors_of(&[kind; 2]), self.random.percent(35));
        let output = if !reads_output && self.random.percent(50) { self.empty(kind) } else { self.tensor(kind) };
        let (inner, subscripts, [a, b, out, c, product, sum]) =
            (self.tensor(kind), self.subscripts(kind), [(); 6].map(|()| self.name()));
        let third = if self.random.percent(15) {
            format!("tensor.extract {inner}[{subscripts}] : {kind}")
        } else {
            "arith.constant 3 : i32".into()
        };
        let body = format!(
            "{c} = {third} {product} = arith.muli {a}, {c} : i32 {sum} = arith.addi {product}, {} : i32",
            if reads_output { &out } else { &b }
        );
        let iterators = list(kind.sizes().iter().map(|_| "\"parallel\""));
        let operands = format!("ins({inputs} : {kind}, {kind}) outs({output} : {kind})");
        let body = format!("{{ ^bb0({a}: i32, {b}: i32, {out}: i32): {body} linalg.yield {sum} : i32 }}");
        self.define(kind, format!("linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}} {operands} {body} -> {kind}"));
    }

    fn named(&mut self) {
        let square = self.tensor(Square);
        match self.random.below(3) {
            0 => {
                let kind = self.random.pick(&[Half, Square]);
                let (left, output) = (self.tensor(kind), self.tensor(kind));
                self.define(
                    kind,
                    format!("linalg.matmul ins({left}, {square} : {kind}, {Square}) outs({output} : {kind}) -> {kind}"),
                )
            }
            1 => {
                let output = if self.random.percent(50) { self.empty(Square) } else { self.tensor(Square) };
                self.define(
                    Square,
                    format!("linalg.transpose ins({square} : {Square}) outs({output} : {Square}) permutation = [1, 0]"),
                )
            }
            _ => {
                let (output, along) = (self.tensor(Short), self.random.below(2));
                self.define(Short, format!("linalg.reduce {{ arith.addi }} ins({square} : {Square}) outs({output} : {Short}) dimensions = [{along}]"))
            }
        };
    }

    /// The kinds of a part and of the whole, and the lists that say where the part lies.
    fn place(&mut self) -> (Kind, Kind, String) {
        let offset = if self.random.percent(50) { self.index() } else { self.random.below(3).to_string() };
        match self.random.below(7) {
            0 => (Short, Long, format!("[{}] [4] [1]", 4 * self.random.below(2))),
            1 => (Short, Long, format!("[{offset}] [4] [1]")),
            2 => (Short, Long, format!("[{}] [4] [2]", self.random.below(2))),
            3 => (Open, Long, format!("[{offset}] [%c4] [1]")),
            4 => (Short, Square, format!("[{offset}, 0] [1, 4] [1, 1]")),
            5 => (Short, Square, format!("[0, {offset}] [4, 1] [1, 1]")),
            _ => (Half, Square, format!("[{offset}, 0] [2, 4] [1, 1]")),
        }
    }

    fn slice(&mut self) -> (String, String, (Kind, Kind, String)) {
        let (part, kind, lists) = self.place();
        let whole = self.tensor(kind);
        (
            self.define(part, format!("tensor.extract_slice {whole}{lists} : {kind} to {part}")),
            whole,
            (part, kind, lists),
        )
    }

    fn insert_slice(&mut self) {
        let (part, kind, lists) = self.place();
        let (source, whole) = (self.tensor(part), self.tensor(kind));
        self.define(kind, format!("tensor.insert_slice {source} into {whole}{lists} : {part} into {kind}"));
    }

    /// Takes a slice, changes it, and puts it back, as tiling does.
    fn update_slice(&mut self) {
        let (slice, whole, (part, kind, lists)) = self.slice();
        let mut changed = self.update(&slice, part);
        if self.random.percent(30) {
            self.statement();
            changed = self.tensor(part);
        }
        let whole = if self.random.percent(85) { whole } else { self.tensor(kind) };
        self.define(kind, format!("tensor.insert_slice {changed} into {whole}{lists} : {part} into {kind}"));
    }

    fn reshape(&mut self) {
        let (from, to, name, between) = self.random.pick(&[
            (Half, Long, "collapse_shape", "[[0, 1]]"),
            (Long, Half, "expand_shape", "[[0, 1]] output_shape [2, 4]"),
            (Short, Open, "cast", ""),
            (Open, Short, "cast", ""),
        ]);
        let source = self.tensor(from);
        self.define(
            to,
            format!("tensor.{name} {source} {between} : {from} {} {to}", if name == "cast" { "to" } else { "into" }),
        );
    }

    fn grow(&mut self) {
        let (part, kind) = self.random.pick(&[(Short, Long), (Half, Square)]);
        if self.random.percent(50) {
            let pair = self.tensors_of(&[part; 2]);
            self.define(kind, format!("tensor.concat dim(0) {pair} : ({part}, {part}) -> {kind}"));
            return;
        }
        let (source, scalar, room) = (self.tensor(part), self.scalar(), part.sizes()[0]);
        let (low, rest) = (self.random.within(0..=room), ", 0".repeat(part.sizes().len() - 1));
        let indices = list(self.names(part.sizes().len()).iter().map(|name| format!("{name}: index")));
        let body = format!("{{ ^bb0({indices}): tensor.yield {scalar} : i32 }}");
        self.define(
            kind,
            format!("tensor.pad {source} low[{low}{rest}] high[{}{rest}] {body} : {part} to {kind}", room - low),
        );
    }
}
