"""Writing a comparison to a file, in any of `compare`'s formats."""

import io
import os
from pathlib import Path
from typing import ClassVar

from rich.console import Console
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Label, OptionList, Static

from fscil_tui.dashboard.colours import BAD
from fscil_tui.dashboard.screens.confirm import Confirm
from fscil_tui.files import write_text
from fscil_tui.report.comparison import Comparison
from fscil_tui.report.comparison_table import comparison_tables
from fscil_tui.report.exports import EXPORTS

SUFFIXES = {"markdown": ".md", "latex": ".tex", "csv": ".csv", "json": ".json", "table": ".txt"}
TABLE_WIDTH = 200


class Export(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Cancel")]

    def __init__(self, comparison: Comparison) -> None:
        super().__init__()
        self._comparison, self._format = comparison, "markdown"
        self._path = Input(f"{comparison.dataset}.md", compact=True)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = f"Export {len(self._comparison.rows)} rows"
            box.border_subtitle = "enter goes on, esc cancels"
            yield OptionList(*SUFFIXES, compact=True)
            yield Horizontal(Label("File"), self._path, classes="field")
            yield Static(id="problem")

    @on(OptionList.OptionHighlighted)
    def choose_format(self, event: OptionList.OptionHighlighted) -> None:
        self._format = list(SUFFIXES)[event.option_index]
        self._path.value = os.path.splitext(self._path.value)[0] + SUFFIXES[self._format]

    @on(OptionList.OptionSelected)
    def go_to_the_path(self) -> None:
        self._path.focus()

    @on(Input.Submitted)
    def submit(self) -> None:
        path = Path(os.path.expanduser(self._path.value.strip())).absolute()
        if os.path.isfile(path):
            question = Confirm(f"{path} exists. Replace it?", "", "Replace")
            self.app.push_screen(question, lambda yes: self._write(path) if yes else None)
        else:
            self._write(path)

    def _write(self, path: Path) -> None:
        try:
            write_text(path, self._text())
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            self.query_one("#problem", Static).update(Text(f"cannot write {path}: {cause}", BAD))
        else:
            self.app.notify(f"wrote {path}", markup=False)
            self.dismiss()

    def _text(self) -> str:
        if self._format in EXPORTS:
            return EXPORTS[self._format]([self._comparison])
        output = io.StringIO()
        console = Console(file=output, width=TABLE_WIDTH, color_system=None)
        console.print(comparison_tables([self._comparison], TABLE_WIDTH))
        return output.getvalue()
