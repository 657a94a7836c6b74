"""From any learner's scores to a stored result, with all that a reader must know of its origin."""

import time
from contextlib import suppress
from dataclasses import dataclass

from fscil_tui.data.originals import ALTERED
from fscil_tui.errors import InputError
from fscil_tui.evaluation.protocol import Sessions
from fscil_tui.evaluation.recipes import EvalRecipe
from fscil_tui.evaluation.run_plugins import keep_plugins
from fscil_tui.evaluation.stored_identity import identity_of
from fscil_tui.recipe.identity import Identity, classifier_code
from fscil_tui.recipe.marks import classifier_marks, departures
from fscil_tui.recipe.schema import Recipe
from fscil_tui.store.class_details import ClassDetails
from fscil_tui.store.learner_state import LearnerState
from fscil_tui.store.records import METRICS, BestEpoch, Draws, Result, RunInfo
from fscil_tui.store.run import Run

SEEN_ON_IMAGENET = (
    "miniImageNet is cut from ImageNet, so weights pre-trained on that have seen all of its "
    "classes, the novel ones too"
)
SEEN_IN_BASE_TRAINING = (
    "base training saw the held-out classes and the validation images, so this flatters them and "
    "can favour the wrong settings; train with data.hold_out to avoid that"
)


@dataclass(frozen=True)
class Scores:
    """What was measured. The fields from `base_only` on are those of a `Result`."""

    classes: list[int]
    accuracies: dict[str, list[float | None]]  # by metric and session
    details: ClassDetails
    warnings: list[str]
    standard_shots: bool = True
    learner: LearnerState | None = None
    base_only: bool = False
    draws: Draws | None = None
    hold_out: int | None = None
    way: int | None = None
    shot: int | None = None
    seconds: float = 0.0

    @classmethod
    def of(cls, sessions: Sessions, standard_shots: bool, seconds: float = 0.0) -> "Scores":
        return cls(
            classes=[each.classes for each in sessions.metrics],
            accuracies={m: [getattr(each, m) for each in sessions.metrics] for m in METRICS},
            details=sessions.details,
            warnings=sessions.warnings(),
            standard_shots=standard_shots,
            learner=sessions.learner,
            seconds=seconds,
        )


def keep_result(run: Run, info: RunInfo, recipe: EvalRecipe, scores: Scores) -> int:
    """Add the result to the run, and return its number. `info` was read before the scoring."""
    if not run.info_file.exists() or run.info().created != info.created:
        raise InputError(f"{run.name} was removed while it was being evaluated")
    varied = scores.draws or scores.hold_out or scores.way or scores.base_only or recipe.overrides
    best_epoch = None
    if not varied:
        with suppress(InputError):  # a damaged note must not cost the result
            best_epoch = run.best_epoch()
    result = result_of(scores, recipe, info, identity_of(run, info), best_epoch)
    result.warnings += run.data_warnings()
    keep_plugins(run, {"incremental": recipe.classifier.name})
    can_predict = result.on_own_protocol and not info.imported
    return run.add_result(result, scores.details, scores.learner if can_predict else None)


def result_of(
    scores: Scores,
    recipe: EvalRecipe,
    info: RunInfo,
    identity: Identity,
    best_epoch: BestEpoch | None = None,
) -> Result:
    return Result(
        created=time.time(),
        incremental=recipe.classifier.model_dump(),
        classifier_code=classifier_code(recipe.classifier),
        overrides=list(recipe.overrides),
        marks=_marks(scores, recipe, info, identity),
        warnings=[*scores.warnings, *recipe.warnings, *_leaks(scores, info)],
        chosen_on_test=best_epoch,
        base_only=scores.base_only,
        classes=scores.classes,
        draws=scores.draws,
        hold_out=scores.hold_out,
        way=scores.way,
        shot=scores.shot,
        seconds=scores.seconds,
        **scores.accuracies,  # type: ignore[arg-type]
    )


def _marks(scores: Scores, recipe: EvalRecipe, info: RunInfo, identity: Identity) -> list[str]:
    marks = [f"taught from {info.parent.run}"] if info.parent else []
    if ALTERED in info.dataset:
        marks.append("not the original images")
    if not scores.standard_shots:
        marks.append("other shots")
    if isinstance(recipe.resolved, Recipe):
        return [*marks, *departures(recipe.resolved, identity)]
    return [*marks, "imported features", *classifier_marks(recipe.classifier)]


def _leaks(scores: Scores, info: RunInfo) -> list[str]:
    """Ways in which the backbone has seen what it is tested on."""
    leaks = []
    if scores.hold_out and info.method != "frozen":
        leaks.append(
            f"presumably {SEEN_IN_BASE_TRAINING}" if info.imported else SEEN_IN_BASE_TRAINING
        )
    if info.pretrained and info.dataset.startswith("mini_imagenet"):
        leaks.append(SEEN_ON_IMAGENET)
    return leaks
