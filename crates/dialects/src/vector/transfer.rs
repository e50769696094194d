//! Reads and writes of vectors that may be transposed, broadcast, masked and partly outside their array.

use loopwright_ir::definition::attributes::{BoolAttr, MapAttr};
use loopwright_ir::definition::types::{ANY, INDEX, VECTOR};
use loopwright_ir::definition::{AttributeKind, EffectKind, Effects, Syntax};
use loopwright_ir::{
    AffineExpr, AffineMap, Attribute, Module, Op, OpState, Operand, ParseResult, Parser, Printer, Traits, Type, Value,
    VectorType, op,
};

use super::mask::MASK;
use super::memory::access;
use super::{Mask, require, syntax, vector_type, with_dimensions};
use crate::indexing::{as_loop, projection};
use crate::shaped::{ARRAY, RANKED_TENSOR, items, shape};

pub struct FlagsAttr;

impl AttributeKind for FlagsAttr {
    type Output<'a> = Vec<bool>;
    const DESCRIPTION: &'static str = "an array of true and false";

    fn read(attribute: &Attribute) -> Option<Vec<bool>> {
        items(attribute, BoolAttr::read)
    }
}

op! {
    /// Reads a vector from `indices` on. Lanes outside the array or the mask are `padding`.
    TransferRead = "vector.transfer_read"
    operands { base: One(ARRAY), indices: Many(INDEX), padding: One(ANY), mask: Optional(MASK) }
    results { result: One(VECTOR) }
    attributes { permutation_map: One(MapAttr), in_bounds: One(FlagsAttr) }
    where {
        traits: Traits::MAY_TRAP,
        syntax: Syntax::Custom { parse: parse_read, print },
        verify: Some(|module, op| {
            let fits =
                module.ty(TransferRead(op).base(module)).element() == Some(module.ty(TransferRead(op).padding(module)));
            require(fits, "needs a padding of its base's element type").and(verify(module, op))
        }),
        effects: Effects::Listed(|module, op| access(module, EffectKind::Read, TransferRead(op).base(module))),
    }
}

op! {
    /// Writes the lanes that lie inside the array and the mask. For a tensor, the result is the changed tensor.
    TransferWrite = "vector.transfer_write"
    operands { value: One(VECTOR), base: One(ARRAY), indices: Many(INDEX), mask: Optional(MASK) }
    results { result: Optional(RANKED_TENSOR) }
    attributes { permutation_map: One(MapAttr), in_bounds: One(FlagsAttr) }
    where {
        traits: Traits::MAY_TRAP,
        syntax: Syntax::Custom { parse: parse_write, print },
        verify: Some(|module, op| {
            let (this, base) = (TransferWrite(op), module.ty(TransferWrite(op).base(module)));
            let result = this.result(module).map(|result| module.ty(result));
            require(
                result == base.is_tensor().then_some(base),
                "needs a result just if it writes to a tensor, of that type",
            )?;
            let broadcasts = this.permutation_map(module).results().iter().any(|each| as_loop(each).is_none());
            require(!broadcasts || shape(module, this.base(module)).is_empty(), "cannot broadcast")
                .and(verify(module, op))
        }),
        effects: Effects::Listed(|module, op| access(module, EffectKind::Write, TransferWrite(op).base(module))),
    }
}

/// What a read and a write have in common.
pub struct Transfer {
    pub base: Value,
    pub indices: Vec<Value>,
    pub vector: &'static VectorType,
    /// For each dimension of the vector, the dimension of the base that it runs along, or none if it is a broadcast.
    /// If the base holds vectors, their dimensions follow these.
    pub dimensions: Vec<Option<usize>>,
    /// For each of `dimensions`, whether the program promises that it stays inside the base.
    pub in_bounds: Vec<bool>,
    pub(super) own_mask: Option<Value>,
    /// Its own mask, or that of the `vector.mask` around it. It has the shape [`Self::mask_shape`].
    pub mask: Option<Value>,
}

