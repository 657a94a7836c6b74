"""Evaluating a run from its stored features. `run`, `eval` and `sweep` all end here."""

from collections.abc import Sequence
from dataclasses import replace

from fscil_tui.errors import InputError
from fscil_tui.evaluation.options import EvalOptions
from fscil_tui.evaluation.recipes import EvalRecipe, evaluation_recipe
from fscil_tui.evaluation.results import keep_result
from fscil_tui.evaluation.scoring import OnProgress, Testbed, score
from fscil_tui.evaluation.sessions import OnSession
from fscil_tui.evaluation.setting import Setting
from fscil_tui.store.features import stored_features
from fscil_tui.store.run import Run

OWN_PROTOCOL = EvalOptions()


def evaluate(
    run: Run,
    classifier: Sequence[str] | EvalRecipe = (),
    *,
    base_only: bool = False,
    on_session: OnSession = lambda session, metrics: None,
    options: EvalOptions = OWN_PROTOCOL,
    on_progress: OnProgress = lambda done, total: None,
) -> int:
    """Run the sessions, keep the result beside the earlier ones, and return its number.

    `classifier` is `incremental.*` words, or a recipe that is already resolved.
    """
    info = run.info()
    recipe = (
        classifier if isinstance(classifier, EvalRecipe) else evaluation_recipe(run, classifier)
    )
    scores = score(
        testbed_of(run, options),
        recipe.classifier,
        base_only=base_only,
        on_session=on_session,
        on_progress=on_progress,
    )
    return keep_result(run, info, recipe, scores)


def testbed_of(run: Run, options: EvalOptions) -> Testbed:
    if Setting.of_run(run.info()).validation:
        if options.hold_out:
            raise InputError(
                f"{run.name} was trained with data.hold_out, so its own protocol is the "
                "validation one; leave out --hold-out"
            )
        options = replace(options, validation=False)
    return Testbed.of(stored_features(run), options)


def is_on_validation(run: Run, options: EvalOptions) -> bool:
    """Whether such an evaluation reads no test image."""
    return options.on_validation or Setting.of_run(run.info()).validation
