//! Rewrites `linalg` on tensors so that its loops are few and fast, and its buffers few. Each element is still computed
//! by the same operations in the same order.
//!
//! | Step | Module | What it does |
//! |---|---|---|
//! | 1 | `forms` | Undoes the habits of front ends that hide an elementwise nest |
//! | 2 | `constants` | Makes fills of uniform constants, and transposes the others at compile time |
//! | 3 | `producers` | Computes elements where they are used, so that their tensors are never made |
//! | 4 | `contractions` | Gives a product whose rows or columns are several short loops one long loop for each |
//! | 5 | `destinations` | Lets each nest write where its result is wanted, or over an input that dies there |

mod constants;
mod contractions;
mod destinations;
mod forms;
mod producers;

use loopwright_analysis::{is_pure, is_trivially_dead};
use loopwright_dialects::indexing::is_permutation;
use loopwright_dialects::linalg::Structured;
use loopwright_dialects::tensor::Empty;
use loopwright_ir::{Builder, Diagnostic, Mapping, Module, Op, TypeKind, Value};

use crate::lower::{decompose_tensor_ops, generalize_named_ops};

pub fn fuse_tensor_ops(module: &mut Module, root: Op) -> Result<(), Diagnostic> {
    crate::settle_lent_buffers(module, root);
    decompose_tensor_ops(module, root)?;
    generalize_named_ops(module, root)?;
    let steps: [fn(&mut Builder, Structured) -> Option<()>; 10] = [
        forms::name_unit_loops,
        forms::forget_destinations,
        constants::fill_splats,
        constants::transpose,
        producers::fuse,
        contractions::flatten,
        constants::transpose,
        destinations::restart,
        destinations::write_into_slice,
        destinations::reuse_input,
    ];
    for step in steps {
        for op in module.descendants(root) {
            if let Some(nest) = Some(op).filter(|&op| !module.is_erased(op)).and_then(|op| on_tensors(module, op)) {
                step(&mut Builder::before(module, op), nest);
            }
        }
        for op in module.descendants(root).into_iter().rev() {
            if op != root
                && module.results(op).iter().any(|&result| module.ty(result).is_tensor())
                && is_trivially_dead(module, op)
            {
                module.erase_op(op);
            }
        }
    }
    Ok(())
}

/// A nest that touches no memory, and so may be moved, repeated or dropped. What an encoding means for a tensor of
/// another shape is not known, so it has none.
fn on_tensors(module: &Module, op: Op) -> Option<Structured> {
    let is_plain = |&operand: &Value| !matches!(module.ty(operand).kind(), TypeKind::Tensor { encoding: Some(_), .. });
    Structured::of(module, op)
        .filter(|_| !module.results(op).is_empty() && is_pure(module, op) && module.operands(op).iter().all(is_plain))
}

/// The nest that makes `tensor` and nothing else, if it computes each element once and without its output.
fn elementwise_producer(module: &Module, tensor: Value) -> Option<Structured> {
    let nest = on_tensors(module, module.defining_op(tensor)?)?;
    (module.results(nest.op()).len() == 1 && nest.overwrites(module, nest.inputs(module).len())).then_some(nest)
}

/// Whether the body only hands on an element or a value from outside, as in a fill, a transpose or a broadcast.
fn only_moves(module: &Module, nest: Structured) -> bool {
    module
        .ops_before_terminator(nest.body(module))
        .all(|op| module.results(op).iter().all(|&result| module.constant(result).is_some()))
}

/// Whether the nest reads each element of this operand just once.
fn reads_once(module: &Module, nest: Structured, operand: usize) -> bool {
    let (map, sizes) = (&nest.indexing_maps(module)[operand], nest.static_loop_sizes(module));
    let loops = loopwright_dialects::indexing::projected_loops(map);
    is_permutation(map)
        || loops.is_some_and(|loops| (0..sizes.len()).all(|each| loops.contains(&each) || sizes[each] == Some(1)))
}

/// A copy of a nest with one result, which writes to `output`.
fn rebuild_into(builder: &mut Builder, nest: Structured, output: Value) -> Value {
    let copy = builder.copy(nest.op(), &mut Mapping::default());
    Structured::of(builder, copy).expect("it is a copy of one").set_outputs(builder, &[output]);
    let (result, ty) = (builder.results(copy)[0], builder.ty(output));
    builder.set_type(result, ty);
    result
}

fn empty_like(builder: &mut Builder, tensor: Value) -> Value {
    let sizes = loopwright_dialects::shaped::sizes(builder, tensor);
    Empty::build(builder, builder.ty(tensor), &sizes)
}
