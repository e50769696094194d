//! Starts the entry function with the caller's data, and hands back what it made.

use std::io::Write;
use std::rc::Rc;

use loopwright_dialects::func::Func;
use loopwright_dialects::memref::shapes_may_agree;
use loopwright_ir::{Diagnostic, Layout, MemRefType, Module, Op, OpView, SymbolTables, Type};

use super::calls::Frame;
use super::{Machine, Purpose, views};
use crate::error::{Outcome, unsupported};
use crate::memory::{Access, Memory, Request, Storage, View, count, for_each_index, size_of_number};
use crate::prepare::prepare;
use crate::runner::Streams;
use crate::tensor::Tensor;
use crate::value::{Value, lanes, parts_of};
use crate::{Datum, HeapUse, Options};

pub(crate) fn run(
    module: &Module,
    entry: &[u8],
    arguments: &mut [Datum],
    options: &Options,
    out: &mut dyn Write,
    log: &mut dyn Write,
) -> Outcome<(Vec<Datum>, HeapUse)> {
    let mut symbols = SymbolTables::default();
    let name = String::from_utf8_lossy(entry);
    let found = symbols.lookup(module, module.root(), entry).and_then(|op| module.cast::<Func>(op));
    let Some(entry) = found.filter(|function| !function.is_declaration(module)) else {
        return Err(unsupported(Diagnostic::error(None, format!("there is no function @{name} with a body"))));
    };
    let (definition, signature) = (entry.op(), entry.function_type(module));
    if signature.inputs.len() != arguments.len() {
        let message = format!("@{name} takes {} arguments, but is given {}", signature.inputs.len(), arguments.len());
        return Err(unsupported(module.error(definition, message)));
    }
    let function = Rc::new(prepare(module, &mut symbols, options, definition, entry.arguments(module)));
    let mut machine = Machine {
        module,
        options,
        streams: Streams::new(out, log),
        symbols,
        targets: Default::default(),
        globals: Default::default(),
        tensor_globals: Default::default(),
        memory: Memory::new(module, options.max_memory),
        slots: Vec::new(),
        frame: Frame { function: function.clone(), definition, next: 0, base: 0, stack_height: 0 },
        callers: Vec::new(),
        passed: Vec::new(),
        coordinates: None,
        steps_left: options.max_steps.unwrap_or(u64::MAX),
    };
    let given = arguments.iter().zip(&signature.inputs).map(|(datum, &ty)| machine.import(datum, ty, definition));
    let given = given.collect::<Outcome<Vec<Value>>>()?;
    machine.passed.clone_from(&given);
    machine.push_slots(&function);

    let exit = machine.execute()?;
    let results = machine.passed.iter().zip(&signature.results).map(|(value, &ty)| machine.export(value, ty, exit));
    let results = results.collect::<Outcome<_>>()?;
    for ((datum, value), &ty) in arguments.iter_mut().zip(&given).zip(&signature.inputs) {
        *datum = machine.export(value, ty, exit)?;
    }
    if options.check_unset_results {
        machine.passed.iter().chain(&given).try_for_each(|value| machine.require_set(value, exit))?;
    }
    if options.check_leaks {
        machine.memory.check_leaks(&machine.passed, exit)?;
    }
    Ok((results, machine.memory.heap_use))
}

