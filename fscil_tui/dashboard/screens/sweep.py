from typing import ClassVar

from rich.console import Group
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.widgets import DataTable, Static

from fscil_tui.dashboard.groups import cell_runs
from fscil_tui.dashboard.screens.base import BACK, BaseScreen
from fscil_tui.dashboard.screens.dialogs import Choose
from fscil_tui.report.table import Table, number_text
from fscil_tui.report.tables.sweeps import SweepResults
from fscil_tui.report.tables.terminal import beside_cells, terminal_notes
from fscil_tui.store.listing import Listing
from fscil_tui.store.sweeps import SWEEP_PREFIX, Sweep, values_text
from fscil_tui.wording import counted


class SweepScreen(BaseScreen):
    """The live tables of `fscil sweep`, with a cursor that opens a cell's run."""

    HEADING = "Sweep"
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        BACK,
        Binding("enter", "open", "Open the cell", tooltip="Open the cell's run", priority=True),
        Binding("c", "compare", "Compare", tooltip="Compare the cells, with their curves"),
    ]

    def __init__(self, sweep: Sweep) -> None:
        super().__init__()
        self.sweep = sweep
        self._grid = DataTable[Text](id="grid")
        self._table = DataTable[Text](cursor_type="row", id="cells")
        self._results: SweepResults | None = None
        self._shown: object = None

    def body(self) -> ComposeResult:
        yield Static(Text(" ".join(self.sweep.words), "dim"), id="question")
        yield from (self._grid, self._table, VerticalScroll(Static(id="notes"), can_focus=False))

    def store_changed(self) -> None:
        listings = map(self.dashboard.watcher.listings.get, self.sweep.run_names)
        finished = [len(each.results) for each in listings if each and each.status.state == "done"]
        if finished == self._shown:
            return
        self._shown, runs = finished, counted(len(self.sweep.run_names), "run")
        self.set_subject(f"{self.sweep.name}: {len(finished)} of {runs} done")
        self._results = SweepResults.read(self.dashboard.store, self.sweep)
        main, *grids = self._results.terminal_tables()
        _fill(self._table, main, corner=0)
        self.set_class(bool(grids), "with-grid")
        for grid in grids:
            self._grid.border_title = Text(f"{grid.title}; down: {grid.word_titles[0]}")
            _fill(self._grid, grid, corner=1)
        self.query_one("#notes", Static).update(Group(*terminal_notes(main, "yellow")))
        if self.focused is None:
            self.set_focus(self._grid if grids else self._table)

    @on(DataTable.CellHighlighted, "#grid")
    def follow_the_grid(self, event: DataTable.CellHighlighted) -> None:
        """Keep the table's cursor on the grid's cell, where all of its numbers stand."""
        if self._results:
            places = self._results.grid_places()[event.coordinate.row]
            self._table.move_cursor(row=places[min(event.coordinate.column, len(places) - 1)])

    @on(DataTable.CellSelected)
    @on(DataTable.RowSelected)
    def action_open(self) -> None:
        if not self._results:
            return
        cell, row = self._results.cells[self._table.cursor_row]
        runs = cell_runs(cell, row, self.dashboard.watcher.listings)

        def open_run(place: int | None) -> None:
            if place is not None:
                self.dashboard.open_run(runs[place])

        if len(runs) > 1:
            title = values_text(cell.values) or self.sweep.name
            self.app.push_screen(Choose(title, list(map(self._seed_label, runs))), open_run)
        elif runs:
            open_run(0)
        else:
            self.notify("this cell's runs have been deleted", severity="warning")

    def _seed_label(self, run: Listing) -> str:
        last = number_text(run.headline()["last"]) if run.number else run.status.state
        return f"{self.sweep.label_of(run.run.name, run.info) or run.run.name}  {last}"

    def action_compare(self) -> None:
        from fscil_tui.dashboard.screens.compare import CompareScreen

        self.app.push_screen(CompareScreen([SWEEP_PREFIX + self.sweep.name]))


def _fill(widget: DataTable[Text], table: Table, corner: int) -> None:
    """Show a table, and keep the cursor. The first `corner` columns become the rows' labels."""
    cursor, lines = widget.cursor_coordinate, list(table.printed_lines())
    numbers = map(beside_cells, zip(*(line.entries for line in lines), strict=True))
    widget.clear(columns=True)
    widget.add_columns(*map(Text, table.word_titles[corner:]))
    widget.add_columns(*(Text(title, justify="right") for title in table.number_titles))
    widget.add_columns(*map(Text, table.aside_titles))
    for line, cells in zip(lines, zip(*numbers, strict=True), strict=True):
        for cell in cells:
            cell.justify = "right"
        label = Text(line.words[0]) if corner else None
        widget.add_row(
            *map(Text, line.words[corner:]), *cells, *map(Text, line.asides), label=label
        )
    widget.styles.height = len(lines) + 2 + corner  # with the titles, a scroll bar and any border
    widget.move_cursor(row=cursor.row, column=cursor.column)
