"""Records what Triton itself makes of a dump: `peer.json`, and for AMD its LLVM IR as `peer.ll`."""

import json
import re
import struct
from pathlib import Path
from typing import Any

import triton
from triton import knobs

from dotile._frontend import gpu_target
from tools.bench import assembly
from tools.kernels.catalog import Case


def dot_path(ttgir: str) -> str:
    """`mfma`, `fma`, both or neither, read from the layout of each dot's result."""
    aliases = dict(re.findall(r"(?m)^(#\w+) = #ttg\.(\w+)", ttgir))
    layouts = re.findall(r"= (?:tt\.dot|ttng\.warp_group_dot).* -> tensor<[^,]+, (#\w+)>", ttgir)
    names = {"blocked": "fma", "amd_mfma": "mfma"}
    return "+".join(sorted({names.get(aliases[layout], aliases[layout]) for layout in layouts})) or "none"


def for_llvm_22(llvm_ir: str) -> str:
    """Spell the float literals of newer LLVMs as LLVM 22 does, bit for bit."""

    def as_double(match: re.Match[str]) -> str:
        (value,) = struct.unpack(">f", bytes.fromhex(match[1]))
        return "0x" + struct.pack(">d", value).hex().upper()

    text = re.sub(r"\bf0x([0-9A-F]{8})\b", as_double, llvm_ir)
    text = text.replace("bfloat +nan(0x3F)", "bfloat 0xR7FFF")
    text = re.sub(r"\bf(0x[0-9A-F]{16})\b", r"\1", text)
    for word, top in (("-inf", "FFF0"), ("+inf", "7FF0"), ("-qnan", "FFF8"), ("+qnan", "7FF8")):
        text = re.sub(rf"(?m)(?<= ){re.escape(word)}(?=[,)> ]|$)", f"0x{top}000000000000", text)
    return text


def describe(case: Case, kernel: Path) -> dict[str, Any]:
    """What is known without compiling any further."""
    target = gpu_target(case.target)
    return {
        "version": triton.__version__,
        "target": f"{target.backend}:{target.arch}",
        "tier": 2,
        "path": dot_path(kernel.read_text()),
        "num_warps": case.options["num_warps"],
        "options": case.options,
    }


def record(case: Case, kernel: Path, compiled: bool) -> None:
    peer = describe(case, kernel)
    if compiled:
        with knobs.compilation.scope():
            knobs.compilation.disable_line_info = True
            result = triton.compile(str(kernel), target=gpu_target(case.target), options=case.options)
        peer["shared"] = result.metadata.shared
        if "amdgcn" in result.asm:
            peer |= assembly.stats(result.asm["amdgcn"])
            kernel.with_name("peer.ll").write_text(for_llvm_22(result.asm["llir"]))
    kernel.with_name("peer.json").write_text(json.dumps(peer, indent=2) + "\n")
