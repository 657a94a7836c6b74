"""Read the store's results as rows, by the names of runs and sweeps."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from fscil_tui.components import suggest
from fscil_tui.errors import InputError
from fscil_tui.evaluation.finding import ReadOnce, with_runs_found
from fscil_tui.evaluation.intervals import Spread
from fscil_tui.evaluation.questions import (
    current_cells,
    current_scorings,
    scored_cell,
    scoring_command,
    sweep_command,
)
from fscil_tui.evaluation.setting import setting_of
from fscil_tui.report.labels import Label
from fscil_tui.report.published.papers import published_row
from fscil_tui.report.rows import DRAWS, Origin, SeedRow, best_epoch_note
from fscil_tui.report.table import Note
from fscil_tui.store.marks import is_variant
from fscil_tui.store.records import Result, RunInfo
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import SWEEP_PREFIX, Cell, Sweep, by_key

log = logging.getLogger(__name__)


def result_row(run: Run, number: int) -> SeedRow:
    (row,) = result_rows(run, [number])
    return row


def result_rows(run: Run, numbers: Iterable[int]) -> Iterator[SeedRow]:
    """Yield a row for each result, reading the run's own files once."""
    info, headline = run.info(), run.headline_number()
    for number in numbers:
        result = run.result(number)
        setting = setting_of(run, info, result)
        paper = published_row(setting.label(), info.published_as)
        fits = paper and (result.base_only or len(result.accuracy) == len(paper.accuracy))
        overrides = _overrides(info, result)
        yield SeedRow(
            label=Label(run.name if number == headline else f"{run.name}@{number}"),
            setting=setting,
            backbone=info.backbone,
            accuracy=tuple(result.accuracy),
            source="this store, imported" if info.imported else f"this store, seed {info.seed}",
            notes=_notes(result),
            pretrained=info.pretrained,
            reference=paper if fits and not is_variant(result.marks) else None,
            harmonic_mean=result.harmonic_mean[-1],
            novel_only=result.novel_only_accuracy[-1],
            training_seed=info.seed,
            stored=Origin(run, info, number, result, setting, info.source, overrides),
        )


def protocol_notes(result: Result) -> list[Note]:
    """Say how `eval` varied this result's protocol."""
    notes = []
    if held := result.hold_out:
        notes.append(Note(f"validation on training images, with {held} held-out base classes"))
    if draws := result.draws:
        text = f"mean of {Spread.of_draws(draws).samples}, from {draws.pool} images a class"
        notes.append(Note(text, key=DRAWS))
    return notes


def named_rows(store: Store, references: Sequence[str]) -> list[SeedRow]:
    """Return the rows of the named runs and sweeps, without repeats."""
    rows: dict[tuple[str, int], SeedRow] = {}
    for reference in references:
        if sweep := find_sweep(store, reference):
            found = _sweep_rows(store, sweep)
        else:
            found = [result_row(*store.find_finished(reference))]
        for row in found:
            (origin,) = row.origins
            rows.setdefault((origin.run.name, origin.number), row)
    return list(rows.values())


def named_results(store: Store, references: Sequence[str]) -> list[tuple[Run, int | None]]:
    """Return the named runs and sweeps' runs, each with its result's number or None."""
    found: list[tuple[Run, int | None]] = []
    for reference in references:
        if sweep := find_sweep(store, reference):
            for cell, results in _cell_results(store, [*sweep.cells, *current_cells(sweep)]):
                numbers = {run.name: number for run, number in results}
                runs = (run for run in map(store.run, cell.runs) if run.path.exists())
                found += [(run, numbers.get(run.name)) for run in runs]
        else:
            found.append(store.find_result(reference))
    return list(dict.fromkeys(found))


def headline_rows(store: Store) -> list[SeedRow]:
    """Return a row for each run's own result: the one that `RUN` means without @N."""
    rows = []
    for run in store.runs():
        try:
            if (number := run.headline_number()) is not None:
                rows.append(result_row(run, number))
            else:
                run.check_results()
        except InputError as error:
            log.warning("left out %s: %s", run.name, error)
    return rows


def cell_rows(
    store: Store, sweep: Sweep, cells: Sequence[Cell]
) -> Iterator[tuple[Cell, list[SeedRow]]]:
    """Yield each cell with a row for each seed that has its result."""
    for index, (cell, results) in enumerate(_cell_results(store, cells)):
        rows = []
        for run, number in results:
            try:
                rows.append(_in_cell(result_row(run, number), sweep, index, cell))
            except InputError as error:
                log.warning("left out %s: %s", run.name, error)
        yield cell, rows


