"""AutoAugment (Cubuk et al., 2019) with a sub-policy for each image, and no branch on any of them.

The policies, magnitudes and black fill are torchvision's, with bilinear interpolation. Each of the
fourteen operations is an affine warp, a blend or a table of levels. So each of a sub-policy's two
slots does all three, and an image's numbers leave idle those that it does not need.
"""

import math
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from fscil_tui.transforms import Augmentation

SLOTS = 2
MAGNITUDES = 10
LEVELS = 256

WARP = slice(0, 6)  # from output to input coordinates, which run from -1 to 1
BLEND = slice(6, 10)  # the weights of the image, its grey, its mean grey and its blur
LEVEL_STEP, INVERT_FROM, STRETCH, EQUALISE = range(10, 14)
SLOT_WIDTH = 14
WIDTH = SLOTS * SLOT_WIDTH

_BLENDS_WITH = {"Brightness": None, "Color": 1, "Contrast": 2, "Sharpness": 3}


def draw(view: Augmentation, count: int, random: np.random.Generator) -> NDArray[np.float64]:
    """Draw an AutoAugment sub-policy for each of `count` images, as a row of parameters."""
    chances, numbers = _policy(view.autoaugment, view.size)
    chosen = random.integers(len(chances), size=count)
    applies = random.random((count, SLOTS)) < chances[chosen]
    applies &= random.random((count, 1)) < view.autoaugment_probability
    signed = numbers[chosen[:, None], np.arange(SLOTS), random.integers(2, size=(count, SLOTS))]
    return np.where(applies[..., None], signed, _identity_slot()).reshape(count, WIDTH)


def operation(name: str, magnitude: int, sign: int, size: int) -> NDArray[np.float64]:
    """Return a slot's numbers for one of torchvision's operations, at a magnitude of 0 to 9."""
    numbers, strength = _identity_slot(), magnitude / (MAGNITUDES - 1)
    if name in _BLENDS_WITH:
        factor = 1 + sign * 0.9 * strength
        numbers[BLEND][0] = factor
        if (other := _BLENDS_WITH[name]) is not None:
            numbers[BLEND][other] = 1 - factor
    elif name == "Posterize":
        numbers[LEVEL_STEP] = 2 ** round(4 * strength)
    elif name in ("Solarize", "Invert"):
        numbers[INVERT_FROM] = 255 * (1 - strength) if name == "Solarize" else 0
    elif name in ("AutoContrast", "Equalize"):
        numbers[STRETCH if name == "AutoContrast" else EQUALISE] = 1
    else:
        numbers[WARP] = _affine_matrix(name, sign * strength, size)
    return numbers


def apply(pixels: Tensor, slots: Tensor, grey_weights: Tensor) -> Tensor:
    """Augment N x H x W x 3 pixels from 0 to 255, with whole levels after each slot as in uint8."""
    maps = pixels.permute(0, 3, 1, 2).round()
    for slot in torch.split(slots, SLOT_WIDTH, dim=1):
        maps = _warped(maps, slot[:, WARP])
        maps = _relevelled(_blended(maps, slot[:, BLEND], grey_weights), slot)
    return maps.permute(0, 2, 3, 1)


def _identity_slot() -> NDArray[np.float64]:
    numbers = np.zeros(SLOT_WIDTH)
    numbers[WARP], numbers[BLEND] = (1, 0, 0, 0, 1, 0), (1, 0, 0, 0)
    numbers[LEVEL_STEP], numbers[INVERT_FROM] = 1, LEVELS
    return numbers


@cache
def _policy(name: str, size: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each slot's probability and its numbers for either sign, as sub-policies x slots."""
    from torchvision.transforms import AutoAugment, AutoAugmentPolicy

    policy = AutoAugment(AutoAugmentPolicy(name)).policies
    chances = [[chance for _, chance, _ in slots] for slots in policy]
    numbers = [
        [[operation(op, level or 0, sign, size) for sign in (-1, 1)] for op, _, level in slots]
        for slots in policy
    ]
    return np.array(chances), np.array(numbers)


def _affine_matrix(name: str, strength: float, size: int) -> tuple[float, ...]:
    shear = 0.3 * strength  # about the top left corner
    shift = -2 * int(150 / 331 * size * strength) / size
    cos, sin = math.cos(math.radians(30 * strength)), math.sin(math.radians(30 * strength))
    return {
        "ShearX": (1, shear, shear, 0, 1, 0),
        "ShearY": (1, 0, 0, shear, 1, shear),
        "TranslateX": (1, 0, shift, 0, 1, 0),
        "TranslateY": (1, 0, 0, 0, 1, shift),
        "Rotate": (cos, -sin, 0, sin, cos, 0),
    }[name]


def _warped(maps: Tensor, warps: Tensor) -> Tensor:
    size = maps.shape[3]
    across = ((2 * torch.arange(size, device=maps.device) + 1) / size - 1)[:, None]
    of_across, of_down, offset = warps.view(-1, 1, 1, 2, 3).unbind(4)
    grid = of_across * across + (of_down * across[:, None] + offset)
    return functional.grid_sample(maps, grid, align_corners=False).round()


def _blended(maps: Tensor, weights: Tensor, grey_weights: Tensor) -> Tensor:
    own, of_grey, of_mean, of_blur = weights[:, :, None, None, None].unbind(1)
    grey = (maps * grey_weights[:, None, None]).sum(dim=1, keepdim=True).floor()
    mean = grey.mean(dim=(2, 3), keepdim=True)
    # Pillow's smoothing weighs the centre 5 and its neighbours 1, and leaves the border alone.
    strips = maps[:, :, :-2] + maps[:, :, 1:-1] + maps[:, :, 2:]
    boxes = strips[..., :-2] + strips[..., 1:-1] + strips[..., 2:]
    blur = maps.clone()
    blur[:, :, 1:-1, 1:-1] = ((boxes + 4 * maps[:, :, 1:-1, 1:-1]) / 13).round()
    return (own * maps + of_blur * blur + (of_grey * grey + of_mean * mean)).clamp(0, 255)


def _relevelled(maps: Tensor, slot: Tensor) -> Tensor:
    """Posterise, solarise, autocontrast or equalise, by a look-up table per image and channel."""
    values = maps.flatten(2).long()
    step, invert_from, stretch, equalise = slot[:, LEVEL_STEP:, None, None].unbind(1)
    counts = maps.new_zeros((*values.shape[:2], LEVELS))
    counts.scatter_add_(2, values, maps.new_ones(()).expand_as(values))
    levels = torch.arange(LEVELS, device=maps.device, dtype=maps.dtype)
    lowest = torch.where(counts > 0, levels, LEVELS).amin(dim=2, keepdim=True)
    highest = torch.where(counts > 0, levels, 0).amax(dim=2, keepdim=True)
    stretched = ((levels - lowest) * (255 / (highest - lowest).clamp(min=1))).floor()
    per_level = (values.shape[2] - counts.gather(2, highest.long())) // 255
    equalised = (counts.cumsum(dim=2) - counts + per_level // 2) // per_level.clamp(min=1)
    table = torch.where(levels >= invert_from, 255 - levels, levels // step * step)
    table = torch.where((stretch > 0) & (highest > lowest), stretched, table)
    table = torch.where((equalise > 0) & (per_level > 0), equalised, table)
    return table.clamp(0, 255).gather(2, values).view(maps.shape)
