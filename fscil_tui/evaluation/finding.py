"""Finding the stored runs and results that a sweep asks for."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from fscil_tui.errors import InputError
from fscil_tui.evaluation.stored_identity import identity_of
from fscil_tui.migration.runs import may_have_misread_weights
from fscil_tui.recipe.identity import classifier_key, digest
from fscil_tui.recipe.stored import classifier_settings, stored_layer, training_recipe
from fscil_tui.store.records import LIVE, EvalProtocol, Result
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import Cell, Sweep, Training, is_named_by_sweep


class StoredRuns:
    def __init__(self, store: Store) -> None:
        self._store = store

    def find(
        self, wanted: Training, preferred: Collection[str] = (), classifier: str | None = None
    ) -> Run | None:
        """Return the best matching run: a finished one, then a preferred one, then the furthest.

        A user's unfinished run matches only if it has the `classifier`, a `classifier_key`.
        """
        ranks = {}
        for run in dict.fromkeys(self._candidates(wanted)):
            with suppress(InputError, OSError):
                status, is_own = run.status(), run.name == wanted.own_name
                is_done, is_preferred = status.state == "done", run.name in preferred
                if is_own or is_preferred or is_named_by_sweep(run.name):
                    serves = is_own or _fits(run, wanted)
                else:
                    goes_on = status.state not in ("failed", "damaged")
                    serves = is_done or (goes_on and _classifier_key_of(run) == classifier)
                    serves = serves and _fits(run, wanted) and is_sound(run)
                if serves:
                    ranks[run] = (is_done, is_preferred, is_own, status.progress)
        return max(ranks, key=ranks.__getitem__, default=None)

    def _candidates(self, wanted: Training) -> Iterator[Run]:
        yield from self._runs_by_identity.get((wanted.identity, wanted.seed), [])
        if (own := self._store.run(wanted.own_name)).path.exists():
            yield own

    @cached_property
    def _runs_by_identity(self) -> dict[tuple[str, int], list[Run]]:
        found = defaultdict(list)
        for run in self._store.runs():
            with suppress(InputError):
                if (info := run.info()).has_own_data:
                    found[info.planned or identity_of(run, info).key, info.seed].append(run)
        return found


def with_runs_found(store: Store, sweep: Sweep) -> Sweep:
    """Return the sweep with its matching runs. A missing run has the name that it would get."""
    stored = StoredRuns(store)

    def find(name: str, wanted: Training) -> str:
        if store.run(name).status().state in ("done", *LIVE):
            return name
        found = stored.find(wanted, [name])
        return found.name if found else wanted.own_name

    return sweep.with_runs(find)


def has_runtime(run: Run, keys: Mapping[str, object]) -> bool:
    """Tell whether the run's `runtime` section has these values."""
    runtime = training_recipe(stored_layer(run.recipe_file)).runtime
    return runtime.model_dump(include=set(keys)) == keys


def is_sound(run: Run) -> bool:
    """Whether a run may serve a sweep that did not name it."""
    return not may_have_misread_weights(run, identity_of(run, run.info()))


@dataclass(frozen=True)
class ReadOnce(Run):
    """A run that caches its results, since many cells may search them."""

    _results: dict[int, Result] = field(default_factory=dict, compare=False)
    _protocols: dict[str, EvalProtocol] = field(default_factory=dict, compare=False)

    @cached_property
    def _numbers_by_classifier(self) -> dict[str, list[int]]:
        numbers = defaultdict(list)
        for number in self.result_numbers():
            with suppress(InputError):
                numbers[classifier_key(self.result(number).incremental)].append(number)
        return numbers

    @cached_property
    def _cached_numbers(self) -> list[int]:
        return super().result_numbers()

    def result_numbers(self) -> list[int]:
        return self._cached_numbers

    def result(self, number: int) -> Result:
        if number not in self._results:
            self._results[number] = super().result(number)
        return self._results[number]

    def note(self, number: int) -> None:
        """Add a newly stored result to the cache."""
        self._numbers_by_classifier[classifier_key(self.result(number).incremental)].append(number)
        self._cached_numbers.append(number)

    def answer_to(self, cell: Cell) -> int | None:
        """Find the first whole result with the cell's classifier, protocol and metrics."""
        for number in self._numbers_by_classifier[classifier_key(cell.incremental)]:
            result = self.result(number)
            if (
                cell.classifier_code in (None, result.classifier_code)
                and _has_metrics(result, cell)
                and not self._stopped_after_base(result)
                and result.protocol in (cell.protocol, self._as_recorded(cell.protocol))
            ):
                return number
        return None

    def _stopped_after_base(self, result: Result) -> bool:
        return result.base_only and self.info().stopped_after_base(result)

    def _as_recorded(self, asked: EvalProtocol) -> EvalProtocol:
        """Return the protocol as results store it: without the run's own way, shot or hold-out."""
        if not (asked.way or asked.shot or asked.validation):
            return asked
        if (key := asked.model_dump_json()) not in self._protocols:
            from fscil_tui.evaluation.options import EvalOptions  # these two import h5py
            from fscil_tui.evaluation.stored_runs import eval_inputs

            self._protocols[key] = asked
            with suppress(InputError):
                inputs = eval_inputs(self, EvalOptions(**dict(asked)), only_labels=True)
                update = {"validation": False, **inputs.departures()}
                self._protocols[key] = asked.model_copy(update={"way": None, "shot": None} | update)
        return self._protocols[key]


def _has_metrics(result: Result, cell: Cell) -> bool:
    return all(
        name in result.metrics and code in (None, result.metrics[name].code)
        for name, code in cell.metric_codes.items()
    )


def _fits(run: Run, wanted: Training) -> bool:
    """Whether the run has the wanted runtime keys, and any classifier that trains on images."""
    if wanted.on_images:
        own = (each.classifier_code for each in run.results().values() if not each.overrides)
        if digest([_classifier_key_of(run), next(own, None)]) != wanted.on_images:
            return False
    return has_runtime(run, wanted.runtime)


def _classifier_key_of(run: Run) -> str:
    return classifier_key(classifier_settings(stored_layer(run.recipe_file)))
