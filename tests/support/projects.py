"""What users bring: a folder of images with its recipe, and a package of plug-ins."""

import importlib
import sys
from pathlib import Path

import numpy as np
from PIL import Image

OWN_RECIPE = """
extends: digits/clom
data: {name: folder, root: images, base_classes: 2, way: 1, shot: 2, resolution: 8}
train: {epochs: 2, batch_size: 8}
runtime: {previews: 0}
"""
METHOD = """
from fscil_tui.api import Method


class Mine(Method):
    scale: float = 4.0
    unused: int = 1

    def build(self, task):
        from my_head import MyHead

        return MyHead(task, self.scale)
"""
HEAD = """
from torch import nn

from fscil_tui.methods.head import Head, Outcome


class MyHead(Head):
    def __init__(self, task, scale):
        super().__init__()
        self.linear, self.scale = nn.Linear(task.feature_width, task.base_classes), scale
        self.loss = nn.CrossEntropyLoss(reduction="none")

    def forward(self, features, targets):
        scores = self.linear(self.scale * nn.functional.normalize(features))
        return Outcome({"mine": targets.mean(lambda labels: self.loss(scores, labels))}, scores)
"""
CLASSIFIER = """
import numpy as np

from fscil_tui.api import Classifier, Learner


class NearestMean(Classifier):
    kept: int = 100

    def build(self, model):
        return Means(self.kept)


class Means(Learner):
    def __init__(self, kept):
        self.kept, self.means = kept, []

    def learn(self, x, y):
        self.means += [x[y == label][: self.kept].mean(0) for label in np.unique(y)]

    def scores(self, x):
        return -1 * ((x[:, None] - np.array(self.means)) ** 2).sum(2)
"""
MODULES = {"my_method": METHOD, "my_head": HEAD, "my_classifier": CLASSIFIER}


def own_project(folder, seed=0):
    """Four classes of noise. Returns the recipe's path."""
    random = np.random.default_rng(seed)
    for name in "abcd":
        (images := Path(folder, "images", name)).mkdir(parents=True, exist_ok=True)
        for number in range(8):
            pixels = random.integers(0, 256, (8, 8, 3), dtype=np.uint8)
            Image.fromarray(pixels).save(images / f"{number}.png")
    (recipe := Path(folder, "own.yaml")).write_text(OWN_RECIPE)
    return recipe


class Package:
    """As if installed, with the method `mine` and the classifier `nearest_mean`."""

    def __init__(self, folder, monkeypatch):
        self.folder, info = folder, folder / "mine-0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text("Name: mine\n")
        self.entry_points = info / "entry_points.txt"
        self.entry_points.write_text(
            "[fscil_tui.methods]\nmine = my_method:Mine\n"
            "[fscil_tui.classifiers]\nnearest_mean = my_classifier:NearestMean\n"
        )
        for name, source in MODULES.items():
            (folder / f"{name}.py").write_text(source)
        monkeypatch.syspath_prepend(folder)
        monkeypatch.setattr(sys, "dont_write_bytecode", True)
        self.forget()

    def edit(self, module, old, new):
        file = self.folder / f"{module}.py"
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new))
        self.forget()

    def uninstall(self):
        self.entry_points.unlink()
        self.forget()

    def forget(self):
        """As the next command's process would."""
        for name in MODULES:
            sys.modules.pop(name, None)
        importlib.invalidate_caches()


def plugin_files(folder="lab"):
    """The same modules, as loose files. Returns the options that name the two plug-ins."""
    Path(folder).mkdir()
    for name, source in MODULES.items():
        Path(folder, f"{name}.py").write_text(source)
    return ["--plugin", f"{folder}/my_method.py", "--plugin", f"{folder}/my_classifier.py"]
