//! Operations that make a tensor out of sizes, elements or other tensors.

use loopwright_ir::definition::attributes::{I64ArrayAttr, I64Attr, UnitAttr};
use loopwright_ir::definition::types::{ANY, INDEX};
use loopwright_ir::definition::{Effects, Syntax, TypeRule};
use loopwright_ir::{
    Attribute, Block, Builder, Dim, Module, Op, OpState, ParseResult, Parser, Printer, Region, Traits, Type, Value, op,
};

use super::{check_same_element, result_name};
use crate::memref::{Mixed, may_agree, parse_conversion, print_conversion, shapes_may_agree, spell_list};
use crate::shaped::{self, RANKED_TENSOR, check_dynamic_sizes, element_count, require, shape};
use crate::structured::{check_block, check_types, only_block};

op! {
    /// A tensor whose elements are unset.
    Empty = "tensor.empty"
    operands { dynamic_sizes: Many(INDEX) }
    results { result: One(RANKED_TENSOR) }
    where {
        syntax: Syntax::Format("`(` $dynamic_sizes `)` attr-dict `:` type($result)"),
        verify: Some(|module, op| check_dynamic_sizes(module.ty(Empty(op).result(module)), module.operands(op))),
        effects: Effects::None,
    }
}

impl Empty {
    /// `sizes` has an entry for each dimension of `ty`.
    pub fn build(builder: &mut Builder, ty: Type, sizes: &[Mixed]) -> Value {
        let open = shaped::open_sizes(builder, &ty.shape().unwrap_or_default(), sizes);
        builder.create_value(OpState::new(Self::DEF).operands(&open).results(&[ty]))
    }

    /// Its type states the sizes that are static.
    pub fn with_sizes(builder: &mut Builder, sizes: &[Mixed], element: Type) -> Value {
        Self::build(builder, Type::tensor(sizes.iter().map(|size| size.as_static()).collect(), element), sizes)
    }

    pub fn sizes(self, module: &Module) -> Vec<Mixed> {
        Mixed::sizes(&shape(module, self.result(module)), self.dynamic_sizes(module))
    }
}

op! {
    /// A tensor whose every element is `input`.
    Splat = "tensor.splat"
    operands { input: One(ANY), dynamic_sizes: Many(INDEX) }
    results { result: One(RANKED_TENSOR) }
    where {
        result_name: Some(result_name),
        type_rules: &[TypeRule::Derived { from: "result", to: "input", derive: Type::element }],
        syntax: Syntax::Format("$input (`[` $dynamic_sizes^ `]`)? attr-dict `:` type($result)"),
        verify: Some(|module, op| {
            check_dynamic_sizes(module.ty(Splat(op).result(module)), Splat(op).dynamic_sizes(module))
        }),
        effects: Effects::None,
    }
}

impl Splat {
    pub fn sizes(self, module: &Module) -> Vec<Mixed> {
        Mixed::sizes(&shape(module, self.result(module)), self.dynamic_sizes(module))
    }
}

op! {
    /// A tensor made of its elements, in row-major order.
    FromElements = "tensor.from_elements"
    operands { elements: Many(ANY) }
    results { result: One(RANKED_TENSOR) }
    where {
        result_name: Some(result_name),
        type_rules: &[TypeRule::Derived { from: "result", to: "elements", derive: Type::element }],
        syntax: Syntax::Format("$elements attr-dict `:` type($result)"),
        verify: Some(|module, op| {
            let count = element_count(&shape(module, FromElements(op).result(module)));
            require(
                count == Some(module.operands(op).len() as i64),
                "needs a static shape, and a value for each element",
            )
        }),
        effects: Effects::None,
    }
}

op! {
    /// A tensor whose every element is what the region makes of its indices.
    Generate = "tensor.generate"
    operands { dynamic_sizes: Many(INDEX) }
    results { result: One(RANKED_TENSOR) }
    regions { region: One }
    where {
        result_name: Some(result_name),
        traits: Traits::SINGLE_BLOCK,
        syntax: Syntax::Format("$dynamic_sizes $region attr-dict `:` type($result)"),
        verify: Some(|module, op| {
            let result = Generate(op).result(module);
            check_dynamic_sizes(module.ty(result), module.operands(op))?;
            check_element_region(module, Generate(op).region(module), result)
        }),
        effects: Effects::OfRegions,
    }
}

impl Generate {
    pub fn sizes(self, module: &Module) -> Vec<Mixed> {
        Mixed::sizes(&shape(module, self.result(module)), self.dynamic_sizes(module))
    }

    pub fn body(self, module: &Module) -> Block {
        only_block(module, self.region(module))
    }
}

fn check_element_region(module: &Module, region: Region, tensor: Value) -> Result<(), String> {
    let end = check_block(module, region, "body", &vec![Type::index(); shape(module, tensor).len()], Yield::DEF)?;
    check_types(module, module.operands(end), &[module.ty(tensor).element_or_self()], "the value that its body yields")
}

