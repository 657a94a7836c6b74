"""Extracting the features that a run caches from images, under the test transform."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from fscil_tui.backbones.vit import Block
from fscil_tui.classifiers.interface import Floats, TrainedModel
from fscil_tui.data.benchmark import Benchmark, Selection
from fscil_tui.data.protocol import Ints
from fscil_tui.errors import InputError
from fscil_tui.methods.head import TrainingImages
from fscil_tui.methods.network import Network
from fscil_tui.pausing import finish
from fscil_tui.recipe.schema import Region
from fscil_tui.sessions.independence import label_free_order
from fscil_tui.training import plan
from fscil_tui.training.device import is_exhaustion
from fscil_tui.training.model import Model

IMAGES_PER_FETCH = 2048  # copied from a GPU at once, so that it seldom waits for the host


class Encoder:
    def __init__(self, model: Model, *, in_fp32: bool = False) -> None:
        self.model, self.recipe, self.device = model.eval(), model.recipe, model.hardware.device
        self.network = model.network()
        if in_fp32:
            self.network.dtype = torch.float32
        self._widths: list[int] = []
        activations = (m for m in model.backbone.modules() if isinstance(m, nn.ReLU | nn.LeakyReLU))
        self._first_activation = next(activations, None)

    def encode(
        self, chosen: Selection, on_batch: Callable[[int], None], *, first_layer: bool
    ) -> tuple[Floats, Floats]:
        """Return the features and, if asked for and present, the first layer's channel means.

        The network gets the images in an order that says nothing of their labels.
        """
        return finish(self.encoding(chosen, on_batch, first_layer=first_layer))

    @torch.no_grad()
    def encoding(
        self, chosen: Selection, on_batch: Callable[[int], None], *, first_layer: bool
    ) -> Generator[None, None, tuple[Floats, Floats]]:
        """Do the work of `encode`, yielding after each batch."""
        order = label_free_order(len(chosen.rows))
        chosen = Selection(chosen.images, chosen.rows[order], chosen.sizes[order])
        joined, done = np.empty(0, dtype=np.float32), 0
        firsts: list[Tensor] = []
        unfetched: list[Tensor] = []
        probed = [self._first_activation] if first_layer and self._first_activation else []

        def features_of(inputs: Tensor) -> Tensor:
            with _pooled_outputs(probed) as first:
                features = self.features(inputs)
            firsts.extend(first.values())
            return features

        for features in self._by_batch(features_of, chosen):
            unfetched.append(features)
            count = sum(map(len, unfetched))
            is_last = done + count == len(chosen.rows)
            if self.device.type == "cpu" or count >= IMAGES_PER_FETCH or is_last:
                if not done:
                    joined = np.empty((len(chosen.rows), sum(self._widths)), dtype=np.float32)
                joined[order[done : done + count]] = torch.cat(unfetched).cpu().numpy()
                unfetched, done = [], done + count
                on_batch(count)
            yield
        return joined, torch.cat(firsts).cpu().numpy()[order.argsort()] if firsts else joined[:, :0]

    @torch.no_grad()
    def backbone_features(self, chosen: Selection) -> Floats:
        """Return the features without the head's parts."""
        return torch.cat(list(self._by_batch(self.network, chosen))).cpu().numpy()

    def _by_batch(self, work: Callable[[Tensor], Tensor], chosen: Selection) -> Iterator[Tensor]:
        """Yield `work` of each batch, halving the batch size whenever memory runs out."""
        done = 0
        while done < len(chosen.rows):
            try:
                for inputs in self.batches(chosen, done):
                    with _without_kernel_search():
                        outputs = work(inputs)
                    done += len(inputs)
                    yield outputs
            except (MemoryError, RuntimeError) as error:
                if not is_exhaustion(error) or self.batch_size == 1:
                    raise
                self.model.most_images = self.batch_size // 2

    def features(self, inputs: Tensor) -> Tensor:
        """Map normalised N x 3 x size x size inputs to the features' concatenated parts."""
        parts = self._parts(inputs)
        self._widths = [part.shape[1] for part in parts]
        return torch.cat(parts, dim=1)

    @property
    def batch_size(self) -> int:
        kind, pixels = self.model.hardware.kind, self.recipe.transform.size**2
        return self.model.most_images or max(kind.fewest_images, kind.batch_pixels // pixels)

    @torch.no_grad()
    def encoded_dimension(self) -> int:
        size = self.recipe.transform.size
        return self.features(torch.zeros(1, 3, size, size, device=self.device)).shape[1]

    def trained_model(self) -> TrainedModel:
        """Describe the model for classifiers. Call `encode` first, to find the parts' widths."""
        tensors = {n: torch.as_tensor(t) for n, t in self.model.head.session_tensors().items()}
        return TrainedModel(
            parts=dict(zip(self.recipe.part_names(), self._widths, strict=True)),
            head={name: each.detach().cpu().numpy().copy() for name, each in tensors.items()},
            seed=self.recipe.seed,
        )

    def batches(self, chosen: Selection, first: int = 0) -> Iterator[Tensor]:
        """Yield batches of normalised inputs, from image `first` on."""
        transform, size = self.recipe.transform, self.batch_size
        table = plan.stretched(plan.evaluation_plan(transform, chosen.sizes), chosen.stretch)
        for start in range(first, len(table), size):
            pixels = self._uploaded(chosen.images[chosen.rows[start : start + size]])
            rows = self._uploaded(table[start : start + size])
            yield self.model.augmenter.for_evaluation(pixels, rows)

    def _uploaded(self, array: np.ndarray) -> Tensor:
        if self.device.type == "cuda":  # a copy from unpinned memory would wait for the device
            return torch.from_numpy(array).pin_memory().to(self.device, non_blocking=True)
        return torch.from_numpy(array).to(self.device)

    def _parts(self, inputs: Tensor) -> list[Tensor]:
        """Return the features' parts, each averaged over mirror images and joined over turns."""
        settings, rotations = self.recipe.features, self.recipe.transform.turns
        mirrored = [inputs, inputs.flip(3)] if settings.mirror else [inputs]
        views = [
            self._parts_of_view(each.rot90(quarters, (2, 3)) if quarters else each)
            for quarters in range(0, 4, 4 // rotations)
            for each in mirrored
        ]
        groups = rotations if settings.join_turns == "concatenate" else 1
        stacks = (torch.stack(part, dim=1) for part in zip(*views, strict=True))
        return [torch.unflatten(stack, 1, (groups, -1)).mean(dim=2).flatten(1) for stack in stacks]

    def _parts_of_view(self, inputs: Tensor) -> list[Tensor]:
        model, names = self.model, self.recipe.features.layers
        layers = list(map(model.backbone.get_submodule, names))
        with _pooled_outputs(layers, self.recipe.features.regions) as inner:
            parts = model.head.encode(self.network, inputs)
        for name, layer in zip(names, layers, strict=True):
            if layer not in inner:
                raise InputError(f"features.layers: {name} gives no feature maps to pool")
        return [*parts, *(inner[layer] for layer in layers)]


class StageImages:
    """The `TrainingImages` that a head's hooks are given, limited to a stage's rows."""

    def __init__(self, model: Model, benchmark: Benchmark, rows: Ints) -> None:
        self._model, self._benchmark, self._rows = model, benchmark, rows
        self.labels = torch.tensor(benchmark.train_labels[rows], device=model.hardware.device)

    def batches(self, rows: Sequence[int] | None = None) -> Iterator[Tensor]:
        chosen = self._rows if rows is None else self._rows[list(rows)]
        return Encoder(self._model).batches(self._benchmark.training_rows(chosen))

    @torch.no_grad()
    def show_to(self, hook: Callable[[Network, TrainingImages], None]) -> None:
        """Call a head's hook with the network and these images, in eval mode without gradients."""
        hook(self._model.eval().network(), self)


@contextmanager
def _pooled_outputs(
    layers: Sequence[nn.Module], regions: Sequence[Region] = ("whole",)
) -> Iterator[dict[nn.Module, Tensor]]:
    """Collect the channel means of each layer's first output, or a ViT block's class token."""
    collected: dict[nn.Module, Tensor] = {}

    def collect(layer: nn.Module, inputs: object, output: object) -> None:
        if layer in collected or not isinstance(output, Tensor):
            return
        if isinstance(layer, Block):
            collected[layer] = output[:, 0].float()
        elif output.dim() == 4:
            means = [_crop(output, each).mean(dim=(2, 3), dtype=torch.float32) for each in regions]
            collected[layer] = torch.cat(means, dim=1)

    with ExitStack() as hooks:
        for layer in layers:
            hooks.enter_context(layer.register_forward_hook(collect))
        yield collected


def _crop(maps: Tensor, region: Region) -> Tensor:
    """Crop feature maps to a region. Each is left-right symmetric, to average mirror images."""
    height, width = maps.shape[2:]
    if region == "centre":
        return maps[:, :, height // 4 : height - height // 4, width // 4 : width - width // 4]
    if region == "top":
        return maps[:, :, : height - height // 2]
    return maps[:, :, height // 2 :] if region == "bottom" else maps


@contextmanager
def _without_kernel_search() -> Iterator[None]:
    """Turn off cuDNN's benchmarking, which one pass over the images would not repay."""
    before, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, False
    try:
        yield
    finally:
        torch.backends.cudnn.benchmark = before
