"""A backbone with its method's head, and the features that they give."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from fscil_tui.classifiers.interface import Floats, TrainedModel
from fscil_tui.data.benchmark import Benchmark, Images, fingerprint
from fscil_tui.data.protocol import Ints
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
        self.augmenter = Augmenter(recipe.transform, benchmark.mean, benchmark.deviation)
        self.starting_fingerprint = fingerprint(*(t.numpy() for t in self.state_dict().values()))
        self.to(hardware.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def features(self, inputs: Tensor) -> Tensor:
        with self.hardware.autocast():
            features: Tensor = self.backbone(inputs)
        return features.float()

    @torch.no_grad()
    def extract(
        self, images: Images, rows: Ints, on_batch: Callable[[int], None] = lambda count: None
    ) -> Floats:
        """The joined parts for `images[rows]`, under the test transform."""
        device, transform = self.hardware.device, self.recipe.transform
        table = torch.tensor(plan.evaluation_plan(transform, sizes_of(images, len(rows))))
        batch_size = max(8, EXTRACTION_PIXELS[device.type] // transform.size**2)
        joined = np.empty((len(rows), sum(self.for_sessions().parts.values())), dtype=np.float32)
        self.eval()
        for start in range(0, len(rows), batch_size):
            batch = slice(start, start + batch_size)
            pixels = torch.from_numpy(images[rows[batch]]).to(device)
            inputs = self.augmenter.for_evaluation(pixels, table[batch].to(device))
            joined[batch] = torch.cat(self.head.parts(self.features(inputs)), dim=1).cpu().numpy()
            on_batch(len(pixels))
        return joined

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


def sizes_of(images: Images, count: int) -> plan.Columns:
    return np.tile(np.array(images.shape[1:3], dtype=np.float64), (count, 1))