op! {
    /// Gives one element of a `tensor.generate` or a `tensor.pad`.
    Yield = "tensor.yield"
    operands { value: One(ANY) }
    where {
        traits: Traits::TERMINATOR,
        parents: Some(|| &[Generate::DEF, Pad::DEF]),
        syntax: Syntax::Format("$value attr-dict `:` type($value)"),
        effects: Effects::None,
    }
}

op! {
    /// `source` within a border, whose elements the region makes of their indices in the result.
    Pad = "tensor.pad"
    operands { source: One(RANKED_TENSOR), dynamic_low: Many(INDEX), dynamic_high: Many(INDEX) }
    results { result: One(RANKED_TENSOR) }
    attributes { static_low: One(I64ArrayAttr), static_high: One(I64ArrayAttr), nofold: Optional(UnitAttr) }
    regions { region: One }
    where {
        result_name: Some(result_name),
        traits: Traits::SINGLE_BLOCK.union(Traits::MAY_TRAP),
        syntax: Syntax::Custom { parse: Pad::parse, print: Pad::print },
        verify: Some(Pad::verify),
        effects: Effects::OfRegions,
    }
}

impl Pad {
    pub fn low(self, module: &Module) -> Vec<Mixed> {
        Mixed::join(self.static_low(module), self.dynamic_low(module))
    }

    pub fn high(self, module: &Module) -> Vec<Mixed> {
        Mixed::join(self.static_high(module), self.dynamic_high(module))
    }

    pub fn body(self, module: &Module) -> Block {
        only_block(module, self.region(module))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (pad, source) = (Self(op), shape(module, Self(op).source(module)));
        Mixed::check("low paddings", source.len(), pad.static_low(module), pad.dynamic_low(module))?;
        Mixed::check("high paddings", source.len(), pad.static_high(module), pad.dynamic_high(module))?;
        check_same_element(module, &[pad.source(module), pad.result(module)])?;
        let padded = |((size, low), high): ((Dim, Mixed), Mixed)| {
            size?.checked_add(low.as_static()?)?.checked_add(high.as_static()?)
        };
        let wanted: Vec<Dim> = source.into_iter().zip(pad.low(module)).zip(pad.high(module)).map(padded).collect();
        let fits = shapes_may_agree(&wanted, &shape(module, pad.result(module)));
        require(fits, &format!("must give the shape {}", spell_list(&wanted)))?;
        check_element_region(module, pad.region(module), pad.result(module))
    }

    /// `%source nofold? low[sizes] high[sizes] region attr-dict : type to type`
    fn parse(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
        let source = parser.operand()?;
        if parser.eat("nofold") {
            state.attributes.set("nofold", Attribute::Unit);
        }
        let mut side = |keyword, name| {
            parser.expect(keyword)?;
            let (statics, operands) = parser.mixed_list("[", "]")?;
            state.attributes.set(name, Attribute::dense_array(Type::i64(), statics));
            ParseResult::Ok(operands)
        };
        let (low, high) = (side("low", "static_low")?, side("high", "static_high")?);
        state.set_segments([1, low.len(), high.len()]);
        state.regions.push(parser.region(&[])?);
        parse_conversion(parser, state, source, "to")?;
        parser.add_operands(state, &[low, high].concat(), Type::index())
    }

    fn print(printer: &mut Printer, op: Op) {
        let (module, pad) = (printer.module(), Self(op));
        printer.values_in(" ", &[pad.source(module)], if pad.nofold(module).is_some() { " nofold" } else { "" });
        printer.mixed_list(" low[", pad.static_low(module), pad.dynamic_low(module), "]");
        printer.mixed_list(" high[", pad.static_high(module), pad.dynamic_high(module), "] ");
        printer.region(pad.region(module));
        print_conversion(printer, op, &["nofold", "static_low", "static_high"], " to ");
    }
}

op! {
    /// The inputs one after another along a dimension.
    Concat = "tensor.concat"
    operands { inputs: Many(RANKED_TENSOR) }
    results { result: One(RANKED_TENSOR) }
    attributes { dimension = "dim": One(I64Attr) }
    where {
        result_name: Some(result_name),
        traits: Traits::MAY_TRAP,
        syntax: Syntax::Format("`dim` `(` $dimension `)` $inputs attr-dict `:` functional-type(operands, results)"),
        verify: Some(Concat::verify),
        effects: Effects::None,
    }
}

impl Concat {
    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (inputs, result) = (Self(op).inputs(module), Self(op).result(module));
        require(!inputs.is_empty(), "needs at least one input")?;
        check_same_element(module, &[inputs, &[result]].concat())?;
        let (mut wanted, along) = (shape(module, result), Self(op).dimension(module) as usize);
        require(along < wanted.len(), "needs a dimension that its result has")?;
        let (stated, mut total) = (wanted[along].take(), Some(0_i64));
        for &input in inputs {
            let mut own = shape(module, input);
            require(shapes_may_agree(&own, &wanted), "needs tensors that differ only in the joined dimension")?;
            total = total.zip(own[along].take()).and_then(|(total, size)| total.checked_add(size));
            wanted = wanted.into_iter().zip(own).map(|(known, own)| known.or(own)).collect();
        }
        require(may_agree(stated, total), "needs a result as long as its inputs together")
    }
}
