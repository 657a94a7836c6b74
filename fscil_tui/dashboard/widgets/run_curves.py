from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.timer import Timer

from fscil_tui.dashboard.braille import Line
from fscil_tui.dashboard.groups import SweepRow
from fscil_tui.dashboard.history import History
from fscil_tui.dashboard.styles import MARKERS, MUTED, run_colour, told_apart
from fscil_tui.dashboard.view import View
from fscil_tui.dashboard.widgets.chart import Chart
from fscil_tui.report.tables.run_facts import no_losses_words
from fscil_tui.store.listing import Listing
from fscil_tui.store.records import LIVE

PAUSE_SECONDS = 0.08  # before drawing, so that a key is answered first and a held one skips rows
LIVE_SECONDS = 1.0
HISTORIES_KEPT = 32
ROOM_FOR_THREE = 120  # columns


class Series(NamedTuple):
    """What is drawn of a run, or of a sweep's cell, whose losses are its first run's."""

    label: str
    run: Listing
    accuracy: Sequence[float | None]
    spreads: Sequence[float | None] = ()


class Curve(NamedTuple):
    """A series with its look and its run's events, which all three charts draw from."""

    series: Series
    colour: str
    marker: str
    history: History


class RunCurves(Horizontal):
    """The losses and accuracies of some runs and sweeps, laid over each other."""

    def __init__(self) -> None:
        super().__init__()
        self._losses = Chart("loss by epoch")
        self._accuracies = Chart("accuracy by epoch")
        self._sessions = Chart("accuracy by session")
        self.border_title = Text(
            "space overlays   f difference   y accuracy   m smooths   + - zoom"
        )
        self.view = View()
        self._rows: Sequence[Listing] = ()
        self._histories: dict[tuple[Path, float], History] = {}
        self._timer: Timer | None = None
        self._is_due = False
        self._drawn_losses: object = None
        self._drawn_sessions: object = None
        self._drawn_accuracies: object = None
        self._other_epochs_chart = False
        self._reference: Series | None = None  # that the sessions are drawn as differences from

    def compose(self) -> ComposeResult:
        yield from (self._losses, self._accuracies, self._sessions)

    def on_resize(self) -> None:
        self._arrange()
        self.show(self._rows)  # a chart that was hidden has not been kept up

    def switch_accuracies(self) -> None:
        self._other_epochs_chart = not self._other_epochs_chart
        self._arrange()
        self._draw()

    def _arrange(self) -> None:
        """With room for three, `y` hides the accuracy by epoch. Without, it replaces the loss."""
        is_wide = self.app.size.width >= ROOM_FOR_THREE
        self._accuracies.display = is_wide != self._other_epochs_chart
        self._losses.display = is_wide or not self._other_epochs_chart

    def toggle_difference(self, row: Listing | None) -> None:
        chosen = _series_of(row)[0] if row else None
        is_same = chosen and self._reference and chosen.label == self._reference.label
        self._reference = None if is_same else chosen
        self._draw()

    def show(self, rows: Sequence[Listing]) -> None:
        """They are drawn a moment later, and again as long as one of them is live."""
        self._rows = rows
        if not self._is_due:
            self._draw_in(PAUSE_SECONDS)
            self._is_due = True

    def change_view(self, view: View) -> None:
        self.view = view
        self._draw()

    def _draw_in(self, seconds: float) -> None:
        if self._timer:
            self._timer.stop()
        self._timer = self.set_timer(seconds, self._draw)

    def _draw(self) -> None:
        self._is_due = False
        if not (self.display and self.screen.is_active):
            return
        every = [each for row in self._rows for each in _series_of(row)]
        series = every[: len(MARKERS)]
        colours = told_apart([run_colour(each.run.info) for each in series])
        more = f", {len(series)} of {len(every)}" if len(every) > len(series) else ""
        histories = [self._history(each.run) for each in series]
        curves = list(map(Curve, series, colours, MARKERS, histories))
        reached = (each.total.xs[-1] for each in histories if each.total.xs)
        epochs = max([1.0, *reached, *(each.run.status.epochs for each in series)])
        if self._losses.display:
            self._draw_losses(curves, epochs, more)
        if self._accuracies.display:
            self._draw_accuracies(curves, epochs, more)
        self._draw_sessions(curves, more)
        if any(history.behind for history in histories):
            self._draw_in(PAUSE_SECONDS)
        elif any(each.run.status.state in LIVE for each in series):
            self._draw_in(LIVE_SECONDS)

    def _history(self, listing: Listing) -> History:
        key = listing.run.path, listing.created
        history = self._histories.pop(key, None) or History(listing.run.events_file)
        self._histories[key] = history
        if len(self._histories) > HISTORIES_KEPT:
            del self._histories[next(iter(self._histories))]
        history.advance()
        return history

    def _draw_losses(self, curves: list[Curve], epochs: float, more: str) -> None:
        lines = [
            Line(
                each.label,
                colour,
                *self.view.points(history.total.xs, history.total.ys, epochs),
                marker,
            )
            for each, colour, marker, history in curves
        ]
        waiting = no_losses_words([curve.series.run for curve in curves])
        if any(curve.history.total.xs for curve in curves):
            waiting = "no losses in this window; [ and ] move it"
        self._losses.explain(waiting, f"loss by epoch{self.view.words()}{more}")
        if (drawing := (lines, self.view)) != self._drawn_losses:
            self._drawn_losses = drawing
            start, end = self.view.window(epochs)
            self._losses.show(lines, end, x_start=start, log=self.view.log)

    def _draw_accuracies(self, curves: list[Curve], epochs: float, more: str) -> None:
        lines: list[Line] = []
        for each, colour, marker, history in curves:
            own = history.accuracy_lines(colour, self.view, epochs)
            if own and len(curves) > 1:  # then one line each
                own = [replace(own[-1], label=f"{each.label}: {own[-1].label}", marker=marker)]
            lines += own
        self._accuracies.explain("no epochs", f"accuracy by epoch{more}")
        if (drawing := (lines, self.view)) != self._drawn_accuracies:
            self._drawn_accuracies = drawing
            start, end = self.view.window(epochs)
            self._accuracies.show(lines, end, x_start=start)

    def _draw_sessions(self, curves: list[Curve], more: str) -> None:
        from fscil_tui.report.published.papers import published_row  # too slow for the first paint

        series = [curve.series for curve in curves]
        infos = (each.run.info for each in series if each.run.info)
        found = (published_row(each.setting.label(), each.published_as) for each in infos)
        papers = {(paper.dataset, paper.name): paper for paper in found if paper}
        lines = [
            Line.by_session(f"{paper.name} paper", MUTED, paper.accuracy, marker)
            for paper, marker in zip(papers.values(), "○◇□△", strict=False)
        ]
        for each, colour, marker, history in curves:
            lines.append(_session_line(each, history, colour, marker))
        title = f"accuracy by session{more}"
        if self._reference:
            same = (each for each in series if each.label == self._reference.label)
            reference = next(same, self._reference)
            zero = _session_line(reference, self._history(reference.run), "", "")
            lines, title = [each.minus(zero) for each in lines], f"minus {reference.label}{more}"
        self._sessions.explain("no session scored yet", title)
        if lines != self._drawn_sessions:
            self._drawn_sessions = lines
            self._sessions.show(lines)


def _session_line(series: Series, history: History, colour: str, marker: str) -> Line:
    """Until a session is scored, the latest preview."""
    if series.accuracy or not history.preview.ys:
        return Line.by_session(series.label, colour, series.accuracy, marker, series.spreads)
    words = f"{history.preview_images} preview, epoch {history.preview_last.xs[-1]:g}".strip()
    return Line.by_session(f"{series.label}: {words}", colour, history.preview.ys, marker)


def _series_of(row: Listing) -> list[Series]:
    if not isinstance(row, SweepRow):
        return [Series(row.run.name, row, row.accuracy)]
    return [
        Series(f"{row.run.name} {cell.label}".strip(), cell.runs[0], cell.accuracy, cell.spreads)
        for cell in row.cells
    ]
