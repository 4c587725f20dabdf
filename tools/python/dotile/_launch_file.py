"""Writes a kernel's arguments as the launch file and data that `dotile run` reads."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import ArrayLike
from safetensors.numpy import save_file

DATA_FILE = "data.safetensors"
FLOAT_TYPES = {"fp16": "f16", "bf16": "bf16", "fp32": "f32", "fp64": "f64"}


@dataclass(frozen=True)
class Expect:
    """An output's right values. An element passes if `|got - want| <= atol + rtol * |want|`."""

    values: ArrayLike
    atol: float = 0
    rtol: float = 0


@dataclass(frozen=True)
class Argument:
    """One argument of the compiled kernel. `type` is Triton's spelling, such as `*fp16` or `i32`."""

    name: str
    type: str
    value: Any


def write_launch(
    path: Path,
    kernel: str,
    grid: Sequence[int],
    arguments: Sequence[Argument],
    expect: Mapping[str, Expect],
) -> None:
    """Write the launch file at `path` and the data beside it; nothing, if the launch has no such form."""
    if not 1 <= len(grid) <= 3:
        raise ValueError(f"a grid has one to three sizes, not {len(grid)}")
    arrays = {arg.name: arg.value for arg in arguments if isinstance(arg.value, np.ndarray)}
    buffer_of = _name_buffers(arrays)
    tensors = {name: _memory(arrays[name]) for name in buffer_of.values()}
    rules = []
    for name, rule in expect.items():
        if name not in arrays:
            raise ValueError(f"`expect` names {name!r}, but the array arguments are: {', '.join(arrays)}")
        if _is_fp8(arrays[name]) and (rule.atol or rule.rtol):
            raise ValueError(f"{name!r} is fp8, which is compared bit for bit: give it no tolerance")
        equals = f"{name}.expected"
        tensors[equals] = _memory(arrays[name], _fitted(name, rule.values, arrays[name]))
        rules.append(
            {"buffer": buffer_of[name], "equals": equals, "atol": float(rule.atol), "rtol": float(rule.rtol)}
        )
    fields = {
        "kernel": kernel,
        "grid": [*map(int, grid), 1, 1][:3],
        "data": DATA_FILE,
        "args": [
            {"buffer": buffer_of[arg.name]} if arg.name in arrays else _scalar(arg) for arg in arguments
        ],
        "expect": rules,
    }
    lines = [f"  {json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in fields.items()]
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file(tensors, path.with_name(DATA_FILE))
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def _name_buffers(arrays: Mapping[str, np.ndarray]) -> dict[str, str]:
    """Each array's buffer. An array passed twice is one buffer, so that a kernel can work in place."""
    buffer_of: dict[str, str] = {}
    for name, array in arrays.items():
        if any(stride < 0 or stride % array.itemsize for stride in _stepped_strides(array)):
            raise ValueError(f"{name!r} has byte strides {array.strides}, which no tensor has: pass a copy")
        earlier = next((other for other in buffer_of if np.shares_memory(array, arrays[other])), name)
        if array.__array_interface__ != arrays[earlier].__array_interface__:
            raise ValueError(
                f"{earlier!r} and {name!r} are different views of the same elements, which a launch file "
                "cannot express: pass one array twice, or a copy"
            )
        buffer_of[name] = earlier
    return buffer_of


def _stepped_strides(array: np.ndarray) -> list[int]:
    return [stride for stride, size in zip(array.strides, array.shape, strict=True) if size > 1]


def _fitted(name: str, values: ArrayLike, array: np.ndarray) -> np.ndarray:
    want = np.asarray(values)
    if want.shape != array.shape:
        raise ValueError(f"{name!r} has shape {array.shape}, but its expected values have {want.shape}")
    return want.astype(array.dtype)


def _is_fp8(array: np.ndarray) -> bool:
    return array.dtype.name.startswith("float8")


def _memory(array: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
    """A copy of the memory from the array's first element to its last, with `values` in its elements.

    The kernel finds the elements by the strides that it is given, so the gaps of a view are kept.
    """
    bits = np.dtype(f"u{array.itemsize}")
    if array.flags.c_contiguous:
        memory = array.view(bits).copy()
    else:
        last = sum(stride * (size - 1) for stride, size in zip(array.strides, array.shape, strict=True))
        memory = as_strided(array.view(bits), (last // array.itemsize + 1,), (array.itemsize,)).copy()
    if values is not None:
        as_strided(memory, array.shape, array.strides)[...] = values.view(bits)
    return memory if _is_fp8(array) or array.dtype == np.bool_ else memory.view(array.dtype)


def _scalar(arg: Argument) -> dict[str, float]:
    if arg.type in FLOAT_TYPES:
        if not math.isfinite(arg.value):
            raise ValueError(f"{arg.name!r} is {arg.value}, and a launch file holds only finite numbers")
        return {FLOAT_TYPES[arg.type]: float(arg.value)}
    if not (arg.type[0] in "iu" and arg.type[1:].isdigit()):
        raise TypeError(f"{arg.name!r} has type {arg.type}: pass numpy arrays, integers, floats or booleans")
    width = int(arg.type[1:])
    if width == 1:
        return {"i1": int(bool(arg.value))}
    # The IR's integers have no sign, so an unsigned value is written as the signed one with its bits.
    half = 1 << (width - 1)
    return {f"i{width}": (int(arg.value) + half) % (2 * half) - half}
