"""From what a user names and chooses to comparisons. Tables, plots and the dashboard start here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fscil_tui.components import suggest
from fscil_tui.data import DATA_SOURCES
from fscil_tui.errors import InputError
from fscil_tui.report.comparison import BACKBONE_KINDS, Comparison
from fscil_tui.report.labels import labelled, new_names, rows_called
from fscil_tui.report.metrics import metric_key
from fscil_tui.report.pooling import pooled
from fscil_tui.report.published import NONE, added_rows, bundled_rows, chosen_rows
from fscil_tui.report.references import Warn, headline_rows, named_rows
from fscil_tui.report.rows import DATASET_TITLES, Row, by_table
from fscil_tui.report.spread import with_pairs, with_seeds
from fscil_tui.store.store import Store

Tables = Mapping[str, Sequence[Row]]  # our results, under their table's label


@dataclass(frozen=True)
class Choices:
    """The options of `fscil compare`, which docs/tables.md describes."""

    dataset: str | None = None  # a table's label, or a name that several protocols share
    published: Sequence[str] = ()
    backbones: Sequence[str] = ()
    row_files: Sequence[Path] = ()
    metric: str = "all"
    labels: Sequence[str] | Mapping[str, str] = ()
    per_seed: bool = False
    gain: bool = False
    gain_of: str | None = None
    only_among: Sequence[str] = ()  # as `published`, but a data set need not have them
    keep_runs: bool = False  # only sweeps are pooled and labelled, as JSON and CSV promise


def comparisons_for(
    store: Store, references: Sequence[str], choices: Choices, warn: Warn
) -> list[Comparison]:
    """The named results, or else the headline result of every run that has one."""
    rows = named_rows(store, references, warn) if references else headline_rows(store, warn)
    rows = [replace(row, place=place) for place, row in enumerate(rows)]
    added, dataset = added_rows(choices.row_files), choices.dataset
    if dataset is not None:
        _check_dataset(dataset, rows, added, named=bool(references))
    tables = by_table([row for row in rows if dataset in (None, row.dataset)])
    if not tables and dataset:
        tables = {dataset: by_table(rows).get(dataset, [])}
    elif not tables:
        tables = {row.dataset: [] for row in added}
    if not (comparisons := compared(tables, choices, warn, added)):
        raise InputError(_why_empty(store, choices))
    return comparisons


def compared(
    tables: Tables, choices: Choices, warn: Warn, added: Sequence[Row] = ()
) -> list[Comparison]:
    added = _fitting(added, tables, warn)
    rows = [row for own in tables.values() for row in _our_rows(own, choices)]
    others = _other_rows(list(tables), choices, added, warn)
    has_sweep = any(origin.sweep for row in rows for origin in row.origins)
    if has_sweep and not choices.published:
        # A sweep's author has no use for a table that holds none of their rows.
        used = {(row.dataset, row.pretrained) for row in (*rows, *added)}
        others = [row for row in others if (row.dataset, row.pretrained) in used]
    rows = [*others, *_against_added(rows, added)]
    names = new_names(rows, choices.labels)
    renamed = [replace(row, name=names.get(id(row), row.name)) for row in rows]
    gainers = _gainers(rows, renamed, choices)
    return [table for label in tables for table in _tables_of(label, renamed, gainers)]


def _our_rows(rows: Sequence[Row], choices: Choices) -> list[Row]:
    metric = metric_key(choices.metric)
    rows = with_seeds([row.in_metric(metric) for row in rows])
    apart = [row for row in rows if choices.keep_runs and not row.origins[0].sweep]
    pools = pooled([row for row in rows if row.origins[0].sweep or not choices.keep_runs])
    in_order = sorted([*pools, *apart], key=lambda row: row.place)
    return labelled(in_order, per_seed=choices.per_seed, keep_runs=choices.keep_runs)


def _other_rows(
    datasets: Sequence[str], choices: Choices, added: Sequence[Row], warn: Warn
) -> list[Row]:
    if metric_key(choices.metric) == "accuracy":
        names = choices.published
        if choices.only_among:
            at_hand = {row.name for row in bundled_rows(datasets)}
            names = [NONE, *(name for name in choices.only_among if name in at_hand)]
        return chosen_rows(datasets, names, choices.backbones, added, warn)
    if added or choices.backbones or set(choices.published) - {NONE}:
        warn("published rows are left out: they give only the accuracy on all classes")
    return []


def _fitting(added: Sequence[Row], tables: Tables, warn: Warn) -> list[Row]:
    """A file may hold rows of other data sets too."""
    fitting = [row for row in added if row.dataset in tables]
    others = sorted({row.dataset for row in added} - set(tables))
    if others and not fitting:
        raise InputError(
            f"--rows has rows of {', '.join(others)}, but none of {' or '.join(tables)}; "
            "write that in its dataset column"
        )
    if unknown := [name for name in others if name not in DATASET_TITLES]:
        warn(f"left out the rows of {', '.join(unknown)}, since no run here is on that data set")
    for row in fitting:
        sessions = {len(ours.accuracy) for ours in tables[row.dataset] if ours.whole}
        if sessions and len(row.accuracy) not in sessions:
            raise InputError(
                f"--rows: {row.name} has {len(row.accuracy)} sessions, and the runs on "
                f"{row.dataset} have {max(sessions)}. Is a cell missing, or a decimal comma not "
                "in quotes?"
            )
    return fitting


def _against_added(rows: Sequence[Row], added: Sequence[Row]) -> list[Row]:
    """A user's row that replaces a published one is also what differences are from."""
    own = {(row.dataset, row.name): row for row in added}
    return [
        replace(row, reference=own.get((row.dataset, row.reference.name), row.reference))
        if row.reference
        else row
        for row in rows
    ]


