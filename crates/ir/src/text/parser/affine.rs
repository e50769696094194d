//! Affine expressions, maps and sets, over declared names or over SSA values.

use rustc_hash::FxHashMap;

use super::{Operand, ParseResult, Parser};
use crate::text::limits::MAX_AFFINE_DEPTH;
use crate::text::simplify::{join, negate};
use crate::{AffineBinary, AffineExpr, AffineMap, Attribute, Constraint, IntegerSet};

/// The dimensions and symbols that an expression can name.
#[derive(Default)]
struct Inputs<'a> {
    by_name: FxHashMap<(&'a str, u32), AffineExpr>,
    /// The operands found so far as dimensions and as symbols. `None` where names are declared beforehand.
    operands: Option<[Vec<Operand>; 2]>,
}

/// An expression, and a bound on the depth of its tree.
type Measured = (AffineExpr, usize);

impl<'a> Parser<'a> {
    /// `[%i + symbol(%n), 0]` between `open` and `close`. The operands are the dimensions, then the symbols.
    pub fn affine_map_of_operands(&mut self, open: &str, close: &str) -> ParseResult<(AffineMap, Vec<Operand>)> {
        let mut inputs = Inputs { operands: Some(Default::default()), ..Inputs::default() };
        let results = self.list(open, close, |parser| Ok(parser.affine_sum(&mut inputs)?.0))?;
        let [mut operands, symbols] = inputs.operands.unwrap_or_default();
        let map = AffineMap::new(operands.len(), symbols.len(), results);
        operands.extend(symbols);
        Ok((map, operands))
    }

    /// `%i + symbol(%n)`, with the operands that are its dimensions and those that are its symbols.
    pub fn affine_expression_of_operands(&mut self) -> ParseResult<(AffineExpr, Vec<Operand>, Vec<Operand>)> {
        let mut inputs = Inputs { operands: Some(Default::default()), ..Inputs::default() };
        let (expression, _) = self.affine_sum(&mut inputs)?;
        let [dims, symbols] = inputs.operands.unwrap_or_default();
        Ok((expression, dims, symbols))
    }

    /// `< inputs -> (expressions) >`
    pub(super) fn affine_map(&mut self) -> ParseResult<Attribute> {
        self.expect("<")?;
        let map = self.bare_affine_map()?;
        self.expect(">")?;
        Ok(Attribute::AffineMap(map))
    }

    /// `inputs -> (expressions)`
    pub fn bare_affine_map(&mut self) -> ParseResult<AffineMap> {
        let (mut inputs, dims, symbols) = self.affine_inputs()?;
        self.expect("->")?;
        let results = self.list("(", ")", |parser| Ok(parser.affine_sum(&mut inputs)?.0))?;
        Ok(AffineMap::new(dims, symbols, results))
    }

    /// `< inputs : (constraints) >`
    pub(super) fn affine_set(&mut self) -> ParseResult<Attribute> {
        self.expect("<")?;
        let (mut inputs, dims, symbols) = self.affine_inputs()?;
        self.expect(":")?;
        let mut constraints = self.list("(", ")", |parser| parser.affine_constraint(&mut inputs))?;
        self.expect(">")?;
        if constraints.is_empty() {
            constraints.push(Constraint { expression: 0.into(), is_equality: true });
        }
        Ok(Attribute::IntegerSet(IntegerSet::new(dims, symbols, constraints)))
    }

    /// `(dimensions) [symbols]?`, and how many of each there are.
    fn affine_inputs(&mut self) -> ParseResult<(Inputs<'a>, usize, usize)> {
        let mut inputs = Inputs::default();
        let mut declare = |parser: &mut Self, open, close, make: fn(u32) -> AffineExpr| {
            let mut position = 0;
            let declared = parser.list(open, close, |parser| {
                let (offset, name) = (parser.offset(), parser.keyword()?);
                position += 1;
                match inputs.by_name.insert((name, 0), make(position - 1)) {
                    Some(_) => Err(parser.error_at(offset, format!("`{name}` is declared twice"))),
                    None => Ok(()),
                }
            });
            declared.map(|names| names.len())
        };
        let dims = declare(self, "(", ")", AffineExpr::Dim)?;
        let symbols = if self.peek("[") { declare(self, "[", "]", AffineExpr::Symbol)? } else { 0 };
        Ok((inputs, dims, symbols))
    }

