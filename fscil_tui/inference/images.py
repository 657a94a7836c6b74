"""Finding image files, and decoding them to the shape that a run's own images had."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from fscil_tui.data.benchmark import Images, pixel_digest
from fscil_tui.data.images.decoding import UnreadableImageError, read_image, stretched
from fscil_tui.data.images.scanning import PassedOver, image_files
from fscil_tui.migration.runs import derived_inputs
from fscil_tui.store.provenance import Inputs
from fscil_tui.store.run import Run
from fscil_tui.store.store import Store

logger = logging.getLogger(__name__)


ImageInput = Path | Image.Image


@dataclass(frozen=True)
class Decoded:
    source: ImageInput
    pixels: Images  # height x width x 3
    size: tuple[int, int]  # the height and width that those pixels stand for
    digest: int  # of its pixels at their own size, or 0 if that was not asked for


def files_in(paths: Iterable[ImageInput]) -> tuple[list[ImageInput], list[UnreadableImageError]]:
    """Return the named images and those in the folders, and an error for each path without any.

    A warning accounts for the other files in those folders.
    """
    files: list[ImageInput] = []
    faults, passed_over = [], PassedOver()
    for path in paths:
        if not isinstance(path, Path) or not path.is_dir():
            files.append(path)
            continue
        found = list(image_files(path, passed_over))
        files += found
        cause = "a broken link, or a folder that cannot be opened"
        faults += [UnreadableImageError(each, cause) for each in passed_over.unreachable]
        if not (found or passed_over.unreachable):
            faults.append(UnreadableImageError(path, "a folder without images"))
        passed_over.unreachable.clear()
    if notice := passed_over.notice():
        logger.warning(notice)
    return files, faults


def decode(
    file: ImageInput, inputs: Inputs, *, keep_aspect: bool, with_digest: bool = False
) -> Decoded | UnreadableImageError:
    try:
        image = read_image(file, inputs.pixel_range)
    except UnreadableImageError as error:
        return error
    digest = pixel_digest(np.asarray(image)) if with_digest else 0
    height, width = inputs.height, inputs.width
    if not inputs.shape_is_known and image.height < height and image.width < width:
        height, width = image.height, image.width  # a data set of small images kept their size
    if inputs.stretched or not keep_aspect:
        return Decoded(file, stretched(image, height, width), (image.height, image.width), digest)
    fitted = ImageOps.fit(image, (width, height), Image.Resampling.BICUBIC)
    return Decoded(file, np.asarray(fitted), (height, width), digest)


def inputs_of(store: Store, run: Run) -> Inputs:
    """Return what the model needs to know of its images, as recorded or else derived."""
    return run.provenance().inputs or derived_inputs(store, run)
