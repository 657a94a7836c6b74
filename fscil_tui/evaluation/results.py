"""Storing a result, with the marks and warnings that say where it comes from."""

import time
from collections.abc import Sequence
from contextlib import suppress

from fscil_tui.data.source import facts_of
from fscil_tui.errors import InputError
from fscil_tui.evaluation.evaluation import Evaluation
from fscil_tui.evaluation.recipes import EvalRecipe
from fscil_tui.evaluation.stored_identity import identity_of
from fscil_tui.plugins.copies import keep_plugins
from fscil_tui.recipe.departures import classifier_marks, departures
from fscil_tui.recipe.identity import Identity, classifier_code
from fscil_tui.recipe.schema import Recipe
from fscil_tui.store.marks import Mark, other_protocol_keys
from fscil_tui.store.records import BestEpoch, Result, RunInfo
from fscil_tui.store.run import Run

SEEN_ON_IMAGENET = (
    "miniImageNet is cut from ImageNet, so weights pre-trained on that have seen all of its "
    "classes, the novel ones too"
)


def keep_result(
    run: Run,
    info: RunInfo,
    recipe: EvalRecipe,
    evaluation: Evaluation,
    *,
    with_learner: bool = True,
) -> int:
    """Add the result to the run, and return its number. `info` was read before the scoring."""
    if not run.info_file.exists() or run.info().created != info.created:
        raise InputError(f"{run.name} was removed while it was being evaluated")
    scores, best_epoch = evaluation.scores, None
    if scores.on_own_protocol and not (scores.base_only or recipe.overrides):
        with suppress(InputError):  # a damaged note must not cost the result
            best_epoch = run.best_epoch()
    identity, data_warnings = identity_of(run, info), run.provenance().data_warnings
    result = result_of(evaluation, recipe, info, identity, data_warnings, best_epoch)
    keep_plugins(run, {"incremental": recipe.classifier.name})
    for name in result.metrics:
        keep_plugins(run, {"metric": name})
    can_predict = with_learner and result.on_own_protocol and not info.imported
    return run.add_result(
        result, evaluation.details, evaluation.save_learner if can_predict else None
    )


def result_of(
    evaluation: Evaluation,
    recipe: EvalRecipe,
    info: RunInfo,
    identity: Identity,
    data_warnings: Sequence[str] = (),
    best_epoch: BestEpoch | None = None,
) -> Result:
    scores = evaluation.scores
    marks = [Mark.of_fact("taught", info.parent.run)] if info.parent else []
    if info.setting.altered:
        marks.append(Mark.of_fact("altered"))
    if evaluation.has_other_shots:
        marks.append(Mark.of_fact("shots"))
    if isinstance(recipe.resolved, Recipe):
        marks += departures(recipe.resolved, identity, info.roles)
    else:
        marks += [Mark.of_fact("imported")]
        marks += classifier_marks(recipe.classifier, info.setting.dataset)
    setting = info.setting.replace(
        tested=evaluation.tested,
        validation=info.setting.validation or scores.hold_out is not None,
        transductive=info.setting.transductive or recipe.classifier.transductive,
        unlabelled=recipe.classifier.unlabelled,
        other_keys=info.setting.other_keys | other_protocol_keys(marks),
    )
    warnings = [*scores.warnings, *recipe.warnings, *_leak_warnings(info), *data_warnings]
    return Result(
        **scores.model_dump(exclude={"warnings"}),
        warnings=warnings,
        created=time.time(),
        incremental=recipe.classifier.model_dump(),
        classifier_code=classifier_code(recipe.classifier),
        citation=recipe.classifier.own_citation(),
        overrides=list(recipe.overrides),
        setting=setting,
        marks=marks,
        chosen_on_test=best_epoch,
    )


def _leak_warnings(info: RunInfo) -> list[str]:
    named = map(facts_of, [info.setting.dataset, info.setting.sessions_from or ""])
    is_seen = info.pretrained and any(facts and facts.part_of_imagenet for facts in named)
    return [SEEN_ON_IMAGENET] if is_seen else []
