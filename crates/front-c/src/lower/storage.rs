//! Makes room for variables and temporaries: cells for those that can be split into scalars, and memory for the others.

use loopwright_dialects::llvm;
use loopwright_ir::{Attribute, Type as IrType};

use super::places::{Owner, Place};
use super::{Lowerer, Lowering};
use crate::flow::Usage;
use crate::syntax::{Decl, Expr};
use crate::types::{Field, Length, Qualifiers, Type, TypeKind};

/// A struct with more scalars than this is not split into cells, or copied.
const MAX_LEAVES: usize = 32;

/// One scalar of an object.
pub struct Leaf {
    pub field: Field,
    /// How C reaches it from the object: `.position.x`.
    pub path: String,
}

impl Lowerer<'_, '_> {
    pub(super) fn copied_leaves(&self, ty: Type) -> Lowering<Vec<Leaf>> {
        let reason = "it copies a union, or a struct that is large or has parts other than numbers and pointers";
        self.leaves(ty, true).map_or_else(|| self.scalar_or(ty, reason), Ok)
    }

    fn scalar_or<T>(&self, ty: Type, reason: &str) -> Lowering<T> {
        if !matches!(self.unit.typing.types.kind(ty), TypeKind::Record(_)) {
            self.scalar(ty)?;
        }
        self.stop(reason, "use a pointer to it, or copy the members that are needed")
    }

    /// The scalars of a type, if they are few and do not overlap.
    pub(super) fn leaves(&self, ty: Type, allows_arrays: bool) -> Option<Vec<Leaf>> {
        let types = &self.unit.typing.types;
        let (mut leaves, mut budget) = (Vec::new(), 4 * MAX_LEAVES);
        let mut pending =
            vec![Leaf { field: Field { name: None, ty, offset: 0, is_packed: false }, path: String::new() }];
        while let Some(Leaf { field: whole, path }) = pending.pop() {
            let parts: Vec<Field> = match (types.as_record(whole.ty), types.as_array(whole.ty)) {
                (Some(record), _) if !record.is_union && record.fields.len() <= MAX_LEAVES => record.fields.clone(),
                (_, Some((ty, Length::Fixed(length)))) if allows_arrays && length <= MAX_LEAVES as u64 => {
                    let size = types.size(ty)?;
                    (0..length).map(|index| Field { name: None, ty, offset: index * size, is_packed: false }).collect()
                }
                (None, None) if leaves.len() < MAX_LEAVES && self.is_scalar(whole.ty) => {
                    leaves.push(Leaf { field: whole, path });
                    continue;
                }
                _ => return None,
            };
            budget = budget.checked_sub(parts.len())?;
            pending.extend(parts.into_iter().rev().map(|part| {
                let (offset, is_packed) = (whole.offset + part.offset, whole.is_packed || part.is_packed);
                let path = part.name.map_or(path.clone(), |name| format!("{path}.{}", self.unit.spell(name)));
                Leaf { field: Field { ty: part.ty.with(whole.ty.qualifiers), offset, is_packed, ..part }, path }
            }));
        }
        Some(leaves)
    }

    fn is_scalar(&self, ty: Type) -> bool {
        let types = &self.unit.typing.types;
        types.as_integer(ty).is_some() || matches!(types.kind(ty), TypeKind::Real(_) | TypeKind::Pointer(_))
    }

    /// The scalars of a variable, if it can live in cells: no pointer can change it.
    pub(super) fn private_leaves(&self, declaration: Decl) -> Option<Vec<Leaf>> {
        let (unit, data) = (self.unit, &self.unit.tree.declarations[declaration]);
        let ty = unit.typing.declarations[declaration];
        let is_reached = unit.flow.usage[data.entity].intersects(Usage::ESCAPES | Usage::REPLACEABLE);
        let are_all_uses_seen =
            data.is_automatic() || unit.is_static(declaration) && unit.shows_all_uses() && self.is_scalar(ty);
        let is_constant = ty.qualifiers == Qualifiers::CONST && self.is_scalar(ty);
        self.leaves(ty, false).filter(|_| !is_reached && (are_all_uses_seen || is_constant))
    }

    /// Makes room for a variable of the region, or of a function that is inlined.
    pub(super) fn declare(&mut self, variable: Decl) -> Lowering<Place> {
        let (ty, name) = (self.unit.typing.declarations[variable], self.unit.name(variable));
        if let Some(leaves) = self.private_leaves(variable) {
            self.interface.known.insert(variable);
            return self.make_cells(Owner::Variable(variable), ty, &name, leaves);
        }
        let types = &self.unit.typing.types;
        if types.as_array(ty).is_some() && types.size(ty).is_none() {
            return self
                .stop(format!("it declares `{name}`, an array of variable length"), "declare it outside the loop");
        }
        let memory_type = self.memory_type(ty)?;
        let address = llvm::Alloca::build(&mut self.builder(), memory_type);
        if let Some((op, alignment)) = self.module.defining_op(address).zip(types.alignment(ty)) {
            self.module.attributes_mut(op).set("alignment", Attribute::integer(alignment as i64, IrType::i64()));
        }
        self.module.set_value_name(address, &name);
        self.objects.insert(variable, address);
        Ok(self.in_memory(address, ty))
    }

    /// Makes room for the value of an expression.
    pub(super) fn temporary(&mut self, expression: Expr) -> Lowering<Place> {
        let ty = self.type_of(expression);
        self.make_cells(Owner::Temporary(expression), ty, &self.unit.quote(expression), self.copied_leaves(ty)?)
    }

    fn make_cells(&mut self, owner: Owner, ty: Type, name: &str, leaves: Vec<Leaf>) -> Lowering<Place> {
        for leaf in leaves {
            let scalar = self.scalar(leaf.field.ty)?;
            let cell = llvm::Alloca::build(&mut self.builder(), scalar.ir());
            self.module.set_value_name(cell, &format!("{name}{}", leaf.path));
            self.cells.insert((owner, leaf.field.offset), cell);
        }
        Ok(self.in_cells(owner, ty))
    }
}
