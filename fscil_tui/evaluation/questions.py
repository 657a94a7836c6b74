"""A sweep's question: the rows that its scorings make, and the commands that fill them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from fscil_tui import plugins
from fscil_tui.errors import InputError
from fscil_tui.evaluation.finding import with_runs_found
from fscil_tui.migration.runs import finished_unrecorded
from fscil_tui.recipe.identity import classifier_key
from fscil_tui.store import NewerFormatError
from fscil_tui.store.records import EvalProtocol
from fscil_tui.store.store import Store
from fscil_tui.store.sweeps import SWEEP_PREFIX, Cell, ResolvedClassifier, Scoring, Sweep, by_key


def scored_cell(cell: Cell, scoring: Scoring, swept: Iterable[str] = ()) -> Cell:
    """Apply a scoring to a cell. Its overrides of the `swept` keys become the cell's values.

    A cell that was added since may have a classifier that the scoring has not met. It then gets
    no settings, and so no result, until that scoring is asked for again.
    """
    resolved, typed = _classifier_for(cell, scoring), by_key(scoring.overrides)
    is_renamed = resolved.incremental.get("name") != cell.incremental.get("name")

    def kept(own: dict[str, str]) -> dict[str, str]:
        gone = ("incremental",) if is_renamed else ()
        return {k: v for k, v in own.items() if k not in typed and not k.startswith(gone)}

    values = {key: value for key, value in typed.items() if key in (*swept, *cell.values)}
    overrides = [f"{key}={value}" for key, value in (kept(by_key(cell.overrides)) | typed).items()]
    return cell.model_copy(
        update={
            "values": kept(cell.values) | values,
            "overrides": overrides,
            "incremental": resolved.incremental,
            "classifier_code": resolved.classifier_code,
            "protocol": scoring.protocol,
            "metric_codes": scoring.metric_codes,
        }
    )


def current_scorings(sweep: Sweep) -> list[Scoring]:
    """Return the scorings with the latest one's draws. Rows on other shots would not compare."""
    return [s for s in sweep.scorings if _draws(s.protocol) == _draws(sweep.scorings[-1].protocol)]


def current_cells(sweep: Sweep) -> list[Cell]:
    """Return the rows of the sweep's table in `compare`, merging duplicate cells."""
    if not (scorings := current_scorings(sweep)):
        return sweep.cells
    own = [c for c in sweep.cells if _draws(c.protocol) == _draws(scorings[-1].protocol)]
    cells: dict[object, Cell] = {}
    for cell in own:
        cells.setdefault(_row_key(cell), cell)
    by_protocol = defaultdict(list)
    for scoring in scorings:
        by_protocol[repr(scoring.protocol)].append(scoring.overrides)
    varied = {protocol: varied_keys(each) for protocol, each in by_protocol.items()}
    for scoring in scorings:
        swept = varied[repr(scoring.protocol)]
        for cell in (scored_cell(each, scoring, swept) for each in sweep.cells):
            key = _row_key(cell)
            cells[key] = _merge_cells(cells[key], cell) if key in cells else cell
    return list(cells.values())


def varied_keys(cells: Iterable[Sequence[str]]) -> list[str]:
    """Return the keys that take several values across these lists of overrides."""
    values = defaultdict(set)
    for overrides in cells:
        for key, value in by_key(overrides).items():
            values[key].add(value)
    return [key for key in values if len(values[key]) > 1]


def sweep_command(store: Store, sweep: Sweep) -> str:
    """Return the command that makes the sweep's runs and their own results."""
    first, seeds = sweep.cells[0], ["--seeds", str(sweep.seeds)] * (sweep.seeds > 1)
    if sweep.kind == "suite":
        return _command_line(store, ["reproduce", sweep.source, *seeds])
    options = [*first.protocol.words(list(first.metric_codes)), "--name", sweep.name]
    verb = "eval" if sweep.kind == "grid" else "sweep"
    return _command_line(store, [verb, *sweep.words, *seeds, *options])


def scoring_command(store: Store, sweep: Sweep, scoring: Scoring) -> str:
    options = scoring.protocol.words(list(scoring.metric_codes))
    return _command_line(store, ["eval", reference_to(store, sweep), *scoring.words, *options])


def reference_to(store: Store, sweep: Sweep) -> str:
    """Return the sweep's name, prefixed if commands would take it for a run's."""
    is_clear = not any(name.startswith(sweep.name) for name in store.names())
    return sweep.name if is_clear else SWEEP_PREFIX + sweep.name


def earlier_sweep(store: Store, name: str) -> Sweep | None:
    """Return the stored sweep with its matching runs, or None if it is absent or damaged."""
    try:
        return with_runs_found(store, store.sweep(name))
    except NewerFormatError:
        raise
    except InputError:
        return None


