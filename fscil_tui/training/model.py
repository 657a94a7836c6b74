"""A backbone with its method's head."""

import torch
from torch import nn

from fscil_tui.components import suggest
from fscil_tui.data.benchmark import Benchmark, fingerprint
from fscil_tui.errors import InputError
from fscil_tui.methods.settings import Task
from fscil_tui.recipe.schema import Recipe
from fscil_tui.training.augment import Augmenter
from fscil_tui.training.device import Hardware


class Model(nn.Module):
    def __init__(self, recipe: Recipe, benchmark: Benchmark, hardware: Hardware) -> None:
        super().__init__()
        self.recipe, self.hardware = recipe, hardware
        # Built on the CPU, so that a seed gives the same start on every device.
        torch.manual_seed(recipe.seed)
        self.backbone, self.feature_width = recipe.backbone.build()
        _check_layers(recipe.features.layers, self.backbone)
        base = benchmark.base_classes
        virtual = base * (recipe.transform.turns - 1)
        self.task = Task(self.feature_width, base + virtual, len(benchmark.class_names) + virtual)
        self.head = recipe.method.build(self.task)
        colours = recipe.backbone.normalisation() or (benchmark.mean, benchmark.deviation)
        self.augmenter = Augmenter(recipe.transform, *colours, base)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d) and module.momentum is not None:
                module.num_batches_tracked = None  # nothing reads it, and it costs a kernel a step
        self.starting_fingerprint = fingerprint(*(t.numpy() for t in self.state_dict().values()))
        self.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def _check_layers(wanted: list[str], backbone: nn.Module) -> None:
    for name in wanted:
        if not name or name not in dict(backbone.named_modules()):
            hint = suggest(name, list(dict(backbone.named_children())))
            raise InputError(f"features.layers: the backbone has no layer {name!r}; {hint}")
