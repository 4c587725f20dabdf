"""A product followed by a function of its 32x32 tile: shape changes, reductions, scans and norms."""

from collections.abc import Callable
from typing import Any

import numpy as np
import triton
import triton.language as tl
from numpy.random import Generator

from dotile import Expect
from tools.kernels.catalog import TRITON, Launch, problem
from tools.kernels.data import output
from tools.kernels.tiles import GRID, ROWS, operands, own_tile, product

Reference = Callable[[Any], Any]


@triton.jit
def fused(a, b, c, K, EPILOGUE: tl.constexpr):
    tl.store(own_tile(c), EPILOGUE(product(a, b, K)))


def epilogue(
    on: str, reference: Reference, tolerance: float = 0, out: str = "f32", when: bool = True
) -> Callable[[Any], Any]:
    """Register a jitted function of a tile, beside its numpy counterpart."""

    def register(function: Any) -> Any:
        def build(rng: Generator, element: str) -> Launch:
            arguments, z = operands(rng, element)
            want = np.concatenate([np.broadcast_to(reference(t), t.shape) for t in np.split(z, GRID[0])])
            arguments |= {"c": output(out, ROWS, 32), "EPILOGUE": function}
            return Launch(fused, GRID, arguments, {"c": Expect(want, tolerance, tolerance)})

        for word in on.split():
            element = "f32" if word.endswith("sm90") else "bf16" if word.endswith("gfx950") else "f16"
            problem(function.__name__.replace("_", "-"), word, when, element=element)(build)
        return function

    return register


def rowwise(reduce: Callable[..., np.ndarray], z: np.ndarray) -> np.ndarray:
    return reduce(z, axis=1, keepdims=True)


@epilogue("gfx942 w1n16-buf-gfx950 sm90", lambda z: z - z.reshape(32, 4, 8).max(2).repeat(8, 1))
@triton.jit
def reshape_groups(z):
    groups = tl.reshape(z, (32, 4, 8))
    return tl.reshape(groups - tl.max(groups, 2, keep_dims=True), (32, 32))


@epilogue("w2-gfx90a buf-gfx942", lambda z: z - z.sum())
@triton.jit
def reshape_reorder(z):
    return z - tl.sum(tl.reshape(z, (1024,), can_reorder=True), 0)


@epilogue("buf-gfx942 w2-gfx950", lambda z: z.reshape(4, 8, 2, 16).transpose(2, 0, 3, 1).reshape(32, 32))
@triton.jit
def reshape_permute(z):
    return tl.reshape(tl.permute(tl.reshape(z, (4, 8, 2, 16)), (2, 0, 3, 1)), (32, 32))


@epilogue(
    "w1-gfx942 n16-buf-gfx950 sm90",
    lambda z: np.stack([z[:, 1::2] * 2, z[:, ::2] - z[:, 1::2]], 2).reshape(32, 32),
)
@triton.jit
def split_join(z):
    even, odd = tl.split(tl.reshape(z, (32, 16, 2)))
    return tl.reshape(tl.join(odd * 2, even - odd), (32, 32))


@epilogue("w2-buf-gfx942 gfx90a", lambda z: np.stack([z[:, 16:], -z[:, :16]], 2).reshape(32, 32))
@triton.jit
def split_halves(z):
    left, right = tl.split(tl.permute(tl.reshape(z, (32, 2, 16)), (0, 2, 1)))
    return tl.interleave(right, -left)


@epilogue("gfx942 w1-gfx950", lambda z: z + z.max(0).sum() + z.min(1).sum())
@triton.jit
def cat_reorder(z):
    return z + tl.sum(tl.cat(tl.max(z, 0), tl.min(z, 1), can_reorder=True), 0)


@epilogue("buf-gfx942", lambda z: np.concatenate([z[:, 1::2], z[:, ::2]], 1), when=TRITON >= (3, 9))
@triton.jit
def cat_ordered(z):
    even, odd = tl.split(tl.reshape(z, (32, 16, 2)))
    return tl.cat(odd, even, dim=1)


@epilogue("w1-gfx942 buf-gfx950", lambda z: z @ z.T + z.T)
@triton.jit
def transpose_gram(z):
    half = z.to(tl.float16)
    return tl.dot(half, tl.trans(half), tl.trans(z))


@epilogue("gfx942 w2n16-buf-gfx90a sm90", lambda z: z.argmax(1)[:, None] * 32 + z.argmin(0), out="i32")
@triton.jit
def reduce_argmax(z):
    return tl.argmax(z, 1)[:, None] * 32 + tl.argmin(z, 0)[None, :]


@triton.jit
def merge_moments(mean_a, squares_a, count_a, mean_b, squares_b, count_b):
    count = count_a + count_b
    gap = mean_b - mean_a
    share = count_b / count
    return mean_a + gap * share, squares_a + squares_b + gap * gap * count_a * share, count


