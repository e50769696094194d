//! Turns the name of a processor into flags for the C compiler and figures for the optimiser.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use loopwright_loops::Cpu;

use super::compiler::{Compiler, complaint};
use super::macros::Macros;
use crate::cache::{Cache, Key};
use crate::failure::{Result, error};

pub const NATIVE: &str = "native";
/// Cache sizes that nearly every 64-bit processor has at least, or comes near.
const USUAL_L1_BYTES: u64 = 32 << 10;
const USUAL_L2_BYTES: u64 = 512 << 10;

const PRINT_MACROS: [&str; 5] = ["-dM", "-E", "-x", "c", "-"];

pub struct Processor {
    /// What selects it on the compiler's command line.
    pub flag: Option<String>,
    /// The compiler's predefined macros under that flag, which name every feature that the code may use.
    pub macros: Macros,
    pub cpu: Cpu,
}

impl Processor {
    pub fn resolve(name: &str, compiler: &Compiler, cache: &Cache) -> Result<Self> {
        let answer = remembered(name, name == NATIVE, compiler, cache, || probe(name, compiler))?;
        let (flag, macros) = answer.split_once('\n').unwrap_or_default();
        let macros = Macros(macros.into());
        Ok(Self { flag: (!flag.is_empty()).then(|| flag.into()), cpu: describe(&macros, name == NATIVE), macros })
    }

    /// The processor that a user's own flags select.
    pub fn of_flags(flags: &[OsString], compiler: &Compiler, cache: &Cache) -> Result<Self> {
        let words = || compiler.arguments.iter().chain(flags);
        let is_native = words().any(|word| word.to_string_lossy().ends_with("=native"));
        let probe = || {
            let output = compiler.run(|command| command.args(flags).arg("-w").args(PRINT_MACROS))?;
            let refusal = || error(format!("the C compiler '{}' refuses the flags", compiler.name()));
            if output.status.success() { Ok(output.stdout) } else { Err(refusal().with_note(None, complaint(&output))) }
        };
        let macros = Macros(remembered(&format!("{flags:?}"), is_native, compiler, cache, probe)?);
        Ok(Self { flag: None, cpu: describe(&macros, is_native), macros })
    }
}

/// What `probe` learns from the compiler about `question`.
fn remembered(
    question: &str,
    is_native: bool,
    compiler: &Compiler,
    cache: &Cache,
    probe: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<String> {
    // Machines that share a cache folder differ in what `native` means.
    let answer = match if is_native { this_processor() } else { Some(String::new()) } {
        Some(machine) => {
            let key = Key::for_this_build().with("processor").with(compiler.identity()).with(question).with(machine);
            cache.get_or_make(&key, probe)?
        }
        None => probe()?,
    };
    Ok(String::from_utf8_lossy(&answer).into())
}

/// A line with the flag that the compiler accepts for `name`, and then its macros.
fn probe(name: &str, compiler: &Compiler) -> Result<Vec<u8>> {
    // On x86 `-mcpu` only tunes. Elsewhere it names a processor, and `-march` names an architecture.
    let options: &[&str] = if cfg!(target_arch = "x86_64") { &["-march"] } else { &["-mcpu", "-march"] };
    let flags = options.iter().map(|option| Some(format!("{option}={name}")));
    let mut refusal = String::new();
    for flag in flags.chain((name == NATIVE).then_some(None)) {
        let output = compiler.run(|command| command.args(&flag).args(PRINT_MACROS))?;
        if output.status.success() {
            return Ok([flag.unwrap_or_default().as_bytes(), b"\n", &output.stdout].concat());
        }
        refusal = complaint(&output);
    }
    let message = match name {
        NATIVE => format!("the C compiler '{}' does not work", compiler.name()),
        _ => format!("the C compiler '{}' does not know the processor '{name}'", compiler.name()),
    };
    Err(error(message).with_note(None, refusal))
}

/// The x86-64 processor that has these macros, once `-mavx2` is added to its flags.
pub fn with_avx2(macros: &Macros) -> Cpu {
    describe(&Macros(format!("#define __AVX__ 1\n#define __AVX2__ 1\n{}", macros.0)), false)
}

/// Only if it `is_native` does it get the cache sizes of this machine.
pub fn describe(macros: &Macros, is_native: bool) -> Cpu {
    let has = |name| macros.has(name);
    let (vector_bytes, vector_registers) = match () {
        () if has("__AVX512F__") => (64, 32),
        () if has("__AVX__") => (32, 16),
        () if has("__aarch64__") => (16, 32),
        () => (16, 16),
    };
    // gcc defines `__FP_FAST_FMA` for every target that has the instruction, and clang only each target's own macro.
    let has_fma = ["__FP_FAST_FMA", "__FMA__", "__ARM_FEATURE_FMA"].into_iter().any(has);
    let bytes = |level, usual| is_native.then(|| data_cache_bytes(level)).flatten().unwrap_or(usual);
    let (l1_bytes, l2_bytes) = (bytes("1", USUAL_L1_BYTES), bytes("2", USUAL_L2_BYTES));
    Cpu { vector_bytes, vector_registers, has_fma, l1_bytes, l2_bytes }
}

/// The model and features of this machine's first processor, where the system tells them.
fn this_processor() -> Option<String> {
    const LASTING: [&str; 7] = ["vendor_id", "cpu family", "model", "flags", "Features", "CPU ", "isa"];
    let lines = BufReader::new(File::open("/proc/cpuinfo").ok()?).lines().map_while(|line| line.ok());
    let first = lines.take_while(|line| !line.is_empty());
    let identity: String = first.filter(|line| LASTING.iter().any(|field| line.starts_with(field))).collect();
    (!identity.is_empty()).then_some(identity)
}

fn data_cache_bytes(level: &str) -> Option<u64> {
    let caches = Path::new("/sys/devices/system/cpu/cpu0/cache");
    (0..4).find_map(|index| {
        let field = |name| fs::read_to_string(caches.join(format!("index{index}/{name}"))).ok();
        if field("level")?.trim() != level || field("type")?.trim() == "Instruction" {
            return None;
        }
        let kibibytes: u32 = field("size")?.trim().strip_suffix('K')?.parse().ok()?;
        (kibibytes > 0).then_some(u64::from(kibibytes) << 10)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn macros_give_the_vector_unit() {
        let unit = |names: &str| {
            let cpu = describe(&Macros::of(names), false);
            (cpu.vector_bytes, cpu.vector_registers, cpu.has_fma)
        };
        assert_eq!(unit("__x86_64__ __SSE2__"), (16, 16, false));
        assert_eq!(unit("__AVX__"), (32, 16, false));
        assert_eq!(unit("__AVX__ __AVX2__ __FMA__"), (32, 16, true));
        assert_eq!(unit("__AVX__ __AVX512F__ __FP_FAST_FMA"), (64, 32, true));
        assert_eq!(unit("__aarch64__ __ARM_FEATURE_FMA"), (16, 32, true));
    }
}
