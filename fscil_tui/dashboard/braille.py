"""Line charts as rows of Braille characters, with 2x4 dots to a cell.

textual-plot draws the same through four canvases a chart, which is too slow between key presses.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from fscil_tui.dashboard.styles import MUTED

LABEL_WIDTH = 6
SHADE = "░"
MOST_MARKERS = 21  # a line with more points has its marker only at its end
FULL = 100  # percent
_DOT_BITS = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))

Piece = tuple[str, str]  # text, and its colour


@dataclass(frozen=True)
class Line:
    """A curve of a chart, with an optional band around it."""

    label: str
    colour: str
    xs: Sequence[float]
    ys: Sequence[float]
    marker: str = ""  # also tells lines apart where there is no colour
    spreads: Sequence[float] = ()  # a band reaches so far above and below each point
    is_dense: bool = False  # a curve of many steps, which has its marker only at its end

    @classmethod
    def by_session(
        cls,
        label: str,
        colour: str,
        ys: Sequence[float | None],
        marker: str,
        spreads: Sequence[float | None] = (),
    ) -> "Line":
        points = {session: y for session, y in enumerate(ys) if y is not None}
        reaches = [spreads[session] or 0.0 for session in points] if spreads else []
        return cls(label, colour, list(points), list(points.values()), marker, reaches)

    def logarithm(self) -> "Line":
        """Return the line with log10 of each y, dropping the points that are not positive."""
        points = {x: math.log10(y) for x, y in zip(self.xs, self.ys, strict=True) if y > 0}
        return replace(self, xs=list(points), ys=list(points.values()), spreads=())

    def minus(self, other: "Line") -> "Line":
        """Subtract another line from this one, at the x values that both have."""
        other_ys, pairs = (
            dict(zip(other.xs, other.ys, strict=True)),
            zip(self.xs, self.ys, strict=True),
        )
        points = {x: y - other_ys[x] for x, y in pairs if x in other_ys}
        return replace(self, xs=list(points), ys=list(points.values()), spreads=())

    def band(self) -> list[tuple[float, float, float]]:
        """Return the band's (x, lower edge, upper edge) at each point."""
        points = zip(self.xs, self.ys, self.spreads, strict=False)
        return [(x, y - spread, y + spread) for x, y, spread in points]


def draw(
    lines: Sequence[Line],
    x_end: float,
    width: int,
    height: int,
    *,
    x_start: float = 0,
    log: bool = False,
) -> list[list[Piece]]:
    """Draw a chart of `height` rows, with the x axis in the last two. Later lines lie on top."""
    lines = [each for each in map(Line.logarithm, lines) if each.xs] if log else lines
    columns, rows = width - LABEL_WIDTH - 2, height - 2
    if columns < 2 or rows < 1 or not lines:
        return []
    curves = [(_thinned(line.xs, columns), _thinned(line.ys, columns)) for line in lines]
    heights = [y for _, ys in curves for y in ys]
    floor, ceiling = (-math.inf, math.inf) if log else _tick_limits(heights)
    heights += [edge for line in lines for _, *edges in line.band() for edge in edges]
    low, high = min(heights), max(heights)
    if high - low <= max(1e-3 * abs(high), 1e-9):
        margin = 0.1 * abs(high) if abs(high) > 1e-6 else 1
        low, high = low - margin, high + margin
    low, high = max(low, floor), min(high, ceiling)
    x_end = max(x_end, *(xs[-1] for xs, _ in curves)) or 1

    finest = 1 if x_end - x_start >= 1 else 1e-3
    x_axis = _Axis.over(x_start, x_end, columns, gap=7 if finest < 1 else 6, finest=finest)
    y_axis = _Axis.over(-high, -low, rows, gap=1 if rows < 6 else 2)  # rows count downwards
    y_axis = y_axis.ending_by(-floor)

    def across(x: float) -> int:
        return x_axis.dot(x, 2)

    def down(y: float) -> int:
        return y_axis.dot(-y, 4)

    dots = [[(across(x), down(y)) for x, y in zip(xs, ys, strict=True)] for xs, ys in curves]
    y_labels = {
        row: _tick_label(float(f"{10**-tick:.3g}") if log else -tick)
        for row, tick in y_axis.ticks()
        if -tick <= ceiling
    }
    y_labels = {row: label for row, label in y_labels.items() if len(label) <= LABEL_WIDTH}
    x_labels = {column: _tick_label(tick) for column, tick in x_axis.ticks()}
    shaded: list[dict[int, Piece]] = [{} for _ in range(rows)]
    for line in lines:
        _shade(shaded, [(across(x), down(b), down(a)) for x, a, b in line.band()], line.colour)
    drawn = []
    for row, cells in enumerate(map(dict.__or__, shaded, _cells(lines, dots, rows))):
        label = y_labels.get(row, "")
        pieces, filled = [(f"{label:>{LABEL_WIDTH}}{'┤' if label else '│'}", MUTED)], 0
        for column, (character, colour) in sorted(cells.items()):
            text = " " * (column - filled) + character
            if colour == pieces[-1][1]:
                text = pieces.pop()[0] + text
            pieces.append((text, colour))
            filled = column + 1
        drawn.append(pieces)
    return [*drawn, *([(text, MUTED)] for text in _x_axis(x_labels, columns))]


