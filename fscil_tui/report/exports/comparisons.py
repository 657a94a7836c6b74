"""Comparisons in each of `compare`'s formats. Its help lists the keys of JSON and CSV."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fscil_tui.evaluation.intervals import draws_json, estimates_json, over_draws
from fscil_tui.report.formats import Format, TableOptions
from fscil_tui.report.results.comparison import CAVEAT, COMPARED, Comparison
from fscil_tui.report.results.costs import costs_of
from fscil_tui.report.results.pairing import Paired
from fscil_tui.report.results.pooling import seed_estimates
from fscil_tui.report.rows import Row, Sessions
from fscil_tui.report.spreadsheets import to_csv
from fscil_tui.report.table import texts
from fscil_tui.report.tables.comparisons import paper_table
from fscil_tui.report.tables.latex import to_latex
from fscil_tui.report.tables.markdown import to_markdown

Record = dict[str, Any]

# CSV has a column like draws_last_interval for each of these parts of an estimate.
_ESTIMATE_COLUMNS = {
    "draws": {"_interval": "interval", "_deviation": "std"},
    "paired": {"": "mean", "_interval": "interval"},
    "seeds": {"": "mean", "_deviation": "std"},
}


def exported(comparisons: Sequence[Comparison], form: Format, options: TableOptions) -> str:
    """Render the comparisons in any format but the terminal's."""
    if form == "json":
        rows = [_as_json(each, row) for each in comparisons for row in each.rows]
        return json.dumps({"rows": rows, "caveat": CAVEAT}, indent=2) + "\n"
    if form == "csv":
        return to_csv(records(comparisons), _decimals)
    tables = [paper_table(each, options) for each in comparisons]
    tables[-1] = replace(tables[-1], title=options.title(tables[-1].title))  # ours come last
    return to_latex(tables, options) if form == "latex" else to_markdown(tables)


def records(comparisons: Sequence[Comparison]) -> list[Record]:
    """Return a record for each row, with the CSV's columns."""
    sessions = max((each.sessions for each in comparisons), default=0)
    return [_as_record(each, row, sessions) for each in comparisons for row in each.rows]


def _as_json(comparison: Comparison, row: Row) -> Record:
    seeds, estimates = seed_estimates(row)
    paired, spread = comparison.pairs.get(row.key), row.averaged
    return {
        **_attributes(row, "dataset name kind backbone venue source"),
        "notes": texts(row.notes),
        **_attributes(row, "accuracy mean last drop"),
        "published_as": row.reference.method if row.reference else None,
        **_gaps_to_paper(row),
        "pretrained": row.pretrained,
        "draws": draws_json(row.draws) if row.draws and not row.members else None,
        "paired": _paired_json(paired) if paired else None,
        "spread": spread and {"over": dict(spread.counts), "is_interval": spread.is_interval},
        "seeds": {"runs": seeds, "estimates": estimates_json(estimates)} if seeds else None,
        "deviation": row.session_spreads if row.members else None,
        **_runs_and_gains(comparison, row),
        "accuracy_matrix": row.matrix or None,
        "costs": costs_of(row) if row.result else None,
        "results": [f"{each.run.name}@{each.number}" for each in row.origins],
        **_column_values(comparison, row),
    }


def _paired_json(paired: Paired) -> Record:
    by_seeds = {kind: estimates_json(each) for kind, each in paired.by_seeds.items()}
    estimate, p_value = paired.by_image or (None, None)
    return {
        "against": paired.against,
        "differences": paired.by_draw and estimates_json(paired.by_draw),
        "by_seed": next(iter(by_seeds.values()), None),
        "by_kind": by_seeds,
        "by_image": estimate and estimate.as_json() | {"count": estimate.count, "p": p_value},
        "survives": paired.luck(),
    }


def _as_record(comparison: Comparison, row: Row, sessions: int) -> Record:
    (seeds, over_seeds), paired = seed_estimates(row), comparison.pairs.get(row.key)
    by_image, p_value = (paired and paired.by_image) or (None, None)
    estimates = {
        "draws": over_draws(row.draws) if row.draws and not row.members else None,
        "paired": paired.by_draw if paired else None,
        "seeds": over_seeds,
    }
    spreads = {
        f"{source}_{measure}{suffix}": getattr(each[measure], part) if each else None
        for source, each in estimates.items()
        for measure in ("last", "mean")
        for suffix, part in _ESTIMATE_COLUMNS[source].items()
    }
    return {
        **_attributes(row, "dataset name kind backbone venue source"),
        "notes": "; ".join([*texts(row.notes), *["last epoch"] * (row.kind != "published")]),
        **_by_session(row.accuracy, sessions),
        **_attributes(row, "mean last drop"),
        **_gaps_to_paper(row),
        "pretrained": row.pretrained,
        "draws": row.draws.count if row.draws else None,
        "paired_against": paired.against if paired and paired.estimates else None,
        "seeds": len(seeds) or None,
        **spreads,
        **_by_session(row.session_spreads if row.members else (), sessions, "_deviation"),
        **_runs_and_gains(comparison, row),
        **costs_of(row),
        "paired_images_last": by_image and by_image.mean,
        "paired_images_interval": by_image and by_image.interval,
        "paired_images_p": p_value,
        **_column_values(comparison, row),
    }


def _column_values(comparison: Comparison, row: Row) -> Record:
    record: Record = {}
    for column in (each for each in comparison.columns if not each.is_cost):
        key, entry = column.record_key, column.entry(row)
        record |= {key: entry.value, f"{key}_spread": entry.spread}
        record[f"{key}_gain"] = comparison.column_gain(row, column)
    return record


def _attributes(row: Row, names: str) -> Record:
    return {name: getattr(row, name) for name in names.split()}


def _gaps_to_paper(row: Row) -> Record:
    return {f"{measure}_difference": row.difference(measure) for measure in COMPARED}


def _runs_and_gains(comparison: Comparison, row: Row) -> Record:
    gains = {f"{measure}_gain": comparison.gain(row, measure) for measure in COMPARED}
    return {"runs": [each.run.name for each in row.origins], "metric": row.metric, **gains}


def _by_session(values: Sessions, sessions: int, suffix: str = "") -> Record:
    padded = [*values, *[None] * (sessions - len(values))]
    return {f"s{session}{suffix}": value for session, value in enumerate(padded)}


def _decimals(column: str) -> int:
    if column.endswith(("_seconds", "_p")):
        return 6
    return 3 if column.partition("_")[0] in _ESTIMATE_COLUMNS else 2
