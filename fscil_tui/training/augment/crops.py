"""Drawing the box that each image is resampled from, in the image's own pixels."""

import math

import numpy as np
from numpy.typing import NDArray

from fscil_tui.transforms import Augmentation, Transform

Sizes = NDArray[np.float64]  # N x 2: down and across
# 2 x N x 4. For each axis: the box's start and length, then the range of pixels that it may read.
Boxes = NDArray[np.float64]

ASPECT_RANGE = (3 / 4, 4 / 3)
CROP_TRIES = 10
LEAST_OVERLAP = 0.1


def centre_boxes(view: Augmentation, sizes: Sizes) -> Boxes:
    """Return the boxes that resize the short side to `test_resize` and crop the centre."""
    test = view if isinstance(view, Transform) else Transform(size=view.size)
    short_side = test.test_resize or test.size
    resized = np.floor(short_side * sizes / sizes.min(axis=1, keepdims=True))
    if not test.test_keep_aspect:
        resized = np.full_like(sizes, short_side)
    scale = sizes / resized
    starts = np.round((resized - test.size) / 2) * scale
    return _stack_boxes(starts, test.size * scale, np.zeros_like(sizes), sizes)


def training_boxes(view: Augmentation, sizes: Sizes, random: np.random.Generator) -> Boxes:
    if view.crop == "none":
        return centre_boxes(view, sizes)
    if view.crop == "pad":
        return _padded_boxes(view, sizes, random)
    resized = _resized_boxes(view, sizes, random)
    if view.crop == "resized":
        return resized
    is_padded = random.random(len(sizes)) < 0.5
    return np.where(is_padded[:, None], _padded_boxes(view, sizes, random), resized)


def overlapping_boxes(
    view: Augmentation, sizes: Sizes, others: Boxes, random: np.random.Generator
) -> Boxes:
    """Draw boxes that overlap `others`, retrying each miss up to ten times."""
    boxes = training_boxes(view, sizes, random)
    for _ in range(CROP_TRIES):
        starts = np.maximum(boxes[..., 0], others[..., 0])
        ends = np.minimum(boxes[..., 0] + boxes[..., 1], others[..., 0] + others[..., 1])
        shared = (ends - starts).clip(min=0).prod(axis=0)
        misses = shared < LEAST_OVERLAP * boxes[..., 1].prod(axis=0)
        boxes[:, misses] = training_boxes(view, sizes[misses], random)
    return boxes


def _stack_boxes(starts: Sizes, lengths: Sizes, low: Sizes, high: Sizes) -> Boxes:
    return np.stack([starts, lengths, low, high], axis=-1).swapaxes(0, 1)


def _padded_boxes(view: Augmentation, sizes: Sizes, random: np.random.Generator) -> Boxes:
    shifts = random.integers(-view.pad, view.pad + 1, sizes.shape)
    return _stack_boxes(shifts * sizes / view.size, sizes, np.zeros_like(sizes), sizes)


def _resized_boxes(view: Augmentation, sizes: Sizes, random: np.random.Generator) -> Boxes:
    narrowest, widest = (1.0, 1.0) if view.square_crop else ASPECT_RANGE
    shape = (len(sizes), CROP_TRIES)
    areas = sizes.prod(axis=1, keepdims=True) * random.uniform(view.min_area, view.max_area, shape)
    aspects = np.exp(random.uniform(math.log(narrowest), math.log(widest), shape))
    tries = np.round(np.sqrt(np.stack([areas / aspects, areas * aspects], axis=-1)))
    fits = ((tries > 0) & (tries <= sizes[:, None])).all(axis=-1)
    lengths, missed = tries[np.arange(len(sizes)), fits.argmax(axis=1)], ~fits.any(axis=1)
    starts = np.floor(random.random(sizes.shape) * (sizes - lengths + 1))
    # When no try fits, torchvision takes the largest central box of an allowed aspect.
    largest = np.round(sizes[missed, ::-1] * [1 / narrowest, widest])
    lengths[missed] = np.minimum(sizes[missed], largest)
    starts[missed] = (sizes[missed] - lengths[missed]) // 2
    return _stack_boxes(starts, lengths, starts, starts + lengths)
