//! The state of an LLVM module while it is printed, and the way from each operation to its instructions.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt::Write;
use std::ops::Deref;

use loopwright_dialects::KnownOp;
use loopwright_dialects::arith::Select;
use loopwright_dialects::bufferization::BufferizationOp;
use loopwright_dialects::builtin::BuiltinOp;
use loopwright_dialects::func::Func;
use loopwright_dialects::gpu;
use loopwright_dialects::index::IndexOp;
use loopwright_dialects::memref::Mixed;
use loopwright_dialects::scalar::ScalarOp;
use loopwright_dialects::ub::UbOp;
use loopwright_ir::{Block, Diagnostic, Module, Op, SymbolTable, SymbolTables, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::allocation::Frame;
use super::code::{BYTE, Code, Label, Ty, Val, index, joined, quoted};
use super::spir::{CONSTANT, Spir};
use super::types::Parts;
use super::{Addition, Target};
use crate::ops::is_relabelling;
use crate::printer::{Result, check_type};

pub const NEVER_INLINED: &str = "noinline";

/// LLVM turns the rows of a jammed loop into gathers, which take up to three times as long. Kernels are never inlined,
/// so only they get these features, which could keep another function from being inlined.
const NO_GATHERS: &str = "+prefer-no-gather,+prefer-no-scatter";

pub struct Writer<'m> {
    pub module: &'m Module,
    pub target: &'m Target,
    /// Set if the text is for a device.
    pub spir: Option<Spir>,
    code: Code,
    /// The definitions so far.
    pub text: RefCell<String>,
    metadata: RefCell<Vec<String>>,
    strings: RefCell<FxHashMap<Vec<u8>, Val>>,
    checked_types: FxHashSet<Type>,
    pub table: SymbolTable,
    pub tables: SymbolTables,
    /// The address of each function and global that has been used.
    pub symbols: FxHashMap<Op, Val>,
    pub pending: VecDeque<Pending>,
    /// The workers that have a function for the run time to call.
    pub launched: FxHashSet<Op>,
    /// The globals that are filled when the program starts: address, element and count.
    pub fills: Vec<(Val, Val, i64)>,
    /// The functions that may be called again before they return.
    pub recursive: FxHashSet<Op>,
    values: FxHashMap<Value, Parts>,
    pub labels: FxHashMap<Block, Label>,
    pub frame: Frame,
}

/// A function that is still to be printed.
pub enum Pending {
    Function(Func),
    /// The one through which threads call this worker.
    Range(Func),
    /// The one that runs a thread of this kernel on the host.
    HostKernel(gpu::Func),
}

impl Deref for Writer<'_> {
    type Target = Code;

    fn deref(&self) -> &Code {
        &self.code
    }
}

impl<'m> Writer<'m> {
    pub fn new(module: &'m Module, target: &'m Target) -> Self {
        Self {
            module,
            target,
            spir: None,
            code: Code::new(target.typed_pointers),
            text: RefCell::default(),
            metadata: RefCell::default(),
            strings: RefCell::default(),
            checked_types: FxHashSet::default(),
            table: SymbolTable::new(module, module.root()),
            tables: SymbolTables::default(),
            symbols: FxHashMap::default(),
            pending: VecDeque::new(),
            launched: FxHashSet::default(),
            fills: Vec::new(),
            recursive: loopwright_analysis::recursive_functions(module),
            values: FxHashMap::default(),
            labels: FxHashMap::default(),
            frame: Frame::default(),
        }
    }

    pub fn print_pending(&mut self) -> Result {
        while let Some(pending) = self.pending.pop_front() {
            match pending {
                Pending::Function(function) => self.function(function)?,
                Pending::Range(worker) => self.range_function(worker),
                Pending::HostKernel(kernel) => self.host_kernel(kernel)?,
            }
        }
        Ok(())
    }

