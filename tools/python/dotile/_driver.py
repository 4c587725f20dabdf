"""Loads and launches PTX, and makes tensor maps, through NVIDIA's `cuda-bindings`."""

import ctypes
import threading
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import accumulate
from math import prod
from typing import Any

from cuda.bindings import driver

from dotile._gpu import MapForm

MAP_BYTES = 128
# The driver's name for each element, by its number in PTX.
MAP_TYPES = {0: "UINT8", 2: "UINT32", 6: "FLOAT16", 7: "FLOAT32", 9: "FLOAT64", 10: "BFLOAT16"}


class DriverError(RuntimeError):
    """The CUDA driver refused a call."""


def call(function: Any, *args: object) -> Any:
    status, *results = function(*args)
    if status != driver.CUresult.CUDA_SUCCESS:
        raise DriverError(f"{function.__name__} failed with {status.name}")
    return results[0] if results else None


@cache
def _context(device: int) -> Any:
    """The one that PyTorch and CuPy use."""
    call(driver.cuInit, 0)
    return call(driver.cuDevicePrimaryCtxRetain, call(driver.cuDeviceGet, device))


def call_on(device: int, function: Any, *args: object) -> Any:
    call(driver.cuCtxPushCurrent, _context(device))
    try:
        return call(function, *args)
    finally:
        call(driver.cuCtxPopCurrent)


# Making one takes longer than a launch, and the libraries' allocators hand out the same addresses again and again.
@lru_cache(maxsize=1 << 12)
def tensor_map(form: MapForm, address: int, device: int) -> bytes:
    inward = form.shape[::-1]
    swizzle = f"{form.swizzle_bytes}B" if form.swizzle_bytes else "NONE"
    made = call_on(
        device,
        driver.cuTensorMapEncodeTiled,
        getattr(driver.CUtensorMapDataType, f"CU_TENSOR_MAP_DATA_TYPE_{MAP_TYPES[form.element_code]}"),
        len(inward),
        address,
        [driver.cuuint64_t(extent) for extent in inward],
        [driver.cuuint64_t(prod(inward[:dim]) * form.element_bytes) for dim in range(1, len(inward))],
        [driver.cuuint32_t(extent) for extent in form.box[::-1]],
        [driver.cuuint32_t(1)] * len(inward),
        driver.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
        getattr(driver.CUtensorMapSwizzle, f"CU_TENSOR_MAP_SWIZZLE_{swizzle}"),
        driver.CUtensorMapL2promotion.CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
        driver.CUtensorMapFloatOOBfill.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
    )
    return ctypes.string_at(made.getPtr(), MAP_BYTES)


class Function:
    """A kernel on one device. It stays loaded."""

    def __init__(self, ptx: bytes, name: str, threads: int, shared: int, device: int) -> None:
        self.threads, self.shared, self.device = threads, shared, device
        # Every launch passes its arguments in the same memory.
        self.lock, self.addresses = threading.Lock(), (ctypes.c_void_p * 0)()
        module = call_on(device, driver.cuModuleLoadData, ptx + b"\0")
        self.handle = call_on(device, driver.cuModuleGetFunction, module, name.encode())
        limit = driver.CUfunction_attribute.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES
        call_on(device, driver.cuFuncSetAttribute, self.handle, limit, shared)

    def launch(self, grid: Sequence[int], arguments: Sequence[bytes], stream: int) -> None:
        """Each argument is its bytes as the kernel reads them, padded to a multiple of 8."""
        with self.lock:
            if len(self.addresses) != len(arguments):
                self.values = ctypes.create_string_buffer(sum(map(len, arguments)))
                starts = accumulate(map(len, arguments[:-1]), initial=ctypes.addressof(self.values))
                self.addresses = (ctypes.c_void_p * len(arguments))(*starts)
            self.values.raw = b"".join(arguments)
            block, parameters = (self.threads, 1, 1), ctypes.addressof(self.addresses)
            call_on(self.device, driver.cuLaunchKernel, self.handle, *grid, *block, self.shared, stream, parameters, 0)
