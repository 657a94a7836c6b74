import csv
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fscil_tui.dashboard.app import Dashboard
from fscil_tui.evaluation.intervals import Estimate
from fscil_tui.sessions import class_wise
from fscil_tui.sessions.metrics import BaseScores, session_metrics
from fscil_tui.sessions.on_features import FeatureLearner
from fscil_tui.sessions.protocol import Protocol
from fscil_tui.store.class_details import ClassDetails
from tests.support.helpers import blob_features, blob_run, invented_run, quick_classifier
from tests.support.screens import SMALL, until


def test_an_interval_by_hand():
    # The deviation is 1, and the tables give Student's t as 4.303 at two degrees of freedom.
    assert Estimate.of([1, 2, 3]).as_json() == pytest.approx(
        {"mean": 2, "deviation": 1, "interval": 4.303 / 3**0.5}, abs=1e-3
    )


@given(st.integers(0, 1000), st.integers(1, 4), st.integers(1, 20), st.booleans())
def test_a_draw_is_a_protocol(seed, way, shot, shuffle):
    features = blob_features(seed)
    draw = features.pools(way, shot).drawn(seed, 3, shuffle)
    labels = [draw.places[features.train_labels[rows]].tolist() for rows in draw.shots]
    expected = [list(range(start, min(start + way, 8))) * shot for start in range(4, 8, way)]
    assert list(map(sorted, labels)) == list(map(sorted, expected))
    assert len(set(np.concatenate(draw.shots))) == 4 * shot
    assert draw.places[:4].tolist() == [0, 1, 2, 3]
    fewer = features.pools(way, 1).drawn(seed, 3, False)
    assert set(np.concatenate(fewer.shots)) <= set(np.concatenate(draw.shots))


def test_every_image_and_order_is_as_likely_as_any_other():
    pools = blob_features().pools()
    draws = [pools.drawn(0, index, True) for index in range(600)]
    images = np.bincount(np.concatenate([rows for draw in draws for rows in draw.shots]))[80:]
    _, orders = np.unique([draw.places for draw in draws], axis=0, return_counts=True)
    assert (len(images), len(orders)) == (80, 24)
    assert min(stats.chisquare(images).pvalue, stats.chisquare(orders).pvalue) > 0.01


def test_another_shot_starts_from_the_runs_own():
    features = blob_features()
    own = set(np.flatnonzero(features.train_sessions > 0))
    fewer, same, more = (set(np.concatenate(features.pools(4, n).own().shots)) for n in (1, 3, 5))
    assert fewer < own == same < more


@given(st.integers(0, 1000))
def test_the_quick_tally_breaks_ties_as_argmax_does(seed):
    scores = np.random.default_rng(seed).integers(3, size=(8, 40)).astype("f4")
    labels, base = np.arange(40) % 8, BaseScores(scores[:3], np.arange(40) % 8)
    expected = [
        session_metrics(scores.T[labels < n, :n], labels[labels < n], [3, 5, 6, 8][:k])
        for k, n in enumerate((3, 5, 6, 8), 1)
    ]
    assert base.metrics(scores[3:], labels, [2, 1, 2]) == expected
    assert np.array_equal(base.predictions(scores[3:]), scores.argmax(0))


@pytest.mark.parametrize("name", ["class_mean", "whitened", "teen", "fecam", "ranpac"])
def test_draws_equal_plain_runs_on_the_drawn_shots(name):
    features, classifier = blob_features(noise=1.5), quick_classifier(name)
    draws = [features.pools(3, 4).drawn(0, index, True) for index in range(5)]
    loop = class_wise.fastest_loop(FeatureLearner(features, classifier), Protocol(features))
    loop.prepare_draws(Protocol(features))
    found = [each.metrics for each in loop.draws([Protocol(features, draw) for draw in draws])]
    for draw, metrics in zip(draws, found, strict=True):
        learner, expected = classifier.build(features.model), []
        labels, tests = draw.places[features.train_labels], draw.places[features.test_labels]
        for rows, classes in zip([np.arange(80), *draw.shots], (4, 7, 8), strict=True):
            learner.learn(features.train_features[rows], labels[rows])
            scores = learner.scores(features.test_features[tests < classes])
            so_far = [4, 7, 8][: len(expected) + 1]
            expected.append(session_metrics(scores, tests[tests < classes], so_far))
        assert metrics == expected
    assert found[0] != found[1]


def test_eval_reports_the_mean_and_its_interval(fscil, store):
    run = blob_run(store, "a")
    found = fscil("eval", "a", "--draws", 30, "--shuffle-classes", "--json").json()
    lasts = run.result(2).draws.last
    low, high = stats.ttest_1samp(lasts, 0).confidence_interval()
    assert (found["last"], found["draws"]["count"]) == (pytest.approx((low + high) / 2), 30)
    assert found["draws"]["intervals"]["accuracy"][::2] == pytest.approx([0, (high - low) / 2])
    assert found["draws"]["estimates"]["mean"]["mean"] == pytest.approx(found["mean"])
    assert f"last {found['last']:.2f} ± {(high - low) / 2:.2f}" in fscil("show", "a@2").out
    assert fscil("show", "a", "--json").json()["result"] == 1
    details = ClassDetails.read(run.details_file(2))
    assert 100 * details.confusion.trace() / details.confusion.sum() == lasts[0]

    fscil("eval", "a", "--draws", 5, "--shuffle-classes")
    fscil("eval", "a", "--draws", 5, "--shuffle-classes", "--draw-seed", 1)
    assert run.result(3).draws.last == lasts[:5] != run.result(4).draws.last


