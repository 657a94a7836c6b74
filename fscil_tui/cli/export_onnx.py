from pathlib import Path
from typing import Annotated

import typer

from fscil_tui.cli import common, use_options


def export_onnx(
    reference: use_options.ResultArgument,
    file: Annotated[Path, typer.Argument(metavar="FILE.onnx")],
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Write normalisation, backbone and classifier as one ONNX model. Needs the onnx extra."""
    from fscil_tui.inference import onnx_export

    store, file = common.open_store(store_path), file.expanduser()
    with common.console(stderr=True).status("exporting"):
        metadata = onnx_export.export_onnx(store, reference, file, force=force)
    common.tell(f"wrote {file}")
    common.tell(f"its input is {metadata['input']}: {metadata['resizing_rule']}")
