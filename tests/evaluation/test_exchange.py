import shutil
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest

from fscil_tui import api
from fscil_tui.store import npz_file
from fscil_tui.store.exchange import REQUIRED, to_arrays
from fscil_tui.store.run_features import stored_features
from tests.support.helpers import Payload, blob_features, blob_run

METRICS = ("accuracy", "base_accuracy", "novel_accuracy", "novel_only_accuracy")


def plain(**changes):
    features = blob_features(noise=1.5)
    arrays = {key: getattr(features, key) for key in REQUIRED}
    arrays |= {key: change(arrays.get(key)) for key, change in changes.items()}
    return {key: array for key, array in arrays.items() if array is not None}


@pytest.mark.parametrize("name", ["clom", "ctrl"])
def test_a_round_trip_gives_the_same_figures_and_draws(fscil, trained, name):
    assert fscil("features", "export", name, "out/x.npz").code == 0
    found = fscil("features", "import", "out/x.npz", "--name", "back", "--json").json()
    expected = fscil("show", name, "--json").json()
    assert [found[key] for key in METRICS] == [expected[key] for key in METRICS]
    assert found["marks"][0] == "imported features"
    ours, theirs = (api.evaluate(run, "incremental.name=teen", draws=3) for run in (name, "back"))
    assert ours["draws"] == theirs["draws"]
    assert [fscil(*words, "back").code for words in (["show"], ["analyze"], ["compare"])] == [0] * 3
    assert "add --force" in fscil("features", "export", name, "out/x.npz").err
    assert fscil("features", "export", "back", "out/x.npz", "--force").code == 0


NAMES = np.array(["zebra", "yak", "Éland", "b", "a", "[c]", "10", "9"])


@pytest.mark.parametrize(
    "form",
    [
        lambda labels: labels,
        lambda labels: 100 - 7 * labels,
        lambda labels: labels.astype("f4")[:, None],
        lambda labels: labels.astype("u1"),
        lambda labels: NAMES[labels],
        lambda labels: np.char.encode(NAMES[labels], "utf-8"),
    ],
)
def test_labels_as_people_save_them(fscil, store, form):
    arrays = plain(
        train_labels=form,
        test_labels=form,
        train_features=lambda rows: np.asfortranarray(rows, ">f8"),
        test_features=lambda rows: rows[:, :, None, None],
    )
    np.savez_compressed("my features.npz", **arrays)
    found = fscil("features", "import", "my features.npz", "--name", "mine", "--json").json()
    assert found["accuracy"] == blob_run(store, "clean").result(1).accuracy


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"train_sessions": lambda _: None}, "lacks train_sessions"),
        ({"test_features": lambda rows: rows[:, 1:]}, "has 11"),
        ({"test_features": lambda rows: rows.ravel()}, "a row for each sample"),
        ({"test_features": lambda rows: np.where(rows > 3, np.nan, rows)}, "NaN"),
        ({"test_features": lambda rows: rows.astype(str)}, "real numbers"),
        ({"train_labels": lambda labels: labels[1:]}, "160 values"),
        ({"train_labels": lambda labels: labels / 2}, "whole numbers"),
        ({"train_labels": lambda labels: NAMES[labels]}, "both be names"),
        ({"test_labels": lambda labels: labels + 1}, "class 8, which train_labels lacks"),
        ({"test_labels": lambda labels: labels.clip(max=6)}, "no sample of class 7"),
        ({"train_sessions": lambda sessions: sessions + 1}, "class 4 in sessions 0 and 2"),
        ({"train_sessions": lambda s: np.where(s == 1, 3, s)}, "it holds -1, 0, 2, 3"),
        ({"train_sessions": lambda s: np.where(s == 2, -1, s)}, "class 6 in no session"),
        ({"class_names": lambda _: ["one"]}, "has 1 names"),
        ({"part_names": lambda _: ["f", "g"], "part_widths": lambda _: [4, 4]}, "sum to 12"),
        ({"dataset": lambda _: "cifar100"}, "has 60 base classes"),
        ({"pretrained": lambda _: "no"}, "one bool"),
        ({"incremental": lambda _: "{name: ctrl}"}, "needs the head"),
        (
            {"incremental": lambda _: "{name: ctrl}", "method": lambda _: "ctrl"},
            "cannot use the head",
        ),
    ],
)
def test_wrong_arrays_are_refused_and_leave_no_run(fscil, store, changes, cause):
    np.savez("x.npz", **plain(**changes))
    outcome = fscil("features", "import", "x.npz", "--name", "mine")
    assert (outcome.code, store.names()) == (2, [])
    assert cause in outcome.err


def test_wrong_files_are_refused_and_run_no_code(fscil, monkeypatch):
    def refusal(name):
        outcome = fscil("features", "import", name, "--name", "mine")
        assert outcome.code == 2
        return outcome.err

    np.savez("pickled.npz", **plain(train_labels=lambda _: np.array([Payload()])))
    assert "pickled Python objects" in refusal("pickled.npz")
    assert not Path("made").exists()
    np.savez("good.npz", **plain())
    Path("cut.npz").write_bytes(Path("good.npz").read_bytes()[:-300])
    np.save("one.npy", np.zeros(3))
    assert all("not a whole .npz" in refusal(name) for name in ("cut.npz", "one.npy"))
    assert "No such file" in refusal("absent.npz")
    with zipfile.ZipFile("other.npz", "w") as archive:
        archive.writestr("data.pkl", "as torch.save writes")
    assert "it holds data.pkl" in refusal("other.npz")
    monkeypatch.setattr(npz_file, "MAX_BYTES", 1000)
    assert "more than the limit" in refusal("good.npz")


