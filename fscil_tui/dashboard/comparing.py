"""What the Compare screen shows: the options of `fscil compare`, changed one key at a time."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from fscil_tui.dashboard.colours import MARKERS, MUTED, SERIES
from fscil_tui.report.comparison import Comparison
from fscil_tui.report.metrics import METRICS, metric_key
from fscil_tui.report.published import ALL, LANDMARKS
from fscil_tui.report.rows import DATASET_TITLES, Row, by_table
from fscil_tui.report.selection import Choices, compared

Look = tuple[str, str]  # a curve's colour and marker


def identity(row: Row) -> Hashable:
    """The same for a row after it is renamed, or shown in another metric."""
    if not row.result:
        return row.dataset, row.kind, row.source, row.accuracy
    return tuple((origin.run.name, origin.number) for origin in row.origins)


class Comparing:
    def __init__(self, rows: Sequence[Row], colours: dict[str, str]) -> None:
        """`colours` are those that runs have elsewhere, by their names."""
        self._ours = by_table([replace(row, place=place) for place, row in enumerate(rows)])
        self._colours = colours
        self._datasets = list(dict.fromkeys([*self._ours, *DATASET_TITLES]))
        self._choices = Choices(published=[ALL])
        self._names: dict[Hashable, str] = {}
        self._gainer: Hashable = None
        self._looks: dict[Hashable, Look] = {}
        self._offered: set[Hashable] = set()  # drawn once unasked, so not again
        self.tables: list[Comparison] = []  # the data set's, starting with the one shown
        self._build(keep_kind=False)

    @property
    def table(self) -> Comparison:
        return self.tables[0]

    def part(self, rows: Sequence[Row]) -> Comparison:
        """A gain is shown only beside the row that has it."""
        gainer = next((row for row in rows if identity(row) == self._gainer), None)
        return Comparison(self.table.dataset, list(rows), gainer)

    def look(self, row: Row) -> Look | None:
        return self._looks.get(identity(row))

    def toggle_curve(self, row: Row) -> None:
        if self._looks.pop(identity(row), None) is None:
            self._draw(row)

    def toggle_gain(self, row: Row) -> None:
        self._gainer = None if self._gainer == identity(row) else identity(row)

    def toggle_seeds(self) -> None:
        self._choices = replace(self._choices, per_seed=not self._choices.per_seed)
        self._build()

    def next_metric(self) -> None:
        keys = list(METRICS)
        following = keys[(keys.index(metric_key(self._choices.metric)) + 1) % len(keys)]
        self._choices = replace(self._choices, metric=following)
        self._build()

    def next_dataset(self) -> None:
        self._datasets.append(self._datasets.pop(0))
        self._choices = replace(self._choices, metric="all")
        self._build(keep_kind=False)

    def next_kind(self) -> None:
        self.tables.append(self.tables.pop(0))
        self._draw_unasked()

    def rename(self, row: Row, name: str) -> None:
        self._names[identity(row)] = name
        self._build()

    def _build(self, *, keep_kind: bool = True) -> None:
        dataset = self._datasets[0]
        ours = self._ours.get(dataset, [])
        kind = ours[0].pretrained if ours else False
        if keep_kind:
            kind = self.table.pretrained
        tables = compared({dataset: ours}, self._choices, warn=lambda message: None)
        renamed = [replace(each, rows=list(map(self._renamed, each.rows))) for each in tables]
        renamed.sort(key=lambda table: table.pretrained != kind)
        self.tables = renamed or [Comparison(dataset, [])]
        self._draw_unasked()

    def _renamed(self, row: Row) -> Row:
        return replace(row, name=self._names.get(identity(row), row.name))

    def _draw_unasked(self) -> None:
        """Ours and their papers' rows; or else the landmarks, or the three best."""
        rows = self.table.rows
        ours = sorted((row for row in rows if row.result), key=lambda row: row.place)
        ours = ours[: len(SERIES)]
        landmarks = [row for row in rows if row.name in LANDMARKS]
        papers = {identity(row.reference) for row in ours if row.reference}
        wanted = [*ours, *(row for row in rows if identity(row) in papers)]
        for row in wanted or landmarks or rows[-3:]:
            if identity(row) not in self._offered:
                self._offered.add(identity(row))
                self._draw(row, MUTED if identity(row) in papers else None)

    def _draw(self, row: Row, colour: str | None = None) -> None:
        used = [part for each in self.table.rows for part in self.look(each) or ()]
        own = self._colours.get(row.name) if row.result and not row.members else None
        if colour is None:
            colour = own if own and own not in used else min(SERIES, key=used.count)
        self._looks[identity(row)] = (colour, min(MARKERS, key=used.count))
