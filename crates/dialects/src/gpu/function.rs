//! `gpu.module` and the functions in it.

use loopwright_ir::definition::attributes::{AnyAttr, ArrayAttr, I32ArrayAttr, SymbolNameAttr};
use loopwright_ir::definition::types::ANY;
use loopwright_ir::definition::{AttributeKind, Effects, Syntax};
use loopwright_ir::{Attribute, Block, Builder, Module, Op, OpState, Region, SYMBOL_NAME, Traits, Type, Value, op};

use super::{WORKGROUP_COUNT, split_buffers, syntax};
use crate::func::{DictionariesAttr, FunctionTypeAttr, check_returned, check_types};

/// MLIR keeps this, and a function's name, outside its properties.
pub(super) const KERNEL: &str = "gpu.kernel";
const CONTAINER: &str = "gpu.container_module";
const API: &str = "lw.api";
const INEXACT: &str = "lw.inexact";
const SEPARATE_BUFFERS: &str = "lw.separate_buffers";

/// The interface through which a program reaches its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    OpenCl,
    Cuda,
}

impl Api {
    fn attribute(self) -> Attribute {
        Attribute::string(["opencl", "cuda"][self as usize])
    }
}

op! {
    /// The code for one device.
    GpuModule = "gpu.module"
    attributes {
        name = "sym_name": One(SymbolNameAttr),
        targets: Optional(ArrayAttr),
        offloading_handler = "offloadingHandler": Optional(AnyAttr),
    }
    regions { body: One }
    where {
        traits: Traits::ISOLATED
            .union(Traits::SYMBOL)
            .union(Traits::SYMBOL_TABLE)
            .union(Traits::GRAPH_REGIONS)
            .union(Traits::NO_TERMINATOR)
            .union(Traits::SINGLE_BLOCK),
        syntax: Syntax::Custom { parse: syntax::parse_module, print: syntax::print_module },
    }
}

impl GpuModule {
    pub fn build(builder: &mut Builder, name: &[u8]) -> Self {
        let (body, _) = builder.create_body(&[]);
        let state = OpState::new(Self::DEF).attribute(SYMBOL_NAME, Attribute::String(name.into(), None));
        Self(builder.create(state.region(body)))
    }

    pub fn block(self, module: &Module) -> Block {
        module.entry_block(self.body(module)).expect("the verifier checked it")
    }

    pub fn kernels(self, module: &Module) -> Vec<Func> {
        let functions = module.children(self.0).filter_map(|op| module.cast::<Func>(op));
        functions.filter(|function| function.is_kernel(module)).collect()
    }

    /// Without one, its kernels run on the CPU.
    pub fn api(self, module: &Module) -> Option<Api> {
        let attribute = module.attributes(self.0).get(API)?;
        [Api::OpenCl, Api::Cuda].into_iter().find(|api| api.attribute() == *attribute)
    }

    pub fn set_api(self, module: &mut Module, api: Option<Api>) {
        match api {
            Some(api) => module.attributes_mut(self.0).set(API, api.attribute()),
            None => module.attributes_mut(self.0).remove(API),
        };
    }

    /// Records that its kernels may run on a device that flushes denormal floats, or rounds quotients loosely.
    pub fn set_inexact(self, module: &mut Module) {
        module.attributes_mut(self.0).set(INEXACT, Attribute::Unit);
    }

    pub fn is_inexact(self, module: &Module) -> bool {
        module.attributes(self.0).get(INEXACT).is_some()
    }
}

/// Gives `outer` the attribute that upstream demands of a module whose kernels are launched, if it has any.
pub fn mark_container(module: &mut Module, outer: Op) {
    if module.children(outer).any(|op| module.cast::<GpuModule>(op).is_some()) {
        module.attributes_mut(outer).set(CONTAINER, Attribute::Unit);
    }
}

