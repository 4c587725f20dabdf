"""Makes torch.compile follow the hook: its caches, and the worker processes in which it compiles kernels."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

TAG_START = "|dotile "


def follow(key: str, in_worker: Callable[[], None]) -> None:
    """Keys PyTorch's caches by `key`, and has a worker call `in_worker`, which is pickled, before each kernel."""
    if find_spec("torch") is None:
        return
    from torch._inductor import async_compile
    from torch.compiler import config
    from torch.utils._triton import triton_hash_with_backend

    # The tag is in the keys of compiled graphs and of tuning results, and the hash is in each kernel's source.
    config.cache_key_tag = config.cache_key_tag.partition(TAG_START)[0] + (key and TAG_START + key)
    triton_hash_with_backend.cache_clear()
    compile_kernel = async_compile._worker_compile_triton
    if isinstance(compile_kernel, partial) and compile_kernel.func is _prepare_and_compile:
        compile_kernel = compile_kernel.args[1]
    async_compile._worker_compile_triton = partial(_prepare_and_compile, in_worker, compile_kernel)


def _prepare_and_compile(prepare: Callable[[], None], compile_kernel: Callable[..., Any], *args: Any) -> Any:
    prepare()
    return compile_kernel(*args)
