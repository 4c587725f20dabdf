"""The two compilers, each taken from a dump to code."""

import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import triton
from triton._C.libtriton import ir
from triton.backends.compiler import Language
from triton.compiler import make_backend

from dotile._command import find_binary, run
from dotile._frontend import gpu_target, own_stages
from tools.bench import process
from tools.bench.suite import SCRATCH, Kernel

TRITON = f"Triton {triton.__version__}"
TRITON_ALONE = """
import json, sys, triton
from dotile._frontend import gpu_target
triton.knobs.compilation.always_compile = True
triton.knobs.cache.dir = sys.argv[4]
triton.compile(sys.argv[1], target=gpu_target(sys.argv[2]), options=json.loads(sys.argv[3]))
"""


@dataclass(frozen=True)
class Code:
    asm: str
    shared: int


def dotile_code(kernel: Kernel, *flags: str) -> Code:
    facts = SCRATCH / "metadata.json"
    asm = run(find_binary(), "compile", kernel.ttgir, "--emit", "asm", "-o", "-", "--metadata", facts, *flags)
    return Code(asm, json.loads(facts.read_text())["shared"])


def dotile_cost(kernel: Kernel, emit: str, runs: int, *flags: str) -> process.Cost:
    """The whole process, from its start."""
    command = (find_binary(), "compile", kernel.ttgir, "--emit", emit, "-o", SCRATCH / "out", *flags)
    return process.cost(*command, runs=runs)


def _for_triton(kernel: Kernel) -> Path:
    """The dump in the installed Triton's syntax."""
    if kernel.facts["version"] == triton.__version__:
        return kernel.ttgir
    reprinted = SCRATCH / "reprinted.ttgir"
    run(find_binary("dotile-opt"), kernel.ttgir, "-o", reprinted)
    return reprinted


def _triton_stages(kernel: Kernel) -> tuple[Code, dict[str, float]]:
    """Triton's stages from TTGIR on, in this process and past its cache, with the milliseconds of each."""
    source, target = _for_triton(kernel), gpu_target(kernel.target)
    backend = make_backend(target)
    options = backend.parse_options(dict(kernel.facts["options"]))
    stages = own_stages(backend, options, Language.TRITON)
    metadata = {"target": target, **options.__dict__}
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)

    def parse(path: Path, metadata: dict[str, Any]) -> Any:
        module = ir.parse_mlir_module(str(path), context)
        module.context = context
        return module

    stages["parse"] = parse
    value, outputs, times = source, {}, {}
    for stage in ("parse", "llir", "amdgcn", "hsaco"):
        start = time.perf_counter()
        value = outputs[stage] = stages[stage](value, metadata)
        times[stage] = 1000 * (time.perf_counter() - start)
    return Code(str(outputs["amdgcn"]), metadata["shared"]), times


def triton_code(kernel: Kernel) -> Code:
    return _triton_stages(kernel)[0]


def triton_ms(kernel: Kernel, runs: int) -> dict[str, float]:
    """Median times to `llvm` and to `obj`. Starting Python and making an MLIR context are not counted."""
    samples = [_triton_stages(kernel)[1] for _ in range(runs)]
    return {
        "llvm": median(times["parse"] + times["llir"] for times in samples),
        "obj": median(sum(times.values()) for times in samples),
    }


def triton_peak_mb(kernel: Kernel) -> float:
    """Peak memory of a Python process that imports Triton and compiles this kernel."""
    arguments = (_for_triton(kernel), kernel.target, json.dumps(kernel.facts["options"]), SCRATCH / "cache")
    return process.cost(sys.executable, "-c", TRITON_ALONE, *arguments).peak_mb
