//! Draws when each buffer of a function is alive, and how many bytes those hold together.

use loopwright_ownership::{BufferReport, End, EndKind};
use maud::{Markup, html};

/// In pixels: the column of names, the bars, a row, and the graph of bytes.
const NAMES: usize = 340;
const WIDTH: usize = 560;
const ROW: usize = 22;
const GRAPH: usize = 60;
const MOST_ROWS: usize = 200;
const MOST_LETTERS: usize = 44;

/// Time is the order of the function's operations, with a step wherever a buffer's life begins or ends.
pub fn timeline(mut buffers: Vec<&BufferReport>) -> Markup {
    buffers.sort_by_key(|buffer| buffer.lives[0].start);
    let lives = || buffers.iter().flat_map(|buffer| buffer.lives.iter().map(move |life| (*buffer, life)));
    let mut moments: Vec<_> = lives().flat_map(|(_, life)| [life.start, life.end]).collect();
    moments.sort_unstable();
    moments.dedup();
    let step = |moment| moments.partition_point(|&earlier| earlier < moment);
    let x = |step: usize| NAMES + step * WIDTH / (moments.len() - 1);

    let mut held = vec![0i128; moments.len()];
    for (buffer, life) in lives() {
        held[step(life.start)] += bytes(buffer).unwrap_or(0);
        held[step(life.end)] -= bytes(buffer).unwrap_or(0);
    }
    (1..held.len()).for_each(|step| held[step] += held[step - 1]);
    let peak = held.iter().copied().max().unwrap_or(0);
    let height = |bytes: i128| GRAPH as i128 - bytes * GRAPH as i128 / peak.max(1);
    let outline: String =
        held.iter().enumerate().map(|(step, &bytes)| format!("H{}V{}", x(step), height(bytes))).collect();

    let (top, shown) = (if peak > 0 { GRAPH + 8 } else { 0 }, buffers.len().min(MOST_ROWS));
    let unknown = buffers.iter().filter(|buffer| bytes(buffer).is_none()).count();
    html! {
        svg.timeline role="img" width=(NAMES + WIDTH + 250) height=(top + shown * ROW) {
            @if peak > 0 {
                path.held d={ "M" (NAMES) " " (GRAPH) (outline) "z" } {}
                text x="0" y=(GRAPH / 2) { "Peak, with one of each: " (peak) " bytes" }
                @if unknown > 0 { text x="0" y=(GRAPH / 2 + 16) { "and " (unknown) " of a size not known yet" } }
            }
            @for (row, buffer) in buffers[..shown].iter().enumerate() {
                @let (y, outlives) = (top + row * ROW, buffer.ends.iter().any(outlives));
                g {
                    title { (buffer.remark().message) }
                    text x="0" y=(y + 14) { (label(buffer)) }
                    path.track d={ "M" (NAMES) " " (y + 10) "h" (WIDTH) } {}
                    @for life in &buffer.lives {
                        @let (start, end) = (x(step(life.start)), x(step(life.end)));
                        rect.life.outlives[outlives] x=(start) y=(y + 3) width=((end - start).max(1)) height="14" rx="3" {}
                    }
                    text x=(NAMES + WIDTH + 8) y=(y + 14) { (fate(buffer)) }
                }
            }
        }
        @if shown < buffers.len() { p { (buffers.len() - shown) " more are counted, but have no row." } }
    }
}

fn outlives(end: &End) -> bool {
    matches!(end.kind, EndKind::Returned | EndKind::Escapes)
}

/// If the type tells.
fn bytes(buffer: &BufferReport) -> Option<i128> {
    let times = |bytes: i64, size: Option<i64>| bytes.checked_mul(size?);
    let (element, count) = (buffer.ty.element()?, buffer.ty.shape()?.into_iter().try_fold(1, times)?);
    let (lane, lanes) =
        (element.element_or_self(), element.shape().unwrap_or_default().into_iter().try_fold(1, times)?);
    let bits = lane.width().or_else(|| Some(2 * lane.complex_part()?.width()?))?;
    let bytes =
        (u64::from(bits.div_ceil(8).next_power_of_two()).checked_mul(lanes as u64)?).checked_next_power_of_two()?;
    times(count, bytes.try_into().ok()).map(i128::from)
}

fn label(buffer: &BufferReport) -> String {
    let line = buffer.position.map(|position| format!("{}: ", position.line));
    let name = buffer.name.as_ref().map(|name| format!("%{name} "));
    let label = format!("{}{}{}", line.unwrap_or_default(), name.unwrap_or_default(), buffer.ty);
    label.char_indices().nth(MOST_LETTERS).map_or(label.clone(), |(end, _)| format!("{}…", &label[..end]))
}

fn fate(buffer: &BufferReport) -> String {
    let Some(last) = buffer.ends.last() else { return "never freed".into() };
    let line = last.position.map(|position| format!(" at line {}", position.line)).unwrap_or_default();
    format!("{}{line}{}", last.kind.keyword(), if buffer.ends.len() > 1 { " or earlier" } else { "" })
}
