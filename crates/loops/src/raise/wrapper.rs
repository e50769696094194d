//! The function that runs before a region's guard, and computes what the region then takes as more arguments.

use loopwright_dialects::arith::IntBinaryKind::{AddI, SubI};
use loopwright_dialects::arith::{CmpI, Constant, IntPredicate};
use loopwright_dialects::func;
use loopwright_dialects::llvm::{self, DataLayout};
use loopwright_ir::{Attribute, Block, Builder, Mapping, Module, OpView, Type, Value};
use rustc_hash::FxHashMap;

use super::pointers::constant_offset;
use crate::arithmetic::{chain, copy_definition};
use crate::guard::require;
use crate::outline::{add_argument, private_function};
use crate::prepare::{Pointers, Watched};

pub struct Wrapper {
    /// The region.
    pub source: func::Func,
    /// Has the region's first arguments, and returns an `i1`.
    pub entry: func::Func,
    pub pointers: Pointers,
    /// The arguments that hold what memory held at the start, where the region reads it after a store that may have changed
    /// it. Until the guard has ruled that out, nothing may be read on their strength. Each has an equal that is not here.
    pub stale: Vec<(Value, Value)>,
    /// The arguments that hold the first values of globals, wherever the region reads those.
    pub globals: Vec<Value>,
    /// The arguments that point to globals which the region now sets only at its end, each with its size.
    pub deferred: Vec<(Value, i64)>,
    /// The arguments that point to arrays of known numbers.
    pub tables: FxHashMap<Value, Vec<Attribute>>,
    /// Where `entry` goes on. It has no terminator yet.
    pub block: Block,
    /// For each argument of `source`, its value in `entry`.
    arguments: Mapping,
    /// Arguments, each with the bytes that can be read behind it.
    readable: Vec<(Value, i64)>,
    /// The arguments that point to scalars which nothing else points to.
    variables: FxHashMap<Value, Type>,
}

impl Wrapper {
    /// Builds the start of `entry` behind `source`, and takes in what the attributes of the arguments promise.
    pub fn new(module: &mut Module, source: func::Func, name: &[u8]) -> Self {
        let inputs = source.function_type(module).inputs.clone();
        let entry = private_function(&mut Builder::after(module, source.op()), name, inputs, vec![Type::i1()], false);
        let (mut pointers, mut variables, mut arguments) = <(Pointers, FxHashMap<_, _>, Mapping)>::default();
        arguments.insert_all(source.arguments(module), entry.arguments(module));
        let (mut tables, mut readable) = (FxHashMap::default(), Vec::new());
        for (position, &argument) in source.arguments(module).iter().enumerate() {
            let attribute = |name| source.argument_attribute(module, position, name);
            variables.extend(llvm::variable_type(module, source, position).map(|ty| (argument, ty)));
            tables.extend(llvm::table_elements(module, source, position).map(|elements| (argument, elements.to_vec())));
            pointers.unaliased.extend(attribute(llvm::NO_ALIAS).map(|_| argument));
            let bytes = attribute(llvm::DEREFERENCEABLE).and_then(Attribute::as_integer);
            pointers.objects.extend(bytes.map(|bytes| (argument, bytes)));
            readable.extend(
                bytes.or(attribute(llvm::READABLE).and_then(Attribute::as_integer)).map(|bytes| (argument, bytes)),
            );
        }
        module.attributes_mut(source.op()).remove("arg_attrs");
        let block = entry.entry_block(module).expect("it was built with a body");
        Self {
            source,
            entry,
            pointers,
            stale: Vec::new(),
            globals: Vec::new(),
            deferred: Vec::new(),
            tables,
            block,
            arguments,
            readable,
            variables,
        }
    }

