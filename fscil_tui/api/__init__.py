"""The Python interface. Importing it does not import torch.

docs/python.md describes training, docs/predicting.md predicting, and docs/extending.md the rest.

`overrides` are KEY=VALUE strings or dictionaries. `options` are the options of `fscil eval`:
draws, draw_seed, shuffle_classes, way, shot, validation, hold_out and metrics. Results are the
objects that `--json` prints. Bad input raises InputError.
"""

from pathlib import Path

from fscil_tui import plugins
from fscil_tui.api.common import AnyPath
from fscil_tui.api.experiments import compare, history, run, runs, sweep
from fscil_tui.api.features import (
    class_accuracies,
    evaluate,
    export_features,
    import_features,
    score,
    scores,
    study,
)
from fscil_tui.api.inference import Predictor, export_onnx, mistakes, predict, teach
from fscil_tui.backbones import Backbone
from fscil_tui.classifiers.interface import Classifier, Learner, TrainedModel
from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.components import BudgetKey, MethodKey, ProtocolKey, RuntimeKey
from fscil_tui.data import DataSource
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.data.protocol import BASE, SPARE
from fscil_tui.errors import InputError, RunError
from fscil_tui.methods.settings import Method, Task
from fscil_tui.metrics import Metric
from fscil_tui.stages import Train
from fscil_tui.transforms import Augmentation

__all__ = [
    "BASE",
    "SPARE",
    "Augmentation",
    "Backbone",
    "Benchmark",
    "BudgetKey",
    "Classifier",
    "DataFolders",
    "DataSource",
    "ImageClassifier",
    "InputError",
    "Learner",
    "Method",
    "MethodKey",
    "Metric",
    "Predictor",
    "ProtocolKey",
    "RunError",
    "RuntimeKey",
    "Task",
    "Train",
    "TrainedModel",
    "class_accuracies",
    "compare",
    "evaluate",
    "export_features",
    "export_onnx",
    "history",
    "import_features",
    "load_plugin",
    "mistakes",
    "predict",
    "run",
    "runs",
    "score",
    "scores",
    "study",
    "sweep",
    "teach",
]


def load_plugin(file: AnyPath) -> dict[str, list[str]]:
    """Load a plug-in file for the rest of this process, as `--plugin` does.

    Returns the names that the file adds, by recipe section. Call it again after an edit.
    """
    return dict(plugins.load(Path(file)).names)
