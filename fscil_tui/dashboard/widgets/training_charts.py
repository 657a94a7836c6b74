from textual.containers import Grid

from fscil_tui.dashboard.braille import Line
from fscil_tui.dashboard.history import Curve, History
from fscil_tui.dashboard.view import View
from fscil_tui.dashboard.widgets.chart import Chart
from fscil_tui.report.tables.run_facts import no_losses_words
from fscil_tui.store.listing import Listing

MOST_LOSS_TERMS = 10


class TrainingCharts(Grid):
    """A chart for each loss term, the learning rate and the throughput."""

    def __init__(self, id: str) -> None:
        super().__init__(id=id)
        self._charts: dict[str, Chart] = {}

    def on_resize(self) -> None:
        count, wide = max(1, len(self._charts)), self.size.width >= 140
        self.styles.grid_size_columns = count if wide and count <= 5 else 2 if count <= 4 else 3

    def show(self, history: History, colour: str, listing: Listing) -> None:
        waiting, epochs = no_losses_words([listing]), history.reached
        untrained = listing.why_untrained and not history.losses
        curves = {"loss": Curve()} if untrained else _curves_by_title(history)
        if list(curves) != list(self._charts):
            self.remove_children()
            self._charts = {title: Chart(title) for title in curves}
            self.on_resize()
            self.mount_all(self._charts.values())
        for title, curve in curves.items():
            latest = curve.ys[-1] if curve.ys else 0
            label = f"{latest:,.0f}" if abs(latest) >= 100 else f"{latest:.3g}"
            self._charts[title].explain(waiting)
            lines = [Line(label, colour, curve.xs, curve.ys)]
            if curve is history.accuracy:
                lines = history.accuracy_lines(listing, colour, View(), epochs)
            self._charts[title].show(lines, epochs)


def _curves_by_title(history: History) -> dict[str, Curve]:
    terms = list(history.losses.items())[:MOST_LOSS_TERMS]
    losses = {f"loss: {name}" if len(terms) < 3 else name: curve for name, curve in terms}
    return (losses or {"loss": Curve()}) | {
        "accuracy": history.accuracy,
        "learning rate": history.lr,
        "images/s": history.speed,
    }
