"""timm's models as backbones."""

from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
from packaging.version import Version
from torch import Tensor, nn

from fscil_tui.backbones import adapters
from fscil_tui.backbones.interface import Colour
from fscil_tui.backbones.weight_files import WeightFile
from fscil_tui.backbones.wrapper import Wrapper

FIRST_SAFE = Version("1.0.26")  # earlier ones unpickle a folder's weights in full


def pretrained_model(source: str, **options: Any) -> nn.Module:
    if Version(found := timm.version.__version__) < FIRST_SAFE:
        raise RuntimeError(f"timm {found} may run code in a weight file; run: pip install -U timm")
    return timm.create_model(source, pretrained=True, num_classes=None, **options)


def tagged_name(name: str) -> str | None:
    """Return the full name that timm resolves a name to, such as resnet18.a1_in1k for resnet18."""
    name = timm.models.get_deprecated_models().get(name) or name
    settings = timm.models.get_pretrained_cfg(name)
    if settings is None or not settings.tag:
        return None
    return f"{name.partition('.')[0]}.{settings.tag}"


class TimmFeatures(Wrapper):
    def __init__(
        self,
        source: str,
        *,
        pretrained: bool = True,
        own: Path | None = None,
        alpha: float | None = None,
    ) -> None:
        """Build the architecture `source`. `own` is its weight file, or an adapter's folder."""
        is_file = own is not None and own.is_file()
        untrained = partial(timm.create_model, pretrained=False, num_classes=0)
        # With fewer classes than its file has, timm would pass over any tensor that does not fit.
        create: Any = pretrained_model if pretrained and not is_file else untrained
        try:  # lets a ViT resample its position embeddings to any size
            network = create(source, dynamic_img_size=True)
        except TypeError:  # other networks have no such option
            network = create(source)
        if own and pretrained and is_file:
            file = WeightFile.read(own)
            file.tensors = adapters.without_lora(file.tensors, own.parent, alpha)
            file.fill_wholly(network)
        elif own and pretrained:
            network = adapters.merged(network, own)
        if create is pretrained_model:
            network.reset_classifier(0)
        super().__init__(network, vars(network)["pretrained_cfg"]["input_size"][-1])
        with torch.no_grad():
            probe = torch.zeros(1, 3, self.usual_size, self.usual_size)
            self.dimension: int = self.eval()(probe).shape[1]

    def pooled(self, images: Tensor) -> Tensor:
        features: Tensor = self.network(images)
        return features

    def blocks_and_heads(self) -> tuple[nn.Sequential, int]:
        """Return the transformer blocks and the number of attention heads."""
        vit: Any = self.network
        return vit.blocks, vit.blocks[0].attn.num_heads

    def tokens(self, images: Tensor) -> Tensor:
        vit: Any = self.network
        tokens: Tensor = vit.norm_pre(vit._pos_embed(vit.patch_embed(images)))
        return tokens

    def feature_of(self, class_tokens: Tensor) -> Tensor:
        vit: Any = self.network
        features: Tensor = vit.forward_head(vit.norm(class_tokens))
        return features


def timm_colours(source: str) -> tuple[Colour, Colour]:
    settings = vars(timm.create_model(source, pretrained=False))["pretrained_cfg"]
    return tuple(settings["mean"]), tuple(settings["std"])