impl Transfer {
    pub fn of(module: &Module, op: Op) -> Option<Self> {
        let (base, indices, vector, map, in_bounds, own_mask) = match module.cast::<TransferRead>(op) {
            Some(it) => (
                it.base(module),
                it.indices(module),
                it.result(module),
                it.permutation_map(module),
                it.in_bounds(module),
                it.mask(module),
            ),
            None => {
                let it = module.cast::<TransferWrite>(op)?;
                (
                    it.base(module),
                    it.indices(module),
                    it.value(module),
                    it.permutation_map(module),
                    it.in_bounds(module),
                    it.mask(module),
                )
            }
        };
        let (dimensions, mask) = (map.results().iter().map(as_loop).collect(), own_mask.or(Mask::around(module, op)));
        Some(Self {
            base,
            indices: indices.to_vec(),
            vector: vector_type(module, vector),
            dimensions,
            in_bounds,
            own_mask,
            mask,
        })
    }

    /// The dimensions of the vector that are no broadcasts, in the order that they have in the base.
    pub fn memory_order(&self) -> Vec<usize> {
        memory_order(&self.dimensions)
    }

    pub fn mask_shape(&self) -> Vec<i64> {
        mask_type(self.vector, &self.dimensions).as_vector().expect("it is one").shape.clone()
    }
}

fn memory_order(dimensions: &[Option<usize>]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..dimensions.len()).filter(|&at| dimensions[at].is_some()).collect();
    order.sort_by_key(|&at| dimensions[at]);
    order
}

fn mask_type(vector: &VectorType, dimensions: &[Option<usize>]) -> Type {
    let order = memory_order(dimensions).into_iter();
    let sizes: Vec<_> = order.filter_map(|at| Some((*vector.shape.get(at)?, vector.scalable[at]))).collect();
    with_dimensions(if sizes.is_empty() { vec![(1, false)] } else { sizes }, Type::i1())
}

/// The number of the vector's dimensions that are not those of the base's elements.
fn transferred_rank(base: Type, vector: &VectorType) -> Option<usize> {
    vector.shape.len().checked_sub(base.element_or_self().as_vector().map_or(0, |element| element.shape.len()))
}

/// The map that the text may leave out: the vector runs along the last dimensions.
fn default_map(base: Type, vector: &VectorType) -> Option<AffineMap> {
    let rank = base.shape()?.len();
    if rank == 0 && vector.shape == [1] {
        return Some(AffineMap::constant(0));
    }
    Some(projection(rank, rank.checked_sub(transferred_rank(base, vector)?)?..rank))
}

fn verify(module: &Module, op: Op) -> Result<(), String> {
    let transfer = Transfer::of(module, op).expect("it is one");
    let map = module.attributes(op).get("permutation_map").and_then(MapAttr::read).expect("it was checked");
    let (base, rank) = (module.ty(transfer.base), shape(module, transfer.base).len());
    require(transfer.indices.len() == rank, "needs one index for each dimension of its base")?;
    let fits = (map.dims(), map.symbols()) == (rank, 0)
        && Some(map.results().len()) == transferred_rank(base, transfer.vector);
    require(fits, "needs a permutation_map from the dimensions of its base to those of its vector")?;
    let is_new = |(at, each): (usize, &AffineExpr)| as_loop(each).is_some() && !map.results()[..at].contains(each);
    let picks = map.results().iter().enumerate().all(|pair| pair.1.as_constant() == Some(0) || is_new(pair));
    require(picks, "needs a permutation_map whose results are different dimensions, or 0")?;
    require(transfer.in_bounds.len() == map.results().len(), "needs an in_bounds flag for each result of its map")?;
    let wanted = mask_type(transfer.vector, &transfer.dimensions);
    require(transfer.own_mask.is_none_or(|mask| module.ty(mask) == wanted), &format!("needs a mask of type `{wanted}`"))
}

