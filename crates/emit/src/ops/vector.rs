//! The operations that make vectors, take them apart and print them.

use loopwright_dialects::vector::{
    BitCast, Broadcast, CombiningKind, Insert, POISON_INDEX, Position, Reduction, Shuffle, VectorOp,
};
use loopwright_ir::{Op, Signedness, Type, TypeKind, Value};

use super::elementwise::element;
use super::layout::sum;
use crate::names;
use crate::printer::{Printer, Result, index};
use crate::scalar::Scalar;
use crate::types::Vector;

/// Up to this many lanes are written out one by one, from which the C compiler makes the best code.
const MOST_UNROLLED: usize = 32;

pub fn vector_of(ty: Type) -> Vector {
    Vector::of(ty).expect("the type was checked")
}

/// The sizes of a vector. A scalar has none.
pub fn shape(ty: Type) -> &'static [i64] {
    ty.as_vector().map_or(&[], |vector| &vector.shape)
}

/// The indices of lane number `lane` in a vector of this shape.
pub fn coordinates(shape: &[i64], lane: &str) -> Vec<String> {
    if let [_] = shape {
        return vec![lane.into()];
    }
    let coordinate = |at: usize| format!("({lane} / {} % {})", shape[at + 1..].iter().product::<i64>(), shape[at]);
    (0..shape.len()).map(coordinate).collect()
}

