//! The number types of kernels.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    I1,
    I8,
    I16,
    I32,
    I64,
    F8E4M3FN,
    F8E5M2,
    F8E4M3FNUZ,
    F8E5M2FNUZ,
    F16,
    BF16,
    F32,
    F64,
}
use Scalar::*;

impl Scalar {
    pub const ALL: [Self; 13] = [I1, I8, I16, I32, I64, F8E4M3FN, F8E5M2, F8E4M3FNUZ, F8E5M2FNUZ, F16, BF16, F32, F64];

    /// As MLIR spells it.
    pub fn name(self) -> &'static str {
        match self {
            I1 => "i1",
            I8 => "i8",
            I16 => "i16",
            I32 => "i32",
            I64 => "i64",
            F8E4M3FN => "f8E4M3FN",
            F8E5M2 => "f8E5M2",
            F8E4M3FNUZ => "f8E4M3FNUZ",
            F8E5M2FNUZ => "f8E5M2FNUZ",
            F16 => "f16",
            BF16 => "bf16",
            F32 => "f32",
            F64 => "f64",
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            I1 => 1,
            I8 | F8E4M3FN | F8E5M2 | F8E4M3FNUZ | F8E5M2FNUZ => 8,
            I16 | F16 | BF16 => 16,
            I32 | F32 => 32,
            I64 | F64 => 64,
        }
    }

    /// Its size in memory, where a boolean takes a byte.
    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub fn integer(bits: u32) -> Option<Self> {
        [I1, I8, I16, I32, I64].into_iter().find(|scalar| scalar.bits() == bits)
    }

    pub fn is_float(self) -> bool {
        !matches!(self, I1 | I8 | I16 | I32 | I64)
    }

    pub fn is_fp8(self) -> bool {
        self.is_float() && self.bits() == 8
    }

    /// The stored bits of a float's significand; 0 for an integer.
    pub fn mantissa_bits(self) -> u32 {
        match self {
            F8E4M3FN | F8E4M3FNUZ => 3,
            F8E5M2 | F8E5M2FNUZ => 2,
            F16 => 10,
            BF16 => 7,
            F32 => 23,
            F64 => 52,
            I1 | I8 | I16 | I32 | I64 => 0,
        }
    }
}

impl std::fmt::Display for Scalar {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}
