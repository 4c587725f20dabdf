"""Attention, forward and backward."""

import numpy as np
import triton
import triton.language as tl
from numpy.random import Generator

from dotile import Expect
from tools.kernels.catalog import Launch, problem
from tools.kernels.data import integers, matmul, output, wide
from tools.kernels.tiles import block

SCALE = 0.125


def causal_weights(q: np.ndarray, k: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The softmax of each row of scores, and the logarithm of its denominator."""
    mass = np.exp(matmul(q, k.T) * SCALE) * np.tri(len(q))
    return mass / mass.sum(1, keepdims=True), np.log(mass.sum(1))


def rounded_product(left: np.ndarray, right: np.ndarray) -> Expect:
    """A product whose left side the kernel rounds to f16, by half an ulp at most."""
    return Expect(matmul(left, right), atol=2**-11 * matmul(abs(left), abs(right)).max() + 1e-4)


@triton.jit
def forward(q, k, v, o, scale, BM: tl.constexpr, BN: tl.constexpr, D: tl.constexpr):
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    dims = tl.arange(0, D)
    queries = tl.load(block(q, rows, dims, D))
    peak = tl.full((BM,), float("-inf"), tl.float32)
    mass = tl.zeros((BM,), tl.float32)
    acc = tl.zeros((BM, D), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BM, BN):
        cols = start + tl.arange(0, BN)
        score = tl.dot(queries, tl.load(k + dims[:, None] + cols[None, :] * D)) * (scale * 1.4426950408889634)
        score = tl.where(cols[None, :] <= rows[:, None], score, -1e6)
        new_peak = tl.maximum(peak, tl.max(score, 1))
        weight = tl.exp2(score - new_peak[:, None])
        decay = tl.exp2(peak - new_peak)
        mass = mass * decay + tl.sum(weight, 1)
        acc = tl.dot(weight.to(tl.float16), tl.load(block(v, cols, dims, D)), acc * decay[:, None])
        peak = new_peak
    tl.store(block(o, rows, dims, D), acc / mass[:, None])


@problem("attention-forward-128x64x64", "buf-gfx942 buf-gfx950", tile=(128, 64, 64))
@problem("attention-forward-64x32x128", "s1n16-gfx942", tile=(64, 32, 128))
@problem("attention-forward-16x16x16", "w1-gfx942", tile=(16, 16, 16))
def _forward(rng: Generator, tile: tuple[int, int, int]) -> Launch:
    bm, bn, d = tile
    q, k, v = (integers(rng, "f16", 2 * bm, d) / 2 for _ in range(3))
    arguments = {
        "q": q,
        "k": k,
        "v": v,
        "o": output("f32", 2 * bm, d),
        "scale": SCALE,
        "BM": bm,
        "BN": bn,
        "D": d,
    }
    # The kernel rounds weights before it normalizes them, which scales their errors alike.
    return Launch(forward, (2,), arguments, {"o": rounded_product(causal_weights(q, k)[0], v)})


@triton.jit
def backward(q, k, v, do, lse, delta, dq, dk, dv, scale, S, B: tl.constexpr, D: tl.constexpr):
    """A program owns a block of keys, and adds its share of dQ atomically."""
    cols = tl.program_id(0) * B + tl.arange(0, B)
    dims = tl.arange(0, D)
    keys = tl.load(block(k, cols, dims, D))
    values = tl.load(block(v, cols, dims, D))
    key_grad = tl.zeros((B, D), tl.float32)
    value_grad = tl.zeros((B, D), tl.float32)
    for start in range(tl.program_id(0) * B, S, B):
        rows = start + tl.arange(0, B)
        queries = tl.load(block(q, rows, dims, D))
        out_grad = tl.load(block(do, rows, dims, D))
        weight = tl.exp(tl.dot(queries, tl.trans(keys)) * scale - tl.load(lse + rows)[:, None])
        weight = tl.where(cols[None, :] <= rows[:, None], weight, 0.0)
        value_grad = tl.dot(tl.trans(weight.to(tl.float16)), out_grad, value_grad)
        gap = tl.dot(out_grad, tl.trans(values)) - tl.load(delta + rows)[:, None]
        score_grad = (weight * gap * scale).to(tl.float16)
        key_grad = tl.dot(tl.trans(score_grad), queries, key_grad)
        tl.atomic_add(block(dq, rows, dims, D), tl.dot(score_grad, keys), sem="relaxed")
    tl.store(block(dk, cols, dims, D), key_grad)
    tl.store(block(dv, cols, dims, D), value_grad)


@problem("attention-backward-64x64", "s1-buf-gfx942 buf-gfx950", b=64, d=64)
@problem("attention-backward-32x32", "w2-gfx942 n16-gfx90a", b=32, d=32)
@problem("attention-backward-16x16", "w1-buf-gfx942", b=16, d=16)
def _backward(rng: Generator, b: int, d: int) -> Launch:
    length = 2 * b
    q, k, v, do = (integers(rng, "f16", length, d) / 2 for _ in range(4))
    weight, lse = causal_weights(q, k)
    delta = (wide(do) * matmul(weight, v)).sum(1)
    score_grad = weight * (matmul(do, v.T) - delta[:, None]) * SCALE
    arrays = {
        "q": q,
        "k": k,
        "v": v,
        "do": do,
        "lse": lse.astype(np.float32),
        "delta": delta.astype(np.float32),
    }
    arrays |= {name: np.zeros((length, d), np.float32) for name in ("dq", "dk", "dv")}
    expect = {
        "dq": rounded_product(score_grad, k),
        "dk": rounded_product(score_grad.T, q),
        "dv": rounded_product(weight.T, do),
    }
    return Launch(backward, (2,), arrays | {"scale": SCALE, "S": length, "B": b, "D": d}, expect)
