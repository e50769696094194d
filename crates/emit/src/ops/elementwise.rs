//! Constants, and the operations that apply to a scalar or to each lane of a vector.

use loopwright_dialects::arith::{AtomicRmwKind, CastKind, RoundingMode, Select};
use loopwright_dialects::scalar::{ScalarOp, elements};
use loopwright_dialects::{lw, ub};
use loopwright_ir::{Attribute, Op, OpView, Type, Value};

use super::{float, integer};
use crate::printer::{Printer, Result};
use crate::scalar::{Float, Integer, Scalar};
use crate::types::Vector;

/// A scalar or a vector, with an expression that costs nothing to repeat.
#[derive(Clone)]
pub struct Operand {
    pub ty: Type,
    pub text: String,
}

/// One scalar or lane.
pub struct Lane {
    pub ty: Scalar,
    pub text: String,
}

pub fn element(ty: Type) -> Scalar {
    Scalar::of(ty.element_or_self()).expect("the type was checked")
}

impl Operand {
    /// A scalar stands for each lane.
    pub fn lane(&self, lane: &str) -> Lane {
        let text = if self.ty.as_vector().is_some() { format!("{}[{lane}]", self.text) } else { self.text.clone() };
        Lane { ty: element(self.ty), text }
    }
}

impl Printer<'_> {
    pub(super) fn operand(&self, value: Value) -> Operand {
        Operand { ty: self.module.ty(value), text: self.get(value) }
    }

    pub(super) fn constant(&mut self, op: Op, result: Value, constant: &Attribute) -> Result {
        let ty = self.module.ty(result);
        if ub::is_poison(constant) {
            self.undefined(result);
            return Ok(());
        }
        let bits: Vec<_> = elements(constant).into_iter().flatten().map(|number| number.bits()).collect();
        match (Scalar::of(ty), Vector::of(ty), &bits[..]) {
            (Some(scalar), _, &[only]) => self.substitute(result, vec![scalar.literal(only)]),
            (_, Some(_), &[only]) => {
                let splat = self.splat(ty, only);
                self.define(result, splat);
            }
            (_, Some(vector), _) if bits.len() == vector.lanes => {
                let lanes = self.listed(vector, bits.iter().map(|&bits| vector.element.literal(bits)));
                self.define(result, lanes);
            }
            _ => return Err(crate::refusals::unknown_constant(self.module, op)),
        }
        Ok(())
    }

    /// Any value may stand for an undefined one, and zero keeps C from reading a variable that is not set.
    pub(super) fn undefined(&mut self, result: Value) {
        let parts = self.declarations.parts(self.module.ty(result));
        let zero = if self.device().is_some() { "0" } else { "{0}" };
        self.bind(result, &parts.iter().map(|part| format!("({}){zero}", part.c_type)).collect::<Vec<_>>());
    }

    /// The scalar with these bits, or the vector that repeats it.
    pub(super) fn splat(&mut self, ty: Type, bits: u128) -> String {
        let literal = element(ty).literal(bits);
        Vector::of(ty).map_or_else(|| literal.clone(), |vector| self.lanewise(vector, |_| literal.clone()))
    }

    pub(super) fn select_whole(&mut self, select: Select) {
        let (module, condition) = (self.module, self.get(select.condition(self.module)));
        let is_integer = matches!(Scalar::of(module.ty(select.result(module))), Some(Scalar::Integer(Integer(8..=64))));
        if is_integer && lw::is_speculated(module, select.op()) {
            let [chosen, other] = [select.true_value(module), select.false_value(module)].map(|side| self.get(side));
            return self.define(select.result(module), format!("LW_CHOOSE({condition}, {chosen}, {other})"));
        }
        let pairs = self.parts(select.true_value(module)).into_iter().zip(self.parts(select.false_value(module)));
        let parts: Vec<_> = pairs.map(|(a, b)| if a == b { a } else { format!("{condition} ? {a} : {b}") }).collect();
        self.bind(select.result(module), &parts);
    }

    pub(super) fn elementwise(&mut self, op: Op, operation: ScalarOp) {
        let module = self.module;
        if let Some(select) = module.cast::<Select>(op) {
            if module.ty(select.condition(module)).as_vector().is_none() {
                return self.select_whole(select);
            }
            if let Some(blend) = self.blend(select) {
                return self.define(select.result(module), blend);
            }
        }
        if let Some(value) = self.sum_of_pairs(op) {
            return self.define(module.results(op)[0], value);
        }
        let operands: Vec<_> = module.operands(op).iter().map(|&value| self.operand(value)).collect();
        if lw::is_in_range(module, op)
            && let Some(value) = integer::in_range(operation, &operands)
        {
            return self.define(module.results(op)[0], value);
        }
        for (number, &result) in module.results(op).iter().enumerate() {
            let value = self.apply(operation, number, module.ty(result), &operands);
            self.define(result, value);
        }
    }

    /// One step of a reduction or an atomic update.
    pub(super) fn combine(&mut self, kind: AtomicRmwKind, ty: Type, so_far: &str, new: &str) -> String {
        let Some(operation) = kind.operation() else { return new.into() };
        self.apply(operation.into(), 0, ty, &[so_far, new].map(|text| Operand { ty, text: text.into() }))
    }

    /// Result number `number` of an operation, which has type `ty`.
    fn apply(&mut self, operation: ScalarOp, number: usize, ty: Type, operands: &[Operand]) -> String {
        let Some(vector) = Vector::of(ty) else {
            self.declare_math(operation, element(ty));
            let texts: Vec<_> = operands.iter().map(|operand| &operand.text[..]).collect();
            let on_device = self.exact_on_device(operation, ty, &texts);
            return on_device.unwrap_or_else(|| lane(operation, number, element(ty), operands, ""));
        };
        self.packed(operation, vector, operands).unwrap_or_else(|| {
            self.declare_math(operation, vector.element);
            self.lanewise(vector, |at| lane(operation, number, vector.element, operands, at))
        })
    }
}

