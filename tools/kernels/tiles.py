"""Pieces that many kernels share: one 32x32 tile of a product, and the launch that goes with it."""

from typing import Any

import numpy as np
import triton
import triton.language as tl
from numpy.random import Generator

from tools.kernels.data import integers, matmul

ROWS = 64
GRID = (ROWS // 32,)


@triton.jit
def block(base: tl.tensor, rows: tl.tensor, cols: tl.tensor, stride: tl.tensor) -> tl.tensor:
    return base + rows[:, None] * stride + cols[None, :]


@triton.jit
def own_rows() -> tl.tensor:
    return tl.program_id(0) * 32 + tl.arange(0, 32)


@triton.jit
def own_tile(base: tl.tensor) -> tl.tensor:
    """This program's 32 rows of a matrix with 32 columns."""
    return block(base, own_rows(), tl.arange(0, 32), 32)


@triton.jit
def partial_product(a: tl.tensor, b: tl.tensor, start: tl.tensor, K: tl.tensor, acc: tl.tensor) -> tl.tensor:
    """`acc` plus the 16 terms of this program's tile of A B that begin at `start`."""
    depth = start + tl.arange(0, 16)
    x = tl.load(block(a, own_rows(), depth, K))
    y = tl.load(block(b, depth, tl.arange(0, 32), 32))
    return tl.dot(x, y, acc, input_precision="ieee")


@triton.jit
def product(a: tl.tensor, b: tl.tensor, K: tl.tensor) -> tl.tensor:
    acc = tl.zeros((32, 32), tl.float32)
    for start in range(0, K, 16):
        acc = partial_product(a, b, start, K, acc)
    return acc


def operands(rng: Generator, element: str = "f16", depth: int = 32) -> tuple[dict[str, Any], np.ndarray]:
    """The arguments `a`, `b` and `K` of `product`, and the whole product."""
    a, b = integers(rng, element, ROWS, depth), integers(rng, element, depth, 32)
    return {"a": a, "b": b, "K": depth}, matmul(a, b)
