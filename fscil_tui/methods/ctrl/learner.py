import torch
from torch import Tensor, nn
from torch.nn import functional

from fscil_tui.classifiers.adapting import Adapting, Balance
from fscil_tui.classifiers.adapting.learner import (
    AdaptingLearner,
    balance_weights,
    with_trained_weights,
)
from fscil_tui.classifiers.interface import Floats, TrainedModel, class_means, l2_normalise
from fscil_tui.data.protocol import Ints
from fscil_tui.methods.ctrl.head import make_controller
from fscil_tui.methods.head import cosines


def disentanglement_loss(
    embeddings: Tensor, labels: Tensor, targets: Tensor, balance: Balance
) -> Tensor:
    """Return the weighted cosine distance to `targets`: base rows, then proxies (Eq. 7)."""
    distances = 1 - functional.cosine_similarity(embeddings, targets[labels])
    return (balance_weights(labels, balance) * distances).sum()


class CtrlLearner(AdaptingLearner):
    def __init__(self, settings: Adapting, model: TrainedModel) -> None:
        hidden_dimension, dimension = model.head["controller.0.weight"].shape
        targets = torch.cat([torch.tensor(model.head[name]) for name in ("weight", "proxies")])
        controller = make_controller(dimension, hidden_dimension, targets.shape[1])
        network = with_trained_weights(controller, model, "controller.")
        super().__init__(settings, network, ["0"], targets, model.seed)

    def loss(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        return disentanglement_loss(embeddings, labels, self.targets, self.adapting.balance)

    @torch.no_grad()
    def rankings(self, features: Floats) -> Floats:
        """Score without normalising the embeddings, so the targets fold into the last layer."""
        *inner, last = self.network.children()
        assert isinstance(last, nn.Linear)
        targets, hidden = functional.normalize(self.targets[: self.classes]), nn.Sequential(*inner)
        weight, bias = targets @ last.weight, targets @ last.bias
        return self.through(lambda rows: functional.linear(hidden(rows), weight, bias), features)


class FineTuner(CtrlLearner):
    """The ablation without proxies: new rows start at embedded class means, and all use Eq. 4."""

    def most_classes(self) -> None:
        return None

    def trained_tensors(self, features: Floats, labels: Ints) -> list[Tensor]:
        new_rows = torch.tensor(l2_normalise(self.embed(class_means(features, labels))))
        self.targets = torch.cat([self.targets[: self.classes].detach(), new_rows]).requires_grad_()
        return [*self.network.parameters(), self.targets]

    def loss(self, embeddings: Tensor, labels: Tensor) -> Tensor:
        scores = cosines(embeddings, self.targets)
        losses = functional.cross_entropy(scores, labels, reduction="none")
        return (balance_weights(labels, self.adapting.balance) * losses).sum()