def _tick_limits(values: Sequence[float]) -> tuple[float, float]:
    """Bound the ticks, so that a loss gets none below 0 and an accuracy none above 100."""
    if min(values) < 0:
        return -math.inf, math.inf
    return 0, FULL if max(values) <= FULL else math.inf


def _cells(
    lines: Sequence[Line], dots: Sequence[Sequence[tuple[int, int]]], rows: int
) -> list[dict[int, Piece]]:
    """Rasterise the lines into one {column: (character, colour)} for each row."""
    bits: dict[tuple[int, int], int] = {}
    cells: list[dict[int, Piece]] = [{} for _ in range(rows)]
    for line, points in zip(lines, dots, strict=True):
        for (x0, y0), (x1, y1) in pairwise(points):
            steps = max(abs(x1 - x0), abs(y1 - y0), 1)
            for step in range(steps + 1):
                x, y = round(x0 + (x1 - x0) * step / steps), round(y0 + (y1 - y0) * step / steps)
                place = (y // 4, x // 2)
                bits[place] = bits.get(place, 0) | _DOT_BITS[x % 2][y % 4]
                cells[y // 4][x // 2] = (chr(0x2800 + bits[place]), line.colour)
    for line, points in zip(lines, dots, strict=True):
        marked = points[-1:] if line.is_dense or len(points) > MOST_MARKERS else points
        for x, y in marked if line.marker or len(points) == 1 else ():
            cells[y // 4][x // 2] = (line.marker or "•", line.colour)
    return cells


def _shade(
    cells: list[dict[int, Piece]], band: Sequence[tuple[int, int, int]], colour: str
) -> None:
    """Shade each cell whose middle lies in the band, given as x, top and bottom in dots."""
    for (x0, top0, bottom0), (x1, top1, bottom1) in pairwise([*band, *band[-1:]]):
        for x in range(x0, x1 + 1):
            share = (x - x0) / max(x1 - x0, 1)
            top, bottom = top0 + share * (top1 - top0), bottom0 + share * (bottom1 - bottom0)
            for row in range(math.ceil((top - 2) / 4), math.floor((bottom - 2) / 4) + 1):
                cells[row][x // 2] = (SHADE, colour)


def _x_axis(labels: dict[int, str], columns: int) -> tuple[str, str]:
    rule = "".join("┬" if column in labels else "─" for column in range(columns))
    numbers = ""
    for column, label in labels.items():
        start = min(column - (len(label) - 1) // 2, columns + 1 - len(label))
        numbers = numbers.ljust(LABEL_WIDTH + 1 + start) + label
    return f"{'':{LABEL_WIDTH}}└{rule}", numbers


def _thinned(values: Sequence[float], count: int) -> list[float]:
    """Keep at most about `count` evenly spaced values, including the last."""
    return [*values[: -1 : math.ceil(len(values) / count)], values[-1]]


@dataclass(frozen=True)
class _Axis:
    """A scale on which round numbers lie a whole number of cells apart, so ticks are even."""

    first: int  # the value in the middle of the first cell, in units
    unit: float  # of one cell
    apart: int  # the cells between two ticks
    cells: int

    @classmethod
    def over(cls, low: float, high: float, cells: int, gap: int, finest: float = 1e-12) -> "_Axis":
        """Fit the tightest scale to a range, with ticks at least `gap` cells and `finest` apart."""
        least = (high - low) / max(cells - 1, 0.3)
        power = 10.0 ** math.floor(math.log10(rough := max(least * gap, finest)))

        def fitted(step: float) -> "_Axis":
            for apart in range(min(cells, max(1, math.floor(step / least + 1e-9))), 0, -1):
                axis = cls(math.floor(low * apart / step + 0.4), step / apart, apart, cells)
                if high / axis.unit - axis.first <= cells - 0.6:
                    return axis
            return fitted(2 * step)

        factors = (1, 2, 5, 10, 20) if finest == power == 1 else (1, 2, 2.5, 5, 10, 20)
        best, *others = (fitted(step) for f in factors if (step := f * power) >= rough)
        for axis in others:  # fewer ticks only for a clearly larger picture, and at least three
            if axis.unit < 0.92 * best.unit and axis.apart <= cells / 3:
                best = axis
        return best

    def ending_by(self, limit: float) -> "_Axis":
        """Shift the scale, so that its spare cells do not lie beyond `limit`."""
        return replace(self, first=int(min(self.first, limit / self.unit - self.cells + 1)))

    def dot(self, value: float, per_cell: int) -> int:
        """Return the index of the Braille dot at which `value` lies on this axis."""
        place = math.floor((value / self.unit - self.first + 0.5) * per_cell)
        return min(max(place, 0), per_cell * self.cells - 1)

    def ticks(self) -> list[tuple[int, float]]:
        cells = range(-self.first % self.apart, self.cells, self.apart)
        return [(cell, round((self.first + cell) * self.unit, 12)) for cell in cells]


def _tick_label(number: float) -> str:
    """Format a tick in as few characters as keep its value, such as 2.5k or 1.5e-4."""
    digits, _, power = f"{number:.5e}".partition("e")
    plain = f"{number / 1000:g}k" if abs(number) >= 1000 else f"{number:zg}"
    scientific = f"{float(digits):g}e{int(power)}"
    return plain if len(plain) <= LABEL_WIDTH else min(plain, scientific, key=len)
