//! The passes, the back ends and the interpreter. Each may refuse a module, but none may spoil it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;

use loopwright_dialects::gpu::Api;
use loopwright_ir::{Diagnostic, Module, PrintOptions};
use loopwright_loops::{Cpu, FloatingPoint, Options};
use loopwright_ownership as ownership;
use loopwright_transforms::{self as transforms, Boundaries, BufferizeOptions, LoopKind};

use crate::modules::{accepted, parse, read_again};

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

/// The pipelines, the interpreter, `-O3` for a device, and three times `-O3` for the processor.
pub const WAYS: usize = PIPELINES.len() + 5;

/// Takes one of the ways, which the input chooses.
pub fn optimise(bytes: &[u8]) -> bool {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    optimise_in(hasher.finish() as usize % WAYS, bytes)
}

pub fn optimise_in(way: usize, bytes: &[u8]) -> bool {
    let Some(module) = accepted(bytes) else { return false };
    match way.checked_sub(PIPELINES.len()) {
        None => run_passes(PIPELINES[way], &String::from_utf8_lossy(bytes)),
        Some(0) => interpret(&module),
        Some(other) => compile(module, (other == 1).then_some(Api::OpenCl)).is_ok(),
    }
}

fn run_passes(pipeline: &str, text: &str) -> bool {
    let Ok(mut module) = loopwright::Module::parse(text, "fuzz.mlir") else { return false };
    let outcome = module.run_passes(pipeline);
    let is_our_fault = |message: &str| message.contains("made invalid IR") || message.contains("has a bug");
    assert!(!outcome.as_ref().is_err_and(|error| is_our_fault(error.message())), "{pipeline}: {outcome:?}");
    parse(&module.to_string()).expect("what the passes give can be read");
    outcome.is_ok()
}

fn interpret(module: &Module) -> bool {
    let options = loopwright_interp::Options { max_memory: 1 << 24, max_steps: Some(20_000), ..Default::default() };
    loopwright_interp::run(module, b"main", &mut [], &options, &mut io::sink(), &mut io::sink()).is_ok()
}

/// Does what `-O3 --always` does, and prints the result in every language.
fn compile(mut module: Module, device: Option<Api>) -> Result<(), Diagnostic> {
    FIRST_STAGES.iter().try_for_each(|(name, stage)| checked(name, &mut module, stage))?;
    checked("the loop optimiser", &mut module, |module| {
        optimise_loops(module, device);
        Ok(())
    })?;
    LAST_STAGES.iter().try_for_each(|(name, stage)| checked(name, &mut module, stage))?;
    let mut module = read_again(&module, &PrintOptions::default());
    loopwright_emit::header(&module, "fuzz")?;
    loopwright_emit::c(&module, &Default::default())?;
    checked("lowering for LLVM", &mut module, |module| {
        transforms::lower_affine(module, module.root())?;
        transforms::make_loops_sequential(module, module.root())
    })?;
    loopwright_emit::llvm::module(&module, &Default::default(), "x86_64-linux-gnu", &Default::default()).map(drop)
}

fn checked(
    name: &str,
    module: &mut Module,
    stage: impl Fn(&mut Module) -> Result<(), Diagnostic>,
) -> Result<(), Diagnostic> {
    stage(module)?;
    loopwright_ir::verify(module).map_err(|invalid| panic!("{name} made invalid IR: {}", invalid.message))
}

type Stage = fn(&mut Module) -> Result<(), Diagnostic>;

const FIRST_STAGES: [(&str, Stage); 7] = [
    ("inlining", |module| {
        transforms::settle_lent_buffers(module, module.root());
        transforms::inline(module, module.root(), &Default::default())
    }),
    ("fusion", |module| transforms::fuse_tensor_ops(module, module.root())),
    ("bufferisation", |module| {
        let options = BufferizeOptions { boundaries: Boundaries::Program, allow_unknown_ops: false };
        transforms::bufferize(module, module.root(), &options)
    }),
    ("lowering", |module| {
        transforms::convert_linalg_to_loops(module, module.root(), LoopKind::Scf)?;
        transforms::lower_vectors(module, module.root())?;
        transforms::lower_complex(module, module.root())
    }),
    ("outlining", |module| transforms::outline_kernels(module, module.root())),
    ("canonicalisation", |module| transforms::canonicalize(module, module.root(), &Default::default())),
    ("cse", |module| transforms::cse(module, module.root())),
];

const LAST_STAGES: [(&str, Stage); 3] = [
    ("placing the frees", |module| ownership::free_buffers(module, module.root(), &Default::default()).map(drop)),
    ("sharing storage", |module| {
        ownership::share_storage(module, module.root());
        Ok(())
    }),
    ("expanding clones", |module| ownership::expand_clones(module, module.root())),
];

fn optimise_loops(module: &mut Module, device: Option<Api>) {
    let options = Options {
        cpu: Cpu { vector_bytes: 32, vector_registers: 16, has_fma: true, l1_bytes: 32 << 10, l2_bytes: 512 << 10 },
        device,
        floating_point: FloatingPoint::Fast,
        threads: true,
        always: true,
        tile: None,
        rival: Default::default(),
        measures: false,
    };
    ownership::make_variables(module);
    loopwright_loops::optimise(module, &options);
    ownership::allocate_less(module);
}
