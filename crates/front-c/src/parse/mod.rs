//! A recursive-descent parser for C17, with the GNU extensions and the C23 spellings that gcc and clang accept.
//!
//! The host compiler judges whether a program is valid, so the parser accepts more than C does where that is simpler.

mod attributes;
mod blocks;
mod classes;
mod declarations;
mod declarators;
mod expressions;
mod messages;
mod methods;
mod properties;
mod scopes;
mod specifiers;
mod statements;

use rustc_hash::FxHashSet;

use crate::lex::{Kind, Symbol, Token, Tokens};
use crate::objc::syntax::{ItemKind, Method};
use crate::syntax::{Expr, Node, Tree, TypeName, TypeSyntax};
use crate::{Dialect, Target};
pub use attributes::without_underscores;
use scopes::Scopes;

/// How deeply brackets, operators and statements may nest. It is clang's limit for brackets.
pub const MAX_NESTING: usize = 256;

pub struct SyntaxError {
    pub token: Token,
    pub message: String,
    pub is_past_limit: bool,
}

impl SyntaxError {
    fn at(token: Token, message: impl Into<String>) -> Box<Self> {
        Box::new(Self { token, message: message.into(), is_past_limit: false })
    }
}

type Parsed<T> = Result<T, Box<SyntaxError>>;

struct Parser<'t, 'a> {
    tokens: &'t Tokens<'a>,
    current: Token,
    tree: Tree,
    scopes: Scopes,
    nesting: usize,
    skipped: Vec<SyntaxError>,
    /// What `#pragma weak` names, which may stand after the declaration.
    replaceable: FxHashSet<Symbol>,
    dialect: Dialect,
    has_unprototyped_functions: bool,
    /// The method that is being read.
    method: Option<Method>,
    /// What the `return` statements of the innermost function or block give.
    returned: Vec<Expr>,
}

/// Returns the tree, and an error for each function body that was passed over.
///
/// ```text
/// unit = (declaration | asm-statement)*
/// ```
pub fn parse(tokens: &Tokens, target: &Target) -> Parsed<(Tree, Vec<SyntaxError>)> {
    let scopes = Scopes::new(tokens.symbol_count());
    let mut parser = Parser {
        tokens,
        current: Tokens::first(),
        tree: Tree::default(),
        scopes,
        nesting: 0,
        skipped: Vec::new(),
        replaceable: tokens.replaceable_names(),
        dialect: target.dialect,
        has_unprototyped_functions: target.standard <= 201710,
        method: None,
        returned: Vec::new(),
    };
    parser.declare_builtin_types();
    parser.declare_object_types();
    while !parser.is(Kind::End) {
        if parser.dialect.is_extended() && tokens.kind(parser.after_attributes(parser.current)) == Kind::At {
            parser.objc_declaration()?;
        } else {
            parser.external_declaration()?;
        }
    }
    Ok((parser.tree, parser.skipped))
}

impl Parser<'_, '_> {
    fn external_declaration(&mut self) -> Parsed<()> {
        let (first, functions) = (self.current, self.tree.functions.len());
        while self.eat(Kind::Extension) {}
        if self.is(Kind::Asm) {
            self.asm()?
        } else {
            self.declaration()?
        };
        let is_function = self.tree.functions.len() > functions;
        self.add_item(first, if is_function { ItemKind::Function(functions) } else { ItemKind::Declaration });
        Ok(())
    }

    fn peek(&self) -> Kind {
        self.tokens.kind(self.current)
    }

    fn peek_second(&self) -> Kind {
        self.tokens.kind(self.current.next())
    }

    fn is(&self, kind: Kind) -> bool {
        self.peek() == kind
    }

    fn advance(&mut self) -> Token {
        self.current = self.current.next();
        self.current.previous()
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let is_there = self.is(kind);
        if is_there {
            self.advance();
        }
        is_there
    }

    fn expect(&mut self, kind: Kind) -> Parsed<Token> {
        if self.is(kind) {
            return Ok(self.advance());
        }
        Err(self.expected(match kind {
            Kind::OpenParen => "`(`",
            Kind::CloseParen => "`)`",
            Kind::CloseBracket => "`]`",
            Kind::OpenBrace => "`{`",
            Kind::CloseBrace => "`}`",
            Kind::Comma => "`,`",
            Kind::Colon => "`:`",
            Kind::Semicolon => "`;`",
            Kind::While => "`while`",
            _ => "something else",
        }))
    }

    fn eat_identifier(&mut self) -> Option<Symbol> {
        let Kind::Identifier(symbol) = self.peek() else { return None };
        self.advance();
        Some(symbol)
    }

    fn identifier(&mut self) -> Parsed<Symbol> {
        self.eat_identifier().ok_or_else(|| self.expected("a name"))
    }

    fn expected(&self, wanted: &str) -> Box<SyntaxError> {
        let spelling = self.tokens.spelling(self.current);
        let found = match self.peek() {
            Kind::End => "the end of the file".into(),
            _ => format!("`{}`", String::from_utf8_lossy(&spelling[..spelling.len().min(40)])),
        };
        SyntaxError::at(self.current, format!("expected {wanted}, found {found}"))
    }

    /// Every cycle of the grammar passes through here.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting == MAX_NESTING {
            let message = format!("the code is nested more than {MAX_NESTING} levels deep");
            return Err(Box::new(SyntaxError { token: self.current, message, is_past_limit: true }));
        }
        self.nesting += 1;
        let result = parse(self);
        self.nesting -= 1;
        result
    }

    fn in_parentheses<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(Kind::OpenParen)?;
        let result = self.nested(parse)?;
        self.expect(Kind::CloseParen)?;
        Ok(result)
    }

    /// The token after the bracket that closes the one at `open`.
    fn after_brackets(&self, open: Token) -> Token {
        let (mut token, mut depth) = (open, 0_usize);
        loop {
            match self.tokens.kind(token) {
                Kind::OpenParen | Kind::OpenBracket | Kind::OpenBrace => depth += 1,
                Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace => depth = depth.saturating_sub(1),
                Kind::End => return token,
                _ => {}
            }
            token = token.next();
            if depth == 0 {
                return token;
            }
        }
    }

    fn add_type(&mut self, syntax: TypeSyntax) -> TypeName {
        let name = self.tree.types.push(syntax);
        self.tree.order.push(Node::Type(name));
        name
    }
}
