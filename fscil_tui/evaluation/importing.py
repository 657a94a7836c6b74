"""Importing features from other code as a run, and exporting a run's features."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from pydantic import ValidationError

from fscil_tui.data.benchmark import fingerprint
from fscil_tui.data.source import facts_of
from fscil_tui.errors import InputError
from fscil_tui.evaluation.options import EvalInputs, EvalOptions
from fscil_tui.evaluation.recipes import EvalRecipe, classifier_changes
from fscil_tui.evaluation.results import result_of
from fscil_tui.evaluation.scoring import score
from fscil_tui.evaluation.stored_identity import identity_of
from fscil_tui.methods import METHODS
from fscil_tui.migration.records import exported_setting
from fscil_tui.plugins.copies import keep_plugins
from fscil_tui.recipe import yaml_text
from fscil_tui.recipe.identity import Identity
from fscil_tui.recipe.imported import ImportedRecipe, imported_recipe
from fscil_tui.recipe.layers import Layer
from fscil_tui.recipe.stored import classifier_settings, stored_layer
from fscil_tui.sessions.on_features import FeatureLearner
from fscil_tui.setting import Setting
from fscil_tui.store import lifecycle
from fscil_tui.store.class_details import ClassDetails
from fscil_tui.store.exchange import IDS, copied_tests, from_arrays, single, to_arrays
from fscil_tui.store.features import FeatureSet, check_self_contained, write_features
from fscil_tui.store.hdf5_file import read_hdf5
from fscil_tui.store.npz_file import Arrays, read_npz
from fscil_tui.store.provenance import Provenance
from fscil_tui.store.records import IMPORTED, Result, RunInfo
from fscil_tui.store.run import Run
from fscil_tui.store.run_features import stored_features
from fscil_tui.store.store import Store
from fscil_tui.wording import first_few

Source = Path | Mapping[str, Any]

MOST_BENCHMARK_COPIES = 0.005  # of its test images; 0.1% of CIFAR-100's are training images too


@dataclass(frozen=True)
class Origin:
    """What tables should say of the features. None leaves it to the file."""

    dataset: str | None = None
    backbone: str | None = None
    pretrained: bool | None = None


@dataclass(frozen=True)
class Imported:
    """Features that have been read and checked, with the facts that their run will have."""

    features: FeatureSet
    recipe: ImportedRecipe
    info: RunInfo
    identity: Identity
    warnings: list[str]

    @classmethod
    def read(cls, source: Source, overrides: Sequence[str], origin: Origin) -> "Imported":
        changes = classifier_changes(overrides)
        arrays = _read(source) if isinstance(source, Path) else source
        where = str(source) if isinstance(source, Path) else "the arrays"
        with _prefixing_errors(where):
            features = from_arrays(arrays)
            stated = single(arrays, "pretrained", False) if "pretrained" in arrays else None
            info = RunInfo(
                created=time.time(),
                source=where,
                overrides=list(overrides),
                setting=_setting(arrays, origin.dataset),
                method=(method := _one_line("method", single(arrays, "method", IMPORTED))),
                trains=not METHODS.is_built_in(method) or METHODS.load(method).trains,
                backbone=_one_line("backbone", origin.backbone or single(arrays, "backbone", "")),
                pretrained=stated if origin.pretrained is None else origin.pretrained,
                imported=True,
                seed=features.model.seed,
                device="cpu",
            )
            _check_layout(features, info.setting.label())
            features, warnings = _without_copies(features, info.setting, "setting" in arrays)
            if all(key in arrays for key in IDS):
                identity = Identity(images=single(arrays, "data_fingerprint", ""))
            else:
                identity = Identity(features=fingerprint(features.test_features))
            settings = single(arrays, "incremental", "{name: class_mean}")
        values = {
            "method": info.method,
            "parts": list(features.model.parts),
            "incremental": yaml_text.parse(settings, f"{where}: incremental"),
        }
        recipe = imported_recipe(Layer(where, values), changes, info.setting.dataset)
        return cls(features, recipe, info, identity, warnings)

    def score(self, options: EvalOptions) -> tuple[Result, ClassDetails]:
        options.check_validation(self.info)
        inputs = EvalInputs.of(self.features, options)
        evaluation = score(inputs, FeatureLearner(inputs.features, self.recipe.incremental))
        result = result_of(
            evaluation, EvalRecipe(self.recipe), self.info, self.identity, self.warnings
        )
        return result, evaluation.details


def import_features(
    store: Store, source: Source, name: str, overrides: Sequence[str], origin: Origin
) -> Run:
    """Make a finished run, and score it. Bad input leaves nothing in the store."""
    store.check_free(name)
    imported = Imported.read(source, overrides, origin)
    features, (result, details) = imported.features, imported.score(EvalOptions())
    imported.info.ordinal = len(store.names())
    recipe = yaml_text.dump(imported.recipe.model_dump())
    with lifecycle.creating_finished(store, imported.info, recipe, name) as run:
        record = Provenance(
            identity=imported.identity.model_dump(), data_warnings=imported.warnings
        )
        record.write(run.provenance_file)
        write_features(run.features_file, features)
        keep_plugins(run, {"incremental": imported.recipe.incremental.name})
        run.add_result(result, details)
    return store.run(name)


def exported_arrays(run: Run) -> Arrays:
    """Return the run's features, with all that an import needs to give the same results."""
    info, arrays = run.info(), to_arrays(stored_features(run))
    identity, classifier = (
        identity_of(run, info),
        classifier_settings(stored_layer(run.recipe_file)),
    )
    facts = {
        **{key: getattr(info, key) for key in ("method", "backbone", "pretrained")},
        "dataset": info.setting.label(),
        "setting": info.setting.model_dump_json(),
        "data_fingerprint": identity.images or None,
        "incremental": json.dumps(classifier, ensure_ascii=False),
    }
    if identity.features:  # row numbers must not pass for ids
        arrays = {key: array for key, array in arrays.items() if key not in IDS}
    return arrays | {key: np.asarray(fact) for key, fact in facts.items() if fact is not None}


