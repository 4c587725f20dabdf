"""Inputs and outputs. Inputs are small integers, so a product is exact in any order of summation."""

from typing import Any

import ml_dtypes
import numpy as np
from numpy.random import Generator

TYPES: dict[str, Any] = {
    "i8": np.int8,
    "i16": np.int16,
    "i32": np.int32,
    "i64": np.int64,
    "u32": np.uint32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
}


def integers(rng: Generator, element: str, *shape: int, limit: int = 3) -> np.ndarray:
    return rng.integers(-limit, limit + 1, shape).astype(TYPES[element])


def output(element: str, *shape: int) -> np.ndarray:
    """Filled with a value that shows where a kernel wrote nothing."""
    return np.full(shape, -96).astype(TYPES[element])


def wide(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float64)


def matmul(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return wide(a) @ wide(b)


def strides(array: np.ndarray) -> list[int]:
    return [stride // array.itemsize for stride in array.strides]


def tiles(size: int, tile: int) -> int:
    return -(-size // tile)
