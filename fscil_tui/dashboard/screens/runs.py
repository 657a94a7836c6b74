"""All the runs in the store."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, cast

from rich.cells import cell_len
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input, Static

from fscil_tui.dashboard.groups import SweepRow, grouped, runs_of
from fscil_tui.dashboard.machine import device_words
from fscil_tui.dashboard.screens.run_actions import CLASSES, DELETE, RunActions
from fscil_tui.dashboard.styles import BAD, WARNING, bar, run_colour, sparkline, state_text
from fscil_tui.dashboard.widgets.filter_bar import FilterBar
from fscil_tui.dashboard.widgets.row_list import Column, RowList, number_column
from fscil_tui.dashboard.widgets.run_curves import RunCurves
from fscil_tui.errors import InputError
from fscil_tui.report.event_lines import duration
from fscil_tui.report.table import number_text
from fscil_tui.report.tables.run_facts import local_time, progress_words
from fscil_tui.report.tables.run_list import caveats
from fscil_tui.store.filtering import EXAMPLE, Filter, parse_filter
from fscil_tui.store.lifecycle import IN_LINE
from fscil_tui.store.listing import Listing
from fscil_tui.store.records import LIVE
from fscil_tui.store.sweeps import SWEEP_PREFIX, Sweep, is_named_by_sweep

ROOM_FOR_CURVES = (100, 30)  # in less, they show only if the whole list leaves them room
LINES_BESIDE_THE_LIST = 15
FEWEST_LINES = 6  # of the list, beside the curves
WELCOME = """\
[b]No runs yet.[/b]

