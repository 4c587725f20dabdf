"""A Gluon kernel with a race: it waits for one of its two copies, and reads both.

With the Python package installed, running this file writes kernel.ttgir.
"""

import tempfile
from pathlib import Path

import numpy as np
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd.cdna4 import async_copy

import dotile


@gluon.jit
def product(a, b, c):
    io: gl.constexpr = gl.BlockedLayout([1, 8], [8, 8], [4, 1], [1, 0])
    mma: gl.constexpr = gl.amd.AMDMFMALayout(4, [32, 32, 16], True, [2, 2])
    shared: gl.constexpr = gl.SwizzledSharedLayout(8, 2, 8, [1, 0])
    rows, columns = gl.arange(0, 64, gl.SliceLayout(1, io)), gl.arange(0, 64, gl.SliceLayout(0, io))
    offsets = rows[:, None] * 64 + columns[None, :]

    a_tile = gl.allocate_shared_memory(gl.float16, [64, 64], shared)
    b_tile = gl.allocate_shared_memory(gl.float16, [64, 64], shared)
    async_copy.buffer_load_to_shared(a_tile, a, offsets)
    async_copy.commit_group()
    async_copy.buffer_load_to_shared(b_tile, b, offsets)
    async_copy.commit_group()
    async_copy.wait_group(1)  # The bug: this leaves the copy of b in flight.

    x = a_tile.load(gl.DotOperandLayout(0, mma, 8))
    y = b_tile.load(gl.DotOperandLayout(1, mma, 8))
    result = gl.amd.cdna4.mfma(x, y, gl.zeros([64, 64], gl.float32, mma))
    gl.store(c + offsets, gl.convert_layout(result, io))


if __name__ == "__main__":
    here = Path(__file__).resolve().parent
    arrays = [np.zeros((64, 64), dtype) for dtype in (np.float16, np.float16, np.float32)]
    with tempfile.TemporaryDirectory() as folder:
        saved = dotile.save(product, folder, grid=(1,), args=arrays, target="gfx950")
        (here / "kernel.ttgir").write_text(saved.kernel.read_text().replace(f"{here}/", ""))
