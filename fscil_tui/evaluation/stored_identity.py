"""The identity of stored runs and results."""

from contextlib import suppress
from typing import TYPE_CHECKING

from fscil_tui.errors import InputError
from fscil_tui.migration.runs import derived_identity
from fscil_tui.recipe.identity import (
    Experiment,
    Identity,
    classifier_key,
)
from fscil_tui.store.records import Result, RunInfo
from fscil_tui.store.run import Run

if TYPE_CHECKING:
    from fscil_tui.evaluation.options import EvalOptions


def identity_of(run: Run, info: RunInfo) -> Identity:
    """Return a run's recorded identity, or derive one. Failing both, it matches no other run."""
    provenance = run.provenance()
    with suppress(InputError, OSError, ValueError, TypeError):
        if provenance.identity is not None:
            return Identity.model_validate(provenance.identity)
        if derived := derived_identity(run, info, provenance):
            return derived
    return Identity(images=str(run.path), features=str(run.path))


def experiment_of(identity: Identity, result: Result) -> Experiment:
    """Return what identifies a result: its training, its classifier and how it was scored."""
    draws = result.draws.fingerprint if result.draws else None
    sizes = (tuple(each) if isinstance(each, list) else each for each in (result.way, result.shot))
    evaluation = (result.base_only, result.hold_out, *sizes, draws)
    return Experiment(
        identity, classifier_key(result.incremental), result.classifier_code, evaluation
    )


def missing_record_error(run: Run, number: int, what: str) -> InputError:
    from fscil_tui.evaluation.options import EvalOptions  # it imports h5py

    command = eval_command(run, result := run.result(number), EvalOptions.of(result))
    return InputError(
        f"{run.name}@{number} was scored before {what} was recorded; score it again with: {command}"
    )


def eval_command(run: Run, result: Result, options: "EvalOptions") -> str:
    return run.command("eval", *result.overrides, *options.words())
