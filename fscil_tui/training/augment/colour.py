"""Batched ColorJitter and greyscale as in torchvision, on N x H x W x 3 pixels from 0 to 255."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fscil_tui.transforms import Augmentation

BLENDS = 3  # brightness, saturation and contrast


def draw_jitter(
    view: Augmentation, count: int, random: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Draw three blends in a random order, and the hue's shift and place among them.

    A blend is three weights: of the image, of its grey version, and of its mean grey.
    """
    factors = random.uniform(1 - view.jitter, 1 + view.jitter, (count, BLENDS))
    kinds = random.permuted(np.tile(np.arange(BLENDS), (count, 1)), axis=1)
    hue = np.zeros((count, 2))
    if view.hue:
        hue[:, 0] = random.uniform(-view.hue, view.hue, count)
        hue[:, 1] = random.integers(BLENDS + 1, size=count)
    if view.jitter_probability < 1:
        spared = random.random(count) >= view.jitter_probability
        factors[spared], hue[spared] = 1, 0
    weights = [factors, (1 - factors) * (kinds == 1), (1 - factors) * (kinds == 2)]
    return np.stack(weights, axis=-1).reshape(count, 3 * BLENDS), hue


def grey_of(pixels: Tensor, grey_weights: Tensor) -> Tensor:
    return (pixels * grey_weights).sum(dim=3, keepdim=True)


def jittered(pixels: Tensor, blends: Tensor, hue: Tensor | None, grey_weights: Tensor) -> Tensor:
    rounds = blends.unflatten(1, (BLENDS, 3))  # type: ignore[no-untyped-call]
    if hue is None:
        return _blended(pixels, rounds, grey_weights)
    # So that every image has its hue shifted at one point, idle blends fill in before and after.
    shift, place = hue.unbind(1)
    places = torch.arange(BLENDS, device=pixels.device)
    is_before, idle = (places < place[:, None])[..., None], (places == 0).to(rounds.dtype)
    pixels = _blended(pixels, torch.where(is_before, rounds, idle), grey_weights)
    pixels = hue_shifted(pixels, shift)
    return _blended(pixels, torch.where(is_before, idle, rounds), grey_weights)


def hue_shifted(pixels: Tensor, shift: Tensor) -> Tensor:
    """Rotate the HSV hue by `shift` of the circle, keeping value and chroma."""
    red, green, blue = pixels.unbind(3)
    value = red.maximum(green).maximum(blue)
    chroma = value - red.minimum(green).minimum(blue)
    if_not_red = torch.where(value == green, 2 * chroma + blue - red, 4 * chroma + red - green)
    sixths = torch.where(value == red, green - blue, if_not_red) / chroma.clamp(min=1e-6)
    sixths = sixths + 6 * shift[:, None, None]
    phases = [(sixths + offset) % 6 for offset in (5, 3, 1)]
    return torch.stack([value - chroma * k.minimum(4 - k).clamp(0, 1) for k in phases], dim=3)


def _blended(pixels: Tensor, rounds: Tensor, grey_weights: Tensor) -> Tensor:
    for weights in rounds[..., None, None, None].unbind(1):
        own, of_grey, of_mean = weights.unbind(1)
        grey = grey_of(pixels, grey_weights)
        mean = grey.mean(dim=(1, 2), keepdim=True)
        pixels = (own * pixels + (of_grey * grey + of_mean * mean)).clamp(0, 255)
    return pixels
