from itertools import pairwise

import numpy as np
from rich.style import Style
from rich.text import Text
from textual import events
from textual.color import Gradient
from textual.message import Message
from textual.widget import Widget

from fscil_tui.store.class_details import ClassDetails

_GRADIENT = Gradient.from_colors("#1b1b4d", "#31688e", "#21a585", "#9bd93c", "#fde725")
COLOURS = [_GRADIENT.get_rich_color(level / 23) for level in range(24)]
SHADES = " ░▒▓█"
LABEL_WIDTH = 6
Span = range | None  # the classes that a row or a column of cells stands for; None is the border


class HeatMap(Widget):
    """The cosines between all prototypes, with the base/novel border (CTRL-FSCIL, Fig. 1)."""

    class Pointed(Message):
        """A message that the mouse is on a pair of classes, which `description` names."""

        def __init__(self, description: str) -> None:
            super().__init__()
            self.description = description

    def __init__(self, details: ClassDetails) -> None:
        super().__init__()
        self._details = details
        self._base = int((details.sessions == 0).sum())
        self._relations = np.nan_to_num(details.relations)
        others = self._relations[~np.eye(len(details.names), dtype=bool)]
        self._low, self._high = float(others.min(initial=1)), float(others.max(initial=-1))

    def render(self) -> Text:
        rows, columns = self._grid()
        base_width = columns.index(None) if None in columns else len(columns)
        novel_title = "│ novel" if None in columns else ""
        lines = [Text(" " * LABEL_WIDTH + " base"[:base_width].ljust(base_width) + novel_title)]
        for index, row in enumerate(rows):
            label = "base" if index == 0 else "novel" if rows[index - 1] is None else ""
            line = Text(label.ljust(LABEL_WIDTH))
            if row is None:
                line.append("".join("─" if column else "┼" for column in columns))
            else:
                line.append_tokens(self._row(row, columns))
            lines.append(line)
        return Text("\n", no_wrap=True).join([*lines, self._legend()])

    def on_mouse_move(self, event: events.MouseMove) -> None:
        rows, columns = self._grid()
        offset = event.get_content_offset_capture(self)
        y, x = offset.y - 1, offset.x - LABEL_WIDTH
        if (
            0 <= y < len(rows)
            and 0 <= x < len(columns)
            and (row := rows[y])
            and (column := columns[x])
        ):
            a, b = max(
                ((a, b) for a in row for b in column),
                key=lambda pair: (pair[0] != pair[1], self._relations[pair]),
            )
            names = self._details.names
            self.post_message(
                self.Pointed(f"{names[a]} and {names[b]}: {self._relations[a, b]:.2f}")
            )

    def _grid(self) -> tuple[list[Span], list[Span]]:
        """Return the classes of each row and column. Cells are tall, so columns are doubled."""
        rows = max(2, min(self.size.height - 3, (self.size.width - LABEL_WIDTH - 1) // 2))
        return self._class_spans(rows), self._class_spans(2 * rows)

    def _class_spans(self, cells: int) -> list[Span]:
        classes = len(self._details.names)
        if cells >= classes:
            cells -= cells % classes  # the same number of cells for every class
        if self._base == classes:
            return _split_range(0, classes, cells)
        for_base = min(cells - 1, max(1, round(cells * self._base / classes)))
        novel = _split_range(self._base, classes, cells - for_base)
        return [*_split_range(0, self._base, for_base), None, *novel]

    def _row(self, row: range, columns: list[Span]) -> list[tuple[str, Style | None]]:
        """Draw one row of the map, in half blocks that hold an upper and a lower value."""
        halves = [row] if self.app.no_color else _split_range(row.start, row.stop, 2)
        means = [self._relations[half].mean(axis=0).tolist() for half in halves if half]
        cells: list[tuple[str, Style | None]] = []
        for column in columns:
            if column is None:
                cells.append(("│", None))
                continue
            values = [sum(mean[column.start : column.stop]) / len(column) for mean in means]
            cells.append(self._cell(*values))
        return cells

    def _cell(self, upper: float, lower: float = 0.0) -> tuple[str, Style | None]:
        def level(value: float, levels: int) -> int:
            share = (value - self._low) / max(self._high - self._low, 1e-6)
            return max(0, min(levels - 1, int(share * levels)))

        if self.app.no_color:
            return SHADES[level(upper, len(SHADES))], None
        return "▀", Style.from_color(*(COLOURS[level(v, len(COLOURS))] for v in (upper, lower)))

    def _legend(self) -> Text:
        scale = (self._cell(value, value) for value in np.linspace(self._low, self._high, 16))
        legend = Text(f"{'':{LABEL_WIDTH}}cosine {self._low:.2f} ").append_tokens(scale)
        return legend.append(f" {self._high:.2f}")


def _split_range(start: int, stop: int, cells: int) -> list[Span]:
    edges = [start + (stop - start) * cell // cells for cell in range(cells + 1)]
    return [range(first, max(last, first + 1)) for first, last in pairwise(edges)]
