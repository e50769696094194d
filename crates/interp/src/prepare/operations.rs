//! Chooses the instructions for each operation.

use loopwright_dialects::KnownOp;
use loopwright_dialects::affine::{AffineOp, MinMaxKind};
use loopwright_dialects::arith::{ArithOp, Select};
use loopwright_dialects::builtin::{BuiltinOp, UnrealizedConversionCast};
use loopwright_dialects::func::{Func, FuncOp};
use loopwright_dialects::gpu::GpuOp;
use loopwright_dialects::linalg::{LinalgOp, Structured};
use loopwright_dialects::llvm::LlvmOp;
use loopwright_dialects::lw::LwOp;
use loopwright_dialects::memref::MemRefOp;
use loopwright_dialects::scalar::{ScalarOp, ScalarType};
use loopwright_dialects::scf::ScfOp;
use loopwright_dialects::tensor::TensorOp;
use loopwright_dialects::vector::VectorOp;
use loopwright_ir::{self as ir, Op, OpView, Traits, Type};
use smallvec::SmallVec;

use super::Preparer;
use crate::code::{Callee, Computation, Expression, Instruction, Slots};
use crate::memory::Access;
use crate::value::{MAX_LANES, Value, lanes};

impl Preparer<'_> {
    /// Regions recurse through here, so all else is left to `simple` to keep this frame small.
    pub(super) fn operation(&mut self, op: Op) {
        match KnownOp::of(self.module, op) {
            Some(KnownOp::Scf(ScfOp::For(for_op))) => self.scf_for(for_op),
            Some(KnownOp::Scf(ScfOp::While(while_op))) => self.scf_while(while_op),
            Some(KnownOp::Scf(ScfOp::Parallel(parallel))) => self.scf_parallel(parallel),
            Some(KnownOp::Scf(ScfOp::Forall(forall))) => self.forall(forall),
            Some(KnownOp::Scf(ScfOp::If(branch))) => self.scf_if(branch),
            Some(KnownOp::Scf(ScfOp::IndexSwitch(switch))) => self.index_switch(switch),
            Some(KnownOp::Scf(ScfOp::ExecuteRegion(execute))) => self.execute_region(execute),
            Some(KnownOp::Affine(AffineOp::For(for_op))) => self.affine_for(for_op),
            Some(KnownOp::Affine(AffineOp::Parallel(parallel))) => self.affine_parallel(parallel),
            Some(KnownOp::Affine(AffineOp::If(branch))) => self.affine_if(branch),
            Some(KnownOp::MemRef(MemRefOp::AllocaScope(scope))) => self.alloca_scope(scope),
            Some(KnownOp::MemRef(MemRefOp::GenericAtomicRmw(update))) => self.generic_atomic(update),
            Some(KnownOp::Lw(LwOp::Launch(launch))) => self.launch(launch),
            Some(KnownOp::Tensor(TensorOp::Generate(generate))) => self.generate(generate),
            Some(KnownOp::Tensor(TensorOp::Pad(pad))) => self.pad(pad),
            Some(KnownOp::Vector(VectorOp::Mask(masked))) => self.masked(masked),
            Some(known) => match Structured::of(self.module, op) {
                Some(nest) => self.structured(nest),
                None => self.simple(op, known),
            },
            None => self.emit(op, Instruction::Unknown),
        }
    }

    fn simple(&mut self, op: Op, known: KnownOp) {
        let module = self.module;
        let mut values = module.operands(op).iter().chain(module.results(op)).map(|&value| module.ty(value));
        if let Some(ty) = values.find(|&ty| lanes(ty).is_some_and(|count| count > MAX_LANES)) {
            return self.refuse(
                op,
                format!("cannot run with `{ty}`: a value needs a fixed size of at most {MAX_LANES} elements"),
            );
        }
        let (operands, results) = (self.slots(module.operands(op)), self.slots(module.results(op)));
        if let Some(attribute) = module.results(op).first().and_then(|&result| module.constant(result))
            && !matches!(known, KnownOp::Func(_))
        {
            let ty = module.ty(module.results(op)[0]);
            return match Value::constant(module, &attribute, ty, op, self.options) {
                Ok(value) => self.function.frame[results[0] as usize] = value,
                Err(why) => self.refuse(op, format!("cannot run with this constant of type `{ty}`: {why}")),
            };
        }
        match known {
            KnownOp::Llvm(LlvmOp::Undefined(_)) => self.function.frame[results[0] as usize] = Value::Poison(op),
            KnownOp::Arith(ArithOp::Select(select)) => self.select(select),
            KnownOp::Arith(_) | KnownOp::Math(_) | KnownOp::Index(_) | KnownOp::Vector(VectorOp::Fma(_)) => {
                self.compute(op);
            }
            KnownOp::Builtin(BuiltinOp::UnrealizedConversionCast(cast)) => self.conversion(cast),
            KnownOp::Func(FuncOp::Call(call)) => {
                self.call(op, call.callee(module), &module.types(call.arguments(module)), operands);
            }
            KnownOp::Func(FuncOp::CallIndirect(call)) => {
                let (callee, arguments) =
                    (Callee::InSlot(self.slot(call.callee(module))), self.slots(call.arguments(module)));
                self.emit(op, Instruction::Call { callee, arguments, results });
            }
            KnownOp::Func(FuncOp::Constant(constant)) => {
                let function = self.symbols.lookup(module, op, constant.function(module));
                self.function.frame[results[0] as usize] = function.map_or(Value::Poison(op), Value::Function);
            }
            KnownOp::MemRef(MemRefOp::Load(load)) => {
                let subscripts = self.plain_subscripts(load.indices(module));
                self.load(op, load.memref(module), subscripts, Access::Read, load.result(module));
            }
            KnownOp::MemRef(MemRefOp::Store(store)) => {
                let subscripts = self.plain_subscripts(store.indices(module));
                self.store(op, store.memref(module), subscripts, Access::Write, store.value(module));
            }
            KnownOp::Affine(AffineOp::Load(load)) => {
                let subscripts = self.expressions(&load.subscripts(module));
                self.load(op, load.memref(module), subscripts, Access::Read, load.result(module));
            }
            KnownOp::Affine(AffineOp::Store(store)) => {
                let subscripts = self.expressions(&store.subscripts(module));
                self.store(op, store.memref(module), subscripts, Access::Write, store.value(module));
            }
            KnownOp::Affine(AffineOp::Apply(apply)) => {
                let expressions = self.expressions(&apply.applied(module));
                self.emit(op, Instruction::Affine { expressions, kind: MinMaxKind::Min, result: results[0] });
            }
            KnownOp::Affine(AffineOp::MinMax(extreme)) => {
                let expressions = self.expressions(&extreme.applied(module));
                self.emit(op, Instruction::Affine { expressions, kind: extreme.kind(module), result: results[0] });
            }
            KnownOp::Tensor(TensorOp::Extract(extract)) => {
                let subscripts = self.plain_subscripts(extract.indices(module));
                self.extract(op, extract.tensor(module), subscripts, extract.result(module));
            }
            KnownOp::Tensor(TensorOp::Insert(insert)) => {
                self.assign(op, &[insert.dest(module)], &[insert.result(module)]);
                self.forget_used(op, &[insert.dest(module)]);
                let subscripts = self.plain_subscripts(insert.indices(module));
                self.write_element(op, insert.result(module), subscripts, insert.value(module));
            }
            // Its result shares the slot of a loop's counter.
            KnownOp::Linalg(LinalgOp::Index(_)) => {}
            KnownOp::MemRef(MemRefOp::Prefetch(_)) | KnownOp::Affine(AffineOp::Prefetch(_)) => {}
            KnownOp::Gpu(GpuOp::Barrier(_)) => self.emit(op, Instruction::Barrier),
            // A definition does nothing where it stands.
            _ if module.has(op, Traits::SYMBOL) || module.has(op, Traits::SYMBOL_TABLE) => {}
            _ => self.emit(op, Instruction::Direct(known)),
        }
    }

    fn compute(&mut self, op: Op) {
        let module = self.module;
        let typed = |&value: &ir::Value| Some((self.slot(value), ScalarType::of(module.ty(value).element_or_self())?));
        let operands = module.operands(op).iter().map(typed).collect::<Option<SmallVec<_>>>();
        let Some((operation, operands)) = ScalarOp::of(module, op).zip(operands) else {
            return self.refuse(op, format!("cannot run `{}` on these types", module.name(op)));
        };
        for (result_number, &value) in module.results(op).iter().enumerate() {
            let (operands, result, lanes) = (operands.clone(), self.slot(value), lanes(module.ty(value)));
            let instruction =
                if module.ty(value).is_tensor() { Instruction::ComputeTensor } else { Instruction::Compute };
            self.emit(op, instruction(Computation { operation, operands, result_number, result, lanes }));
        }
    }

    fn select(&mut self, select: Select) {
        let module = self.module;
        let values =
            [select.condition(module), select.true_value(module), select.false_value(module), select.result(module)];
        let [condition, if_true, if_false, result] = values.map(|value| self.slot(value));
        self.emit(
            select.op(),
            Instruction::Select { condition, if_true, if_false, result, lanes: lanes(module.ty(values[0])) },
        );
    }

    /// A conversion has a meaning if it keeps the bits or undoes another. One that only feeds others needs none.
    fn conversion(&mut self, cast: UnrealizedConversionCast) {
        let (module, op) = (self.module, cast.op());
        let (inputs, results) = (module.operands(op), module.results(op));
        let keeps = |from: &[ir::Value]| {
            from.len() == results.len()
                && from.iter().zip(results).all(|(&a, &b)| has_same_bits(module.ty(a), module.ty(b)))
        };
        let before = inputs.first().and_then(|&input| module.defined_by::<UnrealizedConversionCast>(input));
        let undone =
            before.filter(|before| module.results(before.op()) == inputs).map(|before| module.operands(before.op()));
        let mut users = results.iter().flat_map(|&result| module.uses(result));
        match [Some(inputs), undone].into_iter().flatten().find(|from| keeps(from)) {
            Some(from) => self.assign(op, from, results),
            None if users.all(|user| module.cast::<UnrealizedConversionCast>(user.op).is_some()) => {}
            None => self.refuse(op, "cannot run a conversion between these types".into()),
        }
    }

    pub(super) fn call(&mut self, op: Op, name: &[u8], types: &[Type], arguments: Slots) {
        let module = self.module;
        let fits = |function: &Func| {
            let ty = function.function_type(module);
            ty.inputs == types && ty.results == module.types(module.results(op))
        };
        let Some(function) = self.symbols.lookup(module, op, name).and_then(|found| module.cast(found)).filter(fits)
        else {
            return self.refuse(op, format!("there is no function @{} of this type", String::from_utf8_lossy(name)));
        };
        let results = self.slots(module.results(op));
        self.emit(op, Instruction::Call { callee: Callee::Known(function.op()), arguments, results });
    }

    pub(super) fn load(
        &mut self,
        op: Op,
        memref: ir::Value,
        subscripts: Box<[Expression]>,
        access: Access,
        result: ir::Value,
    ) {
        let (memref, result) = (self.slot(memref), self.slot(result));
        self.emit(op, Instruction::Load { memref, subscripts, access, result });
    }

    pub(super) fn store(
        &mut self,
        op: Op,
        memref: ir::Value,
        subscripts: Box<[Expression]>,
        access: Access,
        value: ir::Value,
    ) {
        let (memref, value) = (self.slot(memref), self.slot(value));
        self.emit(op, Instruction::Store { memref, subscripts, access, value });
    }
}

fn has_same_bits(a: Type, b: Type) -> bool {
    let number = |ty: Type| ScalarType::of(ty.element_or_self());
    let is_plain =
        |ty: Type| !ty.is_memref() && ty.is_tensor() == a.is_tensor() && (!ty.is_tensor() || ty.shape() == a.shape());
    a == b || (is_plain(a) && is_plain(b) && lanes(a) == lanes(b) && number(a).is_some() && number(a) == number(b))
}
