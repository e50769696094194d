//! The types and attributes of dialects, which are kept as text.

use super::{ParseResult, Parser, continues_word};
use crate::Opaque;
use crate::text::limits::MAX_OPAQUE_EXPANSION;

impl Parser<'_> {
    /// `dialect.name`, `dialect.name<body>` or `dialect<body>` behind a `#` or `!`.
    pub(super) fn opaque(&mut self) -> ParseResult<Opaque> {
        let (offset, written) = (self.at, self.alias_name(self.at));
        let name = &written[1..];
        let dialect = name.split_once('.').map_or(name, |(dialect, _)| dialect);
        if dialect.is_empty() {
            return Err(self.error("expected the name of a dialect"));
        }
        if !self.allow_unregistered && !self.accepted_dialects.contains(&dialect) {
            if !self.registry.is_open(dialect) && !self.registry.defines(dialect) {
                return Err(self.unregistered(offset, &format!("dialect `{dialect}` in `{written}`")));
            }
            self.accepted_dialects.push(dialect);
        }
        let mut text = name.to_owned();
        self.at += written.len();
        if self.byte(0) == b'<' {
            self.opaque_body(&mut text)?;
        }
        self.advance(0);
        if name == dialect
            && let Some(pretty) = pretty_form(dialect, &text[name.len() + 1..text.len() - 1])
        {
            text = pretty;
        }
        Ok(Opaque(text.into()))
    }

    /// Copies `<...>` with balanced brackets. Aliases in it are written out, since their definitions are not kept.
    fn opaque_body(&mut self, text: &mut String) -> ParseResult<()> {
        let mut open: Vec<(u8, usize)> = Vec::new();
        let (mut copied, expansion) = (self.at, self.aliases.expansion);
        loop {
            let innermost = open.last().copied();
            match (self.byte(0), self.byte(1)) {
                _ if self.at == self.source.len() => {
                    return Err(
                        self.error_at(innermost.map_or(self.at, |(_, offset)| offset), "this bracket is never closed")
                    );
                }
                (b'-', b'>') => self.at += 2,
                (b'<' | b'>', b'=') if matches!(innermost, Some((b')', _))) => self.at += 2,
                (bracket @ (b'<' | b'[' | b'(' | b'{'), _) => {
                    open.push((if bracket == b'(' { b')' } else { bracket + 2 }, self.at));
                    self.reach(open.len() - 1, self.at)?;
                    self.at += 1;
                }
                (b'>' | b']' | b')' | b'}', _) => {
                    if let Some((closer, _)) = open.pop().filter(|&(closer, _)| closer != self.byte(0)) {
                        return Err(self.expected(&format!("`{}`", char::from(closer))));
                    }
                    self.at += 1;
                    if open.is_empty() {
                        text.push_str(&self.source[copied..self.at]);
                        return Ok(());
                    }
                }
                (b'"', _) => self.at = self.string_end(self.at)?,
                (b'\n', _) => self.pass_line_break(),
                (b'\r', b'\n') => {
                    text.push_str(&self.source[copied..self.at]);
                    self.at += 1;
                    copied = self.at;
                }
                (b'#' | b'!', _)
                    if self.is_alias(self.at)
                        && let Some(value) = self.expand_alias(self.at)? =>
                {
                    if self.aliases.expansion - expansion > MAX_OPAQUE_EXPANSION {
                        let limit = MAX_OPAQUE_EXPANSION >> 20;
                        return Err(
                            self.error(format!("the aliases in these brackets stand for more than {limit} MiB"))
                        );
                    }
                    text.push_str(&self.source[copied..self.at]);
                    text.push_str(&value.to_string());
                    self.at += self.alias_name(self.at).len();
                    copied = self.at;
                }
                _ => self.at += 1,
            }
        }
    }
}

/// `dialect.name<rest>` for `dialect<name<rest>>`, which means the same.
fn pretty_form(dialect: &str, body: &str) -> Option<String> {
    let rest = body.trim_start_matches(|each: char| each != '$' && u8::try_from(each).is_ok_and(continues_word));
    let mut depth = 0;
    let is_one_group = rest.replace("->", "").trim_end_matches('>').bytes().all(|byte| {
        depth += i64::from(byte == b'<') - i64::from(byte == b'>');
        depth > 0
    });
    let is_simple = rest.is_empty() || rest.ends_with('>') && is_one_group && !rest.contains('"');
    (body.starts_with(|first: char| first.is_ascii_alphabetic()) && is_simple).then(|| format!("{dialect}.{body}"))
}
