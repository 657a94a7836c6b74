import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fscil_tui.cli import common
from fscil_tui.cli.listing_output import Format, FormatOption, print_csv, print_table, widest
from fscil_tui.errors import InputError

if TYPE_CHECKING:
    from fscil_tui.data.images.decoding import UnreadableImageError
    from fscil_tui.inference.images import ImageInput
    from fscil_tui.inference.predictor import Prediction, Predictor

SCORE_WIDTH = 7
UNKNOWN = " (probably unknown)"


class Precision(StrEnum):
    AUTO = "auto"
    FP32 = "fp32"


def predict(
    reference: common.ResultArgument,
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="Images, or folders of them.", readable=False),
    ],
    top: Annotated[int, typer.Option(metavar="K", min=1, help="The best so many classes.")] = 1,
    accept: common.AcceptOption = None,
    output_format: FormatOption = Format.TABLE,
    as_json: common.JsonOption = False,
    device: common.DeviceOption = "auto",
    precision: Annotated[
        Precision, typer.Option(help="auto is the run's own, where the device has it.")
    ] = Precision.AUTO,
    plugin: common.PluginOption = None,
    store_path: common.StoreOption = common.DEFAULT_STORE,
    data: common.DataOption = None,
) -> None:
    """Classify images with a run's model.

    JSON is `{"predictions": [{"path", "classes", "scores", "unknown"}], "unreadable": [{"path",
    "cause"}]}`. CSV has `path,class,score`, then `class_2,score_2` and so on, and `unknown`. That
    is null if the sessions train on images, if every novel class has one shot, or if a trained
    backbone has no novel class yet. An unreadable image does not stop the rest, but makes the exit
    code 2.
    """
    from fscil_tui.inference.images import files_in
    from fscil_tui.inference.stored_result import StoredResult

    stored = StoredResult.find(common.open_store(store_path), reference)
    files, faults = files_in(path.expanduser() for path in paths)
    from fscil_tui.inference.predictor import Predictor  # torch, once the run is known to exist

    predictor = Predictor(stored, device, precision.value, accept)
    top = min(top, len(predictor.class_names))
    predictions = _predictions(predictor, files, top, faults)
    if as_json or output_format is Format.JSON:
        _print_json(predictions, faults)
    elif output_format is Format.CSV:
        _print_csv(predictions, top)
    else:
        _print_table(predictions, predictor)
    if faults:
        raise InputError(
            f"{len(faults):,} of the paths could not be read; any others are predicted"
        )


def _predictions(
    predictor: "Predictor",
    files: list["ImageInput"],
    top: int,
    faults: list["UnreadableImageError"],
) -> Iterator["Prediction"]:
    """Yield the predictions, report each unreadable image, and add new ones to `faults`."""
    from fscil_tui.cli.progress import progress_display
    from fscil_tui.data.images.decoding import UnreadableImageError

    for fault in faults:
        common.tell(f"cannot read {fault}", "red")
    with ExitStack() as stack:
        # On a terminal, the lines themselves show the progress.
        bars = progress_display(beside_results=True)
        display = None if sys.stdout.isatty() else stack.enter_context(bars)
        for done, outcome in enumerate(predictor.predict(files, top), 1):
            if isinstance(outcome, UnreadableImageError):
                faults.append(outcome)
                common.tell(f"cannot read {outcome}", "red")
            else:
                yield outcome
            if display and done % 64 == 0:
                display.show_transfer("images", done, len(files))


def _print_json(predictions: Iterator["Prediction"], faults: list["UnreadableImageError"]) -> None:
    print('{"predictions": [', end="")
    for number, each in enumerate(predictions):
        print(", " if number else "", json.dumps(each.as_json()), sep="", end="")
    print(f'], "unreadable": {json.dumps([fault.as_json() for fault in faults])}}}')


def _print_csv(predictions: Iterator["Prediction"], top: int) -> None:
    from fscil_tui.wording import printable

    def cells(each: "Prediction") -> Iterator[object]:
        yield printable(each.path or "")
        for name, score in zip(each.classes, each.scores, strict=True):
            yield from (name, score)
        yield each.unknown

    others = (f"{title}_{rank}" for rank in range(2, top + 1) for title in ("class", "score"))
    print_csv(
        ["path", "class", "score", *others, "unknown"], (list(cells(each)) for each in predictions)
    )


def _print_table(predictions: Iterator["Prediction"], predictor: "Predictor") -> None:
    from fscil_tui.wording import printable

    def lines(each: "Prediction") -> Iterator[tuple[str, str, str]]:
        verdict, path = UNKNOWN if each.unknown else "", printable(each.path or "")
        for name, score in zip(each.classes, each.scores, strict=True):
            yield name + verdict, f"{score:z{SCORE_WIDTH}.3f}", path
            verdict = path = ""

    width = widest(predictor.class_names) + (len(UNKNOWN) if predictor.thresholds else 0)
    rows = (line for each in predictions for line in lines(each))
    print_table({"class": width, "score".rjust(SCORE_WIDTH): 0, "path": 0}, rows)
