"""Turn the names and options that a user gives into comparisons.

`compare`, `plot`, the API and the dashboard all start here.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from fscil_tui.components import choose_from, suggest
from fscil_tui.data import DATA_SOURCES
from fscil_tui.data.source import benchmarks
from fscil_tui.errors import InputError
from fscil_tui.metrics import metric_key
from fscil_tui.report.published.measured import bundled_rows
from fscil_tui.report.published.papers import added_rows, bare, dataset_called, published_rows
from fscil_tui.report.results.columns import columns_of, measure_at_once
from fscil_tui.report.results.comparison import BACKBONE_KINDS, Comparison
from fscil_tui.report.results.pooling import pooled
from fscil_tui.report.results.renaming import renamed, rows_called, rows_with_classifier
from fscil_tui.report.results.row_names import (
    labelled,
    with_changes_from_namesake,
    with_unnamed_changes,
)
from fscil_tui.report.results.same_table import by_table
from fscil_tui.report.results.stored import headline_rows, named_rows
from fscil_tui.report.rows import PublishedRow, Row, SeedRow
from fscil_tui.store.store import Store
from fscil_tui.wording import counted, first_few, in_words

log = logging.getLogger(__name__)

ALL, NONE, REPRODUCED = "all", "none", "reproduced"  # values of --published
LANDMARKS = ("CEC", "CLOM", "CTRL-FSCIL", "NC-FSCIL")  # the published curves drawn by default

Tables = Mapping[str, Sequence[SeedRow]]  # our results, under their table's label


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
    against: str | None = None
    only_among: Sequence[str] = ()  # the published rows to keep, if any, besides our rows' own
    for_a_paper: bool = False  # leave out our reproductions, unless `published` asks for them
    ablation: bool = False
    runs_apart: bool = False  # pool only sweeps, so that each named run gets its own panel

    @property
    def wanted(self) -> set[str]:
        """The values of `published`, whatever their case."""
        return {name.strip().casefold() for name in self.published}

    @property
    def by_session(self) -> str:
        """The key of the metric that the rows hold for each session."""
        return "accuracy" if columns_of(self.metric) else metric_key(self.metric)


def comparisons_for(store: Store, references: Sequence[str], choices: Choices) -> list[Comparison]:
    """Compare the named results, or else the headline result of every run that has one."""
    rows = named_rows(store, references) if references else headline_rows(store)
    rows = [replace(row, place=place) for place, row in enumerate(rows)]
    added, dataset = added_rows(choices.row_files), choices.dataset
    if dataset is not None:
        if dataset not in {*DATA_SOURCES.built_in, *(row.dataset for row in rows)}:
            dataset = dataset_called(dataset)
        _check_dataset(dataset, rows, added, named=bool(references))
    tables = by_table([row for row in rows if dataset in (None, row.dataset)])
    if not tables and dataset:
        tables = {dataset: by_table(rows).get(dataset, [])}
    elif not tables:
        tables = {row.dataset: [] for row in added}
    has_sweep = any(row.origins[0].sweep for row in rows)
    only_ours = has_sweep or bool(references and not (choices.backbones or choices.only_among))
    if not (comparisons := compared(tables, choices, added, only_our_tables=only_ours)):
        raise InputError(_why_empty(store, choices))
    return comparisons


def compared(
    tables: Tables,
    choices: Choices,
    added: Sequence[PublishedRow] = (),
    *,
    only_our_tables: bool = False,
) -> list[Comparison]:
    """Compare our rows, which `by_table` has grouped, with the published and the added ones.

    `only_our_tables` yields to `--published all`, and to a row that is asked for by its name.
    """
    if choices.per_seed:  # a cell's class orders are then rows of their own
        ours = [replace(r, setting=r.origins[0].setting) for own in tables.values() for r in own]
        tables = by_table(ours, per_seed=True) or tables
    added = _checked_added_rows(added, tables)
    rows = [row for own in tables.values() for row in _our_rows(own, choices)]
    if choices.only_among:
        papers = (row.origins[0].info.published_as for row in rows)
        choices = replace(choices, only_among=[*choices.only_among, *filter(None, papers)])
    others = _other_rows(list(tables), choices, added)
    if only_our_tables and ALL not in choices.wanted:
        asked = (row for row in others if row.name.casefold() in choices.wanted)
        used = {(row.dataset, row.pretrained) for row in (*rows, *added, *asked)}
        others = [row for row in others if (row.dataset, row.pretrained) in used]
    rows = [*others, *_with_added_references(rows, added)]
    named, titles = renamed(rows, choices.labels)
    named = list(map(with_changes_from_namesake, named))
    gainers = _gain_candidates(rows, named, choices)
    measure_at_once(named, columns_of(choices.metric))
    found = (table for label in tables for table in _comparisons_of(label, named, gainers, choices))
    return [replace(each, is_ablation=choices.ablation, titles=titles) for each in found]


def what_else(store: Store, tables: Sequence[Comparison]) -> list[str]:
    """Return hints on what a comparison of named runs leaves out, and how to get it."""
    rows = [row for each in tables for row in each.rows]
    shown, hints = {each.key for row in rows for each in row.each_seed}, []
    for run in {o.run.name: o.run for row in rows for o in row.origins if not o.sweep}.values():
        unseen = (n for n in run.result_numbers() if (run.name, n) not in shown)
        if others := [f"{run.name}@{n}" for n in unseen]:
            command = run.command("show")
            hints.append(f"{run.name} also has {first_few(others)}, which `{command}` lists.")
    kinds = {(row.dataset, row.pretrained) for row in rows}
    datasets = {dataset for dataset, _ in kinds}
    published = (row for row in published_rows() if row.dataset in datasets)
    left = [row for row in published if (row.dataset, row.pretrained) not in kinds]
    if left and any(row.kind == "published" for row in rows):
        kind = in_words(list(dict.fromkeys(BACKBONE_KINDS[row.pretrained] for row in left)))
        hints.append(f"Add --published all for {counted(len(left), 'more row')} ({kind}).")
    return hints


def _our_rows(rows: Sequence[SeedRow], choices: Choices) -> list[Row]:
    metric = choices.by_session
    rows = [row.in_metric(metric) for row in rows]
    apart = [row for row in rows if choices.runs_apart and not row.origins[0].sweep]
    pools = pooled([row for row in rows if row.origins[0].sweep or not choices.runs_apart])
    in_order: list[Row] = sorted([*pools, *apart], key=lambda row: row.place)
    named = labelled(in_order, per_seed=choices.per_seed, runs_apart=choices.runs_apart)
    return list(map(with_unnamed_changes, named))


def _other_rows(datasets: Sequence[str], choices: Choices, added: Sequence[Row]) -> list[Row]:
    """Return the published and reproduced rows, and the user's, which replace any namesake."""
    if choices.by_session != "accuracy":
        if added or choices.backbones or set(choices.published) - {NONE}:
            log.warning("published rows are left out: they give only the accuracy on all classes")
        return []
    bundled = [row for row in bundled_rows() if row.dataset in datasets]
    subject = " or ".join(datasets)
    if choices.only_among:
        rows = [row for row in bundled if row.name in choices.only_among]
    else:
        rows = _filter_by_name(bundled, choices, added, subject)
    if choices.for_a_paper and not choices.published:
        rows = [row for row in rows if row.kind != REPRODUCED]
    if choices.backbones:
        rows = _filter_by_backbone(rows, bundled, choices, subject)
    own = {(row.dataset, row.name) for row in added}
    for row in (row for row in rows if (row.dataset, row.name) in own):
        log.warning("your row %s takes the place of the published one", row.name)
    return [*(row for row in rows if (row.dataset, row.name) not in own), *added]


