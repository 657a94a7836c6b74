"""Pick a recipe, change it, and start it."""

import re
from functools import partial
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Button, Input, Label, Select, Static

from fscil_tui.dashboard import machine
from fscil_tui.dashboard.screens.base import BACK, BaseScreen
from fscil_tui.dashboard.styles import BAD
from fscil_tui.dashboard.widgets.filter_bar import FilterBar
from fscil_tui.dashboard.widgets.recipe_editor import RecipeEditor
from fscil_tui.dashboard.widgets.row_list import Column, RowList
from fscil_tui.errors import InputError
from fscil_tui.recipe.loading import BUNDLED, bundled_names, load_recipe
from fscil_tui.store.store import check_name

MOST_SEEDS = 100


def parse_seeds(text: str) -> list[int]:
    """Reads '0 1 2', '0,1,2' and '0-2'."""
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


def own_recipes() -> list[str]:
    """YAML files here and under recipes/, apart from the bundled ones."""
    paths = [*Path().glob("*.y*ml"), *Path("recipes").glob("**/*.y*ml")]
    own = (p for p in paths if p.name[0] != "." and BUNDLED not in p.resolve().parents)
    return sorted(map(str, own))


class LaunchScreen(BaseScreen):
    """A form for `fscil run`."""

    HEADING = "Launch"
    AUTO_FOCUS = "#recipes"
    BINDINGS: ClassVar[list[BindingType]] = [
        BACK,
        Binding("ctrl+r", "launch", "Launch", tooltip="Launch the command shown", priority=True),
        Binding("slash", "filter", "Filter", tooltip="Filter the recipes"),
        Binding("tab", "app.focus_next", "Next field"),
    ]

    def __init__(self) -> None:
        super().__init__()
        columns: list[Column[str]] = [Column("recipes", 10, str, grow_to=60)]
        self._recipes = RowList(columns, str, id="recipes")
        self._filter = FilterBar("name")
        self._names = [*own_recipes(), *bundled_names()]
        self._recipe = Input(placeholder="or a path", compact=True, id="recipe-path")
        self._editor = RecipeEditor(prefix="", example="train.epochs=10 train.lr=0.05")
        self._device = Select.from_values(machine.device_names(), allow_blank=False, compact=True)
        self._seeds = Input(placeholder="0, or 0-4", compact=True, id="seeds")
        self._run_name = Input(placeholder="automatic", compact=True, id="name")
        self._base_only = Select(
            [("all sessions", False), ("base only", True)], allow_blank=False, compact=True
        )
        self._commands: list[list[str]] = []

    def body(self) -> ComposeResult:
        with Horizontal(id="choice"):
            with Vertical(id="recipe-choice"):
                yield Horizontal(Label("Recipe"), self._recipe, classes="field")
                yield from (self._recipes, self._filter)
            yield self._editor
        with Horizontal(classes="field"):
            yield from (Label("Device"), self._device, Label("Seeds"), self._seeds)
            yield from (Label("Name"), self._run_name, self._base_only)
        with Horizontal(classes="command"):
            yield Static(id="command")
            yield Button("Launch", "success", compact=True)

    def on_mount(self) -> None:
        self._recipes.show(self._names)

    def action_filter(self) -> None:
        self._filter.open(self._recipes)

    @on(Input.Changed, "FilterBar")
    def filter_changed(self) -> None:
        matching = list(filter(self._filter.matches, self._names))
        stays = self._recipes.current in matching
        self._recipes.show(matching, None if stays or not matching else matching[0])

    @on(RowList.Moved)
    def follow_the_list(self) -> None:
        choosing = self._recipes.has_focus or self._filter.has_focus or not self._recipe.value
        if choosing and self._recipes.current:
            self._recipe.value = self._recipes.current

    @on(RowList.Chosen)
    def go_to_the_keys(self) -> None:
        self._editor.keys.focus()

    @on(Input.Changed, "#recipe-path")
    def resolve_recipe(self) -> None:
        self._editor.edit(partial(load_recipe, self._recipe.value.strip()))

    @on(Input.Submitted)
    def go_to_the_button(self) -> None:
        self.query_one(Button).focus()

    @on(RecipeEditor.Checked)
    @on(Input.Changed, "#seeds, #name")
    @on(Select.Changed)
    def show_command(self) -> None:
        try:
            self._commands = self._build_commands()
        except InputError as error:
            self._commands, text = [], Text(str(error), BAD)
        else:
            text = Text(self.dashboard.commands.spelled(self._commands[0]))
            if others := len(self._commands) - 1:
                text.append(f"  and {others} more, one for each seed", "dim")
        self.query_one("#command", Static).update(text)
        self.query_one(Button).disabled = not self._commands
        self.set_subject(self._editor.recipe.description if self._editor.recipe else "")

    @on(Button.Pressed)
    def action_launch(self) -> None:
        self._editor.check()  # keys typed just now may not have been checked yet
        self.show_command()
        if self._commands:
            self.app.pop_screen()
            self.dashboard.launch(self._commands)

    def _build_commands(self) -> list[list[str]]:
        if self._editor.recipe is None:
            raise InputError(self._editor.problem)
        overrides, seeds = self._editor.overrides, parse_seeds(self._seeds.value)
        if seeds and any(word.partition("=")[0] == "seed" for word in overrides):
            raise InputError("the seed is set both in Changes and in Seeds; keep one")
        start = ["run", self._recipe.value.strip(), *overrides]
        start += [] if self._device.value == "auto" else ["--device", str(self._device.value)]
        start += ["--base-only"] if self._base_only.value else []
        commands = []
        for seed in seeds or [self._editor.recipe.seed]:
            words = [*start, *(["--seed", str(seed)] if seeds else [])]
            if name := self._run_name.value.strip():
                words += ["--name", self._free(f"{name}-seed{seed}" if len(seeds) > 1 else name)]
            commands.append([*words, "--detach", "--queue"])
        return commands

    def _free(self, name: str) -> str:
        check_name(name)
        if name in self.dashboard.watcher.listings:
            raise InputError(f"a run called {name!r} exists; choose another name")
        return name
