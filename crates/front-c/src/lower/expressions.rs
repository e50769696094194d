//! Expressions: for their value, for their truth, or for their effects alone.

use loopwright_dialects::arith::{self, IntBinaryKind};
use loopwright_ir::{Type as IrType, Value};

use super::places::Place;
use super::scalars::{INT, LONG, Operand, Scalar};
use super::{Lowerer, Lowering};
use crate::flow::{Jumps, Usage};
use crate::lex::Operator;
use crate::lex::literal::{self, Number};
use crate::syntax::{Expr, ExprKind, Initialiser, Stmt, StmtKind, Unary};
use crate::types::{Qualifiers, Type, TypeKind};

impl Lowerer<'_, '_> {
    pub(super) fn value(&mut self, expression: Expr) -> Lowering<Operand> {
        let expression = self.unit.typing.chosen(expression);
        self.at(self.unit.tree.expressions[expression].token, |this| this.evaluate(expression))
    }

    /// The value, converted as an assignment would.
    pub(super) fn value_as(&mut self, expression: Expr, scalar: Scalar) -> Lowering<Value> {
        let operand = self.value(expression)?;
        self.convert(operand, scalar)
    }

    fn evaluate(&mut self, expression: Expr) -> Lowering<Operand> {
        let ty = self.type_of(expression);
        if let Some(&constant) = self.unit.typing.constants.get(&expression) {
            return self.constant(expression, constant);
        }
        match self.unit.tree.expressions[expression].kind {
            ExprKind::Name(_) | ExprKind::Index(..) | ExprKind::Member(..) | ExprKind::CompoundLiteral(..) => {
                self.read(expression)
            }
            ExprKind::Unary(Unary::Dereference, _) => self.read(expression),
            ExprKind::Unary(Unary::Address, operand) => self.place(operand).and_then(|place| self.address(place)),
            ExprKind::Unary(Unary::Not, _) | ExprKind::Logical { .. } => self.condition_as_int(expression),
            ExprKind::Binary(operator, ..) if operator.compares() => self.condition_as_int(expression),
            ExprKind::Unary(operator, operand) => self.unary(operator, operand, ty),
            ExprKind::Binary(operator, lhs, rhs) => self.binary(operator, lhs, rhs),
            ExprKind::Step { operand, operator, is_postfix } => self.step(operand, operator, is_postfix),
            ExprKind::Assign(operator, lhs, rhs) => self.assign(operator, lhs, rhs),
            ExprKind::Conditional(condition, then, otherwise) => self.choose(condition, then, otherwise, ty),
            ExprKind::Comma(lhs, rhs) => self.effects(lhs).and_then(|()| self.value(rhs)),
            ExprKind::Cast(_, operand) => self.cast(expression, operand),
            ExprKind::Call(callee, ref arguments) => self.call_for_value(expression, callee, arguments),
            ExprKind::Block(block) => self.all_but_last(block).and_then(|last| self.value(last)),
            ExprKind::Number => self.real_constant(expression),
            ExprKind::SizeOf(operand) => self.variable_size(expression, operand),
            _ => self.unknown(expression),
        }
    }

    pub(super) fn unknown<T>(&self, expression: Expr) -> Lowering<T> {
        match self.unit.tree.expressions[expression].kind {
            ExprKind::String => {
                self.stop("it uses a string literal", "point to the string with a variable outside the loop")
            }
            _ => self.stop(
                format!("Loopwright cannot work out `{}`", self.unit.quote(expression)),
                "compute it outside the loop",
            ),
        }
    }

    fn constant(&mut self, expression: Expr, constant: i128) -> Lowering<Operand> {
        if let ExprKind::SizeOf(operand) = self.unit.tree.expressions[expression].kind
            && let &TypeKind::Record(tag) = self.unit.typing.types.kind(self.type_of(operand))
        {
            self.layouts.insert((tag, None));
        }
        self.number(constant, self.scalar(self.type_of(expression))?)
    }

    fn real_constant(&mut self, expression: Expr) -> Lowering<Operand> {
        let Some(Number::Real { double, float, .. }) = literal::number(self.unit.tokens.spelling(self.token)) else {
            return self.unknown(expression);
        };
        let scalar = self.scalar(self.type_of(expression))?;
        let value = if scalar == Scalar::Float { float.into() } else { double };
        Ok(scalar.of(arith::Constant::float(&mut self.builder(), value, scalar.ir())))
    }

    fn variable_size(&mut self, expression: Expr, operand: Expr) -> Lowering<Operand> {
        let (ty, data) = (self.type_of(operand), &self.unit.tree.expressions[expression]);
        self.evaluate_lengths(ty, data.first, data.last)?;
        // C evaluates an operand of variable length.
        if !matches!(self.unit.tree.expressions[operand].kind, ExprKind::Type(_))
            && self.unit.typing.types.as_array(ty).is_some()
        {
            self.place(operand)?;
        }
        Ok(self.scalar(self.type_of(expression))?.of(self.size_of(ty)?))
    }

