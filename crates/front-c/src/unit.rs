//! One preprocessed file, with all that is known of it.

use loopwright_ir::text::limits::MAX_FILE_BYTES;
use loopwright_ir::{Diagnostic, Position, Severity};

use crate::Target;
use crate::flow::Flow;
use crate::lex::{Token, Tokens};
use crate::locate::{Locator, ReadSource};
use crate::parse::{SyntaxError, parse};
use crate::syntax::{Decl, DeclKind, Duration, Expr, Tree};
use crate::typing::Typing;

/// How many tokens of an expression a remark quotes.
const MAX_QUOTED: usize = 24;

pub struct Unit<'a> {
    pub(crate) target: Target,
    pub(crate) tokens: Tokens<'a>,
    pub(crate) tree: Tree,
    pub(crate) typing: Typing,
    pub(crate) flow: Flow,
    locator: Locator<'a>,
    pub(crate) skipped: Vec<SyntaxError>,
}

/// Why a text cannot be read.
pub(crate) struct Refusal {
    pub diagnostic: Diagnostic,
    pub is_past_limit: bool,
}

impl<'a> Unit<'a> {
    /// Reads the output of `cc -E`. `read_source` serves only to make columns exact.
    pub fn parse(text: &'a [u8], target: &Target, read_source: ReadSource<'a>) -> Result<Self, Diagnostic> {
        Self::read(text, target, read_source).map_err(|refusal| refusal.diagnostic)
    }

    pub(crate) fn read(text: &'a [u8], target: &Target, read_source: ReadSource<'a>) -> Result<Self, Refusal> {
        if text.len() as u64 > MAX_FILE_BYTES {
            let message = format!("the preprocessed file is larger than {} GiB", MAX_FILE_BYTES >> 30);
            return Err(Refusal { diagnostic: Diagnostic::error(None, message), is_past_limit: true });
        }
        let (tokens, locator) = (Tokens::new(text, target), Locator::new(read_source));
        let located = |error: Box<SyntaxError>| Refusal {
            diagnostic: Diagnostic::error(Some(locator.position(&tokens, error.token)), error.message),
            is_past_limit: error.is_past_limit,
        };
        let (tree, skipped) = parse(&tokens, target).map_err(located)?;
        let typing = Typing::of(&tokens, &tree, target);
        let flow = Flow::of(&tokens, &tree, &typing);
        Ok(Self { target: target.clone(), tokens, tree, typing, flow, locator, skipped })
    }

    /// A remark for each function whose body could not be parsed. Its loops are in no region.
    pub fn unparsed(&self) -> Vec<Diagnostic> {
        let remark = |error: &SyntaxError| {
            let message =
                format!("this function is left as written, because Loopwright cannot read it: {}", error.message);
            Diagnostic::new(Severity::Remark, Some(self.position(error.token)), message)
        };
        self.skipped.iter().map(remark).collect()
    }

    /// How many functions are defined outside system headers.
    pub fn function_count(&self) -> usize {
        let starts = self.tree.functions.iter().map(|function| self.tree.statements[function.body].first);
        starts.filter(|&start| !self.is_in_system_header(start)).count()
    }

    pub(crate) fn position(&self, token: Token) -> Position {
        self.locator.position(&self.tokens, token)
    }

    pub(crate) fn start_of_line(&self, offset: usize) -> Position {
        self.locator.start_of_line(&self.tokens, offset)
    }

    pub(crate) fn is_in_system_header(&self, token: Token) -> bool {
        self.tokens.marker_at(self.tokens.span(token).start).is_system
    }

    /// Whether a `static` variable can be reached only by the uses of its name that we have parsed.
    pub(crate) fn shows_all_uses(&self) -> bool {
        self.skipped.is_empty() && !self.flow.has_aliases
    }

    pub(crate) fn is_static(&self, declaration: Decl) -> bool {
        let first = self.tree.declarations[declaration].entity;
        matches!(self.tree.declarations[first].kind, DeclKind::Object(_, Duration::Private))
    }

    /// For the user to read.
    pub(crate) fn name(&self, declaration: Decl) -> String {
        self.tree.declarations[declaration].name.map_or_else(String::new, |name| self.tokens.name(name))
    }

    /// The text of an expression, for the user to read.
    pub(crate) fn quote(&self, expression: Expr) -> String {
        let expression = &self.tree.expressions[expression];
        let tokens = (expression.first.as_u32()..=expression.last.as_u32()).map(Token::from_u32);
        let mut text = Vec::new();
        for token in tokens.clone().take(MAX_QUOTED) {
            if token != expression.first && self.tokens.span(token.previous()).end < self.tokens.span(token).start {
                text.push(b' ');
            }
            text.extend(self.tokens.spelling(token).iter().take(80));
        }
        String::from_utf8_lossy(&text).into_owned() + if tokens.count() > MAX_QUOTED { " ..." } else { "" }
    }
}