fn lane(operation: ScalarOp, number: usize, to: Scalar, operands: &[Operand], at: &str) -> String {
    let lanes: Vec<_> = operands.iter().map(|operand| operand.lane(at)).collect();
    match (operation, lanes[0].ty) {
        (ScalarOp::Select, _) => format!("({} ? {} : {})", lanes[0].text, lanes[1].text, lanes[2].text),
        (ScalarOp::Cast { kind, rounding, .. }, _) => cast(kind, &lanes[0], to, rounding),
        (_, Scalar::Integer(ty)) => integer::apply(operation, number, ty, &lanes),
        (_, Scalar::Float(ty)) => float::apply(operation, number, ty, to, &lanes),
    }
}

pub fn cast(kind: CastKind, Lane { ty: from, text: input }: &Lane, to: Scalar, rounding: RoundingMode) -> String {
    let is_signed = matches!(kind, CastKind::ExtSI | CastKind::IndexCast | CastKind::SIToFP | CastKind::FPToSI);
    match (*from, to) {
        (Scalar::Integer(from), Scalar::Integer(to)) => to.wrap(&from.extended(input, is_signed)),
        _ if kind == CastKind::Bitcast => to.with_bits(&from.bits(input)),
        (Scalar::Integer(from), Scalar::Float(to)) => float::from_integer(from, input, is_signed, to),
        (Scalar::Float(from), Scalar::Integer(to)) => float::to_integer(from, input, is_signed, to),
        (Scalar::Float(Float::F64), Scalar::Float(Float::F32)) if rounding == RoundingMode::ToNearestEven => {
            format!("lw_to_f32({input})")
        }
        (Scalar::Float(from), Scalar::Float(to)) => float::convert(&from.widen(input), to, rounding),
    }
}
