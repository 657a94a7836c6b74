"""What the commands that use a finished run share."""

from typing import Annotated

import typer

from fscil_tui.cli import common

ResultArgument = Annotated[
    str,
    typer.Argument(
        metavar="RUN",
        help="A run's name, a unique prefix of it, or 'last'. RUN@2 is its second result.",
        autocompletion=common.run_names,
    ),
]
Device = Annotated[str, typer.Option(help="auto, cpu, mps, cuda or cuda:N.")]