impl Printer<'_> {
    pub(super) fn vector(&mut self, op: Op, vector: VectorOp) -> Result {
        let module = self.module;
        match vector {
            VectorOp::Broadcast(broadcast) => self.broadcast(broadcast),
            VectorOp::Step(step) => self.define_lanes(step.result(module), str::to_owned),
            VectorOp::FromElements(from) => {
                let result = from.result(module);
                let lanes = self.listed(vector_of(module.ty(result)), self.get_all(from.elements(module)));
                self.define(result, lanes);
            }
            VectorOp::ToElements(to) => {
                for (lane, &result) in to.elements(module).iter().enumerate() {
                    self.define(result, format!("{}[{lane}]", self.get(to.source(module))));
                }
            }
            VectorOp::Extract(extract) => {
                let (source, result) = (self.operand(extract.source(module)), extract.result(module));
                let first = self.first_lane(source.ty, &extract.position(module));
                match module.ty(result).as_vector() {
                    Some(_) => self.define_lanes(result, |lane| source.lane(&sum(&first, lane)).text),
                    None => self.define(result, source.lane(&first).text),
                }
            }
            VectorOp::Insert(insert) => self.insert(insert),
            VectorOp::Shuffle(shuffle) => self.shuffle(shuffle),
            VectorOp::BitCast(cast) => self.bitcast(cast),
            VectorOp::Reduction(reduction) => self.reduction(reduction),
            VectorOp::CreateMask(mask) => self.mask_below(mask.result(module), &self.get_all(mask.sizes(module))),
            VectorOp::ConstantMask(mask) => {
                self.mask_below(
                    mask.result(module),
                    &mask.sizes(module).iter().copied().map(index).collect::<Vec<_>>(),
                );
            }
            VectorOp::Load(load) => {
                self.vector_load(load.result(module), &self.at(load.base(module), load.indices(module)))
            }
            VectorOp::Store(store) => {
                self.vector_store(store.value(module), &self.at(store.base(module), store.indices(module)));
            }
            VectorOp::MaskedLoad(load) => self.masked_load(load),
            VectorOp::MaskedStore(store) => self.masked_store(store),
            VectorOp::Gather(gather) => self.gather(gather),
            VectorOp::Scatter(scatter) => self.scatter(scatter),
            VectorOp::Print(print) => {
                if let Some(source) = print.source(module) {
                    self.print_value(op, source)?;
                }
                self.print_text(print.text(module));
            }
            VectorOp::ShapeCast(cast) => self.define(cast.result(module), self.get(cast.source(module))),
            VectorOp::TypeCast(cast) if cast.keeps_addresses(module) => {
                self.type_cast(cast.source(module), cast.result(module))
            }
            _ => return Err(self.unsupported(op)),
        }
        Ok(())
    }

    pub(super) fn listed(&mut self, vector: Vector, lanes: impl IntoIterator<Item = String>) -> String {
        format!("(({}){{{}}})", self.declarations.vector(vector), Vec::from_iter(lanes).join(", "))
    }

    /// The vector whose every lane is what `lane` makes of its number.
    pub(super) fn lanewise(&mut self, vector: Vector, lane: impl Fn(&str) -> String) -> String {
        if vector.lanes <= MOST_UNROLLED {
            return self.listed(vector, (0..vector.lanes as i64).map(|at| lane(&index(at))));
        }
        let ty = self.declarations.vector(vector);
        let result = self.variable(&ty, "{0}");
        self.for_lanes(vector.lanes, |at| format!("{result}[{at}] = {};", lane(at)));
        result
    }

    pub(super) fn define_lanes(&mut self, result: Value, lane: impl Fn(&str) -> String) {
        let lanes = self.lanewise(vector_of(self.module.ty(result)), lane);
        self.define(result, lanes);
    }

    /// Prints a statement for each of `count` lanes.
    pub(super) fn for_lanes(&mut self, count: usize, statement: impl Fn(&str) -> String) {
        if count > MOST_UNROLLED {
            return emit!(self, "for (int64_t k = 0; k < {count}; k++) {}", statement("k"));
        }
        for lane in 0..count as i64 {
            self.line(&statement(&index(lane)));
        }
    }

    fn broadcast(&mut self, broadcast: Broadcast) {
        let (source, result) = (self.operand(broadcast.source(self.module)), broadcast.result(self.module));
        let (from, to) = (shape(source.ty), shape(self.module.ty(result)));
        self.define_lanes(result, |lane| {
            let kept =
                coordinates(to, lane).into_iter().skip(to.len() - from.len()).zip(from).filter(|(_, size)| **size > 1);
            source.lane(&kept.fold("0".into(), |outer, (inner, size)| format!("({outer} * {size} + {inner})"))).text
        });
    }

    /// The first lane of what lies at `position`. Outside the vector that is poison, for which any lane will do.
    fn first_lane(&mut self, ty: Type, position: &[Position]) -> String {
        let (shape, mut known, mut first) = (shape(ty), 0, index(0));
        for (dimension, position) in position.iter().enumerate() {
            let (size, stride) = (shape[dimension], shape[dimension + 1..].iter().product::<i64>());
            match *position {
                Position::Static(at) => known += if (0..size).contains(&at) { at * stride } else { 0 },
                Position::Dynamic(at) => {
                    first = sum(&first, &format!("((uint64_t){0} < {size} ? {0} * {stride} : 0)", self.get(at)));
                }
            }
        }
        self.named("int64_t", &sum(&first, &index(known)))
    }

    fn insert(&mut self, insert: Insert) {
        let (module, part, whole) =
            (self.module, self.operand(insert.value(self.module)), self.operand(insert.dest(self.module)));
        let (first, ty) = (self.first_lane(whole.ty, &insert.position(module)), self.declarations.whole(whole.ty));
        let result = self.variable(&ty, &whole.text);
        let count = Vector::of(part.ty).map_or(1, |vector| vector.lanes);
        self.for_lanes(count, |lane| format!("{result}[{}] = {};", sum(&first, lane), part.lane(lane).text));
        self.define(insert.result(module), result);
    }

    fn shuffle(&mut self, shuffle: Shuffle) {
        let (module, result) = (self.module, shuffle.result(self.module));
        let [first, second] = [shuffle.v1(module), shuffle.v2(module)].map(|value| self.operand(value));
        let (vector, first_lanes) = (vector_of(module.ty(result)), vector_of(first.ty).lanes);
        let row = vector.lanes / shuffle.mask(module).len();
        let rows = shuffle.mask(module).iter().map(|&pick| if pick == POISON_INDEX { 0 } else { pick as usize });
        let lanes =
            rows.flat_map(|pick| pick * row..(pick + 1) * row).map(|lane| match lane.checked_sub(first_lanes) {
                None => first.lane(&lane.to_string()).text,
                Some(lane) => second.lane(&lane.to_string()).text,
            });
        let lanes = self.listed(vector, lanes);
        self.define(result, lanes);
    }

    fn bitcast(&mut self, cast: BitCast) {
        let (source, result) = (self.operand(cast.source(self.module)), cast.result(self.module));
        let (from, to) = (vector_of(source.ty), vector_of(self.module.ty(result)));
        let (from_width, to_width) = (from.element.width(), to.element.width());
        if from.element.fills_its_bytes() && to.element.fills_its_bytes() {
            let ty = self.declarations.vector(to);
            return self.define(result, format!("({ty}){}", source.text));
        }
        let bytes = self.fresh('a');
        emit!(self, "uint8_t {bytes}[{}] = {{0}};", from.bytes());
        let bits = |lane: &str| from.element.bits(&source.lane(lane).text);
        self.for_lanes(from.lanes, |lane| format!("lw_put_lane({bytes}, {lane}, {from_width}, {});", bits(lane)));
        self.define_lanes(result, |lane| to.element.with_bits(&format!("lw_get_lane({bytes}, {lane}, {to_width})")));
    }

    fn reduction(&mut self, reduction: Reduction) {
        let (module, source, result) =
            (self.module, self.operand(reduction.vector(self.module)), reduction.result(self.module));
        let is_any = module.ty(result) == Type::i1() && reduction.kind(module) == CombiningKind::Or;
        if is_any
            && reduction.acc(module).is_none()
            && let Some(value) = self.any_lane(reduction.vector(module))
        {
            return self.define(result, value);
        }
        let (start, first) = reduction.acc(module).map_or_else(|| (source.lane("0").text, 1), |acc| (self.get(acc), 0));
        let (vector, ty) = (vector_of(source.ty), module.ty(result));
        let so_far = self.variable(vector.element.c_type(), &start);
        let next = self.combine(reduction.step(module), ty, &so_far, &source.lane("k").text);
        if vector.lanes <= MOST_UNROLLED {
            emit!(self, "#pragma GCC unroll {MOST_UNROLLED}");
        }
        emit!(self, "for (int k = {first}; k < {}; k++) {so_far} = {next};", vector.lanes);
        self.define(result, so_far);
    }

    /// A mask of no dimensions has one size all the same.
    fn mask_below(&mut self, result: Value, sizes: &[String]) {
        let shape = shape(self.module.ty(result));
        self.define_lanes(result, |lane| {
            let indices = coordinates(if shape.is_empty() { &[1] } else { shape }, lane);
            indices.iter().zip(sizes).map(|(at, size)| format!("{at} < {size}")).collect::<Vec<_>>().join(" && ")
        });
    }

    fn print_value(&mut self, op: Op, value: Value) -> Result {
        let source = self.operand(value);
        let element = source.ty.element_or_self();
        if Scalar::of(element).is_none() {
            return Err(self.unsupported(op));
        }
        let Some(vector) = source.ty.as_vector() else {
            self.print_scalar(element, &source.text);
            return Ok(());
        };
        let (sizes, lane) = (if vector.shape.is_empty() { &[1] } else { &vector.shape[..] }, self.variable("int", "0"));
        for size in sizes {
            let counter = self.fresh('i');
            self.print_text(b"( ");
            emit!(self, "for (int {counter} = 0; {counter} < {size}; {counter}++) {{");
            emit!(self, "if ({counter}) lw_print_text(\", \");");
        }
        self.print_scalar(element, &source.lane(&lane).text);
        emit!(self, "{lane}++;");
        for _ in sizes {
            self.line("}");
            self.print_text(b" )");
        }
        Ok(())
    }

    pub fn print_scalar(&mut self, ty: Type, value: &str) {
        match element(ty) {
            Scalar::Float(float) => emit!(self, "lw_print_float({});", float.widen(value)),
            Scalar::Integer(integer) if is_printed_unsigned(ty) => {
                emit!(self, "lw_print_unsigned({});", integer.unsigned(value))
            }
            Scalar::Integer(_) => emit!(self, "lw_print_signed({value});"),
        }
    }

    pub fn print_text(&mut self, text: &[u8]) {
        if !text.is_empty() {
            emit!(self, "lw_print_bytes({}, {});", names::string(text), text.len());
        }
    }
}

pub fn is_printed_unsigned(ty: Type) -> bool {
    matches!(
        ty.kind(),
        TypeKind::Index
            | TypeKind::Integer { signedness: Signedness::Unsigned, .. }
            | TypeKind::Integer { width: 1, .. }
    )
}
