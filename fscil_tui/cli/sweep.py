from typing import Annotated

import typer

from fscil_tui.cli import common

SLURM = "With --slurm"


def sweep(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="RECIPE... [KEY=A,B]...",
            help="Such as train.lr=0.05,0.1.",
            autocompletion=common.recipe_names,
        ),
    ],
    seeds: Annotated[int, typer.Option(min=1, help="Training seeds for each cell.")] = 1,
    name: Annotated[str | None, typer.Option(help="A name for the sweep.")] = None,
    device: Annotated[
        str, typer.Option(help="auto (every GPU), cpu, or a list such as cuda:0,cuda:2.")
    ] = "auto",
    per_gpu: Annotated[
        int | None, typer.Option(min=1, max=8, help="Runs that share a GPU; by default, by size.")
    ] = None,
    slurm: Annotated[bool, typer.Option("--slurm", help="Run as a Slurm job array.")] = False,
    partition: Annotated[str | None, typer.Option(rich_help_panel=SLURM)] = None,
    time: Annotated[
        str, typer.Option(help="A job's limit: minutes, or [D-]HH:MM:SS.", rich_help_panel=SLURM)
    ] = "60",
    gpus: Annotated[str, typer.Option(help="1, TYPE:1 or 0.", rich_help_panel=SLURM)] = "1",
    cpus: Annotated[int, typer.Option(min=1, rich_help_panel=SLURM)] = 4,
    sbatch: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE", help="Any other option; repeatable.", rich_help_panel=SLURM
        ),
    ] = None,
    detach: common.DetachOption = False,
    as_json: common.JsonOption = False,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Run recipes x values x seeds, and tabulate them. Repeat the command to continue it."""
    from fscil_tui.cli import sweeping
    from fscil_tui.errors import InputError
    from fscil_tui.recipe.loading import recipes_and_overrides
    from fscil_tui.sweeps.slurm import Allocation, minutes_in

    store = common.open_store(store_path)
    if not slurm and (partition or sbatch):
        raise InputError("--partition and --sbatch need --slurm")
    allocation = (
        Allocation(partition, minutes_in(time), gpus, cpus, sbatch or []) if slurm else None
    )
    plan = sweeping.planned(store, *recipes_and_overrides(words), seeds, name, data)
    if allocation:
        sweeping.on_slurm(store, plan, allocation, per_gpu, detach=detach)
    else:
        sweeping.here(store, plan, device, per_gpu, detach=detach)
    sweeping.report(store, plan.sweep, detached=detach, as_json=as_json)
