//! Follows debug information from an instruction to the source that it came from.

use std::path::Path;

use loopwright_ir::{Name, Position};

use crate::lex::{Cursor, Kind, lex};
use crate::unit::Unit;

/// What is inlined from these folders is blamed on the place that calls it.
const LIBRARIES: [&str; 4] = ["/usr/", "/rustc/", "/include/c++/", "/.rustup/"];
const LONGEST_CHAIN: usize = 64;

/// A place in the source.
pub struct Origin {
    /// Its file's name includes the compiler's working directory.
    pub position: Position,
    pub function: Option<String>,
}

impl<'t> Unit<'t> {
    /// Where the instruction at `position` came from. The first of a loop stands for that loop.
    pub fn origin(&self, position: Position) -> Option<Origin> {
        let offset = self.offset(position)?;
        let function =
            &self.functions[self.functions.partition_point(|each| each.tokens[0].offset <= offset).checked_sub(1)?];
        let number = function.instructions.binary_search_by_key(&offset, |each| each.offset).ok()?;
        let block = function.instructions[number].block;
        let headed = function.flow.headed_by(block).filter(|_| function.blocks[block].instructions.start == number);
        let instruction = match headed {
            Some(each) => function.terminator(function.exit(each).map_or(block, |(last, _)| last)),
            None => &function.instructions[number],
        };
        let attached = function.cursor(instruction).0.windows(2).find(|pair| pair[0].text == "!dbg")?[1].text;
        let chain = std::iter::successors(Some(attached), |node| self.field(node, "inlinedAt")).take(LONGEST_CHAIN);
        let mut origins: Vec<_> = chain.filter_map(|location| self.origin_of(location)).collect();
        let is_own = |origin: &Origin| !LIBRARIES.iter().any(|folder| origin.position.file.as_str().contains(folder));
        origins.truncate(origins.iter().position(is_own).map_or(usize::MAX, |at| at + 1));
        origins.pop()
    }

    fn origin_of(&self, location: &'t str) -> Option<Origin> {
        let scopes = || {
            std::iter::successors(self.field(location, "scope"), |scope| self.field(scope, "scope")).take(LONGEST_CHAIN)
        };
        let (file, number) =
            (scopes().find_map(|scope| self.field(scope, "file"))?, |name| self.field(location, name)?.parse().ok());
        let path = Path::new(&unescaped(self.field(file, "directory").unwrap_or_default()))
            .join(unescaped(self.field(file, "filename")?));
        let (line, column) = (number("line").filter(|&line| line > 0)?, number("column").unwrap_or(1).max(1));
        let function = scopes().find_map(|scope| self.field(scope, "name")).map(unescaped);
        Some(Origin { position: Position { file: Name::new(&path.to_string_lossy()), line, column }, function })
    }

    /// The first token of a field of a node, as `7` in `!DILocation(line: 7)`.
    fn field(&self, node: &str, name: &str) -> Option<&'t str> {
        let tokens = lex(self.metadata.get(node)?).ok()?;
        let at = tokens.iter().position(|token| token.kind == Kind::Label && token.name() == name)?;
        Some(Cursor(&tokens[at + 1..]).peek())
    }
}

/// A string without its quotes, and with the bytes that `\C3` and `\\` stand for.
fn unescaped(string: &str) -> String {
    let (mut rest, mut bytes) = (string.trim_matches('"').as_bytes(), Vec::new());
    while let Some((&first, after)) = rest.split_first() {
        let code = after.get(..2).and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok());
        let (byte, skipped) = match (first, code) {
            (b'\\', Some(code)) => (code, 2),
            _ => (first, usize::from(rest.starts_with(b"\\\\"))),
        };
        bytes.push(byte);
        rest = &after[skipped..];
    }
    String::from_utf8_lossy(&bytes).into()
}
