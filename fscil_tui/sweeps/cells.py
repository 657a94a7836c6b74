"""Giving each cell its result, from the features of its runs."""

from fscil_tui.errors import InputError, RunError
from fscil_tui.evaluation.stored_runs import evaluate
from fscil_tui.recipe.layers import flatten
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.recipe.yaml_text import dump_inline
from fscil_tui.store.run import Run
from fscil_tui.store.sweeps import Cell, Sweep


def score_cells(sweep: Sweep, run: Run) -> list[str]:
    """Evaluate what this run still owes its cells. Returns what went wrong."""
    problems = []
    for cell in sweep.cells:
        if run.name in cell.runs and cell.result_in(run) is None:
            try:
                evaluate(run, _overrides(cell, run))
            except (InputError, RunError) as error:
                problems.append(f"{run.name}: {error}")
    return problems


def _overrides(cell: Cell, run: Run) -> list[str]:
    """The fewest that turn the run's own incremental settings into the cell's."""
    named = [f"incremental.name={dump_inline(cell.incremental['name'])}"]
    start = flatten(load_recipe(run.recipe_file, named).incremental.model_dump())
    changed = {key: v for key, v in flatten(cell.incremental).items() if start.get(key) != v}
    return [*named, *(f"incremental.{key}={dump_inline(v)}" for key, v in changed.items())]
