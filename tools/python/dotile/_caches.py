"""Keeps Dotile's kernels and Triton's apart in Triton's caches.

From 3.7 on, Triton asks the stage hook for a key, but only for its caches of kernels. Triton 3.6 never asks, and no
version keys its autotuning results by the hook. So the functions that make those keys are wrapped, once and for good.
While the key is empty, they return what they always did.
"""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from triton.backends import backends
from triton.runtime import jit
from triton.runtime.autotuner import Autotuner


@cache
def key_by(compiler_key: Callable[[], str]) -> None:
    """From now on, every cache key of Triton's ends in what `compiler_key` returns at the time."""
    # The back end's hash is in the keys of the kernels and the autotuning results on disk.
    for backend in backends.values():
        backend.compiler.hash = extended(backend.compiler.hash, compiler_key)
    jit.compute_cache_key = extended(jit.compute_cache_key, compiler_key)
    Autotuner.cache = _PerCompiler("cache", compiler_key)


def extended(make_key: Callable[..., str], compiler_key: Callable[[], str]) -> Callable[..., str]:
    @wraps(make_key)
    def key(*args: Any, **kwargs: Any) -> str:
        return make_key(*args, **kwargs) + compiler_key()

    return key


class _PerCompiler:
    """An attribute that holds another dictionary for each compiler."""

    def __init__(self, name: str, compiler_key: Callable[[], str]) -> None:
        self.name, self.compiler_key = name, compiler_key

    def __get__(self, owner: Any, _: type | None = None) -> Any:
        return self if owner is None else vars(owner).setdefault(self.name + self.compiler_key(), {})

    def __set__(self, owner: Any, value: Any) -> None:
        vars(owner)[self.name + self.compiler_key()] = value
