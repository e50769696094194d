//! Transfers that may run in the background until they are waited for.

use loopwright_ir::definition::types::{ANY, INDEX, MEMREF};
use loopwright_ir::definition::{EffectKind, Effects, Syntax};
use loopwright_ir::{Builder, Module, Op, OpState, Traits, Value, op};

use crate::shaped::check_indices;

/// An element of a memref.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DmaPlace<'a> {
    pub memref: Value,
    pub indices: &'a [Value],
}

/// The operands of a `memref.dma_start`, whose division depends on the ranks of the memrefs among them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DmaTransfer<'a> {
    pub source: DmaPlace<'a>,
    pub target: DmaPlace<'a>,
    pub count: Value,
    pub tag: DmaPlace<'a>,
    /// The stride in the slower memory, and how many elements move at each stride.
    pub stride: Option<(Value, Value)>,
}

op! {
    /// Starts to copy consecutive elements.
    DmaStart = "memref.dma_start"
    operands { operands: Many(ANY) }
    where {
        syntax: super::syntax::DMA_START,
        verify: Some(|module, op| DmaStart(op).divide(module).map(drop)),
        traits: Traits::STARTS_TRANSFER,
        effects: Effects::Listed(|module, op| {
            let DmaTransfer { source, target, tag, .. } = DmaStart(op).transfer(module);
            vec![EffectKind::Read.on(source.memref), EffectKind::Write.on(target.memref), EffectKind::Write.on(tag.memref)]
        }),
    }
}

impl DmaStart {
    pub fn build(builder: &mut Builder, transfer: DmaTransfer) -> Self {
        let place = |state: OpState, place: DmaPlace| state.operands(&[place.memref]).operands(place.indices);
        let state = place(place(OpState::new(Self::DEF), transfer.source), transfer.target);
        let mut state = place(state.operands(&[transfer.count]), transfer.tag);
        state.operands.extend(transfer.stride.into_iter().flat_map(<[Value; 2]>::from));
        Self(builder.create(state))
    }

    pub fn transfer(self, module: &Module) -> DmaTransfer<'_> {
        self.divide(module).expect("the verifier checked it")
    }

    fn divide(self, module: &Module) -> Result<DmaTransfer<'_>, String> {
        let mut rest = self.operands(module);
        let source = take_place(module, &mut rest, "source")?;
        let target = take_place(module, &mut rest, "target")?;
        let count = take_indices(module, &mut rest, 1).ok_or("needs an index that counts the elements")?[0];
        let tag = take_place(module, &mut rest, "tag")?;
        let stride = take_indices(module, &mut rest, 2).map(|pair| (pair[0], pair[1]));
        if !rest.is_empty() {
            return Err(
                "takes after the tag either nothing or two indices: a stride and the elements per stride".into()
            );
        }
        Ok(DmaTransfer { source, target, count, tag, stride })
    }
}

fn take_place<'a>(module: &Module, rest: &mut &'a [Value], role: &str) -> Result<DmaPlace<'a>, String> {
    let found = rest.split_off_first().and_then(|&memref| Some((memref, module.ty(memref).as_memref()?.rank())));
    let (memref, rank) = found.ok_or_else(|| format!("needs a ranked memref as its {role}"))?;
    let indices = take_indices(module, rest, rank);
    Ok(DmaPlace {
        memref,
        indices: indices.ok_or_else(|| format!("needs one index for each dimension of its {role}"))?,
    })
}

fn take_indices<'a>(module: &Module, rest: &mut &'a [Value], count: usize) -> Option<&'a [Value]> {
    let are_indices = rest.get(..count)?.iter().all(|&index| module.ty(index).is_index());
    if are_indices { rest.split_off(..count) } else { None }
}

op! {
    /// Waits for the transfer that was started with this tag.
    DmaWait = "memref.dma_wait"
    operands { tag: One(MEMREF), tag_indices: Many(INDEX), count: One(INDEX) }
    where {
        syntax: Syntax::Format("$tag `[` $tag_indices `]` `,` $count attr-dict `:` type($tag)"),
        verify: Some(DmaWait::verify),
        // The transfer's target is written at some time up to here.
        traits: Traits::ENDS_TRANSFER,
        effects: Effects::Unknown,
    }
}

impl DmaWait {
    pub fn build(builder: &mut Builder, tag: Value, tag_indices: &[Value], count: Value) -> Self {
        Self(builder.create(OpState::new(Self::DEF).operand_groups(&[&[tag], tag_indices, &[count]])))
    }

    fn verify(module: &Module, op: Op) -> Result<(), String> {
        check_indices(module, Self(op).tag(module), Self(op).tag_indices(module))
    }
}
