"""`fscil sweep`, with the options and the steps that `reproduce` shares."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from fscil_tui.cli import common, compare
from fscil_tui.errors import InputError, RunError

if TYPE_CHECKING:
    from fscil_tui.store.store import Store
    from fscil_tui.sweeps.carrying import Place
    from fscil_tui.sweeps.planning import Plan
    from fscil_tui.sweeps.slurm import Allocation

SLURM = "With --slurm"

Seeds = Annotated[int, typer.Option(min=1, help="Training seeds for each row of the table.")]
Devices = Annotated[
    str, typer.Option(help="auto (every GPU), cpu, or a list such as cuda:0,cuda:2.")
]
PerGpu = Annotated[
    int | None, typer.Option(min=1, max=8, help="Runs that share a GPU; by default, by size.")
]
Slurm = Annotated[bool, typer.Option("--slurm", help="Run as a Slurm job array.")]
Partition = Annotated[str | None, typer.Option(help="Slurm's partition.", rich_help_panel=SLURM)]
Time = Annotated[
    str, typer.Option(help="A job's limit: minutes, or [D-]HH:MM:SS.", rich_help_panel=SLURM)
]
Gpus = Annotated[
    str, typer.Option(help="For each Slurm job: 1, TYPE:1 or 0.", rich_help_panel=SLURM)
]
Cpus = Annotated[int, typer.Option(min=1, help="For each Slurm job.", rich_help_panel=SLURM)]
Sbatch = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY=VALUE", help="Any other option of sbatch; repeatable.", rich_help_panel=SLURM
    ),
]


def sweep(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="RECIPE... [KEY=A,B]...",
            help="Such as train.lr=0.05,0.1.",
            autocompletion=common.recipe_names,
        ),
    ],
    seeds: Seeds = 1,
    draws: Annotated[
        int | None, typer.Option(help="Score each run on so many draws of the shots.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="A name for the sweep.")] = None,
    checkpoint: common.CheckpointOption = None,
    device: Devices = "auto",
    per_gpu: PerGpu = None,
    slurm: Slurm = False,
    partition: Partition = None,
    time: Time = "60",
    gpus: Gpus = "1",
    cpus: Cpus = 4,
    sbatch: Sbatch = None,
    detach: common.DetachOption = False,
    queue: common.QueueOption = False,
    as_json: common.JsonOption = False,
    metric: Annotated[
        str | None, typer.Option(metavar="A,B", help="The table's columns, such as last,novel.")
    ] = None,
    output_format: compare.FormatOption = "table",
    size: compare.TableSize = "two-column",
    caption: compare.Caption = None,
    label: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OLD=NEW",
            help="Rename a swept key or a value; repeatable.",
            rich_help_panel=compare.PAPER,
        ),
    ] = None,
    raw_latex: compare.RawLatex = False,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Run recipes x values x seeds, and tabulate them. Repeat the command to continue it.

    JSON has `sweep`, `problems` and `cells`. A cell has `values`, `runs`, `finished`, each seed's
    `accuracy`, `draws`, `marks`, `warnings`, and `{mean, deviation}` for `first`, `mean`, `last`
    and `harmonic_mean`. CSV has the swept keys, `seeds`, each measure and its `_deviation`,
    `marks`, `warnings`, `runs` and `draws`. A sweep has at most 1,000 cells and 10,000 runs. A
    Slurm job's time limit is at least 5 minutes, and may be reached 20 times.
    """
    from fscil_tui.cli.progress import progress_display
    from fscil_tui.data.fetching.data_folders import DataFolders
    from fscil_tui.recipe.loading import recipes_and_overrides
    from fscil_tui.recipe.yaml_text import dump_inline
    from fscil_tui.report.formats import TableOptions
    from fscil_tui.report.results.columns import named_columns
    from fscil_tui.report.tables.sweeps import SweepResults, check_labels
    from fscil_tui.sweeps.carrying import Place
    from fscil_tui.sweeps.planning import plan_sweep

    if as_json and output_format not in ("table", "json"):
        raise InputError(f"--json is --format json; leave it out for --format {output_format}")
    if queue and slurm:
        raise InputError("Slurm has its own queue; leave out --queue")
    options = TableOptions(size, caption, label or [], raw_latex)
    options.check(output_format)
    columns = named_columns(metric) if metric else []
    store = common.open_store(store_path)
    allocation = allocation_of(slurm, partition, time, gpus, cpus, sbatch)
    recipes, overrides = recipes_and_overrides(words)
    if checkpoint is not None:
        overrides.append(f"checkpoint={dump_inline(checkpoint)}")
    with progress_display() as display:
        folders = DataFolders(store.data_folder, data, display.show_transfer)
        plan = plan_sweep(store, recipes, overrides, seeds, name, folders, draws)
    check_labels(plan.sweep, options.labels)
    with carried_out(store, plan, Place(device, per_gpu, allocation, detach, queue)) as problems:
        results, console = SweepResults.read(store, plan.sweep, columns), common.console()
        if as_json or output_format == "json":
            cells = results.as_json()
            common.print_json({"sweep": plan.sweep.name, "cells": cells, "problems": problems})
        elif output_format == "table":
            console.print(results.for_terminal(console.width, options))
        else:
            print(results.exported(output_format, options), end="")


def allocation_of(
    slurm: bool, partition: str | None, time: str, gpus: str, cpus: int, sbatch: list[str] | None
) -> "Allocation | None":
    """Return the resources that each Slurm job asks for, or None without --slurm."""
    from fscil_tui.sweeps.slurm import Allocation, minutes_in

    if slurm:
        return Allocation(partition, minutes_in(time), gpus, cpus, sbatch or [])
    if partition or sbatch:
        raise InputError("--partition and --sbatch need --slurm")
    return None


@contextmanager
def carried_out(store: "Store", plan: "Plan", place: "Place") -> Iterator[list[str]]:
    """Run what the plan lacks, and yield the causes of any missing results.

    The causes are raised as a RunError once the block has printed the table.
    """
    from fscil_tui.cli.progress import progress_display
    from fscil_tui.runner.stopping import Stopped
    from fscil_tui.sweeps.carrying import carry_out

    try:
        with progress_display() as display:
            problems = carry_out(store, plan, place, display.print, display.show_transfer)
    except (Stopped, KeyboardInterrupt):
        on_slurm = "the jobs go on; repeat the command to follow them"
        common.tell(on_slurm if place.allocation else "stopped; repeat the command to go on")
        raise typer.Exit(common.EXIT_STOPPED) from None
    yield problems or []
    if problems is None:
        common.tell(
            "going on in the background; repeat the command, or open the dashboard, to follow it"
        )
    if problems:
        raise RunError("\n".join(["not finished (repeat the command to try again):", *problems]))