/// `%base[%indices], %padding (, %mask)? attr-dict : base-type, vector-type`
fn parse_read(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let (base, indices) = (parser.operand()?, parser.operands_in("[", "]")?);
    let padding = parser.expect(",").and_then(|()| parser.operand())?;
    let mask = parse_mask_and_attributes(parser, state)?;
    let ty = parser.ty()?;
    let (result, vector) = parser.expect(",").and_then(|()| syntax::vector_type(parser))?;
    state.result_types.push(result);
    state.set_segments([1, indices.len(), 1, mask.iter().len()]);
    parser.add_operands(state, &[base], ty)?;
    parser.add_operands(state, &indices, Type::index())?;
    parser.add_operands(state, &[padding], ty.element_or_self())?;
    complete(parser, state, ty, vector, mask)
}

/// `%value, %base[%indices] (, %mask)? attr-dict : vector-type, base-type`
fn parse_write(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
    let value = parser.operand()?;
    let (base, indices) = (parser.expect(",").and_then(|()| parser.operand())?, parser.operands_in("[", "]")?);
    let mask = parse_mask_and_attributes(parser, state)?;
    let (written, vector) = syntax::vector_type(parser)?;
    let ty = parser.expect(",").and_then(|()| parser.ty())?;
    state.result_types.extend(ty.is_tensor().then_some(ty));
    state.set_segments([1, 1, indices.len(), mask.iter().len()]);
    parser.add_typed_operands(state, &[value, base], &[written, ty])?;
    parser.add_operands(state, &indices, Type::index())?;
    complete(parser, state, ty, vector, mask)
}

fn parse_mask_and_attributes(parser: &mut Parser, state: &mut OpState) -> ParseResult<Option<Operand>> {
    let mask = if parser.eat(",") { Some(parser.operand()?) } else { None };
    parser.attr_dict(state)?;
    parser.expect(":").map(|()| mask)
}

/// Adds the attributes that were left out, and the mask, whose type follows from the map.
fn complete(
    parser: &mut Parser,
    state: &mut OpState,
    base: Type,
    vector: &VectorType,
    mask: Option<Operand>,
) -> ParseResult<()> {
    let map = match state.attributes.get("permutation_map") {
        Some(given) => MapAttr::read(given).cloned(),
        None => default_map(base, vector),
    };
    let map = map.ok_or_else(|| {
        parser.error_behind("expected a permutation_map, or a base with as many dimensions as the vector")
    })?;
    let dimensions: Vec<_> = map.results().iter().map(as_loop).collect();
    if state.attributes.get("in_bounds").is_none() {
        state
            .attributes
            .set("in_bounds", Attribute::Array(dimensions.iter().map(|_| Attribute::bool(false)).collect()));
    }
    state.attributes.set("permutation_map", Attribute::AffineMap(map));
    parser.add_operands(state, mask.as_slice(), mask_type(vector, &dimensions))
}

fn print(printer: &mut Printer, op: Op) {
    let module = printer.module();
    let transfer = Transfer::of(module, op).expect("it is one");
    let (read, write) = (module.cast::<TransferRead>(op), module.cast::<TransferWrite>(op));
    let leading: Vec<Value> = write.map(|write| write.value(module)).into_iter().chain([transfer.base]).collect();
    printer.values_in(" ", &leading, "");
    printer.values_in("[", &transfer.indices, "]");
    for operand in read.map(|read| read.padding(module)).into_iter().chain(transfer.own_mask) {
        printer.values_in(", ", &[operand], "");
    }
    let default = default_map(module.ty(transfer.base), transfer.vector).filter(|map| map.as_constant().is_none());
    let is_default = module.attributes(op).get("permutation_map") == default.map(Attribute::AffineMap).as_ref();
    let elided =
        [is_default.then_some("permutation_map"), (!transfer.in_bounds.contains(&true)).then_some("in_bounds")];
    printer.attr_dict(op, &elided.into_iter().flatten().collect::<Vec<_>>());
    printer.text(" : ");
    printer.types_of(&leading.into_iter().chain(read.map(|read| read.result(module))).collect::<Vec<_>>());
}
