"""Chosen results among the published ones."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.widgets import Input, Static

from fscil_tui.dashboard.braille import Line
from fscil_tui.dashboard.colours import MARKERS, MUTED, SERIES, run_colour
from fscil_tui.dashboard.screens.base import BACK, PanedScreen
from fscil_tui.dashboard.screens.export import Export
from fscil_tui.dashboard.widgets.chart import Chart
from fscil_tui.dashboard.widgets.filter_bar import FilterBar
from fscil_tui.dashboard.widgets.recipe_differences import RecipeDifferences
from fscil_tui.dashboard.widgets.row_list import Column, RowList, number_column
from fscil_tui.dashboard.widgets.tab_line import TabLine
from fscil_tui.errors import InputError
from fscil_tui.report.comparison import BACKBONE_KINDS, CAVEAT, Comparison, interval, tables_of
from fscil_tui.report.rows import DATASET_TITLES, Row, by_table, result_row
from fscil_tui.report.spread import paired_words, seeds_words, unpooled_words
from fscil_tui.store.run import Run

Key = tuple[str, str, bool]

SESSION_SHEDDING = (1, 3, 2, 3)
FINDINGS = (paired_words, seeds_words, unpooled_words)


def _key(row: Row) -> Key:
    return row.dataset, row.name, row.result is not None


class CompareScreen(PanedScreen):
    HEADING = "Compare"
    PANES: ClassVar[dict[str, str]] = {
        "table": "Table",
        "curves": "Curves",
        "differences": "Recipe differences",
    }
    OVERVIEW = tuple(PANES)
    BINDINGS: ClassVar[list[BindingType]] = [
        BACK,
        Binding("space", "toggle_curve", "Curve", tooltip="Draw this row's curve, or stop"),
        Binding("b", "next_backbone", "Backbone", tooltip="Filter by the next backbone"),
        Binding("d", "next_dataset", "Data set", tooltip="Show the next data set"),
        Binding("p", "other_kind", "Pre-trained backbones, or from scratch", show=False),
        Binding("slash", "filter", "Filter", tooltip="Filter the rows"),
        Binding("w", "export", "Export", tooltip="Write the rows shown to a file"),
    ]

    def __init__(self, references: Sequence[str]) -> None:
        super().__init__()
        self._references = references
        self._ours: list[tuple[Run, Row]] = []
        self._curves: dict[Key, tuple[str, str]] = {}  # the colour and marker of each row drawn
        self._datasets: list[str] = []
        self._backbone: str | None = None
        self._tables: list[Comparison] = []  # the data set's, starting with the one shown
        self.table: RowList[Row] = RowList([], _key, order="last")
        self._filter = FilterBar("method, backbone or venue")

    def body(self) -> ComposeResult:
        yield TabLine()
        with Vertical(id="panes"):
            yield Vertical(self.table, Static(id="detail"), self._filter, id="table")
            yield Chart("accuracy by session", waiting="space draws a row's curve", id="curves")
            yield VerticalScroll(RecipeDifferences(), id="differences")
        yield Static(id="caveat")

    def on_mount(self) -> None:
        found, colours = [], {}
        for reference in self._references:
            try:
                run, number = self.dashboard.store.find_finished(reference)
                row, colour = result_row(run, number), run_colour(run.info())
            except InputError as error:
                self.notify(str(error), severity="warning", markup=False)
                continue
            found.append((run, row))
            colours[row.name] = colour
        # Under their tables' labels, which may spell out the protocol.
        labelled = {
            row.name: row for rows in by_table([row for _, row in found]).values() for row in rows
        }
        self._ours = [(run, labelled[row.name]) for run, row in found]
        for _, row in self._ours:
            self._add_curve(row, None if "@" in row.name else colours[row.name])
        for reference_row in filter(None, (row.reference for _, row in self._ours)):
            self._add_curve(reference_row, MUTED)
        self._datasets = list(dict.fromkeys([*(r.dataset for _, r in self._ours), *DATASET_TITLES]))
        self.query_one("#differences").border_title = "what differs between the recipes"
        self._choose_tables()
        self.show_rows(_key(self._ours[0][1]) if self._ours else None)

    def _choose_tables(self) -> None:
        """The one with the first of our results leads."""
        ours = [row for _, row in self._ours if row.dataset == self._datasets[0]]
        kind = ours[0].pretrained if ours else False
        tables = tables_of(self._datasets[0], ours)
        self._tables = sorted(tables, key=lambda table: table.pretrained != kind)
        self._backbone = None

    @property
    def _whole(self) -> Comparison:
        return self._tables[0]

    @on(Input.Changed)
    def filter_changed(self) -> None:
        self.show_rows()

    def show_rows(self, focus_on: Key | None = None) -> None:
        whole = self._whole
        self.table.columns = self._columns(whole)
        self.table.show(
            (
                row
                for row in whole.rows
                if (self._backbone is None or row.backbone == self._backbone)
                and self._filter.matches(row.name, row.backbone, row.venue)
            ),
            focus_on,
        )
        others = self._tables[1:]
        hint = f" (p: {BACKBONE_KINDS[others[0].pretrained]})" if others else ""
        backbones = f"{self._backbone}, " if self._backbone else ""
        self.set_subject(f"{whole.subject}, {backbones}{len(self.table.rows)} rows{hint}")
        self.query_one(Chart).show(
            [
                Line.by_session(row.name, look[0], row.accuracy, look[1])
                for row in whole.rows
                if (look := self._curves.get(_key(row)))
            ]
        )
        shown = [(run, row) for run, row in self._ours if row.dataset == whole.dataset]
        self.query_one(RecipeDifferences).show(
            [(run, row) for run, row in shown if not row.imported]
        )

    @on(RowList.Moved)
    def show_detail(self) -> None:
        row = self.table.current
        words = "; ".join([*row.notes, row.source]) if row else "No row matches the filter."
        self.query_one("#detail", Static).update(Text(words), layout=False)
        found = "\n".join(filter(None, (tell(row) for tell in FINDINGS))) if row else ""
        caveat = self.query_one("#caveat", Static)
        if str(caveat.content) != (found or CAVEAT):
            caveat.update(Text(found or CAVEAT))

    def action_toggle_curve(self) -> None:
        if (row := self.table.current) and self._curves.pop(_key(row), None) is None:
            own = (
                run for run, ours in self._ours if _key(ours) == _key(row) and "@" not in row.name
            )
            listing = self.dashboard.watcher.listings.get(next((run.name for run in own), ""))
            self._add_curve(row, run_colour(listing.info) if listing else None)
        self.show_rows()

    def action_next_backbone(self) -> None:
        choices = [None, *sorted({row.backbone for row in self._whole.rows} - {""})]
        self._backbone = choices[(choices.index(self._backbone) + 1) % len(choices)]
        self.show_rows()

    def action_next_dataset(self) -> None:
        self._datasets.append(self._datasets.pop(0))
        self._choose_tables()
        self.show_rows()

    def action_other_kind(self) -> None:
        self._tables.append(self._tables.pop(0))
        self._backbone = None
        self.show_rows()

    def action_filter(self) -> None:
        if self.pane == "table":
            self._filter.open(self.table)

    def action_export(self) -> None:
        self.app.push_screen(Export(Comparison(self._datasets[0], self.table.rows)))

    def _add_curve(self, row: Row, colour: str | None) -> None:
        def least_used(choices: Sequence[str]) -> str:
            return min(
                choices, key=lambda choice: sum(choice in look for look in self._curves.values())
            )

        if _key(row) not in self._curves:
            self._curves[_key(row)] = (colour or least_used(SERIES), least_used(MARKERS))

    def _columns(self, whole: Comparison) -> list[Column[Row]]:
        def name(row: Row) -> Text:
            colour, marker = self._curves.get(_key(row), ("", " "))
            label = row.name + ("*" if row.notes else "")
            style = {"run": f"bold {colour}", "reproduced": "italic"}.get(row.kind, "")
            return Text.assemble((f"{marker} ", colour), (label, style))

        def session(index: int) -> Column[Row]:
            # The first stays; odd sessions go before even ones.
            optional = SESSION_SHEDDING[index % 4] if index else 0
            return number_column(
                str(index),
                lambda row: row.accuracy[index] if index < len(row.accuracy) else None,
                optional=optional,
            )

        delta: Column[Row] = number_column("Δ last", lambda r: r.difference("last"), form="+.2f")
        spread: Column[Row] = number_column("±", lambda row: interval(row, "last"))
        return [
            Column("method", 19, name, lambda row: row.name.casefold(), grow_to=30),
            Column("backbone", 12, lambda row: row.backbone, lambda row: row.backbone, grow_to=32),
            *map(session, range(max(1, whole.sessions - 1))),
            number_column("last", lambda row: row.last),
            *([spread] if whole.has_draws else []),
            number_column("mean", lambda row: row.mean),
            number_column("drop", lambda row: row.drop),
            *([delta] if whole.has_differences else []),
            Column(" venue", 17, lambda row: f" {row.venue}", lambda row: row.venue, optional=4),
            Column("source", 28, lambda row: Text(row.source, "dim"), optional=5, grow_to=54),
        ]
