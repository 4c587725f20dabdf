"""The hot loops of MFMA kernels beside Triton's: instructions, modelled cycles, registers and LDS."""

from tools.bench import assembly, compilers, model, suite, table
from tools.bench.table import Ratio, pair


def measure(kernel: suite.Kernel) -> list[object] | None:
    """Counts are for each MFMA, since either compiler may unroll. None if the dots are in no loop."""
    codes = compilers.dotile_code(kernel), compilers.triton_code(kernel)
    stats = [assembly.stats(code.asm) for code in codes]
    if not all(side["hot_loop"] and side["hot_loop"]["v_mfma"] for side in stats):
        return None
    ours, theirs = (side["hot_loop"]["instructions"] / side["hot_loop"]["v_mfma"] for side in stats)
    row: list[object] = [pair(ours, theirs, 1), Ratio(ours, theirs)]
    if kernel.target == model.TARGET:
        ours, theirs = (model.cycles_per_mfma(code.asm) for code in codes)
        row += [pair(ours, theirs, 1), Ratio(theirs, ours)]
    else:
        row += ["-", "-"]
    ours, theirs = (side["vgpr_total"] for side in stats)
    row += [pair(ours, theirs), Ratio(ours, theirs), pair(codes[0].shared, codes[1].shared)]
    return [*row, pair(stats[0]["scratch_bytes"], stats[1]["scratch_bytes"])]


def main() -> None:
    options = suite.parser(__doc__).parse_args()
    kernels = [kernel for kernel in suite.select(options, suite.USUAL) if kernel.facts["path"] == "mfma"]
    table.show(
        f"Hot loops, Dotile / {compilers.TRITON}",
        [
            *("Kernel", "Instructions per MFMA", "Ratio", "Modelled cycles per MFMA", "Speed-up"),
            *("VGPRs", "Ratio", "LDS bytes", "Spilled bytes"),
        ],
        [[name, *figures] for name, figures in suite.measure_each(kernels, measure) if figures],
    )


if __name__ == "__main__":
    main()
