"""One view of PyTorch's tensors and CuPy's arrays."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

# Both libraries' names for the compiler's types.
DTYPES = {
    "i1": "bool",
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "f8E4M3FN": "float8_e4m3fn",
    "f8E5M2": "float8_e5m2",
    "f8E4M3FNUZ": "float8_e4m3fnuz",
    "f8E5M2FNUZ": "float8_e5m2fnuz",
}
_NAMES = {name: dtype for dtype, name in DTYPES.items()}


@dataclass(frozen=True)
class Array:
    name: str
    source: Any
    library: Any
    address: int
    dtype: str
    shape: tuple[int, ...]
    is_row_major: bool
    device: int

    @staticmethod
    def of(name: str, value: Any) -> "Array":
        torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
        if torch and isinstance(value, torch.Tensor) and value.is_cuda:
            library, address, is_row_major, device = torch, value.data_ptr(), value.is_contiguous(), value.device.index
        elif cupy and isinstance(value, cupy.ndarray):
            library, address, is_row_major, device = cupy, value.data.ptr, value.flags.c_contiguous, value.device.id
        else:
            raise TypeError(f"`{name}` must be a PyTorch tensor or a CuPy array on a GPU")
        dtype = str(value.dtype).removeprefix("torch.")
        return Array(name, value, library, address, _NAMES.get(dtype, dtype), tuple(value.shape), is_row_major, device)

    def stream(self) -> int:
        """The stream on which the library would now work on this array."""
        if self.library.__name__ == "torch":
            return int(self.library.cuda.current_stream(self.device).cuda_stream)
        return int(self.library.cuda.get_current_stream(self.device).ptr)

    def empty(self, shape: Sequence[int], dtype: str) -> Any:
        """A new array of the same library, on the same device."""
        if self.library.__name__ == "torch":
            return self.source.new_empty(shape, dtype=getattr(self.library, DTYPES[dtype]))
        with self.source.device:
            return self.library.empty(shape, DTYPES[dtype])

    def overlaps(self, other: "Array") -> bool:
        """For row-major arrays."""
        ends = [array.address + prod(array.shape) * array.source.itemsize for array in (self, other)]
        return bool(max(self.address, other.address) < min(ends))