    pub fn finish(mut self, symbols: Vec<String>) -> Result<Addition> {
        self.print_pending()?;
        self.fill_globals();
        let (mut text, metadata) = (self.text.take(), self.metadata.take());
        for (node, number) in metadata.iter().zip(self.target.first_metadata..) {
            _ = writeln!(text, "{}!{number} = {node}", if number == self.target.first_metadata { "\n" } else { "" });
        }
        let next_metadata = self.target.first_metadata + metadata.len();
        Ok(Addition { text, declarations: self.declarations.take(), symbols, next_metadata })
    }

    /// Ends the function that has been printed. `head` is all that stands between `define` and its parameters.
    pub fn define_function(&self, head: &str, parameters: impl IntoIterator<Item = impl ToString>, attributes: &str) {
        let parameters = joined(parameters.into_iter().map(|parameter| parameter.to_string()));
        let common = match attributes == NEVER_INLINED && !self.typed_pointers {
            true => self.target.attributes.replace("+avx2", &format!("+avx2,{NO_GATHERS}")),
            false => self.target.attributes.clone(),
        };
        let attributes = [attributes, &common].map(|each| format!("{each} ").trim_start().to_owned());
        _ = write!(self.text.borrow_mut(), "\ndefine {head}({parameters}) {}{}", attributes.concat(), self.end());
    }

    /// Adds the node that `node` makes of its own name, and returns that name.
    pub fn metadata(&self, node: impl FnOnce(&str) -> String) -> String {
        let name = format!("!{}", self.target.first_metadata + self.metadata.borrow().len());
        self.metadata.borrow_mut().push(node(&name));
        name
    }

    /// The name of the node that lists these items.
    pub fn node(&self, items: &[String]) -> String {
        let node = format!("!{{{}}}", joined(items));
        let known = self.metadata.borrow().iter().position(|own| *own == node);
        known.map_or_else(|| self.metadata(|_| node), |at| format!("!{}", self.target.first_metadata + at))
    }

    /// The address of these bytes, followed by a zero.
    pub fn string(&self, bytes: &[u8]) -> Val {
        let number = self.strings.borrow().len();
        let define = || {
            let (name, ty) = (format!("@{}text{number}", self.target.prefix), Ty::Array(bytes.len() + 1, BYTE.into()));
            let contents = quoted(&[bytes, &[0]].concat());
            let space = self.spir.map(|_| CONSTANT);
            let place = space.map(|space| format!(" addrspace({space})")).unwrap_or_default();
            _ = writeln!(self.text.borrow_mut(), "\n{name} = private unnamed_addr{place} constant {ty} c{contents}");
            Val { ty: self.pointer_to(&ty, space.unwrap_or(0)), text: name }
        };
        self.strings.borrow_mut().entry(bytes.into()).or_insert_with(define).clone()
    }

    /// A string that tells a failing program's user where `op` is.
    pub fn place(&self, op: Op) -> Val {
        let place = self.module.position(op).map(|at| format!("{}:{}:{}", at.file.as_str(), at.line, at.column));
        self.string(place.unwrap_or_default().as_bytes())
    }

    /// Ends the program, and the block.
    pub fn fail(&self, place: Val, message: &[u8]) {
        self.runtime(&Ty::Void, "fail", &[place, self.string(message)]);
        self.line("unreachable");
    }

    pub fn require(&self, condition: &Val, place: Val, message: &[u8]) {
        let [holds, fails] = [self.block(&[]), self.block(&[])];
        self.line(format_args!("br {condition}, label {holds}, label {fails}"));
        self.enter(fails);
        self.fail(place, message);
        self.enter(holds);
    }

    /// Refuses the types that cannot be held. All other code assumes that they have been refused.
    pub fn check_types(&mut self, op: Op, types: impl IntoIterator<Item = Type>) -> Result {
        types.into_iter().filter(|&ty| self.checked_types.insert(ty)).try_for_each(|ty| check_type(self.module, op, ty))
    }

    pub fn parts(&self, value: Value) -> Parts {
        self.values[&value].clone()
    }

    /// A value that has one part.
    pub fn get(&self, value: Value) -> Val {
        self.values[&value][0].clone()
    }

