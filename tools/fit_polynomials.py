"""Prints the constants in crates/lower/src/to_llvm/floats/math/coefficients.rs.

Each polynomial interpolates its function at Chebyshev nodes, in decimal arithmetic of 450 digits.
"""

import math
import struct
from collections.abc import Callable
from decimal import Decimal, getcontext
from fractions import Fraction
from functools import cache

getcontext().prec = 450
NEGLIGIBLE = Decimal(10) ** -440


def arctan_of_inverse(n: int) -> Decimal:
    return sum((Decimal(-1) ** k / (2 * k + 1) / Decimal(n) ** (2 * k + 1) for k in range(330)), Decimal(0))


PI = 16 * arctan_of_inverse(5) - 4 * arctan_of_inverse(239)


def erf(x: Decimal) -> Decimal:
    total, term, k = Decimal(0), x, 0
    while term > total * NEGLIGIBLE:
        total, k = total + term, k + 1
        term *= 2 * x * x / (2 * k + 1)
    return 2 / PI.sqrt() * (-x * x).exp() * total


def erf_near_zero(square: Decimal) -> Decimal:
    return erf(square.sqrt()) / square.sqrt() - 1


def scaled_erfc(t: Decimal) -> Decimal:
    x = 4 * (1 + t) / (1 - t)
    return (1 - erf(x)) * (x * x).exp() * (1 + 2 * x)


def tanh_near_zero(square: Decimal) -> Decimal:
    x = square.sqrt()
    return ((1 - 2 / ((2 * x).exp() + 1)) / x - 1) / square


def series(x: Decimal, ratio: Callable[[int], Decimal]) -> Decimal:
    """The sum of terms that start at 1, each `x * ratio(k)` times the one before."""
    total, term, k = Decimal(0), Decimal(1), 0
    while abs(term) > Decimal(10) ** -60:
        total, k = total + term, k + 1
        term *= x * ratio(k)
    return total


def sin_near_zero(square: Decimal) -> Decimal:
    return (series(-square, lambda k: 1 / Decimal(2 * k * (2 * k + 1))) - 1) / square


def cos_near_zero(square: Decimal) -> Decimal:
    return (series(-square, lambda k: 1 / Decimal(2 * k * (2 * k - 1))) - 1) / square


def asin_near_zero(square: Decimal) -> Decimal:
    return (series(square, lambda k: Decimal((2 * k - 1) ** 2) / (2 * k * (2 * k + 1))) - 1) / square


def atan_near_zero(square: Decimal) -> Decimal:
    euler = series(square / (1 + square), lambda k: Decimal(2 * k) / (2 * k + 1))
    return (euler / (1 + square) - 1) / square


def erfinv_over_x(w: Decimal) -> Decimal:
    x, y = (1 - (-w).exp()).sqrt(), Decimal(0)
    while abs(step := (x - erf(y) if y else x) * (y * y).exp() * PI.sqrt() / 2) > Decimal(10) ** -30:
        y += step
    return y / x


@cache
def bernoulli(n: int) -> Fraction:
    return -sum((math.comb(n + 1, k) * bernoulli(k) for k in range(n)), Fraction(0)) / (n + 1) if n else Fraction(1)


def stirling_term(k: int) -> Decimal:
    term = bernoulli(2 * k) / (2 * k * (2 * k - 1))
    return Decimal(term.numerator) / term.denominator


def lgamma(x: Decimal) -> Decimal:
    far = x + 100
    tail = sum((stirling_term(k) / far ** (2 * k - 1) for k in range(1, 20)), Decimal(0))
    return (far - Decimal("0.5")) * far.ln() - far + (2 * PI).ln() / 2 + tail - sum((x + k).ln() for k in range(100))


def fit(function: Callable[[Decimal], Decimal], low: float, high: float, count: int) -> list[float]:
    angles = [math.pi * (k + 0.5) / count for k in range(count)]
    nodes = [Decimal((low + high) / 2 + (high - low) / 2 * math.cos(angle)) for angle in angles]
    differences = [function(node) for node in nodes]
    for order in range(1, count):
        for k in reversed(range(order, count)):
            differences[k] = (differences[k] - differences[k - 1]) / (nodes[k] - nodes[k - order])
    powers: list[Decimal] = []
    for node, difference in zip(reversed(nodes), reversed(differences), strict=True):
        powers = [lower - node * own for lower, own in zip([difference, *powers], [*powers, Decimal(0)], strict=True)]
    return [float(power) for power in powers]


