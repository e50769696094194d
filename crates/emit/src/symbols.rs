//! Functions and globals, each printed when it is first used.
//!
//! All are static, under numbered names, but for those that [`crate::units`] sets apart. A function takes the parts of
//! its arguments one by one, and returns its results whole. Other code reaches it, or is reached, through the adapters
//! in [`crate::abi`].

use loopwright_dialects::func::Func;
use loopwright_dialects::gpu::{self, Api, GpuModule};
use loopwright_dialects::llvm::NO_ALIAS;
use loopwright_dialects::memref::Global;
use loopwright_dialects::scalar::dense_elements;
use loopwright_ir::{Attribute, DenseElements, FunctionType, Module, Op, OpView, SymbolTable, Type};

use crate::names;
use crate::printer::{Parts, Printer, Result, declarator, parameter_list};
use crate::scalar::Scalar;
use crate::types::ALIGNED_PART;

/// Code and static data must lie within 2 GiB of each other.
const LARGEST_GLOBAL: usize = 1 << 30;

/// The most that gcc accepts for ELF.
const LARGEST_ALIGNMENT: i64 = 1 << 28;

/// A larger global that repeats one element is filled when the program starts, to keep it out of the text.
const LARGEST_WRITTEN_SPLAT: usize = 4096;

/// The C compiler gains nothing from seeing the elements of a larger constant.
const LARGEST_WRITTEN_CONSTANT: usize = 4096;

const LARGEST_SMALL_VARIABLE: usize = 128;

