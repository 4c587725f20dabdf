"""Cycles of a hot loop in LLVM's model of one gfx942 wave. It is a model, not hardware."""

import re
import shutil
import subprocess

from tools.bench import assembly

# llvm-mca 22 can hang on its model of gfx90a.
TARGET = "gfx942"


def _cycles(lines: list[str], iterations: int) -> int:
    tool = shutil.which("llvm-mca-22") or "llvm-mca"
    command = [tool, "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={TARGET}", f"-iterations={iterations}"]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, timeout=120)
    total = re.search(r"Total Cycles:\s+(\d+)", done.stdout)
    if not total:
        raise RuntimeError(f"llvm-mca failed: {done.stderr[:300]}")
    return int(total[1])


def cycles_per_mfma(asm: str) -> float:
    """The steady state: taking a difference cancels the start and the tail."""
    loop = assembly.hot_loop(assembly.parse_blocks(asm)) or []
    lines = [line for block in loop for line in block.lines if not re.match("s_c?branch", line)]
    mfmas = sum(line.startswith("v_mfma") for line in lines)
    return (_cycles(lines, 40) - _cycles(lines, 20)) / 20 / mfmas
