//! The page of `explain --html`. It has no script and loads nothing, and `html!` escapes all that the user wrote.

use std::collections::BTreeMap;

use loopwright_loops::{NestReport, Outcome};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::dependences::{arrowhead, dependences};
use super::excerpt::excerpt;
use super::timeline::timeline;
use crate::pipeline::Remark;
use crate::sources::Sources;

const STYLE: &str = "
:root { color-scheme: light dark; --paper: #fff; --ink: #1c2128; --faint: #636c76; --panel: #f4f6f8; --rule: #d0d7de;
  --good: #1a7f37; --held: #9a6700; --tile: #cfe3f7; --blue: #2f6fb3; --red: #c62f2f; --blamed: #ffe9b8 }
@media (prefers-color-scheme: dark) { :root { --paper: #14181d; --ink: #e3e8ee; --faint: #98a2ad; --panel: #1d232a;
  --rule: #39424c; --good: #56c271; --held: #e0b145; --tile: #27425f; --blue: #6aa9e9; --red: #ff7b72; --blamed: #4d3d12 } }
body { max-width: 72rem; margin: 0 auto; padding: 1.5rem; font: 15px/1.5 system-ui, sans-serif;
  background: var(--paper); color: var(--ink); overflow-wrap: anywhere }
a { color: var(--blue) }
code { padding: 0 .2em; background: var(--panel); border-radius: 3px }
body > svg { position: absolute }
section { margin-top: 1.5rem; border-top: 1px solid var(--rule); overflow-x: auto }
table { border-collapse: collapse }
caption, figcaption, .faint { color: var(--faint); text-align: left }
th, td { padding: .15rem 1rem .15rem 0; text-align: left; vertical-align: top; border-bottom: 1px solid var(--rule) }
th, td:first-child, td.outcome { white-space: nowrap }
.outcome { color: var(--held) }
.outcome.optimised { color: var(--good) }
.source { padding: .5rem 0; overflow-x: auto; font: 13px/1.45 ui-monospace, monospace; white-space: pre; tab-size: 4;
  background: var(--panel); border-radius: 6px }
.source span { display: inline-block; width: 3.5em; margin-right: 1em; text-align: right; color: var(--faint);
  user-select: none }
.blamed { background: var(--blamed) }
.pictures { display: flex; flex-wrap: wrap; gap: 1rem 1.5rem; align-items: start }
.pictures table { min-width: 22rem }
figure { margin: 0 }
text { font: 12px ui-monospace, monospace; fill: var(--ink) }
.space { fill: var(--panel); stroke: var(--rule) }
.shaded { fill: var(--tile) }
.borders { stroke: var(--blue); stroke-linecap: square }
.dots { stroke: var(--faint); stroke-width: 4; stroke-linecap: round }
.arrow { fill: none; stroke: var(--red); stroke-width: 1.8; marker-end: url(#head) }
.head { fill: var(--red) }
.track { stroke: var(--rule) }
.held { fill: var(--tile); stroke: var(--blue) }
.life { fill: var(--blue) }
.life.outlives { fill: var(--held) }
";

pub fn page(name: &str, remarks: &[Remark], sources: &mut Sources) -> String {
    let (mut nests, mut buffers, mut moved) = (Vec::new(), BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for remark in remarks {
        match remark {
            Remark::Buffer(buffer) => buffers.entry(&buffer.function).or_default().push(buffer),
            Remark::Moved(remark) => moved.push(remark),
            _ => nests.push(remark),
        }
    }
    let optimised = nests.iter().filter(|nest| is_optimised(nest)).count();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (name) " – Loopwright" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                h1 { (name) }
                h2 { "Loop nests: " (optimised) " of " (nests.len()) " optimised" }
                table {
                    @for (number, nest) in nests.iter().enumerate() {
                        tr {
                            td { a href={ "#nest" (number) } { (place(nest, name)) } }
                            td.outcome.optimised[is_optimised(nest)] { (nest.outcome()) }
                            td { (prose(&summary(nest))) }
                        }
                    }
                }
                @if nests.iter().any(|nest| matches!(nest, Remark::Nest(report) if report.geometry().is_some())) {
                    p.faint {
                        "In a picture each dot is an iteration, seen along two loops. Arrows lead from one to those "
                        "within two steps that may depend on it. Blue lines part the tiles. Steps and distances count iterations, whatever a loop's own step is."
                    }
                    (arrowhead())
                }
                @for (number, nest) in nests.iter().enumerate() {
                    section id={ "nest" (number) } {
                        h3 { (place(nest, name)) ": " span.outcome.optimised[is_optimised(nest)] { (nest.outcome()) } }
                        (details(nest, sources))
                    }
                }
                @if !buffers.is_empty() || !moved.is_empty() {
                    h2 { "Buffers" }
                    p.faint {
                        "Time runs to the right, in the order of a function's operations. A bar reaches the last place "
                        "that may free its buffer, and is amber if the buffer may outlive the function. A loop may hold several of "
    "one buffer, and buffers whose lives do not meet may share storage."
                    }
                    ul { @for remark in moved {
                        li { @if let Some(position) = remark.position { "Line " (position.line) ": " } (prose(&remark.message)) }
                    } }
                }
                @for (function, buffers) in buffers { section { h3 { (function) } (timeline(buffers)) } }
            }
        }
    };
    page.into_string() + "\n"
}

/// Remarks put code between backquotes.
fn prose(text: &str) -> Markup {
    html! { @for (number, part) in text.split('`').enumerate() { @if number % 2 == 1 { code { (part) } } @else { (part) } } }
}

fn is_optimised(nest: &Remark) -> bool {
    matches!(nest, Remark::Nest(NestReport { outcome: Outcome::Optimised { .. }, .. }))
}

/// "matmul, line 12", with the file unless it is the page's.
fn place(nest: &Remark, page: &str) -> String {
    let file = nest.position().map(|position| position.file.as_str()).filter(|&file| file != page);
    let line = nest.position().map(|position| format!("line {}", position.line));
    [nest.function(), file, line.as_deref()].into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn summary(nest: &Remark) -> String {
    match nest {
        Remark::Nest(NestReport { outcome: Outcome::Optimised { steps, .. }, .. }) => {
            let mut kinds: Vec<_> = steps.iter().map(|step| step.kind).collect();
            kinds.dedup();
            kinds.join(", ")
        }
        Remark::Nest(NestReport { outcome: Outcome::Unchanged(obstacle), .. }) => obstacle.reason.clone(),
        Remark::Dissolved { reason, .. } => reason.clone(),
        _ => nest.diagnostic().message,
    }
}

fn details(nest: &Remark, sources: &mut Sources) -> Markup {
    let report = if let Remark::Nest(report) = nest { Some(report) } else { None };
    let outcome = report.map(|report| &report.outcome);
    let obstacle = if let Some(Outcome::Unchanged(obstacle)) = outcome { Some(obstacle) } else { None };
    html! {
        @if let Some((start, source)) = nest.position().and_then(|start| Some((start, sources.get(start.file)?))) {
            (excerpt(source, start, obstacle.and_then(|obstacle| obstacle.position)))
        }
        @if let Some(Outcome::Optimised { steps, guard, .. }) = outcome {
            ul { @for step in steps { li { b { (step.kind) } " " (prose(&step.detail)) } } }
            @if !guard.is_empty() { p.faint { "Tested at run time, or else the original loops run: " (prose(&guard.join("; "))) "." } }
        } @else {
            p { (prose(&summary(nest))) }
        }
        @if let Some(advice) = obstacle.and_then(|obstacle| obstacle.advice.as_ref()) { p { b { "help: " } (prose(advice)) } }
        @if let Some(geometry) = report.and_then(NestReport::geometry) { (dependences(geometry)) }
    }
}