impl Printer<'_> {
    /// The function that `user` refers to by `name`.
    pub fn find_function(&self, user: Op, name: &[u8]) -> Result<Func> {
        find_function(self.module, &self.table, user, name)
    }

    pub fn new_symbol(&mut self, op: Op, name: &[u8]) -> String {
        let start = self.apart.symbols.get(&op).cloned().unwrap_or_else(|| format!("lw_{}", self.symbols.len()));
        let symbol = format!("{start}_{}", names::identifier_part(&name[..name.len().min(64)]));
        self.symbols.insert(op, symbol.clone());
        symbol
    }

    /// The C name of `function`, which will be printed.
    pub fn function_name(&mut self, function: Func) -> Result<String> {
        if let Some(name) = self.symbols.get(&function.op()) {
            return Ok(name.clone());
        }
        let ty = function.function_type(self.module);
        self.check_types(function.op(), ty.inputs.iter().chain(&ty.results).copied())?;
        let name = self.new_symbol(function.op(), function.name(self.module));
        let (result, parameters) = (self.result_type(ty), parameter_list(&self.parameter_types(&ty.inputs)));
        let attribute = if function.no_inline(self.module).is_some() { " __attribute__((noinline))" } else { "" };
        if self.apart.are_here || !self.apart.symbols.contains_key(&function.op()) {
            self.pending.push_back(function.op());
        }
        let storage = self.storage_class(function);
        Ok(self.declarations.once(name, |name| format!("{storage} {result} {name}({parameters}){attribute};")))
    }

    fn storage_class(&self, function: Func) -> &'static str {
        match self.device() {
            Some(Api::Cuda) => "static __device__",
            _ if self.apart.symbols.contains_key(&function.op()) => "__attribute__((visibility(\"hidden\")))",
            _ => "static",
        }
    }

    pub fn parameter_types(&mut self, inputs: &[Type]) -> Vec<String> {
        inputs.iter().flat_map(|&ty| self.declarations.parts(ty)).map(|part| part.c_type).collect()
    }

    pub fn result_type(&mut self, ty: &FunctionType) -> String {
        let wholes: Vec<_> = ty.results.iter().map(|&ty| self.declarations.whole(ty)).collect();
        self.declarations.results(&wholes)
    }

    pub fn reachable_functions(&mut self) -> Result {
        while let Some(op) = self.pending.pop_front() {
            self.locate(op);
            let Some(function) = self.module.cast::<Func>(op) else {
                self.host_kernel(gpu::Func::wrap(op))?;
                continue;
            };
            if self.device().is_some() {
                crate::gpu::check_for_device(self.module, op)?;
            }
            let arguments = self.open_function(function);
            if function.is_declaration(self.module) {
                self.call_external(function, &arguments)?;
            } else {
                for (&argument, parts) in function.arguments(self.module).iter().zip(arguments) {
                    self.bind(argument, &parts);
                }
                self.function_body(op)?;
            }
            self.line("}");
        }
        Ok(())
    }

    /// Prints the first line of a definition, and returns the parts of each argument.
    fn open_function(&mut self, function: Func) -> Vec<Parts> {
        self.begin_function();
        let ty = function.function_type(self.module);
        let (mut arguments, mut parameters) = (Vec::new(), Vec::new());
        for (position, &input) in ty.inputs.iter().enumerate() {
            let is_unaliased = function.argument_attribute(self.module, position, NO_ALIAS).is_some();
            let parts = self.declarations.parts(input).into_iter().enumerate().map(|(index, part)| {
                let name = self.fresh('v');
                let qualifier =
                    if is_unaliased && index == ALIGNED_PART && self.device().is_none() { "restrict " } else { "" };
                parameters.push(declarator(&part.c_type, &format!("{qualifier}{name}")));
                name
            });
            arguments.push(parts.collect());
        }
        let result = self.result_type(ty);
        let (storage, name) = (self.storage_class(function), &self.symbols[&function.op()]);
        emit!(self, "{storage} {result} {name}({}) {{", parameter_list(&parameters));
        arguments
    }

    /// Evaluates a call that returns `result_type`, and gives an expression for each of its `count` results.
    pub fn call(&mut self, result_type: &str, count: usize, callee: &str, arguments: &[String]) -> Vec<String> {
        let call = format!("{callee}({})", arguments.join(", "));
        if count == 0 {
            emit!(self, "{call};");
            return Vec::new();
        }
        let result = self.variable(result_type, &call);
        fields(&result, count)
    }

    /// Calls one of our own functions, and gives the parts of each result.
    pub fn call_function(&mut self, ty: &FunctionType, callee: &str, arguments: &[String]) -> Vec<Parts> {
        let result_type = self.result_type(ty);
        let objects = self.call(&result_type, ty.results.len(), callee, arguments);
        ty.results.iter().zip(objects).map(|(&ty, object)| self.unpack(ty, &object)).collect()
    }

    pub fn return_parts(&mut self, types: &[Type], results: &[Parts]) {
        let objects: Vec<_> = types.iter().zip(results).map(|(&ty, parts)| self.pack(ty, parts)).collect();
        let result_type = self.result_type(&FunctionType { inputs: Vec::new(), results: types.to_vec() });
        // CUDA has no compound literals.
        if self.device().is_some() && objects.len() > 1 {
            let record = self.fresh('v');
            emit!(self, "{result_type} {record};");
            for (field, object) in fields(&record, objects.len()).iter().zip(&objects) {
                emit!(self, "{field} = {object};");
            }
            emit!(self, "return {record};");
            return;
        }
        let separator = if objects.is_empty() { "" } else { " " };
        emit!(self, "return{separator}{};", joined(&result_type, &objects));
    }

    /// The address of the global that `user` refers to by `name`.
    pub fn global_address(&mut self, user: Op, name: &[u8]) -> Result<String> {
        let global = find_global(self.module, &self.table, user, name)?;
        if let Some(name) = self.symbols.get(&global.op()) {
            return Ok(name.clone());
        }
        if is_small_variable(self.module, global) {
            self.small_variables()?;
            return Ok(self.symbols[&global.op()].clone());
        }
        let symbol = self.new_symbol(global.op(), name);
        let definition = self.global_definition(global, &symbol)?;
        Ok(self.declarations.once(symbol, |_| definition))
    }

    /// Defines all small variables as one object, in the order of the text, as upstream's runner lays them out.
    fn small_variables(&mut self) -> Result {
        let (module, mut all) = (self.module, Vec::new());
        for global in module.children(module.root()).filter_map(|op| module.cast::<Global>(op)) {
            let Some(memref) = global.ty(module).as_memref().filter(|_| is_small_variable(module, global)) else {
                continue;
            };
            let (data, _) =
                initial_bytes(module, global.op(), global.initial_value(module).expect("it has one"), memref.element)?;
            all.resize(all.len().next_multiple_of(16), 0);
            self.symbols.insert(global.op(), format!("(lw_variables + {})", all.len()));
            all.extend(data.iter().cycle().take(crate::types::static_bytes(memref).expect("it is small")));
        }
        let (size, text) = (all.len() + 1, names::string(&all));
        self.declarations.once("lw_variables".into(), |name| {
            format!("static unsigned char {name}[{size}] __attribute__((aligned(64))) =\n{text};")
        });
        Ok(())
    }

    fn global_definition(&mut self, global: Global, symbol: &str) -> Result<String> {
        let module = self.module;
        let Some(Contents { bytes, alignment, data, is_repeated }) = Contents::of(module, global)? else {
            let name = external_symbol(module, global.op(), global.name(module))?;
            return Ok(format!("extern unsigned char {symbol}[] LW_SYMBOL(\"{name}\");"));
        };
        let array = format!("unsigned char {symbol}[{}] __attribute__((aligned({alignment})))", bytes + 1);
        if data.is_empty() {
            return Ok(format!("static {array};"));
        }
        let is_large = global.is_constant(module) && data.len() > LARGEST_WRITTEN_CONSTANT && alignment == 64;
        if let Some(all) = self.data.as_mut().filter(|_| is_large) {
            all.resize(all.len().next_multiple_of(64), 0);
            all.extend(data);
            return Ok(format!("#define {symbol} (lw_data + {})", all.len() - bytes));
        }
        // A string takes a C compiler a fraction of the time and memory that a list of numbers does.
        let (size, text) = (data.len(), names::string(&data));
        if is_repeated {
            return Ok(format!(
                "static {array};\n__attribute__((constructor(101))) static void {symbol}_fill(void) {{\n  \
                 for (size_t i = 0; i < {bytes}; i += {size}) __builtin_memcpy({symbol} + i, {text}, {size});\n}}"
            ));
        }
        Ok(format!("static {}{array} =\n{text};", if global.is_constant(module) { "const " } else { "" }))
    }
}

