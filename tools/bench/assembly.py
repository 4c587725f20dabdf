"""Register, spill and instruction counts of AMDGPU assembly that holds one kernel.

Counts are static. Loops are found in the control-flow graph, so block placement does not matter. The hot
loop is, among the innermost loops with matrix or FMA instructions, the one with most of them.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

CLASSES = {
    "v_mfma": r"v_(mfma|smfmac)",
    "fma_dot": r"v_(pk_)?(fma|mac_f|mad_(f|mix|legacy_f)|mad[am]k_f)|v_dot\d",
    "ds_read": r"ds_(read|load)",
    "ds_write": r"ds_(write|store)",
    "global_loads": r"(global|buffer|flat)_load",
    "s_barrier": r"s_barrier",
    "s_waitcnt": r"s_waitcnt",
    # Products and sums left unfused, and integer multiply-adds, which address arithmetic uses too.
    "float_mul_add": r"v_(pk_)?(mul|add)_f(16|32|64)",
    "int_mad": r"v_(pk_)?mad_[iu]\d",
    "scratch_ops": r"scratch_(load|store)",
}

# Where each figure may be stated, best source first.
RESOURCES = {
    "vgpr": [r"; NumVgprs: (\d+)", r"\.num_vgpr, (\d+)$"],
    "agpr": [r"; NumAgprs: (\d+)", r"\.agpr_count:\s+(\d+)", r"\.num_agpr, (\d+)$"],
    "vgpr_total": [r"\.vgpr_count:\s+(\d+)", r"; TotalNumVgprs: (\d+)"],
    "sgpr": [r"\.sgpr_count:\s+(\d+)", r"; (?:Total)?NumSgprs: (\d+)"],
    "vgpr_spills": [r"\.vgpr_spill_count:\s+(\d+)"],
    "sgpr_spills": [r"\.sgpr_spill_count:\s+(\d+)"],
    "scratch_bytes": [r"\.private_segment_fixed_size:\s+(\d+)", r"; ScratchSize: (\d+)"],
}

LABEL = re.compile(r"([\w.$]+):\s*(.*)")
INSTRUCTION = re.compile(r"(s|v|ds|global|buffer|tbuffer|flat|scratch|image)_\w+")
LONG_BRANCH = re.compile(r"\(([\w.$]+)-\.Lpost_getpc")


@dataclass
class Block:
    label: str | None
    lines: list[str] = field(default_factory=list)
    target: str | None = None
    falls_through: bool = True


def parse_blocks(asm: str) -> list[Block]:
    code = re.sub(r"(?s)\.amdgpu_metadata.*?\.end_amdgpu_metadata", "", asm)
    blocks = [Block(None)]
    far_target = None
    for raw in code.splitlines():
        line = re.split(r";|//", raw, maxsplit=1)[0].strip()
        if label := LABEL.match(line):
            blocks.append(Block(label[1]))
            line = label[2]
        if not (instruction := INSTRUCTION.match(line)):
            continue
        opcode, block = instruction[0], blocks[-1]
        block.lines.append(line)
        if far := LONG_BRANCH.search(line):
            far_target = far[1]
        if opcode.startswith(("s_branch", "s_cbranch")):
            block.target = line.split()[-1]
        elif opcode.startswith("s_setpc"):
            block.target, far_target = far_target, None
        elif not opcode.startswith("s_endpgm"):
            continue
        block.falls_through = opcode.startswith("s_cbranch")
        blocks.append(Block(None))
    return blocks


def reach(start: int, edges: list[list[int]], within: set[int]) -> set[int]:
    """Blocks of `within` that are one or more edges away from `start`."""
    seen: set[int] = set()
    stack = [start]
    while stack:
        for node in edges[stack.pop()]:
            if node in within and node not in seen:
                seen.add(node)
                stack.append(node)
    return seen


def find_loops(blocks: list[Block]) -> list[set[int]]:
    """Every loop, nested ones included, as a set of block numbers."""
    numbers = {block.label: i for i, block in enumerate(blocks) if block.label}
    successors: list[list[int]] = [[] for _ in blocks]
    predecessors: list[list[int]] = [[] for _ in blocks]
    for i, block in enumerate(blocks):
        if block.target in numbers:
            successors[i].append(numbers[block.target])
        if block.falls_through and i + 1 < len(blocks):
            successors[i].append(i + 1)
        for successor in successors[i]:
            predecessors[successor].append(i)
    roots = [0] + [i for label, i in numbers.items() if not label.startswith(".L")]
    live = set(roots).union(*(reach(root, successors, set(range(len(blocks)))) for root in roots))

    def cycles(region: set[int]) -> Iterator[set[int]]:
        while region:
            node = min(region)
            loop = reach(node, successors, region) & reach(node, predecessors, region)
            region = region - loop - {node}
            if loop:
                yield loop
                headers = {i for i in loop if (set(predecessors[i]) & live) - loop}
                yield from cycles(loop - (headers or {node}))

    return list(cycles(live))


def count(blocks: list[Block]) -> dict[str, int]:
    opcodes = [line.split()[0] for block in blocks for line in block.lines]
    counts = {"instructions": len(opcodes)}
    for name, pattern in CLASSES.items():
        counts[name] = sum(1 for opcode in opcodes if re.match(pattern, opcode))
    return counts


def hot_loop(blocks: list[Block]) -> list[Block] | None:
    loops = [(loop, count([blocks[i] for i in loop])) for loop in find_loops(blocks)]
    # The second group serves dots lowered to separate multiplies and adds, or to integer mads.
    for group in (("v_mfma", "fma_dot"), ("float_mul_add", "int_mad")):
        busy = [(loop, counts) for loop, counts in loops if any(counts[name] for name in group)]
        innermost = [(loop, counts) for loop, counts in busy if not any(other < loop for other, _ in busy)]
        if innermost:
            loop, _ = max(
                innermost,
                key=lambda found: (
                    found[1]["v_mfma"] > 0,
                    sum(found[1][name] for name in group),
                    found[1]["instructions"],
                ),
            )
            return [blocks[i] for i in sorted(loop)]
    return None


def stats(asm: str) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for name, patterns in RESOURCES.items():
        found = (re.findall(pattern, asm, re.MULTILINE) for pattern in patterns)
        result[name] = next((max(map(int, values)) for values in found if values), None)
    blocks = parse_blocks(asm)
    result["instructions"] = count(blocks)["instructions"]
    loop = hot_loop(blocks)
    result["hot_loop"] = loop and count(loop)
    return result
