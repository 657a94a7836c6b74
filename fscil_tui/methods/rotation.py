"""Rotating each image of a batch by an angle of its own."""

import torch
from torch import Tensor


def rotated(images: Tensor, quarters: Tensor, dims: tuple[int, int] = (2, 3)) -> Tensor:
    """Each square image by its 0 to 3 `quarters` of a circle, anticlockwise as torch.rot90."""
    quarters = quarters[:, None, None, None]
    images = torch.where(quarters % 2 == 1, images.rot90(1, dims), images)
    return torch.where(quarters >= 2, images.flip(dims), images)
