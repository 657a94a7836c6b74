"""Networks from images to feature vectors. Their settings load without torch."""

from fscil_tui.backbones.interface import Backbone
from fscil_tui.components import Registry

BACKBONES: Registry[Backbone] = Registry(
    "fscil_tui.backbones",
    {
        "resnet12": "fscil_tui.backbones.settings:ResNet12",
        "resnet18": "fscil_tui.backbones.settings:ResNet18",
        "resnet20": "fscil_tui.backbones.settings:ResNet20",
        "timm": "fscil_tui.backbones.hub:Timm",
        "transformers": "fscil_tui.backbones.hub:Transformers",
    },
)

__all__ = ["BACKBONES", "Backbone"]
