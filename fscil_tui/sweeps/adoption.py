"""Finding the stored run that already is what a sweep would train."""

from collections import defaultdict
from contextlib import suppress
from functools import cached_property

from fscil_tui.errors import InputError
from fscil_tui.evaluation.stored_identity import identity_of
from fscil_tui.recipe.identity import Identity, classifier_key, sessions_on_images
from fscil_tui.recipe.layers import flatten
from fscil_tui.recipe.schema import Recipe
from fscil_tui.recipe.stored import stored_layer, training_recipe
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import is_named_by_sweep


class StoredRuns:
    def __init__(self, store: Store) -> None:
        self._store = store

    def same_experiment(self, recipe: Recipe, identity: Identity, seed: int) -> list[Run]:
        """Whatever their names and `runtime` keys. Finished ones come first, then the furthest."""
        statuses = {run: run.status() for run in self._by_identity.get((identity.key, seed), [])}
        usable = [run for run, each in statuses.items() if each.state not in ("failed", "damaged")]
        if sessions_on_images(recipe.incremental):
            usable = [run for run in usable if _has_trained_sessions_of(run, recipe)]
        return sorted(usable, key=lambda r: (statuses[r].state != "done", -statuses[r].progress))

    def moved_twin(self, recipe: Recipe, identity: Identity, seed: int) -> Run | None:
        """A sweep's run that has another name only because its files lay elsewhere."""
        for run in self.same_experiment(recipe, identity, seed):
            with suppress(InputError, OSError):
                runtime = training_recipe(stored_layer(run.recipe_file)).runtime
                if is_named_by_sweep(run.name) and runtime == recipe.runtime:
                    return run
        return None

    @cached_property
    def _by_identity(self) -> dict[tuple[str, int], list[Run]]:
        found = defaultdict(list)
        for run in self._store.runs():
            with suppress(InputError):
                info = run.info()
                found[identity_of(run, info).key, info.seed].append(run)
        return found


def _has_trained_sessions_of(run: Run, recipe: Recipe) -> bool:
    wanted = sessions_on_images(recipe.incremental)
    own = (result for result in run.results().values() if not result.overrides)
    return any([classifier_key(each.incremental), each.classifier_code] == wanted for each in own)


def predates_code_records(run: Run, recipe: Recipe) -> bool:
    """Whether version 0.1.0 trained the run, with the values that its plug-ins resolve to today."""
    provenance = run.provenance()
    if not provenance or "identity" in provenance:
        return False
    try:
        stored = flatten(stored_layer(run.recipe_file).values)
    except (InputError, OSError):
        return False
    today = flatten(recipe.model_dump(include={"data", "backbone", "method"}))
    return all(stored.get(key, value) == value for key, value in today.items())


def vouch_for(run: Run, identity: Identity) -> None:
    """Take today's code for that of such a run, so that at least the next edit is noticed."""
    run.write_provenance(run.provenance() | {"identity": identity.model_dump()})
