from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.widgets import Input, Static

from fscil_tui.dashboard.braille import SHADE, Line
from fscil_tui.dashboard.screens.base import BACK, PanedScreen
from fscil_tui.dashboard.screens.dialogs import Ask
from fscil_tui.dashboard.screens.export import Export
from fscil_tui.dashboard.styles import MARKERS, MUTED, SERIES, run_colour
from fscil_tui.dashboard.widgets.chart import Chart
from fscil_tui.dashboard.widgets.filter_bar import FilterBar
from fscil_tui.dashboard.widgets.recipe_differences import RecipeDifferences
from fscil_tui.dashboard.widgets.row_list import Column, RowList, number_column
from fscil_tui.dashboard.widgets.tab_line import TabLine
from fscil_tui.data.source import benchmarks
from fscil_tui.errors import InputError
from fscil_tui.metrics import METRICS, metric_key
from fscil_tui.report.results.comparison import BACKBONE_KINDS, CAVEAT, Comparison, spread_legend
from fscil_tui.report.results.pooling import seeds_sentence
from fscil_tui.report.results.same_table import by_table
from fscil_tui.report.results.selection import ALL, LANDMARKS, NONE, Choices, compared
from fscil_tui.report.results.stored import named_rows
from fscil_tui.report.rows import Origin, Row, SeedRow
from fscil_tui.report.table import Entry, number_text, texts
from fscil_tui.report.tables.terminal import RANK_STYLES
from fscil_tui.setting import Setting
from fscil_tui.wording import counted

Key = tuple[str, str, bool]
Look = tuple[str, str]  # a curve's colour and marker

SESSION_SHEDDING = (1, 3, 2, 3)


def _key(row: Row) -> Key:
    return row.dataset, row.name, row.result is not None


class CompareState:
    """The Compare screen's rows: the options of `fscil compare`, and the curves drawn."""

    def __init__(self, rows: Sequence[SeedRow], colours_by_run: dict[str, str]) -> None:
        self._ours = by_table([replace(row, place=place) for place, row in enumerate(rows)])
        self._colours = colours_by_run
        self._datasets = list(dict.fromkeys([*self._ours, *benchmarks(published=True)]))
        self._choices = Choices()
        self._names: dict[Hashable, str] = {}
        self._gain_row_key: Hashable = None
        self._looks: dict[Hashable, Look] = {}
        self._offered: set[Hashable] = set()  # rows that were drawn by default once
        self.tables: list[Comparison] = []  # the data set's, starting with the one shown
        self._build_tables(keep_kind=False)

    @property
    def table(self) -> Comparison:
        return self.tables[0]

    def part(self, rows: Sequence[Row]) -> Comparison:
        """Return a comparison of `rows` alone. It has gains only if the gain row is among them."""
        gainer = next((row for row in rows if row.key == self._gain_row_key), None)
        return Comparison(self.table.setting, list(rows), gainer)

    def look(self, row: Row) -> Look | None:
        """Return the colour and marker of the row's curve, or None if it is not drawn."""
        return self._looks.get(row.key)

    def toggle_curve(self, row: Row) -> None:
        if self._looks.pop(row.key, None) is None:
            self._assign_look(row)

    def toggle_gain(self, row: Row) -> None:
        self._gain_row_key = None if self._gain_row_key == row.key else row.key

    def toggle_seeds(self) -> None:
        self._choices = replace(self._choices, per_seed=not self._choices.per_seed)
        self._build_tables()

    def next_metric(self) -> None:
        results = [origin.result for origin in self._our_origins()]
        keys = [key for key in METRICS if all(getattr(each, key) for each in results)]
        keys += [name for name in results[0].metrics if all(name in r.metrics for r in results)]
        following = keys[(keys.index(metric_key(self._choices.metric)) + 1) % len(keys)]
        self._choices = replace(self._choices, metric=following)
        self._build_tables()

    def _our_origins(self) -> list[Origin]:
        return [each for row in self._ours.get(self._datasets[0], []) for each in row.origins]

    def next_dataset(self) -> None:
        self._datasets.append(self._datasets.pop(0))
        self._choices = replace(self._choices, metric="all")
        self._build_tables(keep_kind=False)

    def next_kind(self) -> None:
        """Go to the data set's next table, which is for another kind of backbone."""
        self.tables.append(self.tables.pop(0))
        self._draw_defaults()

    def rename(self, row: Row, name: str) -> None:
        self._names[row.key] = name
        self._build_tables()

    def _build_tables(self, *, keep_kind: bool = True) -> None:
        dataset = self._datasets[0]
        ours = self._ours.get(dataset, [])
        kind = ours[0].pretrained if ours else False
        if keep_kind:
            kind = self.table.pretrained
        published = ALL if metric_key(self._choices.metric) == "accuracy" else NONE
        tables = compared({dataset: ours}, replace(self._choices, published=[published]))
        renamed = [replace(each, rows=list(map(self._renamed, each.rows))) for each in tables]
        renamed.sort(key=lambda table: table.pretrained != kind)
        self.tables = renamed or [Comparison(Setting(dataset=dataset), [])]
        self._draw_defaults()

    def _renamed(self, row: Row) -> Row:
        return row.called(self._names[row.key]) if row.key in self._names else row

    def _draw_defaults(self) -> None:
        """Draw our rows and their papers', or else the landmarks, or else the best three."""
        rows = self.table.rows
        ours = sorted((row for row in rows if row.result), key=lambda row: row.place)
        ours = ours[: len(SERIES)]
        landmarks = [row for row in rows if row.name in LANDMARKS]
        papers = {row.reference.key for row in ours if row.reference}
        wanted = [*ours, *(row for row in rows if row.key in papers)]
        for row in wanted or landmarks or rows[-3:]:
            if row.key not in self._offered:
                self._offered.add(row.key)
                self._assign_look(row, MUTED if row.key in papers else None)

    def _assign_look(self, row: Row, colour: str | None = None) -> None:
        used = [part for each in self.table.rows for part in self.look(each) or ()]
        own = self._colours.get(row.origins[0].run.name) if row.result else None
        if colour is None:
            colour = own if own and own not in used else min(SERIES, key=used.count)
        self._looks[row.key] = (colour, min(MARKERS, key=used.count))


