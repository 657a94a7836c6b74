"""Resampling a ViT's position embeddings with a deterministic gradient.

CUDA has no deterministic backward pass for bicubic resampling. But that is linear, and treats rows
and columns apart, so two matrix products give the same.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode


def repeatable_resampling() -> AbstractContextManager[object]:
    """Return a context that resamples by matrices if gradients must be deterministic."""
    is_needed = torch.are_deterministic_algorithms_enabled() and torch.is_grad_enabled()
    return _ByMatrices() if is_needed else nullcontext()


class _ByMatrices(TorchFunctionMode):
    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        options = kwargs or {}
        if func is functional.interpolate and args[0].dim() == 4 and args[0].requires_grad:
            return _resampled(args[0], lambda maps: func(maps, *args[1:], **options))
        return func(*args, **options)


def _resampled(maps: Tensor, resample: Callable[[Tensor], Tensor]) -> Tensor:
    """Resample by two matrices, found by applying `resample` to single rows and single columns."""
    height, width = maps.shape[2:]
    rows, columns = (torch.eye(side, device=maps.device) for side in (height, width))
    down = resample(rows[:, None, :, None].repeat(1, 1, 1, width))[:, 0, :, 0]
    across = resample(columns[:, None, None, :].repeat(1, 1, height, 1))[:, 0, 0, :]
    with torch.autocast(maps.device.type, enabled=False):
        return (down.T @ maps.float() @ across).to(maps.dtype)
