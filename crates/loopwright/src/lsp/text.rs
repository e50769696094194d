//! Converts places in a text, and messages about them, to and from the protocol's, whose columns count UTF-16 units.

use std::ops::Range;

use loopwright_ir::{Diagnostic, Name, Position, Severity};
use serde_json::{Value, json};

use crate::source::Source;

pub struct Text {
    /// It has the document's URI for a name.
    pub source: Source,
    /// The end of each character beyond ASCII, and how many more bytes than units the text has up to there.
    surplus: Vec<(usize, usize)>,
}

impl Text {
    pub fn new(uri: &str, text: &str) -> Self {
        // A byte order mark takes a column here, and the parser would count none.
        let text = text.strip_prefix('\u{feff}').map_or_else(|| text.into(), |rest| format!(" {rest}"));
        // CR alone ends a line too.
        let text = text.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n");
        let wide = text.char_indices().filter(|(_, letter)| !letter.is_ascii());
        let surplus = wide.scan(0, |sum, (start, letter)| {
            *sum += letter.len_utf8() - letter.len_utf16();
            Some((start + letter.len_utf8(), *sum))
        });
        Self { surplus: surplus.collect(), source: Source::new(Name::new(uri), text) }
    }

    pub fn offset(&self, position: &Value) -> Option<usize> {
        let line = u32::try_from(position["line"].as_u64()?).ok()?.checked_add(1)?;
        let (start, mut units) =
            (Position { file: self.source.name, line, column: 1 }, position["character"].as_u64()?);
        let fits = |letter: &char| units.checked_sub(letter.len_utf16() as u64).map(|rest| units = rest).is_some();
        let bytes: usize = self.source.line(start)?.chars().take_while(fits).map(char::len_utf8).sum();
        Some(self.source.offset(start)? + bytes)
    }

    fn position(&self, offset: usize) -> Value {
        let Position { line, column, .. } = self.source.position(offset);
        let character = self.units_before(offset) - self.units_before(offset + 1 - column as usize);
        json!({ "line": line - 1, "character": character })
    }

    fn units_before(&self, offset: usize) -> usize {
        let earlier = &self.surplus[..self.surplus.partition_point(|&(end, _)| end <= offset)];
        offset - earlier.last().map_or(0, |&(_, surplus)| surplus)
    }

    pub fn range(&self, span: &Range<usize>) -> Value {
        json!({ "start": self.position(span.start), "end": self.position(span.end) })
    }

    pub fn location(&self, span: &Range<usize>) -> Value {
        json!({ "uri": self.source.name.as_str(), "range": self.range(span) })
    }

    /// The word that starts there, if that is in this text.
    fn word_at(&self, position: Option<Position>) -> Option<Range<usize>> {
        let start = self.source.offset(position?)?;
        let rest = self.source.text.get(start..)?;
        let ends_word = |&(at, letter): &(usize, char)| letter.is_whitespace() || at > 0 && "()[]<>,:".contains(letter);
        Some(start..start + rest.char_indices().find(ends_word).map_or(rest.len(), |(at, _)| at))
    }

    pub fn diagnostic(&self, diagnostic: &Diagnostic) -> Value {
        let (mut message, mut related) = (diagnostic.message.clone(), Vec::new());
        for (position, note) in &diagnostic.notes {
            match self.word_at(*position) {
                Some(span) => related.push(json!({ "location": self.location(&span), "message": note })),
                None => message += &format!("\nnote: {note}"),
            }
        }
        message.extend(diagnostic.help.iter().map(|help| format!("\nhelp: {help}")));
        let severity = match diagnostic.severity {
            Severity::Error => 1,
            Severity::Warning => 2,
            Severity::Remark => 3,
        };
        json!({
            "range": self.range(&self.word_at(diagnostic.position).unwrap_or_default()),
            "severity": severity,
            "source": "loopwright",
            "message": message,
            "relatedInformation": related,
        })
    }
}
