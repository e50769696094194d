//! `linalg.generic`, the operations that are short forms of it, and what stands in their bodies.

use loopwright_ir::definition::attributes::{I64ArrayAttr, I64Attr, StringAttr};
use loopwright_ir::definition::types::{ANY, INDEX};
use loopwright_ir::definition::{Effects, Syntax};
use loopwright_ir::{AffineMap, Attribute, Builder, Module, Op, OpState, Region, Traits, Type, Value, op};

use super::bodies::argument_types;
use super::structured::{effects, verify};
use super::{Structured, syntax};
use crate::indexing::{INDEXING_MAPS, ITERATOR_TYPES, MapsAttr, ReductionsAttr};
use crate::shaped::{ARRAY, RANKED_TENSOR, are_dimensions, is_permutation, require, shape};

pub(super) const NEST: Traits = Traits::SINGLE_BLOCK.union(Traits::MAY_TRAP).union(Traits::KEEPS_NO_MEMREF);

op! {
    /// Any loop nest that [`Structured`] can describe.
    Generic = "linalg.generic"
    operands { inputs: Many(ANY), outputs: Many(ARRAY) }
    results { results: Many(RANKED_TENSOR) }
    attributes {
        indexing_maps: One(MapsAttr),
        iterator_types: One(ReductionsAttr),
        doc: Optional(StringAttr),
        library_call: Optional(StringAttr),
    }
    regions { region: One }
    where { traits: NEST, syntax: syntax::GENERIC, verify: Some(verify), effects: Effects::Listed(effects) }
}

impl Generic {
    /// `body` is given the operands' elements, and returns those of the outputs.
    pub fn build(
        builder: &mut Builder,
        [inputs, outputs]: [&[Value]; 2],
        maps: &[AffineMap],
        reductions: &[bool],
        body: impl FnOnce(&mut Builder, &[Value]) -> Vec<Value>,
    ) -> Structured {
        let types = argument_types(&builder.types(&[inputs, outputs].concat()));
        let (region, block) = builder.create_body(&types);
        let (arguments, mut inside) = (builder.arguments(block).to_vec(), builder.inside(block));
        let yielded = body(&mut inside, &arguments);
        Yield::build(&mut inside, &yielded);
        Self::around(builder, [inputs, outputs], maps, reductions, region)
    }

    /// Takes over `body` from the operation that has it.
    pub fn around(
        builder: &mut Builder,
        operands: [&[Value]; 2],
        maps: &[AffineMap],
        reductions: &[bool],
        body: Region,
    ) -> Structured {
        let results: Vec<Type> = builder.types(operands[1]).into_iter().filter(|ty| ty.is_tensor()).collect();
        let state = (OpState::new(Self::DEF).operand_groups(&operands).results(&results).region(body))
            .attribute(INDEXING_MAPS, MapsAttr::attribute(maps))
            .attribute(ITERATOR_TYPES, ReductionsAttr::attribute("linalg", reductions));
        let op = builder.create(state);
        Structured::of(builder, op).expect("it is one")
    }
}

op! {
    /// Applies its body to the elements of arrays of one shape.
    Map = "linalg.map"
    operands { inputs: Many(ARRAY), output: One(ARRAY) }
    results { results: Many(RANKED_TENSOR) }
    regions { region: One }
    where {
        result_name: Some(|_, _, _| Some("mapped".into())),
        traits: NEST,
        syntax: syntax::MAP,
        verify: Some(verify),
        effects: Effects::Listed(effects),
    }
}

op! {
    /// Combines the elements along some dimensions of each input into its output.
    Reduce = "linalg.reduce"
    operands { inputs: Many(ARRAY), outputs: Many(ARRAY) }
    results { results: Many(RANKED_TENSOR) }
    attributes { dimensions: One(I64ArrayAttr) }
    regions { region: One }
    where {
        result_name: Some(|_, _, number| (number == 0).then(|| "reduced".into())),
        traits: NEST.union(Traits::EVEN_OPERAND_GROUPS),
        syntax: syntax::REDUCE,
        verify: Some(|module, op| {
            let first = *Reduce(op).inputs(module).first().ok_or("needs an input")?;
            check_dimensions(module, Reduce(op).dimensions(module), first).and_then(|()| verify(module, op))
        }),
        effects: Effects::Listed(effects),
    }
}

