"""Another library's network, as a module from images to one vector each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from fscil_tui.backbones.resampling import repeatable_resampling
from fscil_tui.errors import InputError


class Wrapper(nn.Module, ABC):
    def __init__(self, network: nn.Module, usual_size: int) -> None:
        super().__init__()
        self.network, self.usual_size = network, usual_size

    @abstractmethod
    def pooled(self, images: Tensor) -> Tensor:
        """Turn normalised RGB images, N x 3 x H x W, into N x D features."""

    @abstractmethod
    def blocks_and_heads(self) -> tuple[nn.ModuleList | nn.Sequential, int]:
        """Return a ViT's blocks, and its number of attention heads.

        `Vit` needs this, `tokens` and `feature_of`. On any other network they may fail in any way.
        """

    @abstractmethod
    def tokens(self, images: Tensor) -> Tensor:
        """Return the N x T x D tokens that a ViT's first block reads."""

    @abstractmethod
    def feature_of(self, class_tokens: Tensor) -> Tensor:
        """Turn the N x 1 x D class tokens that a ViT's last block gives into features."""

    def todays_name(self, name: str) -> str:
        """Translate a tensor's name from an earlier version of the library to the installed one."""
        return name

    def forward(self, images: Tensor) -> Tensor:
        return self.at_any_size(self.pooled, images)

    def at_any_size(self, layers: Callable[[Tensor], Tensor], images: Tensor) -> Tensor:
        """Apply the layers, and raise InputError if they fail only for the images' size."""
        if images.shape[-1] == self.usual_size:
            return layers(images)
        try:
            with repeatable_resampling():
                return layers(images)
        except (AssertionError, ValueError, RuntimeError) as error:
            own, usual = images.shape[2:], (self.usual_size, self.usual_size)
            if _accepts_size(layers, images, own) or not _accepts_size(layers, images, usual):
                raise
            raise InputError(
                f"the backbone does not take images of {images.shape[-1]} pixels ({error}); "
                f"set transform.size={self.usual_size}"
            ) from None


@torch.no_grad()
def _accepts_size(layers: Callable[[Tensor], Tensor], like: Tensor, size: Sequence[int]) -> bool:
    try:
        layers(like.new_zeros(2, 3, *size))  # BatchNorm cannot train on one
    except (AssertionError, ValueError, RuntimeError):
        return False
    return True
