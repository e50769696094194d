//! Operations that move the elements of vectors without changing them.

use loopwright_ir::definition::attributes::I64ArrayAttr;
use loopwright_ir::definition::types::{ANY, INDEX, VECTOR};
use loopwright_ir::definition::{Effects, Syntax, TypeConstraint, TypeRule};
use loopwright_ir::{Attribute, Builder, DYNAMIC, Module, Op, OpState, Type, TypeKind, Value, VectorType, op};

use super::{dimensions, element_count, fold, is_fixed, require, syntax, vector_type};

/// The index, in a position or in the mask of a shuffle, that selects poison.
pub const POISON_INDEX: i64 = -1;

const FIXED_VECTOR: TypeConstraint =
    TypeConstraint::new("a vector of fixed size", |ty| ty.as_vector().is_some_and(is_fixed));

op! {
    /// Repeats a scalar, or a vector along new leading dimensions and along those of size one.
    Broadcast = "vector.broadcast"
    operands { source: One(ANY) }
    results { result: One(VECTOR) }
    where {
        syntax: Syntax::Format("$source attr-dict `:` type($source) `to` type($result)"),
        verify: Some(Broadcast::verify),
        effects: Effects::None,
        fold: Some(fold::broadcast),
    }
}

impl Broadcast {
    pub fn build(builder: &mut Builder, source: Value, ty: Type) -> Value {
        builder.create_value(OpState::new(Self::DEF).operands(&[source]).results(&[ty]))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (source, to) = (module.ty(Self(op).source(module)), vector_type(module, Self(op).result(module)));
        let element = source.as_vector().map_or(source, |from| from.element);
        require(element == to.element, "needs a source with the element type of its result")?;
        let Some(from) = source.as_vector() else { return Ok(()) };
        require(from.shape.len() <= to.shape.len(), "needs a source with no more dimensions than its result")?;
        let fits = dimensions(from).rev().zip(dimensions(to).rev()).all(|(from, to)| from == to || from == (1, false));
        require(fits, "needs each dimension of its source to be 1, or the same as in its result")
    }
}

/// One index of the place that is extracted or inserted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Static(i64),
    Dynamic(Value),
}

impl Position {
    fn merge(indices: &[i64], operands: &[Value]) -> Vec<Self> {
        let mut operands = operands.iter();
        let mut next = || Self::Dynamic(*operands.next().expect("the verifier counted them"));
        indices.iter().map(|&index| if index == DYNAMIC { next() } else { Self::Static(index) }).collect()
    }

    fn add_to(position: &[Self], mut state: OpState) -> OpState {
        let indices = position.iter().map(|index| match *index {
            Self::Static(index) => index,
            Self::Dynamic(value) => {
                state.operands.push(value);
                DYNAMIC
            }
        });
        let indices = Attribute::dense_array(Type::i64(), indices.collect());
        state.attribute("static_position", indices)
    }

    /// Checks that `part` is the type of what lies at this place in `vector`.
    fn verify(indices: &[i64], operands: &[Value], vector: &VectorType, part: Type) -> Result<(), String> {
        let dynamic = indices.iter().filter(|&&index| index == DYNAMIC).count();
        require(dynamic == operands.len(), "needs one operand for each dynamic index")?;
        require(indices.len() <= vector.shape.len(), "has more indices than its vector has dimensions")?;
        let inside = |(&index, &size): (&i64, &i64)| index == DYNAMIC || (POISON_INDEX..size).contains(&index);
        require(indices.iter().zip(&vector.shape).all(inside), "needs indices inside its vector, or -1 for poison")?;
        require(part == part_type(vector, indices.len()), "needs the type that is left of its vector after the indices")
    }
}

/// The type of what `count` indices select.
fn part_type(vector: &VectorType, count: usize) -> Type {
    if count == vector.shape.len() {
        return vector.element;
    }
    let (shape, scalable) = (vector.shape[count..].to_vec(), vector.scalable[count..].to_vec());
    Type::new(TypeKind::Vector(VectorType { shape, scalable, element: vector.element }))
}

op! {
    /// The element or the inner vector at a position. Outside the vector it is poison.
    Extract = "vector.extract"
    operands { source: One(VECTOR), dynamic_position: Many(INDEX) }
    results { result: One(ANY) }
    attributes { static_position: One(I64ArrayAttr) }
    where {
        syntax: Syntax::Custom { parse: syntax::parse_extract, print: syntax::print_extract },
        verify: Some(Extract::verify),
        effects: Effects::None,
        fold: Some(fold::extract),
    }
}

impl Extract {
    pub fn build(builder: &mut Builder, source: Value, position: &[Position]) -> Value {
        let ty = part_type(vector_type(builder, source), position.len());
        builder.create_value(Position::add_to(position, OpState::new(Self::DEF).operands(&[source]).results(&[ty])))
    }

    pub fn position(self, module: &Module) -> Vec<Position> {
        Position::merge(self.static_position(module), self.dynamic_position(module))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let extract = Self(op);
        let (vector, part) = (vector_type(module, extract.source(module)), module.ty(extract.result(module)));
        Position::verify(extract.static_position(module), extract.dynamic_position(module), vector, part)
    }
}

