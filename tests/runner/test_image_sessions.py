"""Sessions that go on training the backbone."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from scipy.special import rel_entr, softmax
from sklearn.metrics.pairwise import cosine_similarity

from fscil_tui.classifiers.fine_tuning.heads import IcarlHead
from fscil_tui.classifiers.on_images.head import SessionHead
from fscil_tui.data.digits import Digits
from fscil_tui.data.folders import DataFolders
from fscil_tui.methods.head import Batch, Targets
from fscil_tui.methods.network import Network
from fscil_tui.methods.settings import Task
from fscil_tui.runner.execution import execute
from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.runner.stopping import Stopped
from fscil_tui.store.events import EventTail
from fscil_tui.sweeps.planning import plan_sweep
from tests.support.helpers import QUICK, one_line

PLUG_IN = """
from fscil_tui.api import ImageClassifier
from fscil_tui.classifiers.fine_tuning.heads import FinetuneHead

class Greedy(ImageClassifier):
    def build_head(self, task):
        return GreedyHead(task, 16)

class GreedyHead(FinetuneHead):
    def choose_exemplars(self, features, count):
        return list(range(len(features)))
"""


def started(store, name, recipe, *keys):
    """From the base model that the store's `clom` trained."""
    weights = f"checkpoint={store.run('clom').checkpoint_file}"
    return create_run(store, Launch(f"digits/{recipe}", [*QUICK, weights, *keys], name, "cpu"))


@pytest.mark.parametrize("recipe", ["finetune", "icarl", "joint"])
def test_it_learns_streams_its_losses_and_resumes_exactly(trained, recipe):
    unbroken, broken = (started(trained, name, recipe) for name in "ab")
    execute(trained, unbroken)
    result = unbroken.result(1)
    assert result.classes == [6, 8, 10]
    assert result.novel_only_accuracy[1] > 70
    assert any("replays" in mark for mark in result.marks) == (recipe != "finetune")
    steps = [event for event in EventTail(unbroken.events_file).read() if event["kind"] == "train"]
    assert steps[-1]["step"] / steps[-1]["steps_per_epoch"] == steps[-1]["epochs"]
    assert ("distillation" in steps[-1]["losses"]) == (recipe == "icarl")

    def stop_in_the_last_session(event):
        if (
            event["kind"] == "train"
            and event["step"] / event["steps_per_epoch"] > event["epochs"] / 2
        ):
            broken.stop_file.touch()

    with pytest.raises(Stopped):
        execute(trained, broken, stop_in_the_last_session)
    phases = []
    execute(trained, broken, lambda event: phases.append(event.get("text")))
    assert [text for text in phases if text and "on images" in text] == [
        "session 2 of 2, on images"
    ]
    np.testing.assert_equal(load_file(broken.sessions_file), load_file(unbroken.sessions_file))
    assert broken.result(1).model_dump(include={"accuracy", "novel_accuracy"}) == result.model_dump(
        include={"accuracy", "novel_accuracy"}
    )


def test_a_session_sees_only_its_shots_and_the_declared_exemplars(trained, monkeypatch):
    keys = ["incremental.exemplars=3", "incremental.train.epochs=2"]
    execute(trained, honest := started(trained, "a", "icarl", *keys))
    state, real_read = load_file(honest.sessions_file), Digits.read
    labels = real_read(None, None).train_labels
    assert np.bincount(labels[state["is_exemplar"]]).tolist() == [3] * 10

    def read(self, folders):
        whole = real_read(self, folders)
        return replace(whole, train_images=images.setdefault("all", whole.train_images))

    def blank_what_is_past(event):
        """As each session ends, wipe its images but for the exemplars, and all spare ones."""
        if event["kind"] == "session":
            past = real_read(None, None).train_sessions <= event["session"]
            images["all"][past & ~state["is_exemplar"]] = 0

    images = {}
    monkeypatch.setattr(Digits, "read", read)
    monkeypatch.setattr("fscil_tui.runner.run_data._LOADED", {})
    execute(trained, wiped := started(trained, "b", "icarl", *keys), blank_what_is_past)
    assert images["all"].any(axis=(1, 2, 3)).sum() == 30
    np.testing.assert_equal(load_file(wiped.sessions_file), state)


