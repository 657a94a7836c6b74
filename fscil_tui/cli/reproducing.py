"""What `reproduce` does around its sweep."""

from pathlib import Path

from fscil_tui.cli.common import console, print_json, tell
from fscil_tui.cli.progress import progress_display
from fscil_tui.data.folders import DataFolders
from fscil_tui.report.comparison import number_text
from fscil_tui.report.measured import merge_measured, read_measured
from fscil_tui.report.summaries import plain_table
from fscil_tui.reproduction.expected_time import ExpectedTime, expected_time
from fscil_tui.reproduction.measuring import measured_in_store
from fscil_tui.reproduction.planning import plan_suite
from fscil_tui.reproduction.suite import load_suite, suite_names
from fscil_tui.reproduction.tables import Outcome, terminal_table
from fscil_tui.store.lifecycle import queue_lock
from fscil_tui.store.store import Store
from fscil_tui.sweeps.local import devices_for
from fscil_tui.sweeps.planning import Plan


def list_suites(as_json: bool) -> None:
    suites = [
        {"suite": suite.name, "rows": len(suite.given_rows), "description": suite.description}
        for suite in map(load_suite, suite_names())
    ]
    if as_json:
        print_json(suites)
        return
    table = plain_table()
    table.add_column("suite", no_wrap=True, style="bold")
    table.add_column("rows", justify="right")
    table.add_column("description")
    for suite in suites:
        table.add_row(*map(str, suite.values()))
    console().print(table)


class Reproduction:
    def __init__(self, name: str, store: Store, output: Path | None, as_json: bool) -> None:
        self.suite, self.store, self.as_json = load_suite(name), store, as_json
        self.rows = self.suite.rows()
        self.output = output.expanduser() if output else store.path / "measured.csv"
        self.expected: ExpectedTime | None = None

    def list_rows(self) -> None:
        if self.as_json:
            print_json([Outcome(row, []).as_json() for row in self.rows])
            return
        table = plain_table()
        for title in ("row", "recipe", "paper's last"):
            table.add_column(title, overflow="fold")
        for row in self.rows:
            recipe = " ".join([row.reference, *row.overrides])
            table.add_row(row.label, recipe, number_text(row.paper.last))
        console().print(table)

    def plan(self, seeds: int, data: Path | None, device: str | None) -> Plan:
        """Also tells the expected time on `device`. Under Slurm, this machine's would mislead."""
        read_measured(self.output)  # a file that cannot be merged is refused before the work
        devices = devices_for(device) if device else []
        with progress_display() as display:
            folders = DataFolders(self.store.data_folder, data, display.show_transfer)
            plan = plan_suite(self.store, self.suite, self.rows, seeds, folders)

            def on_run(name: str) -> None:
                display.show({"kind": "phase", "text": f"timing {name}"})

            if devices:
                self.expected = expected_time(self.store, plan, devices[0], folders, on_run)
        if self.expected:
            tell(self.expected.words(devices))
        else:
            tell("for the expected time, run this with --dry-run and without --slurm on a node")
        return plan

    def show(self, plan: Plan, problems: list[str]) -> list[Outcome]:
        cells = list(zip(self.rows, plan.sweep.cells, strict=True))
        outcomes = [Outcome(row, measured_in_store(self.store, row, cell)) for row, cell in cells]
        if self.as_json:
            rows = [
                o.as_json() | {"runs": c.runs} for o, (_, c) in zip(outcomes, cells, strict=True)
            ]
            print_json(
                {
                    "suite": self.suite.name,
                    "sweep": plan.sweep.name,
                    "expected_seconds": self.expected.seconds if self.expected else None,
                    "csv": str(self.output),
                    "rows": rows,
                    "problems": problems,
                }
            )
        else:
            console().print(terminal_table(self.suite, outcomes))
        return outcomes

    def keep(self, outcomes: list[Outcome]) -> None:
        if lines := [line for outcome in outcomes for line in outcome.seeds]:
            with queue_lock(self.store):  # another suite may finish at the same moment
                merge_measured(self.output, lines)
            tell(f"the measured rows are in {self.output}")
