"""A sortable table that draws only the rows in view, and sheds columns to fit its width.

Textual's DataTable takes every cell when it is filled, and so at each key of a filter, which is
too slow for a large store (benchmarks/row_list_speed.py).
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from fscil_tui.wording import shortened

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Column(Generic[T]):
    """A column of a `RowList`, which says how to show and sort a row."""

    title: str
    width: int
    cell: Callable[[T], str | Text]
    sort: Callable[[T], Any] | None = None
    right: bool = False
    grow_to: int = 0  # takes spare room, up to this width
    optional: int = 0  # when room is short, the highest goes first; 0 always stays
    tail: int = 0  # the cells at its right that its title leaves free, such as those of a ±
    spills: bool = False  # a long text runs on over blank cells, as in a spreadsheet
    keeps_end: bool = False  # a long text is cut in its middle


def number_column(
    title: str, value: Callable[[T], float | None], *, form: str = ".2f"
) -> Column[T]:
    return Column(
        title,
        max(len(title) + 1, 6),
        lambda row: "" if (number := value(row)) is None else format(number, form),
        lambda row: -1e9 if (number := value(row)) is None else number,
        right=True,
    )


class RowList(ScrollView, Generic[T], can_focus=True, inherit_bindings=False):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"row-list--header", "row-list--cursor"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", "Up", show=False),
        Binding("down,j", "move(1)", "Down", show=False),
        Binding("pageup", "page(-1)", "Page up", show=False),
        Binding("pagedown", "page(1)", "Page down", show=False),
        Binding("home,g", "page(-100000)", "First row", show=False),
        Binding("end,G", "page(100000)", "Last row", show=False),
        Binding("enter", "choose", "Choose the row", show=False),
        Binding("o", "next_order", "Sort by the next column (or click its title)", show=False),
        Binding("O", "reverse", "Reverse the order", show=False),
    ]

    class Chosen(Message):
        """A message that the row under the cursor was chosen, by enter or a double click."""

        def __init__(self, source: "RowList[Any]") -> None:
            super().__init__()
            self.source = source

        @property
        def control(self) -> "RowList[Any]":
            return self.source

    class Moved(Message):
        """A message that the cursor is on another row, or that the rows have changed."""

    def __init__(
        self,
        columns: Sequence[Column[T]],
        key: Callable[[T], Hashable],
        *,
        order: str | None = None,
        beneath: Callable[[T], Iterable[T]] = lambda row: (),
        id: str | None = None,
    ) -> None:
        super().__init__(id=id)
        self.columns, self._key = columns, key
        self.order, self._descending = order, True
        self._beneath = beneath  # the rows that stay under a row, whatever the order
        self._top_rows: list[T] = []
        self.rows: list[T] = []
        self._parents: list[T] = []
        self.cursor = 0

    @property
    def current(self) -> T | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def parent_row(self) -> T | None:
        """The row under the cursor, or the one that it stands beneath."""
        return self._parents[self.cursor] if self.rows else None

    def show(self, rows: Iterable[T], focus_on: Hashable = None) -> None:
        """Replace the rows. The cursor stays with its row, or goes to the one named."""
        wanted = focus_on or (None if self.current is None else self._key(self.current))
        self._top_rows = list(rows)
        for column in self.columns:
            if column.title == self.order and column.sort:
                self._top_rows.sort(key=column.sort, reverse=self._descending)
        pairs = [(each, row) for row in self._top_rows for each in (row, *self._beneath(row))]
        self.rows, self._parents = [each for each, _ in pairs], [row for _, row in pairs]
        keys = [self._key(row) for row in self.rows]
        self.virtual_size = Size(0, len(self.rows) + 1)
        stays = wanted not in keys or keys[self.cursor : self.cursor + 1] == [wanted]  # keys repeat
        target = self.cursor if stays else keys.index(wanted)
        self._move_to(target, reveal=target != self.cursor)

    def scroll_to_cursor(self, rows_after: int = 0) -> None:
        """Bring the cursor into view, with as many of the rows after it as fit."""
        lines = min(2 + rows_after, max(self.size.height, 2))  # the titles cover the first line
        self.scroll_to_region(Region(0, self.cursor, 1, lines), animate=False, immediate=True)

    def render_line(self, y: int) -> Strip:
        index, style = self.scroll_offset.y + y - 1, self.rich_style
        is_header = y == 0
        has_cursor = not is_header and index == self.cursor and bool(self.rows)
        line = Text(">" if has_cursor else " ", end="")
        if is_header:
            line.append_text(self._laid_out(self._header_text))
        elif index < len(self.rows):
            line.append_text(self._laid_out(lambda column: column.cell(self.rows[index])))
        if is_header or has_cursor:
            part = "row-list--header" if is_header else "row-list--cursor"
            style += self.get_component_rich_style(part)
        strip = Strip(line.render(self.app.console)).adjust_cell_length(self.size.width, Style())
        return strip.apply_style(style)

    def _header_text(self, column: Column[T]) -> str:
        is_sorted = column.title == self.order and column.sort is not None
        arrow = ("▼" if self._descending else "▲") if is_sorted else ""
        return column.title + arrow + "\N{NO-BREAK SPACE}" * column.tail

    def _laid_out(self, content: Callable[[Column[T]], str | Text]) -> Text:
        """Join a line's cells, from right to left so that each knows the blank room after it."""
        parts: list[Text] = []
        blank = 0
        for column, width in reversed(self._fitted_columns()):
            if not (cell := Text.assemble(content(column))):
                blank += width + 1
                continue
            room = width + blank if column.spills else width
            cell = shortened(cell, room, kept=room // 2 if column.keeps_end else 0)
            cell.align("right" if column.right else "left", room)
            parts.insert(0, cell.append(" " * (width + blank + 1 - room)))
            blank = 0
        return Text.assemble(" " * blank, *parts)

    def on_resize(self) -> None:
        self._move_to(self.cursor)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is None:
            return
        if offset.y == 0:
            edge = 0
            for column, width in self._fitted_columns():
                if offset.x <= (edge := edge + width + 1):
                    self._sort_by(column)
                    break
        elif (index := self.scroll_offset.y + offset.y - 1) < len(self.rows):
            self._move_to(index)
            if event.chain == 2:
                self.action_choose()

    def action_move(self, rows: int) -> None:
        self._move_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.size.height - 1))

    def action_choose(self) -> None:
        if self.rows:
            self.post_message(self.Chosen(self))

    def action_next_order(self) -> None:
        sortable = [column for column, _ in self._fitted_columns() if column.sort]
        titles = [column.title for column in sortable]
        if sortable:
            following = titles.index(self.order) + 1 if self.order in titles else 0
            self._sort_by(sortable[following % len(sortable)])

    def action_reverse(self) -> None:
        self._descending = not self._descending
        self.show(self._top_rows)

    def _sort_by(self, column: Column[T]) -> None:
        if column.sort:
            self._descending = not self._descending if column.title == self.order else column.right
            self.order = column.title
            self.show(self._top_rows)

    def _move_to(self, index: int, *, reveal: bool = True) -> None:
        self.cursor = max(0, min(index, len(self.rows) - 1))
        if reveal:
            self.scroll_to_cursor()
        self.refresh()
        self.post_message(self.Moved())

    def _fitted_columns(self) -> list[tuple[Column[T], int]]:
        columns = list(self.columns)
        spare = self.scrollable_content_region.width - sum(c.width + 1 for c in columns) - 1
        for column in sorted(self.columns, key=lambda column: -column.optional):
            if spare < 0 and column.optional:
                columns.remove(column)
                spare += column.width + 1
        fitted = []
        for column in columns:
            extra = max(0, min(spare, column.grow_to - column.width))
            fitted.append((column, column.width + extra))
            spare -= extra
        return fitted
