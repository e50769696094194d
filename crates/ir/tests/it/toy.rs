//! Operations that between them use each part of a table entry.

use loopwright_ir::definition::attributes::{I64ArrayAttr, SymbolAttr, SymbolNameAttr, TypedAttr, UnitAttr};
use loopwright_ir::definition::types::{ANY, I1, INDEX, MEMREF};
use loopwright_ir::definition::{Branch, EnumStorage, Flow, FlowPoint, Syntax, TypeRule};
use loopwright_ir::{Module, Op, OpView, Registry, Traits, Type, flags_attribute, op};

pub fn registry() -> Registry {
    let defs = [Unit::DEF, Constant::DEF, Add::DEF, Load::DEF, Scope::DEF, Yield::DEF, Jump::DEF, Use::DEF];
    Registry::new(defs, Unit::DEF, &["open"])
}

flags_attribute! {
    Flags: EnumStorage::Bracketed("toy.flags"), "," => { NONE = "none" 0, BOTH = "both" 3, LEFT = "left" 1, RIGHT = "right" 2 }
}

op! {
    Unit = "toy.unit"
    attributes { name = "sym_name": Optional(SymbolNameAttr) }
    regions { body: One }
    where {
        traits: Traits::ISOLATED
            .union(Traits::SYMBOL_TABLE)
            .union(Traits::GRAPH_REGIONS)
            .union(Traits::NO_TERMINATOR)
            .union(Traits::SINGLE_BLOCK),
        default_dialect: Some("toy"),
        syntax: Syntax::Format("($name^)? attr-dict-with-keyword $body"),
    }
}

op! {
    Constant = "toy.constant"
    results { result: One(ANY) }
    attributes { value: One(TypedAttr) }
    where {
        type_rules: &[TypeRule::Same(&["value", "result"])],
        syntax: Syntax::Format("attr-dict $value"),
        result_name: Some(|_, _, _| Some("cst".into())),
    }
}

op! {
    Add = "toy.add"
    operands { lhs: One(ANY), rhs: One(ANY) }
    results { sum: One(ANY), overflow: One(I1) }
    attributes { flags: Optional(Flags), is_exact = "isExact": Optional(UnitAttr) }
    where {
        type_rules: &[TypeRule::Same(&["lhs", "rhs", "sum"])],
        syntax: Syntax::Format("$lhs `,` $rhs (`flags` `` $flags^)? (`exact` $is_exact^) : (`loose`)? attr-dict `:` type($sum)"),
    }
}

op! {
    Load = "toy.load"
    operands { memref: One(MEMREF), indices: Many(INDEX), mask: Optional(I1) }
    results { element: One(ANY) }
    attributes { order: One(I64ArrayAttr) }
    where {
        type_rules: &[TypeRule::Derived { from: "memref", to: "element", derive: Type::element }],
        syntax: Syntax::Format("$memref `[` $indices `]` (`if` $mask^)? `by` $order attr-dict `:` type($memref)"),
    }
}

op! {
    Scope = "toy.scope"
    results { values: Many(ANY) }
    regions { body: One }
    where {
        implicit_terminator: Some(Yield::DEF),
        syntax: Syntax::Format("(`->` type($values)^)? $body attr-dict"),
        region_flow: Some(Scope::flows),
    }
}

impl Scope {
    fn flows(module: &Module, op: Op) -> Vec<Flow> {
        let (from, to) = (FlowPoint::Region(Self(op).body(module)), FlowPoint::Outside);
        let senders = module.child_blocks(op).map(|block| module.terminator(block));
        let flow = |sender| Flow {
            from,
            to,
            sender,
            operands: 0..module.operands(sender).len(),
            receivers: module.results(op).to_vec(),
        };
        senders.map(flow).collect()
    }
}

op! {
    Yield = "toy.yield"
    operands { values: Many(ANY) }
    where {
        traits: Traits::TERMINATOR,
        parents: Some(|| const { &[Scope::DEF] }),
        syntax: Syntax::Format("attr-dict ($values^ `:` type($values))?"),
    }
}

op! {
    Jump = "toy.jump"
    operands { values: Many(ANY) }
    successors { target: One }
    where {
        traits: Traits::TERMINATOR,
        syntax: Syntax::Format("$target (`(` $values^ `:` type(operands) `)`)? attr-dict"),
        branch: Some(Branch {
            operands: |module, op, _| 0..module.operands(op).len(),
            set_operands: |module, op, _, values| module.set_operands(op, values),
        }),
    }
}

op! {
    Use = "toy.use"
    attributes { symbol: One(SymbolAttr) }
    where {
        syntax: Syntax::Format("$symbol attr-dict"),
        verify_symbol_uses: Some(|module, op, tables| {
            tables.lookup(module, op, Use::wrap(op).symbol(module)).map(drop).ok_or("names no symbol".into())
        }),
    }
}
