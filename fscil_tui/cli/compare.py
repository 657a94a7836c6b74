from typing import Annotated

import typer

from fscil_tui.cli import common
from fscil_tui.cli import table_options as options


def compare(
    references: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RUN|SWEEP]...",
            help="All runs by default. RUN@2 is a second result.",
            autocompletion=common.run_and_sweep_names,
        ),
    ] = None,
    dataset: options.Dataset = None,
    metric: options.Metric = "all",
    output_format: options.FormatOption = options.Format.TABLE,
    size: options.TableSize = options.Size.TWO_COLUMN,
    per_seed: options.PerSeed = False,
    label: options.Labels = None,
    gain: Annotated[
        bool,
        typer.Option(
            "--gain", help="Add our last row's gain over each row.", rich_help_panel=options.OURS
        ),
    ] = False,
    gain_of: Annotated[
        str | None,
        typer.Option(metavar="ROW", help="Add this row's gain.", rich_help_panel=options.OURS),
    ] = None,
    published: options.Published = None,
    backbone: options.Backbones = None,
    rows: options.RowFiles = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Set runs and sweeps beside the published results, with their seeds as one row."""
    from fscil_tui.report.comparison_table import comparison_tables
    from fscil_tui.report.exports import FOR_PROGRAMS, exported
    from fscil_tui.report.selection import Choices, comparisons_for

    choices = Choices(
        dataset=dataset,
        published=published or [],
        backbones=backbone or [],
        row_files=rows or [],
        metric=metric,
        labels=label or [],
        per_seed=per_seed,
        gain=gain,
        gain_of=gain_of,
        keep_runs=output_format in FOR_PROGRAMS,
    )
    store = common.open_store(store_path)
    comparisons = comparisons_for(store, references or [], choices, common.warn)
    if output_format is options.Format.TABLE:
        console = common.console()
        console.print(comparison_tables(comparisons, console.width))
    else:
        print(exported(comparisons, output_format, size.value, common.warn), end="")