    pub fn builder<'m>(&self, module: &'m mut Module) -> Builder<'m> {
        Builder::at_end(module, self.block, module.location(self.entry.op()).clone())
    }

    /// What `entry` has for each argument of the region.
    pub fn arguments(&self) -> Mapping {
        self.arguments.clone()
    }

    /// Computes in `entry` a value that the region computes from its arguments.
    pub fn compute(&self, module: &mut Module, value: Value) -> Value {
        let mut mapping = self.arguments();
        copy_definition(&mut self.builder(module), value, &mut mapping);
        mapping.value(value)
    }

    /// Passes a value of `entry` to the region, and returns the new argument.
    pub fn pass(&mut self, module: &mut Module, value: Value) -> Value {
        let argument = add_argument(module, self.source, module.ty(value));
        self.arguments.insert(argument, value);
        argument
    }

    /// Another argument with the value of `argument`, for where that may be stale.
    pub fn pass_stale(&mut self, module: &mut Module, argument: Value) -> Value {
        let twin = self.pass(module, self.arguments.value(argument));
        self.stale.push((twin, argument));
        twin
    }

    /// For when nothing more will be read.
    pub fn merge_stale(&mut self, module: &mut Module) {
        self.stale.drain(..).for_each(|(twin, argument)| module.replace_uses(twin, argument));
    }

    /// Whether a value is an argument of the region that `entry` has to compute.
    pub fn is_computed(&self, module: &Module, value: Value) -> bool {
        self.arguments.get(value).is_some_and(|own| module.defining_op(own).is_some())
    }

    pub fn is_private(&self, variable: Value) -> bool {
        self.variables.contains_key(&variable)
    }

    /// Makes `entry` return false here unless `condition` holds.
    pub fn require(&mut self, module: &mut Module, condition: Value) {
        let builder = &mut self.builder(module);
        require(builder, condition, &[Type::i1()]);
        self.block = builder.point.block;
    }

    /// Whether there is a value of this type at `offset` from an argument, whatever the region does.
    pub fn can_read(&self, argument: Value, offset: i64, ty: Type) -> bool {
        let end = DataLayout::of(ty).and_then(|layout| offset.checked_add(layout.bytes));
        let holds = |&(object, bytes): &(Value, i64)| object == argument && end.is_some_and(|end| end <= bytes);
        offset == 0 && self.variables.get(&argument) == Some(&ty) || offset >= 0 && self.readable.iter().any(holds)
    }

    pub fn can_read_at(&self, module: &Module, address: Value, ty: Type) -> bool {
        constant_offset(module, address).is_some_and(|(root, offset)| self.can_read(root, offset, ty))
    }

    /// Reads in `entry` from an address that the region computes from its arguments, and passes the value. The guard
    /// will check that the region's arrays leave it alone.
    pub fn load(&mut self, module: &mut Module, address: Value, ty: Type, name: Option<String>) -> Value {
        let own = self.compute(module, address);
        let loaded = llvm::Load::build(&mut self.builder(module), own, ty);
        if !self.variables.contains_key(&address) {
            let bytes = DataLayout::of(ty).expect("only numbers and pointers are loaded").bytes;
            if !self.can_read_at(module, address, ty) {
                self.require_not_deferred(module, own, bytes);
            }
            let (address, name) =
                (self.pass(module, own), name.clone().unwrap_or("a size or pointer in memory".into()));
            self.pointers.watched.push(Watched { address, bytes, is_written: false, name });
        }
        let argument = self.pass(module, loaded);
        name.into_iter().for_each(|name| module.set_value_name(argument, &name));
        argument
    }

    /// The guard tests this too, but by then `entry` may have followed a value that the region would have changed.
    fn require_not_deferred(&mut self, module: &mut Module, address: Value, bytes: i64) {
        for (global, size) in self.deferred.clone() {
            let builder = &mut self.builder(module);
            let [own, other] = [address, self.arguments.value(global)].map(|each| llvm::PtrToInt::build(builder, each));
            let [before, width] =
                [bytes - 1, bytes - 1 + size].map(|each| Constant::integer(builder, each, Type::i64()));
            let distance = chain(builder, own, &[(AddI, before), (SubI, other)]);
            let is_apart = CmpI::build(builder, IntPredicate::Uge, distance, width);
            self.require(module, is_apart);
        }
    }

    /// For a variable that the kernel itself sets, so that it is one of the arrays that the guard keeps apart.
    pub fn stop_watching(&mut self, variable: Value) {
        let own = self.arguments.value(variable);
        self.pointers.watched.retain(|watched| self.arguments.value(watched.address) != own);
    }

    /// Records that the variable behind an argument is set after the kernel, so that its arrays must not hold it.
    pub fn note_late_write(&mut self, variable: Value) {
        let own = self.arguments.value(variable);
        for watched in self.pointers.watched.iter_mut().filter(|watched| self.arguments.value(watched.address) == own) {
            watched.is_written = true;
        }
    }
}
