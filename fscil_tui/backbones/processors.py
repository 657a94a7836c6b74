"""What a Transformers image processor does to colours, measured on the processor itself.

Its settings do not tell: some swap channels, shift after rescaling, or normalise twice. Resizing
and cropping are not measured, since the recipe's `transform` sets those.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fscil_tui.backbones.interface import Colour

BLACK, PRIMARIES = (0, 0, 0), ((255, 0, 0), (0, 255, 0), (0, 0, 255))
PROBES = np.array([BLACK, *PRIMARIES, (255, 255, 255), (37, 101, 200)])
RGB = (0, 1, 2)


@dataclass(frozen=True)
class ColourRule:
    """A model's normalisation of pixels from 0 to 1, and its order of the channels."""

    mean: Colour
    std: Colour
    channels: tuple[int, ...] = RGB

    def explains(self, outputs: NDArray[np.float64]) -> bool:
        """Say whether this rule reproduces a processor's outputs for the probe colours."""
        predicted = ((PROBES / 255 - self.mean) / self.std)[:, self.channels]
        return np.allclose(predicted, outputs, rtol=0, atol=1e-4 * np.abs(outputs).max())


def colour_rule(processor: Any) -> ColourRule:
    outputs = np.array([_processed(processor, tuple(colour)) for colour in PROBES.tolist()])
    stated = _stated_rule(processor)
    if stated.explains(outputs):  # its numbers are exact, and measured ones are rounded
        return stated
    black, responses = outputs[0], outputs[1:4] - outputs[0]  # primaries x output channels
    channels = np.abs(responses).argmax(axis=0)
    if sorted(channels) == list(RGB):
        output_of = channels.argsort()
        std = 1 / responses[RGB, output_of]
        mean = -black[output_of] * std
        measured = ColourRule(_as_rgb(mean), _as_rgb(std), tuple(channels.tolist()))
        if measured.explains(outputs):
            return measured
    raise ValueError("its processor does more to colours than scale, shift and reorder them")


def _stated_rule(processor: Any) -> ColourRule:
    if not getattr(processor, "do_normalize", False):
        return ColourRule((0.0, 0.0, 0.0), (1.0, 1.0, 1.0))
    return ColourRule(_as_rgb(processor.image_mean), _as_rgb(processor.image_std))


def _processed(processor: Any, colour: tuple[int, ...]) -> list[float]:
    """Return the centre pixel that the processor makes of an image of one colour."""
    inputs = processor(images=Image.new("RGB", (64, 64), colour), return_tensors="pt")
    pixels = inputs.get("pixel_values")
    if pixels is None or pixels.dim() != 4 or pixels.shape[:2] != (1, 3):
        raise ValueError("its processor gives patches, tiles or tokens, and not one whole image")
    centre: list[float] = pixels[0, :, pixels.shape[2] // 2, pixels.shape[3] // 2].tolist()
    return centre


def _as_rgb(values: Any) -> Colour:
    red, green, blue = np.broadcast_to(values, 3).tolist()
    return red, green, blue
