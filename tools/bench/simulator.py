"""Time to compile, simulate and judge a 512x512x512 f16 MFMA product, with every check on."""

import argparse
import os
from functools import partial

from dotile._command import find_binary
from tools.bench import process, suite, table
from tools.kernels.catalog import Case
from tools.kernels.families import matmuls

TILES = ((64, 64, 32), (128, 128, 32), (128, 128, 64))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=512, help="M, N and K")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each")
    options = parser.parse_args()

    def dump(tile: tuple[int, int, int]) -> suite.Kernel:
        build = partial(matmuls.build_tiled, element="f16", size=(options.size,) * 3, tile=tile)
        knobs = {"num_warps": 4, "num_stages": 2, "enable_fp_fusion": True}
        return suite.Kernel.dump(Case("x".join(map(str, tile)), build, "gfx942", knobs, buffer_ops=True))

    def measure(kernel: suite.Kernel) -> list[str]:
        command = (find_binary(), "run", kernel.ttgir, "--launch", kernel.folder / "launch.json")
        cost = process.cost(*command, runs=options.runs)
        return [f"{cost.wall_ms / 1000:.2f}", f"{cost.cpu_ms / 1000:.2f}", f"{cost.peak_mb:.0f}"]

    size, cores = options.size, len(os.sched_getaffinity(0))
    table.show(
        f"Simulating a {size}x{size}x{size} f16 product on {cores} cores",
        ["Tile", "Seconds", "CPU seconds", "Peak memory, MB"],
        [[name, *figures] for name, figures in suite.measure_each(map(dump, TILES), measure)],
        means=False,
    )


if __name__ == "__main__":
    main()
