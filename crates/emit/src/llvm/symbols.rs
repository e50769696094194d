//! Functions and globals, each printed when it is first used.
//!
//! All are internal. A function takes a ranked memref as its parts and anything else as memory holds it, and returns
//! its results as memory holds them.

use std::fmt::Write;

use loopwright_dialects::func::Func;
use loopwright_dialects::llvm::NO_ALIAS;
use loopwright_dialects::memref::Global;
use loopwright_ir::{FunctionType, Op, OpView, Type};

use super::code::{BYTE, INDEX, Ty, Val, WORD, index, quoted};
use super::types::{Parts, return_type};
use super::writer::{NEVER_INLINED, Pending, Writer};
use crate::names;
use crate::printer::Result;
use crate::symbols::{Contents, external_symbol, find_function, find_global};
use crate::types::ALIGNED_PART;

impl Writer<'_> {
    pub fn find_function(&self, user: Op, name: &[u8]) -> Result<Func> {
        find_function(self.module, &self.table, user, name)
    }

    /// A name for the next symbol.
    pub fn symbol_name(&self, name: &[u8]) -> String {
        let readable = names::identifier_part(&name[..name.len().min(64)]);
        format!("@{}{}.{readable}", self.target.prefix, self.symbols.len())
    }

    pub fn new_symbol(&mut self, op: Op, name: &[u8], pointee: &Ty) -> Val {
        let text = self.symbol_name(name);
        self.symbols.insert(op, Val { ty: self.pointer_to(pointee, 0), text });
        self.symbols[&op].clone()
    }

    fn parameter_types(&self, inputs: &[Type]) -> Vec<Ty> {
        inputs.iter().flat_map(|&ty| self.passed_types(ty)).collect()
    }

    fn result_type(&self, ty: &FunctionType) -> Ty {
        return_type(ty.results.iter().map(|&ty| self.stored(ty)).collect())
    }

    fn signature(&self, ty: &FunctionType) -> Ty {
        Ty::Function(self.result_type(ty).into(), self.parameter_types(&ty.inputs).into())
    }

    /// The address of `function`, which will be printed.
    pub fn function_symbol(&mut self, function: Func) -> Result<Val> {
        if let Some(symbol) = self.symbols.get(&function.op()) {
            return Ok(symbol.clone());
        }
        let ty = function.function_type(self.module);
        self.check_types(function.op(), ty.inputs.iter().chain(&ty.results).copied())?;
        self.pending.push_back(Pending::Function(function));
        Ok(self.new_symbol(function.op(), function.name(self.module), &self.signature(ty)))
    }

    pub fn function(&mut self, function: Func) -> Result {
        let (module, ty) = (self.module, function.function_type(self.module));
        if self.spir.is_some() {
            crate::gpu::check_for_device(module, function.op())?;
        }
        let parameters = self.begin(&self.parameter_types(&ty.inputs));
        let (mut rest, mut written) = (parameters.iter().cloned(), Vec::new());
        let arguments: Vec<_> = ty.inputs.iter().map(|&input| self.received(input, &mut rest)).collect();
        for (position, &input) in ty.inputs.iter().enumerate() {
            let is_unaliased = function.argument_attribute(module, position, NO_ALIAS).is_some();
            for part in 0..self.passed_types(input).len() {
                let Val { ty, text } = &parameters[written.len()];
                written
                    .push(format!("{ty}{} {text}", if is_unaliased && part == ALIGNED_PART { " noalias" } else { "" }));
            }
        }
        let results = match function.is_declaration(module) {
            true => self.call_external(function, &arguments)?,
            false => {
                self.bind(function.arguments(module), &arguments.concat());
                self.function_body(function.op(), &ty.results)?
            }
        };
        let mut rest = &results[..];
        let object = |&ty: &Type| self.pack(ty, rest.split_off(..self.part_types(ty).len()).expect("it has its parts"));
        let returned = self.returned(&ty.results.iter().map(object).collect::<Vec<_>>());
        self.line(format!("ret {returned}").trim_end());
        let head = format!("internal {}{} {}", self.convention(), returned.ty, self.symbols[&function.op()].text);
        self.define_function(&head, written, if function.no_inline(module).is_some() { NEVER_INLINED } else { "" });
        Ok(())
    }

    /// Calls one of our own functions, and gives the parts of each result.
    pub fn call_function(&self, ty: &FunctionType, callee: &Val, arguments: &[Parts]) -> Vec<Parts> {
        let passed: Vec<_> = ty.inputs.iter().zip(arguments).flat_map(|(&ty, parts)| self.passed(ty, parts)).collect();
        let callee = self.pointing_to(callee, &self.signature(ty));
        let objects = self
            .results(&self.call(self.convention(), &self.result_type(ty), &callee.text, &passed, ""), ty.results.len());
        ty.results.iter().zip(objects).map(|(&ty, object)| self.unpack(ty, &object)).collect()
    }

    /// The address of the function through which threads call `worker`, with its other arguments in a record.
    pub fn range_symbol(&mut self, worker: Func) -> Result<Val> {
        let text = self.function_symbol(worker)?.text + ".range";
        if self.launched.insert(worker.op()) {
            self.pending.push_back(Pending::Range(worker));
        }
        Ok(Val { ty: self.pointer_to(&Ty::Function(Ty::Void.into(), [INDEX, INDEX, self.pointer()].into()), 0), text })
    }

    pub fn range_function(&mut self, worker: Func) {
        let (parameters, callee) = (self.begin(&[INDEX, INDEX, self.pointer()]), &self.symbols[&worker.op()].text);
        let fields = self.parameter_types(&worker.function_type(self.module).inputs[2..]);
        let record = self.load(&parameters[2], &Ty::Struct(fields[..].into()));
        let arguments = parameters[..2].iter().cloned().chain((0..fields.len()).map(|at| self.field(&record, at)));
        self.call("", &Ty::Void, callee, &arguments.collect::<Vec<_>>(), "");
        self.line("ret void");
        self.define_function(&format!("internal void {callee}.range"), &parameters, "");
    }

    /// The address of the global that `user` refers to by `name`.
    pub fn global_address(&mut self, user: Op, name: &[u8]) -> Result<Val> {
        let global: Global = find_global(self.module, &self.table, user, name)?;
        if let Some(address) = self.symbols.get(&global.op()) {
            return Ok(address.clone());
        }
        let Some(Contents { bytes, alignment, data, is_repeated }) = Contents::of(self.module, global)? else {
            let symbol = external_symbol(self.module, global.op(), name)?;
            self.declarations.borrow_mut().insert(symbol.into(), format!("@{symbol} = external global i8\n"));
            return Ok(Val { ty: self.pointer(), text: format!("@{symbol}") });
        };
        let ty = Ty::Array(bytes.max(1), BYTE.into());
        let address = self.new_symbol(global.op(), name, &ty);
        let is_written_out = !is_repeated && !data.is_empty();
        let kind = if is_written_out && global.is_constant(self.module) { "constant" } else { "global" };
        let initial = if is_written_out { format!("c{}", quoted(&data)) } else { ty.zero().text };
        _ = writeln!(self.text.borrow_mut(), "\n{} = internal {kind} {ty} {initial}, align {alignment}", address.text);
        if is_repeated {
            let element = Val { ty: Ty::Array(data.len(), BYTE.into()), text: format!("c{}", quoted(&data)) };
            self.fills.push((address.clone(), element, (bytes / data.len()) as i64));
        }
        Ok(address)
    }

    /// Defines the constructor that fills the large globals which repeat one element.
    pub fn fill_globals(&self) {
        const FIRST_PRIORITY: u32 = 101;
        if self.fills.is_empty() {
            return;
        }
        let none = self.begin(&[]);
        for (address, element, count) in &self.fills {
            self.repeat(&index(*count), &[], |at, _| {
                self.store(element, &self.offset(address, &element.ty, at));
                Vec::new()
            });
        }
        self.line("ret void");
        let name = format!("@{}fill", self.target.prefix);
        self.define_function(&format!("internal void {name}"), none, "");
        let (function, data) = (self.pointer_to(&Ty::Function(Ty::Void.into(), [].into()), 0), self.pointer());
        let ty = Ty::Struct([WORD, function.clone(), data.clone()].into());
        let entry = format!("{ty} {{ i32 {FIRST_PRIORITY}, {function} {name}, {data} null }}");
        _ = writeln!(self.text.borrow_mut(), "\n@llvm.global_ctors = appending global [1 x {ty}] [{entry}]");
    }
}
