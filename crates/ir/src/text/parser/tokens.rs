//! Tokens. They are recognised on demand, because what `4x4` or `-` is depends on where it stands.
//!
//! Between calls the parser stands on the first byte of a token, past all white space and comments.

use std::borrow::Cow;

use num_bigint::BigUint;

use super::{ParseError, ParseResult, Parser};
use crate::text::limits::MAX_CONSTANT_WIDTH;
use crate::{Diagnostic, Position};

/// A number as written, whose meaning depends on a type that follows it.
#[derive(Clone, Copy)]
pub(super) struct Number<'a> {
    pub offset: usize,
    pub is_negative: bool,
    pub radix: u32,
    pub is_float: bool,
    /// Without the sign and the `0x`.
    pub digits: &'a str,
}

impl Number<'_> {
    pub fn magnitude(self) -> Option<u64> {
        u64::from_str_radix(self.digits, self.radix).ok()
    }

    pub fn wide_magnitude(self) -> Option<BigUint> {
        let digits = self.digits.trim_start_matches('0');
        if digits.is_empty() {
            return Some(BigUint::ZERO);
        }
        // A digit holds more than three bits, and converting takes quadratic time.
        (digits.len() <= MAX_CONSTANT_WIDTH as usize / 3)
            .then(|| BigUint::parse_bytes(digits.as_bytes(), self.radix))?
    }
}

pub(in crate::text) fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

pub(in crate::text) fn continues_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

impl<'a> Parser<'a> {
    /// Where the next token starts, for [`Self::error_at`].
    pub fn offset(&self) -> usize {
        self.at
    }

    /// Whether the keyword or punctuation `token` is next. `%`, `@`, `^` and `"` find what starts with them.
    #[inline]
    pub fn peek(&self, token: &str) -> bool {
        self.source.as_bytes()[self.at..].starts_with(token.as_bytes())
            && match token.as_bytes() {
                b"-" => self.byte(1) != b'>',
                b"{" => self.byte(1) != b'-' || self.byte(2) != b'#',
                [first, ..] if starts_word(*first) => !continues_word(self.byte(token.len())),
                _ => true,
            }
    }

