"""Storing a result, with the marks and warnings that say where it comes from."""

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
from fscil_tui.store.records import Result, RunInfo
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
    result = with_origin(evaluation.result, recipe, info, identity_of(run, info))
    result.warnings += run.provenance().data_warnings
    if result.on_own_protocol and not (result.base_only or result.overrides):
        with suppress(InputError):  # a damaged note must not cost the result
            result.chosen_on_test = run.best_epoch()
    keep_plugins(run, {"incremental": recipe.classifier.name})
    for name in result.metrics:
        keep_plugins(run, {"metric": name})
    can_predict = with_learner and result.on_own_protocol and not info.imported
    return run.add_result(
        result, evaluation.details, evaluation.save_learner if can_predict else None
    )


def with_origin(result: Result, recipe: EvalRecipe, info: RunInfo, identity: Identity) -> Result:
    """A copy with its whole setting, its marks, and warnings on what may flatter it."""
    marks = [Mark.of_fact("taught", info.parent.run)] if info.parent else []
    if info.setting.altered:
        marks.append(Mark.of_fact("altered"))
    marks += result.marks
    if isinstance(recipe.resolved, Recipe):
        marks += departures(recipe.resolved, identity, info.roles)
    else:
        marks += [Mark.of_fact("imported")]
        marks += classifier_marks(recipe.classifier, info.setting.dataset)
    setting = info.setting.replace(
        tested=result.setting.tested,
        validation=info.setting.validation or result.setting.validation,
        transductive=info.setting.transductive or recipe.classifier.transductive,
        unlabelled=recipe.classifier.unlabelled,
        other_keys=info.setting.other_keys | other_protocol_keys(marks),
    )
    origin = {
        "classifier_code": classifier_code(recipe.classifier),
        "citation": recipe.classifier.own_citation(),
        "overrides": list(recipe.overrides),
        "setting": setting,
        "marks": marks,
        "warnings": [*result.warnings, *recipe.warnings, *_leaks(info)],
    }
    return result.model_copy(update=origin)


def _leaks(info: RunInfo) -> list[str]:
    """Ways in which the backbone has seen what it is tested on."""
    named = map(facts_of, [info.setting.dataset, info.setting.sessions_from or ""])
    is_seen = info.pretrained and any(facts and facts.part_of_imagenet for facts in named)
    return [SEEN_ON_IMAGENET] if is_seen else []
