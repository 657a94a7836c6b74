import shutil
from pathlib import Path

import numpy as np
import pytest

from fscil_tui import api
from fscil_tui.classifiers.adapting.learner import AdaptingLearner
from fscil_tui.inference import taught_runs, teaching
from fscil_tui.report.results.stored import result_row
from fscil_tui.store.run_features import stored_features
from tests.support.helpers import QUICK, TINY, invented_run, one_line
from tests.support.photos import accuracy, as_made_by_0_2, contents, frozen_run, save_photos

FORMAT_1 = Path(__file__).parents[1] / "stores" / "format-1"


def scores(answer):
    return [dict(zip(e["classes"], e["scores"], strict=True)) for e in answer["predictions"]]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "keys"), [("clom", []), ("ctrl", ["incremental.batch_size=8"])])
def test_a_benchmarks_sessions_one_by_one_give_its_predictions(
    fscil, digits, monkeypatch, name, keys
):
    """The folders hold neither the classes nor the shots in the benchmark's order."""
    fscil("run", f"digits/{name}", *QUICK, *keys, "--base-only", "--name", "base")
    whole = api.evaluate("base")
    expected = api.predict("base@2", digits / "test", top=10)
    api.teach("base@1", digits / "1", name="one")
    trained_sessions, adapt = [], AdaptingLearner._adapt
    monkeypatch.setattr(
        AdaptingLearner, "_adapt", lambda *a: trained_sessions.append(1) or adapt(*a)
    )
    api.teach("one", digits / "2", name="two")
    assert len(trained_sessions) == (name == "ctrl")
    found = api.predict("two", digits / "test", top=10)
    assert scores(found) == [pytest.approx(each, abs=1e-4) for each in scores(expected)]
    scored = api.teach("one", digits / "2", name="scored", test=digits / "test")
    for metric in ("classes", "accuracy", "novel_accuracy", "novel_only_accuracy"):
        assert scored[metric] == whole[metric]


def test_it_reads_no_earlier_image_and_outlives_its_parent(fscil, store, birds):
    before = contents(birds.path)
    shutil.move("photos", "elsewhere")
    shutil.rmtree(store.data_folder)
    save_photos("week1", "d", count=1)
    save_photos("week1", "e", count=7)
    taught = fscil("teach", "birds", "week1", "--name", "one", "--json").json()
    assert (taught["parent"], taught["new_classes"]) == ("birds@1", ["d", "e"])
    assert contents(birds.path) == before
    assert store.run("one").info().parent.created == birds.info().created
    fscil("rm", "birds")
    api.teach("one", save_photos("week2", "f"), name="two")
    fscil("rm", "one")
    answer = api.predict("two", "week1/d", top=10)
    assert sorted(answer["predictions"][0]["classes"]) == list("abcdef")
    assert answer["predictions"][0]["scores"][0] == pytest.approx(1)  # its only shot
    assert [each.parent for each in store.run("two").provenance().lessons] == ["birds", "one"]


def test_without_test_images_there_is_no_last_accuracy(fscil, store, birds):
    taught = api.teach("birds", save_photos("new", "de"), name="one")
    assert (taught["accuracy"], taught["last"]) == (birds.result(1).accuracy, None)
    kept = accuracy(api.predict("one", "photos/test"))
    assert "no test images of d, e" in taught["warnings"][0]
    assert taught["warnings"][0].endswith(f"{kept:.2f}")
    (*_, listed) = fscil("runs", "--json").json()
    assert (listed["state"], listed["last"], listed["mean"]) == ("done", None, None)
    assert "taught from birds" in listed["marks"]
    assert api.evaluate("one", "incremental.name=whitened")["last"] is None
    assert api.Predictor("one@2").class_names == list("abcde")
    assert "none of d, e" in fscil("eval", "one", "--shot", 1).err
    for verb in ("show", "analyze", "mistakes", "compare", "resume"):
        assert fscil(verb, "one").code == 0, verb
    store.run("one").features_file.unlink()
    for verb in ("resume", "eval"):
        assert fscil(verb, "one").code == 2
    assert "Teach its classes to birds again" in fscil("eval", "one").err


