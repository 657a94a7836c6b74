"""All the runs in the store."""

from collections import Counter
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from fscil_tui.dashboard.groups import SweepRow, grouped, runs_of
from fscil_tui.dashboard.screens.base import LARGE
from fscil_tui.dashboard.screens.run_actions import RunActions
from fscil_tui.dashboard.styles import BAD, bar, run_colour, sparkline, state_text
from fscil_tui.dashboard.widgets.filter_bar import FilterBar
from fscil_tui.dashboard.widgets.row_list import Column, RowList, number_column
from fscil_tui.dashboard.widgets.run_curves import RunCurves
from fscil_tui.report.event_lines import duration
from fscil_tui.report.run_facts import local_time, progress_words
from fscil_tui.store.listing import Listing
from fscil_tui.store.records import LIVE
from fscil_tui.store.sweeps import SWEEP_PREFIX

WELCOME = """\
[b]No runs yet.[/b]

[b reverse] d [/] runs the demo: CLOM on 8x8 digits, in seconds, with no download
[b reverse] n [/] launches any recipe, such as cifar100/clom
[b reverse] c [/] shows the published results"""


class RunsScreen(RunActions):
    """The first screen: a list of the runs and sweeps."""

    HEADING = "Runs"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "new", "New", tooltip="Launch a recipe"),
        Binding("d", "demo", "Demo", tooltip="Run the demo"),
        Binding("slash", "filter", "Filter", tooltip="Filter the runs"),
        Binding("space", "select", "Select", tooltip="Select the run or sweep, to act on several"),
        Binding("v", "view_sweep", "Table", tooltip="Show the sweep's results"),
        Binding("escape", "clear", "Clear the selection and the filter", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.selected: set[str] = set()
        self._chosen_sweeps: set[str] = set()
        self.unfolded: set[str] = set()
        self._in_sweeps: set[str] = set()
        self.table = RowList(
            self._columns(), lambda row: row.run.path, order="created", beneath=self._members_shown
        )
        self._filter = FilterBar("name, recipe or state")
        self._curves = RunCurves()

    def body(self) -> ComposeResult:
        yield Static(WELCOME, id="welcome")
        yield from (self.table, Static(id="detail"), self._filter, self._curves)

    def pointed_at(self) -> Listing | None:
        return self.table.current

    def targets(self) -> list[Listing]:
        listings = self.dashboard.watcher.listings
        chosen = [listings[name] for name in sorted(self.selected & set(listings))]
        return chosen or [run for row in super().targets() for run in runs_of(row)]

    def references(self) -> list[str]:
        """The names to compare. A sweep goes by its own, since its cells may share a run."""
        listings, current = self.dashboard.watcher.listings, self.table.current
        sweeps = [
            each for each in self.dashboard.watcher.sweeps if each.name in self._chosen_sweeps
        ]
        if not self.selected and isinstance(current, SweepRow):
            sweeps = [current.sweep]
        names = super().references()
        whole = [each for each in sweeps if set(each.run_names) & set(listings) <= set(names)]
        covered = {name for sweep in whole for name in sweep.run_names}
        others = (name for name in names if name not in covered)
        return [*(SWEEP_PREFIX + sweep.name for sweep in whole), *others]

    def _matches(self, row: Listing) -> bool:
        return self._filter.matches(row.run.name, row.recipe, row.status.state)

    def _members_shown(self, row: Listing) -> list[Listing]:
        if not isinstance(row, SweepRow) or row.run.name not in self.unfolded:
            return []
        return row.members if self._matches(row) else list(filter(self._matches, row.members))

    @on(Input.Changed)
    def store_changed(self) -> None:
        listings = self.dashboard.watcher.listings
        self.selected &= set(listings)
        self.query_one("#welcome").display, self.table.display = not listings, bool(listings)
        sweeps = self.dashboard.watcher.sweeps
        self._in_sweeps = {name for sweep in sweeps for name in sweep.run_names}
        rows = grouped(self.dashboard.store, sweeps, listings)
        self.table.show(row for row in rows if any(map(self._matches, (row, *runs_of(row)))))
        if listings and self.focused is None:
            self.table.focus()
        counts = Counter[str](row.status.state for row in listings.values())
        counts["selected"] = len(self.selected)
        words = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
        self.set_subject(Text.assemble(words, (f"  {self.dashboard.store.path}", "dim")))

    @on(RowList.Moved)
    def show_detail(self) -> None:
        row, detail = self.table.current, Text()
        if row and row.status.message:
            detail = Text(row.status.message.partition("\n")[0], BAD)
        elif row:
            detail = Text("; ".join(row.marks), "yellow")
            detail.append(f"  {row.command}" if row.marks else row.command, "dim not bold")
        elif self.dashboard.watcher.listings:
            detail = Text("No run matches the filter; esc clears it.")
        self.query_one("#detail", Static).update(detail, layout=False)
        self.refresh_footer()
        self._draw_curves()

    def on_resize(self) -> None:
        self._draw_curves()

    def _draw_curves(self) -> None:
        self._curves.display = self.app.size.height >= LARGE[1] and self.table.display
        self._curves.show(self.targets())

    @on(RowList.Chosen)
    def open_run(self) -> None:
        if isinstance(row := self.table.current, SweepRow):
            self.unfolded ^= {row.run.name}
            self.store_changed()
        elif row:
            self.dashboard.open_run(row.run.name)

    def action_view_sweep(self) -> None:
        from fscil_tui.dashboard.screens.sweep import SweepScreen

        if isinstance(row := self.table.current, SweepRow):
            self.app.push_screen(SweepScreen(row.sweep))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "view_sweep":
            return isinstance(self.table.current, SweepRow)
        if action in ("demo", "filter", "select"):
            return (action == "demo") != bool(self.dashboard.watcher.listings)
        return super().check_action(action, parameters)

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
            names, choosing = {run.run.name for run in runs_of(row)}, not self._is_chosen(row)
            self.selected = self.selected | names if choosing else self.selected - names
            if isinstance(row, SweepRow):
                chosen = self._chosen_sweeps - {row.run.name}
                self._chosen_sweeps = chosen | {row.run.name} if choosing else chosen
            self.table.action_move(1)
            self.store_changed()

    def action_clear(self) -> None:
        self.selected.clear()
        self._chosen_sweeps.clear()
        self._filter.action_close()
        self.store_changed()

    def _is_chosen(self, row: Listing) -> bool:
        if isinstance(row, SweepRow) and row.run.name not in self._chosen_sweeps:
            return False
        return all(run.run.name in self.selected for run in runs_of(row))

    def _columns(self) -> list[Column[Listing]]:
        def name(row: Listing) -> Text:
            chosen = self._is_chosen(row)
            if isinstance(row, SweepRow):
                indent, sign = "", "▾" if row.run.name in self.unfolded else "▸"
            else:
                indent, sign = "  " if row.run.name in self._in_sweeps else "", "●"
            mark = (f"{indent}{'✔' if chosen else sign} ", run_colour(row.info))
            label = f"{row.run.name}*" if row.marks else row.run.name
            return Text.assemble(mark, (label, "bold underline" if chosen else ""))

        def headline(key: str, optional: int = 0) -> Column[Listing]:
            return number_column(key, lambda row: row.headline()[key], optional=optional)

        return [
            Column("run", 20, name, lambda row: row.run.name.casefold(), grow_to=44),
            Column("recipe", 18, lambda row: row.recipe, lambda row: row.recipe, optional=3),
            Column("backbone", 21, _backbone, _backbone, optional=6),
            Column("seed", 4, _seed, optional=5, right=True),
            Column("state", 9, lambda r: state_text(r.status.state), lambda r: r.status.state),
            Column("progress", 13, _progress, lambda row: row.status.progress),
            Column("epoch", 14, lambda row: progress_words(row.status), optional=4),
            Column("left", 7, lambda row: duration(row.status.seconds_left), right=True),
            Column("loss", 8, _loss_line),
            headline("first"),
            headline("last"),
            headline("mean", optional=1),
            Column("device", 7, lambda row: f" {row.status.device or ''}", optional=7),
            Column("created", 17, _created, lambda row: row.created, right=True, optional=2),
        ]


def _backbone(row: Listing) -> str:
    return ", ".join(dict.fromkeys(run.info.backbone for run in runs_of(row) if run.info))


def _seed(row: Listing) -> str:
    return str(row.info.seed) if row.info and not isinstance(row, SweepRow) else ""


def _created(row: Listing) -> str:
    return local_time(row.created) if row.info else ""


def _loss_line(row: Listing) -> Text:
    return Text(sparkline(row.status.losses, 8), run_colour(row.info))


def _progress(row: Listing) -> Text:
    status = row.status
    if status.state in LIVE and status.phase != "training":
        return Text(f"{status.phase or 'starting'}…", "italic")
    if all(run.why_untrained for run in runs_of(row)):
        return Text("no training", "dim")
    return bar(status.progress, 8, run_colour(row.info)).append(f"{status.progress:5.0%}")
