//! Finds the place in the user's source that a token came from.
//!
//! Line markers give the file and the line. The preprocessor squeezes spaces and expands macros, so the column is found
//! by matching the tokens of the line against those of the source's line.

use std::cell::RefCell;
use std::rc::Rc;

use loopwright_ir::{Name, Position};
use rustc_hash::FxHashMap;

use crate::lex::{BYTE_ORDER_MARK, Token, Tokens, line_starts, scan, spans};

/// Gives the contents of a file that a line marker names.
pub type ReadSource<'a> = &'a dyn Fn(&str) -> Option<Vec<u8>>;

/// Lines with more tokens than this are not matched.
const MAX_TOKENS: usize = 500;

pub struct Locator<'a> {
    read_source: ReadSource<'a>,
    files: RefCell<FxHashMap<Name, Option<Rc<SourceFile>>>>,
    positions: RefCell<FxHashMap<Token, Position>>,
}

struct SourceFile {
    text: Vec<u8>,
    line_starts: Vec<u32>,
}

impl SourceFile {
    /// A very long line is cut short.
    fn line(&self, number: u32) -> Option<&[u8]> {
        let rest = &self.text[*self.line_starts.get(number.checked_sub(1)? as usize)? as usize..];
        Some(&rest[..scan::line_length(&rest[..rest.len().min(20 * MAX_TOKENS)])])
    }
}

/// The file and line of a byte of the preprocessed text, and its column in that text.
pub fn marked_position(tokens: &Tokens, offset: usize) -> Position {
    let row = |offset: usize| tokens.line_starts.partition_point(|&start| start as usize <= offset) - 1;
    let marker = tokens.marker_at(offset);
    let line = marker.line.saturating_add((row(offset) - row(marker.offset as usize)) as u32);
    Position { file: marker.file, line, column: offset as u32 - tokens.line_starts[row(offset)] + 1 }
}

impl<'a> Locator<'a> {
    pub fn new(read_source: ReadSource<'a>) -> Self {
        Self { read_source, files: RefCell::default(), positions: RefCell::default() }
    }

    pub fn position(&self, tokens: &Tokens, token: Token) -> Position {
        if !self.positions.borrow().contains_key(&token) {
            self.match_line(tokens, token);
        }
        self.positions.borrow()[&token]
    }

    /// Where the source's line that `offset` came from has its first token.
    pub fn start_of_line(&self, tokens: &Tokens, offset: usize) -> Position {
        let position = marked_position(tokens, offset);
        let first = self.file(position.file).and_then(|file| spans(file.line(position.line)?).next());
        Position { column: first.map_or(1, |span| span.start as u32 + 1), ..position }
    }

    /// Records the position of each token that shares a line with `token`.
    fn match_line(&self, tokens: &Tokens, token: Token) {
        let marked = |token: Token| marked_position(tokens, tokens.span(token).start);
        let position = marked(token);
        let is_on_line = |other: &Token| {
            let other = marked(*other);
            (other.file, other.line) == (position.file, position.line)
        };
        let earlier = std::iter::successors(Some(token), |&own| (own != Tokens::first()).then(|| own.previous()));
        let first = earlier.take_while(is_on_line).take(MAX_TOKENS).last().unwrap_or(token);
        let line = std::iter::successors(Some(first), |own| Some(own.next()));
        let line: Vec<_> = line.take_while(is_on_line).take(2 * MAX_TOKENS).collect();
        let columns = self.file(position.file).filter(|_| line.len() < MAX_TOKENS).and_then(|file| {
            let text = file.line(position.line)?;
            let written: Vec<_> = spans(text).take(MAX_TOKENS).collect();
            let ours: Vec<_> = line.iter().map(|&token| tokens.spelling(token)).collect();
            let origins = origins(&ours, &written.iter().map(|span| &text[span.clone()]).collect::<Vec<_>>());
            origins.into_iter().map(|origin| Some(written.get(origin)?.start as u32 + 1)).collect::<Option<Vec<_>>>()
        });
        let column =
            |index: usize| columns.as_ref().map_or_else(|| marked(line[index]).column, |columns| columns[index]);
        let positions =
            line.iter().enumerate().map(|(index, &token)| (token, Position { column: column(index), ..position }));
        self.positions.borrow_mut().extend(positions);
    }

    fn file(&self, name: Name) -> Option<Rc<SourceFile>> {
        let read = || {
            let mut text = (self.read_source)(name.as_str()).filter(|text| u32::try_from(text.len() + 1).is_ok())?;
            if text.starts_with(BYTE_ORDER_MARK) {
                text.drain(..BYTE_ORDER_MARK.len());
            }
            Some(Rc::new(SourceFile { line_starts: line_starts(&text), text }))
        };
        self.files.borrow_mut().entry(name).or_insert_with(read).clone()
    }
}

/// For each expanded token, the written one that it is, by a longest common subsequence; or else the macro that it most
/// likely came from, which is the last written name that was passed over.
fn origins(expanded: &[&[u8]], written: &[&[u8]]) -> Vec<usize> {
    if expanded == written {
        return (0..written.len()).collect();
    }
    let mut common = vec![vec![0_u16; written.len() + 1]; expanded.len() + 1];
    for ours in (0..expanded.len()).rev() {
        for theirs in (0..written.len()).rev() {
            let matched = if expanded[ours] == written[theirs] { common[ours + 1][theirs + 1] + 1 } else { 0 };
            common[ours][theirs] = matched.max(common[ours + 1][theirs]).max(common[ours][theirs + 1]);
        }
    }
    let (mut theirs, mut last_macro) = (0, None);
    let origin = |ours: usize| {
        while theirs < written.len() {
            if expanded[ours] == written[theirs] {
                theirs += 1;
                return theirs - 1;
            }
            if common[ours][theirs + 1] < common[ours][theirs] {
                break;
            }
            if matches!(scan::piece(written[theirs]).0, scan::Piece::Word) {
                last_macro = Some(theirs);
            }
            theirs += 1;
        }
        last_macro.unwrap_or(theirs.min(written.len().saturating_sub(1)))
    };
    (0..expanded.len()).map(origin).collect()
}
