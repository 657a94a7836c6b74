from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import Input


class FilterBar(Input):
    """The input line that `/` opens to filter a list."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close", "Clear the filter"),
        Binding("enter,down", "keep", "Keep the filter"),
    ]

    def __init__(self, hint: str) -> None:
        super().__init__(placeholder=f"(filter by {hint})", compact=True)
        self._target: Widget | None = None
        self.display = False

    def open(self, target: Widget) -> None:
        """Show the line and focus it. `target` gets the focus back afterwards."""
        self._target, self.display = target, True
        self.screen.set_focus(self)

    def matches(self, *texts: str) -> bool:
        """Whether every word typed occurs in one of the texts."""
        joined = " ".join(texts).casefold()
        return all(word in joined for word in self.value.casefold().split())

    def action_keep(self) -> None:
        if self.has_focus:
            self.screen.set_focus(self._target)
        self.display = bool(self.value)

    def action_close(self) -> None:
        self.value = ""
        self.action_keep()
