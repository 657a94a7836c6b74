from collections.abc import Callable, Sequence
from functools import partial

from rich.console import RenderableType
from rich.text import Text
from textual.widgets import Static

from fscil_tui.errors import InputError
from fscil_tui.recipe.differences import differing_keys
from fscil_tui.recipe.layers import Tree
from fscil_tui.recipe.stored import classifier_settings, stored_layer, training_recipe
from fscil_tui.report.rows import Row
from fscil_tui.report.tables.terminal import plain_table
from fscil_tui.store.run import Run

MOST_RUNS = 6


class RecipeDifferences(Static):
    """The recipe keys on which the compared results disagree."""

    _shown: object = None

    def show(self, results: Sequence[Row]) -> None:
        if results == self._shown:
            return
        self._shown = results
        if len(results) < 2:
            marks = "; ".join(note.text for note in results[0].notes) if results else ""
            advice = "Select two or more runs with space in the list of runs, then press c."
            self.update(
                Text(f"Against the standard recipe: {marks}\n\n{advice}" if marks else advice)
            )
            return
        self.update(differences_table([(row.name, partial(_recipe, row)) for row in results]))


def differences_table(recipes: Sequence[tuple[str, Callable[[], Tree]]]) -> RenderableType:
    """Tabulate the keys on which two or more named recipes disagree."""
    try:
        trees = [read() for _, read in recipes[:MOST_RUNS]]
    except (InputError, OSError) as error:
        return Text(str(error))
    table = plain_table(
        ["key", *(name for name, _ in recipes[:MOST_RUNS])],
        ([key, *values] for key, values in differing_keys(trees).items()),
    )
    if len(recipes) > MOST_RUNS:
        table.caption = f"the first {MOST_RUNS} of {len(recipes)} rows"
    return table if table.rows else Text("The recipes are the same.")


def recipe_of(run: Run) -> Tree:
    """Return a run's recipe, in any state and without loading its classifier's plug-in."""
    stored = stored_layer(run.recipe_file)
    return training_recipe(stored).model_dump() | {"incremental": classifier_settings(stored)}


def _recipe(row: Row) -> Tree:
    assert row.result is not None
    recipe = recipe_of(row.origins[0].run)
    seeds = [each.seed for each in row.members] or recipe["seed"]
    return recipe | {"seed": seeds, "incremental": row.result.incremental}
