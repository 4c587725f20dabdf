"""Small and skinny dots on the FMA path beside Triton's: LDS, barriers, loop instructions and registers."""

from dotile._command import find_binary, run
from tools.bench import assembly, compilers, suite, table
from tools.bench.table import Ratio, pair
from tools.bench.unrolling import tiles_per_trip


def measure(kernel: suite.Kernel) -> list[object] | None:
    """None if the dots are in no loop."""
    codes = compilers.dotile_code(kernel), compilers.triton_code(kernel)
    ours, theirs = stats = [assembly.stats(code.asm) for code in codes]
    if not (ours["hot_loop"] and theirs["hot_loop"]):
        return None
    sources = (
        run(find_binary(), "compile", kernel.ttgir, "--emit", "ttgir", "-o", "-"),
        kernel.ttgir.read_text(),
    )
    tiles = [tiles_per_trip(source, code.asm) for source, code in zip(sources, codes, strict=True)]

    def per_tile(figure: str) -> tuple[float, float]:
        return stats[0]["hot_loop"][figure] / tiles[0], stats[1]["hot_loop"][figure] / tiles[1]

    return [
        pair(codes[0].shared, codes[1].shared),
        pair(*per_tile("s_barrier")),
        *(pair(*per_tile("instructions")), Ratio(*per_tile("instructions"))),
        *(pair(ours["vgpr_total"], theirs["vgpr_total"]), Ratio(ours["vgpr_total"], theirs["vgpr_total"])),
        pair(ours["scratch_bytes"], theirs["scratch_bytes"]),
    ]


def main() -> None:
    options = suite.parser(__doc__).parse_args()
    kernels = [k for k in suite.select(options, ("skinny-*", "long-fma-*")) if k.is_amd and k.facts["path"] == "fma"]
    table.show(
        f"FMA dots, Dotile / {compilers.TRITON}",
        [
            *("Kernel", "LDS bytes", "Barriers per K tile", "Instructions per K tile", "Ratio"),
            *("VGPRs", "Ratio", "Spilled bytes"),
        ],
        [[name, *figures] for name, figures in suite.measure_each(kernels, measure) if figures],
    )


if __name__ == "__main__":
    main()