def show(name: str, about: str, coefficients: list[float], single: bool) -> None:
    if single:
        coefficients = [float(f"{struct.unpack('f', struct.pack('f', c))[0]:.9g}") for c in coefficients]
    print(f"\n/// {about}\npub const {name}: &[f64] = &{coefficients};")


def main() -> None:
    print("//! Printed by `tools/fit_polynomials.py`. Coefficients start with the constant term.")
    show("ERF_F32", "`erf(x) / x - 1` in `x²`, for `x` up to 1.", fit(erf_near_zero, 0, 1, 7), True)
    show("ERF_F64", "The same in double precision.", fit(erf_near_zero, 0, 1, 13), False)
    tail = fit(lambda x: (1 - erf(x + 1)).ln() / Decimal(2).ln(), 0, 3, 9)
    show("LOG2_ERFC_F32", "`log2(erfc(x))` in `x - 1`, for `x` from 1 to 4.", tail, True)
    about = "`erfc(x) exp(x²) (1 + 2x)` in `(x - 4) / (x + 4)`, for `x` up to 28."
    show("SCALED_ERFC_F64", about, fit(scaled_erfc, -1, 0.75, 23), False)
    show("SCALED_ERFC_F32", "The same in single precision, from 0.5 to 10.1.", fit(scaled_erfc, -0.78, 0.44, 11), True)
    show(
        "TANH_F32", "`(tanh(x) / x - 1) / x²` in `x²`, for `x` up to 0.625.", fit(tanh_near_zero, 0, 0.625**2, 5), True
    )
    about = "`(ln(1 + x) - x) / x²`, for `x` within 1/3 of 0."
    show("LOG_F32", about, fit(lambda x: ((1 + x).ln() - x) / x / x, -1 / 3, 1 / 3, 10), True)
    quarter = (math.pi / 4 + 0.01) ** 2
    show("SIN_F32", "`(sin(x) / x - 1) / x²` in `x²`, for `x` up to π/4.", fit(sin_near_zero, 0, quarter, 3), True)
    show("COS_F32", "`(cos(x) - 1) / x²` in `x²`, for `x` up to π/4.", fit(cos_near_zero, 0, quarter, 4), True)
    show("ASIN_F32", "`(asin(x) / x - 1) / x²` in `x²`, for `x` up to 0.57.", fit(asin_near_zero, 0, 0.325, 6), True)
    show("ATAN_F32", "`(atan(x) / x - 1) / x²` in `x²`, for `x` up to 1.", fit(atan_near_zero, 0, 1, 9), True)
    about = "`erfinv(x) / x` in `w = -ln(1 - x²)`, up to 5."
    show("ERFINV_F32", about, fit(erfinv_over_x, 0, 5, 11), True)
    about = "The same in `√w - 4`, for `w` from 5 to 38."
    show("ERFINV_TAIL_F32", about, fit(lambda root: erfinv_over_x((root + 4) ** 2), -1.77, 2.17, 14), True)
    about = "`lgamma(2 + x) / x`, for `x` within 1/2 of 0."
    show("LGAMMA_F32", about, fit(lambda x: lgamma(2 + x) / x, -0.5, 0.5, 8), True)
    show("LGAMMA_F64", "The same in double precision.", fit(lambda x: lgamma(2 + x) / x, -0.5, 0.5, 20), False)
    about = "Stirling's series for `lgamma(x)`, times `x`, in `1 / x²`."
    show("STIRLING", about, [float(stirling_term(k)) for k in range(1, 9)], False)
    bits = int(2 / PI * 2 ** (64 * 19))
    words = ", ".join(f"0x{bits >> 64 * (19 - k) & 2**64 - 1:019_x}" for k in range(20))
    print(f"\n/// The bits of 2/π, starting with its whole part.\npub const TWO_OVER_PI: &[u64] = &[{words}];")


if __name__ == "__main__":
    main()
