import time
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

from rich.console import Group, RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Static

from fscil_tui.dashboard import machine
from fscil_tui.dashboard.braille import Line
from fscil_tui.dashboard.closing import later
from fscil_tui.dashboard.history import SESSION_KEYS, Curve, History
from fscil_tui.dashboard.screens.base import BACK, PanedScreen
from fscil_tui.dashboard.screens.run_actions import RunActions
from fscil_tui.dashboard.styles import BAD, MUTED, SERIES, bar, run_colour, state_text
from fscil_tui.dashboard.widgets.chart import Chart
from fscil_tui.dashboard.widgets.log_tail import LogTail
from fscil_tui.dashboard.widgets.run_curves import paper_of
from fscil_tui.dashboard.widgets.tab_line import TabLine
from fscil_tui.dashboard.widgets.training_charts import TrainingCharts
from fscil_tui.errors import InputError
from fscil_tui.report.event_lines import duration
from fscil_tui.report.tables.run_facts import listed_name, progress_words, run_facts
from fscil_tui.report.tables.terminal import facts_table
from fscil_tui.store import liveness
from fscil_tui.store.listing import Listing, ResultListing
from fscil_tui.store.records import LIVE

POLL_SECONDS = 0.25
PAUSE_SECONDS = 0.001  # between slices of a long history, for keys and painting
LOAD_SECONDS = 2.0


