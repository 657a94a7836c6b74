"""Measuring a backbone's last feature map."""

import torch
from torch import Tensor, nn


@torch.no_grad()
def last_map_shape(
    backbone: nn.Module, image_size: int, feature_width: int
) -> tuple[int, int, int] | None:
    """Return the channels, height and width of a backbone's last map, from one blank image.

    A map is the input of an adaptive pooling, or an output with a channel for each feature that
    comes from a convolution or from a block that holds one.
    """
    maps: list[Tensor] = []
    pooled: list[Tensor] = []

    def record_map(module: nn.Module, inputs: tuple[Tensor, ...], output: object) -> None:
        if not (isinstance(output, Tensor) and output.dim() == 4):
            return
        if isinstance(module, nn.AdaptiveAvgPool2d | nn.AdaptiveMaxPool2d):
            maps.append(inputs[0])
            pooled.append(output)
        elif (
            output.shape[1] == feature_width
            and not any(output is each for each in pooled)
            and any(isinstance(each, nn.Conv2d) for each in module.modules())
        ):
            maps.append(output)

    modes = {module: module.training for module in backbone.modules()}
    hooks = [module.register_forward_hook(record_map) for module in modes]
    like = next(backbone.parameters(), torch.empty(0))
    with torch.random.fork_rng(devices=[]):
        backbone.eval()(like.new_zeros(1, 3, image_size, image_size))
    for hook, (module, was_training) in zip(hooks, modes.items(), strict=True):
        hook.remove()
        module.training = was_training
    return (maps[-1].shape[1], maps[-1].shape[2], maps[-1].shape[3]) if maps else None
