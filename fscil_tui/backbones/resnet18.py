"""ResNet-18 (He et al., 2016), from scratch or pre-trained, with stages that can freeze.

Its names, initialisation and results are those of torchvision, which takes seconds to import.
"""

import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from fscil_tui.backbones.offline import download_hint
from fscil_tui.backbones.weight_files import WeightFile
from fscil_tui.errors import InputError

IMAGENET1K_V1 = "https://download.pytorch.org/models/resnet18-f37072fd.pth"
ASSUMED = (
    "the weights are taken to be of the recipe's network and pixel scaling, which "
    "backbone.last_relu, transform.mean and transform.std set"
)


class BasicBlock(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        stride = after // before
        self.conv1 = nn.Conv2d(before, after, 3, stride, padding=1, bias=False)
        self.bn1 = nn.BatchNorm2d(after)
        self.relu = nn.ReLU(inplace=True)
        self.conv2 = nn.Conv2d(after, after, 3, padding=1, bias=False)
        self.bn2 = nn.BatchNorm2d(after)
        self.after: nn.Module = self.relu
        self.downsample = None
        if stride > 1:
            self.downsample = nn.Sequential(
                nn.Conv2d(before, after, 1, stride, bias=False), nn.BatchNorm2d(after)
            )

    def forward(self, maps: Tensor) -> Tensor:
        residual = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(maps)))))
        residual += maps if self.downsample is None else self.downsample(maps)
        output: Tensor = self.after(residual)
        return output


class ResNet18(nn.Module):
    def __init__(self, weights: str | None, frozen_stages: int) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False)
        self.bn1 = nn.BatchNorm2d(64)
        self.relu = nn.ReLU(inplace=True)
        self.maxpool = nn.MaxPool2d(3, stride=2, padding=1)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(BasicBlock(before, after), BasicBlock(after, after))
            for before, after in ((64, 64), (64, 128), (128, 256), (256, 512))
        )
        self.avgpool = nn.AdaptiveAvgPool2d(1)
        self.fc = nn.Identity()
        nn.Linear(512, 1000)  # draws the random numbers that torchvision's classifier does
        for module in self.modules():
            if isinstance(module, nn.Conv2d):
                nn.init.kaiming_normal_(module.weight, mode="fan_out", nonlinearity="relu")
        self.loading_note = ""
        if weights is not None:
            with torch.random.fork_rng(devices=[]):  # timm draws numbers while it builds a model
                file = _read_weights(weights)
            file.fill_backbone(self)
            if Path(weights).is_absolute():
                self.loading_note = "; ".join(filter(None, (file.unused_words(), ASSUMED)))
        stages = [self.layer1, self.layer2, self.layer3, self.layer4][:frozen_stages]
        self._frozen = [self.conv1, self.bn1, *stages] if stages else []
        for module in self._frozen:
            module.requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        maps = self.maxpool(self.relu(self.bn1(self.conv1(images))))
        maps = self.layer4(self.layer3(self.layer2(self.layer1(maps))))
        features: Tensor = self.fc(self.avgpool(maps).flatten(1))
        return features

    def train(self, mode: bool = True) -> Self:
        """Keep frozen stages in eval mode, for their BatchNorm."""
        super().train(mode)
        for module in self._frozen:
            module.eval()
        return self


def _read_weights(source: str) -> WeightFile:
    if Path(source).is_absolute():
        return WeightFile.read(Path(source))
    if file := _downloaded_by_timm(source):
        return WeightFile.read(file)
    try:
        if source == "imagenet":
            with redirect_stdout(sys.stderr):  # it announces a download, and stdout is for results
                state = torch.hub.load_state_dict_from_url(
                    IMAGENET1K_V1, progress=False, check_hash=True, weights_only=True
                )
        else:
            state = _timm_weights(source)
    except (OSError, RuntimeError, ValueError) as error:
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        hint = download_hint(error) or (
            "It takes imagenet, a name such as timm/resnet18.a1_in1k, or a weight file, such as "
            "./model.pth"
        )
        raise InputError(f"backbone.weights: cannot load {source} ({cause}). {hint}") from None
    return WeightFile(state, source)


def _downloaded_by_timm(name: str) -> Path | None:
    """Find the weights in Hugging Face's cache, which spares importing timm and asking the hub."""
    name = name.removeprefix("timm/")
    if name.startswith("resnet18."):
        with suppress(ImportError, ValueError):
            from huggingface_hub import try_to_load_from_cache

            if isinstance(file := try_to_load_from_cache(f"timm/{name}", "model.safetensors"), str):
                return Path(file)
    return None


def _timm_weights(name: str) -> Any:
    try:
        from fscil_tui.backbones.from_timm import pretrained_model
    except ImportError:
        raise InputError(f"{name} needs timm; install it with: pip install timm") from None
    return pretrained_model(name.removeprefix("timm/")).state_dict()
