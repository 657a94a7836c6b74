"""Sessions that go on training the backbone."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from scipy.special import rel_entr, softmax
from sklearn.metrics.pairwise import cosine_similarity

from fscil_tui import api
from fscil_tui.classifiers.fine_tuning.heads import IcarlHead
from fscil_tui.classifiers.on_images.head import SessionHead
from fscil_tui.data.datasets.digits import Digits
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.methods.head import Batch, Targets
from fscil_tui.methods.network import Network
from fscil_tui.methods.settings import Task
from fscil_tui.runner.execution import execute
from fscil_tui.runner.launching import Launch, create_run
from fscil_tui.runner.stopping import Stopped
from fscil_tui.store.events import EventTail
from fscil_tui.sweeps.planning import plan_sweep
from tests.support.helpers import QUICK
from tests.support.photos import accuracy, save_digits, save_photos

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

GROWING = """
import torch
from torch import nn
from torch.nn import functional

from fscil_tui.api import ImageClassifier
from fscil_tui.classifiers.on_images.head import SessionHead
from fscil_tui.methods.head import Outcome, cosines

DIGITS = "zero one two three four five six seven eight nine".split()

class Growing(ImageClassifier):
    def build_head(self, task):
        assert list(task.class_names) == DIGITS[:6]
        return GrowingHead()

class GrowingHead(SessionHead):
    def __init__(self):
        super().__init__()
        self.layers = nn.ModuleList()
        self.register_buffer("shifts", torch.zeros(0))

    def set_class_names(self, names):
        self.names = names

    def begin_session(self, network, features, labels):
        assert len(self.names) == self.classes
        new = range(self.old_classes, self.classes)
        self.layers.append(nn.Linear(features.shape[1], len(new), bias=False))
        self.layers[-1].weight += torch.stack([features[labels == n].mean(0) for n in new])
        self.shifts = torch.cat([self.shifts, torch.rand(len(new)) / 1000])

    def forward(self, features, targets):
        scores = self.scores(features)
        return Outcome({"all": functional.cross_entropy(16 * scores, targets.labels)}, scores)

    def scores(self, features):
        return cosines(features, torch.cat([each.weight for each in self.layers])) + self.shifts
"""
SHORT = ["incremental.train.epochs=2", "incremental.exemplars=3"]


@pytest.fixture(scope="module")
def digits(tmp_path_factory):
    return save_digits(tmp_path_factory.mktemp("digits"))


def started(store, name, recipe, *keys):
    """From the base model that the store's `clom` trained."""
    weights = f"checkpoint={store.run('clom').checkpoint_file}"
    return create_run(store, Launch(f"digits/{recipe}", [*QUICK, weights, *keys], name, "cpu"))


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["finetune", "icarl", "joint"])
def test_it_learns_streams_its_losses_and_resumes_exactly(trained, recipe):
    unbroken, broken = (started(trained, name, recipe) for name in "ab")
    execute(trained, unbroken)
    result = unbroken.result(1)
    assert result.classes == [6, 8, 10]
    assert result.novel_only_accuracy[1] > 70
    assert any("replays" in str(mark) for mark in result.marks) == (recipe != "finetune")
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_eval_starts_from_the_base_model_and_tells_the_time_first(fscil, store, digits):
    own = api.run("digits/icarl", *QUICK, *SHORT, name="a", quiet=True)
    again = fscil("eval", "a", "--json")
    assert "expected time: about" in again.err
    assert again.json()["accuracy"] == own["accuracy"]
    state = load_file(store.run("a").model_file(2))
    assert len(state["prototypes"]) == 10
    for name, tensor in state.items():
        assert np.array_equal(tensor, load_file(store.run("a").sessions_file)[name]), name
    other = api.evaluate("a", way=3, shot=2)
    assert (other["classes"], other["accuracy"][0]) == ([6, 9, 10], own["accuracy"][0])
    with pytest.warns(UserWarning, match="other shots"):
        assert accuracy(api.predict("a@3", digits / "test")) == own["last"]


