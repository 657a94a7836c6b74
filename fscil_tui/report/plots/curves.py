"""The figure of accuracy by session, with a band for each row's spread, legible in greyscale."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from fscil_tui.evaluation.setting import title_of
from fscil_tui.report.formats import INCHES, Size
from fscil_tui.report.plots.style import COLOURS, LETTERS_PER_INCH, wrapped
from fscil_tui.report.rows import Row

MARKERS = "os^Dv<>PX*h"  # one more than the colours, so that a pair returns only after 110 rows
HEIGHTS: dict[Size, float] = {"one-column": 2.2, "two-column": 2.6}  # in inches, less the legend
MOST_LEGEND_COLUMNS = 6
KINDS = {"run": "", "reproduced": "", "published": " (published)"}


def session_curves(rows: Sequence[Row], names: Sequence[str], size: Size) -> Figure:
    figure, axes = empty_axes(rows[0], size)
    lines = list(map(_draw_curve, cycle([axes]), rows, cycle(COLOURS), cycle(MARKERS)))
    measure = rows[0].metric_label.with_unit
    axes.set(xlabel="Session", ylabel=measure[0].upper() + measure[1:])
    sessions = {n for row in rows for n, value in enumerate(row.accuracy) if value is not None}
    step = 1 + len(sessions) // int(5 * INCHES[size])
    axes.set_xticks(sorted(sessions)[::step])
    labels = [name + KINDS[row.kind] for name, row in zip(names, rows, strict=True)]
    add_legend(figure, lines, labels, size)
    return figure


def empty_axes(row: Row, size: Size) -> tuple[Figure, Axes]:
    figure = Figure((INCHES[size], HEIGHTS[size]))
    axes = figure.subplots()
    axes.set_title(wrapped(title_of(row.setting), _letters(size)))
    axes.grid(axis="y", linewidth=0.3)
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def add_legend(figure: Figure, lines: Sequence[Line2D], labels: Sequence[str], size: Size) -> None:
    legend = _widest_legend(figure, lines, [wrapped(each, _letters(size) + 6) for each in labels])
    figure.set_figheight(HEIGHTS[size] + legend.get_window_extent().height / figure.dpi)


def _letters(size: Size) -> int:
    """Return how many letters fit on a line of a figure of this size."""
    return int(LETTERS_PER_INCH * (INCHES[size] - 0.5))


def _draw_curve(axes: Axes, row: Row, colour: str, marker: str) -> Line2D:
    accuracy = np.array(row.accuracy, dtype=float)  # None becomes NaN, which is not drawn
    if row.averaged:
        spread = np.array(row.session_spreads, dtype=float)
        low, high = accuracy - spread, accuracy + spread
        sessions = np.arange(len(accuracy))
        if np.isfinite(spread).sum() == 1:  # a band needs two sessions
            axes.vlines(sessions, low, high, color=colour, alpha=0.3, linewidth=6)
        else:
            axes.fill_between(sessions, low, high, color=colour, alpha=0.18, linewidth=0)
    look: dict[str, Any] = {"lw": 1.4, "zorder": 3}
    if not row.result:
        dashes = ":" if row.kind == "reproduced" else "--"
        look = {"lw": 0.9, "ls": dashes, "mfc": "white", "mew": 0.8}
    (line,) = axes.plot(accuracy, color=colour, marker=marker, ms=3.5, **look)
    return line


def _widest_legend(figure: Figure, lines: Sequence[Line2D], labels: Sequence[str]) -> Legend:
    """Put the legend under the axes, where it covers nothing, in as many columns as fit."""
    columns = min(len(lines), MOST_LEGEND_COLUMNS)
    while True:
        legend = figure.legend(
            lines, labels, loc="outside lower center", ncols=columns, columnspacing=1.2
        )
        if columns == 1 or legend.get_window_extent().width <= 0.98 * figure.bbox.width:
            return legend
        legend.remove()
        columns -= 1
