"""The last session against a swept key: a paper's figure of sensitivity, or of shots."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from fscil_tui.report.formats import Size
from fscil_tui.report.plots.curves import MARKERS, add_legend, empty_axes
from fscil_tui.report.plots.style import COLOURS
from fscil_tui.report.results.across import Across

LOG_RATIO = 30  # values that span this factor get a logarithmic axis
GAP = (None, None)  # breaks a curve at a value that it was not scored with


def swept_curves(across: Across, names: Sequence[str], size: Size) -> Figure:
    """Plot the last session's value against the values of the swept key."""
    first = across.named_rows()[0]
    figure, axes = empty_axes(first, size)
    places = _x_positions(across.values)
    xs, lines = list(places.values()), []
    for curve, colour, marker in zip(across.lines, cycle(COLOURS), cycle(MARKERS)):
        points = [(r.last, r.last_spread) if (r := curve.get(v)) else GAP for v in places]
        last, spread = np.array(points, dtype=float).T
        axes.fill_between(xs, last - spread, last + spread, color=colour, alpha=0.18, lw=0)
        lines += axes.plot(xs, last, color=colour, marker=marker, ms=3.5, lw=1.4)
    if 0 < LOG_RATIO * min(xs) <= max(xs):
        axes.set_xscale("log")
        axes.minorticks_off()
    axes.set_xticks(xs, list(places))
    axes.set(xlabel=across.title, ylabel=f"Last {first.metric_label.with_unit}")
    add_legend(figure, lines, names, size)
    return figure


def _x_positions(values: list[str]) -> dict[str, float]:
    """Place numbers at their values, but space names, or a wide range with a zero, evenly."""
    with suppress(ValueError):
        numbers = list(map(float, values))
        gaps = np.diff(numbers)
        if np.isfinite(gaps).all() and (numbers[0] > 0 or gaps.max() < LOG_RATIO / 3 * gaps.min()):
            return dict(zip(values, numbers, strict=True))
    return {value: float(place) for place, value in enumerate(values)}