op! {
    /// A function on the device. Its entry block takes its arguments, then its workgroup's buffers, then its own.
    Func = "gpu.func"
    attributes {
        function_type: One(FunctionTypeAttr),
        argument_dictionaries = "arg_attrs": Optional(DictionariesAttr),
        result_dictionaries = "res_attrs": Optional(DictionariesAttr),
        workgroup_dictionaries = "workgroup_attrib_attrs": Optional(DictionariesAttr),
        private_dictionaries = "private_attrib_attrs": Optional(DictionariesAttr),
        known_block_size: Optional(I32ArrayAttr),
        known_grid_size: Optional(I32ArrayAttr),
        known_cluster_size: Optional(I32ArrayAttr),
    }
    regions { body: One }
    where {
        traits: Traits::ISOLATED.union(Traits::SYMBOL).union(Traits::AFFINE_SCOPE).union(Traits::ALLOCATION_SCOPE),
        parents: Some(|| const { &[GpuModule::DEF] }),
        syntax: Syntax::Custom { parse: syntax::parse, print: syntax::print },
        verify: Some(Func::verify),
    }
}

impl Func {
    /// The entry block of `body` takes the `inputs`, then so many of the workgroup's buffers, then private ones.
    pub fn build_kernel(builder: &mut Builder, name: &[u8], inputs: Vec<Type>, workgroup: usize, body: Region) -> Self {
        let state = OpState::new(Self::DEF)
            .attribute(SYMBOL_NAME, Attribute::String(name.into(), None))
            .attribute("function_type", Attribute::Type(Type::function(inputs, Vec::new())))
            .attribute(WORKGROUP_COUNT, Attribute::integer(workgroup as i64, Type::i64()))
            .attribute(KERNEL, Attribute::Unit);
        Self(builder.create(state.region(body)))
    }

    pub fn name(self, module: &Module) -> &[u8] {
        module.symbol_name(self.0).expect("the verifier checked it")
    }

    pub fn set_known_block_size(self, module: &mut Module, sizes: [i64; 3]) {
        module.attributes_mut(self.0).set("known_block_size", Attribute::dense_array(Type::i32(), sizes.into()));
    }

    /// Records that each memref argument is the whole of a `gpu.alloc`, and that no two are the same.
    pub fn set_separate_buffers(self, module: &mut Module) {
        module.attributes_mut(self.0).set(SEPARATE_BUFFERS, Attribute::Unit);
    }

    pub fn has_separate_buffers(self, module: &Module) -> bool {
        module.attributes(self.0).get(SEPARATE_BUFFERS).is_some()
    }

    pub fn is_kernel(self, module: &Module) -> bool {
        module.attributes(self.0).get(KERNEL).is_some()
    }

    /// The arguments, the workgroup's buffers and the private ones. `None` if the entry block has too few.
    pub fn entry_values(self, module: &Module) -> Option<[&[Value]; 3]> {
        split_buffers(module, self.0, self.function_type(module).inputs.len())
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        let (function, ty) = (Self(op), Self(op).function_type(module));
        module.attributes(op).get(SYMBOL_NAME).and_then(SymbolNameAttr::read).ok_or("needs a `sym_name`")?;
        let [arguments, workgroup, private] =
            function.entry_values(module).ok_or("needs a body that takes its arguments and its workgroup's buffers")?;
        if !workgroup.iter().chain(private).all(|&buffer| module.ty(buffer).as_memref().is_some()) {
            return Err("takes only ranked memrefs as its workgroup and private buffers".into());
        }
        let sizes = [function.known_block_size(module), function.known_grid_size(module)];
        if sizes.into_iter().flatten().any(|sizes| sizes.len() != 3) {
            return Err("needs three numbers in each of its known sizes".into());
        }
        if function.is_kernel(module) && !ty.results.is_empty() {
            return Err("is a kernel, so it cannot have results".into());
        }
        check_types("entry argument", &module.types(arguments), "its type", &ty.inputs)
    }
}

op! {
    /// Leaves a function on the device.
    Return = "gpu.return"
    operands { values: Many(ANY) }
    where {
        traits: Traits::TERMINATOR,
        parents: Some(|| const { &[Func::DEF] }),
        syntax: Syntax::Format("attr-dict ($values^ `:` type($values))?"),
        verify: Some(check_returned),
        effects: Effects::None,
    }
}

impl Return {
    pub fn build(builder: &mut Builder) -> Self {
        Self(builder.create(OpState::new(Self::DEF)))
    }
}
