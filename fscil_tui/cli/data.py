import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fscil_tui.cli import common
from fscil_tui.cli.help import App

if TYPE_CHECKING:
    from fscil_tui.data import DataSource
    from fscil_tui.data.benchmark import Benchmark

app = App(help="Fetch, verify and inspect data sets.")

DatasetArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATASET", help="Such as cifar100, or a recipe (a file or a name) for its data."
    ),
]
DataKeys = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as data.shot_seed=1.")
]


@app.command()
def prepare(
    dataset: DatasetArgument,
    overrides: DataKeys = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
    plugin: common.PluginOption = None,
) -> None:
    """Download a data set, or import it from --data into the store, and verify it."""
    from fscil_tui.report.tables.protocols import benchmark_facts

    benchmark = _load_benchmark(dataset, overrides, store_path, data, keep_copy=True)
    common.console().print(benchmark_facts(benchmark))


@app.command()
def show(
    dataset: DatasetArgument,
    overrides: DataKeys = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
    plugin: common.PluginOption = None,
) -> None:
    """Print each session's classes and shots.

    A copy of CUB-200 counts as original if seven pinned files have their original sizes.
    miniImageNet, of which 40,200 images are needed, does if its photos vary in both sides and most
    short sides have at least 260 pixels. ImageNet-R must pass that check too, and have as many
    training and test images as ASP's copy.
    """
    from fscil_tui.report.tables.protocols import benchmark_facts, sessions_table

    benchmark = _load_benchmark(dataset, overrides, store_path, data, keep_copy=False)
    common.console().print(sessions_table(benchmark), "", benchmark_facts(benchmark))


def _load_benchmark(
    dataset: str, overrides: list[str] | None, store: Path, data: Path | None, *, keep_copy: bool
) -> "Benchmark":
    from fscil_tui.cli.progress import progress_display
    from fscil_tui.data.fetching.data_folders import DataFolders

    source = _data_source(dataset, overrides or [])
    with progress_display() as display:
        data_folder = common.open_store(store).data_folder
        folders = DataFolders(data_folder, data, display.show_transfer, display.print)
        benchmark = source.load(folders)
        if keep_copy:
            source.keep_copy(folders)
    for warning in benchmark.warnings:
        common.warn(warning)
    return benchmark


def _data_source(word: str, overrides: list[str]) -> "DataSource":
    """Resolve a data set's name or a recipe to a data source. A name wins over a file."""
    from fscil_tui.data import DATA_SOURCES
    from fscil_tui.errors import InputError
    from fscil_tui.recipe.layers import override_layer
    from fscil_tui.recipe.loading import load_recipe
    from fscil_tui.recipe.validation import validate_data_source

    if word not in DATA_SOURCES.names():
        looks_like_path = any(mark in word for mark in "/\\.")
        if os.path.isdir(word) and not os.path.isfile(f"{word}.yaml"):
            raise InputError(f"{word} is a folder; for its images, write: folder data.root={word}")
        if looks_like_path or os.path.isfile(word) or os.path.isfile(f"{word}.yaml"):
            return load_recipe(word, overrides).data
    return validate_data_source(word, override_layer(overrides, "data.shot=1"))