class RunScreen(RunActions, PanedScreen):
    """A run's progress, curves, log and provenance, updated while it trains."""

    HEADING = "Run"
    PANES: ClassVar[dict[str, str]] = {
        "training": "Training",
        "sessions": "Sessions",
        "log": "Log",
        "origins": "Recipe",
        "costs": "Matrix and costs",
    }
    OVERVIEW = ("training", "sessions", "log")
    OVERVIEW_LAYOUT = "vertical"
    BINDINGS: ClassVar[list[BindingType]] = [BACK]

    def __init__(self, listing: Listing) -> None:
        super().__init__()
        self.listing, self._deleted = listing, False
        self.history = History(listing.run.events_file)
        self._drawn_sessions: object = None
        self._phase: object = None
        self._load, self._load_read_at = "", 0.0
        self._drawn_listing: Listing | None = None
        self._active = self._opened_on = self._best_pane()

    def _best_pane(self) -> int:
        """Choose the tab with the most to show. The screen follows it until the user leaves it."""
        listing, pane = self.listing, "training"
        if listing.status.state in ("failed", "died"):
            pane = "log"
        elif listing.why_untrained or isinstance(listing, ResultListing):
            pane = "sessions" if listing.accuracy else "log"
        return list(self.PANES).index(pane)

    def body(self) -> ComposeResult:
        yield Static(id="progress")
        yield Static(id="cause")
        yield TabLine()
        with Vertical(id="panes"):
            yield TrainingCharts("training")
            with Horizontal(id="sessions"):
                yield Chart("accuracy by session", waiting="no session scored yet", id="all")
                yield Chart("base and novel", waiting="comes after training", id="split")
            yield LogTail(self.listing.run.log_file, "log")
            with Horizontal(id="origins"):
                yield VerticalScroll(Static(id="recipe"))
                yield VerticalScroll(Static(id="provenance"))
            yield VerticalScroll(Static(id="matrix"), id="costs")

    def on_mount(self) -> None:
        self.query_one("#log").border_title = "log"
        self._follow()

    def pointed_at(self) -> Listing | None:
        return None if self._deleted else self.listing

    def store_changed(self) -> None:
        current = self.dashboard.watcher.listings.get(self.listing.run.name)
        self._deleted = current is None or (
            bool(current.info) and current.created != self.listing.created
        )
        if current and not self._deleted:
            self.listing = replace(self.listing, info=current.info, status=current.status)
        if self._active == self._opened_on != (best := self._best_pane()):
            self._opened_on = best
            self.action_pane(best + 1)
        status = self.listing.status
        cause = "This run has been deleted." if self._deleted else status.message
        banner = self.query_one("#cause", Static)
        banner.display = bool(cause)
        banner.update(Text(cause, BAD), layout=bool(cause))
        listed = listed_name(self.listing, self.dashboard.watcher.sweeps)
        name = (f"● {listed}", f"bold {run_colour(self.listing.info)}")
        self.set_subject(Text.assemble(name, (f"  {self.listing.command}", "dim")))
        if (status.state, status.phase) != self._phase:
            self._phase = (status.state, status.phase)
            self._show_recipe_and_provenance()
            self._show_costs()
        self._show_progress()
        self.refresh_footer()

    def _follow(self) -> None:
        """Draw what the run has added to its events and its log, and do so again soon."""
        if self.history.advance():
            self._drawn_listing = None
        if self.history.behind:
            later(self, PAUSE_SECONDS, self._follow)
            return
        listing, drawn = self.listing, self._drawn_listing
        if not drawn or (drawn.why_untrained, drawn.result) != (
            listing.why_untrained,
            listing.result,
        ):
            self._drawn_listing = listing
            self.query_one(TrainingCharts).show(self.history, run_colour(listing.info), listing)
            self._show_sessions()
        self.query_one(LogTail).follow()
        if listing.status.state in LIVE and time.monotonic() > self._load_read_at + LOAD_SECONDS:
            self._load, self._load_read_at = machine.load_words(listing.status), time.monotonic()
            self._show_progress()
        later(self, POLL_SECONDS, self._follow)

    def _show_progress(self) -> None:
        status = self.listing.status
        filled = Text()
        if why := self.listing.why_untrained:
            filled = Text(f"no training: {why}", "dim")
        elif status.state != "done":
            width = 30 if self.size.width > 120 else 12
            filled = bar(status.progress, width, run_colour(self.listing.info))
        parts = [progress_words(status)]
        if status.seconds_left is not None:
            parts.append(f"{duration(status.seconds_left)} left")
        if status.state in LIVE and status.owner:
            parts.append(
                self._load if liveness.is_local(status.owner) else f"on {status.owner.host}"
            )
        parts += [f"{key} {value:.2f}" for key, value in self.listing.headline().items() if value]
        line = Text("  ").join(filter(None, [state_text(status.state), filled, *map(Text, parts)]))
        self.query_one("#progress", Static).update(line, layout=False)

    def _show_sessions(self) -> None:
        history, info = self.history, self.listing.info
        whole, base, novel = history.sessions.values()
        if self.listing.status.state not in LIVE and (result := self.listing.result):
            whole, base, novel = (Curve.by_session(getattr(result, key)) for key in SESSION_KEYS)
        if (drawing := (list(whole.ys), list(history.preview.ys))) == self._drawn_sessions:
            return
        self._drawn_sessions = drawing
        paper = paper_of(self.listing)
        lines = []
        if paper:
            label = f"{paper.name} paper {paper.last:.2f}"
            lines.append(Line.by_session(label, MUTED, paper.accuracy, "○"))
        if ours := whole if whole.ys else history.preview if history.preview.ys else None:
            preview = f"preview at {history.preview_words}"
            label = f"this run {whole.ys[-1]:.2f}" if whole.ys else preview
            lines.append(Line(label, run_colour(info), ours.xs, ours.ys, "●"))
        self.query_one("#all", Chart).show(lines)
        split = [("base", SERIES[2], base, "■"), ("novel", SERIES[3], novel, "▲")]
        self.query_one("#split", Chart).show(
            [
                Line(f"{name} {curve.ys[-1]:.2f}", colour, curve.xs, curve.ys, marker)
                for name, colour, curve, marker in split
                if curve.ys
            ]
        )

    def _show_costs(self) -> None:
        from fscil_tui.report.results.stored import result_row  # too slow to import for the list
        from fscil_tui.report.tables.one_run import further_metrics_words, matrix_and_costs

        shown: RenderableType = Text("comes with the result", "dim")
        with suppress(InputError):
            if number := self.listing.number or self.listing.run.headline_number():
                row = result_row(self.listing.run, number)
                if (result := row.origins[0].result).accuracy_matrix:
                    shown = Group(Text(further_metrics_words(result)), "", matrix_and_costs(row))
                else:
                    shown = Text("this result has no accuracy matrix; e evaluates it again")
        self.query_one("#matrix", Static).update(shown)

    def _show_recipe_and_provenance(self) -> None:
        try:
            recipe = self.listing.run.recipe_file.read_text(encoding="utf-8", errors="replace")
        except OSError as error:
            recipe = f"the recipe cannot be read: {error.strerror}"
        text = Text(recipe)
        text.highlight_regex(r"(?m)^\w+:", "bold")
        facts = run_facts(self.listing)
        self.query_one("#recipe", Static).update(text)
        self.query_one("#provenance", Static).update(facts_table(facts))
