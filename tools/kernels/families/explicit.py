"""Gluon kernels, whose authors choose each layout and each view of shared memory."""

from typing import Any

from numpy.random import Generator
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from tools.kernels.catalog import TRITON, Launch, problem
from tools.kernels.data import integers, matmul, output

NEW_NAMES = gl.constexpr(TRITON >= (3, 9))
IO = gl.BlockedLayout([1, 4], [8, 8], [4, 1], [1, 0])
PLAIN = gl.SwizzledSharedLayout(1, 1, 1, [1, 0])


@gluon.jit
def offsets(row, col, stride, R: gl.constexpr, C: gl.constexpr, layout: gl.constexpr):
    rows = row + gl.arange(0, R, gl.SliceLayout(1, layout))
    cols = col + gl.arange(0, C, gl.SliceLayout(0, layout))
    return rows[:, None] * stride + cols[None, :]


@gluon.jit
def fma_product(a, b, c, K, BM: gl.constexpr, BN: gl.constexpr, BK: gl.constexpr, IO: gl.constexpr, DOT: gl.constexpr):
    row = gl.program_id(0) * BM
    acc = gl.zeros((BM, BN), gl.float32, DOT)
    for start in range(0, K, BK):
        x = gl.convert_layout(gl.load(a + offsets(row, start, K, BM, BK, IO)), gl.DotOperandLayout(0, DOT, 0))
        y = gl.convert_layout(gl.load(b + offsets(start, 0, BN, BK, BN, IO)), gl.DotOperandLayout(1, DOT, 0))
        acc = gl.dot_fma(x, y, acc)
    gl.store(c + offsets(row, 0, BN, BM, BN, DOT), acc)


@problem("long-fma-f32-16x16x256", "gfx942", element="f32", tile=(16, 16, 256), per_thread=[1, 1])
@problem("long-fma-f16-64x128x128", "gfx942", element="f16", tile=(64, 128, 128), per_thread=[4, 4])
def build_fma(rng: Generator, element: str, tile: tuple[int, int, int], per_thread: list[int]) -> Launch:
    m, n, k = tile
    a, b = integers(rng, element, 2 * m, 2 * k), integers(rng, element, 2 * k, n)
    layouts = {"IO": IO, "DOT": gl.BlockedLayout(per_thread, [4, 16], [4, 1], [1, 0])}
    arguments = {"a": a, "b": b, "c": output("f32", 2 * m, n), "K": 2 * k, "BM": m, "BN": n, "BK": k}
    return Launch(fma_product, (2,), arguments | layouts, {"c": matmul(a, b)})


@gluon.jit
def staged_product(a, b, c, K, IO: gl.constexpr, DOT: gl.constexpr, SHARED: gl.constexpr, VIEW: gl.constexpr):
    """A 64x64 tile whose A goes through shared memory in the way that VIEW names."""
    row = gl.program_id(0) * 64
    acc = gl.zeros((64, 64), gl.float32, DOT)
    for start in range(0, K, 32):
        index = offsets(row, start, K, 64, 32, IO)
        if VIEW == "reshape":
            stage = gl.allocate_shared_memory(gl.float16, [32, 64], SHARED, gl.load(a + index).reshape(32, 64))
            view = stage.reshape((64, 32))
        elif VIEW == "reinterpret":
            bits = gl.load(a + index).to(gl.int16, bitcast=True)
            stage = gl.allocate_shared_memory(gl.int16, [64, 32], SHARED, bits)
            if NEW_NAMES:
                view = stage.reinterpret(gl.float16, [64, 32], SHARED)
            else:
                view = stage._reinterpret(gl.float16, [64, 32], SHARED)
        elif VIEW == "halves":
            view = gl.allocate_shared_memory(gl.float16, [64, 32], SHARED)
            for half in gl.static_range(2):
                view.slice(half * 32, 32).store(gl.load(a + offsets(row + half * 32, start, K, 32, 32, IO)))
        elif VIEW == "async":
            view = gl.allocate_shared_memory(gl.float16, [64, 32], SHARED)
            gl.amd.cdna4.async_copy.buffer_load_to_shared(view, a, index)
            gl.amd.cdna4.async_copy.commit_group()
            gl.amd.cdna4.async_copy.wait_group(0)
        else:
            view = gl.allocate_shared_memory(gl.float16, [64, 32], SHARED, gl.amd.cdna3.buffer_load(a, index))
        y = gl.convert_layout(gl.load(b + offsets(start, 0, 64, 32, 64, IO)), gl.DotOperandLayout(1, DOT, 8))
        acc = gl.amd.cdna3.mfma(view.load(gl.DotOperandLayout(0, DOT, 8)), y, acc)
    gl.amd.cdna3.buffer_store(acc, c, offsets(row, 0, 64, 64, 64, DOT))


