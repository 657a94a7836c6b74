"""Another library's network, as a module from images to one vector each."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from fscil_tui.errors import InputError


class Wrapper(nn.Module, ABC):
    """Another library's network, as a module from images to one feature vector each."""

    def __init__(self, network: nn.Module, usual_size: int) -> None:
        super().__init__()
        self.network, self.usual_size = network, usual_size

    @abstractmethod
    def pooled(self, images: Tensor) -> Tensor:
        """From normalised RGB images, N x 3 x H x W, to N x D features."""

    def forward(self, images: Tensor) -> Tensor:
        try:
            return self.pooled(images)
        except (AssertionError, ValueError, RuntimeError) as error:
            # Only torch's GPU allocator has an error class for a lack of memory.
            out_of_memory = isinstance(error, torch.OutOfMemoryError) or "allocate" in str(error)
            if out_of_memory or images.shape[-1] == self.usual_size:
                raise
            raise InputError(
                f"the backbone does not take images of {images.shape[-1]} pixels ({error}); "
                f"set transform.size={self.usual_size}"
            ) from None
