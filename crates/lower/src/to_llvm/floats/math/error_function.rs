//! The error function and its complement.

use super::Num;
use super::coefficients::{ERF_F32, ERF_F64, LOG2_ERFC_F32, SCALED_ERFC_F64};
use super::exponential::{exp2, scaled_exp};
use dotile_target::Scalar::F32;

pub(super) fn erf(x: Num) -> Num {
    let size = x.abs();
    let near_zero = x.fma((x * x).polynomial(x.by_precision(ERF_F32, ERF_F64).iter().copied()), x);
    let complement =
        if x.is(F32) { exp2((size.min(4.0) - 1.0).polynomial(LOG2_ERFC_F32.iter().copied())) } else { tail(size) };
    near_zero.unless(size.ge(1.0), (x.like(1.0) - complement).copysign(x))
}

/// For an f64.
pub(super) fn erfc(x: Num) -> Num {
    let tail = tail(x.abs());
    tail.unless(x.lt(0.0), x.like(2.0) - tail).or_nan_of(x)
}

/// `erfc` of an f64 that is not negative.
fn tail(x: Num) -> Num {
    let x = x.min(28.0);
    let (square, scaled) = (x * x, ((x - 4.0) / (x + 4.0)).polynomial(SCALED_ERFC_F64.iter().copied()));
    scaled / x.fma(2.0, 1.0) * scaled_exp(-square, Some((-x).fma(x, square)), 0)
}
