//! AMD's matrix instructions. Shapes and cycles are from the AMD Matrix Instruction Calculator and, for gfx950, from
//! LLVM's scheduling model.

use crate::Scalar::{BF16, F16, F32, F64, I8, I16, I32};
use crate::{Scalar, Target};
use MfmaInput::{AnyFp8, E4M3, E5M2, Exactly, Xf32};
use MfmaOperandType::{Lanes, Plain, Word};

/// What the elements of A or B may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MfmaInput {
    Exactly(Scalar),
    /// f32, of which only ten bits of mantissa are used.
    Xf32,
    /// The target's own flavour of that 8-bit format.
    E4M3,
    E5M2,
    /// Either 8-bit format, chosen by an operand of the instruction.
    AnyFp8,
}

/// The LLVM type in which one lane's elements of A or B travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MfmaOperandType {
    /// A vector of the elements, or the one element.
    Plain,
    /// One integer with all their bits.
    Word,
    /// Their bits as a vector of this type.
    Lanes(Scalar),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MfmaInstruction {
    /// What follows `llvm.amdgcn.mfma.` in the intrinsic's name.
    pub name: &'static str,
    pub inputs: [MfmaInput; 2],
    pub output: Scalar,
    /// m, n and k of one block. A 4x4 instruction computes 16 blocks.
    pub shape: [u32; 3],
    pub operand_type: MfmaOperandType,
    /// On gfx90a, gfx942 and gfx950; 0 where the instruction is missing.
    cycles: [u32; 3],
}

const fn row(
    name: &'static str,
    inputs: [MfmaInput; 2],
    output: Scalar,
    shape: [u32; 3],
    operand_type: MfmaOperandType,
    cycles: [u32; 3],
) -> MfmaInstruction {
    MfmaInstruction { name, inputs, output, shape, operand_type, cycles }
}

#[rustfmt::skip]
static INSTRUCTIONS: &[MfmaInstruction] = &[
    row("scale.f32.16x16x128.f8f6f4", [AnyFp8, AnyFp8], F32, [16, 16, 128], Lanes(I32), [0, 0, 32]),
    row("scale.f32.32x32x64.f8f6f4", [AnyFp8, AnyFp8], F32, [32, 32, 64], Lanes(I32), [0, 0, 64]),
    row("f32.16x16x32.fp8.fp8", [E4M3, E4M3], F32, [16, 16, 32], Word, [0, 16, 16]),
    row("f32.32x32x16.fp8.fp8", [E4M3, E4M3], F32, [32, 32, 16], Word, [0, 32, 32]),
    row("f32.16x16x32.fp8.bf8", [E4M3, E5M2], F32, [16, 16, 32], Word, [0, 16, 16]),
    row("f32.32x32x16.fp8.bf8", [E4M3, E5M2], F32, [32, 32, 16], Word, [0, 32, 32]),
    row("f32.16x16x32.bf8.fp8", [E5M2, E4M3], F32, [16, 16, 32], Word, [0, 16, 16]),
    row("f32.32x32x16.bf8.fp8", [E5M2, E4M3], F32, [32, 32, 16], Word, [0, 32, 32]),
    row("f32.16x16x32.bf8.bf8", [E5M2, E5M2], F32, [16, 16, 32], Word, [0, 16, 16]),
    row("f32.32x32x16.bf8.bf8", [E5M2, E5M2], F32, [32, 32, 16], Word, [0, 32, 32]),
    row("f32.4x4x4bf16.1k", [Exactly(BF16), Exactly(BF16)], F32, [4, 4, 4], Lanes(I16), [8, 8, 8]),
    row("f32.16x16x8bf16", [Exactly(BF16), Exactly(BF16)], F32, [16, 16, 8], Lanes(I16), [32, 0, 0]),
    row("f32.16x16x16bf16.1k", [Exactly(BF16), Exactly(BF16)], F32, [16, 16, 16], Lanes(I16), [32, 16, 16]),
    row("f32.16x16x32.bf16", [Exactly(BF16), Exactly(BF16)], F32, [16, 16, 32], Plain, [0, 0, 16]),
    row("f32.32x32x4bf16", [Exactly(BF16), Exactly(BF16)], F32, [32, 32, 4], Lanes(I16), [64, 0, 0]),
    row("f32.32x32x8bf16.1k", [Exactly(BF16), Exactly(BF16)], F32, [32, 32, 8], Lanes(I16), [64, 32, 32]),
    row("f32.32x32x16.bf16", [Exactly(BF16), Exactly(BF16)], F32, [32, 32, 16], Plain, [0, 0, 32]),
    row("f32.4x4x4f16", [Exactly(F16), Exactly(F16)], F32, [4, 4, 4], Plain, [8, 8, 8]),
    row("f32.16x16x16f16", [Exactly(F16), Exactly(F16)], F32, [16, 16, 16], Plain, [32, 16, 16]),
    row("f32.16x16x32.f16", [Exactly(F16), Exactly(F16)], F32, [16, 16, 32], Plain, [0, 0, 16]),
    row("f32.32x32x8f16", [Exactly(F16), Exactly(F16)], F32, [32, 32, 8], Plain, [64, 32, 32]),
    row("f32.32x32x16.f16", [Exactly(F16), Exactly(F16)], F32, [32, 32, 16], Plain, [0, 0, 32]),
    row("f32.4x4x1f32", [Exactly(F32), Exactly(F32)], F32, [4, 4, 1], Plain, [8, 8, 8]),
    row("f32.16x16x4f32", [Exactly(F32), Exactly(F32)], F32, [16, 16, 4], Plain, [32, 32, 32]),
    row("f32.32x32x2f32", [Exactly(F32), Exactly(F32)], F32, [32, 32, 2], Plain, [64, 64, 64]),
    row("f64.16x16x4f64", [Exactly(F64), Exactly(F64)], F64, [16, 16, 4], Plain, [32, 32, 64]),
    row("i32.4x4x4i8", [Exactly(I8), Exactly(I8)], I32, [4, 4, 4], Word, [8, 8, 8]),
    row("i32.16x16x16i8", [Exactly(I8), Exactly(I8)], I32, [16, 16, 16], Word, [32, 0, 0]),
    row("i32.16x16x32.i8", [Exactly(I8), Exactly(I8)], I32, [16, 16, 32], Word, [0, 16, 16]),
    row("i32.16x16x64.i8", [Exactly(I8), Exactly(I8)], I32, [16, 16, 64], Lanes(I32), [0, 0, 16]),
    row("i32.32x32x8i8", [Exactly(I8), Exactly(I8)], I32, [32, 32, 8], Word, [64, 0, 0]),
    row("i32.32x32x16.i8", [Exactly(I8), Exactly(I8)], I32, [32, 32, 16], Word, [0, 32, 32]),
    row("i32.32x32x32.i8", [Exactly(I8), Exactly(I8)], I32, [32, 32, 32], Lanes(I32), [0, 0, 32]),
    row("f32.16x16x8.xf32", [Xf32, Xf32], F32, [16, 16, 8], Plain, [0, 16, 0]),
    row("f32.32x32x4.xf32", [Xf32, Xf32], F32, [32, 32, 4], Plain, [0, 32, 0]),
];

