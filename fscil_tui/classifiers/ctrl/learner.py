"""Trains the controller in each session, on its shots and one mean per earlier class."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from fscil_tui.classifiers.ctrl import Balance, Ctrl
from fscil_tui.classifiers.interface import Floats, Learner, TrainedModel, class_means, unit
from fscil_tui.data.protocol import Ints
from fscil_tui.methods.ctrl.head import make_controller
from fscil_tui.schedules import cosine_factor, warmup_factor


def balance_weights(labels: Tensor, balance: Balance) -> Tensor:
    """The gamma of Eq. 7 for each sample of a batch."""
    counts = torch.bincount(labels)[labels].float()
    if balance == "printed":
        return counts / len(labels)
    weights = 1 / counts if balance == "inverse" else torch.ones_like(counts)
    return weights / weights.sum()


def disentanglement_loss(
    embeddings: Tensor, labels: Tensor, targets: Tensor, balance: Balance
) -> Tensor:
    """Eq. 7. `targets` holds the base classifier's rows, then the proxies."""
    distances = 1 - functional.cosine_similarity(embeddings, targets[labels])
    return (balance_weights(labels, balance) * distances).sum()


class CtrlLearner(Learner):
    def __init__(self, settings: Ctrl, model: TrainedModel) -> None:
        self.settings = settings
        head = {name: torch.tensor(array) for name, array in model.head.items()}
        hidden_width, feature_width = head["controller.0.weight"].shape
        self.controller = make_controller(feature_width, hidden_width, head["weight"].shape[1])
        self.controller.load_state_dict(
            {name: head[f"controller.{name}"] for name in self.controller.state_dict()}
        )
        self.targets = torch.cat([head["weight"], head["proxies"]])
        self.means = np.empty((0, feature_width), dtype=np.float32)
        self.random = np.random.default_rng(model.seed)
        self.session = 0

    def learn(self, features: Floats, labels: Ints) -> None:
        if self.session > 0:
            self._adapt(
                torch.tensor(np.vstack([self.means, features])),
                torch.tensor(np.concatenate([np.arange(len(self.means)), labels])),
            )
        self.means = np.vstack([self.means, class_means(features, labels)])
        self.session += 1

    def scores(self, features: Floats) -> Floats:
        return unit(self.embed(features)) @ unit(self.targets[: len(self.means)].numpy()).T

    @torch.no_grad()
    def embed(self, features: Floats) -> Floats:
        embeddings: Floats = self.controller(torch.tensor(features)).numpy()
        return embeddings

    def _adapt(self, features: Tensor, labels: Tensor) -> None:
        settings, parameters = self.settings, list(self.controller.parameters())
        optimizer = torch.optim.SGD(
            parameters, momentum=settings.momentum, weight_decay=settings.weight_decay, fused=True
        )
        steps = settings.steps_in(self.session)
        for step in range(steps):
            optimizer.param_groups[0]["lr"] = (
                settings.lr
                * warmup_factor(step, settings.warmup_steps)
                * cosine_factor(step, steps, settings.final_lr_fraction)
            )
            batch = torch.tensor(self.random.permutation(len(labels))[: settings.batch_size])
            loss = disentanglement_loss(
                self.controller(features[batch]), labels[batch], self.targets, settings.balance
            )
            optimizer.zero_grad()
            torch.autograd.backward(loss)
            if settings.clip_norm is not None:
                torch.nn.utils.clip_grad_norm_(parameters, settings.clip_norm)
            optimizer.step()
