"""Narrow types: fp8 casts with each rounding, packed int4 weights, and dropout."""

import ml_dtypes
import numpy as np
import triton
import triton.language as tl
from numpy.random import Generator

from tools.kernels.catalog import Launch, problem
from tools.kernels.data import TYPES, integers, matmul, output, wide
from tools.kernels.tiles import GRID, ROWS, block, operands, own_rows, own_tile, product


def finite_values(element: str) -> np.ndarray:
    """Each finite value of an fp8 type, ascending, with one zero."""
    values = wide(np.arange(256, dtype=np.uint8).view(TYPES[element]))
    return np.unique(values[np.isfinite(values)] + 0.0)


@triton.jit
def convert(x, y, ROUNDING: tl.constexpr):
    index = tl.program_id(0) * 512 + tl.arange(0, 512)
    tl.store(y + index, tl.load(x + index).to(y.dtype.element_ty, fp_downcast_rounding=ROUNDING))


def _widen(rng: Generator, narrow: str, element: str) -> Launch:
    x = np.resize(finite_values(narrow), 1024).astype(TYPES[narrow])
    return Launch(convert, (2,), {"x": x, "y": output(element, 1024), "ROUNDING": None}, {"y": wide(x)})


def _narrow(rng: Generator, narrow: str, element: str, rounding: str) -> Launch:
    """Each value of the narrow type, each tie between two, and a point on either side of each tie."""
    values = finite_values(narrow)
    between = [values[:-1] + np.diff(values) * share for share in (0, 0.4375, 0.5, 0.5625)]
    x = np.resize(np.concatenate(between), 1024).astype(TYPES[element])
    want = wide(x)
    if rounding == "rtz":
        want = np.copysign(values[np.searchsorted(values, abs(want), side="right") - 1], want)
    return Launch(convert, (2,), {"x": x, "y": output(narrow, 1024), "ROUNDING": rounding}, {"y": want})


for narrow, element, on in [
    ("e4m3", "f32", "gfx942 buf-gfx950 sm90"),
    ("e4m3", "bf16", "gfx90a gfx950"),
    ("e5m2", "f16", "gfx942 gfx950"),
    ("e5m2", "f32", "buf-gfx90a gfx950"),
    ("e4m3fnuz", "f32", "gfx942 gfx950"),
    ("e4m3fnuz", "f16", "buf-gfx942"),
    ("e5m2fnuz", "bf16", "gfx942"),
]:
    problem(f"fp8-{narrow}-to-{element}", on, narrow=narrow, element=element)(_widen)
    problem(f"fp8-{element}-to-{narrow}", on, narrow=narrow, element=element, rounding="rtne")(_narrow)
for element in ("f16", "f32"):
    problem(f"fp8-{element}-to-e5m2-rtz", "gfx942", narrow="e5m2", element=element, rounding="rtz")(_narrow)


@triton.jit
def quantize(a, b, c, K, scale):
    tl.store(own_tile(c), (product(a, b, K) * scale).to(c.dtype.element_ty))


@problem("fp8-saturate-e4m3fnuz", "buf-gfx942", element="e4m3fnuz")
@problem("fp8-saturate-e4m3", "gfx950 gfx942", element="e4m3")
def _quantize(rng: Generator, element: str) -> Launch:
    arguments, z = operands(rng, element)
    largest = float(ml_dtypes.finfo(TYPES[element]).max)
    arguments |= {"c": output(element, ROWS, 32), "scale": 10.5}
    return Launch(quantize, GRID, arguments, {"c": np.clip(z * 10.5, -largest, largest) + 0.0})


