//! Scalar variables, which are allocas of one element: where their values flow, and how to make them as local as can be.

use loopwright_dialects::{affine, memref};
use loopwright_ir::{Builder, Module, Op, OpView, Value};
use rustc_hash::FxHashMap;

use crate::rewrite::{ElementAccess, is_number, new_scalar};

/// Where the values of a variable flow is not worked out if it has more uses than this.
const MAX_USES: usize = 500;

pub fn is_variable(module: &Module, op: Op) -> bool {
    let ty = module.cast::<memref::Alloca>(op).and_then(|_| module.ty(module.results(op)[0]).as_memref());
    ty.is_some_and(|ty| ty.shape.iter().all(|&size| size == Some(1)) && is_number(ty.element))
        && module.operands(op).is_empty()
}

/// Whether `op` makes a variable through which no value enters or leaves `loops`, so that they may use their own.
pub fn is_confined(module: &Module, op: Op, loops: &[Op]) -> bool {
    let Some(uses) = is_variable(module, op).then(|| Uses::of(module, module.results(op)[0])).flatten() else {
        return false;
    };
    let is_inside = |op: Op| module.ancestors(op).any(|outer| loops.contains(&outer));
    uses.loads.iter().all(|&load| match uses.span(module, load) {
        None => false,
        Some(span) if is_inside(load) => is_inside(span.store),
        Some(span) => !span.covers(module, loops[0]),
    })
}

struct Uses {
    loads: Vec<Op>,
    stores: Vec<Op>,
}

/// The stretch of a block from a store up to and including `holder`, which is or holds a load. Whatever the load
/// reads was stored within it.
struct Span {
    store: Op,
    holder: Op,
}

impl Uses {
    /// `None` if anything else is done with the variable.
    fn of(module: &Module, variable: Value) -> Option<Self> {
        let mut uses = Self { loads: Vec::new(), stores: Vec::new() };
        for op in Some(module.uses(variable)).filter(|uses| uses.len() <= MAX_USES)?.iter().map(|each| each.op) {
            let stored_to = module.cast::<memref::Store>(op).map(|store| store.memref(module));
            if stored_to.or(module.cast::<affine::Store>(op).map(|store| store.memref(module))) == Some(variable) {
                uses.stores.push(op);
            } else if module.cast::<memref::Load>(op).is_some() || module.cast::<affine::Load>(op).is_some() {
                uses.loads.push(op);
            } else {
                return None;
            }
        }
        Some(uses)
    }

    /// The shortest span of a load, if some store always runs before it.
    fn span(&self, module: &Module, load: Op) -> Option<Span> {
        module.ancestors(load).find_map(|holder| {
            let precedes = |&store: &Op| {
                module.parent_block(store) == module.parent_block(holder) && module.is_before(store, holder)
            };
            let later = |a: Op, b: Op| if module.is_before(a, b) { b } else { a };
            Some(Span { store: self.stores.iter().copied().filter(precedes).reduce(later)?, holder })
        })
    }
}

impl Span {
    /// Whether `op` lies in the span, after its store.
    fn covers(&self, module: &Module, op: Op) -> bool {
        let beside = module.ancestors(op).find(|&outer| module.parent_block(outer) == module.parent_block(self.store));
        beside.is_some_and(|beside| module.is_before(self.store, beside) && !module.is_before(self.holder, beside))
    }
}

/// Replaces each load that only one store reaches, and gives each separate use of a variable a variable of its own,
/// in the innermost block that can hold it.
pub(super) fn simplify(module: &mut Module, root: Op) {
    let ops = module.descendants(root);
    let order: FxHashMap<Op, usize> = ops.iter().copied().zip(0..).collect();
    for alloca in ops.into_iter().filter(|&op| is_variable(module, op)).collect::<Vec<_>>() {
        let variable = module.results(alloca)[0];
        let spans = Uses::of(module, variable).and_then(|uses| forward(module, &uses));
        let mut accesses: Vec<_> =
            module.uses(variable).iter().filter_map(|each| ElementAccess::of(module, each.op)).collect();
        let Some(mut spans) = spans else {
            move_to_new_scalar(module, variable, alloca, accesses);
            continue;
        };
        spans.sort_by_key(|span| order[&span.store]);
        let mut spans = spans.into_iter().peekable();
        while let Some(mut web) = spans.next() {
            while let Some(next) = spans.next_if(|next| next.store == web.store || web.covers(module, next.store)) {
                if !web.covers(module, next.holder) {
                    web.holder = next.holder;
                }
            }
            let inside;
            (inside, accesses) =
                accesses.into_iter().partition(|access| access.op == web.store || web.covers(module, access.op));
            move_to_new_scalar(module, variable, web.store, inside);
        }
        // No load sees what the other stores write.
        accesses.into_iter().for_each(|store| module.erase_op(store.op));
    }
}

/// Returns the spans of the loads that remain, if all have one.
fn forward(module: &mut Module, uses: &Uses) -> Option<Vec<Span>> {
    let mut spans = Vec::new();
    for &load in &uses.loads {
        match uses.span(module, load) {
            Some(span) if !uses.stores.iter().any(|&store| span.covers(module, store)) => {
                let stored = memref::Store::wrap(span.store).value(module);
                module.replace_op(load, &[stored]);
            }
            span => spans.push(span),
        }
    }
    spans.into_iter().collect()
}

fn move_to_new_scalar(module: &mut Module, variable: Value, place: Op, accesses: Vec<ElementAccess>) {
    let builder = &mut Builder::before(module, place);
    let scalar = new_scalar(builder, builder.ty(variable).element_or_self());
    module.copy_value_name(variable, scalar);
    accesses.into_iter().for_each(|access| access.redirect(module, scalar, &[]));
}
