"""Batched augmentation on the device, as a plan says, with no branch on any tensor's value.

Cropping, padding, resizing and flipping are all linear, so each is one matrix per image and axis.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fscil_tui.backbones.interface import Colour
from fscil_tui.methods.head import Targets
from fscil_tui.methods.rotation import rotated
from fscil_tui.training import plan
from fscil_tui.training.augment import autoaugment, colour
from fscil_tui.transforms import Augmentation, Transform


class Operations(NamedTuple):
    """The augmentations that a view needs, as plain values that the compiler takes as constants."""

    size: int
    bicubic: bool
    jitter: bool
    hue: bool
    greyscale: bool
    autoaugment: bool
    cutout: bool

    @classmethod
    def of(cls, view: Augmentation) -> "Operations":
        asked = (view.jitter or view.hue, view.hue, view.greyscale, view.autoaugment, view.cutout)
        return cls(view.size, view.interpolation == "bicubic", *map(bool, asked))


class Augmenter(nn.Module):
    """A map from uint8 N x H x W x 3 images to normalised, channels-last N x 3 x size x size."""

    mean: Tensor
    deviation: Tensor
    grey_weights: Tensor

    def __init__(self, transform: Transform, mean: Colour, deviation: Colour, classes: int) -> None:
        super().__init__()
        self.rotations, self.classes = transform.turns, classes
        self.usual, self.mixes = Operations.of(transform), transform.mixes
        self.register_buffer("mean", 255 * torch.tensor(transform.mean or mean))
        self.register_buffer("deviation", 255 * torch.tensor(transform.std or deviation))
        self.register_buffer("grey_weights", torch.tensor([0.2989, 0.587, 0.114]))

    def for_training(
        self, images: Tensor, labels: Tensor, rows: Tensor, views: list[Operations]
    ) -> tuple[list[Tensor], Targets]:
        images = images.float()
        made = [self._view(images, rows[:, n * plan.WIDTH :], view) for n, view in enumerate(views)]
        if self.rotations > 1:
            rotation = rows[:, plan.ROTATION].long()
            made = [rotated(pixels, rotation * (4 // self.rotations), (1, 2)) for pixels in made]
            labels = labels + self.classes * rotation
        if not self.mixes:
            return [self._normalise(pixels) for pixels in made], Targets(labels)
        targets = Targets(labels, labels.roll(1), rows[:, plan.SHARE])
        return [self._normalise(_mixup_or_cutmix(made[0], rows))], targets

    def for_evaluation(self, images: Tensor, rows: Tensor) -> Tensor:
        return self._normalise(_resampled(images.float(), rows, self.usual))

    def _view(self, images: Tensor, rows: Tensor, view: Operations) -> Tensor:
        pixels = _resampled(images, rows, view)
        if view.jitter:
            hue = rows[:, plan.HUE] if view.hue else None
            pixels = colour.jittered(pixels, rows[:, plan.JITTER], hue, self.grey_weights)
        if view.greyscale:
            grey = colour.grey_of(pixels, self.grey_weights)
            pixels = torch.where(rows[:, plan.GREY, None, None, None] > 0, grey, pixels)
        if view.autoaugment:
            pixels = autoaugment.apply(pixels, rows[:, plan.AUTOAUGMENT], self.grey_weights)
        if view.cutout:
            pixels = pixels * ~_patch_mask(rows[:, plan.CUTOUT], view.size)[..., None]
        return pixels

    def _normalise(self, pixels: Tensor) -> Tensor:
        return ((pixels - self.mean) / self.deviation).contiguous().permute(0, 3, 1, 2)


def _resampled(images: Tensor, rows: Tensor, view: Operations) -> Tensor:
    count, height, width, _ = images.shape
    down = _axis_weights(rows[:, plan.ROWS], height, view)
    across = _axis_weights(rows[:, plan.COLUMNS], width, view)
    across = torch.where(rows[:, plan.FLIP, None, None] > 0, across.flip(1), across)
    strips = (down @ images.flatten(2)).view(count, view.size, width, 3)
    transposed = across @ strips.transpose(1, 2).flatten(2)
    return transposed.view(count, view.size, view.size, 3).transpose(1, 2).clamp(0, 255)


def _axis_weights(boxes: Tensor, pixels: int, view: Operations) -> Tensor:
    """Return Pillow's antialiased filters, N x size x pixels, and 0 where the box overhangs."""
    start, length, low, high = boxes[:, :, None, None].unbind(1)
    scale = length / view.size
    outputs = torch.arange(view.size, device=boxes.device)[:, None] + 0.5
    inputs = torch.arange(pixels, device=boxes.device) + 0.5
    centres = start + outputs * scale
    distance = (inputs - centres).abs() / scale.clamp(min=1)
    weights = _cubic(distance) if view.bicubic else (1 - distance).clamp(min=0)
    weights = weights * ((inputs > low) & (inputs < high) & (centres > low) & (centres < high))
    return weights / weights.sum(dim=2, keepdim=True).clamp(min=1e-6)


def _patch_mask(patches: Tensor, size: int) -> Tensor:
    """Return an N x size x size mask of the patches, given as top, bottom, left and right."""
    top, bottom, left, right = patches[:, :, None, None].unbind(1)
    across = torch.arange(size, device=patches.device)
    down = across[:, None]
    return (down >= top) & (down < bottom) & (across >= left) & (across < right)


def _mixup_or_cutmix(pixels: Tensor, rows: Tensor) -> Tensor:
    own = rows[:, plan.BLEND, None, None] * ~_patch_mask(rows[:, plan.PATCH], pixels.shape[1])
    return pixels.roll(1, dims=0).lerp(pixels, own[..., None])


def _cubic(distance: Tensor) -> Tensor:
    """Evaluate Keys' bicubic kernel with a = -0.5."""
    near = (1.5 * distance - 2.5) * distance * distance + 1
    far = ((2.5 - 0.5 * distance) * distance - 4) * distance + 2
    return torch.where(distance < 1, near, far * (distance < 2))
