//! Buffers on a device, and copies to and from them.

use loopwright_ir::definition::attributes::UnitAttr;
use loopwright_ir::definition::types::{ANY, ANY_MEMREF, INDEX, MEMREF};
use loopwright_ir::definition::{EffectKind, Effects, Syntax};
use loopwright_ir::{
    Attribute, Builder, Layout, MemRefType, Module, Op, OpState, Opaque, ParseResult, Parser, Printer, Traits, Type,
    TypeKind, Value, op,
};

use super::asynchronous::{TOKEN, parse_tokens, print_tokens};
use crate::memref::Mixed;
use crate::memref::constraints::{check_dynamic_sizes, ranked};

const PARTIAL: &str = "lw.partial";

/// Which threads see a memref in a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Workgroup,
    Private,
}

impl Space {
    /// A memory space is written by its name, or by the number that NVIDIA and AMD both give it.
    pub fn of(memref: &MemRefType) -> Self {
        let is = |space: Self, number| {
            memref
                .memory_space
                .as_ref()
                .is_some_and(|own| own.as_integer() == Some(number) || *own == space.attribute())
        };
        match () {
            () if is(Self::Workgroup, 3) => Self::Workgroup,
            () if is(Self::Private, 5) => Self::Private,
            () => Self::Global,
        }
    }

    /// The type of a dense array here.
    pub fn array(self, shape: &[i64], element: Type) -> Type {
        let (shape, memory_space) = (shape.iter().copied().map(Some).collect(), Some(self.attribute()));
        Type::new(TypeKind::MemRef(MemRefType { shape, element, layout: Layout::Identity, memory_space }))
    }

    fn attribute(self) -> Attribute {
        let name = ["global", "workgroup", "private"][self as usize];
        Attribute::Opaque(Opaque(format!("gpu.address_space<{name}>").into()), None)
    }
}

op! {
    /// A buffer on the device, which only `gpu.dealloc` frees. The host may touch it only if it is `host_shared`.
    Alloc = "gpu.alloc"
    operands { awaited: Many(TOKEN), dynamic_sizes: Many(INDEX), symbol_operands: Many(INDEX) }
    results { memref: One(MEMREF), token: Optional(TOKEN) }
    attributes { host_shared = "hostShared": Optional(UnitAttr) }
    where {
        syntax: Syntax::Custom { parse: Alloc::parse, print: Alloc::print },
        verify: Some(Alloc::verify),
    }
}

impl Alloc {
    pub fn sizes(self, module: &Module) -> Vec<Mixed> {
        Mixed::sizes(&ranked(module, self.memref(module)).shape, self.dynamic_sizes(module))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let ty = ranked(module, Self(op).memref(module));
        check_dynamic_sizes(ty, Self(op).dynamic_sizes(module))?;
        crate::memref::check_symbols(&ty.layout, Self(op).symbol_operands(module).len())
    }

    fn parse(parser: &mut Parser, state: &mut OpState) -> ParseResult<()> {
        let awaited = parse_tokens(parser, state)?;
        if parser.eat("host_shared") {
            state.attributes.set("hostShared", Attribute::Unit);
        }
        let sizes = parser.operands_in("(", ")")?;
        let symbols = if parser.peek("[") { parser.operands_in("[", "]")? } else { Vec::new() };
        parser.add_operands(state, &sizes, Type::index())?;
        parser.add_operands(state, &symbols, Type::index())?;
        state.set_segments([awaited, sizes.len(), symbols.len()]);
        parser.attr_dict(state)?;
        state.result_types.insert(0, parser.colon_type()?);
        Ok(())
    }

    fn print(printer: &mut Printer, op: Op) {
        let (module, alloc) = (printer.module(), Self(op));
        print_tokens(printer, alloc.token(module), alloc.awaited(module));
        printer.text(if alloc.host_shared(module).is_some() { " host_shared" } else { "" });
        printer.values_in(" (", alloc.dynamic_sizes(module), ")");
        if !alloc.symbol_operands(module).is_empty() {
            printer.values_in("[", alloc.symbol_operands(module), "]");
        }
        printer.attr_dict(op, &["hostShared"]);
        printer.colon_type_of(alloc.memref(module));
    }
}

