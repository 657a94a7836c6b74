"""Line charts as rows of text, with 2x4 dots to a cell.

textual-plot draws the same through four canvases a chart, which takes too long between two keys.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from fscil_tui.dashboard.styles import MUTED

LABEL_WIDTH = 6
SHADE = "░"
MOST_MARKERS, FEW_MARKERS = 21, 3  # a line with more points gets only a few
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
        """Without the points that have none."""
        points = {x: math.log10(y) for x, y in zip(self.xs, self.ys, strict=True) if y > 0}
        return Line(self.label, self.colour, list(points), list(points.values()), self.marker)

    def band(self) -> list[tuple[float, float, float]]:
        """For each point, its x and the band's lower and upper edge."""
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
    heights += [edge for line in lines for _, *edges in line.band() for edge in edges]
    low, high = min(heights), max(heights)
    if high - low <= 1e-3 * abs(high):
        low, high = low - (0.1 * abs(high) or 1), high + (0.1 * abs(high) or 1)
    x_end = max(x_end, *(xs[-1] for xs, _ in curves)) or 1

    def across(x: float) -> int:
        return round(max(x - x_start, 0) / (x_end - x_start) * (2 * columns - 1))

    def down(y: float) -> int:
        return round((high - y) / (high - low) * (4 * rows - 1))

    dots = [[(across(x), down(y)) for x, y in zip(xs, ys, strict=True)] for xs, ys in curves]
    most_labels = min(rows, max(4, rows // 2))
    y_labels = {
        down(tick) // 4: _short(float(f"{10**tick:.2g}") if log else tick)
        for tick in _ticks(low, high, most_labels)
    }
    finest = 1 if x_end - x_start >= 1 else 1e-3
    x_ticks = _ticks(x_start, x_end, columns // 7 if finest < 1 else columns // 6, finest)
    x_labels = {across(tick) // 2: _short(tick) for tick in x_ticks}
    shaded: list[dict[int, Piece]] = [{} for _ in range(rows)]
    for line in lines:
        _shade(shaded, [(across(x), down(b), down(a)) for x, a, b in line.band()], line.colour)
    drawn = []
    for row, cells in enumerate(map(dict.__or__, shaded, _cells(lines, dots, rows))):
        label = y_labels.get(row, "")[:LABEL_WIDTH]
        pieces, filled = [(f"{label:>{LABEL_WIDTH}}{'┤' if label else '│'}", MUTED)], 0
        for column, (character, colour) in sorted(cells.items()):
            text = " " * (column - filled) + character
            if colour == pieces[-1][1]:
                text = pieces.pop()[0] + text
            pieces.append((text, colour))
            filled = column + 1
        drawn.append(pieces)
    return [*drawn, *([(text, MUTED)] for text in _x_axis(x_labels, columns))]


def _cells(
    lines: Sequence[Line], dots: Sequence[Sequence[tuple[int, int]]], rows: int
) -> list[dict[int, Piece]]:
    """For each row, what stands in the columns that are not blank."""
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
        marked = points[
            :: -math.ceil(len(points) / FEW_MARKERS) if len(points) > MOST_MARKERS else 1
        ]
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
            for row in range(math.ceil((top - 1.5) / 4), math.floor((bottom - 1.5) / 4) + 1):
                cells[row][x // 2] = (SHADE, colour)


def _x_axis(labels: dict[int, str], columns: int) -> tuple[str, str]:
    rule = "".join("┬" if column in labels else "─" for column in range(columns))
    numbers = ""
    for column, label in labels.items():
        start = min(column - (len(label) - 1) // 2, columns + 1 - len(label))
        numbers = numbers.ljust(LABEL_WIDTH + 1 + start) + label
    return f"{'':{LABEL_WIDTH}}└{rule}", numbers


def _thinned(values: Sequence[float], count: int) -> list[float]:
    """At most about `count` evenly spaced values, ending on the newest."""
    return [*values[: -1 : math.ceil(len(values) / count)], values[-1]]


def _ticks(low: float, high: float, most: int, smallest: float = 1e-12) -> list[float]:
    rough = max((high - low) / max(most, 1), smallest)
    power = 10 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    ticks = (step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1))
    return [min(high, max(low, tick)) for tick in ticks]


def _short(number: float) -> str:
    return f"{number / 1000:.3g}k" if abs(number) >= 1000 else f"{number:z.4g}"