    /// Passes the keyword or punctuation `token` if it is next.
    #[inline]
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.peek(token);
        if found {
            self.advance(token.len());
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, token: &str) -> ParseResult<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// The bare word that is next, if one is.
    pub fn peek_keyword(&self) -> Option<&'a str> {
        starts_word(self.byte(0)).then(|| &self.source[self.at..self.run_end(self.at, continues_word)])
    }

    /// Any bare word.
    pub fn keyword(&mut self) -> ParseResult<&'a str> {
        let word = self.peek_keyword().ok_or_else(|| self.expected("a keyword"))?;
        self.advance(word.len());
        Ok(word)
    }

    pub fn peek_integer(&self) -> bool {
        self.byte(0).is_ascii_digit() || self.peek("-")
    }

    /// A decimal or hexadecimal integer, perhaps negative.
    pub fn integer(&mut self) -> ParseResult<i64> {
        if !self.peek_integer() {
            return Err(self.expected("an integer"));
        }
        let number = self.number()?;
        let value = number.magnitude().map(|value| if number.is_negative { -i128::from(value) } else { value.into() });
        let value = value.and_then(|value| value.try_into().ok());
        value.ok_or_else(|| self.error_at(number.offset, "expected an integer that fits in 64 bits"))
    }

    pub(super) fn unsigned(&mut self) -> ParseResult<u32> {
        let offset = self.at;
        self.integer()?.try_into().map_err(|_| self.error_at(offset, "expected an unsigned integer of 32 bits"))
    }

    /// `-? (0x hex-digits | digits (. digits? (e [+-]? digits)?)?)`
    pub(super) fn number(&mut self) -> ParseResult<Number<'a>> {
        let offset = self.at;
        let is_negative = self.eat("-");
        let digits_end = |from| self.run_end(from, |byte| byte.is_ascii_digit());
        let (mut start, mut end, mut radix) = (self.at, digits_end(self.at), 10);
        if start == end {
            return Err(self.expected("a number"));
        }
        let is_float = self.byte_at(end) == b'.';
        if self.byte(0) == b'0' && self.byte(1) == b'x' && self.byte(2).is_ascii_hexdigit() {
            (start, end, radix) = (start + 2, self.run_end(start + 2, |byte| byte.is_ascii_hexdigit()), 16);
        } else if is_float {
            end = digits_end(end + 1);
            let exponent = end + 1 + usize::from(matches!(self.byte_at(end + 1), b'+' | b'-'));
            if matches!(self.byte_at(end), b'e' | b'E') && self.byte_at(exponent).is_ascii_digit() {
                end = digits_end(exponent);
            }
        }
        self.advance(end - self.at);
        Ok(Number { offset, is_negative, radix, is_float, digits: &self.source[start..end] })
    }

    /// The bytes that a quoted string stands for.
    pub fn string(&mut self) -> ParseResult<Cow<'a, [u8]>> {
        if !self.peek("\"") {
            return Err(self.expected("a string"));
        }
        let end = self.string_end(self.at)?;
        let raw = &self.source.as_bytes()[self.at + 1..end - 1];
        let bytes = if raw.contains(&b'\\') { Cow::Owned(self.unescape(raw)?) } else { Cow::Borrowed(raw) };
        self.advance(end - self.at);
        Ok(bytes)
    }

    /// The offset behind the string whose opening quote is at `start`.
    pub(super) fn string_end(&self, start: usize) -> ParseResult<usize> {
        let mut at = start + 1;
        loop {
            at = self.run_end(at, |byte| !matches!(byte, b'"' | b'\\' | b'\n'));
            match (self.byte_at(at), self.byte_at(at + 1)) {
                (b'"', _) => return Ok(at + 1),
                (b'\\', b'"' | b'\\') => at += 2,
                (b'\\', _) => at += 1,
                _ => return Err(self.error_at(start, "this string has no closing `\"` on its line")),
            }
        }
    }

    fn unescape(&self, raw: &[u8]) -> ParseResult<Vec<u8>> {
        let mut bytes = Vec::with_capacity(raw.len());
        let mut rest = raw;
        while !rest.is_empty() {
            let (byte, length) = match *rest {
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', byte @ (b'"' | b'\\'), ..] => (byte, 2),
                [b'\\', high, low, ..] if let Some(byte) = hex_byte(high, low) => (byte, 3),
                [b'\\', ..] => {
                    let message = "unknown escape: use `\\n`, `\\t`, `\\\"`, `\\\\` or two hexadecimal digits";
                    return Err(self.error_at(self.at + 1 + raw.len() - rest.len(), message));
                }
                _ => (rest[0], 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
        Ok(bytes)
    }

    /// What follows `sigil` in `%name`, `^name`, `#name`, `!name` or `@name`.
    pub(super) fn sigil_name(&mut self, sigil: u8, what: &str) -> ParseResult<&'a str> {
        let name = if self.byte(0) == sigil { self.name_after_sigil(self.at) } else { "" };
        if name.is_empty() {
            return Err(self.expected(what));
        }
        self.advance(1 + name.len());
        Ok(name)
    }

    pub(super) fn name_after_sigil(&self, sigil: usize) -> &'a str {
        let start = sigil + 1;
        let end = match (self.byte_at(sigil), self.byte_at(start)) {
            (b'@', first) if starts_word(first) => self.run_end(start, continues_word),
            (b'@', _) => start,
            (_, b'0'..=b'9') => self.run_end(start, |byte| byte.is_ascii_digit()),
            _ => self.run_end(start, |byte| continues_word(byte) || byte == b'-'),
        };
        &self.source[start..end]
    }

    /// The byte that is `ahead` of the next token's start; zero past the end.
    #[inline]
    pub(super) fn byte(&self, ahead: usize) -> u8 {
        self.byte_at(self.at + ahead)
    }

    #[inline]
    pub(super) fn byte_at(&self, offset: usize) -> u8 {
        self.source.as_bytes().get(offset).copied().unwrap_or(0)
    }

    #[inline]
    pub(super) fn run_end(&self, from: usize, belongs: impl Fn(u8) -> bool) -> usize {
        let rest = &self.source.as_bytes()[from..];
        from + rest.iter().position(|&byte| !belongs(byte)).unwrap_or(rest.len())
    }

    /// Passes `length` bytes that hold no line break, and the white space and comments behind them.
    pub(super) fn advance(&mut self, length: usize) {
        self.at += length;
        self.token_end = self.at;
        loop {
            match self.byte(0) {
                b' ' | b'\t' | b'\r' => self.at += 1,
                b'\n' => self.pass_line_break(),
                b'/' if self.byte(1) == b'/' => self.at = self.run_end(self.at, |byte| byte != b'\n'),
                _ => return,
            }
        }
    }

    pub(super) fn pass_line_break(&mut self) {
        self.at += 1;
        self.line = self.line.saturating_add(1);
        self.line_start = self.at;
    }

    pub(super) fn position_at(&self, offset: usize) -> Position {
        let (mut line, mut line_start) = (self.line, self.line_start);
        if offset < line_start {
            let bytes = self.source.as_bytes();
            line = line.saturating_sub(bytes[offset..line_start].iter().filter(|&&byte| byte == b'\n').count() as u32);
            line_start = bytes[..offset].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        }
        Position { file: self.file, line, column: (offset - line_start + 1) as u32 }
    }

    /// An error at the next token.
    #[cold]
    pub fn error(&self, message: impl Into<String>) -> ParseError {
        self.error_at(self.at, message)
    }

    /// An error at the end of the token that was read last.
    #[cold]
    pub fn error_behind(&self, message: impl Into<String>) -> ParseError {
        self.error_at(self.token_end, message)
    }

    #[cold]
    pub fn error_at(&self, offset: usize, message: impl Into<String>) -> ParseError {
        Box::new(Diagnostic::error(Some(self.position_at(offset)), message))
    }

    /// The error "expected `what`, found ...". If the line ends first, it points at that end.
    #[cold]
    pub fn expected(&self, what: &str) -> ParseError {
        let rest = &self.source[self.at..];
        let Some(first) = rest.chars().next() else {
            return self.error_at(self.token_end, format!("expected {what}, found the end of the input"));
        };
        let length = match first {
            '%' | '^' | '#' | '!' | '@' => 1 + self.name_after_sigil(self.at).len(),
            _ => (self.run_end(self.at, continues_word) - self.at).max(first.len_utf8()),
        };
        let found = match first {
            '"' => "a string".to_owned(),
            _ if first.is_ascii_graphic() => format!("`{}`", &rest[..length.min(40)]),
            _ => format!("the character U+{:04X}", u32::from(first)),
        };
        let is_cut_short = self.token_end < self.line_start && self.token_end > self.statement_start;
        self.error_at(if is_cut_short { self.token_end } else { self.at }, format!("expected {what}, found {found}"))
    }
}

pub(super) fn hex_byte(high: u8, low: u8) -> Option<u8> {
    Some((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8)
}
