//! What the optimiser is told about the machine and the user's wishes.

use loopwright_dialects::gpu::Api;
use loopwright_ir::Type;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    pub cpu: Cpu,
    /// Set if nests are to run on a GPU where they can.
    pub device: Option<Api>,
    pub floating_point: FloatingPoint,
    pub threads: bool,
    /// Ignore the cost model and the size checks, but never a legality check.
    pub always: bool,
    /// One size for every dimension of every tile.
    pub tile: Option<u32>,
    pub rival: Rival,
    /// Give each report its [geometry](crate::geometry), which changes no code.
    pub measures: bool,
}

/// What the host compiler does to a nest that is left as written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rival {
    /// It vectorises inner loops of any length. The rest matters only then.
    pub vectorises: bool,
    /// It calls vector versions of `exp` and its like.
    pub has_vector_math: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cpu {
    pub vector_bytes: u32,
    pub vector_registers: u32,
    pub has_fma: bool,
    pub l1_bytes: u64,
    pub l2_bytes: u64,
}

impl Cpu {
    /// Whether it can load and store just some lanes of this type. AVX can from four bytes on, and AVX-512 always.
    pub fn can_mask(&self, element: Type) -> bool {
        self.vector_bytes == 64 || self.vector_bytes == 32 && element.width() >= Some(32)
    }
}

/// How far floating-point results may differ from the source's. An operation's own `fastmath` flags count too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum FloatingPoint {
    /// The same bits as the source order gives.
    #[default]
    Strict,
    /// A product and a sum may become one fused multiply-add.
    Contract,
    /// Sums may be reordered as well.
    Fast,
}