    /// `sum (>= | <= | ==) sum`
    fn affine_constraint(&mut self, inputs: &mut Inputs<'a>) -> ParseResult<Constraint> {
        let (lhs, _) = self.affine_sum(inputs)?;
        let relation = [">", "<", "="].into_iter().find(|first| self.eat(first));
        let Some(relation) = relation.filter(|_| self.eat("=")) else {
            return Err(self.expected("`>=`, `<=` or `==`"));
        };
        let (rhs, _) = self.affine_sum(inputs)?;
        let (larger, smaller) = if relation == "<" { (rhs, lhs) } else { (lhs, rhs) };
        Ok(Constraint { expression: join(AffineBinary::Add, larger, negate(smaller)), is_equality: relation == "=" })
    }

    /// `product ((+ | -) product)*`
    fn affine_sum(&mut self, inputs: &mut Inputs<'a>) -> ParseResult<Measured> {
        let mut sum = self.affine_product(inputs)?;
        loop {
            let term = if self.eat("+") {
                self.affine_product(inputs)?
            } else if self.eat("-") {
                negated(self.affine_product(inputs)?)
            } else {
                return Ok(sum);
            };
            sum = self.affine_join(AffineBinary::Add, sum, term)?;
        }
    }

    /// `factor ((* | mod | floordiv | ceildiv) factor)*`
    fn affine_product(&mut self, inputs: &mut Inputs<'a>) -> ParseResult<Measured> {
        use AffineBinary::{CeilDiv, FloorDiv, Mod, Mul};
        let mut product = self.affine_factor(inputs)?;
        loop {
            let offset = self.offset();
            let Some(operator) = [Mul, Mod, FloorDiv, CeilDiv].into_iter().find(|each| self.eat(each.spelling()))
            else {
                return Ok(product);
            };
            let factor = self.affine_factor(inputs)?;
            if !(factor.0.is_symbolic() || operator == Mul && product.0.is_symbolic()) {
                let side = if operator == Mul { "one side" } else { "the right side" };
                let operator = operator.spelling();
                let message =
                    format!("this is not affine: {side} of `{operator}` must hold only constants and symbols");
                return Err(self.error_at(offset, message));
            }
            product = self.affine_join(operator, product, factor)?;
        }
    }

    fn affine_join(&self, operator: AffineBinary, lhs: Measured, rhs: Measured) -> ParseResult<Measured> {
        let depth = lhs.1.max(rhs.1) + 1;
        if depth > MAX_AFFINE_DEPTH {
            let message =
                format!("this affine expression is more than {MAX_AFFINE_DEPTH} operations deep: split it up");
            return Err(self.error(message));
        }
        Ok((join(operator, lhs.0, rhs.0), depth))
    }

    /// `integer | name | %value | symbol(%value) | - factor | ( sum )`
    fn affine_factor(&mut self, inputs: &mut Inputs<'a>) -> ParseResult<Measured> {
        if self.byte(0).is_ascii_digit() || self.byte(0) == b'-' && self.byte(1).is_ascii_digit() {
            return Ok((self.integer()?.into(), 1));
        }
        if self.eat("-") {
            return self.nested(|parser| parser.affine_factor(inputs)).map(negated);
        }
        if self.eat("(") {
            let inner = self.nested(|parser| parser.affine_sum(inputs))?;
            return self.expect(")").map(|()| inner);
        }
        let Some(operands) = &mut inputs.operands else {
            let name = self.peek_keyword().ok_or_else(|| self.expected("an affine expression"))?;
            let input = inputs.by_name.get(&(name, 0)).cloned();
            let input = input.ok_or_else(|| self.error(format!("`{name}` is no dimension or symbol declared here")))?;
            self.advance(name.len());
            return Ok((input, 1));
        };
        let is_symbol = self.eat("symbol");
        if is_symbol {
            self.expect("(")?;
        }
        let operand = self.operand()?;
        if is_symbol {
            self.expect(")")?;
        }
        let is_same = |first: &&Operand| self.name_of(**first) == self.name_of(operand);
        if let Some(&first) = self.mentions.as_ref().and_then(|_| operands.iter().flatten().find(is_same)) {
            self.note(|mentions| mentions.repeat(operand.offset..operand.end, first.offset));
        }
        let input = inputs.by_name.entry((self.name_of(operand), operand.number)).or_insert_with(|| {
            let found = &mut operands[usize::from(is_symbol)];
            found.push(operand);
            (if is_symbol { AffineExpr::Symbol } else { AffineExpr::Dim })(found.len() as u32 - 1)
        });
        Ok((input.clone(), 1))
    }
}

fn negated((expression, depth): Measured) -> Measured {
    (negate(expression), depth + 1)
}
