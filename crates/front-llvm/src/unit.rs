//! A module's text, and what its top level says about its functions.

use std::cell::RefCell;

use loopwright_ir::{Diagnostic, Name, Position};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::function::Function;
use crate::lex::{Cursor, Fault, Kind, Token, lex};
use crate::limits::{Measurer, check_loops, check_tokens};
use crate::types::{Layout, Type};

/// Linkages under which the definition that the program ends up with may be another.
const REPLACEABLE: [&str; 6] = ["external", "extern_weak", "weak", "linkonce", "common", "available_externally"];

pub struct Unit<'t> {
    pub(crate) text: &'t str,
    file: Name,
    line_starts: Vec<u32>,
    pub triple: Option<&'t str>,
    pub data_layout: Option<&'t str>,
    /// Whether pointers are written `float*`, as they were before LLVM 15.
    pub has_typed_pointers: bool,
    /// Whether it declares a masked load or store without an operand for the alignment, as LLVM 22 does.
    pub masks_lack_alignment: bool,
    /// No name in the module begins with this.
    pub free_prefix: String,
    /// No metadata has this number, or a higher one.
    pub free_metadata: usize,
    /// Those that have a body.
    pub functions: Vec<Function<'t>>,
    pub(crate) types: FxHashMap<&'t str, Type<'t>>,
    pub(crate) layouts: RefCell<FxHashMap<&'t str, Option<Layout>>>,
    pub(crate) symbols: FxHashMap<&'t str, Symbol<'t>>,
    /// Each with what it stands for.
    pub(crate) aliases: Vec<(&'t str, &'t str)>,
    /// The text of each numbered node.
    pub(crate) metadata: FxHashMap<&'t str, &'t str>,
    /// The tokens of each, from its number on.
    pub(crate) attribute_groups: FxHashMap<&'t str, Vec<Token<'t>>>,
}

