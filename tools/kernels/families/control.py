"""Control flow around dots: calls, while loops, early returns, nesting and debugging ops."""

import numpy as np
import triton
import triton.language as tl
from numpy.random import Generator

from tools.kernels.catalog import TRITON, Launch, problem
from tools.kernels.data import matmul, output
from tools.kernels.tiles import GRID, ROWS, operands, own_tile, partial_product, product


@triton.jit(noinline=True)
def scalar_pair(x, y):
    if x > y:
        return x - y, x
    return x + 2 * y, y


@triton.jit
def scalar_call(a, b, c, K):
    gain, shift = scalar_pair(tl.program_id(0) * 50, K)
    tl.store(own_tile(c), product(a, b, K) * gain + shift)


@problem("call-scalars", "gfx942 buf-gfx950")
def _scalar_call(rng: Generator) -> Launch:
    arguments, z = operands(rng)
    want = np.concatenate([z[:32] * 64 + 32, z[32:] * 18 + 50])
    return Launch(scalar_call, GRID, arguments | {"c": output("f32", ROWS, 32)}, {"c": want})


@triton.jit(noinline=True)
def store_product(a, b, c, K, gain):
    tl.store(own_tile(c), product(a, b, K) * gain)


@triton.jit
def dot_call(a, b, c, d, K):
    store_product(a, b, c, K, K + 1)
    store_product(a, b, d, K, K - 1)


@problem("call-dot", "gfx942 w2s1-buf-gfx90a", element="f16")
@problem("call-dot", "sm90", element="f32")
def _dot_call(rng: Generator, element: str) -> Launch:
    arguments, z = operands(rng, element)
    arguments |= {"c": output("f32", ROWS, 32), "d": output("f32", ROWS, 32)}
    return Launch(dot_call, GRID, arguments, {"c": z * 33, "d": z * 31})


@triton.jit
def while_depth(a, b, c, K):
    acc = tl.zeros((32, 32), tl.float32)
    start = 0
    while start < K:
        acc = partial_product(a, b, start, K, acc)
        start += 16
    # The trip count of this one depends on a reduction.
    while tl.max(acc) > 10:
        acc *= 0.5
    tl.store(own_tile(c), acc)


@problem("while", "gfx942 w2n16-buf-gfx950", element="f16")
@problem("while", "sm90", element="f32")
def _while(rng: Generator, element: str) -> Launch:
    arguments, z = operands(rng, element, 48)
    want = [tile / 2 ** np.ceil(np.log2(tile.max() / 10)) for tile in np.split(z, GRID[0])]
    return Launch(while_depth, GRID, arguments | {"c": output("f32", ROWS, 32)}, {"c": np.concatenate(want)})


@triton.jit
def early_return(a, b, c, skip, M, K):
    if tl.program_id(0) * 32 >= M:
        return
    acc = product(a, b, K)
    if tl.load(skip + tl.program_id(0)):
        tl.store(own_tile(c), -acc)
        return
    tl.store(own_tile(c), acc)


@problem("early-return", "gfx942 w2-buf-gfx942 s3-buf-gfx950", element="f16")
@problem("early-return", "sm90", element="f32")
def _early_return(rng: Generator, element: str) -> Launch:
    arguments, z = operands(rng, element, 48)
    arguments |= {"c": output("f32", ROWS, 32), "skip": np.array([False, True]), "M": ROWS}
    return Launch(early_return, (4,), arguments, {"c": np.concatenate([z[:32], -z[32:]])})


@triton.jit
def nested(a, b, c, K, rounds, negate):
    acc = tl.zeros((32, 32), tl.float32)
    for turn in range(rounds):
        if turn % 2 == tl.program_id(0):
            for start in range(0, K, 16):
                if start != turn * 16:
                    acc = partial_product(a, b, start, K, acc)
                else:
                    acc += 1
        elif negate:
            acc = -acc
    tl.store(own_tile(c), acc)


@problem("nested", "gfx942 w2n16-buf-gfx90a buf-gfx950")
def _nested(rng: Generator) -> Launch:
    arguments, z = operands(rng, depth=48)
    a, b = arguments["a"], arguments["b"]
    want = np.zeros_like(z)
    for turn in range(3):
        left_out = slice(turn * 16, turn * 16 + 16)
        works = (np.arange(ROWS) // 32 == turn % 2)[:, None]
        want = np.where(works, want + z - matmul(a[:, left_out], b[left_out]) + 1, -want)
    arguments |= {"c": output("f32", ROWS, 32), "rounds": 3, "negate": True}
    return Launch(nested, GRID, arguments, {"c": want})


@triton.jit
def uneven_trips(a, b, c, K, STAGES: tl.constexpr, UNROLL: tl.constexpr):
    acc = tl.full((32, 32), 5, tl.float32)
    for start in tl.range(0, tl.program_id(0) * K, 16, num_stages=STAGES, loop_unroll_factor=UNROLL):
        acc = partial_product(a, b, start, K, acc)
    tl.store(own_tile(c), acc)


@problem("loop-zero-or-one-trip", "gfx942 buf-gfx950", depth=16, stages=3, unroll=1)
@problem("loop-unrolled", "buf-gfx942", depth=80, stages=2, unroll=2)
def _uneven_trips(rng: Generator, depth: int, stages: int, unroll: int) -> Launch:
    arguments, z = operands(rng, depth=depth)
    arguments |= {"c": output("f32", ROWS, 32), "STAGES": stages, "UNROLL": unroll}
    return Launch(uneven_trips, GRID, arguments, {"c": 5 + z * (np.arange(ROWS) >= 32)[:, None]})


@triton.jit
def backwards(a, b, c, K):
    acc = tl.zeros((32, 32), tl.float32)
    for start in range(K.to(tl.int64) - 16, -1, -16):
        acc = partial_product(a, b, start, K, acc)
    tl.store(own_tile(c), acc)


@triton.jit
def debugging(a, b, c, K):
    """Transposes its tile through global memory, which takes the barriers."""
    tl.assume(K > 0)
    tl.device_assert(K % 16 == 0, "K is ragged")
    acc = product(a, b, K)
    tl.device_assert(acc < 1000, "the product is too large")
    tl.store(own_tile(c), tl.trans(acc))
    tl.debug_barrier()
    span = tl.arange(0, 32)
    back = tl.load(c + tl.program_id(0) * 1024 + span[:, None] + span[None, :] * 32)
    tl.debug_barrier()
    tl.store(own_tile(c), back)


@triton.jit
def printing(a, b, c, K):
    if K < 0:
        tl.device_print("K is", K)
    tl.store(own_tile(c), product(a, b, K))


@problem("loop-backwards-i64", "gfx942 buf-gfx942", kernel=backwards)
@problem("debug-barrier", "gfx942", kernel=debugging)
@problem("debug-assert", "buf-gfx942", kernel=debugging, debug=True, sanitize_overflow=False)
@problem("debug-overflow", "gfx942", TRITON >= (3, 9), kernel=debugging, debug=True)
@problem("debug-print", "gfx942", kernel=printing)
def _plain_result(rng: Generator, kernel: object, **options: bool) -> Launch:
    arguments, z = operands(rng, depth=48)
    return Launch(kernel, GRID, arguments | options | {"c": output("f32", ROWS, 32)}, {"c": z})
