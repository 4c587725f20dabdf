"""Kernels for the GPU scripts, which can be compiled on one machine and run on another."""

import argparse
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

import dotile
from dotile._command import find_binary, run


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    steps = arguments.add_mutually_exclusive_group()
    steps.add_argument("--prepare", type=Path, metavar="DIR", help="only compile, into DIR; needs no GPU")
    steps.add_argument("--prepared", type=Path, metavar="DIR", help="only run what DIR holds; needs no dotile")
    return arguments


def in_two_steps(options: argparse.Namespace, prepare: Callable[[Path], None], use: Callable[[Path], None]) -> None:
    with tempfile.TemporaryDirectory(prefix="dotile-gpu-") as scratch:
        folder = options.prepare or options.prepared or Path(scratch)
        if not options.prepared:
            prepare(folder)
        if not options.prepare:
            use(folder)


def write_contraction(folder: Path, spec: str, dtype: str, sizes: Mapping[str, int]) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    module = folder / "contraction.mlir"
    run(find_binary(), "einsum", spec, "--dtype", dtype, *(f"--size={a}={n}" for a, n in sizes.items()), "-o", module)
    return module


def compile_into(folder: Path, module: Path, *flags: str) -> None:
    outputs = ("-o", folder / "kernel.ptx", "--metadata", folder / "kernel.json")
    run(find_binary(), "compile", module, "--target", "sm_90", "--emit", "asm", *outputs, *flags)


def load(folder: Path) -> dotile.Kernel:
    return dotile.Kernel(folder / "kernel.ptx", folder / "kernel.json")
