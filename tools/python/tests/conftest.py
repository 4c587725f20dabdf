import os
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
