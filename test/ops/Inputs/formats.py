"""Float formats by their definitions, in exact arithmetic."""

import math
from fractions import Fraction

# Bits of the exponent and the significand, the bias, and the bits of the largest finite number.
FORMATS = {
    "f8E4M3FN": (4, 3, 7, 0x7E),
    "f8E5M2": (5, 2, 15, 0x7B),
    "f8E4M3FNUZ": (4, 3, 8, 0x7F),
    "f8E5M2FNUZ": (5, 2, 16, 0x7F),
    "f16": (5, 10, 15, 0x7BFF),
    "bf16": (8, 7, 127, 0x7F7F),
    "f32": (8, 23, 127, 0x7F7FFFFF),
    "f64": (11, 52, 1023, 0x7FEFFFFFFFFFFFFF),
}


def sign_bit(ty):
    return 1 << sum(FORMATS[ty][:2])


def decode(ty, bits):
    _, kept, bias, largest = FORMATS[ty]
    size = bits & sign_bit(ty) - 1
    if size > largest or (ty.endswith("UZ") and bits == 0x80):
        value = math.inf if size == largest + 1 and "FN" not in ty else math.nan
    else:
        exponent = max(size >> kept, 1)
        value = math.ldexp(size - (exponent - 1 << kept), exponent - bias - kept)
    return -value if bits & sign_bit(ty) else value


def encode(ty, value, rounding="to_nearest_even", saturates=False):
    """`value` is a float or an int."""
    _, kept, bias, largest = FORMATS[ty]
    if value != value:
        return 0x80 if ty.endswith("UZ") else sign_bit(ty) - 1
    negative = math.copysign(1, value) < 0
    if rounding in ("upward", "downward"):
        rounding = "toward_zero" if negative == (rounding == "upward") else "away"
    if math.isinf(value):
        size = largest + (not saturates or (rounding == "toward_zero" and ty == "f8E5M2"))
    else:
        exponent = max(math.frexp(value)[1] - 1 if value else -bias, 1 - bias)
        steps = (
            abs(Fraction(value)) / 2**exponent * 2**kept if exponent > 0 else math.ldexp(abs(value), kept - exponent)
        )
        whole = {
            "to_nearest_even": round(steps),
            "to_nearest_away": math.floor(steps) + (steps % 1 >= 0.5),
            "toward_zero": math.floor(steps),
            "away": math.ceil(steps),
        }[rounding]
        size = min((exponent + bias - 1 << kept) + whole, largest + (not saturates and rounding != "toward_zero"))
    return size if size == 0 and ty.endswith("UZ") else size | sign_bit(ty) * negative


def same(ty, got, want):
    return got == want or (ty in FORMATS and math.isnan(decode(ty, got)) and math.isnan(decode(ty, want)))
