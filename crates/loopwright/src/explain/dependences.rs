//! Draws the dependences and tiles of a nest, and lists the dependences' distances.

use loopwright_ir::Position;
use loopwright_loops::geometry::{Cut, Dependence, Geometry, Plane};
use maud::{Markup, html};

/// The iterations on a side of a picture, and the pixels of each.
const CELLS: i64 = 11;
const CELL: i64 = 24;
/// Room for the names of the loops.
const TOP: i64 = 22;
const MOST_ROWS: usize = 24;

/// The head that every arrow on the page refers to.
pub fn arrowhead() -> Markup {
    html! {
        svg width="0" height="0" aria-hidden="true" {
            marker #head viewBox="0 0 6 6" refX="5" refY="3" markerWidth="4" markerHeight="4" orient="auto" {
                path.head d="M0 0L6 3L0 6z" {}
            }
        }
    }
}

pub fn dependences(Geometry { loops, dependences, planes }: &Geometry) -> Markup {
    let line = |position: Option<Position>| position.map_or("?".into(), |position| position.line.to_string());
    let loops: Vec<_> = loops.iter().map(|name| name.trim_matches('`')).collect();
    html! {
        div.pictures {
            @for plane in planes { (picture(plane, &loops)) }
            @if dependences.is_empty() {
                p { "No iteration depends on another." }
            } @else {
                table {
                    caption { "Dependences, with distances in iterations" }
                    tr { th { "Lines" } th { "Arrays in common" } @for name in &loops { th { (name) } } }
                    @for Dependence { source, sink, arrays, distances } in dependences.iter().take(MOST_ROWS) {
                        tr {
                            td { (line(*source)) " → " (line(*sink)) }
                            td { (arrays.join(", ").replace('`', "")) }
                            @for level in 0..loops.len() { td { (distances.get(level).map_or(String::new(), spell)) } }
                        }
                    }
                    @if dependences.len() > MOST_ROWS { tr { td { (dependences.len() - MOST_ROWS) " more" } } }
                }
            }
        }
    }
}

fn spell(distance: &[Option<i64>; 2]) -> String {
    match *distance {
        [Some(least), Some(most)] if least == most => least.to_string(),
        [Some(least), Some(most)] => format!("{least} to {most}"),
        [Some(least), None] => format!("≥ {least}"),
        [None, Some(most)] => format!("≤ {most}"),
        [None, None] => "any".into(),
    }
}

/// The outer loop runs down, and the inner one to the right.
fn picture(Plane { axes: [outer, inner], arrows, cuts }: &Plane, loops: &[&str]) -> Markup {
    let rows = if outer == inner { 1 } else { CELLS };
    let cells = (0..rows).flat_map(|row| (0..CELLS).map(move |column| (row, column)));
    let corner = |count: i64| 1 + count * CELL;
    let tile = |row: i64, column: i64| -> Vec<i64> {
        let number = |Cut { normal: [down, right], size }: &Cut<[i64; 2]>| {
            (down * row + right * column).div_euclid(shrunk(*size))
        };
        cuts.iter().map(number).collect()
    };
    let (mut shaded, mut borders, mut dots) = (String::new(), String::new(), String::new());
    for (row, column) in cells {
        let (own, x, y) = (tile(row, column), corner(column), corner(row));
        shaded.extend((own.iter().sum::<i64>() % 2 != 0).then(|| format!("M{x} {y}h{CELL}v{CELL}h-{CELL}z")));
        borders.extend((column > 0 && tile(row, column - 1) != own).then(|| format!("M{x} {y}v{CELL}")));
        borders.extend((row > 0 && tile(row - 1, column) != own).then(|| format!("M{x} {y}h{CELL}")));
        dots += &format!("M{} {}h0", x + CELL / 2, y + CELL / 2);
    }
    let (x, y) = (corner(CELLS / 2) + CELL / 2, corner(rows / 2) + CELL / 2);
    let arrow = |&[down, right]: &[i64; 2]| {
        let (down, right) = (down.clamp(1 - rows, rows - 1) * CELL, right * CELL);
        // A long arrow bends, so as not to hide a short one.
        let bend = if down.abs().max(right.abs()) > CELL { 4 } else { i64::MAX };
        format!("M{x} {y}q{} {} {right} {down}", right / 2 + down / bend, down / 2 - right / bend)
    };
    let (width, height) = (corner(CELLS) + 1, TOP + corner(rows) + 1);
    let sizes: Vec<_> = cuts.iter().map(|cut| cut.size.to_string()).collect();
    html! {
        figure {
            svg role="img" width=(width) height=(height) viewBox={ "0 " (-TOP) " " (width) " " (height) } {
                text x=(corner(CELLS)) y="-7" text-anchor="end" { (short(loops[*inner])) " →" }
                @if rows > 1 { text x="0" y="-7" { (short(loops[*outer])) " ↓" } }
                rect.space x="1" y="1" width=(CELLS * CELL) height=(rows * CELL) {}
                path.shaded d=(shaded) {}
                path.borders d=(borders) {}
                path.dots d=(dots) {}
                @for each in arrows { path.arrow d=(arrow(each)) {} }
                circle.head cx=(x) cy=(y) r="4" {}
            }
            figcaption {
                @if cuts.is_empty() { "No tiles on the CPU" } @else { "CPU tiles of " (sizes.join(" × ")) }
                @if cuts.iter().any(|cut| shrunk(cut.size) != cut.size) { ", drawn smaller" }
            }
        }
    }
}

/// The end of a name, so that two fit above a picture.
fn short(name: &str) -> String {
    name.char_indices()
        .nth_back(15)
        .map_or(name.into(), |(start, first)| format!("…{}", &name[start + first.len_utf8()..]))
}

/// The size at which a tile is drawn, so that several fit.
fn shrunk(size: i64) -> i64 {
    size.min((2 + i64::from(size.ilog2()) / 2).clamp(4, 6))
}