@pytest.mark.slow
def test_draws_are_independent_and_pair_with_those_on_features(trained, digits):
    run, keys = trained.run("clom"), ["incremental.name=icarl", *SHORT]
    for count in (2, 3):
        api.evaluate("clom", *keys, draws=count, shuffle_classes=True)
    api.evaluate("clom", draws=3, shuffle_classes=True)
    two, three, on_features = (run.result(number).draws for number in (2, 3, 4))
    assert two.mean == three.mean[:2]  # the first draw runs last, after one other or after two
    assert len(set(three.mean)) > 1
    assert min(three.last) > 50
    assert three.fingerprint == on_features.fingerprint
    assert any("replays" in str(mark) for mark in run.result(2).marks)
    refusal = "fscil eval clom incremental.name=icarl"
    with pytest.warns(UserWarning), pytest.raises(api.InputError, match=refusal):
        api.predict("clom@2", digits / "1")


@pytest.mark.slow
@pytest.mark.parametrize("recipe", ["finetune", "icarl"])
def test_teaching_a_benchmarks_sessions_gives_its_model(trained, digits, recipe):
    weights = trained.run("clom").checkpoint_file
    keys = [*QUICK, *SHORT[: 1 + (recipe == "icarl")]]
    api.run(f"digits/{recipe}", *keys, name="base", checkpoint=weights, base_only=True, quiet=True)
    whole = api.evaluate("base")
    for name in ("six", "seven"):
        shutil.copytree(digits / "test" / name, Path("tests", name))
    one = api.teach("base@1", digits / "1", name="one", test="tests")
    assert one["accuracy"] == pytest.approx(whole["accuracy"][:2], abs=0.3)
    assert api.teach("one", digits / "2", name="two")["last"] is None
    found = accuracy(api.predict("two", digits / "test"))
    assert found == pytest.approx(whole["last"], abs=0.3)


@pytest.mark.slow
def test_a_head_of_fixed_size_is_taught_more_classes(fscil, trained):
    execute(trained, parent := started(trained, "a", "joint", "incremental.train.epochs=1"))
    save_photos("tests", "xy", seed=1)
    taught = api.teach("a", save_photos("new", "xy"), name="b", test="tests")
    assert taught["classes"] == [6, 8, 10, 12]
    assert taught["accuracy"][:3] == parent.result(1).accuracy
    assert accuracy(api.predict("b", "tests")) > 25  # chance is 8
    assert api.evaluate("b")["accuracy"] == taught["accuracy"]
    shutil.rmtree("new")
    refused = fscil("teach", "b", save_photos("more", "z"), "--name", "c")
    assert (refused.code, "was taught cannot be read" in refused.err) == (2, True)


@pytest.mark.slow
def test_a_growing_head_resumes_draws_predicts_and_is_taught(trained, digits):
    Path("growing.py").write_text(GROWING)
    api.load_plugin("growing.py")
    keys = ["incremental.name=growing", "incremental.train.epochs=2"]
    unbroken, broken = (started(trained, name, "baseline", *keys) for name in "ab")
    execute(trained, unbroken)
    with pytest.raises(Stopped):
        execute(trained, broken, lambda e: e.get("session") == 1 and broken.stop_file.touch())
    api.evaluate("b", "incremental.name=class_mean")
    execute(trained, broken)
    np.testing.assert_equal(load_file(broken.sessions_file), load_file(unbroken.sessions_file))
    assert broken.result(broken.headline_number()).incremental["name"] == "growing"
    assert accuracy(api.predict("b", digits / "test")) == unbroken.result(1).accuracy[-1]
    assert api.evaluate("a", draws=2, way=4)["classes"] == [6, 10]
    api.teach("a", save_photos("new", "x"), name="c")
    assert accuracy(api.predict("c", "new")) > 50


def test_what_cannot_work_is_explained(fscil, trained):
    with pytest.raises(api.InputError, match="here there are only features"):
        api.score(api.export_features("clom"), "incremental.name=icarl")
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
        return len(plan.runs)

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
    network = Network(backbone, dtype=torch.float32, layout=torch.contiguous_format)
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
