"""Evaluating a stored run with one classifier."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from fscil_tui.classifiers import Classifier
from fscil_tui.errors import InputError
from fscil_tui.evaluation.draws import OnProgress
from fscil_tui.evaluation.finished_draws import FinishedDraws
from fscil_tui.evaluation.options import EvalInputs, EvalOptions
from fscil_tui.evaluation.recipes import evaluation_recipe
from fscil_tui.evaluation.results import keep_result
from fscil_tui.evaluation.scoring import score
from fscil_tui.recipe.idle_keys import Resolved, refuse_idle_keys
from fscil_tui.sessions.loop import OnSession, SessionLearner
from fscil_tui.sessions.on_features import FeatureLearner
from fscil_tui.store.run import Run
from fscil_tui.store.run_features import stored_features

# A learner on images needs the run's model and data, which only a higher layer can load.
BuildLearner = Callable[[EvalInputs, Classifier], SessionLearner]

OWN_PROTOCOL = EvalOptions()


def on_features(inputs: EvalInputs, classifier: Classifier) -> SessionLearner:
    return FeatureLearner(inputs.features, classifier)


def evaluate(
    run: Run,
    overrides: Sequence[str] = (),
    *,
    options: EvalOptions = OWN_PROTOCOL,
    base_only: bool = False,
    build_learner: BuildLearner = on_features,
    on_session: OnSession = lambda number, metrics: None,
    on_progress: OnProgress = lambda done, total: None,
) -> int:
    """Score the run with `incremental.*` overrides, store the result, and return its number."""
    info, recipe = run.info(), evaluation_recipe(run, overrides)
    refuse_idle_keys([Resolved(recipe.resolved, overrides)])
    inputs = eval_inputs(run, options)
    finished = FinishedDraws(run, recipe.classifier, options)
    evaluation = score(
        inputs,
        build_learner(inputs, recipe.classifier),
        base_only=base_only,
        on_session=on_session,
        on_progress=on_progress,
        finished=finished,
    )
    number = keep_result(run, info, recipe, evaluation)
    finished.remove()
    return number


def eval_inputs(run: Run, options: EvalOptions, *, only_labels: bool = False) -> EvalInputs:
    options.check_validation(run.info())
    if run.info().setting.validation:
        if options.hold_out:
            raise InputError(
                f"{run.name} was trained with data.hold_out, so its own protocol is the "
                "validation one; leave out --hold-out"
            )
        options = replace(options, validation=False)
    return EvalInputs.of(stored_features(run, only_labels=only_labels, mapped=True), options)


def is_on_validation(run: Run, options: EvalOptions) -> bool:
    """Whether the evaluation reads no test image."""
    return options.on_validation or run.info().setting.validation
