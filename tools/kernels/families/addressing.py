"""Ways to reach memory: descriptors, gathered rows, hints, cache policies, wide and negative indices."""

import numpy as np
import triton
import triton.language as tl
from numpy.random import Generator

from tools.kernels.catalog import TRITON, Launch, problem
from tools.kernels.data import integers, matmul, output
from tools.kernels.tiles import GRID, ROWS, block, operands, own_rows, own_tile, product


@triton.jit
def block_pointers(a, b, c, M, N, K):
    row = tl.program_id(0) * 32
    pa = tl.make_block_ptr(a, (M, K), (K, 1), (row, 0), (32, 16), (1, 0))
    pb = tl.make_block_ptr(b, (K, N), (N, 1), (0, 0), (16, 32), (1, 0))
    acc = tl.zeros((32, 32), tl.float32)
    for _ in range(0, K, 16):
        x = tl.load(pa, boundary_check=(0, 1), padding_option="zero")
        acc = tl.dot(x, tl.load(pb, boundary_check=(0, 1), padding_option="zero"), acc)
        pa = tl.advance(pa, (0, 16))
        pb = tl.advance(pb, (16, 0))
    tl.store(tl.make_block_ptr(c, (M, N), (N, 1), (row, 0), (32, 32), (1, 0)), acc, boundary_check=(0, 1))


@triton.jit
def descriptors(a, b, c, M, N, K):
    row = tl.program_id(0) * 32
    da = tl.make_tensor_descriptor(a, (M, K), (K, 1), (32, 16))
    db = tl.make_tensor_descriptor(b, (K, N), (N, 1), (16, 32))
    acc = tl.zeros((32, 32), tl.float32)
    for start in range(0, K, 16):
        acc = tl.dot(da.load((row, start)), db.load((start, 0)), acc)
    tl.make_tensor_descriptor(c, (M, N), (N, 1), (32, 32)).store((row, 0), acc)


@problem("block-pointer", "gfx942 buf-gfx942 buf-gfx950", TRITON < (3, 9), kernel=block_pointers)
@problem("descriptor", "gfx942 w2-buf-gfx942 buf-gfx950", kernel=descriptors)
def _ragged(rng: Generator, kernel: object) -> Launch:
    a, b = integers(rng, "f16", 50, 40), integers(rng, "f16", 40, 24)
    arguments = {"a": a, "b": b, "c": output("f32", 50, 24), "M": 50, "N": 24, "K": 40}
    return Launch(kernel, (2,), arguments, {"c": matmul(a, b)})


