"""Weights and batches in float64 that depend on NumPy's seeded generator alone."""

import zlib

import numpy as np
import torch

from fscil_tui.classifiers import TrainedModel
from fscil_tui.methods.head import Batch, Targets
from fscil_tui.methods.nc_fscil.classifier import NcFscil
from fscil_tui.recipe.loading import load_recipe
from fscil_tui.training.device import Hardware
from fscil_tui.training.model import DataFacts, Model
from fscil_tui.training.stage import stages_on
from fscil_tui.training.step import Step

STEPS, IMAGES, WAY, LR = 4, 8, 4, 2**-4
KEYS = {
    "cec": ["method.episodic={way: 4, batch_size: 8, backbone_lr_factor: 0.5}"],
    "clom": ["method.positive_weight=0.75"],
    "closer": [],
    "fact": ["method.balance=0.25"],
    "nc-fscil": ["backbone.widths=[4,8,8,16]", "method.embedding_width=100"],
    "savc": ["method.queue_size=40", "method.small_crop.size=8", "method.key_momentum=0.75"],
}


def normal(name, shape):
    return torch.tensor(np.random.default_rng(zlib.crc32(name.encode())).normal(size=shape))


def seeded_step(method, keys=None):
    recipe = load_recipe(f"cifar100/{method}", keys or KEYS[method])
    facts = DataFacts(60, 100, (0, 0, 0), (1, 1, 1))
    model = Model(recipe, facts, Hardware(torch.device("cpu"))).double()
    for name, tensor in model.state_dict().items():
        values = normal(name.replace("head.key_network.", "").replace("key_p", "p"), tensor.shape)
        if name.endswith("is_open"):
            tensor.copy_(values.argsort(dim=0) < 3)
        elif name.endswith(("running_var", "queue")):
            tensor.copy_(values.abs() + 0.5 if values.dim() == 1 else values / 32**0.5)
        elif name.endswith("frame"):
            tensor.copy_(values / values.norm(dim=1, keepdim=True))
        elif tensor.is_floating_point() and not name.endswith("margins"):
            spread = values[0].numel() ** -0.5 if values.dim() > 1 else 0.1
            tensor.copy_(spread * values + (values.dim() == 1 and name.endswith("weight")))
    stage = stages_on(recipe, [])[-1]
    model.train(not stage.train.eval_mode)
    step = Step(model, stage, None, None)
    step.optimisers.set_lr(LR)
    return step


def seeded_batch(step, number):
    random, method = np.random.default_rng(number), step.model.recipe.method
    views = [
        normal(f"view {number} {index}", (IMAGES, 3, view.size, view.size))
        for index, view in enumerate(step.views)
    ]
    labels = random.integers(6, size=IMAGES)
    if step.stage.number:
        labels = np.resize(random.permutation(60)[:WAY], IMAGES)
    draws = torch.tensor(method.draw_for_batch(random, IMAGES))
    targets = Targets(labels := torch.tensor(labels))
    if step.model.recipe.transform.mixes:  # every batch but the first
        share = random.random() if number else 1.0
        targets = Targets(labels, labels.roll(1), torch.full((IMAGES,), share, dtype=torch.float64))
    return Batch(views, targets, draws, step.epoch, step.stage.number)


def seeded_sessions():
    """NC-FSCIL's learner, and the features and labels of a base session and two more.

    It has the authors' SGD at a constant learning rate, with mixup and balance weights.
    """
    trained = seeded_step("nc-fscil").model.head
    head = {name: tensor.numpy() for name, tensor in trained.state_dict().items()}
    constant = {"lr": LR, "warmup_steps": 0, "final_lr_fraction": 1, "clip_norm": None}
    settings = NcFscil(name="", steps=STEPS, batch_size=IMAGES, repeat_novel_means=True, **constant)
    learner = settings.build(TrainedModel({"backbone": 16}, head))
    learner._work_in_float64()
    learner.network.load_state_dict(trained.neck.state_dict())  # it was rounded to float32
    labels = [np.repeat(classes, 3) for classes in ([0, 1, 2, 3], [4, 5], [6, 7])]
    return learner, [(normal(f"session {y[0]}", (len(y), 16)).numpy(), y) for y in labels]


def digests(after, before):
    """For each kind of tensor, its change along one random direction, which any slip would move."""
    sums = {}
    for name, tensor in after.items():
        if name.endswith("margins"):  # CLOM's authors keep theirs in no tensor
            continue
        kind = "statistics" if "running_" in name else name.partition(".")[0]
        change = (tensor - before[name]).double() * normal(f"probe {name}", tensor.shape)
        sums[kind] = sums.get(kind, 0.0) + change.sum().item()
    return {kind: total for kind, total in sums.items() if kind != "augmenter"}
