"""Compares float ops with the C library's, and prints each one's greatest error in units in the last place.

A third argument is the number of random inputs for each.
"""

import ctypes
import math
import random
import sys

from formats import FORMATS, decode, encode, same, sign_bit
from harness import elementwise

random.seed(0)
SAMPLES = int(sys.argv[3]) if len(sys.argv) > 3 else 400
INF, NAN = math.inf, math.nan
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, 2.0, -3.0, 2.5, INF, -INF, NAN]


def c_like(function, at_error=lambda *_: NAN):
    """Python raises where C returns an infinity or a NaN."""

    def wrapped(*x):
        try:
            return function(*x)
        except (ValueError, OverflowError, ZeroDivisionError):
            return at_error(*x)

    return wrapped


def pow_error(x, y):
    return NAN if x < 0 and y % 1 else math.copysign(INF, x if y % 2 == 1 else 1)


def whole(function):
    return lambda x: math.copysign(function(x), x) if math.isfinite(x) else x


def extreme(pick, ignores_nan):
    def function(*x):
        numbers = [one for one in x if one == one]
        is_nan = not numbers or (len(numbers) < len(x) and not ignores_nan)
        return NAN if is_nan else pick(numbers, key=lambda one: (one, math.copysign(1, one)))

    return function


def logarithm(function, pole=0):
    return c_like(function, lambda x: -INF if x == pole else NAN)


def growing(function):
    return c_like(function, lambda _: INF)


def erfinv(x):
    """By bisection, on the complement where that has more digits."""
    if not 0 < abs(x) < 1:
        return x * INF if abs(x) == 1 else x if x == 0 else NAN
    low, high = abs(x) * 0.88, min(7, abs(x) / (1 - abs(x)))
    while low < (middle := (low + high) / 2) < high:
        is_low = math.erf(middle) < abs(x) if abs(x) < 0.5 else math.erfc(middle) > 1 - abs(x)
        low, high = (middle, high) if is_low else (low, middle)
    return math.copysign(high, x)


# Python has an `lgamma` of its own, which is less exact.
lgamma = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)(("lgamma", ctypes.CDLL("libm.so.6")))
divide = c_like(lambda x, y: x / y, lambda x, y: x * math.copysign(INF, y))
# The op, the reference, the operands, the size of typical ones, and the error allowed.
FUNCTIONS = [
    ("arith.addf", lambda x, y: x + y, 2, 4, 0),
    ("arith.subf", lambda x, y: x - y, 2, 4, 0),
    ("arith.mulf", lambda x, y: x * y, 2, 4, 0),
    ("arith.divf", divide, 2, 4, 0),
    ("arith.remf", c_like(math.fmod), 2, 100, 0),
    ("arith.negf", lambda x: -x, 1, 4, 0),
    ("arith.minnumf", extreme(min, True), 2, 4, 0),
    ("arith.maxnumf", extreme(max, True), 2, 4, 0),
    ("arith.minimumf", extreme(min, False), 2, 4, 0),
    ("arith.maximumf", extreme(max, False), 2, 4, 0),
    ("tt.precise_divf", divide, 2, 4, 0),
    ("tt.precise_sqrt", c_like(math.sqrt), 1, 4, 0),
    ("math.absf", abs, 1, 4, 0),
    ("math.copysign", lambda x, y: math.copysign(x, y), 2, 4, 0),
    ("math.ceil", whole(math.ceil), 1, 4, 0),
    ("math.floor", whole(math.floor), 1, 4, 0),
    ("math.trunc", whole(math.trunc), 1, 4, 0),
    ("math.roundeven", whole(round), 1, 4, 0),
    ("math.round", whole(lambda x: math.floor(abs(x)) + (abs(x) % 1 >= 0.5)), 1, 4, 0),
    ("math.sqrt", c_like(math.sqrt), 1, 4, 1),
    ("math.rsqrt", c_like(lambda x: divide(1, math.sqrt(x))), 1, 4, 2),
    ("math.cbrt", math.cbrt, 1, 8, 4),
    ("math.exp", growing(math.exp), 1, 110, 4),
    ("math.exp2", growing(math.exp2), 1, 125, 2),
    ("math.expm1", growing(math.expm1), 1, 90, 3),
    ("__nv_exp10", growing(lambda x: 10**x), 1, 46, 2),
    ("math.log", logarithm(math.log), 1, 4, 2),
    ("math.log2", logarithm(math.log2), 1, 4, 2),
    ("math.log10", logarithm(math.log10), 1, 4, 3),
    ("math.log1p", logarithm(math.log1p, -1), 1, 2, 3),
    ("math.powf", c_like(math.pow, pow_error), 2, 140, 2),
    ("math.sin", c_like(math.sin), 1, 100, 2),
    ("math.cos", c_like(math.cos), 1, 100, 2),
    ("math.tan", c_like(math.tan), 1, 100, 4),
    ("math.asin", c_like(math.asin), 1, 1, 4),
    ("math.acos", c_like(math.acos), 1, 1, 4),
    ("math.atan", math.atan, 1, 4, 3),
    ("math.atan2", math.atan2, 2, 4, 3),
    ("math.sinh", c_like(math.sinh, lambda x: x * INF), 1, 90, 3),
    ("math.cosh", growing(math.cosh), 1, 90, 2),
    ("math.tanh", math.tanh, 1, 4, 4),
    ("math.asinh", math.asinh, 1, 4, 4),
    ("math.acosh", c_like(math.acosh), 1, 4, 4),
    ("math.atanh", c_like(math.atanh, lambda x: x * INF if abs(x) == 1 else NAN), 1, 1, 4),
    ("math.erf", math.erf, 1, 5, 2),
    ("math.erfc", math.erfc, 1, 28, 6),
    ("__nv_exp", growing(math.exp), 1, 110, 2),
    ("__nv_hypot", growing(math.hypot), 2, 4, 2),
    ("__nv_erfinv", erfinv, 1, 1, 5),
    ("__nv_lgamma", lgamma, 1, 12, 6),
]


