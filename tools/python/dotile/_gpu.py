"""Runs compiled kernels on an NVIDIA GPU."""

import json
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import ml_dtypes  # noqa: F401  (lets numpy name bfloat16)
import numpy as np

from dotile._arrays import DTYPES, Array

MAX_GRID = (2**31 - 1, 65535, 65535)


class MapForm(NamedTuple):
    """What a tensor map says of a dense tensor, but for its address. Dimensions go from the outermost on."""

    shape: tuple[int, ...]
    box: tuple[int, ...]
    element_code: int
    element_bytes: int
    swizzle_bytes: int

    @staticmethod
    def of(shape: list[int], box: dict[str, Any]) -> "MapForm":
        return MapForm(tuple(shape), tuple(box["box_extents"]), *(box[field] for field in MapForm._fields[2:]))


@dataclass(frozen=True)
class _Plan:
    """What follows from the shapes of a contraction's operands."""

    # Of the output.
    shape: tuple[int, ...]
    grid: list[int]
    # The dynamic ones, as arguments.
    sizes: list[bytes]

    @staticmethod
    def of(signature: dict[str, Any], *operands: Array) -> "_Plan":
        sizes: dict[str, int] = {}

        def values(extents: list[Any]) -> list[Any]:
            return [sizes.get(extent, extent) for extent in extents]

        for array in operands:
            wanted = values(signature[array.name]["shape"])
            _check_type(array, signature[array.name]["dtype"], wanted)
            sizes.update((want, have) for want, have in zip(wanted, array.shape, strict=True) if isinstance(want, str))
        for size in signature["sizes"]:
            name, multiple = size["name"], size["multiple_of"]
            if sizes[name] % multiple:
                raise ValueError(f"{name} is {sizes[name]}, but the kernel needs a multiple of {multiple}")
        grid = _grid([prod(-(-prod(values(factor["extents"])) // factor["tile"]) for factor in signature["grid"])])
        words = [sizes[size["name"]].to_bytes(8, "little") for size in signature["sizes"]]
        return _Plan(tuple(values(signature["out"]["shape"])), grid, words)


class Kernel:
    """The PTX and the metadata that `dotile compile --target sm_90 --emit asm --metadata` wrote."""

    def __init__(self, ptx: str | PathLike[str], metadata: str | PathLike[str]) -> None:
        self._adopt(Path(ptx).read_bytes(), json.loads(Path(metadata).read_bytes()))
        if self.metadata["target"] != "sm_90":
            raise ValueError(f"{metadata} is for {self.metadata['target']}, and only sm_90 kernels can be launched")

    def _adopt(self, ptx: bytes, metadata: dict[str, Any]) -> "Kernel":
        self._ptx, self.metadata = ptx, metadata
        self._functions: dict[int, Any] = {}
        self._plans: dict[Any, _Plan] = {}
        boxes = [argument["tensor_map"] for argument in metadata["arguments"] if "tensor_map" in argument]
        self._mapped = [
            (("a", "b", "out").index(mapped["tensor"]), MapForm.of(mapped["shape"], box))
            for mapped, box in zip(metadata.get("contraction", {}).get("tensor_maps", []), boxes, strict=False)
        ]
        return self

    def __call__(self, a: Any, b: Any, out: Any = None) -> Any:
        """Contracts `a` and `b` into `out`, or into a new array, and returns that."""
        return self._contract(Array.of("a", a), Array.of("b", b), None if out is None else Array.of("out", out))

    def _contract(self, a: Array, b: Array, out: Array | None) -> Any:
        signature, key = self.metadata.get("contraction"), (a.dtype, a.shape, b.dtype, b.shape)
        if signature is None:
            raise TypeError("the kernel is no contraction, so its grid is unknown: use `launch`")
        plan = self._plans.get(key) or self._plans.setdefault(key, _Plan.of(signature, a, b))
        if out is None:
            result = Array.of("out", a.empty(plan.shape, signature["out"]["dtype"]))
        else:
            result = out
            _check_type(result, signature["out"]["dtype"], plan.shape)
            if result.overlaps(a) or result.overlaps(b):
                raise ValueError("`out` shares memory with an operand")
        arrays = [a, b, result]
        for array in arrays:
            _check_place(array, signature["alignment"])
        _check_together(arrays)
        if signature["zeroed_out"]:
            result.source[...] = 0
        pointers = [array.address.to_bytes(8, "little") for array in arrays]
        self._launch(plan.grid, pointers + plan.sizes + self._tensor_maps(arrays), result)
        return result.source

    def _tensor_maps(self, arrays: list[Array]) -> list[bytes]:
        if not self._mapped:
            return []
        from dotile._driver import tensor_map

        return [tensor_map(form, arrays[index].address, arrays[index].device) for index, form in self._mapped]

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
        grid = _grid([grid[0] * self.metadata["cluster"], *grid[1:]]) if "cluster" in self.metadata else grid
        if array.device not in self._functions:
            from dotile._driver import Function

            facts = (self.metadata[key] for key in ("name", "threads", "shared"))
            self._functions[array.device] = Function(self._ptx, *facts, array.device)  # type: ignore[call-arg]
        # Triton's calling convention ends in two scratch pointers, of which Dotile's kernels may use the first.
        address = 0
        if wanted := self.metadata.get("global_scratch"):
            scratch = Array.of("scratch", array.empty([wanted["bytes"] * prod(grid) + wanted["alignment"]], "i8"))
            address = scratch.address + -scratch.address % wanted["alignment"]
        self._functions[array.device].launch(
            grid, [*arguments, address.to_bytes(8, "little"), bytes(8)], array.stream()
        )


def _check_type(array: Array, dtype: str, shape: Sequence[int | str]) -> None:
    """A name in the shape stands for any extent."""
    if array.dtype != dtype:
        raise TypeError(f"`{array.name}` is {array.dtype}, but the kernel takes {dtype}")
    if array.shape != shape and (
        len(shape) != len(array.shape)
        or any(isinstance(want, int) and want != have for want, have in zip(shape, array.shape, strict=True))
    ):
        raise ValueError(
            f"`{array.name}` has the shape {list(array.shape)}, but the kernel takes [{', '.join(map(str, shape))}]"
        )


def _check_place(array: Array, alignment: int) -> None:
    if not array.is_row_major:
        raise ValueError(
            f"`{array.name}` must be contiguous and row-major; to transpose it, swap its letters in the spec"
        )
    if array.address % alignment:
        raise ValueError(f"`{array.name}` must start at a multiple of {alignment} bytes; pass a copy")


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
        return np.array(float(value), DTYPES[kind]).tobytes().ljust(8, b"\0")
    bits, number = int(kind[1:]), operator.index(value)
    if not -(1 << bits - 1) <= number < 1 << bits:
        raise ValueError(f"`{name}` is {number}, which does not fit {kind}")
    return (number % (1 << bits)).to_bytes(8, "little")
