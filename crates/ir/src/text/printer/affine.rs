//! Affine expressions, maps and sets.

use super::Writer;
use crate::AffineBinary::{Add, Mul};
use crate::text::simplify::by_constant;
use crate::{AffineExpr, AffineMap, IntegerSet};

/// Writes the input at a position: a symbol if the flag is set, and else a dimension.
type Input<'a> = &'a dyn Fn(&mut Writer, usize, bool);

impl Writer {
    pub fn affine_map(&mut self, map: &AffineMap) {
        self.affine_inputs(map.dims(), map.symbols());
        self.list(" -> (", map.results(), ")", Self::plain_affine_expression);
    }

    pub fn integer_set(&mut self, set: &IntegerSet) {
        self.affine_inputs(set.dims(), set.symbols());
        self.list(" : (", set.constraints(), ")", |writer, constraint| {
            writer.plain_affine_expression(&constraint.expression);
            writer.text(if constraint.is_equality { " == 0" } else { " >= 0" });
        });
    }

    fn affine_inputs(&mut self, dims: usize, symbols: usize) {
        self.list("(", 0..dims, ")", |writer, position| writer.plain_input(position, false));
        if symbols > 0 {
            self.list("[", 0..symbols, "]", |writer, position| writer.plain_input(position, true));
        }
    }

    fn plain_input(&mut self, position: usize, is_symbol: bool) {
        self.text(if is_symbol { "s" } else { "d" });
        self.unsigned(position as u64);
    }

    pub fn plain_affine_expression(&mut self, expression: &AffineExpr) {
        self.affine_expression(expression, &Self::plain_input);
    }

    pub fn affine_expression(&mut self, expression: &AffineExpr, input: Input) {
        match expression {
            AffineExpr::Constant(value) => self.integer(*value),
            AffineExpr::Dim(position) => input(self, *position as usize, false),
            AffineExpr::Symbol(position) => input(self, *position as usize, true),
            AffineExpr::Binary(Add, parts) => {
                self.affine_expression(&parts.0, input);
                self.affine_term(&parts.1, input);
            }
            AffineExpr::Binary(Mul, parts) if parts.1.as_constant() == Some(-1) => {
                self.text("-");
                self.affine_factor(&parts.0, input);
            }
            AffineExpr::Binary(operator, parts) => {
                self.affine_factor(&parts.0, input);
                self.display(format_args!(" {} ", operator.spelling()));
                self.affine_factor(&parts.1, input);
            }
        }
    }

    /// ` + term`, or ` - term` for one with a negative constant.
    fn affine_term(&mut self, term: &AffineExpr, input: Input) {
        let can_negate = |value: i64| value < 0 && value != i64::MIN;
        match (term.as_constant(), by_constant(Mul, term)) {
            (Some(value), _) if can_negate(value) => self.display(format_args!(" - {}", -value)),
            (_, Some((rest, factor))) if can_negate(factor) => {
                self.text(" - ");
                if factor == -1 && !matches!(rest, AffineExpr::Binary(Add, _)) {
                    self.affine_expression(rest, input);
                } else {
                    self.affine_factor(rest, input);
                }
                if factor != -1 {
                    self.display(format_args!(" * {}", -factor));
                }
            }
            _ => {
                self.text(" + ");
                self.affine_expression(term, input);
            }
        }
    }

    fn affine_factor(&mut self, factor: &AffineExpr, input: Input) {
        let is_compound = matches!(factor, AffineExpr::Binary(..));
        self.text(if is_compound { "(" } else { "" });
        self.affine_expression(factor, input);
        self.text(if is_compound { ")" } else { "" });
    }
}
