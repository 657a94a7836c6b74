"""The backbone as a method calls it."""

from copy import deepcopy
from typing import Self

import torch
from torch import Tensor, nn

from fscil_tui.components import suggest
from fscil_tui.errors import InputError


class Network(nn.Module):
    """Runs the backbone in the run's precision and memory layout, and gives float32 features."""

    def __init__(self, backbone: nn.Module, *, bf16: bool, layout: torch.memory_format) -> None:
        super().__init__()
        self.backbone, self.bf16, self.layout = backbone, bf16, layout

    def forward(self, images: Tensor) -> Tensor:
        """From N x 3 x H x W to N x D."""
        return _at_least_float32(self._through([self.backbone], images))

    def up_to(self, layer: str, images: Tensor) -> Tensor:
        """The N x C x H x W feature maps that `layer` gives, in the backbone's precision."""
        return self._through(self.split_at(layer)[0], images)

    def after(self, layer: str, maps: Tensor) -> Tensor:
        """The rest of the way, from the feature maps of `layer` to N x D."""
        return _at_least_float32(self._through(self.split_at(layer)[1], maps).flatten(1))

    def frozen_copy(self) -> Self:
        """One that no optimiser changes, such as a momentum encoder or a teacher."""
        return deepcopy(self).requires_grad_(False)

    def split_at(self, layer: str) -> tuple[list[nn.Module], list[nn.Module]]:
        """The backbone's top-level layers up to and including `layer`, and those after it."""
        # torchvision's ResNets, too, call their layers in the order that they declare them.
        if not isinstance(self.backbone, nn.Sequential) and not hasattr(self.backbone, "layer4"):
            raise InputError(
                f"the method cuts the backbone at {layer!r}, which needs one of the ResNets, or "
                "a backbone that is an nn.Sequential"
            )
        layers = dict(self.backbone.named_children())
        if layer not in layers:
            raise InputError(f"the backbone has no layer {layer!r}; {suggest(layer, list(layers))}")
        end = list(layers).index(layer) + 1
        return list(layers.values())[:end], list(layers.values())[end:]

    def _through(self, layers: list[nn.Module], maps: Tensor) -> Tensor:
        maps = maps.contiguous(memory_format=self.layout)
        if not self.bf16:
            return _chained(layers, maps)
        # Cached casts would be frozen into a CUDA graph.
        with torch.autocast(maps.device.type, torch.bfloat16, cache_enabled=False):
            return _chained(layers, maps)


def _chained(layers: list[nn.Module], maps: Tensor) -> Tensor:
    for layer in layers:
        maps = layer(maps)
    return maps


def _at_least_float32(features: Tensor) -> Tensor:
    return features.to(torch.promote_types(features.dtype, torch.float32))
