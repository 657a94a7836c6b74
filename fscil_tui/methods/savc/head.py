"""SAVC's classifier over each image's variants, and its supervised MoCo with a labelled queue."""

from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn import functional

from fscil_tui.methods.head import Batch, Head, Outcome, class_weights, cosines
from fscil_tui.methods.network import Network
from fscil_tui.methods.savc import Savc
from fscil_tui.methods.settings import Task


class SavcHead(Head):
    queue: Tensor
    queue_labels: Tensor
    queue_start: Tensor

    def __init__(self, settings: Savc, task: Task) -> None:
        super().__init__()
        self.settings, self.variants, width = settings, settings.variants, task.feature_width
        self.weight = class_weights(task.base_classes * self.variants, width)
        self.projector = nn.Sequential(
            nn.Linear(width, width),
            nn.ReLU(),
            nn.Linear(width, settings.embedding_width, bias=False),
        )
        self.key_projector = deepcopy(self.projector).requires_grad_(False)
        keys = torch.randn(settings.queue_size, settings.embedding_width)
        self.register_buffer("queue", functional.normalize(keys))
        self.register_buffer("queue_labels", torch.full((settings.queue_size,), -1))
        self.register_buffer("queue_start", torch.tensor(0))

    def meet_network(self, network: Network) -> None:
        """Keep a frozen copy of the network as the momentum encoder of the keys."""
        self.key_network = network.frozen_copy()

    def training_step(self, network: Network, batch: Batch) -> Outcome:
        settings, variants = self.settings, self.variants
        plain, large, key, *small = batch.views
        offsets = torch.arange(variants, device=plain.device)
        labels = (batch.targets.labels[:, None] * variants + offsets).flatten()
        scores = cosines(network(self._all_variants(plain)), self.weight)
        large = self.projector(network(self._all_variants(large)))
        crops = self.projector(network(self._all_variants(torch.stack(small, 1).flatten(0, 1))))
        with torch.no_grad():
            keys = self.key_projector(self.key_network(self._all_variants(key)))
        keys = functional.normalize(keys)
        self._keys_to_enqueue = keys, labels
        # As in the authors' code, a small crop need not be the same variant as the key it gets.
        crops = crops.view(len(keys), len(small), -1)
        losses = {
            "classification": functional.cross_entropy(settings.temperature * scores, labels),
            "large crop": settings.large_weight * self._contrast(large[:, None], keys, labels),
            "small crops": settings.small_weight * self._contrast(crops, keys, labels),
        }
        by_variant = scores.view(len(plain), variants, -1, variants)
        return Outcome(losses, by_variant.diagonal(dim1=1, dim2=3).mean(dim=2))

    def after_step(self, network: Network) -> None:
        """Move the key network and projector towards the trained ones, by momentum."""
        torch._foreach_lerp_(
            [*self.key_network.parameters(), *self.key_projector.parameters()],
            [*network.parameters(), *self.projector.parameters()],
            1 - self.settings.key_momentum,
        )

    def after_backward(self) -> None:
        """Put the batch's keys and labels in the queue, over its oldest entries."""
        size = len(self.queue)
        keys, labels = (each[-size:] for each in self._keys_to_enqueue)
        places = (self.queue_start + torch.arange(len(keys), device=keys.device)) % size
        self.queue.index_copy_(0, places, keys)
        self.queue_labels.index_copy_(0, places, labels)
        self.queue_start.add_(len(keys)).remainder_(size)

    def encode(self, network: Network, images: Tensor) -> list[Tensor]:
        return [network(variant) for variant in self._variants_of(images)]

    def _contrast(self, queries: Tensor, keys: Tensor, labels: Tensor) -> Tensor:
        """Return the supervised contrastive loss of N x crops x E queries.

        A positive p is the key, or an entry of the queue with the same label. Each gives
        log(1 + sum over the negatives n of exp(s_n - s_p)).
        """
        queries = functional.normalize(queries, dim=2) / self.settings.contrast_temperature
        is_positive = (labels[:, None] == self.queue_labels).to(queries.dtype)[:, :, None]
        queued = (queries @ self.queue.T).exp()
        negatives = queued @ (1 - is_positive)
        of_key = torch.log1p(negatives / (queries @ keys[:, :, None]).exp())
        of_queue = torch.log1p(negatives / queued) @ is_positive
        return ((of_key + of_queue) / (1 + is_positive.sum(dim=1, keepdim=True))).mean()

    def _variants_of(self, images: Tensor) -> list[Tensor]:
        return [
            images.rot90(quarters, (2, 3)).roll(-order, dims=1)
            for quarters in range(0, 4, 4 // self.settings.rotations)
            for order in range(self.settings.channel_orders)
        ]

    def _all_variants(self, images: Tensor) -> Tensor:
        """Return all variants as one (N M) x 3 x H x W batch, with each image's M in a row."""
        return torch.stack(self._variants_of(images), dim=1).flatten(0, 1)
