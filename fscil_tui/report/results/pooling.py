"""Pooling results as seeds. recipe/identity.py says which are of the same experiment."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from fscil_tui.evaluation.intervals import Estimates
from fscil_tui.metrics import DRAWN
from fscil_tui.recipe.identity import families
from fscil_tui.report.rows import Row, SeedRow, pool, spread_over, varied_data_seeds

R = TypeVar("R", bound=Row)

SHOT_SEED = "data.shot_seed"


def pooled(rows: Sequence[SeedRow]) -> list[Row]:
    """Return one table's rows, with the seeds of each experiment averaged into one.

    A sweep's cell also pools its class orders and shots. Only the sweep knows that those were
    taken from the same images.
    """
    cells = by_cell(rows)
    groups = [cell for cell in cells if varied_data_seeds(cell)]
    for family in _families([row for cell in cells if not varied_data_seeds(cell) for row in cell]):
        groups += [] if family[0].origins[0].ignores_seed else _seed_groups(family)
    taken = {row.key for group in groups for row in group}
    return [*map(pooled_seeds, groups), *(row for row in rows if row.key not in taken)]


def pooled_seeds(seeds: Sequence[SeedRow]) -> Row:
    """Average these runs' results into a row, counting copies of one result once."""
    own: dict[object, SeedRow] = {}
    for row in seeds:
        own.setdefault(_sample_key(row), row)
    kept = list(own.values())
    if len(kept) < len(seeds):  # the shots that their runs were made with played no part
        kept = [replace(r, notes=tuple(n for n in r.notes if n.key != SHOT_SEED)) for r in kept]
    if len(kept) == 1:
        return kept[0]
    return replace(pool(kept), source=f"this store, {spread_over(kept).samples}")


def by_cell(rows: Sequence[SeedRow]) -> list[list[SeedRow]]:
    cells: dict[object, list[SeedRow]] = defaultdict(list)
    for row in rows:
        (origin,) = row.origins
        cells[(True, origin.sweep, origin.cell) if origin.sweep else row.key].append(row)
    return list(cells.values())


def pool_of(row: Row) -> Row | None:
    """Return the row if it pools seeds, or the pool that --per-seed has taken it from."""
    if isinstance(row, SeedRow) and row.siblings:
        return pool(row.siblings)
    return row if row.members else None


def seed_estimates(row: Row) -> tuple[list[str], Estimates]:
    """Return a pool's run names and the estimates over them, or nothing for one seed."""
    if not ((together := pool_of(row)) and row.result and row.last is not None):
        return [], {}
    estimates = {measure: each for measure in DRAWN if (each := together.estimate(measure))}
    return [each.name for each in together.members], estimates


def seeds_sentence(row: Row) -> str:
    """Say in a sentence what the means and standard deviations over the row's seeds are."""
    names, estimates = seed_estimates(row)
    if not (names and (spread := estimates["last"].spread)):
        return ""
    spreads = ", ".join(
        f"{DRAWN[measure]} {each.mean:.2f} (standard deviation {each.std:.2f})"
        for measure, each in estimates.items()
    )
    over = f"{row.name} is over" if row.members else "Over"
    return f"{over} {spread.samples} ({', '.join(names)}): {spreads}."


def unpooled_sentences(rows: Sequence[Row]) -> dict[object, str]:
    """Say which rows have an earlier one's settings, but other images, weights or code."""
    first_of_design: dict[object, Row] = {}
    sentences: dict[object, str] = {}
    for row, *_ in _families([row for row in rows if row.result and row.whole]):
        ours = row.origins[0].experiment
        other = first_of_design.setdefault((row.dataset, ours.design), row)
        if other is not row:
            inputs = " and ".join(ours.other_inputs(other.origins[0].experiment))
            sentences[row.key] = (
                f"{row.name} has the settings of {other.name} but other {inputs}, so they are "
                "not pooled."
            )
    return sentences


def _sample_key(row: SeedRow) -> object:
    """Return a key that copies share. Draws ignore a run's shots, and some results the seed."""
    (origin,) = row.origins
    seeds = {"seed": None if origin.ignores_seed else row.seed} | origin.data_seeds
    if row.draws:
        seeds.pop(SHOT_SEED, None)
    return repr(seeds), row.draws and row.draws.fingerprint, tuple(origin.result.accuracy)


def _families(rows: Sequence[R]) -> list[list[R]]:
    """Group the rows that differ in the seed alone, leaving out imports, which have no seed."""
    ours = [row for row in rows if not row.origins[0].info.imported]
    return families(ours, lambda row: row.origins[0].experiment)


def _seed_groups(family: Sequence[SeedRow]) -> list[list[SeedRow]]:
    """Split a family so that no group has a seed twice, or two cells of one sweep.

    A repeated seed is no new sample. Two cells of one family differ in their `runtime` keys.
    """
    groups: list[list[SeedRow]] = []
    for rows in by_cell(family):
        if group := next((group for group in groups if _can_pool(group, rows)), None):
            group += rows
        else:
            groups.append(rows)
    return groups


def _can_pool(group: Sequence[Row], rows: Sequence[Row]) -> bool:
    sweep = rows[0].origins[0].sweep
    if sweep and any(row.origins[0].sweep == sweep for row in group):
        return False
    same_sessions = len(group[0].accuracy) == len(rows[0].accuracy)
    return same_sessions and {row.seed for row in group}.isdisjoint(row.seed for row in rows)
