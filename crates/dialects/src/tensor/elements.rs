//! Operations that read and replace the elements of a tensor.

use loopwright_ir::definition::attributes::{I64ArrayAttr, UnitAttr};
use loopwright_ir::definition::types::{ANY, INDEX, is_signless};
use loopwright_ir::definition::{Effects, Folded, Syntax, TypeConstraint, TypeRule};
use loopwright_ir::{Attribute, Builder, Module, Op, OpState, Traits, Type, Value, op};

use super::{FromElements, Splat, check_same_element, result_name};
use crate::scalar::elements;
use crate::shaped::{RANKED_TENSOR, TENSOR, are_dimensions, check_indices, may_have_same_shape, require, shape};

const COORDINATES: TypeConstraint = TypeConstraint::new("a ranked tensor of signless integers or index", |ty| {
    (RANKED_TENSOR.accepts)(ty) && (is_signless(ty.element_or_self()) || ty.element_or_self().is_index())
});

op! {
    /// One element.
    Extract = "tensor.extract"
    operands { tensor: One(RANKED_TENSOR), indices: Many(INDEX) }
    results { result: One(ANY) }
    where {
        result_name: Some(result_name),
        traits: Traits::MAY_TRAP,
        type_rules: &[TypeRule::Derived { from: "tensor", to: "result", derive: Type::element }],
        syntax: Syntax::Format("$tensor `[` $indices `]` attr-dict `:` type($tensor)"),
        verify: Some(|module, op| check_indices(module, Extract(op).tensor(module), Extract(op).indices(module))),
        effects: Effects::None,
        fold: Some(Extract::fold),
    }
}

impl Extract {
    pub fn build(builder: &mut Builder, tensor: Value, indices: &[Value]) -> Value {
        let element = builder.ty(tensor).element_or_self();
        builder.create_value(OpState::new(Self::DEF).operands(&[tensor]).operands(indices).results(&[element]))
    }

    /// An element of a constant, of a splat or of a list of elements.
    fn fold(module: &Module, op: Op, constants: &[Option<Attribute>]) -> Option<Vec<Folded>> {
        let (tensor, ty) = (Self(op).tensor(module), module.ty(Self(op).result(module)));
        let position =
            shape(module, tensor).into_iter().zip(&constants[1..]).try_fold(0_i64, |outer, (size, index)| {
                let (size, index) = (size?, index.as_ref()?.as_integer()?);
                outer.checked_mul(size)?.checked_add(index).filter(|_| (0..size).contains(&index))
            });
        let folded = match &constants[0] {
            Some(constant @ Attribute::Dense(dense)) if is_signless(ty) || !ty.is_integer() => {
                let element = elements(constant)?.nth(if dense.is_splat { 0 } else { position? as usize })?;
                Folded::Constant(element.to_attribute(ty))
            }
            _ => Folded::Value(match module.defined_by::<Splat>(tensor) {
                Some(splat) => splat.input(module),
                None => module.defined_by::<FromElements>(tensor)?.elements(module)[position? as usize],
            }),
        };
        Some(vec![folded])
    }
}

op! {
    /// `dest` with one element replaced.
    Insert = "tensor.insert"
    operands { value: One(ANY), dest: One(RANKED_TENSOR), indices: Many(INDEX) }
    results { result: One(RANKED_TENSOR) }
    where {
        result_name: Some(result_name),
        traits: Traits::MAY_TRAP,
        type_rules: &[
            TypeRule::Same(&["dest", "result"]),
            TypeRule::Derived { from: "dest", to: "value", derive: Type::element },
        ],
        syntax: Syntax::Format("$value `into` $dest `[` $indices `]` attr-dict `:` type($dest)"),
        verify: Some(|module, op| check_indices(module, Insert(op).dest(module), Insert(op).indices(module))),
        effects: Effects::None,
    }
}

impl Insert {
    pub fn build(builder: &mut Builder, value: Value, dest: Value, indices: &[Value]) -> Value {
        let ty = builder.ty(dest);
        builder.create_value(OpState::new(Self::DEF).operands(&[value, dest]).operands(indices).results(&[ty]))
    }
}

