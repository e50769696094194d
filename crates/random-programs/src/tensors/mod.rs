//! Programs that change tensors in every way that may go wrong in place: through slices, loops, branches and calls,
//! while older values are still read. The interpreter, for which tensors are values, says what each must print.

mod blocks;
mod control;
mod statements;
mod writer;

use std::path::Path;
use std::process::Command;

use crate::Random;
use crate::compare::{output, prints};
use writer::Writer;

/// Upstream takes these flags too.
pub const BUFFERIZE: [&str; 2] = [
    "--convert-elementwise-to-linalg",
    "--one-shot-bufferize=bufferize-function-boundaries allow-return-allocs-from-loops",
];

/// The MLIR module that `seed` names. The odd seeds also have recursion and blocks.
pub fn generate(seed: u64) -> String {
    let mut writer = Writer::new(Random::new(seed), seed % 2 == 1);
    for _ in 0..writer.random.within(0..=3) {
        writer.function();
    }
    writer.main();
    format!("// Random tensor program {seed}.\n{}", writer.text)
}

/// Checks that `file` prints the same, and neither leaks nor faults, after bufferisation in each of its modes. The
/// result of [`BUFFERIZE`] is left beside it, with the extension `buffers.mlir`. Returns what the program prints.
pub fn keeps_output(loopwright: impl Fn() -> Command, file: &Path) -> Result<String, String> {
    let expected = output(loopwright().args(["run", "--check"]).arg(file))?;
    let [buffers, freed] = ["buffers.mlir", "freed.mlir"].map(|extension| file.with_extension(extension));
    output(loopwright().arg("opt").args(BUFFERIZE).arg(file).arg("-o").arg(&buffers))?;
    let identity =
        "--one-shot-bufferize=bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map";
    let ways: [(&[&str], &Path); 4] = [
        (&["opt", "--buffer-deallocation-pipeline"], &buffers),
        (&["opt", identity, "--convert-linalg-to-affine-loops", "--buffer-deallocation-pipeline"], file),
        (&["build", "--emit", "mlir", "-O0"], file),
        (&["build", "--emit", "mlir", "-O3"], file),
    ];
    for (arguments, input) in ways {
        output(loopwright().args(arguments).arg(input).arg("-o").arg(&freed))?;
        prints(loopwright().args(["run", "--check", "--no-dealloc"]).arg(&freed), &expected)
            .map_err(|error| format!("after {arguments:?}: {error}"))?;
    }
    output(loopwright().args(["opt", "--one-shot-bufferize"]).arg(file).arg("-o").arg(&freed))?;
    prints(loopwright().args(["run", "--check"]).arg(&freed), &expected).map(|()| expected)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_small_sample_has_every_construct() {
        let text: String = (0..100).map(super::generate).collect();
        let constructs = "cf.cond_br scf.if scf.for scf.while scf.forall scf.index_switch affine.for arith.select func.call \
            linalg.fill linalg.generic linalg.matmul linalg.transpose linalg.reduce tensor.insert tensor.extract_slice \
            tensor.insert_slice tensor.pad tensor.concat tensor.collapse_shape tensor.expand_shape tensor.cast \
            tensor.generate vector.transfer_write bufferization.materialize_in_destination";
        for construct in constructs.split_whitespace() {
            assert!(text.contains(construct), "no program has {construct}");
        }
    }
}