LINEAR_SHARED = gl.SharedLinearLayout(
    [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [2, 8], [1, 0], [4, 16], [16, 0], [8, 8], [32, 0]]
)
LINEAR_IO = gl.DistributedLinearLayout(
    reg_bases=[[0, 1], [0, 2], [16, 0]],
    lane_bases=[[0, 8], [0, 4], [1, 0], [0, 16], [4, 0], [2, 0]],
    warp_bases=[[0, 0], [8, 0]],
    block_bases=[],
    shape=[32, 32],
)


def mfma(size: int = 16, version: int = 3, transposed: bool = True, **more: Any) -> Any:
    return gl.amd.AMDMFMALayout(version, [size, size, 256 // size * (version - 2)], transposed, [2, 2], **more)


@problem("gluon-reshape", "gfx942", view="reshape", shared=gl.SwizzledSharedLayout(4, 1, 8, [1, 0]))
@problem("gluon-reinterpret", "gfx942", view="reinterpret", shared=gl.SwizzledSharedLayout(8, 2, 4, [1, 0]))
@problem("gluon-shared-linear", "gfx942", view="whole", shared=LINEAR_SHARED, dot=mfma(32, transposed=False))
@problem("gluon-halves", "gfx942", view="halves", shared=gl.SwizzledSharedLayout(2, 1, 8, [0, 1]))
@problem("gluon-tiles-per-warp", "gfx950", view="whole", dot=mfma(version=4, tiles_per_warp=[2, 2]))
@problem(
    "gluon-async",
    "gfx950",
    view="async",
    dot=mfma(32, 4),
    io=gl.BlockedLayout([1, 8], [16, 4], [4, 1], [1, 0]),
)
def _staged(rng: Generator, view: str, shared: Any = PLAIN, dot: Any = None, io: Any = IO) -> Launch:
    a, b = integers(rng, "f16", 64, 64), integers(rng, "f16", 64, 64)
    layouts = {"IO": io, "DOT": dot or mfma(), "SHARED": shared, "VIEW": view}
    arguments = {"a": a, "b": b, "c": output("f32", 64, 64), "K": 64}
    return Launch(staged_product, (1,), arguments | layouts, {"c": matmul(a, b)})


@gluon.jit
def linear_product(a, b, c, IO: gl.constexpr, DOT: gl.constexpr):
    index = offsets(0, 0, 32, 32, 32, IO)
    x = gl.convert_layout(gl.load(a + index), gl.DotOperandLayout(0, DOT, 4))
    y = gl.convert_layout(gl.load(b + index), gl.DotOperandLayout(1, DOT, 4))
    z = gl.convert_layout(gl.amd.cdna3.mfma(x, y, gl.zeros((32, 32), gl.float32, DOT)), IO)
    gl.store(c + index, z - gl.sum(z, 0)[None, :])


@problem("gluon-linear", "gfx942")
def _linear(rng: Generator) -> Launch:
    a, b = integers(rng, "f16", 32, 32), integers(rng, "f16", 32, 32)
    arguments = {"a": a, "b": b, "c": output("f32", 32, 32), "IO": LINEAR_IO, "DOT": mfma()}
    return Launch(linear_product, (1,), arguments, {"c": matmul(a, b) - matmul(a, b).sum(0)})
