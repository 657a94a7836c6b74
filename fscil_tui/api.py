"""The Python interface, which docs/extending.md describes. Importing it does not import torch.

`overrides` are `incremental.*` words, as on the command line. `options` are those of `fscil eval`:
draws, draw_seed, shuffle_classes, way, shot, validation and hold_out. Results are the objects that
`--json` prints. Bad input raises InputError.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fscil_tui.backbones import Backbone
from fscil_tui.classifiers.interface import Classifier, Learner, TrainedModel
from fscil_tui.data import DataSource
from fscil_tui.errors import InputError, RunError
from fscil_tui.evaluation import importing, stored_runs
from fscil_tui.evaluation.options import EvalOptions
from fscil_tui.methods.settings import Method, Task
from fscil_tui.recipe import plugins
from fscil_tui.report.summaries import accuracies_json, result_json
from fscil_tui.store.npz_file import Arrays
from fscil_tui.store.store import Store

__all__ = [
    "Backbone",
    "Classifier",
    "DataSource",
    "InputError",
    "Learner",
    "Method",
    "RunError",
    "Task",
    "TrainedModel",
    "evaluate",
    "export_features",
    "import_features",
    "load_plugin",
    "score",
]

AnyPath = str | os.PathLike[str]


def load_plugin(file: AnyPath) -> dict[str, list[str]]:
    """As `--plugin`, for the rest of this process. Call it again after an edit.

    Returns the names that the file adds, by recipe section.
    """
    return dict(plugins.load(Path(file)).names)


def score(features: AnyPath | Mapping[str, Any], *overrides: str, **options: Any) -> dict[str, Any]:
    """Run the sessions on an .npz file or on its arrays, and keep nothing."""
    checked = EvalOptions(**options)
    imported = importing.Imported.read(_source(features), overrides, importing.Origin())
    return accuracies_json(imported.score(checked)[0])


def evaluate(
    run: str, *overrides: str, store: AnyPath | None = None, **options: Any
) -> dict[str, Any]:
    """As `fscil eval`: add a result to a run."""
    found = _store(store).find(run)
    return result_json(
        found, stored_runs.evaluate(found, overrides, options=EvalOptions(**options))
    )


def import_features(
    features: AnyPath | Mapping[str, Any],
    *overrides: str,
    name: str,
    dataset: str | None = None,
    backbone: str | None = None,
    pretrained: bool | None = None,
    store: AnyPath | None = None,
) -> dict[str, Any]:
    """As `fscil features import`: make a run, and return its first result."""
    origin = importing.Origin(dataset, backbone, pretrained)
    run = importing.import_features(_store(store), _source(features), name, overrides, origin)
    return result_json(run, 1)


def export_features(run: str, *, store: AnyPath | None = None) -> Arrays:
    """The arrays that `fscil features export` writes."""
    return importing.exported_arrays(_store(store).find(run))


def _store(path: AnyPath | None) -> Store:
    return Store(Path(path or os.environ.get("FSCIL_STORE") or "store").expanduser().absolute())


def _source(features: AnyPath | Mapping[str, Any]) -> importing.Source:
    return features if isinstance(features, Mapping) else Path(features).expanduser()
