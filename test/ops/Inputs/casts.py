"""Checks every cast bit for bit: from all 8-bit floats, from every f16 to them, and else near ties and limits."""

import math
import random

from formats import FORMATS, decode, encode, same, sign_bit
from harness import elementwise, width

random.seed(0)
INTEGERS = ["i1", "i8", "i16", "i32", "i64"]
MODES = ["to_nearest_even", "toward_zero", "upward", "downward", "to_nearest_away"]


def floats(source, to):
    if width(source) == 8:
        return list(range(256))
    top, largest = sign_bit(source), FORMATS[source][3]
    sizes = [0, 1, largest, largest + 1, largest + 2, top - 1, *(random.randrange(top) for _ in range(20))]
    last = FORMATS[to][3]
    for code in [0, 1, 2, last - 1, *(random.randrange(last) for _ in range(24))]:
        low, high = decode(to, code), decode(to, code + 1)
        for point in (low, low / 2 + high / 2, high + (high - low) / 2):
            sizes += [(encode(source, point) + step) % top for step in (-1, 0, 1)]
    return sizes + [size | top for size in sizes]


def integers(ty):
    if ty in ("i1", "i8"):
        return list(range(2 if ty == "i1" else 256))
    bits = width(ty)
    ties = [(1 << top) + (1 << top - below) for top in range(bits) for below in (0, 8, 11, 24) if below <= top]
    return [sign * (tie + step) % 2**bits for tie in ties[::3] + ties[-4:] for step in (-1, 0, 1) for sign in (1, -1)]


def between_floats(source, to, inputs):
    narrows = width(to) < width(source)
    ops = [("tt.fp_to_fp {0}, rounding = " + name + " : {x} -> {y}", mode, width(to) == 8)
           for name, mode in (("rtne", MODES[0]), ("rtz", MODES[1]))[: 1 + (width(to) <= width(source))]]  # fmt: skip
    if narrows and len(inputs) < 2**16:
        modes = MODES[: 2 if width(to) == 8 else 5]
        ops += [("arith.truncf {0} " + mode + " : {x} to {y}", mode, False) for mode in modes]
    if width(to) > width(source):
        ops.append(("arith.extf {0} : {x} to {y}", MODES[0], False))
    values = [decode(source, bits) for bits in inputs]
    for op, mode, saturates in ops:
        yield op, source, inputs, to, [encode(to, value, mode, saturates) for value in values]


def with_integers(ty, integer):
    bits, inputs = 1 if integer == "i1" else width(integer), integers(integer)
    for kind, least in (("si", -(2 ** (bits - 1))), ("ui", 0)):
        values = [(x - least) % 2**bits + least for x in inputs]
        yield f"arith.{kind}tofp {{0}} : {{x}} to {{y}}", integer, inputs, ty, [encode(ty, value) for value in values]
        near = [encode(ty, value * 0.99) for value in values]
        near = [x for x in near if math.isfinite(decode(ty, x)) and least <= decode(ty, x) < least + 2**bits]
        yield (
            f"arith.fpto{kind} {{0}} : {{x}} to {{y}}",
            ty,
            near,
            integer,
            [int(decode(ty, x)) % 2**bits for x in near],
        )


def check(cases):
    results = elementwise([(op, [(source, inputs)], to) for op, source, inputs, to, _ in cases], 4)
    for (op, source, inputs, to, wanted), result in zip(cases, results, strict=True):
        for x, got, want in zip(inputs, result, wanted, strict=True):
            assert same(to, got, want), f"{op} from {source} {x:#x} to {to}: {got:#x}, expected {want:#x}"


for source in FORMATS:
    cases = [case for to in FORMATS if to != source for case in between_floats(source, to, floats(source, to))]
    check(cases + [case for integer in INTEGERS for case in with_integers(source, integer)])
check([case for to in FORMATS if width(to) == 8 for case in between_floats("f16", to, list(range(2**16)))])
