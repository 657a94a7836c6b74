"""Convolutions whose weight gradients are computed beside the backward pass, not in its way.

Nothing needs a weight's gradient until the update, and a small network leaves most of a GPU idle.
On streams of their own, these gradients become parallel branches of the step's CUDA graph.
"""

from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor, nn
from torch.nn import functional

from fscil_tui.training.device import Hardware

STREAMS = 2
# The compiler takes an operator's inputs to be free once it returns; a side stream still reads.
COMPILER_OPTIONS = {"allow_buffer_reuse": False, "inplace_buffers": False}

# An operator receives only tensors, so it finds its layer by the address of the cast weight.
_LAYERS: WeakValueDictionary[int, "OverlappedConvolution"] = WeakValueDictionary()


class OverlappedConvolution(nn.Module):
    cast: Tensor

    def __init__(self, plain: nn.Conv2d, dtype: torch.dtype, stream: torch.Stream) -> None:
        super().__init__()
        self.weight, self.stream = plain.weight, stream
        self.stride, self.padding = list(plain.stride), [int(each) for each in plain.padding]
        self.register_buffer("cast", torch.empty_like(plain.weight, dtype=dtype), persistent=False)
        self.gradient: Tensor | None = None
        self.in_use: list[Tensor] = []
        _LAYERS[self.cast.data_ptr()] = self

    def forward(self, maps: Tensor) -> Tensor:
        if not maps.requires_grad:  # evaluation, or a first layer: no backward pass would come
            return functional.conv2d(maps, self.weight, None, self.stride, self.padding)
        output: Tensor = _forward(maps.to(self.cast.dtype), self.cast, self.stride, self.padding)
        return output


class Overlap:
    """Replaces a backbone's plain convolutions. Call `begin` and `finish` around each step."""

    def __init__(self, backbone: nn.Module, hardware: Hardware) -> None:
        self._device = torch.get_device_module(hardware.device)
        streams = [self._device.Stream() for _ in range(STREAMS)]
        self._backbone = backbone
        self._plain = {
            name: module
            for name, module in backbone.named_modules()
            if name and type(module) is nn.Conv2d and _is_simple(module)
        }
        self.layers = [
            OverlappedConvolution(module, hardware.dtype, streams[index % STREAMS])
            for index, module in enumerate(self._plain.values())
        ]
        for name, layer in zip(self._plain, self.layers, strict=True):
            backbone.set_submodule(name, layer)

    def remove(self) -> None:
        for name, module in self._plain.items():
            self._backbone.set_submodule(name, module)

    @torch.no_grad()
    def begin(self) -> None:
        for layer in self.layers:
            layer.gradient = None  # a failed step may have left one
        _copy_all([each.cast for each in self.layers], [each.weight for each in self.layers])

    def finish(self) -> None:
        ready = {layer: layer.gradient for layer in self.layers if layer.gradient is not None}
        for stream in {layer.stream for layer in ready}:
            self._device.current_stream().wait_stream(stream)
        gradients = [torch.empty_like(layer.weight) for layer in ready]
        _copy_all(gradients, list(ready.values()))
        for layer, gradient in zip(ready, gradients, strict=True):
            layer.weight.grad, layer.gradient, layer.in_use = gradient, None, []


def _is_simple(layer: nn.Conv2d) -> bool:
    usual = (layer.groups, layer.dilation, layer.padding_mode) == (1, (1, 1), "zeros")
    numeric_padding = not isinstance(layer.padding, str)
    return usual and numeric_padding and layer.bias is None and layer.weight.requires_grad


def _copy_all(targets: list[Tensor], sources: list[Tensor]) -> None:
    if targets:
        torch._foreach_copy_(targets, sources)  # one kernel for all


@torch.library.custom_op("fscil::convolution", mutates_args=())
def _forward(maps: Tensor, weight: Tensor, stride: list[int], padding: list[int]) -> Tensor:
    return _channels_last(functional.conv2d(maps, weight, None, stride, padding))


@torch.library.custom_op("fscil::convolution_backward", mutates_args=())
def _backward(
    upstream: Tensor, maps: Tensor, weight: Tensor, stride: list[int], padding: list[int]
) -> Tensor:
    def gradients(*wanted: bool) -> Any:
        return torch.ops.aten.convolution_backward(
            upstream, maps, weight, None, stride, padding, [1, 1], False, [0, 0], 1, wanted
        )

    layer, device = _LAYERS[weight.data_ptr()], torch.get_device_module(weight.device)
    layer.in_use += [upstream, maps]
    layer.stream.wait_stream(device.current_stream())
    with device.stream(layer.stream):
        own = gradients(False, True, False)[1]
        layer.gradient = own if layer.gradient is None else layer.gradient + own
    return _channels_last(gradients(True, False, False)[0])


def _channels_last(maps: Tensor) -> Tensor:
    return maps.contiguous(memory_format=torch.channels_last)


def _forward_shape(maps: Tensor, weight: Tensor, stride: list[int], padding: list[int]) -> Tensor:
    shape = functional.conv2d(maps, weight, None, stride, padding).shape
    return torch.empty(
        shape, dtype=maps.dtype, device=maps.device, memory_format=torch.channels_last
    )


def _backward_shape(upstream: Tensor, maps: Tensor, *rest: object) -> Tensor:
    return torch.empty_like(maps, memory_format=torch.channels_last)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    maps, weight, ctx.stride, ctx.padding = inputs
    ctx.save_for_backward(maps, weight)


def _differentiate(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None, None]:
    maps, weight = ctx.saved_tensors
    return _backward(upstream, maps, weight, ctx.stride, ctx.padding), None, None, None


_forward.register_fake(_forward_shape)
_backward.register_fake(_backward_shape)
_forward.register_autograd(_differentiate, setup_context=_remember)