    /// The parts of all the values in a row.
    pub fn flatten(&self, values: &[Value]) -> Vec<Val> {
        values.iter().flat_map(|&value| self.parts(value)).collect()
    }

    pub fn flat_types(&self, values: &[Value]) -> Vec<Ty> {
        values.iter().flat_map(|&value| self.part_types(self.module.ty(value))).collect()
    }

    pub fn mixed(&self, list: &[Mixed]) -> Vec<Val> {
        let value = |&entry| match entry {
            Mixed::Static(number) => index(number),
            Mixed::Dynamic(value) => self.get(value),
        };
        list.iter().map(value).collect()
    }

    /// Gives each value its share of `parts`.
    pub fn bind(&mut self, values: &[Value], mut parts: &[Val]) {
        for &value in values {
            let own = self.conformed(self.module.ty(value), parts);
            parts = &parts[own.len()..];
            self.values.insert(value, own);
        }
    }

    /// Prints all of a block but its terminator, which it returns.
    pub fn statements(&mut self, block: Block) -> Result<Op> {
        let module = self.module;
        for op in module.ops_before_terminator(block) {
            let parts = self.operation(op)?;
            self.bind(module.results(op), &parts);
            self.check_spaces(op)?;
        }
        Ok(module.terminator(block))
    }

    /// Returns the parts of its results.
    pub fn operation(&mut self, op: Op) -> Result<Parts> {
        let module = self.module;
        let known = KnownOp::of(module, op).ok_or_else(|| self.unsupported(op))?;
        if self.spir.is_some() {
            crate::gpu::check_for_device(module, op)?;
        }
        let arguments = module.child_blocks(op).flat_map(|block| module.arguments(block));
        self.check_types(op, module.results(op).iter().chain(arguments).map(|&value| module.ty(value)))?;
        if let Some(select) = module.cast::<Select>(op) {
            let condition = self.get(select.condition(module));
            let pairs = self.parts(select.true_value(module)).into_iter().zip(self.parts(select.false_value(module)));
            return Ok(pairs.map(|(yes, no)| self.select(&condition, &yes, &no)).collect());
        }
        if let Some(operation) = ScalarOp::of(module, op) {
            return Ok(self.elementwise(op, operation));
        }
        if let [result] = *module.results(op)
            && module.ty(result).as_function().is_none()
            && let Some(constant) = module.constant(result)
        {
            return self.constant(op, module.ty(result), &constant);
        }
        Ok(match known {
            KnownOp::Bufferization(BufferizationOp::Dealloc(dealloc)) => self.free_unless_retained(dealloc),
            KnownOp::Builtin(BuiltinOp::UnrealizedConversionCast(cast)) if is_relabelling(module, cast) => {
                self.flatten(cast.inputs(module))
            }
            KnownOp::Cf(cf) => self.cf(op, cf),
            KnownOp::Device(device) => self.device_op(op, device)?,
            KnownOp::Gpu(gpu) => self.gpu(op, gpu)?,
            KnownOp::Func(func) => self.func(op, func)?,
            KnownOp::Lw(lw) => self.lw(lw)?,
            KnownOp::MemRef(memref) => self.memref_op(op, memref)?,
            KnownOp::Scf(scf) => self.scf(op, scf)?,
            KnownOp::Vector(vector) => self.vector_op(op, vector)?,
            KnownOp::Llvm(llvm) => self.llvm(op, llvm)?,
            KnownOp::Index(IndexOp::SizeOf(_)) => vec![index(64)],
            KnownOp::Ub(UbOp::Poison(poison)) => self.zeros(module.ty(poison.result(module))),
            KnownOp::Ub(UbOp::Unreachable(_)) => {
                self.fail(self.place(op), b"reached `ub.unreachable`");
                Vec::new()
            }
            _ => return Err(self.unsupported(op)),
        })
    }

    /// Any value may stand for an undefined one.
    pub fn zeros(&self, ty: Type) -> Parts {
        self.part_types(ty).iter().map(Ty::zero).collect()
    }

    pub fn unsupported(&self, op: Op) -> Diagnostic {
        crate::ops::unsupported(self.module, op)
    }
}
