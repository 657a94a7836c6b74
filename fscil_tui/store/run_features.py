"""Reading a run's features, and saying how to get them if they are missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from fscil_tui.store.features import FeatureSet, NoFeaturesError, read_features
from fscil_tui.store.restoring import RESTORE
from fscil_tui.store.run import Run


def stored_features(run: Run, *, only_labels: bool = False, mapped: bool = False) -> FeatureSet:
    """Read a run's features. If a pack left them out, they are extracted first."""
    if run.has_only_outline:
        if only_labels:
            return read_features(run.outline_file)
        if restore := RESTORE.get():
            restore(run)
    with explaining_absence(run):
        return read_features(run.features_file, only_labels=only_labels, mapped=mapped)


@contextmanager
def explaining_absence(run: Run) -> Iterator[None]:
    """Add to a NoFeaturesError how the run can get its features."""
    try:
        yield
    except NoFeaturesError as error:
        resume = run.command("resume")
        if run.has_only_outline:
            raise NoFeaturesError(
                f"{run.name} was packed without its features. Extract them with: {resume}"
            ) from None
        is_early = not run.features_file.exists() and not run.result_numbers()
        if is_early and run.info().has_own_data:
            raise NoFeaturesError(
                f"{run.name} has no features yet (it is {run.status().state}); let it finish, or "
                f"continue it with: {resume}"
            ) from None
        info, hint = run.info(), f"Rebuild it with: {resume}"
        if info.parent:
            hint = f"Teach its classes to {info.parent.run} again"
        elif info.imported:
            hint = "Import the features again"
        raise NoFeaturesError(f"{error}. {hint}") from None
