//! Attributes, except for elements and locations.

use num_bigint::BigUint;

use super::Writer;
use crate::{Attribute, FloatKind, Name, Signedness, Type, TypeKind};

impl Writer {
    pub fn attribute(&mut self, attribute: &Attribute) {
        self.untyped_attribute(attribute);
        if let Some(ty) = attribute.ty().filter(|&ty| !(ty == Type::i1() && attribute.as_integer().is_some())) {
            self.text(" : ");
            self.ty(ty);
        }
    }

    /// Leaves out `: i64` and `: f64` where the number itself shows them.
    pub fn short_attribute(&mut self, attribute: &Attribute) {
        match *attribute {
            Attribute::Integer(value, ty) if ty == Type::i64() => self.integer(value),
            Attribute::Float(bits, ty)
                if ty == Type::f64()
                    && let Some(text) = FloatKind::F64.decimal(bits.into()) =>
            {
                self.text(&text)
            }
            _ => self.attribute(attribute),
        }
    }

    pub fn untyped_attribute(&mut self, attribute: &Attribute) {
        match attribute {
            Attribute::Unit => self.text("unit"),
            Attribute::Integer(value, ty) if *ty == Type::i1() => self.bool(*value != 0),
            Attribute::Integer(value, ty) => self.number(*value as u64, *ty),
            Attribute::Float(bits, ty) => self.number(*bits, *ty),
            Attribute::Wide(bits, ty) => self.wide_number(bits, *ty),
            Attribute::String(text, _) => self.string(text),
            Attribute::Type(ty) => self.ty(*ty),
            Attribute::Array(items) => self.list("[", items.iter(), "]", Self::short_attribute),
            Attribute::Dictionary(entries) => self.list("{", [entries.iter()], "}", Self::entries),
            Attribute::Symbol(path) => {
                for (index, name) in path.iter().enumerate() {
                    self.text(if index == 0 { "" } else { "::" });
                    self.symbol_name(name);
                }
            }
            Attribute::AffineMap(map) => match &mut self.aliases {
                Some(aliases) => {
                    let next = aliases.maps.len();
                    let number = *aliases.maps.entry(map.clone()).or_insert(next);
                    self.alias("#map", number);
                }
                None => self.list("affine_map<", [map], ">", Self::affine_map),
            },
            Attribute::IntegerSet(set) => match &mut self.aliases {
                Some(aliases) => {
                    let next = aliases.sets.len();
                    let number = *aliases.sets.entry(set.clone()).or_insert(next);
                    self.alias("#set", number);
                }
                None => self.list("affine_set<", [set], ">", Self::integer_set),
            },
            Attribute::Strided(strided) => self.strided(strided),
            Attribute::DenseArray(array) => self.dense_array(array),
            Attribute::Dense(_) | Attribute::DenseStrings(..) => {
                self.list("dense<", [attribute], ">", |writer, elements| writer.elements(elements, true));
            }
            Attribute::DenseResource(key, _) => {
                self.used_resources.insert(key.clone());
                self.list("dense_resource<", [key.as_bytes()], ">", Self::word_or_string);
            }
            Attribute::Sparse(sparse) => self.sparse(sparse),
            Attribute::Location(location) => self.location_in_place(location),
            Attribute::Distinct(distinct) => {
                self.display(format_args!("distinct[{}]", distinct.id));
                let referenced = Some(&distinct.referenced).filter(|&referenced| *referenced != Attribute::Unit);
                self.list("<", referenced, ">", Self::attribute);
            }
            Attribute::Opaque(opaque, _) => self.display(format_args!("#{}", opaque.0)),
        }
    }

    /// `name = value, flag`
    pub fn entries<'a>(&mut self, entries: impl Iterator<Item = (Name, &'a Attribute)>) {
        self.list("", entries, "", |writer, (name, value)| {
            writer.word_or_string(name.as_str().as_bytes());
            if *value != Attribute::Unit {
                writer.text(" = ");
                writer.attribute(value);
            }
        });
    }

    /// The number of type `ty` that is in the low bits of `bits`.
    pub fn number(&mut self, bits: u64, ty: Type) {
        let spare_bits = 64 - ty.width().unwrap_or(64);
        let raised = bits.unbounded_shl(spare_bits);
        match *ty.kind() {
            TypeKind::Float(kind) => self.float((raised >> spare_bits).into(), kind),
            TypeKind::Integer { signedness: Signedness::Unsigned, .. } => {
                self.unsigned(raised.unbounded_shr(spare_bits))
            }
            _ => self.integer((raised as i64).unbounded_shr(spare_bits)),
        }
    }

    pub fn wide_number(&mut self, bits: &BigUint, ty: Type) {
        match *ty.kind() {
            TypeKind::Float(kind) => self.float(bits.try_into().expect("a float has at most 128 bits"), kind),
            TypeKind::Integer { width, signedness }
                if signedness != Signedness::Unsigned && bits.bit((width - 1).into()) =>
            {
                self.display(format_args!("-{}", (BigUint::from(1_u8) << width) - bits));
            }
            _ => self.display(bits),
        }
    }

    fn float(&mut self, bits: u128, kind: FloatKind) {
        match kind.decimal(bits) {
            Some(text) => self.text(&text),
            None => self.display(format_args!("0x{bits:X}")),
        }
    }
}
