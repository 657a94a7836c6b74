"""Evaluating a run from its stored features. `run` and `eval` both end here."""

import shlex
import time
from collections.abc import Sequence

from fscil_tui.errors import InputError
from fscil_tui.pipeline.sessions import OnSession, run_sessions
from fscil_tui.recipe.differences import departures
from fscil_tui.recipe.layers import override_layer
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.recipe.schema import Recipe
from fscil_tui.store.features import read_features
from fscil_tui.store.records import Result
from fscil_tui.store.run import Run


def evaluation_recipe(run: Run, overrides: Sequence[str]) -> Recipe:
    for section in override_layer(overrides).values:
        if section != "incremental":
            raise InputError(
                f"eval cannot change {section!r}: the features are fixed. It takes "
                "incremental.* keys, such as incremental.name=class_mean"
            )
    return load_recipe(run.recipe_file, overrides)


def evaluate(
    run: Run,
    overrides: Sequence[str] = (),
    *,
    base_only: bool = False,
    on_session: OnSession = lambda session, metrics: None,
) -> int:
    """Run the sessions, keep the result beside the earlier ones, and return its number."""
    run.info()  # refuses a run from a newer version
    recipe = evaluation_recipe(run, overrides)
    if not run.features_file.exists():
        raise InputError(
            f"{run.name} has no features yet (it is {run.status().state}); let it finish, or "
            f"continue it with: fscil resume {shlex.quote(run.name)}"
        )
    started = time.perf_counter()
    features = read_features(run.features_file)
    sessions = run_sessions(
        features, recipe.incremental, base_only=base_only, on_session=on_session
    )
    by_metric = {
        metric: [vars(each)[metric] for each in sessions.metrics]
        for metric in vars(sessions.metrics[0])
    }
    result = Result(
        created=time.time(),
        incremental=recipe.incremental.model_dump(),
        overrides=list(overrides),
        marks=([] if features.standard_shots else ["other shots"]) + departures(recipe),
        base_only=base_only,
        warnings=sessions.warnings(),
        seconds=time.perf_counter() - started,
        chosen_on_test=None if overrides or base_only else run.best_epoch(),
        **by_metric,  # type: ignore[arg-type]
    )
    return run.add_result(result, sessions.details)
