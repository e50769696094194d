//! Masks that are true in a box at the origin, and the operation that puts another under a mask.

use loopwright_ir::definition::attributes::I64ArrayAttr;
use loopwright_ir::definition::types::{ANY, INDEX};
use loopwright_ir::definition::{Effects, Syntax, TypeConstraint};
use loopwright_ir::{Builder, Module, Op, OpState, OpView, ParseResult, Parser, Printer, Traits, Type, Value, op};

use super::{Accumulation, Gather, Transfer, element_count, fold, require, vector_type};
use crate::structured::{check_yielding_block, only_block};

pub(super) const MASK: TypeConstraint =
    TypeConstraint::new("a vector of i1", |ty| ty.as_vector().is_some_and(|vector| vector.element == Type::i1()));

op! {
    /// True where each index is below its size, which is signed and may lie outside the vector.
    CreateMask = "vector.create_mask"
    operands { sizes: Many(INDEX) }
    results { result: One(MASK) }
    where {
        syntax: Syntax::Format("$sizes attr-dict `:` type($result)"),
        verify: Some(CreateMask::verify),
        effects: Effects::None,
        fold: Some(fold::create_mask),
    }
}

impl CreateMask {
    pub fn build(builder: &mut Builder, sizes: &[Value], ty: Type) -> Value {
        builder.create_value(OpState::new(Self::DEF).operands(sizes).results(&[ty]))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let rank = vector_type(module, Self(op).result(module)).shape.len();
        require(Self(op).sizes(module).len() == rank.max(1), "needs one size for each dimension")
    }
}

op! {
    /// True where each index is below its size.
    ConstantMask = "vector.constant_mask"
    results { result: One(MASK) }
    attributes { sizes = "mask_dim_sizes": One(I64ArrayAttr) }
    where {
        syntax: Syntax::Format("$sizes attr-dict `:` type($result)"),
        verify: Some(ConstantMask::verify),
        effects: Effects::None,
        fold: Some(fold::constant_mask),
    }
}

impl ConstantMask {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (sizes, vector) = (Self(op).sizes(module), vector_type(module, Self(op).result(module)));
        require(sizes.len() == vector.shape.len().max(1), "needs one size for each dimension")?;
        for (dimension, &size) in sizes.iter().enumerate() {
            let extent = vector.shape.get(dimension).copied().unwrap_or(1);
            require((0..=extent).contains(&size), "needs sizes between zero and those of the vector")?;
            let is_partial = size != 0 && size != extent;
            require(!(is_partial && vector.scalable[dimension]), "must set all or none of a scalable dimension")?;
        }
        require(!sizes.contains(&0) || sizes.iter().all(|&size| size == 0), "needs all sizes to be zero if one is")
    }
}

op! {
    /// Runs the one operation in its region on the lanes where `mask` is true. Elsewhere the result is `passthru`.
    Mask = "vector.mask"
    operands { mask: One(MASK), passthru: Optional(ANY) }
    results { results: Many(ANY) }
    regions { region: One }
    where {
        traits: Traits::SINGLE_BLOCK.union(Traits::OPAQUE_BODY),
        implicit_terminator: Some(Yield::DEF),
        syntax: Syntax::Custom { parse: Mask::parse, print: Mask::print },
        verify: Some(Mask::verify),
        effects: Effects::OfRegions,
    }
}

impl Mask {
    /// The mask that `op` stands under, if any.
    pub fn around(module: &Module, op: Op) -> Option<Value> {
        Some(module.cast::<Self>(module.parent_op(op)?)?.mask(module))
    }

    pub fn body(self, module: &Module) -> loopwright_ir::Block {
        only_block(module, self.region(module))
    }

    pub fn masked(self, module: &Module) -> Option<Op> {
        module.ops_before_terminator(self.body(module)).next()
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let this = Self(op);
        check_yielding_block(module, op, this.region(module), "region", &[], Yield::DEF)?;
        let (body, mask) = (this.body(module), vector_type(module, this.mask(module)));
        require(module.ops(body).count() <= 2, "can mask only one operation")?;
        if let Some(passthru) = this.passthru(module) {
            let has_shape = module
                .ty(passthru)
                .as_vector()
                .map_or(element_count(mask) == Some(1), |vector| vector.shape == mask.shape);
            let fits = module.types(this.results(module)) == [module.ty(passthru)] && has_shape;
            require(fits, "needs a passthru with the type of its one result and the shape of its mask")?;
        }
        let Some(masked) = this.masked(module) else { return Ok(()) };
        require(module.operands(module.terminator(body)) == module.results(masked), "must yield what it masks")?;
        let shape = if let Some(transfer) = Transfer::of(module, masked) {
            require(transfer.own_mask.is_none(), "cannot mask a transfer that has a mask")?;
            transfer.mask_shape()
        } else if let Some(accumulation) = Accumulation::of(module, masked) {
            accumulation.sizes
        } else if let Some(gather) = module.cast::<Gather>(masked) {
            vector_type(module, gather.result(module)).shape.clone()
        } else {
            let is_unknown = module.def(masked).is_none();
            return require(is_unknown, "can mask only a transfer, a gather, a reduction or a product");
        };
        require(shape == mask.shape, &format!("needs a mask of the shape {shape:?}"))
    }

    /// `%mask (, %passthru)? { operation } attr-dict : mask-type (-> types)?`
    fn parse(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
        let mask = parser.operand()?;
        let passthru = if parser.eat(",") { Some(parser.operand()?) } else { None };
        let region = parser.region(&[])?;
        let module = parser.module();
        if let [masked, end] = module.ops(only_block(module, region)).collect::<Vec<_>>()[..]
            && module.operands(end).is_empty()
        {
            let results = module.results(masked).to_vec();
            module.set_operands(end, &results);
        }
        state.regions.push(region);
        parser.attr_dict(state)?;
        let ty = parser.colon_type()?;
        parser.add_operands(state, &[mask], ty)?;
        state.result_types.extend(parser.optional_arrow_types()?);
        let Some(passthru) = passthru else { return Ok(()) };
        let ty = *state.result_types.first().ok_or_else(|| parser.error_behind("a passthru needs a result"))?;
        parser.add_operands(state, &[passthru], ty)
    }

    fn print(printer: &mut Printer, op: Op) {
        let (module, this) = (printer.module(), Self::wrap(op));
        printer.values_in(" ", module.operands(op), " { ");
        printer.operation_without_results(module.first_op(this.body(module)).expect("it has a terminator"));
        printer.text(" }");
        printer.attr_dict(op, &[]);
        printer.colon_type_of(this.mask(module));
        printer.optional_arrow_types(&module.types(this.results(module)));
    }
}

op! {
    /// Gives the results of a `vector.mask`.
    Yield = "vector.yield"
    operands { values: Many(ANY) }
    where {
        traits: Traits::TERMINATOR,
        syntax: Syntax::Format("attr-dict ($values^ `:` type($values))?"),
        effects: Effects::None,
    }
}
