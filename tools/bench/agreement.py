"""Checks that an NVIDIA GPU, the simulator and NumPy agree, on Triton's dumps and on contractions.

Needs PyTorch and CuPy, and 20 GB of GPU memory.
"""

import argparse
import json
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (lets numpy name bfloat16)
import numpy as np
from safetensors.numpy import load_file, save_file

from dotile._arrays import DTYPES
from dotile._command import CommandError, find_binary, run
from tools.bench import gpu_kernels

# The spec, the type, the sizes, those that are dynamic, and flags.
CONTRACTIONS = """
mk,kn->mn f32 m=256,n=256,k=128 -
mk,kn->mn f32 m=300,n=252,k=100 - --tile=64x128x16
mk,kn->mn f32 m=131,n=257,k=67 mnk
mk,nk->nm f32 m=132,n=260,k=68 mnk --multiple-of=m=4,n=4,k=4
km,kn->mn f32 m=70,n=90,k=50 mnk --stages=2
km,nk->mn f32 m=70,n=90,k=50 - --staging=registers
mk,kn->mn f16 m=150,n=130,k=70 mnk
mk,nk->nm bf16 m=65,n=33,k=129 -
gmk,gkn->gmn i8 g=3,m=17,n=40,k=100 gmnk
mjk,jkn->mn f64 m=20,n=24,j=3,k=11 mjkn
mjk,kjn->mn f32 m=40,n=24,j=3,k=11 -
bhqd,bhkd->bhqk f16 b=2,h=3,q=20,k=37,d=32 bhqk
bqhd,bkhd->bhqk f32 b=2,h=3,q=20,k=37,d=32 -
prqs,qpsr->pqr f16 p=2,q=3,r=5,s=7 pqrs
mkg,kng->mng f32 g=24,m=5,n=6,k=7 -
gmk,gkn->gmn f32 g=101,m=16,n=16,k=16 g
gmk,gkn->gmn f64 g=77,m=3,n=3,k=3 -
mk,kn->mn f32 m=1,n=200,k=512 -
mk,kn->mn f32 m=4,n=300,k=4100 -
mk,k->m f16 m=100,k=300 -
k,k-> f32 k=100003 -
mk,kn->mn i8 m=33,n=40,k=3000 k --split-k=7
mk,kn->mn f32 m=1,n=1,k=1 mnk
mk,kn->mn f32 m=5,n=7,k=0 mnk
mk,kn->mn f32 m=0,n=7,k=5 mnk
"""
# Too large to simulate: in each, one tensor has more than 2^31 elements.
HUGE = """
mk,kn->mn f32 m=33554500,n=16,k=65 mnk
mk,kn->mn f16 m=47000,n=47001,k=3 -
km,kn->mn i8 m=40,n=2200,k=1000000 -
k,k-> i8 k=2200000000 -
"""


def prepare_contraction(folder: Path, line: str) -> None:
    spec, dtype, extents, dynamic, *flags = line.split()
    sizes = {axis: int(extent) for axis, extent in (pair.split("=") for pair in extents.split(","))}
    static = {axis: extent for axis, extent in sizes.items() if axis not in dynamic}
    module = gpu_kernels.write_contraction(folder, spec, dtype, static)
    gpu_kernels.compile_into(folder, module, *flags)
    shapes = [[sizes[axis] for axis in axes] for axes in spec.split("->")[0].split(",")]
    (folder / "case.json").write_text(json.dumps({"line": line, "spec": spec, "dtype": dtype, "shapes": shapes}))
    if line in CONTRACTIONS.splitlines():
        # Sums of small integers are exact in any order.
        a, b = (np.random.default_rng(seed).integers(-4, 5, shape) for seed, shape in enumerate(shapes))
        save_file({"a": a.astype(DTYPES[dtype]), "b": b.astype(DTYPES[dtype])}, folder / "data.safetensors")
        outputs = ("--data", folder / "data.safetensors", "-o", folder / "simulated.safetensors")
        run(find_binary(), "run", module, "--target", "sm_90", *outputs, *flags)


