//! Where objects are, and how they are read, written and copied.
//!
//! A variable whose address is never taken has no memory that a pointer could reach. Each scalar of it is a *cell*: an
//! alloca of its own. The value of a struct is a place too, in the cells of a temporary if need be.

use loopwright_dialects::arith;
use loopwright_dialects::llvm::{self, GepIndex};
use loopwright_ir::{Type as IrType, Value};

use super::scalars::{Operand, Scalar};
use super::{Lowerer, Lowering};
use crate::lex::{Operator, Symbol, Token};
use crate::syntax::{Decl, Expr, ExprKind, Unary};
use crate::types::{Field, Type, TypeKind};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    Variable(Decl),
    Temporary(Expr),
}

#[derive(Clone, Copy)]
pub struct Place {
    pub ty: Type,
    home: Home,
    /// Where the lvalue begins. Its accesses are located there.
    token: Token,
}

#[derive(Clone, Copy)]
enum Home {
    Memory {
        address: Value,
        is_packed: bool,
    },
    /// From this offset on.
    Cells(Owner, u64),
}

impl Place {
    pub fn is_in_cells(self) -> bool {
        matches!(self.home, Home::Cells(..))
    }
}

impl Lowerer<'_, '_> {
    pub(super) fn place(&mut self, expression: Expr) -> Lowering<Place> {
        let expression = self.unit.typing.chosen(expression);
        self.at(self.unit.tree.expressions[expression].first, |this| this.locate(expression))
    }

    fn locate(&mut self, expression: Expr) -> Lowering<Place> {
        let ty = self.type_of(expression);
        match self.unit.tree.expressions[expression].kind {
            ExprKind::Name(declaration) => self.variable(declaration),
            ExprKind::Unary(Unary::Dereference, pointer) => {
                match self.unit.tree.named(pointer).and_then(|name| self.borrowed.get(&name)) {
                    Some(place) => Ok(Place { ty, token: self.token, ..*place }),
                    None => self.value(pointer).and_then(|pointer| self.pointed_to(pointer, ty)),
                }
            }
            ExprKind::Index(lhs, rhs) => {
                let mut place =
                    self.binary(Operator::Add, lhs, rhs).and_then(|pointer| self.pointed_to(pointer, ty))?;
                if let Home::Memory { is_packed, .. } = &mut place.home {
                    *is_packed = self.is_packed_member(lhs);
                }
                Ok(place)
            }
            ExprKind::Member(record, name) => self.place(record).and_then(|record| self.member(record, name, ty)),
            ExprKind::CompoundLiteral(_, ref initialiser) => {
                let place = self.temporary(expression)?;
                self.initialise(place, initialiser).map(|()| place)
            }
            ExprKind::Assign(None, lhs, rhs) => {
                let places = self.unordered([rhs, lhs], Self::place)?;
                let (source, destination) = (places[0], places[1]);
                self.copy(source, destination).map(|()| destination)
            }
            ExprKind::Conditional(condition, Some(then), otherwise) => {
                let place = self.temporary(expression)?;
                self.if_else(condition, |this, holds| this.set(place, if holds { then } else { otherwise }))
                    .map(|()| place)
            }
            ExprKind::Comma(lhs, rhs) => self.effects(lhs).and_then(|()| self.place(rhs)),
            ExprKind::Block(block) => self.all_but_last(block).and_then(|last| self.place(last)),
            ExprKind::Call(callee, ref arguments) => self.call_for_place(expression, callee, arguments),
            _ => self.scalar(ty).and_then(|_| self.unknown(expression)),
        }
    }

    /// Whether an array is a part of a packed struct.
    fn is_packed_member(&self, mut array: Expr) -> bool {
        let types = &self.unit.typing.types;
        while !matches!(types.kind(self.type_of(array)), TypeKind::Pointer(_)) {
            array = match self.unit.tree.expressions[array].kind {
                ExprKind::Member(record, name) => {
                    let field = types.as_record(self.type_of(record)).and_then(|record| record.by_name.get(&name));
                    if field.is_some_and(|field| field.is_packed) {
                        return true;
                    }
                    record
                }
                ExprKind::Index(outer, _) => outer,
                _ => break,
            };
        }
        false
    }

    fn pointed_to(&self, pointer: Operand, ty: Type) -> Lowering<Place> {
        match pointer.scalar {
            Scalar::Pointer => Ok(self.in_memory(pointer.value, ty)),
            _ => self.stop("it reads through something that is not a pointer", ""),
        }
    }

    pub(super) fn in_memory(&self, address: Value, ty: Type) -> Place {
        Place { ty, home: Home::Memory { address, is_packed: false }, token: self.token }
    }

    pub(super) fn in_cells(&self, owner: Owner, ty: Type) -> Place {
        Place { ty, home: Home::Cells(owner, 0), token: self.token }
    }

