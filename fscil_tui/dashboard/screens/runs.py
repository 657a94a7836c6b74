from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from fscil_tui.dashboard.closing import after_paint
from fscil_tui.dashboard.groups import SweepRow, grouped, runs_of
from fscil_tui.dashboard.run_columns import RunColumns
from fscil_tui.dashboard.screens.run_actions import ALLOWED, CLASSES, DELETE, RunActions
from fscil_tui.dashboard.selection import Selection
from fscil_tui.dashboard.styles import BAD, WARNING
from fscil_tui.dashboard.widgets.filter_bar import FilterBar
from fscil_tui.dashboard.widgets.row_list import RowList
from fscil_tui.dashboard.widgets.run_curves import CURVE_KEYS, RunCurves
from fscil_tui.errors import InputError
from fscil_tui.report.run_filter import EXAMPLE, Filter, parse_filter
from fscil_tui.report.run_settings import ShownKey, shown_keys
from fscil_tui.store.listing import Listing, ResultListing
from fscil_tui.wording import counted

LAYOUTS = ("both", "curves", "list")
FEWEST_LINES = 4  # of the list, beside the curves
WELCOME = """\
[b]No runs yet.[/b]

[b reverse] d [/] runs the demo: CLOM on 8x8 digits, in seconds, with no download
[b reverse] n [/] launches any recipe, such as cifar100/clom
[b reverse] c [/] shows the published results"""


def _hidden(keys: str, action: str, tooltip: str) -> Binding:
    """Bind keys that Help lists, but the footer has no room for."""
    return Binding(keys, action, tooltip, show=False, tooltip=tooltip)


