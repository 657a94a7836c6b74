from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import ClassVar, cast

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Button, Input, Label, Select, Static

from fscil_tui.classifiers import CLASSIFIERS
from fscil_tui.dashboard.braille import Line
from fscil_tui.dashboard.closing import when_done
from fscil_tui.dashboard.screens.base import BACK, BaseScreen
from fscil_tui.dashboard.styles import BAD, MARKERS, SERIES, run_colour, told_apart
from fscil_tui.dashboard.widgets.chart import Chart
from fscil_tui.dashboard.widgets.recipe_editor import RecipeEditor
from fscil_tui.dashboard.widgets.row_list import Column, RowList
from fscil_tui.errors import InputError
from fscil_tui.evaluation.options import EvalOptions, counts_in
from fscil_tui.evaluation.recipes import evaluation_recipe
from fscil_tui.evaluation.stored_runs import is_on_validation
from fscil_tui.recipe.classifier_grid import classifier_cells, is_comparison
from fscil_tui.recipe.layers import Tree
from fscil_tui.recipe.schema import Recipe
from fscil_tui.recipe.stored import classifier_settings, stored_layer
from fscil_tui.report.results.columns import Column as SummaryColumn
from fscil_tui.report.results.selection import NONE, Choices, comparisons_for
from fscil_tui.report.table import number_text
from fscil_tui.report.tables.one_run import RESULT_COLUMNS, result_cells
from fscil_tui.store.run import Run
from fscil_tui.store.sweeps import SWEEP_PREFIX, Sweep

Cells = list[str]

LINES_AROUND_THE_KEYS = 4
LINES_BESIDE_THE_EDITOR = 10
LINES_FOR_A_CHART = 13


def _result_column(index: int) -> Column[Cells]:
    title = RESULT_COLUMNS[index]
    width, grow_to = (14, 60) if title == "classifier" else (max(6, len(title)), 0)
    return Column(title, width, lambda cells: cells[index], right=index > 1, grow_to=grow_to)


def _parse_int(field: Input) -> int | None:
    try:
        return int(field.value) if field.value.strip() else None
    except ValueError:
        raise InputError(f"{field.id} should be a whole number, not {field.value!r}") from None


