from pathlib import Path
from typing import Annotated

import typer

from fscil_tui.cli import common
from fscil_tui.cli.help import App

app = App(help="Bring features in, or take them out.")


@app.command("import")
def import_features(
    file: Annotated[Path, typer.Argument(metavar="FILE.npz|FILE.h5")],
    name: Annotated[str, typer.Option(help="The new run's name.")],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="Such as incremental.name=whitened."),
    ] = None,
    dataset: Annotated[
        str | None,
        typer.Option(help="Its table: cifar100, mini_imagenet, cub200, or a name of your own."),
    ] = None,
    backbone: Annotated[str | None, typer.Option(help="What tables call the backbone.")] = None,
    pretrained: Annotated[
        bool | None,
        typer.Option("--pretrained/--from-scratch", help="Whether it has seen outside images."),
    ] = None,
    as_json: common.JsonOption = False,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Make a run from features of your own, and score them.

    The limits are 5,000 classes and 16 GiB unpacked. Rows must be finite and not all zeros, and
    HDF5 links are refused. A test row that exactly equals a training row is not scored. A
    benchmark's whole test set stays whole if at most 0.5% of it are copies, since CIFAR-100 itself
    has ten.
    """
    from fscil_tui.evaluation import importing

    store, origin = common.open_store(store_path), importing.Origin(dataset, backbone, pretrained)
    run = importing.import_features(store, file.expanduser(), name, overrides or [], origin)
    common.print_result(run, 1, as_json)


@app.command("export")
def export_features(
    reference: common.RunArgument,
    file: Annotated[Path, typer.Argument(metavar="FILE.npz")],
    force: common.ForceOption = False,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Write a run's features, labels and sessions as NumPy arrays."""
    from fscil_tui.evaluation.importing import exported_arrays
    from fscil_tui.files import output_file
    from fscil_tui.store.npz_file import write_npz

    run = common.open_store(store_path).find(reference)
    write_npz(output_file(file, force=force), exported_arrays(run))
    common.tell(f"wrote {file}")
