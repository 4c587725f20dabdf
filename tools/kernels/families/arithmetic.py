"""Elementwise epilogues: math functions, device-library calls, integer arithmetic and casts."""

import math

import ml_dtypes
import numpy as np
import triton
import triton.language as tl
from triton.language.extra import libdevice

from tools.kernels.catalog import TRITON
from tools.kernels.families.epilogues import epilogue

erf = np.vectorize(math.erf)


def single(z: np.ndarray) -> np.ndarray:
    return z.astype(np.float32)


def exp_log_reference(z: np.ndarray) -> np.ndarray:
    return np.exp(z / 32) + np.exp2(z / 16) + np.log(abs(z) + 0.5) + np.log2(z * z + 1)


@epilogue("gfx942 sm90", exp_log_reference, 4e-6)
@triton.jit
def math_exp_log(z):
    return tl.exp(z / 32) + tl.exp2(z / 16) + tl.log(tl.abs(z) + 0.5) + tl.log2(z * z + 1)


@epilogue("gfx942", lambda z: exp_log_reference(z) + np.sqrt(abs(z)) + 1 / np.sqrt(z * z + 1), 1e-13, "f64")
@triton.jit
def math_f64(z):
    x = z.to(tl.float64)
    return math_exp_log(x) + tl.sqrt(tl.abs(x)) + tl.rsqrt(x * x + 1)


@epilogue("gfx942", lambda z: np.sin(z) + 2 * np.cos(z * 3) + erf(z / 16), 1e-13, "f64")
@triton.jit
def math_trig_f64(z):
    x = z.to(tl.float64)
    return tl.sin(x) + 2 * tl.cos(x * 3) + tl.erf(x / 16)


@epilogue("buf-gfx950 sm90", lambda z: np.sqrt(abs(z)) + 1 / np.sqrt(z * z + 0.25), 2e-6)
@triton.jit
def math_roots(z):
    return tl.sqrt(tl.abs(z)) + tl.rsqrt(z * z + 0.25)


@epilogue("gfx942 w2-gfx90a", lambda z: np.sin(z / 4) + 2 * np.cos(z * 37), 4e-6)
@triton.jit
def math_trig(z):
    return tl.sin(z / 4) + 2 * tl.cos(z * 37)


@epilogue("buf-gfx942 sm90", lambda z: erf(z / 16) + 1 / (1 + np.exp(-z / 4)), 4e-6)
@triton.jit
def math_erf_sigmoid(z):
    return tl.erf(z / 16) + tl.sigmoid(z / 4)


@epilogue("gfx942 sm90", lambda z: np.floor(z / 8) * 64 + np.ceil(z / 4) + abs(z) * 1024 + np.fmod(z, 2.5))
@triton.jit
def math_rounding(z):
    return tl.fma(tl.floor(z * 0.125), 64.0, tl.ceil(z * 0.25)) + tl.abs(z) * 1024 + z % 2.5


@epilogue("gfx942 sm90", lambda z: single(z) / np.sqrt(single(abs(z) + 3)))
@triton.jit
def math_precise(z):
    return tl.div_rn(z, tl.sqrt_rn(tl.abs(z) + 3))


@epilogue("gfx942 buf-gfx950 sm90", lambda z: np.clip(z, -7, 12) + np.clip(z, -abs(z) / 2, 5) * 64)
@triton.jit
def math_clamp(z):
    return tl.clamp(z, -7.0, 12.0) + tl.clamp(z, -tl.abs(z) * 0.5, 5.0, tl.PropagateNan.ALL) * 64


@epilogue("gfx942 gfx950", lambda z: np.where(z > 9, 1 + 2 + 8 + 16 * 4, 16 * np.minimum(z, 4)))
@triton.jit
def math_nan(z):
    x = tl.where(z > 9, float("nan"), z)
    high = tl.maximum(x, 0.0, tl.PropagateNan.ALL)
    low = tl.minimum(x, 0.0, tl.PropagateNan.ALL)
    bounded = tl.clamp(x, -1.0, 1.0, tl.PropagateNan.ALL)
    return (high != high) * 1 + (low != low) * 2 + (bounded != bounded) * 8 + 16 * tl.minimum(x, 4.0)


@epilogue("gfx942 buf-gfx950 sm90", lambda z: np.tanh(z / 16), 2e-6)
@triton.jit
def libdevice_tanh(z):
    return libdevice.tanh(z / 16)


@epilogue("gfx942 sm90", lambda z: (abs(z) / 8 + 0.5) ** (z / 32), 4e-6)
@triton.jit
def libdevice_pow(z):
    return libdevice.pow(tl.abs(z) / 8 + 0.5, z / 32)


@epilogue(
    "gfx942 sm90",
    when=TRITON >= (3, 9),
    reference=lambda z: np.rint(z / 4) + np.trunc(z / 8) * 64 + np.copysign(0.25, z + 0.5),
)
@triton.jit
def libdevice_rounding(z):
    sign = libdevice.copysign(tl.zeros_like(z) + 0.25, z + 0.5)
    return libdevice.rint(z * 0.25) + libdevice.trunc(z * 0.125) * 64 + sign


