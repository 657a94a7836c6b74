"""The interface between a classifier that trains on images and the sessions."""

import torch
from torch import Tensor
from torch.nn import functional

from fscil_tui.methods.head import Head
from fscil_tui.methods.network import Network


class SessionHead(Head):
    """A `Head` that trains in every session after the base one. Write its loss and `scores`.

    Each session, the base one too, calls `set_class_names`, `begin_session`, `end_session`,
    `choose_exemplars` and `scores`, without gradients. Parameters and buffers are checkpointed
    after each. Either size them for `task.classes` at the start, or let the head grow in
    `begin_session` or `end_session`, by an amount that depends only on the numbers of classes.
    `features` are N x D, of the images that the session may see, under the test transform.

    Attributes:
        old_classes: How many classes came before this session.
        classes: How many there are with this session's.
    """

    old_classes: int = 0
    classes: int = 0

    def set_class_names(self, names: list[str]) -> None:
        """Take the names of all classes so far, by label. A draw may change their order."""

    def prepare_backbone(self, network: Network) -> None:
        """Change the backbone before a later session's features are computed: add prompts, say."""

    def begin_session(self, network: Network, features: Tensor, labels: Tensor) -> None:
        """Prepare a session's training: initialise the new classes' weights, or keep a teacher."""

    def end_session(self, features: Tensor, labels: Tensor) -> None:
        """Finish a session after its training, with the features that the backbone now gives."""

    def choose_exemplars(self, features: Tensor, count: int) -> list[int]:
        """Return the `count` rows of a new class to keep, by herding (iCaRL, Algorithm 4)."""
        features = functional.normalize(features)
        mean, total, chosen = features.mean(dim=0), torch.zeros_like(features[0]), list[int]()
        for size in range(1, count + 1):  # each row brings the chosen mean closest to the class's
            distances = torch.linalg.vector_norm(mean - (total + features) / size, dim=1)
            distances[chosen] = torch.inf
            chosen.append(int(distances.argmin()))
            total += features[chosen[-1]]
        return chosen

    def new_means(self, features: Tensor, labels: Tensor) -> Tensor:
        """Return the mean feature of each of this session's classes."""
        classes = range(self.old_classes, self.classes)
        return torch.stack([features[labels == label].mean(dim=0) for label in classes])

    def scores(self, features: Tensor) -> Tensor:
        """Score N x D features of test images as N x `classes`. The highest is the prediction."""
        raise NotImplementedError(f"{type(self).__name__} needs scores")
