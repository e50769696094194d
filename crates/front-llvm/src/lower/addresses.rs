//! Addresses, loads and stores.

use loopwright_dialects::llvm::{self, GepIndex, GetElementPtr};
use loopwright_ir::{Type as IrType, Value};

use super::{Lowerer, Lowering};
use crate::operation::{Operand, Operation};
use crate::types::Type;

impl<'t> Lowerer<'_, 't> {
    pub(super) fn pointer(&mut self, operand: &Operand<'t>) -> Lowering<Value> {
        let value = self.value(operand)?;
        if llvm::is_pointer(self.module.ty(value)) { Ok(value) } else { Err(self.unreadable()) }
    }

    /// One step for each index, over elements of which only the size is kept.
    pub(super) fn address(&mut self, gep: &Operation<'t>) -> Lowering<Value> {
        let (unit, mut address) = (self.unit, self.pointer(&gep.operands[0])?);
        let whole = Type::Array(0, gep.ty.clone().into());
        let unknown = self.obstacle("it steps over a type whose layout is not known");
        let mut ty = &whole;
        for index in &gep.operands[1..] {
            let (layout, number) = (|ty| unit.layout(ty).ok_or_else(|| unknown.clone()), index.integer());
            match unit.resolve(ty) {
                Type::Struct { fields, .. } => {
                    let field =
                        number.and_then(|number| usize::try_from(number).ok()).filter(|&field| field < fields.len());
                    let field = field.ok_or_else(|| self.unreadable())?;
                    let offset = self.bits(layout(ty)?.offsets[field] as u128, IrType::i64());
                    address =
                        GetElementPtr::build(&mut self.builder(), address, IrType::i8(), &[GepIndex::Value(offset)]);
                    ty = &fields[field];
                }
                Type::Array(_, element) if matches!(index.ty, Type::Integer(..=64)) => {
                    ty = element;
                    if number != Some(0) {
                        let count = self.value(index)?;
                        address = self.step(address, count, layout(element)?.bytes);
                    }
                }
                _ => return Err(unknown),
            }
        }
        Ok(address)
    }

    /// LLVM turns all constant subscripts of an address into one offset in bytes.
    pub(super) fn step(&mut self, address: Value, count: Value, bytes: i64) -> Value {
        let element = if bytes == 1 { IrType::i8() } else { llvm::array_type(bytes as u64, IrType::i8()) };
        let result = GetElementPtr::build(&mut self.builder(), address, element, &[GepIndex::Value(count)]);
        if let Some(gep) = self.module.defined_by::<GetElementPtr>(result).filter(|_| bytes == 1) {
            gep.set_flat(&mut self.module);
        }
        result
    }

    pub(super) fn load(&mut self, load: &Operation<'t>) -> Lowering<Value> {
        let (ty, address) = (self.ir_type(&load.ty)?, self.accessed(load, 0)?);
        self.interface.loads_pointers |= llvm::is_pointer(ty);
        Ok(llvm::Load::build(&mut self.builder(), address, ty))
    }

    pub(super) fn store(&mut self, store: &Operation<'t>) -> Lowering<()> {
        let (value, address) = (self.value(&store.operands[0])?, self.accessed(store, 1)?);
        llvm::Store::build(&mut self.builder(), value, address);
        self.interface.has_store = true;
        Ok(())
    }

    fn accessed(&mut self, access: &Operation<'t>, position: usize) -> Lowering<Value> {
        let ty = if position == 0 { &access.ty } else { &access.operands[0].ty };
        if matches!(*ty, Type::Integer(width) if width != 1 && (width < 8 || !width.is_power_of_two())) {
            return Err(self.obstacle("it accesses an integer that does not fill its bytes"));
        }
        if access.flags.is_empty() { self.pointer(&access.operands[position]) } else { Err(self.ordered()) }
    }
}
