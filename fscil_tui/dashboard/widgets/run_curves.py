from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.timer import Timer

from fscil_tui.dashboard.braille import Line
from fscil_tui.dashboard.closing import later
from fscil_tui.dashboard.groups import SweepRow
from fscil_tui.dashboard.history import TOTAL, History
from fscil_tui.dashboard.styles import MARKERS, MUTED, run_colour, told_apart
from fscil_tui.dashboard.view import View
from fscil_tui.dashboard.widgets.chart import Chart
from fscil_tui.report.tables.run_facts import no_losses_words
from fscil_tui.store.listing import Listing
from fscil_tui.store.records import LIVE

if TYPE_CHECKING:
    from fscil_tui.report.rows import PublishedRow

PAUSE_SECONDS = 0.08  # before drawing, so that a key is answered first and a held one skips rows
LIVE_SECONDS = 1.0
HISTORIES_KEPT = 32
ROOM_FOR_THREE = 120  # columns
# By key: what Help says, and how it changes the view, given the loss term that comes next.
CURVE_KEYS: dict[str, tuple[str, Callable[[View, str | None], View]]] = {
    "l": ("Draw the next term of the loss", lambda view, term: replace(view, term=term)),
    "y": (
        "Draw the accuracy by epoch, or not",
        lambda view, _: replace(view, swaps_accuracy=not view.swaps_accuracy),
    ),
    "m": ("Smooth the losses more, or not at all", lambda view, _: view.smoother()),
    "L": ("Draw the losses on a log scale, or not", lambda v, _: replace(v, log=not v.log)),
    "plus,equals_sign": ("Zoom in on the latest losses", lambda view, _: view.zoomed(2)),
    "minus": ("Zoom out", lambda view, _: view.zoomed(0.5)),
    "left_square_bracket": ("Show earlier losses", lambda view, _: view.moved(-0.5)),
    "right_square_bracket": ("Show later losses", lambda view, _: view.moved(0.5)),
}


class Series(NamedTuple):
    """The results to draw for a run or a sweep's cell. A cell shows its first run's losses."""

    label: str
    run: Listing
    accuracy: Sequence[float | None]
    spreads: Sequence[float | None] = ()


