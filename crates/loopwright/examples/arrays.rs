//! A compiler for a small language of arrays.
//!
//! ```text
//! cargo run --example arrays -- 'sqrt(sum((x - y) * (x - y)))' x=1,2,3 y=4,6,3
//! ```
//!
//! Each operator becomes an operation on whole tensors. Loopwright fuses those into loops, vectorises and threads them,
//! and frees what temporaries remain.

use std::error::Error;
use std::process::ExitCode;

use loopwright::{Block, Builder, Module, Options, Value};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ARRAY: &str = "tensor<?xf64>";
const MOST_BYTES: usize = 1000;

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args().skip(1).collect();
    match evaluate(&words) {
        Ok(result) => println!("{result:?}"),
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::FAILURE;
        }
    }
    ExitCode::SUCCESS
}

/// The words are an expression and its arrays.
fn evaluate(words: &[String]) -> Result<Vec<f64>> {
    let (expression, inputs) = words.split_first().ok_or("usage: arrays EXPRESSION [NAME=NUMBER,NUMBER...]...")?;
    let (mut names, mut arrays) = (Vec::new(), Vec::<Vec<f64>>::new());
    for input in inputs {
        let (name, numbers) = input.split_once('=').ok_or("write an array as x=1,2,3")?;
        names.push(name);
        arrays.push(numbers.split(',').map(|number| Ok(number.parse()?)).collect::<Result<_>>()?);
    }
    let compiled = translate(expression, &names)?.compile(&Options::default())?;
    // SAFETY: the function asserts that the arrays which it combines are equally long.
    #[allow(unsafe_code)]
    let results = unsafe { compiled.call("evaluate", arrays.iter().map(Into::into))? };
    Ok(results[0].as_slice()?.into())
}

/// Makes `@evaluate`, which takes an array for each name, and returns an array or a number.
fn translate(expression: &str, names: &[&str]) -> Result<Module> {
    if expression.len() > MOST_BYTES {
        return Err(format!("an expression may have {MOST_BYTES} bytes").into());
    }
    let mut builder = Builder::new();
    let body = builder.function("evaluate", &vec![ARRAY; names.len()], &["tensor<*xf64>"])?;
    let mut translator = Translator { builder, body, names, length: expression.len(), rest: expression };
    let mut result = translator.sum()?;
    if !translator.rest.trim().is_empty() {
        return Err(translator.expected("an operator"));
    }
    if result.ty() != ARRAY {
        result = translator.value(format!("tensor.from_elements {result} : tensor<f64>"))?;
    }
    let result = translator.value(format!("tensor.cast {result} : {} to tensor<*xf64>", result.ty()))?;
    translator.builder.add(&translator.body, format!("return {result} : {}", result.ty()))?;
    Ok(translator.builder.finish()?)
}

/// Builds each operation as it reads it.
struct Translator<'a> {
    builder: Builder,
    body: Block,
    names: &'a [&'a str],
    length: usize,
    rest: &'a str,
}

