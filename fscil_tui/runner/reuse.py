"""Giving a sweep's run the model of another run, and its features where those serve too.

Both are compared by what training and extraction were handed, and not by the `data` keys that
chose it. So another way, shot or shot seed needs no new model, unless it moves a base image.
"""

import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from fscil_tui.data import DataSource
from fscil_tui.data.benchmark import Benchmark, ImageFiles, fingerprint
from fscil_tui.data.protocol import BASE, SPARE, Ints
from fscil_tui.errors import InputError
from fscil_tui.files import replacing
from fscil_tui.recipe.identity import Identity, digest
from fscil_tui.recipe.schema import Recipe
from fscil_tui.runner import starting_point
from fscil_tui.setting import Setting
from fscil_tui.store.features import write_features
from fscil_tui.store.image_paths import ImagePaths
from fscil_tui.store.lifecycle import record_setting
from fscil_tui.store.provenance import WEIGHTS, Inputs, Provenance
from fscil_tui.store.run import Run
from fscil_tui.store.run_features import stored_features

# `DataSource.load` applies these to the labels and the sessions, and to nothing else.
PROTOCOL_KEYS = {f"data.{key}" for key in DataSource.model_fields} - {"data.name"}


@dataclass(frozen=True)
class DataOutline:
    """What a run records of its benchmark. It holds no pixels, so a plan can keep many."""

    fingerprints: dict[str, str]
    setting: Setting
    inputs: Inputs
    class_names: list[str]
    train_ids: Ints  # of the images that a run caches
    train_sessions: Ints  # of the same images
    test_ids: Ints
    standard_shots: bool
    warnings: list[str]
    files: ImageFiles | None

    @classmethod
    def of(cls, source: DataSource, benchmark: Benchmark) -> Self:
        cached = np.flatnonzero(benchmark.train_sessions >= SPARE)
        return cls(
            benchmark.fingerprints(),
            source.setting(benchmark),
            Inputs.of(benchmark),
            benchmark.class_names,
            cached,
            benchmark.train_sessions[cached],
            benchmark.tested_rows(),
            benchmark.standard_shots,
            benchmark.warnings,
            benchmark.files,
        )


@dataclass(frozen=True)
class Work:
    """The digests that identify a run's model and its features, whether made or only planned.

    Attributes:
        features: Ignores which training images are cached. None if they cannot be reused.
        has_checkpoint: False for a frozen backbone.
        trains: Whether making the checkpoint takes base training.
    """

    model: str
    features: str | None
    train_ids: Ints
    has_checkpoint: bool
    trains: bool = False

    @classmethod
    def planned(cls, recipe: Recipe, identity: Identity, seed: int, data: DataOutline) -> Self:
        """Compute the digests of the model and features that this recipe and seed would give."""
        base_ids = data.train_ids[data.train_sessions == BASE]
        images, names = data.fingerprints["data"], data.class_names
        model = _model_digest(identity, seed, images, data.inputs, names, base_ids)
        features = _features_digest(model, identity, names, data.train_ids, data.test_ids)
        return cls(model, features, data.train_ids, recipe.method.trains, recipe.trains)

    @classmethod
    def of_run(cls, run: Run) -> Self | None:
        """Return a run's digests, or None until its records prove what it was trained on."""
        record = run.provenance()
        with suppress(InputError, OSError, ValueError):
            info, own = run.info(), stored_features(run, only_labels=True)
            if info.has_own_data and record.identity and record.inputs and record.images:
                identity, names = Identity.model_validate(record.identity), own.class_names
                base_ids = own.train_ids[own.train_sessions == BASE]
                model = _model_digest(
                    identity, info.seed, record.images, record.inputs, names, base_ids
                )
                features = _features_digest(model, identity, names, own.train_ids, own.test_ids)
                has_files = run.probe_file.exists() and run.features_file.exists()
                is_whole = has_files and own.test_digests is not None
                has_weights = run.checkpoint_file.exists()
                return cls(model, features if is_whole else None, own.train_ids, has_weights)
        return None

    def has_model_of(self, wanted: "Work") -> bool:
        return wanted.trains and self.has_checkpoint and self.model == wanted.model

    def has_features_of(self, wanted: "Work") -> bool:
        is_same = (self.features, self.has_checkpoint) == (wanted.features, wanted.has_checkpoint)
        return is_same and bool(np.isin(wanted.train_ids, self.train_ids).all())


