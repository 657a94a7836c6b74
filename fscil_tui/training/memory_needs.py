"""What a recipe's training step holds in memory, counted on torch's `meta` device.

That device has shapes and no values, so the count needs no data, no weights and no GPU.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fscil_tui.classifiers.on_images import ImageClassifier
from fscil_tui.recipe.schema import Recipe
from fscil_tui.training import device, plan
from fscil_tui.training.model import DataFacts, Model
from fscil_tui.training.stage import Stage, stages_on
from fscil_tui.training.step import Step

CONTEXT_BYTES = 2**30  # what CUDA and its libraries take in any process, however small its model
USABLE_SHARE = 0.8  # the rest is for the kernels' workspaces and fragmentation
ASSUMED_CLASSES = (100, 200)  # base and all, where only the data would tell


@dataclass(frozen=True)
class Need:
    """The bytes that one stage holds in fp32, with the `activations` of a batch of `images`."""

    stage: Stage
    weights: int
    activations: int
    images: int

    def total(self, images: int, *, halved: bool) -> float:
        """Estimate the bytes for a batch of `images`; `halved` means 16-bit activations."""
        return self.weights + self.activations * images / self.images / (2 if halved else 1)


def card_memory(recipe: Recipe, device_name: str) -> int | None:
    """Estimate the free bytes that a run needs on a card. Only base training can be counted."""
    if not recipe.trains or isinstance(recipe.incremental, ImageClassifier):
        return None
    device.keep_compiled_code()
    halved = device.precision_on(torch.device(device_name), recipe.runtime) != "fp32"
    try:
        need = largest_need(recipe, halved=halved)
    except Exception:  # a plug-in may read values, which the meta device does not have
        return None
    return CONTEXT_BYTES + round(need.total(need.images, halved=halved) / USABLE_SHARE)


def largest_need(recipe: Recipe, *, halved: bool) -> Need:
    return max(needs(recipe), key=lambda each: each.total(each.images, halved=halved))


def needs(recipe: Recipe) -> list[Need]:
    """Estimate the memory of each training stage, by a forward pass on the meta device."""
    facts = recipe.data.facts
    base, classes = (facts.layout.base_classes, facts.layout.classes) if facts else ASSUMED_CLASSES
    names = [f"class {number}" for number in range(classes)]
    shaped = recipe.model_copy(update={"backbone": recipe.backbone.without_any_weights()})
    data = DataFacts(base, classes, (0.5, 0.5, 0.5), (0.5, 0.5, 0.5), names)
    model = Model(shaped, data, device.Hardware(torch.device("meta")), to_be_filled=True)
    # Enough for one batch, or for an episode of any classes.
    rows = np.arange(max(each.batch_size * (base if each.way else 1) for each in recipe.stages()))
    return [_stage_need(model, stage, base) for stage in stages_on(recipe, rows)]


def _stage_need(model: Model, stage: Stage, classes: int) -> Need:
    side, train = model.recipe.transform.size, stage.train
    labels, sizes = stage.rows % classes, np.full((len(stage.rows), 2), side)
    images = train.micro_batches(train.batch_size)[0]
    table = plan.training_plan(stage, model.recipe.transform, labels, sizes, 0, 0)[:images]
    pixels = torch.empty(len(labels), side, side, 3, dtype=torch.uint8, device="meta")
    model.train(not train.eval_mode)
    step = Step(model, stage, pixels, torch.tensor(labels, device="meta"))
    saved: set[torch.UntypedStorage] = set()

    def note(tensor: Tensor) -> Tensor:
        saved.add(tensor.untyped_storage())
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        step.forward(step.batch(torch.tensor(table, device="meta")))
    state = {tensor.untyped_storage() for tensor in step.state().values()}
    gradients = sum(each.nbytes for each in model.parameters() if each.requires_grad)
    weights = gradients + sum(each.nbytes() for each in state)
    return Need(stage, weights, sum(each.nbytes() for each in saved - state), images)
