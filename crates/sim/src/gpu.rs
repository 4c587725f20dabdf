//! The few facts of each GPU that running a kernel needs.

use crate::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gpu {
    Gfx90a,
    Gfx942,
    Gfx950,
    Sm90,
}

impl Gpu {
    const ALL: [Gpu; 4] = [Gpu::Gfx90a, Gpu::Gfx942, Gpu::Gfx950, Gpu::Sm90];

    pub fn named(name: &str) -> Result<Gpu, Error> {
        Self::ALL.into_iter().find(|gpu| gpu.name() == name).ok_or_else(|| {
            Error::Unsupported(format!("the target `{name}`; the targets are {}", Self::ALL.map(Gpu::name).join(", ")))
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Gpu::Gfx90a => "gfx90a",
            Gpu::Gfx942 => "gfx942",
            Gpu::Gfx950 => "gfx950",
            Gpu::Sm90 => "sm_90",
        }
    }

    pub fn is_amd(self) -> bool {
        self != Gpu::Sm90
    }

    pub fn lanes(self) -> usize {
        if self.is_amd() { 64 } else { 32 }
    }

    pub fn lds_bytes(self) -> u32 {
        match self {
            Gpu::Gfx90a | Gpu::Gfx942 => 64 << 10,
            Gpu::Gfx950 => 160 << 10,
            Gpu::Sm90 => 227 << 10,
        }
    }

    /// The vendor's word for a wave.
    pub fn wave_word(self) -> &'static str {
        if self.is_amd() { "wave" } else { "warp" }
    }
}
