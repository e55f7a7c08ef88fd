"""Results, as they are printed and saved."""

import math
from dataclasses import dataclass, field

Cell = str | int | float | None


def show(cell: Cell) -> str:
    """A count exactly, and a measurement to three significant digits."""
    if cell is None:
        return "-"
    if isinstance(cell, str):
        return cell
    if isinstance(cell, int) or cell == 0:
        return f"{cell:,.0f}"
    decimals = min(3, 2 - math.floor(math.log10(abs(cell))))
    return f"{round(cell, decimals):,.{max(decimals, 0)}f}"


@dataclass
class Table:
    title: str
    columns: list[str]
    rows: list[list[Cell]] = field(default_factory=list)
    samples: dict[str, list[float]] = field(default_factory=dict)  # What each median was taken from.

    def add(self, *cells: Cell) -> None:
        self.rows.append(list(cells))

    def markdown(self) -> str:
        lines = [self.columns, ["---"] * len(self.columns), *([show(c) for c in row] for row in self.rows)]
        return f"{self.title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


@dataclass
class Target:
    """Bounds on a ratio or an amount. One that has no aim repeats its must."""

    must: float
    aim: float
    less_is_better: bool = False

    def verdict(self, value: float) -> str:
        sign = -1 if self.less_is_better else 1
        if sign * value < sign * self.must:
            return "must missed"
        return "aim met" if self.aim != self.must and sign * value >= sign * self.aim else "must met"

    def cells(self, value: float | None) -> list[Cell]:
        aim = f"{self.aim:g}" if self.aim != self.must else None
        return [value, f"{self.must:g}", aim, "not measured" if value is None else self.verdict(value)]


def targets_table() -> Table:
    return Table("Against the targets", ["Work", "Measure", "Result", "Must", "Aim", "Verdict"])
