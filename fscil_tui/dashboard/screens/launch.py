import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Button, Input, Label, Select, Static

from fscil_tui.dashboard import machine
from fscil_tui.dashboard.closing import is_open
from fscil_tui.dashboard.commands import Commands, Finished
from fscil_tui.dashboard.groups import SweepRow, runs_of
from fscil_tui.dashboard.screens.base import BACK, BaseScreen
from fscil_tui.dashboard.screens.dialogs import Ask
from fscil_tui.dashboard.styles import BAD
from fscil_tui.dashboard.widgets.filter_bar import FilterBar
from fscil_tui.dashboard.widgets.photo_fields import PhotoFields
from fscil_tui.dashboard.widgets.recipe_editor import RecipeEditor
from fscil_tui.dashboard.widgets.recipe_list import RecipeList, recipe_tree
from fscil_tui.dashboard.widgets.row_list import RowList
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.errors import InputError
from fscil_tui.files import output_file, write_output
from fscil_tui.recipe import yaml_text
from fscil_tui.recipe.classifier_grid import classifier_cells
from fscil_tui.recipe.grid import key_of
from fscil_tui.recipe.idle_keys import Resolved, refuse_idle_keys
from fscil_tui.recipe.loading import load_recipe, recipe_text, recipes_and_overrides
from fscil_tui.recipe.schema import Recipe
from fscil_tui.report.tables.terminal import facts_table
from fscil_tui.reproduction.suite import load_suite, suite_names
from fscil_tui.runner.preflight import check_files
from fscil_tui.store.listing import Listing
from fscil_tui.store.names import check_name
from fscil_tui.wording import counted

MOST_SEEDS = 100


def parse_seeds(text: str) -> list[int]:
    """Parse seeds written as '0 1 2', '0,1,2' or '0-2'."""
    seeds: list[int] = []
    for word in re.sub(r"\s*-\s*", "-", text).replace(",", " ").split():
        found = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", word)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else None
        if not span:
            raise InputError(f"seeds: {word!r} is not a seed or a range; write 0, or 0 1 2, or 0-4")
        if len(seeds) + len(span) > MOST_SEEDS:
            raise InputError(f"seeds: at most {MOST_SEEDS} at a time")
        seeds += span
    return list(dict.fromkeys(seeds))


class Start(NamedTuple):
    """The values that the launch form opens with."""

    recipe: str = ""
    changes: Sequence[str] = ()
    data_folder: str = ""

    @classmethod
    def like(cls, row: Listing) -> "Start":
        """Start from a row's recipe, or from the run's own copy if that has changed or is gone."""
        assert row.info
        recipe, changes = row.info.source, row.info.overrides
        if isinstance(row, SweepRow) and row.sweep.kind == "sweep":
            recipes, overrides = recipes_and_overrides(row.sweep.words)
            if len(recipes) == 1:
                recipe, changes = recipes[0], overrides
        copy, is_same = runs_of(row)[0].run.recipe_file, False
        with suppress(InputError, OSError):
            now = load_recipe(recipe, classifier_cells(changes)[0])
            is_same = isinstance(row, SweepRow) or now == load_recipe(copy)
        recipe, changes = (recipe, changes) if is_same else (str(copy), [])
        return cls(recipe, changes, row.info.data_folder or "")


