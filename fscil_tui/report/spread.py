"""What a comparison's own rows say together: paired differences, and spread over seeds."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fscil_tui.evaluation.intervals import (
    MEASURES,
    Estimate,
    estimates_words,
    paired_differences,
)
from fscil_tui.report.rows import Paired, Row, Seeds


def with_spread(rows: Sequence[Row]) -> list[Row]:
    """For rows of one data set. Those with draws are paired with the first that has any."""
    first = next((row for row in rows if row.draws), None)
    families: dict[str, dict[int, Row]] = defaultdict(dict)
    for row in rows:
        if row.family and row.whole:
            families[row.family].setdefault(row.seed, row)  # a repeated seed is no new sample
    seeds: dict[str, Seeds] = {}
    for members in (list(each.values()) for each in families.values() if len(each) > 1):
        estimates = {m: Estimate.of([getattr(row, m) for row in members]) for m in MEASURES}
        names = [row.name for row in members]
        seeds |= dict.fromkeys(names, Seeds(names, estimates))
    return [replace(row, paired=_paired(row, first), seeds=seeds.get(row.name)) for row in rows]


def findings(rows: Sequence[Row]) -> list[str]:
    lines = [line for row in rows if (line := paired_words(row))]
    if any(row.paired and row.paired.differences for row in rows):
        lines.append("A paired interval covers the draw of shots, not the training seed.")
    return [*lines, *dict.fromkeys(line for row in rows if (line := seeds_words(row)))]


def paired_words(row: Row) -> str:
    if row.paired is None or row.draws is None:
        return ""
    if row.paired.differences is None:
        return (
            f"{row.name} and {row.paired.against} are not on the same draws, so they have no "
            "paired difference. Give both the same --draws, --draw-seed and --shuffle-classes, "
            "on runs that cached the same spare images."
        )
    return (
        f"{row.name} minus {row.paired.against}, paired over {row.draws.count:,} draws: "
        f"{estimates_words(row.paired.differences, signed=True)}."
    )


def seeds_words(row: Row) -> str:
    if row.seeds is None:
        return ""
    figures = ", ".join(
        f"{MEASURES[measure]} {each.mean:.2f} (deviation {each.deviation:.2f})"
        for measure, each in row.seeds.estimates.items()
    )
    return f"Over {len(row.seeds.runs)} training seeds ({', '.join(row.seeds.runs)}): {figures}."


def _paired(row: Row, first: Row | None) -> Paired | None:
    if first is None or row is first or row.draws is None or first.draws is None:
        return None
    return Paired(first.name, paired_differences(row.draws, first.draws))
