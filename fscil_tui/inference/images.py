"""From image files to the pixels that the run's own images became before its model saw them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from pydantic import ValidationError

from fscil_tui.data import catalog, cifar100, digits
from fscil_tui.data.benchmark import Images, packed_fingerprint
from fscil_tui.data.decoding import (
    UnreadableImageError,
    read_image,
    read_image_as_in_0_1,
    stretched,
)
from fscil_tui.data.listing import image_files
from fscil_tui.data.packing import pack_shapes
from fscil_tui.data.protocol import BASE
from fscil_tui.errors import InputError
from fscil_tui.inference.learned import Learned
from fscil_tui.runner.run_data import was_begun_by_0_1
from fscil_tui.store.inputs import Inputs

# The data sets that come as arrays: their side, mean and standard deviation.
ARRAY_DATA = {"cifar100": (32, cifar100.MEAN, cifar100.STD), "digits": (8, digits.MEAN, digits.STD)}
CUB_SIDE = 500  # of its largest photos
PLUGIN_SIDE = 1024  # for a plug-in's data set that has no resolution


@dataclass(frozen=True)
class Decoded:
    file: Path
    pixels: Images  # height x width x 3
    size: tuple[int, int]  # the height and width that those pixels stand for


def files_in(paths: Iterable[Path]) -> tuple[list[Path], list[UnreadableImageError]]:
    """Each file, whatever its name, and each folder's images at any depth. Then what is amiss."""
    files: list[Path] = []
    faults = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        unreachable: list[Path] = []
        found = list(image_files(path, unreachable.append))
        files += found
        cause = "a broken link, or a folder that cannot be opened"
        faults += [UnreadableImageError(each, cause) for each in unreachable]
        if not (found or unreachable):
            faults.append(UnreadableImageError(path, "a folder without images"))
    return files, faults


def decode(file: Path, inputs: Inputs, *, keep_aspect: bool) -> Decoded | UnreadableImageError:
    try:
        if inputs.decoded_as_in_0_1:
            image = read_image_as_in_0_1(file)
        else:
            image = read_image(file, inputs.pixel_range)
    except UnreadableImageError as error:
        return error
    height, width = inputs.height, inputs.width
    if not inputs.shape_is_known and image.height < height and image.width < width:
        height, width = image.height, image.width  # a data set of small images kept their size
    if inputs.stretched or not keep_aspect:
        return Decoded(file, stretched(image, height, width), (image.height, image.width))
    fitted = ImageOps.fit(image, (width, height), Image.Resampling.BICUBIC)
    return Decoded(file, np.asarray(fitted), (height, width))


def inputs_of(learned: Learned) -> Inputs:
    """As recorded. For a run of version 0.1.0, as far as the store still tells."""
    if recorded := learned.run.provenance().get("inputs"):
        try:
            return Inputs.model_validate(recorded)
        except ValidationError:
            raise InputError(f"the provenance.json in {learned.run.path} is damaged") from None
    data, cached = learned.recipe.data, learned.cached
    side = getattr(data, "resolution", PLUGIN_SIDE)
    if data.name == "cub200":
        side = min(side, CUB_SIDE)
    from_files = (side, catalog.IMAGENET_MEAN, catalog.IMAGENET_STD)
    side, mean, deviation = ARRAY_DATA.get(data.name, from_files)
    packed = _packed_shape(learned)
    height, width = packed or (side, side)
    return Inputs(
        base_classes=len(np.unique(cached.train_labels[cached.train_sessions == BASE])),
        classes=len(cached.class_names),
        mean=mean,
        deviation=deviation,
        height=height,
        width=width,
        stretched=data.name not in ARRAY_DATA,
        shape_is_known=packed is not None or data.name in (*ARRAY_DATA, "cub200"),
        pixel_range=getattr(data, "pixel_range", None),
        decoded_as_in_0_1=data.name not in ARRAY_DATA and was_begun_by_0_1(learned.run),
    )


def _packed_shape(learned: Learned) -> tuple[int, int] | None:
    """Of the run's prepared images, if they are still there and it cached every one of them."""
    cached, wanted = learned.cached, learned.run.provenance().get("fingerprints", {}).get("data")
    for pixels, shape in pack_shapes(learned.store.data_folder):
        if packed_fingerprint(pixels, cached.train_labels, cached.test_labels) == wanted:
            return shape
    return None
