from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from fscil_tui.dashboard.braille import Line
from fscil_tui.dashboard.view import View
from fscil_tui.report.event_lines import preview_words
from fscil_tui.store.events import MAIN_TERM, Event, EventTail, main_loss
from fscil_tui.store.listing import Listing

SLICE_BYTES = 64 * 1024  # decoded between two keys, so that a long history never blocks one
MOST_SLICES = 6  # a longer backlog is thinned to that, some 1,500 points, which no terminal exceeds
LARGEST = 1e12
TOTAL = "total"
SESSION_KEYS = ("accuracy", "base_accuracy", "novel_accuracy")


class Curve:
    """A curve's points, in rising order of x."""

    def __init__(self) -> None:
        self.xs, self.ys = array("d"), array("d")

    @classmethod
    def by_session(cls, values: Sequence[float | None]) -> "Curve":
        curve = cls()
        for session, value in enumerate(values):
            curve.add(session, value)
        return curve

    def add(self, x: float, y: float | None) -> None:
        """Add a point. It replaces any later ones, since a resumed run repeats some steps."""
        if y is None or not (abs(x) < LARGEST and abs(y) < LARGEST):  # also drops NaN
            return
        if self.xs and x <= self.xs[-1]:
            kept = bisect_left(self.xs, x)
            del self.xs[kept:], self.ys[kept:]
        self.xs.append(x)
        self.ys.append(y)


class History:
    """A run's losses, learning rate, speed and sessions, read as its event file grows."""

    def __init__(self, events_file: Path) -> None:
        self._tail, self._stride = EventTail(events_file), 1
        self.losses: dict[str, Curve] = defaultdict(Curve)
        self.main, self.total, self.lr, self.speed = Curve(), Curve(), Curve(), Curve()
        self.sessions = {key: Curve() for key in SESSION_KEYS}
        self.preview = Curve()
        self.preview_words = ""
        self.accuracy = Curve()  # by epoch, on the training batches
        self.preview_first, self.preview_last = Curve(), Curve()  # by epoch
        self.preview_images = ""  # test or validation, if the run has said

    @property
    def behind(self) -> bool:
        """Tell whether the event log has more to read."""
        return self._tail.behind

    def advance(self) -> bool:
        """Read one slice of new events, and return whether there were any."""
        if not self.behind:
            self._stride = 1 + self._tail.unread_bytes() // (MOST_SLICES * SLICE_BYTES)
        events = self._tail.read(self._stride * SLICE_BYTES, self._stride)
        for event in events:
            with suppress(KeyError, TypeError, ValueError, AttributeError, ArithmeticError):
                self._add_event(event)
        return bool(events)

    @property
    def reached(self) -> float:
        """The epoch of the latest event."""
        return max([0.0, *self.total.xs[-1:], *self.preview_last.xs[-1:]])

    def terms(self) -> dict[str, Curve]:
        """Return the losses by name, starting with the `main_loss`. A single term is the total."""
        terms = {TOTAL: self.total, **self.losses} if len(self.losses) > 1 else {TOTAL: self.total}
        return {MAIN_TERM: self.main} | terms if MAIN_TERM in terms else terms

    def accuracy_lines(self, run: Listing, colour: str, view: View, epochs: float) -> list[Line]:
        """Return the curves of accuracy by epoch: in training, and in the first and last session.

        The sessions' points are previews, and a finished run's own result is the last of them.
        """
        first, last = deepcopy(self.preview_first), deepcopy(self.preview_last)
        if (result := run.result) and result.on_own_protocol and self.reached:
            first.add(self.reached, result.accuracy[0])
            last.add(self.reached, result.summary.last)
        images = "validation" if run.info and run.info.setting.validation else "test"
        training = view.points(self.accuracy.xs, self.accuracy.ys, epochs)
        lines = [Line("training", colour, *training, "·", is_dense=True)]
        for session, curve, marker in (("first", first, "○"), ("last", last, "●")):
            points = replace(view, smoothing=0.0).points(curve.xs, curve.ys, epochs)
            lines.append(Line(f"{images}, {session} session", colour, *points, marker))
        return [line for line in lines if line.xs]

    def _add_event(self, event: Event) -> None:
        match event["kind"]:
            case "train":
                epoch = event["step"] / event["steps_per_epoch"]
                for name, value in event["losses"].items():
                    self.losses[name].add(epoch, value)
                self.main.add(epoch, main_loss(event["losses"]))
                self.total.add(epoch, sum(event["losses"].values()))
                self.lr.add(epoch, event["lr"])
                self.speed.add(epoch, event["images_per_second"])
                self.accuracy.add(epoch, event["accuracy"])
            case "preview":
                self.preview_words = f"epoch {int(event['epoch'])}: {preview_words(event)}"
                self.preview_images = str(event["images"])
                self.preview_first.add(event["epoch"], event["accuracy"][0])
                self.preview_last.add(event["epoch"], event["accuracy"][-1])
                for session, accuracy in enumerate(event["accuracy"]):
                    self.preview.add(session, accuracy)
            case "session":
                for key, curve in self.sessions.items():
                    curve.add(event["session"], event[key])
