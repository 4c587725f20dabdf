"""Refinement and ordering, on against off, on MFMA loops for gfx942. Cycles are modelled, not measured."""

from tools.bench import assembly, compilers, model, suite, table
from tools.bench.table import Ratio, pair

FLAGS = ((), ("--no-refine",))
LONG_LOOP = 16


def main() -> None:
    parser = suite.parser(__doc__)
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each")
    options = parser.parse_args()

    def measure(kernel: suite.Kernel) -> tuple[int, list[object]]:
        """The number of MFMAs in the unrefined loop, and the row."""
        listings = [compilers.dotile_code(kernel, *flags).asm for flags in FLAGS]
        on, off = map(assembly.stats, listings)
        if not all(side["hot_loop"] and side["hot_loop"]["v_mfma"] for side in (on, off)):
            return 0, []
        cycles_on, cycles_off = map(model.cycles_per_mfma, listings)
        ms_on, ms_off = (compilers.dotile_cost(kernel, "obj", options.runs, *flags).wall_ms for flags in FLAGS)
        return off["hot_loop"]["v_mfma"], [
            *(pair(cycles_on, cycles_off, 1), Ratio(cycles_off, cycles_on)),
            f"{model.cycles_per_mfma(compilers.triton_code(kernel).asm):.1f}",
            *(pair(on["vgpr_total"], off["vgpr_total"]), Ratio(on["vgpr_total"], off["vgpr_total"])),
            pair(on["hot_loop"]["s_barrier"], off["hot_loop"]["s_barrier"]),
            *(pair(ms_on, ms_off), Ratio(ms_on, ms_off)),
        ]

    kernels = [k for k in suite.select(options, suite.USUAL) if k.target == model.TARGET and k.facts["path"] == "mfma"]
    rows = [(mfmas, [name, mfmas, *row]) for name, (mfmas, row) in suite.measure_each(kernels, measure) if mfmas]
    header = [
        *("Kernel", "MFMAs", "Modelled cycles per MFMA", "Speed-up", f"{compilers.TRITON}'s cycles"),
        *("VGPRs", "Ratio", "Barriers in the loop", "To object, ms", "Ratio"),
    ]
    title = "Refinement on / off, in loops with"
    table.show(f"{title} {LONG_LOOP} or more MFMAs", header, [row for n, row in rows if n >= LONG_LOOP])
    table.show(f"{title} fewer", header, [row for n, row in rows if n < LONG_LOOP])


if __name__ == "__main__":
    main()
