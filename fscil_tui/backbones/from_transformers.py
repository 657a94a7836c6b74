"""A Transformers vision model. Only safetensors are read, and no repository's code is run."""

from typing import Any

import torch
import transformers
from torch import Tensor

from fscil_tui.backbones.interface import Colour
from fscil_tui.backbones.wrapper import Wrapper

_library: Any = transformers  # its loaders carry no types
_library.logging.set_verbosity_error()
_library.logging.disable_progress_bar()


class TransformersFeatures(Wrapper):
    def __init__(self, source: str) -> None:
        config = _library.AutoConfig.from_pretrained(source, trust_remote_code=False)
        if config.model_type == "timm_wrapper":
            raise ValueError("it is a timm model, so give backbone.name=timm")
        if getattr(config, "mask_ratio", 0):  # a masked autoencoder would hide patches
            config.mask_ratio = 0.0
        network, report = _library.AutoModel.from_pretrained(
            source,
            config=config,
            trust_remote_code=False,
            use_safetensors=True,
            dtype=torch.float32,
            output_loading_info=True,
        )
        # A classifier's checkpoint has no pooler, and Transformers makes up a random one.
        pooler = {name for name in report["missing_keys"] if "pooler." in name}
        absent = {name for name in report["missing_keys"] if "num_batches" not in name} - pooler
        if absent:
            raise ValueError(f"its weights lack {min(absent)}")
        network = getattr(network, "vision_model", network)  # CLIP and its kin also read text
        size = getattr(network.config, "image_size", 224)
        super().__init__(network, size if isinstance(size, int) else size[-1])
        self.trust_pooler = not pooler

    def pooled(self, images: Tensor) -> Tensor:
        """The model's own pooled output, or else its class token, or else its maps' means."""
        outputs = self.network(pixel_values=images)
        features: Tensor | None = outputs.get("pooler_output") if self.trust_pooler else None
        if features is not None:
            return features.flatten(1)
        states: Tensor = outputs.last_hidden_state
        return states[:, 0] if states.dim() == 3 else states.mean(dim=(2, 3))


def transformers_colours(source: str) -> tuple[Colour, Colour]:
    processor = _library.AutoImageProcessor.from_pretrained(source, trust_remote_code=False)
    if not processor.do_normalize:
        return (0.0, 0.0, 0.0), (1.0, 1.0, 1.0)
    return tuple(processor.image_mean), tuple(processor.image_std)
