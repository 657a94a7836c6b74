"""Small dialogs on top of a screen."""

from typing import Any, ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen, Screen
from textual.widgets import Button, Input, Label, Static

from fscil_tui.report.tables.terminal import facts_table

_UNLISTED = ("scroll_", "page_", "screen.copy_text")  # actions that Help leaves out


class Confirm(ModalScreen[bool]):
    """Asks a yes-or-no question, and shows the command that yes will run."""

    AUTO_FOCUS = "#no"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", "Yes"),
        Binding("n,escape,q", "dismiss(False)", "No"),
        Binding("left,right", "app.focus_next", "Other button"),
    ]

    def __init__(self, question: str, command: str, verb: str) -> None:
        super().__init__()
        self._text = Text.assemble(question, (f"\n\n{command}" if command else "", "dim"))
        self._verb = verb

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog"):
            yield Static(self._text)
            with Horizontal(classes="buttons"):
                yield Button(f"{self._verb} (y)", "error", id="yes", compact=True)
                yield Button("Cancel (n)", id="no", compact=True)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.id == "yes")


class Rename(ModalScreen[str]):
    """Asks for a row's new label."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Cancel")]

    def __init__(self, label: str) -> None:
        super().__init__()
        self._label = label

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title, box.border_subtitle = "Rename the row", "enter keeps, esc cancels"
            yield Horizontal(Label("Label"), Input(self._label, compact=True), classes="field")

    @on(Input.Submitted)
    def submit(self, event: Input.Submitted) -> None:
        self.dismiss(" ".join(event.value.split()))


class Annotate(ModalScreen[tuple[list[str], str]]):
    """Asks for tags and a note."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Cancel")]

    def __init__(self, subject: str, tags: list[str], note: str) -> None:
        super().__init__()
        self._subject = subject
        self._tags = Input(" ".join(tags), "(words)", compact=True, select_on_focus=False)
        self._note = Input(note, "(any text)", compact=True, select_on_focus=False)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = Text(self._subject)
            box.border_subtitle = "tab goes on, enter keeps, esc cancels"
            yield Horizontal(Label("Tags"), self._tags, classes="field")
            yield Horizontal(Label("Note"), self._note, classes="field")

    @on(Input.Submitted)
    def submit(self) -> None:
        self.dismiss((self._tags.value.replace(",", " ").split(), self._note.value))


class Help(ModalScreen[None]):
    """Lists the keys of the screen underneath, from its bindings."""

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