op! {
    /// `dest` with another element or inner vector at a position. Outside the vector, all of it is poison.
    Insert = "vector.insert"
    operands { value: One(ANY), dest: One(VECTOR), dynamic_position: Many(INDEX) }
    results { result: One(VECTOR) }
    attributes { static_position: One(I64ArrayAttr) }
    where {
        type_rules: &[TypeRule::Same(&["dest", "result"])],
        syntax: Syntax::Custom { parse: syntax::parse_insert, print: syntax::print_insert },
        verify: Some(Insert::verify),
        effects: Effects::None,
        fold: Some(fold::insert),
    }
}

impl Insert {
    pub fn build(builder: &mut Builder, value: Value, dest: Value, position: &[Position]) -> Value {
        let state = OpState::new(Self::DEF).operands(&[value, dest]).results(&[builder.ty(dest)]);
        builder.create_value(Position::add_to(position, state))
    }

    pub fn position(self, module: &Module) -> Vec<Position> {
        Position::merge(self.static_position(module), self.dynamic_position(module))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let insert = Self(op);
        let (vector, part) = (vector_type(module, insert.dest(module)), module.ty(insert.value(module)));
        Position::verify(insert.static_position(module), insert.dynamic_position(module), vector, part)
    }
}

op! {
    /// A vector made of its elements, in row-major order.
    FromElements = "vector.from_elements"
    operands { elements: Many(ANY) }
    results { result: One(FIXED_VECTOR) }
    where {
        syntax: Syntax::Custom { parse: syntax::parse_from_elements, print: syntax::print_from_elements },
        verify: Some(|module, op| verify_elements(module, FromElements(op).result(module), FromElements(op).elements(module))),
        effects: Effects::None,
        fold: Some(fold::from_elements),
    }
}

impl FromElements {
    pub fn build(builder: &mut Builder, elements: &[Value], ty: Type) -> Value {
        builder.create_value(OpState::new(Self::DEF).operands(elements).results(&[ty]))
    }
}

op! {
    /// The elements of a vector, in row-major order.
    ToElements = "vector.to_elements"
    operands { source: One(VECTOR) }
    results { elements: Many(ANY) }
    where {
        syntax: Syntax::Custom { parse: syntax::parse_to_elements, print: syntax::print_to_elements },
        verify: Some(|module, op| verify_elements(module, ToElements(op).source(module), ToElements(op).elements(module))),
        effects: Effects::None,
        fold: Some(fold::to_elements),
    }
}

impl ToElements {
    pub fn build(builder: &mut Builder, source: Value) -> Self {
        let vector = vector_type(builder, source);
        let types = vec![vector.element; element_count(vector).expect("a vector that fits in memory")];
        Self(builder.create(OpState::new(Self::DEF).operands(&[source]).results(&types)))
    }
}

fn verify_elements(module: &Module, vector: Value, elements: &[Value]) -> Result<(), String> {
    let vector = vector_type(module, vector);
    require(element_count(vector) == Some(elements.len()), "needs one value for each element of its vector")?;
    require(
        elements.iter().all(|&value| module.ty(value) == vector.element),
        "needs values of its vector's element type",
    )
}

op! {
    /// Picks by `mask` along the first dimension of `v1` followed by `v2`.
    Shuffle = "vector.shuffle"
    operands { v1: One(FIXED_VECTOR), v2: One(FIXED_VECTOR) }
    results { result: One(VECTOR) }
    attributes { mask: One(I64ArrayAttr) }
    where {
        syntax: Syntax::Custom { parse: syntax::parse_shuffle, print: syntax::print_shuffle },
        verify: Some(Shuffle::verify),
        effects: Effects::None,
        fold: Some(fold::shuffle),
    }
}

impl Shuffle {
    pub fn build(builder: &mut Builder, v1: Value, v2: Value, mask: &[i64]) -> Value {
        let ty = Self::result_type(vector_type(builder, v1), mask);
        let state = OpState::new(Self::DEF).operands(&[v1, v2]).results(&[ty]);
        builder.create_value(state.attribute("mask", Attribute::dense_array(Type::i64(), mask.to_vec())))
    }

    pub(super) fn result_type(v1: &VectorType, mask: &[i64]) -> Type {
        let shape: Vec<_> = [mask.len() as i64].into_iter().chain(v1.shape.iter().copied().skip(1)).collect();
        Type::new(TypeKind::Vector(VectorType { scalable: vec![false; shape.len()], shape, element: v1.element }))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let shuffle = Self(op);
        let (v1, v2) = (vector_type(module, shuffle.v1(module)), vector_type(module, shuffle.v2(module)));
        let alike = v1.element == v2.element && v1.shape.get(1..) == v2.shape.get(1..);
        require(alike, "needs two vectors that differ in their first dimension at most")?;
        let mask = shuffle.mask(module);
        require(!mask.is_empty(), "needs at least one index in its mask")?;
        let count = v1.shape.first().unwrap_or(&1).saturating_add(*v2.shape.first().unwrap_or(&1));
        let inside = mask.iter().all(|index| (POISON_INDEX..count).contains(index));
        require(inside, "needs indices inside its two vectors, or -1 for poison")?;
        let fits = module.ty(shuffle.result(module)) == Self::result_type(v1, mask);
        require(fits, "needs a result whose first dimension is as long as its mask")
    }
}
