"""Training a network towards class targets, on a session's shots and earlier class means."""

import json
from abc import abstractmethod
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.optim.sgd import sgd

from fscil_tui.classifiers.adapting import Adapting, Balance
from fscil_tui.classifiers.adapting.span import within_span
from fscil_tui.classifiers.interface import (
    Floats,
    RestorableLearner,
    TrainedModel,
    blocks,
    class_means,
    l2_normalise,
)
from fscil_tui.classifiers.precision import needs_float64
from fscil_tui.data.protocol import Ints
from fscil_tui.schedules import cosine_factor, warmup_factor
from fscil_tui.threads import map_blocks, one_thread

EMBEDDED_AT_ONCE = 512  # rows; their hidden layer stays in the cache


def balance_weights(labels: Tensor, balance: Balance) -> Tensor:
    """Return the weight of each sample of a batch (gamma in CTRL-FSCIL's Eq. 7)."""
    counts = torch.bincount(labels)[labels]
    if balance == "printed":
        return counts / len(labels)
    weights = 1 / counts if balance == "inverse" else torch.ones_like(counts)
    return weights / weights.sum()


def with_trained_weights(network: nn.Module, model: TrainedModel, prefix: str) -> nn.Module:
    names = network.state_dict()
    network.load_state_dict({name: torch.tensor(model.head[prefix + name]) for name in names})
    return network


def _clip_gradients(trained: list[Tensor], max_norm: float) -> None:
    """Clip as clip_grad_norm_ does, but skip the multiplication by 1 that most steps would do."""
    norm = nn.utils.get_total_norm([each.grad for each in trained if each.grad is not None])
    if not norm.item() < 0.999 * max_norm - 1e-6:
        nn.utils.clip_grads_with_norm_(trained, max_norm, norm)


class AdaptingLearner(RestorableLearner):
    """A learner that scores by the cosine between `network`'s output and each row of `targets`.

    With `shortcuts`, a step is the same sum in fewer operations. It then rounds differently, and
    training amplifies that, so a result that was stored without them is repeated without them.
    """

    def __init__(
        self, settings: Adapting, network: nn.Module, inputs: list[str], targets: Tensor, seed: int
    ) -> None:
        """Wrap a network. `inputs` must name all layers that read the features, each linear."""
        self.adapting, self.network, self.inputs, self.targets = settings, network, inputs, targets
        self.random = np.random.default_rng(seed)
        self.means: list[Floats] = []  # one array for each session so far

    @abstractmethod
    def loss(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        """Return the loss of a batch, from the network's outputs."""

    def remembered_labels(self) -> Ints:
        """Return the labels of the earlier classes whose means join this session's shots."""
        base = len(self.means[0])
        repeats = len(self.means) if self.adapting.repeat_novel_means else 1
        return np.concatenate([np.arange(base), np.tile(np.arange(base, self.classes), repeats)])

    def trained_tensors(self, features: Floats, labels: Ints) -> list[Tensor]:
        """Return the tensors to train. This is called with the shots as each session starts."""
        return list(self.network.parameters())

    @property
    def classes(self) -> int:
        return sum(map(len, self.means))

    def most_classes(self) -> int | None:
        return len(self.targets)

    def learned_state(self) -> dict[str, NDArray[Any]]:
        weights = self.network.state_dict(prefix="network.") | {"targets": self.targets.detach()}
        return {name: tensor.numpy().copy() for name, tensor in weights.items()} | {
            "means": np.vstack(self.means),
            "ways": np.array([len(session) for session in self.means]),
            "random": np.array(json.dumps(self.random.bit_generator.state)),
        }

    def restore_state(self, state: dict[str, NDArray[Any]]) -> None:
        if state["means"].dtype == np.float64:
            self._work_in_float64()
        names = self.network.state_dict()
        self.network.load_state_dict({n: torch.tensor(state[f"network.{n}"]) for n in names})
        self.targets = torch.tensor(state["targets"])
        self.means = np.split(state["means"], np.cumsum(state["ways"])[:-1])
        self.random.bit_generator.state = json.loads(str(state["random"]))

    def learn(self, features: Floats, labels: Ints) -> None:
        if not self.means and needs_float64(features):
            self._work_in_float64()
        features = self.in_precision(features)
        if self.means:
            self._adapt(features, labels)
        self.means.append(class_means(features, labels))

    def scores(self, features: Floats) -> Floats:
        targets = self.targets[: self.classes].detach().numpy()
        return l2_normalise(self.embed(features)) @ l2_normalise(targets).T

    def embed(self, features: Floats) -> Floats:
        return self.through(self.network, features)

    @one_thread()  # torch's own threads wait for each other, which is slow beside other work
    def through(self, layers: Callable[[Tensor], Tensor], features: Floats) -> Floats:
        """Run `layers` on the features block by block, without gradients."""

        @torch.no_grad()
        def outputs(rows: slice) -> Any:
            return layers(torch.tensor(self.in_precision(features[rows]))).numpy()

        return np.vstack(map_blocks(outputs, blocks(len(features), EMBEDDED_AT_ONCE)))

    def _work_in_float64(self) -> None:
        self._working_dtype = np.float64
        self.network, self.targets = self.network.double(), self.targets.double()

    @one_thread()  # training amplifies rounding into other results
    def _adapt(self, shots: Floats, shot_labels: Ints) -> None:
        trained, earlier = self.trained_tensors(shots, shot_labels), self.remembered_labels()
        rows = torch.tensor(np.vstack([*self.means, shots]))
        indices = np.concatenate([earlier, self.classes + np.arange(len(shots))])
        labels = torch.tensor(np.concatenate([earlier, shot_labels]))
        settings, steps = self.adapting, self.adapting.steps_in(len(self.means))
        momenta: list[Tensor | None] = [None] * len(trained)
        weights = [self.network.get_parameter(f"{layer}.weight") for layer in self.inputs]
        with within_span(weights, rows) if self.shortcuts else nullcontext(rows) as inputs:
            for step in range(steps):
                warmup = warmup_factor(step, settings.warmup_steps)
                lr = settings.lr * warmup * cosine_factor(step, steps, settings.final_lr_fraction)
                batch = self.random.permutation(len(labels))[: settings.batch_size]
                for tensor in trained:
                    tensor.grad = None
                loss = self.loss(self._outputs(inputs, indices[batch]), labels[batch])
                torch.autograd.backward(settings.loss_weight * loss)
                if settings.clip_norm is not None:
                    _clip_gradients(trained, settings.clip_norm)
                self._sgd_step(trained, momenta, lr)

    def _outputs(self, inputs: Tensor, indices: Ints) -> Tensor:
        """Run the network on `inputs[indices]`. With `shortcuts`, a repeated row is run once."""
        order = np.arange(len(indices))
        if self.shortcuts:
            indices, order = np.unique(indices, return_inverse=True)
        outputs: Tensor = self.network(inputs.index_select(0, torch.from_numpy(indices)))
        return outputs.index_select(0, torch.from_numpy(order))

    @torch.no_grad()
    def _sgd_step(self, trained: list[Tensor], momenta: list[Tensor | None], lr: float) -> None:
        """Take an SGD step without torch.optim.SGD, which takes seconds to import the compiler."""
        sgd(
            trained,
            [tensor.grad for tensor in trained if tensor.grad is not None],
            momenta,
            lr=lr,
            momentum=self.adapting.momentum,
            weight_decay=self.adapting.weight_decay,
            dampening=0,
            nesterov=False,
            maximize=False,
            fused=True,
        )
