"""Tiny photos, a tiny backbone and random recipe keys, for tests that try many combinations."""

import io
import tempfile
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Literal, get_args, get_origin

import pytest
from hypothesis import strategies as st

from fscil_tui import api
from fscil_tui.cli import main
from tests.support.photos import save_photos
from tests.support.sweeps import work_in_process

PLUGIN = """
import numpy as np
from fscil_tui.api import Backbone, Classifier, Learner

class Tiny(Backbone):
    @property
    def pretrained(self):
        return False

    def build(self):
        from torch import nn
        return nn.Sequential(nn.Conv2d(3, 3, 1), nn.AdaptiveAvgPool2d(2), nn.Flatten()), 12

class Spy(Classifier):
    def build(self, model):
        return Spying()

class Spying(Learner):
    classes = 0

    def learn(self, features, labels):
        np.savez(f"seen-{labels.min()}.npz", features=features, labels=labels)
        self.classes = labels.max() + 1

    def scores(self, features):
        return np.resize(np.abs(features).T, (self.classes, len(features))).T
"""
RECIPE = """
extends: digits/icarl
data: {name: folder, root: null, base_classes: 4, way: 2, shot: 2, resolution: 12}
backbone: {name: tiny}
train: {epochs: 2, batch_size: 16, warmup_steps: 0}
incremental: {name: class_mean}
runtime: {previews: 0, precision: fp32}
"""
FOLDERS = ["one/photos", "other/photos", "one/site validation"]
DATA = {
    "base_classes": [3, 5, "[c,a,d,b]"],
    "way": [1, 4, "[1,3]"],
    "shot": [1, 3, "[3,1]"],
    "base_shot": [3],
    "class_seed": [0, 1],
    "class_shuffle": ["pycil"],
    "class_order": ["[h,g,f,e,d,c,b,a]", "[1,0,2,3,4,5,7,6]"],
    "sessions_from": [],  # it needs a second data set
    "shot_seed": [0, 1],
    "base_images": [4],
    "spare_images": [0, 2],
    "hold_out": [1, 2],
    "resolution": [8],
}


def some_of(values, most=2):
    """Up to so many keys, each with one of its values."""
    pairs = [(key, each) for key, own in values.items() for each in own]
    return st.lists(st.sampled_from(pairs), max_size=most).map(dict) if pairs else st.just({})


def switches(section, model):
    """The keys for which the schema lists every value."""
    kinds = {f"{section}.{key}": field.annotation for key, field in model.model_fields.items()}
    listed = {key: get_args(kind) for key, kind in kinds.items() if get_origin(kind) is Literal}
    return listed | {key: (True, False) for key, kind in kinds.items() if kind is bool}


def words(keys):
    return [f"{key}={value}" for key, value in keys.items()]


def printed_and_told(*arguments):
    """Stdout, or None if the input was refused, and stderr. Any other failure fails the test."""
    out, err = (io.TextIOWrapper(io.BytesIO(), write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ending:
        main(list(map(str, arguments)))
    printed, told = (each.buffer.getvalue().decode() for each in (out, err))
    assert ending.value.code in (0, 2), (arguments, printed, told)
    return None if ending.value.code else printed, told


def fscil(*arguments):
    return printed_and_told(*arguments)[0]


def make_inputs(tmp_path, monkeypatch):
    """In the working folder, which is `tmp_path`."""
    for number, folder in enumerate(FOLDERS):
        save_photos(f"{folder}/train", "abcdefgh", 8, seed=2 * number, sizes=(10, 16))
        save_photos(f"{folder}/test", "abcdefgh", 4, seed=2 * number + 1, sizes=(10, 16))
    for number, split in enumerate(("train", "test")):
        save_photos(f"new/{split}", "yz", 2, seed=number, sizes=(10, 16))
    Path("own").mkdir()
    Path("own/icarl.yaml").write_text(RECIPE)  # its name must not decide how runs are listed
    Path("tiny.py").write_text(PLUGIN)
    monkeypatch.setenv("FSCIL_STORE", "store")
    monkeypatch.setenv("FSCIL_PLUGINS", str(tmp_path / "tiny.py"))
    api.load_plugin("tiny.py")
    work_in_process(monkeypatch)


@contextmanager
def empty_project(inputs):
    """A working folder with those inputs, and no store yet."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name in ("one", "other", "new", "own"):
            Path(name).symlink_to(inputs / name)
        yield
