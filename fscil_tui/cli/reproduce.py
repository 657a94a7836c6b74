"""`fscil reproduce`, which runs a suite as a sweep."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fscil_tui.cli import common, sweep

if TYPE_CHECKING:
    from fscil_tui.reproduction.expected_time import ExpectedTime
    from fscil_tui.reproduction.suite import Suite, SuiteRow
    from fscil_tui.store.store import Store
    from fscil_tui.sweeps.planning import Plan


def _suite_names(incomplete: str) -> list[str]:
    from fscil_tui.reproduction.suite import suite_names

    return suite_names()


def reproduce(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="[SUITE]",
            help="Such as clom-cifar100, or a YAML file.",
            autocompletion=_suite_names,
        ),
    ] = None,
    list_only: Annotated[
        bool, typer.Option("--list", help="List the suites, or one suite's rows.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Tell the expected time, and start nothing.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="The CSV to add the rows to; the store's measured.csv by default.",
        ),
    ] = None,
    seeds: sweep.Seeds = 1,
    device: sweep.Devices = "auto",
    per_gpu: sweep.PerGpu = None,
    slurm: sweep.Slurm = False,
    partition: sweep.Partition = None,
    time: sweep.Time = "60",
    gpus: sweep.Gpus = "1",
    cpus: sweep.Cpus = 4,
    sbatch: sweep.Sbatch = None,
    detach: common.DetachOption = False,
    as_json: common.JsonOption = False,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Run a paper's table, and set our numbers beside it. Repeat the command to continue it.

    --json prints `suite`, `sweep`, `expected_seconds`, `expected`, `csv`, `problems` and `rows`.
    `expected` has the number of `runs` left, their `seconds`, the `devices`, and why any run is
    `untimed`. A row has `label`, `recipe`, `overrides`, `runs`, `sources`, `measured`, `ours` (as
    `{mean, deviation}`), `paper` and `difference`. The last three have `first`, `last`, `mean`,
    `harmonic_mean` and `novel_only`. --slurm gives no expected time, because the login node would
    mislead.

    The CSV has `recipe`, `overrides`, `seed`, `label`, `dataset`, `setting` (the record behind it,
    as JSON), `backbone`, `pretrained`, `published_as`, `s0`, `s1` and so on, `marks`, `best_epoch`,
    `best_epoch_last`, `hardware`, `versions`, `command` and `date`. `base`, `novel`,
    `harmonic_mean` and `novel_only` are of the last session. `settings` and `inputs` are digests of
    the recipe and of its images, weights and code, and only lines that agree in both are averaged.
    """
    from fscil_tui.report.published.measured import merge_measured, read_measured
    from fscil_tui.reproduction import tables
    from fscil_tui.reproduction.measuring import measured_in_store
    from fscil_tui.reproduction.suite import load_suite
    from fscil_tui.store.lifecycle import queue_lock
    from fscil_tui.sweeps.carrying import Place

    if name is None:
        _list_suites(as_json)
        return
    suite, store = load_suite(name), common.open_store(store_path)
    rows = suite.rows()
    if list_only:
        _list_rows(rows, as_json)
        return
    allocation = sweep.allocation_of(slurm, partition, time, gpus, cpus, sbatch)
    output = output.expanduser() if output else store.path / "measured.csv"
    read_measured(output)  # refuses a file that cannot be merged, before the work
    plan, expected = _plan(store, suite, rows, seeds, data, None if allocation else device)

    def show(problems: list[str]) -> list[tables.Outcome]:
        cells, console = plan.sweep.cells, common.console()
        outcomes = [
            tables.Outcome(row, measured_in_store(store, row, cell), plan.on_altered_copy(cell))
            for row, cell in zip(rows, cells, strict=True)
        ]
        if as_json:
            facts = {
                "suite": suite.name,
                "sweep": plan.sweep.name,
                "expected_seconds": expected and expected.seconds,
                "expected": expected and asdict(expected),
            }
            found = [o.as_json() | {"runs": c.runs} for o, c in zip(outcomes, cells, strict=True)]
            common.print_json(facts | {"csv": str(output), "rows": found, "problems": problems})
        else:
            console.print(tables.terminal_table(suite, outcomes, console.width))
        return outcomes

    if dry_run:
        show([])
        return
    with sweep.carried_out(store, plan, Place(device, per_gpu, allocation, detach)) as problems:
        if lines := [line for outcome in show(problems) for line in outcome.seeds]:
            with queue_lock(store):  # another suite may finish at the same moment
                merge_measured(output, lines)
            common.tell(f"the measured rows are in {output}")


def _plan(
    store: "Store",
    suite: "Suite",
    rows: list["SuiteRow"],
    seeds: int,
    data: Path | None,
    device: str | None,
) -> tuple["Plan", "ExpectedTime | None"]:
    """Plan the suite, and print its expected time on `device`, which is None under Slurm."""
    from fscil_tui.cli.progress import progress_display
    from fscil_tui.data.fetching.data_folders import DataFolders
    from fscil_tui.gpus import least_busy_first
    from fscil_tui.reproduction.expected_time import expected_time
    from fscil_tui.reproduction.planning import plan_suite
    from fscil_tui.sweeps.local import devices_for

    devices, expected = devices_for(device) if device else [], None
    with progress_display() as display:
        folders = DataFolders(store.data_folder, data, display.show_transfer)
        plan = plan_suite(store, suite, rows, seeds, folders)

        def on_run(name: str) -> None:
            display.show({"kind": "phase", "text": f"timing {name}"})

        if devices:
            names = [each.name for each in least_busy_first(devices)]
            expected = expected_time(store, plan, names, folders, on_run)
    if expected is None:
        common.tell("for the expected time, run this with --dry-run and without --slurm on a node")
        return plan, None
    common.tell(expected.words())
    return plan, expected


def _list_suites(as_json: bool) -> None:
    from rich.table import Column

    from fscil_tui.report.tables.terminal import plain_table
    from fscil_tui.reproduction.suite import load_suite, suite_names

    suites = [
        {"suite": suite.name, "rows": len(suite.given_rows), "description": suite.description}
        for suite in map(load_suite, suite_names())
    ]
    if as_json:
        common.print_json(suites)
        return
    columns = [Column("suite", no_wrap=True, style="bold"), Column("rows", justify="right")]
    common.console().print(plain_table([*columns, "description"], map(dict.values, suites)))


def _list_rows(rows: list["SuiteRow"], as_json: bool) -> None:
    from fscil_tui.report.table import number_text
    from fscil_tui.report.tables.terminal import plain_table
    from fscil_tui.reproduction.tables import Outcome

    if as_json:
        common.print_json([Outcome(row, []).as_json() for row in rows])
        return
    lines = (
        [row.label, " ".join([row.reference, *row.overrides]), number_text(row.paper.last)]
        for row in rows
    )
    common.console().print(plain_table(["row", "recipe", "paper's last"], lines))
