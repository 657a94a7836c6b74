import shlex
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.suggester import Suggester
from textual.widgets import Input, Label, Static

from fscil_tui.dashboard.styles import SERIES
from fscil_tui.dashboard.widgets.filter_bar import FilterBar
from fscil_tui.dashboard.widgets.row_list import Column, RowList
from fscil_tui.errors import InputError, explained
from fscil_tui.recipe.explanations import descriptions
from fscil_tui.recipe.idle_keys import is_idle
from fscil_tui.recipe.layers import flatten
from fscil_tui.recipe.schema import Recipe
from fscil_tui.recipe.yaml_text import dump_inline

Resolver = Callable[[Sequence[str]], Recipe]

FIRST_SECTIONS = ("method.", "train.", "incremental.")  # those that are changed most


class Setting(NamedTuple):
    """A recipe key and its value, as text."""

    key: str
    value: str
    before: str | None  # if the changes replaced it


def _value_text(setting: Setting) -> Text:
    if setting.before is None:
        return Text(setting.value)
    return Text.assemble((setting.value, f"bold {SERIES[1]}"), (f"  was {setting.before}", "dim"))


class _KeySuggester(Suggester):
    def __init__(self, keys: RowList[Setting]) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._keys = keys

    async def get_suggestion(self, value: str) -> str | None:
        word = value.rpartition(" ")[2]
        endings = (row.key[len(word) :] for row in self._keys.rows if row.key.startswith(word))
        return next((f"{value}{ending}=" for ending in endings if word), None)


class RecipeEditor(Vertical):
    """A recipe's resolved keys, under a line of overrides that is checked as it is typed."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+f", "search_keys", "Find a key", tooltip="Search the keys", priority=True),
    ]

    class Checked(Message):
        """A message that `recipe`, `overrides` and `problem` are up to date."""

    def __init__(self, *, prefix: str, example: str) -> None:
        super().__init__()
        self._prefix = prefix
        self._resolve: Resolver | None = None
        self._original: dict[str, str] = {}
        self._descriptions: dict[str, str] = {}
        self._meaning = Static(id="meaning")
        self.recipe: Recipe | None = None
        self.overrides: list[str] = []
        self.problem = ""
        columns: list[Column[Setting]] = [
            Column("key (enter edits it)", 22, lambda row: row.key, grow_to=31),
            Column("value", 10, _value_text, grow_to=60),
        ]
        self._settings: list[Setting] = []
        self._search = FilterBar("a key, or a word of its meaning")
        self.keys = RowList(columns, lambda row: row.key)
        self.changes = Input(
            placeholder=f"(type {example})",
            suggester=_KeySuggester(self.keys),
            select_on_focus=False,
            compact=True,
            id="changes",
        )

    def compose(self) -> ComposeResult:
        with Horizontal(classes="field"):
            yield Label("Changes")
            yield self.changes
        yield from (self.keys, self._search, self._meaning)

    def action_search_keys(self) -> None:
        self._search.open(self.keys)

    @on(Input.Changed, "FilterBar Input")
    def search_changed(self, event: Input.Changed) -> None:
        event.stop()
        self._show(self._settings)

    def _show(self, settings: list[Setting]) -> None:
        self._settings, meanings = settings, self._descriptions
        self.keys.show(s for s in settings if self._search.matches(s.key, meanings.get(s.key, "")))

    @on(RowList.Moved)
    def show_meaning(self) -> None:
        setting = self.keys.current
        meaning = self._descriptions.get(setting.key, "") if setting else ""
        self._meaning.update(Text(meaning), layout=False)

    def edit(self, resolve: Resolver) -> None:
        """Start editing the recipe that `resolve` makes from a list of overrides."""
        self._resolve = resolve
        try:
            self._original = self._value_texts(resolve([]))
        except (InputError, OSError):
            self._original = {}
        self._show([Setting(key, value, None) for key, value in self._original.items()])
        self.check()

    @on(Input.Changed, "#changes")
    def check(self) -> None:
        if self._resolve is None:
            return
        try:
            self.overrides = self._typed_overrides()
            self.recipe, self.problem = self._resolve(self.overrides), ""
        except (InputError, OSError) as error:
            cause = explained(error) if isinstance(error, OSError) else str(error)
            self.recipe, self.problem = None, cause.replace("override: ", "")
        else:
            self._descriptions = descriptions(self.recipe)
            values, before = self._value_texts(self.recipe), self._original
            self._show(
                [
                    Setting(key, new, None if (was := before.get(key, "unset")) == new else was)
                    for key, new in values.items()
                ]
            )
        self.changes.set_class(bool(self.problem), "wrong")
        self.post_message(self.Checked())

    @on(RowList.Chosen)
    def start_changing(self, event: RowList.Chosen) -> None:
        """Put the chosen key at the end of the changes, with its value selected."""
        event.stop()
        if (setting := self.keys.current) is None:
            return
        others = [
            override for override in self.overrides if override.partition("=")[0] != setting.key
        ]
        start, value = f"{shlex.join(others)} {setting.key}=".lstrip(), shlex.quote(setting.value)
        self.changes.value = start + value
        self.changes.focus()
        self.changes.selection = type(self.changes.selection)(len(start), len(start + value))

    def _typed_overrides(self) -> list[str]:
        try:
            return shlex.split(self.changes.value)
        except ValueError as error:
            raise InputError(f"{str(error).lower()}; quote values as in a shell") from None

    def _value_texts(self, recipe: Recipe) -> dict[str, str]:
        values = flatten(recipe.model_dump(exclude={"description"}))
        first = (key for section in FIRST_SECTIONS for key in values if key.startswith(section))
        keys = dict.fromkeys([*first, *values])
        wanted = (key for key in keys if key.startswith(self._prefix))
        return {key: dump_inline(values[key]) for key in wanted if self._applies(recipe, key)}

    def _applies(self, recipe: Recipe, key: str) -> bool:
        """Whether to list a key: it has an effect in this recipe, or it was typed."""
        is_typed = any(override.partition("=")[0] == key for override in self.overrides)
        return is_typed or not isinstance(recipe, Recipe) or not is_idle(recipe, key)