@triton.jit
def experts(x, weights, y, token_of, expert_of, gates, tokens, K, TOP: tl.constexpr):
    """Mixture of experts: a block of sorted slots shares an expert, and each slot names a token."""
    expert = tl.load(expert_of + tl.program_id(0)).to(tl.int64)
    if expert == -1:
        return
    slots = tl.load(token_of + tl.program_id(0) * 16 + tl.arange(0, 16))
    real = slots < tokens * TOP
    depth = tl.arange(0, 32)
    cols = tl.arange(0, 32)
    px = block(x, slots // TOP, depth, K)
    pw = weights + expert * K * 32 + depth[:, None] + cols[None, :] * K
    acc = tl.zeros((16, 32), tl.float32)
    for start in range(0, K, 32):
        rows = tl.load(px, mask=real[:, None] & (depth[None, :] < K - start), other=0.0)
        acc = tl.dot(rows, tl.load(pw, mask=depth[:, None] < K - start, other=0.0), acc)
        px += 32
        pw += 32
    acc *= tl.load(gates + slots, mask=real, other=0.0)[:, None]
    tl.store(block(y, slots, cols, 32), acc.to(y.dtype.element_ty), mask=real[:, None])


@problem("experts", "gfx942 w2-buf-gfx942 buf-gfx950 s1-gfx90a")
def _experts(rng: Generator) -> Launch:
    tokens, top, depth = 12, 2, 80
    x, weights = integers(rng, "bf16", tokens, depth), integers(rng, "bf16", 3, 32, depth)
    gates = integers(rng, "f32", tokens * top)
    expert_of, token_of = np.array([2, -1, 0, 1], np.int32), np.full((4, 16), tokens * top, np.int32)
    want = np.zeros((tokens * top, 32))
    for group, slots in zip((0, 2, 3), np.split(rng.permutation(tokens * top), [5, 21]), strict=True):
        token_of[group, : len(slots)] = slots
        want[slots] = matmul(x[slots // top], weights[expert_of[group]].T) * gates[slots, None]
    arguments = {"x": x, "weights": weights, "y": output("bf16", tokens * top, 32), "token_of": token_of}
    arguments |= {"expert_of": expert_of, "gates": gates}
    return Launch(experts, (4,), arguments | {"tokens": tokens, "K": depth, "TOP": top}, {"y": want})


@triton.jit
def paged(a, b, c, pages, K):
    """The address of each tile of B is loaded inside the loop."""
    acc = tl.zeros((32, 32), tl.float32)
    depth = tl.arange(0, 16)
    for step in range(K // 16):
        page = tl.load(pages + step)
        y = tl.load(block(b, page * 16 + depth, tl.arange(0, 32), 32))
        acc = tl.dot(tl.load(block(a, own_rows(), step * 16 + depth, K)), y, acc)
    tl.store(own_tile(c), acc)


@problem("paged", "s3-gfx942 buf-gfx942 s3-buf-gfx950")
def _paged(rng: Generator) -> Launch:
    arguments, _ = operands(rng, depth=64)
    pages = np.array([2, 0, 3, 2], np.int32)
    want = matmul(arguments["a"], arguments["b"].reshape(4, 16, 32)[pages].reshape(64, 32))
    return Launch(paged, GRID, arguments | {"c": output("f32", ROWS, 32), "pages": pages}, {"c": want})


@triton.jit(do_not_specialize=["K", "N", "first"])
def hinted(a, b, c, K, N, first):
    cols = tl.max_contiguous(tl.multiple_of((first + tl.arange(0, 32)) % N, 16), 16)
    stride = tl.multiple_of(K + first, 16) - 16
    group = tl.max_constancy(tl.arange(0, 32) // (N // 4), 8)
    acc = tl.zeros((32, 32), tl.float32)
    for start in range(0, K, 16):
        depth = tl.multiple_of(start, 16) + tl.arange(0, 16)
        y = tl.load(block(b, depth, cols, 32), mask=group[None, :] != 2, other=1.0)
        acc = tl.dot(tl.load(block(a, own_rows(), depth, stride)), y, acc)
    tl.store(own_tile(c), acc)


@problem("hints", "gfx942 w1-buf-gfx942 w1-buf-gfx950")
def _hinted(rng: Generator) -> Launch:
    arguments, _ = operands(rng, depth=48)
    b = np.roll(arguments["b"], 16, 1)
    b[:, 16:24] = 1
    arguments |= {"c": output("f32", ROWS, 32), "N": 32, "first": 16}
    return Launch(hinted, GRID, arguments, {"c": matmul(arguments["a"], b)})


@triton.jit
def cached(a, b, c, K, LOAD: tl.constexpr, STORE: tl.constexpr, EVICT: tl.constexpr, VOLATILE: tl.constexpr):
    acc = tl.zeros((32, 32), tl.float32)
    for start in range(0, K, 16):
        depth = start + tl.arange(0, 16)
        x = tl.load(block(a, own_rows(), depth, K), cache_modifier=LOAD)
        y = tl.load(block(b, depth, tl.arange(0, 32), 32), eviction_policy=EVICT, volatile=VOLATILE)
        acc = tl.dot(x, y, acc, input_precision="ieee")
    tl.store(own_tile(c), acc, cache_modifier=STORE, eviction_policy="" if STORE != "" else EVICT)


@problem("cache-ca-wb", "gfx942 buf-gfx942", LOAD=".ca", STORE=".wb", EVICT="evict_last")
@problem("cache-cg-cs", "gfx942 buf-gfx942 gfx950 buf-gfx950", LOAD=".cg", STORE=".cs", EVICT="evict_first")
@problem("cache-cv-wt", "gfx90a buf-gfx942", LOAD=".cv", STORE=".wt", EVICT="", VOLATILE=True)
@problem("cache-cg-evict", "gfx942 s3-sm90", element="f32", LOAD=".cg", STORE="", EVICT="evict_first")
def _cached(rng: Generator, element: str = "f16", **policies: object) -> Launch:
    arguments, z = operands(rng, element, 48)
    return Launch(cached, GRID, arguments | {"c": output("f32", ROWS, 32), "VOLATILE": False} | policies, {"c": z})


@triton.jit
def wide_indices(a, b, c, K, far):
    """Offsets pass through values beyond 32 bits, and cancel."""
    rows = own_rows().to(tl.int64)
    depth = tl.arange(0, 16).to(tl.int64)
    pa = (a - far) + (rows[:, None] * K + depth[None, :] + far)
    pb = block(b + far * 2, depth, tl.arange(0, 32), 32) - 2 * far
    acc = tl.zeros((32, 32), tl.float32)
    for _ in range(0, K, 16):
        acc = tl.dot(tl.load(pa), tl.load(pb), acc)
        pa += 16
        pb += 16 * 32
    tl.store(block(c, (rows * far) // far, tl.arange(0, 32), 32), acc)


@problem("index-i64", "gfx942 buf-gfx950")
def _wide_indices(rng: Generator) -> Launch:
    arguments, z = operands(rng, depth=48)
    return Launch(wide_indices, GRID, arguments | {"c": output("f32", ROWS, 32), "far": 3 << 32}, {"c": z})


@triton.jit
def negative_strides(a, b, c, K, row_step, depth_step):
    """Walks A's rows and the whole of K from the end, and picks B's columns by a negative remainder."""
    depth = tl.arange(0, 16)
    cols = 15 + (tl.arange(0, 32) - 20) % 16
    pa = a + (64 * K - 1) + own_rows()[:, None] * row_step - depth[None, :]
    pb = b + (K - 1) * 32 + depth[:, None] * depth_step + cols[None, :]
    acc = tl.zeros((32, 32), tl.float32)
    for _ in range(0, K, 16):
        acc = tl.dot(tl.load(pa), tl.load(pb), acc, input_precision="ieee")
        pa -= 16
        pb += 16 * depth_step
    tl.store(own_tile(c), acc)


@problem("index-negative", "gfx942 w1-gfx950", element="f16")
@problem("index-negative", "sm90", element="f32")
def _negative_strides(rng: Generator, element: str) -> Launch:
    arguments, z = operands(rng, element, 48)
    arguments |= {"c": output("f32", ROWS, 32), "row_step": -48, "depth_step": -32}
    return Launch(negative_strides, GRID, arguments, {"c": z[::-1, 15 + np.fmod(np.arange(32) - 20, 16)]})


@triton.jit
def pointer_casts(a, b, c, d, K):
    moved = ((a.to(tl.int64) + 64 * K) - 32 * 2 * K).to(tl.pointer_type(tl.float16))
    z = product(moved, b.to(tl.pointer_type(tl.float16)), K)
    # Positive elements go to C and the others to D.
    addresses = tl.where(z > 0, own_tile(c), own_tile(d)).to(tl.int64)
    tl.store((addresses ^ 4).to(tl.pointer_type(tl.float32)), z)


@problem("pointer-casts", "gfx942 w2-gfx950")
def _pointer_casts(rng: Generator) -> Launch:
    arguments, z = operands(rng)
    c, d, z = output("f32", ROWS, 32), output("f32", ROWS, 32), z[:, np.arange(32) ^ 1]
    arguments |= {"b": arguments["b"].view(np.int32), "c": c, "d": d}
    return Launch(pointer_casts, GRID, arguments, {"c": np.where(z > 0, z, c), "d": np.where(z > 0, d, z)})


@triton.jit
def scalar_types(
    inputs,
    c,
    mask,
    flag,
    tiny: tl.int8,
    short: tl.int16,
    half: tl.float16,
    brain: tl.bfloat16,
    double: tl.float64,
):
    z = product(inputs[0], inputs[1], inputs[2]).to(tl.float64)
    z = z * half.to(tl.float64) + brain.to(tl.float64) + double + tiny + short
    tl.store(own_tile(c), tl.where(flag, z, 0.0))
    tl.store(own_tile(mask), z > -290)


@problem("scalar-types", "gfx942 buf-gfx942")
def _scalar_types(rng: Generator) -> Launch:
    inputs, z = operands(rng)
    scalars = {"flag": True, "tiny": -7, "short": -300, "half": 1.5, "brain": -0.25, "double": 2.0**-30}
    arguments = {
        "inputs": tuple(inputs.values()),
        "c": output("f64", ROWS, 32),
        "mask": np.ones(z.shape, bool),
    }
    want = z * 1.5 - 307.25 + 2.0**-30
    return Launch(scalar_types, GRID, arguments | scalars, {"c": want, "mask": want > -290})


@triton.jit
def convolution(image, filters, out, H, W, C: tl.constexpr):
    """A 3x3 convolution with padding, as an implicit product. Masked lanes point outside the image."""
    pixel = own_rows()
    channel = tl.arange(0, C)
    acc = tl.zeros((32, 32), tl.float32)
    for tap in range(9):
        row = pixel // W + tap // 3 - 1
        col = pixel % W + tap % 3 - 1
        inside = (row >= 0) & (row < H) & (col >= 0) & (col < W)
        x = tl.load(block(image, row * W + col, channel, C), mask=inside[:, None], other=0.0)
        acc = tl.dot(x, tl.load(block(filters, tap * C + channel, tl.arange(0, 32), 32)), acc)
    tl.store(own_tile(out), acc, mask=pixel[:, None] < H * W)


@problem("convolution", "gfx942 w2-buf-gfx942 buf-gfx950")
def _convolution(rng: Generator) -> Launch:
    image, filters = integers(rng, "f16", 7, 9, 16), integers(rng, "f16", 3, 3, 16, 32)
    padded = np.pad(image, ((1, 1), (1, 1), (0, 0)))
    want = sum(matmul(padded[i : i + 7, j : j + 9], filters[i, j]) for i in range(3) for j in range(3))
    arguments = {"image": image, "filters": filters, "out": output("f32", 7, 9, 32), "H": 7, "W": 9, "C": 16}
    return Launch(convolution, GRID, arguments, {"out": want})
