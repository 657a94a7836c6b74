"""A timm model without its classifier. timm reads only tensors from a weight file."""

import timm
from torch import Tensor

from fscil_tui.backbones.settings import Colour
from fscil_tui.backbones.wrapper import Wrapper


class TimmFeatures(Wrapper):
    def __init__(self, source: str) -> None:
        network = timm.create_model(source, pretrained=True, num_classes=0)
        super().__init__(network, vars(network)["pretrained_cfg"]["input_size"][-1])

    def pooled(self, images: Tensor) -> Tensor:
        features: Tensor = self.network(images)
        return features


def timm_colours(source: str) -> tuple[Colour, Colour]:
    settings = vars(timm.create_model(source, pretrained=False))["pretrained_cfg"]
    return tuple(settings["mean"]), tuple(settings["std"])
