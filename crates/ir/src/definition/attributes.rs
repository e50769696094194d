//! The kinds of attribute that a definition can declare, each with the Rust type that its accessor returns.

use crate::{AffineMap, Attribute, Attributes, IntegerSet, Opaque, Type};

pub struct AttributeDef {
    /// The name in MLIR's text.
    pub name: &'static str,
    /// The name of the view's accessor, by which formats and type rules know it.
    pub accessor: &'static str,
    pub is_optional: bool,
    /// For optional flags: whether MLIR tells an empty set from none at all, so that a format must write it.
    pub keeps_empty: bool,
    /// Completes "must be ...".
    pub description: &'static str,
    pub accepts: fn(&Attribute) -> bool,
    pub spelling: Spelling,
}

/// How a format writes an attribute.
#[derive(Clone, Copy)]
pub enum Spelling {
    /// As in an attribute dictionary.
    Full,
    /// A number without its type, which is this one.
    Number(fn() -> Type),
    /// A dense array of this element type, as `[1, 2]`.
    List(fn() -> Type),
    /// A string that no type follows.
    Text,
    /// A string, as `@name`.
    SymbolName,
    /// Nothing: the optional group around it says whether it is there.
    Presence,
    Enum(&'static EnumDef),
}

pub trait AttributeKind {
    type Output<'a>;
    const DESCRIPTION: &'static str;
    const SPELLING: Spelling = Spelling::Full;

    /// `None` if the attribute is not of this kind.
    fn read(attribute: &Attribute) -> Option<Self::Output<'_>>;
}

impl AttributeDef {
    pub const fn new<K: AttributeKind>(name: &'static str, accessor: &'static str, is_optional: bool) -> Self {
        Self {
            name,
            accessor,
            is_optional,
            keeps_empty: false,
            description: K::DESCRIPTION,
            accepts: |a| K::read(a).is_some(),
            spelling: K::SPELLING,
        }
    }
}

macro_rules! kinds {
    ($($kind:ident, $description:literal, $spelling:expr, $output:ty, $pattern:pat $(if $guard:expr)? => $value:expr;)*) => {$(
        #[doc = $description]
        pub struct $kind;

        impl AttributeKind for $kind {
            type Output<'a> = $output;
            const DESCRIPTION: &'static str = $description;
            const SPELLING: Spelling = $spelling;

            fn read(attribute: &Attribute) -> Option<Self::Output<'_>> {
                match Some(attribute) {
                    Some($pattern) $(if $guard)? => Some($value),
                    _ => None,
                }
            }
        }
    )*};
}

kinds! {
    AnyAttr, "any attribute", Spelling::Full, &'a Attribute, any => any;
    TypedAttr, "an attribute with a type", Spelling::Full, &'a Attribute, any if any.ty().is_some() => any;
    UnitAttr, "a unit attribute", Spelling::Presence, (), Attribute::Unit => ();
    BoolAttr, "true or false", Spelling::Full, bool, Attribute::Integer(v, ty) if *ty == Type::i1() => *v != 0;
    I32Attr, "an i32", Spelling::Number(Type::i32), i64, Attribute::Integer(v, ty) if *ty == Type::i32() => *v;
    I64Attr, "an i64", Spelling::Number(Type::i64), i64, Attribute::Integer(v, ty) if *ty == Type::i64() => *v;
    IndexAttr, "an index", Spelling::Number(Type::index), i64, Attribute::Integer(v, ty) if ty.is_index() => *v;
    StringAttr, "a string", Spelling::Text, &'a [u8], Attribute::String(text, _) => text;
    SymbolNameAttr, "a string", Spelling::SymbolName, &'a [u8], Attribute::String(text, _) => text;
    SymbolAttr, "a symbol such as @name", Spelling::Full, &'a [u8], Attribute::Symbol(path) if path.len() == 1 => &path[0];
    TypeAttr, "a type", Spelling::Full, Type, Attribute::Type(ty) => *ty;
    ArrayAttr, "an array", Spelling::Full, &'a [Attribute], Attribute::Array(items) => items;
    DictionaryAttr, "a dictionary", Spelling::Full, &'a Attributes, Attribute::Dictionary(entries) => entries;
    MapAttr, "an affine map", Spelling::Full, &'a AffineMap, Attribute::AffineMap(map) => map;
    SetAttr, "an integer set", Spelling::Full, &'a IntegerSet, Attribute::IntegerSet(set) => set;
    I32ArrayAttr, "an array<i32>", Spelling::List(Type::i32), &'a [i64],
        Attribute::DenseArray(array) if array.element == Type::i32() => &array.values;
    I64ArrayAttr, "an array<i64>", Spelling::List(Type::i64), &'a [i64],
        Attribute::DenseArray(array) if array.element == Type::i64() => &array.values;
}

