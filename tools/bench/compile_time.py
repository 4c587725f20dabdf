"""Compile time and peak memory: Dotile's whole process against Triton's stages, warm and in process."""

import triton

from tools.bench import compilers, suite, table
from tools.bench.table import Ratio, pair


def main() -> None:
    parser = suite.parser(__doc__)
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each, after one untimed")
    options = parser.parse_args()
    kernels = [k for k in suite.select(options, suite.USUAL) if k.is_amd and k.facts["version"] == triton.__version__]

    peaks: list[float] = []

    def measure(kernel: suite.Kernel) -> list[object]:
        compilers.dotile_cost(kernel, "obj", 1)
        compilers.triton_ms(kernel, 1)
        obj, llvm = (compilers.dotile_cost(kernel, emit, options.runs) for emit in ("obj", "llvm"))
        peer = compilers.triton_ms(kernel, options.runs)
        peer_mb = compilers.triton_peak_mb(kernel)
        peaks.append(obj.peak_mb)
        return [
            *(pair(obj.wall_ms, peer["obj"]), Ratio(peer["obj"], obj.wall_ms)),
            *(pair(llvm.wall_ms, peer["llvm"]), Ratio(peer["llvm"], llvm.wall_ms)),
            *(pair(obj.peak_mb, peer_mb), Ratio(obj.peak_mb, peer_mb)),
        ]

    table.show(
        f"Compile time, Dotile / {compilers.TRITON}",
        ["Kernel", "To object, ms", "Speed-up", "To LLVM IR, ms", "Speed-up", "Peak memory, MB", "Ratio"],
        [[name, *figures] for name, figures in suite.measure_each(kernels, measure)],
    )
    if peaks:
        print(f"Dotile's highest peak is {max(peaks):.0f} MB.")


if __name__ == "__main__":
    main()
