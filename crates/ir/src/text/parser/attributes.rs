//! Attributes, except for elements, affine structures and locations.

use std::borrow::Cow;
use std::sync::Arc;

use num_bigint::BigUint;
use smallvec::SmallVec;

use super::tokens::Number;
use super::{ParseResult, Parser};
use crate::text::DYNAMIC;
use crate::text::limits::MAX_CONSTANT_WIDTH;
use crate::{Attribute, Attributes, Dim, Distinct, FloatKind, Name, Signedness, Strided, Type, TypeKind};

impl<'a> Parser<'a> {
    /// Any attribute, as in a dictionary.
    pub fn attribute(&mut self) -> ParseResult<Attribute> {
        self.nested(|parser| parser.any_attribute(None))
    }

    /// An attribute that is written without its `: type`, which is `ty`.
    pub fn attribute_of(&mut self, ty: Type) -> ParseResult<Attribute> {
        self.nested(|parser| parser.any_attribute(Some(ty)))
    }

    /// Whether an attribute may start here.
    pub fn peek_attribute(&self) -> bool {
        const WORDS: [&str; 12] = [
            "true",
            "false",
            "unit",
            "loc",
            "affine_map",
            "affine_set",
            "strided",
            "array",
            "dense",
            "dense_resource",
            "sparse",
            "distinct",
        ];
        matches!(self.byte(0), b'"' | b'@' | b'#' | b'[' | b'{')
            || self.peek_integer()
            || self.peek_type()
            || self.peek_keyword().is_some_and(|word| WORDS.contains(&word))
    }

    fn any_attribute(&mut self, ty: Option<Type>) -> ParseResult<Attribute> {
        match self.byte(0) {
            b'0'..=b'9' | b'-' => self.number_attribute(ty),
            b'"' => Ok(Attribute::String(self.string()?.into(), self.optional_type(ty)?)),
            b'@' => self.symbol_reference(),
            b'#' if self.is_alias(self.at) => self.alias(),
            b'#' => Ok(Attribute::Opaque(self.opaque()?, self.optional_type(ty)?)),
            b'[' => Ok(Attribute::Array(self.list("[", "]", Self::attribute)?.into())),
            b'{' if self.peek("{") => Ok(Attribute::Dictionary(self.optional_dictionary()?.into())),
            _ if self.peek_type() => self.ty().map(Attribute::Type),
            _ if self.peek_attribute() => self.worded_attribute(ty),
            _ => Err(self.expected("an attribute")),
        }
    }

    fn worded_attribute(&mut self, ty: Option<Type>) -> ParseResult<Attribute> {
        match self.keyword()? {
            "true" => Ok(Attribute::bool(true)),
            "false" => Ok(Attribute::bool(false)),
            "unit" => Ok(Attribute::Unit),
            "affine_map" => self.affine_map(),
            "affine_set" => self.affine_set(),
            "strided" => self.strided(),
            "array" => self.dense_array(),
            "dense" => self.dense(ty),
            "dense_resource" => self.dense_resource(ty),
            "sparse" => self.sparse(ty),
            "distinct" => self.distinct(),
            "loc" => {
                self.expect("(")?;
                let location = self.location()?;
                self.expect(")").map(|()| Attribute::Location(location))
            }
            _ => Err(self.expected("an attribute")),
        }
    }

    /// The type that is `given`, or else one that follows a colon. `none` is no type.
    fn optional_type(&mut self, given: Option<Type>) -> ParseResult<Option<Type>> {
        let ty = if given.is_none() && self.eat(":") { Some(self.ty()?) } else { given };
        Ok(ty.filter(|ty| *ty.kind() != TypeKind::None))
    }

    pub(super) fn optional_bool(&mut self) -> Option<bool> {
        [true, false].into_iter().find(|&value| self.eat(if value { "true" } else { "false" }))
    }

    /// `@name (:: @name)*`
    fn symbol_reference(&mut self) -> ParseResult<Attribute> {
        let mut path = vec![self.symbol_name()?];
        while self.eat("::") {
            self.reach(path.len(), self.at)?;
            path.push(self.symbol_name()?);
        }
        Ok(Attribute::Symbol(path.into()))
    }

    /// `{ (key (= attribute)?),* }`
    pub(super) fn dictionary_into(&mut self, attributes: &mut Attributes) -> ParseResult<()> {
        let mut entries = SmallVec::<[_; 2]>::new();
        self.list("{", "}", |parser| {
            let (offset, name) = (parser.at, Name::new(&parser.word_or_string()?));
            entries.push((name, offset, if parser.eat("=") { parser.attribute()? } else { Attribute::Unit }));
            Ok(())
        })?;
        // In this order each entry is added at the end.
        entries.sort_by_key(|&(name, ..)| name);
        for (name, offset, value) in entries {
            if attributes.set(name, value).is_some() {
                return Err(self.error_at(offset, format!("the attribute `{name}` is given twice")));
            }
        }
        Ok(())
    }