pub(crate) enum Symbol<'t> {
    /// A function without a body, and its attributes.
    Declared(Vec<Token<'t>>),
    /// A variable that is certainly of this type.
    Variable(Type<'t>),
    Other,
}

impl<'t> Unit<'t> {
    /// Checks the module's outline and the flow of its functions. The rest is for LLVM to judge.
    pub fn parse(text: &'t str, file: Name) -> Result<Self, Diagnostic> {
        let after_newlines = text.match_indices('\n').map(|(offset, _)| offset as u32 + 1);
        let mut unit = Self {
            text,
            file,
            line_starts: [0].into_iter().chain(after_newlines).collect(),
            triple: None,
            data_layout: None,
            has_typed_pointers: false,
            masks_lack_alignment: false,
            free_prefix: String::new(),
            free_metadata: 0,
            functions: Vec::new(),
            types: FxHashMap::default(),
            layouts: RefCell::default(),
            symbols: FxHashMap::default(),
            aliases: Vec::new(),
            metadata: FxHashMap::default(),
            attribute_groups: FxHashMap::default(),
        };
        match unit.read() {
            Ok(()) => Ok(unit),
            Err((offset, message)) => Err(Diagnostic::error(Some(unit.position(offset)), message)),
        }
    }

    fn read(&mut self) -> Result<(), Fault> {
        let tokens = lex(self.text)?;
        check_tokens(&tokens)?;
        self.has_typed_pointers = Cursor(&tokens).has("*") && !Cursor(&tokens).has("ptr");
        let names = || tokens.iter().filter(|token| matches!(token.kind, Kind::Local | Kind::Global | Kind::Label));
        let generation =
            |token: &Token| token.name().trim_start_matches('"').strip_prefix("lw")?.split_once('.')?.0.parse().ok();
        let taken: FxHashSet<usize> = names().filter_map(generation).collect();
        self.free_prefix = format!("lw{}.", (0..).find(|number| !taken.contains(number)).expect("the list ends"));
        let numbers = tokens.iter().filter_map(|token| token.text.strip_prefix('!')?.parse::<u32>().ok());
        self.free_metadata = numbers.max().map_or(0, |highest| highest as usize + 1);
        let (mut cursor, mut typed) = (Cursor(&tokens), Vec::new());
        while let Some(first) = cursor.0.first() {
            if !starts_entity(cursor) {
                return Err(
                    first.fault(format!("expected a definition or declaration of LLVM IR, and found `{}`", first.text))
                );
            }
            let start = cursor.0;
            while cursor.group().is_some()
                && !cursor.0.first().is_none_or(|next| next.starts_line && starts_entity(cursor))
            {}
            self.entity(Cursor(&start[..start.len() - cursor.0.len()]), &mut typed)?;
        }
        let mut measurer = Measurer::new(self);
        typed.iter().try_for_each(|(name, ty, is_written_out)| measurer.check(name, ty, *is_written_out))
    }

    /// Adds to `typed` a type or a variable, and whether it is one that does not start as zeros.
    fn entity(
        &mut self,
        mut cursor: Cursor<'_, 't>,
        typed: &mut Vec<(Token<'t>, Type<'t>, bool)>,
    ) -> Result<(), Fault> {
        let (whole, first) = (cursor, cursor.take().expect("it has a token"));
        let string = || whole.0.get(3).map(|token| token.text.trim_matches('"'));
        match (first.kind, first.text, cursor.peek()) {
            (_, "target", "triple") => self.triple = string().filter(|triple| !triple.is_empty()),
            (_, "target", "datalayout") => self.data_layout = string(),
            (_, "attributes", group) => _ = self.attribute_groups.insert(group, cursor.0.into()),
            (_, "define", _) => {
                let function = Function::parse(self.text, whole.0)?;
                check_loops(&function)?;
                self.symbols.insert(function.name, Symbol::Other);
                self.functions.push(function);
            }
            (_, "declare", _) => {
                let name = cursor.0.iter().position(|token| token.kind == Kind::Global);
                let name = name.ok_or_else(|| first.fault("this declaration has no name"))?;
                let mut attributes = Cursor(&cursor.0[name + 1..]);
                let mut parameters = attributes.inside("(").unwrap_or(Cursor(&[]));
                let is_masked =
                    ["llvm.masked.load.", "llvm.masked.store."].map(|own| cursor.0[name].name().starts_with(own));
                self.masks_lack_alignment |=
                    is_masked.contains(&true) && std::iter::from_fn(|| parameters.item()).count() == 3;
                self.symbols.insert(cursor.0[name].name(), Symbol::Declared(attributes.0.into()));
            }
            (Kind::Local, ..) => {
                let ty = cursor.eat("=").and(cursor.eat("type")).and_then(|()| Type::parse(&mut cursor));
                self.types.insert(
                    first.name(),
                    ty.ok_or_else(|| first.fault("expected `= type` and a type after this name"))?,
                );
                typed.push((*first, Type::Named(first.name()), false));
            }
            (Kind::Global, ..) => {
                let aliased = cursor.0.iter().skip_while(|token| token.text != "alias");
                self.aliases.extend(aliased.filter(|it| it.kind == Kind::Global).map(|it| (first.name(), it.name())));
                let keyword = cursor.0.iter().position(|token| matches!(token.text, "global" | "constant"));
                let (linkage, rest) = cursor.0.split_at(keyword.map_or(cursor.0.len(), |at| at + 1));
                let (is_certain, mut rest) =
                    (!linkage.iter().any(|each| REPLACEABLE.contains(&each.text)), Cursor(rest));
                let ty = Type::parse(&mut rest);
                typed.extend(ty.clone().map(|ty| (*first, ty, matches!(rest.peek(), "[" | "{" | "<" | "splat"))));
                self.symbols.insert(first.name(), ty.filter(|_| is_certain).map_or(Symbol::Other, Symbol::Variable));
            }
            _ => {
                _ = self
                    .metadata
                    .insert(first.text, &self.text[first.span().end..whole.0[whole.0.len() - 1].span().end])
            }
        }
        Ok(())
    }

    pub(crate) fn position(&self, offset: u32) -> Position {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        Position { file: self.file, line: line as u32, column: offset - self.line_starts[line - 1] + 1 }
    }

    pub(crate) fn offset(&self, position: Position) -> Option<u32> {
        Some(self.line_starts.get(position.line.checked_sub(1)? as usize)? + position.column - 1)
    }

    /// Whether the module declares or defines a function or variable of this name.
    pub fn has_symbol(&self, name: &str) -> bool {
        self.symbols.contains_key(name)
    }

    /// The value of a function's attribute, which is empty if it has none. A string's name is given with its quotes.
    pub fn attribute(&self, function: &Function<'t>, name: &str) -> Option<&'t str> {
        self.attribute_among(&function.tokens[function.attributes.clone()], name)
    }

    pub(crate) fn attribute_among(&self, own: &[Token<'t>], name: &str) -> Option<&'t str> {
        let groups = own.iter().filter_map(|token| self.attribute_groups.get(token.text));
        [own].into_iter().chain(groups.map(Vec::as_slice)).find_map(|list| {
            Some(match &list[list.iter().position(|token| token.text == name)? + 1..] {
                [equals, value, ..] if matches!(equals.text, "=" | "(") => value.text.trim_matches('"'),
                _ => "",
            })
        })
    }
}

fn starts_entity(Cursor(tokens): Cursor) -> bool {
    const KEYWORDS: &str =
        "attributes declare define deplibs module source_filename target uselistorder uselistorder_bb";
    match tokens[0].kind {
        Kind::Local | Kind::Global | Kind::Marked => tokens.get(1).is_some_and(|next| next.text == "="),
        _ => KEYWORDS.split(' ').any(|keyword| keyword == tokens[0].text),
    }
}
