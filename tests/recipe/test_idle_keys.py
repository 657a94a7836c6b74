"""A key that does nothing is refused if the user gave it, and is no mark and no cell."""

import re
from pathlib import Path

import numpy as np
import pytest

from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.errors import InputError
from fscil_tui.recipe.idle_keys import checked_recipe
from fscil_tui.recipe.loading import bundled_names, load_recipe, recipe_text
from fscil_tui.runner.launching import Launch, create_run
from tests.support.helpers import TINY, blob_run, marks_of
from tests.support.sweeps import planned

STEPS = "extends: digits/clom\ntrain: {schedule: milestones, milestones: [0.5], decay: 0.3}\n"


def written(text, name="mine.yaml"):
    Path(name).write_text(text)
    return name


@pytest.mark.parametrize(
    ("words", "condition"),
    [
        ("train.decay=0.1", "train.schedule=milestones"),
        ("train={milestones: [0.5]}", "train.schedule=milestones"),
        ("transform.min_area=0.5", "transform.crop=resized or pad_or_resized"),
        ("transform.mixup.alpha=2", "transform.mixup.probability"),
        ("data.class_shuffle=pycil", "data.class_seed"),
    ],
)
@pytest.mark.parametrize("command", ["run", "sweep", "bench", "recipes check"])
def test_each_command_refuses_it_and_says_when_it_applies(fscil, store, command, words, condition):
    refused = fscil(*command.split(), "digits/clom", words)
    assert (refused.code, store.names()) == (2, [])
    assert f"It applies only with {condition}" in refused.err


def test_eval_refuses_it_too(fscil, store):
    blob_run(store, "one")
    idle = ["incremental.name=teen", "incremental.shift=0", "incremental.temperature=4"]
    assert "incremental.temperature does nothing" in fscil("eval", "one", *idle).err
    assert store.run("one").result_numbers() == [1]


@pytest.mark.parametrize(
    "text",
    [
        "extends: digits/clom\ntrain: {milestones: [0.6, 0.7]}",
        "{data: {name: digits}, backbone: {name: resnet20}, method: {name: clom},"
        " incremental: {name: class_mean}, train: {milestones: [0.6, 0.7]}}",
    ],
)
def test_a_file_that_forgot_the_schedule_is_refused(text):
    with pytest.raises(InputError, match=r"mine\.yaml: train\.milestones does nothing"):
        checked_recipe(written(text))
    assert checked_recipe("mine.yaml", ["train.schedule=milestones"])


def test_a_key_that_is_only_inherited_loads_and_is_no_mark(store):
    written(STEPS, "steps.yaml")
    child = checked_recipe(written("extends: steps.yaml\ntrain: {schedule: cosine}"))
    overridden = checked_recipe("steps.yaml", ["train.schedule=cosine"])
    assert (child.train.decay, marks_of(child), marks_of(overridden)) == (0.3, [], [])
    assert "train.decay=0.3" in marks_of(checked_recipe("steps.yaml"))
    stored = create_run(store, Launch("digits/clom", ["train.decay=0.3"]))
    assert checked_recipe(str(stored.recipe_file)).train.decay == 0.3


def test_a_copy_of_any_bundled_recipe_is_refused_only_for_an_edit():
    for name in bundled_names():
        checked_recipe(written(recipe_text(checked_recipe(name))))
    edited = recipe_text(load_recipe("digits/clom", ["train.decay=0.3"]))
    with pytest.raises(InputError, match=r"train\.decay does nothing"):
        checked_recipe(written(edited))


def test_a_grid_has_one_cell_where_a_swept_key_does_nothing(store):
    plan = planned(store, "train.schedule=cosine,milestones", "train.decay=0.1,0.3")
    values = [list(cell.values.values()) for cell in plan.sweep.cells]
    assert values == [["cosine"], ["milestones", "0.1"], ["milestones", "0.3"]]
    assert (len(plan.runs), plan.sweep.cells[0].overrides) == (3, ["train.schedule=cosine"])


@pytest.mark.parametrize("idle", ["train.decay=0.5", "train.decay=0.5,0.2"])
def test_a_sweep_that_was_stored_with_such_a_key_is_repeated_untrained(sweep, monkeypatch, idle):
    words = ["digits/clom", *TINY, idle, "--name", "earlier"]
    with monkeypatch.context() as unchecked:
        unchecked.setattr("fscil_tui.sweeps.planning._check_keys_apply", lambda *given: None)
        assert sweep(*words).code == 0
    again = sweep(*words)
    assert (again.code, "0 to do" in again.err) == (0, True)
    assert sweep(*words, "train.milestones=[0.5]").code == 2


def test_a_plug_in_may_read_the_keys_that_it_inherits_in_its_own_way(fscil):
    source = """
from fscil_tui.methods.clom import Clom

class Mine(Clom):
    def training_views(self, transform):
        return [transform.model_copy(update={"crop": "resized"})]
"""
    words = [
        "recipes",
        "check",
        "digits/clom",
        "method.name=mine",
        "--plugin",
        written(source, "m.py"),
    ]
    own = [
        "method.relation_mapping=false",
        "method.positive_margin.upper=1",
        "transform.min_area=1",
    ]
    assert fscil(*words, *own).code == 0
    assert fscil(*words, "train.decay=0.5").code == 2


@pytest.mark.parametrize(("epochs", "at"), [(400, [200, 300]), (90, [30, 61]), (999, [1, 998])])
def test_milestones_in_epochs_get_the_shares_that_fall_on_those_epochs(epochs, at):
    keys = [f"train.epochs={epochs}", "train.schedule=milestones"]
    with pytest.raises(InputError, match="shares of the training") as refusal:
        load_recipe("digits/clom", [*keys, f"train.milestones={at}"])
    shares = re.search(r"write (\S+)$", str(refusal.value))[1]
    train = load_recipe("digits/clom", [*keys, f"train.milestones={shares}"]).train
    rates = [train.learning_rate(100 * epoch + 99, 100) for epoch in range(epochs)]
    assert (np.flatnonzero(np.diff(rates)) + 1).tolist() == at


def test_pycils_class_order_is_offered_for_its_seed():
    def classes(*keys):
        told = []
        data = load_recipe("digits/clom", keys).data
        return data.load(DataFolders(None, on_notice=told.append)).class_names, told

    names, _ = classes()
    np.random.seed(1993)
    theirs = [names[label] for label in np.random.permutation(10)]
    assert classes("data.class_seed=1993", "data.class_shuffle=pycil") == (theirs, [])
    ours, (notice,) = classes("data.class_seed=1993")
    assert (ours != theirs, "data.class_shuffle=pycil" in notice) == (True, True)
