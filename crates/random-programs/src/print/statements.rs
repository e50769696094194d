//! Loops, branches, accesses and scalar arithmetic.

use super::{Enclosing, Printer, binding};
use crate::index::Index;
use crate::kernel::{Access, Block, Condition, Constraint, Expression, Form, If, Loop, Scalar, Statement, Storage};
use crate::list;
use crate::number::{Element, Function, Operator};

impl Printer<'_> {
    pub fn block(&mut self, block: &Block, terminator: &str) {
        block.statements.iter().for_each(|statement| self.statement(statement));
        let values: Vec<String> = block.yields.iter().map(|scalar| self.scalar(scalar)).collect();
        for statement in &block.statements {
            if let Statement::Declare { array, .. } = *statement
                && self.kernel.arrays[array].storage == Storage::Heap
            {
                self.line(format!("memref.dealloc %a{array} : {}", self.types[array]));
            }
        }
        if !values.is_empty() {
            let kinds = list(block.yields.iter().map(|scalar| scalar.element));
            self.line(format!("{terminator} {} : {kinds}", list(values)));
        } else if terminator == "return" {
            self.line(terminator.into());
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Declare { array, fill } => self.declare(*array, *fill),
            Statement::Define(value, scalar) => self.values[*value] = self.scalar(scalar),
            Statement::Store(access, scalar) => {
                let (value, (dialect, element)) = (self.scalar(scalar), self.access(access));
                self.line(format!("{dialect}.store {value}, {element}"));
            }
            Statement::Loop(nest) if self.is_parallel(nest) => self.parallel(nest),
            Statement::Loop(nest) => self.sequential(nest),
            Statement::If(branch) => self.branch(branch),
        }
    }

    fn is_parallel(&self, nest: &Loop) -> bool {
        nest.parallel && !self.racing.contains(&nest.number)
    }

    /// The form that `nest` asks for, unless its bounds rule that out.
    fn form_of(&self, nest: &Loop) -> Form {
        let affine = nest.lower.iter().chain(&nest.upper).all(|bound| self.is_affine(bound));
        if nest.form == Form::Affine && !affine { Form::Scf } else { nest.form }
    }

    fn sequential(&mut self, nest: &Loop) {
        let (form, mut variable) = (self.form_of(nest), self.fresh("i"));
        let narrow = form == Form::Narrow && self.random.percent(40);
        let range = if form == Form::Affine {
            let step = if nest.step == 1 { String::new() } else { format!(" step {}", nest.step) };
            format!("{} to {}{step}", self.affine_bound("max", &nest.lower), self.affine_bound("min", &nest.upper))
        } else {
            let [lower, upper, step] = self.scf_range(nest, form, narrow);
            format!("{lower} to {upper} step {step}")
        };
        let mut arguments = Vec::new();
        for carried in &nest.carried {
            let initial = self.scalar(&carried.initial);
            arguments.push(format!("{} = {initial}", self.name_value(carried.argument)));
        }
        let results: Vec<String> = nest.carried.iter().map(|carried| self.name_value(carried.result)).collect();
        let dialect = if form == Form::Affine { "affine" } else { "scf" };
        let mut header = format!("{}{dialect}.for {variable} = {range}", binding(&results));
        if !results.is_empty() {
            let kinds = list(nest.carried.iter().map(|carried| carried.initial.element));
            header += &format!(" iter_args({}) -> ({kinds})", list(arguments));
        }
        self.open(if narrow { header + " : i32" } else { header });
        if narrow {
            variable = self.define(format!("arith.index_cast {variable} : i32 to index"));
        }
        self.loops.push(Enclosing { variable, form });
        self.block(&nest.body, &format!("{dialect}.yield"));
        self.loops.pop();
        self.close();
    }

    fn affine_bound(&self, which: &str, bounds: &[Index]) -> String {
        if let [bound] = bounds {
            let constant = self.inline_expression(bound);
            return if constant.parse::<i64>().is_ok() { constant } else { self.affine_map(bounds) };
        }
        format!("{which} {}", self.affine_map(bounds))
    }

    fn scf_range(&mut self, nest: &Loop, form: Form, narrow: bool) -> [String; 3] {
        let [lower, upper] = [("max", &nest.lower), ("min", &nest.upper)].map(|(which, bounds)| {
            if narrow {
                return self.arithmetic_extreme(which, bounds, "i32");
            }
            let form = if self.random.percent(15) { Form::Affine } else { form };
            self.extreme(which, bounds, form)
        });
        [lower, upper, self.constant(nest.step, if narrow { "i32" } else { "index" })]
    }

    /// One operation for `nest` and the parallel loops that it holds perfectly, as far as their bounds allow.
    fn parallel(&mut self, nest: &Loop) {
        let (form, depth, mut band) = (self.form_of(nest), self.loops.len(), vec![nest]);
        while let [Statement::Loop(inner)] = &band[band.len() - 1].body.statements[..] {
            let mut parts = inner.lower.iter().chain(&inner.upper).flat_map(Index::parts);
            let rectangular = parts.all(|part| part.variables[depth..].iter().all(|&factor| factor == 0));
            if !(self.is_parallel(inner) && rectangular && self.form_of(inner) == form && self.random.percent(70)) {
                break;
            }
            band.push(inner);
        }
        let range = |nest: &&Loop| {
            if form != Form::Affine {
                return self.scf_range(nest, form, false);
            }
            let [lower, upper] = [("max", &nest.lower), ("min", &nest.upper)].map(|(which, bounds)| {
                let list = list(bounds.iter().map(|bound| self.inline_expression(bound)));
                if bounds.len() == 1 { list } else { format!("{which}({list})") }
            });
            [lower, upper, nest.step.to_string()]
        };
        let ranges: Vec<[String; 3]> = band.iter().map(range).collect();
        let [lower, upper, step] = [0, 1, 2].map(|part| list(ranges.iter().map(|range| &range[part])));
        let variables: Vec<String> = band.iter().map(|_| self.fresh("i")).collect();
        let dialect = if form == Form::Affine { "affine" } else { "scf" };
        self.open(format!("{dialect}.parallel ({}) = ({lower}) to ({upper}) step ({step})", list(&variables)));
        self.loops.extend(variables.into_iter().map(|variable| Enclosing { variable, form }));
        self.block(&band[band.len() - 1].body, "");
        self.loops.truncate(depth);
        self.close();
    }

    fn branch(&mut self, branch: &If) {
        let (dialect, condition) = match &branch.condition {
            Condition::All(constraints)
                if self.form() == Form::Affine && constraints.iter().all(|each| self.is_affine(&each.index)) =>
            {
                ("affine", self.affine_set(constraints))
            }
            Condition::All(constraints) => ("scf", self.conjunction(constraints)),
            Condition::Less(left, right) => ("scf", self.less(left, right)),
        };
        let results: Vec<String> = branch.results.iter().map(|&result| self.name_value(result)).collect();
        let kinds = list(branch.then.yields.iter().map(|scalar| scalar.element));
        let kinds = if results.is_empty() { kinds } else { format!(" -> ({kinds})") };
        let terminator = format!("{dialect}.yield");
        self.open(format!("{}{dialect}.if {condition}{kinds}", binding(&results)));
        self.block(&branch.then, &terminator);
        if !results.is_empty() || !branch.otherwise.statements.is_empty() {
            self.indent -= 1;
            self.open("} else".into());
            self.block(&branch.otherwise, &terminator);
        }
        self.close();
    }

    fn conjunction(&mut self, constraints: &[Constraint]) -> String {
        let kind = if self.form() == Form::Narrow { "i32" } else { "index" };
        let test = |constraint: &Constraint| {
            let (predicate, limit) =
                if constraint.equality { ("eq", 0) } else { self.random.pick(&[("sge", 0), ("sgt", -1)]) };
            let (value, limit) = (self.arithmetic(constraint.index, kind), self.constant(limit, kind));
            self.define(format!("arith.cmpi {predicate}, {value}, {limit} : {kind}"))
        };
        let tests: Vec<String> = constraints.iter().map(test).collect();
        tests
            .into_iter()
            .reduce(|left, right| self.operate("andi", &left, &right, "i1"))
            .expect("there is a constraint")
    }

    fn less(&mut self, left: &Scalar, right: &Scalar) -> String {
        let (element, left, right) = (left.element, self.scalar(left), self.scalar(right));
        let comparison = if element.is_float() { "cmpf olt" } else { "cmpi slt" };
        self.define(format!("arith.{comparison}, {left}, {right} : {element}"))
    }

    /// The dialect to load or store with, and the text from the memref to its type.
    fn access(&mut self, access: &Access) -> (&'static str, String) {
        let (array, form) = (access.array, self.form());
        let subscripts = access.subscripts.iter().zip(&self.layout.placements[array].origin);
        let subscripts: Vec<Index> =
            subscripts.map(|(index, &origin)| Index { linear: index.linear + origin, ..*index }).collect();
        let affine = form == Form::Affine && subscripts.iter().all(|index| self.is_affine(index));
        let affine = affine && !self.random.percent(3);
        let subscript = |index: Index| {
            if affine && !self.random.percent(4) { self.inline_expression(&index) } else { self.index(index, form) }
        };
        let subscripts = list(subscripts.into_iter().map(subscript));
        (if affine { "affine" } else { "memref" }, format!("%a{array}[{subscripts}] : {}", self.types[array]))
    }

    fn scalar(&mut self, scalar: &Scalar) -> String {
        let element = scalar.element;
        let operation = match &*scalar.expression {
            Expression::Constant(number) => return self.constant(number, element),
            Expression::Value(value) => return self.values[*value].clone(),
            Expression::Load(access) => {
                let (dialect, element) = self.access(access);
                format!("{dialect}.load {element}")
            }
            Expression::Index(index) => {
                format!("arith.index_cast {} : index to {element}", self.index(**index, self.form()))
            }
            Expression::Convert(operand) => {
                let from = operand.element;
                format!("arith.{} {} : {from} to {element}", conversion(from, element), self.scalar(operand))
            }
            Expression::Unary(function, operand) => {
                let name = match function {
                    Function::Negate => "arith.negf",
                    Function::Absolute => "math.absf",
                    Function::SquareRoot => "math.sqrt",
                };
                format!("{name} {} : {element}", self.scalar(operand))
            }
            Expression::Binary(operator, left, right) => {
                format!(
                    "arith.{} {}, {} : {element}",
                    binary(*operator, element),
                    self.scalar(left),
                    self.scalar(right)
                )
            }
            Expression::Select([left, right, then, otherwise]) => {
                let less = self.less(left, right);
                format!("arith.select {less}, {}, {} : {element}", self.scalar(then), self.scalar(otherwise))
            }
        };
        self.define(operation)
    }

    pub fn name_value(&mut self, value: usize) -> String {
        self.values[value] = format!("%x{value}");
        self.values[value].clone()
    }
}

fn conversion(from: Element, to: Element) -> &'static str {
    match (from.is_float(), to.is_float(), from.width() < to.width()) {
        (false, false, true) => "extsi",
        (false, false, false) => "trunci",
        (true, true, true) => "extf",
        (true, true, false) => "truncf",
        (false, true, _) => "sitofp",
        (true, false, _) => "fptosi",
    }
}

fn binary(operator: Operator, element: Element) -> &'static str {
    let (float, integer) = match operator {
        Operator::Add => ("addf", "addi"),
        Operator::Subtract => ("subf", "subi"),
        Operator::Multiply => ("mulf", "muli"),
        Operator::Divide => ("divf", "divsi"),
        Operator::Min => ("minimumf", "minsi"),
        Operator::Max => ("maximumf", "maxsi"),
        Operator::Xor => return "xori",
    };
    if element.is_float() { float } else { integer }
}
