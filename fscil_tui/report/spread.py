"""What a comparison's own rows say together: paired differences, and spread over seeds."""

from collections.abc import Sequence
from dataclasses import replace

from fscil_tui.evaluation.intervals import (
    MEASURES,
    Estimate,
    estimates_words,
    paired_differences,
)
from fscil_tui.recipe.identity import Experiment, families
from fscil_tui.report.rows import Paired, Row, Seeds, Unpooled


def with_spread(rows: Sequence[Row]) -> list[Row]:
    """For rows of one data set. Those with draws are paired with the first that has any."""
    first = next((row for row in rows if row.draws), None)
    trained = [row for row in rows if row.experiment and row.whole and not row.imported]
    groups = families(trained, _experiment)
    seeds: dict[str, Seeds] = {}
    for group in groups:
        by_seed: dict[int, Row] = {}
        for row in group:
            by_seed.setdefault(row.seed, row)  # a repeated seed is no new sample
        if len(members := list(by_seed.values())) > 1:
            estimates = {m: Estimate.of([getattr(row, m) for row in members]) for m in MEASURES}
            names = [row.name for row in members]
            seeds |= dict.fromkeys(names, Seeds(names, estimates))
    unpooled = _unpooled([group[0] for group in groups])
    return [
        replace(
            row,
            paired=_paired(row, first),
            seeds=seeds.get(row.name),
            unpooled=unpooled.get(row.name),
        )
        for row in rows
    ]


def findings(rows: Sequence[Row]) -> list[str]:
    lines = [line for row in rows if (line := paired_words(row))]
    if any(row.paired and row.paired.differences for row in rows):
        lines.append("A paired interval covers the draw of shots, not the training seed.")
    lines += dict.fromkeys(line for row in rows if (line := seeds_words(row)))
    return [*lines, *(line for row in rows if (line := unpooled_words(row)))]


def paired_words(row: Row) -> str:
    if row.paired is None or row.draws is None:
        return ""
    if row.paired.differences is None:
        return (
            f"{row.name} and {row.paired.against} are not on the same draws, so they have no "
            "paired difference. Give both the same --draws, --draw-seed and --shuffle-classes, "
            "on runs that cached the same images. Imported features need train_ids and test_ids."
        )
    return (
        f"{row.name} minus {row.paired.against}, paired over {row.draws.count:,} draws: "
        f"{estimates_words(row.paired.differences, signed=True)}."
    )


def seeds_words(row: Row) -> str:
    if row.seeds is None:
        return ""
    spreads = ", ".join(
        f"{MEASURES[measure]} {each.mean:.2f} (standard deviation {each.deviation:.2f})"
        for measure, each in row.seeds.estimates.items()
    )
    return f"Over {len(row.seeds.runs)} training seeds ({', '.join(row.seeds.runs)}): {spreads}."


def unpooled_words(row: Row) -> str:
    if row.unpooled is None:
        return ""
    return (
        f"{row.name} has the settings of {row.unpooled.other} but other "
        f"{' and '.join(row.unpooled.inputs)}, so they are not pooled."
    )


def _experiment(row: Row) -> Experiment:
    assert row.experiment is not None
    return row.experiment


def _unpooled(leaders: list[Row]) -> dict[str, Unpooled]:
    """`leaders` holds the first row of each family."""
    first_of_design: dict[str, Row] = {}
    found = {}
    for row in leaders:
        other = first_of_design.setdefault(_experiment(row).design, row)
        if other is not row:
            found[row.name] = Unpooled(
                other.name, _experiment(row).other_inputs(_experiment(other))
            )
    return found


def _paired(row: Row, first: Row | None) -> Paired | None:
    if first is None or row is first or row.draws is None or first.draws is None:
        return None
    if not _experiment(row).training.has_images_of(_experiment(first).training):
        return Paired(first.name, None)
    return Paired(first.name, paired_differences(row.draws, first.draws))
