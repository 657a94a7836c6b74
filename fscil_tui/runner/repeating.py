"""Starting a run, or going on with it when a requeued job repeats the command that made it."""

from collections.abc import Callable
from contextlib import suppress

from fscil_tui.data.fetching.data_folders import DataFolders
from fscil_tui.errors import InputError
from fscil_tui.evaluation.stored_identity import identity_of
from fscil_tui.recipe.differences import differing_keys
from fscil_tui.recipe.identity import Identity, classifier_code
from fscil_tui.recipe.idle_keys import checked_recipe
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.recipe.reference_weights import without_reference_images
from fscil_tui.recipe.schema import Recipe
from fscil_tui.runner.launching import Launch, create_run, prepare_resume
from fscil_tui.store.lifecycle import check_resumable
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.wording import first_few


def create_or_resume(store: Store, launch: Launch, tell: Callable[[str], None]) -> tuple[Run, bool]:
    """Return the run to carry out, and whether it is new.

    A run that has the name already is taken only if it is the same experiment.
    """
    if launch.name is None or launch.name not in store.names():
        checked_recipe(launch.recipe, launch.overrides)
        return create_run(store, launch), True
    run, recipe = store.run(launch.name), load_recipe(launch.recipe, launch.overrides)
    check_resumable(run)
    if others := _differing_inputs(store, run, launch, recipe):
        raise InputError(
            f"a run called {run.name!r} exists, and differs in {first_few(others)}; choose another "
            "--name, or remove it"
        )
    prepare_resume(store, run, launch.device, launch.images_folder(), launch.wait_turn)
    outcome = "it is finished" if run.status().state == "done" else "going on with it"
    tell(f"{run.name} exists and is the same experiment; {outcome}")
    return run, False


def _differing_inputs(store: Store, run: Run, launch: Launch, recipe: Recipe) -> list[str]:
    stored, has_started = None, bool(run.provenance().starts)
    with suppress(InputError):  # it is damaged, or of plug-ins that this command does not name
        stored = load_recipe(run.recipe_file) if run.info().has_own_data else None
    if stored is None:
        return ["its recipe"]
    keys = list(differing_keys([stored.model_dump(), recipe.model_dump()]))
    if has_started:  # its fingerprints decide, since a job's own copy of the images may move
        keys = [key for key in keys if key.removeprefix("data.") not in recipe.data.paths()]
    if run.info().base_only != launch.base_only:
        keys.append("--base-only")
    if keys or not has_started:
        return keys
    benchmark = recipe.data.load(DataFolders(store.data_folder, launch.data_folder))
    ours = Identity.of(recipe, without_reference_images(recipe, benchmark).fingerprints())
    theirs, number = identity_of(run, run.info()), run.headline_number()
    code = classifier_code(recipe.incremental)
    differs = {
        "its images or shots": (ours.images, ours.shots) != (theirs.images, theirs.shots),
        "its weight files": ours.files != theirs.files,
        "its code": (ours.settings, ours.code) != (theirs.settings, theirs.code),
        "its classifier's code": number is not None and run.result(number).classifier_code != code,
    }
    return [name for name, is_other in differs.items() if is_other]