    fn member(&mut self, record: Place, name: Symbol, ty: Type) -> Lowering<Place> {
        let types = &self.unit.typing.types;
        let (&TypeKind::Record(tag), Some(layout)) = (types.kind(record.ty), types.as_record(record.ty)) else {
            return self.stop(
                "it uses a struct whose layout Loopwright does not know",
                "copy the member to a variable outside the loop",
            );
        };
        let Some(&field) = layout.by_name.get(&name) else {
            return self.stop("it uses a member that its struct lacks", "");
        };
        if let TypeKind::Unknown(what) = types.kind(ty) {
            return self.stop(
                format!("it uses `{}`, which is {what}", self.unit.tokens.name(name)),
                "give the member a plain type",
            );
        }
        let place = self.part(record, Field { ty, ..field });
        if let Home::Memory { address, .. } = place.home {
            self.layouts.insert((tag, Some(name)));
            self.module.set_value_name(address, &self.unit.tokens.name(name));
        }
        Ok(place)
    }

    pub(super) fn part(&mut self, whole: Place, field: Field) -> Place {
        let home = match whole.home {
            Home::Cells(owner, offset) => Home::Cells(owner, offset + field.offset),
            Home::Memory { address, is_packed } => {
                let builder = &mut self.builder();
                let offset = i32::try_from(field.offset).map(GepIndex::Constant);
                let offset = offset.unwrap_or_else(|_| {
                    GepIndex::Value(arith::Constant::integer(builder, field.offset as i64, IrType::i64()))
                });
                let address = llvm::GetElementPtr::build(builder, address, IrType::i8(), &[offset]);
                Home::Memory { address, is_packed: is_packed || field.is_packed }
            }
        };
        Place { ty: field.ty.with(whole.ty.qualifiers), home, token: self.token }
    }

    pub(super) fn address(&self, place: Place) -> Lowering<Operand> {
        match place.home {
            Home::Memory { address, .. } => Ok(Scalar::Pointer.of(address)),
            Home::Cells(..) => self.stop("it takes the address of a temporary", "declare a variable for it"),
        }
    }

    pub(super) fn load(&mut self, place: Place) -> Lowering<Operand> {
        self.at(place.token, |this| {
            let (address, scalar) = this.access(place)?;
            this.note_place(place, false);
            this.interface.loads_pointers |= scalar == Scalar::Pointer && matches!(place.home, Home::Memory { .. });
            Ok(scalar.of(llvm::Load::build(&mut this.builder(), address, scalar.ir())))
        })
    }

    /// Returns the value as it is stored.
    pub(super) fn store(&mut self, place: Place, operand: Operand) -> Lowering<Operand> {
        self.at(place.token, |this| {
            let (address, scalar) = this.access(place)?;
            let value = this.convert(operand, scalar)?;
            llvm::Store::build(&mut this.builder(), value, address);
            this.note_place(place, true);
            Ok(scalar.of(value))
        })
    }

    fn note_place(&mut self, place: Place, is_store: bool) {
        match place.home {
            Home::Memory { address, .. } => self.note_memory(address, is_store),
            Home::Cells(Owner::Variable(variable), _) => self.note_variable(variable, is_store),
            Home::Cells(Owner::Temporary(_), _) => {}
        }
    }

    fn access(&mut self, place: Place) -> Lowering<(Value, Scalar)> {
        self.check_plain(place.ty)?;
        let (scalar, size) = (self.scalar(place.ty)?, self.unit.typing.types.size(place.ty));
        match place.home {
            Home::Cells(owner, offset) => match self.cells.get(&(owner, offset)) {
                Some(&cell) => Ok((cell, scalar)),
                None => self.stop("it uses a part of a struct that is not a scalar", ""),
            },
            Home::Memory { is_packed, .. }
                if is_packed && size != Some(1) || self.unit.typing.types.alignment(place.ty) < size =>
            {
                self.stop(
                    "it accesses a value that may not be aligned",
                    "declare it without `packed` or a lower alignment",
                )
            }
            Home::Memory { address, .. } => Ok((address, scalar)),
        }
    }

    /// Gives a place the value of an expression.
    pub(super) fn set(&mut self, place: Place, expression: Expr) -> Lowering<()> {
        let values = self.values(expression, place.ty)?;
        self.store_all(place, values)
    }

    /// The scalars of an expression that is assigned to something of type `ty`.
    pub(super) fn values(&mut self, expression: Expr, ty: Type) -> Lowering<Vec<Operand>> {
        match self.unit.typing.types.kind(ty) {
            TypeKind::Record(_) if !ty.is_like(self.type_of(expression)) => self.unknown(expression),
            TypeKind::Record(_) => self.place(expression).and_then(|source| self.load_all(source)),
            _ => Ok(vec![self.value(expression)?]),
        }
    }

    fn copy(&mut self, source: Place, destination: Place) -> Lowering<()> {
        let values = self.load_all(source)?;
        self.store_all(destination, values)
    }

    fn load_all(&mut self, place: Place) -> Lowering<Vec<Operand>> {
        self.parts(place)?.into_iter().map(|part| self.load(part)).collect()
    }

    pub(super) fn store_all(&mut self, place: Place, values: Vec<Operand>) -> Lowering<()> {
        self.parts(place)?.into_iter().zip(values).try_for_each(|(part, value)| self.store(part, value).map(drop))
    }

    fn parts(&mut self, place: Place) -> Lowering<Vec<Place>> {
        let &TypeKind::Record(tag) = self.unit.typing.types.kind(place.ty) else { return Ok(vec![place]) };
        self.layouts.insert((tag, None));
        Ok(self.copied_leaves(place.ty)?.into_iter().map(|leaf| self.part(place, leaf.field)).collect())
    }
}
