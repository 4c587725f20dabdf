//! Conversions of 8-bit floats, four at a time.

use super::casts::{Overflow, Rounding, permuted, upper_halves};
use super::formula::Num;
use dotile_ir::Type;
use dotile_target::Scalar::{self, *};
use dotile_target::Target;

/// The bits of the 8-bit float of type `ty` that equals `number`.
pub(in crate::to_llvm) fn fp8_bits(number: f64, ty: Type) -> Option<i64> {
    let value_of = |bits: i64| ty.context().parse_attr(&format!("{bits:#x} : {ty}")).as_float();
    (0..256).find(|&bits| {
        value_of(bits).is_some_and(|value| value.to_bits() == number.to_bits() || value.is_nan() && number.is_nan())
    })
}

/// The exponent's bias, and the largest finite number with its bits.
fn range(format: Scalar) -> (i64, f64, i64) {
    match format {
        F8E4M3FN => (7, 448.0, 0x7E),
        F8E4M3FNUZ => (8, 240.0, 0x7F),
        F8E5M2 => (15, 57344.0, 0x7B),
        _ => (16, 57344.0, 0x7F),
    }
}

/// What the target's conversion instructions call the format, if they have it.
fn hardware_name(target: Target, format: Scalar) -> Option<&'static str> {
    let names = if target.is_amd() { ["fp8", "bf8"] } else { ["e4m3x2", "e5m2x2"] };
    Some(names[target.fp8_formats()?.iter().position(|&own| own == format)?])
}

/// To f16, bf16 or f32, each of which holds every 8-bit float.
pub(super) fn widen(bytes: Num, from: Scalar, to: Scalar) -> Num {
    let (word, target) = (bytes.reread(I32), bytes.target());
    let name = hardware_name(target, from).filter(|_| (from, to) != (F8E5M2, F16));
    let pair = |half: i64| {
        let which = word.literal(I1, -half);
        let exact = match (target, name) {
            (Target::Gfx950, Some(name)) if to != F32 => {
                let arguments = [word, word.literal(F32, 1), which];
                word.call(&format!("llvm.amdgcn.cvt.scalef32.pk.{to}.{name}"), &arguments, word.type_of(to, 2))
            }
            (Target::Sm90, Some(name)) => {
                let two = word.reread(I16).pick([half as usize].into_iter());
                word.call(&format!("llvm.nvvm.{name}.to.f16x2.rn"), &[two], word.type_of(F16, 2))
            }
            (_, Some(name)) => {
                word.call(&format!("llvm.amdgcn.cvt.pk.f32.{name}"), &[word, which], word.type_of(F32, 2))
            }
            _ => to_f16(permuted(word, word.like(0), [4, 2 * half, 4, 2 * half + 1]).reread(I16), from),
        };
        match to {
            _ if exact.is(to) => exact,
            F16 => exact.call("llvm.amdgcn.cvt.pkrtz", &exact.lanes(), word.type_of(F16, 2)),
            BF16 => upper_halves(exact.cast("llvm.fpext", F32)),
            _ => exact.cast("llvm.fpext", F32),
        }
    };
    Num::join(&[0, 1].map(pair))
}

/// Each 16 bits of `raised` have an 8-bit float in their upper half.
fn to_f16(raised: Num, format: Scalar) -> Num {
    // With a fifth exponent bit of 0, the number is right but for the bias, subnormal or not.
    let five_bit_exponent = || raised.binary("llvm.ashr", 1) & 0xBF80;
    let nan_for_negative_zero = |bits| {
        let is_nan = raised.like(1).binary("llvm.intr.usub.sat", raised ^ 0x8000);
        (is_nan * 0x7E00 + bits).reread(F16)
    };
    match format {
        F8E5M2 => raised.reread(F16),
        F8E4M3FN => {
            // Only the NaN, whose seven bits are all set, carries into that fifth bit.
            let bits = five_bit_exponent();
            (bits | ((bits + 0x80) & 0x4000)).reread(F16) * 256.0
        }
        F8E4M3FNUZ => nan_for_negative_zero(five_bit_exponent()) * 128.0,
        _ => {
            // Halving lowers the exponent or, where the half is subnormal, shifts.
            let size = raised & 0x7FFF;
            nan_for_negative_zero((size - 0x400).max(size >> 1) | (raised & 0x8000))
        }
    }
}

/// Four f32 as a word of 8-bit floats.
pub(super) fn narrow(x: Num, to: Scalar, rounding: Rounding, overflow: Overflow) -> Num {
    let (target, lanes, word) = (x.target(), x.lanes(), x.literal(I32, 0));
    let as_hardware = rounding == Rounding::NearestEven && overflow == Overflow::Saturates;
    match hardware_name(target, to).filter(|_| as_hardware) {
        Some(name) if target.is_amd() => lanes.chunks(2).zip([0, -1]).fold(word, |word, (pair, is_upper)| {
            let largest = range(to).1;
            let [low, high] = [pair[0], pair[1]].map(|x| {
                x.call("llvm.amdgcn.fmed3", &[x, x.like(-largest), x.like(largest)], x.value.ty()).or_nan_of(x)
            });
            let arguments = [low, high, word, x.literal(I1, is_upper)];
            x.call(&format!("llvm.amdgcn.cvt.pk.{name}.f32"), &arguments, word.value.ty())
        }),
        Some(name) => {
            let intrinsic = format!("llvm.nvvm.ff.to.{name}.rn");
            Num::join(&[0, 2].map(|low| x.call(&intrinsic, &[lanes[low + 1], lanes[low]], x.type_of(I16, 1))))
                .reread(I32)
        }
        None => {
            let bytes = lanes.into_iter().map(|x| encoded(x, to, rounding, overflow));
            bytes.rev().reduce(|upper, byte| (upper << 8) | byte).unwrap_or(word)
        }
    }
}

/// One f32 as the low byte of an i32.
fn encoded(x: Num, format: Scalar, rounding: Rounding, overflow: Overflow) -> Num {
    let ((bias, largest, largest_bits), kept) = (range(format), i64::from(format.mantissa_bits()));
    let (dropped, least_step) = (23 - kept, 2f64.powi((1 - bias - kept) as i32));
    let saturates = overflow == Overflow::Saturates || rounding == Rounding::TowardZero;
    let size = if saturates { x.abs().min(largest) } else { x.abs() };
    let rebiased = size.bits() - ((127 - bias) << 23);
    let (normal, subnormal) = if rounding == Rounding::TowardZero {
        (rebiased, (size * least_step.recip()).cast("llvm.fptosi", I32))
    } else {
        // The last bit of a sum with this number is worth the least step.
        let anchor = least_step * 2f64.powi(23);
        let steps = (size + anchor).bits() - i64::from((anchor as f32).to_bits());
        (rebiased + ((rebiased >> dropped) & 1) + ((1i64 << (dropped - 1)) - 1), steps)
    };
    let mut code = (normal >> dropped).unless(size.lt(2f64.powi(1 - bias as i32)), subnormal);
    // In every format, infinity or else the NaN follows the largest number.
    if !saturates {
        code = code.min(largest_bits + 1);
    } else if rounding == Rounding::TowardZero && (format == F8E5M2 || overflow == Overflow::IsNotFinite) {
        code = code.unless(x.abs().eq(f64::INFINITY), largest_bits + 1);
    }
    let signed = code | ((x.bits() >> 24) & 0x80);
    match format {
        F8E4M3FN | F8E5M2 => signed.unless(x.is_nan(), 0x7F),
        _ => signed.unless(code.eq(0), 0).unless(x.is_nan(), 0x80),
    }
}