    /// The literal, which may be negated, that a `const` float was given.
    fn literal_of(&self, name: Expr) -> Option<Expr> {
        let (tree, ty) = (&self.unit.tree, self.type_of(name));
        let ExprKind::Name(variable) = tree.expressions[name].kind else { return None };
        let &Initialiser::Value(value) = tree.declarations[variable].initialiser.as_ref()? else { return None };
        let number =
            if let ExprKind::Unary(Unary::Minus, operand) = tree.expressions[value].kind { operand } else { value };
        let is_fixed = ty.qualifiers == Qualifiers::CONST
            && !self.unit.flow.usage[tree.declarations[variable].entity].contains(Usage::REPLACEABLE);
        let is_real = matches!(self.unit.typing.types.kind(ty), TypeKind::Real(_));
        (is_fixed && is_real && matches!(tree.expressions[number].kind, ExprKind::Number)).then_some(value)
    }

    fn read(&mut self, lvalue: Expr) -> Lowering<Operand> {
        if let Some(literal) = self.literal_of(lvalue) {
            let scalar = self.scalar(self.type_of(lvalue))?;
            return Ok(scalar.of(self.value_as(literal, scalar)?));
        }
        let place = self.place(lvalue)?;
        if self.unit.typing.types.as_array(place.ty).is_some() {
            return self.address(place);
        }
        let operand = self.load(place)?;
        if matches!(self.unit.tree.expressions[lvalue].kind, ExprKind::Member(..)) {
            self.module.set_value_name(operand.value, &self.unit.quote(lvalue));
        }
        Ok(operand)
    }

    fn cast(&mut self, cast: Expr, operand: Expr) -> Lowering<Operand> {
        let (ty, data) = (self.type_of(cast), &self.unit.tree.expressions);
        self.evaluate_lengths(ty, data[cast].first, data[operand].first.previous())?;
        let operand = self.value(operand)?;
        let scalar = self.scalar(ty)?;
        Ok(scalar.of(self.convert(operand, scalar)?))
    }

    fn unary(&mut self, operator: Unary, operand: Expr, ty: Type) -> Lowering<Operand> {
        let operand = self.value(operand)?;
        let scalar = self.scalar(ty)?;
        let promoted = scalar.of(self.convert(operand, scalar)?);
        match (operator, scalar) {
            (Unary::Minus, Scalar::Float | Scalar::Double) => {
                Ok(scalar.of(arith::NegF::build(&mut self.builder(), promoted.value)))
            }
            (Unary::Minus, _) => {
                self.number(0, scalar).and_then(|zero| self.operate(Operator::Subtract, zero, promoted, None))
            }
            (Unary::Complement, _) => {
                self.number(-1, scalar).and_then(|ones| self.operate(Operator::Xor, promoted, ones, None))
            }
            _ => Ok(promoted),
        }
    }

    pub(super) fn binary(&mut self, operator: Operator, lhs: Expr, rhs: Expr) -> Lowering<Operand> {
        let (start, a, middle, b) = (self.access_count(), self.value(lhs)?, self.access_count(), self.value(rhs)?);
        self.check_order(start, middle)?;
        self.operate(operator, a, b, self.pointee(lhs).or(self.pointee(rhs)))
    }

    fn pointee(&self, expression: Expr) -> Option<Type> {
        self.unit.typing.types.target(self.type_of(expression))
    }

    fn step(&mut self, lvalue: Expr, operator: Operator, is_postfix: bool) -> Lowering<Operand> {
        let (place, one) = (self.place(lvalue)?, self.number(1, INT)?);
        let (old, new) = self.update(place, operator, one)?;
        Ok(if is_postfix { old } else { new })
    }

    fn assign(&mut self, operator: Option<Operator>, lhs: Expr, rhs: Expr) -> Lowering<Operand> {
        let (start, operand, middle, place) =
            (self.access_count(), self.value(rhs)?, self.access_count(), self.place(lhs)?);
        self.check_order(start, middle)?;
        match operator {
            Some(operator) => self.update(place, operator, operand).map(|(_, new)| new),
            None => self.store(place, operand),
        }
    }

    /// Returns the old value and the new one.
    fn update(&mut self, place: Place, operator: Operator, operand: Operand) -> Lowering<(Operand, Operand)> {
        let old = self.load(place)?;
        let new = self.operate(operator, old, operand, self.unit.typing.types.target(place.ty))?;
        Ok((old, self.store(place, new)?))
    }

    fn choose(&mut self, condition: Expr, then: Option<Expr>, otherwise: Expr, ty: Type) -> Lowering<Operand> {
        if let Some(&known) = self.unit.typing.constants.get(&condition) {
            let operand = self.value(if known != 0 { then.unwrap_or(condition) } else { otherwise })?;
            let scalar = self.scalar(ty)?;
            return Ok(scalar.of(self.convert(operand, scalar)?));
        }
        let tested = self.value(condition)?;
        let (truth, scalar) = (self.truth(tested)?, self.scalar(ty)?);
        let chosen = self.branch(truth, Some(scalar.ir()), |this, holds| match (holds, then) {
            (true, None) => this.convert(tested, scalar).map(Some),
            (true, Some(then)) => this.value_as(then, scalar).map(Some),
            (false, _) => this.value_as(otherwise, scalar).map(Some),
        })?;
        Ok(scalar.of(chosen.expect("the branch has a result")))
    }

