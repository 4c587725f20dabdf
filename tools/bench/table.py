"""Markdown tables that end in geometric means."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean


@dataclass(frozen=True)
class Ratio:
    """A cell that is averaged at the foot of its column."""

    above: float
    below: float

    @property
    def value(self) -> float | None:
        return self.above / self.below if self.above and self.below else None

    def __str__(self) -> str:
        return "-" if self.value is None else f"{self.value:.2f}"


def pair(first: float, second: float, digits: int = 0) -> str:
    return f"{first:.{digits}f} / {second:.{digits}f}"


def show(title: str, header: Sequence[str], rows: Sequence[Sequence[object]], means: bool = True) -> None:
    print(f"### {title}\n")
    if not rows:
        print("No kernel of this kind was measured.\n")
        return
    foot = [f"**Geometric mean of {len(rows)}**", *map(_mean, list(zip(*rows, strict=True))[1:])]
    for row in (header, ["---", *["---:"] * (len(header) - 1)], *rows, *[foot] * means):
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)


def _mean(column: Sequence[object]) -> str:
    values = [cell.value for cell in column if isinstance(cell, Ratio) and cell.value is not None]
    return f"**{geometric_mean(values):.2f}**" if values else ""
