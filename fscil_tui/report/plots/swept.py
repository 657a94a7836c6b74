"""The figure of the last session against a swept key, with a band for the seeds."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from fscil_tui.errors import InputError
from fscil_tui.report.formats import Size
from fscil_tui.report.plots.curves import MARKERS, add_legend, empty_axes
from fscil_tui.report.plots.style import COLOURS
from fscil_tui.report.results.rows import Row

log = logging.getLogger(__name__)

LOG_RATIO = 30  # values that span this factor get a logarithmic axis


@dataclass(frozen=True)
class SweptCurves:
    """A sweep's cells, as a curve along one key for each combination of the others."""

    key: str
    values: list[str]  # as they were typed
    curves: list[dict[str, Row]]  # by value; each row is named after its curve

    @classmethod
    def of(cls, rows: Sequence[Row], key: str | None) -> "SweptCurves":
        """The default key is the last one that was swept."""
        keys = list(dict.fromkeys(key for row in rows for key in row.origins[0].swept))
        if not keys:
            raise InputError("--kind sweep needs the name of a sweep or a grid with KEY=A,B")
        key = key or keys[-1]
        if key not in keys:
            raise InputError(f"no row sweeps {key}; give --across one of {', '.join(keys)}")
        if others := [row.name for row in rows if key not in row.origins[0].swept]:
            log.warning("left out for not sweeping %s: %s", key, "; ".join(others))
            rows = [row for row in rows if key in row.origins[0].swept]
        curves: dict[str, dict[str, Row]] = defaultdict(dict)
        for row in sorted(rows, key=lambda row: row.place):
            value, name = row.origins[0].overrides[key], _without_key(row, key)
            own = tuple(note for note in row.notes if note.key != key)
            if value in curves[name]:
                raise InputError(f"two rows are called {name}; give each a --label of its own")
            curves[name][value] = replace(row, name=name, notes=own)
        values = list(dict.fromkeys(value for curve in curves.values() for value in curve))
        with suppress(ValueError):
            values = sorted(values, key=float)
        return cls(key, values, list(curves.values()))

    def named_rows(self) -> list[Row]:
        """One for each curve, with the notes of all its cells."""
        return [
            replace(next(iter(c.values())), notes=tuple(n for r in c.values() for n in r.notes))
            for c in self.curves
        ]

    def figure(self, names: Sequence[str], size: Size) -> Figure:
        figure, axes = empty_axes(self.named_rows()[0], size)
        places, lines = self._places(), []
        for curve, colour, marker in zip(self.curves, cycle(COLOURS), cycle(MARKERS)):
            cells = [(places[value], curve[value]) for value in self.values if value in curve]
            points = [(place, row.last, row.last_spread) for place, row in cells]
            xs, last, spread = np.array(points, dtype=float).T
            axes.fill_between(xs, last - spread, last + spread, color=colour, alpha=0.18, lw=0)
            lines += axes.plot(xs, last, color=colour, marker=marker, ms=3.5, lw=1.4)
        if 0 < LOG_RATIO * min(places.values()) <= max(places.values()):
            axes.set_xscale("log")
            axes.minorticks_off()
        axes.set_xticks(list(places.values()), list(places))
        words = self.named_rows()[0].metric_label.with_unit
        axes.set(xlabel=self.key, ylabel=f"Last {words}")
        add_legend(figure, lines, names, size)
        return figure

    def _places(self) -> dict[str, float]:
        """Numbers lie at their values, unless a zero keeps a wide range off a logarithmic axis."""
        with suppress(ValueError):
            numbers = list(map(float, self.values))
            gaps = np.diff(numbers)
            if np.isfinite(gaps).all() and (
                numbers[0] > 0 or gaps.max() < LOG_RATIO / 3 * gaps.min()
            ):
                return dict(zip(self.values, numbers, strict=True))
        return {value: float(place) for place, value in enumerate(self.values)}


def _without_key(row: Row, key: str) -> str:
    """The row's label, less the part that gives this key's value."""
    value = row.origins[0].overrides[key]
    spellings = (f"{key}={value}", f"{key.partition('.')[2]}={value}", value)
    parts = (f", {each}" for each in spellings)
    name = f"{row.name}, "
    own = next((part for part in parts if f"{part}, " in name), "")
    if not own and key == "method.name":  # that is the label's start
        return name.partition(", ")[2].removesuffix(", ") or str(row.origins[0].sweep)
    return name.replace(f"{own}, ", ", ", 1).removesuffix(", ")
