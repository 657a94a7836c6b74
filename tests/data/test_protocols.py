from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fscil_tui import api
from fscil_tui.data.benchmark import pixel_digests
from fscil_tui.data.datasets.digits import NAMES, Digits
from fscil_tui.data.datasets.folder import OwnImages
from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.data.protocol import BASE
from fscil_tui.data.source import without_seen_tests
from fscil_tui.errors import InputError
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.recipe.reference_weights import checkpoint_path
from tests.support.helpers import TINY, one_line
from tests.support.images import colours

FOLDERS = DataFolders(Path("unused"))


def digits(**keys):
    return Digits(name="digits", **keys)


def counts(benchmark):
    """For each session, the images of each of its classes."""
    labels, sessions = benchmark.train_labels, benchmark.train_sessions
    each = (labels[sessions == number] for number in range(sessions.max() + 1))
    return [np.unique(own, return_counts=True)[1].tolist() for own in each]


def shots(benchmark):
    return set(np.flatnonzero(benchmark.train_sessions > BASE).tolist())


def test_uneven_sessions_after_a_few_shot_base_session():
    source = digits(base_classes=4, base_shot=7, way=[3, 2, 1], shot=[1, 2, 9])
    assert counts(source.load(FOLDERS)) == [[7] * 4, [1] * 3, [2] * 2, [9]]
    assert (
        source.setting().label()
        == "digits (4 base classes, 7-shot base session, 3/2/1-way, 1/2/9-shot)"
    )


def test_the_standard_values_are_the_standard_protocol():
    source = digits(base_classes=6, way=2, shot=5)
    assert source.setting().label() == "digits"
    assert source.load(FOLDERS).fingerprints() == digits().load(FOLDERS).fingerprints()


def test_a_class_keeps_its_standard_shots_and_fewer_are_a_subset_of_more():
    one, five, nine = (shots(digits(shot=n, way=4).load(FOLDERS)) for n in (1, 5, 9))
    assert one < five < nine
    assert five == shots(digits().load(FOLDERS))


@pytest.mark.slow
@given(st.integers(0, 99), st.integers(2, 9), st.integers(1, 9), st.integers(1, 9))
def test_every_image_keeps_its_class_and_every_class_one_session(seed, base, way, shot):
    plain = digits().load(FOLDERS)
    other = digits(class_seed=seed, base_classes=base, way=way, shot=shot).load(FOLDERS)
    names = np.array(other.class_names)
    assert (names[other.train_labels] == np.array(NAMES)[plain.train_labels]).all()
    assert (names[other.test_labels] == np.array(NAMES)[plain.test_labels]).all()
    first, *later = counts(other)
    assert sum(first) == (other.train_labels < base).sum()
    assert [n for session in later for n in session] == [shot] * (10 - base)
    assert all(len(session) == way for session in later[:-1])


def test_base_classes_by_name():
    assert digits(base_classes=["nine", "one"]).load(FOLDERS).class_names[:3] == [
        "one",
        "nine",
        "zero",
    ]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"way": [1, 1]}, "data.way adds up to 2, but 4 classes are novel"),
        ({"shot": [5]}, "data.shot lists 1 session, but there are 2"),
        ({"shot": 500}, "data.shot asks for 500 images of six, which has 131"),
        ({"base_shot": 500}, "data.base_shot asks for 500 images of zero"),
        ({"base_classes": 11}, "there are 10 classes"),
        ({"sessions_from": "digits"}, "the data set itself"),
        ({"sessions_from": "/no/cub"}, "is not a folder, nor one of cifar100"),
    ],
)
def test_a_protocol_that_cannot_be_is_refused(keys, words):
    with pytest.raises(InputError, match=words):
        digits(**keys).load(FOLDERS)


def test_a_folder_takes_uneven_sessions(store):
    keys = {"root": colours("c", classes=5), "base_classes": 2, "way": [1, 2], "shot": [3, 1]}
    source = OwnImages(name="folder", **keys)
    assert counts(source.load(DataFolders(store.data_folder)))[1:] == [[3], [1, 1]]
    assert source.setting().label() == "folder:c (1/2-way, 3/1-shot)"


def test_a_plug_in_that_declares_these_keys_applies_them_itself():
    class Own(Digits):
        facts = None
        way: int = 3

    assert counts(Own(name="own").load(FOLDERS))[1:] == [[5, 5], [5, 5]]
    assert counts(Own(name="own", shot=2).load(FOLDERS))[1:] == [[2, 2], [2, 2]]


