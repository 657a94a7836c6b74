"""The keys of the screen underneath, taken from its bindings."""

from typing import Any, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen, Screen
from textual.widgets import Static

from fscil_tui.report.summaries import facts_table


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark", "dismiss", "Close")]

    def __init__(self, screen: Screen[Any]) -> None:
        super().__init__()
        keys: dict[str, list[str]] = {}
        bindings = [active.binding for active in screen.active_bindings.values()]
        for binding in sorted(bindings, key=lambda binding: not (binding.show or binding.tooltip)):
            words = binding.tooltip or binding.description
            if words and not binding.system and not binding.action.startswith(_UNLISTED):
                words = "Go to that tab" if binding.action.startswith("pane(") else words
                keys.setdefault(words, []).append(screen.app.get_key_display(binding))
        self._keys = {" ".join(names): words for words, names in keys.items()}

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog") as box:
            box.border_title, box.border_subtitle = "Keys", "↑↓ scroll, esc closes"
            yield Static(facts_table(self._keys, key_style="bold"))


_UNLISTED = ("scroll_", "page_", "screen.copy_text")
