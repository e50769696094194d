//! The table entry that says everything about an operation but its meaning and its lowering.

pub mod attributes;
mod groups;
mod interfaces;
mod macros;
mod registry;
pub mod types;

pub use attributes::{AttributeDef, AttributeKind, EnumDef, EnumStorage};
pub(crate) use groups::even_range;
pub use groups::{Arity, OPERAND_SEGMENT_SIZES, ValueGroup};
pub use interfaces::{Branch, Call, Callee, Effect, EffectKind, Effects, Flow, FlowPoint, Fold, Folded};
pub use registry::{OpName, Registry};
pub use types::{TypeConstraint, TypeRule};

use crate::{Attribute, Module, Op, OpState, ParseResult, Parser, Printer, SymbolTables, Value};

/// Declared with [`op!`](crate::op), which also makes the typed view.
pub struct OpDef {
    pub name: &'static str,
    pub operands: &'static [ValueGroup],
    pub results: &'static [ValueGroup],
    /// The inherent attributes, which the generic form prints as properties.
    pub attributes: &'static [AttributeDef],
    pub regions: &'static [(&'static str, Arity)],
    pub successors: &'static [(&'static str, Arity)],
    pub traits: Traits,
    /// The operations that may hold this one directly. It is a function because parents refer back to their terminators.
    pub parents: Option<fn() -> &'static [&'static OpDef]>,
    /// What ends each block of the regions. The text may leave it out when it has no operands.
    pub implicit_terminator: Option<&'static OpDef>,
    /// The dialect whose name may be left out inside the regions.
    pub default_dialect: Option<&'static str>,
    /// The verifier checks these, and the parser infers from them the types that the text leaves out.
    pub type_rules: &'static [TypeRule],
    pub syntax: Syntax,
    /// Whether upstream could not read this operation in its custom form.
    pub needs_generic_form: Option<fn(&Module, Op) -> bool>,
    /// Checks what the fields above cannot say. It runs after they hold, for this operation and all inside it.
    pub verify: Option<Verify>,
    /// Checks all the operations of this kind in a module at once, so that what it finds out about the definitions of
    /// their operands is found only once. It runs after `verify` has accepted every operation.
    pub verify_together: Option<VerifyTogether>,
    /// Checks the symbols that the operation names. It runs once all else in the module is known to be right.
    pub verify_symbol_uses: Option<VerifySymbolUses>,
    /// What the printer calls a result, such as `cst`, in place of a number.
    pub result_name: Option<ResultName>,
    pub effects: Effects,
    pub fold: Option<Fold>,
    /// The value of a constant operation.
    pub constant: Option<fn(&Module, Op) -> Attribute>,
    /// The memref whose memory the memref results share.
    pub view_source: Option<fn(&Module, Op) -> Value>,
    /// The operands of which a result is always one, unchanged.
    pub choices: Option<Choices>,
    /// The name of the global whose buffer the result is.
    pub global: Option<fn(&Module, Op) -> &[u8]>,
    pub branch: Option<Branch>,
    /// Every way that control and values pass into, between and out of the regions.
    pub region_flow: Option<fn(&Module, Op) -> Vec<Flow>>,
    pub call: Option<fn(&Module, Op) -> Call>,
}

/// The error is a phrase that follows the operation's name: "needs one index for each dimension".
pub type Verify = fn(&Module, Op) -> Result<(), String>;

pub type VerifyTogether = fn(&Module, &[Op]) -> Result<(), (Op, String)>;

pub type VerifySymbolUses = fn(&Module, Op, &mut SymbolTables) -> Result<(), String>;

/// It is given the result's number.
pub type ResultName = fn(&Module, Op, usize) -> Option<String>;

/// It is given the result's number.
pub type Choices = fn(&Module, Op, usize) -> Vec<Value>;