class CompareScreen(PanedScreen):
    """Our results among the published ones, as a table and as curves."""

    HEADING = "Compare"
    PANES: ClassVar[dict[str, str]] = {
        "both": "Overview",
        "curves": "Curves",
        "differences": "Recipe differences",
        "table": "Table",
    }
    BINDINGS: ClassVar[list[BindingType]] = [
        BACK,
        Binding("space", "toggle_curve", "Curve", tooltip="Select the row and draw it, or stop"),
        Binding("x", "only_drawn", "Show only the selected rows, or all", show=False),
        Binding("m", "next_metric", "Metric", tooltip="Show the next metric"),
        Binding("s", "toggle_seeds", "Seeds", tooltip="Show each seed, or their mean"),
        Binding("r", "rename", "Rename the row", show=False),
        Binding("plus", "toggle_gain", "Show this row's gain over the others, or stop", show=False),
        Binding("f", "difference", "Draw the curves minus this row's, or stop", show=False),
        Binding("b", "next_backbone", "Filter by the next backbone", show=False),
        Binding("d", "next_dataset", "Data", tooltip="Show the next data set"),
        Binding("p", "other_kind", "Pre-trained backbones, or from scratch", show=False),
        Binding("slash", "filter", "Filter", tooltip="Filter the rows"),
        Binding("w", "export", "Export", tooltip="Write the table or the curves to a file"),
    ]

    def __init__(self, references: Sequence[str]) -> None:
        super().__init__()
        self._references = references  # as `fscil compare` takes them
        self._backbone: str | None = None
        self._only_drawn = False
        self._baseline_key: Hashable = None  # of the row that is subtracted from the curves
        self.table: RowList[Row] = RowList([], _key, order="last")
        self._filter = FilterBar("method, backbone or venue")

    def body(self) -> ComposeResult:
        yield TabLine()
        with Vertical(id="panes"):
            yield Vertical(self.table, Static(id="detail"), self._filter, id="table")
            yield Chart("", id="curves")
            yield VerticalScroll(RecipeDifferences(), id="differences")
        yield Static(id="caveat")

    def panes_shown(self, *, large: bool) -> Sequence[str]:
        if self.pane != "both":
            return [self.pane]
        return ["table", "curves", "differences"] if large else ["table", "curves"]

    def on_mount(self) -> None:
        rows: dict[Hashable, SeedRow] = {}
        for reference in self._references:
            try:
                found = named_rows(self.dashboard.store, [reference])
            except InputError as error:
                self._warn(str(error))
            else:
                rows |= {row.key: row for row in found if row.key not in rows}
        listings = self.dashboard.watcher.listings
        colours = {name: run_colour(listing.info) for name, listing in listings.items()}
        self._state = CompareState(list(rows.values()), colours)
        self.query_one("#differences").border_title = "what differs between the recipes"
        self._show_with_cursor_on_ours()

    @on(Input.Changed)
    def filter_changed(self) -> None:
        self.show_rows()

    def show_rows(self, focus_on: Key | None = None) -> None:
        whole, others = self._state.table, self._state.tables[1:]
        part = self._state.part(list(filter(self._passes_filters, whole.rows)))
        self.table.columns = self._columns(part)
        self.table.show(part.rows, focus_on)
        title_parts = [whole.subject, self._backbone, counted(len(part.rows), "row")]
        hint = f" (p: {BACKBONE_KINDS[others[0].pretrained]})" if others else ""
        self.set_subject(", ".join(filter(None, title_parts)) + hint)
        self._show_curves()
        ours = sorted((row for row in whole.rows if row.result), key=lambda row: row.place)
        self.query_one(RecipeDifferences).show(
            [row for row in ours if not row.origins[0].info.imported]
        )

    @on(RowList.Moved)
    def show_detail(self) -> None:
        row, detail, footnote = self.table.current, "No row matches the filter.", ""
        if row:
            detail = "; ".join([*texts(row.notes), row.source, *spread_legend([row], "± is")])
            detail = f"* {detail}" if any(note.is_caveat for note in row.notes) else detail
            seeds = "" if row.members else seeds_sentence(row)
            footnote = "\n".join(filter(None, [*self._state.table.findings(row), seeds]))
        self.query_one("#detail", Static).update(Text(detail), layout=False)
        if not footnote and any(each.kind == "published" for each in self._state.table.rows):
            footnote = CAVEAT
        if any(note.is_caveat for each in self.table.rows for note in each.notes):
            footnote = f"* has a caveat, shown under the table. {footnote}".strip()
        caveat = self.query_one("#caveat", Static)
        if str(caveat.content) != footnote:
            caveat.update(Text(footnote))

    def action_toggle_curve(self) -> None:
        self._apply_to_current_row(self._state.toggle_curve)

    def action_toggle_gain(self) -> None:
        self._apply_to_current_row(self._state.toggle_gain)

    def action_difference(self) -> None:
        if row := self.table.current:
            self._baseline_key = None if self._baseline_key == row.key else row.key
            self._show_curves()

    def action_rename(self) -> None:
        if row := self.table.current:
            self.app.push_screen(
                Ask("Rename the row", "Label", row.name), partial(self._rename, row)
            )

    def action_only_drawn(self) -> None:
        self._only_drawn = not self._only_drawn
        self.show_rows()

    def action_next_metric(self) -> None:
        if any(row.result for row in self._state.table.rows):
            self._state.next_metric()
            self.show_rows()
        else:
            self._warn("published rows give only the accuracy on all classes")

    def action_toggle_seeds(self) -> None:
        self._state.toggle_seeds()
        self._show_with_cursor_on_ours()

    def action_next_backbone(self) -> None:
        choices = [None, *sorted({row.backbone for row in self._state.table.rows} - {""})]
        place = choices.index(self._backbone) if self._backbone in choices else -1
        self._backbone = choices[(place + 1) % len(choices)]
        self.show_rows()

    def action_next_dataset(self) -> None:
        self._state.next_dataset()
        self._backbone = None
        self._show_with_cursor_on_ours()

    def action_other_kind(self) -> None:
        self._state.next_kind()
        self._backbone = None
        self._show_with_cursor_on_ours()

    def action_filter(self) -> None:
        if self.query_one("#table").display:
            self._filter.open(self.table)

    def action_export(self) -> None:
        if self.table.rows:
            self.app.push_screen(Export(self._state.part(self.table.rows), self._plotted_rows()))

    def _warn(self, message: str) -> None:
        self.notify(message, severity="warning", markup=False)

    def _rename(self, row: Row, name: str | None) -> None:
        if not name or name == row.name:
            return
        key = _key(row.called(name))
        if key in map(_key, self._state.table.rows):
            self._warn(f"another row is called {name!r}")
        else:
            self._state.rename(row, name)
            self.show_rows(key)

    def _apply_to_current_row(self, change: Callable[[Row], None]) -> None:
        if row := self.table.current:
            change(row)
            self.show_rows()

    def _show_with_cursor_on_ours(self) -> None:
        ours = [row for row in self._state.table.rows if row.result]
        self.show_rows(_key(min(ours, key=lambda row: row.place)) if ours else None)

    def _passes_filters(self, row: Row) -> bool:
        """Whether the filters keep a row. As with --backbone, our own rows pass any backbone."""
        return (
            (self._backbone in (None, row.backbone) or row.result is not None)
            and (not self._only_drawn or self._state.look(row) is not None)
            and self._filter.matches(row.name, row.backbone, row.venue)
        )

    def _plotted_rows(self) -> list[Row]:
        return [row for row in self._state.table.rows if self._state.look(row)]

    def _show_curves(self) -> None:
        lines, title = [], f"{self._state.table.metric_label.words} by session"
        for row in self._plotted_rows():
            colour, marker = self._state.look(row) or ("", "")
            spreads = row.session_spreads if row.averaged else ()
            lines.append(Line.by_session(row.name, colour, row.accuracy, marker, spreads))
        for row in (row for row in self._state.table.rows if row.key == self._baseline_key):
            zero = Line.by_session("", "", row.accuracy, "")
            lines, title = [each.minus(zero) for each in lines], f"{title}, minus {row.name}"
        if any(line.spreads for line in lines):
            title += f" ({SHADE} is ±)"
        chart = self.query_one(Chart)
        chart.explain("space draws a row's curve", title)
        chart.show(lines)

    def _columns(self, part: Comparison) -> list[Column[Row]]:
        entries = dict(zip((row.key for row in part.rows), part.entries(), strict=True))

        def name(row: Row) -> Text:
            colour, marker = self._state.look(row) or ("", " ")
            label = row.name + ("*" if any(note.is_caveat for note in row.notes) else "")
            style = {"run": f"bold {colour}", "reproduced": "italic"}.get(row.kind, "")
            return Text.assemble((f"{marker} ", colour), (label, style))

        def numbers(title: str, place: int, optional: int = 0) -> Column[Row]:
            width = max((len(_spread_text(own[place])) for own in entries.values()), default=0)

            def entry(row: Row) -> Entry:
                return entries[row.key][place] if row.key in entries else Entry()

            def cell(row: Row) -> Text:
                own = entry(row)
                spread = _spread_text(own).ljust(width, "\N{NO-BREAK SPACE}")
                return Text.assemble((own.text(), RANK_STYLES[own.rank]), (spread, "dim"))

            def order(row: Row) -> float:
                return -1e9 if (value := entry(row).value) is None else value

            return Column(title, 6 + width, cell, order, right=True, optional=optional, tail=width)

        last = max(part.sessions - 1, 0)
        # The first stays; odd sessions go before even ones.
        sessions = [numbers(str(n), n, SESSION_SHEDDING[n % 4] if n else 0) for n in range(last)]
        # Each ± takes the room of another column.
        short = 1 if any(row.averaged for row in part.rows) else 0
        return [
            Column("method", 19, name, lambda row: row.name.casefold(), grow_to=40),
            Column("backbone", 12, lambda row: row.backbone, lambda row: row.backbone, grow_to=32),
            *sessions,
            numbers("last", last),
            numbers("mean", last + 1, short),
            *([numbers("drop", last + 2, 2 * short)] if "drop" in part.summaries else []),
            *_difference_columns(part),
            Column(" venue", 17, lambda row: f" {row.venue}", lambda row: row.venue, optional=4),
            Column("source", 28, lambda row: Text(row.source, "dim"), optional=5, grow_to=54),
        ]


def _difference_columns(part: Comparison) -> list[Column[Row]]:
    if part.gain_of:
        return [number_column("gain last", lambda row: part.gain(row, "last"), form="+.2f")]
    if any(row.reference for row in part.rows):
        return [number_column("Δ last", lambda row: row.difference("last"), form="+.2f")]
    return []


def _spread_text(entry: Entry) -> str:
    return "" if entry.spread is None else f"±{number_text(entry.spread)}"
