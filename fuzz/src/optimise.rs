//! The passes, the back ends and the interpreter. Each may refuse a module, but none may spoil it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;

use loopwright::{FloatingPoint, Options, Target};
use loopwright_ir::{Diagnostic, Module};
use loopwright_transforms::{lower_affine, make_loops_sequential};

use crate::modules::{accepted, parse};

/// Passes of `loopwright opt` that `-O3` does not run.
const PIPELINES: [&str; 12] = [
    "lower-affine,convert-scf-to-cf,canonicalize{region-simplify=aggressive},symbol-dce",
    "affine-loop-fusion,affine-scalrep,affine-loop-invariant-code-motion",
    "affine-loop-tile{tile-size=4},affine-loop-normalize,affine-simplify-structures",
    "affine-loop-unroll,affine-loop-unswitch",
    "affine-loop-unroll-jam,affine-loop-coalescing",
    "affine-raise-from-memref,affine-loop-interchange,affine-parallelize",
    "affine-super-vectorize{virtual-vector-size=8},affine-expand-index-ops",
    "affine-data-copy-generate,affine-pipeline-data-transfer",
    "normalize-memrefs,affine-expand-index-ops-as-affine",
    "buffer-deallocation-pipeline,optimize-allocation-liveness",
    "buffer-hoisting,buffer-loop-hoisting,promote-buffers-to-stack",
    "convert-elementwise-to-linalg,linalg-generalize-named-ops,one-shot-bufferize,convert-linalg-to-affine-loops",
];

/// The pipelines, the interpreter, and `-O3`: for a device, for the processor, and twice with `--fp fast`.
pub const WAYS: usize = PIPELINES.len() + 5;

/// Takes one of the ways, which the input chooses.
pub fn optimise(bytes: &[u8]) -> bool {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    optimise_in(hasher.finish() as usize % WAYS, bytes)
}

pub fn optimise_in(way: usize, bytes: &[u8]) -> bool {
    let Some(module) = accepted(bytes) else { return false };
    let Ok(mut public) = loopwright::Module::parse(&String::from_utf8_lossy(bytes), "fuzz.mlir") else { return false };
    let outcome = match way.checked_sub(PIPELINES.len()) {
        None => public.run_passes(PIPELINES[way]).map(|_| public.to_string()),
        Some(0) => return interpret(&module),
        Some(1) => public.always_optimised(&Options::default().target(Target::OpenCl)),
        Some(2) => public.always_optimised(&Options::default()),
        Some(_) => public.always_optimised(&Options::default().floating_point(FloatingPoint::Fast)),
    };
    let is_our_fault = |message: &str| message.contains("made invalid IR") || message.contains("has a bug");
    assert!(!outcome.as_ref().is_err_and(|error| is_our_fault(error.message())), "way {way}: {outcome:?}");
    let Ok(text) = outcome else { return false };
    let module = parse(&text).unwrap_or_else(|error| panic!("way {way} gives what cannot be read: {error:?}\n{text}"));
    way < PIPELINES.len() || print_in_every_language(module).is_ok()
}

fn interpret(module: &Module) -> bool {
    let options = loopwright_interp::Options { max_memory: 1 << 24, max_steps: Some(20_000), ..Default::default() };
    loopwright_interp::run(module, b"main", &mut [], &options, &mut io::sink(), &mut io::sink()).is_ok()
}

fn print_in_every_language(mut module: Module) -> Result<(), Diagnostic> {
    let root = module.root();
    loopwright_emit::header(&module, "fuzz")?;
    loopwright_emit::c_in_units(&module, &Default::default(), "fuzz")?;
    lower_affine(&mut module, root)?;
    make_loops_sequential(&mut module, root)?;
    loopwright_ir::verify(&module).expect("the lowerings for LLVM give valid IR");
    loopwright_emit::llvm::module(&module, &Default::default(), "x86_64-linux-gnu", &Default::default()).map(drop)
}
