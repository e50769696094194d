//! `--verify-diagnostics`: compares diagnostics with comments such as `// expected-error @below {{part of it}}`.

use loopwright_ir::{Diagnostic, Position};

use crate::render::severity_name;

const PREFIX: &str = "expected-";

struct Expectation<'a> {
    comment: Position,
    level: &'a str,
    /// `None` for a diagnostic that has no place.
    line: Option<u32>,
    phrase: &'a str,
}

/// An error for each difference between `emitted` and the comments in `text`, which begins at `start`.
pub fn differences(text: &str, start: Position, emitted: &[Diagnostic]) -> Vec<Diagnostic> {
    let (mut expectations, mut errors) = (Vec::new(), Vec::new());
    for expectation in read(text, start) {
        match expectation {
            Ok(expectation) => expectations.push(expectation),
            Err(error) => errors.push(error),
        }
    }
    for diagnostic in emitted {
        let notes = diagnostic.notes.iter().filter(|(position, _)| position.is_some());
        let notes = notes.map(|(position, note)| ("note", *position, note));
        let head = (severity_name(diagnostic.severity), diagnostic.position, &diagnostic.message);
        for (level, position, message) in [head].into_iter().chain(notes) {
            let line = position.map(|position| position.line);
            let fits = |one: &Expectation| one.level == level && one.line == line && message.contains(one.phrase);
            match expectations.iter().position(fits) {
                Some(index) => _ = expectations.remove(index),
                None => errors.push(Diagnostic::error(position, format!("unexpected {level}: {message}"))),
            }
        }
    }
    errors.extend(expectations.iter().map(|Expectation { comment, level, phrase, .. }| {
        Diagnostic::error(Some(*comment), format!("expected {level} \"{phrase}\" was not produced"))
    }));
    errors
}

fn read(text: &str, start: Position) -> Vec<Result<Expectation<'_>, Diagnostic>> {
    let lines: Vec<_> = (start.line..).zip(text.lines()).map(|(number, line)| (number, comment(line))).collect();
    // `@above` and `@below` pass over other expectations.
    let plain: Vec<u32> = lines.iter().filter(|(_, comment)| comment.is_none()).map(|&(number, _)| number).collect();
    let expectation = |number: u32, (offset, level, place, phrase)| {
        let comment = Position { line: number, column: offset as u32 + 1, ..start };
        let next_plain = plain.partition_point(|&plain| plain < number);
        let line = match place {
            "" => Some(Some(number)),
            "@unknown" => Some(None),
            "@below" => plain.get(next_plain).copied().map(Some),
            "@above" => plain[..next_plain].last().copied().map(Some),
            _ => str::strip_prefix(place, '@').and_then(|by| number.checked_add_signed(by.parse().ok()?)).map(Some),
        };
        line.map(|line| Expectation { comment, level, line, phrase }).ok_or_else(|| {
            Diagnostic::error(Some(comment), format!("'{place}' names no line"))
                .with_help("write @+N, @-N, @above, @below or @unknown; regular expressions (-re) are not supported")
        })
    };
    lines.iter().filter_map(|&(number, comment)| Some(expectation(number, comment?))).collect()
}

/// The offset, level, place and phrase of the expectation on `line`.
fn comment(line: &str) -> Option<(usize, &str, &str, &str)> {
    let offset = line.find(PREFIX)?;
    let rest = &line[offset + PREFIX.len()..];
    let level = ["error", "warning", "remark", "note"].into_iter().find(|level| rest.starts_with(level))?;
    let (place, phrase) = rest[level.len()..].trim_end().strip_suffix("}}")?.split_once("{{")?;
    Some((offset, level, place.trim(), phrase))
}
