"""Prints the constants in crates/lower/src/to_llvm/floats/math/coefficients.rs.

Each polynomial interpolates its function at Chebyshev nodes, in decimal arithmetic of 450 digits.
"""

import math
import struct
from collections.abc import Callable
from decimal import Decimal, getcontext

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
    show(
        "TANH_F32", "`(tanh(x) / x - 1) / x²` in `x²`, for `x` up to 0.625.", fit(tanh_near_zero, 0, 0.625**2, 5), True
    )
    bits = int(2 / PI * 2 ** (64 * 19))
    words = ", ".join(f"0x{bits >> 64 * (19 - k) & 2**64 - 1:019_x}" for k in range(20))
    print(f"\n/// The bits of 2/π, starting with its whole part.\npub const TWO_OVER_PI: &[u64] = &[{words}];")


if __name__ == "__main__":
    main()
