//! Reads a file: its operations, aliases and metadata.

mod affine;
mod aliases;
mod attributes;
mod custom;
mod elements;
mod locations;
mod mentions;
mod opaque;
mod operations;
mod resources;
mod scopes;
mod tokens;
mod types;

pub use custom::{Argument, Operand};
pub use mentions::{Mention, Mentions, Named};
pub(super) use tokens::{continues_word, starts_word};

use super::limits::MAX_NESTING;
use crate::{Block, Diagnostic, Location, Module, Name, Op, OpDef, OpName, OpState, Position, Region, Registry};

/// Boxed, because results are passed on far more often than errors are made.
pub type ParseError = Box<Diagnostic>;
pub type ParseResult<T> = Result<T, ParseError>;

#[derive(Clone, Debug)]
pub struct ParseOptions {
    /// Keeps operations, types and attributes of any dialect.
    pub allow_unregistered: bool,
    /// The number of the text's first line, where it is a part of a file.
    pub first_line: u32,
}

impl Default for ParseOptions {
    fn default() -> Self {
        Self { allow_unregistered: false, first_line: 1 }
    }
}

/// Reads `text` into a module that is not verified yet. A byte-order mark is ignored.
pub fn parse(text: &str, file: &str, registry: &Registry, options: &ParseOptions) -> Result<Module, Diagnostic> {
    read(text, file, registry, options, None)
}

/// Also finds where each name is defined and used. Their offsets do not count a byte-order mark.
pub fn parse_with_mentions(
    text: &str,
    file: &str,
    registry: &Registry,
    options: &ParseOptions,
) -> (Result<Module, Diagnostic>, Mentions) {
    let mut mentions = Mentions::default();
    let module = read(text, file, registry, options, Some(&mut mentions));
    mentions.finish(text.strip_prefix('\u{feff}').unwrap_or(text), module.as_ref().ok());
    (module, mentions)
}

fn read(
    text: &str,
    file: &str,
    registry: &Registry,
    options: &ParseOptions,
    mentions: Option<&mut Mentions>,
) -> Result<Module, Diagnostic> {
    let parser = Parser {
        source: text.strip_prefix('\u{feff}').unwrap_or(text),
        at: 0,
        token_end: 0,
        statement_start: 0,
        line: options.first_line,
        line_start: 0,
        file: Name::new(file),
        registry,
        allow_unregistered: options.allow_unregistered,
        module: Module::default(),
        depth: 0,
        deepest: 0,
        current: None,
        default_dialect: OpName::Known(registry.root()).dialect(),
        scopes: scopes::Scopes::default(),
        aliases: aliases::Aliases::default(),
        accepted_dialects: Vec::new(),
        mentions,
    };
    parser.file().map_err(|error| *error)
}

pub struct Parser<'a> {
    source: &'a str,
    /// Where the next token starts, and where the one before it ended.
    at: usize,
    token_end: usize,
    /// Where the operation or definition that is being read starts.
    statement_start: usize,
    line: u32,
    line_start: usize,
    file: Name,
    registry: &'a Registry,
    allow_unregistered: bool,
    module: Module,
    /// How deep the parser is, and how deep it has been within the definition of an alias.
    depth: usize,
    deepest: usize,
    /// The operation whose custom form is being read.
    current: Option<(&'static OpDef, Position)>,
    default_dialect: &'static str,
    scopes: scopes::Scopes<'a>,
    aliases: aliases::Aliases<'a>,
    /// The dialects whose types and attributes have been found acceptable.
    accepted_dialects: Vec<&'a str>,
    mentions: Option<&'a mut Mentions>,
}

impl Parser<'_> {
    /// `(operation | alias-definition | metadata)*`
    fn file(mut self) -> ParseResult<Module> {
        let start = self.position_at(0);
        let (region, block) = self.module.create_body(&[]);
        self.advance(0);
        self.open_scope();
        while self.at < self.source.len() {
            self.statement_start = self.at;
            match self.byte(0) {
                b'#' => self.attribute_alias_definition()?,
                b'!' => self.type_alias_definition()?,
                _ if self.eat("{-#") => self.metadata()?,
                _ => self.operation(block)?,
            }
        }
        self.close_scope()?;
        self.check_forward_references()?;
        self.resolve_deferred_locations()?;
        let root = self.root_around(region, block, start.into());
        self.module.set_root(root);
        Ok(self.module)
    }

    /// The file's only operation if that can be a root, and else a new root that holds `region`.
    fn root_around(&mut self, region: Region, block: Block, location: Location) -> Op {
        let (module, root) = (&mut self.module, OpName::Known(self.registry.root()));
        match module.first_op(block) {
            Some(only) if module.next_op(only).is_none() && module.name(only) == root => {
                module.detach_op(only);
                only
            }
            _ => module.create_op(OpState::new(root).region(region), location),
        }
    }

    fn note(&mut self, note: impl FnOnce(&mut Mentions)) {
        if let Some(mentions) = &mut self.mentions {
            note(mentions);
        }
    }

    /// Every cycle of the parser's recursion passes through here.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> ParseResult<T>) -> ParseResult<T> {
        self.reach(1, self.at)?;
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Notes that what starts at `offset` goes `levels` deeper.
    fn reach(&mut self, levels: usize, offset: usize) -> ParseResult<()> {
        self.deepest = self.deepest.max(self.depth + levels);
        if self.deepest > MAX_NESTING {
            let message = format!("regions, types and attributes nest more than {MAX_NESTING} deep here");
            return Err(self.error_at(offset, message));
        }
        Ok(())
    }
}