class LaunchScreen(BaseScreen):
    """A form that starts a run, a sweep or a suite (`fscil run`, `sweep` and `reproduce`)."""

    HEADING = "Launch"
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        BACK,
        Binding("ctrl+r", "launch", "Launch", tooltip="Launch the command shown", priority=True),
        Binding("slash", "filter", "Filter", tooltip="Filter the recipes"),
        Binding("ctrl+f", "search_keys", "Keys", tooltip="Search the keys", priority=True),
        Binding("ctrl+s", "save", "Save", tooltip="Save the recipe to a file", priority=True),
        Binding("tab", "app.focus_next", "Next"),
    ]

    def __init__(self, start: Start | None = None) -> None:
        super().__init__()
        self._start, self._photos = start or Start(), PhotoFields()
        self._data = Input(self._start.data_folder, "(the usual places)", compact=True, id="data")
        self._is_launching = False
        self._suites = suite_names()
        self._recipes = RecipeList(recipe_tree(self._suites), id="recipes")
        self._suite_rows = Static(id="suite")
        self._filter = FilterBar("name")
        self._recipe = Input(self._start.recipe, "(or a path)", compact=True, id="recipe-path")
        self._editor = RecipeEditor(prefix="", example="KEY=VALUE, or KEY=A,B to sweep")
        self._device = Select.from_values(machine.device_names(), allow_blank=False, compact=True)
        self._seeds = Input(placeholder="(like 0-4)", compact=True, id="seeds")
        self._run_name = Input(placeholder="(automatic)", compact=True, id="name")
        self._base_only = Select(
            [("all sessions", False), ("base only", True)], allow_blank=False, compact=True
        )
        self._commands: list[list[str]] = []

    def body(self) -> ComposeResult:
        with Horizontal(id="choice"):
            with Vertical(id="recipe-choice"):
                yield Horizontal(Label("Recipe"), self._recipe, classes="field")
                yield from (self._recipes, self._filter)
            yield Vertical(self._photos, self._editor, self._suite_rows, id="settings")
        yield Horizontal(Label("Data folder"), self._data, classes="field")
        with Horizontal(classes="field"):
            yield from (Label("Device"), self._device, Label("Seeds"), self._seeds)
            yield from (Label("Name"), self._run_name, self._base_only)
        with Horizontal(classes="command"):
            yield Static(id="command")
            yield Button("Launch", "success", compact=True)

    def on_mount(self) -> None:
        self._recipes.show_matching(None)
        self._recipes.reveal(self._start.recipe)
        self._editor.changes.value = shlex.join(self._start.changes)
        (self._editor.changes if self._start.recipe else self._recipes).focus()

    def action_search_keys(self) -> None:
        if not self._suite:
            self._editor.action_search_keys()

    def action_save(self) -> None:
        self._editor.check()
        recipe = self._editor.recipe
        if self._suite or recipe is None or len(classifier_cells(self._overrides)) > 1:
            self._show_error("only one recipe without faults can be saved, and no sweep or suite")
            return

        def save(name: str | None) -> None:
            try:
                if name:
                    file = Path(name if name.endswith((".yaml", ".yml")) else f"{name}.yaml")
                    write_output(output_file(file.expanduser()), recipe_text(recipe).encode())
                    self.notify(f"wrote {file}", markup=False)
            except (InputError, OSError) as error:
                self._show_error(str(error))

        self.app.push_screen(Ask("Save the recipe", "File", "my-recipe.yaml"), save)

    def _show_error(self, cause: str) -> None:
        self.query_one("#command", Static).update(Text(cause, BAD))

    @property
    def _overrides(self) -> list[str]:
        return [*self._photos.overrides(), *self._editor.overrides]

    @property
    def _runner(self) -> Commands:
        folder = self._data.value.strip()
        usual = self.dashboard.commands
        return replace(usual, data=Path(folder).expanduser()) if folder else usual

    def action_filter(self) -> None:
        self._filter.open(self._recipes)

    @on(Input.Changed, "FilterBar Input")
    def filter_changed(self) -> None:
        self._recipes.show_matching(self._filter.matches if self._filter.value.strip() else None)

    @on(RowList.Moved)
    def follow_the_list(self) -> None:
        """Copy the recipe under the list's cursor into the recipe field."""
        choosing = (
            self._recipes.has_focus or self._filter.has_focus_within or not self._recipe.value
        )
        if choosing and (node := self._recipes.current) and node.kind != "group":
            self._recipe.value = node.name

    @on(RowList.Chosen)
    def go_to_the_changes(self) -> None:
        first = self._photos.fields["data.root"] if self._photos.display else self._editor.changes
        (self.query_one(Button) if self._suite else first).focus()

    @on(Input.Changed, "PhotoFields Input")
    def photos_changed(self) -> None:
        self._editor.check()

    @on(Input.Changed, "#recipe-path")
    def resolve_recipe(self) -> None:
        if self._recipe.has_focus:
            self._recipes.reveal(self._recipe.value.strip())
        self._editor.display, self._suite_rows.display = not self._suite, bool(self._suite)
        self._photos.display = False
        with suppress(InputError, OSError):  # the editor shows the cause
            is_on_photos = not self._suite and load_recipe(self._recipe.value.strip()).data.name
            self._photos.display = is_on_photos == "folder"
        self._take_photo_keys()
        if self._suite:
            rows = load_suite(self._suite).given_rows
            listed = {str(row["label"]): row["recipe"] for row in rows if isinstance(row, dict)}
            self._suite_rows.update(facts_table(listed, key_style="bold"))
            self.show_command()
        else:
            self._editor.edit(self._first_cell)

    def _take_photo_keys(self) -> None:
        """Move the form's initial `data.*` overrides into the photo fields, once."""
        overrides, self._start = self._start.changes, Start()
        if overrides and self._photos.display:
            typed = dict(override.partition("=")[::2] for override in overrides)
            for key, field in self._photos.fields.items():
                if key in typed and (key == "data.root" or "data.base_classes" in typed):
                    text = typed.pop(key)
                    field.value = str(yaml_text.parse(text, key)) if key == "data.root" else text
            self._editor.changes.value = shlex.join(map("=".join, typed.items()))

    @property
    def _suite(self) -> str | None:
        return name if (name := self._recipe.value.strip()) in self._suites else None

    def _first_cell(self, changes: Sequence[str]) -> Recipe:
        """Return the recipe of a grid's first cell, after checking each swept value once."""
        changes = [*self._photos.overrides(), *changes]
        name, cells = self._recipe.value.strip(), classifier_cells(changes)
        cell_by_override = {override: cell for cell in reversed(cells) for override in cell}
        checked = [cells[0], *(each for each in cells[1:] if each in cell_by_override.values())]
        recipes = [load_recipe(name, cell) for cell in checked]
        refuse_idle_keys([Resolved(*each, name) for each in zip(recipes, checked, strict=True)])
        return recipes[0]

    @on(Input.Submitted)
    def go_to_the_button(self) -> None:
        self.query_one(Button).focus()

    @on(RecipeEditor.Checked)
    @on(Input.Changed, "#seeds, #name, #data")
    @on(Select.Changed)
    def show_command(self) -> None:
        try:
            self._commands = self._build_commands()
        except InputError as error:
            self._commands, text = [], Text(str(error), BAD)
        else:
            text = Text(self._runner.spelled(self._commands[0]))
            if others := len(self._commands) - 1:
                text.append(f"  and {others} more, one for each seed", "dim")
            elif self._suite:
                text.append("  Its expected time comes first.", "dim")
            elif self._commands[0][0] == "sweep":
                text.append(f"  {counted(len(classifier_cells(self._overrides)), 'cell')}", "dim")
        self.query_one("#command", Static).update(text)
        self.query_one(Button).disabled = not self._commands
        chosen = load_suite(self._suite) if self._suite else self._editor.recipe
        self.set_subject(chosen.description if chosen else "")
        self._photos.preview(self._editor.recipe and self._editor.recipe.data)

    @on(Button.Pressed)
    def action_launch(self) -> None:
        if not is_open(self):  # an earlier key has launched it
            return
        self._editor.check()  # keys typed just now may not have been checked yet
        self.show_command()
        if self._commands and self._suite:
            self.dismiss()
            self.dashboard.launch_suite(self._commands[0], self._runner)
        elif self._commands and not self._is_launching:
            self._is_launching = True
            self.query_one("#command", Static).update(Text("checking the data…", "italic"))
            self.dashboard.launch(self._commands, self._runner, self._show_outcome)

    def _show_outcome(self, finished: Finished) -> bool:
        """Close the form on success, or show the cause. Return False if it is no longer on top."""
        self._is_launching = False
        if not (is_open(self) and self.app.screen is self):
            return False
        if finished.succeeded:
            self.dismiss()
        else:
            self._show_error(finished.cause)
        return True

    def _build_commands(self) -> list[list[str]]:
        overrides, seeds = self._overrides, parse_seeds(self._seeds.value)
        device = [] if self._device.value == "auto" else ["--device", str(self._device.value)]
        if self._suite:
            if seeds != list(range(len(seeds))) or self._run_name.value or self._base_only.value:
                raise InputError("a suite takes all sessions, no name, and seeds from 0, like 0-2")
            count = ["--seeds", str(len(seeds))] if seeds else []
            return [["reproduce", self._suite, *count, *device]]
        if self._editor.recipe is None:
            raise InputError(self._editor.problem)
        DataFolders(self.dashboard.store.data_folder, self._runner.data)
        check_files(self._editor.recipe)
        if seeds and any(key_of(override) == "seed" for override in overrides):
            raise InputError("the seed is set both in Changes and in Seeds; keep one")
        if len(classifier_cells(overrides)) > 1:
            return [self._sweep_command(seeds, device)]
        start = ["run", self._recipe.value.strip(), *overrides, *device]
        start += ["--base-only"] if self._base_only.value else []
        commands = []
        for seed in seeds or [self._editor.recipe.seed]:
            arguments = [*start, *(["--seed", str(seed)] if seeds else [])]
            if name := self._run_name.value.strip():
                arguments += [
                    "--name",
                    self._check_name_free(f"{name}-seed{seed}" if len(seeds) > 1 else name),
                ]
            commands.append([*arguments, "--detach", "--queue"])
        return commands

    def _sweep_command(self, seeds: list[int], device: list[str]) -> list[str]:
        if self._base_only.value:
            raise InputError("KEY=A,B makes a sweep, which runs all sessions")
        arguments = ["sweep", self._recipe.value.strip(), *self._overrides]
        arguments += [f"seed={','.join(map(str, seeds))}"] if seeds else []
        name = self._run_name.value.strip()
        arguments += ["--name", check_name(name)] if name else []
        return [*arguments, *device, "--detach", "--queue"]

    def _check_name_free(self, name: str) -> str:
        check_name(name)
        if name in self.dashboard.watcher.listings:
            raise InputError(f"a run called {name!r} exists; choose another name")
        return name
