"""A Transformers model as version 0.1.0 pooled and fed it.

That is not the library's own way for some models, such as I-JEPA and MobileViT. But the runs of
that version cached such features, and their classifiers fit no others.
"""

from typing import Any

import torch
import transformers
from torch import Tensor

from fscil_tui.backbones.from_transformers import load_model, read_config
from fscil_tui.backbones.interface import Colour
from fscil_tui.backbones.wrapper import Wrapper

_library: Any = transformers  # its loaders carry no types


class FeaturesAsIn01(Wrapper):
    def __init__(self, source: str) -> None:
        model, missing = load_model(_library.AutoModel, source, read_config(source))
        network = getattr(model, "vision_model", model)
        size = getattr(network.config, "image_size", 224)
        super().__init__(network, size if isinstance(size, int) else size[-1])
        self.uses_pooler = not any("pooler." in name for name in missing)
        with torch.no_grad():
            probe = torch.zeros(1, 3, self.usual_size, self.usual_size)
            self.dimension: int = self.eval()(probe).shape[1]

    def pooled(self, images: Tensor) -> Tensor:
        outputs = self.network(pixel_values=images)
        features: Tensor | None = outputs.get("pooler_output") if self.uses_pooler else None
        if features is not None:
            return features.flatten(1)
        states: Tensor = outputs.last_hidden_state
        return states[:, 0] if states.dim() == 3 else states.mean(dim=(2, 3))


def stated_colours(source: str) -> tuple[Colour, Colour]:
    processor = _library.AutoImageProcessor.from_pretrained(source, trust_remote_code=False)
    if not processor.do_normalize:
        return (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)
    return tuple(processor.image_mean), tuple(processor.image_std)
