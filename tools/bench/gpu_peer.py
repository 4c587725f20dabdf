"""The Triton kernel that the GPU benchmark runs beside ours, and the tiles of which it gets the best."""

from typing import Any

import triton
import triton.language as tl

# Tile M, tile N, tile K, warps, stages.
LARGE = [
    (128, 128, 16, 8, 3),
    (128, 128, 32, 8, 3),
    (128, 128, 16, 4, 3),
    (64, 128, 32, 4, 3),
    (128, 64, 32, 4, 3),
    (128, 256, 16, 8, 3),
    (64, 64, 32, 4, 3),
    (64, 128, 16, 4, 4),
]
TILES = {
    "square": LARGE,
    "ragged": LARGE,
    "skinny": [(4, 32, 128, 4, 3), (4, 64, 64, 4, 4), (4, 32, 64, 2, 4), (4, 32, 256, 4, 3), (16, 32, 64, 4, 4)],
    "batched-small": [(16, 16, 16, 1, 1), (16, 16, 16, 2, 1), (16, 16, 16, 4, 1)],
}


@triton.jit
def bmm(a, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):  # type: ignore[no-untyped-def]
    rows = tl.program_id(1) * BM + tl.arange(0, BM)[:, None]
    cols = tl.program_id(0) * BN + tl.arange(0, BN)[None, :]
    batch = tl.program_id(2)
    ks = tl.arange(0, BK)
    a += batch * M * K + rows * K + ks[None, :]
    b += batch * K * N + ks[:, None] * N + cols
    acc = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        x = tl.load(a, mask=(rows < M) & (ks[None, :] < K - k), other=0.0)
        y = tl.load(b, mask=(ks[:, None] < K - k) & (cols < N), other=0.0)
        acc = tl.dot(x, y, acc, input_precision="ieee")
        a += BK
        b += BK * N
    tl.store(c + batch * M * N + rows * N + cols, acc, mask=(rows < M) & (cols < N))


def multiply(a: Any, b: Any, out: Any, tile: tuple[int, ...]) -> None:
    (batch, m, k), n = a.shape, b.shape[2]
    grid = (triton.cdiv(n, tile[1]), triton.cdiv(m, tile[0]), batch)
    bmm[grid](a, b, out, m, n, k, *tile[:3], num_warps=tile[3], num_stages=tile[4])
