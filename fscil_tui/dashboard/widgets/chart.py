"""A titled line chart. The only place that knows textual-plot."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static
from textual_plot import HiResMode, NumericAxisFormatter, PlotWidget


@dataclass(frozen=True)
class Line:
    label: str
    colour: str
    xs: Sequence[float]
    ys: Sequence[float]
    marker: str = ""  # also tells lines apart where there is no colour

    @classmethod
    def by_session(cls, label: str, colour: str, ys: Sequence[float], marker: str) -> "Line":
        return cls(label, colour, range(len(ys)), ys, marker)


class _ShortNumbers(NumericAxisFormatter):
    def get_labels_for_ticks(self, ticks: Sequence[float]) -> list[str]:
        return [f"{tick / 1000:.3g}k" if abs(tick) >= 1000 else f"{tick:z.3g}" for tick in ticks]


class Chart(Vertical):
    def __init__(self, title: str, *, waiting: str = "", id: str | None = None) -> None:
        super().__init__(id=id)
        self._title, self._series = title, list[Line]()
        self._x_end: float | None = None
        self._heading = Static(Text(title, "bold"), classes="chart-heading")
        self._waiting = Static(Text(waiting), classes="waiting")
        self._plot = PlotWidget(allow_pan_and_zoom=False)
        self._plot.can_focus = self._plot.display = False
        for margin, size in (("top", 1), ("bottom", 1), ("left", 6)):
            self._plot.set_reactive(getattr(PlotWidget, f"margin_{margin}"), size)
        self._plot.set_x_formatter(_ShortNumbers())
        self._plot.set_y_formatter(_ShortNumbers())

    def compose(self) -> ComposeResult:
        yield from (self._waiting, self._plot, self._heading)

    def show(self, lines: Sequence[Line], x_end: float | None = None) -> None:
        self._series, self._x_end = [line for line in lines if len(line.ys)], x_end
        self._waiting.display, self._plot.display = not self._series, bool(self._series)
        self._draw()

    def on_resize(self) -> None:
        self._draw()

    def _write_heading(self) -> None:
        """The title and the legend lie over the plot's top margin, which grows to hold them."""
        rows = [Text.assemble((self._title, "bold"))]
        for line in self._series:
            entry = Text(f" {line.marker} {line.label}" if line.marker else line.label, line.colour)
            if line.marker and len(rows[-1]) + len(entry) + 2 > self.size.width:
                rows.append(entry[1:])
            else:
                rows[-1].append(" ").append_text(entry)
        height = min(len(rows), max(1, self.size.height // 3))
        self._heading.update(Text("\n").join(rows), layout=False)
        if height != self._plot.margin_top:
            self._heading.styles.height = self._plot.margin_top = height
            self._plot.refresh(layout=True)

    def _draw(self) -> None:
        if not self.size.width or not self._plot.is_mounted:
            return
        self._write_heading()
        if not self._series:
            return
        plot, values = self._plot, list[float]()
        plot.clear()
        for line in self._series:
            xs, ys = (_thinned(axis, self.size.width) for axis in (line.xs, line.ys))
            values += ys
            plot.plot(xs, ys, line.colour, HiResMode.BRAILLE)
            if line.marker or len(ys) == 1:
                plot.scatter(xs, ys, line.marker or "•", line.colour)
        low, high = min(values), max(values)
        slack = 0.05 * (high - low) if high - low > 1e-3 * abs(high) else 0.1 * abs(high) or 1
        x_end = max(self._x_end or 0, *(line.xs[-1] for line in self._series)) or 1
        plot.set_xlimits(-x_end / 50, x_end * 1.02)  # keeps the end markers off the frame
        plot.set_ylimits(low - slack, high + slack)
        plot.set_xticks(_ticks(0, x_end, self.size.width // 7, smallest=1))
        plot.set_yticks(_ticks(low - slack, high + slack, max(3, self.size.height // 2 - 1)))


def _thinned(values: Sequence[float], count: int) -> list[float]:
    """At most about `count` evenly spaced values, ending on the newest."""
    return [*values[: -1 : math.ceil(len(values) / count)], values[-1]]


def _ticks(low: float, high: float, most: int, smallest: float = 1e-12) -> list[float]:
    rough = max((high - low) / max(most, 1), smallest)
    power = 10 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    return [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
