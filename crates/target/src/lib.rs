//! Facts of each GPU, as tables.

mod banks;
mod mfma;
mod packed;
mod scalar;

pub use banks::LdsOp;
pub use mfma::{MfmaInput, MfmaInstruction, MfmaOperandType};
pub use packed::PackedDot;
pub use scalar::Scalar;

/// A GPU that Dotile compiles for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    Gfx90a,
    Gfx942,
    Gfx950,
    Sm90,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unsupported target '{0}': the targets are gfx90a, gfx942, gfx950 and sm_90")]
pub struct UnknownTarget(String);

impl Target {
    pub const ALL: [Self; 4] = [Self::Gfx90a, Self::Gfx942, Self::Gfx950, Self::Sm90];
    /// The most threads in a workgroup.
    pub const MAX_THREADS: u32 = 1024;
    /// The vector registers of an AMD SIMD, for each lane, and the unit in which a wave gets them.
    const SIMD_REGISTERS: u32 = 512;
    const REGISTER_GRANULE: u32 = 8;

    /// LLVM's name for the processor.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx90a => "gfx90a",
            Self::Gfx942 => "gfx942",
            Self::Gfx950 => "gfx950",
            Self::Sm90 => "sm_90",
        }
    }

    /// As a module's `ttg.target` spells it.
    pub fn triton_name(self) -> String {
        if self.is_amd() { format!("hip:{}", self.name()) } else { "cuda:90".into() }
    }

    pub fn is_amd(self) -> bool {
        self != Self::Sm90
    }

    pub fn triple(self) -> &'static str {
        if self.is_amd() { "amdgcn-amd-amdhsa" } else { "nvptx64-nvidia-cuda" }
    }

    pub fn wave_size(self) -> u32 {
        if self.is_amd() { 64 } else { 32 }
    }

    /// The compute units, or multiprocessors, of an MI210, MI300X, MI355X and H100 SXM.
    pub fn compute_units(self) -> u32 {
        match self {
            Self::Gfx90a => 104,
            Self::Gfx942 => 304,
            Self::Gfx950 => 256,
            Self::Sm90 => 132,
        }
    }

    /// The shared memory that one workgroup may use.
    pub fn lds_bytes(self) -> u32 {
        match self {
            Self::Gfx90a | Self::Gfx942 => 64 << 10,
            Self::Gfx950 => 160 << 10,
            Self::Sm90 => 227 << 10,
        }
    }

    /// The 32-bit registers that each of `threads` threads of one workgroup can have, accumulators included.
    pub fn registers_per_thread(self, threads: u32) -> u32 {
        if self.is_amd() { 512 / threads.div_ceil(256).max(1) } else { (65536 / threads.max(1)).min(255) }
    }

    /// The waves that fit on one SIMD of an AMD GPU if each lane takes this many registers, accumulators included.
    pub fn waves_per_simd(self, registers: u32) -> u32 {
        Self::SIMD_REGISTERS / registers.max(1).next_multiple_of(Self::REGISTER_GRANULE)
    }

    /// The most registers with which this many waves fit on one SIMD of an AMD GPU.
    pub fn registers_for_waves(self, waves: u32) -> u32 {
        Self::SIMD_REGISTERS / waves.max(1) / Self::REGISTER_GRANULE * Self::REGISTER_GRANULE
    }

    /// The `version` of this target's `#ttg.amd_mfma` layouts.
    pub fn mfma_version(self) -> Option<u32> {
        match self {
            Self::Gfx90a => Some(2),
            Self::Gfx942 => Some(3),
            Self::Gfx950 => Some(4),
            Self::Sm90 => None,
        }
    }

    /// The E4M3 and E5M2 formats that the hardware converts and multiplies.
    pub fn fp8_formats(self) -> Option<[Scalar; 2]> {
        match self {
            Self::Gfx90a => None,
            Self::Gfx942 => Some([Scalar::F8E4M3FNUZ, Scalar::F8E5M2FNUZ]),
            Self::Gfx950 | Self::Sm90 => Some([Scalar::F8E4M3FN, Scalar::F8E5M2]),
        }
    }

    /// Whether one instruction gives the f32 maximum or minimum that is a NaN if either operand is.
    pub fn has_nan_maximum(self) -> bool {
        matches!(self, Self::Gfx950 | Self::Sm90)
    }

    /// Whether one instruction does two multiply-adds of this type. gfx950's for f32 is reported to be faulty.
    pub fn has_packed_fma(self, scalar: Scalar) -> bool {
        scalar == Scalar::F16 || scalar == Scalar::F32 && matches!(self, Self::Gfx90a | Self::Gfx942)
    }
}

impl std::str::FromStr for Target {
    type Err = UnknownTarget;

    /// Takes LLVM's name or Triton's.
    fn from_str(text: &str) -> Result<Self, UnknownTarget> {
        let mut known = Self::ALL.into_iter();
        known.find(|target| text == target.name() || text == target.triton_name()).ok_or(UnknownTarget(text.into()))
    }
}

impl std::fmt::Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
