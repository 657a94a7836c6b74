from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Input, Label


class FilterBar(Horizontal):
    """The input line that `/` opens to filter a list. Tab passes it by once it is closed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close", "Clear"),
        Binding("enter,down", "keep", "Keep the filter", priority=True),
    ]

    def __init__(self, hint: str) -> None:
        super().__init__(classes="field")
        self._input = Input(placeholder=f"(by {hint})", compact=True)
        self._target: Widget | None = None
        self.display = self._input.can_focus = False

    def compose(self) -> ComposeResult:
        yield from (Label("Filter"), self._input)

    @property
    def value(self) -> str:
        return self._input.value

    def open(self, target: Widget) -> None:
        """Show the line and focus it. `target` gets the focus back afterwards."""
        self._target = target
        self.display = self._input.can_focus = True
        self.screen.set_focus(self._input)

    def matches(self, *texts: str) -> bool:
        """Whether every word typed occurs in one of the texts."""
        joined = " ".join(texts).casefold()
        return all(word in joined for word in self.value.casefold().split())

    def on_descendant_blur(self) -> None:
        if self.app.app_focus and self.screen.focused is not self._input:
            self.action_keep()

    def action_keep(self) -> None:
        if self.screen.focused is self._input:
            self.screen.set_focus(self._target)
        self.display, self._input.can_focus = bool(self.value), False

    def action_close(self) -> None:
        self._input.value = ""
        self.action_keep()
