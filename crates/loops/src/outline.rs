//! Copies a region into a module of its own, and puts the finished kernel back beside the original loops.

use loopwright_dialects::func::{self, Visibility};
use loopwright_dialects::llvm::NO_ALIAS;
use loopwright_dialects::{arith, gpu, memref, scf};
use loopwright_ir::{Attribute, Block, Builder, Mapping, Module, Op, OpView, Type, Value};
use rustc_hash::FxHashSet;

use crate::kernel::Kernel;
use crate::prepare::{Pointers, is_confined};
use crate::region::{Region, view_root};

/// How long a chain of offsets and casts is followed to find that two sizes are related.
const MAX_CHAIN: u32 = 6;

/// A region as a function, which shares nothing with the module that it came from.
pub struct Detached {
    pub module: Module,
    /// Holds the function, and later the kernel's functions.
    pub block: Block,
    pub function: func::Func,
    pub name: Vec<u8>,
    /// The values of the original module that the function's arguments stand for.
    pub captures: Vec<Value>,
    /// For a region that a front end wrote with pointers.
    pub pointers: Option<Pointers>,
}

pub fn detach(source: &Module, region: &Region, name: Vec<u8>) -> Detached {
    let used = source.captures(&region.loops);
    let mut inputs =
        Inputs { source, region, used: &used, seen: FxHashSet::default(), copied: Vec::new(), captures: Vec::new() };
    used.iter().for_each(|&value| inputs.add(value, MAX_CHAIN));
    let Inputs { copied, captures, .. } = inputs;
    let results = source.results(*region.loops.last().expect("a region has a loop"));

    let mut module = Module::default();
    let (_, block) = module.create_body(&[]);
    let builder = &mut Builder::at_end(&mut module, block, source.location(region.loops[0]).clone());
    let function = private_function(builder, &name, source.types(&captures), source.types(results), false);
    let mut mapping = Mapping::default();
    for (&capture, argument) in captures.iter().zip(function.arguments(builder).to_vec()) {
        mapping.insert(capture, argument);
        if let Some(name) = source.value_name(capture) {
            builder.set_value_name(argument, name);
        }
    }
    let body = &mut builder.inside(function.entry_block(builder).expect("it was built with a body"));
    for &op in copied.iter().chain(&region.loops) {
        let copy = body.import_op(source, op, &mut mapping);
        body.insert(copy);
    }
    func::Return::build(body, &mapping.values(results));
    Detached { module, block, function, name, captures, pointers: None }
}

/// Sorts the values that a region uses into those that are passed and those whose definitions are copied.
struct Inputs<'a> {
    source: &'a Module,
    region: &'a Region,
    used: &'a [Value],
    seen: FxHashSet<Value>,
    /// Each after those that it uses.
    copied: Vec<Op>,
    captures: Vec<Value>,
}

