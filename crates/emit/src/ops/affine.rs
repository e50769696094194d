//! Affine expressions, and the operations that apply them.

use loopwright_dialects::affine::{Access, AffineOp, AppliedMap, AppliedSet, DelinearizeIndex, MinMaxKind};
use loopwright_ir::{AffineBinary, AffineExpr, Op};

use super::layout::{product, sum};
use super::memory::Place;
use crate::printer::{Printer, Result, index};

/// The value of `expression`. Its sums and products wrap.
pub fn expression(expression: &AffineExpr, dims: &[String], symbols: &[String]) -> String {
    let mut writer = Writer { text: String::new(), dims, symbols };
    writer.signed(expression);
    writer.text
}

struct Writer<'a> {
    text: String,
    dims: &'a [String],
    symbols: &'a [String],
}

impl Writer<'_> {
    fn signed(&mut self, expression: &AffineExpr) {
        match expression {
            AffineExpr::Constant(value) => self.text += &index(*value),
            AffineExpr::Dim(position) => self.text += &self.dims[*position as usize],
            AffineExpr::Symbol(position) => self.text += &self.symbols[*position as usize],
            AffineExpr::Binary(AffineBinary::Add | AffineBinary::Mul, _) => {
                self.text += "(int64_t)(";
                self.terms(expression);
                self.text += ")";
            }
            AffineExpr::Binary(operator, parts) => {
                self.text += &format!("lw_{}(", operator_name(*operator));
                self.signed(&parts.0);
                self.text += ", ";
                self.signed(&parts.1);
                self.text += ")";
            }
        }
    }

    /// An unsigned sum of products. Wrapping arithmetic is associative, so neither needs parentheses inside itself.
    fn terms(&mut self, expression: &AffineExpr) {
        let AffineExpr::Binary(AffineBinary::Add, parts) = expression else { return self.factors(expression) };
        self.terms(&parts.0);
        self.text += " + ";
        self.terms(&parts.1);
    }

    fn factors(&mut self, expression: &AffineExpr) {
        let AffineExpr::Binary(AffineBinary::Mul, parts) = expression else {
            self.text += "(uint64_t)";
            return self.signed(expression);
        };
        self.factors(&parts.0);
        self.text += " * ";
        self.factors(&parts.1);
    }
}

/// How the run time's functions name an operator.
pub fn operator_name(operator: AffineBinary) -> &'static str {
    match operator {
        AffineBinary::Add => "add",
        AffineBinary::Mul => "mul",
        AffineBinary::Mod => "mod",
        AffineBinary::FloorDiv => "floordiv",
        AffineBinary::CeilDiv => "ceildiv",
    }
}

impl Printer<'_> {
    pub(super) fn affine(&mut self, op: Op, affine: AffineOp) -> Result {
        let module = self.module;
        match affine {
            AffineOp::For(each) => self.affine_for(each)?,
            AffineOp::Parallel(each) => self.affine_parallel(each)?,
            AffineOp::If(branch) => {
                let condition = self.membership(&branch.condition(module));
                self.conditional(op, &condition, branch.then_block(module), branch.else_block(module))?;
            }
            AffineOp::Apply(apply) => self.bind(apply.result(module), &self.applied(&apply.applied(module))),
            AffineOp::MinMax(choice) => {
                let better = if choice.kind(module) == MinMaxKind::Min { "<" } else { ">" };
                let value = self.extreme(&choice.applied(module), better);
                self.define(choice.result(module), value);
            }
            AffineOp::DelinearizeIndex(split) => self.delinearize(split),
            AffineOp::LinearizeIndex(join) => {
                let (digits, basis) = (self.get_all(join.multi_index(module)), self.mixed(&join.inner_basis(module)));
                let mut linear = digits.first().cloned().unwrap_or(index(0));
                for (digit, size) in digits.iter().skip(1).zip(&basis) {
                    linear = self.named("int64_t", &sum(&product(&linear, size), digit));
                }
                self.define(join.linear_index(module), linear);
            }
            AffineOp::Load(load) => self.load(load.result(module), &self.access(&load.access(module))),
            AffineOp::Store(store) => self.store(store.value(module), &self.access(&store.access(module))),
            AffineOp::VectorLoad(load) => self.vector_load(load.result(module), &self.access(&load.access(module))),
            AffineOp::VectorStore(store) => self.vector_store(store.value(module), &self.access(&store.access(module))),
            AffineOp::Prefetch(hint) if hint.is_data_cache(module) => {
                self.prefetch(&self.access(&hint.access(module)), hint.is_write(module), hint.locality(module));
            }
            AffineOp::DmaStart(start) => {
                let [source, target, _] = start.accesses(module).map(|access| self.access(&access));
                let stride = start.stride(module).map(|stride| (stride.stride, stride.elements_per_stride));
                self.transfer(&source, &target, start.element_count(module), stride);
            }
            AffineOp::Prefetch(_) | AffineOp::DmaWait(_) => {}
            AffineOp::Yield(_) => return Err(self.unsupported(op)),
        }
        Ok(())
    }

    fn applied(&self, applied: &AppliedMap) -> Vec<String> {
        let (dims, symbols) = (self.get_all(applied.dims()), self.get_all(applied.symbols()));
        applied.results().iter().map(|result| expression(result, &dims, &symbols)).collect()
    }

    fn access(&self, access: &Access) -> Place {
        Place { memref: self.memref(access.memref), indices: self.applied(&access.subscripts) }
    }

    /// Evaluates the result of a map that is `better`, which is `<` or `>`, than the others.
    pub(super) fn extreme(&mut self, applied: &AppliedMap, better: &str) -> String {
        let results: Vec<_> = self.applied(applied).iter().map(|result| self.named("int64_t", result)).collect();
        let best =
            results.into_iter().reduce(|a, b| self.variable("int64_t", &format!("{a} {better} {b} ? {a} : {b}")));
        best.expect("the verifier demands a result")
    }

    fn membership(&self, condition: &AppliedSet) -> String {
        let tests = condition.set.constraints().iter().zip(self.applied(&condition.expressions()));
        let tests =
            tests.map(|(constraint, value)| format!("{value} {} 0", if constraint.is_equality { "==" } else { ">=" }));
        tests.reduce(|all, test| all + " && " + &test).unwrap_or("1".into())
    }

    fn delinearize(&mut self, split: DelinearizeIndex) {
        let module = self.module;
        let Some((&first, inner)) = split.multi_index(module).split_first() else { return };
        let mut rest = self.get(split.linear_index(module));
        for (&digit, size) in inner.iter().zip(self.mixed(&split.inner_basis(module))).rev() {
            self.define(digit, format!("lw_mod({rest}, {size})"));
            rest = self.variable("int64_t", &format!("lw_floordiv({rest}, {size})"));
        }
        self.define(first, rest);
    }
}