[b reverse] d [/] runs the demo: CLOM on 8x8 digits, in seconds, with no download
[b reverse] n [/] launches any recipe, such as cifar100/clom
[b reverse] c [/] shows the published results"""


class RunsScreen(RunActions):
    """The first screen: a list of the runs and sweeps, above the curves of the chosen ones."""

    HEADING = "Runs"
    BINDINGS: ClassVar[list[BindingType]] = [
        # The footer has no room for these two in 80 columns.
        *(replace(each, show=False) for each in (CLASSES, DELETE)),
        Binding("p", "curves", "Curves", tooltip="Switch between the list and the curves"),
        Binding("n", "new", "New", tooltip="Launch a recipe"),
        Binding("N", "new_from", "New from it", show=False, tooltip="Launch a run like this one"),
        Binding(
            "D", "differences", "Differences", show=False, tooltip="Show how the recipes differ"
        ),
        Binding(
            "f",
            "difference",
            "Minus",
            show=False,
            tooltip="Draw the sessions minus this row's, or not",
        ),
        Binding(
            "y", "accuracies", "Accuracy", show=False, tooltip="Draw the accuracy by epoch, or not"
        ),
        Binding("d", "demo", "Demo", tooltip="Run the demo"),
        Binding("slash", "filter", "Filter", tooltip="Filter the runs"),
        Binding("space", "select", "Pick", tooltip="Select the run or sweep, to overlay or act on"),
        Binding("v", "view_sweep", "Table", tooltip="Show the sweep's results"),
        Binding(
            "m", "smooth", "Smooth", show=False, tooltip="Smooth the losses more, or not at all"
        ),
        Binding(
            "L", "log_scale", "Log", show=False, tooltip="Draw the losses on a log scale, or not"
        ),
        Binding(
            "plus,equals_sign",
            "zoom(2)",
            "Zoom",
            show=False,
            tooltip="Zoom in on the latest losses",
        ),
        Binding("minus", "zoom(0.5)", "Zoom out", show=False),
        Binding("left_square_bracket", "pan(-0.5)", "Earlier losses", show=False),
        Binding("right_square_bracket", "pan(0.5)", "Later losses", show=False),
        Binding("escape", "clear", "Clear the selection and the filter", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.selected: set[str] = set()
        self._chosen_sweeps: set[str] = set()
        self.unfolded: set[str] = set()
        self._sweep_of: dict[str, Sweep] = {}
        self._rows: list[Listing] = []
        self._places: dict[Path, int] = {}  # in the queue
        self._only_curves, self._list_height = False, cast(int | str, "1fr")
        self._is_painted = False  # results are read only after the first paint
        self._matches: Filter = lambda run: True
        self._filter_problem = ""
        self.table = RowList[Listing](
            [], lambda row: row.run.path, order="created", beneath=self._members_shown
        )
        self._filter = FilterBar(f"a name, or like {EXAMPLE}")
        self._curves = RunCurves()

    def body(self) -> ComposeResult:
        yield Static(WELCOME, id="welcome")
        yield from (self.table, Static(id="detail"), Static(id="signs"), self._filter, self._curves)

    def on_mount(self) -> None:
        self.call_after_refresh(self.call_later, self._after_first_paint)

    def _after_first_paint(self) -> None:
        self._is_painted = True
        self.store_changed()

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

    def to_delete(self) -> list[str]:
        """A sweep goes with the runs that it has made, and leaves the user's own."""
        names, references, watcher = super().to_delete(), self.references(), self.dashboard.watcher
        sweeps = [each for each in watcher.sweeps if SWEEP_PREFIX + each.name in references]
        users = {name for each in sweeps for name in {*each.run_names} - {*each.own_runs}}
        at_rest = (s for s in sweeps if {*s.run_names} & {*watcher.listings} <= {*names})
        return [*(SWEEP_PREFIX + s.name for s in at_rest), *(n for n in names if n not in users)]

    def _drawn(self) -> list[Listing]:
        """The selected sweeps and runs, or else the row under the cursor."""
        sweeps = [row for row in self._rows if isinstance(row, SweepRow) and self._is_chosen(row)]
        covered = {run.run.name for row in sweeps for run in row.members}
        listings = self.dashboard.watcher.listings
        rows = [*sweeps, *(listings[name] for name in sorted(self.selected - covered))]
        return rows or ([self.table.current] if self.table.current else [])

    def _members_shown(self, row: Listing) -> list[Listing]:
        if not isinstance(row, SweepRow) or row.run.name not in self.unfolded:
            return []
        return row.unfolded if self._matches(row) else list(filter(self._matches, row.unfolded))

    @on(Input.Changed)
    def filter_changed(self) -> None:
        """Half a term keeps the last good filter."""
        try:
            self._matches, self._filter_problem = parse_filter(self._filter.value), ""
        except InputError as error:
            self._filter_problem = str(error)
        self.store_changed()

    def store_changed(self) -> None:
        listings = self.dashboard.watcher.listings
        self.selected &= set(listings)
        self.query_one("#welcome").display, self.table.display = not listings, bool(listings)
        sweeps = self.dashboard.watcher.sweeps
        self._sweep_of = {name: sweep for sweep in sweeps for name in sweep.own_runs}
        rows = self._rows = grouped(self.dashboard.store, sweeps, listings, self._rows)
        waiting = sorted((row for row in rows if row.status.state == "queued"), key=_queued_at)
        self._places = {row.run.path: place for place, row in enumerate(waiting, 1)}
        self.table.columns = self._columns()
        self.table.show(row for row in rows if any(map(self._matches, (row, *runs_of(row)))))
        self._arrange()
        self._show_signs()
        if listings and self.focused is None:
            self.table.focus()
        counts = Counter[str](row.status.state for row in listings.values())
        counts["selected"] = len(self.selected)
        words = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
        self.set_subject(Text.assemble(words, (f"  {self.dashboard.store.path}", "dim")))

    def _show_signs(self) -> None:
        rows, signs = self.table.rows, self.query_one("#signs", Static)
        meanings = {
            "* does not compare with others": any(map(caveats, rows)),
            "last as A-B: the range of a sweep's cells": any(len(self._lasts(r)) > 1 for r in rows),
        }
        words = "   ".join(filter(meanings.__getitem__, meanings))
        if words != str(signs.content) or signs.display != bool(words):
            signs.display = bool(words)
            signs.update(words)

    @on(RowList.Moved)
    def show_detail(self) -> None:
        row, detail = self.table.current, Text()
        if self._filter_problem:
            detail = Text(self._filter_problem, BAD)
        elif row and row.status.message:
            detail = Text(row.status.message.partition("\n")[0], BAD)
        elif row:
            best = row.best_label if isinstance(row, SweepRow) and self._is_painted else None
            cells = (
                f"{label} {last:.2f}{' (best on validation)' * (label == best)}".strip()
                for label, last in self._lasts(row).items()
            )
            parts = [
                (caveats(row) and f"* {caveats(row)}", WARNING),
                (", ".join(cells), ""),
                _own_words(row),
            ]
            parts.append((row.command, "dim"))
            detail = Text("  ").join(Text(words, style) for words, style in parts if words)
        elif self.dashboard.watcher.listings:
            detail = Text("No run matches the filter; esc clears it.")
        self.query_one("#detail", Static).update(detail, layout=False)
        self.refresh_footer()
        self._curves.show(self._drawn())

    def on_resize(self) -> None:
        self.store_changed()
        self.refresh_bindings()

    @property
    def _has_room(self) -> bool:
        width, height = self.app.size
        is_large = width >= ROOM_FOR_CURVES[0] and height >= ROOM_FOR_CURVES[1]
        return is_large or len(self.table.rows) + 1 + LINES_BESIDE_THE_LIST <= height

    def _arrange(self) -> None:
        """Beside the curves, the list takes what its rows need, up to two fifths of the screen."""
        self._curves.display = self.table.display and (self._has_room or self._only_curves)
        is_tall = self.app.size.height >= ROOM_FOR_CURVES[1]
        lines = min(
            max(len(self.table.rows) + 1, FEWEST_LINES if is_tall else 0),
            2 * self.app.size.height // 5,
        )
        height = 2 if self._only_curves else lines if self._has_room else "1fr"
        if height != self._list_height:  # restyling is slow
            self._list_height = self.table.styles.height = height

    def action_curves(self) -> None:
        self._only_curves = not self._only_curves
        self.store_changed()
        self.refresh_bindings()

    def action_smooth(self) -> None:
        self._curves.change_view(self._curves.view.smoother())

    def action_accuracies(self) -> None:
        self._curves.switch_accuracies()

    def action_difference(self) -> None:
        self._curves.toggle_difference(self.table.current)

    def action_differences(self) -> None:
        from fscil_tui.dashboard.screens.differences import DifferencesScreen

        runs = [row for row in self.targets() if row.info and not row.info.imported]
        self.app.push_screen(DifferencesScreen([(self._label(row), row.run) for row in runs]))

    def action_evaluate(self) -> None:
        from fscil_tui.dashboard.screens.evaluate import EvaluateScreen

        if not self.selected and isinstance(row := self.table.current, SweepRow):
            self.dashboard.reload_plugins()
            self.app.push_screen(EvaluateScreen(SWEEP_PREFIX + row.sweep.name))
        else:
            super().action_evaluate()

    def action_log_scale(self) -> None:
        self._curves.change_view(replace(self._curves.view, log=not self._curves.view.log))

    def action_zoom(self, factor: float) -> None:
        self._curves.change_view(self._curves.view.zoomed(factor))

    def action_pan(self, windows: float) -> None:
        self._curves.change_view(self._curves.view.moved(windows))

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
        if action in ("smooth", "log_scale", "zoom", "pan", "accuracies", "difference"):
            return self._curves.display
        if action == "new_from":
            return bool((row := self.table.current) and row.info and row.info.has_own_data)
        if action in ("demo", "filter", "select", "curves", "differences"):
            return (action == "demo") != bool(self.dashboard.watcher.listings)
        return super().check_action(action, parameters)

    def action_new(self) -> None:
        from fscil_tui.dashboard.screens.launch import LaunchScreen

        self.dashboard.reload_plugins()
        self.app.push_screen(LaunchScreen())

    def action_new_from(self) -> None:
        from fscil_tui.dashboard.screens.launch import LaunchScreen, Start

        if row := self.table.current:
            self.dashboard.reload_plugins()
            self.app.push_screen(LaunchScreen(Start.like(row)))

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
        self._only_curves = False
        self._filter.action_close()
        self.store_changed()

    def _is_chosen(self, row: Listing) -> bool:
        if isinstance(row, SweepRow) and row.run.name not in self._chosen_sweeps:
            return False
        return all(run.run.name in self.selected for run in runs_of(row))

    def _lasts(self, row: Listing) -> dict[str, float]:
        return row.last_accuracies() if isinstance(row, SweepRow) and self._is_painted else {}

    def _headline(self, row: Listing, key: str) -> float | None:
        return row.headline()[key] if self._is_painted or not isinstance(row, SweepRow) else None

    def _label(self, row: Listing) -> str:
        """A sweep's run goes by its values, and not by the digest in its name."""
        sweep = None if isinstance(row, SweepRow) else self._sweep_of.get(row.run.name)
        is_made_up = sweep and is_named_by_sweep(row.run.name)
        return sweep.label_of(row.run.name, row.info) if sweep and is_made_up else row.run.name

    def _columns(self) -> list[Column[Listing]]:
        def name(row: Listing) -> Text:
            chosen = self._is_chosen(row)
            if isinstance(row, SweepRow):
                indent, sign = "", "▾" if row.run.name in self.unfolded else "▸"
            else:
                indent, sign = "  " if row.run.name in self._sweep_of else "", "●"
            mark = (f"{indent}{'✔' if chosen else sign} ", _colour(row))
            label = (self._label(row), "bold underline" if chosen else "")
            return Text.assemble(mark, label, ("*" if caveats(row) else "", WARNING))

        def last(row: Listing) -> str:
            if len(lasts := self._lasts(row).values()) > 1:
                return f"{min(lasts):.0f}-{max(lasts):.0f}"
            return number_text(next(iter(lasts), self._headline(row, "last")))

        def remarks(row: Listing) -> Text:
            lasts = self._lasts(row).values()
            cells = " ".join(f"{each:.1f}" for each in lasts) if len(lasts) > 1 else ""
            return Text(f" {cells}".rstrip()).append(f" {_own_words(row)[0]}", "italic")

        def words(
            title: str, most: int, cell: Callable[[Listing], str], optional: int = 0
        ) -> Column[Listing]:
            longest = max((cell_len(text) for text in set(map(cell, self._rows))), default=0)
            width = max(len(title), min(longest, most if is_narrow else 2 * most))
            is_alike = len(set(map(cell, self._rows))) == 1  # and so the first to go
            return Column(title, width, cell, cell, optional=5 if is_alike else optional)

        def progress(row: Listing) -> Text:
            place = self._places.get(row.run.path)
            is_waiting = place and row.status.phase in ("waiting", IN_LINE)
            return Text(f"{place}. in line", "italic") if is_waiting else _progress(row)

        def headline(key: str, optional: int = 0) -> Column[Listing]:
            return number_column(key, lambda row: self._headline(row, key), optional=optional)

        is_narrow = self.app.size.width < 120
        shown = [each for row in self._rows for each in (row, *self._members_shown(row))]
        longest = max((cell_len(self._label(row)) + 5 for row in shown), default=0)
        width = max(10, min(longest, self.app.size.width // 4))
        is_busy = any(row.status.state != "done" for row in self._rows)
        has_protocols = any(r.info and r.info.setting.protocol_words("") for r in shown)
        has_words = any(isinstance(r, SweepRow) or _own_words(r)[0] for r in shown)
        has_only_first = any(self._headline(r, "first") and not last(r) for r in shown)
        return [
            Column("run", width, name, lambda row: row.run.name.casefold(), grow_to=longest),
            words("dataset", 10, lambda row: row.dataset),
            *([words("protocol", 10, lambda row: row.protocol, 3)] if has_protocols else []),
            words("method", 9, lambda row: row.method),
            Column("backbone", 21, _backbone, _backbone, optional=8),
            Column("seed", 4, _seed, optional=7, right=True),
            Column("state", 9, lambda r: state_text(r.status.state), lambda r: r.status.state),
            Column(
                "progress", 11, progress, lambda r: r.status.progress, optional=1 if is_busy else 6
            ),
            Column("epoch", 14, lambda row: progress_words(row.status), optional=10),
            Column("left", 7, _time_left, right=True, optional=4 if is_busy else 11),
            Column("loss", 8, _loss_line, optional=6),
            headline("first", optional=0 if has_only_first else 2),
            replace(headline("last"), cell=last),
            headline("mean", optional=2),
            Column("device", 7, lambda row: f" {device_words(row.status)}", optional=12),
            Column("created", 17, _created, lambda row: row.created, right=True, optional=9),
            Column(" cells, tags, note", 18, remarks, grow_to=80, optional=3 if has_words else 5),
        ]


def _colour(row: Listing) -> str:
    """A sweep has its first run's, as its first curve does."""
    return run_colour(runs_of(row)[0].info)


def _queued_at(row: Listing) -> float:
    return min(run.created for run in runs_of(row) if run.status.state == "queued")


def _own_words(row: Listing) -> tuple[str, str]:
    """Its tags and its note, and their style."""
    own = row.annotations
    return " ".join([*(f"#{tag}" for tag in own.tags), *own.note.split()]), "italic"


def _time_left(row: Listing) -> str:
    return duration(row.status.seconds_left)


def _backbone(row: Listing) -> str:
    return ", ".join(dict.fromkeys(run.info.backbone for run in runs_of(row) if run.info))


def _seed(row: Listing) -> str:
    return str(row.info.seed) if row.info and not isinstance(row, SweepRow) else ""


def _created(row: Listing) -> str:
    return local_time(row.created) if row.info else ""


def _loss_line(row: Listing) -> Text:
    return Text(sparkline(row.status.losses, 8), _colour(row))


def _progress(row: Listing) -> Text:
    status = row.status
    if status.state in LIVE and status.phase != "training":
        return Text(f"{status.phase or 'starting'}…", "italic")
    if all(run.why_untrained for run in runs_of(row)):
        return Text("no training", "dim")
    return bar(status.progress, 6, _colour(row)).append(f"{status.progress:5.0%}")
