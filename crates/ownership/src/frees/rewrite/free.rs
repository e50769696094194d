//! The operations that free one buffer.

use loopwright_dialects::{bufferization, memref, scf};
use loopwright_ir::{Builder, Layout, Value};

use super::values::Values;
use crate::frees::FreeOptions;
use crate::frees::decide::Flag;

pub struct Freer<'a> {
    pub values: Values,
    pub options: &'a FreeOptions,
}

impl Freer<'_> {
    pub fn free_if(&mut self, builder: &mut Builder, buffer: Value, flag: Flag) {
        if flag == Flag::TRUE && !self.options.as_dealloc_operations {
            return free(builder, buffer);
        }
        let condition = self.values.get(builder.module, flag, builder.point.block);
        if self.options.as_dealloc_operations {
            let base = base_of(builder, buffer);
            bufferization::Dealloc::build(builder, &[base], &[condition], &[]);
        } else {
            only_if(builder, condition, |builder| free(builder, buffer));
        }
    }
}

pub fn free(builder: &mut Builder, buffer: Value) {
    let base = base_of(builder, buffer);
    memref::Dealloc::build(builder, base);
}

pub fn only_if(builder: &mut Builder, condition: Value, body: impl FnOnce(&mut Builder)) {
    let block = scf::If::build(builder, condition, &[], false).then_block(builder);
    let mut inside = builder.inside(block);
    body(&mut inside);
    scf::Yield::build(&mut inside, &[]);
}

/// An `scf.if` that gives a value of the type of `like`.
pub fn either(
    builder: &mut Builder,
    condition: Value,
    like: Value,
    then: impl FnOnce(&mut Builder) -> Value,
    otherwise: impl FnOnce(&mut Builder) -> Value,
) -> Value {
    let choice = scf::If::build(builder, condition, &[builder.ty(like)], true);
    let (then_block, else_block) = (choice.then_block(builder), choice.else_block(builder).expect("it was asked for"));
    let value = then(&mut builder.inside(then_block));
    scf::Yield::build(&mut builder.inside(then_block), &[value]);
    let value = otherwise(&mut builder.inside(else_block));
    scf::Yield::build(&mut builder.inside(else_block), &[value]);
    choice.results(builder)[0]
}

/// The whole buffer, for a memref that by its type may be a part of one.
fn base_of(builder: &mut Builder, buffer: Value) -> Value {
    let has_strides = builder.ty(buffer).as_memref().is_some_and(|ty| matches!(ty.layout, Layout::Strided(_)));
    if has_strides && builder.defined_by::<memref::Alloc>(buffer).is_none() {
        return memref::ExtractStridedMetadata::build(builder, buffer).base_buffer(builder);
    }
    buffer
}
