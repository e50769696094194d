//! Writes the model in isl's notation. Every name in it is ours: `p0`, `i0` or `j0`, `S0` and `A0`.

use super::{Access, Atom, Condition, Index, Model, StatementId};

/// The letters for the counters of an instance, and for those of a second one that it is related to.
pub const FIRST: char = 'i';
pub const SECOND: char = 'j';

impl Index {
    pub fn notation(&self, letter: char) -> String {
        self.spell(&|atom| leaf_name(atom, letter))
    }

    /// The function as text that both isl and people read, with `name` for the counters and parameters.
    pub fn spell(&self, name: &impl Fn(&Atom) -> String) -> String {
        let list = |parts: &[Self]| join(parts.iter().map(|part| part.spell(name)), ", ");
        let mut text = String::new();
        let mut append = |by: i128, term: String| {
            text += match (text.is_empty(), by < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            text += &term;
        };
        for (atom, by) in self.terms() {
            let factor = if by.abs() == 1 { String::new() } else { format!("{}*", by.abs()) };
            let atom = match atom {
                Atom::Counter(_) | Atom::Parameter(_) => name(atom),
                Atom::Floor(dividend, divisor) => format!("floor(({})/{divisor})", dividend.spell(name)),
                Atom::Min(parts) => format!("(min({}))", list(parts)),
                Atom::Max(parts) => format!("(max({}))", list(parts)),
                Atom::Select(parts) => {
                    format!("({} ? {} : {})", parts.0.spell(name), parts.1.spell(name), parts.2.spell(name))
                }
            };
            append(*by, factor + &atom);
        }
        if self.offset() != 0 || self.terms().is_empty() {
            append(self.offset(), self.offset().abs().to_string());
        }
        text
    }
}

impl Condition {
    pub fn notation(&self, letter: char) -> String {
        self.spell(&|atom| leaf_name(atom, letter))
    }

    fn spell(&self, name: &impl Fn(&Atom) -> String) -> String {
        let list = |parts: &[Self], word| format!("({})", join(parts.iter().map(|part| part.spell(name)), word));
        match self {
            Self::NonNegative(index) => format!("0 <= {}", index.spell(name)),
            Self::Zero(index) => format!("0 = {}", index.spell(name)),
            Self::All(parts) if parts.is_empty() => "0 = 0".into(),
            Self::Any(parts) if parts.is_empty() => "0 = 1".into(),
            Self::All(parts) => list(parts, " and "),
            Self::Any(parts) => list(parts, " or "),
        }
    }
}

fn leaf_name(atom: &Atom, letter: char) -> String {
    match atom {
        Atom::Counter(depth) => format!("{letter}{depth}"),
        Atom::Parameter(number) => parameter_name(*number),
        _ => unreachable!("only leaves are named"),
    }
}

impl Model {
    /// `[p0, p1] -> { parts; ... }`
    pub fn braces(&self, parts: impl IntoIterator<Item = String>) -> String {
        braces(self.parameters.len(), parts)
    }

    /// `[p0, p1] -> `
    pub fn parameter_prefix(&self) -> String {
        parameter_prefix(self.parameters.len())
    }

    /// A row by its source loops, without shifts and the division into tiles.
    pub fn name_of_row(&self, statement: StatementId, row: &Index) -> String {
        let mut counters = Index::default();
        let inside_tiles =
            row.terms().iter().find_map(|(atom, _)| if let Atom::Floor(inner, _) = atom { Some(inner) } else { None });
        for (atom, by) in
            inside_tiles.unwrap_or(row).terms().iter().filter(|(atom, _)| matches!(atom, Atom::Counter(_)))
        {
            counters = counters + Index::from(atom.clone()) * *by;
        }
        counters.spell(&|atom| match atom {
            Atom::Counter(depth) => self.loops[self.statements[statement].loops[*depth]].name.clone(),
            _ => unreachable!("only counters were kept"),
        })
    }

    /// `S3[i0, i1]`
    pub fn instance(&self, statement: StatementId, letter: char) -> String {
        format!("S{statement}{}", counters(self.statements[statement].loops.len(), letter))
    }

    /// `S3[i0, i1] : domain`
    pub fn instances(&self, statement: StatementId) -> String {
        format!("{} : {}", self.instance(statement, FIRST), self.statements[statement].domain.notation(FIRST))
    }

    /// `S3[i0, i1] -> A2[e0, e1] : ...`, for the instances that may make this access.
    pub fn elements(&self, statement: StatementId, access: &Access) -> String {
        let element = counters(self.arrays[access.array].rank, 'e');
        let array = &self.arrays[access.array];
        let dimensions = (0..array.rank).filter(|_| array.is_window || access.subscripts.is_some());
        let subscripts = dimensions.filter_map(|dimension| Some((dimension, access.subscript(dimension)?)));
        let equations =
            subscripts.map(|(dimension, subscript)| format!(" and e{dimension} = {}", subscript.notation(FIRST)));
        let when = access.domain.notation(FIRST);
        format!("{} -> A{}{element} : {when}{}", self.instance(statement, FIRST), access.array, join(equations, ""))
    }
}

pub fn braces(parameters: usize, parts: impl IntoIterator<Item = String>) -> String {
    format!("{}{{ {} }}", parameter_prefix(parameters), join(parts, "; "))
}

fn parameter_prefix(parameters: usize) -> String {
    // In a band of a schedule, isl would take `[]` for the whole function, and drop the band's loops.
    if parameters == 0 { String::new() } else { counters(parameters, 'p') + " -> " }
}

/// `[i0, i1]`
pub fn counters(count: usize, letter: char) -> String {
    format!("[{}]", join((0..count).map(|position| format!("{letter}{position}")), ", "))
}

pub fn parameter_name(number: usize) -> String {
    format!("p{number}")
}

/// The number in a name of ours, such as `S3` or `p3`.
pub fn number_in(name: &str) -> usize {
    name[1..].parse().expect("isl returns the names that it was given")
}

pub fn join(parts: impl IntoIterator<Item = String>, separator: &str) -> String {
    parts.into_iter().collect::<Vec<_>>().join(separator)
}