def _gainers(rows: Sequence[Row], renamed: Sequence[Row], choices: Choices) -> list[Row]:
    """Of those in a table, the last is taken: never the best, which would choose on test data."""
    ours = [row for row in renamed if row.result]
    if choices.gain_of is None:
        if choices.gain and not ours:
            raise InputError("--gain needs one of our rows; name a run or a sweep")
        return [row for row in ours if row.whole] if choices.gain else []
    by_old_name = {id(row) for row in rows_called(choices.gain_of, rows)}
    found = rows_called(choices.gain_of, renamed) or [
        new for old, new in zip(rows, renamed, strict=True) if id(old) in by_old_name
    ]
    if not found:
        hint = suggest(choices.gain_of, [row.name for row in ours or renamed])
        raise InputError(f"--gain-of: no row is called {choices.gain_of!r}; {hint}")
    return found


def _tables_of(label: str, rows: Sequence[Row], gainers: Sequence[Row]) -> list[Comparison]:
    """Rows rise by their last session, as in the papers, so the best ends next to the prompt.

    For the same reason, a table that holds none of our results comes first.
    """
    others = [row for row in rows if row.dataset == label and not row.result]
    ours = with_pairs([row for row in rows if row.dataset == label and row.result])
    gaining = {(row.kind, row.name) for row in gainers if row.dataset == label}
    comparisons = []
    for kind in BACKBONE_KINDS:
        if table := [row for row in (*others, *ours) if row.pretrained == kind]:
            gain_of = next((row for row in table[::-1] if (row.kind, row.name) in gaining), None)
            table.sort(key=lambda row: row.last or 0.0)
            comparisons.append(Comparison(label, table, gain_of))
    return sorted(comparisons, key=lambda each: any(row.result for row in each.rows))


def _check_dataset(dataset: str, rows: Sequence[Row], added: Sequence[Row], *, named: bool) -> None:
    """Of a sweep on several data sets, one may be chosen. A named run must be on it."""
    labels = {*by_table(rows), *(row.dataset for row in rows)}
    for row in rows if named else []:
        origin = row.origins[0]
        if row.dataset != dataset and not (origin.sweep and dataset in labels):
            name = origin.sweep or origin.run.name
            raise InputError(f"{name} ran on {row.dataset}, not on {dataset}")
    known = {*DATASET_TITLES, *DATA_SOURCES.names(), *labels, *(row.dataset for row in added)}
    if dataset not in known:
        raise InputError(f"unknown data set {dataset!r}; {suggest(dataset, sorted(known))}")


def _why_empty(store: Store, choices: Choices) -> str:
    runs = f"{choices.dataset} run" if choices.dataset else "run"
    if choices.dataset in DATASET_TITLES:
        return f"{store.path} has no finished {runs}, and these options leave no published row"
    return (
        f"{store.path} has no finished {runs}. For published results alone, give --dataset one "
        f"of {', '.join(DATASET_TITLES)}"
    )