def test_what_cannot_work_is_explained(fscil, trained):
    execute(trained, started(trained, "a", "finetune", "incremental.train.epochs=1"))
    for run, words in [("a", []), ("clom", ["incremental.name=icarl"])]:
        refused = fscil("eval", run, *words)
        assert (refused.code, "they cannot repeat it" in one_line(refused.err)) == (2, True)
    plain = fscil("eval", "a", "incremental.name=class_mean", "--json").json()
    assert plain["accuracy"][0] == pytest.approx(trained.run("a").result(1).accuracy[0])
    assert "--base-only" in fscil("run", "digits/icarl", "--base-only").err
    assert (
        "cannot take features.layers"
        in fscil("run", "digits/icarl", "features.layers=[block3]").err
    )
    Path("greedy.py").write_text(PLUG_IN)
    words = ["incremental.name=greedy", "incremental.exemplars=2", "--plugin", "greedy.py"]
    greedy = fscil("run", "digits/baseline", *QUICK, *words)
    assert (greedy.code, "must give 2 different rows" in greedy.err) == (1, True)


def test_a_sweep_gives_each_such_classifier_a_run_of_its_own(store):
    def runs(*words):
        plan = plan_sweep(store, ["digits/baseline"], words, 1, None, DataFolders(None))
        return len(plan.launches)

    assert runs("incremental.name=class_mean,teen,icarl,finetune") == 3
    assert runs("incremental.name=icarl", "incremental.exemplars=1,2") == 2


def test_herding_by_hand():
    # The directions' mean is (0.55, 0.65), and (0.6, 0.8) is nearest to it. As the second,
    # (1, 0) leaves the mean 0.35 away, (0, 1) 0.35, and its twin only 0.16.
    features = torch.tensor([[5.0, 0], [0, 1], [3, 4], [6, 8]])
    assert SessionHead().choose_exemplars(features, 2) == [2, 3]
    # As the third, (1, 0) gives (0.73, 0.53), 0.22 away, and (0, 1) gives (0.4, 0.87), 0.26 away.
    assert SessionHead().choose_exemplars(features, 4) == [2, 3, 0, 1]


def test_icarls_losses_and_scores_against_numpy():
    torch.manual_seed(0)
    backbone = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(12, 5))
    network = Network(backbone, bf16=False, layout=torch.contiguous_format)
    head, images, labels = (
        IcarlHead(Task(5, 2, 4), 8, 0.5, 2),
        torch.randn(6, 3, 2, 2),
        torch.arange(6) % 3,
    )
    head.meet_network(network)
    with torch.no_grad():
        old_rows, old_features = head.weight[:2].normal_().numpy().copy(), network(images)
        head.old_classes, head.classes = 2, 3
        head.begin_session(network, old_features, labels)
        for each in (backbone[1].weight, head.weight):
            each.add_(0.3 * torch.randn_like(each))
        losses, _ = head.training_step(network, Batch([images], Targets(labels), None, None, 1))
        features = network(images)
        head.end_session(features, labels)
        scores = head.scores(features)
    now = cosine_similarity(features, head.weight[:3].detach())
    taught = softmax(4 * cosine_similarity(old_features, old_rows), axis=1)
    expected = {
        "classification": -np.log(softmax(8 * now, axis=1)[range(6), labels]).mean(),
        "distillation": 2 * rel_entr(taught, softmax(4 * now[:, :2], axis=1)).sum() / 6,
    }
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(expected, rel=1e-4)
    directions = (features / features.norm(dim=1, keepdim=True)).numpy()
    means = [directions[labels == label].mean(axis=0) for label in range(3)]
    np.testing.assert_allclose(scores, cosine_similarity(features, means), atol=1e-5)