@pytest.mark.parametrize("classifier", ["class_mean", "ranpac incremental.width=50"])
def test_test_images_score_it_and_say_what_they_leave_out(store, classifier):
    frozen_run(store, "birds", *f"incremental.name={classifier}".split())
    api.teach("birds", save_photos("week1", "d"), name="one")
    save_photos("week2", "ef")
    save_photos("tests", "aefz", count=4, seed=2)
    shutil.copy("week2/e/0-1.png", "tests/e/copy.png")
    taught = api.teach("one", "week2", name="two", test="tests")
    Path("tests/e/copy.png").unlink()
    folders = ["tests/a", "photos/test/b", "photos/test/c", "tests/e", "tests/f"]
    assert taught["last"] == accuracy(api.predict("two", *folders))
    assert (taught["classes"], taught["novel_accuracy"][1]) == ([3, 4, 6], None)
    untested, unknown, seen = taught["warnings"]
    assert untested == "there are no test images of d, so the accuracies leave those out"
    assert unknown.endswith("no class of the run: z")
    assert seen.startswith("left out 1 of 13 test images")
    assert seen.endswith("tests/e/copy.png")
    assert api.evaluate("two")["warnings"] == taught["warnings"]


@pytest.mark.slow
def test_it_never_passes_for_its_benchmark(fscil, trained, sweep):
    run = trained.run("clom")
    published = invented_run(trained, "paper").info()
    changes = {"setting": published.setting, "published_as": published.published_as}
    run.info().model_copy(update=changes).write(run.info_file)
    save_photos("tests", seed=1)
    api.teach("clom", save_photos("new"), name="taught", test="tests")
    api.teach("taught", save_photos("more", "d"), name="again")
    for name in ("taught", "again"):
        row = result_row(trained.run(name), 1)
        assert (row.dataset, row.reference) == ("cifar100+taught", None)
    rows = fscil("compare", "--format", "json").json()["rows"]
    tables = {row["name"]: row["dataset"] for row in rows}
    assert [name for name in tables if tables[name] == tables["taught"]] == ["taught"]
    fscil("rm", "clom")
    (cell,) = sweep("digits/clom", *QUICK, "--json").json()["cells"]
    assert not {"taught", "again"} & set(cell["runs"])


def test_a_released_run_can_be_taught(store):
    shutil.copytree(FORMAT_1, store.path)
    before = contents(store.run("ctrl").path)
    with pytest.warns(UserWarning, match="other shots"):
        api.teach("ctrl@2", save_photos("new", "a", count=1), name="more")
    assert accuracy(api.predict("more", "new")) == 100
    assert contents(store.run("ctrl").path) == before


@pytest.mark.parametrize(("recipe", "cause"), [("ctrl", "proxies"), ("nc-fscil", "simplex ETF")])
def test_a_full_classifier_is_refused_with_the_way_out(fscil, store, recipe, cause):
    fscil("run", f"digits/{recipe}", *TINY, "incremental.steps=2", "--name", "full")
    refused = fscil("teach", "full", save_photos("new", "a"), "--name", "more")
    assert refused.code == 2
    assert all(words in one_line(refused.err) for words in ("room for 10", cause, "as full@2"))
    api.evaluate("full", "incremental.name=class_mean")
    api.teach("full@2", "new", name="more")
    refused = fscil("eval", "more", f"incremental.name={recipe.replace('-', '_')}")
    assert (refused.code, cause in one_line(refused.err)) == (2, True)


def test_fact_says_when_its_reserved_room_is_used_up(fscil):
    fscil("run", "digits/fact", *TINY, "--name", "fact")
    with pytest.warns(UserWarning, match="room for 10 classes, and there are now 11"):
        api.teach("fact", save_photos("new", "a"), name="more")


