"""Trying a grid of classifier settings, on the validation protocol only."""

from collections.abc import Callable, Sequence

from fscil_tui.errors import InputError, RunError
from fscil_tui.evaluation.options import EvalOptions
from fscil_tui.evaluation.recipes import evaluation_recipe
from fscil_tui.evaluation.results import keep_result
from fscil_tui.evaluation.scoring import OnProgress, score
from fscil_tui.evaluation.stored_runs import is_on_validation, testbed_of
from fscil_tui.store.run import Run


def search(
    run: Run,
    cells: Sequence[Sequence[str]],
    options: EvalOptions,
    on_progress: OnProgress,
    warn: Callable[[str], None],
) -> list[int]:
    """Keep a result for each cell, and return their numbers. A cell that fails is left out."""
    info = run.info()
    if not is_on_validation(run, options):
        raise InputError(
            "KEY=A,B is a grid, and a grid on the test images would choose settings on them; add "
            "--validation. For a list, write KEY=[A,B]"
        )
    # All are resolved first, so that a slip in the last cell costs no waiting.
    recipes = [evaluation_recipe(run, cell) for cell in cells]
    testbed, numbers = testbed_of(run, options), []
    for done, recipe in enumerate(recipes, 1):
        try:
            numbers.append(keep_result(run, info, recipe, score(testbed, recipe.classifier)))
        except RunError as error:
            warn(f"left out {' '.join(recipe.overrides)}: {error}")
        on_progress(done, len(cells))
    if not numbers:
        raise RunError("every cell of the grid failed")
    return numbers
