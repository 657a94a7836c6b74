from pathlib import Path
from typing import Annotated

import typer

from fscil_tui.cli import common
from fscil_tui.cli import sweep_options as options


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
    seeds: options.Seeds = 1,
    device: options.Devices = "auto",
    per_gpu: options.PerGpu = None,
    slurm: options.Slurm = False,
    partition: options.Partition = None,
    time: options.Time = "60",
    gpus: options.Gpus = "1",
    cpus: options.Cpus = 4,
    sbatch: options.Sbatch = None,
    detach: common.DetachOption = False,
    as_json: common.JsonOption = False,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Run a paper's table, and set our numbers beside it. Repeat the command to continue it."""
    from fscil_tui.cli import reproducing, sweeping

    if name is None:
        reproducing.list_suites(as_json)
        return
    work = reproducing.Reproduction(name, common.open_store(store_path), output, as_json)
    if list_only:
        work.list_rows()
        return
    allocation = sweeping.allocation_of(slurm, partition, time, gpus, cpus, sbatch)
    plan = work.plan(seeds, data, None if allocation else device)
    if dry_run:
        work.show(plan, [])
        return
    if allocation:
        sweeping.on_slurm(work.store, plan, allocation, per_gpu, detach=detach)
    else:
        sweeping.here(work.store, plan, device, per_gpu, detach=detach)
    with sweeping.concluding(work.store, plan.sweep, detached=detach) as problems:
        work.keep(work.show(plan, problems))
