import asyncio
from functools import partial
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Input, Label, Static

from fscil_tui.dashboard.closing import when_done
from fscil_tui.dashboard.styles import BAD
from fscil_tui.data.datasets.folder import OwnImages
from fscil_tui.errors import InputError
from fscil_tui.recipe.yaml_text import dump_inline

KEYS = ("data.root", "data.base_classes", "data.way", "data.shot")


class PhotoFields(Vertical):
    """The fields that a run on one's own photos needs, above a preview of its sessions."""

    def __init__(self) -> None:
        super().__init__()
        hints = ("(with a folder for each class)", "(all)", "(5)", "(5)")
        self.fields = {
            key: Input(placeholder=hint, compact=True, id=key.removeprefix("data."))
            for key, hint in zip(KEYS, hints, strict=True)
        }
        self._sessions = Static(id="planned")
        self._shown: object = None

    def compose(self) -> ComposeResult:
        root, base, way, shot = self.fields.values()
        yield Horizontal(Label("Folder"), root, classes="field")
        yield Horizontal(
            Label("Base classes"), base, Label("Way"), way, Label("Shot"), shot, classes="field"
        )
        yield self._sessions

    def overrides(self) -> list[str]:
        """Return the fields as overrides. Without base classes, way and shot are disabled."""
        root, base, way, shot = self.fields.values()
        way.disabled = shot.disabled = not base.value.strip()
        typed = {key: each.value.strip() for key, each in self.fields.items() if not each.disabled}
        if folder := root.value.strip():
            typed["data.root"] = dump_inline(str(Path(folder).expanduser()))
        return [f"{key}={value}" for key, value in typed.items() if value and self.display]

    def preview(self, source: object) -> None:
        if source != self._shown:
            self._shown = source
            self._sessions.update("")
            if isinstance(source, OwnImages) and source.root:
                scan = partial(asyncio.to_thread, _planned_sessions, source)
                when_done(self, scan, partial(self._show_sessions, source))

    def _show_sessions(self, source: OwnImages, sessions: Text) -> None:
        if source == self._shown:  # the user may have typed on meanwhile
            self._sessions.update(sessions)


def _planned_sessions(source: OwnImages) -> Text:
    try:
        return Text(source.planned_sessions())
    except (InputError, OSError) as error:
        return Text(str(error), BAD)
