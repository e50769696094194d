//! Cuts LLVM IR into tokens, and reads lists of them.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `%name`
    Local,
    /// `@name`
    Global,
    /// `name:`
    Label,
    /// A keyword, a type or a number.
    Word,
    String,
    /// `!name`, `#name`, `$name` or `^name`. The name may be empty.
    Marked,
    Punctuation,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'t> {
    pub kind: Kind,
    pub text: &'t str,
    /// Where it starts in the text.
    pub offset: u32,
    pub starts_line: bool,
}

/// A message, and the offset that it is about.
pub type Fault = (u32, String);

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-$._".contains(&byte)
}

impl<'t> Token<'t> {
    pub fn span(&self) -> Range<usize> {
        self.offset as usize..self.offset as usize + self.text.len()
    }

    /// A name without its sigil or colon, and without quotes unless it needs them.
    pub fn name(&self) -> &'t str {
        let name = if self.kind == Kind::Label { &self.text[..self.text.len() - 1] } else { &self.text[1..] };
        let bare = name.trim_matches('"');
        if bare.bytes().all(is_in_name) && bare.starts_with(|first: char| !first.is_ascii_digit()) {
            bare
        } else {
            name
        }
    }

    /// How it changes the depth of brackets.
    pub fn nesting(&self) -> i32 {
        match self.text {
            "(" | "[" | "{" | "<" => 1,
            ")" | "]" | "}" | ">" => -1,
            _ => 0,
        }
    }

    pub fn fault(&self, message: impl Into<String>) -> Fault {
        (self.offset, message.into())
    }
}

/// The tokens of `text`, whose brackets all match.
pub fn lex(text: &str) -> Result<Vec<Token<'_>>, Fault> {
    let (bytes, mut tokens, mut open) = (text.as_bytes(), Vec::new(), Vec::<Token>::new());
    let (mut at, mut starts_line) = (0, true);
    let find = |from: usize, wanted: &str| text[from..].find(wanted).map(|distance| from + distance);
    let name_end =
        |from: usize| match bytes.get(from) {
            Some(b'"') => {
                find(from + 1, "\"").map(|end| end + 1).ok_or((from as u32, "this string does not end".to_owned()))
            }
            _ => Ok(from
                + bytes[from..].iter().take_while(|&&byte| is_in_name(byte) || byte == b'+' || byte == b'\\').count()),
        };
    while let Some(&first) = bytes.get(at) {
        let (kind, end) = match first {
            b' ' | b'\t' | b'\r' | b'\n' | b';' => {
                starts_line |= first == b'\n';
                at = if first == b';' { find(at, "\n").unwrap_or(text.len()) } else { at + 1 };
                continue;
            }
            b'/' if bytes.get(at + 1) == Some(&b'*') => {
                at = find(at + 2, "*/").ok_or((at as u32, "this comment does not end".to_owned()))? + 2;
                continue;
            }
            b'%' => (Kind::Local, name_end(at + 1)?),
            b'@' => (Kind::Global, name_end(at + 1)?),
            b'!' | b'#' | b'$' | b'^' => (Kind::Marked, name_end(at + 1)?),
            _ if first == b'"' || first == b'+' || is_in_name(first) => match name_end(at)? {
                end if bytes.get(end) == Some(&b':') => (Kind::Label, end + 1),
                end => (if first == b'"' { Kind::String } else { Kind::Word }, end),
            },
            _ if b"()[]{}<>,=*|:".contains(&first) => (Kind::Punctuation, at + 1),
            _ => {
                let character = text[at..].chars().next().expect("there is a byte");
                return Err((at as u32, format!("unexpected character {character:?} in LLVM IR")));
            }
        };
        let token = Token { kind, text: &text[at..end], offset: at as u32, starts_line };
        match token.nesting() {
            1 => open.push(token),
            -1 if !open
                .pop()
                .is_some_and(|opening| ["()", "[]", "{}", "<>"].contains(&&*[opening.text, token.text].concat())) =>
            {
                return Err(token.fault(format!("this `{}` closes no such bracket", token.text)));
            }
            _ => {}
        }
        tokens.push(token);
        (at, starts_line) = (end, false);
    }
    open.pop().map_or(Ok(tokens), |opening| Err(opening.fault(format!("this `{}` is not closed", opening.text))))
}

/// The tokens that are still to be read.
#[derive(Clone, Copy)]
pub struct Cursor<'a, 't>(pub &'a [Token<'t>]);

impl<'a, 't> Cursor<'a, 't> {
    /// The next token's text, which is empty at the end.
    pub fn peek(&self) -> &'t str {
        self.0.first().map_or("", |token| token.text)
    }

    pub fn kind(&self) -> Option<Kind> {
        self.0.first().map(|token| token.kind)
    }

    pub fn take(&mut self) -> Option<&'a Token<'t>> {
        self.0.split_off_first()
    }

    pub fn eat(&mut self, text: &str) -> Option<()> {
        (self.peek() == text).then(|| _ = self.take())
    }

    /// Takes a token, or a bracket with all that it holds.
    pub fn group(&mut self) -> Option<&'a [Token<'t>]> {
        let mut depth = 0;
        let last = self.0.iter().position(|token| {
            depth += token.nesting();
            depth <= 0
        })?;
        self.0.split_off(..=last)
    }

    /// Takes all up to the next comma outside brackets, and that comma.
    pub fn item(&mut self) -> Option<Self> {
        let start = Some(self.0).filter(|rest| !rest.is_empty())?;
        while !matches!(self.peek(), "" | ",") {
            self.group()?;
        }
        let item = Self(&start[..start.len() - self.0.len()]);
        self.eat(",");
        Some(item)
    }

    /// Takes a bracket, and gives what it holds.
    pub fn inside(&mut self, opening: &str) -> Option<Self> {
        let group = (self.peek() == opening).then(|| self.group())??;
        Some(Self(group.get(1..group.len() - 1)?))
    }

    pub fn number<T: std::str::FromStr>(&mut self) -> Option<T> {
        self.take()?.text.parse().ok()
    }

    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|token| token.text == word)
    }

    /// The number in `word(number)`.
    pub fn argument_of(&self, word: &str) -> Option<i64> {
        Self(&self.0[self.0.iter().position(|token| token.text == word)? + 1..]).inside("(")?.number()
    }
}
