"""Scoring, importing and exporting features."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from fscil_tui.api.arguments import Overrides, data_folder, overrides_in, taking_numpy_numbers
from fscil_tui.api.common import AnyPath, gradients_on, open_store, tell
from fscil_tui.api.progress import restoring_features
from fscil_tui.errors import InputError
from fscil_tui.evaluation import importing, rescoring, stored_runs
from fscil_tui.evaluation.options import EvalOptions
from fscil_tui.evaluation.study import study_sweep
from fscil_tui.inference.learners import learner_builder
from fscil_tui.recipe.classifier_grid import classifier_cells
from fscil_tui.report.results.stored import find_sweep
from fscil_tui.report.tables.one_run import accuracies_json, result_json
from fscil_tui.store.npz_file import Arrays
from fscil_tui.store.sweeps import SWEEP_PREFIX


@taking_numpy_numbers
def score(
    features: AnyPath | Mapping[str, Any], *overrides: Overrides, **options: Any
) -> dict[str, Any]:
    """Run the sessions on an .npz or HDF5 file, or on its arrays, and keep nothing."""
    checked = EvalOptions(**options)
    imported = importing.Imported.read(
        _source(features), overrides_in(overrides), importing.Origin()
    )
    return accuracies_json(imported.score(checked)[0])


@taking_numpy_numbers
@restoring_features
def evaluate(
    run: str,
    *overrides: Overrides,
    device: str = "auto",
    store: AnyPath | None = None,
    data: AnyPath | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Score a run's sessions as `fscil eval` does, store the result and return it."""
    opened, checked = open_store(store), EvalOptions(**options)
    found = opened.find(run)
    build = learner_builder(opened, found, device, data_folder(data), tell)
    cell, *others = classifier_cells(overrides_in(overrides))
    if others:
        raise InputError("evaluate takes one value for each key. For a list, write KEY=[A,B]")
    with gradients_on():
        number = stored_runs.evaluate(found, cell, options=checked, build_learner=build)
    return result_json(found, number)


@taking_numpy_numbers
def import_features(
    features: AnyPath | Mapping[str, Any],
    *overrides: Overrides,
    name: str,
    dataset: str | None = None,
    backbone: str | None = None,
    pretrained: bool | None = None,
    store: AnyPath | None = None,
) -> dict[str, Any]:
    """Make a run from features, as `fscil features import` does, and return its first result."""
    origin = importing.Origin(dataset, backbone, pretrained)
    run = importing.import_features(
        open_store(store), _source(features), name, overrides_in(overrides), origin
    )
    return result_json(run, 1)


@restoring_features
def export_features(run: str, *, store: AnyPath | None = None) -> Arrays:
    """Return the arrays that `fscil features export` writes."""
    return importing.exported_arrays(open_store(store).find(run))


def _source(features: AnyPath | Mapping[str, Any]) -> importing.Source:
    return features if isinstance(features, Mapping) else Path(features).expanduser()


@taking_numpy_numbers
@restoring_features
def study(
    sweep: str,
    *overrides: Overrides,
    device: str = "auto",
    store: AnyPath | None = None,
    data: AnyPath | None = None,
    **options: Any,
) -> list[dict[str, Any]]:
    """Run `fscil eval SWEEP`, and return `compare`'s rows. A list in a dictionary is a grid."""
    from fscil_tui.api.experiments import compare

    opened, reference = open_store(store), SWEEP_PREFIX + sweep.removeprefix(SWEEP_PREFIX)
    found, grid = find_sweep(opened, reference), overrides_in(overrides, lists_are_grids=True)
    assert found
    builder_for = partial(learner_builder, opened, device=device, data=data_folder(data), tell=tell)
    with gradients_on():
        study_sweep(opened, found, grid, EvalOptions(**options), builder_for, lambda *_: None)
    return compare(reference, published=[], store=store)


@restoring_features
def class_accuracies(
    run: str, *, device: str = "auto", store: AnyPath | None = None, data: AnyPath | None = None
) -> list[dict[str, Any]]:
    """Return a record for each class in each session, as `fscil export classes` does."""
    found, number = (opened := open_store(store)).find_finished(run)
    with gradients_on():
        build = learner_builder(opened, found, device, data_folder(data), tell)
        return rescoring.class_accuracies(found, number, build)


@restoring_features
def scores(
    run: str, *, device: str = "auto", store: AnyPath | None = None, data: AnyPath | None = None
) -> Arrays:
    """Return the arrays that `fscil export scores` writes."""
    found, number = (opened := open_store(store)).find_finished(run)
    with gradients_on():
        build = learner_builder(opened, found, device, data_folder(data), tell)
        return rescoring.session_scores(found, number, build)