def test_another_way_or_shot_is_another_table(fscil, store):
    blob_run(store, "a", recipe="cifar100/clom")
    found = fscil("eval", "a", "--way", 3, "--shot", 1, "--json").json()
    assert (found["classes"], found["way"], found["shot"]) == ([4, 7, 8], 3, 1)
    (row,) = fscil("compare", "a@2", "--format", "json").json()["rows"]
    assert (row["dataset"], row["published_as"]) == ("cifar100 3-way 1-shot", None)
    assert fscil("eval", "a", "--way", 2, "--shot", 3, "--json").json()["way"] is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--draws 1000000000", "limit of 10,000"),
        ("--draws 1", "from 2 to 10,000"),
        ("--shuffle-classes", "add --draws"),
        ("--way 5", "the 4 novel classes"),
        ("--shot 0", "from 1 to"),
        ("--shot 21", "as few as 20"),
        ("--shot 20 --draws 5", "every draw would be the same"),
    ],
)
def test_impossible_draws_are_refused(fscil, store, options, cause):
    run = blob_run(store, "a")
    outcome = fscil("eval", "a", *options.split())
    assert (outcome.code, run.result_numbers()) == (2, [1])
    assert cause in outcome.err


def test_compare_pairs_results_on_the_same_draws(fscil, store):
    features = blob_features(noise=1.5)
    # Another backbone, whose features are in another order, with other shots of its own.
    other = blob_features(seed=1, noise=1.5)
    rows = ("train_features", "train_labels", "train_sessions", "train_ids")
    other = replace(other, **{key: getattr(other, key)[::-1] for key in rows})
    a, b = (
        blob_run(store, "a", features),
        blob_run(store, "b_%", other, "digits/clom", ["train.lr=1"]),
    )
    for name, seed in (("a", 0), ("b", 0), ("b", 1)):
        fscil("eval", name, "--draws", 20, "--draw-seed", seed)
    test = stats.ttest_rel(b.result(2).draws.last, a.result(2).draws.last)
    low, high = test.confidence_interval()
    middle, half = (low + high) / 2, (high - low) / 2

    def compared(form):
        return fscil("compare", "a@2", "b@2", "b@3", "--format", form)

    paired = {row["results"][0]: row["paired"] for row in compared("json").json()["rows"]}
    last = paired["b_%@2"]["differences"]["last"]
    assert (last["mean"], last["interval"]) == pytest.approx((middle, half))
    assert (paired["a@2"], paired["b_%@3"]["against"]) == (None, "a, 20 draws")
    assert not any(paired["b_%@3"][key] for key in ("differences", "by_seed", "by_image"))
    lines = {line["name"]: line for line in csv.DictReader(compared("csv").out.splitlines())}
    assert float(lines["b_%, 20 draws (result 2)"]["paired_last_interval"]) == pytest.approx(
        half, abs=1e-3
    )
    unpaired = lines["b_%, 20 draws (result 3)"]
    assert (unpaired["paired_last"], unpaired["draws"]) == ("", "20")
    for form, name, sign in [
        ("table", "b_%", "±"),
        ("markdown", r"b\_%", "±"),
        ("latex", "b_%", "±"),  # in a comment
    ]:
        text = " ".join(compared(form).out.split())
        assert (
            f"{name}, 20 draws (result 2) minus a, 20 draws, paired over 20 draws of the shots: "
            f"last {middle:+.2f} {sign} {half:.2f}" in text
        )
        assert "not on the same draws" in text


def test_spread_over_seeds_takes_only_runs_that_differ_in_seed(fscil, store):
    changes = {"s0": [], "s1": ["seed=1"], "s2": ["seed=2"], "again": ["seed=2"]}
    changes["other"] = ["seed=3", "train.lr=1"]
    runs = [
        blob_run(store, name, blob_features(index, noise=1.5), overrides=words)
        for index, (name, words) in enumerate(changes.items())
    ]
    fscil("eval", "s0", "--draws", 5)
    lasts = [run.result(1).accuracy[-1] for run in runs[:3]]
    rows = fscil("compare", *changes, "s0@2", "--per-seed", "--format", "json").json()["rows"]
    seeds = {row["name"]: row["seeds"] for row in rows if row["seeds"]}
    assert sorted(seeds) == seeds["s0"]["runs"] == ["s0", "s1", "s2"]
    assert seeds["s1"]["estimates"]["last"]["deviation"] == pytest.approx(np.std(lasts, ddof=1))
    assert f"3 training seeds (s0, s1, s2): last {np.mean(lasts):.2f}" in fscil("compare").out


@pytest.mark.slow
async def test_the_dashboard_draws_and_pairs(fscil, store):
    blob_run(store, "a")
    fscil("eval", "a", "--draws", 5)
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        await pilot.press("e")
        screen = pilot.app.screen
        screen.query_one("#draws").value = "many"
        await until(pilot, "draws should be a whole number")
        screen.query_one("#draws").value = "5"
        screen.query_one("#classifier").value = "teen"
        await until(pilot, "fscil eval a incremental.name=teen --draws 5")
        await pilot.press("ctrl+r")
        await until(pilot, "(5 draws) teen")
        screen.action_compare()
        await until(
            pilot, lambda: hasattr(pilot.app.screen, "table") and pilot.app.screen.table.rows
        )
        pilot.app.screen.show_rows(("digits", "a, teen, 5 draws", True))
        await until(pilot, "a, teen, 5 draws minus a, class_mean")


async def test_the_dashboard_ranks_pretrained_backbones_apart(store):
    invented_run(store, "dino", "cifar100/dinov2")
    async with Dashboard(store).run_test(size=SMALL) as pilot:
        await pilot.press("c")
        await until(pilot, "pre-trained backbones")
        assert {row.pretrained for row in pilot.app.screen.table.rows} == {True}
        await pilot.press("p")
        assert not any(row.pretrained for row in pilot.app.screen.table.rows)