def _filter_by_name(
    bundled: list[Row], choices: Choices, added: Sequence[Row], subject: str
) -> list[Row]:
    known, wanted = [row.name for row in (*bundled, *added)], choices.wanted
    for name in choices.published:
        if name.strip().casefold() not in (ALL, NONE, REPRODUCED, *map(str.casefold, known)):
            hint = suggest(name, sorted(set(known))) if known else "it has none"
            raise InputError(f"{subject} has no published row {name!r}; {hint}")
    if not wanted or ALL in wanted:
        return bundled
    kinds = wanted & {REPRODUCED}
    return [row for row in bundled if row.name.casefold() in wanted or row.kind in kinds]


def _filter_by_backbone(
    rows: list[Row], bundled: list[Row], choices: Choices, subject: str
) -> list[Row]:
    backbones = choices.backbones
    for backbone in backbones:
        if not any(_has_backbone(row, backbone) for row in bundled):
            known = sorted({row.backbone.partition(" (")[0] for row in bundled} - {""})
            hint = choose_from(known) if known else "it has none"
            raise InputError(f"{subject} has no published row on the backbone {backbone!r}; {hint}")
    kept = [row for row in rows if any(_has_backbone(row, each) for each in backbones)]
    if choices.published and len(rows) < len(bundled):  # they were asked for by name
        for row in (row for row in rows if row not in kept):
            log.warning("left out %s: its backbone is %s", row.name, row.backbone or "not known")
    return kept


def _has_backbone(row: Row, backbone: str) -> bool:
    """Whether the row is on this backbone, named with or without the part in brackets."""
    spellings = (bare(row.backbone), bare(row.backbone.partition("(")[0]))
    return bool(row.backbone) and bare(backbone) in spellings


