"""Builds kernels, compiles them to assembly, and runs them in the simulator. Data are lists of bit patterns."""

import json
import struct
import subprocess
import sys
from pathlib import Path

TARGET, FOLDER = sys.argv[1], Path(sys.argv[2])
LANES = 32 if TARGET == "sm_90" else 64
CODES = {8: "B", 16: "H", 32: "I", 64: "Q"}


def width(ty):
    return 8 if ty.startswith("f8") or ty == "i1" else int(ty.lstrip("bfi"))


def run(body, buffers, warps=1, grid=1):
    """`buffers` maps each argument's name to its element type and contents. Returns the contents afterwards."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    kernel, launch, data, out = (FOLDER / name for name in ("kernel.mlir", "launch.json", "in.st", "out.st"))
    arguments = ", ".join(f"%{name}: !tt.ptr<{ty}> {{tt.divisibility = 16 : i32}}" for name, (ty, _) in buffers.items())
    target = "cuda:90" if TARGET == "sm_90" else f"hip:{TARGET}"
    attributes = f'"ttg.num-warps" = {warps} : i32, ttg.target = "{target}", "ttg.threads-per-warp" = {LANES} : i32'
    lines = [f"module attributes {{{attributes}}} {{", f"tt.func public @k({arguments}) {{", *body, "tt.return", "}}"]
    kernel.write_text("\n".join(lines))
    header, blob = {}, b""
    for name, (ty, bits) in buffers.items():
        packed = struct.pack(f"<{len(bits)}{CODES[width(ty)]}", *bits)
        offsets = [len(blob), len(blob) + len(packed)]
        header[name] = {"dtype": f"U{width(ty)}", "shape": [len(bits)], "data_offsets": offsets}
        blob += packed
    text = json.dumps(header).encode()
    data.write_bytes(struct.pack("<Q", len(text)) + text + blob)
    launch.write_text(json.dumps({"grid": [grid], "data": data.name, "args": [{"buffer": name} for name in buffers]}))
    subprocess.run(["dotile", "compile", kernel, "--emit", "asm", "-o", FOLDER / "kernel.s"], check=True)
    assembly = (FOLDER / "kernel.s").read_text()
    assert "s_swappc" not in assembly and ".extern .func" not in assembly, "the kernel calls a library"
    subprocess.run(["dotile", "run", kernel, "--launch", launch, "-o", out], check=True)
    raw = out.read_bytes()
    start = 8 + struct.unpack_from("<Q", raw)[0]
    header = json.loads(raw[8:start])
    return {
        name: struct.unpack_from(f"<{len(bits)}{CODES[width(ty)]}", raw, start + header[name]["data_offsets"][0])
        for name, (ty, bits) in buffers.items()
    }


def pointers(name, buffer, ty, tensor, offsets):
    """Lines that define %NAME. `tensor` makes a tensor type of an element type."""
    return [
        f"%{name}_base = tt.splat %{buffer} : !tt.ptr<{ty}> -> {tensor(f'!tt.ptr<{ty}>')}",
        f"%{name} = tt.addptr %{name}_base, {offsets} : {tensor(f'!tt.ptr<{ty}>')}, {tensor('i32')}",
    ]


def load(name, buffer, ty, tensor, offsets):
    at = f"{name}_at"
    return [*pointers(at, buffer, ty, tensor, offsets), f"%{name} = tt.load %{at} : {tensor(f'!tt.ptr<{ty}>')}"]


def store(value, buffer, ty, tensor, offsets):
    at = f"{buffer}_to"
    return [*pointers(at, buffer, ty, tensor, offsets), f"tt.store %{at}, {value} : {tensor(f'!tt.ptr<{ty}>')}"]


def elementwise(cases, per_thread):
    """Each case is an op, its operands as (type, contents), and its result type. In the op, {0} and {1} are the
    operands, and {x} and {y} the types of the first one and of the result. Returns each case's results."""
    block = LANES * per_thread
    layout = (
        f"#ttg.blocked<{{sizePerThread = [{per_thread}], threadsPerWarp = [{LANES}], warpsPerCTA = [1], order = [0]}}>"
    )

    def tensor(ty):
        return f"tensor<{block}x{ty}, {layout}>"

    grid = -(-max(len(operands[0][1]) for _, operands, _ in cases) // block)
    buffers = {}
    body = [
        f"%block = arith.constant {block} : i32",
        "%program = tt.get_program_id x : i32",
        "%start = arith.muli %program, %block : i32",
        f"%starts = tt.splat %start : i32 -> {tensor('i32')}",
        f"%range = tt.make_range {{start = 0 : i32, end = {block} : i32}} : {tensor('i32')}",
        f"%at = arith.addi %starts, %range : {tensor('i32')}",
    ]
    for case, (op, operands, result) in enumerate(cases):
        for index, (ty, bits) in enumerate(operands):
            buffers[f"in{case}_{index}"] = (ty, [*bits, *[0] * (grid * block - len(bits))])
            body += load(f"x{case}_{index}", f"in{case}_{index}", ty, tensor, "%at")
        names = [f"%x{case}_{index}" for index in range(len(operands))]
        body.append(f"%y{case} = " + op.format(*names, x=tensor(operands[0][0]), y=tensor(result)))
        buffers[f"out{case}"] = (result, [0] * (grid * block))
        body += store(f"%y{case}", f"out{case}", result, tensor, "%at")
    after = run(body, buffers, grid=grid)
    return [after[f"out{case}"][: len(operands[0][1])] for case, (_, operands, _) in enumerate(cases)]
