"""A backbone with its method's head."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import nn

from fscil_tui.backbones.feature_maps import last_map_shape
from fscil_tui.backbones.interface import Colour
from fscil_tui.components import suggest
from fscil_tui.data.benchmark import Benchmark, fingerprint
from fscil_tui.data.protocol import Ints
from fscil_tui.errors import InputError
from fscil_tui.methods.network import Network
from fscil_tui.methods.settings import Task
from fscil_tui.recipe.identity import files_fingerprint
from fscil_tui.recipe.schema import Recipe
from fscil_tui.training import memory_advice
from fscil_tui.training.augment.augmenter import Augmenter
from fscil_tui.training.device import Hardware, explaining_exhaustion


@dataclass(frozen=True)
class DataFacts:
    """What a model needs to know of a data set, to be built without the data."""

    base_classes: int
    classes: int
    mean: Colour
    deviation: Colour
    class_names: Sequence[str] = ()

    @classmethod
    def of(cls, benchmark: Benchmark) -> "DataFacts":
        names = benchmark.class_names
        return cls(benchmark.base_classes, len(names), benchmark.mean, benchmark.deviation, names)


class Model(nn.Module):
    """The network that a run trains: its backbone, its method's head and its augmentation.

    Attributes:
        frozen: The fingerprint of each frozen pre-trained tensor, by its name in the backbone.
        most_images: The reduced batch size for extracting features, once memory has run out.
        trained_on: The pixel digests of its training images, if known.
    """

    def __init__(
        self, recipe: Recipe, data: DataFacts, hardware: Hardware, *, to_be_filled: bool = False
    ) -> None:
        """Build the model. `to_be_filled` (from a checkpoint) skips fetching starting weights."""
        super().__init__()
        self.recipe, self.hardware = recipe, hardware.suited_to(recipe)
        backbone = recipe.backbone
        if to_be_filled or recipe.checkpoint:
            backbone = backbone.without_starting_weights()
        # Built on the CPU, so that a seed gives the same start on every device.
        torch.default_generator.manual_seed(recipe.seed)
        with explaining_exhaustion("the host", memory_advice.for_the_model(recipe)):
            network, self.feature_width = backbone.build()
            _drop_batch_counts(network)
            # This covers only weights from a file or a hub, so no seed changes it.
            self.loaded_fingerprint = None
            if backbone.pretrained and not to_be_filled:
                by_files = files_fingerprint(backbone.weight_files())
                self.loaded_fingerprint = by_files or weights_fingerprint(network)
            rotated = data.base_classes * (recipe.transform.turns - 1)
            self.task = Task(
                self.feature_width,
                data.base_classes + rotated,
                data.classes + rotated,
                tuple(data.class_names[: data.base_classes]),
                recipe.transform.size,
                lambda: last_map_shape(network, recipe.transform.size, self.feature_width),
            )
            self.backbone = self._adapted(network)
            _check_layers(recipe.features.layers, self.backbone)
            self.head = recipe.method.build(self.task)
            self.head.meet_network(self.network())
        colours = backbone.normalisation() or (data.mean, data.deviation)
        self.augmenter = Augmenter(recipe.transform, *colours, data.base_classes)
        _drop_batch_counts(self)
        # This covers all weights, also those that the seed decides.
        self.starting_fingerprint = "" if to_be_filled else weights_fingerprint(self)
        self.trained_on: Ints | None = None
        self.most_images: int | None = None
        self.frozen: dict[str, str] = {}
        if backbone.pretrained and not (to_be_filled or recipe.checkpoint):
            parameters = self.backbone.named_parameters()
            self.frozen = {n: tensor_fingerprint(p) for n, p in parameters if not p.requires_grad}
        self.to(hardware.device, memory_format=hardware.layout)  # type: ignore[call-overload]

    def network(self) -> Network:
        """Wrap the backbone anew on each call, so that it is a submodule only once."""
        return Network(self.backbone, dtype=self.hardware.dtype, layout=self.hardware.layout)

    def frozen_parameters(self) -> dict[str, nn.Parameter]:
        """Return the backbone's frozen pre-trained weights, by their names in the model."""
        named = self.backbone.named_parameters()
        return {f"backbone.{n}": p for n, p in named if not p.requires_grad and n in self.frozen}

    def parameter_counts(self) -> tuple[int, int]:
        """Return the numbers of trained and of all parameters, the head's included."""
        sizes = [(each.numel(), each.requires_grad) for each in self.parameters()]
        trained = sum(size for size, is_trained in sizes if is_trained)
        return trained if self.recipe.method.trains else 0, sum(size for size, _ in sizes)

    def starting_backbone(self) -> nn.Module:
        """Build another backbone, with the weights that the run started from."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self.recipe.seed)
            return self._adapted(self.recipe.backbone.build()[0])

    def _adapted(self, network: nn.Module) -> nn.Module:
        tuned = self.recipe.backbone.with_tuning(network)
        return self.recipe.method.adapt_backbone(tuned, self.task)


def _drop_batch_counts(network: nn.Module) -> None:
    for module in network.modules():
        if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d) and module.momentum is not None:
            module.num_batches_tracked = None  # nothing reads it, and it costs a kernel a step


def tensor_fingerprint(tensor: torch.Tensor) -> str:
    return fingerprint(tensor.detach().cpu().numpy())


def weights_fingerprint(module: nn.Module) -> str:
    return fingerprint(*(tensor.cpu().numpy() for tensor in module.state_dict().values()))


def _check_layers(wanted: list[str], backbone: nn.Module) -> None:
    for name in wanted:
        if not name or name not in dict(backbone.named_modules()):
            hint = suggest(name, list(dict(backbone.named_children())))
            raise InputError(f"features.layers: the backbone has no layer {name!r}; {hint}")