/// The function that `user` refers to by `name`.
pub fn find_function(module: &Module, table: &SymbolTable, user: Op, name: &[u8]) -> Result<Func> {
    let found = match module.ancestors(user).find(|&outer| module.cast::<GpuModule>(outer).is_some()) {
        Some(holder) => module.children(holder).find(|&op| module.symbol_name(op).is_some_and(|own| **own == *name)),
        None => table.lookup(name),
    };
    let (found, name) = (found.and_then(|op| module.cast(op)), String::from_utf8_lossy(name));
    found.ok_or_else(|| module.error(user, format!("the module has no `func.func` named `@{name}`")))
}

pub fn find_global(module: &Module, table: &SymbolTable, user: Op, name: &[u8]) -> Result<Global> {
    let found = table.lookup(name).and_then(|op| module.cast(op));
    found.ok_or_else(|| module.error(user, "the global must stand in the outermost module"))
}

/// `name` as a symbol that other code defines.
pub fn external_symbol<'n>(module: &Module, op: Op, name: &'n [u8]) -> Result<&'n str> {
    names::symbol(name).filter(|symbol| !names::is_ours(symbol)).ok_or_else(|| {
        module.error(op, "cannot link to an external symbol of this name").with_help(
            "use letters, digits, `_`, `.` and `$`, and start with a letter or `_` but not `lw_` or `loopwright_`",
        )
    })
}

