"""Timers, workers and keys that never touch a screen which is closing.

Textual removes a screen's widgets before it stops that screen's timers and workers. Screens and
widgets therefore start theirs only through this module, and a test checks that.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from textual.await_complete import AwaitComplete
from textual.screen import ModalScreen, Screen
from textual.timer import Timer
from textual.widget import Widget

T = TypeVar("T")


class ClosesOnce(Screen[T]):
    """A screen that closes only once it has its widgets, and never closes the one beneath it."""

    def dismiss(self, result: T | None = None) -> AwaitComplete:
        is_on_top = self.is_mounted and is_open(self) and self.app.screen is self
        return super().dismiss(result) if is_on_top else AwaitComplete()


class Dialog(ModalScreen[T], ClosesOnce[T]):
    """A modal screen that closes only once."""


def is_open(widget: Widget) -> bool:
    """Whether a widget's screen is still on the stack, which it leaves before it closes."""
    return widget.is_attached and widget.app.is_running and widget.screen in widget.app.screen_stack


def later(widget: Widget, seconds: float, action: Callable[[], object]) -> Timer:
    """Call `action` after `seconds`, unless the widget has closed by then."""
    return widget.set_timer(seconds, partial(_if_open, widget, action))


def after_paint(widget: Widget, action: Callable[[], object]) -> None:
    widget.call_after_refresh(widget.call_later, partial(_if_open, widget, action))


def when_done(widget: Widget, work: Callable[[], Awaitable[T]], show: Callable[[T], None]) -> None:
    """Await `work` in the background, and then show what it returned."""

    async def wait_and_show() -> None:
        _if_open(widget, partial(show, await work()))

    widget.run_worker(wait_and_show)  # type: ignore[arg-type]


def _if_open(widget: Widget, action: Callable[[], object]) -> None:
    if is_open(widget):
        action()
