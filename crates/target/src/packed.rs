//! Instructions that add several products to one sum.

use crate::Scalar::{BF16, F16, F32, I8, I32};
use crate::{Scalar, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PackedDot {
    pub intrinsic: &'static str,
    pub input: Scalar,
    pub output: Scalar,
    /// How many consecutive k one instruction consumes.
    pub step: u32,
}

/// Those of every AMD target, then gfx950's own.
static PACKED_DOTS: [PackedDot; 3] = [
    PackedDot { intrinsic: "llvm.amdgcn.fdot2", input: F16, output: F32, step: 2 },
    PackedDot { intrinsic: "llvm.amdgcn.sdot4", input: I8, output: I32, step: 4 },
    PackedDot { intrinsic: "llvm.amdgcn.fdot2.f32.bf16", input: BF16, output: F32, step: 2 },
];

impl Target {
    pub fn packed_dot(self, input: Scalar, output: Scalar) -> Option<&'static PackedDot> {
        let available = match self {
            Self::Gfx90a | Self::Gfx942 => &PACKED_DOTS[..2],
            Self::Gfx950 => &PACKED_DOTS[..],
            Self::Sm90 => &[],
        };
        available.iter().find(|dot| dot.input == input && dot.output == output)
    }
}
