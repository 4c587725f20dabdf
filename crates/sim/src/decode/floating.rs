//! Floating-point arithmetic, rounded to nearest even. Approximate hardware functions give the accurate result.

use std::cmp::Ordering;

use super::integer::too_wide;
use super::{Decoder, Operand, Operands, Result};
use crate::Format;
use crate::bytecode::{low_bits, sign_extend};

/// The lesser, with -0 below +0, ignoring a NaN.
pub fn least(a: f64, b: f64) -> f64 {
    if a == b { f64::from_bits(a.to_bits() | b.to_bits()) } else { a.min(b) }
}

pub fn greatest(a: f64, b: f64) -> f64 {
    if a == b { f64::from_bits(a.to_bits() & b.to_bits()) } else { a.max(b) }
}

/// By the name of the instruction or the intrinsic.
pub fn binary(name: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match name {
        "fadd" => |a, b| a + b,
        "fsub" => |a, b| a - b,
        "fmul" => |a, b| a * b,
        "fdiv" => |a, b| a / b,
        "frem" => |a, b| a % b,
        "pow" => f64::powf,
        "atan2" => f64::atan2,
        "minnum" | "minimumnum" => least,
        "maxnum" | "maximumnum" => greatest,
        "minimum" => |a, b| if a.is_nan() || b.is_nan() { f64::NAN } else { least(a, b) },
        "maximum" => |a, b| if a.is_nan() || b.is_nan() { f64::NAN } else { greatest(a, b) },
        _ => return None,
    })
}

pub fn unary(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "canonicalize" => |x| x,
        "floor" => f64::floor,
        "ceil" => f64::ceil,
        "trunc" => f64::trunc,
        "round" => f64::round,
        "rint" | "nearbyint" | "roundeven" => f64::round_ties_even,
        "sqrt" => f64::sqrt,
        "rcp" => f64::recip,
        "rsq" => |x| x.sqrt().recip(),
        "exp" => f64::exp,
        "exp2" => f64::exp2,
        "exp10" => |x| 10f64.powf(x),
        "log" => f64::ln,
        "log2" => f64::log2,
        "log10" => f64::log10,
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        "asin" => f64::asin,
        "acos" => f64::acos,
        "atan" => f64::atan,
        "sinh" => f64::sinh,
        "cosh" => f64::cosh,
        "tanh" => f64::tanh,
        _ => return None,
    })
}

/// Splits into a fraction, of magnitude from 0.5 up to 1, and an exponent.
pub fn frexp(value: f64) -> (f64, i64) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let (normal, bias) = if value.is_normal() { (value, 1022) } else { (value * 2f64.powi(64), 1022 + 64) };
    (f64::from_bits(normal.to_bits() & !(0x7ff << 52) | 1022 << 52), (normal.to_bits() >> 52 & 0x7ff) as i64 - bias)
}

/// `value * 2^exponent`, rounded once.
pub fn ldexp(value: f64, exponent: i64) -> f64 {
    let (fraction, own) = frexp(value);
    let total = own.saturating_add(exponent).clamp(-2000, 2000) as i32;
    fraction * 2f64.powi(total / 2) * 2f64.powi(total - total / 2)
}

/// Replaces a subnormal f32 with a zero of its sign, as some hardware functions do.
pub fn flush_subnormal(bits: u64) -> u64 {
    if bits & 0x7f80_0000 == 0 { bits & 0x8000_0000 } else { bits }
}

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

impl Decoder<'_> {
    pub fn float_binary(&mut self, name: &str, format: Format, a: &[Operand], b: &[Operand]) -> Option<Operands> {
        let sign = format.sign_bit();
        Some(match (name, format) {
            ("fadd", Format::F32) => self.code.each2(a, b, |a, b| (single(a) + single(b)).to_bits().into()),
            ("fsub", Format::F32) => self.code.each2(a, b, |a, b| (single(a) - single(b)).to_bits().into()),
            ("fmul", Format::F32) => self.code.each2(a, b, |a, b| (single(a) * single(b)).to_bits().into()),
            ("copysign", _) => self.code.each2(a, b, move |a, b| a & !sign | b & sign),
            _ => {
                let f = binary(name)?;
                self.code.each2(a, b, move |a, b| format.encode(f(format.decode(a), format.decode(b))))
            }
        })
    }

    pub fn float_unary(&mut self, name: &str, format: Format, a: &[Operand]) -> Option<Operands> {
        let sign = format.sign_bit();
        if name == "fabs" {
            return Some(self.code.each(a, move |a| a & !sign));
        }
        let f = unary(name)?;
        Some(self.code.each(a, move |a| format.encode(f(format.decode(a)))))
    }

    /// A hardware function that takes subnormal f32 inputs and results as zero.
    pub fn flushing_unary(&mut self, name: &str, format: Format, a: &[Operand]) -> Option<Operands> {
        if format != Format::F32 {
            return self.float_unary(name, format, a);
        }
        let f = unary(name)?;
        Some(self.code.each(a, move |a| flush_subnormal(format.encode(f(format.decode(flush_subnormal(a)))))))
    }

    pub fn negate(&mut self, format: Format, a: &[Operand]) -> Operands {
        let sign = format.sign_bit();
        self.code.each(a, move |a| a ^ sign)
    }

    pub fn fused_multiply_add(&mut self, format: Format, inputs: &[Operands]) -> Operands {
        match format {
            Format::F32 => self.code.each3(inputs, |a, b, c| single(a).mul_add(single(b), single(c)).to_bits().into()),
            _ => self.code.each3(inputs, move |a, b, c| format.fused_multiply_add(a, b, c)),
        }
    }

    pub fn compare_floats(&mut self, predicate: u64, format: Format, inputs: &[Operands]) -> Operands {
        self.code.each2(&inputs[0], &inputs[1], move |a, b| {
            let outcome = match format.decode(a).partial_cmp(&format.decode(b)) {
                Some(Ordering::Equal) => 0,
                Some(Ordering::Greater) => 1,
                Some(Ordering::Less) => 2,
                None => 3,
            };
            predicate >> outcome & 1
        })
    }

    pub fn convert_floats(&mut self, value: &[Operand], from: Format, to: Format) -> Operands {
        self.code.each(value, move |x| to.encode(from.decode(x)))
    }

    /// Rounds towards zero and saturates. A NaN gives 0.
    pub fn floats_to_integers(
        &mut self,
        value: &[Operand],
        from: Format,
        bits: u32,
        is_signed: bool,
    ) -> Result<Operands> {
        if bits > 64 {
            return Err(too_wide("a floating-point conversion", bits));
        }
        let mask = low_bits(bits);
        let most = (mask >> 1) as i64;
        Ok(self.code.each(value, move |x| match is_signed {
            true => (from.decode(x) as i64).clamp(-most - 1, most) as u64 & mask,
            false => (from.decode(x) as u64).min(mask),
        }))
    }

    pub fn integers_to_floats(
        &mut self,
        value: &[Operand],
        bits: u32,
        to: Format,
        is_signed: bool,
    ) -> Result<Operands> {
        if bits > 64 {
            return Err(too_wide("a floating-point conversion", bits));
        }
        Ok(self.code.each(value, move |x| match is_signed {
            true => to.encode_integer(sign_extend(x, bits) < 0, sign_extend(x, bits).unsigned_abs()),
            false => to.encode_integer(false, x),
        }))
    }
}