def test_the_api_matches_the_commands(fscil, store):
    scored = api.score(plain(), "incremental.name=whitened", draws=4, shot=2)
    assert not store.path.exists()
    api.import_features(plain(), "incremental.name=whitened", name="mine", backbone="Net")
    expected = fscil("eval", "mine", "--draws", 4, "--shot", 2, "--json").json()
    assert {"run": "mine", "result": 2} | scored == expected
    assert np.array_equal(api.export_features("mine")["test_features"], plain()["test_features"])
    with pytest.raises(api.InputError, match="exists"):
        api.import_features(plain(), name="mine")


def test_an_import_far_from_the_origin_keeps_its_precision():
    near = to_arrays(blob_features())
    far = near | {key: near[key].astype("f8") + 1e5 for key in ("train_features", "test_features")}
    results = [api.score(each, "incremental.name=whitened") for each in (near, far)]
    assert results[0]["accuracy"] == results[1]["accuracy"]
    with pytest.raises(api.InputError, match="so far from the origin"):
        api.score(far | {"train_features": far["train_features"] + 1e9})


def with_copied_tests(arrays, rows):
    copies = {key: arrays[f"train_{key}"][rows] for key in ("features", "labels")}
    return arrays | {
        f"test_{key}": np.concatenate([each, arrays[f"test_{key}"]]) for key, each in copies.items()
    }


def test_test_rows_that_are_training_rows_are_left_out(store):
    arrays = plain(train_features=lambda rows: rows.clip(min=0))
    leaking = with_copied_tests(arrays, [0, 90, 159])  # a base row, and two of novel classes
    leaking["test_features"] = np.where(leaking["test_features"], leaking["test_features"], -0.0)
    found, expected = api.import_features(leaking, name="a"), api.score(arrays)
    assert [found[key] for key in METRICS] == [expected[key] for key in METRICS]
    (warning,) = found["warnings"]
    assert warning.startswith("left out 3 of 83 test rows")
    assert api.evaluate("a", "incremental.name=teen")["warnings"] == [warning]
    assert stored_features(store.run("a")).test_ids.tolist() == list(range(3, 83))
    only_copies = {f"test_{key}": arrays[f"train_{key}"] for key in ("features", "labels")}
    with pytest.raises(api.InputError, match="every test row of class 0, 1"):
        api.score(arrays | only_copies)


@pytest.mark.parametrize(("copies", "tested"), [(10, 10_000), (200, 9_800)])
def test_a_benchmark_keeps_its_few_duplicates(store, copies, tested):
    random, labels = np.random.default_rng(0), np.repeat(np.arange(100), 5)
    arrays = {
        "train_features": random.normal(size=(500, 8)),
        "train_labels": labels,
        "train_sessions": (labels // 5 - 11).clip(min=0),
        "test_features": random.normal(size=(10_000 - copies, 8)),
        "test_labels": np.arange(10_000 - copies) % 100,
    }
    api.import_features(with_copied_tests(arrays, np.arange(copies)), name="a", dataset="cifar100")
    assert store.run("a").result(1).setting.tested.test_images == tested


@pytest.mark.parametrize("key", ["train_features", "test_features"])
def test_rows_of_zeros_are_refused(key):
    padded = plain(**{key: lambda rows: np.vstack([rows[:70], 0 * rows[70:]])})
    with pytest.raises(api.InputError, match=f"{key} has .0 rows of only zeros, such as row 70 "):
        api.score(padded)


@pytest.mark.parametrize("in_its_run", [True, False])
def test_our_own_features_file_is_imported(fscil, trained, in_its_run):
    file = trained.run("ctrl").features_file
    file = file if in_its_run else shutil.copy(file, ".")
    found = fscil("features", "import", file, "--name", "back", "--json").json()
    expected = api.evaluate("ctrl", f"incremental.name={'ctrl' if in_its_run else 'class_mean'}")
    assert [found[key] for key in METRICS] == [expected[key] for key in METRICS]
    ours, theirs = map(api.export_features, ("ctrl", "back"))
    kept = [key for key in ours if key.startswith(("head.", "train_", "class_", "part_", "seed"))]
    assert all(np.array_equal(ours[key], theirs[key]) for key in kept)


@pytest.mark.parametrize("separator", ["_", "/"])
def test_hdf5_as_people_write_it(store, separator):
    arrays = plain(train_labels=NAMES.take, test_labels=NAMES.take)
    with h5py.File("mine.hdf5", "w") as file:
        file.attrs["dataset"] = "Vögel"
        for key, array in arrays.items():
            values = array.astype(object) if "labels" in key else array
            file.create_dataset(key.replace("_", separator), data=values, compression="gzip")
    assert api.score("mine.hdf5")["accuracy"] == api.score(arrays)["accuracy"]
    api.import_features("mine.hdf5", name="a")
    assert store.run("a").info().setting.dataset == "Vögel"


def test_hdf5_that_is_cut_short_or_points_elsewhere_is_refused(fscil):
    with h5py.File("linked.h5", "w") as file:
        file.update(plain(test_labels=lambda _: h5py.ExternalLink("elsewhere.h5", "labels")))
    Path("short.h5").write_bytes(Path("linked.h5").read_bytes()[:3000])
    for name, cause in [("linked.h5", "has links"), ("short.h5", "is not a whole HDF5 file")]:
        refused = fscil("features", "import", name, "--name", "a")
        assert (refused.code, cause in refused.err) == (2, True)
