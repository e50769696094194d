//! Damaged input gets an error with a position, or is read and then printed as text that reads back. It never panics.

use std::panic::catch_unwind;

use super::{reprint, samples};

const ROUNDS: usize = 250;

const EXTREMES: &[&str] =
    &["0", "-1", "9223372036854775807", "-9223372036854775808", "4294967296", "?", "é", "\"", "\0"];

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }
}

/// Names, numbers and single other characters, which together are `text`.
fn pieces(mut text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    while let Some(first) = text.chars().next() {
        let continues = |next: char| match first {
            '0'..='9' => next.is_ascii_digit(),
            'a'..='w' | '%' | '^' | '@' | '#' => next.is_ascii_alphanumeric() || next == '_' || next == '.',
            ' ' | '\n' => next == ' ',
            _ => false,
        };
        let (piece, rest) = text.split_at(text.len() - text[first.len_utf8()..].trim_start_matches(continues).len());
        pieces.push(piece);
        text = rest;
    }
    pieces
}

fn damage(pieces: &[&str], random: &mut Random) -> String {
    let mut damaged = pieces.to_vec();
    let at = random.below(pieces.len());
    // What takes the place of its own kind often gets past the parser, and so tries the verifier.
    let kind = |piece: &str| piece.bytes().next().map(|first| if first.is_ascii_digit() { b'0' } else { first });
    let alike: Vec<_> = pieces.iter().filter(|piece| kind(piece) == kind(pieces[at])).collect();
    match random.below(8) {
        0 => damaged.truncate(at),
        1 => damaged[at] = pieces[random.below(pieces.len())],
        2 => damaged[at] = EXTREMES[random.below(EXTREMES.len())],
        3 | 4 => drop(damaged.drain(at..pieces.len().min(at + 1 + random.below(5)))),
        _ => damaged[at] = alike[random.below(alike.len())],
    }
    damaged.concat()
}

fn check(text: &str) {
    match reprint(text, false) {
        Ok(printed) => assert_eq!(reprint(&printed, false).map(drop), Ok(()), "in its output:\n{printed}"),
        Err(error) => assert!(error.position.is_some(), "{error}"),
    }
}

#[test]
fn damaged_samples() {
    let mut random = Random(1);
    for sample in samples() {
        for text in [sample, &reprint(sample, true).unwrap()] {
            let pieces = pieces(text);
            for _ in 0..ROUNDS {
                let damaged = damage(&pieces, &mut random);
                assert!(catch_unwind(|| check(&damaged)).is_ok(), "for this input:\n{damaged}");
            }
        }
    }
}
