"""Filling a model from a weight file, in place of base training."""

from pathlib import Path

import torch
from torch import Tensor

from fscil_tui.backbones.weight_files import WeightFile
from fscil_tui.data.benchmark import fingerprint
from fscil_tui.training.checkpoint import frozen_tensors
from fscil_tui.training.model import Model


def take_weights(model: Model, path: Path) -> str:
    """Returns a sentence on the tensors that were left unused, if there are any.

    Of the head, only what the features and the sessions depend on is taken.
    """
    file, head = WeightFile.read(path), model.head.eval()
    if path.suffix == ".safetensors":  # a run's checkpoint leaves out frozen pre-trained tensors
        frozen = frozen_tensors(path, model)
        file.tensors |= {name.removeprefix("model."): each for name, each in frozen.items()}
    file.fill_backbone(model.backbone)
    is_ours = any(name.startswith("head.") for name in file.tensors)
    published = {} if is_ours else head.published_tensors()
    needed = {name: own for name, own in head.state_dict().items() if _is_needed(model, own)}
    for name, own in needed.items():
        if name in published:
            file.fill(own, published[name].name, published[name].convert)
        else:
            file.fill(own, f"head.{name}")
    taken = [*model.backbone.state_dict().values(), *needed.values()]
    model.loaded_fingerprint = fingerprint(*(tensor.cpu().numpy() for tensor in taken))
    return file.unused_words()


@torch.no_grad()
def _is_needed(model: Model, tensor: Tensor) -> bool:
    """Whether a NaN in it reaches what a run caches. So no head has to list its tensors."""
    if not tensor.is_floating_point():
        return False
    before = tensor.clone()
    tensor.fill_(torch.nan)
    features = torch.ones(2, model.feature_width, device=tensor.device)
    cached = [*model.head.parts(features), *model.head.session_tensors().values()]
    is_needed = any(each.isnan().any() for each in cached)
    tensor.copy_(before)
    return is_needed
