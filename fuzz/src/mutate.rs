//! Changes a program word by word and line by line, since changed bytes seldom get past a parser.

use fastrand::Rng;

/// Numbers at which arithmetic goes wrong.
const NUMBERS: [&str; 22] = [
    "0",
    "1",
    "2",
    "3",
    "7",
    "8",
    "16",
    "31",
    "32",
    "63",
    "64",
    "65",
    "128",
    "129",
    "-1",
    "65536",
    "2147483647",
    "2147483648",
    "4294967296",
    "4611686018427387904",
    "9223372036854775807",
    "-9223372036854775808",
];

/// `None` leaves this turn to libFuzzer's own mutations.
pub fn mutate(text: &[u8], seed: u32) -> Option<Vec<u8>> {
    let random = &mut Rng::with_seed(seed.into());
    let words = || text.chunk_by(|&first, &second| is_in_word(first) && is_in_word(second)).collect::<Vec<_>>();
    let lines = || text.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>();
    match random.u8(..10) {
        0..4 => replace_by_its_like(words(), random),
        4..6 => replace_number(text, random),
        6 => rearrange(words(), random),
        7 => rearrange(lines(), random),
        _ => None,
    }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.%@^#!".contains(&byte)
}

/// A value for a value, an operation for one of its dialect, an operator for an operator.
fn replace_by_its_like(mut words: Vec<&[u8]>, random: &mut Rng) -> Option<Vec<u8>> {
    let class = |word: &[u8]| match word[0] {
        first if first.is_ascii_alphabetic() => (if word.contains(&b'.') { first } else { b'a' }, word.contains(&b'.')),
        first if first.is_ascii_digit() => (b'0', false),
        first if b"+-*/&|?".contains(&first) => (b'+', false),
        first => (first, false),
    };
    let places: Vec<_> =
        (0..words.len()).filter(|&at| is_in_word(words[at][0]) || class(words[at]).0 == b'+').collect();
    let place = *random.choice(&places)?;
    // Names that are near are likely to be in scope.
    let reach = if random.bool() { 100 } else { words.len() };
    let is_like = |&&other: &&usize| other.abs_diff(place) <= reach && class(words[other]) == class(words[place]);
    let (old, new) = (words[place], words[*random.choice(places.iter().filter(is_like).collect::<Vec<_>>())?]);
    words[place] = new;
    // A type must change everywhere if the program is to stay valid.
    if random.u8(..4) == 0 {
        words.iter_mut().filter(|word| **word == old).for_each(|word| *word = new);
    }
    Some(words.concat())
}

/// In one place or in all, which keeps the sizes in types consistent.
fn replace_number(text: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let mut pieces: Vec<_> = text.chunk_by(|first, second| first.is_ascii_digit() == second.is_ascii_digit()).collect();
    let place = random.choice((0..pieces.len()).filter(|&at| pieces[at][0].is_ascii_digit()).collect::<Vec<_>>())?;
    let (old, new) = (pieces[place], random.choice(NUMBERS)?.as_bytes());
    pieces[place] = new;
    if random.bool() {
        pieces.iter_mut().filter(|piece| **piece == old).for_each(|piece| *piece = new);
    }
    Some(pieces.concat())
}

/// Drops, repeats or moves a few pieces.
fn rearrange(mut pieces: Vec<&[u8]>, random: &mut Rng) -> Option<Vec<u8>> {
    let start = random.choice(0..pieces.len())?;
    let range = start..pieces.len().min(start + random.usize(1..=4));
    let (taken, keeps, inserts) = (pieces[range.clone()].to_vec(), random.bool(), random.bool());
    if !keeps {
        pieces.drain(range);
    }
    if keeps || inserts {
        let place = (start + random.usize(..40)).saturating_sub(20).min(pieces.len());
        pieces.splice(place..place, taken);
    }
    Some(pieces.concat())
}
