//! What a record says of a GPU.

use crate::{Features, Latencies, Lds, MatrixUnit, Rates, Registers, Tuning};

/// The most threads in a workgroup, on every target.
pub const MAX_THREADS: u32 = 1024;
/// The most that one lane moves to or from global or shared memory in one instruction, on every target.
pub const WIDEST_ACCESS_BYTES: u32 = 16;
/// The cost models take caches to move sectors, and to look up lines, of these sizes.
pub const SECTOR_BYTES: u32 = 32;
pub const CACHE_LINE_BYTES: u32 = 128;

/// Chooses the folder of the lowering and of the back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Amd,
    Nvidia,
}

#[derive(Debug)]
pub struct Gpu {
    /// LLVM's name for the processor.
    pub name: &'static str,
    /// As a module's `ttg.target` spells it.
    pub triton_name: &'static str,
    pub vendor: Vendor,
    /// The major version of its instruction set.
    pub generation: u32,
    /// The threads that run in lockstep. NVIDIA and Triton call them a warp.
    pub wave_size: u32,
    /// NVIDIA calls them multiprocessors.
    pub compute_units: u32,
    pub registers: Registers,
    pub lds: Lds,
    /// Picks the rows of the table of matrix instructions. `None` if Dotile uses none on this GPU.
    pub matrix_unit: Option<MatrixUnit>,
    pub features: Features,
    pub latencies: Latencies,
    pub rates: Rates,
    pub tuning: Tuning,
}

impl Vendor {
    pub fn triple(self) -> &'static str {
        match self {
            Self::Amd => "amdgcn-amd-amdhsa",
            Self::Nvidia => "nvptx64-nvidia-cuda",
        }
    }
}

impl std::fmt::Display for Vendor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Amd => "AMD",
            Self::Nvidia => "NVIDIA",
        })
    }
}
