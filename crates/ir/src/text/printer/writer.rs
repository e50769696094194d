//! The output and its smallest pieces. Types and attributes are written here without a module, as `Display` needs.

use std::fmt::{self, Write};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::text::parser::{continues_word, starts_word};
use crate::{AffineExpr, AffineMap, Attribute, IntegerSet, LocationAttribute, Type};

#[derive(Default)]
pub(super) struct Writer {
    pub out: String,
    /// `None` writes everything in place.
    pub aliases: Option<Aliases>,
    /// The text of the types that have been written, if they are worth keeping.
    pub type_texts: Option<FxHashMap<Type, Box<str>>>,
    pub used_resources: FxHashSet<Arc<str>>,
}

/// The number of each alias, in the order of first use.
#[derive(Default)]
pub(super) struct Aliases {
    pub maps: FxHashMap<AffineMap, usize>,
    pub sets: FxHashMap<IntegerSet, usize>,
    pub locations: FxHashMap<Arc<LocationAttribute>, usize>,
    /// The definitions of the locations' aliases.
    pub trailer: String,
}

impl Writer {
    pub fn for_module(uses_aliases: bool) -> Self {
        Self { aliases: uses_aliases.then(Aliases::default), type_texts: Some(FxHashMap::default()), ..Self::default() }
    }

    /// Puts the definitions of maps and sets in front of the output, and those of locations behind it.
    pub fn define_aliases(&mut self) {
        fn in_order<T>(numbered: FxHashMap<T, usize>) -> Vec<(T, usize)> {
            let mut items: Vec<_> = numbered.into_iter().collect();
            items.sort_unstable_by_key(|&(_, number)| number);
            items
        }
        let Some(aliases) = self.aliases.take() else { return };
        let maps = in_order(aliases.maps).into_iter().map(|(map, number)| ("#map", number, Attribute::AffineMap(map)));
        let sets = in_order(aliases.sets).into_iter().map(|(set, number)| ("#set", number, Attribute::IntegerSet(set)));
        let mut header = Self::default();
        for (stem, number, value) in maps.chain(sets) {
            header.alias(stem, number);
            header.text(" = ");
            header.attribute(&value);
            header.text("\n");
        }
        self.out.insert_str(0, &header.out);
        self.text(&aliases.trailer);
    }

    pub fn alias(&mut self, stem: &str, number: usize) {
        self.text(stem);
        if number != 0 {
            self.unsigned(number as u64);
        }
    }

    #[inline]
    pub fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    pub fn display(&mut self, value: impl fmt::Display) {
        write!(self.out, "{value}").expect("a string takes any text");
    }

    pub fn bool(&mut self, value: bool) {
        self.text(if value { "true" } else { "false" });
    }

    pub fn integer(&mut self, value: i64) {
        if value < 0 {
            self.out.push('-');
        }
        self.unsigned(value.unsigned_abs());
    }

    pub fn unsigned(&mut self, value: u64) {
        if value >= 10 {
            self.unsigned(value / 10);
        }
        self.out.push(char::from(b'0' + (value % 10) as u8));
    }

    pub fn string(&mut self, bytes: &[u8]) {
        self.out.push('"');
        for &byte in bytes {
            match byte {
                b'\\' => self.text("\\\\"),
                b' '..=b'~' if byte != b'"' => self.out.push(byte.into()),
                _ => {
                    self.out.push('\\');
                    self.hex_byte(byte);
                }
            }
        }
        self.out.push('"');
    }

    pub fn hex_string(&mut self, parts: &[&[u8]]) {
        self.text("\"0x");
        parts.iter().copied().flatten().for_each(|&byte| self.hex_byte(byte));
        self.out.push('"');
    }

    fn hex_byte(&mut self, byte: u8) {
        self.out.extend([byte >> 4, byte & 15].map(|digit| char::from(b"0123456789ABCDEF"[usize::from(digit)])));
    }

    pub fn word_or_string(&mut self, name: &[u8]) {
        if name.first().is_some_and(|&first| starts_word(first)) && name.iter().all(|&byte| continues_word(byte)) {
            self.out.extend(name.iter().map(|&byte| char::from(byte)));
        } else {
            self.string(name);
        }
    }

    pub fn symbol_name(&mut self, name: &[u8]) {
        self.out.push('@');
        self.word_or_string(name);
    }

    /// `open item, item close`
    pub fn list<T>(
        &mut self,
        open: &str,
        items: impl IntoIterator<Item = T>,
        close: &str,
        mut write: impl FnMut(&mut Self, T),
    ) {
        self.text(open);
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.text(", ");
            }
            write(self, item);
        }
        self.text(close);
    }
}

macro_rules! display {
    ($($ty:ty: $write:expr;)*) => {$(
        impl fmt::Display for $ty {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                let (mut writer, write): (_, fn(&mut Writer, &Self)) = (Writer::default(), $write);
                write(&mut writer, self);
                f.pad(&writer.out)
            }
        }
    )*};
}

display! {
    Type: |writer, ty| writer.ty(*ty);
    Attribute: Writer::attribute;
    AffineExpr: Writer::plain_affine_expression;
    AffineMap: Writer::affine_map;
    IntegerSet: Writer::integer_set;
}
