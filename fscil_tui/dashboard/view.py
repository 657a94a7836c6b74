import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

SMOOTHINGS = (0.0, 0.6, 0.9)  # the share of a moving average that each point keeps
MOST_POINTS = 200
LARGEST_ZOOM = 64


@dataclass(frozen=True)
class View:
    """The smoothing, scale and window of epochs with which the training curves are drawn."""

    term: str | None = None  # of the loss; by default each run's main one
    swaps_accuracy: bool = False  # hides that chart if there is room for it, and else shows it
    smoothing: float = 0.0
    log: bool = False
    zoom: int = 1
    end: float = 1.0  # where the window ends, as a share of all epochs

    def smoother(self) -> "View":
        """Return the view with the next level of smoothing, wrapping round."""
        following = (SMOOTHINGS.index(self.smoothing) + 1) % len(SMOOTHINGS)
        return replace(self, smoothing=SMOOTHINGS[following])

    def zoomed(self, factor: float) -> "View":
        """Zoom by `factor`, keeping the window's end, where the latest points are."""
        return replace(self, zoom=int(min(max(self.zoom * factor, 1), LARGEST_ZOOM))).moved(0)

    def moved(self, windows: float) -> "View":
        """Return the view panned along the epochs by `windows` times its own width."""
        return replace(self, end=min(max(self.end + windows / self.zoom, 1 / self.zoom), 1))

    def window(self, epochs: float) -> tuple[float, float]:
        return (self.end - 1 / self.zoom) * epochs, self.end * epochs

    def words(self) -> str:
        changes = {
            f"smoothed {self.smoothing}": self.smoothing,
            "log scale": self.log,
            f"zoom {self.zoom}x": self.zoom > 1,
        }
        return "".join(f", {label}" for label, is_on in changes.items() if is_on)

    def points(
        self, xs: Sequence[float], ys: Sequence[float], epochs: float
    ) -> tuple[list[float], list[float]]:
        """Return the window's points, smoothed. Beyond MOST_POINTS, neighbours are averaged."""
        start, end = self.window(epochs)
        first, last = bisect_left(xs, start), bisect_right(xs, end)
        size = max(1, math.ceil((last - first) / MOST_POINTS))
        groups = [slice(each, min(each + size, last)) for each in range(first, last, size)]
        means = (sum(ys[group]) / (group.stop - group.start) for group in groups)
        kept = self.smoothing
        smoothed = accumulate(means, lambda average, y: kept * average + (1 - kept) * y)
        return [xs[group.stop - 1] for group in groups], list(smoothed)
