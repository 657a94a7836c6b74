"""Another library's network, as a module from images to one vector each."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from fscil_tui.errors import InputError


class Wrapper(nn.Module, ABC):
    def __init__(self, network: nn.Module, usual_size: int) -> None:
        super().__init__()
        self.network, self.usual_size = network, usual_size

    @abstractmethod
    def pooled(self, images: Tensor) -> Tensor: ...

    def forward(self, images: Tensor) -> Tensor:
        try:
            return self.pooled(images)
        except torch.OutOfMemoryError:
            raise
        except (AssertionError, ValueError, RuntimeError) as error:
            if images.shape[-1] == self.usual_size:
                raise
            raise InputError(
                f"the backbone does not take images of {images.shape[-1]} pixels ({error}); "
                f"set transform.size={self.usual_size}"
            ) from None

    @torch.no_grad()
    def measure_width(self) -> int:
        return self.eval()(torch.zeros(1, 3, self.usual_size, self.usual_size)).shape[1]  # type: ignore[no-any-return]
