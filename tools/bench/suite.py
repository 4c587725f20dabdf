"""The kernels that a benchmark runs on, and the command line that chooses them."""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, TypeVar

from dotile._command import CommandError, find_binary
from tools.kernels import catalog, peer

_scratch = tempfile.TemporaryDirectory(prefix="dotile-bench-")
SCRATCH = Path(_scratch.name)
T = TypeVar("T")


@dataclass(frozen=True)
class Kernel:
    """A folder as `python -m tools.kernels` writes it."""

    folder: Path
    facts: dict[str, Any]

    @staticmethod
    def read(folder: Path) -> "Kernel":
        return Kernel(folder, json.loads((folder / "peer.json").read_text()))

    @staticmethod
    def dump(case: catalog.Case) -> "Kernel":
        folder = SCRATCH / case.name
        peer.record(case, case.save(folder).kernel, compiled=False)
        return Kernel.read(folder)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def ttgir(self) -> Path:
        return self.folder / "kernel.ttgir"

    @property
    def target(self) -> str:
        return self.facts["target"].replace("hip:", "").replace("cuda:", "sm_")

    @property
    def is_amd(self) -> bool:
        return self.target.startswith("gfx")


def parser(description: str | None, corpus: bool = True) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--only", default="", metavar="PART", help="only kernels whose name contains this")
    if corpus:
        arguments.add_argument("--corpus", type=Path, metavar="DIR", help="a folder of dumps to use instead")
    return arguments


def select(options: argparse.Namespace, patterns: Sequence[str]) -> list[Kernel]:
    """The kernels of `--corpus`, or else fresh dumps of the project's cases that match `patterns`."""
    if options.corpus:
        folders = [path.parent for path in sorted(options.corpus.glob("*/peer.json"))]
        return [Kernel.read(folder) for folder in folders if options.only in folder.name]
    cases = [case for case in catalog.cases() if any(fnmatch(case.name, pattern) for pattern in patterns)]
    return [Kernel.dump(case) for case in cases if options.only in case.name]


def measure_each(kernels: Iterable[Kernel], measure: Callable[[Kernel], T]) -> Iterator[tuple[str, T]]:
    """Each kernel's name and figures. One that Dotile fails on is listed, so that it cannot go unseen."""
    try:
        find_binary()
    except FileNotFoundError as missing:
        sys.exit(str(missing))
    for kernel in kernels:
        try:
            yield kernel.name, measure(kernel)
        except CommandError as why:
            print(f"Left out `{kernel.name}`: {str(why).splitlines()[0]}\n")


# Kernels of the sizes and kinds that people tune.
USUAL = (
    "gemm-*",
    "attention-*",
    "persistent-*",
    "stream-k-*",
    "experts-*",
    "int4-*",
    "convolution-*",
    "paged-*",
)
