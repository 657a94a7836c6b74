"""torchvision's ResNet-18, from scratch or pre-trained, with stages that can freeze."""

import pickle
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torchvision.models import ResNet18_Weights
from torchvision.models.resnet import BasicBlock, ResNet

from fscil_tui.errors import InputError


class ResNet18(ResNet):  # type: ignore[misc]
    def __init__(self, weights: str | None, frozen_stages: int) -> None:
        super().__init__(BasicBlock, [2, 2, 2, 2])
        self.fc = nn.Identity()
        if weights is not None:
            with torch.random.fork_rng(devices=[]):  # timm draws numbers while it builds a model
                self._take(_read_weights(weights), weights)
        stages = [self.layer1, self.layer2, self.layer3, self.layer4][:frozen_stages]
        self._frozen = [self.conv1, self.bn1, *stages] if stages else []
        for module in self._frozen:
            module.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        """Frozen stages keep their BatchNorm statistics too."""
        super().train(mode)
        for module in self._frozen:
            module.eval()
        return self

    def _take(self, found: Any, source: str) -> None:
        while isinstance(found, dict) and (wrappers := found.keys() & {"state_dict", "model"}):
            found = found[max(wrappers)]
        named = found.items() if isinstance(found, dict) else ()
        tensors = {str(name).removeprefix("module."): tensor for name, tensor in named}
        for name, own in self.state_dict().items():
            if isinstance(tensor := tensors.get(name), Tensor) and tensor.shape == own.shape:
                own.copy_(tensor)
            elif not name.endswith("num_batches_tracked"):
                raise InputError(
                    f"{source} is not a ResNet-18: it has no {name} of {list(own.shape)}"
                )
        if "layer1.2.conv1.weight" in tensors:
            raise InputError(f"{source} is not a ResNet-18: its stages have more than two blocks")


def _read_weights(source: str) -> Any:
    try:
        if source == "imagenet":
            return ResNet18_Weights.IMAGENET1K_V1.get_state_dict(check_hash=True, progress=False)
        if not Path(source).is_absolute():
            return _from_timm(source)
        if source.endswith(".safetensors"):
            return load_file(source)
        return torch.load(source, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        cause = "it holds more than tensors; save the model's state_dict() instead"
    except (OSError, RuntimeError, EOFError, SafetensorError) as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
    raise InputError(
        f"backbone.weights: cannot load {source} ({cause}). It takes imagenet, a name such as "
        "timm/resnet18.a1_in1k, or a .pth, .pt, .bin or .safetensors file"
    )


def _from_timm(name: str) -> Any:
    try:
        from fscil_tui.backbones.from_timm import pretrained_model
    except ImportError:
        raise InputError(f"{name} needs timm; install it with: pip install timm") from None
    return pretrained_model(name.removeprefix("timm/")).state_dict()
