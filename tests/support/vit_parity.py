"""The pre-trained methods on a tiny ViT, with weights, batches and noise from NumPy's generator."""

from contextlib import contextmanager
from copy import deepcopy
from itertools import count
from unittest.mock import patch

import torch

from fscil_tui.methods.head import Batch, Targets
from fscil_tui.training.session_head import new_head
from fscil_tui.training.stage import Stage
from fscil_tui.training.step import Step
from tests.support.parity import IMAGES, LR, STEPS, digests, normal, seeded_batch, seeded_step
from tests.support.tiny_vit import SIZE, on_tiny_vit

DEPTH = 10
# Dropout is off, since its masks depend on how an implementation shapes its tensors.
KEYS = {
    "aper": ["backbone.tuning.dropout=0"],
    "asp": [],
    "casp": ["method.dropout=0"],
    "sec-prompt": ["method.spare_components=16"],
}


class Images:
    """`TrainingImages` in memory, with three of each class."""

    def __init__(self, classes):
        self.labels = torch.tensor(classes).repeat(3)
        self.pixels = normal(f"images {classes[0]}", (len(self.labels), 3, SIZE, SIZE))

    def batches(self, rows=None):
        return iter((self.pixels if rows is None else self.pixels[rows]).split(50))


BASE, SHOTS = Images(range(60)), Images(range(60, 65))


@contextmanager
def seeded_noise():
    calls = count()
    with patch("torch.randn_like", lambda like: noise(next(calls), like.shape)):
        yield


def noise(call, shape):
    return normal(f"noise {call}", (shape.numel(),)).view(shape)


def vit_step(method):
    return seeded_step(method, [*on_tiny_vit(DEPTH), "transform.test_resize=null", *KEYS[method]])


def shot_batch(number):
    rows = normal(f"shots {number}", (len(SHOTS.labels),)).argsort()[:IMAGES]
    return SHOTS.pixels[rows], SHOTS.labels[rows]


def base_training(step):
    """The losses of a few steps, between the hooks that look at the images."""
    model = step.model
    with torch.no_grad():
        model.head.before_epoch(model.eval().network(), BASE)
    losses = _steps(step, [seeded_batch(step, number) for number in range(STEPS)])
    with torch.no_grad():
        model.head.after_training(model.eval().network(), BASE)
    return losses


@torch.no_grad()
def one_session(model):
    """The base session and one more, as `ImageLearner` takes them. Returns the steps' losses."""
    classifier, network, losses = model.recipe.incremental, model.network(), []
    head = new_head(model, classifier, 100).double()
    for images in (BASE, SHOTS):
        head.old_classes, head.classes = int(images.labels.min()), int(images.labels.max()) + 1
        if images is SHOTS:
            head.prepare_backbone(network)
        head.begin_session(network, network.eval()(images.pixels), images.labels)
        if images is SHOTS and classifier.trains:
            step = Step(model, Stage(classifier.train, [], []), None, None)
            step.optimisers.set_lr(LR)
            shots = map(shot_batch, range(STEPS))
            with torch.enable_grad():
                losses = _steps(step, [Batch([x], Targets(y), None, None, 0) for x, y in shots])
        if images is SHOTS:
            head.after_training(network.eval(), images)
        head.end_session(network.eval()(images.pixels), images.labels)
    return losses


def values(method):
    """What authors_values.json holds for a method."""
    step = vit_step(method)
    model, before = step.model, deepcopy(step.model.state_dict())
    found = {"losses": base_training(step)}
    found["changes"] = digests(trained_state(model), before)
    if model.recipe.incremental.needs_method:
        found["session losses"] = one_session(model)
        with torch.no_grad():
            found["scores"] = scores_digest(model.head.scores(model.network()(SHOTS.pixels)))
    return found


def trained_state(model):
    return {name: t for name, t in model.state_dict().items() if "anchors" not in name}


def scores_digest(scores):
    return float((scores * normal("probe scores", scores.shape)).sum())


def _steps(step, batches):
    losses = []
    step.model.train()
    with seeded_noise():
        for batch in batches:
            step.accumulate(batch)
            step.update()
            losses.append(sum(step.take_totals()[:-1]) / IMAGES)
    return losses