impl Inputs<'_> {
    fn add(&mut self, value: Value, budget: u32) {
        if !self.seen.insert(value) {
            return;
        }
        let Some(op) = self.source.defining_op(value).filter(|&op| self.should_copy(op, value, budget)) else {
            return self.captures.push(value);
        };
        self.source.operands(op).iter().for_each(|&operand| self.add(operand, budget.saturating_sub(1)));
        self.copied.push(op);
    }

    fn should_copy(&self, op: Op, value: Value, budget: u32) -> bool {
        use arith::CastKind::{ExtSI, IndexCast};
        use arith::IntBinaryKind::{AddI, MulI, SubI};
        let module = self.source;
        let has_constant = || module.operands(op).iter().any(|&operand| module.constant_integer(operand).is_some());
        // The start of a row of a flat array is seen for what it is only with its factors.
        let is_product = |op: arith::IntBinary| op.kind(module) == MulI;
        let has_product =
            || module.operands(op).iter().any(|&operand| module.defined_by(operand).is_some_and(is_product));
        let is_flat = || self.used.iter().any(|&used| module.ty(used).as_memref().is_some_and(|ty| ty.rank() == 1));
        let is_offset = |op: arith::IntBinary| {
            matches!(op.kind(module), AddI | SubI | MulI)
                && (has_constant() || (is_product(op) || has_product()) && is_flat())
        };
        let widens = |op: arith::Cast| {
            matches!(op.kind(module), ExtSI | IndexCast)
                && module.ty(op.input(module)).width() <= module.ty(value).width()
        };
        // Views of one buffer are analysed as that buffer, where a guard could only find that they overlap.
        let has_twin = || {
            self.used.iter().any(|&other| {
                other != value && module.ty(other).is_memref() && view_root(module, other) == view_root(module, value)
            })
        };
        let is_foldable =
            |op: memref::SubView| op.slice(module).strides.iter().all(|stride| stride.constant(module).is_some());
        let is_view = module.cast(op).is_some_and(is_foldable)
            || module.cast::<memref::Transpose>(op).is_some()
            || module.cast::<memref::Cast>(op).is_some_and(|cast| module.ty(cast.source(module)).as_memref().is_some());
        module.constant(value).is_some()
            || is_confined(module, op, &self.region.loops)
            || budget > 0
                && (module.cast(op).is_some_and(is_offset)
                    || module.cast(op).is_some_and(widens)
                    || is_view && has_twin())
    }
}

/// Builds a private function with an empty body. A kernel's memrefs do not overlap where they are written.
pub fn private_function(
    builder: &mut Builder,
    name: &[u8],
    inputs: Vec<Type>,
    results: Vec<Type>,
    is_kernel: bool,
) -> func::Func {
    let function = func::Func::build(builder, name, Type::function(inputs.clone(), results), Visibility::Private);
    if is_kernel {
        function.set_no_inline(builder);
        for (position, _) in inputs.iter().enumerate().filter(|(_, ty)| ty.is_memref()) {
            function.set_argument_attribute(builder, position, NO_ALIAS, Attribute::Unit);
        }
    }
    function
}

/// Gives a function one more argument.
pub fn add_argument(module: &mut Module, function: func::Func, ty: Type) -> Value {
    let old = function.function_type(module);
    let new = Type::function([&old.inputs[..], &[ty]].concat(), old.results.clone());
    module.attributes_mut(function.op()).set("function_type", Attribute::Type(new));
    module.add_argument(function.entry_block(module).expect("it has a body"), ty)
}

/// Puts the functions of a kernel in front of the one that holds its region.
pub fn import(module: &mut Module, region: &Region, kernel: &Kernel) {
    for function in kernel.module.ops(kernel.block) {
        let copy = module.import_op(&kernel.module, function, &mut Mapping::default());
        module.move_before(copy, region.function.op());
    }
    gpu::mark_container(module, module.parent_op(region.function.op()).expect("a function is in a module"));
}

/// ```text
/// %ran, %new = call @kernel.try(captures)
/// %results = scf.if %ran { yield %new } else { the original loops }
/// ```
///
/// Returns each result of the loops with the value that replaces it.
pub fn call(module: &mut Module, region: &Region, kernel: &Kernel, captures: &[Value]) -> Vec<(Value, Value)> {
    let old = module.results(*region.loops.last().expect("a region has a loop")).to_vec();
    let types = module.types(&old);
    let builder = &mut Builder::before(module, region.loops[0]);
    let call =
        func::Call::build(builder, kernel.entry.name(&kernel.module), captures, &[&[Type::i1()], &types[..]].concat());
    let returned = call.results(builder).to_vec();
    let choice = scf::If::build(builder, returned[0], &types, true);
    let new = choice.results(builder).to_vec();
    old.iter().zip(&new).for_each(|(&old, &new)| builder.replace_uses(old, new));

    scf::Yield::build(&mut builder.inside(choice.then_block(builder)), &returned[1..]);
    let fallback = &mut builder.inside(choice.else_block(builder).expect("it was built with one"));
    for &nest in &region.loops {
        fallback.insert(nest);
    }
    scf::Yield::build(fallback, &old);
    old.into_iter().zip(new).collect()
}
