//! A function of loop nests. Control and subscripts are kept as data, and all else as text.

/// The values in the table that indirect reads go through are below this, as `support.h` fills it.
pub const TABLE_VALUES: i64 = 7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Signed(u32),
    Unsigned(u32),
    Float(u32),
}

pub const INT: Type = Type::Signed(32);
pub const LONG: Type = Type::Signed(64);
pub const UNSIGNED: Type = Type::Unsigned(32);
pub const SIZE: Type = Type::Unsigned(64);
pub const FLOAT: Type = Type::Float(32);
pub const DOUBLE: Type = Type::Float(64);

impl Type {
    pub fn name(self) -> &'static str {
        let (names, width) = match self {
            Self::Signed(width) => (["signed char", "short", "int", "long"], width),
            Self::Unsigned(width) => (["unsigned char", "unsigned short", "unsigned", "size_t"], width),
            Self::Float(width) => (["", "", "float", "double"], width),
        };
        names[width.ilog2() as usize - 3]
    }

    /// How `support.h` calls it.
    pub fn tag(self) -> String {
        match self {
            Self::Signed(width) => format!("i{width}"),
            Self::Unsigned(width) => format!("u{width}"),
            Self::Float(width) => format!("f{width}"),
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::Unsigned(_))
    }

    /// C's usual arithmetic conversions.
    pub fn common(self, other: Self) -> Self {
        let rank = |ty| match ty {
            Self::Float(width) => 100 + width,
            Self::Signed(width) => width,
            Self::Unsigned(width) => width + 1,
        };
        [self, other, INT].into_iter().max_by_key(|&ty| rank(ty)).expect("there are three")
    }
}

pub struct Nest {
    /// The sizes, and then the counters.
    pub variables: Vec<Variable>,
    pub sizes: usize,
    pub arrays: Vec<Array>,
    /// Declared before the loops.
    pub scalars: Vec<Scalar>,
    pub body: Vec<Statement>,
}

pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub home: Home,
}

/// Where a size or a counter is declared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Parameter,
    /// A member of the struct that `s` points to.
    Member,
    Loop,
    Function {
        is_read_afterwards: bool,
    },
}

#[derive(Clone)]
pub struct Scalar {
    pub name: String,
    pub ty: Type,
    pub is_read_afterwards: bool,
}

pub struct Array {
    pub name: String,
    pub element: Type,
    pub rank: usize,
    pub style: Style,
    pub qualifier: &'static str,
    /// The type of the variables that hold the lengths of the inner dimensions.
    pub length_type: Type,
    /// The size that is the length of a flat array's last dimension, if it has no variable of its own.
    pub row_length: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// `static double a[9][9]`
    Global,
    /// `double a[][9]`
    Fixed,
    /// `double a[][a_1]`
    VariableLength,
    /// `a[i * a_1 + j]`
    Flat,
    /// `s->a[i * s->a_1 + j]`
    Held,
    /// `a[i].x`. Its last subscript is 0 or 1, and chooses the member.
    Records,
    /// The `int`s that indirect reads go through.
    Table,
}

impl Style {
    /// Whether the subscripts are added into one, so that none need stay within its dimension.
    pub fn is_flat(self) -> bool {
        matches!(self, Self::Flat | Self::Held)
    }
}

/// A sum of multiples of variables, and a constant.
#[derive(Clone, Default)]
pub struct Affine {
    pub terms: Vec<(i64, usize)>,
    pub constant: i64,
}

impl Affine {
    pub fn constant(constant: i64) -> Self {
        Self { terms: Vec::new(), constant }
    }

    pub fn variable(variable: usize, constant: i64) -> Self {
        Self { terms: vec![(1, variable)], constant }
    }

    /// What is added comes before what is subtracted, so no part is less than the whole.
    pub fn text(&self, variables: &[Variable]) -> String {
        let named = self.terms.iter().map(|&(factor, variable)| match (factor.abs(), variables[variable].text()) {
            (1, name) => (factor < 0, name),
            (size, name) => (factor < 0, format!("{size} * {name}")),
        });
        let constant = (self.constant != 0).then(|| (self.constant < 0, self.constant.abs().to_string()));
        let mut parts: Vec<_> = named.chain(constant).collect();
        parts.sort_by_key(|(is_negative, _)| *is_negative);
        let text: String =
            parts.iter().map(|(minus, part)| format!(" {} {part}", if *minus { '-' } else { '+' })).collect();
        text.strip_prefix(" + ").map_or_else(|| format!("0{text}"), String::from)
    }
}

impl Variable {
    pub fn text(&self) -> String {
        if self.home == Home::Member { format!("s->{}", self.name) } else { self.name.clone() }
    }
}

#[derive(Clone)]
pub struct Access {
    pub array: usize,
    pub subscripts: Vec<Affine>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Less,
    AtMost,
    Differs,
    Greater,
    AtLeast,
}

impl Relation {
    pub fn text(self) -> &'static str {
        ["<", "<=", "!=", ">", ">="][self as usize]
    }

    pub fn holds(self, left: i64, right: i64) -> bool {
        [left < right, left <= right, left != right, left > right, left >= right][self as usize]
    }
}

pub enum Statement {
    Loop(Loop),
    If { condition: Condition, then: Vec<Statement>, otherwise: Vec<Statement> },
    Plain { text: String, accesses: Vec<Access> },
}

pub enum Condition {
    OnIndices(Affine, Relation, Affine),
    OnData { text: String, accesses: Vec<Access> },
}

pub struct Loop {
    pub counter: usize,
    pub start: Affine,
    pub relation: Relation,
    pub bound: Affine,
    pub step: i64,
    pub form: Form,
    pub body: Vec<Statement>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    For,
    While,
    /// `for (i = n; i-- > 0;)`
    StepInTest,
}
