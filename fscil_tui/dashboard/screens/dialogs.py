from typing import Any, ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import Screen
from textual.widgets import Button, Input, Label, OptionList, Static

from fscil_tui.dashboard.closing import Dialog
from fscil_tui.report.tables.terminal import facts_table

_UNLISTED = ("scroll_", "page_", "screen.copy_text")  # actions that Help leaves out
_TASKS = {
    "Launch and manage": "new new_from demo launch save stop resume delete annotate",
    "Find and select": "filter search_keys select unfold fold clear next_order reverse only_drawn",
    "Curves": "layout curves toggle_curve difference",
    "Compare": "compare differences evaluate classes view_sweep next_metric toggle_seeds rename "
    "toggle_gain next_backbone next_dataset other_kind export",
}
_TASK_OF = {action: task for task, actions in _TASKS.items() for action in actions.split()}
_OTHERS = "Move about"


class Confirm(Dialog[bool]):
    """A yes-or-no question, shown with the command that yes will run."""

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


class Ask(Dialog[str]):
    """A dialog that asks for one line of text."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Cancel")]

    def __init__(self, title: str, label: str, text: str) -> None:
        super().__init__()
        self._title, self._label, self._text = title, label, text

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title, box.border_subtitle = self._title, "enter keeps, esc cancels"
            yield Horizontal(Label(self._label), Input(self._text, compact=True), classes="field")

    @on(Input.Submitted)
    def submit(self, event: Input.Submitted) -> None:
        self.dismiss(" ".join(event.value.split()))


class Choose(Dialog[int]):
    """A dialog that asks for one of several lines, and returns its index."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Cancel")]

    def __init__(self, title: str, lines: list[str]) -> None:
        super().__init__()
        self._title, self._lines = title, lines

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title, box.border_subtitle = Text(self._title), "enter opens, esc cancels"
            yield OptionList(*map(Text, self._lines), compact=True)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)


class Annotate(Dialog[tuple[list[str], str]]):
    """A dialog that edits tags and a note."""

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


class Help(Dialog[None]):
    """A list of the keys of the screen underneath, made from its bindings."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark", "dismiss", "Close")]

    def __init__(self, screen: Screen[Any]) -> None:
        super().__init__()
        keys: dict[str, dict[str, list[str]]] = {task: {} for task in (*_TASKS, _OTHERS)}
        bindings = [active.binding for active in screen.active_bindings.values()]
        for binding in sorted(bindings, key=lambda binding: not (binding.show or binding.tooltip)):
            description = binding.tooltip or binding.description
            if description and not binding.system and not binding.action.startswith(_UNLISTED):
                description = (
                    "Go to that tab" if binding.action.startswith("pane(") else description
                )
                own = keys[_TASK_OF.get(binding.action.partition("(")[0], _OTHERS)]
                own.setdefault(description, []).append(screen.app.get_key_display(binding))
        self._keys = {
            task: {" ".join(names).ljust(8): description for description, names in own.items()}
            for task, own in keys.items()
            if own
        }

    def compose(self) -> ComposeResult:
        with VerticalScroll(classes="dialog") as box:
            box.border_title, box.border_subtitle = "Keys", "↑↓ scroll, esc closes"
            for task, keys in self._keys.items():
                yield Static(task, classes="task")
                yield Static(facts_table(keys, key_style="bold"))
