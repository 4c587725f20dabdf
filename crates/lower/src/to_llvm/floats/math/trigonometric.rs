//! The trigonometric functions and their inverses.

use super::coefficients::TWO_OVER_PI;
use super::{Num, inverse_factorial, rest_of};
use crate::emit::Emitter;
use dotile_target::Scalar::{F32, F64, I32, I64};
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, SQRT_2};

/// π/2 as a sum.
const QUARTER_TURN: [f64; 3] = [FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591698e-33];

fn alternating(n: i32) -> f64 {
    if n % 2 == 0 { 1.0 } else { -1.0 }
}

/// `|x|` as a whole number of quarter turns, of which the last two bits are right, and a rest of at most π/4.
fn reduced(x: Num) -> [Num; 2] {
    let size = x.abs().cast("llvm.fpext", F64);
    let turns = (size * FRAC_2_PI).rint();
    let rest = QUARTER_TURN[..x.by_precision(2, 3)].iter().fold(size, |rest, &part| turns.fma(-part, rest));
    let is_large = size.gt(2f64.powi(30)) & size.lt(f64::INFINITY);
    let both = Num::join(&[turns, rest]).unless_rarely(is_large, || Num::join(&reduced_exactly(size))).lanes();
    [both[0].min(2f64.powi(30)).to_i32(), both[1].cast("llvm.fptrunc", x.by_precision(F32, F64))]
}

/// Payne and Hanek's reduction of a large f64: its significand times the 192 bits of 2/π that matter at its exponent.
fn reduced_exactly(x: Num) -> [Num; 2] {
    let bits = x.bits();
    let significand = (bits & ((1i64 << 52) - 1)) | (1i64 << 52);
    // Counted from the table's start: the bit that makes the significand's last one worth two quarter turns.
    let start = (bits >> 52) - (1075i64 - 62);
    let (index, shift) = (start >> 6, start & 63);
    let words = [0i64, 1, 2, 3].map(|next| {
        let index = index + next;
        x.emitted(|emit| emit.look_up(Emitter::TWO_OVER_PI, TWO_OVER_PI, index.value))
    });
    let [high, middle, low] = [0, 1, 2].map(|n| x.call("llvm.fshl", &[words[n], words[n + 1], shift], bits.value.ty()));
    let carried = high_product(significand, low);
    let lower = significand * middle + carried;
    let upper = significand * high + high_product(significand, middle) + lower.lt(carried).cast("llvm.zext", I64);
    // The top two bits count quarter turns. Read as signed, the others are the distance to the nearest one.
    let turns = ((upper + (1i64 << 61)) >> 62).cast("llvm.trunc", I32);
    let coarse = (upper << 2).binary("llvm.ashr", 12).to_float(x) * 2f64.powi(-52);
    let fine = (((upper & 0x3FF) << 53) | (lower >> 11)).to_float(x) * 2f64.powi(-115);
    [turns.to_float(x), coarse.fma(FRAC_PI_2, coarse.fma(QUARTER_TURN[1], fine * FRAC_PI_2))]
}

/// The upper 64 bits of a product.
fn high_product<'a>(x: Num<'a>, y: Num<'a>) -> Num<'a> {
    x.emitted(|emit| {
        let (word, wide) = (x.value.ty(), emit.context.int_type(128));
        let factors = [x, y].map(|factor| emit.op("llvm.zext", &[factor.value], wide));
        let operands = [emit.arithmetic("llvm.mul", &factors), emit.number(wide, 64)];
        let high = emit.arithmetic("llvm.lshr", &operands);
        emit.op("llvm.trunc", &[high], word)
    })
}

/// Taylor's series, for `|r|` up to π/4.
fn sin_and_cos(r: Num) -> [Num; 2] {
    let square = r * r;
    let series =
        |last: i32, odd: i32| square.polynomial((1..=last).map(|n| alternating(n) * inverse_factorial(2 * n + odd)));
    [(r * square).fma(series(r.by_precision(4, 8), 1), r), square.fma(series(r.by_precision(5, 8), 0), 1.0)]
}

fn sine_after<'a>(turns: Num<'a>, rest: Num<'a>) -> Num<'a> {
    let [sin, cos] = sin_and_cos(rest);
    let unsigned = sin.unless((turns & 1).ne(0), cos);
    unsigned.unless((turns & 2).ne(0), -unsigned)
}

pub(super) fn sin(x: Num) -> Num {
    let [turns, rest] = reduced(x);
    sine_after(turns.unless(x.is_negative(), turns + 2), rest)
}

pub(super) fn cos(x: Num) -> Num {
    let [turns, rest] = reduced(x);
    sine_after(turns + 1, rest)
}

pub(super) fn tan(x: Num) -> Num {
    let [turns, rest] = reduced(x);
    let ([sin, cos], is_odd) = (sin_and_cos(rest), (turns & 1).ne(0));
    let ratio = sin.unless(is_odd, -cos) / cos.unless(is_odd, sin);
    ratio.unless(x.is_negative(), -ratio)
}

/// `sqrt(1 - x²)`.
pub(super) fn other_leg(x: Num) -> Num {
    (-x).fma(x, 1.0).sqrt()
}

pub(super) fn atan2<'a>(y: Num<'a>, x: Num<'a>) -> Num<'a> {
    let (rise, run) = (y.abs(), x.abs());
    let slope = (rise.min(run) / rise.max(run)).unless(rise.eq(run), 1.0).unless(rise.eq(0.0), 0.0);
    // The angle is a number of eighths of a turn, plus or minus one whose tangent is at most tan(π/8).
    let is_wide = slope.gt(SQRT_2 - 1.0);
    let t = slope.unless(is_wide, (slope - 1.0) / (slope + 1.0));
    let (square, terms) = (t * t, 1..=x.by_precision(9, 20));
    let mut rest = (t * square).fma(square.polynomial(terms.map(|n| alternating(n) / f64::from(2 * n + 1))), t);
    let mut eighths = x.like(0.0).unless(is_wide, 1.0);
    for (is_mirrored, whole) in [(rise.gt(run), 2.0), (x.is_negative(), 4.0)] {
        (eighths, rest) = (eighths.unless(is_mirrored, x.like(whole) - eighths), rest.unless(is_mirrored, -rest));
    }
    let angle = eighths.fma(FRAC_PI_4, eighths.fma(rest_of(x, FRAC_PI_4, QUARTER_TURN[1] / 2.0), rest));
    angle.copysign(y).or_nan_of(x).or_nan_of(y)
}
