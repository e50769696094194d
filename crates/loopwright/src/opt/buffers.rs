//! The passes that place, simplify and lower frees, and that move allocations.

use loopwright_ir::Diagnostic;
use loopwright_ownership::{self as ownership, BufferReport, FreeOptions, StackOptions};

use super::options::{Kind, PassOption};
use super::passes::{COUNT, Invocation, Pass, Scope, option};

const DYNAMIC_OWNERSHIP: &str = "private-function-dynamic-ownership";
const FREE_OPTIONS: &[PassOption] =
    &[option(DYNAMIC_OWNERSHIP, Kind::Switch, "let the types of private functions change, unless it is false")];

pub static PASSES: &[Pass] = &[
    Pass {
        name: "buffer-deallocation-pipeline",
        summary: "Free each heap buffer once, right after its last use",
        scope: Scope::Program,
        options: FREE_OPTIONS,
        run: free_buffers_and_lower,
    },
    Pass {
        name: "buffer-deallocation",
        summary: "The older name of --buffer-deallocation-pipeline",
        scope: Scope::Program,
        options: FREE_OPTIONS,
        run: free_buffers_and_lower,
    },
    Pass {
        name: "ownership-based-buffer-deallocation",
        summary: "Place the same frees, as `bufferization.dealloc`",
        scope: Scope::Program,
        options: FREE_OPTIONS,
        run: |on| free_buffers(on, FreeOptions { as_dealloc_operations: true, ..FreeOptions::default() }),
    },
    Pass {
        name: "buffer-deallocation-simplification",
        summary: "Decide at compile time what `bufferization.dealloc` would compare at run time",
        scope: Scope::Functions,
        options: &[],
        run: |on| ownership::simplify_deallocations(on.module, on.root),
    },
    Pass {
        name: "bufferization-lower-deallocations",
        summary: "Rewrite `bufferization.dealloc` as comparisons and `memref.dealloc`",
        scope: Scope::Functions,
        options: &[],
        run: |on| ownership::lower_deallocations(on.module, on.root),
    },
    Pass {
        name: "convert-bufferization-to-memref",
        summary: "Rewrite `bufferization.clone` and `bufferization.dealloc` as memref operations",
        scope: Scope::Functions,
        options: &[],
        run: |on| {
            ownership::lower_deallocations(on.module, on.root)
                .and_then(|()| ownership::expand_clones(on.module, on.root))
        },
    },
    Pass {
        name: "optimize-allocation-liveness",
        summary: "Move each `memref.dealloc` up to the last use of its buffer",
        scope: Scope::Functions,
        options: &[],
        run: |on| {
            ownership::optimize_allocation_liveness(on.module, on.root);
            Ok(())
        },
    },
    Pass {
        name: "expand-realloc",
        summary: "Rewrite `memref.realloc` as an allocation and a copy, or as a view",
        scope: Scope::Anything,
        options: &[option("emit-deallocs", Kind::Switch, "free the old buffer, unless it is false")],
        run: |on| {
            ownership::expand_realloc(on.module, on.root, on.settings.switch("emit-deallocs").unwrap_or(true));
            Ok(())
        },
    },
    Pass {
        name: "buffer-hoisting",
        summary: "Move allocations above the branches whose results they are",
        scope: Scope::Functions,
        options: &[],
        run: |on| {
            on.remarks.extend(ownership::hoist_buffers(on.module, on.root));
            Ok(())
        },
    },
    Pass {
        name: "buffer-loop-hoisting",
        summary: "Move allocations out of loops",
        scope: Scope::Functions,
        options: &[],
        run: |on| {
            on.remarks.extend(ownership::hoist_buffers_from_loops(on.module, on.root));
            Ok(())
        },
    },
    Pass {
        name: "promote-buffers-to-stack",
        summary: "Put small buffers on the stack",
        scope: Scope::Functions,
        options: &[
            option("max-alloc-size-in-bytes", COUNT, "the largest buffer"),
            option("max-rank-of-allocated-memref", COUNT, "the most dimensions of a buffer whose sizes are ranks"),
        ],
        run: |Invocation { module, root, settings, remarks, .. }| {
            let default = StackOptions::default();
            let options = StackOptions {
                max_bytes: settings.number("max-alloc-size-in-bytes").unwrap_or(default.max_bytes),
                max_rank: settings.number("max-rank-of-allocated-memref").unwrap_or(default.max_rank),
            };
            remarks.extend(ownership::promote_buffers_to_stack(module, root, &options));
            Ok(())
        },
    },
];

/// The lowering is for the `bufferization.dealloc`s of the input that stay.
fn free_buffers_and_lower(on: Invocation) -> Result<(), Diagnostic> {
    let Invocation { module, root, settings, remarks, wants_remarks, analysis } = on;
    free_buffers(Invocation { module, root, settings, remarks, wants_remarks, analysis }, FreeOptions::default())?;
    ownership::lower_deallocations(module, root)
}

fn free_buffers(
    Invocation { module, root, settings, remarks, wants_remarks, .. }: Invocation,
    form: FreeOptions,
) -> Result<(), Diagnostic> {
    let expose_private_functions = settings.switch(DYNAMIC_OWNERSHIP) == Some(false);
    let findings = ownership::free_buffers(
        module,
        root,
        &FreeOptions { expose_private_functions, report: wants_remarks, ..form },
    )?;
    remarks.extend(findings.warnings.into_iter().chain(findings.buffers.iter().map(BufferReport::remark)));
    Ok(())
}
