//! The error for an operation that has no meaning here, with what upstream offers to get rid of it.

use loopwright_ir::{Diagnostic, Module, Op};

/// For an operation, a family of them or a dialect, the first arguments of `mlir-opt` that lower it.
const LOWERINGS: &[(&str, &str)] = &[
    ("async.", "--async-to-async-runtime"),
    ("builtin.", "--reconcile-unrealized-casts"),
    ("quant.", "--lower-quant-ops --strip-func-quant-types"),
    ("shape.", "--shape-to-shape-lowering --convert-shape-to-std"),
    ("shard.", "--shard-partition"),
    ("sparse_tensor.", "--sparsification-and-bufferization"),
    (
        "tosa.",
        "--pass-pipeline='builtin.module(func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith,\
         tosa-to-tensor,tosa-to-scf))'",
    ),
];

/// Advice that names no pass of `mlir-opt`.
const OTHER_ADVICE: &[(&str, &str)] = &[
    ("linalg.winograd_", "give its input and its output one type of floats, and tiles of a static size"),
    (
        "ml_program.global",
        "give the global a tensor type of static shape, and `dense` elements of that type to start with",
    ),
    ("ml_program.", "use `func.func` and `func.return`"),
    ("stablehlo.", "lower it first with `stablehlo-opt --stablehlo-legalize-to-linalg`"),
    ("torch.", "lower it first with `torch-mlir-opt --torch-backend-to-linalg-on-tensors-backend-pipeline`"),
    ("vector.scalable.", "use vectors of a fixed size"),
    (
        "vector.type_cast",
        "use vectors whose number of lanes is a power of two, or `vector.transfer_read` on the source",
    ),
    ("vector.vscale", "use vectors of a fixed size"),
];

/// "cannot `verb` `op`", where the verb is such as `run` or `compile`.
pub fn cannot(verb: &str, module: &Module, op: Op) -> Diagnostic {
    let name = module.name(op).as_str();
    let general =
        || "express it with func, arith, math, index, cf, scf, memref, affine, tensor, linalg and vector".into();
    let help = for_name(name).unwrap_or_else(general);
    module.error(op, format!("cannot {verb} `{name}`")).with_help(help)
}

/// How to get rid of the operation of this name, if there is a known way.
pub fn for_name(name: &str) -> Option<String> {
    let passes = LOWERINGS.iter().find(|(start, _)| name.starts_with(start));
    let other = || Some(OTHER_ADVICE.iter().find(|(start, _)| name.starts_with(start))?.1.into());
    passes.map(|(_, passes)| format!("lower it first, starting with `mlir-opt {passes}`")).or_else(other)
}

/// Adds the way to get rid of an operation to the error for its custom form, which is not known.
pub(crate) fn for_unreadable(error: Diagnostic) -> Diagnostic {
    let name = error.message.strip_prefix("unknown operation `");
    match name.and_then(for_name) {
        Some(help) => error.with_help(help),
        None => error,
    }
}
