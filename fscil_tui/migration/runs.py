"""What earlier releases' runs did not record, and which of them a corrected fault has touched."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fscil_tui.data.benchmark import packed_fingerprint
from fscil_tui.data.facts import IMAGENET_MEAN, IMAGENET_STD
from fscil_tui.migration import records
from fscil_tui.recipe.identity import (
    REVISION,
    Identity,
    content_digest,
    training_settings,
    weight_paths,
)
from fscil_tui.recipe.schema import Recipe
from fscil_tui.recipe.stored import stored_layer, training_recipe
from fscil_tui.store.provenance import WEIGHTS, Inputs, Provenance
from fscil_tui.store.records import IMPORTED, RunInfo
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

PLUGIN_SIDE = 1024  # for a plug-in's data set that has no resolution
_RECIPES: dict[bytes, Recipe] = {}  # by their text, less the seed's line


def derived_identity(run: Run, info: RunInfo, provenance: Provenance) -> Identity | None:
    """Work out the identity of a run of version 0.1.0, unless its provenance is damaged."""
    if info.imported:
        return _import_identity(run, info)
    if provenance.starts or not run.provenance_file.exists():
        return _run_identity(run, info, provenance.fingerprints)
    return None


def derived_inputs(store: Store, run: Run) -> Inputs:
    """Work out the shape and colours of the images of a run of version 0.1.0."""
    from fscil_tui.data.images.prepared import pack_shapes
    from fscil_tui.store.features import read_features  # h5py is slow to import

    data = training_recipe(stored_layer(run.recipe_file)).data
    facts, side = data.facts, getattr(data, "resolution", PLUGIN_SIDE)
    known_side = facts and (facts.array_side or facts.largest_side)
    side = min(side, known_side or side)
    own = read_features(run.features_file, only_labels=True)
    labels, test_labels = own.train_labels, own.test_labels
    # The prepared images match only if they are still there, and the run cached all of them.
    shapes = {
        packed_fingerprint(p, labels, test_labels): s for p, s in pack_shapes(store.data_folder)
    }
    packed = shapes.get(run.provenance().images or "")
    height, width = packed or (side, side)
    return Inputs(
        base_classes=own.pools().base_classes,
        classes=int(labels.max()) + 1,
        mean=facts.mean if facts else IMAGENET_MEAN,
        deviation=facts.std if facts else IMAGENET_STD,
        height=height,
        width=width,
        stretched=not (facts and facts.array_side),
        shape_is_known=bool(packed or known_side),
        pixel_range=getattr(data, "pixel_range", None),
    )


def finished_unrecorded(run: Run) -> bool:
    """Whether a run has results, but did not record the code and the weights behind them."""
    return bool(run.result_numbers()) and run.provenance().identity is None


def may_have_misread_weights(run: Run, identity: Identity) -> bool:
    """Whether a run read weights before 0.3.0, which dropped some tensors and made others up."""
    has_read_weights = run.info().pretrained or "checkpoint" in identity.files
    return bool(has_read_weights) and _version_at_first_start(run) in ("0.1.0", "0.2.0")


def may_have_decoded_wrongly(run: Run, recipe: Recipe) -> bool:
    """Whether a run read a user's images with 0.1.0, which misread transparent and deep ones."""
    return not recipe.data.facts and _version_at_first_start(run) == "0.1.0"


def may_have_pooled_otherwise(run: Run, recipe: Recipe) -> bool:
    """Whether a run used a Transformers model with 0.1.0, which pooled some in its own way."""
    return recipe.backbone.name == "transformers" and _version_at_first_start(run) == "0.1.0"


def kept_overrides(recipe: Recipe, earlier_runs: Iterable[Run]) -> list[str]:
    """Return the overrides with which a repeated sweep splits a folder as its earlier runs did."""
    is_open = recipe.data.name == "folder" and "split_rule" not in recipe.data.model_fields_set
    is_shuffled = is_open and any(records.is_shuffled(run.path) for run in earlier_runs)
    return ["data.split_rule=shuffled"] if is_shuffled else []


def _version_at_first_start(run: Run) -> str | None:
    return next((start.versions.get("fscil-tui") for start in run.provenance().starts), None)


def _run_identity(run: Run, info: RunInfo, fingerprints: dict[str, str]) -> Identity:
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
    """Whether a path still holds what the run read, as far as modification times tell."""
    files = [path, *path.iterdir()] if path.is_dir() else [path]
    return (path.is_file() or path.is_dir()) and all(
        f.stat().st_mtime <= info.created for f in files
    )


def _import_identity(run: Run, info: RunInfo) -> Identity:
    from fscil_tui.store.features import read_features

    own = read_features(run.features_file, only_labels=True)
    ids = own.train_ids, own.test_ids
    only_rows = all(np.array_equal(each, np.arange(len(each))) for each in ids)
    return Identity(features=str(run.path) if only_rows and info.method == IMPORTED else "")
