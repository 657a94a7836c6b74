import io
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from rich.console import Console
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input, Label, OptionList, Static

from fscil_tui.dashboard.closing import Dialog
from fscil_tui.dashboard.screens.dialogs import Confirm
from fscil_tui.dashboard.styles import BAD
from fscil_tui.errors import InputError
from fscil_tui.files import output_file, write_output
from fscil_tui.report.exports.comparisons import exported
from fscil_tui.report.formats import Format, Size, TableOptions
from fscil_tui.report.results.comparison import Comparison
from fscil_tui.report.rows import Row
from fscil_tui.report.tables.comparisons import terminal_comparisons
from fscil_tui.wording import counted

TABLE_WIDTH = 200


class Form(NamedTuple):
    """One choice in the list of formats."""

    name: Format | Literal["curves"]
    suffix: str
    size: Size = "two-column"


FORMS = {
    "markdown": Form("markdown", ".md"),
    "latex": Form("latex", ".tex"),
    "csv": Form("csv", ".csv"),
    "json": Form("json", ".json"),
    "table": Form("table", ".txt"),
    "latex, one column": Form("latex", ".tex", "one-column"),
    "curves, one column (.pdf, .svg or .png)": Form("curves", ".pdf", "one-column"),
    "curves, two columns": Form("curves", ".pdf"),
}


class Export(Dialog[None]):
    """A dialog that writes a comparison as `compare` does, or its curves as `plot` does."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "Cancel")]

    def __init__(self, comparison: Comparison, drawn: Sequence[Row]) -> None:
        super().__init__()
        self._comparison, self._drawn, self._form = comparison, drawn, FORMS["markdown"]
        stem = re.sub(r"[^\w-]+", "-", comparison.dataset).strip("-")
        self._path = Input(f"{stem}.md", compact=True)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            rows, curves = len(self._comparison.rows), len(self._drawn)
            box.border_title = f"Export {counted(rows, 'row')}, or {counted(curves, 'curve')}"
            box.border_subtitle = "enter goes on, esc cancels"
            yield OptionList(*FORMS, compact=True)
            yield Horizontal(Label("File"), self._path, classes="field")
            yield Static(id="problem")

    @on(OptionList.OptionHighlighted)
    def choose_format(self, event: OptionList.OptionHighlighted) -> None:
        self._form = list(FORMS.values())[event.option_index]
        self._path.value = os.path.splitext(self._path.value)[0] + self._form.suffix

    @on(OptionList.OptionSelected)
    def go_to_the_path(self) -> None:
        self._path.focus()

    @on(Input.Submitted)
    def submit(self) -> None:
        path = Path(os.path.expanduser(self._path.value.strip())).absolute()
        if os.path.isfile(path):
            question = Confirm(f"{path} exists. Replace it?", "", "Replace")
            self.app.push_screen(
                question, lambda yes: self._write(path, force=True) if yes else None
            )
        else:
            self._write(path)

    def _write(self, path: Path, *, force: bool = False) -> None:
        try:
            if self._form.name == "curves":
                written = self._write_curves(path, force=force)
            else:
                write_output(output_file(path, force=force), self._text(self._form.name).encode())
                written = str(path)
        except (OSError, ValueError, InputError) as error:
            cause = getattr(error, "strerror", error)
            self.query_one("#problem", Static).update(Text(f"cannot write {path}: {cause}", BAD))
        else:
            self.app.notify(f"wrote {written}", markup=False)
            self.dismiss()

    def _write_curves(self, path: Path, *, force: bool) -> str:
        from fscil_tui.report.plots import files  # Matplotlib is slow to import

        files.write_curves(self._drawn, files.Target(path, self._form.size, force))
        return f"{path}, and its caption to {files.caption_file(path).name}"

    def _text(self, form: Format) -> str:
        if form != "table":
            table = self._comparison
            table = table.only(["run", "published"]) if form == "latex" else table
            return exported([table], form, TableOptions(self._form.size))
        output = io.StringIO()
        console = Console(file=output, width=TABLE_WIDTH, color_system=None)
        console.print(terminal_comparisons([self._comparison], TABLE_WIDTH))
        return output.getvalue()
