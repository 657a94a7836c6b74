from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fscil_tui.cli import common

if TYPE_CHECKING:
    from fscil_tui.data.benchmark import Benchmark

app = typer.Typer(help="Fetch, verify and inspect data sets.", no_args_is_help=True)

DatasetArgument = Annotated[str, typer.Argument(metavar="DATASET", help="Such as cifar100.")]
DataKeys = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as data.shot_seed=1.")
]


@app.command()
def prepare(
    dataset: DatasetArgument,
    overrides: DataKeys = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Download a data set, or import it from --data into the store, and verify it."""
    from fscil_tui.report.protocol_tables import benchmark_facts

    benchmark = _load(dataset, overrides, store_path, data, keep_copy=True)
    common.console().print(benchmark_facts(benchmark))


@app.command()
def show(
    dataset: DatasetArgument,
    overrides: DataKeys = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Print each session's classes and shots."""
    from fscil_tui.report.protocol_tables import benchmark_facts, sessions_table

    benchmark = _load(dataset, overrides, store_path, data, keep_copy=False)
    common.console().print(sessions_table(benchmark), "", benchmark_facts(benchmark))


def _load(
    dataset: str, overrides: list[str] | None, store: Path, data: Path | None, *, keep_copy: bool
) -> "Benchmark":
    from fscil_tui.cli.progress import progress_display
    from fscil_tui.data.folders import DataFolders
    from fscil_tui.recipe.layers import override_layer
    from fscil_tui.recipe.validation import validate_data_source

    source = validate_data_source(dataset, override_layer(overrides or []))
    with progress_display() as display:
        folders = DataFolders(common.open_store(store).data_folder, data, display.show_transfer)
        benchmark = source.load(folders)
        if keep_copy:
            source.keep_copy(folders)
    for warning in benchmark.warnings:
        common.tell(f"warning: {warning}", "yellow")
    return benchmark
