//! The initialisers of local variables and compound literals.

use super::places::Place;
use super::scalars::{LONG, Scalar};
use super::{Lowerer, Lowering};
use crate::syntax::{Designator, ExprKind, Initialiser};
use crate::types::{Field, Length, Type};

/// An array with more elements than this is cleared by a loop.
const MAX_WRITTEN_OUT: u64 = 16;

type Items = [(Box<[Designator]>, Initialiser)];

impl Lowerer<'_, '_> {
    pub(super) fn initialise(&mut self, place: Place, initialiser: &Initialiser) -> Lowering<()> {
        let types = &self.unit.typing.types;
        let count = match (types.as_record(place.ty), types.as_array(place.ty)) {
            (Some(record), _) if !record.is_union => Some(record.fields.len() as u64),
            (_, Some((_, Length::Fixed(length)))) => Some(length),
            _ => None,
        };
        self.at(self.token, |this| match (initialiser, count) {
            (&Initialiser::Value(value), _) if types.as_array(place.ty).is_none() => this.set(place, value),
            (Initialiser::List(items), Some(count)) => this.initialise_parts(place, count, items),
            (Initialiser::List(items), None) if types.as_record(place.ty).is_none() => match &items[..] {
                [] => this.clear(place),
                [(_, only), ..] => this.initialise(place, only),
            },
            _ => this.stop("it initialises a union, or an array with a string", "declare it outside the loop"),
        })
    }

    fn initialise_parts(&mut self, place: Place, count: u64, items: &Items) -> Lowering<()> {
        if let [(designators, Initialiser::Value(only))] = items
            && designators.is_empty()
            && self.unit.typing.constants.get(only) == Some(&0)
        {
            return self.clear(place);
        }
        if (items.len() as u64) < count || items.iter().any(|(designators, _)| !designators.is_empty()) {
            self.clear(place)?;
        }
        let mut next = 0;
        for (designators, item) in items {
            let index = if designators.is_empty() { Some(next) } else { self.designated(place.ty, designators) };
            let part =
                index.filter(|&index| index < count).map(|index| self.numbered_part(place, index)).transpose()?;
            let Some((index, part)) = index.zip(part).filter(|(_, part)| !self.leaves_out_braces(part.ty, item)) else {
                return self
                    .stop("this initialiser is not understood", "give each array and struct in it braces of its own");
            };
            self.initialise(part, item)?;
            next = index + 1;
        }
        Ok(())
    }

    fn designated(&self, ty: Type, designators: &[Designator]) -> Option<u64> {
        match *designators {
            [Designator::Elements(first, last)] if first == last => {
                (*self.unit.typing.constants.get(&first)?).try_into().ok()
            }
            [Designator::Member(name)] => {
                let fields = &self.unit.typing.types.as_record(ty)?.fields;
                fields.iter().position(|field| field.name == Some(name)).map(|index| index as u64)
            }
            _ => None,
        }
    }

    fn leaves_out_braces(&self, ty: Type, item: &Initialiser) -> bool {
        let (types, &Initialiser::Value(value)) = (&self.unit.typing.types, item) else { return false };
        let is_string = matches!(self.unit.tree.expressions[value].kind, ExprKind::String);
        types.as_array(ty).is_some() && !is_string || types.as_record(ty).is_some() && !ty.is_like(self.type_of(value))
    }

    /// A member of a struct, or an element of an array.
    fn numbered_part(&mut self, whole: Place, index: u64) -> Lowering<Place> {
        let types = &self.unit.typing.types;
        let Some((ty, _)) = types.as_array(whole.ty) else {
            return Ok(self.part(whole, types.as_record(whole.ty).expect("it has parts").fields[index as usize]));
        };
        if let Ok(base) = self.address(whole) {
            let index = self.number(index.into(), LONG)?.value;
            return self.element(base.value, index, ty).map(|address| self.in_memory(address, ty));
        }
        let offset = index * types.size(ty).expect("cells have sizes");
        Ok(self.part(whole, Field { name: None, ty, offset, is_packed: false }))
    }

    fn clear(&mut self, place: Place) -> Lowering<()> {
        let types = &self.unit.typing.types;
        let count = match (types.as_record(place.ty), types.as_array(place.ty)) {
            (Some(record), _) if !record.is_union => record.fields.len() as u64,
            (_, Some((element, Length::Fixed(length)))) => match self.address(place) {
                Ok(base) if length > MAX_WRITTEN_OUT => {
                    let count = self.number(length.into(), LONG)?.value;
                    return self.counted_loop(count, |this, index| {
                        let address = this.element(base.value, index, element)?;
                        this.clear(this.in_memory(address, element))
                    });
                }
                _ => length,
            },
            _ => {
                let scalar = if types.as_array(place.ty).is_some() { Scalar::Pointer } else { self.scalar(place.ty)? };
                return self.number(0, scalar).and_then(|zero| self.store(place, zero)).map(drop);
            }
        };
        (0..count).try_for_each(|index| {
            self.at(self.token, |this| this.numbered_part(place, index).and_then(|part| this.clear(part)))
        })
    }
}
