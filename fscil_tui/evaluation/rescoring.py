"""Scoring a stored result again, for what it did not keep: other metrics, and the scores."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.errors import InputError
from fscil_tui.evaluation.measuring import metric_code
from fscil_tui.evaluation.options import EvalOptions
from fscil_tui.evaluation.recipes import recipe_with
from fscil_tui.evaluation.scoring import score
from fscil_tui.evaluation.stored_identity import eval_command, experiment_of
from fscil_tui.evaluation.stored_runs import BuildLearner, eval_inputs, on_features
from fscil_tui.metrics import further_metric
from fscil_tui.recipe.identity import Identity, classifier_code
from fscil_tui.sessions.loop import OnScores, Scored
from fscil_tui.store.npz_file import Arrays
from fscil_tui.store.records import MetricValues, Result
from fscil_tui.store.run import Run

MOST_POINTS_OFF = 0.25  # a few near ties may fall the other way


def further_metrics(run: Run, number: int, names: Sequence[str]) -> dict[str, MetricValues]:
    """From this result, or from another of the same, or else from the cached features."""
    own, found = run.result(number), dict[str, MetricValues]()
    for other in [*run.results().values(), own]:
        if experiment_of(Identity(), other) == experiment_of(Identity(), own):
            found |= {n: m for n, m in other.metrics.items() if metric_code(n) in (None, m.code)}
    if missing := [further_metric(name).name for name in names if name not in found]:
        found |= rescored(run, number, metrics=missing).metrics
    return found


def rescored(
    run: Run,
    number: int,
    build_learner: BuildLearner | None = None,
    on_scores: OnScores | None = None,
    metrics: Sequence[str] = (),
) -> Result:
    """Refuses if that is no longer the stored result. Nothing is kept."""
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
    found = score(inputs, learner, base_only=base_only, on_scores=on_scores).result
    if found.classes != stored.classes or not np.allclose(
        found.accuracy, stored.accuracy, rtol=0, atol=MOST_POINTS_OFF
    ):
        raise InputError(f"{run.name}@{number} now gives other accuracies than it did; {again}")
    return found


def class_accuracies(run: Run, number: int, build_learner: BuildLearner) -> list[dict[str, Any]]:
    """A record for each class in each session that tests it. With draws, it is their mean."""
    accuracies: dict[tuple[int, str], list[float]] = defaultdict(list)
    images: dict[str, int] = {}

    def note(scored: Scored) -> None:
        counts = np.bincount(scored.labels)
        right = np.bincount(scored.labels, scored.scores.argmax(axis=1) == scored.labels)
        for label in np.flatnonzero(counts):
            images[name := scored.session.class_names[label]] = int(counts[label])
            accuracies[scored.session.number, name].append(100 * right[label] / counts[label])

    rescored(run, number, build_learner, note)
    return [
        {"session": session, "class": name, "images": images[name], "accuracy": fmean(each)}
        for (session, name), each in sorted(accuracies.items(), key=lambda item: item[0][0])
    ]


def session_scores(run: Run, number: int, build_learner: BuildLearner) -> Arrays:
    """For session K, `scores_K`, `labels_K` and `ids_K`, in the order of the test images."""
    if run.result(number).draws:
        raise InputError(f"{run.name}@{number} is a mean over draws; name a result without draws")
    arrays: Arrays = {}

    def note(scored: Scored) -> None:
        rows, session = scored.protocol.test_rows(scored.session), scored.session
        order = rows.argsort()
        arrays["class_names"] = np.array(session.class_names)
        arrays[f"scores_{session.number}"] = scored.scores[order]
        arrays[f"labels_{session.number}"] = scored.labels[order]
        arrays[f"ids_{session.number}"] = scored.protocol.features.test_ids[rows[order]]

    rescored(run, number, build_learner, note)
    return arrays
