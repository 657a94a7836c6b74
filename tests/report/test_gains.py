"""What a ± and a gain mean: each kind of interval, held to simulations and to SciPy."""

from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fscil_tui import api
from fscil_tui.evaluation.intervals import Estimate, Sampled, over_test_images, paired_differences
from fscil_tui.report.labels import Label
from fscil_tui.report.results.pairing import Paired, by_seeds
from fscil_tui.report.rows import SeedRow, pool
from fscil_tui.sessions.loop import SessionLoop
from fscil_tui.setting import Setting
from fscil_tui.sharing.claims import has_details_of
from fscil_tui.store.class_details import ClassDetails
from fscil_tui.store.records import Draws
from tests.support.helpers import blob_features, blob_run, one_line

TRIALS = 1000  # so a true 95% comes out between 93% and 97%, 997 times in 1,000


def is_about_95(covered):
    return 0.93 <= np.mean(covered) <= 0.97


def paired(fscil, *words):
    rows = fscil("compare", *words, "--format", "json").json()["rows"]
    (found,) = filter(None, (row["paired"] for row in rows))
    return found


def right_in(result):
    scores = api.scores(result)
    return scores["scores_2"].argmax(1) == scores["labels_2"]


def test_an_interval_over_draws_covers_zero_for_equal_methods():
    random, covered = np.random.default_rng(0), []
    for _ in range(TRIALS):
        luck = 50 + 3 * random.normal(size=5)
        both = (
            Draws.model_construct(
                fingerprint="same",
                shuffle_classes=False,
                **{key: list(values) for key in ("last", "mean", "last_harmonic_mean")},
            )
            for values in luck + random.normal(size=(2, 5))
        )
        covered.append(not paired_differences(*both)["last"].excludes_zero)
    assert is_about_95(covered)


def made_up(last, seed, order, shots):
    seeds = {"data.class_seed": order, "data.shot_seed": shots}
    return SeedRow(
        label=Label("row"),
        setting=Setting(),
        backbone="",
        source="",
        accuracy=(70.0, last),
        training_seed=seed,
        harmonic_mean=last,
        novel_only=last,
        stored=SimpleNamespace(data_seeds=seeds, result=None),
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "counts"),
    [
        (Sampled.SEEDS, (3, 1, 1)),
        (Sampled.CLASS_ORDERS, (1, 3, 1)),
        (Sampled.SHOT_SEEDS, (1, 1, 3)),
        (Sampled.CLASS_ORDERS, (3, 3, 1)),
    ],
)
def test_an_interval_over_seeds_covers_zero_for_equal_methods(kind, counts):
    """Each value of this kind suits one method by chance, in all the runs that share it."""
    random, covered = np.random.default_rng(1), []
    place = [Sampled.SEEDS, Sampled.CLASS_ORDERS, Sampled.SHOT_SEEDS].index(kind)
    for _ in range(TRIALS):
        both = (
            pool(
                [
                    made_up(50 + luck[seeds[place]] + 0.3 * random.normal(), *seeds)
                    for seeds in product(*map(range, counts))
                ]
            )
            for luck in random.normal(size=(2, 3))
        )
        covered.append(not by_seeds(*both)[kind]["last"].excludes_zero)
    assert is_about_95(covered)


@pytest.mark.parametrize("repeats", [1, 6], ids=["right or wrong", "shares"])
def test_an_interval_over_test_images_covers_zero_for_equal_methods(repeats):
    random, covered, p_values = np.random.default_rng(2), [], []
    for _ in range(TRIALS):
        ease = random.beta(0.5, 0.5, size=500)
        ours, theirs = random.binomial(repeats, ease, size=(2, 500)) / repeats
        estimate, p_value = over_test_images([100 * d for d in ours - theirs if d], 500)
        covered.append(not estimate.excludes_zero)
        p_values.append(p_value)
    assert is_about_95(covered)
    assert 0.02 <= np.mean(np.array(p_values) < 0.05) <= 0.07  # an exact test errs on the safe side


@given(st.integers(0, 300), st.integers(0, 300))
def test_mcnemar_agrees_with_scipys_exact_test(won, lost):
    estimate, p_value = over_test_images([100.0] * won + [-100.0] * lost, 1000)
    assert p_value == pytest.approx(stats.binomtest(won, won + lost).pvalue if won + lost else 1)
    assert estimate.mean == pytest.approx((won - lost) / 10)


def test_two_results_are_tested_on_each_images_outcome(store, fscil):
    blob_run(store, "a")
    api.evaluate("a", "incremental.name=whitened")
    ours, theirs = right_in("a@2"), right_in("a@1")
    won, lost = int((ours & ~theirs).sum()), int((theirs & ~ours).sum())
    found = paired(fscil, "a@1", "a@2", "--against", "a@1")
    low, high = stats.ttest_rel(100.0 * ours, 100.0 * theirs).confidence_interval()
    assert min(won, lost) > 0
    assert {key: found["by_image"][key] for key in ("mean", "interval", "p", "count")} == (
        pytest.approx(
            {
                "mean": 100 * (won - lost) / 80,
                "interval": (high - low) / 2,
                "p": stats.binomtest(won, won + lost).pvalue,
                "count": 80,
            }
        )
    )
    text = one_line(fscil("compare", "a@1", "a@2", "--against", "a@1").out)
    assert "may be the luck of the test images; the shots, the training seed and the" in text


