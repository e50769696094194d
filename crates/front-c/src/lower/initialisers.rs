//! The initialisers of local variables and compound literals.

use super::places::Place;
use super::scalars::LONG;
use super::{Lowerer, Lowering};
use crate::syntax::{Designator, ExprKind, Initialiser};
use crate::types::{Field, Length, Type};

/// An array with more elements than this is cleared by a loop.
const MAX_WRITTEN_OUT: u64 = 16;

type Items<'i> = &'i [(Box<[Designator]>, Initialiser)];

impl Lowerer<'_, '_> {
    pub(super) fn initialise(&mut self, place: Place, initialiser: &Initialiser) -> Lowering<()> {
        let types = &self.unit.typing.types;
        self.at(self.token, |this| match (initialiser, this.part_count(place.ty)) {
            (&Initialiser::Value(value), _) if types.as_array(place.ty).is_none() => this.set(place, value),
            (Initialiser::List(items), Some(count)) => this.initialise_parts(place, count, items),
            (Initialiser::List(items), None) if types.as_record(place.ty).is_none() => match &items[..] {
                [] => this.clear(place),
                [(_, only), ..] => this.initialise(place, only),
            },
            _ => this.stop("it initialises a union, or an array with a string", "declare it outside the loop"),
        })
    }

    /// The number of members of a struct, or of elements of an array.
    fn part_count(&self, ty: Type) -> Option<u64> {
        match (self.unit.typing.types.as_record(ty), self.unit.typing.types.as_array(ty)) {
            (Some(record), _) if !record.is_union => Some(record.fields.len() as u64),
            (_, Some((_, Length::Fixed(length)))) => Some(length),
            _ => None,
        }
    }

    fn initialise_parts(&mut self, place: Place, count: u64, mut items: Items) -> Lowering<()> {
        let is_flat = |this: &Self, index| this.part_count(this.part_type(place.ty, index)).is_none();
        let is_whole = |(index, (designators, item)): (u64, &(Box<[Designator]>, Initialiser))| {
            designators.is_empty() && (matches!(item, Initialiser::List(_)) || is_flat(self, index))
        };
        if items.len() as u64 != count || !(0..).zip(items).all(is_whole) {
            self.clear(place)?;
        }
        // Where an item without designators goes.
        let mut next = Some(0);
        while let Some((designators, _)) = items.first() {
            let (mut part, mut path) = (place, Vec::new());
            for designator in designators {
                path.push(self.designated(part.ty, *designator));
                part = self.numbered_part(part, path[path.len() - 1])?;
            }
            if designators.is_empty() {
                part = self.numbered_part(place, next)?;
            }
            items = self.initialise_from(part, items)?;
            next = match path[..] {
                [] => next,
                [index] => index,
                _ => None,
            }
            .map(|index| index + 1);
        }
        Ok(())
    }

    /// Gives `place` the first item, or as many as it has scalars if its braces are left out. Returns the others.
    fn initialise_from<'i>(&mut self, place: Place, mut items: Items<'i>) -> Lowering<Items<'i>> {
        let Some(count) =
            self.part_count(place.ty).filter(|&count| count > 0 && self.leaves_out_braces(place.ty, &items[0].1))
        else {
            return self.initialise(place, &items[0].1).map(|()| &items[1..]);
        };
        for index in 0..count {
            if index > 0 && items.first().is_none_or(|(designators, _)| !designators.is_empty()) {
                break;
            }
            let part = self.numbered_part(place, Some(index))?;
            items = self.initialise_from(part, items)?;
        }
        Ok(items)
    }

    fn designated(&self, ty: Type, designator: Designator) -> Option<u64> {
        match designator {
            Designator::Elements(first, last) => {
                (*self.unit.typing.constants.get(&first).filter(|_| first == last)?).try_into().ok()
            }
            Designator::Member(name) => {
                let fields = &self.unit.typing.types.as_record(ty)?.fields;
                fields.iter().position(|field| field.name == Some(name)).map(|index| index as u64)
            }
        }
    }

    fn leaves_out_braces(&self, ty: Type, item: &Initialiser) -> bool {
        let &Initialiser::Value(value) = item else { return false };
        let is_string = matches!(self.unit.tree.expressions[value].kind, ExprKind::String);
        !is_string && (self.unit.typing.types.as_array(ty).is_some() || !ty.is_like(self.type_of(value)))
    }

    fn part_type(&self, whole: Type, index: u64) -> Type {
        let types = &self.unit.typing.types;
        types.target(whole).unwrap_or_else(|| types.as_record(whole).expect("it has parts").fields[index as usize].ty)
    }

    /// A member of a struct, or an element of an array.
    fn numbered_part(&mut self, whole: Place, index: Option<u64>) -> Lowering<Place> {
        let types = &self.unit.typing.types;
        let Some(index) = index.filter(|&index| Some(index) < self.part_count(whole.ty)) else {
            return self
                .stop("this initialiser is not understood", "give each array and struct in it braces of its own");
        };
        let ty = self.part_type(whole.ty, index);
        let field = match (types.as_record(whole.ty), self.address(whole)) {
            (Some(record), _) => record.fields[index as usize],
            (None, Ok(base)) => {
                let index = self.number(index.into(), LONG)?.value;
                return self.element(base.value, index, ty).map(|address| self.in_memory(address, ty));
            }
            (None, Err(_)) => {
                Field { name: None, ty, offset: index * types.size(ty).expect("cells have sizes"), is_packed: false }
            }
        };
        Ok(self.part(whole, field))
    }

    fn clear(&mut self, place: Place) -> Lowering<()> {
        let Some(count) = self.part_count(place.ty) else {
            if self.unit.typing.types.as_array(place.ty).is_some() {
                return self.stop("it initialises an array of unknown length", "declare it outside the loop");
            }
            let zero = self.number(0, self.scalar(place.ty)?)?;
            return self.store(place, zero).map(drop);
        };
        if let (Some((element, _)), Ok(base), true) =
            (self.unit.typing.types.as_array(place.ty), self.address(place), count > MAX_WRITTEN_OUT)
        {
            let count = self.number(count.into(), LONG)?.value;
            return self.counted_loop(count, |this, index| {
                let address = this.element(base.value, index, element)?;
                this.clear(this.in_memory(address, element))
            });
        }
        (0..count).try_for_each(|index| {
            self.at(self.token, |this| this.numbered_part(place, Some(index)).and_then(|part| this.clear(part)))
        })
    }
}