impl MfmaInstruction {
    pub fn intrinsic(&self) -> String {
        format!("llvm.amdgcn.mfma.{}", self.name)
    }

    /// How long one issue keeps the matrix unit busy; 0 if the target lacks the instruction.
    pub fn cycles(&self, target: Target) -> u32 {
        target.mfma_version().map_or(0, |version| self.cycles[version as usize - 2])
    }

    /// How many issues make up one `instrShape`: a 4x64 or 64x4 result takes 16 of a 4x4 instruction.
    pub fn issues(&self) -> u32 {
        if self.shape[0] == 4 { 16 } else { 1 }
    }

    /// The elements of A, or of B, that each lane passes to one issue.
    pub fn k_base(&self) -> u32 {
        self.shape[0] * self.shape[2] * self.issues() / 64
    }

    /// The values of `instrShape` that this instruction implements.
    pub fn instr_shapes(&self) -> Vec<[u32; 3]> {
        let k = self.shape[2] * self.issues();
        if self.issues() == 1 { vec![self.shape] } else { vec![[4, 64, k], [64, 4, k]] }
    }
}

impl MfmaInput {
    fn takes(self, scalar: Scalar, target: Target) -> bool {
        match self {
            Exactly(wanted) => scalar == wanted,
            Xf32 => scalar == F32,
            E4M3 => target.fp8_formats().is_some_and(|[e4m3, _]| scalar == e4m3),
            E5M2 => target.fp8_formats().is_some_and(|[_, e5m2]| scalar == e5m2),
            AnyFp8 => target.fp8_formats().is_some_and(|formats| formats.contains(&scalar)),
        }
    }
}

impl Target {
    /// The instructions whose first and second operands take these types. xf32 is offered only if `allow_xf32`.
    pub fn mfmas(self, inputs: [Scalar; 2], allow_xf32: bool) -> impl Iterator<Item = &'static MfmaInstruction> {
        INSTRUCTIONS.iter().filter(move |row| {
            let takes = row.inputs.iter().zip(inputs).all(|(input, scalar)| input.takes(scalar, self));
            takes && row.cycles(self) > 0 && (allow_xf32 || row.inputs[0] != Xf32)
        })
    }

    /// The instruction that implements a layout's `instrShape` for these types.
    pub fn mfma(
        self,
        instr_shape: [u32; 3],
        inputs: [Scalar; 2],
        allow_xf32: bool,
    ) -> Option<&'static MfmaInstruction> {
        self.mfmas(inputs, allow_xf32).find(|row| row.instr_shapes().contains(&instr_shape))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_name_states_its_row() {
        for row in INSTRUCTIONS {
            let [m, n, k] = row.shape;
            assert!(row.name.contains(&format!("{}.{m}x{n}x{k}", row.output)), "{}", row.name);
        }
    }

    #[test]
    fn fp8_flavours_follow_the_target() {
        let fnuz = [Scalar::F8E5M2FNUZ, Scalar::F8E4M3FNUZ];
        assert_eq!(Target::Gfx942.mfma([32, 32, 16], fnuz, false).map(|row| row.name), Some("f32.32x32x16.bf8.fp8"));
        assert_eq!(Target::Gfx950.mfma([32, 32, 16], fnuz, false), None);
    }

    #[test]
    fn xf32_needs_permission() {
        assert_eq!(Target::Gfx942.mfma([16, 16, 8], [F32, F32], false), None);
        assert_eq!(Target::Gfx942.mfma([16, 16, 8], [F32, F32], true).map(MfmaInstruction::k_base), Some(2));
    }
}