/// A choice among keywords, or a set of them. Declared with [`enum_attribute!`](crate::enum_attribute) or
/// [`flags_attribute!`](crate::flags_attribute).
pub struct EnumDef {
    /// For flags, a keyword for several bits stands before the keywords for each.
    pub cases: &'static [(&'static str, u64)],
    pub is_flags: bool,
    /// What is printed between two flags.
    pub separator: &'static str,
    pub storage: EnumStorage,
}

#[derive(Clone, Copy)]
pub enum EnumStorage {
    /// An integer attribute of this type. A format writes the bare keyword.
    Integer(fn() -> Type),
    /// `#prefix<keywords>`, as in `#arith.fastmath<fast>`. A format writes `<keywords>`.
    Bracketed(&'static str),
    /// `#dialect<mnemonic keyword>`, as in `#index<cmp_predicate eq>`. A format writes the bare keyword.
    Worded(&'static str, &'static str),
}

impl EnumDef {
    pub fn value_of(&self, keyword: &str) -> Option<u64> {
        self.cases.iter().find(|(name, _)| *name == keyword).map(|&(_, value)| value)
    }

    /// The keyword of `value`; for flags, the fewest keywords that make it, joined by commas.
    pub fn keywords(&self, value: u64) -> String {
        if let Some((name, _)) = self.cases.iter().find(|&&(_, case)| case == value) {
            return (*name).to_owned();
        }
        let mut rest = value;
        let taken = self.cases.iter().filter(|&&(_, case)| {
            let fits = case != 0 && rest & case == case;
            rest &= if fits { !case } else { !0 };
            fits
        });
        taken.map(|(name, _)| *name).collect::<Vec<_>>().join(self.separator)
    }

    pub fn encode(&self, value: u64) -> Attribute {
        let text = match self.storage {
            EnumStorage::Integer(ty) => return Attribute::integer(value as i64, ty()),
            EnumStorage::Bracketed(prefix) => format!("{prefix}<{}>", self.keywords(value)),
            EnumStorage::Worded(dialect, mnemonic) => format!("{dialect}<{mnemonic} {}>", self.keywords(value)),
        };
        Attribute::Opaque(Opaque(text.into()), None)
    }

    pub fn decode(&self, attribute: &Attribute) -> Option<u64> {
        fn inside<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
            text.strip_prefix(prefix)?.strip_prefix('<')?.strip_suffix('>')
        }
        let keywords = match (self.storage, attribute) {
            (EnumStorage::Integer(ty), &Attribute::Integer(value, actual)) if actual == ty() => {
                let all = self.cases.iter().fold(0, |all, (_, case)| all | case);
                let value = value as u64;
                let known =
                    if self.is_flags { value & !all == 0 } else { self.cases.iter().any(|case| case.1 == value) };
                return known.then_some(value);
            }
            (EnumStorage::Bracketed(prefix), Attribute::Opaque(text, None)) => inside(&text.0, prefix)?,
            (EnumStorage::Worded(dialect, mnemonic), Attribute::Opaque(text, None)) => {
                inside(&text.0, dialect)?.trim_start().strip_prefix(mnemonic)?
            }
            _ => return None,
        };
        if !self.is_flags {
            return self.value_of(keywords.trim());
        }
        keywords.split(',').try_fold(0, |bits, keyword| Some(bits | self.value_of(keyword.trim())?))
    }
}