def test_seeds_are_averaged_image_by_image(store, fscil):
    for seed in range(3):
        features = blob_features(seed, noise=1.5)
        blob_run(store, f"s{seed}", features, overrides=[f"seed={seed}"])
        api.evaluate(f"s{seed}", "incremental.name=whitened")
    ours, theirs = (
        np.mean([right_in(f"s{seed}@{number}") for seed in range(3)], axis=0) for number in (2, 1)
    )
    words = [f"s{seed}@{number}" for number in (1, 2) for seed in range(3)]
    found = paired(fscil, *words, "--against", "class_mean")
    assert found["by_image"]["p"] == pytest.approx(stats.ttest_rel(ours, theirs).pvalue)
    assert found["by_image"]["mean"] == pytest.approx(found["by_seed"]["last"]["mean"])
    assert [luck for luck, held in found["survives"].items() if held is None] == [
        "the shots",
        "the class order",
    ]


@pytest.mark.parametrize("name", ["class_mean", "calibrated", "whitened"])
@pytest.mark.parametrize("shuffle", [False, True])
def test_draws_keep_how_often_each_image_was_wrong(store, monkeypatch, name, shuffle):
    run = blob_run(store, "a")
    options = {"draws": 7, "shuffle_classes": shuffle}
    last = api.evaluate("a", f"incremental.name={name}", **options)["last"]
    shares = ClassDetails.read(run.details_file(2)).shares_wrong(7)
    assert 100 - 100 * shares.values.sum() / 80 == pytest.approx(last)
    assert 0 < shares.values.min() < shares.values.max() == 1

    plain = blob_run(store, "b")
    monkeypatch.setattr("fscil_tui.evaluation.draws.fastest_loop", plain_loop)
    api.evaluate("b", f"incremental.name={name}", **options)
    assert np.array_equal(ClassDetails.read(plain.details_file(2)).shares_wrong(7), shares)


def plain_loop(learner, *_):
    return SessionLoop(learner)


def test_a_gain_says_which_luck_it_survived_and_what_was_not_kept(store, fscil):
    run = blob_run(store, "a")
    for name in ("class_mean", "whitened"):
        api.evaluate("a", f"incremental.name={name}", draws=30)
    found = paired(fscil, "a@2", "a@3")
    assert found["by_image"]["mean"] == pytest.approx(found["differences"]["last"]["mean"])
    assert found["by_image"]["interval"] > found["differences"]["last"]["interval"]
    assert "the training seed and the class order were not tested." in one_line(
        fscil("compare", "a@2", "a@3").out
    )

    replace(ClassDetails.read(file := run.details_file(3)), draws=None).write(file)
    assert paired(fscil, "a@2", "a@3")["by_image"] is None
    text = one_line(fscil("compare", "a@2", "a@3").out)
    assert "and the test images were not tested. To test the images too, delete" in text
    assert "each test image's outcome: a@3" in text


def test_shuffled_draws_do_not_test_the_class_order(store, fscil):
    blob_run(store, "a")
    for name in ("class_mean", "whitened"):
        api.evaluate("a", f"incremental.name={name}", draws=10, shuffle_classes=True)
    survives = paired(fscil, "a@2", "a@3")["survives"]
    assert (survives["the class order"], survives["the shots"] is None) == (None, False)


def test_a_gain_survives_only_a_test_that_it_passes():
    near = over_test_images([100.0] * 73 + [-100.0] * 51, 500)
    assert (near[0].excludes_zero, round(near[1], 3)) == (True, 0.059)
    assert Paired("other", None, {}, near).luck()["the test images"] is False
    assert [Estimate.of([0.6] * count).excludes_zero for count in (2, 5, 6)] == [False, False, True]
    assert not Estimate.of([0.0] * 9).excludes_zero


def test_a_gain_that_is_not_tested_says_so(store, fscil):
    blob_run(store, "a")
    api.evaluate("a", "incremental.name=whitened", draws=5)
    words = ["compare", "a@1", "a@2", "--against"]
    assert all("not on the same draws" in one_line(fscil(*words, a).out) for a in words[1:3])
    assert "These gains are not tested" in one_line(fscil(*words, "a", "--metric", "novel").out)


def test_rows_without_a_mistake_tie(store, fscil):
    blob_run(store, "a", blob_features(noise=0.01))
    api.evaluate("a", "incremental.name=teen")
    found = paired(fscil, "a@1", "a@2", "--against", "a@1")
    assert (found["by_image"]["mean"], found["by_image"]["p"]) == (0, 1)
    assert found["survives"]["the test images"] is False


def test_verify_compares_the_outcomes_too(store):
    run = blob_run(store, "a")
    api.evaluate("a", draws=5)
    found = ClassDetails.read(run.details_file(2))
    kinder = replace(found.draws, times_wrong=np.ones_like(found.draws.times_wrong))
    assert has_details_of(found, found, 5, 0)
    assert not has_details_of(replace(found, draws=kinder), found, 5, 0)
