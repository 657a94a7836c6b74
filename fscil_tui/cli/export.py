from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fscil_tui.cli import common
from fscil_tui.cli.help import App
from fscil_tui.errors import InputError
from fscil_tui.files import output_file, write_output

if TYPE_CHECKING:
    from fscil_tui.evaluation.stored_runs import BuildLearner
    from fscil_tui.store.run import Run

app = App(help="Write runs in other tools' formats.")


@app.command()
def tensorboard(
    references: Annotated[
        list[str],
        typer.Argument(metavar="RUN|SWEEP...", autocompletion=common.run_and_sweep_names),
    ],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="For tensorboard --logdir.")],
    store_path: common.StoreOption = common.DEFAULT_STORE,
) -> None:
    """Write losses, session accuracies and hyper-parameters for TensorBoard."""
    from fscil_tui.report.exports.tensorboard_logs import export_runs

    store = common.open_store(store_path)
    if not folder.is_dir() and str(folder) in (*store.names(), *store.sweep_names()):
        raise InputError(f"{folder} is a run or a sweep; end the command with a folder to write to")
    for written in export_runs(store, references, folder.expanduser()):
        print(written)


@app.command()
def onnx(
    reference: common.ResultArgument,
    file: Annotated[Path, typer.Argument(metavar="FILE.onnx")],
    accept: common.AcceptOption = None,
    force: common.ForceOption = False,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Write normalisation, backbone and classifier as one ONNX model. Needs the onnx extra.

    The metadata has `class_names` and `resizing` as JSON, `resizing_rule` in words, `input`, `run`,
    `backbone`, `classifier` and `fscil_tui`. The file may have up to 2 GiB, and is written only if
    ONNX Runtime gives the run's scores on four made-up images. A plug-in's classifier on features
    cannot be exported.
    """
    from fscil_tui.inference import onnx_export

    store, file = common.open_store(store_path), file.expanduser()
    with common.console(stderr=True).status("exporting"):
        metadata = onnx_export.export_onnx(store, reference, file, accept, force=force)
    common.tell(f"wrote {file}")
    common.tell(f"its input is {metadata['input']}: {metadata['resizing_rule']}")


TableFile = Annotated[Path, typer.Argument(metavar="FILE.csv|FILE.npz")]


@app.command()
def classes(
    reference: common.ResultArgument,
    file: TableFile,
    force: common.ForceOption = False,
    device: common.DeviceOption = "auto",
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Write each class's accuracy in each session."""
    from fscil_tui.evaluation.rescoring import class_accuracies
    from fscil_tui.report.exports.scores import classes_file, is_csv

    as_csv, target = is_csv(file), output_file(file.expanduser(), force=force)
    records = class_accuracies(*_scoring_arguments(reference, store_path, device, data))
    write_output(target, classes_file(records, as_csv=as_csv))
    common.tell(f"wrote {file}")


@app.command()
def scores(
    reference: common.ResultArgument,
    file: TableFile,
    force: common.ForceOption = False,
    device: common.DeviceOption = "auto",
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Write each test image's scores in each session.

    In NumPy, session K has `scores_K`, `labels_K` and `ids_K`. The CSV has the columns `session`,
    `image`, `class` and `score NAME`. A result with draws has no scores to export.
    """
    from fscil_tui.evaluation.rescoring import session_scores
    from fscil_tui.report.exports.scores import is_csv, scores_file

    as_csv, target = is_csv(file), output_file(file.expanduser(), force=force)
    arrays = session_scores(*_scoring_arguments(reference, store_path, device, data))
    write_output(target, scores_file(arrays, as_csv=as_csv))
    common.tell(f"wrote {file}")


def _scoring_arguments(
    reference: str, store_path: Path, device: str, data: Path | None
) -> tuple["Run", int, "BuildLearner"]:
    from fscil_tui.inference.learners import learner_builder

    run, number = (store := common.open_store(store_path)).find_finished(reference)
    return run, number, learner_builder(store, run, device, data, common.tell)
