"""The identity of stored runs and results.

A run records its own in provenance.json, so that asking costs one small file. For a run of version
0.1.0 it is derived from the recipe and the fingerprints, once for all the seeds of a recipe.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fscil_tui.errors import InputError
from fscil_tui.recipe.identity import (
    REVISION,
    Experiment,
    Identity,
    classifier_key,
    content_digest,
    training_settings,
    weight_paths,
)
from fscil_tui.recipe.schema import Recipe
from fscil_tui.recipe.stored import stored_layer, training_recipe
from fscil_tui.store.migration import IMPORTED
from fscil_tui.store.provenance import WEIGHTS
from fscil_tui.store.records import Result, RunInfo
from fscil_tui.store.run import Run

if TYPE_CHECKING:
    from fscil_tui.evaluation.options import EvalOptions

_RECIPES: dict[bytes, Recipe] = {}  # by their text, less the seed's line


def identity_of(run: Run, info: RunInfo) -> Identity:
    """Never raises. A run whose identity cannot be told gets one that no other run has."""
    provenance = run.provenance()
    with suppress(InputError, OSError, ValueError, TypeError):
        if provenance.identity is not None:
            return Identity.model_validate(provenance.identity)
        if info.imported:
            return _of_earlier_import(run, info)
        if provenance.starts or not run.provenance_file.exists():  # otherwise it is damaged
            return _of_earlier_run(run, info, provenance.fingerprints)
    return Identity(images=str(run.path), features=str(run.path))


def experiment_of(identity: Identity, result: Result) -> Experiment:
    draws = result.draws.fingerprint if result.draws else None
    sizes = (tuple(each) if isinstance(each, list) else each for each in (result.way, result.shot))
    evaluation = (result.base_only, result.hold_out, *sizes, draws)
    return Experiment(
        identity, classifier_key(result.incremental), result.classifier_code, evaluation
    )


def scored_again(run: Run, number: int) -> int:
    """For an earlier release's result, a later `eval` of the same that has all of today's records.

    Gives `number` itself if it has them, or if there is none.
    """

    def made_by(result: Result) -> object:
        return experiment_of(Identity(), result), result.accuracy

    if (own := run.result(number)).accuracy_matrix:
        return number
    same = (n for n, r in run.results().items() if r.accuracy_matrix and made_by(r) == made_by(own))
    return next(same, number)


def missing_record_error(run: Run, number: int, what: str) -> InputError:
    from fscil_tui.evaluation.options import EvalOptions  # it imports h5py

    command = eval_command(run, result := run.result(number), EvalOptions.of(result))
    return InputError(
        f"{run.name}@{number} was scored before {what} was recorded; score it again with: {command}"
    )


def eval_command(run: Run, result: Result, options: "EvalOptions") -> str:
    return run.command("eval", *result.overrides, *options.words())


def _of_earlier_run(run: Run, info: RunInfo, fingerprints: dict[str, str]) -> Identity:
    text = re.sub(rb"(?m)^seed: \d+$", b"", run.recipe_file.read_bytes())
    if text not in _RECIPES:
        _RECIPES[text] = training_recipe(stored_layer(run.recipe_file))
    recipe = _RECIPES[text]
    # Where nothing is trained, no seed changes the fingerprint of the starting weights.
    start = "" if recipe.method.trains else fingerprints.get(WEIGHTS, "")
    files = {
        key: content_digest(path) if _predates(path, info) else f"once at {path} {start}"
        for key, path in weight_paths(recipe).items()
    }
    return Identity(
        settings={k: v for k, v in training_settings(recipe).items() if k != REVISION},
        files=files,
        images=fingerprints.get("data", ""),
        shots=fingerprints.get("shots", ""),
    )


def _predates(path: Path, info: RunInfo) -> bool:
    """Whether it still holds what the run read, as far as modification times tell."""
    files = [path, *path.iterdir()] if path.is_dir() else [path]
    return (path.is_file() or path.is_dir()) and all(
        f.stat().st_mtime <= info.created for f in files
    )


def _of_earlier_import(run: Run, info: RunInfo) -> Identity:
    from fscil_tui.store.features import read_features

    own = read_features(run.features_file, only_labels=True)
    ids = own.train_ids, own.test_ids
    only_rows = all(np.array_equal(each, np.arange(len(each))) for each in ids)
    return Identity(features=str(run.path) if only_rows and info.method == IMPORTED else "")
