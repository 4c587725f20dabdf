"""Every atomic, on tiles of a product and on scalars."""

from collections.abc import Callable

import numpy as np
import triton
import triton.language as tl
from numpy.random import Generator

from tools.kernels.catalog import Launch, problem
from tools.kernels.data import TYPES, integers, output
from tools.kernels.tiles import GRID, ROWS, block, operands, own_tile, partial_product, product

COMBINE: dict[str, Callable[..., np.ndarray]] = {
    "add": np.add,
    "max": np.maximum,
    "min": np.minimum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


@triton.jit
def combine_tiles(a, b, c, K, OP: tl.constexpr, SEM: tl.constexpr, SCOPE: tl.constexpr):
    """All programs combine their tiles into one, but for its last three columns."""
    z = product(a, b, K)
    if c.dtype.element_ty.is_int():
        z = z.to(tl.int32)
    z = z.to(c.dtype.element_ty)
    span = tl.arange(0, 32)
    target = block(c, span, span, 32)
    mask = span[None, :] < 29
    if OP == "add":
        tl.atomic_add(target, z, mask, SEM, SCOPE)
    elif OP == "max":
        tl.atomic_max(target, z, mask, SEM, SCOPE)
    elif OP == "min":
        tl.atomic_min(target, z, mask, SEM, SCOPE)
    elif OP == "and":
        tl.atomic_and(target, z, mask, SEM, SCOPE)
    elif OP == "or":
        tl.atomic_or(target, z, mask, SEM, SCOPE)
    else:
        tl.atomic_xor(target, z, mask, SEM, SCOPE)


def _combine_tiles(rng: Generator, op: str, element: str, sem: str, scope: str, inputs: str) -> Launch:
    arguments, z = operands(rng, inputs)
    c = integers(rng, element, 32, 32, limit=20)
    want = c.copy()
    for tile in np.split(z.astype(np.int64).astype(TYPES[element]), GRID[0]):
        want[:, :29] = COMBINE[op](want, tile)[:, :29]
    return Launch(combine_tiles, GRID, arguments | {"c": c, "OP": op, "SEM": sem, "SCOPE": scope}, {"c": want})


for op, element, sem, scope, on in [
    ("add", "bf16", "relaxed", "gpu", "gfx942 buf-gfx950"),
    ("add", "f16", "acq_rel", "gpu", "gfx90a"),
    ("add", "f32", "release", "sys", "gfx90a sm90"),
    ("add", "f64", "relaxed", "gpu", "gfx942 buf-gfx942"),
    ("add", "i64", "acquire", "gpu", "buf-gfx942"),
    ("max", "i32", "relaxed", "gpu", "gfx942 buf-gfx942"),
    ("max", "u32", "relaxed", "gpu", "buf-gfx942"),
    ("max", "f32", "acq_rel", "gpu", "gfx942 buf-gfx950 sm90"),
    ("min", "u32", "relaxed", "gpu", "gfx942"),
    ("min", "i64", "relaxed", "gpu", "buf-gfx942"),
    ("and", "i32", "relaxed", "gpu", "gfx942"),
    ("or", "i32", "relaxed", "sys", "buf-gfx942"),
    ("xor", "i32", "acq_rel", "gpu", "buf-gfx942"),
]:
    for word in on.split():
        inputs = "f32" if word == "sm90" else "f16"
        parameters = {"op": op, "element": element, "sem": sem, "scope": scope, "inputs": inputs}
        problem(f"atomic-{op}-{element}", word, True, **parameters)(_combine_tiles)


@triton.jit
def exchange(a, b, c, old, K, COMPARE: tl.constexpr):
    z = product(a, b, K).to(c.dtype.element_ty)
    if COMPARE:
        before = tl.atomic_cas(own_tile(c), tl.full(z.shape, 1, z.dtype), z)
    else:
        before = tl.atomic_xchg(own_tile(c), z, sem="relaxed", scope="cta")
    tl.store(own_tile(old), before)


@problem("atomic-xchg", "gfx942 buf-gfx942", element="i32", compare=False)
@problem("atomic-cas-i32", "gfx942 buf-gfx942", element="i32", compare=True)
@problem("atomic-cas-f32", "w8-gfx950", element="f32", compare=True)
def _exchange(rng: Generator, element: str, compare: bool) -> Launch:
    arguments, z = operands(rng)
    c = integers(rng, element, ROWS, 32, limit=1)
    arguments |= {"c": c, "old": output(element, ROWS, 32), "COMPARE": compare}
    return Launch(exchange, GRID, arguments, {"c": np.where(c == 1, z, c) if compare else z, "old": c})


@triton.jit
def replicated_atomics(a, b, total, sums, old, K):
    """Many threads hold each of these values, and only one of them may add it."""
    z = product(a, b, K)
    tl.atomic_add(total, tl.sum(z))
    tl.atomic_max(total + 1, tl.max(z))
    rows = tl.program_id(0) * 32 + tl.arange(0, 32)
    before = tl.atomic_add(sums + rows, tl.sum(z, 1))
    tl.store(own_tile(old), z + before[:, None])


@problem("atomic-replicated", "gfx942 w8-buf-gfx950", element="f16")
@problem("atomic-replicated", "sm90", element="f32")
def _replicated_atomics(rng: Generator, element: str) -> Launch:
    arguments, z = operands(rng, element)
    sums = integers(rng, "f32", ROWS)
    arguments |= {"total": np.zeros(2, np.float32), "sums": sums, "old": output("f32", ROWS, 32)}
    expect = {"total": [z.sum(), z.max()], "sums": sums + z.sum(1), "old": z + sums[:, None]}
    return Launch(replicated_atomics, GRID, arguments, expect)


@triton.jit
def locked_split(a, b, c, locks, counts, K):
    """Split-K that takes a spin lock in place of atomic adds. The first to arrive overwrites."""
    acc = partial_product(a, b, tl.program_id(1) * 16, K, tl.zeros((32, 32), tl.float32))
    lock = locks + tl.program_id(0)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    if tl.atomic_add(counts + tl.program_id(0), 1) > 0:
        acc += tl.load(own_tile(c), volatile=True)
    tl.store(own_tile(c), acc)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@problem("atomic-lock", "gfx942 w2-buf-gfx950")
def _locked_split(rng: Generator) -> Launch:
    arguments, z = operands(rng, depth=48)
    arguments |= {
        "c": output("f32", ROWS, 32),
        "locks": np.zeros(2, np.int32),
        "counts": np.zeros(2, np.int32),
    }
    return Launch(locked_split, (*GRID, 3), arguments, {"c": z, "locks": [0, 0], "counts": [3, 3]})
