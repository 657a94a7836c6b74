"""From the names of runs and sweeps to their results, as rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from fscil_tui.components import suggest
from fscil_tui.errors import InputError
from fscil_tui.evaluation.stored_identity import cell_result
from fscil_tui.recipe.loading import recipes_and_overrides
from fscil_tui.report.rows import Row, result_row, settings_in
from fscil_tui.store.records import Result
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import SWEEP_PREFIX, Cell, Sweep, sweep_file, sweep_names

Warn = Callable[[str], None]


def find_sweep(store: Store, reference: str, warn: Warn) -> Sweep | None:
    """None if the reference is for `Store.find_result`. Whatever names a run goes on doing so."""
    name, names = reference.removeprefix(SWEEP_PREFIX), sweep_names(store)
    if name == reference:
        with suppress(InputError):
            run = store.find(reference.partition("@")[0])
            if name in names:
                warn(f"{name} is taken as the run {run.name}; for the sweep, write sweep:{name}")
            return None
    if name in names:
        return Sweep.read(sweep_file(store, name))
    if name != reference:
        hint = suggest(name, names) if names else "the store has none"
        raise InputError(f"no sweep is called {name!r}; {hint}")
    if names and not any(each.startswith(name.partition("@")[0]) for each in store.names()):
        hint = suggest(name, [*names, *store.names()])
        if not hint.startswith("did you mean"):
            hint = f"the sweeps are {', '.join(names)}, and `fscil runs` lists the runs"
        raise InputError(f"no sweep and no run is called {name!r}; {hint}")
    return None


def named_rows(store: Store, references: Sequence[str], warn: Warn) -> list[Row]:
    """A row for each result, once."""
    rows: dict[tuple[str, int], Row] = {}
    for reference in references:
        if sweep := find_sweep(store, reference, warn):
            found = sweep_rows(store, sweep, warn)
        else:
            found = [result_row(*store.find_finished(reference))]
        for row in found:
            (origin,) = row.origins
            rows.setdefault((origin.run.name, origin.number), row)
    return list(rows.values())


def named_results(
    store: Store, references: Sequence[str], warn: Warn
) -> list[tuple[Run, int | None]]:
    """Each with its number, and also the runs that have no result yet."""
    found: list[tuple[Run, int | None]] = []
    for reference in references:
        if sweep := find_sweep(store, reference, warn):
            for cell, results in cell_results(store, sweep):
                numbers = {run.name: number for run, number in results}
                runs = (run for run in map(store.run, cell.runs) if run.path.exists())
                found += [(run, numbers.get(run.name)) for run in runs]
        else:
            found.append(store.find_result(reference))
    return list(dict.fromkeys(found))


def headline_rows(store: Store, warn: Warn) -> list[Row]:
    """Of every run that has a result."""
    rows = []
    for run in store.runs():
        try:
            if (number := run.headline_number()) is not None:
                rows.append(result_row(run, number))
            else:
                run.check_results()
        except InputError as error:
            warn(f"left out {run.name}: {error}")
    return rows


def sweep_rows(store: Store, sweep: Sweep, warn: Warn) -> list[Row]:
    rows, missing = [], 0
    for index, (cell, results) in enumerate(cell_results(store, sweep)):
        own = list(_readable_rows(results, warn))
        missing += len(cell.runs) - len(own)
        short = f"only {len(own)} of {len(cell.runs)} seeds have a result"
        for row in own:
            notes = row.notes if len(own) == len(cell.runs) else (*row.notes, short)
            rows.append(_as_of_cell(replace(row, notes=notes), sweep, index))
    if not rows:
        raise InputError(f"the sweep {sweep.name} has no result yet; repeat its command to go on")
    if missing:
        total = len(rows) + missing
        warn(f"the sweep {sweep.name} has {len(rows)} of its {total} results so far")
    return rows


def cell_results(store: Store, sweep: Sweep) -> Iterator[tuple[Cell, list[tuple[Run, int]]]]:
    """For each cell, the runs that have its result, and that result's number."""
    runs = {name: _ReadOnce(store.run(name).path) for name in sweep.run_names}
    for cell in sweep.cells:
        results: list[tuple[Run, int]] = []
        for run in (runs[name] for name in cell.runs):
            if result := cell_result(cell, run):
                results.append((run, run.number_of(result)))
        yield cell, results


@dataclass(frozen=True)
class _ReadOnce(Run):
    """Cells that differ only in their classifier share a run, and each searches its results."""

    _read: dict[int, Result] = field(default_factory=dict, compare=False)

    @cached_property
    def _numbers(self) -> list[int]:
        return super().result_numbers()

    def result_numbers(self) -> list[int]:
        return self._numbers

    def result(self, number: int) -> Result:
        if number not in self._read:
            self._read[number] = super().result(number)
        return self._read[number]

    def number_of(self, result: Result) -> int:
        return next(number for number, each in self._read.items() if each is result)


def _readable_rows(results: Sequence[tuple[Run, int]], warn: Warn) -> Iterator[Row]:
    for run, number in results:
        try:
            yield result_row(run, number)
        except InputError as error:
            warn(f"left out {run.name}: {error}")


def _as_of_cell(row: Row, sweep: Sweep, index: int) -> Row:
    """In the sweep's own words, since another sweep may have made the run."""
    (origin,) = row.origins
    recipes, overrides = recipes_and_overrides(sweep.words)
    values = dict(sweep.cells[index].values)
    recipe = values.pop("recipe", recipes[0] if recipes else origin.recipe)
    origin = replace(
        origin,
        recipe=recipe,
        settings=settings_in(overrides) | values,
        sweep=sweep.name,
        cell=index,
        swept=tuple(values),
    )
    return replace(row, origin=origin)
