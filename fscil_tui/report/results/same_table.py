"""Which stored results share a table: those that were tested on the same thing."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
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
    test_sets = {_inputs(row): each for row in rows if (each := _test_set(row)) and _inputs(row)[0]}

    def test_of(row: SeedRow) -> Hashable:
        if is_standard(row.setting):
            return None
        images, sessions = inputs = _inputs(row)
        return sessions, _test_set(row) or test_sets.get(inputs, images), row.setting.key_words()

    tables: dict[str, dict[Hashable, list[SeedRow]]] = defaultdict(lambda: defaultdict(list))
    for unit in [[row] for row in rows] if per_seed else by_cell(rows):
        tables[unit[0].dataset][frozenset(map(test_of, unit))] += unit
    told_apart = (table for alike in tables.values() for table in _told_apart([*alike.values()]))
    return {table[0].dataset: table for table in told_apart}


def _test_set(row: SeedRow) -> str:
    return row.setting.tested.test_set if row.setting.tested else ""


def _inputs(row: SeedRow) -> tuple[str, Hashable]:
    """The fingerprint of its data set, and its sessions. An import's is blank, or its export's."""
    if is_standard(row.setting):
        return "", None
    tested = row.setting.tested and row.setting.tested.model_copy(update={"test_set": ""})
    return row.origins[0].experiment.training.images, tested


def _under_first_names(rows: Sequence[SeedRow]) -> list[SeedRow]:
    """A folder of images that was renamed between runs keeps its first name."""
    names: dict[Hashable, str] = {}
    renamed = []
    for row in rows:
        if _inputs(row)[0] and not row.origins[0].info.imported:
            name = names.setdefault(_inputs(row), row.setting.dataset)
            row = replace(row, setting=row.setting.replace(dataset=name))
        renamed.append(row)
    return renamed


def _told_apart(tables: list[list[SeedRow]]) -> list[list[SeedRow]]:
    """Give tables of one label as many further words as it takes."""
    details: list[tuple[str, ...]] = [() for _ in tables]
    for words in zip(*map(_differences, tables), strict=True):
        if len(set(details)) < len(tables) and len(set(words)) > 1:
            details = [(*own, new) if new else own for own, new in zip(details, words, strict=True)]
    return [
        [
            replace(row, setting=row.setting.replace(details=row.setting.details + own))
            for row in table
        ]
        for table, own in zip(tables, details, strict=True)
    ]


def _differences(table: Sequence[SeedRow]) -> list[str]:
    """What may set a table apart, from the most telling words to those that always do."""
    first = table[0].setting
    orders = _once(row.origins[0].data_seeds.get("data.class_seed", "") for row in table)
    return [
        first.tested.sizes_words() if first.tested else "",
        f"class order{'s' * (len(orders) > 1)} {' and '.join(orders)}" if orders else "",
        ", ".join(first.key_words()),
        f"as tested by {table[0].name}",
    ]


def _once(values: Iterable[object]) -> list[str]:
    return list(filter(None, dict.fromkeys(map(str, values))))
