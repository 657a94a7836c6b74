import torch
from torch import Tensor


def rotated(images: Tensor, quarters: Tensor, dims: tuple[int, int] = (2, 3)) -> Tensor:
    """Rotate each square image by its own 0 to 3 quarter turns, anticlockwise as in torch.rot90."""
    quarters = quarters[:, None, None, None]
    images = torch.where(quarters % 2 == 1, images.rot90(1, dims), images)
    return torch.where(quarters >= 2, images.flip(dims), images)
