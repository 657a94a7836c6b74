"""A backbone with its method's head, and the features that they give."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from fscil_tui.classifiers.interface import Floats, TrainedModel
from fscil_tui.data.benchmark import Benchmark, Selection, fingerprint
from fscil_tui.methods.settings import Task
from fscil_tui.recipe.schema import Recipe
from fscil_tui.training import plan
from fscil_tui.training.augment import Augmenter
from fscil_tui.training.device import Hardware

# Input pixels in one batch of feature extraction: a CPU wants its cache, a GPU wants work.
EXTRACTION_PIXELS = {"cpu": 64 * 32 * 32, "mps": 256 * 32 * 32, "cuda": 1024 * 32 * 32}


class Model(nn.Module):
    def __init__(self, recipe: Recipe, benchmark: Benchmark, hardware: Hardware) -> None:
        super().__init__()
        self.recipe, self.hardware = recipe, hardware
        # Built on the CPU, so that a seed gives the same start on every device.
        torch.manual_seed(recipe.seed)
        self.backbone, self.feature_width = recipe.backbone.build()
        task = Task(self.feature_width, benchmark.base_classes, len(benchmark.class_names))
        self.head = recipe.method.build(task)
        colours = recipe.backbone.normalisation() or (benchmark.mean, benchmark.deviation)
        self.augmenter = Augmenter(recipe.transform, *colours)
        for module in self.modules():
            if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d) and module.momentum is not None:
                module.num_batches_tracked = None  # nothing reads it, and it costs a kernel a step
        self.starting_fingerprint = fingerprint(*(t.numpy() for t in self.state_dict().values()))
        self.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def features(self, inputs: Tensor) -> Tensor:
        with self.hardware.autocast():
            features: Tensor = self.backbone(inputs)
        return features.float()

    @torch.no_grad()
    def extract(self, chosen: Selection, on_batch: Callable[[int], None]) -> tuple[Floats, Floats]:
        """Under the test transform: the joined parts, and the first layer's channel means."""
        device, transform = self.hardware.device, self.recipe.transform
        table = plan.stretched(plan.evaluation_plan(transform, chosen.sizes), chosen.stretch)
        batch_size = max(8, EXTRACTION_PIXELS[device.type] // transform.size**2)
        joined = np.empty((len(table), sum(self.for_sessions().parts.values())), dtype=np.float32)
        self.eval()
        with _first_activations(self.backbone) as first:
            for start in range(0, len(table), batch_size):
                batch = slice(start, start + batch_size)
                pixels = torch.from_numpy(chosen.images[chosen.rows[batch]]).to(device)
                inputs = self.augmenter.for_evaluation(
                    pixels, torch.tensor(table[batch]).to(device)
                )
                parts = self.head.parts(self.features(inputs))
                joined[batch] = torch.cat(parts, dim=1).cpu().numpy()
                on_batch(len(pixels))
        return joined, torch.cat(first).cpu().numpy() if first else joined[:, :0]

    @torch.no_grad()
    def for_sessions(self) -> TrainedModel:
        self.eval()
        parts = self.head.parts(torch.zeros(1, self.feature_width, device=self.hardware.device))
        names = self.recipe.method.part_names()
        return TrainedModel(
            parts={name: part.shape[1] for name, part in zip(names, parts, strict=True)},
            head={name: t.cpu().numpy() for name, t in self.head.session_tensors().items()},
            seed=self.recipe.seed,
        )


@contextmanager
def _first_activations(backbone: nn.Module) -> Iterator[list[Tensor]]:
    """Collects the pooled output of the first activation function, if that gives feature maps."""
    collected: list[Tensor] = []

    def collect(module: nn.Module, inputs: object, output: Tensor) -> None:
        if output.dim() == 4:
            collected.append(output.float().mean(dim=(2, 3)))

    with ExitStack() as hooks:
        for module in backbone.modules():
            if isinstance(module, nn.ReLU | nn.LeakyReLU):
                hooks.enter_context(module.register_forward_hook(collect))
                break
        yield collected
