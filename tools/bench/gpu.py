"""Times four IEEE f32 contractions on an NVIDIA GPU, beside cuBLAS and Triton. Needs PyTorch."""

from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median

from tools.bench import gpu_kernels, table

SPEC = "gmk,gkn->gmn"
# Batch, M, N and K.
WORKLOADS = {
    "square": (1, 4096, 4096, 4096),
    "ragged": (1, 3000, 2500, 1900),
    "skinny": (1, 4, 8192, 8192),
    "batched-small": (16384, 16, 16, 16),
}
# The sizes that the second kernel learns only at the launch. It knows that they are multiples of 4.
DYNAMIC = {"square": "mnk", "ragged": "mnk", "skinny": "nk", "batched-small": "g"}
MEMORY_BOUND = ("skinny", "batched-small")
ROUNDS = 8


def prepare(folder: Path) -> None:
    for name, extents in WORKLOADS.items():
        for form, dynamic in (("static", ""), ("dynamic", DYNAMIC[name])):
            sizes = {axis: extent for axis, extent in zip("gmnk", extents, strict=True) if axis not in dynamic}
            module = gpu_kernels.write_contraction(folder / name / form, SPEC, "f32", sizes)
            flags = ["--multiple-of", ",".join(f"{axis}=4" for axis in dynamic)] if dynamic else []
            gpu_kernels.compile_into(module.parent, module, *flags)


def measure(folder: Path, name: str) -> list[object]:
    import torch
    from triton.testing import do_bench

    from tools.bench import gpu_peer

    batch, m, n, k = WORKLOADS[name]
    a, b = torch.randn(batch, m, k, device="cuda"), torch.randn(batch, k, n, device="cuda")
    out, want = torch.empty(batch, m, n, device="cuda"), a.double() @ b.double()

    def milliseconds(launch: Callable[[], object]) -> float:
        out.fill_(float("nan"))
        launch()
        if not (out - want).norm() / want.norm() < 1e-5:
            raise SystemExit(f"{name}: {launch} gives a wrong answer")
        return float(do_bench(launch, return_mode="median"))

    tiled = [partial(gpu_peer.multiply, a, b, out, tile) for tile in gpu_peer.TILES[name]]
    launches = [partial(gpu_kernels.load(folder / name / form), a, b, out) for form in ("static", "dynamic")]
    launches += [partial(torch.bmm, a, b, out=out), min(tiled, key=milliseconds)]
    # Taking turns, with another one first in each round, spreads the drift of the clocks over all of them.
    samples: list[list[float]] = [[] for _ in launches]
    for first, turn in product(range(ROUNDS), range(len(launches))):
        index = (first + turn) % len(launches)
        samples[index].append(milliseconds(launches[index]))
    static, dynamic, *peers = times = list(map(median, samples))
    if name in MEMORY_BOUND:
        unit, work, digits = "TB/s", 4e-9 * batch * (m * k + k * n + m * n), 2
    else:
        unit, work, digits = "TFLOP/s", 2e-9 * batch * m * n * k, 1
    rates = [f"{work / time:.{digits}f}" for time in times]
    return [name, unit, *rates, table.Ratio(min(peers), static), table.Ratio(min(peers), dynamic)]


def show(folder: Path) -> None:
    import torch
    import triton

    torch.backends.cuda.matmul.allow_tf32 = False
    table.show(
        f"f32 on {torch.cuda.get_device_name()}, with PyTorch {torch.__version__} and Triton {triton.__version__}",
        ["Workload", "Unit", "Static", "Dynamic", "cuBLAS", "Triton", "Static / best peer", "Dynamic / best peer"],
        [measure(folder, name) for name in WORKLOADS],
        means=False,
    )


if __name__ == "__main__":
    gpu_kernels.in_two_steps(gpu_kernels.parser(__doc__).parse_args(), prepare, show)
