"""The list of cases: each is a problem, a way to compile it, and the Triton that is installed."""

import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, TypeVar

import numpy as np
import triton

import dotile

TRITON = tuple(int(part) for part in triton.__version__.split(".")[:2])
KNOBS = {"w": "num_warps", "s": "num_stages", "n": "matrix_instr_nonkdim", "k": "kpack", "c": "num_ctas"}


@dataclass(frozen=True)
class Launch:
    kernel: Any
    grid: tuple[int, ...]
    # By parameter name, constexprs included.
    arguments: dict[str, Any]
    expect: dict[str, Any]


@dataclass(frozen=True)
class Case:
    name: str
    build: Callable[[np.random.Generator], Launch]
    target: str
    options: dict[str, Any]
    buffer_ops: bool

    def launch(self) -> Launch:
        return self.build(np.random.default_rng(zlib.crc32(self.name.encode())))

    def save(self, folder: Path) -> dotile.Saved:
        launch = self.launch()
        saved = dotile.save(
            launch.kernel,
            folder,
            grid=launch.grid,
            kwargs=launch.arguments | self.options,
            target=self.target,
            expect=launch.expect,
            buffer_ops=self.buffer_ops,
        )
        # Bare file names in locations make a dump the same on every machine.
        saved.kernel.write_text(re.sub(r'"[^"]*/([^"/]+\.py)"', r'"\1"', saved.kernel.read_text()))
        return saved


_cases: list[Case] = []
Builder = TypeVar("Builder", bound=Callable[..., Launch])


def problem(name: str, on: str, when: bool = True, **parameters: Any) -> Callable[[Builder], Builder]:
    """Register `build(rng, **parameters)` once for each word of `on`, such as `w2s1-buf-gfx942`.

    A word ends in the target. `buf` turns buffer ops on, and each letter of `KNOBS` sets that option.
    """

    def register(build: Builder) -> Builder:
        for word in on.split() if when else []:
            *knobs, target = word.split("-")
            options: dict[str, Any] = {"num_warps": 4, "num_stages": 2, "enable_fp_fusion": True}
            options |= {KNOBS[key]: int(n) for key, n in re.findall(r"([a-z])(\d+)", "".join(knobs))}
            full_name = f"{name}-{word}-t{TRITON[0]}{TRITON[1]}"
            bound = partial(build, **parameters)
            _cases.append(Case(full_name, bound, target.replace("sm", "sm_"), options, "buf" in knobs))
        return build

    return register


def cases() -> list[Case]:
    for family in iter_modules([str(Path(__file__).with_name("families"))]):
        import_module(f"{__package__}.families.{family.name}")
    return sorted(_cases, key=lambda case: case.name)
