//! Finds where one token or comment ends. Both preprocessed text and the user's own lines are read this way.

use super::token::{Kind, punctuator};

pub enum Piece {
    Space,
    Word,
    Token(Kind),
}

/// The piece that `text` begins with, and its length. `text` is not empty.
pub fn piece(text: &[u8]) -> (Piece, usize) {
    match text {
        [b' ' | b'\t' | b'\r' | b'\n' | 0 | 0x0b | 0x0c, ..] => (Piece::Space, 1),
        [b'/', b'/', ..] => (Piece::Space, line_length(text)),
        [b'/', b'*', rest @ ..] => (Piece::Space, find(rest, b"*/").map_or(text.len(), |end| end + 4)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Piece::Token(Kind::Number), number_length(text)),
        [b'"' | b'\'', ..] => quoted(text, 0),
        [b'\\', b'u' | b'U', ..] => word(text),
        [first, ..] if continues_word(*first) => word(text),
        _ => {
            let (kind, length) = punctuator(text);
            (Piece::Token(kind), length)
        }
    }
}

/// The number of bytes before the first line feed.
pub fn line_length(text: &[u8]) -> usize {
    text.iter().position(|&byte| byte == b'\n').unwrap_or(text.len())
}

fn continues_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

fn word(text: &[u8]) -> (Piece, usize) {
    let mut length = 1;
    while length < text.len() && (continues_word(text[length]) || matches!(text[length..], [b'\\', b'u' | b'U', ..])) {
        length += 1;
    }
    match (&text[..length], text.get(length)) {
        (b"L" | b"u" | b"U" | b"u8", Some(b'"' | b'\'')) => quoted(text, length),
        (b"R" | b"LR" | b"uR" | b"UR" | b"u8R", Some(b'"')) => {
            raw_string(text, length).unwrap_or((Piece::Word, length))
        }
        _ => (Piece::Word, length),
    }
}

fn number_length(text: &[u8]) -> usize {
    let mut length = 1;
    loop {
        length += match text[length..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => 2,
            [b'\'', next, ..] if next.is_ascii_alphanumeric() => 2,
            [next, ..] if next == b'.' || continues_word(next) => 1,
            _ => return length,
        };
    }
}

fn quoted(text: &[u8], open: usize) -> (Piece, usize) {
    let kind = if text[open] == b'"' { Kind::String } else { Kind::Character };
    let mut end = open + 1;
    loop {
        match text.get(end) {
            Some(&byte) if byte == text[open] => return (Piece::Token(kind), end + 1),
            Some(b'\\') => end += 2,
            None | Some(b'\n') => return (Piece::Token(Kind::Stray), end.min(text.len())),
            Some(_) => end += 1,
        }
    }
}

/// `R"delimiter( ... )delimiter"`, which gcc accepts in GNU C.
fn raw_string(text: &[u8], open: usize) -> Option<(Piece, usize)> {
    let rest = &text[open + 1..];
    let delimiter = &rest[..rest.iter().take(17).position(|&byte| byte == b'(')?];
    let close = [b")", delimiter, b"\""].concat();
    Some(match find(rest, &close) {
        Some(end) => (Piece::Token(Kind::String), open + 1 + end + close.len()),
        None => (Piece::Token(Kind::Stray), text.len()),
    })
}

fn find(text: &[u8], wanted: &[u8]) -> Option<usize> {
    text.windows(wanted.len()).position(|window| window == wanted)
}