def prepare_dump(folder: Path, source: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(source / "launch.json", folder)
    shutil.copy(source / json.loads((source / "launch.json").read_text())["data"], folder / "data.safetensors")
    gpu_kernels.compile_into(folder, source / "kernel.ttgir")
    outputs = ("--launch", source / "launch.json", "-o", folder / "simulated.safetensors")
    run(find_binary(), "run", source / "kernel.ttgir", *outputs)


def prepare(options: argparse.Namespace, folder: Path) -> None:
    from tools.bench import suite

    lines = [line for line in (CONTRACTIONS + HUGE).splitlines() if line and options.only in line]
    for index, line in enumerate(lines):
        prepare_contraction(folder / f"contraction-{index:02}", line)
    for kernel in suite.select(options, ["*-sm90-*"]):
        try:
            if not kernel.is_amd:
                prepare_dump(folder / kernel.name, kernel.folder)
        except CommandError as why:
            shutil.rmtree(folder / kernel.name)
            print(f"Left out `{kernel.name}`: {str(why).splitlines()[0]}")


def to_torch(array: np.ndarray, dtype: str) -> Any:
    import torch

    # By way of bytes, since PyTorch reads neither bfloat16 nor 8-bit floats from NumPy.
    flat = torch.empty(array.size, dtype=getattr(torch, DTYPES[dtype]), device="cuda")
    flat.view(torch.uint8).copy_(torch.from_numpy(np.frombuffer(array.tobytes(), np.uint8).copy()))
    return flat.reshape(array.shape)


def check_contraction(folder: Path, case: dict[str, Any]) -> bool:
    import cupy

    data, kernel = load_file(folder / "data.safetensors"), gpu_kernels.load(folder)
    results = [kernel(*(to_torch(data[name], case["dtype"]) for name in "ab")).cpu().numpy()]
    if case["dtype"] != "bf16":
        results.append(kernel(cupy.asarray(data["a"]), cupy.asarray(data["b"])).get())
    results.append(load_file(folder / "simulated.safetensors")["out"])
    want = np.einsum(case["spec"], data["a"].astype(np.float64), data["b"].astype(np.float64))
    return all(np.array_equal(result, want) for result in results)


def check_huge(folder: Path, case: dict[str, Any]) -> bool:
    """Against PyTorch's f64 product, a piece at a time along the longest axis."""
    import torch

    dtype = getattr(torch, DTYPES[case["dtype"]])
    a, b = (torch.randint(-1, 2, shape, dtype=dtype, device="cuda") for shape in case["shapes"])
    out, letters = gpu_kernels.load(folder)(a, b), case["spec"].replace("->", ",").split(",")
    extent, axis = max(zip([*a.shape, *b.shape], letters[0] + letters[1], strict=True))
    total, step = 0, -(-extent // 32)
    for start in range(0, extent, step):
        x, y, got = (
            tensor.narrow(axes.index(axis), start, min(step, extent - start)) if axis in axes else tensor
            for tensor, axes in zip((a, b, out), letters, strict=True)
        )
        want = torch.einsum(case["spec"], x.double(), y.double())
        if axis not in letters[2]:
            total += want
        elif not torch.equal(got.double(), want):
            return False
    return axis in letters[2] or torch.equal(out.double(), total)


def check_dump(folder: Path) -> bool:
    import torch

    launch, kernel = json.loads((folder / "launch.json").read_text()), gpu_kernels.load(folder)
    data, simulated = load_file(folder / "data.safetensors"), load_file(folder / "simulated.safetensors")
    buffers: dict[str, Any] = {}

    def argument(given: dict[str, Any], parameter: dict[str, Any]) -> Any:
        if "buffer" not in given:
            (value,) = given.values()
            return float(value) if isinstance(value, str) else value
        if given["buffer"] not in buffers:
            buffers[given["buffer"]] = to_torch(data[given["buffer"]], parameter["type"][1:]).flatten()
        return buffers[given["buffer"]][given.get("offset", 0) :]

    kernel.launch(launch["grid"], *map(argument, launch["args"], kernel.metadata["arguments"]))

    def holds(rule: dict[str, Any]) -> bool:
        want = data[rule["equals"]]
        got = buffers[rule["buffer"]].view(torch.uint8).cpu().numpy().view(want.dtype).reshape(want.shape)
        close = partial(np.allclose, rtol=rule["rtol"], atol=rule["atol"])
        return all(close(x.astype(np.float64), want.astype(np.float64)) for x in (got, simulated[rule["buffer"]]))

    return all(map(holds, launch["expect"]))


def check(folder: Path) -> None:
    checks: dict[str, Callable[[], bool]] = {}
    for place in sorted(folder.iterdir()):
        if (place / "launch.json").exists():
            checks[place.name] = partial(check_dump, place)
        else:
            case = json.loads((place / "case.json").read_text())
            is_simulated = (place / "simulated.safetensors").exists()
            checks[case["line"]] = partial(check_contraction if is_simulated else check_huge, place, case)
    wrong = [name for name, agrees in checks.items() if not agrees()]
    print(*(f"{name}: disagrees" for name in wrong), f"{len(checks) - len(wrong)} of {len(checks)} agree", sep="\n")
    sys.exit(1 if wrong or not checks else 0)


def main() -> None:
    parser = gpu_kernels.parser(__doc__)
    parser.add_argument("--only", default="", metavar="PART", help="only cases whose name contains this")
    parser.add_argument("--corpus", type=Path, metavar="DIR", help="a folder of dumps to use instead of the project's")
    options = parser.parse_args()
    gpu_kernels.in_two_steps(options, partial(prepare, options), check)


if __name__ == "__main__":
    main()
