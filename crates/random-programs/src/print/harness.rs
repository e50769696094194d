//! `@main` and its helpers, which mirror the start and end of `evaluate::run`.
//!
//! They loop with `scf.while`, so that the kernel's nests are the only ones that an optimiser finds.

use std::collections::BTreeSet;

use super::memory::memref_type;
use super::{Printer, Size, binding};
use crate::evaluate::{FLOAT_SCALE, MULTIPLIER, SHIFT};
use crate::index::SIZES;
use crate::kernel::Kernel;
use crate::layout::Layout;
use crate::list;
use crate::number::{Element, Number};

impl Printer<'_> {
    pub fn main_function(&mut self) {
        self.function("@main()".into(), |this| {
            this.load_sizes();
            for &(value, number) in &this.kernel.arguments {
                this.line(format!("%x{value} = arith.constant {number} : {}", this.kernel.values[value]));
            }
            this.allocate_buffers();
            if !this.views_in_kernel {
                this.views();
            }
            this.call_kernel();
            for (number, buffer) in this.layout.buffers.iter().enumerate() {
                let element = buffer.element;
                this.line(format!("call @print_{element}(%flat{number}) : (memref<?x{element}>) -> ()"));
                this.line(format!("memref.dealloc %b{number} : {}", memref_type(&buffer.shape, element, "")));
            }
            this.line("return".into());
        });
    }

    /// The sizes come from a public, mutable global, which no folding can see through.
    fn load_sizes(&mut self) {
        let table = self.define(format!("memref.get_global @sizes : memref<{SIZES}xi64>"));
        for (number, size) in self.sizes.into_iter().enumerate().filter(|(_, size)| *size != Size::Constant) {
            let position = self.constant(number, "index");
            let wide = self.define(format!("memref.load {table}[{position}] : memref<{SIZES}xi64>"));
            let cast = if size == Size::Narrow { "trunci" } else { "index_cast" };
            self.line(format!("%size{number} = arith.{cast} {wide} : i64 to {}", size.kind()));
        }
    }

    fn allocate_buffers(&mut self) {
        for (number, buffer) in self.layout.buffers.iter().enumerate() {
            let (element, kind) = (buffer.element, memref_type(&buffer.shape, buffer.element, ""));
            let (length, seed) = (self.constant(buffer.length(), "index"), self.constant(number + 1, "i64"));
            self.line(format!("%b{number} = memref.alloc() : {kind}"));
            self.line(format!(
                "%flat{number} = memref.reinterpret_cast %b{number} to offset: [0], sizes: [{length}], strides: [1] \
                 : {kind} to memref<?x{element}>"
            ));
            self.line(format!("call @fill_{element}(%flat{number}, {seed}) : (memref<?x{element}>, i64) -> ()"));
        }
    }

    fn call_kernel(&mut self) {
        let results: Vec<String> = self.kernel.body.yields.iter().map(|_| self.fresh("r")).collect();
        let (names, kinds): (Vec<_>, Vec<_>) = self.parameters().into_iter().unzip();
        let signature = format!("({}) -> ({})", list(kinds), self.result_types());
        self.line(format!("{}call @kernel({}) : {signature}", binding(&results), list(names)));
        for (result, scalar) in results.iter().zip(&self.kernel.body.yields) {
            let bits = self.define(format!("call @bits_{0}({result}) : ({0}) -> i64", scalar.element));
            self.line(format!("vector.print {bits} : i64"));
        }
    }
}

pub fn support(kernel: &Kernel, layout: &Layout) -> String {
    let results = kernel.body.yields.iter().map(|scalar| scalar.element);
    let elements: BTreeSet<Element> = layout.buffers.iter().map(|buffer| buffer.element).chain(results).collect();
    let sizes = format!("memref.global @sizes : memref<{SIZES}xi64> = dense<[{}]>\n", list(kernel.sizes));
    elements.into_iter().fold(sizes, |text, element| text + &bits(element) + &fill(element) + &print(element))
}

fn bits(element: Element) -> String {
    let integer = format!("i{}", element.width());
    let widen = if element.width() == 64 { "bitcast" } else { "extui" };
    format!(
        "
func.func private @bits_{element}(%value: {element}) -> i64 {{
  %narrow = arith.bitcast %value : {element} to {integer}
  %wide = arith.{widen} %narrow : {integer} to i64
  return %wide : i64
}}
"
    )
}

fn fill(element: Element) -> String {
    let value = match element {
        Element::F32 | Element::F64 => format!(
            "%large = arith.sitofp %state : i64 to {element}
    %scale = arith.constant {} : {element}
    %value = arith.mulf %large, %scale : {element}",
            element.convert(Number::Float(FLOAT_SCALE))
        ),
        Element::I64 => "%value = arith.bitcast %state : i64 to i64".into(),
        Element::I8 | Element::I32 => format!("%value = arith.trunci %state : i64 to {element}"),
    };
    let store = format!("\n    {value}\n    memref.store %value, %buffer[%i] : memref<?x{element}>");
    let hashing = hashing_loop(element, "%input = arith.index_cast %i : index to i64", &store);
    format!("\nfunc.func private @fill_{element}(%buffer: memref<?x{element}>, %seed: i64) {{{hashing}  return\n}}\n")
}

fn print(element: Element) -> String {
    let input = format!(
        "%value = memref.load %buffer[%i] : memref<?x{element}>
    %input = func.call @bits_{element}(%value) : ({element}) -> i64"
    );
    let hashing = hashing_loop(element, &input, "");
    format!(
        "
func.func private @print_{element}(%buffer: memref<?x{element}>) {{
  %seed = arith.constant 0 : i64{hashing}  vector.print %hash : i64
  return
}}
"
    )
}

/// Hashes one `%input` for each element of `%buffer` into `%state`, from `%seed` to `%hash`.
fn hashing_loop(element: Element, before: &str, after: &str) -> String {
    format!(
        "
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %multiplier = arith.constant {MULTIPLIER} : i64
  %shift = arith.constant {SHIFT} : i64
  %length = memref.dim %buffer, %zero : memref<?x{element}>
  %end, %hash = scf.while (%position = %zero, %current = %seed) : (index, i64) -> (index, i64) {{
    %more = arith.cmpi ne, %position, %length : index
    scf.condition(%more) %position, %current : index, i64
  }} do {{
  ^bb0(%i: index, %previous: i64):
    {before}
    %sum = arith.addi %previous, %input : i64
    %product = arith.muli %sum, %multiplier : i64
    %high = arith.shrui %product, %shift : i64
    %state = arith.xori %product, %high : i64{after}
    %next = arith.addi %i, %one : index
    scf.yield %next, %state : index, i64
  }}
"
    )
}