impl Machine<'_> {
    fn import(&mut self, datum: &Datum, ty: Type, entry: Op) -> Outcome<Value> {
        let module = self.module;
        let misfit = || unsupported(module.error(entry, format!("an argument does not fit the type `{ty}`")));
        let (element, shape, bytes) = match datum {
            Datum::Scalar { ty, bytes } => (*ty, None, bytes),
            Datum::Array { element, shape, bytes } => (*element, Some(&shape[..]), bytes),
        };
        let (number, parts) =
            parts_of(ty.element_or_self()).filter(|&wanted| parts_of(element) == Some(wanted)).ok_or_else(misfit)?;
        let size = parts * size_of_number(number);
        let length = count(shape.unwrap_or_default()).and_then(|count| usize::try_from(count).ok()?.checked_mul(size));
        if length != Some(bytes.len()) || shape.is_some() != ty.element().is_some() {
            return Err(misfit());
        }
        let mut numbers = bytes.chunks_exact(size).map(|bytes| Value::from_bytes(bytes, number, parts));
        let Some(shape) = shape else { return numbers.next().ok_or_else(misfit) };
        let sizes: Vec<_> = shape.iter().copied().map(Some).collect();
        if ty.is_tensor() {
            let fits = ty.shape().is_none_or(|stated| shapes_may_agree(&stated, &sizes));
            return if fits { Ok(Tensor::new(shape.into(), numbers.collect()).into()) } else { Err(misfit()) };
        }
        if !ty.is_memref() {
            return if ty.shape() == Some(sizes) { Ok(Value::Lanes(numbers.collect())) } else { Err(misfit()) };
        }
        if ty.as_memref().is_some_and(|ty| ty.rank() != shape.len()) {
            return Err(misfit());
        }
        // A layout with dynamic parts is taken to be dense, and a static one gets the room that it needs.
        let is_static = |ty: &&MemRefType| match &ty.layout {
            Layout::Strided(strided) => strided.offset.is_some() && strided.strides.iter().all(Option::is_some),
            layout => matches!(layout, Layout::Map(map) if map.symbols() == 0),
        };
        let dense =
            MemRefType { shape: sizes, element: ty.element_or_self(), layout: Layout::Identity, memory_space: None };
        let stored = ty.as_memref().filter(is_static).unwrap_or(&dense);
        let view = self.memory.allocate(Request::new(Storage::Borrowed, stored, shape.into(), entry))?;
        if views::mismatch(&view, ty).is_some() {
            return Err(misfit());
        }
        self.fill(&view, numbers, entry)?;
        Ok(Value::MemRef(Rc::new(view)))
    }

    pub(super) fn fill(&self, view: &View, mut values: impl Iterator<Item = Value>, op: Op) -> Outcome {
        for_each_index(&view.shape.sizes, |indices| {
            values.next().map_or(Ok(()), |value| self.memory.initialise(view, view.shape.position(indices), &value, op))
        })
    }

    fn require_set(&self, value: &Value, exit: Op) -> Outcome {
        match value {
            Value::Poison(_) => Err(self.poisoned(value, Purpose::Output, exit)),
            Value::Tensor(tensor) => (0..tensor.len()).try_for_each(|at| self.require_set(tensor.get(at), exit)),
            Value::MemRef(view) => for_each_index(&view.shape.sizes, |indices| {
                self.require_set(&self.memory.load(view, view.shape.position(indices), Access::Read, exit)?, exit)
            }),
            _ => Ok(()),
        }
    }

    fn export(&self, value: &Value, ty: Type, exit: Op) -> Outcome<Datum> {
        let element = ty.element_or_self();
        let refuse = |why| unsupported(self.module.error(exit, format!("cannot hand back a `{ty}`: {why}")));
        let (number, parts) = parts_of(element).ok_or_else(|| refuse("it is not made of numbers"))?;
        let size = size_of_number(number);
        if ty.is_memref() {
            let view = self.view(value, exit)?;
            self.memory.check_alive(view, exit)?;
            let bytes =
                count(&view.shape.sizes).and_then(|count| count.unsigned_abs().checked_mul((parts * size) as u64));
            bytes.filter(|&bytes| bytes <= self.options.max_memory).ok_or_else(|| refuse("it is too large"))?;
            return Ok(Datum::Array {
                element,
                shape: view.shape.sizes.to_vec(),
                bytes: self.memory.export(view, exit)?,
            });
        }
        let mut bytes = Vec::new();
        if let Value::Tensor(tensor) = value {
            for part in (0..tensor.len()).flat_map(|at| (0..parts).map(move |part| tensor.get(at).lane(part))) {
                let bits = if let Value::Number(number) = part { number.bits() } else { 0 };
                bytes.extend(&bits.to_le_bytes()[..size]);
            }
            return Ok(Datum::Array { element, shape: tensor.sizes.to_vec(), bytes });
        }
        for lane in 0..lanes(ty).unwrap_or(parts) {
            bytes.extend(&self.number(value.lane(lane), Purpose::Output, exit)?.bits().to_le_bytes()[..size]);
        }
        Ok(match ty.shape() {
            Some(shape) => Datum::Array { element, shape: shape.into_iter().flatten().collect(), bytes },
            None => Datum::Scalar { ty, bytes },
        })
    }
}
