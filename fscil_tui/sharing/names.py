"""Checking that a pack's rows are named after the recipes and overrides that were scored."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, reduce
from pathlib import PurePath

from fscil_tui.errors import InputError
from fscil_tui.evaluation.finding import ReadOnce, with_runs_found
from fscil_tui.evaluation.questions import scored_cell
from fscil_tui.evaluation.stored_identity import identity_of
from fscil_tui.plugins import REGISTRIES
from fscil_tui.recipe.grid import grid_cells
from fscil_tui.recipe.identity import classifier_key, training_settings
from fscil_tui.recipe.layers import Layer, Tree, flatten, merge, override_layer
from fscil_tui.recipe.loading import bundled_names, bundled_path, file_layers
from fscil_tui.recipe.stored import stored_layer, training_recipe
from fscil_tui.recipe.yaml_text import dump_inline
from fscil_tui.reproduction.suite import load_suite, suite_names
from fscil_tui.store.records import Result
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Cell, Sweep, values_text


def false_names(run: Run, result: Result) -> Iterator[str]:
    """Yield each false claim in the run's recipe name and overrides, or the result's overrides."""
    info = run.info()
    recipe = info.source if info.has_own_data else ""
    for fault in (
        *_false_settings(run, None, recipe, info.overrides),
        *_false_settings(run, result, "", result.overrides),
    ):
        yield f"it says {fault}"


def false_row_names(store: Store, sweeps: Sequence[str]) -> dict[str, list[str]]:
    """Map each RUN@N to the false claims of the sweep rows that show that result."""
    faults = defaultdict[str, list[str]](list)
    for sweep in (with_runs_found(store, store.sweep(name)) for name in sweeps):
        runs = {name: ReadOnce(store.run(name).path) for name in sweep.run_names}
        sources = {name: run.info().source for name, run in runs.items() if run.path.exists()}
        scored = [scored_cell(cell, each) for each in sweep.scorings for cell in sweep.cells]
        for cell in (*sweep.cells, *scored):
            row = f"the row {values_text(cell.values) or cell.recipe!r} of {sweep.name}"
            for run in (runs[name] for name in cell.runs):
                if number := run.answer_to(cell):
                    found = _false_cell_claims(sweep, cell, run, run.result(number), sources)
                    faults[f"{run.name}@{number}"] += (f"{row} says {each}" for each in found)
    return faults


def _false_cell_claims(
    sweep: Sweep, cell: Cell, run: Run, result: Result, sources: dict[str, str]
) -> Iterator[str]:
    recipe, typed = cell.typed_recipe, cell.typed_keys
    label, overrides = typed.pop("row", None), [f"{key}={value}" for key, value in typed.items()]
    if sweep.kind == "grid":
        if recipe != run.name:
            yield f"{recipe}, and it is of {run.name}"
        recipe = ""
    elif label:
        if other := _other_label(sweep, label, run, result if cell in sweep.cells else None):
            yield f"{label}, and it is {other}"
    elif recipe not in bundled_names() and _is_swapped(sweep, cell, run, sources):
        yield f"{recipe}, and its run was made from {sources[run.name]}"
    yield from _false_settings(run, result, recipe, overrides)


def _is_swapped(sweep: Sweep, cell: Cell, run: Run, sources: dict[str, str]) -> bool:
    """Whether two rows have the runs of each other's recipe files. Other renamings are trusted."""
    names = {name: PurePath(source).name for name, source in sources.items()}
    own = PurePath(cell.typed_recipe).name
    return names[run.name] != own and any(
        PurePath(other.typed_recipe).name == names[run.name] and own in map(names.get, other.runs)
        for other in sweep.cells
    )


def _other_label(sweep: Sweep, label: str, run: Run, result: Result | None) -> str | None:
    """Return the label of the suite's row that the run matches, if that is not `label`.

    A run that matches none passes: the suite may have changed. Only a `result` adds a classifier.
    """

    def compared(facts: Tree) -> Tree:
        return {k: v for k, v in facts.items() if result or not k.startswith("incremental")}

    actual = compared(_facts(_stored_recipe(run, result)))
    rows = _suite_facts_by_label(sweep.source)
    fitting = [each for each, facts in rows.items() if compared(facts) == actual]
    return fitting[0] if fitting and label in rows and label not in fitting else None


@cache
def _suite_facts_by_label(suite: str) -> dict[str, Tree]:
    rows = load_suite(suite).rows() if suite in suite_names() else []
    return {row.label: _facts(row.recipe.model_dump()) for row in rows}


def _stored_recipe(run: Run, result: Result | None) -> Tree:
    values = stored_layer(run.recipe_file).values
    return values | {"incremental": result.incremental} if result else values


def _false_settings(
    run: Run, result: Result | None, recipe: str, overrides: Sequence[str]
) -> Iterator[str]:
    """Yield what a recipe's name and overrides falsely claim of the run, or of one result."""
    stored = _stored_recipe(run, result)
    unpooled = tuple(each for each in overrides if len(grid_cells([each])) == 1)  # no pooled seeds
    actual, claimed = _facts(stored), _facts(merge(stored, override_layer(unpooled).values))
    settings = identity_of(run, run.info()).settings
    for key in {**actual, **claimed}:
        section, value = key.partition(".")[0], actual.get(key)
        # Only a plug-in itself knows which of its keys name files, whose places do not count.
        component = str(actual.get(f"{section}.name"))
        is_ours = section not in REGISTRIES or REGISTRIES[section].is_built_in(component)
        may_be_file = isinstance(value, str) and not (is_ours or key in settings)
        if value != claimed.get(key) and not (may_be_file and key != f"{section}.name"):
            has = "the default" if value is None else dump_inline(value)
            yield f"another {key} than it has, which is {has}"
            return
    if recipe in bundled_names() and (found := _actual_recipe(recipe, unpooled, actual)):
        yield f"{recipe}, and it is {found}"


def _actual_recipe(recipe: str, overrides: tuple[str, ...], actual: Tree) -> str | None:
    """Name what a run is, if clearly not this bundled recipe, which may have changed since."""
    if (named := _bundled_facts(recipe, overrides)) == actual:
        return None
    if named and any(named[key] != actual.get(key) for key in ("data.name", "method.name")):
        return f"{actual.get('method.name')} on {actual.get('data.name')}"
    neighbours = (each for each in bundled_names() if each.split("/")[0] == recipe.split("/")[0])
    return next((each for each in neighbours if _bundled_facts(each, overrides) == actual), None)


@cache
def _bundled_facts(recipe: str, overrides: tuple[str, ...]) -> Tree:
    layers = [*file_layers(bundled_path(recipe)), override_layer(overrides)]
    return _facts(reduce(merge, (layer.values for layer in layers)))


def _facts(values: Tree) -> Tree:
    """Return the non-default settings that decide a result, by key. An invalid recipe has none."""
    classifier = json.loads(classifier_key(values.get("incremental") or {}))
    facts = flatten({"incremental": classifier})
    if "data" not in values:  # imported features
        return facts
    with suppress(InputError):
        return training_settings(training_recipe(Layer("", values))) | facts
    return {}
