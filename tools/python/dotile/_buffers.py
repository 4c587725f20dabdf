"""Turns numpy arrays, which may be views of one another, into the buffers that a kernel points into."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided


@dataclass(frozen=True)
class Buffer:
    """The memory from the lowest element of some views to the highest.

    A kernel finds a view's elements by the strides that it is given, so the gaps are part of the buffer.
    """

    views: dict[str, np.ndarray]

    @property
    def name(self) -> str:
        return next(iter(self.views))

    @property
    def dtype(self) -> np.dtype:
        return self.views[self.name].dtype

    def offset(self, view: str) -> int:
        """Where a view's first element lies, in elements."""
        start = min(_span(array).ctypes.data for array in self.views.values())
        return (self.views[view].ctypes.data - start) // self.dtype.itemsize

    def contents(self, values: Mapping[str, np.ndarray] | None = None) -> np.ndarray:
        """A copy of the memory, with `values` written into the views that they name."""
        size = self.dtype.itemsize
        spans = [_span(array) for array in self.views.values()]
        start = min(span.ctypes.data for span in spans)
        firsts = [(span.ctypes.data - start) // size for span in spans]
        memory = np.zeros(max(first + len(span) for first, span in zip(firsts, spans, strict=True)), f"u{size}")
        for first, span in zip(firsts, spans, strict=True):
            memory[first : first + len(span)] = span
        for name, want in (values or {}).items():
            view = self.views[name]
            as_strided(memory[self.offset(name) :], view.shape, view.strides)[...] = _bits(want.astype(self.dtype))
        whole = self.views[self.name]
        shape = whole.shape if whole.flags.c_contiguous and whole.size == memory.size else memory.shape
        return memory.view(self.dtype).reshape(shape)


def gather(arrays: Mapping[str, np.ndarray]) -> list[Buffer]:
    """Arrays that share elements go into one buffer, so that a kernel can work in place."""
    groups: list[set[str]] = []
    for name, array in arrays.items():
        if any(stride % array.itemsize for stride in array.strides):
            raise ValueError(f"{name!r} has byte strides {array.strides}, which are not whole elements")
        touched = {other for group in groups for other in group if np.shares_memory(array, arrays[other])}
        for other in touched:
            misaligned = (array.ctypes.data - arrays[other].ctypes.data) % array.itemsize
            if array.dtype != arrays[other].dtype or misaligned:
                raise ValueError(f"{other!r} and {name!r} view the same bytes as different elements: pass a copy")
        merged = {name}.union(*(group for group in groups if group & touched))
        groups = [group for group in groups if not group & touched] + [merged]
    return [Buffer({name: array for name, array in arrays.items() if name in group}) for group in groups]


def _bits(array: np.ndarray) -> np.ndarray:
    """`as_strided` does not know the types of ml_dtypes."""
    return array.view(f"u{array.itemsize}")


def _span(array: np.ndarray) -> np.ndarray:
    """A flat view of the memory from the array's lowest element to its highest."""
    if array.flags.c_contiguous:
        return _bits(array).reshape(-1)
    ascending = np.flip(_bits(array), tuple(axis for axis, stride in enumerate(array.strides) if stride < 0))
    last = sum(stride * (size - 1) for stride, size in zip(ascending.strides, array.shape, strict=True))
    return as_strided(ascending, (last // array.itemsize + 1,), (array.itemsize,))
