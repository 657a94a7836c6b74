from typing import Annotated

import typer

from fscil_tui.cli import common, table_options
from fscil_tui.cli import sweep_options as options
from fscil_tui.errors import InputError


def sweep(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="RECIPE... [KEY=A,B]...",
            help="Such as train.lr=0.05,0.1.",
            autocompletion=common.recipe_names,
        ),
    ],
    seeds: options.Seeds = 1,
    name: Annotated[str | None, typer.Option(help="A name for the sweep.")] = None,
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
    output_format: table_options.FormatOption = table_options.Format.TABLE,
    size: table_options.TableSize = table_options.Size.TWO_COLUMN,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Run recipes x values x seeds, and tabulate them. Repeat the command to continue it."""
    from fscil_tui.cli import sweeping
    from fscil_tui.recipe.loading import recipes_and_overrides

    if as_json and output_format not in ("table", "json"):
        raise InputError(f"--json is --format json; leave it out for --format {output_format}")
    store = common.open_store(store_path)
    allocation = sweeping.allocation_of(slurm, partition, time, gpus, cpus, sbatch)
    plan = sweeping.planned(store, *recipes_and_overrides(words), seeds, name, data)
    if allocation:
        sweeping.on_slurm(store, plan, allocation, per_gpu, detach=detach)
    else:
        sweeping.here(store, plan, device, per_gpu, detach=detach)
    sweeping.report(
        store, plan.sweep, "json" if as_json else output_format, size.value, detached=detach
    )