def _read(path: Path) -> Arrays:
    """Read an .npz or HDF5 file. A run's own features.h5 comes with the run's facts."""
    if not h5py.is_hdf5(path):
        return read_npz(path)
    run = Run(path.absolute().parent)
    if path.name == run.features_file.name and run.info_file.exists():
        check_self_contained(path)
        return exported_arrays(run)
    return read_hdf5(path)


def _without_copies(
    features: FeatureSet, setting: Setting, is_export: bool
) -> tuple[FeatureSet, list[str]]:
    """Leave out the test rows that are training rows too, with a warning.

    A benchmark's own few duplicates are a part of its protocol, as they are in a run.
    """
    copied, facts = copied_tests(features), facts_of(setting.dataset)
    is_benchmark = facts and not setting.sessions_from
    is_whole = is_export or (facts and facts.test_images == len(copied))
    if copied.mean() <= (MOST_BENCHMARK_COPIES if is_benchmark and is_whole else 0):
        return features, []
    kept = features.with_rows(slice(None), ~copied)
    if lost := kept.untested_classes():
        raise InputError(
            f"every test row of class {first_few(lost, 10)} is also a training row; add others"
        )
    rows = first_few([f"row {row}" for row in np.flatnonzero(copied)])
    return kept, [
        f"left out {copied.sum():,} of {len(copied):,} test rows, for having the values of a "
        f"training row: {rows}"
    ]


@contextmanager
def _prefixing_errors(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _setting(arrays: Mapping[str, Any], given: str | None) -> Setting:
    """Return an export's own setting, unless it is renamed. A user's name is never parsed."""
    label = _one_line("dataset", given or single(arrays, "dataset", IMPORTED))
    with suppress(ValidationError):
        exported = Setting.model_validate_json(single(arrays, "setting", ""))
        if exported.label() == label:
            return exported
    return Setting(dataset=label) if given else exported_setting(label, arrays)


def _one_line(key: str, text: str) -> str:
    if not text.isprintable() or len(text) > 200:
        raise InputError(f"{key} should be one line of at most 200 characters")
    return text.strip()


def _check_layout(features: FeatureSet, dataset: str) -> None:
    if not ((facts := facts_of(dataset)) and facts.protocol_from):
        return
    layout, pools = facts.layout, features.pools()
    base, sessions, way, shot = layout.base_classes, layout.novel_sessions, layout.way, layout.shot
    if pools.base_classes != base or pools.ways != [way] * sessions or set(pools.counts) != {shot}:
        raise InputError(
            f"{dataset} has {base} base classes and {sessions} {way}-way {shot}-shot sessions, and "
            f"these features have {pools.base_classes} base classes, {len(pools.ways)} sessions "
            f"and {pools.counts.sum()} shots; give --dataset a name of your own"
        )
