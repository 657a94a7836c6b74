import subprocess
import sys

import numpy as np
import psutil
import pytest

from fscil_tui import memory
from fscil_tui.backbones.settings import ResNet12
from fscil_tui.classifiers import CLASSIFIERS, TrainedModel
from fscil_tui.errors import InputError
from fscil_tui.recipe.loading import load_recipe

linux_only = pytest.mark.skipif(not psutil.LINUX, reason="these limits are Linux's")
UNDER_A_CAP = """
import psutil
from fscil_tui.classifiers import TrainedModel
from fscil_tui.classifiers.ranpac import Ranpac
process = psutil.Process()
cap = process.memory_info().vms + 2**30
process.rlimit(psutil.RLIMIT_AS, (cap, cap))
Ranpac(name="ranpac").build(TrainedModel({"backbone": 64}))
Ranpac(name="ranpac", width=10_000).build(TrainedModel({"backbone": 64}))
"""


@linux_only
def test_ranpac_under_a_cap_names_its_width():
    done = subprocess.run([sys.executable, "-c", UNDER_A_CAP], capture_output=True, text=True)
    assert "InputError: incremental.width=10000 on features of 64 dimensions" in done.stderr
    assert "4.0 GiB of memory, and 1.0 GiB is free" in done.stderr


@linux_only
@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job/step", "memory/memory.limit_in_bytes")],
)
def test_a_control_group_above_the_process_limits_it(tmp_path, monkeypatch, line, file):
    for name, text in {"own": f"1:cpu:/\n{line}", "job/step/memory.max": "max", file: "1"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(memory, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "CGROUP_ROOT", tmp_path)
    assert memory.free_memory() == 0
    (tmp_path / file).unlink()
    assert memory.free_memory() > 0


@pytest.mark.parametrize(
    ("name", "dimension", "cause"),
    [
        ("whitened", 150_000, "whitened on features of 150,000 dimensions: .* at most 32,000"),
        ("calibrated", 150_000, "calibrated on features of 150,000 dimensions"),
        ("whitened", 10_000, "4.5 GiB of memory, and 1.0 GiB is free. Use incremental.name=class_"),
        ("whitened", 30_000, "whitening 6,000 base images of 30,000 dimensions needs about 3.6"),
        ("ranpac", 150_000, "Give a smaller incremental.width"),
        ("fecam", 150_000, "fecam on 6,000 base images of 150,000 dimensions"),
    ],
)
def test_classifiers_refuse_what_cannot_fit(monkeypatch, name, dimension, cause):
    monkeypatch.setattr(memory, "free_memory", lambda: 2**30)
    features = np.broadcast_to(np.float32(1), (6000, dimension))
    with pytest.raises(InputError, match=cause):
        learner = CLASSIFIERS.load(name)(name=name).build(TrainedModel({"backbone": dimension}))
        learner.learn(features, np.arange(6000) % 2)


def test_a_huge_backbone_and_endless_sessions_name_their_keys():
    with pytest.raises(InputError, match=r"Give smaller backbone\.widths"):
        ResNet12(name="resnet12", widths=[100_000] * 4).build()
    with pytest.raises(InputError, match=r"incremental\.steps: .*1000000 "):
        load_recipe("digits/ctrl", ["incremental.steps=1000000000"])
