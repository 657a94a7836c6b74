"""Choosing the results that a comparison shows."""

from collections.abc import Callable, Sequence

from fscil_tui.components import suggest
from fscil_tui.data import DATA_SOURCES
from fscil_tui.errors import InputError
from fscil_tui.report.comparison import Comparison, compare
from fscil_tui.report.rows import DATASET_TITLES, Row, by_table, result_row
from fscil_tui.store.store import Store


def comparisons_for(
    store: Store, references: Sequence[str], dataset: str | None, warn: Callable[[str], None]
) -> list[Comparison]:
    """The named results, or else the headline result of every run that has one."""
    rows = _named_rows(store, references, dataset) if references else _headline_rows(store, warn)
    if dataset is not None:
        labels = {*by_table(rows), *(row.dataset for row in rows)}
        if dataset not in (known := sorted({*DATASET_TITLES, *DATA_SOURCES.names(), *labels})):
            raise InputError(f"unknown data set {dataset!r}; {suggest(dataset, known)}")
    comparisons = compare(rows, dataset)
    if not comparisons:
        raise InputError(
            f"{store.path} has no finished {dataset + ' ' if dataset else ''}run. For published "
            f"results alone, give --dataset one of {', '.join(DATASET_TITLES)}"
        )
    return comparisons


def _named_rows(store: Store, references: Sequence[str], dataset: str | None) -> list[Row]:
    rows = []
    for run, number in dict.fromkeys(map(store.find_finished, references)):
        rows.append(result_row(run, number))
        if dataset not in (None, rows[-1].dataset):
            raise InputError(f"{run.name} ran on {rows[-1].dataset}, not on {dataset}")
    return rows


def _headline_rows(store: Store, warn: Callable[[str], None]) -> list[Row]:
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
