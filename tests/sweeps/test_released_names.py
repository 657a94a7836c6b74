"""The names that version 0.1.0 gave. If one changes, users' finished sweeps train again."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from fscil_tui.data import DataSource
from fscil_tui.store.sweeps import read_sweeps
from tests.support.sweeps import planned

ON_DIGITS = {
    "digits/clom": "digits-clom-8ce2df7994-s0",
    "digits/ctrl": "digits-ctrl-6e1731733e-s0",
    "digits/nc-fscil": "digits-nc_fscil-e5589a862a-s0",
    "digits/clom seed=3 train.lr=0.1 incremental.name=teen": "digits-clom-924abf4505-s3",
    "digits/clom runtime.precision=fp32 data.hold_out=2": "digits-clom-6a2906a1a3-s0",
    "digits/clom transform.mixup.probability=0.5 method.negative_margin.upper=-0.3": (
        "digits-clom-9d9615f125-s0"
    ),
    "digits/clom method.name=frozen backbone.name=resnet18 backbone.weights=imagenet": (
        "digits-frozen-b1681d43f5-s0"
    ),
}
WITH_MADE_UP_FINGERPRINTS = {
    "cifar100/baseline": "096121bd03",
    "cifar100/clom": "2d2c7951e2",
    "cifar100/ctrl": "ae7c5d0141",
    "cifar100/dinov2": "713c748246",
    "cub200/baseline": "d36ed94a31",
    "cub200/clom": "5c595a9afb",
    "cub200/dinov2": "7ab02b9009",
    "cub200/nc-fscil": "d16269b0b5",
    "mini_imagenet/baseline": "03b1d37351",
    "mini_imagenet/clom": "0dbb19ffe9",
    "mini_imagenet/dinov2": "f5d14536b8",
    "cub200/clom data.name=folder data.root=/birds data.base_classes=2": "5abbbf8d09",
}


def run_name(store, line):
    recipe, *words = line.split()
    (name,) = planned(store, *words, recipes=[recipe]).sweep.run_names
    return name


@pytest.mark.parametrize("line", ON_DIGITS)
def test_names_on_real_data(store, line):
    assert run_name(store, line) == ON_DIGITS[line]


@pytest.mark.parametrize("line", WITH_MADE_UP_FINGERPRINTS)
def test_names_of_the_benchmarks_recipes(store, monkeypatch, line):
    benchmark = SimpleNamespace(fingerprints=lambda: {"data": "d", "shots": "s"})
    monkeypatch.setattr(DataSource, "load", lambda self, folders: benchmark)
    assert run_name(store, line).split("-")[-2] == WITH_MADE_UP_FINGERPRINTS[line]


def test_the_sweeps_own_name(store):
    assert planned(store).sweep.name == "sweep-ffcdf4"


def test_a_released_sweep_has_nothing_to_do(fscil, store):
    shutil.copytree(Path(__file__).parents[1] / "stores" / "format-1", store.path)
    (sweep,), files = read_sweeps(store), sorted(store.runs_folder.rglob("*"))
    repeated = fscil("sweep", *sweep.words, "--name", sweep.name, "--device", "cpu", "--json")
    assert "0 to do" in repeated.err
    assert [cell["finished"] for cell in repeated.json()["cells"]] == [1, 1]
    assert sorted(store.runs_folder.rglob("*")) == files
