import os
from importlib.util import find_spec
from pathlib import Path

import pytest
import triton

import dotile
from dotile._command import find_binary


@pytest.fixture(autouse=True)
def isolated_triton(tmp_path):
    with triton.knobs.cache.scope(), triton.knobs.language.scope():
        triton.knobs.cache.dir = str(tmp_path / "triton-cache")
        triton.knobs.language.default_fp_fusion = True
        yield
    dotile.uninstall()


@pytest.fixture
def binary():
    return find_binary()


@pytest.fixture
def fake_binary(tmp_path, monkeypatch):
    """Makes a shell script the `dotile` command."""

    def make(version, compile_script="exit 1"):
        path = Path(tmp_path, "bin", "dotile")
        path.parent.mkdir(exist_ok=True)
        path.write_text(f'#!/bin/sh\n[ "$1" = --version ] && echo "dotile {version}" && exit\n{compile_script}\n')
        path.chmod(0o755)
        os.utime(path, (0, 0))
        monkeypatch.setenv("DOTILE_BIN", str(path.parent))

    return make


def has_h100():
    if not find_spec("torch"):
        return False
    import torch

    return torch.cuda.is_available() and torch.cuda.get_device_capability() == (9, 0)


@pytest.fixture
def target():
    return "sm_90"


@pytest.fixture
def mode():
    return "backend"


@pytest.fixture(params=["simulator", *["hardware"] * has_h100()])
def gpu(request, target, mode):
    import torch

    torch.manual_seed(0)
    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
    if request.param == "simulator":
        with dotile.simulate(target, mode=mode):
            yield
    elif target.startswith("sm_"):
        dotile.install(mode)
        # Triton's cache in memory does not tell architectures apart.
        for kernel in vars(request.module).values():
            if isinstance(kernel, triton.JITFunction):
                kernel.device_caches.clear()
        # PTX for an older GPU is then assembled for this one.
        with triton.knobs.runtime.scope():
            triton.knobs.runtime.override_arch = target.replace("_", "")
            yield
    else:
        pytest.skip("this GPU is NVIDIA's")
