//! Functions, branches and loops, each of which passes tensors on.

use super::writer::{Kind, Writer};
use crate::list;

pub(super) fn typed(names: &[String], kinds: &[Kind]) -> String {
    list(names.iter().zip(kinds).map(|(name, kind)| format!("{name}: {kind}")))
}

impl Writer {
    fn begin(&mut self, heading: String) {
        self.line(heading);
        self.depth = 1;
        (self.tensors, self.indices) = (Vec::new(), vec!["%c0".into(), "%c1".into(), "%c2".into()]);
        (0..=4).for_each(|number| self.line(format!("%c{number} = arith.constant {number} : index")));
        self.line("%zero = arith.constant 0 : i32");
    }

    fn end(&mut self, exit: String) {
        self.line(exit);
        self.depth = 0;
        self.line("}");
    }

    pub(super) fn function(&mut self) {
        let (number, parameters, results) = (self.functions.len(), self.kinds(), self.kinds());
        let (names, visibility) = (self.names(parameters.len()), if self.random.percent(75) { "private " } else { "" });
        self.begin(format!(
            "func.func {visibility}@f{number}(%count: index, {}) -> ({}) {{",
            typed(&names, &parameters),
            list(&results)
        ));
        self.add_tensors(&names, &parameters);
        self.statements(4);
        if self.is_free && self.random.percent(25) {
            let (deeper, less) =
                (self.value("arith.cmpi sgt, %count, %c0 : index"), self.value("arith.subi %count, %c1 : index"));
            self.branch(&deeper, &results, |this| this.call_of(number, &less, &parameters, &results));
        }
        if self.is_free && self.random.percent(50) {
            self.blocks();
        }
        let returned = self.tensors_of(&results);
        self.end(format!("return {returned} : {}", list(&results)));
        self.functions.push((parameters, results));
    }

    pub(super) fn main(&mut self) {
        self.begin("func.func @main() {".into());
        for _ in 0..self.random.within(2..=4) {
            self.statements(4);
            self.call(self.functions.len());
            if self.is_free && self.random.percent(60) {
                self.blocks();
            }
        }
        let count = self.tensors.len();
        for (number, (tensor, kind)) in self.tensors.clone().into_iter().enumerate() {
            if number + 2 >= count || self.random.percent(15) {
                self.print(&tensor, kind);
            }
        }
        self.end("return".into());
    }

    pub(super) fn statements(&mut self, most: i64) {
        (0..self.random.within(1..=most)).for_each(|_| self.statement());
    }

    /// Calls one of the first `count` functions.
    pub(super) fn call(&mut self, count: usize) {
        if count > 0 {
            let number = self.random.below(count);
            let (parameters, results) = self.functions[number].clone();
            self.call_of(number, "%c2", &parameters, &results);
        }
    }

    fn call_of(&mut self, number: usize, count: &str, parameters: &[Kind], results: &[Kind]) {
        let (arguments, names) = (self.tensors_of(parameters), self.names(results.len()));
        self.line(format!(
            "{} = func.call @f{number}({count}, {arguments}) : (index, {}) -> ({})",
            list(&names),
            list(parameters),
            list(results)
        ));
        self.add_tensors(&names, results);
    }

    /// A region's contents, up to a `terminator` that passes tensors of these kinds.
    fn body(&mut self, arguments: &[String], kinds: &[Kind], terminator: &str, fill: impl FnOnce(&mut Self)) {
        let (tensors, indices) = (self.tensors.len(), self.indices.len());
        self.depth += 1;
        self.add_tensors(arguments, kinds);
        fill(self);
        let passed = self.tensors_of(kinds);
        self.line(format!("{terminator} {passed} : {}", list(kinds)));
        self.depth -= 1;
        self.tensors.truncate(tensors);
        self.indices.truncate(indices);
    }