def model_recipe_key(identity: Identity, seed: int) -> str:
    """Digest all in a recipe that decides the model, apart from the protocol."""
    settings = {
        key: value
        for key, value in identity.settings.items()
        if key not in PROTOCOL_KEYS and not key.startswith("features.")
    }
    return digest([settings, identity.files, identity.code, seed])


def may_take_model(run: Run) -> bool:
    """Whether a sweep has named a source for this run's model, and the run has no features yet."""
    return bool(run.info().model_from) and not (run.features_file.exists() or run.result_numbers())


def unfinished_source(run: Run) -> Run | None:
    """Return the run whose model this one is to reuse, if that source has no features yet."""
    with suppress(InputError):
        source = run.sibling(run.info().model_from)
        if source and may_take_model(run) and not source.has_features:
            return source
    return None


def take_model(run: Run, recipe: Recipe, data: DataOutline) -> Run | None:
    """Copy the model, and the features if they fit, from the sweep's source. Return it if used."""
    info, identity = run.info(), Identity.of(recipe, data.fingerprints)
    source = run.sibling(info.model_from) if identity.key == info.planned else None
    wanted, theirs = Work.planned(recipe, identity, info.seed, data), source and Work.of_run(source)
    takes_features = bool(theirs and theirs.has_features_of(wanted))
    if not (source and theirs and (takes_features or theirs.has_model_of(wanted))):
        if not run.checkpoint_file.exists():
            run.provenance_file.unlink(missing_ok=True)  # an earlier try may have written it
        return None
    run.checkpoint_file.unlink(missing_ok=True)  # at most a part of the same training
    _merged_provenance(source, recipe, identity, data).write(run.provenance_file)
    record_setting(run, data.setting.replace(transductive=recipe.features.transductive))
    if data.files:
        ImagePaths.of(data.files).keep(run)
    if source.checkpoint_file.exists():
        _copy(source.checkpoint_file, run.checkpoint_file)
    if takes_features:
        features = stored_features(source)
        if len(features.train_ids) > len(data.train_ids):
            kept = np.isin(features.train_ids, data.train_ids)
            features = features.with_rows(kept, np.arange(len(data.test_ids)))
        features = replace(
            features, train_sessions=data.train_sessions, standard_shots=data.standard_shots
        )
        starting_point.compare(run, recipe, features)
        _copy(source.probe_file, run.probe_file)
        write_features(run.features_file, features)  # last, since it says that all else is there
    return source


def _model_digest(
    identity: Identity, seed: int, images: str, inputs: Inputs, names: list[str], base_ids: Ints
) -> str:
    """Digest a model's inputs, with the class counts that FACT, NC-FSCIL or a plug-in may read."""
    given = [images, fingerprint(base_ids), inputs.model_dump(), names[: inputs.base_classes]]
    return digest([model_recipe_key(identity, seed), *given])


def _features_digest(
    model: str, identity: Identity, names: list[str], train_ids: Ints, test_ids: Ints
) -> str:
    settings = {k: v for k, v in identity.settings.items() if k.startswith("features.")}
    batch_mates = fingerprint(train_ids) if settings.get("features.transductive") else None
    return digest([model, settings, names, fingerprint(test_ids), batch_mates])


def _merged_provenance(
    source: Run, recipe: Recipe, identity: Identity, data: DataOutline
) -> Provenance:
    """Return the source's provenance of the model, with this run's own record of its data."""
    record = source.provenance()
    weights = Identity.model_validate(record.identity).weights
    starting_weights = {key: each for key, each in record.fingerprints.items() if key == WEIGHTS}
    own = {
        "shot_seed": recipe.data.shot_seed,
        "standard_shots": data.standard_shots,
        "fingerprints": data.fingerprints | starting_weights,
        "identity": identity.model_copy(update={"weights": weights}).model_dump(),
        "data_warnings": data.warnings,
        "model_from": record.model_from or source.reference(),
    }
    return record.model_copy(update=own)


def _copy(source: Path, target: Path) -> None:
    with replacing(target) as scratch:
        shutil.copyfile(source, scratch)
