"""Choosing, for each run that a sweep wants, a source: the run whose model it can take."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from fscil_tui.errors import InputError
from fscil_tui.evaluation.finding import has_runtime, is_sound
from fscil_tui.evaluation.stored_identity import identity_of
from fscil_tui.runner.reuse import Work, model_recipe_key
from fscil_tui.store.records import LIVE
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store


@dataclass(frozen=True)
class Wanted:
    work: Work
    recipe_key: str  # from `model_recipe_key`
    runtime: Mapping[str, object]  # all of its keys
    needed_runtime: Mapping[str, object]  # those that its source must have too


@dataclass(frozen=True)
class Source:
    run: str
    with_features: bool


def choose_sources(store: Store, wanted: Mapping[str, Wanted]) -> dict[str, Source]:
    """Return the source of each run that need not train, ordered so that sources come first.

    A source is a stored run that has its features, or else another of the sweep's runs.
    """
    unmade = [name for name in wanted if not store.run(name).has_features]
    stored, sources = _reusable_runs_by_key(store) if unmade else {}, {}
    stored_work, planned = cache(Work.of_run), defaultdict[str, list[str]](list)

    def priority(name: str) -> tuple[bool, int]:
        """Rank begun runs first, then those whose features cover the most images."""
        return not _has_begun(store.run(name)), -len(wanted[name].work.train_ids)

    for name in sorted(unmade, key=priority):
        own, run = wanted[name], store.run(name)
        # The best epoch can only be noted during training.
        if _can_take_model(run) and not own.runtime["report_best_epoch"]:
            offers = {
                other.name: work
                for other in stored.get(own.recipe_key, [])
                if (work := stored_work(other)) and _has_runtime(other, own.needed_runtime)
            }
            for other in [] if _has_begun(run) else planned[own.recipe_key]:
                if own.needed_runtime.items() <= wanted[other].runtime.items():
                    offers[other] = wanted[other].work
            if source := _best_source(offers, own.work):
                sources[name] = source
        if _can_be_source(run):
            planned[own.recipe_key].append(name)
    return sources


def _best_source(offers: Mapping[str, Work], wanted: Work) -> Source | None:
    features = (Source(n, True) for n, work in offers.items() if work.has_features_of(wanted))
    models = (Source(name, False) for name, work in offers.items() if work.has_model_of(wanted))
    return next(features, None) or next(models, None)


def _reusable_runs_by_key(store: Store) -> dict[str, list[Run]]:
    found = defaultdict(list)
    for run in (each for each in store.runs() if each.has_features):
        with suppress(InputError):
            if is_sound(run):
                info = run.info()
                found[model_recipe_key(identity_of(run, info), info.seed)].append(run)
    return found


def _has_runtime(run: Run, keys: Mapping[str, object]) -> bool:
    with suppress(InputError, OSError):
        return has_runtime(run, keys)
    return False


def _has_begun(run: Run) -> bool:
    """Whether the run has started. It may then take only a finished model."""
    return run.checkpoint_file.exists() or not _can_take_model(run)


def _can_take_model(run: Run) -> bool:
    """Whether the run is yet to be made, or is a sweep's unfinished run that is not live."""
    if not run.path.exists():
        return True
    with suppress(InputError):
        is_at_rest = run.status().state not in (*LIVE, "done", "damaged")
        return is_at_rest and bool(run.info().planned)
    return False


def _can_be_source(run: Run) -> bool:
    """Whether the run will make features. A live one with a source might await its follower."""
    if not run.path.exists():
        return True
    with suppress(InputError):
        state, source = run.status().state, run.info().model_from
        return state not in ("done", "damaged") and not (state in LIVE and source)
    return False