class RunsScreen(RunActions):
    """The first screen: the store's runs and sweeps, above the curves of the chosen ones."""

    HEADING = "Runs"
    BINDINGS: ClassVar[list[BindingType]] = [
        *(replace(each, show=False) for each in (CLASSES, DELETE)),
        Binding("n", "new", "New", tooltip="Launch a recipe"),
        Binding("d", "demo", "Demo", tooltip="Run the demo"),
        Binding("slash", "filter", "Filter", tooltip="Filter the runs"),
        Binding("v", "view_sweep", "Table", tooltip="Show the sweep's results"),
        _hidden("space", "select", "Select the row, to overlay it or act on it"),
        _hidden("right", "unfold", "Unfold a run into its results, or a sweep into its runs"),
        _hidden("left", "fold", "Fold it again"),
        _hidden("p", "layout", "Enlarge the curves, then the list, then show both"),
        _hidden("D", "differences", "Show how the recipes differ"),
        _hidden("f", "difference", "Draw the sessions minus this row's, or not"),
        *(_hidden(keys, f"curves({keys!r})", tooltip) for keys, (tooltip, _) in CURVE_KEYS.items()),
        Binding("escape", "clear", "Clear the selection and the filter", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.selection = Selection()
        self._unfolded: set[str] = set()
        self._rows: list[Listing] = []  # all, before the filter
        self._layout_name, self._list_height = LAYOUTS[0], object()
        self._is_painted = False  # sweeps' results and recipes are read only after the first paint
        self._matches, self._filter_problem = Filter(), ""
        self._keys: tuple[object, list[ShownKey]] = (None, [])  # with what they were chosen for
        self._columns = RunColumns([], [], 0, self.selection, (), {}, reads_sweeps=False)
        self.table = RowList[Listing](
            [], lambda row: row.reference, order="created", beneath=self._child_rows
        )
        self._filter = FilterBar(f"a name, or like {EXAMPLE}")
        self._curves = RunCurves()

    def body(self) -> ComposeResult:
        yield Static(WELCOME, id="welcome")
        yield from (self.table, Static(id="detail"), self._filter, self._curves)

    def on_mount(self) -> None:
        after_paint(self, self._after_first_paint)

    def _after_first_paint(self) -> None:
        self._is_painted = True
        self.store_changed()

    def pointed_at(self) -> Listing | None:
        return self.table.current

    def chosen(self) -> list[Listing]:
        return self.selection.rows(self._rows) or super().chosen()

    def to_delete(self) -> list[str]:
        """Name what `rm` should delete. A sweep takes the runs that it made, and not the user's."""
        sweeps = [row for row in self.chosen() if isinstance(row, SweepRow)]
        at_rest = (row for row in sweeps if all(map(ALLOWED["delete"], row.members)))
        users_runs = {
            name for row in sweeps for name in {*row.sweep.run_names} - {*row.sweep.own_runs}
        }
        others = (each for each in super().to_delete() if each not in users_runs)
        return [*(row.reference for row in at_rest), *others]

    def listed(self) -> set[str]:
        """Return the references of the listed rows."""
        return {row.reference for row in self._rows}

    def point_at_new(self, earlier: Collection[str]) -> None:
        """Put the cursor on the newest row that is not among those `listed` earlier."""
        self.store_changed()
        if new := [row for row in self._rows if row.reference not in earlier]:
            newest = max(new, key=lambda row: row.created)
            if not self._passes_filter(newest):
                self._filter.action_close()
            self.store_changed(focus_on=newest.reference)

    @on(Input.Changed)
    def on_resize(self) -> None:
        self.store_changed()

    def store_changed(self, focus_on: str | None = None) -> None:
        listings, sweeps = self.dashboard.watcher.listings, self.dashboard.watcher.sweeps
        self.selection.update(listings)
        self.query_one("#welcome").display, self.table.display = not listings, bool(listings)
        self._rows = grouped(self.dashboard.store, sweeps, listings, self._rows)
        try:
            self._matches = parse_filter(self._filter.value, listings.values())
            self._filter_problem = ""
        except InputError as error:  # half a term keeps the last good filter
            self._filter_problem = str(error)
        rows = list(filter(self._passes_filter, self._rows))
        self._columns = RunColumns(
            [each for row in rows for each in (row, *self._child_rows(row))],
            self._keys_of([row for row in rows if not isinstance(row, SweepRow)]),
            self.app.size.width,
            self.selection,
            self._unfolded,
            {name: sweep for sweep in sweeps for name in sweep.own_runs},
            self._is_painted,
        )
        self.table.columns = self._columns.columns()
        self.table.show(rows, focus_on)
        self._arrange()
        if self.table.display and self.focused is None:
            self.table.focus()
        counts = Counter[str](row.status.state for row in listings.values())
        counts["selected"] = len(self.selection)
        summary = ", ".join(f"{count} {state}" for state, count in counts.items() if count)
        self.set_subject(Text.assemble(summary, (f"  {self.dashboard.store.path}", "dim")))

    def _passes_filter(self, row: Listing) -> bool:
        return any(map(self._matches, (row, *runs_of(row))))

    def _child_rows(self, row: Listing) -> list[Listing]:
        if row.reference not in self._unfolded:
            return []
        if not isinstance(row, SweepRow):
            return list(row.results)
        return row.unfolded if self._matches(row) else list(filter(self._matches, row.unfolded))

    def _keys_of(self, runs: list[Listing]) -> list[ShownKey]:
        """Choose the recipe keys to show, cached until the runs or the filter's keys change."""
        basis = ([(run.run.name, run.created) for run in runs], self._matches.keys)
        if self._is_painted and basis != self._keys[0]:
            every = self.dashboard.watcher.listings.values()
            self._keys = (basis, shown_keys(runs, self._matches.keys, every))
        return self._keys[1]

    def _arrange(self) -> None:
        """Share out the height. Beside the curves, the list takes up to two fifths of it."""
        self._curves.display = self.table.display and self._layout_name != "list"
        lines = min(max(len(self.table.rows) + 1, FEWEST_LINES), 2 * self.app.size.height // 5)
        heights: dict[str, int | str] = {"both": lines, "curves": 2, "list": "1fr"}
        if (height := heights[self._layout_name]) != self._list_height:  # restyling is slow
            self._list_height = self.table.styles.height = height

    @on(RowList.Moved)
    def show_detail(self) -> None:
        row, detail = self.table.current, Text()
        if self._filter_problem:
            detail = Text(self._filter_problem, BAD)
        elif row and row.status.message:
            detail = Text(row.status.message.partition("\n")[0], BAD)
        elif row:
            detail = self._detail_of(row)
        elif self.dashboard.watcher.listings:
            detail = Text("No run matches the filter; esc clears it.")
        self.query_one("#detail", Static).update(detail, layout=False)
        self.refresh_footer()
        self._curves.show(self.chosen())

    def _detail_of(self, row: Listing) -> Text:
        best = row.best_label if isinstance(row, SweepRow) and self._is_painted else None
        cells = (
            f"{label} {last:.2f}{' (best on validation)' * (label == best)}".strip()
            for label, last in self._columns.last_accuracies(row).items()
        )
        is_folded = self._columns.can_unfold(row) and row.reference not in self._unfolded
        hidden = (
            (len(row.members), "run") if isinstance(row, SweepRow) else (len(row.results), "result")
        )
        gone = len(row.sweep.run_names) - len(row.members) if isinstance(row, SweepRow) else 0
        own = row.annotations
        parts = [
            (f"{counted(gone, 'run')} missing" if gone else "", WARNING),
            (f"→ {counted(*hidden)}" if is_folded else "", "bold"),
            (row.caveats and f"* not comparable: {row.caveats}", WARNING),
            (", ".join(cells), ""),
            (" ".join([*(f"#{tag}" for tag in own.tags), *own.note.split()]), "italic"),
            (row.command, "dim"),
        ]
        return Text("  ").join(Text(text, style) for text, style in parts if text)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "view_sweep":
            return isinstance(self.table.current, SweepRow)
        if action in ("curves", "difference"):
            return self._curves.display
        if action in ("demo", "filter", "select", "layout", "differences", "fold", "unfold"):
            return (action == "demo") != bool(self.dashboard.watcher.listings)
        return super().check_action(action, parameters)

    @on(RowList.Chosen)
    def open_row(self) -> None:
        if isinstance(row := self.table.current, SweepRow):
            self.action_fold() if row.reference in self._unfolded else self.action_unfold()
        elif row:
            self.dashboard.open_run(row)

    def action_unfold(self) -> None:
        if (row := self.table.current) and self._columns.can_unfold(row):
            self._unfolded.add(row.reference)
            self.store_changed()
            after_paint(self, partial(self.table.scroll_to_cursor, len(self._child_rows(row))))

    def action_fold(self) -> None:
        """Fold the row under the cursor, or the one that it stands beneath."""
        if parent := self.table.parent_row:
            self._unfolded.discard(parent.reference)
            self.store_changed(focus_on=parent.reference)

    def action_layout(self) -> None:
        self._layout_name = LAYOUTS[(LAYOUTS.index(self._layout_name) + 1) % len(LAYOUTS)]
        self.store_changed()

    def action_curves(self, keys: str) -> None:
        self._curves.press(keys)

    def action_difference(self) -> None:
        self._curves.toggle_difference(self.table.current)

    def action_differences(self) -> None:
        from fscil_tui.dashboard.screens.differences import DifferencesScreen

        rows = [row for row in self.targets() if row.info and not row.info.imported]
        names = (
            r.reference if isinstance(r, ResultListing) else self._columns.label(r) for r in rows
        )
        self.app.push_screen(DifferencesScreen(list(zip(names, rows, strict=True))))

    def action_view_sweep(self) -> None:
        from fscil_tui.dashboard.screens.sweep import SweepScreen

        if isinstance(row := self.table.current, SweepRow):
            self.app.push_screen(SweepScreen(row.sweep))

    def action_new(self) -> None:
        from fscil_tui.dashboard.screens.launch import LaunchScreen

        self.dashboard.reload_plugins()
        self.app.push_screen(LaunchScreen())

    def action_demo(self) -> None:
        self.dashboard.launch([["run", "digits/clom", "--detach", "--queue"]])

    def action_filter(self) -> None:
        self._filter.open(self.table)

    def action_select(self) -> None:
        if row := self.table.current:
            self.selection.toggle(row)
            self.table.action_move(1)
            self.store_changed()

    def action_clear(self) -> None:
        self.selection, self._layout_name = Selection(), LAYOUTS[0]
        self._filter.action_close()
        self.store_changed()