@triton.jit
def int4_shifted(a, packed, scales, zeros, c, K):
    """Eight weights along K in each i32, with a scale and a zero point for each 32 of them."""
    cols = tl.arange(0, 32)
    acc = tl.zeros((32, 32), tl.float32)
    for group in range(K // 32):
        depth = group * 32 + tl.arange(0, 32)
        codes = (tl.load(block(packed, depth // 8, cols, 32)) >> (depth % 8 * 4)[:, None]) & 15
        centred = codes - tl.load(zeros + group * 32 + cols)[None, :]
        weights = centred.to(tl.float16) * tl.load(scales + group * 32 + cols)[None, :]
        acc = tl.dot(tl.load(block(a, own_rows(), depth, K)), weights, acc)
    tl.store(own_tile(c), acc)


@problem("int4-shifted", "gfx942 w2n16-buf-gfx942 buf-gfx950")
def _int4_shifted(rng: Generator) -> Launch:
    a, codes = integers(rng, "f16", ROWS, 96), rng.integers(0, 16, (96, 32))
    packed = (codes.reshape(12, 8, 32) << np.arange(0, 32, 4)[:, None]).sum(1).astype(np.int32)
    scales, zeros = integers(rng, "f16", 3, 32) / 4, rng.integers(0, 16, (3, 32), np.uint8)
    want = matmul(a, (codes - zeros.repeat(32, 0)) * scales.repeat(32, 0))
    arguments = {"a": a, "packed": packed, "scales": scales, "zeros": zeros, "c": output("f32", ROWS, 32)}
    return Launch(int4_shifted, GRID, arguments | {"K": 96}, {"c": want})


@triton.jit
def int4_joined(a, packed, c, K):
    """Two signed weights along K in each byte, unpacked by a join."""
    acc = tl.zeros((32, 32), tl.float32)
    for start in range(0, K, 32):
        pairs = tl.load(block(packed, start // 2 + tl.arange(0, 16), tl.arange(0, 32), 32))
        weights = tl.reshape(tl.permute(tl.join((pairs << 4) >> 4, pairs >> 4), (0, 2, 1)), (32, 32))
        x = tl.load(block(a, own_rows(), start + tl.arange(0, 32), K))
        acc = tl.dot(x, weights.to(tl.bfloat16), acc)
    tl.store(own_tile(c), acc)


@problem("int4-joined", "gfx942 w1-buf-gfx950")
def _int4_joined(rng: Generator) -> Launch:
    a, weights = integers(rng, "bf16", ROWS, 96), rng.integers(-8, 8, (96, 32))
    packed = (weights[::2] & 15 | weights[1::2] << 4).astype(np.int8)
    arguments = {"a": a, "packed": packed, "c": output("f32", ROWS, 32), "K": 96}
    return Launch(int4_joined, GRID, arguments, {"c": matmul(a, weights)})


def philox_uniform(seed: int, counter: np.ndarray) -> np.ndarray:
    """Philox 4x32 with ten rounds, its first word scaled to [0, 1) as `tl.rand` does."""
    low = np.uint64(0xFFFFFFFF)
    c0: np.ndarray = counter.astype(np.uint64)
    c1 = c2 = c3 = np.zeros_like(c0)
    for turn in range(10):
        k0, k1 = (seed + turn * 0x9E3779B9) % 2**32, ((seed >> 32) + turn * 0xBB67AE85) % 2**32
        p0, p2 = c0 * 0xD2511F53, c2 * 0xCD9E8D57
        c0, c1, c2, c3 = (p2 >> 32) ^ c1 ^ k0, p2 & low, (p0 >> 32) ^ c3 ^ k1, p0 & low
    signed = c0.astype(np.int32)
    return np.where(signed < 0, ~signed, signed) / 2**31


@triton.jit
def dropout(a, b, c, K, seed):
    keep = tl.rand(seed, block(0, own_rows(), tl.arange(0, 32), 32)) > 0.5
    tl.store(own_tile(c), tl.where(keep, product(a, b, K) * 2, 0.0))


@problem("dropout", "gfx942 buf-gfx950", element="f16")
@problem("dropout", "sm90", element="f32")
def _dropout(rng: Generator, element: str) -> Launch:
    arguments, z = operands(rng, element)
    seed = 0x1234_5678_9ABC
    keep = philox_uniform(seed, np.arange(z.size).reshape(z.shape)) > 0.5
    return Launch(dropout, GRID, arguments | {"c": output("f32", ROWS, 32), "seed": seed}, {"c": z * 2 * keep})
