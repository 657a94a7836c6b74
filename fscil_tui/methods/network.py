"""The wrapper through which a method calls the backbone."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from functools import partial
from typing import Self

import torch
from torch import Tensor, nn

from fscil_tui.backbones.vit import Vit
from fscil_tui.components import suggest
from fscil_tui.errors import InputError

Layers = list[Callable[[Tensor], Tensor]]


class Network(nn.Module):
    """A backbone that runs in the run's precision and memory layout, and gives float32 features."""

    def __init__(
        self, backbone: nn.Module, *, dtype: torch.dtype, layout: torch.memory_format
    ) -> None:
        super().__init__()
        self.backbone, self.dtype, self.layout = backbone, dtype, layout

    def forward(self, images: Tensor) -> Tensor:
        """Map N x 3 x H x W images to N x D features."""
        return _at_least_float32(self._run_layers([self.backbone], images))

    @property
    def vit(self) -> Vit:
        """The backbone as a `Vit`, which needs tuning or the method's `adapt_backbone`."""
        if not isinstance(self.backbone, Vit):
            raise InputError("the method needs a frozen ViT; set backbone.tuning.name")
        return self.backbone

    def up_to(self, layer: str | int, images: Tensor) -> Tensor:
        """Return the N x C x H x W feature maps of `layer`, in the backbone's precision.

        A number names a block of a `Vit`, which gives N x T x D tokens.
        """
        return self._run_layers(self._split_layers(layer)[0], images)

    def after(self, layer: str | int, maps: Tensor) -> Tensor:
        """Run the layers after `layer` on its feature maps, and return N x D features."""
        return _at_least_float32(self._run_layers(self._split_layers(layer)[1], maps).flatten(1))

    def autocast(self, inputs: Tensor) -> AbstractContextManager[object]:
        """Return a context in which the backbone's own functions use the run's precision."""
        if self.dtype == torch.float32:
            return nullcontext()
        # Cached casts would be frozen into a CUDA graph.
        return torch.autocast(inputs.device.type, self.dtype, cache_enabled=False)

    def frozen_copy(self) -> Self:
        """Return a copy that gets no gradients, such as a momentum encoder or a teacher."""
        return deepcopy(self).requires_grad_(False)

    def split_at(self, layer: str) -> tuple[list[nn.Module], list[nn.Module]]:
        """Return the backbone's top-level layers up to and including `layer`, and the rest."""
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

    def _split_layers(self, layer: str | int) -> tuple[Layers, Layers]:
        if isinstance(layer, int):
            self.vit.block(layer)
            return [partial(self.vit.up_to, layer)], [partial(self.vit.after, layer)]
        lower, upper = self.split_at(layer)
        return [*lower], [*upper]

    def _run_layers(self, layers: Layers, maps: Tensor) -> Tensor:
        if maps.dim() == 4:
            maps = maps.contiguous(memory_format=self.layout)
        with self.autocast(maps):
            for layer in layers:
                maps = layer(maps)
        return maps


def _at_least_float32(features: Tensor) -> Tensor:
    return features.to(torch.promote_types(features.dtype, torch.float32))
