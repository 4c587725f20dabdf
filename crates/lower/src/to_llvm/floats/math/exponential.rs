//! Exponentials, and the hyperbolic functions.

use super::coefficients::TANH_F32;
use super::{Num, in_f64, inverse_factorial, reciprocal, rest_of};
use dotile_target::Scalar::F32;
use std::f64::consts::{LN_2, LN_10, LOG2_E};

/// What the nearest f64 lacks of ln 2, and of ln 10.
pub(super) const LN_2_LOW: f64 = 2.3190468138462996e-17;
const LN_10_LOW: f64 = -2.1707562233822494e-16;

/// Beyond this, every exponential has overflowed or underflowed.
const SATURATED: f64 = 1100.0;

/// `exp(r) - 1` by Taylor's series, for `|r|` up to ln 2 / 2.
fn expm1_near_zero(r: Num) -> Num {
    (r * r).fma(r.polynomial((2..=r.by_precision(8, 13)).map(inverse_factorial)), r)
}

/// `x` as `k ln 2 + r` with a whole `k`.
fn reduced(x: Num) -> [Num; 2] {
    let x = x.max(-SATURATED).min(SATURATED);
    let k = (x * LOG2_E).rint();
    [k, k.fma(-rest_of(x, LN_2, LN_2_LOW), k.fma(-LN_2, x))]
}

/// `exp(x + low) * 2^power`, where `low` is a rounding error of `x`, or anything if `x` is out of range.
pub(super) fn scaled_exp<'a>(x: Num<'a>, low: Option<Num<'a>>, power: i64) -> Num<'a> {
    let [k, r] = reduced(x);
    let r = low.map_or(r, |low| r.unless(x.abs().lt(SATURATED), r + low));
    (expm1_near_zero(r) + 1.0).ldexp(k.to_i32() + power).or_nan_of(x)
}

/// In f32 it is one instruction, whose subnormal results are zero.
pub(super) fn exp2(x: Num) -> Num {
    if x.is(F32) {
        return x.hardware("llvm.amdgcn.exp2", "llvm.nvvm.ex2.approx.ftz");
    }
    let limited = x.max(-SATURATED).min(SATURATED);
    let k = limited.rint();
    (expm1_near_zero((limited - k) * LN_2) + 1.0).ldexp(k.to_i32()).or_nan_of(x)
}

pub(super) fn exp(x: Num) -> Num {
    if !x.is(F32) {
        return scaled_exp(x, None, 0);
    }
    // Squaring reaches the subnormals, which the instruction does not.
    let half_power = x * (LOG2_E / 2.0);
    let lost = half_power.fma(-2.0 * rest_of(x, LN_2, LN_2_LOW), half_power.fma(-2.0 * LN_2, x));
    // The bound matters only where `x` is far out of range, and `lost` may be a NaN.
    let (root, correction) = (exp2(half_power), (lost + 1.0).max(0.5));
    root * correction * root
}

pub(super) fn exp10(x: Num) -> Num {
    in_f64(x, |x| {
        let high = x * LN_10;
        scaled_exp(high, Some(x.fma(LN_10_LOW, x.fma(LN_10, -high))), 0)
    })
}

pub(super) fn expm1(x: Num) -> Num {
    let [k, r] = reduced(x.min(x.by_precision(89.0, 710.0)));
    // Half of 2^k is still finite where the result just is.
    let (near_zero, half_scale) = (expm1_near_zero(r), x.like(0.5).ldexp(k.to_i32()));
    let scaled = half_scale.fma(near_zero, half_scale - 0.5) * 2.0;
    scaled.unless(k.eq(0.0), near_zero).copysign(x).or_nan_of(x)
}

pub(super) fn sinh(x: Num) -> Num {
    let (size, grown) = (x.abs(), expm1(x.abs()));
    ((grown + grown / (grown + 1.0)) * 0.5).unless(size.gt(20.0), scaled_exp(size, None, -1)).copysign(x)
}

pub(super) fn cosh(x: Num) -> Num {
    let half = scaled_exp(x.abs(), None, -1);
    half + x.like(0.25) / half
}

pub(super) fn tanh(x: Num) -> Num {
    let size = x.abs();
    if !x.is(F32) {
        let grown = expm1(size.min(20.0) * 2.0);
        return (grown / (grown + 2.0)).copysign(x).or_nan_of(x);
    }
    let square = x * x;
    let near_zero = (square * square.polynomial(TANH_F32.iter().copied())).fma(size, size);
    reciprocal(exp2(size * (2.0 * LOG2_E)) + 1.0).fma(-2.0, 1.0).unless(size.lt(0.625), near_zero).copysign(x)
}
