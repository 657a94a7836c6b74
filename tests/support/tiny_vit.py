"""A timm ViT in miniature, with random weights, as a folder that recipes can name."""

import json
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from safetensors.torch import save_file

SIZE, DIMENSION = 8, 32
FOR_THREE_BLOCKS = {
    "aper": ["backbone.tuning.name=adapter"],
    "asp": [],
    "casp": ["method.mix_block=1"],
    "sec_prompt": ["method.d_blocks=[1,2]", "method.nd_blocks=[1]"],
}


@cache
def _saved(depth):
    import timm

    sizes = {"img_size": SIZE, "patch_size": 4, "embed_dim": DIMENSION, "num_heads": 2}
    config = {"architecture": "vit_tiny_patch16_224", "model_args": sizes | {"depth": depth}}
    config["pretrained_cfg"] = {"input_size": [3, SIZE, SIZE], "mean": [0.3] * 3, "std": [0.4] * 3}
    config["pretrained_cfg"] |= {"classifier": "head", "num_classes": 1000}
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        model = timm.create_model(config["architecture"], **config["model_args"])
        for name, tensor in model.named_parameters():  # so that the class token sees the image
            if tensor.dim() > 1:
                tensor.normal_(std=tensor[0].numel() ** -0.5 if "weight" in name else 0.5)
    folder = TemporaryDirectory()
    Path(folder.name, "config.json").write_text(json.dumps(config))
    save_file(model.state_dict(), Path(folder.name, "model.safetensors"))
    return folder


def on_tiny_vit(depth=3):
    """The overrides that put any recipe on it."""
    weights = _saved(depth).name
    return ["backbone.name=timm", f"backbone.weights={weights}", f"transform.size={SIZE}"]
