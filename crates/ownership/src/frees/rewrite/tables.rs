//! Frees the rows that a table has adopted. Beside the table lies a shadow, with a flag for each element that says
//! whether the row there is the table's.

use loopwright_dialects::shaped::element_count;
use loopwright_dialects::{affine, arith, memref, scf};
use loopwright_ir::{Builder, Layout, Module, Op, Traits, Type, Value};
use rustc_hash::FxHashMap;

use super::free::{Freer, free, only_if};
use crate::frees::decide::{Flag, OwningTable};

/// The most flags that a shadow on the stack has.
const STACK_LIMIT: i64 = 1024;

pub struct Shadows(FxHashMap<Value, Value>);

impl Shadows {
    /// Makes the shadows, and has each store keep its shadow true.
    pub fn new(module: &mut Module, freer: &mut Freer, tables: &[OwningTable<Flag>]) -> Self {
        let mut shadows = FxHashMap::default();
        for table in tables {
            let shadow = make_shadow(module, freer, table.value);
            for &(store, is_adopted) in &table.stores {
                let mut builder = Builder::before(module, store);
                if table.is_overwritten {
                    let has_row = load_like(&mut builder, store, shadow);
                    only_if(&mut builder, has_row, |builder| {
                        let row = load_like(builder, store, table.value);
                        free(builder, row);
                    });
                }
                let flag = freer.values.get(builder.module, is_adopted, builder.point.block);
                store_like(&mut builder, store, flag, shadow);
            }
            shadows.insert(table.value, shadow);
        }
        Self(shadows)
    }

    /// If `table` has a shadow, frees its rows and then whichever of the two is on the heap.
    pub fn free_table(&self, builder: &mut Builder, freer: &mut Freer, table: Value) -> bool {
        let Some(&shadow) = self.0.get(&table) else { return false };
        for_each_element(builder, shadow, &mut Vec::new(), &mut |builder, indices| {
            let has_row = memref::Load::build(builder, shadow, indices);
            only_if(builder, has_row, |builder| {
                let row = memref::Load::build(builder, table, indices);
                free(builder, row);
            });
        });
        for buffer in [shadow, table] {
            if builder.defined_by::<memref::Alloc>(buffer).is_some() {
                freer.free_if(builder, buffer, Flag::TRUE);
            }
        }
        true
    }
}

fn make_shadow(module: &mut Module, freer: &mut Freer, table: Value) -> Value {
    let mut builder = Builder::after(module, module.defining_op(table).expect("a table is allocated"));
    let shape = builder.ty(table).shape().expect("an allocation has a rank");
    let dynamic: Vec<usize> = (0..shape.len()).filter(|&dimension| shape[dimension].is_none()).collect();
    let sizes: Vec<Value> = dynamic.into_iter().map(|dimension| size(&mut builder, table, dimension)).collect();
    let count = element_count(&shape);
    let block = builder.point.block;
    let runs_once = builder.incoming(block).is_empty()
        && builder.block_owner(block).is_some_and(|op| builder.has(op, Traits::FUNCTION));
    let ty = Type::memref(shape, Type::i1(), Layout::Identity);
    let shadow = if runs_once && count.is_some_and(|count| count <= STACK_LIMIT) {
        memref::Alloca::build(&mut builder, ty, &[])
    } else {
        memref::Alloc::build(&mut builder, ty, &sizes)
    };
    let no = freer.values.get(builder.module, Flag::FALSE, block);
    for_each_element(&mut builder, shadow, &mut Vec::new(), &mut |builder, indices| {
        memref::Store::build(builder, no, shadow, indices);
    });
    shadow
}

fn size(builder: &mut Builder, buffer: Value, dimension: usize) -> Value {
    match memref::Dim::known_size(builder, buffer, dimension).expect("an allocation is given its sizes") {
        memref::Mixed::Static(size) => arith::Constant::index(builder, size),
        memref::Mixed::Dynamic(size) => size,
    }
}

fn for_each_element(
    builder: &mut Builder,
    buffer: Value,
    indices: &mut Vec<Value>,
    visit: &mut dyn FnMut(&mut Builder, &[Value]),
) {
    if builder.ty(buffer).as_memref().is_some_and(|ty| ty.rank() == indices.len()) {
        return visit(builder, indices);
    }
    let [zero, one] = [0, 1].map(|value| arith::Constant::index(builder, value));
    let end = size(builder, buffer, indices.len());
    let each = scf::For::build(builder, zero, end, one, &[]);
    indices.push(each.induction_variable(builder));
    let body = each.body(builder);
    let mut inside = builder.inside(body);
    for_each_element(&mut inside, buffer, indices, visit);
    scf::Yield::build(&mut inside, &[]);
}

/// Loads from `buffer` the element that `store` names.
fn load_like(builder: &mut Builder, store: Op, buffer: Value) -> Value {
    match builder.cast::<affine::Store>(store) {
        Some(store) => affine::Load::build(builder, buffer, &store.subscripts(builder)),
        None => memref::Load::build(builder, buffer, &plain_indices(builder, store)),
    }
}

fn store_like(builder: &mut Builder, store: Op, value: Value, buffer: Value) {
    match builder.cast::<affine::Store>(store) {
        Some(store) => _ = affine::Store::build(builder, value, buffer, &store.subscripts(builder)),
        None => _ = memref::Store::build(builder, value, buffer, &plain_indices(builder, store)),
    }
}

fn plain_indices(module: &Module, store: Op) -> Vec<Value> {
    module.cast::<memref::Store>(store).expect("it is a store").indices(module).to_vec()
}
