"""Checking that someone else's weights are those of the recipe's network.

Tensor names tell neither how the pixels were scaled, nor whether the last block ends in a ReLU.
The file's BatchNorm statistics tell the first, and its classifier the second. Only base training
images are read.
"""

import math
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fscil_tui.backbones.resnets import set_last_relu
from fscil_tui.backbones.weight_files import WeightFile
from fscil_tui.data.benchmark import Benchmark
from fscil_tui.data.datasets import cifar100
from fscil_tui.data.facts import IMAGENET_MEAN, IMAGENET_STD
from fscil_tui.data.protocol import BASE
from fscil_tui.errors import InputError
from fscil_tui.methods.head import cosines
from fscil_tui.stages import Train
from fscil_tui.training import plan
from fscil_tui.training.encoder import Encoder
from fscil_tui.training.model import Model
from fscil_tui.training.stage import Stage

IMAGES = 512
USUAL_SCALINGS = [
    (IMAGENET_MEAN, IMAGENET_STD),
    (cifar100.FACTS.mean, cifar100.FACTS.std),
    ((0.4914, 0.4822, 0.4465), (0.2023, 0.1994, 0.201)),  # CIFAR-10's, as most scripts have it
    ((0.5, 0.5, 0.5), (0.5, 0.5, 0.5)),
    ((0.0, 0.0, 0.0), (1.0, 1.0, 1.0)),
]
LARGEST_MISFIT = 0.6  # another augmentation than the recipe's gives about half of this
SAMPLING_ERROR = 0.05
CLEARLY_LOWER = 0.95  # as a share of the other loss; training has lowered only the right one


@torch.no_grad()
def check_network(model: Model, file: WeightFile, benchmark: Benchmark) -> list[str]:
    """Refuse a mismatch, naming the key to set, and return notes on what went unchecked."""
    base = np.flatnonzero(benchmark.train_sessions == BASE)
    rows = np.sort(np.random.default_rng(0).permutation(base)[:IMAGES])
    name, assumed = Path(file.source).name, []
    transform = model.recipe.transform
    if not (transform.mean or transform.std or _check_scaling(model, benchmark, rows, name)):
        assumed.append(
            f"{name} is taken to scale its pixels as the recipe does; if not, set transform.mean "
            "and transform.std"
        )
    is_stated = getattr(model.recipe.backbone, "last_relu", True) is not None
    if not (is_stated or _check_last_relu(model, file, benchmark, rows)):
        assumed.append(f"{name} is taken to end in a ReLU; if not, set backbone.last_relu=false")
    return assumed


def _check_scaling(model: Model, benchmark: Benchmark, rows: np.ndarray, name: str) -> bool:
    """Refuse a pixel scaling that the first BatchNorm contradicts. Return False if unknown."""
    layers = [each for each in model.backbone.modules() if not any(each.children())]
    match layers:
        case [nn.Conv2d() as conv, nn.BatchNorm2d() as norm, *_] if norm.weight.requires_grad:
            if norm.running_mean is None or not norm.running_mean.any():
                return False
        case _:
            return False
    own = (model.augmenter.mean / 255, model.augmenter.deviation / 255)
    views = _views(model, benchmark, rows)

    def misfit(scaling: tuple[object, object]) -> float:
        mean, std = (torch.as_tensor(each).to(own[0])[:, None, None] for each in scaling)
        outputs = ((conv((part - mean) / std) for part in view) for view in views)
        return min(_misfit(each, norm) for each in outputs)

    mean, std = best = min(USUAL_SCALINGS, key=misfit)
    if misfit(own) <= min(LARGEST_MISFIT, 2 * misfit(best) + SAMPLING_ERROR):
        return True
    hint = f"They fit transform.mean={_as_list(mean)} transform.std={_as_list(std)}; set those"
    if misfit(best) > LARGEST_MISFIT:
        hint = (
            "Set transform.mean and transform.std to those that it was trained with, also if it "
            "was trained on other images"
        )
    raise InputError(
        f"the BatchNorm statistics in {name} do not fit the base images as the recipe scales "
        f"them. {hint}"
    )


def _views(model: Model, benchmark: Benchmark, rows: np.ndarray) -> list[list[Tensor]]:
    """Return batches of pixels from 0 to 1, under the test transform and the training crops."""
    transform, augmenter, device = model.recipe.transform, model.augmenter, model.hardware.device
    chosen, labels = benchmark.training_rows(rows), benchmark.train_labels[rows]
    stage = Stage(Train(batch_size=len(rows)), [transform], rows)
    cropped = plan.training_plan(stage, transform, labels, chosen.sizes, 0, 0)
    mean, deviation = augmenter.mean[:, None, None], augmenter.deviation[:, None, None]
    views: list[list[Tensor]] = []
    for table in (plan.evaluation_plan(transform, chosen.sizes), cropped):
        views.append([])
        for part in torch.split(torch.tensor(plan.stretched(table, chosen.stretch)), 32):
            images = torch.tensor(chosen.images[rows[part[:, plan.IMAGE].long().numpy()]])
            inputs = augmenter.for_evaluation(images.to(device), part.to(device))
            views[-1].append((inputs * deviation + mean) / 255)
    return views


def _as_list(colour: tuple[float, ...]) -> str:
    return f"[{','.join(map(str, colour))}]"


def _misfit(outputs: Iterable[Tensor], norm: nn.BatchNorm2d) -> float:
    """Return the channels' median of |log(std / s)| + |mean - m| / s, for `norm`'s m and s."""
    moments = [torch.stack([each.mean((2, 3)), each.square().mean((2, 3))]) for each in outputs]
    mean, square = torch.cat(moments, dim=1).mean(dim=1)
    assert norm.running_mean is not None and norm.running_var is not None
    std, own_std = (square - mean**2 + norm.eps).sqrt(), (norm.running_var + norm.eps).sqrt()
    errors = (std / own_std).log().abs() + (mean - norm.running_mean).abs() / own_std
    return float(errors[own_std >= own_std.median()].median())  # the others may be dead


def _check_last_relu(
    model: Model, file: WeightFile, benchmark: Benchmark, rows: np.ndarray
) -> bool:
    """Refuse a last ReLU that the file's classifier contradicts. Return False if unknown."""
    classes = benchmark.base_classes
    classifiers = [
        each[:classes].float()
        for each in file.tensors.values()
        if each.dim() == 2 and len(each) >= classes and each.shape[1] == model.feature_width
    ]
    if not classifiers:
        return False
    labels, losses = torch.tensor(benchmark.train_labels[rows]), {}
    for present in (False, True):
        set_last_relu(model.backbone, present)
        features = torch.tensor(Encoder(model).backbone_features(benchmark.training_rows(rows)))
        losses[present] = min(_loss(cosines(features, each), labels) for each in classifiers)
    if losses[False] < CLEARLY_LOWER * min(losses[True], math.log(classes)):
        raise InputError(
            f"the classifier in {Path(file.source).name} fits the base images better "
            "without the backbone's last ReLU. Set backbone.last_relu=false, or true to insist"
        )
    return losses[True] < CLEARLY_LOWER * losses[False]


def _loss(scores: Tensor, labels: Tensor) -> float:
    """Return the cross-entropy at the best scale up to 64, as the file does not tell its own."""
    return min(float(functional.cross_entropy(2 ** (n / 2) * scores, labels)) for n in range(13))