    fn branch(&mut self, condition: &str, kinds: &[Kind], then: impl FnOnce(&mut Self)) {
        let results = self.names(kinds.len());
        self.line(format!("{} = scf.if {condition} -> ({}) {{", list(&results), list(kinds)));
        self.body(&[], kinds, "scf.yield", then);
        self.line("} else {");
        self.body(&[], kinds, "scf.yield", |this| (0..this.random.below(3)).for_each(|_| this.statement()));
        self.line("}");
        self.add_tensors(&results, kinds);
    }

    pub(super) fn control(&mut self) {
        let (kinds, choice) = (self.kinds(), self.random.below(10));
        if choice < 3 {
            let condition = self.condition();
            return self.branch(&condition, &kinds, |this| this.statements(3));
        }
        if choice == 3 {
            return self.forall();
        }
        let [results, arguments] = [(); 2].map(|()| self.names(kinds.len()));
        let (counter, trips, types) = (self.name(), self.random.below(4), list(&kinds));
        let carried =
            list(arguments.iter().zip(&kinds).map(|(argument, &kind)| format!("{argument} = {}", self.tensor(kind))));
        let counted = |this: &mut Self| {
            this.indices.push(counter.clone());
            this.statements(4);
        };
        match choice {
            4 => {
                let index = self.index();
                self.line(format!("{} = scf.index_switch {index} -> {types} case 1 {{", list(&results)));
                self.body(&[], &kinds, "scf.yield", |this| this.statements(2));
                self.line("} default {");
                self.body(&[], &kinds, "scf.yield", |this| this.statements(2));
            }
            5 => {
                let ([total, before], inner) = ([(); 2].map(|()| self.name()), self.names(kinds.len()));
                self.line(format!(
                    "{total}, {} = scf.while ({before} = %c0, {carried}) : (index, {types}) -> (index, {types}) {{",
                    list(&results)
                ));
                let goes_on = self.value(format!("arith.cmpi slt, {before}, %c{trips} : index"));
                self.body(&arguments, &kinds, &format!("scf.condition({goes_on}) {before},"), |this| {
                    (0..this.random.below(2)).for_each(|_| this.statement())
                });
                self.count_first();
                self.line(format!("}} do {{ ^bb0({counter}: index, {}):", typed(&inner, &kinds)));
                let next = self.value(format!("arith.addi {counter}, %c1 : index"));
                self.body(&inner, &kinds, &format!("scf.yield {next},"), counted);
                self.count_first();
            }
            6 => {
                self.line(format!(
                    "{} = affine.for {counter} = 0 to {trips} iter_args({carried}) -> ({types}) {{",
                    list(&results)
                ));
                self.body(&arguments, &kinds, "affine.yield", counted);
            }
            _ => {
                self.line(format!(
                    "{} = scf.for {counter} = %c0 to %c{trips} step %c1 iter_args({carried}) -> ({types}) {{",
                    list(&results)
                ));
                self.body(&arguments, &kinds, "scf.yield", counted);
            }
        }
        self.line("}");
        self.add_tensors(&results, &kinds);
    }

    /// Adds the type of a counter to the front of the list that ends the last line.
    fn count_first(&mut self) {
        let colon = self.text.rfind(" : ").expect("the line has types");
        self.text.insert_str(colon + 3, "index, ");
    }

    /// Each iteration changes one row.
    fn forall(&mut self) {
        let (square, row, output) = (Kind::Square, Kind::Short, self.tensor(Kind::Square));
        let ([result, counter, shared], outside) = ([(); 3].map(|()| self.name()), self.tensors.len());
        self.line(format!(
            "{result} = scf.forall ({counter}) in (4) shared_outs({shared} = {output}) -> ({square}) {{"
        ));
        let lists = format!("[{counter}, 0] [1, 4] [1, 1]");
        let old = self.define(row, format!("tensor.extract_slice {shared}{lists} : {square} to {row}"));
        let new = self.update(&old, row);
        self.line(format!("scf.forall.in_parallel {{ tensor.parallel_insert_slice {new} into {shared}{lists} : {row} into {square} }} }}"));
        self.tensors.truncate(outside);
        self.tensors.push((result, square));
    }
}
