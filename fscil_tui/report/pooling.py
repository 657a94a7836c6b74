"""The seeds of one experiment as one row. recipe/identity.py says which those are."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from fscil_tui.report.rows import Row, Spreads, mean_over_seeds
from fscil_tui.report.spread import seeds_of, trained_families


def pooled(rows: Sequence[Row]) -> list[Row]:
    """For rows of one table. A pool takes the place and the name of its first row."""
    pools = {
        id(members[0]): _mean_row(members)
        for family in trained_families(rows)
        for members in _pools_in(family)
        if len(members) > 1
    }
    taken = {id(member) for pool in pools.values() for member in pool.members}
    return [pools.get(id(row), row) for row in rows if id(row) in pools or id(row) not in taken]


def _pools_in(family: Sequence[Row]) -> list[list[Row]]:
    """A repeated seed is no new sample, so it stays apart.

    So do two cells of a sweep, which can only differ in their `runtime` keys.
    """
    cells: dict[object, list[Row]] = defaultdict(list)
    for row in family:
        (origin,) = row.origins
        cells[(origin.sweep, origin.cell) if origin.sweep else id(row)].append(row)
    pools: list[list[Row]] = []
    for rows in cells.values():
        if pool := next((pool for pool in pools if _may_join(pool, rows)), None):
            pool += rows
        else:
            pools.append(rows)
    return pools


def _may_join(pool: Sequence[Row], rows: Sequence[Row]) -> bool:
    sweep = rows[0].origins[0].sweep
    if sweep and any(row.origins[0].sweep == sweep for row in pool):
        return False
    same_sessions = len(pool[0].accuracy) == len(rows[0].accuracy)
    return same_sessions and {row.seed for row in pool}.isdisjoint(row.seed for row in rows)


def _mean_row(members: Sequence[Row]) -> Row:
    first, seeds = members[0], [row.accuracy for row in members]
    return replace(
        first,
        accuracy=tuple(map(mean_over_seeds, zip(*seeds, strict=True))),
        source=f"this store, {len(members)} seeds",
        notes=_notes(members),
        members=tuple(members),
        deviations=Spreads.over_seeds(seeds, whole=first.whole),
        seeds=seeds_of(members),
    )


def _notes(members: Sequence[Row]) -> tuple[str, ...]:
    """One that holds for some of the seeds says for which."""
    seeds: dict[str, list[str]] = defaultdict(list)
    for row in members:
        for note in dict.fromkeys(row.notes):
            seeds[note].append(str(row.seed))
    notes = []
    for note, own in seeds.items():
        which = f"{'seed' if len(own) == 1 else 'seeds'} {', '.join(own)}"
        notes.append(note if len(own) == len(members) else f"{which}: {note}")
    return tuple(notes)
