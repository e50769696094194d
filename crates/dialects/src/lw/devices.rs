//! What lets a program keep to its CPU when a device cannot take its work. The `gpu` dialect can only fail.

use loopwright_ir::definition::attributes::SymbolAttr;
use loopwright_ir::definition::types::{I1, INDEX, MEMREF};
use loopwright_ir::definition::{EffectKind, Effects};
use loopwright_ir::{Attribute, Builder, Module, Op, OpState, SymbolTables, Traits, Type, Value, op};

use crate::gpu::GpuModule;

dialect! { DeviceOp { CanLaunch, IsReadable, TryDeviceAlloc } }

op! {
    /// Whether there is a device on which the kernels of a `gpu.module` can run as they are written.
    CanLaunch = "lw.can_launch"
    results { result: One(I1) }
    attributes { kernels: One(SymbolAttr) }
    where {
        verify_symbol_uses: Some(|module, op, tables| {
            CanLaunch(op).holder(module, tables).map(drop).ok_or_else(|| "must name a `gpu.module`".into())
        }),
        effects: Effects::Listed(|_, _| vec![EffectKind::Write.outside()]),
    }
}

impl CanLaunch {
    pub fn build(builder: &mut Builder, kernels: GpuModule) -> Value {
        let state = OpState::new(Self::DEF).attribute("kernels", Attribute::symbol(kernels.name(builder)));
        builder.create_value(state.results(&[Type::i1()]))
    }

    pub fn holder(self, module: &Module, tables: &mut SymbolTables) -> Option<GpuModule> {
        module.cast(tables.lookup(module, self.0, self.kernels(module))?)
    }
}

op! {
    /// Allocates like `gpu.alloc`, but reports failure. The memref is given to `gpu.dealloc` either way.
    TryDeviceAlloc = "lw.try_device_alloc"
    operands { dynamic_sizes: Many(INDEX) }
    results { memref: One(MEMREF), succeeded: One(I1) }
    where { verify: Some(TryDeviceAlloc::verify) }
}

impl TryDeviceAlloc {
    pub fn build(builder: &mut Builder, ty: Type, dynamic_sizes: &[Value]) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operands(dynamic_sizes).results(&[ty, Type::i1()])))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        super::check_dense(module, Self(op).memref(module), Self(op).dynamic_sizes(module))
    }
}

op! {
    /// Whether all of a view can be read. One that a guard has made behind a pointer may reach past its object.
    IsReadable = "lw.is_readable"
    operands { memref: One(MEMREF) }
    results { result: One(I1) }
    where {
        traits: Traits::KEEPS_NO_MEMREF,
        effects: Effects::Listed(|module, op| vec![EffectKind::Read.on(IsReadable(op).memref(module))]),
    }
}

impl IsReadable {
    pub fn build(builder: &mut Builder, memref: Value) -> Value {
        builder.create_value(OpState::new(Self::DEF).operands(&[memref]).results(&[Type::i1()]))
    }
}
