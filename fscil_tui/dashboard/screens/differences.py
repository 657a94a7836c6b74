from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.widgets import Static

from fscil_tui.dashboard.screens.base import BACK, BaseScreen
from fscil_tui.dashboard.widgets.recipe_differences import differences_table, recipe_of
from fscil_tui.recipe.layers import Tree
from fscil_tui.store.listing import Listing

ADVICE = "Select two or more runs with space, or point at a sweep, and then press D."


class DifferencesScreen(BaseScreen):
    """The recipe keys on which some runs disagree, whatever their states and data sets."""

    HEADING = "Recipe differences"
    BINDINGS: ClassVar[list[BindingType]] = [BACK]

    def __init__(self, runs: Sequence[tuple[str, Listing]]) -> None:
        super().__init__()
        self._recipes = [(name, partial(_recipe_of, run)) for name, run in runs]

    def body(self) -> ComposeResult:
        shown = differences_table(self._recipes) if len(self._recipes) > 1 else ADVICE
        yield VerticalScroll(Static(shown), id="differences")


def _recipe_of(row: Listing) -> Tree:
    """Return a run's recipe, with the classifier of the result that its row shows."""
    return recipe_of(row.run) | ({"incremental": row.result.incremental} if row.result else {})
