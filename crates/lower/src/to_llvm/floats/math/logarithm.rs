//! Logarithms, powers, and the inverse hyperbolic functions.

use super::exponential::{LN_2_LOW, exp, scaled_exp};
use super::{Num, in_f64, rest_of, with_subnormals};
use dotile_target::Scalar::{F32, F64};
use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_2, LOG10_E};
use std::ops::Range;

/// A positive `x` as `2^exponent (1 + f)`, with `1 + f` within a factor of √2 of 1.
fn split(x: Num) -> [Num; 2] {
    let [fraction, exponent] = x.frexp();
    let is_low = fraction.lt(FRAC_1_SQRT_2);
    [exponent.unless(is_low, exponent - 1).to_float(x), fraction.unless(is_low, fraction + fraction) - 1.0]
}

/// With `s = f / (2 + f)`, `ln(1 + f)` is the sum of `2 s^(2n+1) / (2n+1)`. These are some of its terms, over the
/// first one's power of `s`.
fn series(square: Num, terms: Range<i32>) -> Num {
    square.polynomial(terms.map(|n| 2.0 / f64::from(2 * n + 1)))
}

/// `combine` gets the exponent of `x` and the natural logarithm of the rest.
fn logarithm<'a>(x: Num<'a>, combine: impl FnOnce(Num<'a>, Num<'a>) -> Num<'a>) -> Num<'a> {
    let [exponent, f] = split(x);
    let s = f / (f + 2.0);
    let square = s * s;
    // The first term, 2s, equals f - sf, and there the error of s counts for less.
    let rest = s.fma(square.fma(series(square, 1..x.by_precision(5, 11)), -f), f);
    with_special_cases(x, combine(exponent, rest))
}

fn with_special_cases<'a>(x: Num<'a>, logarithm: Num<'a>) -> Num<'a> {
    x.unless(x.lt(f64::INFINITY), logarithm).unless(x.eq(0.0), f64::NEG_INFINITY).unless(x.lt(0.0), f64::NAN)
}

/// NVIDIA's instruction is too inexact near 1.
fn hardware_log2(x: Num) -> Option<Num> {
    (x.is(F32) && x.target().is_amd()).then(|| with_subnormals(x, "llvm.amdgcn.log", "", |log| log - 32.0))
}

pub(super) fn log2(x: Num) -> Num {
    hardware_log2(x).unwrap_or_else(|| logarithm(x, |exponent, rest| rest.fma(LOG2_E, exponent)))
}

pub(super) fn log(x: Num) -> Num {
    match hardware_log2(x) {
        Some(log2) => log2 * LN_2,
        None => logarithm(x, |exponent, rest| exponent.fma(LN_2, exponent.fma(rest_of(x, LN_2, LN_2_LOW), rest))),
    }
}

pub(super) fn log10(x: Num) -> Num {
    match hardware_log2(x) {
        Some(log2) => log2 * LOG10_2,
        None => logarithm(x, |exponent, rest| exponent.fma(LOG10_2, rest * LOG10_E)),
    }
}

pub(super) fn log1p(x: Num) -> Num {
    let sum = x + 1.0;
    let (plain, lost) = (log(sum), x - (sum - 1.0));
    plain.unless(plain.abs().lt(f64::INFINITY), plain + lost / sum).copysign(x)
}

/// Past this, 1 is nothing beside a square.
const LARGE: f64 = 1e9;

pub(super) fn asinh(x: Num) -> Num {
    let size = x.abs();
    let excess = size + size * size / (size.fma(size, 1.0).sqrt() + 1.0);
    log1p(excess).unless(size.gt(LARGE), log(size) + LN_2).copysign(x)
}

pub(super) fn acosh(x: Num) -> Num {
    let above = x - 1.0;
    log1p(above + (above * (x + 1.0)).sqrt()).unless(x.gt(LARGE), log(x) + LN_2).unless(x.lt(1.0), f64::NAN)
}

pub(super) fn atanh(x: Num) -> Num {
    let size = x.abs();
    (log1p((size + size) / (x.like(1.0) - size)) * 0.5).copysign(x)
}

/// The rounded sum, and its error. `large` is zero, or at least as large as `small`.
fn exact_sum<'a>(large: Num<'a>, small: Num<'a>) -> [Num<'a>; 2] {
    let sum = large + small;
    [sum, small - (sum - large)]
}

/// The product of two numbers that are each a sum of a high and a low part, as such a sum.
fn long_product<'a>([x, x_low]: [Num<'a>; 2], [y, y_low]: [Num<'a>; 2]) -> [Num<'a>; 2] {
    let high = x * y;
    [high, x.fma(y_low, x_low.fma(y, x.fma(y, -high)))]
}

/// The natural logarithm of an f64 to about 64 bits, as a high and a low part.
fn long_log(x: Num) -> [Num; 2] {
    const TWO_THIRDS_LOW: f64 = 3.700743415417188e-17;
    let [exponent, f] = split(x);
    let [divisor, divisor_low] = exact_sum(x.like(2.0), f);
    let quotient = f / divisor;
    let s = [quotient, (-quotient).fma(divisor_low, (-quotient).fma(divisor, f)) / divisor];
    let square = long_product(s, s);
    let [factor, factor_low] = exact_sum(x.like(2.0 / 3.0), square[0] * series(square[0], 2..13));
    let [tail, tail_low] = long_product(long_product(square, s), [factor, factor_low + TWO_THIRDS_LOW]);
    let [whole, whole_low] = long_product([exponent, x.like(0.0)], [x.like(LN_2), x.like(LN_2_LOW)]);
    let [rest, rest_low] = exact_sum(s[0] * 2.0, tail);
    let [high, low] = exact_sum(whole, rest);
    [with_special_cases(x, high), low + (rest_low + whole_low + s[1].fma(2.0, tail_low))]
}

pub(super) fn pow<'a>(base: Num<'a>, power: Num<'a>) -> Num<'a> {
    let y = power.cast("llvm.fpext", F64);
    in_f64(base, |x| {
        let size = x.abs();
        let plain = if base.is(F32) {
            exp(y * log(size))
        } else {
            let [high, low] = long_product([y, y.like(0.0)], long_log(size));
            scaled_exp(high, Some(low), 0)
        };
        let (is_fraction, half) = (y.trunc().ne(y), y * 0.5);
        let is_odd = y.trunc().eq(y) & half.trunc().ne(half);
        let is_one = y.eq(0.0) | x.eq(1.0) | (size.eq(1.0) & y.abs().eq(f64::INFINITY));
        let is_complex = is_fraction & x.lt(0.0) & size.lt(f64::INFINITY);
        plain.unless(is_odd, plain.copysign(x)).unless(is_complex, f64::NAN).unless(is_one, 1.0)
    })
}
