//! Seeded programs that allocate buffers, pass them through every kind of control flow, and write through their aliases.
//!
//! A program is right as it stands, but leaks. Its branches depend on a generator of numbers in the program itself, and
//! its functions are called several times, so most paths are taken. Any placement of frees must keep what it prints.

mod blocks;
mod calls;
mod chains;
mod regions;
mod statements;
mod writer;

use std::path::Path;
use std::process::Command;

use crate::compare::{output, prints};
use crate::random::Random;
pub use chains::Chain;
use writer::{Features, Writer};

/// Each runs on the output of the one before.
pub const PIPELINES: [&str; 3] = [
    "--buffer-deallocation-pipeline",
    "--ownership-based-buffer-deallocation",
    "--buffer-deallocation-simplification --bufferization-lower-deallocations --optimize-allocation-liveness",
];

const PRELUDE: &str = include_str!("prelude.mlir");

/// The MLIR module that `seed` names. Half of them keep to what upstream's deallocation accepts.
pub fn generate(seed: u64) -> String {
    let mut random = Random::new(seed);
    let is_free = seed % 2 == 1;
    let features = Features { cycles_and_switches: is_free, frees: is_free && random.percent(70) };
    let mut writer = Writer::new(random, features);
    for _ in 0..writer.random.within(1..=4) {
        writer.function();
    }
    writer.main();
    format!("// Random buffer program {seed}.\n{PRELUDE}{}", writer.text)
}

/// Checks that `file` prints the same, and neither leaks nor faults, after each of [`PIPELINES`]. The result of
/// the first is left beside it, with the extension `0.mlir`. Returns what the program prints.
pub fn keeps_output(loopwright: impl Fn() -> Command, file: &Path) -> Result<String, String> {
    let expected = output(loopwright().args(["run", "--check"]).arg(file))?;
    let mut input = file.to_owned();
    for (number, passes) in PIPELINES.iter().enumerate() {
        let freed = file.with_extension(format!("{number}.mlir"));
        let mut opt = loopwright();
        opt.arg("opt").args(passes.split(' ')).arg(input).arg("-o").arg(&freed);
        // To a later run, a free under a flag looks as if it might free an argument. That can draw a warning.
        if number == 0 {
            prints(&mut opt, "")?
        } else {
            output(&mut opt).map(drop)?
        }
        prints(loopwright().args(["run", "--check", "--no-dealloc"]).arg(&freed), &expected)?;
        input = freed;
    }
    Ok(expected)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_small_sample_has_every_construct() {
        let text: String = (0..100).map(super::generate).collect();
        let constructs = "cf.cond_br cf.switch scf.if scf.for scf.while scf.parallel scf.index_switch scf.execute_region \
            affine.for affine.if memref.alloca_scope arith.select memref.subview memref.view memref.collapse_shape \
            memref<*xi32> memref.realloc bufferization.clone memref.dealloc func.call_indirect memref.get_global \
            xmemref< memref.extract_aligned_pointer_as_index";
        for construct in constructs.split_whitespace() {
            assert!(text.contains(construct), "no program has {construct}");
        }
    }
}
