"""Comparisons in each of `compare`'s formats, and as flat records."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from fscil_tui.evaluation.intervals import draws_json, over_draws
from fscil_tui.report.comparison import CAVEAT, COMPARED, Comparison
from fscil_tui.report.latex import to_latex
from fscil_tui.report.markdown import to_markdown
from fscil_tui.report.references import Warn
from fscil_tui.report.rows import Row, Sessions
from fscil_tui.report.sizes import Size
from fscil_tui.report.spreadsheets import csv_text

FOR_PROGRAMS = ("csv", "json")  # in these, a named run stays a row of its own

_SPREAD_COLUMNS = [
    (prefix, measure, suffix)
    for prefix, suffixes in {
        "draws": ("_interval", "_deviation"),
        "paired": ("", "_interval"),
        "seeds": ("", "_deviation"),
    }.items()
    for measure in ("last", "mean")
    for suffix in suffixes
]


def exported(comparisons: Sequence[Comparison], form: str, size: Size, warn: Warn) -> str:
    if form in FOR_PROGRAMS:
        return to_csv(comparisons) if form == "csv" else to_json(comparisons)
    tables = [comparison.for_a_paper() for comparison in comparisons]
    return to_latex(tables, size, warn) if form == "latex" else to_markdown(tables)


def records(comparisons: Sequence[Comparison], *, every_key: bool) -> list[dict[str, Any]]:
    """A flat one for each row, with the columns of the CSV."""
    sessions = max((comparison.sessions for comparison in comparisons), default=0)
    found = []
    for row, further in _with_further_keys(comparisons, every_key=every_key):
        notes = [*row.notes, *([] if row.kind == "published" else ["last epoch"])]
        record = _facts(row) | {"notes": "; ".join(notes)} | _by_session(row.accuracy, sessions)
        record |= {"mean": row.mean, "last": row.last, "drop": row.drop} | _differences(row)
        record |= {
            "pretrained": row.pretrained,
            "draws": row.draws.count if row.draws else None,
            "paired_against": row.paired.against if row.paired and row.paired.differences else None,
            "seeds": len(row.seeds.runs) if row.seeds else None,
        }
        record |= _spread_numbers(row)
        if "deviation" in further:
            record |= _by_session(further.pop("deviation") or (), sessions, "_deviation")
        found.append(record | further)
    return found


def to_csv(comparisons: Sequence[Comparison]) -> str:
    def digits(column: str) -> int:
        return 3 if column.startswith(("draws_", "paired_", "seeds_")) else 2

    return csv_text(records(comparisons, every_key=False), digits)


def to_json(comparisons: Sequence[Comparison]) -> str:
    rows = [
        _facts(row)
        | {
            "notes": row.notes,
            "accuracy": row.accuracy,
            "mean": row.mean,
            "last": row.last,
            "drop": row.drop,
            "published_as": row.reference.name if row.reference else None,
            **_differences(row),
            "pretrained": row.pretrained,
            "draws": draws_json(row.draws) if row.draws and not row.members else None,
            "paired": asdict(row.paired) if row.paired else None,
            "seeds": asdict(row.seeds) if row.seeds else None,
        }
        | further
        for row, further in _with_further_keys(comparisons, every_key=False)
    ]
    return json.dumps({"rows": rows, "caveat": CAVEAT}, indent=2) + "\n"


def _with_further_keys(
    comparisons: Sequence[Comparison], *, every_key: bool
) -> list[tuple[Row, dict[str, Any]]]:
    """Only a sweep or an option brings these, so other output stays as programs know it."""
    rows = [(comparison, row) for comparison in comparisons for row in comparison.rows]
    has_sweep = any(row.members or any(each.sweep for each in row.origins) for _, row in rows)
    has_metric = any(row.metric != "accuracy" for _, row in rows)
    has_gain = any(comparison.gain_of for comparison in comparisons)
    found = []
    for comparison, row in rows:
        further: dict[str, Any] = {}
        if has_sweep or every_key:
            further["deviation"] = row.deviations.sessions if row.deviations else None
            further["runs"] = [origin.run.name for origin in row.origins]
        if has_metric or every_key:
            further["metric"] = row.metric
        if has_gain:
            further |= {f"{measure}_gain": comparison.gain(row, measure) for measure in COMPARED}
        found.append((row, further))
    return found


def _facts(row: Row) -> dict[str, Any]:
    keys = ("dataset", "name", "kind", "backbone", "venue", "source")
    return {key: getattr(row, key) for key in keys}


def _differences(row: Row) -> dict[str, Any]:
    return {f"{measure}_difference": row.difference(measure) for measure in COMPARED}


def _by_session(values: Sessions, sessions: int, suffix: str = "") -> dict[str, Any]:
    padded = [*values, *[None] * (sessions - len(values))]
    return {f"s{session}{suffix}": value for session, value in enumerate(padded)}


def _spread_numbers(row: Row) -> dict[str, Any]:
    estimates = {
        "draws": over_draws(row.draws) if row.draws and not row.members else None,
        "paired": row.paired.differences if row.paired else None,
        "seeds": row.seeds.estimates if row.seeds else None,
    }
    numbers = {}
    for prefix, measure, suffix in _SPREAD_COLUMNS:
        each = estimates[prefix]
        value = getattr(each[measure], suffix[1:] or "mean") if each else None
        numbers[f"{prefix}_{measure}{suffix}"] = value
    return numbers
