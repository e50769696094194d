//! Shows a diagnostic with the lines of source that it points at.
//!
//! Each part opens with `file:line:column: level: message` on one line, which editors and `grep` understand.

use std::io::{self, IsTerminal, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use loopwright_ir::{Diagnostic, Position, Severity};

use crate::failure::Failure;
use crate::source::Source;

/// How many bytes of a long line are shown on each side of the place.
const CONTEXT: usize = 100;
/// Where a message that quotes something enormous is cut.
const MESSAGE_LIMIT: usize = 4000;

/// Prints `diagnostic` on standard error.
pub fn show(diagnostic: &Diagnostic, source: Option<&Source>) {
    say(&render(diagnostic, source, wants_colour(&io::stderr())));
}

/// Writes to standard error. If that fails there is nowhere left to report it.
pub fn say(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

/// Does `work`, and shows its error while the source is at hand.
pub fn with_source<T>(source: &Source, work: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
    work().map_err(|failure| match failure {
        Failure::Error(diagnostic, status) => {
            show(&diagnostic, Some(source));
            Failure::Exit(status)
        }
        Failure::Exit(_) => failure,
    })
}

pub fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

pub fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Remark => "remark",
    }
}

pub fn render(diagnostic: &Diagnostic, source: Option<&Source>, colour: bool) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Remark => Level::INFO,
    };
    let mut groups =
        vec![located(level, severity_name(diagnostic.severity), diagnostic.position, &diagnostic.message, source)];
    let footer = |groups: &mut Vec<Group<'static>>, level: Level<'static>, text: &str| {
        let last = groups.pop().map(|group| group.element(level.message(tidy(text))));
        groups.extend(last);
    };
    for (position, note) in &diagnostic.notes {
        match position {
            Some(_) => groups.push(located(Level::NOTE, "note", *position, note, source)),
            None => footer(&mut groups, Level::NOTE, note),
        }
    }
    if let Some(help) = &diagnostic.help {
        footer(&mut groups, Level::HELP, help);
    }
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    renderer.term_width(10 * CONTEXT).render(&groups) + "\n"
}

fn located(
    level: Level<'static>,
    label: &str,
    position: Option<Position>,
    message: &str,
    source: Option<&Source>,
) -> Group<'static> {
    let place = position.map(|Position { file, line, column }| format!("{file}:{line}:{column}: "));
    let group =
        Group::with_title(level.with_name(tidy(&(place.unwrap_or_default() + label))).primary_title(tidy(message)));
    let Some((position, line)) = position.and_then(|position| Some((position, source?.line(position)?))) else {
        return group;
    };
    let (text, start) = excerpt(line, position.column.saturating_sub(1) as usize);
    let span = start..start + token_length(&text[start..]);
    group.element(
        Snippet::source(text).line_start(position.line as usize).annotation(AnnotationKind::Primary.span(span)),
    )
}

/// The part of `line` around `offset`, and where `offset` is in it.
fn excerpt(line: &str, offset: usize) -> (String, usize) {
    let offset = line.floor_char_boundary(offset);
    let start = line.floor_char_boundary(offset.saturating_sub(CONTEXT));
    let end = line.floor_char_boundary(offset + CONTEXT);
    let dots = |is_cut: bool| if is_cut { "..." } else { "" };
    let (before, after) = (dots(start > 0), dots(end < line.len()));
    // A place at the end of the line needs a character to point at.
    let padding = if offset == line.len() { " " } else { "" };
    (format!("{before}{}{after}{padding}", &line[start..end]), before.len() + offset - start)
}

/// The bytes to underline: a name with its sigil, or else one character.
fn token_length(text: &str) -> usize {
    let in_name = |character: char| character.is_alphanumeric() || "_.$%@#!^".contains(character);
    match text.chars().next() {
        Some(first) if !in_name(first) => first.len_utf8(),
        _ => text.find(|character| !in_name(character)).unwrap_or(text.len()),
    }
}

/// Messages quote the user's text, which must neither flood the terminal nor send it commands.
fn tidy(message: &str) -> String {
    let kept = &message[..message.floor_char_boundary(MESSAGE_LIMIT)];
    let text = kept.replace(|character: char| character.is_control() && !"\n\t".contains(character), "\u{fffd}");
    if kept.len() < message.len() { text + "..." } else { text }
}
