"""Which stored results share a table: those that were tested on the same thing."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from fscil_tui.evaluation.setting import is_standard
from fscil_tui.report.results.pooling import by_cell
from fscil_tui.report.rows import SeedRow


def by_table(rows: Sequence[SeedRow], *, per_seed: bool = False) -> dict[str, list[SeedRow]]:
    """Group stored results under the labels of their tables.

    A sweep's cell stays whole, so one over several class orders joins those over the same orders.
    """
    rows = _under_first_names(rows)
    # A run without digests of its test images has those of any other on the same images.
    test_sets = {
        _images_and_sessions(row): each
        for row in rows
        if (each := _test_set_id(row)) and _images_and_sessions(row)[0]
    }

    def test_of(row: SeedRow) -> Hashable:
        if is_standard(row.setting):
            return None
        images, sessions = inputs = _images_and_sessions(row)
        return sessions, _test_set_id(row) or test_sets.get(inputs, images), row.setting.key_words()

    tables: dict[str, dict[Hashable, list[SeedRow]]] = defaultdict(lambda: defaultdict(list))
    for unit in [[row] for row in rows] if per_seed else by_cell(rows):
        tables[unit[0].dataset][frozenset(map(test_of, unit))] += unit
    told_apart = (table for alike in tables.values() for table in _told_apart([*alike.values()]))
    return {table[0].dataset: table for table in told_apart}


def _test_set_id(row: SeedRow) -> str:
    return row.setting.tested.test_set if row.setting.tested else ""


def _images_and_sessions(row: SeedRow) -> tuple[str, Hashable]:
    """Return the data set's fingerprint (for an import, blank or its export's) and the sessions."""
    if is_standard(row.setting):
        return "", None
    tested = row.setting.tested and row.setting.tested.model_copy(update={"test_set": ""})
    return row.origins[0].experiment.training.images, tested


def _under_first_names(rows: Sequence[SeedRow]) -> list[SeedRow]:
    """Give a folder of images that was renamed between runs its first name in every row."""
    names: dict[Hashable, str] = {}
    renamed = []
    for row in rows:
        if (inputs := _images_and_sessions(row))[0] and not row.origins[0].info.imported:
            name = names.setdefault(inputs, row.setting.dataset)
            row = replace(row, setting=row.setting.replace(dataset=name))
        renamed.append(row)
    return renamed


def _told_apart(tables: list[list[SeedRow]]) -> list[list[SeedRow]]:
    """Add details to the labels of tables that share one, until the labels differ."""
    details: list[tuple[str, ...]] = [() for _ in tables]
    for candidates in zip(*map(_differences, tables), strict=True):
        if len(set(details)) < len(tables) and len(set(candidates)) > 1:
            pairs = zip(details, candidates, strict=True)
            details = [(*own, new) if new else own for own, new in pairs]
    return [
        [replace(r, setting=r.setting.replace(details=r.setting.details + own)) for r in table]
        for table, own in zip(tables, details, strict=True)
    ]


def _differences(table: Sequence[SeedRow]) -> list[str]:
    """List what may set a table apart, from the most telling detail to one that always does."""
    first = table[0].setting
    seeds = (str(row.origins[0].data_seeds.get("data.class_seed", "")) for row in table)
    orders = list(filter(None, dict.fromkeys(seeds)))
    return [
        first.tested.sizes_words() if first.tested else "",
        f"class order{'s' * (len(orders) > 1)} {' and '.join(orders)}" if orders else "",
        ", ".join(first.key_words()),
        f"as tested by {table[0].name}",
    ]
