from typing import ClassVar, TypeVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Input

from fscil_tui.dashboard.screens.base import BACK, PanedScreen
from fscil_tui.dashboard.styles import SERIES, bar
from fscil_tui.dashboard.widgets.filter_bar import FilterBar
from fscil_tui.dashboard.widgets.heat_map import HeatMap
from fscil_tui.dashboard.widgets.row_list import Column, RowList, number_column
from fscil_tui.dashboard.widgets.tab_line import TabLine
from fscil_tui.report.results.by_class import ClassScore, Confusion, class_scores, confusions
from fscil_tui.store.class_details import ClassDetails

T = TypeVar("T")
KIND_COLOURS = {"base": SERIES[2], "novel": SERIES[3]}


def _accuracy_bar(row: ClassScore) -> str | Text:
    if row.accuracy is None:
        return "no test images"
    return bar(row.accuracy / 100, 20, KIND_COLOURS[row.kind])


CLASS_COLUMNS: list[Column[ClassScore]] = [
    Column("class", 14, lambda row: row.name, lambda row: row.name, grow_to=24),
    Column("session", 8, lambda row: str(row.session or "base"), lambda row: row.session),
    number_column("accuracy", lambda row: row.accuracy, form=".1f"),
    Column("", 20, _accuracy_bar, optional=1),
    Column("most taken for", 14, lambda row: row.mistaken_for, grow_to=24),
]
CONFUSION_COLUMNS: list[Column[Confusion]] = [
    Column("class", 14, lambda row: row.true.name, lambda row: row.true.name, grow_to=20),
    Column("taken for", 14, lambda row: row.taken.name, lambda row: row.taken.name, grow_to=20),
    Column("kinds", 14, lambda row: f"{row.true.kind} → {row.taken.kind}"),
    number_column("% of images", lambda row: row.share, form=".1f"),
    number_column("cosine", lambda row: row.relation),
]


class ClassList(RowList[T]):
    """A list in which enter opens a row's pictures."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", "Pictures", tooltip="Show the shots and the mistakes")
    ]


class ClassesScreen(PanedScreen):
    """A result's last session: accuracy by class, the most confused pairs, and their cosines."""

    HEADING = "Classes"
    PANES: ClassVar[dict[str, str]] = {
        "accuracy": "Accuracy",
        "confused": "Most confused",
        "relations": "Relations",
    }
    OVERVIEW = tuple(PANES)
    BINDINGS: ClassVar[list[BindingType]] = [
        BACK,
        Binding("slash", "filter", "Filter", tooltip="Filter by class name"),
    ]

    def __init__(self, reference: str, details: ClassDetails) -> None:
        super().__init__()
        self._reference, self._details = reference, details
        self._scores, self._confusions = class_scores(details), confusions(details)
        self.scores = ClassList(CLASS_COLUMNS, lambda row: row, order="accuracy", id="accuracy")
        self.confused = ClassList(
            CONFUSION_COLUMNS, lambda row: row, order="% of images", id="confused"
        )
        self._filter = FilterBar("class name, base or novel")

    def body(self) -> ComposeResult:
        yield TabLine()
        with Vertical(id="panes"):
            yield self.scores
            yield Vertical(HeatMap(self._details), id="relations")
            yield self.confused
        yield self._filter

    def on_mount(self) -> None:
        self.set_subject(f"{self._reference}, last session, {len(self._scores)} classes")
        self.scores.border_title = "accuracy by class"
        self.confused.border_title = "most confused"
        self.query_one("#relations").border_title = "class relations (point at a cell for names)"
        self.show_rows()

    @on(Input.Changed)
    def show_rows(self) -> None:
        matches = self._filter.matches
        self.scores.show(row for row in self._scores if matches(row.name, row.kind))
        self.confused.show(
            row for row in self._confusions if matches(row.true.name, row.taken.name, row.true.kind)
        )

    def on_heat_map_pointed(self, event: HeatMap.Pointed) -> None:
        self.set_subject(Text.assemble(f"{self._reference}  ", (event.description, "bold")))

    def on_row_list_chosen(self, event: RowList.Chosen) -> None:
        from fscil_tui.dashboard.screens.pictures import PicturesScreen

        match event.source.current:
            case ClassScore(name=name):
                self.app.push_screen(PicturesScreen(self._reference, name))
            case Confusion(true=true, taken=taken):
                self.app.push_screen(PicturesScreen(self._reference, true.name, taken.name))

    def action_filter(self) -> None:
        if self.pane != "relations":
            self._filter.open(self.confused if self.pane == "confused" else self.scores)
