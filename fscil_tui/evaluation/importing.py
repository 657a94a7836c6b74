"""Features from other people's code into a run, and a run's features out again."""

import json
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fscil_tui.errors import InputError
from fscil_tui.evaluation.options import EvalOptions
from fscil_tui.evaluation.scoring import Scorer
from fscil_tui.evaluation.stored_runs import (
    annotate,
    check_overrides,
    evaluation_recipe,
    stored_features,
)
from fscil_tui.recipe import yaml_text
from fscil_tui.recipe.imported import ImportedRecipe, imported_recipe
from fscil_tui.recipe.layers import Layer
from fscil_tui.store.class_details import ClassDetails
from fscil_tui.store.exchange import from_arrays, single, to_arrays
from fscil_tui.store.features import FeatureSet, write_features
from fscil_tui.store.npz_file import Arrays, read_npz
from fscil_tui.store.records import Result, RunInfo, Status
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store, check_name

Source = Path | Mapping[str, Any]

IMPORTED = "imported"
# Base classes, later sessions, way and shot of the benchmarks that have published rows.
PUBLISHED_LAYOUTS = {
    "cifar100": (60, 8, 5, 5),
    "mini_imagenet": (60, 8, 5, 5),
    "cub200": (100, 10, 10, 5),
}


@dataclass(frozen=True)
class Origin:
    """What tables should say of the features. None leaves it to the file."""

    dataset: str | None = None
    backbone: str | None = None
    pretrained: bool | None = None


@dataclass(frozen=True)
class Imported:
    features: FeatureSet
    recipe: ImportedRecipe
    info: RunInfo

    @classmethod
    def read(cls, source: Source, overrides: Sequence[str], origin: Origin) -> "Imported":
        check_overrides(overrides)
        arrays = read_npz(source) if isinstance(source, Path) else source
        where = str(source) if isinstance(source, Path) else "the arrays"
        with _naming(where):
            features = from_arrays(arrays)
            stated = single(arrays, "pretrained", False)
            info = RunInfo(
                created=time.time(),
                source=where,
                overrides=list(overrides),
                dataset=_words("dataset", origin.dataset or single(arrays, "dataset", IMPORTED)),
                method=_words("method", single(arrays, "method", IMPORTED)),
                backbone=_words("backbone", origin.backbone or single(arrays, "backbone", "")),
                pretrained=stated if origin.pretrained is None else origin.pretrained,
                imported=True,
                seed=features.model.seed,
                device="cpu",
            )
            _check_layout(features, info.dataset)
            settings = single(arrays, "incremental", "{name: class_mean}")
        values = {
            "method": info.method,
            "parts": list(features.model.parts),
            "incremental": yaml_text.parse(settings, f"{where}: incremental"),
        }
        return cls(features, imported_recipe(Layer(where, values), overrides), info)

    def score(self, options: EvalOptions) -> tuple[Result, ClassDetails]:
        result, details = Scorer(self.features, options).score(self.recipe.incremental)
        annotate(result, [], self.recipe, self.info, self.features)
        return result, details


def import_features(
    store: Store, source: Source, name: str, overrides: Sequence[str], origin: Origin
) -> Run:
    """A finished run with its first result. Bad input leaves nothing in the store."""
    check_name(name)
    if name in store.names():
        raise InputError(f"a run called {name!r} exists; choose another --name, or remove it")
    imported = Imported.read(source, overrides, origin)
    result, details = imported.score(EvalOptions())
    imported.info.ordinal = len(store.names())
    run = store.create(imported.info, yaml_text.dump(imported.recipe.model_dump()), name, IMPORTED)
    try:
        write_features(run.features_file, imported.features)
        run.add_result(result, details)
    except BaseException:
        Status(state="failed").write(run.status_file, durable=False)
        store.remove(run)
        raise
    Status(state="done", progress=1.0, accuracy=result.accuracy).write(run.status_file)
    return run


def exported_arrays(run: Run) -> Arrays:
    """With all that an import needs to give the same figures."""
    info, classifier = run.info(), evaluation_recipe(run, []).incremental
    facts = {key: getattr(info, key) for key in ("dataset", "method", "backbone", "pretrained")}
    facts["incremental"] = json.dumps(classifier.model_dump(), ensure_ascii=False)
    return to_arrays(stored_features(run)) | {key: np.asarray(facts[key]) for key in facts}


@contextmanager
def _naming(where: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _words(key: str, text: str) -> str:
    if not text.isprintable() or len(text) > 200:
        raise InputError(f"{key} should be one line of at most 200 characters")
    return text.strip()


def _check_layout(features: FeatureSet, dataset: str) -> None:
    if dataset not in PUBLISHED_LAYOUTS:
        return
    base, sessions, way, shot = PUBLISHED_LAYOUTS[dataset]
    pools = features.pools()
    if pools.base_classes != base or pools.ways != [way] * sessions or set(pools.counts) != {shot}:
        raise InputError(
            f"{dataset} has {base} base classes and {sessions} {way}-way {shot}-shot sessions, and "
            f"these features have {pools.base_classes} base classes, {len(pools.ways)} sessions "
            f"and {pools.counts.sum()} shots; give --dataset a name of your own"
        )