def _checked_added_rows(added: Sequence[PublishedRow], tables: Tables) -> list[PublishedRow]:
    """Return the user's rows that belong in these tables. A file may hold others too."""
    fitting = [row for row in added if row.dataset in tables]
    others = sorted({row.dataset for row in added} - set(tables))
    if others and not fitting:
        raise InputError(
            f"--rows has rows of {', '.join(others)}, but none of {' or '.join(tables)}; "
            "write that in its dataset column"
        )
    if unknown := [name for name in others if name not in benchmarks(published=True)]:
        names = ", ".join(unknown)
        log.warning("left out the rows of %s, since no run here is on that data set", names)
    for row in fitting:
        sessions = {len(ours.accuracy) for ours in tables[row.dataset] if ours.whole}
        if sessions and len(row.accuracy) not in sessions:
            raise InputError(
                f"--rows: {row.name} has {len(row.accuracy)} sessions, and the runs on "
                f"{row.dataset} have {max(sessions)}. Is a cell missing, or a decimal comma not "
                "in quotes?"
            )
    return fitting


def _with_added_references(rows: Sequence[Row], added: Sequence[PublishedRow]) -> list[Row]:
    """Make the user's row the reference for Δ, where it replaces the published one."""
    own = {(row.dataset, row.name): row for row in added}
    return [
        replace(row, reference=own.get((row.dataset, row.reference.name), row.reference))
        if row.reference
        else row
        for row in rows
    ]


def _gain_candidates(rows: Sequence[Row], named: Sequence[Row], choices: Choices) -> list[Row]:
    """Return the rows that --gain, --gain-of or --against may mean.

    A table takes the last of its own, since taking the best would choose on test data.
    """
    ours = [row for row in named if row.result]
    if choices.against is not None and (choices.gain or choices.gain_of is not None):
        raise InputError("--against has gains of its own; leave out --gain and --gain-of")
    option, name = "--gain-of", choices.gain_of
    if choices.against is not None:
        option, name = "--against", choices.against
    if name is None:
        if choices.gain and not ours:
            raise InputError("--gain needs one of our rows; name a run or a sweep")
        return [row for row in ours if row.whole] if choices.gain else []
    by_old_name = {row.key for row in rows_called(name, rows)}
    found = rows_called(name, named) or [row for row in named if row.key in by_old_name]
    if not (found := found or rows_with_classifier(name, ours)):
        hint = suggest(name, [row.name for row in ours or named])
        raise InputError(f"{option}: no row is called {name!r}; {hint}")
    return found


def _comparisons_of(
    label: str, rows: Sequence[Row], gainers: Sequence[Row], choices: Choices
) -> list[Comparison]:
    """Return one data set's comparisons, one for each kind of backbone.

    Rows rise by their last session and our tables come last, so what matters is next to the prompt.
    """
    others = [row for row in rows if row.dataset == label and not row.result]
    ours = [row for row in rows if row.dataset == label and row.result]
    gaining, columns = {row.key for row in gainers}, columns_of(choices.metric)
    comparisons = []
    for kind in BACKBONE_KINDS:
        if table := [row for row in (*others, *ours) if row.pretrained == kind]:
            gain_of = next((row for row in table[::-1] if row.key in gaining), None)
            table.sort(key=lambda row: row.last or 0.0)
            against = None if choices.against is None else gain_of
            gain_of = None if against else gain_of
            setting = (ours or table)[0].setting
            comparisons.append(Comparison(setting, table, gain_of, against, columns))
    return sorted(comparisons, key=lambda each: any(row.result for row in each.rows))


def _check_dataset(
    dataset: str, rows: Sequence[SeedRow], added: Sequence[Row], *, named: bool
) -> None:
    """Refuse an unknown --dataset, or a named run on another. A sweep may span several."""
    tables = by_table(rows)
    labels = {*tables, *(row.dataset for row in rows)}
    for row in rows if named else []:
        origin = row.origins[0]
        is_there = row.dataset == dataset or any(
            origin is each.origin for each in tables.get(dataset, [])
        )
        if not (is_there or (origin.sweep and dataset in labels)):
            name = origin.sweep or origin.run.name
            raise InputError(f"{name} ran on {row.dataset}, not on {dataset}")
    known = {*DATA_SOURCES.names(), *labels, *(row.dataset for row in (*bundled_rows(), *added))}
    if dataset not in known:
        raise InputError(f"unknown data set {dataset!r}; {suggest(dataset, sorted(known))}")


def _why_empty(store: Store, choices: Choices) -> str:
    runs = f"{choices.dataset} run" if choices.dataset else "run"
    if choices.dataset in benchmarks(published=True):
        return f"{store.path} has no finished {runs}, and these options leave no published row"
    return (
        f"{store.path} has no finished {runs}. For published results alone, give --dataset one "
        f"of {', '.join(benchmarks(published=True))}"
    )
