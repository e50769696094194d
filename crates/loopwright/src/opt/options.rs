//! The options of a pass, written `name=value name="two words" switch`.

use std::ops::RangeInclusive;

use loopwright_ir::Diagnostic;

use crate::failure::{error, nearest};

pub struct PassOption {
    pub name: &'static str,
    pub kind: Kind,
    pub help: &'static str,
}

pub enum Kind {
    Switch,
    Number(RangeInclusive<i64>),
    /// With commas between.
    Numbers(RangeInclusive<i64>),
    /// A number that is not negative, and need not be whole.
    Fraction,
    Choice(&'static [&'static str]),
    Text,
}

enum Setting {
    Switch(bool),
    Number(i64),
    Numbers(Vec<i64>),
    Fraction(f64),
    Text(String),
}

/// The options that were given, checked against those that the pass declares.
#[derive(Default)]
pub struct Settings(Vec<(&'static str, Setting)>);

impl Kind {
    /// What stands for a value in `--help`.
    pub fn form(&self) -> String {
        match self {
            Self::Switch => "BOOL".into(),
            Self::Number(_) => "N".into(),
            Self::Numbers(_) => "N,...".into(),
            Self::Fraction => "X".into(),
            Self::Choice(choices) => choices.join("|"),
            Self::Text => "TEXT".into(),
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Switch => "true or false".into(),
            Self::Number(range) => format!("a number from {} to {}", range.start(), range.end()),
            Self::Numbers(range) => format!("a list of numbers from {} to {}", range.start(), range.end()),
            Self::Fraction => "a number that is not negative, such as 0.3".into(),
            Self::Choice(choices) => format!("one of '{}'", choices.join("', '")),
            Self::Text => "text".into(),
        }
    }

    fn parse(&self, value: &str) -> Option<Setting> {
        match (self, value) {
            (Self::Switch, "" | "true" | "True" | "TRUE" | "1") => Some(Setting::Switch(true)),
            (Self::Switch, "false" | "False" | "FALSE" | "0") => Some(Setting::Switch(false)),
            (Self::Switch, _) => None,
            (Self::Number(range), _) => value.parse().ok().filter(|number| range.contains(number)).map(Setting::Number),
            (Self::Numbers(range), _) => {
                let number = |text: &str| text.trim().parse().ok().filter(|number| range.contains(number));
                value.split_terminator(',').map(number).collect::<Option<_>>().map(Setting::Numbers)
            }
            (Self::Fraction, _) => value.parse().ok().filter(|&number| number >= 0.0).map(Setting::Fraction),
            (Self::Choice(choices), _) => choices.contains(&value).then(|| Setting::Text(value.into())),
            (Self::Text, _) => Some(Setting::Text(value.into())),
        }
    }
}

impl Settings {
    pub fn parse(pass: &str, declared: &'static [PassOption], text: &str) -> Result<Self, Diagnostic> {
        let mut settings = Vec::new();
        for item in split_outside_brackets(unwrap(text), char::is_whitespace)? {
            let (name, value) = item.split_once('=').unwrap_or((item, ""));
            let option = declared.iter().find(|option| option.name == name);
            let option = option.ok_or_else(|| unknown_option(pass, declared, name))?;
            let setting = option.kind.parse(unwrap(value)).ok_or_else(|| {
                error(format!("the option '{name}' of the pass '{pass}' is {}, not '{value}'", option.kind.describe()))
            })?;
            settings.push((option.name, setting));
        }
        Ok(Self(settings))
    }

    fn get(&self, name: &str) -> Option<&Setting> {
        self.0.iter().rfind(|(given, _)| *given == name).map(|(_, setting)| setting)
    }

    pub fn switch(&self, name: &str) -> Option<bool> {
        if let Setting::Switch(is_on) = self.get(name)? { Some(*is_on) } else { None }
    }

    /// A number, unless `T` cannot hold it.
    pub fn number<T: TryFrom<i64>>(&self, name: &str) -> Option<T> {
        if let Setting::Number(number) = self.get(name)? { T::try_from(*number).ok() } else { None }
    }

    /// The lists of all the times that the option was given, joined.
    pub fn numbers<T: TryFrom<i64>>(&self, name: &str) -> Vec<T> {
        let lists = self.0.iter().filter_map(|(given, setting)| match setting {
            Setting::Numbers(numbers) if *given == name => Some(numbers),
            _ => None,
        });
        lists.flatten().filter_map(|&number| T::try_from(number).ok()).collect()
    }

    pub fn fraction(&self, name: &str) -> Option<f64> {
        if let Setting::Fraction(number) = self.get(name)? { Some(*number) } else { None }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        if let Setting::Text(text) = self.get(name)? { Some(text) } else { None }
    }
}

fn unknown_option(pass: &str, declared: &[PassOption], name: &str) -> Diagnostic {
    let names: Vec<_> = declared.iter().map(|option| option.name).collect();
    error(format!("the pass '{pass}' has no option '{name}'")).with_help(match nearest(name, names.iter().copied()) {
        Some(near) => format!("did you mean '{near}'?"),
        None if names.is_empty() => "it takes no options".into(),
        None => format!("its options are {}", names.join(", ")),
    })
}

/// `text` without the quotes or braces around it.
fn unwrap(text: &str) -> &str {
    let text = text.trim();
    let inside = |(open, close)| text.strip_prefix(open)?.strip_suffix(close);
    [('"', '"'), ('\'', '\''), ('{', '}')].into_iter().find_map(inside).unwrap_or(text)
}

/// The pieces of `text` between the separators that stand outside all quotes and brackets, trimmed and not empty.
pub fn split_outside_brackets(text: &str, is_separator: fn(char) -> bool) -> Result<Vec<&str>, Diagnostic> {
    let (mut pieces, mut start, mut closers) = (Vec::new(), 0, Vec::new());
    for (offset, character) in text.char_indices() {
        match (closers.last(), character) {
            (Some(&closer), _) if closer == character => _ = closers.pop(),
            (Some('"' | '\''), _) => {}
            (_, '"' | '\'') => closers.push(character),
            (_, '(') => closers.push(')'),
            (_, '{') => closers.push('}'),
            (_, ')' | '}') => return Err(error(format!("unexpected '{character}' in '{text}'"))),
            (None, _) if is_separator(character) => {
                pieces.push(text[start..offset].trim());
                start = offset + character.len_utf8();
            }
            _ => {}
        }
    }
    if let Some(closer) = closers.last() {
        return Err(error(format!("missing '{closer}' in '{text}'")));
    }
    pieces.push(text[start..].trim());
    pieces.retain(|piece| !piece.is_empty());
    Ok(pieces)
}
