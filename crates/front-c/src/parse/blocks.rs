//! Block literals and block pointers, and the words and attributes of ownership.

use super::declarators::{Naming, Parameters};
use super::{Parsed, Parser, SyntaxError};
use crate::lex::{Kind, Token, TypeWord};
use crate::objc::syntax::{BlockLiteral, Edit, LiteralResult, Mark, ObjcExpr};
use crate::objc::{CLASS_TARGET, SELECTOR_TARGET};
use crate::syntax::{Attribute, DeclKind, ExprKind, TypeSyntax};

/// Attributes of Objective-C that change nothing here, and that the host compiler may not know.
const IGNORED: [&str; 9] = [
    "objc_root_class",
    "objc_requires_super",
    "objc_designated_initializer",
    "objc_externally_retained",
    "cf_consumed",
    "cf_returns_retained",
    "cf_returns_not_retained",
    "cf_audited_transfer",
    "cf_unknown_transfer",
];

impl Parser<'_, '_> {
    pub(super) fn declare_object_types(&mut self) {
        let types = [
            ("id", "__lw_id", TypeSyntax::Instance(None)),
            ("instancetype", "__lw_id", TypeSyntax::Instance(None)),
            ("Class", "__lw_Class", TypeSyntax::Foreign(CLASS_TARGET)),
            ("SEL", "__lw_SEL", TypeSyntax::Foreign(SELECTOR_TARGET)),
        ];
        for (name, spelling, target) in types {
            if let Some(name) = self.tokens.symbol(name).filter(|_| self.dialect.has_objects()) {
                let ty = self.pointer_to(target);
                let declaration = self.declare(Some(name), self.current, DeclKind::Typedef(ty), Vec::new());
                self.tree.objc.type_names.insert(declaration, spelling);
            }
        }
    }

    pub(super) fn pointer_to(&mut self, target: TypeSyntax) -> crate::syntax::TypeName {
        let target = self.add_type(target);
        self.add_type(TypeSyntax::Pointer(target))
    }

    /// Records that C has `text` in the place of `token`.
    pub(super) fn edit(&mut self, token: Token, text: &'static str) {
        if self.dialect.is_extended() {
            self.tree.objc.edits.insert(token, Edit::Text(text));
        }
    }

    /// Records that C has nothing in the place of the tokens from `first` to the last one read.
    pub(super) fn drop_from(&mut self, first: Token) {
        (first.as_u32()..self.current.as_u32()).for_each(|token| self.edit(Token::from_u32(token), ""));
    }

    pub(super) fn refuse<T>(&self, token: Token, message: impl Into<String>) -> Parsed<T> {
        Err(SyntaxError::at(token, message))
    }

    pub(super) fn caret(&mut self) -> Parsed<Token> {
        if self.dialect.blocks { Ok(self.advance()) } else { self.refuse(self.current, "blocks need -fblocks") }
    }

    /// A block's function takes the block itself before the parameters that are written.
    pub(super) fn add_block_parameter(&mut self, open: Token) {
        match (self.tokens.kind(open.next()), self.tokens.kind(open.next().next())) {
            (Kind::Word(TypeWord::Void), Kind::CloseParen) => self.edit(open.next(), "void *"),
            (Kind::CloseParen, _) if self.has_unprototyped_functions => {}
            (Kind::CloseParen, _) => self.edit(open, "(void *"),
            _ => self.edit(open, "(void *, "),
        }
    }

    /// Reads the rest of the attribute whose name is at `token`, if it is about ownership.
    pub(super) fn eat_mark(&mut self, first: Token, name: &[u8], found: &mut Vec<Attribute>) -> Parsed<bool> {
        let argument = self.current.next();
        let mark = match name {
            b"ns_consumed" => Some(Mark::Consumed),
            b"ns_consumes_self" => Some(Mark::ConsumesSelf),
            b"ns_returns_retained" => Some(Mark::ReturnsRetained),
            b"ns_returns_not_retained" | b"ns_returns_autoreleased" => Some(Mark::ReturnsNotRetained),
            b"noescape" => Some(Mark::NoEscape),
            b"objc_precise_lifetime" => Some(Mark::Precise),
            b"objc_returns_inner_pointer" => Some(Mark::InnerPointer),
            b"objc_method_family" => Some(Mark::Family(argument)),
            b"blocks" => Some(Mark::Shared),
            b"cleanup" if self.is(Kind::OpenParen) => Some(Mark::Cleanup(argument)),
            b"NSObject" | b"objc_ownership" | b"objc_gc" | b"objc_direct" => {
                return self
                    .refuse(first, format!("the attribute `{}` is not supported", String::from_utf8_lossy(name)));
            }
            _ if IGNORED.iter().any(|ignored| ignored.as_bytes() == name) => None,
            _ => return Ok(false),
        };
        if self.is(Kind::OpenParen) {
            self.current = self.after_brackets(self.current);
        }
        found.extend(mark.map(Attribute::Ownership));
        // Where the host compiler runs a cleanup, it needs the attribute.
        if !matches!(mark, Some(Mark::Cleanup(_))) {
            self.drop_from(first);
        }
        Ok(true)
    }

    /// ```text
    /// block-literal = "^" attributes (type-name | "(" parameters ")")? attributes block
    /// ```
    pub(super) fn block_literal(&mut self, caret: Token) -> Parsed<ExprKind> {
        let (first_local, first_expression) = (self.tree.declarations.len() as u32, self.tree.expressions.len() as u32);
        let (mut attributes, mut result, mut parameters) = (Vec::new(), LiteralResult::Inferred, Parameters::default());
        self.attributes(&mut attributes)?;
        if self.starts_specifiers(self.current) {
            let specifiers = self.specifiers()?;
            let declarator = self.declarator(Naming::Abstract)?;
            if declarator.name.is_some() {
                return self.refuse(declarator.token, "a block literal has no name");
            }
            let (ty, mut own) = self.declared_type(&specifiers, &declarator);
            attributes.append(&mut own);
            (result, parameters) = (LiteralResult::Written(ty), declarator.parameters().cloned().unwrap_or_default());
        } else if self.is(Kind::OpenParen) {
            parameters = self.in_parentheses(Self::parameters)?;
        }
        if let Some(&(_, token)) = parameters.names.first() {
            return self.refuse(token, "a block's parameter needs a type");
        }
        self.attributes(&mut attributes)?;
        self.scopes.reopen(&parameters.scope);
        let outer = std::mem::take(&mut self.returned);
        let body = self.nested(Self::block)?;
        self.scopes.close();
        let literal = BlockLiteral {
            caret,
            parameters: parameters.prototype.unwrap_or_default(),
            is_variadic: parameters.is_variadic,
            result,
            returns_retained: attributes.contains(&Attribute::Ownership(Mark::ReturnsRetained)),
            body,
            returned: std::mem::replace(&mut self.returned, outer),
            locals: first_local..self.tree.declarations.len() as u32,
            expressions: first_expression..self.tree.expressions.len() as u32,
        };
        Ok(ExprKind::Objc(Box::new(ObjcExpr::Literal(self.tree.objc.literals.push(literal)))))
    }
}