def operands(ty, count, size, samples):
    def sample():
        kind = random.randrange(4)
        bits = random.randrange(2 * sign_bit(ty))
        return bits if kind == 0 else encode(ty, random.uniform(-1, 1) * (size if kind > 1 else 2))

    special = [encode(ty, x) for x in SPECIAL] + [1, FORMATS[ty][3]]
    rows = [[x] for x in special] if count == 1 else [[x, y] for x in special for y in special]
    return list(zip(*rows, *([sample() for _ in range(count)] for _ in range(samples)), strict=True))


def spelled(name, count):
    if name.startswith("__"):
        attributes = f'libname = "", libpath = "", pure = true, symbol = "{name}"'
        values, types = ("{0}", "{x}") if count == 1 else ("{0}, {1}", "{x}, {x}")
        return "tt.extern_elementwise " + values + " {{" + attributes + "}} : (" + types + ") -> {y}"
    return name + (" {0} : {x}" if count == 1 else " {0}, {1} : {x}")


def error(ty, got, exact):
    """Zero for the nearest float. Infinities, NaNs and the signs of zeros must be right."""
    _, kept, bias, _ = FORMATS[ty]
    if same(ty, got, encode(ty, exact)):
        return 0
    value = decode(ty, got)
    if not (math.isfinite(value) and math.isfinite(exact)) or value == exact:
        return INF
    return abs(value - exact) / math.ldexp(1, max(math.frexp(exact)[1] - 1 if exact else -bias, 1 - bias) - kept)


failed = False
for ty in ["f32", "f64", "f16", "bf16", "f8E4M3FN"]:
    chosen = FUNCTIONS if ty in ("f32", "f64") else FUNCTIONS[: 23 if ty != "f8E4M3FN" else 13]
    inputs = [operands(ty, count, size, SAMPLES if ty in ("f32", "f64") else 100) for _, _, count, size, _ in chosen]
    cases = [(spelled(f[0], f[2]), [(ty, bits) for bits in own], ty) for f, own in zip(chosen, inputs, strict=True)]
    results = elementwise(cases, 1 if ty == "f64" else 2)
    for (name, reference, _, _, allowed), own, result in zip(chosen, inputs, results, strict=True):
        worst = (0, [], 0)
        for bits, got in zip(zip(*own, strict=True), result, strict=True):
            x = [decode(ty, one) for one in bits]
            exact = reference(*x)
            if name == "math.exp2" and ty == "f32" and exact < 2**-126:
                exact = 0.0
            # Its relative error has no bound near its negative zeros.
            if name == "__nv_lgamma" and -11 < x[0] < -2 and abs(decode(ty, got) - exact) < 2.0 ** (6 - FORMATS[ty][1]):
                continue
            # On NVIDIA, as in Triton, the product in the exponent is rounded.
            if name == "math.exp" and (ty, sys.argv[1]) == ("f32", "sm_90") and error(ty, got, exact) < 1.2 * abs(x[0]):
                continue
            worst = max(worst, (error(ty, got, exact), x, decode(ty, got)), key=lambda one: one[0])
        failed |= worst[0] > allowed
        if worst[0]:
            print(f"{name} {ty}: {worst[0]:.1f}", f"TOO FAR at {worst[1]}: {worst[2]}" * (worst[0] > allowed))
sys.exit(failed)