def check_name_is_open(store: Store, sweep: Sweep) -> Sweep | None:
    """Refuse a name that a different sweep has. Return the sweep that this one continues."""
    if not (earlier := earlier_sweep(store, sweep.name)):
        return None
    if _continues(sweep, earlier):
        _refuse_dropping_unrecorded_runs(store, sweep, earlier)
        has_grid = any(each.needs_hold_out for each in earlier.scorings)
        if has_grid and not all(cell.holds_out for cell in sweep.cells):
            raise InputError(
                f"the sweep {sweep.name!r} is scored with a grid of settings, so it cannot gain "
                "rows on the test images; choose another --name"
            )
        return earlier
    if {*earlier.run_names} & {*store.names()}:
        remove = store.command("rm", SWEEP_PREFIX + sweep.name)
        raise InputError(
            f"the sweep {sweep.name!r} exists, and is: {' '.join(earlier.words)}. It may gain "
            f"rows, but not lose any. Choose another --name, or first run: {remove}. Either way, "
            "no model is trained again"
        )
    return None


def record_sweep(store: Store, sweep: Sweep) -> None:
    """Store the sweep, keeping any earlier scorings. The caller holds the queue's lock."""
    if earlier := check_name_is_open(store, sweep):
        sweep = sweep.model_copy(update={"scorings": earlier.scorings})
    store.sweeps_folder.mkdir(parents=True, exist_ok=True)
    sweep.write(store.sweep_file(sweep.name))


def record_scorings(store: Store, name: str, scorings: list[Scoring]) -> None:
    """Add scorings to a sweep. Each replaces any that asks for the same."""
    from fscil_tui.store.lifecycle import queue_lock  # slow to import, for a plain `eval`

    def keys_of(each: Scoring) -> set[str]:
        classifiers = {classifier_key(own.incremental) for own in each.classifiers}
        overrides = by_key(each.overrides).items()
        return {repr((sorted(own), each.protocol)) for own in (overrides, classifiers)}

    new = {key for each in scorings for key in keys_of(each)}
    with queue_lock(store):
        sweep = Sweep.read(file := store.sweep_file(name))
        kept = [each for each in sweep.scorings if keys_of(each).isdisjoint(new)]
        sweep.scorings = [*kept, *scorings]
        sweep.write(file)


def _classifier_for(cell: Cell, scoring: Scoring) -> ResolvedClassifier:
    below = classifier_key(cell.incremental)
    for each in scoring.classifiers:
        if each.dataset in ("", cell.dataset) and classifier_key(each.below) == below:
            return each
    return ResolvedClassifier(below=cell.incremental, incremental={})


def _draws(protocol: EvalProtocol) -> object:
    """Return the settings that decide which shots are drawn."""
    return protocol.draws, protocol.draw_seed, protocol.shuffle_classes


def _row_key(cell: Cell) -> tuple[object, ...]:
    classifier = classifier_key(cell.incremental) if cell.incremental else tuple(cell.overrides)
    return tuple(cell.runs), classifier, cell.classifier_code, cell.protocol.model_dump_json()


def _merge_cells(cell: Cell, same: Cell) -> Cell:
    overrides = [f"{k}={v}" for k, v in by_key([*cell.overrides, *same.overrides]).items()]
    return cell.model_copy(
        update={
            "values": cell.values | same.values,
            "overrides": overrides,
            "metric_codes": cell.metric_codes | same.metric_codes,
        }
    )


def _command_line(store: Store, arguments: list[str]) -> str:
    return store.command(*arguments, *plugins.options())


def _continues(sweep: Sweep, earlier: Sweep) -> bool:
    """Whether a sweep has the earlier one's arguments, or all of its runs and classifiers."""

    def asked(each: Sweep) -> set[tuple[str, str]]:
        return {(run, classifier_key(c.incremental)) for c in each.cells for run in c.runs}

    if sweep.kind != earlier.kind:
        return False
    return sweep.words == earlier.words or asked(earlier) <= asked(sweep)


def _refuse_dropping_unrecorded_runs(store: Store, sweep: Sweep, earlier: Sweep) -> None:
    dropped = map(store.run, {*earlier.run_names} - {*sweep.run_names})
    if any(map(finished_unrecorded, dropped)):
        compare = store.command("compare", reference_to(store, sweep))
        raise InputError(
            f"the sweep {sweep.name!r} has finished runs that did not record their code and "
            f"weights, and they may not be today's. Show them with `{compare}`, "
            "or choose another --name to train anew"
        )
