//! The operations that make vectors, take them apart and print them.

use loopwright_dialects::vector::{
    Broadcast, CombiningKind, Extract, Insert, POISON_INDEX, Position, Reduction, Shuffle, VectorOp,
};
use loopwright_ir::{Op, Type, Value};

use super::code::{INDEX, Ty, Val, index, joined};
use super::types::Parts;
use super::writer::Writer;
use crate::ops::element;
use crate::ops::{is_printed_unsigned, shape};
use crate::printer::Result;
use crate::scalar::Scalar;

/// The indices of each lane of a vector of this shape.
pub fn coordinates(shape: &[i64]) -> impl Iterator<Item = Vec<i64>> {
    let of_lane =
        |lane: i64| (0..shape.len()).map(|at| lane / shape[at + 1..].iter().product::<i64>() % shape[at]).collect();
    (0..shape.iter().product()).map(of_lane)
}

fn indices(numbers: impl Iterator<Item = i64>) -> Val {
    let lanes: Vec<_> = numbers.map(index).collect();
    Val { ty: Ty::Vector(lanes.len(), INDEX.into()), text: format!("<{}>", joined(lanes)) }
}

impl Writer<'_> {
    pub fn vector_op(&mut self, op: Op, vector: VectorOp) -> Result<Parts> {
        let module = self.module;
        let result = || module.ty(module.results(op)[0]);
        Ok(vec![match vector {
            VectorOp::Broadcast(broadcast) => self.broadcast(broadcast),
            VectorOp::ShapeCast(cast) => self.get(cast.source(module)),
            VectorOp::TypeCast(cast) if cast.keeps_addresses(module) => {
                return Ok(self.type_cast(cast.source(module), cast.result(module)));
            }
            VectorOp::Step(_) => indices(0..shape(result()).iter().product()),
            VectorOp::FromElements(from) => self.vector(&self.flatten(from.elements(module))),
            VectorOp::ToElements(to) => return Ok(self.lanes(&self.get(to.source(module)))),
            VectorOp::Extract(extract) => self.extract(extract),
            VectorOp::Insert(insert) => self.insert(insert),
            VectorOp::Shuffle(shuffle) => self.shuffled(shuffle),
            VectorOp::BitCast(cast) => self.cast("bitcast", &self.get(cast.source(module)), &self.held(result())),
            VectorOp::Reduction(reduction) => self.reduction(reduction),
            VectorOp::CreateMask(mask) => self.mask_below(result(), &self.flatten(mask.sizes(module))),
            VectorOp::ConstantMask(mask) => {
                self.mask_below(result(), &mask.sizes(module).iter().copied().map(index).collect::<Vec<_>>())
            }
            VectorOp::Print(print) => {
                print.source(module).map(|source| self.print_value(op, source)).transpose()?;
                self.print_text(print.text(module));
                return Ok(Vec::new());
            }
            _ => return self.vector_access(op, vector),
        }])
    }

    fn splat(&self, scalar: &Val, lanes: usize) -> Val {
        let one = self.vector(std::slice::from_ref(scalar));
        self.shuffle(&one, &one.ty.undefined(), vec![0; lanes])
    }

    fn broadcast(&self, broadcast: Broadcast) -> Val {
        let (module, source) = (self.module, self.get(broadcast.source(self.module)));
        let [from, to] = [broadcast.source(module), broadcast.result(module)].map(|value| shape(module.ty(value)));
        let pick = |own: Vec<i64>| {
            own[to.len() - from.len()..].iter().zip(from).fold(0, |outer, (inner, size)| outer * size + inner % size)
                as usize
        };
        match source.ty.lanes() {
            Some(_) => self.shuffle(&source, &source.ty.undefined(), coordinates(to).map(pick)),
            None => self.splat(&source, coordinates(to).count()),
        }
    }

    /// The first lane of what lies at `position`. Outside the vector that is poison, for which any lane will do.
    fn first_lane(&self, vector: Value, position: &[Position]) -> Val {
        let shape = shape(self.module.ty(vector));
        position.iter().enumerate().fold(index(0), |first, (dimension, position)| {
            let at = match *position {
                Position::Static(at) => index(if (0..shape[dimension]).contains(&at) { at } else { 0 }),
                Position::Dynamic(at) => self.choose("ult", &self.get(at), &index(shape[dimension] - 1)),
            };
            self.sum(&first, &self.product(&at, &index(shape[dimension + 1..].iter().product())))
        })
    }

    fn extract(&self, extract: Extract) -> Val {
        let (module, source) = (self.module, self.get(extract.source(self.module)));
        let first = self.first_lane(extract.source(module), &extract.position(module));
        let Some(count) = self.held(module.ty(extract.result(module))).lanes() else {
            return self.lane(&source, &first);
        };
        match first.as_integer() {
            Some(first) => self.shuffle(&source, &source.ty.undefined(), (first as usize..).take(count)),
            None => self
                .vector(&Vec::from_iter((0..count as i64).map(|at| self.lane(&source, &self.sum(&first, &index(at)))))),
        }
    }

    fn insert(&self, insert: Insert) -> Val {
        let module = self.module;
        let first = self.first_lane(insert.dest(module), &insert.position(module));
        let lanes = self.lanes(&self.get(insert.value(module))).into_iter().zip(0..);
        lanes.fold(self.get(insert.dest(module)), |whole, (value, at)| {
            self.with_lane(&whole, &self.sum(&first, &index(at)), &value)
        })
    }

    fn shuffled(&self, shuffle: Shuffle) -> Val {
        let module = self.module;
        let sides = [shuffle.v1(module), shuffle.v2(module)].map(|value| self.get(value));
        let [own, other] = sides.each_ref().map(|side| side.ty.lanes().expect("it is a vector"));
        let row = coordinates(shape(module.ty(shuffle.result(module)))).count() / shuffle.mask(module).len();
        let rows = shuffle.mask(module).iter().map(|&pick| if pick == POISON_INDEX { 0 } else { pick as usize });
        let (picks, length) = (rows.flat_map(|pick| pick * row..(pick + 1) * row), own.max(other));
        let [first, second] = sides.map(|side| self.with_length(&side, length));
        self.shuffle(&first, &second, picks.map(|lane| if lane < own { lane } else { lane - own + length }))
    }

    /// Whether an `i1`, or any lane of a vector of them, is true.
    pub fn any_lane(&self, condition: &Val) -> Val {
        let Some(lanes) = condition.ty.lanes() else { return condition.clone() };
        let bits = self.cast("bitcast", condition, &Ty::Int(lanes as u32));
        self.compare("ne", &bits, &bits.ty.zero())
    }

    fn reduction(&self, reduction: Reduction) -> Val {
        let module = self.module;
        let (source, ty) = (self.get(reduction.vector(module)), module.ty(reduction.result(module)));
        let is_any = ty == Type::i1() && reduction.kind(module) == CombiningKind::Or;
        let lanes = if is_any { vec![self.any_lane(&source)] } else { self.lanes(&source) };
        let all = reduction.acc(module).map(|acc| self.get(acc)).into_iter().chain(lanes);
        all.reduce(|so_far, new| self.combine(reduction.step(module), element(ty), &so_far, &new))
            .expect("it has a lane")
    }

    /// A mask of no dimensions has one size all the same.
    fn mask_below(&self, ty: Type, sizes: &[Val]) -> Val {
        let all: Vec<_> = coordinates(if shape(ty).is_empty() { &[1] } else { shape(ty) }).collect();
        // Narrow lanes compare in fewer instructions.
        let tests = sizes.iter().enumerate().map(|(dimension, size)| {
            let size = self.choose("slt", &self.choose("sgt", size, &index(0)), &index(all.len() as i64));
            let own = self.resize(&indices(all.iter().map(|lane| lane[dimension])), 32, true);
            self.compare("slt", &own, &self.splat(&self.resize(&size, 32, true), all.len()))
        });
        tests.reduce(|a, b| self.binary("and", &a, &b)).expect("it has a size")
    }

    fn print_value(&self, op: Op, value: Value) -> Result {
        let (ty, source) = (self.module.ty(value), self.get(value));
        if Scalar::of(ty.element_or_self()).is_none() {
            return Err(self.unsupported(op));
        }
        let sizes = if source.ty.lanes().is_some() && shape(ty).is_empty() { &[1] } else { shape(ty) };
        self.print_rows(ty.element_or_self(), &source, sizes, &index(0));
        Ok(())
    }

    /// Prints the part of a vector that has these `sizes`, and `number` such parts in front of it.
    fn print_rows(&self, ty: Type, source: &Val, sizes: &[i64], number: &Val) {
        let Some((&size, inner)) = sizes.split_first() else {
            return self.print_scalar(ty, &self.lane(source, number));
        };
        self.print_text(b"( ");
        self.repeat(&index(size), &[], |at, _| {
            self.when(&self.compare("ne", at, &index(0)), &[], || {
                self.print_text(b", ");
                Vec::new()
            });
            self.print_rows(ty, source, inner, &self.sum(&self.product(number, &index(size)), at));
            Vec::new()
        });
        self.print_text(b" )");
    }

    pub fn print_scalar(&self, ty: Type, value: &Val) {
        let (function, wide) = match element(ty) {
            Scalar::Float(float) => ("print_float", self.as_double(float, value)),
            Scalar::Integer(_) if is_printed_unsigned(ty) => ("print_unsigned", self.resize(value, 128, false)),
            Scalar::Integer(_) => ("print_signed", self.resize(value, 128, true)),
        };
        self.runtime(&Ty::Void, function, &[wide]);
    }

    pub fn print_text(&self, text: &[u8]) {
        if !text.is_empty() {
            self.runtime(&Ty::Void, "print_bytes", &[self.string(text), index(text.len() as i64)]);
        }
    }
}
