"""torchvision's ResNet-18, from scratch or pre-trained, with stages that can freeze."""

from pathlib import Path
from typing import Any, Self

import torch
from torch import nn
from torchvision.models import ResNet18_Weights
from torchvision.models.resnet import BasicBlock, ResNet

from fscil_tui.backbones.weight_files import WeightFile
from fscil_tui.errors import InputError


class ResNet18(ResNet):  # type: ignore[misc]
    def __init__(self, weights: str | None, frozen_stages: int) -> None:
        super().__init__(BasicBlock, [2, 2, 2, 2])
        self.fc = nn.Identity()
        self.loading_note = ""
        if weights is not None:
            with torch.random.fork_rng(devices=[]):  # timm draws numbers while it builds a model
                file = _read_weights(weights)
            file.fill_backbone(self)
            self.loading_note = file.unused_words() if Path(weights).is_absolute() else ""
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


def _read_weights(source: str) -> WeightFile:
    if Path(source).is_absolute():
        return WeightFile.read(Path(source))
    try:
        if source == "imagenet":
            state = ResNet18_Weights.IMAGENET1K_V1.get_state_dict(check_hash=True, progress=False)
        else:
            state = _from_timm(source)
    except (OSError, RuntimeError, ValueError) as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise InputError(
            f"backbone.weights: cannot load {source} ({cause}). It takes imagenet, a name such as "
            "timm/resnet18.a1_in1k, or a weight file, such as ./model.pth"
        ) from None
    return WeightFile(state, source)


def _from_timm(name: str) -> Any:
    try:
        from fscil_tui.backbones.from_timm import pretrained_model
    except ImportError:
        raise InputError(f"{name} needs timm; install it with: pip install timm") from None
    return pretrained_model(name.removeprefix("timm/")).state_dict()
