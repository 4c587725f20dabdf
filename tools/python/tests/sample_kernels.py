import numpy as np
import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, K, sam, sak, sbk, sbn, scm, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    cols = tl.arange(0, BLOCK)
    acc = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, K, 32):
        depth = start + tl.arange(0, 32)
        x = tl.load(a + rows[:, None] * sam + depth[None, :] * sak)
        y = tl.load(b + depth[:, None] * sbk + cols[None, :] * sbn)
        acc = tl.dot(x, y, acc, input_precision="ieee")
    tl.store(c + rows[:, None] * scm + cols[None, :], acc)


@triton.jit
def scale(x, y, factor, BLOCK: tl.constexpr = 64):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + index, (tl.load(x + index).to(tl.float32) * factor).to(y.dtype.element_ty))


def matmul_arguments(dtype=np.float16, c=None):
    """A row-major A and a column-major B, and their product."""
    rng = np.random.default_rng(0)
    a, b = rng.integers(-3, 4, (128, 96)).astype(dtype), rng.integers(-3, 4, (64, 96)).astype(dtype).T
    c = np.zeros((128, 64), np.float32) if c is None else c
    return (a, b, c, 96, 96, 1, 1, 96, c.strides[0] // 4), a.astype(np.float32) @ b.astype(np.float32)