/// The custom form of an operation.
pub enum Syntax {
    /// It has only the generic form.
    Generic,
    /// A description that drives both the parser and the printer.
    Format(&'static str),
    /// Both functions start behind the operation's name, so `print` usually starts with a space.
    Custom { parse: fn(&mut Parser, &mut OpState) -> ParseResult<()>, print: fn(&mut Printer, Op) },
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Traits: u32 {
        const TERMINATOR = 1;
        /// A terminator that hands all its operands to the operation around it.
        const RETURN_LIKE = 1 << 1;
        /// The regions use no value from outside.
        const ISOLATED = 1 << 2;
        /// Defines a symbol, with `sym_name` and perhaps `sym_visibility`.
        const SYMBOL = 1 << 3;
        const SYMBOL_TABLE = 1 << 4;
        /// A symbol whose only region is the body of a function of type `function_type`.
        const FUNCTION = 1 << 5;
        /// In the regions a use may stand before its definition.
        const GRAPH_REGIONS = 1 << 6;
        const NO_TERMINATOR = 1 << 7;
        /// Each region has at most one block.
        const SINGLE_BLOCK = 1 << 8;
        const COMMUTATIVE = 1 << 9;
        /// On vectors and tensors, applies to each element by itself.
        const ELEMENTWISE = 1 << 10;
        /// Has undefined behaviour for some operands, so it must not be made to run where it did not.
        const MAY_TRAP = 1 << 11;
        /// Values defined directly in the regions are valid affine symbols.
        const AFFINE_SCOPE = 1 << 12;
        /// Stack allocations made inside end with it.
        const ALLOCATION_SCOPE = 1 << 13;
        /// A view in which the same indices give the same element as in its source.
        const SAME_ELEMENTS = 1 << 14;
        /// A view whose offset counts from another address than its source's does.
        const MOVES_BASE = 1 << 15;
        /// Only borrows its memref operands: it keeps none, makes no view of one, and frees only what its effects list.
        const KEEPS_NO_MEMREF = 1 << 16;
        /// A loop whose iterations may run at the same time.
        const PARALLEL = 1 << 17;
        /// The custom form writes operands inside affine expressions.
        const INLINE_MAP = 1 << 18;
        /// Its listed effects go on until a wait for its tag, which is the memref of the last of them.
        const STARTS_TRANSFER = 1 << 19;
        const ENDS_TRANSFER = 1 << 20;
        /// Gives the operations in its regions another meaning, so none of them may be folded, merged or rewritten.
        const OPAQUE_BODY = 1 << 21;
        /// What it computes depends on the operation around it, so it equals nothing in another block.
        const BOUND_TO_PARENT = 1 << 22;
        /// The groups of operands that vary all have the same size, so no attribute gives their sizes.
        const EVEN_OPERAND_GROUPS = 1 << 23;
    }
}

impl OpDef {
    /// What [`op!`](crate::op) fills in for the fields that an entry leaves out.
    pub const DEFAULT: Self = Self {
        name: "",
        operands: &[],
        results: &[],
        attributes: &[],
        regions: &[],
        successors: &[],
        traits: Traits::empty(),
        parents: None,
        implicit_terminator: None,
        default_dialect: None,
        type_rules: &[],
        syntax: Syntax::Generic,
        needs_generic_form: None,
        verify: None,
        verify_together: None,
        verify_symbol_uses: None,
        result_name: None,
        effects: Effects::Unknown,
        fold: None,
        constant: None,
        view_source: None,
        choices: None,
        global: None,
        branch: None,
        region_flow: None,
        call: None,
    };
}

/// An [`Op`] that is known to be a certain operation, or one of a family with the same shape.
///
/// A view's accessors may panic unless the operation has passed the verifier.
pub trait OpView: Copy {
    const DEFS: &'static [&'static OpDef];

    /// Views `op` without checking what it is.
    fn wrap(op: Op) -> Self;

    fn op(self) -> Op;

    fn cast(module: &Module, op: Op) -> Option<Self> {
        let def = module.def(op)?;
        Self::DEFS.iter().any(|&own| std::ptr::eq(own, def)).then(|| Self::wrap(op))
    }
}