def find_sweep(store: Store, reference: str) -> Sweep | None:
    """Return the sweep that a reference names, or None for a run, which wins if both fit."""
    name, names = reference.removeprefix(SWEEP_PREFIX), store.sweep_names()
    if name == reference:
        with suppress(InputError):
            run = store.find(reference.partition("@")[0])
            if name in names:
                hint = f"for the sweep, write sweep:{name}"
                log.warning("%s is taken as the run %s; %s", name, run.name, hint)
            return None
    if name in names or name != reference:
        return with_runs_found(store, store.sweep(store.find_sweep_file(name).stem))
    if names and not any(each.startswith(name.partition("@")[0]) for each in store.names()):
        hint = suggest(name, [*names, *store.names()])
        if not hint.startswith("did you mean"):
            hint = f"the sweeps are {', '.join(names)}; `{store.command('runs')}` lists the runs"
        raise InputError(f"no sweep and no run is called {name!r}; {hint}")
    return None


def _sweep_rows(store: Store, sweep: Sweep) -> list[SeedRow]:
    """Return the rows of a sweep's latest `eval`, or else its own, and warn of any missing."""
    cells = current_cells(sweep)
    rows, total = _rows_noting_gaps(store, sweep, cells), sum(len(each.runs) for each in cells)
    if len(rows) == total:
        return rows
    commands = " && ".join(_commands_for_the_rest(store, sweep))
    if rows:
        share = f"{len(rows)} of its {total} results"
        log.warning("the sweep %s has %s; for the rest, run: %s", sweep.name, share, commands)
    elif sweep.scorings and (rows := _rows_noting_gaps(store, sweep, sweep.cells)):
        lack = "the results of its latest eval, so these are its own"
        log.warning("the sweep %s lacks %s; for those, run: %s", sweep.name, lack, commands)
    else:
        raise InputError(f"the sweep {sweep.name} has no result yet; run: {commands}")
    return rows


def _rows_noting_gaps(store: Store, sweep: Sweep, cells: Sequence[Cell]) -> list[SeedRow]:
    rows = []
    for cell, own in cell_rows(store, sweep, cells):
        short = f"only {len(own)} of {len(cell.runs)} runs have a result"
        for row in own:
            notes = row.notes if len(own) == len(cell.runs) else (*row.notes, Note(short))
            rows.append(replace(row, notes=notes))
    return rows


def _commands_for_the_rest(store: Store, sweep: Sweep) -> list[str]:
    def has_gaps(cells: Sequence[Cell]) -> bool:
        return any(len(found) < len(cell.runs) for cell, found in _cell_results(store, cells))

    commands = [sweep_command(store, sweep)] if has_gaps(sweep.cells) else []
    for scoring in current_scorings(sweep):
        if has_gaps([scored_cell(cell, scoring) for cell in sweep.cells]):
            commands.append(scoring_command(store, sweep, scoring))
    return list(dict.fromkeys(commands))


def _cell_results(
    store: Store, cells: Sequence[Cell]
) -> Iterator[tuple[Cell, list[tuple[Run, int]]]]:
    """Yield each cell with its results, as (run, number)."""
    runs = {name: ReadOnce(store.run(name).path) for cell in cells for name in cell.runs}
    for cell in cells:
        numbers = ((runs[name], runs[name].answer_to(cell)) for name in cell.runs)
        yield cell, [(run, number) for run, number in numbers if number]


def _in_cell(row: SeedRow, sweep: Sweep, index: int, cell: Cell) -> SeedRow:
    """Give a row this cell's recipe and overrides, since anyone may have made the run."""
    (origin,) = row.origins
    origin = replace(
        origin,
        recipe=cell.typed_recipe or origin.recipe,
        overrides=cell.typed_keys,
        _further={},
        sweep=sweep.name,
        parts=None if cell.parts is None else tuple(cell.parts),
        in_grid=sweep.kind == "grid",
        cell=index,
        swept=tuple(key for key in cell.values if key != "recipe"),
    )
    return replace(row, stored=origin)


def _notes(result: Result) -> tuple[Note, ...]:
    before = [*[Note("base session only")] * result.base_only, *protocol_notes(result)]
    after = list(result.warnings)
    if best := result.chosen_on_test:
        after.append(best_epoch_note(best.epoch, best.accuracy[-1], result.accuracy[-1]))
    return (*before, *map(Note.of, result.marks), *map(Note, after))


def _overrides(info: RunInfo, result: Result) -> dict[str, str]:
    """Merge the run's overrides and the result's. A new classifier drops the old one's keys."""
    of_run, of_result = by_key(info.overrides), by_key(result.overrides)
    if "incremental.name" in of_result:
        of_run = {key: value for key, value in of_run.items() if not key.startswith("incremental")}
    return of_run | of_result
