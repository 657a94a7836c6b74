"""A run's events on stderr: progress bars on a terminal, plain lines otherwise."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn

from fscil_tui.cli.common import console
from fscil_tui.report.event_lines import duration, line_for, training_numbers
from fscil_tui.report.warning_handler import showing_warnings
from fscil_tui.store.events import Event

PLAIN_LINE_SECONDS = 15


class ProgressDisplay:
    """A display of events and transfers: one progress bar, or a plain line now and then."""

    def __init__(self, bars: Progress) -> None:
        self._bars = bars
        self._task = bars.add_task("starting", total=None, numbers="")
        self._last_line = time.monotonic()

    def show(self, event: Event) -> None:
        kind = event["kind"]
        if kind == "train":
            steps = event["steps_per_epoch"]
            text = f"epoch {-(-event['step'] // steps)}/{event['epochs']}"
            self._update_bar(text, event["step"], steps * event["epochs"], training_numbers(event))
        elif kind == "progress":
            self.show_transfer(event["text"], event["done"], event["total"], event["seconds_left"])
        elif kind == "phase":
            self._bars.remove_task(self._task)
            self._task = self._bars.add_task(event["text"], total=None, numbers="")
        on_the_bar = self._bars.console.is_terminal and kind in ("train", "phase", "session")
        if kind != "end" and not on_the_bar and (line := line_for(event)):
            self.print(line)

    def show_transfer(
        self, text: str, done: int, total: int | None, seconds_left: float | None = None
    ) -> None:
        numbers = f"{done / total:.0%}" if total else f"{done:,}"
        left = "" if seconds_left is None else f"  {duration(seconds_left)} left"
        self._update_bar(text, done, total, numbers + left)

    def _update_bar(self, text: str, done: int, total: int | None, numbers: str) -> None:
        self._bars.update(
            self._task, description=text, completed=done, total=total, numbers=numbers
        )
        silent = time.monotonic() - self._last_line
        if not self._bars.console.is_terminal and silent > PLAIN_LINE_SECONDS:
            self.print(f"{text} ...  {numbers}")

    def print(self, line: str) -> None:
        self._bars.console.print(line, soft_wrap=True)
        self._last_line = time.monotonic()


@contextmanager
def progress_display(*, beside_results: bool = False) -> Iterator[ProgressDisplay]:
    """Show progress during the block. Output goes above the bar, unless `beside_results`."""
    stderr = console(stderr=True)
    with Progress(
        SpinnerColumn(),
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TextColumn("{task.fields[numbers]}", markup=False),
        console=stderr,
        transient=True,
        redirect_stdout=not beside_results,
        refresh_per_second=4,
        disable=not stderr.is_terminal,
    ) as bars:
        display = ProgressDisplay(bars)
        # A plug-in's prints must not end up in --json. On a terminal, the bar takes them.
        prints = sys.stdout if beside_results or stderr.is_terminal else sys.stderr
        with (
            showing_warnings(lambda message: display.print(f"warning: {message}")),
            redirect_stdout(prints),
        ):
            yield display
