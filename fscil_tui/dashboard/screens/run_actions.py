from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType

from fscil_tui.dashboard.groups import SweepRow, runs_of
from fscil_tui.dashboard.screens.base import BaseScreen
from fscil_tui.report.tables.run_facts import listed_name
from fscil_tui.store.listing import Listing, ResultListing
from fscil_tui.store.records import LIVE
from fscil_tui.wording import first_few

ALLOWED: dict[str, Callable[[Listing], bool]] = {
    "stop": lambda row: row.status.state in LIVE,
    "resume": lambda row: row.status.state in ("stopped", "died", "failed"),
    "delete": lambda row: row.status.state not in LIVE,
    "evaluate": lambda row: row.status.state == "done",
    "annotate": lambda row: row.info is not None,
    "classes": lambda row: row.status.state == "done",
}
CLASSES = Binding("a", "classes", "Classes", tooltip="Accuracy and relations by class")
DELETE = Binding("x,delete", "delete", "Delete", tooltip="Delete the run")


class RunActions(BaseScreen):
    """The keys that act on runs, shared by the list of runs and a run's own screen.

    Other screens are imported when first opened, so that the first paint is quick.
    """

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("c", "compare", "Compare", tooltip="Compare with the published results"),
        Binding("e", "evaluate", "Eval", tooltip="Re-evaluate from the cached features"),
        CLASSES,
        Binding("i", "annotate", "Tag", tooltip="Edit the tags and the note"),
        Binding("s", "stop", "Stop", tooltip="Stop at a checkpoint"),
        Binding("r", "resume", "Resume", tooltip="Resume from the checkpoint"),
        DELETE,
        Binding("N", "new_from", "Again", show=False, tooltip="Launch a run like this one"),
    ]

    _available: object = None

    def pointed_at(self) -> Listing | None:
        """Return the row under the cursor, or the run that the screen shows."""
        raise NotImplementedError

    def chosen(self) -> list[Listing]:
        """Return the runs, results and sweeps that a key acts on."""
        return [row] if (row := self.pointed_at()) else []

    def targets(self) -> list[Listing]:
        """Return the `chosen` rows, with each sweep's runs in its place."""
        return list({run.reference: run for row in self.chosen() for run in runs_of(row)}.values())

    def references(self) -> list[str]:
        return [row.reference for row in self.chosen()]

    def to_delete(self) -> list[str]:
        """Name the targets as `rm` takes them."""
        return [row.reference for row in self._rows_for("delete")]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ALLOWED:
            return bool(self._rows_for(action))
        if action == "new_from":
            return bool((row := self.pointed_at()) and row.info and row.info.has_own_data)
        return super().check_action(action, parameters)

    def refresh_footer(self) -> None:
        """Rebuild the footer, which is slow, only if other keys now apply."""
        available = [type(self.pointed_at()), *(bool(self._rows_for(each)) for each in ALLOWED)]
        if available != self._available:
            self._available = available
            self.refresh_bindings()

    def action_compare(self) -> None:
        from fscil_tui.dashboard.screens.compare import CompareScreen

        self.app.push_screen(
            CompareScreen(
                [row.result_reference if row.number else row.reference for row in self.chosen()]
            )
        )

    def action_evaluate(self) -> None:
        from fscil_tui.dashboard.screens.evaluate import EvaluateScreen

        first = self.chosen()[0]
        name = first.reference if isinstance(first, SweepRow) else self._names_for("evaluate")[0]
        self.dashboard.reload_plugins()
        self.app.push_screen(EvaluateScreen(name))

    def action_new_from(self) -> None:
        from fscil_tui.dashboard.screens.launch import LaunchScreen, Start

        if row := self.pointed_at():
            self.dashboard.reload_plugins()
            self.app.push_screen(LaunchScreen(Start.like(row)))

    def action_classes(self) -> None:
        self.dashboard.open_classes(self._rows_for("classes")[0].result_reference)

    def action_annotate(self) -> None:
        """Edit the tags and the note that the chosen runs share, changing only what was edited."""
        from fscil_tui.dashboard.screens.dialogs import Annotate

        first, *others = (row.annotations for row in self.targets())
        tags = [tag for tag in first.tags if all(tag in each.tags for each in others)]
        note = first.note if all(each.note == first.note for each in others) else ""
        references = self.references()

        def keep(answer: tuple[list[str], str] | None) -> None:
            if answer and answer != (tags, note):
                arguments = [
                    *answer[0],
                    *(f"--remove={tag}" for tag in tags if tag not in answer[0]),
                ]
                arguments += [f"--note={answer[1]}"] if answer[1] != note else []
                self.dashboard.launch([["tag", each, *arguments] for each in references])

        self.app.push_screen(Annotate(self._names(self.chosen()), tags, note), keep)

    def action_stop(self) -> None:
        names = self._names_for("stop")
        question = (
            f"Stop {self._names(self._rows_for('stop'))}? It can be resumed from where it stops."
        )
        self.dashboard.ask_then_run(question, "Stop", [["stop", name] for name in names])

    def action_resume(self) -> None:
        names = self._names_for("resume")
        self.dashboard.run_commands([["resume", name, "--detach", "--queue"] for name in names])

    def action_delete(self) -> None:
        if not (references := self.to_delete()):
            return
        rows = {row.reference: row for row in (*self.chosen(), *self.targets())}
        to_delete = [rows[each] for each in references]
        runs = [row for row in to_delete if not isinstance(row, SweepRow | ResultListing)]
        others = [row for row in to_delete if isinstance(row, SweepRow | ResultListing)]
        parts = [self._names(others)] if others else []
        if runs:
            parts.append(f"{self._names(runs)}, with checkpoint, features and results")
        question = f"Delete {'; and '.join(parts)}?{' No run is deleted.' * (not runs)}"
        self.dashboard.ask_then_run(question, "Delete", [["rm", *references]])

    def _names(self, rows: Sequence[Listing]) -> str:
        return first_few([listed_name(row, self.dashboard.watcher.sweeps) for row in rows], 5)

    def _rows_for(self, action: str) -> list[Listing]:
        return list(filter(ALLOWED[action], self.targets()))

    def _names_for(self, action: str) -> list[str]:
        """Return the names of the target runs whose state allows `action`."""
        return list(dict.fromkeys(row.run.name for row in self._rows_for(action)))
