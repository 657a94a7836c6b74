import json
from pathlib import Path

import pytest
import torch

from fscil_tui.doctor import devices, setup


def findings(outcome):
    return {each["subject"]: each for each in json.loads(outcome.out)["findings"]}


def test_a_sound_machine_with_some_data(fscil, store):
    for file in ("train", "test", "meta"):
        Path("data/[mine]").mkdir(parents=True, exist_ok=True)
        Path("data/[mine]", file).touch()
    Path("data/CUB_200_2011").mkdir()
    outcome = fscil("doctor", "--data", "data", "--json")
    found = findings(outcome)
    assert found["torch"]["text"].startswith(torch.__version__.partition("+")[0])
    assert (found["cpu"]["state"], "agrees with the CPU" in found["cpu"]["text"]) == ("ok", True)
    states = [found[name]["state"] for name in ("cifar100", "cub200", "mini_imagenet")]
    assert (states, outcome.code) == (["note", "problem", "note"], 1)
    assert all(each["hint"] for each in found.values() if each["state"] != "ok")
    Path("data/CUB_200_2011").rmdir()
    table = fscil("doctor", "--data", "data")
    assert (table.code, "[mine]" in "".join(table.out.split()), store.path.exists()) == (
        0,
        True,
        False,
    )


def test_a_device_with_wrong_gradients_is_a_problem(monkeypatch):
    make = devices._trainer

    def faulty(name, setting):
        trainer = make(name, setting)
        if "compile" in setting:  # the device's, not the reference
            trainer.model.backbone.block4.body[1].weight.register_hook(lambda grad: 1e3 * grad)
        return trainer

    monkeypatch.setattr(devices, "_trainer", faulty)
    found = devices.checked("cpu", compile_it=False)
    assert (found.state, "block4.body.1.weight differed" in found.text) == ("problem", True)


def test_gpus_that_torch_cannot_use_get_a_hint(fscil, monkeypatch):
    monkeypatch.setattr(setup, "nvidia_driver", lambda: (setup.Finding("driver", "ok", "470"), 1))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    outcome = fscil("doctor", "--json")
    assert (outcome.code, "cu126" in findings(outcome)["cuda:0"]["hint"]) == (1, True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: False)
    assert "built without CUDA" in next(devices.devices(1, compile_it=False)).text


@pytest.mark.gpu
def test_the_gpu_agrees_with_the_cpu():
    assert devices.checked("cuda:0", compile_it=True).state == "ok"