@epilogue("gfx942 sm90", lambda z: np.log1p(abs(z) / 64) + np.expm1(z / 64), 4e-6)
@triton.jit
def libdevice_near_zero(z):
    return libdevice.log1p(tl.abs(z) / 64) + libdevice.expm1(z / 64)


@epilogue("gfx942 sm90", lambda z: np.exp(z / 32) + z / (abs(z) + 1), 1e-5)
@triton.jit
def libdevice_fast(z):
    return libdevice.fast_expf(z / 32) + libdevice.fast_dividef(z, tl.abs(z) + 1)


@epilogue("gfx942 sm90", lambda z: (single(z).view(np.int32) ^ 0x80400000 - 2**32).view(np.float32))
@triton.jit
def cast_bits(z):
    return (z.to(tl.uint32, bitcast=True) ^ 0x80400000).to(tl.float32, bitcast=True)


def integer_casts_reference(z: np.ndarray) -> np.ndarray:
    n = z.astype(np.int64) * 999
    parts = (
        n.astype(np.int8),
        n.astype(np.uint8),
        n.astype(np.int16),
        n.astype(np.uint16),
        n.astype(np.uint32),
    )
    return np.sum([part.astype(np.int64) for part in parts], axis=0) + (n != 0)


@epilogue("gfx942 w2-buf-gfx90a", integer_casts_reference, out="i64")
@triton.jit
def cast_integers(z):
    n = z.to(tl.int32) * 999
    total = n.to(tl.int8).to(tl.int64) + n.to(tl.uint8).to(tl.int64) + n.to(tl.int16).to(tl.int64)
    return total + n.to(tl.uint16).to(tl.int64) + n.to(tl.uint32).to(tl.int64) + n.to(tl.int1).to(tl.int64)


@epilogue("gfx942", lambda z: np.trunc(z / 4) + abs(z) * 2.0**24 + single(z % 2**32), out="f64")
@triton.jit
def cast_float_integer(z):
    toward_zero = (z * 0.25).to(tl.int64).to(tl.float64)
    unsigned = (tl.abs(z) * 16777216).to(tl.uint32).to(tl.float64)
    return toward_zero + unsigned + z.to(tl.int32).to(tl.uint32).to(tl.float32).to(tl.float64)


def toward_zero_reference(z: np.ndarray) -> np.ndarray:
    bits = single(z * 129.125).view(np.int32)
    return (bits & -(2**13)).view(np.float32) + (bits & -(2**16)).view(np.float32)


@epilogue("gfx942 gfx950 sm90", toward_zero_reference)
@triton.jit
def cast_toward_zero(z):
    x = z * 129.125
    half = x.to(tl.float16, fp_downcast_rounding="rtz").to(tl.float32)
    return half + x.to(tl.bfloat16, fp_downcast_rounding="rtz").to(tl.float32)


def narrow_reference(z: np.ndarray) -> np.ndarray:
    brain, half = (z * 9.125).astype(ml_dtypes.bfloat16), (z * 0.375).astype(np.float16)
    return single(brain * brain) + single(np.maximum(half * half, np.float16(3)))


@epilogue("gfx90a gfx942 gfx950", narrow_reference)
@triton.jit
def cast_narrow_arithmetic(z):
    brain = (z * 9.125).to(tl.bfloat16)
    half = (z * 0.375).to(tl.float16)
    return (brain * brain).to(tl.float32) + tl.maximum(half * half, tl.full((), 3, tl.float16)).to(tl.float32)


def division_reference(z: np.ndarray) -> np.ndarray:
    n = z.astype(np.int64)
    divisor = np.where(n % 2, -3, 7)
    signed = np.trunc(n / divisor) + np.fmod(n, divisor) * 64 + np.trunc(n / 4) * 1024 + np.fmod(n, 8) * 32768
    return signed + n % 2**32 // 1000 + n % 2**32 % 77


@epilogue("gfx942 sm90", division_reference, out="i32")
@triton.jit
def integer_division(z):
    n = z.to(tl.int32)
    divisor = tl.where(n & 1 != 0, -3, 7)
    signed = n // divisor + n % divisor * 64 + n // 4 * 1024 + n % 8 * 32768
    return signed + (n.to(tl.uint32) // 1000 + n.to(tl.uint32) % 77).to(tl.int32)


def bits_reference(z: np.ndarray) -> np.ndarray:
    n = z.astype(np.int64)
    u = n % 2**32
    shifted = (n >> 2) + (u >> 27) + (1 << (n & 7)) + (~n | 5) + abs(n)
    return shifted + np.minimum(u, 20) + (np.maximum(u, 9) & 255) + (u < 11) + (u >= 30) + (u * 1000 >> 32)


@epilogue("buf-gfx942", bits_reference, out="i32")
@triton.jit
def integer_bits(z):
    n = z.to(tl.int32)
    u = n.to(tl.uint32)
    shifted = (n >> 2) + (u >> 27).to(tl.int32) + (1 << (n & 7)) + (~n | 5) + tl.abs(n)
    unsigned = tl.minimum(u, 20) + (tl.maximum(u, 9) & 255) + (u < 11) + (u >= 30)
    return shifted + (unsigned + tl.umulhi(u, tl.full(u.shape, 1000, tl.uint32))).to(tl.int32)