op! {
    /// Dimension `i` of the output is dimension `permutation[i]` of the input.
    Transpose = "linalg.transpose"
    operands { input: One(ARRAY), output: One(ARRAY) }
    results { results: Many(RANKED_TENSOR) }
    attributes { permutation: One(I64ArrayAttr) }
    regions { region: One }
    where {
        result_name: Some(|_, _, _| Some("transposed".into())),
        traits: NEST,
        syntax: syntax::TRANSPOSE,
        verify: Some(|module, op| {
            let fits =
                is_permutation(Transpose(op).permutation(module), shape(module, Transpose(op).input(module)).len());
            require(fits, "needs a permutation of the dimensions of its input").and_then(|()| verify(module, op))
        }),
        effects: Effects::Listed(effects),
    }
}

op! {
    /// Repeats the input along the `dimensions` of the output.
    Broadcast = "linalg.broadcast"
    operands { input: One(ARRAY), output: One(ARRAY) }
    results { results: Many(RANKED_TENSOR) }
    attributes { dimensions: One(I64ArrayAttr) }
    regions { region: One }
    where {
        result_name: Some(|_, _, _| Some("broadcasted".into())),
        traits: NEST,
        syntax: syntax::BROADCAST,
        verify: Some(|module, op| {
            check_dimensions(module, Broadcast(op).dimensions(module), Broadcast(op).output(module))
                .and_then(|()| verify(module, op))
        }),
        effects: Effects::Listed(effects),
    }
}

fn check_dimensions(module: &Module, dimensions: &[i64], array: Value) -> Result<(), String> {
    let rank = shape(module, array).len();
    require(are_dimensions(dimensions, rank), &format!("needs different dimensions below {rank}"))
}

op! {
    /// Gives each output its element.
    Yield = "linalg.yield"
    operands { values: Many(ANY) }
    where {
        traits: Traits::TERMINATOR,
        syntax: Syntax::Format("($values^)? attr-dict (`:` type($values)^)?"),
        verify: Some(|module, op| {
            let is_inside = module.parent_op(op).is_some_and(|parent| module.name(parent).dialect() == "linalg");
            require(is_inside, "must end the body of a `linalg` operation")
        }),
        effects: Effects::None,
    }
}

impl Yield {
    pub fn build(builder: &mut Builder, values: &[Value]) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(values)))
    }
}

op! {
    /// The index of one of the loops around it.
    Index = "linalg.index"
    results { result: One(INDEX) }
    attributes { dimension = "dim": One(I64Attr) }
    where {
        traits: Traits::BOUND_TO_PARENT,
        syntax: Syntax::Format("$dimension attr-dict `:` type($result)"),
        verify_together: Some(|module, all| {
            all.iter().try_for_each(|&op| Index::verify(module, op).map_err(|why| (op, why)))
        }),
        effects: Effects::None,
    }
}

impl Index {
    pub fn build(builder: &mut Builder, dimension: usize) -> Value {
        let state = OpState::new(Self::DEF).results(&[Type::index()]);
        builder.create_value(state.attribute("dim", Attribute::integer(dimension as i64, Type::i64())))
    }

    pub fn nest(self, module: &Module) -> Option<Structured> {
        module.ancestors(self.0).find_map(|outer| Structured::of(module, outer))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let loops =
            Self(op).nest(module).ok_or("must stand in the body of a `linalg` operation")?.reductions(module).len();
        require((0..loops as i64).contains(&Self(op).dimension(module)), &format!("needs a loop below {loops}"))
    }
}
