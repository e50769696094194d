//! Bounds, subscripts and constraints, as affine expressions or as `arith` operations.

use super::{Printer, Size};
use crate::index::{Division, Index, Linear, SIZES, Term};
use crate::kernel::{Constraint, Form};
use crate::list;

/// A variable or size that an expression uses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Atom {
    Variable(usize),
    Size(usize),
}

impl Printer<'_> {
    /// The form for a statement here: that of the innermost loop.
    pub fn form(&self) -> Form {
        self.loops.last().map_or(Form::Affine, |enclosing| enclosing.form)
    }

    /// Whether an affine map can express `index`, on operands that are valid dimensions and symbols.
    pub fn is_affine(&self, index: &Index) -> bool {
        let valid = |atom| !matches!(atom, Atom::Variable(depth) if self.loops[depth].form != Form::Affine);
        matches!(index.term, None | Some(Term::Divided(_, Division::Floor | Division::Ceiling | Division::Modulo, _)))
            && self.atoms(&[*index]).into_iter().all(valid)
    }

    /// `affine_map<...>(dimensions)[symbols]` with a result for each of `indices`.
    pub fn affine_map(&self, indices: &[Index]) -> String {
        self.applied("affine_map", "->", indices, list)
    }

    pub fn affine_set(&self, constraints: &[Constraint]) -> String {
        let indices: Vec<Index> = constraints.iter().map(|constraint| constraint.index).collect();
        self.applied("affine_set", ":", &indices, |sides| {
            let relations = constraints.iter().map(|constraint| if constraint.equality { "==" } else { ">=" });
            list(sides.iter().zip(relations).map(|(side, relation)| format!("{side} {relation} 0")))
        })
    }

    fn applied(&self, keyword: &str, arrow: &str, indices: &[Index], body: impl Fn(Vec<String>) -> String) -> String {
        let formal = |atom| match atom {
            Atom::Variable(depth) => format!("d{depth}"),
            Atom::Size(number) => format!("s{number}"),
        };
        let atoms = self.atoms(indices);
        let (dimensions, symbols) = atoms.split_at(atoms.partition_point(|atom| matches!(atom, Atom::Variable(_))));
        let inputs = |name: &dyn Fn(Atom) -> String| {
            let [dimensions, symbols] = [dimensions, symbols].map(|atoms| list(atoms.iter().map(|&atom| name(atom))));
            if symbols.is_empty() { format!("({dimensions})") } else { format!("({dimensions})[{symbols}]") }
        };
        let results = body(indices.iter().map(|index| self.expression(index, &formal)).collect());
        format!("{keyword}<{} {arrow} ({results})>{}", inputs(&formal), inputs(&|atom| self.name(atom)))
    }

    /// An affine expression on SSA names, as in the subscripts of `affine.load`.
    pub fn inline_expression(&self, index: &Index) -> String {
        self.expression(index, &|atom| match atom {
            Atom::Variable(_) => self.name(atom),
            Atom::Size(_) => format!("symbol({})", self.name(atom)),
        })
    }

    fn expression(&self, index: &Index, name: &dyn Fn(Atom) -> String) -> String {
        let (terms, constant) = self.terms(index.linear);
        let product = |(atom, factor)| if factor == 1 { name(atom) } else { format!("{} * {factor}", name(atom)) };
        let mut addends: Vec<String> = terms.into_iter().map(product).collect();
        if let Some(Term::Divided(dividend, division, divisor)) = index.term {
            let operator = match division {
                Division::Floor => "floordiv",
                Division::Ceiling => "ceildiv",
                _ => "mod",
            };
            addends.push(format!("({}) {operator} {divisor}", self.expression(&dividend.into(), name)));
        }
        if constant != 0 || addends.is_empty() {
            addends.push(constant.to_string());
        }
        addends.join(" + ").replace("+ -", "- ")
    }

    /// Computes `index` as a value of type `index`.
    pub fn index(&mut self, index: Index, form: Form) -> String {
        let value = self.extreme("max", &[index], form);
        if !self.kernel.for_passes || !self.random.percent(4) {
            return value;
        }
        let (parts, basis) = (self.fresh("v"), self.random.pick(&["4", "3", "2, 5"]));
        let count = basis.split(',').count() + 1;
        self.line(format!(
            "{parts}:{count} = affine.delinearize_index {value} into ({basis}) : {}",
            list(vec!["index"; count])
        ));
        let digits = list((0..count).map(|digit| format!("{parts}#{digit}")));
        self.define(format!("affine.linearize_index [{digits}] by ({basis}) : index"))
    }

    /// Computes the "min" or "max" of `indices` as a value of type `index`.
    pub fn extreme(&mut self, which: &str, indices: &[Index], form: Form) -> String {
        if form == Form::Affine {
            match *indices {
                [Index { linear, term: Some(Term::Min(left, right)) }] => {
                    return self.extreme("min", &[(linear + left).into(), (linear + right).into()], form);
                }
                [Index { linear, term: Some(Term::Max(left, right)) }] => {
                    return self.extreme("max", &[(linear + left).into(), (linear + right).into()], form);
                }
                _ if indices.iter().all(|index| self.is_affine(index)) => {
                    let operation = if indices.len() == 1 { "apply" } else { which };
                    return self.define(format!("affine.{operation} {}", self.affine_map(indices)));
                }
                _ => {}
            }
        }
        if form != Form::Narrow {
            return self.arithmetic_extreme(which, indices, "index");
        }
        let narrow = self.arithmetic_extreme(which, indices, "i32");
        self.define(format!("arith.index_cast {narrow} : i32 to index"))
    }

    pub fn arithmetic_extreme(&mut self, which: &str, indices: &[Index], kind: &str) -> String {
        let values: Vec<String> = indices.iter().map(|&index| self.arithmetic(index, kind)).collect();
        let extreme = values.into_iter().reduce(|left, right| self.operate(&format!("{which}si"), &left, &right, kind));
        extreme.expect("there is a bound")
    }

    /// Computes `index` with `arith` operations on `kind`.
    pub fn arithmetic(&mut self, index: Index, kind: &str) -> String {
        let mut sum = index.term.map(|term| self.term(term, kind));
        let (terms, constant) = self.terms(index.linear);
        for (atom, factor) in terms {
            let mut value = self.name(atom);
            if kind != "index" {
                value = self.define(format!("arith.index_cast {value} : index to {kind}"));
            }
            let subtracts = factor < 0 && sum.is_some();
            let factor = if subtracts { -factor } else { factor };
            if factor != 1 {
                let factor = self.constant(factor, kind);
                value = self.operate("muli", &value, &factor, kind);
            }
            sum = Some(match sum {
                Some(sum) => self.operate(if subtracts { "subi" } else { "addi" }, &sum, &value, kind),
                None => value,
            });
        }
        match sum {
            None => self.constant(constant, kind),
            Some(sum) if constant == 0 => sum,
            Some(sum) => {
                let magnitude = self.constant(constant.abs(), kind);
                self.operate(if constant < 0 { "subi" } else { "addi" }, &sum, &magnitude, kind)
            }
        }
    }

    fn term(&mut self, term: Term, kind: &str) -> String {
        match term {
            Term::Min(left, right) => self.arithmetic_extreme("min", &[left.into(), right.into()], kind),
            Term::Max(left, right) => self.arithmetic_extreme("max", &[left.into(), right.into()], kind),
            Term::Data { value, modulus } => {
                let (value, modulus) = (self.values[value].clone(), self.constant(modulus, "i32"));
                let narrow = self.operate("remui", &value, &modulus, "i32");
                if kind == "i32" { narrow } else { self.define(format!("arith.index_cast {narrow} : i32 to {kind}")) }
            }
            Term::Divided(dividend, division, divisor) => {
                let (dividend, divisor) = (self.arithmetic(dividend.into(), kind), self.constant(divisor, kind));
                let operation = match division {
                    Division::Floor | Division::Modulo => "floordivsi",
                    Division::Ceiling => "ceildivsi",
                    Division::Truncated => "divsi",
                    Division::Remainder => "remsi",
                };
                let result = self.operate(operation, &dividend, &divisor, kind);
                if division != Division::Modulo {
                    return result;
                }
                let multiple = self.operate("muli", &result, &divisor, kind);
                self.operate("subi", &dividend, &multiple, kind)
            }
        }
    }

    pub fn operate(&mut self, operation: &str, left: &str, right: &str, kind: &str) -> String {
        self.define(format!("arith.{operation} {left}, {right} : {kind}"))
    }

    /// The nonzero terms of `linear`, and its constant with the constant sizes added in.
    fn terms(&self, linear: Linear) -> (Vec<(Atom, i64)>, i64) {
        let (known, unknown): (Vec<usize>, _) = (0..SIZES).partition(|&number| self.sizes[number] == Size::Constant);
        let variables = linear.variables.iter().enumerate().map(|(depth, &factor)| (Atom::Variable(depth), factor));
        let sizes = unknown.into_iter().map(|number| (Atom::Size(number), linear.sizes[number]));
        let known: i64 = known.into_iter().map(|number| linear.sizes[number] * self.kernel.sizes[number]).sum();
        (variables.chain(sizes).filter(|&(_, factor)| factor != 0).collect(), linear.constant + known)
    }

    /// What `indices` use, variables first.
    fn atoms(&self, indices: &[Index]) -> Vec<Atom> {
        let terms = indices.iter().flat_map(Index::parts).flat_map(|linear| self.terms(linear).0);
        let mut atoms: Vec<Atom> = terms.map(|(atom, _)| atom).collect();
        atoms.sort_unstable();
        atoms.dedup();
        atoms
    }

    fn name(&self, atom: Atom) -> String {
        match atom {
            Atom::Variable(depth) => self.loops[depth].variable.clone(),
            Atom::Size(number) => self.size_names[number].clone(),
        }
    }
}
