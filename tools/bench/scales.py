"""Kernels of any size, for `tools.bench.scaling`. They are only compiled."""

import triton
import triton.language as tl
from numpy.random import Generator

from tools.kernels.catalog import Launch
from tools.kernels.data import output


@triton.jit
def long_loop(a: tl.tensor, b: tl.tensor, c: tl.tensor, steps: tl.tensor, COUNT: tl.constexpr) -> None:
    span = tl.arange(0, 64)
    tile = span[:, None] * 64 + span[None, :]
    acc = tl.zeros((64, 64), tl.float32)
    for step in range(steps):
        x = tl.load(a + step * 4096 + tile)
        for item in tl.static_range(COUNT):
            acc = tl.dot(x, tl.load(b + (step * COUNT + item) * 4096 + tile), acc)
    tl.store(c + tile, acc)


def build_long_loop(_: Generator, count: int) -> Launch:
    arrays = {"a": output("f16", 2, 4096), "b": output("f16", 2 * count, 4096), "c": output("f32", 4096)}
    return Launch(long_loop, (1,), arrays | {"steps": 2, "COUNT": count}, {})


@triton.jit
def softmax(x: tl.tensor, y: tl.tensor, length: tl.tensor, BLOCK: tl.constexpr) -> None:
    span = tl.arange(0, BLOCK)
    at, inside = tl.program_id(0) * length + span, span < length
    row = tl.load(x + at, mask=inside, other=-float("inf"))
    weights = tl.exp(row - tl.max(row, 0))
    tl.store(y + at, weights / tl.sum(weights, 0), mask=inside)


def build_softmax(_: Generator, length: int) -> Launch:
    arrays = {"x": output("f32", length), "y": output("f32", length)}
    return Launch(softmax, (1,), arrays | {"length": length, "BLOCK": length}, {})
