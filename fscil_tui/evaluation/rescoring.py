"""Scoring a stored result again, for what it did not keep: other metrics, and the scores."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.errors import InputError
from fscil_tui.evaluation.evaluation import Evaluation
from fscil_tui.evaluation.measuring import Observe, metric_code
from fscil_tui.evaluation.options import EvalOptions
from fscil_tui.evaluation.recipes import recipe_with
from fscil_tui.evaluation.scoring import score
from fscil_tui.evaluation.stored_identity import eval_command, experiment_of
from fscil_tui.evaluation.stored_runs import BuildLearner, eval_inputs, on_features
from fscil_tui.metrics import further_metric
from fscil_tui.recipe.identity import Identity, classifier_code
from fscil_tui.sessions.loop import Scored
from fscil_tui.store.npz_file import Arrays
from fscil_tui.store.records import MetricValues
from fscil_tui.store.run import Run

MOST_POINTS_OFF = 0.25  # a few near ties may fall the other way


def further_metrics(run: Run, number: int, names: Sequence[str]) -> dict[str, MetricValues]:
    """Take the metrics from this result or an equivalent one, or else score it again."""
    own, found = run.result(number), dict[str, MetricValues]()
    for other in [*run.results().values(), own]:
        if experiment_of(Identity(), other) == experiment_of(Identity(), own):
            found |= {n: m for n, m in other.metrics.items() if metric_code(n) in (None, m.code)}
    if missing := [further_metric(name).name for name in names if name not in found]:
        found |= rescored(run, number, metrics=missing).scores.metrics
    return found


def rescored(
    run: Run,
    number: int,
    build_learner: BuildLearner | None = None,
    observe: Observe | None = None,
    metrics: Sequence[str] = (),
) -> Evaluation:
    """Score a stored result again without storing it. Raise if its accuracies differ."""
    stored = run.result(number)
    classifier = recipe_with(run, stored.incremental).classifier
    options = replace(EvalOptions.of(stored), metrics=metrics)
    again = f"make a new result with: {eval_command(run, stored, options)}"
    if isinstance(classifier, ImageClassifier) and not build_learner:
        raise InputError(f"{classifier.name} would have to train on images again; {again}")
    if stored.classifier_code not in (None, classifier_code(classifier)):
        raise InputError(f"the code of {classifier.name} has changed since it was scored; {again}")
    inputs = eval_inputs(run, options)
    learner = (build_learner or on_features)(inputs, classifier)
    base_only = run.info().stopped_after_base(stored)
    learner.compute_as(stored)
    evaluation = score(inputs, learner, base_only=base_only, observe=observe)
    found = evaluation.scores
    if found.classes != stored.classes or not np.allclose(
        found.accuracy, stored.accuracy, rtol=0, atol=MOST_POINTS_OFF
    ):
        raise InputError(f"{run.name}@{number} now gives other accuracies than it did; {again}")
    return evaluation


def class_accuracies(run: Run, number: int, build_learner: BuildLearner) -> list[dict[str, Any]]:
    """Return each class's accuracy in each session, averaged over any draws."""
    accuracies: dict[tuple[int, str], list[float]] = defaultdict(list)
    images: dict[str, int] = {}
    for classes in rescored(run, number, build_learner, _class_accuracies).observed:
        for session, name, count, accuracy in classes:
            images[name] = count
            accuracies[session, name].append(accuracy)
    return [
        {"session": session, "class": name, "images": images[name], "accuracy": fmean(each)}
        for (session, name), each in sorted(accuracies.items(), key=lambda item: item[0][0])
    ]


def session_scores(run: Run, number: int, build_learner: BuildLearner) -> Arrays:
    """Return `scores_K`, `labels_K` and `ids_K` for each session K, in test-image order."""
    if run.result(number).draws:
        raise InputError(f"{run.name}@{number} is a mean over draws; name a result without draws")
    sessions = rescored(run, number, build_learner, _session_scores).observed
    return {name: array for arrays in sessions for name, array in arrays.items()}


def _class_accuracies(scored: Scored) -> list[tuple[int, str, int, float]]:
    """Return (session, name, images, accuracy) for each tested class."""
    counts, session = np.bincount(scored.labels), scored.session
    right = np.bincount(scored.labels, scored.scores.argmax(axis=1) == scored.labels)
    return [
        (session.number, session.class_names[n], int(counts[n]), 100 * right[n] / counts[n])
        for n in np.flatnonzero(counts)
    ]


def _session_scores(scored: Scored) -> Arrays:
    rows, session = scored.protocol.test_rows(scored.session), scored.session
    order = rows.argsort()
    return {
        "class_names": np.array(session.class_names),
        f"scores_{session.number}": scored.scores[order],
        f"labels_{session.number}": scored.labels[order],
        f"ids_{session.number}": scored.protocol.features.test_ids[rows[order]],
    }
