"""Runs compiled kernels on an NVIDIA GPU."""

import json
import operator
import tempfile
from collections.abc import Sequence
from functools import cache
from math import prod
from os import PathLike
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (lets numpy name bfloat16)
import numpy as np

from dotile import _command
from dotile._arrays import DTYPES, Array

MAX_GRID = (2**31 - 1, 65535, 65535)
# Triton's calling convention ends in two scratch pointers, which Dotile's kernels do not read.
SCRATCH = [bytes(8)] * 2


class Kernel:
    """The PTX and the metadata that `dotile compile --target sm_90 --emit asm --metadata` wrote."""

    def __init__(self, ptx: str | PathLike[str], metadata: str | PathLike[str]) -> None:
        self._ptx = Path(ptx).read_bytes()
        self.metadata: dict[str, Any] = json.loads(Path(metadata).read_bytes())
        if self.metadata["target"] != "sm_90":
            raise ValueError(f"{metadata} is for {self.metadata['target']}, and only sm_90 kernels can be launched")
        self._functions: dict[int, Any] = {}

    def __call__(self, a: Any, b: Any, out: Any = None) -> Any:
        """Contracts `a` and `b` into `out`, or into a new array, and returns that."""
        signature = self.metadata.get("contraction")
        if signature is None:
            raise TypeError("the kernel is no contraction, so its grid is unknown: use `launch`")
        sizes: dict[str, int] = {}
        arrays = [_bind(Array.of(name, value), signature, sizes) for name, value in (("a", a), ("b", b))]
        for size in signature["sizes"]:
            name, multiple = size["name"], size["multiple_of"]
            if sizes[name] % multiple:
                raise ValueError(f"{name} is {sizes[name]}, but the kernel needs a multiple of {multiple}")

        def values(extents: list[Any]) -> list[int]:
            return [sizes.get(extent, extent) for extent in extents]

        if out is None:
            out = arrays[0].empty(values(signature["out"]["shape"]), signature["out"]["dtype"])
        result = _bind(Array.of("out", out), signature, sizes)
        if any(map(result.overlaps, arrays)):
            raise ValueError("`out` shares memory with an operand")
        grid = _grid([prod(-(-prod(values(factor["extents"])) // factor["tile"]) for factor in signature["grid"])])
        arrays.append(result)
        _check_together(arrays)
        if signature["zeroed_out"]:
            out[...] = 0
        words = [array.address for array in arrays] + [sizes[size["name"]] for size in signature["sizes"]]
        self._launch(grid, [word.to_bytes(8, "little") for word in words], result)
        return out

    def launch(self, grid: Sequence[int], *args: Any) -> None:
        """Runs any kernel, given an array for each pointer and a number for each scalar."""
        parameters = self.metadata["arguments"]
        if len(args) != len(parameters):
            raise TypeError(f"the kernel takes {len(parameters)} arguments, not {len(args)}")
        arrays, packed = [], []
        for index, (parameter, value) in enumerate(zip(parameters, args, strict=True)):
            name, kind = parameter.get("name") or f"args[{index}]", parameter["type"]
            if kind.startswith("*"):
                arrays.append(Array.of(name, value))
                # The compiler's integers have no sign.
                if arrays[-1].dtype.replace("uint", "i") != kind[1:]:
                    raise TypeError(f"`{name}` is {arrays[-1].dtype}, but the kernel takes {kind[1:]}")
                value, kind = arrays[-1].address, "i64"
            packed.append(_scalar(name, value, kind))
            if kind.startswith("i") and value % (multiple := parameter.get("divisibility") or 1):
                raise ValueError(f"the kernel needs the value or address of `{name}` to be a multiple of {multiple}")
        if not arrays:
            raise TypeError("the kernel takes no array, so its device is unknown")
        _check_together(arrays)
        self._launch(_grid(grid), packed, arrays[0])

    def _launch(self, grid: Sequence[int], arguments: list[bytes], array: Array) -> None:
        if 0 in grid:
            return
        if array.device not in self._functions:
            from dotile._driver import Function

            facts = (self.metadata[key] for key in ("name", "threads", "shared"))
            self._functions[array.device] = Function(self._ptx, *facts, array.device)  # type: ignore[call-arg]
        self._functions[array.device].launch(grid, arguments + SCRATCH, array.stream())


def einsum(spec: str, a: Any, b: Any, out: Any = None) -> Any:
    """Contracts two GPU arrays with a kernel that `dotile` compiles for their shapes, once for each."""
    first, second = Array.of("a", a), Array.of("b", b)
    return _compiled(spec, first.dtype, first.shape, second.shape)(a, b, out)


@cache
def _compiled(spec: str, dtype: str, *shapes: tuple[int, ...]) -> Kernel:
    # A spec or a shape that does not fit is explained by the compiler, or by the kernel's own checks.
    operands = "".join(spec.split()).partition("->")[0].split(",")
    pairs = (pair for axes, shape in zip(operands, shapes, strict=False) for pair in zip(axes, shape, strict=False))
    sizes = [f"--size={axis}={extent}" for axis, extent in dict(pairs).items() if axis.isalpha()]
    binary = _command.find_binary()
    with tempfile.TemporaryDirectory() as folder:
        module, ptx, metadata = (Path(folder, f"contraction.{suffix}") for suffix in ("mlir", "ptx", "json"))
        _command.run(binary, "einsum", "--dtype", dtype, *sizes, "-o", module, "--", spec)
        _command.run(binary, "compile", module, "--target", "sm_90", "--emit", "asm", "-o", ptx, "--metadata", metadata)
        return Kernel(ptx, metadata)


def _bind(array: Array, signature: dict[str, Any], sizes: dict[str, int]) -> Array:
    """Checks an array against the signature, and notes the dynamic sizes that it sets."""
    name, dtype, shape = array.name, signature[array.name]["dtype"], signature[array.name]["shape"]
    if array.dtype != dtype:
        raise TypeError(f"`{name}` is {array.dtype}, but the kernel takes {dtype}")
    wanted = [sizes.get(extent, extent) for extent in shape]
    if len(wanted) != len(array.shape) or any(
        isinstance(want, int) and want != have for want, have in zip(wanted, array.shape, strict=True)
    ):
        raise ValueError(
            f"`{name}` has the shape {list(array.shape)}, but the kernel takes [{', '.join(map(str, wanted))}]"
        )
    sizes.update((want, have) for want, have in zip(wanted, array.shape, strict=True) if isinstance(want, str))
    if not array.is_row_major:
        raise ValueError(f"`{name}` must be contiguous and row-major; to transpose it, swap its letters in the spec")
    if array.address % signature["alignment"]:
        raise ValueError(f"`{name}` must start at a multiple of {signature['alignment']} bytes; pass a copy")
    return array


def _check_together(arrays: list[Array]) -> None:
    first = arrays[0]
    for other in arrays:
        if (other.library, other.device) != (first.library, first.device):
            raise ValueError(f"`{first.name}` and `{other.name}` must be of one library, and on one device")


def _grid(grid: Sequence[int]) -> list[int]:
    full = [*map(operator.index, grid), 1, 1, 1][:3]
    if len(grid) > 3 or not all(0 <= count <= most for count, most in zip(full, MAX_GRID, strict=True)):
        raise ValueError(f"the grid is {list(grid)}, and the largest is {list(MAX_GRID)}")
    return full


def _scalar(name: str, value: Any, kind: str) -> bytes:
    if not kind.startswith("i"):
        return np.array(float(value), DTYPES[kind]).tobytes()
    bits, number = int(kind[1:]), operator.index(value)
    if not -(1 << bits - 1) <= number < 1 << bits:
        raise ValueError(f"`{name}` is {number}, which does not fit {kind}")
    return (number % (1 << bits)).to_bytes(8, "little")