    /// Lowers a statement expression up to its last expression, and returns that.
    pub(super) fn all_but_last(&mut self, block: Stmt) -> Lowering<Expr> {
        let statements = &self.unit.tree.statements;
        if let StmtKind::Block(items) = &statements[block].kind
            && let Some((&last, others)) = items.split_last()
            && let StmtKind::Expression(last) = statements[last].kind
        {
            return self.body(others, Jumps::empty()).map(|()| last);
        }
        self.stop("this statement expression has no value", "")
    }

    fn condition_as_int(&mut self, expression: Expr) -> Lowering<Operand> {
        let truth = self.condition(expression)?;
        Ok(self.widen_truth(truth, INT))
    }

    /// Whether it is other than zero, as an `i1`.
    pub(super) fn condition(&mut self, expression: Expr) -> Lowering<Value> {
        let data = &self.unit.tree.expressions[expression];
        self.at(data.token, |this| match (this.unit.typing.constants.get(&expression), &data.kind) {
            (Some(&known), _) => Ok(arith::Constant::bool(&mut this.builder(), known != 0)),
            (_, &ExprKind::Binary(operator, lhs, rhs)) if operator.compares() => {
                let operands = this.unordered([lhs, rhs], Self::compared)?;
                this.compare(operator, operands[0], operands[1])
            }
            (_, &ExprKind::Unary(Unary::Not, operand)) => this.negation(operand),
            (_, &ExprKind::Logical { is_and, lhs, rhs }) => this.logical(is_and, lhs, rhs),
            _ => this.value(expression).and_then(|operand| this.truth(operand)),
        })
    }

    pub(super) fn negation(&mut self, expression: Expr) -> Lowering<Value> {
        let (truth, one) = (self.condition(expression)?, arith::Constant::bool(&mut self.builder(), true));
        Ok(self.integer_operation(IntBinaryKind::XOrI, truth, one, false))
    }

    /// An operand of a comparison, where `NULL` can be the number that it is cast from.
    fn compared(&mut self, expression: Expr) -> Lowering<Operand> {
        match self.unit.tree.expressions[expression].kind {
            ExprKind::Cast(_, operand)
                if self.pointee(expression).is_some() && self.unit.typing.constants.get(&operand) == Some(&0) =>
            {
                self.number(0, LONG)
            }
            _ => self.value(expression),
        }
    }

    fn logical(&mut self, is_and: bool, lhs: Expr, rhs: Expr) -> Lowering<Value> {
        if self.unit.typing.constants.get(&lhs).is_some_and(|&known| (known != 0) == is_and) {
            return self.condition(rhs);
        }
        let first = self.condition(lhs)?;
        let truth = self.branch(first, Some(IrType::i1()), |this, holds| match holds == is_and {
            true => this.condition(rhs).map(Some),
            false => Ok(Some(arith::Constant::bool(&mut this.builder(), holds))),
        })?;
        Ok(truth.expect("the branch has a result"))
    }

    /// Lowers an expression whose value, if it has one, is not used.
    pub(super) fn effects(&mut self, expression: Expr) -> Lowering<()> {
        let expression = self.unit.typing.chosen(expression);
        let data = &self.unit.tree.expressions[expression];
        let kind = self.unit.typing.types.kind(self.type_of(expression));
        self.at(data.token, |this| match data.kind {
            ExprKind::Comma(lhs, rhs) => this.effects(lhs).and_then(|()| this.effects(rhs)),
            ExprKind::Cast(_, operand) if *kind == TypeKind::Void => this.effects(operand),
            ExprKind::Call(callee, ref arguments) => this.call(expression, callee, arguments).map(drop),
            ExprKind::Block(block) => this.body(&[block], Jumps::empty()),
            ExprKind::Conditional(condition, then, otherwise) => this.if_else(condition, |this, holds| {
                if holds { then } else { Some(otherwise) }.map_or(Ok(()), |arm| this.effects(arm))
            }),
            _ if matches!(kind, TypeKind::Record(_)) => {
                this.place(expression).and_then(|place| this.check_plain(place.ty))
            }
            _ => this.value(expression).map(drop),
        })
    }

    /// Lowers only the arm that is taken, if the condition is a constant.
    pub(super) fn if_else(
        &mut self,
        condition: Expr,
        mut arm: impl FnMut(&mut Self, bool) -> Lowering<()>,
    ) -> Lowering<()> {
        if let Some(&known) = self.unit.typing.constants.get(&condition) {
            return arm(self, known != 0);
        }
        let truth = self.condition(condition)?;
        self.branch(truth, None, |this, holds| arm(this, holds).map(|()| None)).map(drop)
    }
}
