"""Progress as plain lines on stderr, which a notebook and a log file both show well."""

import time
from collections.abc import Callable
from functools import wraps
from typing import Any

from fscil_tui.api.arguments import P, R, data_folder
from fscil_tui.api.common import tell
from fscil_tui.report import warning_handler
from fscil_tui.report.event_lines import line_for
from fscil_tui.store.events import Event
from fscil_tui.store.restoring import restoring_with
from fscil_tui.store.run import Run

SILENT_SECONDS = 15

warning_handler.install()


class Progress:
    """A printer of a run's or a sweep's progress, which `quiet` silences."""

    def __init__(self, *, quiet: bool) -> None:
        self._quiet, self._last_line_time = quiet, time.monotonic()

    def tell(self, line: str) -> None:
        if not self._quiet:
            tell(line)
        self._last_line_time = time.monotonic()

    def show_event(self, event: Event) -> None:
        line = line_for(event)
        if event["kind"] == "warning":
            warning_handler.warn_caller(event["text"])
        elif event["kind"] == "progress":
            self.show_transfer(event["text"], event["done"], event["total"])
        elif line and event["kind"] == "train":
            self._tell_throttled(line)
        elif line and event["kind"] != "end":
            self.tell(line)

    def show_transfer(self, text: str, done: int, total: int | None) -> None:
        self._tell_throttled(f"{text}: {done / total:.0%}" if total else f"{text}: {done:,}")

    def _tell_throttled(self, line: str) -> None:
        if time.monotonic() - self._last_line_time > SILENT_SECONDS:
            self.tell(line)


def restoring_features(function: Callable[P, R]) -> Callable[P, R]:
    """Let a function extract the features that a pack left out, with its `data` and `device`."""

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> R:
        def restore(run: Run) -> None:
            from fscil_tui.inference.restoring import restore_features

            progress = Progress(quiet=keywords.get("quiet", False))
            data, device = data_folder(keywords.get("data")), keywords.get("device", "auto")
            restore_features(run, data, device, progress.tell, progress.show_transfer)

        with restoring_with(restore):
            return function(*arguments, **keywords)

    return call
