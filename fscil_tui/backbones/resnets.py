"""The two small residual networks of the FSCIL literature."""

from collections import OrderedDict
from collections.abc import Sequence

import torch
from torch import Tensor, nn

LEAK = 0.1


class Residual(nn.Module):
    def __init__(self, body: nn.Module, shortcut: nn.Module, after: nn.Module) -> None:
        super().__init__()
        self.body, self.shortcut, self.after = body, shortcut, after

    def forward(self, images: Tensor) -> Tensor:
        output: Tensor = self.after(self.body(images).add_(self.shortcut(images)))
        return output


class GlobalAverage(nn.Module):
    """Global average pooling, in at least float32."""

    def forward(self, maps: Tensor) -> Tensor:
        return maps.to(torch.promote_types(maps.dtype, torch.float32)).mean(dim=(2, 3))


def resnet20(widths: Sequence[int]) -> nn.Module:
    width = widths[0]
    stem = nn.Sequential(*_conv_bn(3, width), nn.ReLU(inplace=True))
    blocks = []
    for stage_width in widths:
        for _ in range(3):
            stride = 1 if stage_width == width else 2
            body = nn.Sequential(
                *_conv_bn(width, stage_width, stride=stride),
                nn.ReLU(inplace=True),
                *_conv_bn(stage_width, stage_width),
            )
            shortcut = _conv_bn(width, stage_width, 1, stride) if stride == 2 else []
            blocks.append(Residual(body, nn.Sequential(*shortcut), nn.ReLU(inplace=True)))
            width = stage_width
    return _pooled_blocks(blocks, stem=stem)


def set_last_relu(network: nn.Module, present: bool) -> None:
    """Add or remove the closing ReLU of a ResNet-20 or ResNet-18."""
    *_, block = (each for each in network.modules() if hasattr(each, "after"))
    block.after = nn.ReLU(inplace=True) if present else nn.Identity()


def resnet12(widths: Sequence[int]) -> nn.Module:
    blocks = []
    for before, width in zip((3, *widths), widths, strict=False):
        body = nn.Sequential(
            *_conv_bn(before, width),
            nn.LeakyReLU(LEAK, inplace=True),
            *_conv_bn(width, width),
            nn.LeakyReLU(LEAK, inplace=True),
            *_conv_bn(width, width),
        )
        shortcut = nn.Sequential(*_conv_bn(before, width, 1))
        # The two commute, and in this order the activation has a quarter of the work.
        after = nn.Sequential(nn.MaxPool2d(2), nn.LeakyReLU(LEAK))
        blocks.append(Residual(body, shortcut, after))
    return _pooled_blocks(blocks)


def _pooled_blocks(blocks: Sequence[nn.Module], **before: nn.Module) -> nn.Module:
    """Chain the blocks and global pooling, under the names that `features.layers` uses."""
    named = {f"block{number}": block for number, block in enumerate(blocks, 1)}
    return nn.Sequential(OrderedDict(**before, **named, pool=GlobalAverage()))


def _conv_bn(before: int, after: int, kernel: int = 3, stride: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(before, after, kernel, stride, padding=kernel // 2, bias=False)
    nn.init.kaiming_normal_(convolution.weight, mode="fan_out", nonlinearity="relu")
    return [convolution, nn.BatchNorm2d(after)]
