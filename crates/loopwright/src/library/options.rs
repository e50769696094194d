//! How the library is to compile.

use crate::cli::{self, Compilation, Fp, Level};

/// How a module is compiled. The defaults are those of the command line: optimised for this machine, with threads,
/// and with the same bits as the source order gives.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options(pub(super) Compilation);

/// What the loops run on. Without the device they run on the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// This machine's processor.
    Cpu,
    /// A GPU, or any other OpenCL device.
    OpenCl,
    /// An NVIDIA GPU.
    Cuda,
}

/// How far floating-point results may differ from those of the source order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FloatingPoint {
    /// The same bits.
    Strict,
    /// A product and a sum may be fused.
    Contract,
    /// Sums, products and extrema may be reordered as well.
    Fast,
}

impl Options {
    /// Whether to optimise, as `-O3` does, or else to compile quickly, as `-O0` does.
    pub fn optimise(self, optimise: bool) -> Self {
        Self(Compilation { level: if optimise { Level::Optimised } else { Level::AsWritten }, ..self.0 })
    }

    /// Whether loops with enough work may run on several threads.
    pub fn threads(self, threads: bool) -> Self {
        Self(Compilation { no_threads: !threads, ..self.0 })
    }

    /// Chooses what the loops run on.
    pub fn target(self, target: Target) -> Self {
        let target = match target {
            Target::Cpu => cli::Target::Cpu,
            Target::OpenCl => cli::Target::Opencl,
            Target::Cuda => cli::Target::Cuda,
        };
        Self(Compilation { target, ..self.0 })
    }

    /// Chooses how far floating-point results may differ.
    pub fn floating_point(self, mode: FloatingPoint) -> Self {
        let fp = match mode {
            FloatingPoint::Strict => Fp::Strict,
            FloatingPoint::Contract => Fp::Contract,
            FloatingPoint::Fast => Fp::Fast,
        };
        Self(Compilation { fp, ..self.0 })
    }
}