class EvaluateScreen(BaseScreen):
    """A form for `fscil eval`, above the results of the run or sweep."""

    HEADING = "Re-evaluate"
    AUTO_FOCUS = "#classifier"
    BINDINGS: ClassVar[list[BindingType]] = [
        BACK,
        Binding("ctrl+r", "evaluate", "Evaluate", tooltip="Run the command shown", priority=True),
        Binding("tab", "app.focus_next", "Next field"),
        Binding("c", "compare", "Compare", tooltip="Compare all of this run's results"),
    ]

    def __init__(self, name: str) -> None:
        super().__init__()
        self._run_name, self._own_classifier = name, ""
        self._editor = RecipeEditor(prefix="incremental.", example="incremental.KEY=VALUE")
        self._classifier = Select.from_values(
            CLASSIFIERS.names(), allow_blank=False, compact=True, id="classifier"
        )
        self._draws = Input(placeholder="(none)", compact=True, id="draws")
        self._way, self._shot = (
            Input(placeholder="(own)", compact=True, id=n) for n in ("way", "shot")
        )
        self._images = Select.from_values(
            ("test", "validation"), allow_blank=False, compact=True, id="images"
        )
        columns = [_result_column(index) for index in range(len(RESULT_COLUMNS))]
        self.results = RowList(columns, lambda cells: cells[0], id="results")
        self._chart = Chart("accuracy by session", waiting="no result yet")

    @property
    def run(self) -> Run:
        """The run to evaluate, or the first that a sweep still has."""
        names = self._sweep.run_names if self._sweep else [self._run_name]
        listed = (name for name in names if name in self.dashboard.watcher.listings)
        return self.dashboard.store.run(next(listed, names[0]))

    @property
    def _sweep(self) -> Sweep | None:
        sweeps = self.dashboard.watcher.sweeps
        return next((each for each in sweeps if SWEEP_PREFIX + each.name == self._run_name), None)

    @property
    def _base_classifier(self) -> Tree:
        """The classifier settings that the changes apply to: the sweep's own, or the run's."""
        if sweep := self._sweep:
            return sweep.cells[0].incremental
        return classifier_settings(stored_layer(self.run.recipe_file))

    def body(self) -> ComposeResult:
        listings = self.dashboard.watcher.listings
        done = {self._run_name, *(n for n, row in listings.items() if row.status.state == "done")}
        done |= {
            SWEEP_PREFIX + s.name for s in self.dashboard.watcher.sweeps if {*s.run_names} <= done
        }
        options = [(Text(name), name) for name in sorted(done)]
        with Horizontal(classes="field"):
            yield Label("Run")
            yield Select(options, value=self._run_name, allow_blank=False, compact=True, id="run")
            yield from (Label("Classifier"), self._classifier)
        with Vertical(id="work"):
            yield self._editor
            with Horizontal(classes="field"):
                yield from (Label("Draws"), self._draws, Label("Way"), self._way)
                yield from (Label("Shot"), self._shot, Label("Images"), self._images)
            with Horizontal(classes="command"):
                yield Static(id="command")
                yield Button("Evaluate", "success", compact=True)
            yield self.results
        yield self._chart

    def on_resize(self) -> None:
        """Give the height to the keys first, then to some results, and the rest to the chart."""
        wanted = len(self._editor.keys.rows) + LINES_AROUND_THE_KEYS
        room = self.size.height - LINES_BESIDE_THE_EDITOR
        self._editor.styles.height = min(wanted, room)
        self._chart.display = room - wanted >= LINES_FOR_A_CHART
        self.query_one("#work").styles.height = wanted + 11 if self._chart.display else "1fr"

    @on(Select.Changed, "#run")
    def choose_run(self, event: Select.Changed) -> None:
        self._run_name = str(event.value)
        self.set_subject(f"{self._run_name}, from its cached features")
        try:
            self._own_classifier = str(self._base_classifier.get("name"))
            offered = list(filter(self._is_offered, CLASSIFIERS.names()))
            self._classifier.set_options((name, name) for name in offered or CLASSIFIERS.names())
            if self._own_classifier in offered:
                self._classifier.value = self._own_classifier
        except (InputError, OSError):
            pass  # the editor shows the cause
        self._editor.edit(self._resolve)
        self.store_changed()

    def _is_offered(self, name: str) -> bool:
        """Whether to offer a classifier. A plug-in's is offered even if it still needs a key."""
        try:
            evaluation_recipe(self.run, [f"incremental.name={name}"])
        except InputError:
            return not CLASSIFIERS.is_built_in(name)
        return True

    @on(Select.Changed, "#classifier")
    def choose_classifier(self) -> None:
        self._editor.edit(self._resolve)

    @on(RecipeEditor.Checked)
    @on(Input.Changed, "#draws, #way, #shot")
    @on(Select.Changed, "#images")
    def show_command(self) -> None:
        try:
            text, wrong = Text(self.dashboard.commands.spelled(self._eval_arguments())), False
        except InputError as error:
            text, wrong = Text(str(error).replace(f"{self.run.recipe_file}: ", ""), BAD), True
        self.query_one("#command", Static).update(text)
        self.query_one(Button).disabled = wrong
        self.on_resize()

    @on(RowList.Chosen)
    def open_classes(self) -> None:
        if (cells := self.results.current) and not self._sweep:
            self.dashboard.open_classes(self._run_name + cells[0])

    def store_changed(self, focus_on: str | None = None) -> None:
        found = self._sweep_result_rows() if self._sweep else self._run_result_rows()
        if (rows := [cells for cells, _ in found]) != self.results.rows:
            self.results.show(rows, focus_on)
            drawn = [(cells[1], each) for cells, each in found if each][-len(SERIES) :]
            listing = self.dashboard.watcher.listings.get(self.run.name)
            colours = told_apart([run_colour(listing.info if listing else None)] * len(drawn))
            self._chart.show(
                [
                    Line.by_session(label, colour, accuracy, marker)
                    for (label, accuracy), colour, marker in zip(
                        drawn, colours, MARKERS, strict=False
                    )
                ]
            )

    def _run_result_rows(self) -> list[tuple[Cells, Sequence[float | None]]]:
        found: list[tuple[Cells, Sequence[float | None]]] = []
        for number in self.run.result_numbers():
            accuracy = []
            with suppress(InputError):
                accuracy = self.run.result(number).accuracy
            found.append((result_cells(self.run, number), accuracy))
        return found

    def _sweep_result_rows(self) -> list[tuple[Cells, Sequence[float | None]]]:
        try:
            tables = comparisons_for(
                self.dashboard.store, [self._run_name], Choices(published=[NONE])
            )
        except InputError:
            return []
        found: list[tuple[Cells, Sequence[float | None]]] = []
        rows = sorted((row for each in tables for row in each.rows), key=lambda row: row.place)
        for place, row in enumerate(rows, 1):
            novel = SummaryColumn("novel_accuracy").value(row)
            numbers = (row.last, row.last_spread, row.mean, novel, row.last_harmonic_mean)
            found.append(([str(place), row.name, *map(number_text, numbers)], row.accuracy))
        return found

    @on(Button.Pressed)
    @on(Input.Submitted)
    def action_evaluate(self) -> None:
        self._editor.check()
        with suppress(InputError):  # `show_command` gives the cause
            self._evaluate(self._eval_arguments())

    def action_compare(self) -> None:
        from fscil_tui.dashboard.screens.compare import CompareScreen

        results = [self._run_name + row[0] for row in self.results.rows]
        self.app.push_screen(CompareScreen([self._run_name] if self._sweep else results))

    def _evaluate(self, arguments: list[str]) -> None:
        def show(finished: object) -> None:
            self.on_mount()
            self.store_changed(f"@{max(self.run.result_numbers(), default=0)}")

        self.results.border_title = "evaluating…"
        when_done(self, partial(self.dashboard.run_command, arguments), show)

    def on_mount(self) -> None:
        self.results.border_title = "results (enter shows a result's classes)"

    def _overrides(self, changes: Sequence[str]) -> list[str]:
        is_named = any(override.startswith("incremental.name=") for override in changes)
        other = self._classifier.value != self._own_classifier and not is_named
        return [*([f"incremental.name={self._classifier.value}"] if other else []), *changes]

    def _resolve(self, changes: Sequence[str]) -> Recipe:
        """Return the changed recipe, or a grid's first cell. Only `incremental` is read."""
        first_cell = classifier_cells(self._overrides(changes))[0]
        return cast(Recipe, evaluation_recipe(self.run, first_cell, self._base_classifier).resolved)

    def _eval_arguments(self) -> list[str]:
        if self._editor.problem:
            raise InputError(self._editor.problem)
        overrides = self._overrides(self._editor.overrides)
        options = EvalOptions(
            draws=_parse_int(self._draws),
            way=counts_in(self._way.value.strip() or None, "way"),
            shot=counts_in(self._shot.value.strip() or None, "shot"),
            validation=self._images.value == "validation",
        )
        options.check_validation(self.run.info())
        if not (is_comparison(classifier_cells(overrides)) or is_on_validation(self.run, options)):
            raise InputError("KEY=A,B is a grid, which needs the validation images")
        return ["eval", self._run_name, *overrides, *options.words()]
