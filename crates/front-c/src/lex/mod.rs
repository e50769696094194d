//! Splits preprocessed text into tokens, and sets its line markers and pragmas aside.

pub mod literal;
pub mod scan;
mod token;

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap};
use loopwright_ir::Name;
use rustc_hash::{FxHashMap, FxHashSet};
pub use token::{Kind, Operator, Storage, Symbol, Token, TypeWord};

use crate::Target;
use scan::Piece;

pub struct Tokens<'a> {
    pub text: &'a [u8],
    /// The last is [`Kind::End`].
    tokens: PrimaryMap<Token, Lexeme>,
    spellings: PrimaryMap<Symbol, &'a [u8]>,
    words: FxHashMap<&'a [u8], Kind>,
    /// The first is made up, and stands at offset 0.
    pub markers: Vec<Marker<'a>>,
    pub pragmas: Vec<Pragma<'a>>,
    pub line_starts: Vec<u32>,
}

struct Lexeme {
    kind: Kind,
    start: u32,
    end: u32,
}

/// `# 12 "file.c" 3`, which numbers the line after it.
pub struct Marker<'a> {
    /// Where that line starts.
    pub offset: u32,
    pub line: u32,
    pub file: Name,
    /// The file's name as a string literal.
    pub quoted_file: &'a [u8],
    pub is_system: bool,
}

pub struct Pragma<'a> {
    /// The token that follows it.
    pub before: Token,
    /// Where its `#` stands.
    pub offset: u32,
    /// The tokens after `#pragma`.
    pub words: Vec<&'a [u8]>,
}

impl<'a> Tokens<'a> {
    /// `text` is shorter than 4 GiB.
    pub fn new(text: &'a [u8], target: &Target) -> Self {
        let mut tokens = Self {
            text,
            tokens: PrimaryMap::with_capacity(text.len() / 4),
            spellings: PrimaryMap::new(),
            words: token::keywords(target).into_iter().map(|(word, kind)| (word.as_bytes(), kind)).collect(),
            markers: vec![Marker {
                offset: 0,
                line: 1,
                file: "<stdin>".into(),
                quoted_file: b"\"<stdin>\"",
                is_system: false,
            }],
            pragmas: Vec::new(),
            line_starts: line_starts(text),
        };
        let mut start = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        while start < text.len() {
            let rest = &text[start..];
            // After preprocessing, only a directive has a `#`.
            let (piece, length) =
                if rest[0] == b'#' { (Piece::Space, tokens.directive(start)) } else { scan::piece(rest) };
            match piece {
                Piece::Space => {}
                Piece::Token(kind) => tokens.push(kind, start..start + length),
                Piece::Word => {
                    let word = &rest[..length];
                    let kind =
                        *tokens.words.entry(word).or_insert_with(|| Kind::Identifier(tokens.spellings.push(word)));
                    tokens.push(kind, start..start + length);
                }
            }
            start += length;
        }
        tokens.push(Kind::End, text.len()..text.len());
        tokens
    }

    fn push(&mut self, kind: Kind, span: Range<usize>) {
        self.tokens.push(Lexeme { kind, start: span.start as u32, end: span.end as u32 });
    }

    /// Reads the directive at `start`, and returns its length. `#define` and `#ident` are passed over.
    fn directive(&mut self, start: usize) -> usize {
        let length = scan::line_length(&self.text[start..]);
        let line: &'a [u8] = &self.text[start + 1..start + length];
        if line.starts_with(b"define") {
            return length;
        }
        let words: Vec<_> = spans(line).map(|span| &line[span]).collect();
        match words.strip_prefix(&[&b"line"[..]]).unwrap_or(&words) {
            [b"pragma", words @ ..] => {
                self.pragmas.push(Pragma { before: self.tokens.next_key(), offset: start as u32, words: words.into() });
            }
            [number, rest @ ..] => {
                if let Some(line) = str::from_utf8(number).ok().and_then(|number| number.parse().ok()) {
                    let previous = self.markers.last().expect("the first is made up");
                    let quoted_file = rest.first().copied().unwrap_or(previous.quoted_file);
                    let file = if quoted_file == previous.quoted_file {
                        previous.file
                    } else {
                        Name::new(&literal::file_name(quoted_file))
                    };
                    let is_system = rest.contains(&&b"3"[..]);
                    self.markers.push(Marker {
                        offset: (start + length + 1) as u32,
                        line,
                        file,
                        quoted_file,
                        is_system,
                    });
                }
            }
            [] => {}
        }
        length
    }

    /// Past the end of the text, every token is [`Kind::End`].
    pub fn kind(&self, token: Token) -> Kind {
        self.tokens.get(token).map_or(Kind::End, |lexeme| lexeme.kind)
    }

    pub fn span(&self, token: Token) -> Range<usize> {
        let end = self.text.len();
        self.tokens.get(token).map_or(end..end, |lexeme| lexeme.start as usize..lexeme.end as usize)
    }

    pub fn spelling(&self, token: Token) -> &'a [u8] {
        &self.text[self.span(token)]
    }

    pub fn symbol_count(&self) -> usize {
        self.spellings.len()
    }

    /// The symbol with this spelling, if the text uses it.
    pub fn symbol(&self, spelling: &str) -> Option<Symbol> {
        match self.words.get(spelling.as_bytes()) {
            Some(&Kind::Identifier(symbol)) => Some(symbol),
            _ => None,
        }
    }

    /// An identifier as the preprocessor spelled it.
    pub fn word(&self, symbol: Symbol) -> &'a [u8] {
        self.spellings[symbol]
    }

    /// An identifier as the user would spell it.
    pub fn name(&self, symbol: Symbol) -> String {
        literal::identifier(self.word(symbol))
    }

    pub fn marker_at(&self, offset: usize) -> &Marker<'a> {
        &self.markers[self.markers.partition_point(|marker| marker.offset as usize <= offset) - 1]
    }

    /// The pragmas that stand before any of these tokens.
    pub fn pragmas_before(&self, first: Token, last: Token) -> &[Pragma<'a>] {
        let start = self.pragmas.partition_point(|pragma| pragma.before < first);
        &self.pragmas[start..self.pragmas.partition_point(|pragma| pragma.before <= last).max(start)]
    }

    /// The names in a pragma.
    pub fn symbols_in(&self, pragma: &Pragma) -> impl Iterator<Item = Symbol> {
        pragma.words.iter().filter_map(|word| self.symbol(str::from_utf8(word).ok()?))
    }

    /// The names that a pragma lets the linker give another definition, or makes aliases.
    pub fn replaceable_names(&self) -> FxHashSet<Symbol> {
        let linking =
            self.pragmas.iter().filter(|pragma| matches!(pragma.words[..], [b"weak" | b"redefine_extname", ..]));
        linking.flat_map(|pragma| self.symbols_in(pragma)).collect()
    }

    pub fn first() -> Token {
        Token::new(0)
    }
}

pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub fn line_starts(text: &[u8]) -> Vec<u32> {
    let ends = text.iter().zip(1..).filter(|&(&byte, _)| byte == b'\n').map(|(_, next)| next);
    std::iter::once(0).chain(ends).collect()
}

/// Where the tokens of one line lie.
pub fn spans(line: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        while end < line.len() {
            let (piece, length) = scan::piece(&line[end..]);
            end += length;
            if !matches!(piece, Piece::Space) {
                return Some(end - length..end);
            }
        }
        None
    })
}