    pub(super) fn word_or_string(&mut self) -> ParseResult<Cow<'a, str>> {
        if !self.peek("\"") {
            return self.keyword().map(Cow::Borrowed).map_err(|_| self.expected("a name"));
        }
        let offset = self.at;
        let name = String::from_utf8(self.string()?.into_owned()).ok().filter(|name| !name.is_empty());
        name.map(Cow::Owned).ok_or_else(|| self.error_at(offset, "a name must be UTF-8 text, and not empty"))
    }

    /// `< [strides] (, offset: offset)? >`
    fn strided(&mut self) -> ParseResult<Attribute> {
        fn amount(parser: &mut Parser) -> ParseResult<Dim> {
            Ok(if parser.eat("?") { None } else { Some(parser.integer()?).filter(|&value| value != DYNAMIC) })
        }
        self.expect("<")?;
        let mut strided = Strided { strides: self.list("[", "]", amount)?, offset: Some(0) };
        if self.eat(",") {
            self.expect("offset")?;
            self.expect(":")?;
            strided.offset = amount(self)?;
        }
        self.expect(">").map(|()| Attribute::Strided(strided.into()))
    }

    /// `[id] < attribute? >`
    fn distinct(&mut self) -> ParseResult<Attribute> {
        self.expect("[")?;
        let (offset, id) = (self.at, self.number()?);
        let id = id
            .magnitude()
            .filter(|_| !id.is_negative)
            .ok_or_else(|| self.error_at(offset, "expected an unsigned integer of 64 bits"))?;
        self.expect("]")?;
        self.expect("<")?;
        let referenced = if self.peek(">") { Attribute::Unit } else { self.attribute()? };
        self.expect(">").map(|()| Attribute::Distinct(Arc::new(Distinct { id, referenced })))
    }

    /// `number (: type)?`
    fn number_attribute(&mut self, given: Option<Type>) -> ParseResult<Attribute> {
        let number = self.number()?;
        let default = if number.is_float { Type::f64 } else { Type::i64 };
        let ty = if given.is_none() && self.eat(":") { self.ty()? } else { given.unwrap_or_else(default) };
        self.constant(number, ty)
    }

    /// What `number` means as a value of `ty`.
    pub(super) fn constant(&self, number: Number, ty: Type) -> ParseResult<Attribute> {
        let constant = match *ty.kind() {
            TypeKind::Float(kind) => float_bits(number, kind).map(|bits| match kind.width() {
                ..=64 => Attribute::Float(bits as u64, ty),
                _ => Attribute::Wide(Arc::new(bits.into()), ty),
            }),
            TypeKind::Index if !number.is_float => integer(number, ty, 64, Signedness::Signed),
            TypeKind::Integer { width, signedness } if !number.is_float => integer(number, ty, width, signedness),
            _ if number.is_float => Err(format!("a number with a decimal point cannot be of type `{ty}`")),
            _ => Err(format!("a number cannot be of type `{ty}`")),
        };
        constant.map_err(|message| self.error_at(number.offset, message))
    }
}

/// A signless integer may be written as signed or as unsigned.
fn integer(number: Number, ty: Type, width: u32, signedness: Signedness) -> Result<Attribute, String> {
    let fits = |bits: u64, is_power_of_two: bool| match (number.is_negative, signedness) {
        _ if bits == 0 => true,
        (true, Signedness::Unsigned) => false,
        (true, _) => bits < width.into() || bits == width.into() && is_power_of_two,
        (false, Signedness::Signed) => bits < width.into(),
        (false, _) => bits <= width.into(),
    };
    let too_large = || format!("this integer does not fit in `{ty}`");
    if width <= 64 {
        let magnitude =
            number.magnitude().filter(|&value| fits((64 - value.leading_zeros()).into(), value.is_power_of_two()));
        let magnitude = magnitude.ok_or_else(too_large)? as i64;
        return Ok(Attribute::integer(if number.is_negative { magnitude.wrapping_neg() } else { magnitude }, ty));
    }
    if width > MAX_CONSTANT_WIDTH {
        return Err(too_wide());
    }
    let magnitude =
        number.wide_magnitude().filter(|value| fits(value.bits(), value.count_ones() == 1)).ok_or_else(too_large)?;
    let is_negative = number.is_negative && magnitude != BigUint::ZERO;
    Ok(Attribute::Wide(Arc::new(if is_negative { (BigUint::from(1_u8) << width) - magnitude } else { magnitude }), ty))
}

pub(super) fn too_wide() -> String {
    format!("an integer constant has at most {MAX_CONSTANT_WIDTH} bits")
}

/// As in MLIR, a decimal number is first rounded to an `f64`, and a hexadecimal one gives the bits.
fn float_bits(number: Number, kind: FloatKind) -> Result<u128, String> {
    if number.is_float {
        let value = number.digits.parse::<f64>().map_err(|error| error.to_string())?;
        return Ok(kind.encode(if number.is_negative { -value } else { value }));
    }
    if number.radix == 10 {
        return Err(format!("a float needs a decimal point: write `{}.0`", number.digits));
    }
    let bits = u128::from_str_radix(number.digits, 16).ok();
    let bits = bits.filter(|bits| !number.is_negative && 128 - bits.leading_zeros() <= kind.width());
    bits.ok_or_else(|| format!("a hexadecimal `{}` gives its {} bits, and has no sign", kind.name(), kind.width()))
}
