"""A sweep's table, filling in as its runs finish."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from fscil_tui.dashboard.screens.base import BACK, BaseScreen
from fscil_tui.report.sweep_tables import sweep_tables
from fscil_tui.store.sweeps import Sweep


class SweepScreen(BaseScreen):
    HEADING = "Sweep"
    BINDINGS: ClassVar[list[BindingType]] = [BACK]

    def __init__(self, sweep: Sweep) -> None:
        super().__init__()
        self.sweep = sweep
        self._tables = Static()
        self._finished: int | None = None

    def body(self) -> ComposeResult:
        yield VerticalScroll(self._tables)

    def store_changed(self) -> None:
        listings = map(self.dashboard.watcher.listings.get, self.sweep.run_names)
        finished = sum(each is not None and each.status.state == "done" for each in listings)
        if finished != self._finished:
            self._finished = finished
            self.set_subject(f"{finished} of {len(self.sweep.run_names)} runs done")
            self._tables.update(sweep_tables(self.dashboard.store, self.sweep))
