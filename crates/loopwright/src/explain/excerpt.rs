//! Shows the lines of source that a statement takes.

use loopwright_ir::Position;
use maud::{Markup, html};

use crate::source::Source;

const MOST_LINES: usize = 40;
const MOST_BYTES: usize = 200;

/// The statement at `start`, in which the line of `blamed` stands out. That is added if it lies elsewhere in the file.
pub fn excerpt(source: &Source, start: Position, blamed: Option<Position>) -> Markup {
    let mut lines = statement(source, start);
    let is_cut = lines.len() > MOST_LINES;
    lines.truncate(MOST_LINES);
    let indent = lines.iter().filter(|(_, text)| !text.is_empty()).map(|(_, text)| indent(text)).min().unwrap_or(0);
    let blamed = blamed.and_then(|blamed| Some((blamed.line, source.line(blamed)?.trim())));
    let is_blamed = |number| blamed.is_some_and(|(line, _)| line == number);
    let row = |number, text: &str| {
        let kept = &text[..text.floor_char_boundary(MOST_BYTES)];
        html! { div.blamed[is_blamed(number)] { span { (number) } (kept) @if kept.len() < text.len() { "…" } } }
    };
    html! {
        div.source {
            @for &(number, text) in &lines { (row(number, text.get(indent..).unwrap_or_default())) }
            @if is_cut { div { span { "⋮" } } }
            @if let Some((line, text)) = blamed.filter(|_| !lines.iter().any(|&(number, _)| is_blamed(number))) {
                (row(line, text))
            }
        }
    }
}

/// In every language that we read, a statement goes on while a brace is open or the lines are indented further.
fn statement(source: &Source, start: Position) -> Vec<(u32, &str)> {
    let all = (start.line..).map_while(|line| Some((line, source.line(Position { line, ..start })?.trim_end())));
    let (mut lines, mut open) = (Vec::<(u32, &str)>::new(), 0);
    for (number, text) in all.take(MOST_LINES + 1) {
        let is_inside = lines.first().is_none_or(|(_, first)| indent(text) > indent(first));
        if open <= 0 && !is_inside && !text.trim_start().starts_with('{') {
            break;
        }
        open += text.matches('{').count() as isize - text.matches('}').count() as isize;
        lines.push((number, text));
    }
    lines
}

fn indent(text: &str) -> usize {
    text.len() - text.trim_ascii_start().len()
}
