"""What a comparison's own rows say together: paired differences, and spread over seeds."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from fscil_tui.evaluation.intervals import (
    MEASURES,
    Estimate,
    estimates_words,
    paired_differences,
)
from fscil_tui.recipe.identity import Experiment, families
from fscil_tui.report.rows import Paired, Row, Seeds, Unpooled
from fscil_tui.store.records import Draws


def with_seeds(rows: Sequence[Row]) -> list[Row]:
    """For rows of one data set, before they are pooled. Each learns of its other seeds."""
    seeds: dict[str, Seeds | None] = {}
    for group in trained_families([row for row in rows if row.whole]):
        by_seed: dict[int, Row] = {}
        for row in group:
            by_seed.setdefault(row.seed, row)  # a repeated seed is no new sample
        members = list(by_seed.values())
        seeds |= dict.fromkeys((row.name for row in members), seeds_of(members))
    return [replace(row, seeds=seeds.get(row.name)) for row in rows]


def with_pairs(rows: Sequence[Row]) -> list[Row]:
    """For rows of one data set. Those with draws are paired with the first that has any."""
    first = next((row for row in rows if row.draws and row.metric == "accuracy"), None)
    groups = trained_families([row for row in rows if row.whole])
    unpooled = _unpooled([group[0] for group in groups])
    return [
        replace(row, paired=_paired(row, first), unpooled=unpooled.get(row.name)) for row in rows
    ]


def trained_families(rows: Sequence[Row]) -> list[list[Row]]:
    """Imported features have no training seed, and so belong to none."""
    return families([row for row in rows if row.experiment and not row.imported], _experiment)


def seeds_of(members: Sequence[Row]) -> Seeds | None:
    values = {measure: [getattr(row, measure) for row in members] for measure in MEASURES}
    if len(members) < 2 or None in values["last"]:
        return None
    estimates = {measure: Estimate.of(each) for measure, each in values.items() if None not in each}
    return Seeds([row.name for row in members], estimates)


def findings(rows: Sequence[Row]) -> list[str]:
    lines = [line for row in rows if (line := paired_words(row))]
    if any(row.paired and row.paired.differences for row in rows):
        lines.append("A paired interval covers the draw of shots, not the training seed.")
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
    over = f"{row.name} is over" if row.members else "Over"
    return f"{over} {len(row.seeds.runs)} training seeds ({', '.join(row.seeds.runs)}): {spreads}."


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
    return Paired(first.name, paired_differences(_mean_draws(row), _mean_draws(first)))


def _mean_draws(row: Row) -> Draws:
    """Draw by draw, the mean over the row's seeds, which all have the same draws."""
    seeds = [each.draws for each in row.each_seed if each.draws]
    means = {
        measure: list(map(fmean, zip(*(getattr(each, measure) for each in seeds), strict=True)))
        for measure in MEASURES
    }
    return seeds[0].model_copy(update=means)
