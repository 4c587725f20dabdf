//! Widens 4-bit floats, and applies the scales of the MX formats.

use super::numbers::Numbers;
use crate::emit::{Emitter, Num, ThreadValue};
use crate::isa::Narrow;
use crate::to_llvm::Lowering;
use dotile_expr::BinaryOp;
use dotile_ir::prelude::*;
use dotile_ir::{Fp4Upcast, Result, Value, ops};
use dotile_layout::{Element, Encoding, Offset};
use dotile_target::Scalar::{self, F16, F32, I8, I32};

const NIBBLE_BITS: u32 = 4;

/// With its bits at the low end of an f16's exponent, an E2M1 is 2^14 too small.
fn pair_of_halves(byte: Num) -> Num {
    let byte = byte.cast("llvm.zext", I32);
    let nibbles = byte | byte << 12;
    ((nibbles << 9 & 0x0e00_0e00) | (nibbles << 12 & -0x7fff_8000)).reread(F16) * 16384.0
}

/// The least exponent is subnormal in f32 and the greatest is a NaN, so both have the top bit of a fraction.
fn power_of_two(exponent: Num) -> Num {
    let bits = exponent.cast("llvm.zext", I32) << 23;
    bits.unless((exponent + 1).lt(2), bits | 1 << 22).reread(F32)
}

fn scaled(emit: &mut Emitter, elements: &Numbers, scales: Numbers, to: Scalar) -> Numbers {
    let operands = [elements.to(emit, F32), scales];
    Numbers::zip(emit, &operands, F32, 1, |x| x[0] * x[1]).to(emit, to)
}

impl Lowering<'_> {
    fn scales(&mut self, scale: Value) -> Result<Numbers> {
        let scales = self.numbers(scale)?;
        Ok(if scales.scalar == I8 {
            scales.map(&mut self.emit, F32, 1, power_of_two)
        } else {
            scales.to(&mut self.emit, F32)
        })
    }

    pub(crate) fn scaled_upcast_fp8(&mut self, op: ops::ScaledUpcastFp8) -> Result<()> {
        let (elements, scales, to) =
            (self.numbers(op.src())?, self.scales(op.scale())?, op.result().ty().scalar().unwrap_or(F32));
        let format = self
            .emit
            .info
            .target
            .features
            .fp8_formats
            .and_then(|formats| formats.iter().position(|&own| own == elements.scalar));
        let in_order = Vec::from_iter(0..elements.registers.len());
        let direct = format.and_then(|format| {
            self.upcast_by_instruction(&elements.registers, Narrow::Fp8(format), &in_order, Some(&scales), to)
        });
        let registers = direct.unwrap_or_else(|| scaled(&mut self.emit, &elements, scales, to).registers.to_vec());
        self.define(op.result(), registers);
        Ok(())
    }

    pub(crate) fn upcast_fp4(&mut self, op: Fp4Upcast) -> Result<()> {
        let (nibbles, bytes, to) = (op.nibbles()?, self.registers(op.src), op.result.ty().scalar().unwrap_or(F32));
        let (scales, nibbles) = (
            op.scale.map(|scale| self.scales(scale)).transpose()?,
            Vec::from_iter(nibbles.iter().map(|own| own.0 as usize)),
        );
        let registers =
            self.upcast_by_instruction(&bytes, Narrow::Fp4, &nibbles, scales.as_ref(), to).unwrap_or_else(|| {
                let (emit, half) = (&mut self.emit, op.src.ty().context().scalar_type(F16));
                let pair = |&byte: &ThreadValue| {
                    let byte = emit.scalar(byte, op.src.ty().element());
                    let pair = crate::emit::evaluate(emit, &[byte], |x| pair_of_halves(x[0]));
                    emit.unpacked(pair, half, 2)
                };
                let halves: Vec<ThreadValue> = bytes.iter().flat_map(pair).collect();
                let halves = Numbers { registers: nibbles.iter().map(|&nibble| halves[nibble]).collect(), scalar: F16 };
                match scales {
                    Some(scales) => scaled(emit, &halves, scales, to),
                    None => halves.to(emit, to),
                }
                .registers
                .to_vec()
            });
        self.define(op.result, registers);
        Ok(())
    }

    /// If the target has one, and the elements that `places` numbers come in whole pairs with one scale.
    fn upcast_by_instruction(
        &mut self,
        bytes: &[ThreadValue],
        from: Narrow,
        places: &[usize],
        scales: Option<&Numbers>,
        to: Scalar,
    ) -> Option<Vec<ThreadValue>> {
        let scale = |register: usize| scales.map(|scales| scales.registers[register]);
        let is_pair = |first: usize| {
            places[first].is_multiple_of(2)
                && places.get(first + 1) == Some(&(places[first] + 1))
                && scale(first) == scale(first + 1)
        };
        (self.emit.info.target.features.scaled_fp8_conversions
            && to.bits() == 16
            && (0..places.len()).step_by(2).all(is_pair))
        .then_some(())?;
        let (emit, mut registers, per_word) = (&mut self.emit, vec![], if from == Narrow::Fp4 { 8 } else { 4 });
        let [byte_type, word_type, scale_type, result] =
            [I8, I32, F32, to].map(|scalar| emit.context.scalar_type(scalar));
        for first in (0..places.len()).step_by(2) {
            let word = emit.packed(
                &[0, 1, 2, 3].map(|slot| bytes[(places[first] / per_word * 4 + slot) % bytes.len()]),
                byte_type,
                word_type,
            );
            let scale = match scale(first) {
                Some(scale) => emit.scalar(scale, scale_type),
                None => emit.number(scale_type, 1),
            };
            let pair = emit.isa.upcast_pair(emit, (word, from), places[first] % per_word / 2, scale, to)?;
            registers.extend(emit.unpacked(pair, result, 2));
        }
        Some(registers)
    }

    /// Each byte of the result takes the same half of two bytes of the view.
    pub(crate) fn packed_local_load(&mut self, op: ops::PackedLocalLoad) -> Result<()> {
        let ((packed_dim, needed), layout, ty) =
            (op.bytes_needed()?, op.result().ty().layout()?, self.type_of(op.result()));
        let bytes = self.read_view(op.src(), ty.tensor(&op.src().ty().shape(), &Encoding::from(&needed)))?;
        let start = |element: Element| Offset(layout.shape.coordinate(element, packed_dim) % 2 * NIBBLE_BITS);
        let own = self.emit.thread_term(&Vec::from_iter(layout.thread().into_iter().map(start)));
        let repacked = |(pair, element): (&[ThreadValue], Element)| {
            let [low, high] = [pair[0], pair[1]].map(|byte| {
                let (byte, exprs) = (self.emit.expr(byte, ty), &mut self.emit.exprs);
                let start = exprs.with_constant(BinaryOp::Xor, own, start(element).0.into());
                let start = exprs.cast_unsigned(start, 8);
                exprs.binary(BinaryOp::ShiftRightUnsigned, byte, start)
            });
            let exprs = &mut self.emit.exprs;
            let (low, high) = (exprs.with_constant(BinaryOp::And, low, 0xf), exprs.scale(high, 1 << NIBBLE_BITS));
            exprs.binary(BinaryOp::Or, low, high)
        };
        let registers = Vec::from_iter(bytes.chunks(2).zip(layout.register_elements()).map(repacked));
        self.define_exprs(op.result(), registers);
        Ok(())
    }
}
