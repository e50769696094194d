//! Loopwright's back ends and run-time sources.
//!
//! [`c`] prints a module as one translation unit. That is compiled with [`C_FLAGS`], and linked with [`RUNTIME`] and
//! [`LINK_FLAGS`]. `docs/c-interface.md` describes what the result looks like from outside.

#[macro_use]
mod printer;

mod abi;
mod allocation;
pub mod arc;
mod gpu;
pub mod llvm;
mod names;
mod ops;
mod refusals;
mod scalar;
mod symbols;
mod types;
mod units;

pub use abi::{Calls, Kernel, Version, appendix, calls, kernels};
pub use gpu::{device_code, device_kernels};
use loopwright_dialects::KnownOp;
use loopwright_ir::{Diagnostic, Module};
pub use names::is_in_libm;
pub use types::MOST_DIMENSIONS;
pub use units::{Units, c_in_units};

/// The run time, as one translation unit that does not depend on the program. Its symbols are weak and hidden, so
/// every object and library can carry a copy.
pub const RUNTIME: &str = concat!(
    "#define _GNU_SOURCE 1\n",
    include_str!("../runtime/interface.h"),
    include_str!("../runtime/floats.h"),
    include_str!("../runtime/arithmetic.h"),
    "#define LW_MOST_DIMENSIONS 32\n",
    include_str!("../runtime/memrefs.h"),
    include_str!("../runtime/llvm.c"),
    include_str!("../runtime/memory.c"),
    include_str!("../runtime/print.c"),
    include_str!("../runtime/runner.c"),
    include_str!("../runtime/environment.h"),
    include_str!("../runtime/unique.h"),
    include_str!("../runtime/threads.c"),
);

const _: () = assert!(types::MOST_DIMENSIONS == 32, "the run time has this number too");

/// The part of [`RUNTIME`] that [`kernels`] need. It needs only libc, and exports nothing.
pub const KERNEL_RUNTIME: &str = concat!(
    "#define _GNU_SOURCE 1\n#define LW_STATE_PER_LIBRARY\n",
    include_str!("../runtime/interface.h"),
    include_str!("../runtime/memory.c"),
    include_str!("../runtime/environment.h"),
    include_str!("../runtime/unique.h"),
    include_str!("../runtime/threads.c"),
    include_str!("../runtime/versions.h"),
);

/// What follows either of those in its translation unit, for code that [uses a device](uses_devices).
pub const DEVICE_RUNTIME: &str = concat!(
    include_str!("../runtime/gpu/interface.h"),
    include_str!("../runtime/gpu/driver.h"),
    include_str!("../runtime/gpu/session.c"),
    include_str!("../runtime/gpu/buffers.c"),
    include_str!("../runtime/gpu/readable.c"),
    include_str!("../runtime/gpu/profile.c"),
    include_str!("../runtime/gpu/launch.c"),
    include_str!("../runtime/gpu/host_kernels.c"),
    include_str!("../runtime/gpu/kernel_cache.c"),
    include_str!("../runtime/gpu/opencl.c"),
    include_str!("../runtime/gpu/cuda.c"),
);

/// Whether a module's code needs [`DEVICE_RUNTIME`].
pub fn uses_devices(module: &Module) -> bool {
    let is_for_devices = |op| matches!(KnownOp::of(module, op), Some(KnownOp::Gpu(_) | KnownOp::Device(_)));
    module.descendants(module.root()).into_iter().any(is_for_devices)
}

/// What gcc or clang must be given for generated code and the run time to compute what the IR says.
///
/// gcc 12 may rewrite an address in a loop as an offset from zero, and then take the access for a null dereference and
/// its function for one without effects. The last flag prevents that.
pub const C_FLAGS: &[&str] =
    &["-std=gnu11", "-ffp-contract=off", "-fno-math-errno", "-fno-builtin", "-fno-delete-null-pointer-checks"];

/// What follows the objects on a link line.
pub const LINK_FLAGS: &[&str] = &["-lm"];

/// The symbol of an [`Entry::Packed`].
pub const PACKED_ENTRY: &str = "loopwright_entry";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub entry: Entry,
}

/// How the compiled code is entered. Only the functions that this can reach are printed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Entry {
    /// By the symbols that [`header`] declares: those of every public function.
    #[default]
    Library,
    /// By a C `main` that calls this function, which takes no arguments, and prints each scalar result on a line.
    Main(Vec<u8>),
    /// By `void loopwright_entry(void **arguments, void **results)`, which calls this function and flushes stdout.
    ///
    /// There is one pointer for each argument and each result. It points to a scalar as a memref would hold it, to a
    /// ranked descriptor `{allocated, aligned, offset, sizes..., strides...}`, or to an unranked `{rank, descriptor}`.
    /// The caller frees the descriptor of an unranked result. The `allocated` of a global is [`NOT_ALLOCATED`].
    Packed(Vec<u8>),
    /// Likewise for each of these functions, by a symbol that [`loaded_entry`] gives, in someone else's process.
    Loaded(Vec<Vec<u8>>),
}

/// The symbol for the function at this place in an [`Entry::Loaded`].
pub fn loaded_entry(number: usize) -> String {
    format!("{PACKED_ENTRY}_{number}")
}

/// The `allocated` pointer of a memref that must not be freed, as upstream has it.
pub const NOT_ALLOCATED: usize = 0xdead_beef;

/// Prints a verified module as C.
pub fn c(module: &Module, options: &Options) -> Result<String, Diagnostic> {
    let mut printer = printer::Printer::new(module);
    printer.entry(&options.entry)?;
    printer.reachable_functions()?;
    Ok(printer.finish())
}

/// C that has the assembler take in the file at `path`, as the data of [`Units`].
pub fn including(path: &[u8]) -> String {
    if !cfg!(target_os = "linux") {
        return String::new();
    }
    let path: String = path.iter().map(|byte| format!("\\{byte:03o}")).collect();
    let assembly = format!(".pushsection .rodata\n.balign 64\nlw_data:\n.incbin \"{path}\"\n.popsection");
    let declaration = "extern const unsigned char lw_data[] __attribute__((visibility(\"hidden\"), aligned(64)));";
    format!("__asm__({});\n{declaration}\n", names::string(assembly.as_bytes()))
}

/// Prints the C and C++ declarations of a verified module's public functions. `name` goes into the include guard.
pub fn header(module: &Module, name: &str) -> Result<String, Diagnostic> {
    abi::header(module, name)
}
