//! The passes that take tensors, `linalg`, vectors and complex numbers down to loops over buffers.

use loopwright_ir::Diagnostic;
use loopwright_transforms::{self as transforms, Boundaries, BufferizeOptions, LoopKind};

use super::options::Kind;
use super::passes::{Invocation, Pass, Scope, option};

const BOUNDARIES: &str = "bufferize-function-boundaries";
const LAYOUT: &str = "function-boundary-type-conversion";
const UNKNOWN_OPS: &str = "allow-unknown-ops";

const fn plain(name: &'static str, summary: &'static str, run: fn(Invocation) -> Result<(), Diagnostic>) -> Pass {
    Pass { name, summary, scope: Scope::Anything, options: &[], run }
}

pub static PASSES: &[Pass] = &[
    Pass {
        name: "one-shot-bufferize",
        summary: "Replace tensors by memrefs, and write in place wherever no later read can tell",
        scope: Scope::Program,
        options: &[
            option(BOUNDARIES, Kind::Switch, "replace the tensors in the types of functions too"),
            option(
                LAYOUT,
                Kind::Choice(&["infer-layout-map", "identity-layout-map", "fully-dynamic-layout-map"]),
                "the layouts in those types",
            ),
            option(UNKNOWN_OPS, Kind::Switch, "let unknown operations keep their tensors"),
            option("allow-return-allocs-from-loops", Kind::Switch, "accepted; a loop may always yield a new buffer"),
        ],
        run: bufferize,
    },
    plain("convert-elementwise-to-linalg", "Rewrite arith and math operations on tensors as `linalg.generic`", |on| {
        on.on_each(transforms::convert_elementwise_to_linalg)
    }),
    plain("linalg-generalize-named-ops", "Rewrite named linalg operations as `linalg.generic`", |on| {
        on.on_each(transforms::generalize_named_ops)
    }),
    plain("convert-linalg-to-loops", "Rewrite linalg operations on memrefs as `scf.for`", |on| {
        to_loops(on, LoopKind::Scf)
    }),
    plain("convert-linalg-to-affine-loops", "Rewrite linalg operations on memrefs as `affine.for`", |on| {
        to_loops(on, LoopKind::Affine)
    }),
    plain(
        "convert-linalg-to-parallel-loops",
        "Rewrite linalg operations on memrefs as `scf.parallel` and `scf.for`",
        |on| to_loops(on, LoopKind::Parallel),
    ),
    plain("lw-fuse-tensors", "Fuse and reshape linalg operations on tensors, as -O3 does", |on| {
        on.on_each(transforms::fuse_tensor_ops)
    }),
    plain(
        "lw-lower-vectors",
        "Rewrite transfers, products and rearrangements of vectors as simpler operations",
        |on| on.on_each(transforms::lower_vectors),
    ),
];

fn bufferize(on: Invocation) -> Result<(), Diagnostic> {
    let boundaries = match on.settings.text(LAYOUT) {
        _ if on.settings.switch(BOUNDARIES) != Some(true) => Boundaries::Kept,
        Some("identity-layout-map") => Boundaries::Identity,
        Some("fully-dynamic-layout-map") => Boundaries::Strided,
        _ => Boundaries::Inferred,
    };
    let options = BufferizeOptions { boundaries, allow_unknown_ops: on.settings.switch(UNKNOWN_OPS) == Some(true) };
    on.on_each(|module, root| transforms::bufferize(module, root, &options))
}

fn to_loops(on: Invocation, kind: LoopKind) -> Result<(), Diagnostic> {
    on.on_each(|module, root| transforms::convert_linalg_to_loops(module, root, kind))
}
