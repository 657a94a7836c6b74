import torch
from torch import Tensor

from fscil_tui.classifiers.on_images.head import SessionHead
from fscil_tui.methods.asp.head import asp_vit, mean_prompts
from fscil_tui.methods.head import TrainingImages, cosines
from fscil_tui.methods.network import Network
from fscil_tui.methods.settings import Task


class AspSessionHead(SessionHead):
    """Class means, each under the average prompt of its own session."""

    means: Tensor

    def __init__(self, task: Task, keep: float) -> None:
        super().__init__()
        self.keep = keep
        self.register_buffer("means", torch.zeros(task.classes, task.feature_width))

    def after_training(self, network: Network, images: TrainingImages) -> None:
        """Move the average prompts towards the mean prompts of this session's images."""
        asp_vit(network).average.lerp_(mean_prompts(network, images), 1 - self.keep)

    def end_session(self, features: Tensor, labels: Tensor) -> None:
        self.means[self.old_classes : self.classes] = self.new_means(features, labels)

    def scores(self, features: Tensor) -> Tensor:
        return cosines(features, self.means[: self.classes])
