from collections.abc import Sequence

from textual.app import ComposeResult
from textual.containers import Horizontal

from fscil_tui.dashboard.braille import Line
from fscil_tui.dashboard.styles import MARKERS, MUTED, run_colour
from fscil_tui.dashboard.widgets.chart import Chart
from fscil_tui.report.published import published_row
from fscil_tui.report.rows import Row
from fscil_tui.report.run_facts import no_losses_words
from fscil_tui.store.listing import Listing


class RunCurves(Horizontal):
    """The selected runs' losses and accuracies, under the list of runs on a tall screen."""

    def __init__(self) -> None:
        super().__init__()
        self._losses = Chart("loss by % of training", waiting="not trained yet")
        self._sessions = Chart("accuracy by session", waiting="no session scored yet")
        self._drawn: object = None

    def compose(self) -> ComposeResult:
        yield from (self._losses, self._sessions)

    def show(self, listings: Sequence[Listing]) -> None:
        self._losses.explain(no_losses_words(listings))
        losses, sessions, papers = [], [], dict[Row, str]()
        for row, marker in zip(listings, MARKERS, strict=False):
            name, colour, status = row.run.name, run_colour(row.info), row.status
            points = range(1, len(status.losses) + 1)
            shares = [100 * status.progress * point / len(points) for point in points]
            losses.append(Line(name, colour, shares, status.losses, marker))
            sessions.append(Line.by_session(name, colour, status.accuracy, marker))
            if row.info and (paper := published_row(row.info.dataset, row.info.published_as)):
                papers.setdefault(paper, "○◇□△"[len(papers) % 4])
        if (drawing := (losses, sessions)) != self._drawn:
            self._drawn = drawing
            self._losses.show(losses, x_end=100)
            published = (
                Line.by_session(f"{paper.name} paper", MUTED, paper.accuracy, marker)
                for paper, marker in papers.items()
            )
            self._sessions.show([*published, *sessions])