def standardized(z: np.ndarray) -> np.ndarray:
    return (z - rowwise(np.mean, z)) / np.sqrt(rowwise(np.var, z) + 1e-5)


@epilogue("buf-gfx942 w8n16-gfx950", standardized, 1e-5)
@triton.jit
def reduce_welford(z):
    mean, squares, count = tl.reduce((z, tl.zeros_like(z), tl.full(z.shape, 1, tl.float32)), 1, merge_moments)
    return (z - mean[:, None]) * tl.rsqrt(squares / count + 1e-5)[:, None]


@epilogue("gfx942", lambda z: np.bitwise_xor.reduce(z.astype(int), 0) + (z > 35).any(1)[:, None], out="i32")
@triton.jit
def reduce_bits(z):
    return tl.xor_sum(z.to(tl.int32), 0)[None, :] + tl.reduce(z > 35, 1, either)[:, None]


@triton.jit
def either(x, y):
    return x | y


@epilogue("n16-gfx942", lambda z: z.max(0) + z.min(1)[:, None] + z.sum(0) * 2.0**33, out="f64")
@triton.jit
def reduce_widths(z):
    narrow = tl.reduce(z.to(tl.float16), 0, larger)[None, :] + tl.reduce(z.to(tl.int16), 1, smaller)[:, None]
    return narrow.to(tl.float64) + tl.sum(z.to(tl.int64) << 33, 0)[None, :].to(tl.float64)


@triton.jit
def larger(x, y):
    return tl.maximum(x, y)


@triton.jit
def smaller(x, y):
    return tl.minimum(x, y)


@epilogue("gfx942 w2n16-buf-gfx950 sm90", lambda z: z.cumsum(1) + z.cumsum(0) * 1024)
@triton.jit
def scan_cumsum(z):
    return tl.cumsum(z, 1) + tl.cumsum(z, 0) * 1024


@epilogue("buf-gfx942", lambda z: z.ravel()[::-1].cumsum()[::-1].reshape(32, 32))
@triton.jit
def scan_reverse(z):
    return tl.reshape(tl.cumsum(tl.reshape(z, (1024,)), 0, reverse=True), (32, 32))


@triton.jit
def compose(gain_a, value_a, gain_b, value_b):
    return gain_a * gain_b, value_a * gain_b + value_b


def recurrence(z: np.ndarray) -> np.ndarray:
    state = z.copy()
    for col in range(1, 32):
        state[:, col] += np.sign(z[:, col]) * state[:, col - 1]
    return state


@epilogue("w2-gfx942", recurrence)
@triton.jit
def scan_recurrence(z):
    """The combiner does not commute, so the order of a scan's operands shows."""
    gain = tl.where(z > 0, 1.0, tl.where(z < 0, -1.0, 0.0))
    return tl.associative_scan((gain, z), 1, compose)[1]


@epilogue("gfx942 w1-buf-gfx950", lambda z: sum(np.take_along_axis(z, z.astype(int) & 31, d) for d in (0, 1)))
@triton.jit
def gather_axes(z):
    index = z.to(tl.int32) & 31
    return tl.gather(z, index, 0) + tl.gather(z, index, 1)


@epilogue("gfx942 w1-buf-gfx90a", lambda z: z + np.bincount(z.astype(int).ravel() & 31, minlength=32))
@triton.jit
def histogram_all(z):
    return z + tl.histogram(tl.reshape(z.to(tl.int32) & 31, (1024,)), 32)[None, :]


@epilogue("w2-gfx942", lambda z: z + np.bincount(z[z > 0].astype(int) & 31, minlength=32))
@triton.jit
def histogram_masked(z):
    flat = tl.reshape(z.to(tl.int32), (1024,))
    return z + tl.histogram(flat & 31, 32, mask=flat > 0)[None, :]


@epilogue("gfx942", lambda z: np.sort(z, 1) + z[::-1] * 256)
@triton.jit
def sort_flip(z):
    return tl.sort(z, 1) + tl.flip(z, 0) * 256


@epilogue("gfx90a w1n16-buf-gfx942 sm90", lambda z: np.exp(z / 8) / rowwise(np.sum, np.exp(z / 8)), 1e-5)
@triton.jit
def norm_softmax(z):
    weight = tl.exp((z - tl.max(z, 1)[:, None]) * 0.125)
    return weight / tl.sum(weight, 1)[:, None]


@epilogue("w2-gfx942 buf-gfx950", standardized, 2**-10, out="f16")
@triton.jit
def norm_layer(z):
    centred = z - tl.sum(z, 1)[:, None] / 32
    return centred / tl.sqrt(tl.sum(centred * centred, 1) / 32 + 1e-5)[:, None]