op! {
    /// The bits of each element as another type of the same width.
    Bitcast = "tensor.bitcast"
    operands { source: One(TENSOR) }
    results { result: One(TENSOR) }
    where {
        syntax: Syntax::Format("$source attr-dict `:` type($source) `to` type($result)"),
        verify: Some(|module, op| {
            let (from, to) = (module.ty(Bitcast(op).source(module)), module.ty(Bitcast(op).result(module)));
            let width = |ty: Type| Some(ty.element_or_self()).filter(|ty| !ty.is_index())?.width();
            let fits = width(from).is_some() && width(from) == width(to) && may_have_same_shape(from, to);
            require(fits, "needs tensors of one shape, with integers or floats of one width")
        }),
        effects: Effects::None,
    }
}

op! {
    /// For each list of coordinates along the last dimension of `indices`, the slice of `source` that has them in
    /// `dimensions`. The result may keep those with size 1, or leave them out.
    Gather = "tensor.gather"
    operands { source: One(RANKED_TENSOR), indices: One(COORDINATES) }
    results { result: One(RANKED_TENSOR) }
    attributes { dimensions = "gather_dims": One(I64ArrayAttr), unique: Optional(UnitAttr) }
    where {
        result_name: Some(result_name),
        traits: Traits::MAY_TRAP,
        syntax: Syntax::Format(
            "$source `[` $indices `]` `gather_dims` `(` $dimensions `)` (`unique` $unique^)? attr-dict \
             `:` functional-type(operands, results)",
        ),
        verify: Some(|module, op| {
            let this = Gather(op);
            check_slices(
                module,
                this.source(module),
                this.indices(module),
                this.dimensions(module),
                this.result(module),
            )
        }),
        effects: Effects::None,
    }
}

op! {
    /// `dest` with the slices of `source` in the places that [`Gather`] would take them from.
    Scatter = "tensor.scatter"
    operands { source: One(RANKED_TENSOR), dest: One(RANKED_TENSOR), indices: One(COORDINATES) }
    results { result: One(RANKED_TENSOR) }
    attributes { dimensions = "scatter_dims": One(I64ArrayAttr), unique: Optional(UnitAttr) }
    where {
        result_name: Some(result_name),
        traits: Traits::MAY_TRAP,
        type_rules: &[TypeRule::Same(&["dest", "result"])],
        syntax: Syntax::Format(
            "$source `into` $dest `[` $indices `]` `scatter_dims` `(` $dimensions `)` (`unique` $unique^)? attr-dict \
             `:` functional-type(operands, results)",
        ),
        verify: Some(|module, op| {
            let this = Scatter(op);
            require(this.unique(module).is_some(), "needs `unique`, since the order of its writes is open")?;
            check_slices(module, this.dest(module), this.indices(module), this.dimensions(module), this.source(module))
        }),
        effects: Effects::None,
    }
}

fn check_slices(
    module: &Module,
    whole: Value,
    indices: Value,
    dimensions: &[i64],
    slices: Value,
) -> Result<(), String> {
    check_same_element(module, &[whole, slices])?;
    let (whole, mut outer) = (shape(module, whole), shape(module, indices));
    let are_valid = !dimensions.is_empty() && dimensions.is_sorted() && are_dimensions(dimensions, whole.len());
    require(are_valid, "needs dimensions of its tensor, in increasing order")?;
    require(outer.pop() == Some(Some(dimensions.len() as i64)), "needs one coordinate for each of those dimensions")?;
    let fits = |keeps_units: bool| {
        let inner = whole.iter().zip(0..).filter_map(|(&size, at)| match dimensions.contains(&at) {
            true => keeps_units.then_some(Some(1)),
            false => Some(size),
        });
        outer.iter().copied().chain(inner).eq(shape(module, slices))
    };
    require(fits(true) || fits(false), "needs one slice for each list of coordinates")
}
