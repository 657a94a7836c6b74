"""The options that `sweep` and `reproduce` share."""

from typing import Annotated

import typer

SLURM = "With --slurm"

Seeds = Annotated[int, typer.Option(min=1, help="Training seeds for each row of the table.")]
Devices = Annotated[
    str, typer.Option(help="auto (every GPU), cpu, or a list such as cuda:0,cuda:2.")
]
PerGpu = Annotated[
    int | None, typer.Option(min=1, max=8, help="Runs that share a GPU; by default, by size.")
]
Slurm = Annotated[bool, typer.Option("--slurm", help="Run as a Slurm job array.")]
Partition = Annotated[str | None, typer.Option(rich_help_panel=SLURM)]
Time = Annotated[
    str, typer.Option(help="A job's limit: minutes, or [D-]HH:MM:SS.", rich_help_panel=SLURM)
]
Gpus = Annotated[str, typer.Option(help="1, TYPE:1 or 0.", rich_help_panel=SLURM)]
Cpus = Annotated[int, typer.Option(min=1, rich_help_panel=SLURM)]
Sbatch = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="Any other option; repeatable.", rich_help_panel=SLURM),
]
