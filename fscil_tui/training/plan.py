"""An epoch's random choices, drawn ahead as one table with a row per image.

The table depends on the seed, the stage and the epoch alone: not on the device, nor on where a run
resumed. Each view has WIDTH columns, and the method's own draws follow the last view's.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fscil_tui.data.protocol import Ints, class_rows
from fscil_tui.errors import InputError
from fscil_tui.stages import Train
from fscil_tui.training.augment import autoaugment, colour, crops
from fscil_tui.training.augment.crops import Sizes
from fscil_tui.training.stage import Stage
from fscil_tui.transforms import Augmentation, Overlapping, Transform

Table = NDArray[np.float32]

IMAGE = 0
ROWS = slice(1, 5)  # these two are the axes of a box from crops.py
COLUMNS = slice(5, 9)
FLIP = 9
JITTER = slice(10, 19)  # three blends, as colour.py draws them
BLEND = 19  # mixup: the weight of the image against its neighbour in the batch
PATCH = slice(20, 24)  # CutMix: top, bottom, left and right of the neighbour's patch
SHARE = 24  # the weight of the image's own label
ROTATION = 25  # which of transform.turns; each makes classes of its own
HUE = slice(26, 28)  # the shift, and how many of the blends come before it
GREY = 28
CUTOUT = slice(29, 33)  # top, bottom, left and right
AUTOAUGMENT = slice(33, 33 + autoaugment.WIDTH)
WIDTH = AUTOAUGMENT.stop


def training_plan(
    stage: Stage, transform: Transform, labels: Ints, sizes: Sizes, seed: int, epoch: int
) -> Table:
    """Draw an epoch's plan. `labels` and `sizes` (height, width) describe the stage's images."""
    random = np.random.default_rng([seed, epoch, stage.number])
    if stage.train.way:
        order = _episodes(stage.train, labels, random)
    else:
        order = random.permutation(len(sizes))
    views: list[Table] = []
    for view in stage.views:
        views.append(_view_plan(view, sizes[order], views, random))
    first = views[0]
    first[:, IMAGE], first[:, [BLEND, SHARE]] = order, 1
    batches = _micro_batches(first, stage.train)
    if transform.mixes:
        for batch in batches:
            _mix(batch, transform, random)
    first[:, ROTATION] = random.integers(transform.turns, size=len(first))
    draws = np.concatenate([stage.draw(random, len(batch)) for batch in batches])
    return np.hstack([*views, draws], dtype=np.float32)


def evaluation_plan(transform: Transform, sizes: Sizes) -> Table:
    plan = np.zeros((len(sizes), WIDTH), dtype=np.float32)
    plan[:, IMAGE] = np.arange(len(sizes))
    plan[:, ROWS], plan[:, COLUMNS] = crops.centre_boxes(transform, sizes)
    return plan


def stretched(table: Table, stretch: Sizes, views: int = 1) -> Table:
    """Rescale the crop boxes in place, from each image's original pixels to the stored ones."""
    factors = stretch[table[:, IMAGE].astype(np.int64)]
    for view in range(views):
        columns = table[:, view * WIDTH :]
        columns[:, ROWS] *= factors[:, :1]
        columns[:, COLUMNS] *= factors[:, 1:]
    return table


def _micro_batches(table: Table, train: Train) -> list[Table]:
    """Split the table into views whose rows go through the network together."""
    batches = np.split(table, range(train.batch_size, len(table), train.batch_size))
    return [
        piece
        for batch in batches
        for piece in np.split(batch, np.cumsum(train.micro_batches(len(batch)))[:-1])
    ]


def _episodes(train: Train, labels: Ints, random: np.random.Generator) -> Ints:
    classes = class_rows(labels)
    way = train.way or 1
    rounds, fewest = train.batch_size // way, min(map(len, classes))
    if way > len(classes) or rounds > fewest:
        raise InputError(
            f"an episode takes {rounds} images from each of {way} classes, and there are "
            f"{len(classes)} classes with as few as {fewest}; lower that stage's way or batch_size"
        )
    episodes = []
    for _ in range(train.episodes):
        chosen = random.choice(len(classes), way, replace=False)
        images = [random.choice(classes[label], rounds, replace=False) for label in chosen]
        episodes.append(np.stack(images, axis=1).ravel())
    return np.concatenate(episodes)


def _view_plan(
    view: Augmentation, sizes: Sizes, earlier: list[Table], random: np.random.Generator
) -> Table:
    count = len(sizes)
    plan = np.zeros((count, WIDTH), dtype=np.float32)
    if isinstance(view, Overlapping):
        other = earlier[view.earlier_view]
        others = np.stack([other[:, ROWS], other[:, COLUMNS]], dtype=np.float64)
        plan[:, ROWS], plan[:, COLUMNS] = crops.overlapping_boxes(view, sizes, others, random)
    else:
        plan[:, ROWS], plan[:, COLUMNS] = crops.training_boxes(view, sizes, random)
    if view.flip:
        plan[:, FLIP] = random.random(count) < 0.5
    if view.jitter or view.hue:
        plan[:, JITTER], plan[:, HUE] = colour.draw_jitter(view, count, random)
    if view.greyscale:
        plan[:, GREY] = random.random(count) < view.greyscale
    if view.autoaugment:
        plan[:, AUTOAUGMENT] = autoaugment.draw(view, count, random)
    if view.cutout:
        centres = random.integers(view.size, size=(count, 2)).repeat(2, axis=1)
        reach = view.cutout // 2
        plan[:, CUTOUT] = centres + np.array([-reach, view.cutout - reach] * 2)
    return plan


def _mix(batch: Table, transform: Transform, random: np.random.Generator) -> None:
    """Draw mixup or CutMix in place, once for the whole batch, as their papers define them."""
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
