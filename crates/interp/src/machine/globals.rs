//! The memrefs and tensors that last as long as the program.

use std::rc::Rc;

use loopwright_dialects::memref::Global;
use loopwright_dialects::ml_program::{self, GlobalStore};
use loopwright_ir::{Op, OpView};

use super::Machine;
use crate::error::{Outcome, unsupported};
use crate::memory::{Request, Storage, View};
use crate::value::Value;

impl Machine<'_> {
    /// Loads or stores an `ml_program.global`.
    pub(super) fn tensor_global(&mut self, op: Op) -> Outcome {
        let module = self.module;
        let global = ml_program::Global::of_user(module, op, &mut self.symbols);
        let (global, initial) =
            global.and_then(|it| Some((it, it.elements(module)?))).ok_or_else(|| self.meaningless(op))?;
        let value = match (module.cast::<GlobalStore>(op), self.tensor_globals.get(&global.op())) {
            (Some(store), _) => self.get(store.value(module)).clone(),
            (None, Some(current)) => current.clone(),
            (None, None) => Value::constant(module, initial, global.ty(module), op, self.options)
                .map_err(|why| self.unreadable(global.op(), &why))?,
        };
        module.results(op).iter().for_each(|&result| self.set(result, value.clone()));
        self.tensor_globals.insert(global.op(), value);
        Ok(())
    }

    /// The buffer of a global, which is made when it is first asked for.
    pub(super) fn global(&mut self, name: &[u8], op: Op) -> Outcome<Rc<View>> {
        let module = self.module;
        let global = self.symbols.lookup(module, op, name).and_then(|found| module.cast::<Global>(found));
        let (global, ty, initial) = global
            .and_then(|global| Some((global, global.ty(module).as_memref()?, global.initial_value(module)?)))
            .ok_or_else(|| unsupported(module.error(op, "cannot use a global that this module does not define")))?;
        if let Some(view) = self.globals.get(&global.op()) {
            return Ok(view.clone());
        }
        let storage = if global.is_constant(module) { Storage::Constant } else { Storage::Global };
        let request = Request::new(storage, ty, ty.shape.iter().flatten().copied().collect(), global.op());
        let view = Rc::new(self.memory.allocate(Request { alignment: global.alignment(module), ..request })?);
        if *initial != loopwright_ir::Attribute::Unit {
            let elements = Value::elements(module, initial).map_err(|why| self.unreadable(global.op(), &why))?;
            self.fill(&view, elements.into_iter().cycle(), op)?;
        }
        self.globals.insert(global.op(), view.clone());
        Ok(view)
    }

    fn unreadable(&self, global: Op, why: &str) -> Box<crate::Error> {
        unsupported(self.module.error(global, format!("cannot read this initial value: {why}")))
    }
}
