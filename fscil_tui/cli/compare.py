from enum import StrEnum
from typing import Annotated

import typer

from fscil_tui.cli import common


class Format(StrEnum):
    TABLE = "table"
    MARKDOWN = "markdown"
    LATEX = "latex"
    CSV = "csv"
    JSON = "json"


def compare(
    references: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RUN]...",
            help="All runs by default. RUN@2 is a second result.",
            autocompletion=common.run_names,
        ),
    ] = None,
    dataset: Annotated[
        str | None, typer.Option(help="One data set: cifar100, mini_imagenet, cub200, ...")
    ] = None,
    output_format: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.TABLE,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Set runs beside the published results."""
    from fscil_tui.report.comparison_table import comparison_tables
    from fscil_tui.report.exports import EXPORTS
    from fscil_tui.report.selection import comparisons_for

    store = common.open_store(store_path)
    comparisons = comparisons_for(store, references or [], dataset, common.tell)
    if output_format is Format.TABLE:
        console = common.console()
        console.print(comparison_tables(comparisons, console.width))
    else:
        print(EXPORTS[output_format](comparisons), end="")
