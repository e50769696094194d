//! Writes a kernel as MLIR, choosing at random among the ways to say the same thing.

mod harness;
mod indices;
mod memory;
mod statements;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use crate::index::SIZES;
use crate::kernel::{Form, Kernel};
use crate::layout::Layout;
use crate::list;
use crate::random::Random;

pub fn module(kernel: &Kernel, layout: &Layout, racing: &BTreeSet<usize>, mut random: Random) -> String {
    let usual = random.pick(&[Size::Constant, Size::Index, Size::Index, Size::Narrow]);
    let is_constant = kernel.for_passes && random.percent(35);
    let usual = if is_constant { Size::Constant } else { usual };
    let mut printer = Printer {
        kernel,
        layout,
        racing,
        sizes: [(); SIZES].map(|()| {
            if random.percent(15) && !is_constant { random.pick(&[Size::Constant, Size::Index]) } else { usual }
        }),
        size_names: Default::default(),
        types: memory::choose_types(kernel, layout, usual == Size::Constant, &mut random),
        views_in_kernel: random.percent(15),
        hoists_constants: random.percent(60),
        random,
        lines: Vec::new(),
        indent: 0,
        names: 0,
        constants: BTreeMap::new(),
        values: vec![String::new(); kernel.values.len()],
        loops: Vec::new(),
    };
    printer.kernel_function();
    printer.main_function();
    printer.lines.join("\n") + "\n" + &harness::support(kernel, layout)
}

/// How the kernel learns a size.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Size {
    Constant,
    Index,
    /// An `i32` argument.
    Narrow,
}

/// Array `k` is called `%ak`, and buffer `k` `%bk`.
struct Printer<'a> {
    kernel: &'a Kernel,
    layout: &'a Layout,
    racing: &'a BTreeSet<usize>,
    random: Random,
    sizes: [Size; SIZES],
    size_names: [String; SIZES],
    /// The type that the kernel sees each array as.
    types: Vec<String>,
    /// Whether the kernel takes the buffers and makes the views itself, in sight of any analysis.
    views_in_kernel: bool,
    hoists_constants: bool,
    lines: Vec<String>,
    indent: usize,
    names: usize,
    /// The name of each constant that the function defines on entry.
    constants: BTreeMap<String, String>,
    /// The name of each of the kernel's values.
    values: Vec<String>,
    loops: Vec<Enclosing>,
}

struct Enclosing {
    /// The induction variable, as an `index`.
    variable: String,
    form: Form,
}

impl Printer<'_> {
    fn kernel_function(&mut self) {
        let parameters = list(self.parameters().iter().map(|(name, kind)| format!("{name}: {kind}")));
        let results = self.result_types();
        self.function(format!("@kernel({parameters}) -> ({results})"), |this| {
            if this.views_in_kernel {
                this.views();
            }
            this.bind_sizes();
            for &(value, _) in &this.kernel.arguments {
                this.name_value(value);
            }
            this.block(&this.kernel.body, "return");
        });
    }

    /// The kernel's parameters, under the names that they have in `@main` too.
    fn parameters(&self) -> Vec<(String, String)> {
        let sizes = self.sizes.iter().enumerate().filter(|(_, size)| **size != Size::Constant);
        let sizes = sizes.map(|(number, size)| (format!("%size{number}"), size.kind().to_string()));
        let scalars = self.kernel.arguments.iter();
        let scalars = scalars.map(|&(value, _)| (format!("%x{value}"), self.kernel.values[value].to_string()));
        sizes.chain(scalars).chain(self.memory_parameters()).collect()
    }

    fn result_types(&self) -> String {
        list(self.kernel.body.yields.iter().map(|scalar| scalar.element))
    }

    fn function(&mut self, signature: String, body: impl FnOnce(&mut Self)) {
        self.open(format!("func.func {signature}"));
        let entry = self.lines.len();
        body(self);
        let constants = std::mem::take(&mut self.constants).into_iter();
        self.lines.splice(entry..entry, constants.map(|(value, name)| format!("  {name} = arith.constant {value}")));
        self.close();
        self.lines.push(String::new());
    }

    fn constant(&mut self, value: impl Display, kind: impl Display) -> String {
        let value = format!("{value} : {kind}");
        if !self.hoists_constants {
            return self.define(format!("arith.constant {value}"));
        }
        let fresh = format!("%k{}", self.constants.len());
        self.constants.entry(value).or_insert(fresh).clone()
    }

    /// Prints an operation with one result, and names that.
    fn define(&mut self, operation: String) -> String {
        let name = self.fresh("v");
        self.line(format!("{name} = {operation}"));
        name
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("%{stem}{}", self.names)
    }

    fn line(&mut self, text: String) {
        self.lines.push("  ".repeat(self.indent) + &text);
    }

    fn open(&mut self, header: String) {
        self.line(header + " {");
        self.indent += 1;
    }

    fn close(&mut self) {
        self.indent -= 1;
        self.line("}".into());
    }
}

impl Size {
    fn kind(self) -> &'static str {
        if self == Size::Narrow { "i32" } else { "index" }
    }
}

/// The start of an operation that has these results.
fn binding(results: &[String]) -> String {
    if results.is_empty() { String::new() } else { format!("{} = ", list(results)) }
}
