import textwrap
from collections.abc import Sequence

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.geometry import Size
from textual.strip import Strip
from textual.widget import Widget

from fscil_tui.dashboard.braille import Line, Piece, draw
from fscil_tui.dashboard.styles import MUTED
from fscil_tui.wording import shortened


class Chart(Widget):
    """A line chart under its title and legend."""

    def __init__(self, title: str, *, waiting: str = "", id: str | None = None) -> None:
        super().__init__(id=id)
        self._title, self._waiting = title, waiting
        self._series: list[Line] = []
        self._x_start, self._x_end, self._log = 0.0, 0.0, False
        self._drawn: dict[Size, list[Strip]] = {}

    def show(
        self, lines: Sequence[Line], x_end: float = 0, *, x_start: float = 0, log: bool = False
    ) -> None:
        """Replace the lines. They are drawn once the chart is in view."""
        self._series = [line for line in lines if len(line.ys)]
        self._x_start, self._x_end, self._log = x_start, x_end, log
        self._drawn.clear()
        self.refresh()

    def explain(self, waiting: str, title: str | None = None) -> None:
        """Set the title, and what the chart says while it has no line."""
        if (texts := (waiting, title or self._title)) != (self._waiting, self._title):
            self._waiting, self._title = texts
            self._drawn.clear()
            self.refresh()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._drawn.clear()

    def render_line(self, y: int) -> Strip:
        if (size := self.size) not in self._drawn:
            style, rows = self.rich_style, [*self._draw_rows(*size), []]
            lines = ([Segment(text, style + Style.parse(look)) for text, look in r] for r in rows)
            self._drawn = {size: [Strip(s).adjust_cell_length(size.width, style) for s in lines]}
        return self._drawn[size][min(y, len(self._drawn[size]) - 1)]  # the last row is blank

    def _draw_rows(self, width: int, height: int) -> list[list[Piece]]:
        heading = self._heading(width, max_lines=max(1, height // 3))
        if not self._series:
            return [*heading, *[[]] * (height // 2 - 1), [(self._waiting.center(width), MUTED)]]
        lines = sorted(self._series, key=lambda line: line.colour != MUTED)  # grey lies beneath
        height -= len(heading)
        return heading + draw(
            lines, self._x_end, width, height, x_start=self._x_start, log=self._log
        )

    def _heading(self, width: int, max_lines: int) -> list[list[Piece]]:
        """Lay out the title and the legend in at most `max_lines`. Labels keep their ends."""
        title = textwrap.wrap(self._title, max(width - 1, 1), max_lines=max_lines, placeholder="…")
        heading = [[(f" {line}", "bold")] for line in title or [""]]
        for number, line in enumerate(self._series):
            label = f"  {line.marker} {line.label}" if line.marker else f" {line.label}"
            entry = shortened(Text(label), width, kept=2 * width // 3).plain
            more = f"  +{len(self._series) - number}"
            room = width - sum(cell_len(text) for text, _ in heading[-1])
            if len(heading) == max_lines and line is not self._series[-1]:
                room -= len(more)
            if cell_len(entry) > room and len(heading) == max_lines:
                heading[-1].append((more, MUTED))
                break
            if cell_len(entry) > room:
                heading.append([])
            heading[-1].append((entry, line.colour))
        return heading
