"""How compile time and memory grow: with the length of a kernel or a loop, with a tile, a row, and K of an FMA dot."""

from functools import partial
from typing import Any

from tools.bench import assembly, compilers, scales, suite, table
from tools.bench.table import Ratio, pair
from tools.kernels.catalog import Case
from tools.kernels.families import explicit, matmuls


def case(name: str, build: Any, warps: int = 4, stages: int = 2, **parameters: Any) -> Case:
    options = {"num_warps": warps, "num_stages": stages, "enable_fp_fusion": True}
    return Case(name, partial(build, **parameters), "gfx942", options, buffer_ops=False)


def cases() -> list[Case]:
    lengths = [case(f"products-{count}", matmuls.build_several, count=count) for count in (1, 2, 5, 10)]
    tiles = [
        case(f"tile-{m}x{m}x64-w2", matmuls.build_tiled, 2, 1, element="f16", size=(m, m, 128), tile=(m, m, 64))
        for m in (64, 128, 256)
    ]
    depths = [
        case(f"fma-f32-32x64x{k}", explicit.build_fma, element="f32", tile=(32, 64, k), per_thread=[2, 4])
        for k in (16, 32, 64, 128, 256)
    ]
    loops = [case(f"dots-in-a-loop-{count}", scales.build_long_loop, stages=1, count=count) for count in (16, 160)]
    rows = [case(f"softmax-{length}", scales.build_softmax, length=length) for length in (8192, 65536)]
    return lengths + tiles + depths + loops + rows


def main() -> None:
    parser = suite.parser(__doc__, corpus=False)
    parser.add_argument("--runs", type=int, default=1, help="timed runs of each")
    options = parser.parse_args()

    def measure(kernel: suite.Kernel) -> list[object]:
        ours = assembly.stats(compilers.dotile_code(kernel).asm)
        theirs = assembly.stats(compilers.triton_code(kernel).asm)
        cost = compilers.dotile_cost(kernel, "obj", options.runs)
        peer_ms = compilers.triton_ms(kernel, options.runs)["obj"]
        return [
            *(pair(cost.wall_ms, peer_ms), Ratio(peer_ms, cost.wall_ms)),
            pair(cost.peak_mb, compilers.triton_peak_mb(kernel)),
            *(pair(ours[figure], theirs[figure]) for figure in ("instructions", "vgpr_total", "scratch_bytes")),
        ]

    kernels = (suite.Kernel.dump(case) for case in cases() if options.only in case.name)
    table.show(
        f"Growth of compile time, Dotile / {compilers.TRITON}",
        ["Kernel", "To object, ms", "Speed-up", "Peak memory, MB", "Instructions", "VGPRs", "Spilled bytes"],
        [[name, *figures] for name, figures in suite.measure_each(kernels, measure)],
    )


if __name__ == "__main__":
    main()
