"""Transformers architectures in miniature, with random weights, and their processors."""

import numpy as np
import torch
import transformers
from PIL import Image

SIZE = 32
SQUARE = {"height": SIZE, "width": SIZE}
CROPPED = {"size": {"shortest_edge": SIZE}, "crop_size": SQUARE}
LAYERS = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
VIT = LAYERS | {"intermediate_size": 16, "image_size": SIZE, "patch_size": 8}
TEXT = LAYERS | {"intermediate_size": 16, "vocab_size": 9}
TEXT |= {"bos_token_id": 1, "eos_token_id": 2, "pad_token_id": 0}
DUAL = {"vision_config": VIT, "text_config": TEXT}
STAGES = {"hidden_sizes": [8] * 4, "depths": [1] * 4}

# By the prefix of the model's classes: the configuration, the processor and its settings.
FAMILIES = {
    "Beit": (VIT, "Beit", {"size": SQUARE, "crop_size": SQUARE}),
    "CLIP": (DUAL | {"projection_dim": 12}, "CLIP", CROPPED),
    "CLIPVision": (VIT | {"projection_dim": 12}, "CLIP", CROPPED),
    "ConvNext": (STAGES, "ConvNext", {"size": {"shortest_edge": SIZE}, "crop_pct": 1.0}),
    "Cvt": (
        {"embed_dim": [8] * 3, "num_heads": [1] * 3, "depth": [1, 2, 3]},
        "ViT",
        {"size": SQUARE},
    ),
    "Data2VecVision": (VIT, "ViT", {"size": SQUARE}),
    "DeiT": (VIT, "DeiT", {"size": SQUARE, "crop_size": SQUARE}),
    "Dinov2": (VIT, "Bit", CROPPED),
    "EfficientNet": (
        {"image_size": SIZE, "width_coefficient": 0.1, "depth_coefficient": 0.1, "hidden_dim": 128},
        "EfficientNet",
        {"size": SQUARE, "rescale_offset": True, "rescale_factor": 1 / 127.5, "include_top": True},
    ),
    "IJepa": (VIT, "ViT", {"size": SQUARE}),
    "MobileViT": (
        {
            "image_size": SIZE,
            "hidden_sizes": [8] * 3,
            "neck_hidden_sizes": [8] * 7,
            "patch_size": 1,
        },
        "MobileViT",
        CROPPED,
    ),
    "PoolFormer": (STAGES, "ViT", {"size": SQUARE, "image_mean": [0.1, 0.2, 0.3]}),
    "ResNet": (STAGES | {"embedding_size": 8}, "ViT", {"size": SQUARE, "do_normalize": False}),
    "Segformer": (
        STAGES | {"num_attention_heads": [1] * 4, "sr_ratios": [1] * 4},
        "Segformer",
        {"size": SQUARE},
    ),
    "Siglip": (DUAL, "Siglip", {"size": SQUARE}),
    "SwiftFormer": ({"embed_dims": [8] * 4, "depths": [1] * 4}, "ViT", {"size": SQUARE}),
    "Swin": (
        {
            "image_size": SIZE,
            "embed_dim": 8,
            "depths": [1, 1],
            "num_heads": [1, 1],
            "window_size": 2,
        },
        "ViT",
        {"size": SQUARE, "do_rescale": False},
    ),
    "ViT": (VIT, "ViT", {"size": SQUARE}),
    "ViTMAE": (VIT | {"mask_ratio": 0.0}, "ViT", {"size": SQUARE}),
}


def pictures(size=SIZE):
    blocks = np.random.default_rng(0).integers(256, size=(4, 4, 4, 3), dtype=np.uint8)
    return [Image.fromarray(each).resize((size, size)) for each in blocks]


@torch.no_grad()
def save_tiny(folder, family, kind):
    """Returns the model, such as ViT + ForImageClassification, and its processor."""
    torch.manual_seed(0)
    settings, processor_name, options = FAMILIES[family]
    model = getattr(transformers, family + kind)(
        getattr(transformers, f"{family}Config")(**settings)
    )
    processor = getattr(transformers, f"{processor_name}ImageProcessor")(**options)
    norms = [layer for layer in model.modules() if isinstance(layer, torch.nn.BatchNorm2d)]
    for parameter in model.parameters():  # so that no layer is near the identity, or near zero
        parameter.normal_(0.5 if parameter.dim() == 1 else 0, 0.3)
    for layer in norms:
        layer.momentum = 1.0
    if norms:
        model.train()(**processor(images=pictures(), return_tensors="pt"))
    model.eval().save_pretrained(folder)
    processor.save_pretrained(folder)
    return model, processor