/// `tokens operands attr-dict : types`
const AFTER_TOKENS: Syntax = Syntax::Custom {
    parse: |parser, state| {
        parse_tokens(parser, state)?;
        let operands = parser.operands()?;
        parser.attr_dict(state)?;
        parser.expect(":")?;
        let types = parser.types()?;
        parser.add_typed_operands(state, &operands, &types)
    },
    print: |printer, op| {
        let module = printer.module();
        let (awaited, others) = module.operands(op).split_at(module.operand_group(op, 0).len());
        print_tokens(printer, module.results(op).first().copied(), awaited);
        printer.values_in(" ", others, "");
        printer.attr_dict(op, &[]);
        printer.text(" : ");
        printer.types_of(others);
    },
};

op! {
    /// Frees a buffer on the device.
    Dealloc = "gpu.dealloc"
    operands { awaited: Many(TOKEN), memref: One(MEMREF) }
    results { token: Optional(TOKEN) }
    where { syntax: AFTER_TOKENS }
}

impl Dealloc {
    pub fn build(builder: &mut Builder, memref: Value) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(&[memref])))
    }
}

op! {
    /// Copies elements. Either memref may be the host's or the device's.
    Memcpy = "gpu.memcpy"
    operands { awaited: Many(TOKEN), target: One(MEMREF), source: One(MEMREF) }
    results { token: Optional(TOKEN) }
    where {
        traits: Traits::KEEPS_NO_MEMREF,
        syntax: AFTER_TOKENS,
        verify: Some(Memcpy::verify),
        effects: Effects::Listed(|module, op| {
            vec![EffectKind::Read.on(Memcpy(op).source(module)), EffectKind::Write.on(Memcpy(op).target(module))]
        }),
    }
}

impl Memcpy {
    pub fn build(builder: &mut Builder, target: Value, source: Value) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(&[target, source])))
    }

    /// Marks both the copy to the device and the copy back of elements that kernels may leave alone. Those are then
    /// not written on the host, where they may be read-only or another thread's.
    pub fn set_partial(self, module: &mut Module) {
        module.attributes_mut(self.0).set(PARTIAL, Attribute::Unit);
    }

    pub fn is_partial(self, module: &Module) -> bool {
        module.attributes(self.0).get(PARTIAL).is_some()
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let [target, source] = [Self(op).target(module), Self(op).source(module)].map(|each| ranked(module, each));
        let agree = |(a, b): (&Option<i64>, &Option<i64>)| a.zip(*b).is_none_or(|(a, b)| a == b);
        let fits = target.rank() == source.rank() && target.shape.iter().zip(&source.shape).all(agree);
        if fits && target.element == source.element {
            Ok(())
        } else {
            Err("needs two memrefs of one shape and element type".into())
        }
    }
}

op! {
    /// Sets every element.
    Memset = "gpu.memset"
    operands { awaited: Many(TOKEN), target: One(MEMREF), value: One(ANY) }
    results { token: Optional(TOKEN) }
    where {
        traits: Traits::KEEPS_NO_MEMREF,
        syntax: AFTER_TOKENS,
        verify: Some(|module, op| {
            let fits = ranked(module, Memset(op).target(module)).element == module.ty(Memset(op).value(module));
            if fits { Ok(()) } else { Err("needs a value of the memref's element type".into()) }
        }),
        effects: Effects::Listed(|module, op| vec![EffectKind::Write.on(Memset(op).target(module))]),
    }
}

op! {
    /// Says that kernels are to reach a buffer of the host, or no longer. Ours reach any.
    HostRegistration(HostRegistrationKind) { Register = "gpu.host_register" {}, Unregister = "gpu.host_unregister" {} }
    operands { memref: One(ANY_MEMREF) }
    where {
        traits: Traits::KEEPS_NO_MEMREF,
        syntax: Syntax::Format("$memref attr-dict `:` type($memref)"),
        effects: Effects::Listed(|_, _| vec![EffectKind::Write.outside()]),
    }
}
