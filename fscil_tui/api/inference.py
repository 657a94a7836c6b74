"""Using a finished run's model. `run` is a name or RUN@N. Warnings go to Python's `warnings`."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal

from PIL import Image

from fscil_tui.api.arguments import data_folder, taking_numpy_numbers
from fscil_tui.api.common import AnyPath, gradients_on, open_store, tell
from fscil_tui.api.progress import restoring_features
from fscil_tui.data.images.decoding import UnreadableImageError
from fscil_tui.errors import InputError
from fscil_tui.inference.images import ImageInput, files_in
from fscil_tui.inference.mistakes import Review
from fscil_tui.inference.stored_result import StoredResult
from fscil_tui.report.tables.one_run import result_json

Images = AnyPath | Image.Image | Iterable[AnyPath | Image.Image]


class Predictor:
    """A run's model, loaded once for any number of predictions."""

    @restoring_features
    def __init__(
        self,
        run: str,
        *,
        device: str = "auto",
        precision: Literal["auto", "fp32"] = "auto",
        accept: float | None = None,
        store: AnyPath | None = None,
    ) -> None:
        from fscil_tui.inference import predictor

        stored = StoredResult.find(open_store(store), run)
        self._predictor = predictor.Predictor(stored, device, precision, accept)
        self.class_names = list(stored.class_names)

    @taking_numpy_numbers
    def predict(self, *paths: Images, top: int = 1) -> dict[str, Any]:
        """Classify images, as `fscil predict` does. Unreadable files go under `unreadable`."""
        files, unreadable = files_in(_flatten_images(paths))
        predictions = []
        for outcome in self._predictor.predict(files, top):
            if isinstance(outcome, UnreadableImageError):
                unreadable.append(outcome)
            else:
                predictions.append(outcome.as_json())
        return {"predictions": predictions, "unreadable": [each.as_json() for each in unreadable]}


def predict(
    run: str,
    *paths: Images,
    top: int = 1,
    device: str = "auto",
    precision: Literal["auto", "fp32"] = "auto",
    accept: float | None = None,
    store: AnyPath | None = None,
) -> dict[str, Any]:
    """Classify files, folders, PIL images or lists of those, as `fscil predict` does."""
    predictor = Predictor(run, device=device, precision=precision, accept=accept, store=store)
    return predictor.predict(*paths, top=top)


@restoring_features
def teach(
    run: str,
    folder: AnyPath,
    *,
    name: str,
    test: AnyPath | None = None,
    device: str = "auto",
    store: AnyPath | None = None,
    data: AnyPath | None = None,
) -> dict[str, Any]:
    """Make a run that also knows a folder's classes, as `fscil teach` does. Return its result."""
    from fscil_tui.inference import teaching
    from fscil_tui.inference.taught_runs import teaching_json

    tests = None if test is None else _expanded(test)
    with gradients_on():
        taught = teaching.teach(
            open_store(store),
            run,
            _expanded(folder),
            name,
            tests,
            device=device,
            data=data_folder(data),
            tell=tell,
        )
    return result_json(taught, 1) | teaching_json(taught)


@taking_numpy_numbers
def mistakes(
    run: str,
    *,
    true: str | int | None = None,
    predicted: str | int | None = None,
    limit: int | None = None,
    sheet: AnyPath | None = None,
    force: bool = False,
    data: AnyPath | None = None,
    store: AnyPath | None = None,
) -> dict[str, Any]:
    """List a run's misclassified test images, as `fscil mistakes` does.

    `true` is that command's --class, and `predicted` its --taken-for.
    """
    review = Review(open_store(store), run, None if data is None else _expanded(data))
    true, predicted = _class_name(true), _class_name(predicted)
    if sheet is not None:
        from fscil_tui.inference.contact_sheet import write_sheet

        write_sheet(review, _expanded(sheet), true, predicted, limit, force=force)
    return review.as_json(review.mistakes(true, predicted, limit))


@restoring_features
def export_onnx(
    run: str,
    file: AnyPath,
    *,
    accept: float | None = None,
    force: bool = False,
    store: AnyPath | None = None,
) -> dict[str, str]:
    """Write a run's model to `file`, as `fscil export onnx` does, and return its metadata."""
    from fscil_tui.inference import onnx_export

    return onnx_export.export_onnx(open_store(store), run, _expanded(file), accept, force=force)


def _flatten_images(given: Iterable[object]) -> Iterator[ImageInput]:
    for each in given:
        if isinstance(each, Image.Image):
            yield each
        elif isinstance(each, str | os.PathLike):
            yield _expanded(each)
        elif isinstance(each, Iterable) and not isinstance(each, bytes):
            yield from _flatten_images(each)
        else:
            raise InputError(
                f"predict takes paths and PIL images, not {type(each).__name__}; for an array, "
                "use PIL.Image.fromarray"
            )


def _class_name(name: str | int | None) -> str | None:
    """Read a number as the class of that name, such as the folder 3."""
    return None if name is None else str(name)


def _expanded(path: AnyPath) -> Path:
    return Path(path).expanduser()
