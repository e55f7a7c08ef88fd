"""Pictures of the tables."""

import pathlib
from collections.abc import Callable
from typing import Any

from .table import Cell, Table, show

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7"]  # Distinct to colour-blind readers too.
MARKERS = "os^D"


def _series(table: Table, key: str, *columns: str) -> dict[Cell, list[list[Any]]]:
    """For each value in the column `key`, the other named columns of its rows."""
    groups: dict[Cell, list[list[Cell]]] = {}
    for row in table.rows:
        cells = dict(zip(table.columns, row))
        groups.setdefault(cells[key], []).append([cells[column] for column in columns])
    return {name: [list(column) for column in zip(*rows)] for name, rows in groups.items()}


def _against_prediction(axes: Any, table: Table, key: str, x: str, y: str, predicted: str) -> None:
    for index, (name, (xs, measured, law)) in enumerate(_series(table, key, x, y, predicted).items()):
        axes.plot(xs, law, color="0.55", linestyle="--", linewidth=1, label=None if index else "Little's law")
        axes.plot(xs, measured, MARKERS[index], color=COLOURS[index], fillstyle="none", markersize=8,
                  markeredgewidth=1.5, label=name if key == "Cap" else f"{key} = {name}")
    axes.set(xlabel=x, xscale="log")
    ticks = sorted({row[table.columns.index(x)] for row in table.rows}, key=str)
    axes.set_xticks(ticks, map(show, ticks))


def draw_caps(figure: Any, tables: list[Table]) -> None:
    figure.set_size_inches(12, 7)
    grid = figure.subplots(2, 3)
    panels = [("Inside the process (4n users, 10 ms)", "Cap", "n"), ("Pool of n (10 ms)", "n", "Users"),
              ("Threads (20 ms)", "Cap", "Users")]
    for table, (title, key, x), top, bottom in zip(tables, panels, *grid):
        _against_prediction(top, table, key, x, "Tasks/s", "Predicted")
        _against_prediction(bottom, table, key, x, "Wait ms", "Predicted wait")
        top.set(title=title, ylabel="Tasks a second", yscale="log")
        if x == "Users":  # These span too few powers of ten to be labelled by them alone.
            top.yaxis.get_major_locator().set_params(subs=(1, 2, 5))
        top.legend(fontsize=8)
        bottom.set(ylabel="Wait for a turn, ms")
        for axes in (top, bottom):
            axes.yaxis.set_major_formatter(lambda value, _: show(round(value)))
            axes.minorticks_off()
            axes.grid(alpha=0.25)


def draw_peers(figure: Any, tables: list[Table]) -> None:
    works = _series(tables[1], "Work", "Server", "Requests/s")
    figure.set_size_inches(10, 2 * ((len(works) + 1) // 2))
    for index, (work, (names, rates)) in enumerate(works.items(), 1):
        axes = figure.add_subplot((len(works) + 1) // 2, 2, index)
        axes.barh(names, rates, color=[COLOURS[0]] + ["0.75"] * (len(names) - 1))
        rounds = [tables[1].samples[f"{work}: {name}"] for name in names]
        for row, (rate, taken) in enumerate(zip(rates, rounds)):
            axes.plot(taken, [row] * len(taken), "|", color="black", markersize=7)
            axes.annotate(f"{show(rate)}/s", (max(taken), row), (6, 0), textcoords="offset points",
                          va="center")
        axes.set(xticks=[], xlim=(0, 1.3 * max(max(taken) for taken in rounds)))
        axes.set_title(work, loc="left")
        axes.invert_yaxis()
        axes.spines[["top", "right", "bottom"]].set_visible(False)


PLOTS: dict[str, Callable[[Any, list[Table]], None]] = {"caps": draw_caps, "peers": draw_peers}


def draw(results: dict[str, list[Table]], folder: pathlib.Path) -> None:
    for section, draw_section in PLOTS.items():
        if results.get(section):
            from matplotlib.figure import Figure  # Slow to import, and most sections have no plot.
            figure = Figure(layout="constrained")
            draw_section(figure, results[section])
            folder.mkdir(parents=True, exist_ok=True)
            figure.savefig(folder / f"bench-{section}.png", dpi=100)
