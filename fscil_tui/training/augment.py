"""Carries out rows of a plan on a batch, on the device, with no branch on any tensor's value.

Cropping, padding, resizing and flipping are all linear, so each is one matrix per image and axis.
"""

import torch
from torch import Tensor, nn

from fscil_tui.backbones.interface import Colour
from fscil_tui.methods.head import Targets
from fscil_tui.recipe.schema import Transform
from fscil_tui.training import plan


class Augmenter(nn.Module):
    mean: Tensor
    deviation: Tensor
    grey_weights: Tensor

    def __init__(self, transform: Transform, mean: Colour, deviation: Colour, classes: int) -> None:
        super().__init__()
        self.turns, self.classes = transform.turns, classes
        self.size, self.bicubic = transform.size, transform.interpolation == "bicubic"
        self.jitters, self.mixes = transform.jitter > 0, transform.mixes
        self.register_buffer("mean", 255 * torch.tensor(mean))
        self.register_buffer("deviation", 255 * torch.tensor(deviation))
        self.register_buffer("grey_weights", torch.tensor([0.2989, 0.587, 0.114]))

    def for_training(self, images: Tensor, labels: Tensor, rows: Tensor) -> tuple[Tensor, Targets]:
        """From uint8 N x H x W x 3 to normalised, channels-last N x 3 x size x size."""
        pixels = self._resample(images, rows)
        if self.jitters:
            pixels = self._jitter(pixels, rows[:, plan.JITTER])
        if self.turns > 1:
            turn = rows[:, plan.TURN].long()
            pixels, labels = _turned(pixels, turn * (4 // self.turns)), labels + self.classes * turn
        if not self.mixes:
            return self._normalise(pixels), Targets(labels)
        targets = Targets(labels, labels.roll(1), rows[:, plan.SHARE])
        return self._normalise(self._mix(pixels, rows)), targets

    def for_evaluation(self, images: Tensor, rows: Tensor) -> Tensor:
        return self._normalise(self._resample(images, rows))

    def _resample(self, images: Tensor, rows: Tensor) -> Tensor:
        count, height, width, _ = images.shape
        down = self._axis_weights(rows[:, plan.ROWS], height)
        across = self._axis_weights(rows[:, plan.COLUMNS], width)
        across = torch.where(rows[:, plan.FLIP, None, None] > 0, across.flip(1), across)
        strips = (down @ images.flatten(2).float()).view(count, self.size, width, 3)
        turned = across @ strips.transpose(1, 2).flatten(2)
        return turned.view(count, self.size, self.size, 3).transpose(1, 2).clamp(0, 255)

    def _axis_weights(self, boxes: Tensor, pixels: int) -> Tensor:
        """N x size x pixels: Pillow's antialiased filters, and zeros where the box overhangs."""
        start, length, low, high = boxes[:, :, None, None].unbind(1)
        scale = length / self.size
        outputs = torch.arange(self.size, device=boxes.device)[:, None] + 0.5
        inputs = torch.arange(pixels, device=boxes.device) + 0.5
        centres = start + outputs * scale
        distance = (inputs - centres).abs() / scale.clamp(min=1)
        weights = _cubic(distance) if self.bicubic else (1 - distance).clamp(min=0)
        weights = weights * ((inputs > low) & (inputs < high) & (centres > low) & (centres < high))
        return weights / weights.sum(dim=2, keepdim=True).clamp(min=1e-6)

    def _jitter(self, pixels: Tensor, rounds: Tensor) -> Tensor:
        for weights in torch.split(rounds[:, :, None, None, None], 3, dim=1):
            own, of_grey, of_mean = weights.unbind(1)
            grey = (pixels * self.grey_weights).sum(dim=3, keepdim=True)
            mean = grey.mean(dim=(1, 2), keepdim=True)
            pixels = (own * pixels + (of_grey * grey + of_mean * mean)).clamp(0, 255)
        return pixels

    def _mix(self, pixels: Tensor, rows: Tensor) -> Tensor:
        top, bottom, left, right = rows[:, plan.PATCH, None, None].unbind(1)
        across = torch.arange(self.size, device=rows.device)
        down = across[:, None]
        patch = (down >= top) & (down < bottom) & (across >= left) & (across < right)
        own = rows[:, plan.BLEND, None, None] * ~patch
        return pixels.roll(1, dims=0).lerp(pixels, own[..., None])

    def _normalise(self, pixels: Tensor) -> Tensor:
        return ((pixels - self.mean) / self.deviation).contiguous().permute(0, 3, 1, 2)


def _turned(pixels: Tensor, quarters: Tensor) -> Tensor:
    quarters = quarters[:, None, None, None]
    pixels = torch.where(quarters % 2 == 1, pixels.rot90(1, (1, 2)), pixels)
    return torch.where(quarters >= 2, pixels.flip(1, 2), pixels)


def _cubic(distance: Tensor) -> Tensor:
    """Keys' kernel with a = -0.5."""
    near = (1.5 * distance - 2.5) * distance * distance + 1
    far = ((2.5 - 0.5 * distance) * distance - 4) * distance + 2
    return torch.where(distance < 1, near, far * (distance < 2))
