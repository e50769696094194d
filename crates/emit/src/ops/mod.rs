//! Prints each operation as C statements, in the order of the IR.

mod affine;
mod allocation;
mod control;
mod conversions;
mod elementwise;
mod float;
mod integer;
mod layout;
mod loops;
mod masked;
mod memory;
mod packed;
mod pairs;
mod pointers;
mod vector;
mod vector_memory;
mod views;

pub use affine::operator_name;
pub use allocation::Frame;
pub use control::may_repeat;
pub use elementwise::element;
pub use float::{exact_function, library_functions};
pub use integer::choice;
pub use layout::array;
use loopwright_dialects::KnownOp;
use loopwright_dialects::arith::ArithOp;
use loopwright_dialects::bufferization::BufferizationOp;
use loopwright_dialects::builtin::{BuiltinOp, UnrealizedConversionCast};
use loopwright_dialects::scalar::ScalarOp;
use loopwright_dialects::ub::UbOp;
use loopwright_ir::{Block, Diagnostic, Module, Op};
pub use memory::{Place, read, written};
pub use vector::{is_printed_unsigned, shape};

use crate::printer::{Printer, Result};

impl Printer<'_> {
    /// Prints all of a block but its terminator, which it returns.
    fn statements(&mut self, block: Block) -> Result<Op> {
        let module = self.module;
        module.ops_before_terminator(block).try_for_each(|op| self.operation(op))?;
        Ok(module.terminator(block))
    }

    fn operation(&mut self, op: Op) -> Result {
        let module = self.module;
        self.locate(op);
        let known = KnownOp::of(module, op).ok_or_else(|| self.unsupported(op))?;
        if self.device().is_some() {
            crate::gpu::check_for_device(module, op)?;
        }
        let arguments = module.child_blocks(op).flat_map(|block| module.arguments(block));
        self.check_types(op, module.results(op).iter().chain(arguments).map(|&value| module.ty(value)))?;
        if let Some(operation) = ScalarOp::of(module, op) {
            self.elementwise(op, operation);
            return Ok(());
        }
        if let [result] = *module.results(op)
            && module.ty(result).as_function().is_none()
            && let Some(constant) = module.constant(result)
        {
            return self.constant(op, result, &constant);
        }
        match known {
            KnownOp::Affine(affine) => return self.affine(op, affine),
            KnownOp::Bufferization(BufferizationOp::Dealloc(dealloc)) => self.free_unless_retained(dealloc),
            KnownOp::Builtin(BuiltinOp::UnrealizedConversionCast(cast)) if is_relabelling(module, cast) => {
                self.define(cast.outputs(module)[0], self.get(cast.inputs(module)[0]));
            }
            KnownOp::Cf(cf) => self.cf(op, cf),
            KnownOp::Func(func) => return self.func(op, func),
            KnownOp::Device(device) => return self.device_op(op, device),
            KnownOp::Gpu(gpu) => return self.gpu(op, gpu),
            KnownOp::Lw(lw) => return self.lw(op, lw),
            KnownOp::MemRef(memref) => return self.memref_op(op, memref),
            KnownOp::Scf(scf) => return self.scf(op, scf),
            KnownOp::Vector(vector) => return self.vector(op, vector),
            KnownOp::Arith(ArithOp::Select(select)) => self.select_whole(select),
            KnownOp::Llvm(llvm) => return self.llvm(op, llvm),
            KnownOp::Index(loopwright_dialects::index::IndexOp::SizeOf(size)) => {
                self.define(size.result(module), crate::printer::index(64));
            }
            KnownOp::Ub(UbOp::Poison(poison)) => self.undefined(poison.result(module)),
            KnownOp::Ub(UbOp::Unreachable(_)) => {
                emit!(self, "lw_fail({}, \"reached `ub.unreachable`\");", self.place(op))
            }
            _ => return Err(self.unsupported(op)),
        }
        Ok(())
    }

    pub fn unsupported(&self, op: Op) -> Diagnostic {
        unsupported(self.module, op)
    }
}

pub fn unsupported(module: &Module, op: Op) -> Diagnostic {
    loopwright_dialects::advice::cannot("compile", module, op)
}

/// Whether a conversion only changes the sign of an integer, which no back end's type for it shows.
pub fn is_relabelling(module: &Module, cast: UnrealizedConversionCast) -> bool {
    let types = (module.types(cast.inputs(module)), module.types(cast.outputs(module)));
    matches!((&types.0[..], &types.1[..]), ([from], [to]) if from.is_integer() && to.is_integer() && from.width() == to.width())
}
