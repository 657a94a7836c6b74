"""An epoch's random choices, drawn ahead as one table with a row per image.

The table depends on the seed and the epoch alone: not on the device, nor on where a run resumed.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fscil_tui.recipe.schema import Transform

Table = NDArray[np.float32]
Columns = NDArray[np.float64]

IMAGE = 0
# Each axis: the box's start and length, then the range of pixels that it may read.
ROWS = slice(1, 5)
COLUMNS = slice(5, 9)
FLIP = 9
# Three rounds of: weight of the image, of its grey version, and of its mean grey.
JITTER = slice(10, 19)
BLEND = 19  # mixup: the weight of the image against its neighbour in the batch
PATCH = slice(20, 24)  # CutMix: top, bottom, left and right of the neighbour's patch
SHARE = 24  # the weight of the image's own label
TURN = 25  # which of the transform's turns; each makes classes of its own
WIDTH = 26

ASPECT_RANGE = (3 / 4, 4 / 3)
CROP_TRIES = 10


def training_plan(
    transform: Transform, sizes: Columns, batch_size: int, seed: int, epoch: int
) -> Table:
    """`sizes` holds each image's height and width."""
    random = np.random.default_rng([seed, epoch])
    order = random.permutation(len(sizes))
    plan = np.zeros((len(sizes), WIDTH), dtype=np.float32)
    plan[:, IMAGE] = order
    plan[:, ROWS], plan[:, COLUMNS] = _training_boxes(transform, sizes[order], random)
    if transform.flip:
        plan[:, FLIP] = random.random(len(plan)) < 0.5
    if transform.jitter:
        plan[:, JITTER] = _jitter(transform.jitter, len(plan), random)
    plan[:, [BLEND, SHARE]] = 1
    if transform.mixes:
        for start in range(0, len(plan), batch_size):
            _mix(plan[start : start + batch_size], transform, random)
    plan[:, TURN] = random.integers(transform.turns, size=len(plan))
    return plan


def evaluation_plan(transform: Transform, sizes: Columns) -> Table:
    plan = np.zeros((len(sizes), WIDTH), dtype=np.float32)
    plan[:, IMAGE] = np.arange(len(sizes))
    plan[:, ROWS], plan[:, COLUMNS] = _centre_boxes(transform, sizes)
    return plan


def stretched(table: Table, stretch: Columns) -> Table:
    """Move the boxes from each image's own pixels to the stored ones."""
    factors = stretch[table[:, IMAGE].astype(np.int64)]
    table[:, ROWS] *= factors[:, :1]
    table[:, COLUMNS] *= factors[:, 1:]
    return table


def _axes(starts: Columns, lengths: Columns, low: Columns, high: Columns) -> Columns:
    """From four N x 2 arrays to 2 x N x 4: the ROWS and the COLUMNS."""
    return np.stack([starts, lengths, low, high], axis=-1).swapaxes(0, 1)


def _centre_boxes(transform: Transform, sizes: Columns) -> Columns:
    """Resize the short side to `test_resize`, then take the centre."""
    short_side = transform.test_resize or transform.size
    resized = np.floor(short_side * sizes / sizes.min(axis=1, keepdims=True))
    if not transform.test_keep_aspect:
        resized = np.full_like(sizes, short_side)
    scale = sizes / resized
    starts = np.round((resized - transform.size) / 2) * scale
    return _axes(starts, transform.size * scale, np.zeros_like(sizes), sizes)


def _training_boxes(transform: Transform, sizes: Columns, random: np.random.Generator) -> Columns:
    if transform.crop == "none":
        return _centre_boxes(transform, sizes)
    if transform.crop == "pad":
        shifts = random.integers(-transform.pad, transform.pad + 1, sizes.shape)
        return _axes(shifts * sizes / transform.size, sizes, np.zeros_like(sizes), sizes)
    lengths = _resized_crop_lengths(transform.min_area, sizes, random)
    missed = lengths[:, 0] == 0
    starts = np.floor(random.random(sizes.shape) * (sizes - lengths + 1))
    # When no try fits, torchvision takes the largest central box of an allowed aspect.
    largest = np.round(sizes[missed, ::-1] * [1 / ASPECT_RANGE[0], ASPECT_RANGE[1]])
    lengths[missed] = np.minimum(sizes[missed], largest)
    starts[missed] = (sizes[missed] - lengths[missed]) // 2
    return _axes(starts, lengths, starts, starts + lengths)


def _resized_crop_lengths(min_area: float, sizes: Columns, random: np.random.Generator) -> Columns:
    """The height and width of each image's first try that fits, or zeros."""
    shape = (len(sizes), CROP_TRIES)
    areas = sizes.prod(axis=1, keepdims=True) * random.uniform(min_area, 1, shape)
    aspects = np.exp(random.uniform(math.log(ASPECT_RANGE[0]), math.log(ASPECT_RANGE[1]), shape))
    tries = np.round(np.sqrt(np.stack([areas / aspects, areas * aspects], axis=-1)))
    fits = ((tries > 0) & (tries <= sizes[:, None])).all(axis=-1)
    first: Columns = tries[np.arange(len(sizes)), fits.argmax(axis=1)]
    return np.where(fits.any(axis=1, keepdims=True), first, 0.0)


def _jitter(strength: float, count: int, random: np.random.Generator) -> Columns:
    """Brightness, saturation and contrast in a random order, each a blend with some grey."""
    factors = random.uniform(1 - strength, 1 + strength, (count, 3))
    kinds = random.permuted(np.tile(np.arange(3), (count, 1)), axis=1)
    weights = [factors, (1 - factors) * (kinds == 1), (1 - factors) * (kinds == 2)]
    return np.stack(weights, axis=-1).reshape(count, 9)


def _mix(batch: Table, transform: Transform, random: np.random.Generator) -> None:
    """Mixup and CutMix draw once for a batch, as they are defined."""
    choice, size = random.random(), transform.size
    if choice < transform.mixup.probability:
        batch[:, [BLEND, SHARE]] = random.beta(transform.mixup.alpha, transform.mixup.alpha)
    elif choice < transform.mixup.probability + transform.cutmix.probability:
        kept = random.beta(transform.cutmix.alpha, transform.cutmix.alpha)
        reach = int(size * math.sqrt(1 - kept)) // 2
        row, column = random.integers(size, size=2)
        patch = np.clip([row - reach, row + reach, column - reach, column + reach], 0, size)
        batch[:, PATCH] = patch
        batch[:, SHARE] = 1 - (patch[1] - patch[0]) * (patch[3] - patch[2]) / size**2
