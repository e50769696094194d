//! The `bufferization` dialect: conditional frees and copies of memrefs, and in `tensors` the bridges to tensors.

mod tensors;

pub use tensors::{AllocTensor, DeallocTensor, MaterializeInDestination, ToBuffer, ToTensor};

use loopwright_ir::definition::types::{ANY_MEMREF, I1};
use loopwright_ir::definition::{EffectKind, Effects, Syntax};
use loopwright_ir::{Builder, Module, Op, OpState, OpView, ParseResult, Parser, Printer, Traits, Type, Value, op};

dialect! {
    BufferizationOp { AllocTensor, Clone, Dealloc, DeallocTensor, MaterializeInDestination, ToBuffer, ToTensor }
}

/// On a tensor argument: whether the function may overwrite its buffer.
pub const WRITABLE: &str = "bufferization.writable";
/// On a tensor argument of an external function: whether that reads it, writes it, or both.
pub const ACCESS: &str = "bufferization.access";

op! {
    /// A new heap buffer with the sizes and the elements of `input`.
    Clone = "bufferization.clone"
    operands { input: One(ANY_MEMREF) }
    results { output: One(ANY_MEMREF) }
    where {
        syntax: Syntax::Format("$input attr-dict `:` type($input) `to` type($output)"),
        effects: Effects::Listed(|module, op| {
            let (input, output) = (Clone(op).input(module), Clone(op).output(module));
            vec![EffectKind::Read.on(input), EffectKind::AllocateHeap.on(output), EffectKind::Write.on(output)]
        }),
    }
}

impl Clone {
    /// The copy has the type of `input`.
    pub fn build(builder: &mut Builder, input: Value) -> Value {
        let ty = builder.ty(input);
        builder.create_value(OpState::new(Self::DEF).operands(&[input]).results(&[ty]))
    }

    /// Whether the output's type can hold a copy of the input. MLIR's verifier does not ask this, so ours cannot.
    pub fn has_matching_types(self, module: &Module) -> bool {
        let (input, output) = (module.ty(self.input(module)), module.ty(self.output(module)));
        let shapes = input.shape().zip(output.shape());
        input.element() == output.element() && shapes.is_none_or(|(a, b)| crate::memref::shapes_may_agree(&a, &b))
    }
}

op! {
    /// Frees, once each, the buffers of those `memrefs` whose conditions hold, unless a `retained` memref shows them.
    ///
    /// There is a result for each retained memref: whether it kept a buffer from being freed, and so now owns it.
    Dealloc = "bufferization.dealloc"
    operands { memrefs: Many(ANY_MEMREF), conditions: Many(I1), retained: Many(ANY_MEMREF) }
    results { updated_conditions: Many(I1) }
    where {
        syntax: Syntax::Custom { parse: Dealloc::parse, print: Dealloc::print },
        traits: Traits::KEEPS_NO_MEMREF,
        verify: Some(Dealloc::verify),
        effects: Effects::Listed(|module, op| {
            Dealloc(op).memrefs(module).iter().map(|&memref| EffectKind::Free.on(memref)).collect()
        }),
    }
}

impl Dealloc {
    pub fn build(builder: &mut Builder, memrefs: &[Value], conditions: &[Value], retained: &[Value]) -> Self {
        let state = OpState::new(Self::DEF).operand_groups(&[memrefs, conditions, retained]);
        Self(builder.create(state.results(&vec![Type::i1(); retained.len()])))
    }

    /// Each memref with its condition.
    pub fn entries(self, module: &Module) -> impl Iterator<Item = (Value, Value)> {
        self.memrefs(module).iter().copied().zip(self.conditions(module).iter().copied())
    }

    /// Whether it retains each of its memrefs, and so only computes its results.
    pub fn frees_nothing(self, module: &Module) -> bool {
        self.memrefs(module).iter().all(|memref| self.retained(module).contains(memref))
    }

    pub fn set_entries(self, module: &mut Module, memrefs: &[Value], conditions: &[Value]) {
        module.set_operand_group(self.0, 0, memrefs);
        module.set_operand_group(self.0, 1, conditions);
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        if Self(op).memrefs(module).len() != Self(op).conditions(module).len() {
            return Err("needs one condition for each memref".into());
        }
        if Self(op).retained(module).len() != module.results(op).len() {
            return Err("needs one result for each retained memref".into());
        }
        Ok(())
    }

    /// `((%memrefs : types) if (%conditions))? (retain (%retained : types))? attr-dict`
    fn parse(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
        let typed_list = |parser: &mut Parser, state: &mut OpState| {
            parser.expect("(")?;
            let memrefs = parser.operands()?;
            parser.expect(":")?;
            let types = if memrefs.is_empty() { Vec::new() } else { parser.types()? };
            parser.expect(")")?;
            parser.add_typed_operands(state, &memrefs, &types).map(|()| memrefs.len())
        };
        let [mut memrefs, mut conditions, mut retained] = [0; 3];
        if parser.peek("(") {
            memrefs = typed_list(parser, state)?;
            parser.expect("if")?;
            let flags = parser.list("(", ")", |parser| parser.operand())?;
            conditions = flags.len();
            parser.add_typed_operands(state, &flags, &vec![Type::i1(); conditions])?;
        }
        if parser.peek("retain") {
            parser.expect("retain")?;
            retained = typed_list(parser, state)?;
        }
        state.set_segments([memrefs, conditions, retained]);
        state.result_types.extend(vec![Type::i1(); retained]);
        parser.attr_dict(state)
    }

    fn print(printer: &mut Printer, op: Op) {
        let (module, this) = (printer.module(), Self::wrap(op));
        let typed_list = |printer: &mut Printer, opening, memrefs| {
            printer.values_in(opening, memrefs, " : ");
            printer.types_of(memrefs);
            printer.text(")");
        };
        if !this.memrefs(module).is_empty() {
            typed_list(printer, " (", this.memrefs(module));
            printer.values_in(" if (", this.conditions(module), ")");
        }
        if !this.retained(module).is_empty() {
            typed_list(printer, " retain (", this.retained(module));
        }
        printer.attr_dict(op, &[loopwright_ir::definition::OPERAND_SEGMENT_SIZES]);
    }
}