class Curve(NamedTuple):
    """A series with its colour, marker and run's events, which all three charts draw from."""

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
            "space overlays  l loss term  y accuracy  m smooths  + - zoom  p enlarges"
        )
        self.view = View()
        self._rows: Sequence[Listing] = ()
        self._histories: dict[tuple[Path, float], History] = {}
        self._timer: Timer | None = None
        self._is_due = False
        self._drawn_losses: object = None
        self._drawn_sessions: object = None
        self._drawn_accuracies: object = None
        self._terms: list[str] = []  # those that the drawn runs have, starting with the main one
        self._baseline: Series | None = None  # subtracted from the accuracies by session

    def compose(self) -> ComposeResult:
        yield from (self._losses, self._accuracies, self._sessions)

    def on_resize(self) -> None:
        self._arrange()
        self.show(self._rows)  # a chart that was hidden has not been kept up

    def press(self, keys: str) -> None:
        """Apply the change to the view that CURVE_KEYS lists under `keys`."""
        terms = [None, *self._terms[1:], None]
        following = terms[terms.index(self.view.term) + 1] if self.view.term in terms else None
        self.view = CURVE_KEYS[keys][1](self.view, following)
        self._arrange()
        self._draw()

    def _arrange(self) -> None:
        """Choose the charts. `y` hides the accuracy by epoch if wide, or swaps it for the loss."""
        is_wide = self.app.size.width >= ROOM_FOR_THREE
        self._accuracies.display = is_wide != self.view.swaps_accuracy
        self._losses.display = is_wide or not self.view.swaps_accuracy

    def toggle_difference(self, row: Listing | None) -> None:
        """Make `row` the baseline that curves are drawn against, or undo that."""
        chosen = _series_of(row)[0] if row else None
        is_same = chosen and self._baseline and chosen.label == self._baseline.label
        self._baseline = None if is_same else chosen
        self._draw()

    def show(self, rows: Sequence[Listing]) -> None:
        """Draw the rows' curves a moment later, and again as long as one of them is live."""
        self._rows = rows
        if not self._is_due:
            self._draw_after(PAUSE_SECONDS)
            self._is_due = True

    def _draw_after(self, seconds: float) -> None:
        if self._timer:
            self._timer.stop()
        self._timer = later(self, seconds, self._draw)

    def _draw(self) -> None:
        self._is_due = False
        if not (self.display and self.screen.is_active):
            return
        every = [each for row in self._rows for each in _series_of(row, len(self._rows) == 1)]
        series = every[: len(MARKERS)]
        colours = told_apart([run_colour(each.run.info) for each in series])
        title_end = f", {len(series)} of {len(every)}" if len(every) > len(series) else ""
        histories = [self._updated_history(each.run) for each in series]
        curves = list(map(Curve, series, colours, MARKERS, histories))
        epochs = max((each.reached for each in histories), default=0) or 1
        if self._losses.display:
            self._draw_losses(curves, epochs, title_end)
        if self._accuracies.display:
            self._draw_accuracies(curves, epochs, title_end)
        self._draw_sessions(curves, title_end)
        if any(history.behind for history in histories):
            self._draw_after(PAUSE_SECONDS)
        elif any(each.run.status.state in LIVE for each in series):
            self._draw_after(LIVE_SECONDS)

    def _updated_history(self, listing: Listing) -> History:
        key = listing.run.path, listing.created
        history = self._histories.pop(key, None) or History(listing.run.events_file)
        self._histories[key] = history
        if len(self._histories) > HISTORIES_KEPT:
            del self._histories[next(iter(self._histories))]
        history.advance()
        return history

    def _draw_losses(self, curves: list[Curve], epochs: float, title_end: str) -> None:
        each_terms = [curve.history.terms() for curve in curves]
        mains = [next(iter(terms)) for terms in each_terms if terms[TOTAL].xs]
        is_mixed = len(set(mains)) > 1  # then no one term is the main one
        every = (name for terms in each_terms if terms[TOTAL].xs for name in terms)
        self._terms = list(dict.fromkeys([*[""] * is_mixed, *every]))
        chosen = self.view.term if self.view.term in self._terms else None
        lines = []
        for (each, colour, marker, history), terms in zip(curves, each_terms, strict=True):
            name = chosen or next(iter(terms))
            if loss := terms.get(name) or history.losses.get(name):
                label = f"{each.label}: {name}" if is_mixed and not chosen else each.label
                points = self.view.points(loss.xs, loss.ys, epochs)
                lines.append(Line(label, colour, *points, marker, is_dense=True))
        term = chosen or (self._terms[0] if len(self._terms) > 1 else "")
        waiting = no_losses_words([curve.series.run for curve in curves])
        if any(curve.history.total.xs for curve in curves):
            waiting = "no losses in this window; [ and ] move it"
        self._losses.explain(
            waiting, f"{term} loss by epoch{self.view.words()}{title_end}".lstrip()
        )
        if (drawing := (lines, self.view)) != self._drawn_losses:
            self._drawn_losses = drawing
            start, end = self.view.window(epochs)
            self._losses.show(lines, end, x_start=start, log=self.view.log)

    def _draw_accuracies(self, curves: list[Curve], epochs: float, title_end: str) -> None:
        lines: list[Line] = []
        for each, colour, marker, history in curves:
            own = history.accuracy_lines(each.run, colour, self.view, epochs)
            if own and len(curves) > 1:  # then one line each
                own = [replace(own[-1], label=f"{each.label}: {own[-1].label}", marker=marker)]
            lines += own
        self._accuracies.explain("no epochs", f"accuracy by epoch{title_end}")
        if (drawing := (lines, self.view)) != self._drawn_accuracies:
            self._drawn_accuracies = drawing
            start, end = self.view.window(epochs)
            self._accuracies.show(lines, end, x_start=start)

    def _draw_sessions(self, curves: list[Curve], title_end: str) -> None:
        series = [curve.series for curve in curves]
        found = (paper_of(each.run) for each in series)
        papers = {(paper.dataset, paper.name): paper for paper in found if paper}
        lines = [
            Line.by_session(f"{paper.name} paper", MUTED, paper.accuracy, marker)
            for paper, marker in zip(papers.values(), "○◇□△", strict=False)
        ]
        for each, colour, marker, history in curves:
            lines.append(_session_line(each, history, colour, marker))
        title = f"accuracy by session{title_end}"
        if self._baseline:
            zero_of = self._baseline.run.result_reference
            same = (each for each in series if each.run.result_reference == zero_of)
            reference = next(same, self._baseline)
            zero = _session_line(reference, self._updated_history(reference.run), "", "")
            lines, title = (
                [each.minus(zero) for each in lines],
                f"minus {reference.label}{title_end}",
            )
        self._sessions.explain("no session scored yet", title)
        if lines != self._drawn_sessions:
            self._drawn_sessions = lines
            self._sessions.show(lines)


def paper_of(run: Listing) -> "PublishedRow | None":
    """Find the published row to draw beside a run, unless its result is of another protocol."""
    from fscil_tui.report.published.papers import published_row  # too slow for the first paint

    if run.info is None:
        return None
    return published_row((run.result or run.info).setting.label(), run.info.published_as)


def _session_line(series: Series, history: History, colour: str, marker: str) -> Line:
    """Return a series' accuracy by session, or the latest preview until a session is scored."""
    if series.accuracy or not history.preview.ys:
        return Line.by_session(series.label, colour, series.accuracy, marker, series.spreads)
    preview = f"{history.preview_images} preview, epoch {history.preview_last.xs[-1]:g}".strip()
    return Line.by_session(f"{series.label}: {preview}", colour, history.preview.ys, marker)


def _series_of(row: Listing, is_alone: bool = False) -> list[Series]:
    if not isinstance(row, SweepRow):
        return [Series(row.reference, row, row.accuracy)]
    name = "" if is_alone and len(row.cells) > 1 else row.run.name
    return [
        Series(f"{name} {cell.label}".strip(), cell.runs[0], cell.accuracy, cell.spreads)
        for cell in row.cells
    ]
