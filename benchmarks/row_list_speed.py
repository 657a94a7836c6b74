"""The dashboard's RowList beside Textual's DataTable, as the list of runs uses a table.

    python benchmarks/row_list_speed.py [--rows 500]

Each is alone in a headless 200x60 application, with 14 columns of styled text. The times are CPU
time until the screen is painted, less that of an idle wait.
"""

import argparse
import asyncio
import statistics
import time
from collections.abc import Callable

from rich.text import Text
from textual.app import App
from textual.widgets import DataTable

from fscil_tui.dashboard.widgets.row_list import Column, RowList

COLUMNS, WIDTH, LIVE_CELLS, REPEATS = 14, 12, 5, 7


def cell(row: int, column: int, tick: int = 0) -> Text:
    return Text(f"{row}.{column}.{tick}", "cyan")


class Ours:
    def __init__(self) -> None:
        columns = [Column(str(c), WIDTH, lambda row, c=c: cell(row, c)) for c in range(COLUMNS)]
        self.widget, self.rows = RowList(columns, lambda row: row), []

    def show(self, rows: list[int]) -> None:
        self.rows = rows
        self.widget.show(rows)

    def change_a_row(self, tick: int) -> None:
        self.widget.show(self.rows)

    def move(self) -> None:
        self.widget.action_move(1)


class Textuals:
    """At its best: fixed widths, and single cells updated in place."""

    def __init__(self) -> None:
        self.widget = DataTable(cursor_type="row")

    def show(self, rows: list[int]) -> None:
        if not self.widget.columns:
            for column in range(COLUMNS):
                self.widget.add_column(str(column), width=WIDTH, key=str(column))
        self.widget.clear()
        for row in rows:
            self.widget.add_row(*(cell(row, c) for c in range(COLUMNS)), key=str(row))

    def change_a_row(self, tick: int) -> None:
        for column in range(LIVE_CELLS):
            self.widget.update_cell("0", str(column), cell(0, column, tick))

    def move(self) -> None:
        self.widget.action_cursor_down()


async def measure(kind: type[Ours | Textuals], count: int) -> dict[str, float]:
    async with App().run_test(size=(200, 60)) as pilot:
        table = kind()
        table.widget.styles.height = "1fr"
        await pilot.app.mount(table.widget)

        async def seconds(action: Callable[[int], None]) -> float:
            times = []
            for tick in range(REPEATS):
                started = time.process_time()
                action(tick)
                await pilot.pause(0.3)
                times.append(time.process_time() - started)
            return statistics.median(times)

        actions = {
            "fill or filter the list": lambda tick: table.show(list(range(count - tick))),
            "a live run's row changes": table.change_a_row,
            "the cursor moves": lambda tick: table.move(),
        }
        idle = await seconds(lambda tick: None)
        return {name: await seconds(action) - idle for name, action in actions.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500)
    rows = parser.parse_args().rows
    ours, theirs = (asyncio.run(measure(kind, rows)) for kind in (Ours, Textuals))
    print(f"{rows} rows; medians of {REPEATS}, in ms of CPU time: RowList, DataTable")
    for name in ours:
        print(f"{name:28}{1000 * ours[name]:7.0f}{1000 * theirs[name]:7.0f}")


if __name__ == "__main__":
    main()
