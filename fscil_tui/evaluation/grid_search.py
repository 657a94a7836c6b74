"""Trying a grid of classifier settings, on the validation protocol only."""

from collections.abc import Callable, Sequence

from fscil_tui.errors import InputError, RunError
from fscil_tui.evaluation.options import EvalOptions
from fscil_tui.evaluation.scoring import OnProgress
from fscil_tui.evaluation.stored_runs import Evaluator, evaluation_recipe
from fscil_tui.store.run import Run


def search(
    run: Run,
    cells: Sequence[Sequence[str]],
    options: EvalOptions,
    on_progress: OnProgress,
    warn: Callable[[str], None],
) -> list[int]:
    """Keep a result for each cell, and return their numbers. A cell that fails is left out."""
    evaluator = Evaluator(run, options)
    if not evaluator.on_validation:
        raise InputError(
            "KEY=A,B is a grid, and a grid on the test images would choose settings on them; add "
            "--validation. For a list, write KEY=[A,B]"
        )
    for cell in cells:
        evaluation_recipe(run, cell)  # so that a slip in the last cell costs no waiting
    numbers = []
    for done, cell in enumerate(cells, 1):
        try:
            numbers.append(evaluator.add_result(cell))
        except RunError as error:
            warn(f"left out {' '.join(cell)}: {error}")
        on_progress(done, len(cells))
    if not numbers:
        raise RunError("every cell of the grid failed")
    return numbers