def test_sessions_from_a_folder_and_from_a_benchmark(store):
    folders, root, plain = DataFolders(store.data_folder), colours("c"), digits().load(FOLDERS)
    both = digits(sessions_from=root, way=2, shot=3).load(folders)
    assert both.class_names == [*NAMES[:6], "c0", "c1", "c2", "c3"]
    assert counts(both)[1:] == [[3, 3], [3, 3]]
    base = np.flatnonzero(both.train_sessions == BASE)
    assert (both.train_images[base] == plain.train_images[plain.train_sessions == BASE]).all()
    novel = np.flatnonzero(both.test_labels >= 6)
    assert (both.test_images[novel].mean((1, 2, 3)) // 50 == both.test_labels[novel] - 6).all()

    source = OwnImages(name="folder", root=root, sessions_from="digits", way=2)
    both = source.load(folders)
    assert both.class_names == ["c0", "c1", "c2", "c3", *NAMES[6:]]
    standard = pixel_digests(plain.train_images[plain.train_sessions > BASE])
    assert set(both.digests[0][both.train_sessions > BASE]) == set(standard)


def test_a_second_domain_is_not_shrunk_below_what_the_network_reads():
    with pytest.raises(InputError, match="would shrink to the 32 pixels of cifar100"):
        load_recipe("cifar100/simplecil", ["data.sessions_from=cub200"])
    assert load_recipe("cifar100/clom", ["data.sessions_from=cub200"]).data.paths() == {}


@pytest.mark.slow
def test_each_protocol_trains_and_has_a_table_of_its_own(store):
    keys = {
        "plain": [],
        "one-shot": ["data.shot=1"],
        "uneven": ["data.way=[3,1]", "data.base_shot=5"],
        "across": [f"data.sessions_from={colours('c')}", "data.way=2", "transform.size=8"],
    }
    for name, own in keys.items():
        api.run("digits/icarl" if name == "across" else "digits/clom", TINY, own, name=name)
    assert {row["name"]: row["dataset"] for row in api.compare()} == {
        "plain": "digits",
        "one-shot": "digits (1-shot)",
        "uneven": "digits (5-shot base session, 3/1-way)",
        "across": "digits (sessions from c, 2-way)",
    }
    assert api.evaluate("uneven")["classes"] == [6, 9, 10]
    weights = store.run("plain").checkpoint_file
    for key in ("data.class_seed=1", "data.base_shot=5"):
        with pytest.raises(InputError, match="keeps from base training"):
            api.run("digits/clom", key, checkpoint=weights)


def test_reference_weights_need_the_standard_base_session():
    assert checkpoint_path(load_recipe("cifar100/clom", ["checkpoint=reference", "data.shot=1"]))
    for key in ("data.class_seed=1", "data.base_classes=50", "data.base_shot=5"):
        with pytest.raises(InputError, match="no reference weights"):
            checkpoint_path(load_recipe("cifar100/clom", ["checkpoint=reference", key]))


@pytest.mark.slow
def test_a_sweep_pools_its_class_orders_and_says_so(sweep, fscil):
    words = ["digits/baseline", *TINY, "data.class_seed=0,1,2", "--name", "orders"]
    (cell,) = sweep(*words, "--json").json()["cells"]
    lasts = [accuracy[-1] for accuracy in cell["accuracy"]]
    assert len(set(lasts)) == 3
    assert cell["last"] == pytest.approx(
        {"mean": np.mean(lasts), "deviation": np.std(lasts, ddof=1)}
    )
    assert "standard deviation over 3 class orders." in one_line(sweep(*words).out)
    shown = one_line(fscil("compare", "orders").out)
    assert "the standard deviation over 3 class orders" in shown
    assert "class_seed=" not in shown
    tables = [row["dataset"] for row in api.compare("orders", per_seed=True)]
    assert "digits (shuffled classes, class order 2)" in tables

    sweep("digits/baseline", *TINY, "data.shot_seed=0,1", "--seeds", 2, "--name", "both")
    assert "over 2 training seeds x 2 shot seeds" in one_line(fscil("compare", "both").out)


def test_test_images_that_were_left_out_stay_so():
    digits = Digits(name="digits").load(FOLDERS)
    tests = digits.digests[1]
    twice = without_seen_tests(without_seen_tests(digits, tests[2:3]), tests[1:3])
    assert twice.left_out == (1, 2)
    assert [warning.split(":")[1] for warning in twice.warnings] == [" row 2", " row 1"]
    rest = twice.tested_rows()
    of_its_class = rest[digits.test_labels[rest] == digits.test_labels[1]]
    with pytest.raises(InputError, match="every test image of"):
        without_seen_tests(twice, tests[of_its_class])