def test_bad_folders_are_refused_and_leave_nothing(fscil, store, birds):
    save_photos("good", "d")
    save_photos("known", "Abd")
    (save_photos("hollow", "d") / "e").mkdir()
    (save_photos("damaged", "d") / "d" / "x.jpg").write_text("no image")
    for words, cause in [
        ("known --name new", "already has the classes A (as a), b."),
        ("hollow --name new", "no images of e"),
        ("damaged --name new", "damaged/d/x.jpg (not an image"),
        ("good/d --name new", "put it in a folder of its own"),
        ("absent --name new", "absent is not a folder"),
        ("good --name birds", "a run called 'birds' exists"),
        ("good --name a/b", "cannot name a run"),
        ("good --name new --test photos/test", "no images of a new class"),
        ("good --name new --test damaged", "1 of 7 test images cannot be read"),
        ("good --name new --device tpu", "not a device"),
    ]:
        refused = fscil("teach", "birds", *words.split())
        assert (refused.code, cause in one_line(refused.err)) == (2, True), refused.err
    assert [each.name for each in store.runs_folder.iterdir()] == ["birds"]


def test_the_parents_rows_stay_as_they_were(store, birds):
    run = teaching.teach(store, "birds", save_photos("new", "de", count=2), "more")
    old, new = stored_features(birds), stored_features(run)
    assert np.array_equal(new.train_features[:-4], old.train_features)
    assert new.train_sessions[-4:].tolist() == [1] * 4
    assert new.train_labels[-4:].tolist() == [3, 3, 4, 4]
    assert len(set(new.train_ids)) == len(new.train_ids)


@pytest.mark.parametrize("released", [False, True])
def test_no_training_image_is_scored_whatever_the_precision(store, released):
    run = frozen_run(store, "birds", "runtime.precision=bf16")
    as_made_by_0_2(run) if released else None
    save_photos("new", "d")
    clean = api.teach("birds", "new", name="clean", test=save_photos("tests", "ad", seed=2))
    shutil.copytree("photos/train/a", "tests/a", dirs_exist_ok=True)
    taught = api.teach("birds", "new", name="leaky", test="tests")
    assert taught["accuracy"] == clean["accuracy"]
    assert taught["warnings"][0].startswith("left out 6 of 18 test images")
    with pytest.raises(api.InputError, match="every test image of the new classes is also a shot"):
        api.teach("birds", "new", name="same", test="new")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("train", "test", "given"),
    [
        ("train/{}", "test/{}", None),
        ("{}/train", "{}/test", None),
        ("{}", "later/{}", "new/later"),
        ("train/{}", "test/{}", "new"),
    ],
)
@pytest.mark.parametrize("classes", ["d", "de"])
def test_a_folder_may_hold_its_own_test_images(store, train, test, given, classes):
    frozen_run(store)
    save_photos("shots", classes)
    expected = api.teach("birds", "shots", name="apart", test=save_photos("tests", classes, seed=2))
    for name in classes:
        shutil.copytree(f"shots/{name}", Path("new", train.format(name)))
        shutil.copytree(f"tests/{name}", Path("new", test.format(name)))
    taught = api.teach("birds", "new", name="inside", test=given)
    assert (taught["new_classes"], taught["accuracy"]) == (list(classes), expected["accuracy"])


def test_folders_that_may_not_be_the_classes_are_refused(store):
    frozen_run(store)
    save_photos("new/images", "de")
    with pytest.raises(api.InputError, match="new/images may be one class, or may hold"):
        api.teach("birds", "new", name="more")
    save_photos("new/masks", "de", seed=1)
    with pytest.raises(api.InputError, match="holds the classes, such as new/images"):
        api.teach("birds", "new", name="more")


def test_a_taught_run_has_no_name_until_it_is_whole(store, monkeypatch):
    frozen_run(store)
    seen, keep = [], taught_runs.keep_result
    monkeypatch.setattr(
        taught_runs, "keep_result", lambda *words: [keep(*words), seen.append(store.names())]
    )
    api.teach("birds", save_photos("new", "d"), name="more")
    assert (seen, sorted(store.names())) == ([["birds"]], ["birds", "more"])


def test_a_run_that_was_taught_without_tests_verifies(fscil, birds):
    api.teach(
        "birds", save_photos("new", "de"), name="one", test=save_photos("tests", "de", seed=1)
    )
    api.teach("one", save_photos("more", "f"), name="two")
    api.teach("birds", "more", name="other")
    fscil("pack", "two", "other", "-o", "p.zip")
    assert [each["agrees"] for each in fscil("verify", "p.zip", "--json").json()] == [True, True]
