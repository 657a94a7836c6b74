import json
from pathlib import Path

import pytest
import torch

from fscil_tui.doctor import devices, setup
from fscil_tui.training.memory_needs import needs
from tests.support.trainers import first_batch, make_trainer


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


def test_a_recipes_memory_is_what_a_real_step_saves():
    trainer, saved = make_trainer("runtime.precision=fp32", small=[]), {}

    def note(tensor):
        saved[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        kept = trainer.step.forward(first_batch(trainer))
    (need,) = needs(trainer.recipe)
    weights = sum(each.nbytes for each in trainer.model.parameters())
    assert kept
    assert need.activations == pytest.approx(sum(saved.values()) - weights, rel=0.05)


@pytest.mark.slow
def test_the_keys_that_it_names_make_a_recipe_fit_without_a_download(fscil, monkeypatch):
    monkeypatch.setattr("socket.socket.connect", pytest.fail)
    words = ["doctor", "cub200/closer", "runtime.precision=fp32", "--memory", 15]
    refused = fscil(*words, "--json")
    assert refused.code == 1
    assert "runtime.precision=fp16 on a GPU, or with train.micro_batch=128" in refused.out
    assert fscil(*words, "train.micro_batch=128").code == 0
