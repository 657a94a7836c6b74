"""The columns of the list of runs, and which of them give way on a narrow screen."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter

from rich.cells import cell_len
from rich.text import Text

from fscil_tui.dashboard.groups import SweepRow, runs_of
from fscil_tui.dashboard.machine import device_words
from fscil_tui.dashboard.selection import Selection
from fscil_tui.dashboard.styles import STATES, WARNING, run_colour, sparkline, state_text
from fscil_tui.dashboard.widgets.row_list import Column, number_column
from fscil_tui.report.event_lines import duration
from fscil_tui.report.run_settings import (
    NARROWEST_OTHERS,
    SettingColumn,
    ShownKey,
    setting_columns,
    settings_of,
)
from fscil_tui.report.tables.run_facts import latest_numbers, local_time, progress_words
from fscil_tui.store.listing import Listing, ResultListing
from fscil_tui.store.sweeps import Sweep, is_named_by_sweep

WIDE = 120  # from this width on, text columns get twice the room
MARGINS = 2  # the cursor and the scroll bar
RunColumn = Column[Listing]


@dataclass(frozen=True)
class RunColumns:
    """The layout of the list of runs, for its current rows and width.

    Attributes:
        rows: The listed rows, including those beneath an unfolded one.
        unfolded: The references of the rows that are unfolded.
        sweep_of: The sweep that made a run, by the run's name.
        reads_sweeps: Whether sweeps show their accuracies, which are too slow for the first paint.
    """

    rows: Sequence[Listing]
    keys: Sequence[ShownKey]
    width: int
    selection: Selection
    unfolded: Collection[str]
    sweep_of: Mapping[str, Sweep]
    reads_sweeps: bool

    def columns(self) -> list[RunColumn]:
        name, state_width = self._name_column(), 16 if self.width >= WIDE else 10
        state = Column("state", state_width, self._state, lambda r: r.status.state, spills=True)
        first, last, mean = map(self._accuracy_column, ("first", "last", "mean"))
        dataset, protocol, method = map(self._attribute_column, ("dataset", "protocol", "method"))
        loss = Column(
            "loss", 8 * any(row.status.losses for row in self.rows), _runs_only(_loss_sparkline)
        )
        left = self._text_column("left", 8, _time_left)
        left = replace(left, right=True, sort=lambda row: row.status.seconds_left or 0)
        tags = replace(self._text_column("tags", 8, _tags), grow_to=16, spills=True)
        note = replace(self._text_column("note", 9, _note), grow_to=80)
        device = self._text_column("device", 7, lambda row: device_words(row.status))
        created = Column("created", 16, _runs_only(_created), lambda row: row.created, right=True)

        fixed = [name, state, first, last, mean]  # a running row's numbers lie over these three
        informative = [
            each for each in (method, dataset, protocol) if self._is_informative(each.title)
        ]
        room = self.width - MARGINS - sum(each.width + 1 for each in (*fixed, tags) if each.width)
        for each in [*informative, *([replace(left, width=7)] if self.width >= WIDE else [])]:
            room -= (each.width + 1) * (room - each.width - 1 > NARROWEST_OTHERS)
        settings = setting_columns(self.keys, self._standalone_runs, room, gap=1, cuts=True)
        keys = list(map(self._setting_column, settings))
        needed = keys[: sum(each.is_needed for each in settings)]
        by_rank = [tags, *needed, *informative, left, *keys, note, method, dataset]
        by_rank += [loss, created, device]
        shown = [name, dataset, protocol, method, *keys, state, first, last, mean, left, tags]
        return [
            replace(each, optional=0 if each in fixed else 1 + by_rank.index(each))
            for each in (*shown, loss, device, created, note)
            if each.width and (each in fixed or each in by_rank)
        ]

    def label(self, row: Listing) -> str:
        """Name a row. A sweep's run goes by its values, and a result by its classifier."""
        if isinstance(row, ResultListing):
            from fscil_tui.report.tables.one_run import result_words  # slow to import

            return f"@{row.number} {result_words(row.result) if row.result else 'damaged'}"
        sweep = None if isinstance(row, SweepRow) else self.sweep_of.get(row.run.name)
        is_made_up = sweep and is_named_by_sweep(row.run.name)
        return sweep.label_of(row.run.name, row.info) if sweep and is_made_up else row.run.name

    def last_accuracies(self, row: Listing) -> dict[str, float]:
        return row.last_accuracies() if isinstance(row, SweepRow) and self.reads_sweeps else {}

    def can_unfold(self, row: Listing) -> bool:
        if isinstance(row, SweepRow | ResultListing):
            return isinstance(row, SweepRow)
        is_member = row.run.name in self.sweep_of or row.number is not None
        return not is_member and len(row.results) > (row.result is not None)

    def _name_column(self) -> RunColumn:
        def cell(row: Listing) -> Text:
            sign = ("▾" if row.reference in self.unfolded else "▸") if self.can_unfold(row) else "●"
            is_picked = self.selection.holds(row)
            return Text.assemble(
                (f"{'  ' * self._is_child_row(row)}{'✔' if is_picked else sign} ", _colour(row)),
                (self.label(row), "bold underline" if is_picked else ""),
                ("*" if row.caveats else "", WARNING),
            )

        def order(row: Listing) -> str:
            return row.run.name.casefold()

        longest = max((cell_len(self.label(row)) + 3 for row in self._top_rows), default=0)
        width = max(10, min(longest, self.width // 4))
        # The rows beneath have longer labels, which run on over their blank cells.
        grow_to = max(longest, 30) if len(self._top_rows) < len(self.rows) else longest
        return Column("run", width, cell, order, grow_to=grow_to, spills=True, keeps_end=True)

    def _is_child_row(self, row: Listing) -> bool:
        is_member = row.run.name in self.sweep_of and not isinstance(row, SweepRow)
        return is_member or isinstance(row, ResultListing)

    @cached_property
    def _top_rows(self) -> list[Listing]:
        return [row for row in self.rows if not self._is_child_row(row)]

    @cached_property
    def _standalone_runs(self) -> list[Listing]:
        return [row for row in self._top_rows if not isinstance(row, SweepRow)]

    def _is_informative(self, kind: str) -> bool:
        """Whether the runs differ in `kind`, or from the standard protocol, beyond their names."""
        values = {row.reference: getattr(row, kind) for row in self._standalone_runs if row.info}
        kinds = {*values.values(), *(["standard"] if kind == "protocol" else [])}
        return len(kinds) > 1 and not all(value in name for name, value in values.items())

    def _text_column(self, title: str, most: int, cell: Callable[[Listing], str]) -> RunColumn:
        """Make a column as wide as its longest text, up to `most`. A blank one has no width."""
        longest = max(map(cell_len, {*map(cell, self.rows)}), default=0)
        width = longest and max(len(title), min(longest, most * (1 + (self.width >= WIDE))))
        return Column(title, width, _runs_only(cell), cell)

    def _attribute_column(self, title: str) -> RunColumn:
        column = self._text_column(title, 10, attrgetter(title))
        return replace(column, cell=lambda row: "" if self._is_child_row(row) else column.cell(row))

    def _setting_column(self, column: SettingColumn) -> RunColumn:
        def cell(row: Listing) -> str:
            if self._is_child_row(row):
                return ""
            first, *others = dict.fromkeys(map(column.cell, runs_of(row)))
            return "…" if others else first

        def order(row: Listing) -> tuple[float, str]:
            value = settings_of(runs_of(row)[0]).get(column.key or "")
            return value if isinstance(value, int | float) else -math.inf, cell(row)

        return Column(column.title, column.width, cell, order, keeps_end=True)

    def _accuracy_column(self, key: str) -> RunColumn:
        def value(row: Listing) -> float | None:
            is_read = self.reads_sweeps or not isinstance(row, SweepRow)
            return row.headline()[key] if is_read else None

        def cell(row: Listing) -> str:
            lasts = self.last_accuracies(row).values() if key == "last" else ()
            if len(lasts) > 1:
                return f"{min(lasts):.0f}-{max(lasts):.0f}"
            is_busy = row.status.state == "running" and not isinstance(row, ResultListing)
            number = next(iter(lasts), value(row))
            return "" if is_busy or number is None else f"{number:.2f}"

        return replace(number_column(key, value), cell=cell)

    def _state(self, row: Listing) -> Text:
        status = row.status
        if isinstance(row, ResultListing):
            return Text()
        if status.state == "queued":
            ahead = sum(each < _queued_at(row) for each in self._queue_times)
            return state_text("queued").append(f" behind {ahead}" if ahead else "")
        if status.state != "running":
            has_ended_early = status.state != "done" and status.epochs
            where = f" at {int(status.epoch)}/{status.epochs}" if has_ended_early else ""
            return state_text(status.state).append(where if row.result is None else "")
        if isinstance(row, SweepRow):
            done = sum(each.status.state == "done" for each in row.members)
            progress = f"{done}/{len(row.members)} done"
        else:
            progress = progress_words(status, "epoch " * (self.width >= WIDE)) or "starting"
        icon, colour = STATES["running"]
        return Text.assemble((f"{icon} {progress}", colour), f" {latest_numbers(row)}".rstrip())

    @cached_property
    def _queue_times(self) -> list[float]:
        """The launch time of each queued run or sweep."""
        return [_queued_at(row) for row in self._top_rows if row.status.state == "queued"]


def _runs_only(cell: Callable[[Listing], str | Text]) -> Callable[[Listing], str | Text]:
    """Wrap `cell` to leave a result's row blank, since its run's row shows the value."""
    return lambda row: "" if isinstance(row, ResultListing) else cell(row)


def _colour(row: Listing) -> str:
    """Return a row's colour. A sweep takes its first run's, as its first curve does."""
    return run_colour(runs_of(row)[0].info)


def _queued_at(row: Listing) -> float:
    return min(run.created for run in runs_of(row) if run.status.state == "queued")


def _tags(row: Listing) -> str:
    return " ".join(f"#{tag}" for tag in row.annotations.tags)


def _note(row: Listing) -> str:
    return " ".join(row.annotations.note.split())


def _time_left(row: Listing) -> str:
    return duration(row.status.seconds_left)


def _created(row: Listing) -> str:
    return local_time(row.created) if row.info else ""


def _loss_sparkline(row: Listing) -> Text:
    return Text(sparkline(row.status.losses, 8), _colour(row))