/// What a global holds when the program starts.
pub struct Contents {
    pub bytes: usize,
    pub alignment: i64,
    /// Empty if all is zero.
    pub data: Vec<u8>,
    /// Whether `data` is one element, with which the global is to be filled.
    pub is_repeated: bool,
}

impl Contents {
    /// `None` if other code defines the global.
    pub fn of(module: &Module, global: Global) -> Result<Option<Self>> {
        let op = global.op();
        if global.initial_value(module).is_none() && module.visibility(op) == loopwright_ir::Visibility::Public {
            return Ok(None);
        }
        let memref = global.ty(module).as_memref().expect("the verifier checked it");
        if memref.layout != loopwright_ir::Layout::Identity {
            return Err(module
                .error(op, "cannot compile a global with a layout")
                .with_help("take a view of a plain one"));
        }
        let Some(bytes) = crate::types::static_bytes(memref).filter(|&bytes| bytes <= LARGEST_GLOBAL) else {
            return Err(module
                .error(op, "cannot compile a global or a constant of more than 1 GiB")
                .with_help("fill a `memref.alloc` or a `tensor.empty` when the program runs"));
        };
        let natural = if bytes >= 64 { 64 } else { 16 };
        let alignment = global.alignment(module).map_or(natural, |wanted| natural.max(wanted));
        if alignment > LARGEST_ALIGNMENT {
            let error = module.error(op, "cannot align a global to more than 256 MiB");
            return Err(error.with_help("lower its `alignment`, or use `memref.alloc`"));
        }
        let (data, is_splat) = match global.initial_value(module) {
            None | Some(Attribute::Unit) => (Vec::new(), false),
            Some(value) => initial_bytes(module, op, value, memref.element)?,
        };
        let (data, is_repeated) = match () {
            () if data.iter().all(|&byte| byte == 0) => (Vec::new(), false),
            () if is_splat && bytes <= LARGEST_WRITTEN_SPLAT => (data.repeat(bytes / data.len()), false),
            () => (data, is_splat),
        };
        Ok(Some(Self { bytes, alignment, data, is_repeated }))
    }
}

/// The bytes of a global's elements, or of the one that is repeated, and which of the two.
fn initial_bytes(module: &Module, op: Op, value: &Attribute, element: Type) -> Result<(Vec<u8>, bool)> {
    let refuse = |why: String| module.error(op, format!("cannot compile this initial value: {why}"));
    let dense = dense_elements(module, value).map_err(refuse)?;
    let scalar = Scalar::of(element).ok_or_else(|| refuse("its elements are not integers or floats".into()))?;
    let stored = DenseElements::scalar_bytes(element);
    if stored == scalar.bytes() {
        return Ok((dense.data.clone(), dense.is_splat));
    }
    let widened = |number: &[u8]| [number, &vec![0; scalar.bytes() - stored]].concat();
    Ok((dense.data.chunks(stored).flat_map(widened).collect(), dense.is_splat))
}

/// Whether a global is written, holds a few given numbers, and asks for no layout or alignment.
fn is_small_variable(module: &Module, global: Global) -> bool {
    let memref = global.ty(module).as_memref().expect("the verifier checked it");
    matches!(global.initial_value(module), Some(Attribute::Dense(_)))
        && !global.is_constant(module)
        && global.alignment(module).is_none()
        && memref.layout == loopwright_ir::Layout::Identity
        && Scalar::of(memref.element).is_some()
        && crate::types::static_bytes(memref).is_some_and(|bytes| bytes <= LARGEST_SMALL_VARIABLE)
}

/// The results that the object `name` holds.
pub fn fields(name: &str, count: usize) -> Vec<String> {
    if count == 1 { vec![name.into()] } else { (0..count).map(|index| format!("{name}.f{index}")).collect() }
}

/// The object of type `result_type` that holds these results.
pub fn joined(result_type: &str, results: &[String]) -> String {
    if results.len() > 1 { format!("({result_type}){{{}}}", results.join(", ")) } else { results.concat() }
}
