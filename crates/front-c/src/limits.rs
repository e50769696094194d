//! Finds what is past the stated limits, for the commands that refuse such a file before the host compiler sees it.
//!
//! The parser limits only its own recursion. Chains and sizes are measured here, on the finished tree.

use cranelift_entity::SecondaryMap;
use loopwright_ir::Diagnostic;
use loopwright_ir::text::limits::{MAX_NUMBER_LENGTH, MAX_VARIABLE_BYTES};

use crate::lex::Token;
use crate::locate::ReadSource;
use crate::parse::MAX_NESTING;
use crate::syntax::{Decl, DeclKind, ExprKind, Initialiser, TypeName, TypeSyntax};
use crate::{Target, Unit};

/// The links in a chain such as `a + b + c` or `else if`.
const MAX_CHAIN: usize = 1 << 16;

/// Text that cannot be read for another reason passes, since the host compiler may understand it.
pub fn check_limits(text: &[u8], target: &Target, read_source: ReadSource) -> Result<(), Diagnostic> {
    match Unit::read(text, target, read_source) {
        Ok(unit) => unit.check_limits(),
        Err(refusal) if refusal.is_past_limit => Err(refusal.diagnostic),
        Err(_) => Ok(()),
    }
}

type Excess = Option<(Token, String)>;

impl Unit<'_> {
    pub fn check_limits(&self) -> Result<(), Diagnostic> {
        let too_deep = self.skipped.iter().find(|error| error.is_past_limit);
        let excess = (too_deep.map(|error| (error.token, error.message.clone())))
            .or_else(|| self.long_chain())
            .or_else(|| self.long_number())
            .or_else(|| self.deep_type())
            .or_else(|| self.large_variable());
        excess.map_or(Ok(()), |(token, message)| Err(Diagnostic::error(Some(self.position(token)), message)))
    }

    fn long_chain(&self) -> Excess {
        let start = start_of_deep_tree(self.tree.expressions.values().map(|expression| expression.first))
            .or_else(|| start_of_deep_tree(self.tree.statements.values().map(|statement| statement.first)))?;
        Some((start, format!("this chain of operators or branches has more than {MAX_CHAIN} links")))
    }

    fn long_number(&self) -> Excess {
        let mut numbers = self.tree.expressions.values().filter(|each| matches!(each.kind, ExprKind::Number));
        let long = numbers.find(|number| self.tokens.span(number.token).len() > MAX_NUMBER_LENGTH)?;
        Some((long.token, format!("a number has at most {MAX_NUMBER_LENGTH} characters")))
    }

    fn deep_type(&self) -> Excess {
        let (tree, mut levels) = (&self.tree, SecondaryMap::<TypeName, usize>::new());
        let declared = |declaration: Decl| match tree.declarations[declaration].kind {
            DeclKind::Typedef(ty) | DeclKind::Object(ty, _) | DeclKind::Parameter { ty, .. } => Some(ty),
            DeclKind::Enumerator(_) => None,
        };
        let (deep, _) = tree.types.iter().find(|&(name, syntax)| {
            levels[name] = match *syntax {
                TypeSyntax::Typedef(declaration) => declared(declaration).map_or(0, |ty| levels[ty]),
                TypeSyntax::Qualified(inner, _) | TypeSyntax::Attributed(inner, _) => levels[inner],
                TypeSyntax::Pointer(inner)
                | TypeSyntax::BlockPointer(inner)
                | TypeSyntax::Array(inner, ..)
                | TypeSyntax::Function { result: inner, .. } => levels[inner] + 1,
                _ => 0,
            };
            levels[name] > MAX_NESTING
        })?;
        // A type has no place of its own, so the declaration that has it, or else the next one, stands for it.
        let owner = tree.declarations.keys().find(|&each| declared(each) >= Some(deep));
        let owner = owner.or(tree.declarations.keys().next_back())?;
        let message = format!("a type has at most {MAX_NESTING} levels of arrays, pointers and functions");
        Some((tree.declarations[owner].token, message))
    }

    fn large_variable(&self) -> Excess {
        let (_, large) = self.tree.declarations.iter().find(|&(variable, declaration)| {
            let size = || self.typing.types.size(self.typing.declarations[variable]);
            let initialiser = declaration.initialiser.as_ref();
            initialiser.is_some_and(|own| size() > Some(MAX_VARIABLE_BYTES) && !self.is_plain_zero(own))
        })?;
        let limit = MAX_VARIABLE_BYTES >> 30;
        Some((large.token, format!("a variable with an initialiser other than `{{0}}` takes at most {limit} GiB")))
    }

    fn is_plain_zero(&self, initialiser: &Initialiser) -> bool {
        match initialiser {
            Initialiser::Value(value) => self.typing.constants.get(value) == Some(&0),
            Initialiser::List(items) => items.iter().all(|(path, item)| path.is_empty() && self.is_plain_zero(item)),
        }
    }
}

/// Takes the first token of each node, where a node comes after its parts. Those start no earlier than it does.
fn start_of_deep_tree(mut starts: impl Iterator<Item = Token>) -> Option<Token> {
    let mut roots = Vec::<(Token, usize)>::new();
    starts.find(|&start| {
        let parts = std::iter::from_fn(|| roots.pop_if(|&mut (other, _)| other >= start));
        let depth = parts.map(|(_, depth)| depth + 1).max().unwrap_or(0);
        roots.push((start, depth));
        depth > MAX_CHAIN
    })
}
