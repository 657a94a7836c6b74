"""Ablation tables, with ticks for a method's parts, and tables with a column for each value."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fscil_tui.errors import InputError
from fscil_tui.evaluation.setting import title_of
from fscil_tui.report.citations import method_keys, setting_keys
from fscil_tui.report.formats import TableOptions
from fscil_tui.report.results.across import Across
from fscil_tui.report.results.columns import Column
from fscil_tui.report.results.comparison import Comparison, backbone_legend, spread_legend
from fscil_tui.report.results.row_names import PROTOCOL, RECIPE, head_of, settings_of
from fscil_tui.report.rows import Row
from fscil_tui.report.table import TICK, Entry, Line, Table, ranked

OFF = ("false", "0", "0.0", "null", "none")
SPECIAL_TITLES = {RECIPE: "recipe", PROTOCOL: "scored on", "incremental.name": "classifier"}


def as_ablation(table: Table, rows: Sequence[Row], titles: Mapping[str, str]) -> Table:
    """Replace the rows' names with a column for each part or key that they differ in."""
    columns, legend = _part_ticks(rows), []
    if not columns:
        for key, values in _differing_settings(rows).items():
            columns[key], on = ticks(values)
            if on and on.lower() != "true":
                legend.append(f"A tick under {_key_title(key, titles)} is {on}.")
    lines = [
        replace(
            line,
            words=[titles.get(column[place], column[place]) for column in columns.values()],
            notes=[note for note in line.notes if note.key not in columns],
            cite_keys=(),
        )
        for place, line in enumerate(table.lines)
    ]
    word_titles = [_key_title(key, titles) for key in columns]
    legend = [*legend, *table.legend]
    name = f"{table.name} ablation"
    return replace(table, word_titles=word_titles, lines=lines, legend=legend, name=name)


def ticks(values: Sequence[str]) -> tuple[list[str], str | None]:
    """Return ticks and the value that they stand for, if a key has one on and one off value."""
    on = {value for value in values if value.lower() not in OFF}
    if len(on) != 1 or len(set(values)) != 2 or "" in on:
        return list(values), None
    return [TICK if value in on else "" for value in values], on.pop()


def across_tables(across: Across, column: Column, options: TableOptions) -> list[Table]:
    """Lay out a line for each method and a column for each value, ranked within a column."""
    first, *others = (_across_table(each, column, options) for each in across.apart())
    return [first, *(replace(t, name=f"{t.name} {n}") for n, t in enumerate(others, 2))]


def _across_table(across: Across, column: Column, options: TableOptions) -> Table:
    columns = []
    for value in across.values:
        own = [line.get(value) for line in across.lines]
        if len(kinds := {row.dataset for row in own if row}) > 1:
            tables = " and ".join(sorted(kinds))
            raise InputError(
                f"the column {across.heading(value)} would mix rows that do not compare "
                f"({tables}); name fewer runs"
            )
        entries = [column.entry(row) if row else Entry() for row in own]
        columns.append(ranked(entries, lower_is_better=column.lower_is_better(across.rows)))
    rows, subject = across.named_rows(), title_of(across.setting)
    backbones = {row.backbone for row in rows}
    notes_of_rows = Comparison(across.setting, rows).notes()
    lines = []
    for row, cells, notes in zip(rows, zip(*columns, strict=True), notes_of_rows, strict=True):
        words = [row.name, row.backbone] if len(backbones) > 1 else [row.name]
        keys = method_keys(row) if options.cite else ()
        lines.append(Line(words, cells, notes=notes, cite_keys=keys))
    return Table(
        title=options.title(f"{subject}: {column.meaning(across.rows)}, by {across.title}"),
        word_titles=["method", *(["backbone"] if len(backbones) > 1 else [])],
        number_titles=list(map(across.heading, across.values)),
        lines=lines,
        legend=[*backbone_legend(backbones), *spread_legend(across.rows, "± is")],
        cite_keys=setting_keys(across.rows) if options.cite else (),
        name=f"{subject} by {across.key}",
    )


def _part_ticks(rows: Sequence[Row]) -> dict[str, list[str]]:
    """Return a column of ticks for each part that a suite names, if those tell the rows apart."""
    own = [row.origins[0].parts for row in rows]
    if None in own or len(set(own)) < len(own):
        return {}
    names = dict.fromkeys(part for parts in own for part in parts or ())
    return {name: [TICK if name in (parts or ()) else "" for parts in own] for name in names}


def _differing_settings(rows: Sequence[Row]) -> dict[str, list[str]]:
    """Return each row's value of each key that differs, with a blank where it is not set."""
    own = [settings_of(row) | {RECIPE: head_of(row)} for row in rows]
    columns = {key: [each.get(key, "") for each in own] for keys in own for key in keys}
    columns = {key: values for key, values in columns.items() if len(set(values)) > 1}
    if len(set(zip(*columns.values(), strict=True))) < max(2, len(rows)):
        raise InputError(
            "--ablation needs rows that differ in their keys or recipes, such as a sweep with "
            "KEY=false,true"
        )
    return columns


def _key_title(key: str, titles: Mapping[str, str]) -> str:
    return titles.get(key) or SPECIAL_TITLES.get(key) or key.partition(".")[2] or key
