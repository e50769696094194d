//! Reductions, products and scans of vectors.

use loopwright_dialects::arith::{AtomicRmwKind, CastKind};
use loopwright_dialects::scalar::{ScalarOp, ScalarType};
use loopwright_dialects::vector::{Accumulation, Mask, Scan};
use loopwright_ir::Op;

use super::Machine;
use super::arithmetic::{apply, combine, select};
use crate::error::{Outcome, unsupported};
use crate::value::{MAX_LANES, Value, lanes};

impl Machine<'_> {
    pub(super) fn accumulate(&self, op: Op) -> Outcome<Value> {
        let (module, ty) = (self.module, self.module.ty(self.module.results(op)[0]));
        let (sum, element) = Accumulation::of(module, op)
            .zip(ScalarType::of(ty.element_or_self()))
            .ok_or_else(|| self.meaningless(op))?;
        if sum.work().is_none_or(|work| work > MAX_LANES as i64) {
            return Err(unsupported(module.error(op, format!("cannot run a product of more than {MAX_LANES} terms"))));
        }
        let (mask, steps) = (Mask::around(module, op).map(|mask| self.get(mask)), sum.steps());
        let (widen, multiply) = if element.is_float() {
            (CastKind::ExtF, AtomicRmwKind::MulF)
        } else {
            (CastKind::ExtSI, AtomicRmwKind::MulI)
        };
        let lane = |lane: usize| {
            let neutral = mask.and(sum.combination.identity(element)).map(Value::Number);
            let mut total = sum.initial.map(|initial| self.get(initial).lane(lane).clone()).or(neutral);
            for step in &steps {
                let factors = sum.factors.iter().zip(&step.factor_lanes).map(|((factor, _), lanes)| {
                    match self.get(*factor).lane(lanes[lane]) {
                        narrow @ Value::Number(number) if number.ty() != element => {
                            apply(ScalarOp::cast(widen, element), &[narrow], op)
                        }
                        other => other.clone(),
                    }
                });
                let new = match (&factors.collect::<Vec<_>>()[..], &total) {
                    ([a, b], Some(total)) if sum.is_fused => apply(ScalarOp::Fma, &[a, b, total], op),
                    (factors, total) => {
                        let term = factors[1..].iter().fold(factors[0].clone(), |a, b| combine(multiply, &a, b));
                        total.as_ref().map_or(term.clone(), |total| combine(sum.combination, total, &term))
                    }
                };
                total = Some(match mask.zip(total) {
                    Some((mask, old)) => select(mask.lane(step.mask_lanes[lane]), &new, &old, None),
                    None => new,
                });
            }
            total.unwrap_or(Value::Poison(op))
        };
        Ok(lanes(ty).map_or_else(|| lane(0), |count| Value::Lanes((0..count).map(lane).collect())))
    }

    pub(super) fn scan(&mut self, scan: Scan) {
        let (module, layers) = (self.module, scan.layers(self.module));
        let (source, is_inclusive) = (self.get(scan.source(module)), scan.inclusive(module));
        let mut all = vec![source.lane(0).clone(); layers.len() * layers[0].len()];
        for (number, layer) in layers.iter().enumerate() {
            for (at, &lane) in layer.iter().enumerate() {
                all[lane] = match number.checked_sub(1).map(|before| layers[before][at]) {
                    Some(before) => combine(
                        scan.combination(module),
                        &all[before],
                        source.lane(if is_inclusive { lane } else { before }),
                    ),
                    None if is_inclusive => source.lane(lane).clone(),
                    None => self.get(scan.initial(module)).lane(at).clone(),
                };
            }
        }
        self.set(
            scan.last(module),
            Value::Lanes(layers[layers.len() - 1].iter().map(|&lane| all[lane].clone()).collect()),
        );
        self.set(scan.result(module), Value::Lanes(all.into()));
    }
}
