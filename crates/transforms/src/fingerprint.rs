//! Describes an operation and all that it holds as tokens, in which names and positions play no part.

use loopwright_ir::{Attributes, Block, Module, Op, OpName, Traits, Type, Value};
use rustc_hash::FxHashMap;

/// Equal for two functions, also of different modules, whose arguments and bodies differ only in names and positions.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Fingerprint(Vec<Token>);

impl Fingerprint {
    /// `None` if one of its regions has several blocks.
    pub fn of(module: &Module, function: Op) -> Option<Self> {
        let mut tokens = Vec::new();
        describe(module, function, &mut FxHashMap::default(), &mut tokens)?;
        if let Token::Op(_, attributes) = &mut tokens[0] {
            attributes.remove("sym_name");
        }
        Some(Self(tokens))
    }
}

/// A part of an operation's signature. Operations with equal signatures give equal results.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Token {
    /// The state of memory: after this many writes in this block.
    Memory(Block, usize),
    Op(OpName, Attributes),
    Operand(Operand),
    Defines(Type),
    OpenRegion,
    CloseRegion,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Operand {
    Captured(u32),
    /// Defined in the operation's regions, and numbered in the order of the text.
    Local(usize),
}

/// `None` if a region has several blocks.
pub(crate) fn describe(
    module: &Module,
    op: Op,
    locals: &mut FxHashMap<Value, usize>,
    tokens: &mut Vec<Token>,
) -> Option<()> {
    let operand = |value: &Value| locals.get(value).map_or(Operand::Captured(value.as_u32()), |&n| Operand::Local(n));
    let mut operands: Vec<Operand> = module.operands(op).iter().map(operand).collect();
    if module.has(op, Traits::COMMUTATIVE) {
        operands.sort_unstable();
    }
    tokens.push(Token::Op(module.name(op), module.attributes(op).clone()));
    tokens.extend(operands.into_iter().map(Token::Operand));
    tokens.extend(module.results(op).iter().map(|&result| Token::Defines(module.ty(result))));
    for &region in module.regions(op) {
        tokens.push(Token::OpenRegion);
        if let Some(block) = module.entry_block(region) {
            if module.next_block(block).is_some() {
                return None;
            }
            tokens.extend(module.arguments(block).iter().map(|&argument| Token::Defines(module.ty(argument))));
            locals.extend(module.arguments(block).iter().copied().zip(locals.len()..));
            for inner in module.ops(block) {
                describe(module, inner, locals, tokens)?;
                locals.extend(module.results(inner).iter().copied().zip(locals.len()..));
            }
        }
        tokens.push(Token::CloseRegion);
    }
    Some(())
}