impl Translator<'_> {
    /// `product (('+' | '-') product)*`
    fn sum(&mut self) -> Result<Value> {
        self.chain([('+', "addf"), ('-', "subf")], Self::product)
    }

    /// `atom (('*' | '/') atom)*`
    fn product(&mut self) -> Result<Value> {
        self.chain([('*', "mulf"), ('/', "divf")], Self::atom)
    }

    fn chain(&mut self, operators: [(char, &str); 2], operand: fn(&mut Self) -> Result<Value>) -> Result<Value> {
        let mut left = operand(self)?;
        while let Some((_, name)) = operators.into_iter().find(|&(sign, _)| self.eat(sign)) {
            let column = self.column() - 1;
            let right = operand(self)?;
            self.builder.locate("expression", 1, column);
            left = self.combine(name, left, right)?;
        }
        Ok(left)
    }

    /// `number | name | ('sum' | 'sqrt' | 'exp')? '(' sum ')'`
    fn atom(&mut self) -> Result<Value> {
        self.rest = self.rest.trim_start();
        let end = self.rest.find(|letter: char| !letter.is_alphanumeric() && letter != '.').unwrap_or(self.rest.len());
        let (word, after) = self.rest.split_at(end);
        if let Some(number) = self.names.iter().position(|&name| name == word) {
            self.rest = after;
            return Ok(self.body.arguments()[number]);
        }
        if let Ok(number) = word.parse::<f64>() {
            self.rest = after;
            return self.value(format!("arith.constant {:#x} : f64", number.to_bits()));
        }
        let Some(inside) = after.strip_prefix('(').filter(|_| ["", "sum", "sqrt", "exp"].contains(&word)) else {
            return Err(self.expected("a number, an array, a function or `(`"));
        };
        self.rest = inside;
        let inner = self.sum()?;
        match word {
            _ if !self.eat(')') => Err(self.expected("`)`")),
            "sum" if inner.ty() == ARRAY => self.add_up(inner),
            "" | "sum" => Ok(inner),
            _ => self.value(format!("math.{word} {inner} : {}", inner.ty())),
        }
    }

    /// A number is repeated to the length of an array.
    fn combine(&mut self, name: &str, mut left: Value, mut right: Value) -> Result<Value> {
        match (self.length_of(left)?, self.length_of(right)?) {
            (None, None) => {}
            (None, Some(length)) => left = self.value(format!("tensor.splat {left}[{length}] : {ARRAY}"))?,
            (Some(length), None) => right = self.value(format!("tensor.splat {right}[{length}] : {ARRAY}"))?,
            (Some(first), Some(second)) => {
                let same = self.value(format!("arith.cmpi eq, {first}, {second} : index"))?;
                self.builder.add(&self.body, format!("cf.assert {same}, \"the arrays differ in length\""))?;
            }
        }
        self.value(format!("arith.{name} {left}, {right} : {}", left.ty()))
    }

    fn length_of(&mut self, value: Value) -> Result<Option<Value>> {
        if value.ty() != ARRAY {
            return Ok(None);
        }
        let first = self.value("arith.constant 0 : index".into())?;
        self.value(format!("tensor.dim {value}, {first} : {ARRAY}")).map(Some)
    }

    fn add_up(&mut self, array: Value) -> Result<Value> {
        let zero = self.value("arith.constant dense<0.0> : tensor<f64>".into())?;
        let text = format!(
            "linalg.reduce ins({array} : {ARRAY}) outs({zero} : tensor<f64>) dimensions = [0] (%a: f64, %b: f64) {{}}"
        );
        let reduce = self.builder.add(&self.body, text)?;
        let (step, total) = (&reduce.blocks[0], reduce.results[0]);
        let next =
            self.builder.value(step, format!("arith.addf {}, {} : f64", step.arguments()[1], step.arguments()[0]))?;
        self.builder.add(step, format!("linalg.yield {next} : f64"))?;
        self.value(format!("tensor.extract {total}[] : tensor<f64>"))
    }

    fn value(&mut self, text: String) -> Result<Value> {
        Ok(self.builder.value(&self.body, text)?)
    }

    fn eat(&mut self, sign: char) -> bool {
        self.rest.trim_start().strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn column(&self) -> u32 {
        (self.length - self.rest.len() + 1) as u32
    }

    fn expected(&self, what: &str) -> Box<dyn Error> {
        format!("expression:1:{}: error: expected {what}", self.column()).into()
    }
}

#[cfg(test)]
mod tests {
    fn evaluate(words: &[&str]) -> Result<Vec<f64>, String> {
        super::evaluate(&words.iter().map(|&word| word.into()).collect::<Vec<_>>()).map_err(|error| error.to_string())
    }

    #[test]
    fn arrays_and_numbers_combine() {
        assert_eq!(evaluate(&["sqrt(sum((x - y) * (x - y)))", "x=1,2,3", "y=4,6,3"]), Ok(vec![5.0]));
        assert_eq!(evaluate(&["1 + 8 * x / sum(x)", "x=1,3"]), Ok(vec![3.0, 7.0]));
    }

    #[test]
    fn errors_point_into_the_expression() {
        let unequal = evaluate(&["2 * x + y", "x=1,2", "y=1"]);
        assert_eq!(unequal, Err("expression:1:7: error: assertion failed: the arrays differ in length".into()));
        assert_eq!(evaluate(&["(x", "x=1"]), Err("expression:1:3: error: expected `)`".into()));
    }
}
